"""Decides, without running it, whether a file that was written for Jython gives the same answers on CPython."""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import BuiltinImporter, PathFinder

from pig_modules import MEMBERS, WHOLE_MODULES
from pig_python2 import odd_directive
from pig_text import NeedsJython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

JAVA_PACKAGES = ("java", "javax", "jarray", "org", "com")
# Jython gives a datetime as Joda-Time's class, and big numbers as Java's.
JAVA_METHODS = (
    "getMillis getYear getMonthOfYear getDayOfMonth getDayOfWeek getDayOfYear getHourOfDay getMinuteOfHour "
    "getWeekOfWeekyear plusDays plusHours plusMonths minusDays minusHours withZone isBefore isAfter doubleValue "
    "longValue intValue setScale toString"
).split()
OTHER_ATTRIBUTES = ("viewitems", "viewkeys", "viewvalues", "func_name", "__dict__")
OTHER_BUILTINS = (
    "__import__ apply buffer coerce compile dir eval exec execfile file input intern locals memoryview oct raw_input vars"
).split()
SAME_SPECIAL_METHODS = (
    "__init__ __call__ __str__ __repr__ __len__ __contains__ __getitem__ __setitem__ __enter__ __exit__ __missing__"
).split()
TEXT_TYPES = ("str", "bytes", "unicode")
LOGGING_METHODS = ("debug", "info", "warn", "warning", "error", "exception", "critical")
DECORATORS = ("outputSchema", "outputSchemaFunction", "schemaFunction")
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
STANDARD_LIBRARY = os.path.dirname(os.__file__)


def is_name(node: ast.AST, *names: str) -> bool:
    return isinstance(node, ast.Name) and node.id in names


def decorator_name(node: ast.expr) -> str:
    """The last name in `@a.b(...)`."""
    callee = node.func if isinstance(node, ast.Call) else node
    return getattr(callee, "id", "") or getattr(callee, "attr", "")


def _is_message(node: ast.AST) -> bool:
    """Whether a statement only tells something to a person, so that its exact text does not matter."""
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return isinstance(node, ast.Raise)
    callee = node.value.func
    if not isinstance(callee, ast.Attribute):
        return is_name(callee, "print")
    return callee.attr in LOGGING_METHODS or decorator_name(callee.value) in ("stderr", "stdout")


def _place(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _mentions(node: ast.AST, name: str) -> list[ast.Name]:
    return sorted((part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id == name), key=_place)


class Source:
    """A parsed file, with what both the checks and the rewriting ask about it."""

    def __init__(self, text: bytes, path: str, tree: ast.Module | None = None) -> None:
        self.text, self.path = text, path
        try:
            self.tree = tree or ast.parse(text, path)
        except SyntaxError as error:
            self.refuse(error, f"is not Python 3: {error.msg}")

        self.nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.in_messages = {part for node in self.nodes if _is_message(node) for part in ast.walk(node)}
        self.futures = {
            alias.name for node in self.of(ast.ImportFrom) if node.module == "__future__" for alias in node.names
        }
        self.imported = {alias.asname or alias.name: alias.name for node in self.of(ast.Import) for alias in node.names}

        self.imported.setdefault("sys", "sys")

        self.own_names = {node.id for node in self.of(ast.Name) if isinstance(node.ctx, ast.Store)}
        self.own_names |= {node.name for node in self.of(ast.FunctionDef)} | {node.arg for node in self.of(ast.arg)}
        self.own_names |= {alias.asname or alias.name for node in self.of(ast.ImportFrom) for alias in node.names}

    def of(self, kind: Any) -> list[Any]:
        return [node for node in self.nodes if isinstance(node, kind)]

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> Any:
        return next(
            outer for outer in self.around(node) if isinstance(outer, (ast.FunctionDef, ast.Lambda, ast.Module))
        )

    def refuse(self, node: Any, what: str) -> NoReturn:
        raise NeedsJython(f"line {node.lineno} of {os.path.basename(self.path)} {what}") from None

    def calls(self, node: ast.AST, builtin: str) -> bool:
        return isinstance(node, ast.Call) and is_name(node.func, builtin) and builtin not in self.own_names

    def type_test(self, node: Any) -> tuple[ast.expr, ast.expr] | None:
        """The value and the types in `isinstance(value, types)`, `type(value) == types` and the like."""
        if self.calls(node, "isinstance") and len(node.args) == 2:
            return node.args[0], node.args[1]
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and self.calls(node.left, "type"):
            return node.left.args[0], node.comparators[0]  # type: ignore[attr-defined]
        return None

    def is_from_pig(self, value: ast.expr) -> bool:
        """Whether it is an argument, still as it came, of a function that only Pig calls. Such text is unicode."""
        function = self.scope(value)
        if not (isinstance(value, ast.Name) and isinstance(function, ast.FunctionDef) and function in self.tree.body):
            return False

        is_wrapped = any(decorator_name(decorator) not in DECORATORS for decorator in function.decorator_list)
        is_parameter = value.id in [parameter.arg for parameter in function.args.args]
        if is_wrapped or not is_parameter or function.args.defaults or _mentions(self.tree, function.name):
            return False

        stores = [name for name in _mentions(function, value.id) if isinstance(name.ctx, ast.Store)]
        may_repeat = any(isinstance(outer, (ast.For, ast.While, *COMPREHENSIONS)) for outer in self.around(value))
        return not stores or (not may_repeat and _place(stores[0]) > _place(value))


class Checks(ast.NodeVisitor):
    """Raises `NeedsJython` at the first thing that CPython is not known to do as Jython does."""

    def __init__(self, source: Source, is_registered: bool, folders: list[str]) -> None:
        self.source, self.is_registered, self.folders = source, is_registered, folders
        # The paths of the modules in `folders` that the file imports.
        self.siblings: list[str] = []

    def visit(self, node: ast.AST) -> None:
        """No file is run as a program, so what it would do as one does not count."""
        test = getattr(node, "test", None)
        if not (isinstance(test, ast.Compare) and is_name(test.left, "__name__") and isinstance(test.ops[0], ast.Eq)):
            getattr(self, "check_" + type(node).__name__.lower(), lambda _: None)(node)
            self.generic_visit(node)

    def check_import(self, node: ast.Import) -> None:
        for alias in node.names:
            is_used = bool(_mentions(self.source.tree, alias.asname or alias.name.split(".")[0]))
            self.check_imported(node, alias.name, is_used)

    def check_importfrom(self, node: ast.ImportFrom) -> None:
        if node.module and not node.level:
            self.check_imported(node, node.module, True)
            for alias in node.names:
                self.check_member(node, node.module, alias.name)

    def check_imported(self, node: ast.stmt, name: str, is_used: bool) -> None:
        top = name.split(".")[0]
        if name in MEMBERS or top in WHOLE_MODULES or top == "pig_util":
            return

        spec = BuiltinImporter.find_spec(top) or PathFinder.find_spec(top, sys.path)
        origin = spec.origin or "" if spec else ""
        is_standard = origin == "built-in" or (origin.startswith(STANDARD_LIBRARY) and "-packages" not in origin)
        sibling = PathFinder.find_spec(top, self.folders)
        if is_standard and is_used:
            self.source.refuse(node, f"imports {name}, which may differ in Python 3")
        if top in JAVA_PACKAGES and not (sibling and sibling.origin):
            self.source.refuse(node, f"imports {name} (No module named '{top}' outside Java)")

        # The file may do without the module, or add its folder to the search path.
        is_optional = any(isinstance(outer, ast.Try) for outer in self.source.around(node))
        if sibling and sibling.origin and sibling.origin.endswith(".py"):
            self.siblings.append(sibling.origin)
        elif not (spec or sibling or is_optional or b"sys.path" in self.source.text):
            self.source.refuse(node, f"imports {name}, which Python 3 cannot find")

    def check_member(self, node: ast.AST, module: str | None, member: str) -> None:
        if module in MEMBERS and member != "*" and member not in MEMBERS[module]:
            self.source.refuse(node, f"uses {module}.{member}")

    def check_attribute(self, node: ast.Attribute) -> None:
        source = self.source
        if isinstance(node.value, ast.Name) and node.value.id not in source.own_names:
            self.check_member(node, source.imported.get(node.value.id), node.attr)
        if node.attr in JAVA_METHODS and node.attr not in source.own_names:
            source.refuse(node, f"calls Java's {node.attr}")

        errors = [handler.name for handler in source.of(ast.ExceptHandler)] if node.attr[0] in "_m" else []
        is_of_error = is_name(node.value, *errors)
        is_of_other_class = node.attr == "__class__" and not is_of_error and node not in source.in_messages
        if node.attr in OTHER_ATTRIBUTES or is_of_other_class or (is_of_error and node.attr == "message"):
            source.refuse(node, f"uses Python 2's {node.attr}")

    def check_name(self, node: ast.Name) -> None:
        if node.id == "__metaclass__" or (node.id in OTHER_BUILTINS and node.id not in self.source.own_names):
            self.source.refuse(node, f"uses Python 2's {node.id}")

    def check_functiondef(self, node: ast.FunctionDef) -> None:
        is_special = node.name.startswith("__") and node.name.endswith("__")
        if is_special and node.name not in SAME_SPECIAL_METHODS:
            self.source.refuse(node, f"defines Python 2's {node.name}")

    def check_classdef(self, node: ast.ClassDef) -> None:
        if any(is_name(base, "int", "long", "float", *TEXT_TYPES) for base in node.bases):
            self.source.refuse(node, "extends a type of text or of numbers")

    def check_augassign(self, node: ast.AugAssign) -> None:
        is_by_int = isinstance(node.value, ast.Constant) and isinstance(node.value.value, int)
        if isinstance(node.op, (ast.Mod, ast.Pow)) and not (is_by_int or isinstance(node.target, ast.Name)):
            self.source.refuse(node, "uses %= or **= on an item or an attribute")

    def check_excepthandler(self, node: ast.ExceptHandler) -> None:
        for name in _mentions(node, node.name or ""):
            is_for_class = getattr(self.source.parents[name], "attr", "") == "__class__"
            if name not in self.source.in_messages and not is_for_class:
                self.source.refuse(name, "uses an exception as a value, and Jython words those differently")

    def check_listcomp(self, node: ast.ListComp) -> None:
        """In Python 2 its variable outlives it."""
        scope, end = self.source.scope(node), (node.end_lineno, node.end_col_offset)
        targets = [part for loop in node.generators for part in ast.walk(loop.target) if isinstance(part, ast.Name)]
        for target in targets:
            later = [
                name for name in _mentions(scope, target.id) if _place(name) >= end and self.is_shared(name, scope)
            ]
            if later and isinstance(later[0].ctx, ast.Load):
                self.source.refuse(later[0], f"reads {target.id} after a list comprehension has changed it")

    def is_shared(self, name: ast.Name, scope: ast.AST) -> bool:
        """Whether it is the variable of `scope`, and not that of a comprehension or a function within."""
        loops = [loop for outer in self.source.around(name) for loop in getattr(outer, "generators", [])]
        return self.source.scope(name) is scope and not any(_mentions(loop.target, name.id) for loop in loops)

    def check_compare(self, node: ast.Compare | ast.Call) -> None:
        if test := self.source.type_test(node):
            value, kinds = test
            named = {part.id for part in ast.walk(kinds) if isinstance(part, ast.Name)}
            tells_kinds_apart = bool(named & {"str", "bytes"}) != ("unicode" in named) and "basestring" not in named
            if tells_kinds_apart and not (self.is_registered and self.source.is_from_pig(value)):
                self.source.refuse(node, "tells a str from a unicode, where `isinstance(x, basestring)` takes both")

    def check_call(self, node: ast.Call) -> None:
        source = self.source
        self.check_compare(node)

        if source.calls(node, "type") and node not in source.in_messages:
            is_tested = getattr(source.parents[node], "left", None) is node and source.type_test(source.parents[node])
            is_plain = isinstance(node.args[0], (ast.List, ast.Tuple)) or getattr(node.args[0], "value", 0) is None
            if not (is_tested or is_plain):
                source.refuse(node, "uses `type` other than to compare it with the name of a type")

        if decorator_name(node) in ("strftime", "strptime"):
            texts = [part.value for part in node.args if isinstance(part, ast.Constant) and isinstance(part.value, str)]
            if directive := odd_directive("".join(texts[-1:])):
                source.refuse(node, f"has {directive} in a date's format")
