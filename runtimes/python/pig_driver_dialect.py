"""Runs a driver that was written for Jython on CPython, with Python 2's syntax, builtins and modules.

It has the rules of a file of functions, but for text: a driver's `str` and `unicode` are one type, and its files are UTF-8.
"""

from __future__ import annotations

import ast
import io
import os
import sys
import types
import warnings
from functools import lru_cache, partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from typing import Any

import pig_driver_syntax
import pig_python2
import pig_rewrite
from pig_modules import import_python2
from pig_subset import Source, is_name
from pig_text import Encoded, State, text_of

PYTHON3_SYNTAX = {
    "AnnAssign": "a type annotation",
    "AsyncFunctionDef": "`async`",
    "JoinedStr": "an f-string",
    "Match": "`match`",
    "NamedExpr": "`:=`",
    "Nonlocal": "`nonlocal`",
    "YieldFrom": "`yield from`",
}
# Jython has none of these.
PYTHON3_MODULES = ("configparser", "dataclasses", "numpy", "pandas", "pathlib", "polars", "statistics", "tamworth", "typing")
# Beyond those of a file of functions, the modules that Python 3 has changed, each with the one that stands for it.
DRIVER_MODULES = {
    "ConfigParser": "configparser",
    "Queue": "queue",
    "cPickle": "pickle",
    "commands": "subprocess",
    "exceptions": "builtins",
    "sets": "builtins",
    "subprocess": "subprocess",
    "tempfile": "tempfile",
}


def plain_text(value: Any) -> str:
    """What Python 2 would print, with any encoded text decoded."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    text = text_of(value)
    return plain_text(str.encode(text, "latin-1")) if isinstance(text, Encoded) else text


class _Text(str):
    def __new__(cls, value: Any = "", *codec: str, **options: str) -> Any:
        if isinstance(value, Encoded) and (codec or options):
            return pig_python2.TEXT_METHODS["decode"](value, *codec, **options)
        return plain_text(value)


def _with_both_texts(test: Any) -> Any:
    def is_of_type(value: Any, kinds: Any, _is_from_pig: bool = False) -> Any:
        kinds = list(kinds) if isinstance(kinds, (tuple, list)) else [kinds]
        return (isinstance(value, str) and _Text in kinds) or test(value, kinds)

    return is_of_type


def _decode(text: Any, *codec: str, **options: str) -> Any:
    """Text from a literal, a file or Pig is decoded already."""
    is_decoded = type(text) is str and not text.isascii()
    return text if is_decoded else pig_python2.METHODS["decode"](text, *codec, **options)


class _File(io.TextIOWrapper):
    def __init__(self, name: str, mode: str = "r", buffering: int = -1) -> None:
        newline = None if "U" in mode else "\n"
        mode = "".join(letter for letter in mode if letter not in "Ubt") or "r"
        super().__init__(open(name, mode + "b"), "utf-8", "surrogateescape", newline)  # noqa: SIM115

    def write(self, text: Any) -> int:
        return super().write(plain_text(text))


class _Printer:
    """The `print` statement. After a trailing comma, the next one starts with a space."""

    def __init__(self) -> None:
        self.unfinished: set[int] = set()

    def __call__(self, ends_line: bool, file: Any, *values: Any) -> None:
        file = sys.stdout if file is None else file

        for text in map(plain_text, values):
            file.write(" " + text if id(file) in self.unfinished else text)
            if text.endswith(("\n", "\t", "\r")):
                self.unfinished.discard(id(file))
            else:
                self.unfinished.add(id(file))

        if ends_line:
            file.write("\n")
            self.unfinished.discard(id(file))

    def finish(self) -> None:
        if id(sys.stdout) in self.unfinished:
            self(True, None)


def _exception(kind: Any, value: Any = (), trace: Any = None) -> BaseException:
    """For `raise Kind, value` and for `raise "text"`."""
    if isinstance(kind, str):
        return Exception(kind)

    error: BaseException
    if isinstance(kind, BaseException):
        error = kind
    elif isinstance(value, kind):
        error = value
    else:
        error = kind(*value) if isinstance(value, tuple) else kind(value)
    return error.with_traceback(trace)


def _execfile(path: str, names: Any = None, local_names: Any = None) -> None:
    names = sys._getframe(1).f_globals if names is None else names
    names.setdefault("__builtins__", BUILTINS)
    exec(Program(path).code, names, local_names)  # noqa: S102


def _message(owner: Any) -> Any:
    """An exception's `message` is its one argument."""
    if isinstance(owner, BaseException) and not hasattr(owner, "message"):
        return owner.args[0] if len(owner.args) == 1 else ""
    return owner.message


def _opening_text(open_file: Any) -> Any:
    return lambda mode="w+", **options: open_file(mode.replace("b", ""), encoding="utf-8", **options)


def _changed_members(name: str, real: Any) -> dict[str, Any]:
    """Python 2's pipes and files hold the same `str` as its literals do."""
    if real.__name__ == "subprocess":
        as_text = {"encoding": "utf-8", "errors": "surrogateescape"}
        return {member: partial(getattr(real, member), **as_text) for member in ("Popen", "check_output")}
    if name == "tempfile":
        return {member: _opening_text(getattr(real, member)) for member in ("NamedTemporaryFile", "TemporaryFile")}
    if name == "ConfigParser":
        return {"SafeConfigParser": real.ConfigParser}
    if name == "sets":
        return {"Set": BUILTINS["set"], "ImmutableSet": BUILTINS["frozenset"]}
    return {}


@lru_cache(maxsize=None)
def _driver_module(name: str) -> types.ModuleType:
    real = import_module(DRIVER_MODULES[name])
    module = types.ModuleType(name)
    vars(module).update(vars(real), **_changed_members(name, real))
    return module


def _import(name: str, *rest: Any, **options: Any) -> Any:
    return _driver_module(name) if name in DRIVER_MODULES else import_python2(name, *rest, **options)


PRINTER = _Printer()
BUILTINS: dict[str, Any] = {
    **pig_python2.BUILTINS,
    "__import__": _import,
    "apply": lambda function, arguments=(), options=None: function(*arguments, **(options or {})),
    "execfile": _execfile,
    "file": _File,
    "intern": sys.intern,
    "isinstance": _with_both_texts(pig_python2.BUILTINS["isinstance"]),
    "open": _File,
    "print": lambda *values, **options: print(*map(plain_text, values), **options),
    "py2_exception": _exception,
    "py2_has_type": _with_both_texts(pig_python2.HELPERS["has_type"]),
    "py2_message": _message,
    "py2_method_decode": _decode,
    "py2_print": PRINTER,
    "raw_input": input,
    "str": _Text,
    "unicode": _Text,
}


class _DriverPython2(pig_rewrite.Python2):
    def is_str(self, node: ast.expr) -> bool:
        return False

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr == "message" and isinstance(node.ctx, ast.Load):
            return ast.Call(ast.Name("py2_message", ast.Load()), [self.visit(node.value)], [])
        return super().visit_Attribute(node)


def _sign_of_python3(node: Any, has_print_function: bool) -> str | None:
    """What it has, if Jython could not have run it."""
    if isinstance(node, ast.Call) and is_name(node.func, "print") and not has_print_function:
        if node.keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
            return "`print` as a function"
    elif isinstance(node, (ast.Import, ast.ImportFrom)):
        names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        return next((f"an import of {name}" for name in names if name.split(".")[0] in PYTHON3_MODULES), None)
    elif isinstance(node, ast.arg) and node.annotation or isinstance(node, ast.FunctionDef) and node.returns:
        return "a type annotation"
    elif isinstance(node, ast.Starred) and isinstance(node.ctx, ast.Store):
        return "a starred target"
    return PYTHON3_SYNTAX.get(type(node).__name__)


class Program:
    """A compiled file. It is Python 2, unless its first line names python3 or Jython could not have run it."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            text = decode_source(file.read())
        self.path = path
        # Why it is taken for Python 3, if that bears on its results.
        self.note: str | None = None

        # Python 2 says nothing of an escape such as `\d`.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = self.as_python3(text)
            self.is_python2 = tree is None
            self.code = compile(tree or self.as_python2(text), path, "exec", dont_inherit=True)

    def as_python3(self, text: str) -> ast.Module | None:
        first_line = text.partition("\n")[0]
        if first_line.startswith("#!") and "python3" in first_line:
            return ast.parse(text, self.path)

        try:
            source = Source(b"", self.path, ast.parse(text, self.path))
        except SyntaxError:
            return None

        # A file may try an import, and do without it.
        nodes = [node for node in source.nodes if not isinstance(source.parents.get(node), ast.Try) or not hasattr(node, "names")]
        signs = ((node, _sign_of_python3(node, "print_function" in source.futures)) for node in nodes)
        node, sign = next(((node, sign) for node, sign in signs if sign), (None, None))
        if sign is None:
            return None

        if source.of(ast.Div) and "division" not in source.futures:
            place = f"line {getattr(node, 'lineno', 1)} of {os.path.basename(self.path)}"
            self.note = f"{place} has {sign}, so it runs as Python 3, where `/` keeps the fraction of whole numbers"
        return source.tree

    def as_python2(self, text: str) -> ast.Module:
        source = Source(b"", self.path, pig_driver_syntax.parse(text, self.path))
        _DriverPython2(source, False).visit(source.tree)
        return ast.fix_missing_locations(source.tree)

    def run(self, module: types.ModuleType) -> None:
        if self.is_python2:
            vars(module)["__builtins__"] = dict(BUILTINS)
        exec(self.code, vars(module))  # noqa: S102


class _Loader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        Program(self.path).run(module)


def use_python2(folders: list[str]) -> None:
    """From now on, the modules in these folders are read as drivers are."""
    State.is_driver = True
    State.default_encoding = "utf-8"
    pig_rewrite.FINDER.folders += folders
    pig_rewrite.FINDER.loader = _Loader
