"""Columns to lists of Python values, and back. `wire.rs` describes the format."""

from __future__ import annotations

import struct
from array import array
from itertools import accumulate, chain, repeat
from operator import length_hint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

COUNT = struct.Struct("<I")
ARRAY_CODES = {"?": "?", "i": "i", "l": "q", "f": "f", "d": "d"}
NUMBER_LETTERS = {"int": "i", "long": "l", "float": "d", "double": "d"}
# What stands in for a null, for each type that is written as it is declared.
FILLERS = {"chararray": "", "boolean": False, **dict.fromkeys(NUMBER_LETTERS, 0)}
NONE = type(None)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = memoryview(data)
        self.at = 0
        self.make_bytes: Callable[[bytes], object] = bytearray
        self.make_map: Callable[[Any], object] = dict
        self.has_longs = False

    def letter(self) -> str:
        self.at += 1
        return chr(self.data[self.at - 1])

    def count(self) -> int:
        self.at += 4
        return int(COUNT.unpack_from(self.data, self.at - 4)[0])

    def blob(self) -> Any:
        size = self.count()
        self.at += size
        return self.data[self.at - size : self.at]

    def rows(self) -> Iterator[Any]:
        """The tuples of a result, which come in batches that each start with their length."""
        while self.at < len(self.data):
            yield from self.column(self.count())

    def fields(self, length: int) -> list[Any]:
        """The columns of a column of tuples, whose letter has been read."""
        return [
            self.column(length) if self.data[self.at] != ord("=") else self.same(length) for _ in range(self.count())
        ]

    def same(self, length: int) -> Iterable[Any]:
        """A function may change its argument, so each call gets a copy, which is made only then."""
        self.letter()
        value = self.column(1)[0]
        return map(type(value).copy, repeat(value, length)) if hasattr(value, "copy") else repeat(value, length)

    def column(self, length: int) -> list[Any]:
        values: list[Any]
        letter = self.letter()
        self.has_longs |= letter in "lI"
        if letter in ARRAY_CODES:
            # Each number is made only when it is wanted, in the memory of the one before.
            values = self.blob().cast(ARRAY_CODES[letter])
        elif letter in "abc":
            values = self.strings(length, letter != "b")
        elif letter == "n":
            nulls, values = self.blob().cast("I"), list(self.column(length))
            for row in nulls:
                values[row] = None
        elif letter == "(":
            fields = self.fields(length)
            values = list(zip(*fields)) if fields else [()] * length
        elif letter in "{[":
            ends = list(accumulate(self.blob().cast("I")))
            items = self.column(ends[-1])
            items = list(zip(items, self.column(ends[-1]))) if letter == "[" else items
            values = [items[start:end] for start, end in zip(chain([0], ends), ends)]
            values = list(map(self.make_map, values)) if letter == "[" else values
        elif letter == "I":
            values = list(map(int, self.column(length)))
        elif letter == "D":
            from decimal import Decimal

            values = list(map(Decimal, self.column(length)))
        elif letter == "@":
            values = _datetimes(self.column(length), self.column(length), self.column(length))
        else:
            values = [None] * length
            for _ in range(self.count() if letter == "*" else 0):
                rows = self.blob().cast("I")
                for row, value in zip(rows, self.column(len(rows))):
                    values[row] = value
        return values

    def strings(self, length: int, is_text: bool) -> list[Any]:
        ends, data = self.blob().cast("I"), self.blob()[:-1]
        values: list[Any] = str(data, "utf-8", "surrogateescape").split("\0") if is_text else bytes(data).split(b"\0")
        if len(values) != length:
            values = [bytes(data[start : end - 1]) for start, end in zip(chain([0], ends), ends)]
            values = [value.decode("utf-8", "surrogateescape") for value in values] if is_text else values
        return values if is_text else list(map(self.make_bytes, values))


def _datetimes(millis: list[int], offsets: list[int], names: list[str | None]) -> list[Any]:
    from datetime import datetime, timedelta, timezone, tzinfo

    def zone(offset: int, name: str | None) -> tzinfo:
        if name not in (None, "UTC"):
            try:
                from zoneinfo import ZoneInfo

                return ZoneInfo(str(name))
            except (ImportError, KeyError):
                pass
        return timezone(timedelta(seconds=offset))

    zones = {key: zone(*key) for key in set(zip(offsets, names))}
    epoch = datetime(1970, 1, 1, tzinfo=timezone.utc)
    return [(epoch + timedelta(0, 0, 0, at)).astimezone(zones[key]) for at, key in zip(millis, zip(offsets, names))]


class Writer:
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def counted_column(self, values: list[Any], declared: str = "") -> None:
        self.pieces.append(COUNT.pack(len(values)))
        # Most results have no nulls, so they are not looked for at first.
        if declared in FILLERS and self.as_declared(values, declared):
            return
        if declared not in FILLERS or not self.with_nulls(*_filled(values, FILLERS[declared]), declared):
            self.column(values)

    def as_declared(self, values: list[Any], declared: str) -> bool:
        """Writes the values without first looking at each one's type, or nothing if one does not fit."""
        try:
            if declared == "chararray":
                self.without_ends("\0".join(values))
            elif declared == "boolean":
                self.blob(b"?", bytes(values))
            else:
                letter = NUMBER_LETTERS[declared]
                self.numbers(letter.encode(), ARRAY_CODES[letter], values, len(values))
        except (struct.error, TypeError, ValueError):
            return False
        return True

    def with_nulls(self, filled: list[Any], nulls: Sequence[int], declared: str) -> bool:
        start = len(self.pieces)
        if nulls:
            self.numbers(b"n", "I", nulls, len(nulls))
        if self.as_declared(filled, declared):
            return True
        del self.pieces[start:]
        return False

    def blob(self, letter: bytes, data: bytes) -> None:
        self.pieces += (letter, COUNT.pack(len(data)), data)

    def numbers(self, letter: bytes, code: str, values: Iterable[Any], length: int) -> None:
        self.blob(letter, struct.Struct(f"{length}{code}").pack(*values))

    def column(self, values: Sequence[Any]) -> None:
        kinds = set(map(type, values))
        if kinds <= {NONE}:
            self.pieces.append(b"0")
        elif len(kinds) == 1:
            self.uniform(values, kinds.pop())
        elif len(kinds) == 2 and NONE in kinds:
            self.parts(values, [[row for row, value in enumerate(values) if value is not None]])
        else:
            self.parts(values, _rows_by(map(type, values)))

    def parts(self, values: Sequence[Any], parts: list[list[int]]) -> None:
        self.pieces += (b"*", COUNT.pack(len(parts)))
        for rows in parts:
            self.numbers(b"", "I", rows, len(rows))
            self.column([values[row] for row in rows])

    def uniform(self, values: Sequence[Any], kind: type) -> None:
        if kind is bool:
            self.blob(b"?", bytes(values))
        elif issubclass(kind, int):
            self.integers(values)
        elif issubclass(kind, float):
            self.numbers(b"d", "d", values, len(values))
        elif issubclass(kind, str):
            self.texts(values)
        elif issubclass(kind, (bytes, bytearray)):
            self.strings(b"b", values)
        elif issubclass(kind, tuple):
            self.tuples(values)
        elif issubclass(kind, list):
            self.numbers(b"{", "I", map(len, values), len(values))
            self.column(list(chain.from_iterable(values)))
        elif issubclass(kind, dict):
            self.numbers(b"[", "I", map(len, values), len(values))
            self.column(list(chain.from_iterable(values)))
            self.column(list(chain.from_iterable(value.values() for value in values)))
        else:
            self.others(values, kind)

    def integers(self, values: Sequence[int]) -> None:
        for letter, code in ((b"i", "i"), (b"l", "q")):
            try:
                return self.numbers(letter, code, values, len(values))
            except struct.error:
                pass
        parts = _rows_by(-(1 << 63) <= value < 1 << 63 for value in values)
        if len(parts) > 1:
            return self.parts(values, parts)
        self.pieces.append(b"I")
        self.texts([str(int(value)) for value in values])

    def texts(self, values: Sequence[str]) -> None:
        joined = "\0".join(values)
        if joined.count("\0") < len(values):
            return self.without_ends(joined)
        self.strings(b"c", [value.encode("utf-8", "surrogateescape") for value in values])

    def without_ends(self, joined: str) -> None:
        data = joined.encode("utf-8", "surrogateescape")
        self.pieces += (b"c", COUNT.pack(0), COUNT.pack(len(data) + 1), data, b"\0")

    def strings(self, letter: bytes, values: Sequence[bytes]) -> None:
        self.numbers(letter, "I", accumulate(len(value) + 1 for value in values), len(values))
        self.blob(b"", b"\0".join(values) + b"\0")

    def tuples(self, values: Sequence[tuple[Any, ...]]) -> None:
        if len(set(map(len, values))) > 1:
            return self.parts(values, _rows_by(map(len, values)))
        self.pieces += (b"(", COUNT.pack(len(values[0])))
        for at in range(len(values[0])):
            self.column([value[at] for value in values])

    def others(self, values: Sequence[Any], kind: type) -> None:
        from collections.abc import Iterable, Mapping
        from datetime import date
        from decimal import Decimal

        if issubclass(kind, Decimal):
            self.pieces.append(b"D")
            self.texts(list(map(str, values)))
        elif issubclass(kind, date):
            self.pieces.append(b"@")
            for column in zip(*map(_instant, values)):
                self.column(column)
        elif issubclass(kind, array) and values[0].typecode in "bB":
            self.strings(b"b", [value.tobytes() for value in values])
        elif hasattr(kind, "tolist"):  # NumPy's numbers and arrays
            self.column([value.tolist() for value in values])
        elif issubclass(kind, Iterable):
            self.column(list(map(dict if issubclass(kind, Mapping) else list, values)))
        else:
            raise TypeError(f"Pig has no type for the {kind.__name__} that it gave: {values[0]!r:.100}")


def _filled(values: list[Any], filler: Any) -> tuple[list[Any], list[int]]:
    """A copy with the filler for each null, and the rows of those."""
    filled, nulls, rest, last = values.copy(), [], iter(values), len(values) - 1
    # Asking how many are left is quicker than counting each row.
    for value in rest:
        if value is None:
            row = last - length_hint(rest)
            filled[row] = filler
            nulls.append(row)
    return filled, nulls


def _instant(moment: Any) -> tuple[int, int | None, str | None]:
    """Milliseconds since 1970, the offset and the zone's name. Without an offset, the time is local."""
    from datetime import datetime, timedelta

    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    offset = moment.utcoffset()
    since_epoch = moment.replace(tzinfo=None) - datetime(1970, 1, 1) - (offset or timedelta())
    name = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return since_epoch // timedelta(milliseconds=1), None if offset is None else int(offset.total_seconds()), name


def _rows_by(keys: Iterable[object]) -> list[list[int]]:
    rows: dict[object, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return list(rows.values())
