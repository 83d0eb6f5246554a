"""Turns Python 2's syntax into Python 3's, and keeps each statement on its line. `pig_rewrite` sees to the meaning."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

TOKEN = re.compile(
    r"""
    (?:[uUbB]?[rR]?)(?:\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')
    | \#[^\n]*
    | (?:[ \t\f]|\\\n)+
    | (?:\d+\.\d*|\.\d+|\d+(?=[eE][-+]?\d))(?:[eE][-+]?\d+)?[jJ]?
    | \w+ | <> | >> | .
    """,
    re.VERBOSE | re.DOTALL,
)
STRING = re.compile(r"""([uUbB]?)([rR]?)(["'].+)""", re.DOTALL)
WHOLE_NUMBER = re.compile(r"(0[xX][0-9a-fA-F]+|0[oObB]\d+|\d+)[lL]?")
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
HEADERS = ("if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class")
TAB_WIDTH = 8


def parse(text: str, path: str) -> ast.Module:
    translation = _Translation(text)
    tree = ast.parse("".join(translation.pieces()), path)
    _Unpacking(translation.tuple_parameters).visit(tree)
    return tree


def _is_blank(token: str) -> bool:
    return token.startswith(("#", "\\\n")) or token.isspace()


def _outer_places(tokens: list[str], wanted: str) -> list[int]:
    """Where a token stands outside any brackets, and outside the parameters of any lambda."""
    places = []
    depth = lambdas = 0

    for at, token in enumerate(tokens):
        depth += (token in OPENERS) - (token in CLOSERS)
        if depth == 0 and token == wanted and not lambdas:
            places.append(at)
        elif depth == 0:
            lambdas += (token == "lambda") - (token == ":" and lambdas > 0)
    return places


class _Translation:
    def __init__(self, text: str) -> None:
        self.tokens = TOKEN.findall(text + "\n")
        self.futures: set[str] = set()
        # The name that stands for each parameter such as `(key, value)`, and that parameter.
        self.tuple_parameters: dict[str, str] = {}

    def pieces(self) -> Iterator[str]:
        for line in self.logical_lines():
            if line[0].isspace():
                line[0] = line[0].rpartition("\f")[2].expandtabs(TAB_WIDTH)

            start = 0
            for end in [*_outer_places(line, ";"), len(line)]:
                yield from self.statements(line[start:end])
                yield from line[end : end + 1]
                start = end + 1

    def logical_lines(self) -> Iterator[list[str]]:
        line: list[str] = []
        depth = 0

        for token in self.tokens:
            line.append(token)
            depth += (token in OPENERS) - (token in CLOSERS)
            if token == "\n" and depth <= 0:
                yield line
                line, depth = [], 0
        if line:
            yield line

    def statements(self, tokens: list[str]) -> list[str]:
        """One statement, or a header and the statement after its colon, with the blanks around them."""
        places = [at for at, token in enumerate(tokens) if not _is_blank(token)]
        if not places:
            return tokens
        start, end = places[0], places[-1] + 1

        colons = _outer_places(tokens, ":") if tokens[start] in HEADERS else []
        if colons:
            return [*tokens[:start], *self.statement(tokens[start : colons[0]]), ":", *self.statements(tokens[colons[0] + 1 :])]
        return [*tokens[:start], *self.statement(tokens[start:end]), *tokens[end:]]

    def statement(self, tokens: list[str]) -> list[str]:
        keyword, *rest = self.expressions(tokens)
        words = [token for token in rest if not _is_blank(token)]
        commas = _outer_places(rest, ",")

        if keyword == "from" and words[:1] == ["__future__"]:
            self.futures.update(words)
        elif keyword == "print" and "print_function" not in self.futures:
            ends_line = words[-1:] != [","]
            if words[:1] == [">>"]:
                rest.remove(">>")
                return [f"py2_print({ends_line},", *rest, ")"]
            return [f"py2_print({ends_line}, None,", *rest, ")"]
        elif keyword == "except" and commas:
            rest[commas[0]] = " as "
        elif keyword == "raise" and words and (commas or STRING.fullmatch(words[0])):
            return ["raise py2_exception(", *rest, ")"]
        elif keyword == "exec" and not (words[:1] == ["("] and commas == _outer_places(rest, "in") == []):
            for at in _outer_places(rest, "in")[:1]:
                rest[at] = ","
            return ["exec(", *rest, ")"]
        return [keyword, *rest]

    def expressions(self, tokens: list[str]) -> list[str]:
        translated = []
        is_in_backticks = False

        for token in self.without_tuple_parameters(tokens):
            if token == "`":
                is_in_backticks = not is_in_backticks
                translated += ["repr", "("] if is_in_backticks else [")"]
            else:
                translated.append(self.token(token))
        return translated

    def token(self, token: str) -> str:
        if number := WHOLE_NUMBER.fullmatch(token):
            digits = number[1]
            is_octal = digits.startswith("0") and digits[1:].isdigit()
            return "0o" + digits[1:] if is_octal else digits

        if string := STRING.fullmatch(token):
            kind, raw, quoted = string.groups()
            if raw:
                return raw + quoted
            if kind in ("u", "U") or "unicode_literals" in self.futures:
                return quoted
            # Only unicode has these escapes, so a plain '\u0001' reaches Pig as it is written.
            return re.sub(r"\\(.)", lambda escape: "\\" * (escape[1] in "uUN") + escape[0], quoted, flags=re.DOTALL)

        return "!=" if token == "<>" else token

    def without_tuple_parameters(self, tokens: list[str]) -> Iterator[str]:
        """Puts a name in place of each `(a, b)` among the parameters of a `def` or a `lambda`."""
        depth = 0
        # For each list of parameters that is open, the depth of its commas.
        open_lists = [1] if tokens[0] == "def" else []
        is_at_parameter = False

        rest = iter(tokens)
        for token in rest:
            if token == "(" and is_at_parameter:
                token = self.name_for_parameter(rest)
            yield token

            depth += (token in OPENERS) - (token in CLOSERS)
            if token == "lambda":
                open_lists.append(depth)
            elif token == ":" and open_lists[-1:] == [depth]:
                open_lists.pop()
            if not _is_blank(token):
                is_at_parameter = token in ("lambda", "(", ",") and open_lists[-1:] == [depth]

    def name_for_parameter(self, rest: Iterator[str]) -> str:
        """Takes the tokens up to its closing bracket."""
        written = "("
        for token in rest:
            written += token
            if written.count("(") == written.count(")"):
                break

        name = f"py2_tuple_{len(self.tuple_parameters)}"
        self.tuple_parameters[name] = written
        return name + "\\\n" * written.count("\n")


class _Unpacking(ast.NodeVisitor):
    """Has each function unpack its tuple parameters first."""

    def __init__(self, tuple_parameters: dict[str, str]) -> None:
        self.tuple_parameters = tuple_parameters

    def assignments(self, node: ast.FunctionDef | ast.Lambda) -> Iterator[Any]:
        self.generic_visit(node)
        for parameter in node.args.args:
            if parameter.arg in self.tuple_parameters:
                assignment = ast.parse(f"{self.tuple_parameters[parameter.arg]} = {parameter.arg}").body[0]
                for part in ast.walk(assignment):
                    ast.copy_location(part, parameter)
                yield assignment

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        node.body[:0] = list(self.assignments(node))

    def visit_Lambda(self, node: ast.Lambda) -> None:
        for assignment in list(self.assignments(node)):
            # A lambda has no statements, but a comprehension can unpack.
            wrapper: Any = ast.parse("[body for target in [value]][0]", mode="eval").body
            for part in ast.walk(wrapper):
                ast.copy_location(part, node)

            comprehension = wrapper.value
            comprehension.elt = node.body
            comprehension.generators[0].target = assignment.targets[0]
            comprehension.generators[0].iter.elts = [assignment.value]
            node.body = wrapper
