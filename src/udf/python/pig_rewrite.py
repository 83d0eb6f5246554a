"""Rewrites a file that was written for Jython so that it gives Python 2's answers, or says why only Jython can."""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

import pig_python2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

ORDERINGS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
# Python 3 would pass over these without a word.
DROPPED_METHODS = ("__cmp__", "__div__", "__getslice__", "__nonzero__")
# Jython gives a datetime as Joda-Time's class, and big numbers as Java's.
JAVA_METHODS = (
    "getMillis getYear getMonthOfYear getDayOfMonth getDayOfWeek getDayOfYear getHourOfDay getMinuteOfHour "
    "getWeekOfWeekyear plusDays plusHours plusMonths minusDays minusHours withZone isBefore isAfter doubleValue "
    "longValue intValue setScale toString"
).split()


class NeedsJython(Exception):
    pass


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _is_simple(node: ast.expr) -> bool:
    """Whether it is cheap and harmless to evaluate twice."""
    return isinstance(node, (ast.Name, ast.Constant))


def _is_of(value: ast.expr, kind: str) -> ast.expr:
    return ast.Compare(ast.Attribute(value, "__class__", ast.Load()), [ast.Is()], [ast.Name(kind, ast.Load())])


def _all(tests: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), tests) if len(tests) > 1 else tests[0] if tests else ast.Constant(True)


class _Python2(ast.NodeTransformer):
    """A call costs more than a small function's whole body, so the usual cases are tested for in place."""

    def __init__(self, tree: ast.Module) -> None:
        futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        self.floors = not any(alias.name == "division" for node in futures for alias in node.names)
        nodes = list(ast.walk(tree))
        self.own_names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self.own_names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        self.own_names |= {node.arg for node in nodes if isinstance(node, ast.arg)}

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        sides = [node.left, node.right]
        constants = [side.value for side in sides if isinstance(side, ast.Constant)]
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant) and "%s" in str(node.left.value):
            return ast.copy_location(_call("py2_percent", *sides), node)
        if not (self.floors and isinstance(node.op, ast.Div)) or any(type(value) is not int for value in constants):
            return node
        general = _call("py2_divide", *sides)
        if not all(map(_is_simple, sides)):
            return ast.copy_location(general, node)
        are_ints = _all([_is_of(side, "py2_int") for side in sides if isinstance(side, ast.Name)])
        return ast.copy_location(ast.IfExp(are_ints, ast.BinOp(node.left, ast.FloorDiv(), node.right), general), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AugAssign:
        self.generic_visit(node)
        if self.floors and isinstance(node.op, ast.Div):
            node.value = _call("py2_divisor", node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        if not all(type(op) in ORDERINGS for op in node.ops) or not all(map(_is_simple, sides[1:-1])):
            return node
        names = [ast.Constant(ORDERINGS[type(op)]) for op in node.ops]
        general = _all([_call("py2_compare", *operands) for operands in zip(names, sides, sides[1:])])
        if not all(map(_is_simple, sides)):
            return ast.copy_location(general, node)
        unknown = [side for side in sides if not isinstance(side, ast.Constant) or side.value is None]
        are_there = _all([ast.Compare(side, [ast.IsNot()], [ast.Constant(None)]) for side in unknown])
        return ast.copy_location(ast.IfExp(are_there, node, general), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        callee = node.func
        if isinstance(callee, ast.Attribute) and callee.attr in pig_python2.METHODS:
            node.func, node.args = ast.Name(f"py2_method_{callee.attr}", ast.Load()), [callee.value, *node.args]
        elif isinstance(callee, ast.Name) and callee.id in ("str", "unicode") and callee.id not in self.own_names:
            is_plain = len(node.args) == 1 and not node.keywords and not isinstance(node.args[0], ast.Starred)
            callee.id = "py2_str" if is_plain else "py2_unicode"
            if is_plain and isinstance(node.args[0], ast.Name):
                is_float = _is_of(node.args[0], "py2_float")
                return ast.copy_location(ast.IfExp(is_float, node, _call("py2_text", *node.args)), node)
        return node

    def visit_For(self, node: ast.For) -> ast.For:
        self.generic_visit(node)
        node.iter = self.lazily(node.iter)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        self.generic_visit(node)
        node.iter = self.lazily(node.iter)
        return node

    def lazily(self, items: ast.expr) -> ast.expr:
        callee = items.func if isinstance(items, ast.Call) else None
        if isinstance(callee, ast.Name) and callee.id == "range" and "range" not in self.own_names:
            callee.id = "py2_range"
        return items


def parse_python2(source: bytes, path: str) -> ast.Module:
    try:
        tree = ast.parse(source, path)
    except SyntaxError as error:
        raise NeedsJython(f"line {error.lineno} of {os.path.basename(path)} is not Python 3: {error.msg}") from None
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in JAVA_METHODS and node.attr not in defined:
            raise NeedsJython(f"line {node.lineno} of {os.path.basename(path)} calls Java's {node.attr}")
        if isinstance(node, ast.FunctionDef):
            if node.name in DROPPED_METHODS:
                raise NeedsJython(f"line {node.lineno} of {os.path.basename(path)} defines Python 2's {node.name}")
            for statement in node.body:
                _check_import(statement, path)
    _Python2(tree).visit(tree)
    return ast.fix_missing_locations(tree)


def _check_import(node: ast.stmt, path: str) -> None:
    """An import at the top of a file shows itself by failing. One in a function would fail only once rows come."""
    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
        if name.split(".")[0] in ("java", "javax", "jarray", "org", "com"):
            raise NeedsJython(f"line {node.lineno} of {os.path.basename(path)} imports {name}")


def prepare(module: ModuleType) -> None:
    originals = {"py2_float": float, "py2_int": int, "py2_range": range, "py2_text": str}
    vars(module)["__builtins__"] = {**pig_python2.BUILTINS, **originals}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        prepare(module)
        tree = parse_python2(self.get_data(self.path), self.path)
        exec(compile(tree, self.path, "exec", dont_inherit=True), vars(module))  # noqa: S102


class _Finder:
    """The modules that lie beside a file for Jython are Python 2 as well."""

    def __init__(self) -> None:
        self.folders: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path) if self.folders and name not in sys.builtin_module_names else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        top = name.split(".")[0]
        if not any(spec.loader.path.startswith((f"{folder}/{top}.py", f"{folder}/{top}/")) for folder in self.folders):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


FINDER = _Finder()
sys.meta_path.insert(sys.meta_path.index(PathFinder), FINDER)
