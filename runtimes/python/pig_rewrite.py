"""Rewrites a file that was written for Jython so that it gives Python 2's answers."""

from __future__ import annotations

import ast
import re
import sys
from importlib.machinery import PathFinder, SourceFileLoader

import pig_python2
from pig_subset import Checks, Source, is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

ORDERINGS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
CODING_LINE = re.compile(rb"(?:.*\n)?.*#.*coding[:=][ \t]*([-\w.]+)")


def _helper(name: str) -> ast.Name:
    return ast.Name(f"py2_{name}", ast.Load())


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_helper(name), list(arguments), [])


def _is_constant(node: ast.expr, *kinds: type) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in kinds


def _in_place(sides: list[ast.expr], test: ast.cmpop, kinds: str, usual: ast.expr, general: ast.expr) -> ast.expr:
    """A call costs more than a small function's whole body, so where names hold `kinds` the operator is used."""
    names = [side for side in sides if isinstance(side, ast.Name)]
    if not names or not all(side in names or _is_constant(side, int) for side in sides):
        return general
    classes = [ast.Attribute(name, "__class__", ast.Load()) for name in names]
    tests: list[ast.expr] = [ast.Compare(each, [test], [_helper(kinds)]) for each in classes]
    return ast.IfExp(ast.BoolOp(ast.And(), tests) if len(tests) > 1 else tests[0], usual, general)


class Python2(ast.NodeTransformer):
    def __init__(self, source: Source, is_registered: bool) -> None:
        self.source = source
        self.floors = "division" not in source.futures
        tests = filter(None, map(source.type_test, source.nodes))
        self.from_pig = {value for value, _ in tests if is_registered and source.is_from_pig(value)}

        coding = CODING_LINE.match(source.text)
        self.encoding = coding[1].decode() if coding else None
        self.lines = [
            line.decode(self.encoding or "utf-8", "replace").encode() for line in source.text.splitlines(True)
        ]

    def visit(self, node: ast.AST) -> Any:
        rewritten = super().visit(node)
        return ast.copy_location(rewritten, node) if hasattr(node, "lineno") else rewritten

    def is_str(self, node: ast.expr) -> bool:
        has_no_prefix = isinstance(node, ast.Constant) and isinstance(node.value, str) and node.kind is None
        return has_no_prefix and "unicode_literals" not in self.source.futures

    def written(self, node: Any) -> str:
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        return b"".join(lines)[node.col_offset :].decode()

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        """A literal without `u` holds the bytes that the file has."""
        if isinstance(node.value, bytes):
            return _call("encoded", ast.Constant(node.value.decode("latin-1")))
        if not (isinstance(node.value, str) and self.is_str(node)):
            return node
        if isinstance(self.source.parents[node], (ast.Expr, ast.JoinedStr)) or node in self.source.in_messages:
            return node

        written = self.written(node)
        if any(escape in written and escape not in node.value for escape in ("\\u", "\\U", "\\N{")):
            self.source.refuse(node, "has a Unicode escape in a literal without `u` before it")
        # Jython cannot read a file that has other characters than ASCII and does not name its encoding.
        if node.value.isascii() or not (self.encoding or written.isascii()):
            return node

        # Such bytes equal no chararray, and CPython would not fail where they meet one.
        if not written.isascii() and getattr(self.source.parents[node], "attr", "") != "decode":
            self.source.refuse(node, "has a literal that is not ASCII, which needs a `u` before it to be text")
        as_bytes = written.encode(self.encoding or "ascii").decode("latin-1")
        return _call("encoded", ast.Constant(ast.literal_eval(f"({as_bytes})")))

    def visit_Dict(self, node: ast.Dict | ast.DictComp) -> ast.expr:
        self.generic_visit(node)
        return _call("dict", node)

    visit_DictComp = visit_Dict

    def visit_Set(self, node: ast.Set) -> ast.expr:
        self.generic_visit(node)
        return _call("set", ast.List(node.elts, ast.Load()))

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        self.generic_visit(node)
        return _call("set", ast.ListComp(node.elt, node.generators))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self.operation(node)

    def operation(self, node: ast.BinOp) -> ast.expr:
        sides = [node.left, node.right]
        if isinstance(node.op, ast.Mod) and not (node in self.source.in_messages or _is_constant(node.right, int)):
            return _in_place(sides, ast.Is(), "int", node, _call("percent", *sides))
        if isinstance(node.op, ast.Pow) and not _is_constant(node.right, int):
            return _call("power", *sides)
        if isinstance(node.op, ast.Div) and self.floors and not any(_is_constant(side, float) for side in sides):
            floored = ast.BinOp(node.left, ast.FloorDiv(), node.right)
            return _in_place(sides, ast.Is(), "int", floored, _call("divide", *sides))
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and isinstance(node.op, (ast.Div, ast.Mod, ast.Pow)):
            before = ast.Name(node.target.id, ast.Load())
            return ast.Assign([node.target], self.operation(ast.BinOp(before, node.op, node.value)))
        if self.floors and isinstance(node.op, ast.Div):
            node.value = _call("divisor", node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        if test := self.source.type_test(node):
            value, kinds = test
            is_of_type = _call("has_type", self.visit(value), self.visit(kinds), ast.Constant(value in self.from_pig))
            is_negated = isinstance(node.ops[0], (ast.NotEq, ast.IsNot, ast.NotIn))
            return ast.UnaryOp(ast.Not(), is_of_type) if is_negated else is_of_type

        self.generic_visit(node)
        kinds_of_test = set(map(type, node.ops))
        if not kinds_of_test & ORDERINGS.keys() or not kinds_of_test <= {*ORDERINGS, ast.Eq, ast.NotEq}:
            return node

        sides = [node.left, *node.comparators]
        general: ast.expr
        if len(sides) == 2:
            general = _call("compare", ast.Constant(ORDERINGS[type(node.ops[0])]), *sides)
        else:
            general = ast.Compare(sides[0], node.ops, [*(_call("ordered", side) for side in sides[1:-1]), sides[-1]])
        return _in_place(sides, ast.In(), "numbers", node, general)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """A message may show any value, as CPython does."""
        if node in self.source.in_messages and node.id in ("str", "repr") and node.id not in self.source.own_names:
            return _helper(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        """`text.method` becomes a function that has its first argument already, if Python 2's method differs."""
        is_for_str = self.is_str(node.value)
        self.generic_visit(node)
        if node.attr not in pig_python2.METHODS or not isinstance(node.ctx, ast.Load):
            return node
        if node.attr == "format" and node in self.source.in_messages:
            return node

        method = "format_str" if node.attr == "format" and is_for_str else f"method_{node.attr}"
        if is_name(node.value, "str", "unicode"):
            return _helper(method)
        is_called = getattr(self.source.parents[node], "func", None) is node
        return _call("partial", _helper(method), node.value) if is_called or is_for_str else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        test = self.source.type_test(node)
        is_method = isinstance(node.func, ast.Attribute)
        self.generic_visit(node)

        if test and test[0] in self.from_pig:
            node.args.append(ast.Constant(True))
        if is_method and isinstance(node.func, ast.Call):
            method, owner = node.func.args
            node.func, node.args = method, [owner, *node.args]
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        """A loop over `range` needs no list."""
        self.generic_visit(node)
        if isinstance(node.iter, ast.Call) and self.source.calls(node.iter, "range"):
            node.iter.func = _helper("range")
        return node

    visit_comprehension = visit_For

    def visit_Try(self, node: ast.Try) -> ast.Try:
        """Not even a bare `except` may catch a refusal."""
        self.generic_visit(node)
        if node.handlers:
            node.handlers.insert(0, ast.ExceptHandler(_helper("NeedsJython"), None, [ast.Raise()]))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        is_generator = any(self.source.scope(each) is node for each in self.source.of(ast.Yield))
        self.generic_visit(node)

        if node.args.kwarg:
            name = node.args.kwarg.arg
            node.body.insert(0, ast.Assign([ast.Name(name, ast.Store())], _call("dict", ast.Name(name, ast.Load()))))
        # StopIteration ends a generator, where Python 3 makes an error of it.
        if is_generator:
            ending = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return()])
            node.body = [ast.Try(node.body, [ending], [], [])]
        return node


def _read(path: str) -> Source:
    with open(path, "rb") as file:
        return Source(file.read(), path)


def parse_python2(path: str, is_registered: bool, seen: set[str] | None = None) -> ast.Module:
    """Raises `NeedsJython` for the file, or a module beside it that it imports, before any of them has run."""
    source, seen = _read(path), seen or set()
    seen.add(path)
    checks = Checks(source, is_registered, FINDER.folders)
    checks.visit(source.tree)

    for sibling in checks.siblings:
        if sibling not in seen:
            parse_python2(sibling, False, seen)
    Python2(source, is_registered).visit(source.tree)
    return ast.fix_missing_locations(source.tree)


def prepare(module: ModuleType) -> None:
    vars(module)["__builtins__"] = dict(pig_python2.BUILTINS)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        prepare(module)
        exec(compile(parse_python2(self.path, False), self.path, "exec", dont_inherit=True), vars(module))  # noqa: S102


class _Finder:
    """The modules that lie beside a file for Jython are Python 2 as well."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self.loader: type[SourceFileLoader] = _Loader

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path) if self.folders and name not in sys.builtin_module_names else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        top = name.split(".")[0]
        if not any(spec.loader.path.startswith((f"{folder}/{top}.py", f"{folder}/{top}/")) for folder in self.folders):
            return None
        spec.loader = self.loader(name, spec.loader.path)
        return spec


FINDER = _Finder()
sys.meta_path.insert(sys.meta_path.index(PathFinder), FINDER)
