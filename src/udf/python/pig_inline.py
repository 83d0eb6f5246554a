"""Puts a small function's body in the loop over a batch, since a call costs more than such a body does."""

from __future__ import annotations

import ast
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    # Adds a result to the first list for each row, which is a tuple unless there is one argument. For a literal `None`,
    # it adds a filler there and the row's number to the second list, which saves searching for it.
    Loop = Callable[[list[Any], list[int], Iterable[Any]], None]

# With these statements alone, a body has no variable but its parameters, and so keeps nothing from row to row.
STATEMENTS = (ast.If, ast.Return, ast.Expr, ast.Pass)
# These bind names, outlive the call, or look at its frame.
SCOPED = (ast.NamedExpr, ast.Lambda, ast.comprehension, ast.Yield, ast.YieldFrom)
FRAME_READERS = ("locals", "vars", "dir", "eval", "exec")
# No Python source can name these.
RESULTS, NULLS, ROWS = ".results", ".nulls", ".rows"


def _is_small(definition: ast.FunctionDef) -> bool:
    return not any(
        isinstance(node, SCOPED)
        or (isinstance(node, ast.stmt) and not isinstance(node, STATEMENTS))
        or (isinstance(node, ast.Name) and node.id in FRAME_READERS)
        for statement in definition.body
        for node in ast.walk(statement)
    )


def _method(owner: str, name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(owner, ast.Load()), name, ast.Load()), list(arguments), [])


def _giving(value: ast.expr | None, filler: Any) -> list[ast.stmt]:
    if isinstance(value, ast.IfExp):
        return [ast.If(value.test, _giving(value.body, filler), _giving(value.orelse, filler))]
    if value is None or (isinstance(value, ast.Constant) and value.value is None):
        calls = [_method(NULLS, "append", _method(RESULTS, "__len__")), _method(RESULTS, "append", ast.Constant(filler))]
    else:
        calls = [_method(RESULTS, "append", value)]
    return [*map(ast.Expr, calls), ast.Continue()]


def _appending(statements: list[ast.stmt], filler: Any) -> list[ast.stmt]:
    """A copy in which `return` adds its value to the results and goes to the next row."""
    copy: list[ast.stmt] = []
    for statement in statements:
        made = [statement]
        if isinstance(statement, ast.Return):
            made = _giving(statement.value, filler)
        elif isinstance(statement, ast.If):
            made = [ast.If(statement.test, _appending(statement.body, filler), _appending(statement.orelse, filler))]
        copy += [ast.copy_location(each, statement) for each in made]
    return copy


def loop_of(function: Any, tree: ast.Module, path: str, width: int, filler: Any) -> Loop | None:
    """The loop for rows of `width` arguments, if `function` is a small one of the file `tree`, unwrapped."""
    if type(function) is not types.FunctionType:
        return None
    code = function.__code__
    for definition in tree.body:
        if not isinstance(definition, ast.FunctionDef):
            continue
        first_line = (definition.decorator_list[0] if definition.decorator_list else definition).lineno
        is_its = (code.co_filename, code.co_name, code.co_firstlineno) == (path, definition.name, first_line)
        if is_its and 0 < width == code.co_argcount == code.co_nlocals and _is_small(definition):
            names: list[ast.expr] = [ast.Name(name, ast.Store()) for name in code.co_varnames]
            row = names[0] if width == 1 else ast.Tuple(names, ast.Store())
            body = _appending([*definition.body, ast.copy_location(ast.Return(None), definition)], filler)
            template: Any = ast.parse(f"def {definition.name}(results, nulls, rows): pass")
            loop = template.body[0]
            for parameter in loop.args.args:
                parameter.arg = "." + parameter.arg
            loop.body = [ast.copy_location(ast.For(row, ast.Name(ROWS, ast.Load()), body, []), definition)]
            made: dict[str, Any] = {}
            exec(compile(ast.fix_missing_locations(template), path, "exec"), function.__globals__, made)  # noqa: S102
            return made[definition.name]  # type: ignore[no-any-return]
    return None
