"""Python 2's two kinds of text, and its way of writing values as text.

As in Jython, a `str` holds a character for each byte. Python 3's `str` stands for `unicode`, and for ASCII text of
either kind, since the two then act alike. `Encoded` stands for every other `str`.
"""

from __future__ import annotations

import codecs
import functools
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

INT_RANGE = range(-(2**31), 2**31)
BYTE_CODECS = ("hex", "base64")
# Python 3 lacks these, or has the other byte order.
OTHER_CODECS = "rot13 stringescape zlib zip bz2 quopri uu utf16 utf32".split()


class NeedsJython(BaseException):
    """CPython might not give Jython's answer. It is no `Exception`, so that the user's code does not catch it."""


def refuse(what: str) -> NoReturn:
    raise NeedsJython(what)


class State:
    default_encoding = "ascii"
    # Until the running function has been given a long or made one, a small whole number is known to be an int.
    has_longs = False
    # A driver cannot go to Jython, so it gets the likelier answer where a function would be refused.
    is_driver = False


def is_long(number: int) -> bool:
    if number not in INT_RANGE:
        return True
    return State.has_longs and not State.is_driver and refuse("it tells an int from a long")


def is_unicode(text: str) -> bool:
    if text.isascii():
        return not State.is_driver and refuse("it tells a str from a unicode")
    return not isinstance(text, Encoded)


def to_bytes(value: Any) -> Any:
    """Text as the bytes that Python 2 would take it for. Other values stay."""
    if isinstance(value, str):
        return str.encode(value, "latin-1" if isinstance(value, Encoded) else State.default_encoding)
    return type(value)(map(to_bytes, value)) if type(value) in (tuple, list) else value


def from_bytes(value: Any) -> Any:
    if isinstance(value, bytes):
        return Encoded(value, "latin-1")
    return type(value)(map(from_bytes, value)) if type(value) in (tuple, list) else value


def marked(value: Any) -> Any:
    """For the result of an operation on `Encoded` text, which Python 3 gives as plain text."""
    if isinstance(value, str):
        return Encoded(value)
    return type(value)(map(marked, value)) if type(value) in (tuple, list) else value


def over_bytes(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: from_bytes(function(*map(to_bytes, arguments), **options))


def to_unicode(value: Any, encoding: str = "") -> Any:
    return decode(value, encoding) if isinstance(value, Encoded) else value


def has_unicode(values: Any) -> bool:
    return any(type(value) is str and not value.isascii() for value in values)


class Encoded(str):
    """Only its ASCII characters are letters, digits or spaces."""

    def __str__(self) -> str:
        return self

    def __iter__(self) -> Any:
        return map(Encoded, str.__iter__(self))

    def __getitem__(self, at: Any) -> Encoded:
        return Encoded(str.__getitem__(self, at))

    def __add__(self, other: str) -> str:
        return join("", (self, other))

    def __radd__(self, other: str) -> str:
        return join("", (other, self))


def _encoded_method(name: str, of_bytes: Callable[..., Any]) -> Callable[..., Any]:
    def method(*arguments: Any) -> Any:
        if has_unicode(arguments):
            return getattr(str, name)(*map(to_unicode, arguments))
        return over_bytes(of_bytes)(*arguments)

    return method


for _name in (
    "__mul__ capitalize center isalnum isalpha isdigit islower isspace istitle isupper ljust lower lstrip partition "
    "replace rjust rpartition rsplit rstrip split splitlines strip swapcase title upper zfill"
).split():
    setattr(Encoded, _name, _encoded_method(_name, getattr(bytes, _name)))


class Bytes(array):  # type: ignore[type-arg]
    """What Jython makes of a bytearray: an array of signed numbers."""

    def __getitem__(self, at: Any) -> Any:
        part = array.__getitem__(self, at)
        return Bytes("b", part) if isinstance(at, slice) else part

    def __add__(self, other: Any) -> Bytes:
        return Bytes("b", array.__add__(self, other))

    def __repr__(self) -> str:
        return repr(array("b", self))

    def tostring(self) -> Encoded:
        return Encoded(self.tobytes(), "latin-1")


def _check_codec(encoding: str) -> None:
    if encoding.lower().replace("-", "").replace("_", "") in OTHER_CODECS:
        refuse(f"it uses the codec {encoding}")


def encode(text: str, encoding: str = "", errors: str = "strict") -> Any:
    _check_codec(encoding)
    if encoding in BYTE_CODECS:
        return from_bytes(codecs.encode(to_bytes(text), encoding))
    return from_bytes(str.encode(text, encoding or State.default_encoding, errors))


def decode(text: str, encoding: str = "", errors: str = "strict") -> Any:
    _check_codec(encoding)
    data = str.encode(text, "latin-1")
    if encoding in BYTE_CODECS:
        return from_bytes(codecs.decode(data, encoding))
    return data.decode(encoding or State.default_encoding, errors)


def _mixing(build: Callable[..., str], parts: Any) -> str:
    """Text that is built from `parts` is unicode if any of them is, and otherwise encoded if any is."""
    if Encoded not in map(type, parts):
        return build(*parts)
    return build(*map(to_unicode, parts)) if has_unicode(parts) else Encoded(build(*parts))


def join(glue: str, items: Any) -> str:
    parts = items if type(items) in (list, tuple) else list(items)
    if type(glue) is str and Encoded not in map(type, parts):
        return glue.join(parts)
    return _mixing(lambda first, *rest: str.join(first, rest), (glue, *parts))


def float_text(number: float, spec: str = "") -> str:
    """A float has twelve digits, of which one is after the point."""
    return float.__format__(number, spec + ".12")


def representation(value: Any) -> str:
    kind = type(value)
    if isinstance(value, str):
        return ("u" if is_unicode(value) else "") + ascii(value)
    if kind is int:
        return repr(value) + ("L" if is_long(value) else "")
    if kind is list:
        return "[" + ", ".join(map(representation, value)) + "]"
    if kind is tuple:
        return "(" + ", ".join(map(representation, value)) + (",)" if len(value) == 1 else ")")
    if value is None or kind in (bool, float, Bytes):
        return repr(value)
    if not State.is_driver:
        refuse(f"it writes a {kind.__name__.lower()} as text")

    if isinstance(value, dict):
        return "{" + ", ".join(f"{representation(key)}: {representation(value[key])}" for key in value) + "}"
    if hasattr(value, "isdisjoint"):
        return f"set({representation(list(value))})"
    return repr(value)


def text_of(value: Any) -> str:
    """What `%s` gives."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, bytearray):
        return Encoded(value, "latin-1")
    if isinstance(value, (list, tuple, dict)) or hasattr(value, "isdisjoint"):
        return representation(value)

    # Only Pig gives such zones, and to Jython it gives Joda-Time's class.
    if type(getattr(value, "tzinfo", None)).__module__ in ("datetime", "zoneinfo"):
        return str(value.isoformat(timespec="milliseconds").replace("+00:00", "Z"))
    return str(value)


def to_str(value: Any = "") -> str:
    text = str(value) if type(value) is int else text_of(value)
    return text if text.isascii() else Encoded(to_bytes(text), "latin-1")


def format_value(value: Any, spec: str = "") -> str:
    if isinstance(value, float) and "." not in spec and not spec.endswith(tuple("eEfFgGn%")):
        return float_text(value, spec)
    if spec and (isinstance(value, (int, float)) or hasattr(value, "strftime") or hasattr(value, "as_tuple")):
        return format(value, spec)
    if spec.startswith("0") and spec[1:2] not in ("<", ">", "^"):
        raise ValueError("Zero padding is not allowed in string format specifier")
    return str.__format__(text_of(value), spec)


class _Shown:
    """Stands for an argument of `%` or `format`, so that CPython's own formatting writes it as Python 2 does."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __str__(self) -> str:
        return text_of(self._value)

    def __repr__(self) -> str:
        return representation(self._value)

    def __format__(self, spec: str) -> str:
        return format_value(self._value, spec)

    def __getitem__(self, key: Any) -> _Shown:
        return _Shown(self._value[key])

    def __getattr__(self, name: str) -> _Shown:
        return _Shown(getattr(self._value, name))

    def __float__(self) -> float:
        return float(+self._value)

    def __index__(self) -> int:
        return int(+self._value)


@functools.lru_cache(maxsize=512)
def _is_plain(template: str) -> bool:
    """Whether it writes whole numbers and text alike in both Pythons."""
    return not any(mark in template for mark in ("%r", ")r", "!r", ":0"))


def _shown(value: Any, template: str) -> Any:
    return value if type(value) in (int, str) and _is_plain(template) else _Shown(value)


def percent(template: Any, values: Any) -> Any:
    if not isinstance(template, str):
        return template % values

    def build(template: str, *parts: Any) -> str:
        if isinstance(values, dict):
            return str.__mod__(template, _Shown(values))
        return str.__mod__(template, tuple([_shown(part, template) for part in parts]))

    if isinstance(values, dict):
        return _mixing(build, (template, *dict.values(values)))
    return _mixing(build, (template, *values) if isinstance(values, tuple) else (template, values))


def format_text(template: str, /, *values: Any, **named: Any) -> str:
    def build(template: str, *parts: Any) -> str:
        shown = [_shown(part, template) for part in parts]
        return str.format(template, *shown, **dict(zip(named, shown[len(values) :])))

    return _mixing(build, (template, *values, *named.values()))


def format_str(template: str, /, *values: Any, **named: Any) -> str:
    """For a template that is known to be a `str`, and so cannot take all of Unicode."""
    return to_str(format_text(template, *values, **named))
