"""Answers pig's requests to call functions, which `workers.rs` describes."""

from __future__ import annotations

import os
import types
from functools import partial
from itertools import repeat, starmap

import pig_util
from pig_wire import COUNT, Reader, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # A path, a version, and whether it is Python 2.
    Script = tuple[str, int, bool]

# Apache Pig's numbers for its types.
TYPE_NUMBERS = {"boolean": 5, "int": 10, "long": 15, "float": 20, "double": 25, "datetime": 30, "bytearray": 50}
TYPE_NUMBERS.update(chararray=55, biginteger=65, bigdecimal=70, map=100, tuple=110, bag=120)
# The declared types that a list or a dict may stand for.
MAY_CHANGE = ("bytearray", "tuple", "bag", "map")
IMMUTABLE = frozenset([type(None), bool, int, float, str, bytes])
HAS_STAR_ARGUMENTS = 4
MOST_FRAMES = 20


class Field:
    """With `Schema`, what a schema function reads of Java's classes."""

    def __init__(self, alias: str | None, kind: str, inner: list[Any] | None) -> None:
        self.alias, self.type = alias, TYPE_NUMBERS[kind]
        self.schema = None if inner is None else Schema(inner)

    def row(self) -> tuple[Any, ...]:
        kind = next(name for name, number in TYPE_NUMBERS.items() if number == self.type)
        return self.alias, kind, self.schema and [field.row() for field in self.schema.fields]

    def __str__(self) -> str:
        kind, inner = self.row()[1], ",".join(map(str, self.schema.fields if self.schema else []))
        text = {"tuple": f"({inner})", "bag": f"{{{inner}}}", "map": f"map[{inner}]"}.get(kind, kind)
        return f"{self.alias}: {text}" if self.alias else str(text)


class Schema:
    def __init__(self, rows: list[Any]) -> None:
        self.fields = list(starmap(Field, rows))

    def getFields(self) -> list[Field]:
        return self.fields

    def getField(self, key: int | str) -> Field | None:
        return self.fields[key] if isinstance(key, int) else {field.alias: field for field in self.fields}.get(key)

    def size(self) -> int:
        return len(self.fields)

    def __str__(self) -> str:
        return "{" + ",".join(map(str, self.fields)) + "}"


def snapshot(value: Any) -> Any:
    """A function may give the same list or dict again, changed, and a generator may read what the next call changes."""
    kind = type(value)
    if kind in IMMUTABLE:
        return value
    if isinstance(value, tuple):
        return value if IMMUTABLE.issuperset(map(type, value)) else tuple(map(snapshot, value))
    if isinstance(value, dict) and kind is not dict:
        return dict(value.items())
    if isinstance(value, (list, dict, set, bytearray)) or hasattr(value, "isdisjoint"):
        return value.copy() if hasattr(value, "copy") else list(value)
    return list(value) if hasattr(kind, "__next__") else value


def is_for_pig(value: Any) -> bool:
    if value is pig_util.increment_counter:
        return False
    is_marked = callable(value) and (hasattr(value, "__wrapped__") or hasattr(value, "outputSchema"))
    return (is_marked or isinstance(value, types.FunctionType)) and not hasattr(value, "schemaFunction")


class Site:
    """One use of a function."""

    def __init__(self, function: Callable[..., Any], is_python2: bool, declared: str) -> None:
        self.function, self.is_python2, self.declared = function, is_python2, declared
        self.has_longs = False

        # Jython drops the arguments of a function that has no parameters.
        code = getattr(function, "__code__", None)
        self.takes_nothing = is_python2 and code and code.co_argcount == 0 and not code.co_flags & HAS_STAR_ARGUMENTS

    def try_each(self, columns: list[Any], length: int, results: list[Any]) -> list[tuple[int, str]]:
        """As `run`, but a row that raises an exception gives None. Returns those rows, each with its exception."""
        function, may_change = self.function, self.declared in MAY_CHANGE
        exceptions = []

        for arguments in zip(*columns) if columns else repeat((), length):
            try:
                result = function(*arguments)
                results.append(snapshot(result) if may_change else result)
            except MemoryError:
                raise
            except Exception as error:  # noqa: BLE001
                exceptions.append((len(results), printable(f"{type(error).__name__}: {error}")))
                results.append(None)
        return exceptions

    def run(self, columns: list[Any], length: int, results: list[Any]) -> None:
        function, may_change = self.function, self.declared in MAY_CHANGE

        if len(columns) == 1 and not may_change:
            # CPython calls faster from a loop of its own than from `map`.
            for value in columns[0]:
                results.append(function(value))
        else:
            calls = map(function, *columns) if columns else starmap(function, repeat((), length))
            results.extend(map(snapshot, calls) if may_change else calls)

        if len(results) < length:
            raise RuntimeError("the function raised StopIteration")


class Answerer:
    """One end of a worker's socket. A subclass says where functions come from."""

    def __init__(self) -> None:
        self.sites: dict[int, Site] = {}
        # The results so far of the call that is running, and so the number of the row that it is at.
        self.results: list[Any] | None = None
        # The last call's results, and the exceptions that it went on after, for pig may ask again.
        self.last: list[Any] = []
        self.exceptions: list[tuple[int, str]] = []

    def members(self, script: Script) -> dict[str, Any]:
        """The names that a script has defined."""
        raise NotImplementedError

    def new_site(self, script: Script, name: str, declared: str) -> Site:
        return Site(self.members(script)[name], script[2], declared)

    def question(self, ask: str) -> Callable[..., Any] | None:
        """What takes a request of one row, and gives the reply's."""
        return self.bind if ask == "B" else None

    def explanation(self, error: BaseException) -> str | None:
        """What to say in place of an exception's own message."""
        return None

    def bind(self, script: Script, name: str, arguments: list[Any]) -> tuple[Any]:
        members = self.members(script)
        schema = getattr(members[name], "outputSchema", None)
        wanted = getattr(members[name], "outputSchemaFunction", None)
        if wanted is not None:
            marked = [value for value in members.values() if getattr(value, "schemaFunction", None) == wanted]
            if wanted not in members and not marked:
                raise NameError(f"there is no schema function named {wanted}")
            schema = (members.get(wanted) or marked[0])(Schema(arguments))
        if isinstance(schema, (Schema, Field)):
            return ([field.row() for field in getattr(schema, "fields", [schema])],)
        return (None if schema is None else str(schema),)

    def call(self, ask: str, site: Site, length: int, reader: Reader, writer: Writer) -> None:
        if site.is_python2:
            self.call_python2(ask, site, length, reader)
        else:
            self.run(ask, site, reader.fields(length), length)
        writer.counted_column(self.last, site.declared)

    def call_python2(self, ask: str, site: Site, length: int, reader: Reader) -> None:
        from pig_containers import pig_map
        from pig_text import Bytes, State

        reader.make_bytes, reader.make_map = partial(Bytes, "b"), pig_map
        columns = reader.fields(length)

        State.has_longs = site.has_longs or reader.has_longs
        self.run(ask, site, [] if site.takes_nothing else columns, length)
        site.has_longs = State.has_longs

    def run(self, ask: str, site: Site, columns: list[Any], length: int) -> None:
        self.last = self.results = []
        if ask == "T":
            self.exceptions = site.try_each(columns, length, self.last)
        else:
            site.run(columns, length, self.last)
        self.results = None

    def answer(self, reader: Reader, writer: Writer) -> None:
        ask, site, length, _ = reader.letter(), reader.count(), reader.count(), reader.letter()
        if ask == "E":
            return writer.counted_column(self.last)
        self.exceptions = []
        if ask in "CTA":
            return self.call(ask, self.sites[site], length, reader, writer)

        request = [column[0] for column in reader.fields(1)]
        if ask == "D":
            self.sites[site] = self.new_site(*request)
        elif ask == "F":
            self.sites, self.last = {}, []
        question = self.question(ask)
        writer.counted_column([question(*request)] if question else [])

    def failure(self, error: BaseException) -> tuple[str, str, int | None]:
        import traceback

        row, self.results = None if self.results is None else len(self.results), None
        *place, message = traceback.format_exception_only(type(error), error)
        message = self.explanation(error) or message

        lines = traceback.format_list(users_frames(error)[-MOST_FRAMES:]) + place
        trace = "Traceback (most recent call last):\n" + "".join(lines) if lines else ""
        return printable(message.strip()), printable(trace.replace(f'"{os.getcwd()}/', '"')), row

    def reply(self, request: bytes) -> bytes:
        writer, letter = Writer(), b"."
        try:
            self.answer(Reader(request), writer)
        except BaseException as error:  # noqa: BLE001
            writer, letter = Writer(), b"!"
            writer.counted_column([self.failure(error)])
        writer.counted_column([])
        writer.counted_column(self.exceptions)

        gains = Writer()
        gains.counted_column(take_counter_gains())
        pieces = [letter, *gains.pieces, *writer.pieces]
        return b"".join([COUNT.pack(sum(map(len, pieces))), *pieces])


def take_counter_gains() -> list[tuple[str, str, int]]:
    # Another lane's thread may be taking them too.
    taken = [(counter, pig_util.counter_gains.pop(counter, 0)) for counter in list(pig_util.counter_gains)]
    return [(printable(group), printable(name), amount) for (group, name), amount in taken]


def users_frames(error: BaseException) -> list[Any]:
    import traceback

    folder = os.path.dirname(__file__)
    ours = ("<frozen", "<string>", os.path.join(folder, "pig_"), os.path.join(folder, "tamworth", ""))
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]


def printable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
