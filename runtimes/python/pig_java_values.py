"""Pig's values, lists and iterators as a driver sees them on Jython, where they are Java's objects."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import total_ordering
from typing import Any

from pig_text import Bytes, text_of
from pig_wire import Reader

# Java writes a number outside this range with an exponent.
PLAIN_RANGE = (1e-3, 1e7)
MOST_FLOAT_DIGITS = 9


class JavaObject:
    def __getattr__(self, name: str) -> Any:
        """Jython makes a property of each getter."""
        for prefix in ("get", "is"):
            if getter := getattr(type(self), prefix + name[:1].upper() + name[1:], None):
                return getter(self)
        raise AttributeError(f"{type(self).__name__} has no `{name}` in this pig")

    def toString(self) -> str:
        return repr(self)

    def equals(self, other: object) -> bool:
        return self == other


class JavaIterator:
    def __init__(self, items: Iterable[Any]) -> None:
        self._rest = iter(items)
        self._ahead: list[Any] = []

    def hasNext(self) -> bool:
        if not self._ahead:
            self._ahead = next(([item] for item in self._rest), [])
        return bool(self._ahead)

    def next(self) -> Any:
        if not self.hasNext():
            raise LookupError("there are no more rows; ask hasNext() first")
        return self._ahead.pop()

    def __next__(self) -> Any:
        return self._ahead.pop() if self._ahead else next(self._rest)

    def __iter__(self) -> JavaIterator:
        return self


class JavaList(JavaObject, list):  # type: ignore[type-arg]
    def size(self) -> int:
        return len(self)

    def get(self, at: int) -> Any:
        if not 0 <= at < len(self):
            raise IndexError(f"there is no item {at} among {len(self)}")
        return self[at]

    def isEmpty(self) -> bool:
        return not self

    def iterator(self) -> JavaIterator:
        return JavaIterator(self)

    def __repr__(self) -> str:
        return "[" + ", ".join("null" if item is None else java_text(item) for item in self) + "]"


class Tuple(JavaList):
    def getAll(self) -> JavaList:
        return JavaList(self)

    def isNull(self, at: int) -> bool:
        return self.get(at) is None

    def toDelimitedString(self, delimiter: str) -> str:
        return delimiter.join(map(java_text, self))

    def __repr__(self) -> str:
        return "(" + self.toDelimitedString(",") + ")"

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(self))


class DataBag(JavaList):
    def __repr__(self) -> str:
        return "{" + ",".join(map(repr, self)) + "}"


@total_ordering
class DataByteArray(JavaObject):
    def __init__(self, data: bytes) -> None:
        self._data = data

    def get(self) -> Bytes:
        return Bytes("b", self._data)

    def size(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return self._data.decode("utf-8", "replace")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataByteArray) and self._data == other._data

    def __lt__(self, other: object) -> bool:
        return self._data < other._data if isinstance(other, DataByteArray) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._data)


class _Single(float):
    """A float of 32 bits, which Java writes with fewer digits than a double."""

    def shortest(self) -> float:
        rounded = (float(f"{self:.{digits}g}") for digits in range(1, MOST_FLOAT_DIGITS + 1))
        return next((number for number in rounded if struct.pack("f", number) == struct.pack("f", self)), self)


def java_text(value: Any) -> str:
    """As `toString` gives it, and as a null is within a tuple."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _number_text(value.shortest() if isinstance(value, _Single) else value)
    if isinstance(value, dict):
        return "[" + ",".join(f"{key}#{java_text(item)}" for key, item in value.items()) + "]"
    if isinstance(value, (list, tuple)):
        return repr(value if isinstance(value, JavaList) else JavaList(value))
    return text_of(value) if isinstance(value, (str, datetime)) else str(value)


def _number_text(number: float) -> str:
    exact = Decimal(float.__repr__(number))
    if not exact.is_finite():
        return str(exact)
    if number == 0 or PLAIN_RANGE[0] <= abs(number) < PLAIN_RANGE[1]:
        return float.__repr__(number)

    digits, exponent = f"{exact.normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


class _JavaReader(Reader):
    def column(self, length: int) -> list[Any]:
        make = {"(": Tuple, "{": DataBag, "f": _Single}.get(chr(self.data[self.at]))
        values = super().column(length)
        return list(map(make, values)) if make else values


def tuples_in(payload: bytes) -> Iterator[Tuple]:
    reader = _JavaReader(payload)
    reader.make_bytes = DataByteArray
    return reader.rows()
