"""Python 2's names and answers, for files that were written for Jython. `pig_rewrite` calls the `py2_` functions."""

from __future__ import annotations

import builtins
import functools
import itertools
import math
import operator
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ByteText(bytes):
    """Python 2's `str`: bytes that mix with text."""

    def __str__(self) -> str:
        return self.decode("utf-8", "surrogateescape")

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __eq__(self, other: object) -> bool:
        return bytes.__eq__(self, _as_bytes(other)) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(str(self))

    def __iter__(self) -> Any:
        return (ByteText([byte]) for byte in bytes.__iter__(self))

    def __getitem__(self, at: Any) -> Any:
        part = bytes.__getitem__(self, at)
        return ByteText([part] if isinstance(part, int) else part)

    def __radd__(self, other: str) -> ByteText:
        return ByteText(_as_bytes(other) + bytes(self))

    def __int__(self) -> int:
        return int(str(self))

    def encode(self, *arguments: str) -> Any:
        return py2_encode(str(self), *arguments)


class Bytearray(bytes):
    """What Jython makes of a bytearray: an array of numbers."""

    def tostring(self) -> ByteText:
        return ByteText(self)

    def tolist(self) -> list[int]:
        return list(self)

    def __str__(self) -> str:
        return str(self.tostring())


def _as_bytes(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return type(value)(map(_as_bytes, value))
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


def _as_byte_text(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_as_byte_text, value))
    return ByteText(value) if type(value) is bytes else value


def _over_bytes(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: _as_byte_text(function(*map(_as_bytes, arguments), **options))


for _name in (
    "__add__ __contains__ __mul__ capitalize count endswith find index join ljust lower lstrip partition replace rfind "
    "rjust rpartition rsplit rstrip split splitlines startswith strip title upper zfill"
).split():
    setattr(ByteText, _name, _over_bytes(getattr(bytes, _name)))


def py2_divide(left: Any, right: Any) -> Any:
    return left // right if isinstance(left, int) and isinstance(right, int) else left / right


class py2_divisor:
    """The right side of `/=`, whose left side must not be evaluated twice."""

    __array_ufunc__ = None

    def __init__(self, value: Any) -> None:
        self.value = value

    def __rtruediv__(self, left: Any) -> Any:
        return py2_divide(left, self.value)


def _cmp(left: Any, right: Any) -> int:
    """None is below all else, numbers are next, and other types go by name."""
    try:
        return int(left > right) - int(left < right)
    except TypeError:
        if isinstance(left, (tuple, list)) and type(left) is type(right):
            return next(filter(None, map(_cmp, left, right)), len(left) - len(right))
        if isinstance(left, (str, bytes)) and isinstance(right, (str, bytes)):
            return _cmp(_as_bytes(left), _as_bytes(right))
        ranks = [
            (side is not None, "" if hasattr(side, "__float__") else type(side).__name__) for side in (left, right)
        ]
        if ranks[0] == ranks[1] and left is not None:
            raise
        return _cmp(*ranks)


def py2_compare(name: str, left: Any, right: Any) -> Any:
    try:
        return getattr(operator, name)(left, right)
    except TypeError:
        return getattr(operator, name)(_cmp(left, right), 0)


def _ordered(choose: Callable[..., Any], items: Any, key: Any, **options: Any) -> Any:
    items = items if isinstance(items, (list, tuple)) else list(items)
    try:
        return choose(items, key=key, **options)
    except TypeError:
        ordering = functools.cmp_to_key(_cmp)
        return choose(items, key=lambda item: ordering(key(item) if key else item), **options)


def _sorted(items: Any, cmp: Any = None, key: Any = None, reverse: bool = False) -> Any:
    if cmp is None:
        return _ordered(sorted, items, key, reverse=reverse)
    ordering = functools.cmp_to_key(cmp)
    return sorted(items, key=lambda item: ordering(key(item) if key else item), reverse=reverse)


def _extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *items, key=None, **options: _ordered(choose, items if len(items) > 1 else items[0], key, **options)


def _round(number: float, digits: int = 0) -> float:
    """A half goes away from zero."""
    number = float(number)
    if not math.isfinite(number):
        return number
    numerator, denominator = number.as_integer_ratio()
    scaled, remainder = divmod(2 * numerator * 10 ** max(digits, 0), denominator * 10 ** max(-digits, 0))
    is_half = remainder == 0 and scaled % 2 == 1
    return round(number + math.copysign(0.25 * 10.0**-digits, number) if is_half else number, digits)


def _filter(test: Any, items: Any) -> Any:
    kept = filter(test, items)
    return "".join(kept) if isinstance(items, str) else tuple(kept) if isinstance(items, tuple) else list(kept)


def _map(function: Any, *lists: Any) -> list[Any]:
    if len(lists) == 1:
        return list(map(function, lists[0]) if function else lists[0])
    return [function(*row) if function else row for row in itertools.zip_longest(*lists)]


def py2_str(value: object) -> str:
    """A float has twelve digits."""
    if type(value) is not float:
        return str(value)
    text = f"{value:.12g}"
    return text + ".0" if text.lstrip("-").isdigit() else text


class _Float(float):
    def __str__(self) -> str:
        return py2_str(float(self))


def _printing_briefly(value: Any) -> Any:
    return _Float(value) if type(value) is float else value


def py2_percent(template: str, values: Any) -> str:
    return template % (tuple(map(_printing_briefly, values)) if type(values) is tuple else _printing_briefly(values))


def _format(owner: Any, /, *values: Any, **named: Any) -> Any:
    return owner.format(*(map(_printing_briefly, values) if isinstance(owner, str) else values), **named)


def py2_unicode(value: Any = "", *arguments: str, **options: str) -> Any:
    return py2_decode(value, *arguments, **options) if arguments or options else py2_str(value)


def py2_encode(text: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(text, str) and arguments[:1] in (("hex",), ("base64",)):
        import codecs

        return ByteText(codecs.encode(_as_bytes(text), arguments[0]))
    return _as_byte_text(text.encode(*arguments, **options))


def py2_decode(text: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(text, (str, bytes)) and arguments[:1] in (("hex",), ("base64",)):
        import codecs

        return ByteText(codecs.decode(_as_bytes(text), arguments[0]))
    return _as_bytes(text).decode(*arguments, **options)


def _unless_own(name: str, stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """A method that Python 3 dropped, for objects that do not define it."""
    return lambda owner, *rest: getattr(owner, name)(*rest) if hasattr(owner, name) else stand_in(owner, *rest)


def _listing(name: str) -> Callable[..., Any]:
    def method(owner: Any, /, *rest: Any, **options: Any) -> Any:
        view = getattr(owner, name)(*rest, **options)
        return list(view) if isinstance(owner, dict) else view

    return method


def _sort(owner: Any, /, *rest: Any, **options: Any) -> Any:
    if not isinstance(owner, list):
        return owner.sort(*rest, **options)
    owner[:] = _sorted(owner, *rest, **options)
    return None


def _join(owner: Any, /, *rest: Any, **options: Any) -> Any:
    if not isinstance(owner, str):
        return owner.join(*rest, **options)
    items: list[Any] = list(*rest)
    try:
        return owner.join(items)
    except TypeError:
        return owner.join(str(item) if isinstance(item, ByteText) else item for item in items)


def _translate(owner: Any, table: Any, *rest: Any) -> Any:
    if not isinstance(owner, str):
        return owner.translate(table, *rest)
    return owner.translate({**(table or {}), **dict.fromkeys(map(ord, rest[0]))} if rest else table)


def _update(owner: Any, /, *rest: Any, **options: Any) -> Any:
    return owner.update(*(map(_as_bytes, rest) if hasattr(owner, "hexdigest") else rest), **options)


METHODS: dict[str, Callable[..., Any]] = {
    "decode": py2_decode,
    "encode": py2_encode,
    "format": _format,
    "has_key": _unless_own("has_key", operator.contains),
    "join": _join,
    "next": _unless_own("next", next),
    "sort": _sort,
    "translate": _translate,
    "update": _update,
    **{name: _listing(name) for name in ("keys", "values", "items")},
    "iterkeys": _unless_own("iterkeys", iter),
    "itervalues": _unless_own("itervalues", lambda owner: iter(owner.values())),
    "iteritems": _unless_own("iteritems", lambda owner: iter(owner.items())),
}


def _real(name: str) -> Any:
    __import__(name)
    return sys.modules[name]


def _ascii_patterns() -> dict[str, Any]:
    """Without `re.UNICODE`, classes such as a word's letters are ASCII."""
    re = _real("re")

    @functools.lru_cache(maxsize=512)
    def compiled(pattern: Any, flags: int = 0) -> Any:
        if not isinstance(pattern, str):
            return re.compile(pattern, flags)
        is_unicode = flags & re.UNICODE or re.match(r"\(\?[a-z]*u", pattern)
        return re.compile(pattern, flags if is_unicode else flags & ~re.LOCALE | re.ASCII)

    def function(name: str, most: int) -> Callable[..., Any]:
        def call(pattern: Any, *rest: Any, flags: int = 0, **options: Any) -> Any:
            texts = [str(item) if isinstance(item, ByteText) else item for item in rest[:most]]
            return getattr(compiled(pattern, *(rest[most:] or [flags])), name)(*texts, **options)

        return call

    arities = {"match": 1, "search": 1, "findall": 1, "finditer": 1, "split": 2, "sub": 3, "subn": 3}
    return {"compile": compiled, **{name: function(name, most) for name, most in arities.items()}}


def _taking_text(name: str) -> dict[str, Any]:
    functions = (types.FunctionType, types.BuiltinFunctionType)
    members = {key: member for key, member in vars(_real(name)).items() if isinstance(member, functions)}
    wrapped = {key: _over_bytes(member) for key, member in members.items()}
    if name == "hashlib":
        wrapped["new"] = lambda algorithm, data="": members["new"](algorithm, _as_bytes(data))
    return wrapped


def _strings() -> dict[str, Any]:
    string = _real("string")
    cased = {name: getattr(string, "ascii_" + name) for name in ("letters", "lowercase", "uppercase")}
    methods = "count find lower lstrip replace rfind rstrip split strip upper zfill maketrans".split()
    return {**cased, **{name: getattr(str, name) for name in methods}, "join": lambda items, glue=" ": glue.join(items)}


def _iterators() -> dict[str, Any]:
    return {"imap": map, "izip": zip, "ifilter": filter, "izip_longest": itertools.zip_longest}


# For each module, the real one that stands for it and what Python 2 has otherwise.
MODULES: dict[str, tuple[str, Callable[[], dict[str, Any]]]] = {
    **{name: (name, functools.partial(_taking_text, name)) for name in ("base64", "binascii", "hashlib", "zlib")},
    "itertools": ("itertools", _iterators),
    "math": ("math", lambda: {"floor": lambda x: float(math.floor(x)), "ceil": lambda x: float(math.ceil(x))}),
    "re": ("re", _ascii_patterns),
    "string": ("string", _strings),
    "sys": ("sys", lambda: {"maxint": 2**31 - 1, "setdefaultencoding": lambda _: None}),
    "urllib": (
        "urllib",
        lambda: {name: getattr(_real("urllib.parse"), name) for name in _real("urllib.parse").__all__},
    ),
    "urlparse": ("urllib.parse", dict),
    "cPickle": ("pickle", dict),
    "cStringIO": ("io", dict),
    "StringIO": ("io", dict),
}


class _Module(types.ModuleType):
    """Other names are read from the real module, and written to it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules[self.__name__], name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        setattr(sys.modules[self.__name__], name, value)


@functools.lru_cache(maxsize=None)
def _module(name: str) -> types.ModuleType:
    real, changes = MODULES[name]
    module = _Module(real)
    vars(module).update({key: value for key, value in vars(_real(real)).items() if key[0] != "_"}, **changes())
    return module


def _import(name: str, *rest: Any, **options: Any) -> Any:
    is_relative = rest[3:] not in ((), (0,))
    return _module(name) if name in MODULES and not is_relative else __import__(name, *rest, **options)


# What any file may use.
NAMES: dict[str, Any] = {
    "basestring": (str, ByteText),
    "cmp": _cmp,
    "long": int,
    "reduce": functools.reduce,
    "unichr": chr,
    "unicode": str,
    "xrange": range,
}

BUILTINS: dict[str, Any] = {
    **vars(builtins),
    **NAMES,
    **{name: value for name, value in list(globals().items()) if name.startswith("py2_")},
    **{f"py2_method_{name}": method for name, method in METHODS.items()},
    "__import__": _import,
    "filter": _filter,
    "map": _map,
    "max": _extreme(max),
    "min": _extreme(min),
    "range": lambda *bounds: list(range(*bounds)),
    "reload": lambda module: module,
    "round": _round,
    "sorted": _sorted,
    "zip": lambda *lists: list(zip(*lists)),
}
