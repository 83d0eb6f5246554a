"""The parts of Python 2's standard library that a file for Jython may use on CPython."""

from __future__ import annotations

import functools
import math
import sys
import types
from importlib import import_module

import pig_containers
from pig_hash_order import signed
from pig_text import Encoded, NeedsJython, State, from_bytes, join, marked, over_bytes, refuse, to_bytes, to_unicode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# These reach the system or write messages, and all of each may be used.
WHOLE_MODULES = ("__future__", "logging", "os", "traceback", "warnings")

# For each other module, the members that may be used. They are CPython's own, unless `CHANGES` has them.
MEMBERS = {
    name: frozenset(members.split())
    for name, members in {
        "base64": "b16decode b16encode b32decode b32encode b64decode b64encode decodestring encodestring "
        "standard_b64decode standard_b64encode urlsafe_b64decode urlsafe_b64encode",
        "binascii": "Error a2b_hex b2a_hex crc32 hexlify unhexlify",
        "bisect": "bisect bisect_left bisect_right insort insort_left insort_right",
        "calendar": "day_abbr day_name isleap month_abbr month_name monthrange timegm weekday",
        "codecs": "open",
        "collections": "Counter OrderedDict defaultdict deque namedtuple",
        "copy": "copy deepcopy",
        "cStringIO": "StringIO",
        "csv": "Error QUOTE_ALL QUOTE_MINIMAL QUOTE_NONE reader",
        "datetime": "MAXYEAR MINYEAR date datetime time timedelta tzinfo",
        "decimal": "Decimal InvalidOperation ROUND_CEILING ROUND_DOWN ROUND_FLOOR ROUND_HALF_DOWN ROUND_HALF_EVEN "
        "ROUND_HALF_UP ROUND_UP getcontext",
        "functools": "cmp_to_key partial reduce wraps",
        "hashlib": "md5 new sha1 sha224 sha256 sha384 sha512",
        "heapq": "heapify heappop heappush heappushpop heapreplace nlargest nsmallest",
        "itertools": "chain combinations combinations_with_replacement compress count cycle dropwhile groupby ifilter "
        "ifilterfalse imap islice izip izip_longest permutations product repeat starmap takewhile tee",
        "json": "dumps load loads",
        "math": "acos asin atan atan2 ceil copysign cos cosh degrees e exp expm1 fabs factorial floor fmod fsum hypot "
        "isinf isnan log log10 log1p modf pi pow radians sin sinh sqrt tan tanh trunc",
        "operator": "add and_ attrgetter eq itemgetter mul ne neg not_ or_ sub truediv xor",
        # Not `seed`, nor `Random`: the two have different generators.
        "random": "betavariate choice expovariate gauss normalvariate randint random randrange sample shuffle uniform",
        "re": "DOTALL I IGNORECASE L LOCALE M MULTILINE S U UNICODE VERBOSE X compile error escape findall finditer "
        "match search split sub subn",
        "string": "ascii_letters ascii_lowercase ascii_uppercase capwords count digits find hexdigits join letters "
        "lower lowercase lstrip maketrans printable punctuation replace rfind rstrip split strip upper uppercase "
        "whitespace zfill",
        "StringIO": "StringIO",
        "sys": "argv exc_info exit float_info maxint maxsize path setdefaultencoding stderr stdin stdout",
        "time": "asctime ctime gmtime localtime mktime sleep strftime strptime struct_time time",
        "unicodedata": "category combining name normalize",
        "urllib": "quote quote_plus unquote unquote_plus urlencode",
        "urlparse": "parse_qs parse_qsl unquote urlparse urlsplit urlunparse urlunsplit",
        "uuid": "UUID uuid1 uuid4",
        "zlib": "adler32 compress crc32 decompress error",
    }.items()
}
RENAMED = {"cStringIO": "io", "StringIO": "io", "urllib": "pig_urls", "urlparse": "pig_urls"}
LARGEST_INT = 2**31 - 1


def _checksum(function: Callable[..., int]) -> Callable[..., int]:
    return lambda data, *start: signed(function(to_bytes(data), *start))


def _base64(real: Any) -> dict[str, Any]:
    def member(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return over_bytes(function)(*arguments)
            except real.binascii.Error as error:
                raise TypeError(error) from None

        return call

    return {name: member(getattr(real, name.replace("string", "bytes"))) for name in MEMBERS["base64"]}


def _binascii(real: Any) -> dict[str, Any]:
    hexadecimal = {name: over_bytes(getattr(real, name)) for name in MEMBERS["binascii"] if "hex" in name}
    return {**hexadecimal, "crc32": _checksum(real.crc32)}


def _zlib(real: Any) -> dict[str, Any]:
    checksums = {"adler32": _checksum(real.adler32), "crc32": _checksum(real.crc32)}
    return {**checksums, "compress": over_bytes(real.compress), "decompress": over_bytes(real.decompress)}


class _Digest:
    def __init__(self, algorithm: str, data: Any = "") -> None:
        self.real = sys.modules["hashlib"].new(algorithm, to_bytes(data))
        self.hexdigest = self.real.hexdigest

    def update(self, data: Any) -> None:
        self.real.update(to_bytes(data))

    def digest(self) -> Any:
        return from_bytes(self.real.digest())


def _hashlib(_: Any) -> dict[str, Any]:
    return {**{name: functools.partial(_Digest, name) for name in MEMBERS["hashlib"]}, "new": _Digest}


def _comparing(real: Any) -> dict[str, Any]:
    """These compare by Python 3's rules, which have no order for unlike values."""

    def member(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            try:
                return function(*arguments, **options)
            except TypeError as error:
                if "not supported between" in str(error):
                    refuse(f"it gives {function.__name__} values of unlike types")
                raise

        return call

    return {name: member(getattr(real, name)) for name in MEMBERS[real.__name__]}


def _collections(_: Any) -> dict[str, Any]:
    ours = pig_containers
    return {"Counter": ours.Counter, "OrderedDict": ours.OrderedDict, "defaultdict": ours.DefaultDict}


def _csv(real: Any) -> dict[str, Any]:
    """Its fields are `str`s, as its lines must be."""
    return {"reader": lambda lines, **options: map(marked, real.reader(from_bytes(to_bytes(list(lines))), **options))}


def _itertools(real: Any) -> dict[str, Any]:
    lazy = {"ifilter": filter, "imap": map, "izip": zip}
    return {**lazy, "ifilterfalse": real.filterfalse, "izip_longest": real.zip_longest}


def _for_json(value: Any, ensure_ascii: bool) -> Any:
    """A value in which each `str` is decoded, and each dict is a plain one with Jython's order."""
    if isinstance(value, dict):
        if bool in map(type, dict.keys(value)):
            refuse("it gives json.dumps a key that is True or False")
        return {_for_json(key, ensure_ascii): _for_json(value[key], ensure_ascii) for key in value}
    if isinstance(value, (list, tuple)):
        return [_for_json(item, ensure_ascii) for item in value]
    if isinstance(value, Encoded) and not (ensure_ascii or value.isascii()):
        refuse("it gives json.dumps encoded text to leave as it is")
    return to_unicode(value, "utf-8")


def _json(real: Any) -> dict[str, Any]:
    def dumps(value: Any, **options: Any) -> Any:
        if options.get("indent") is not None:
            options.setdefault("separators", (", ", ": "))
        return real.dumps(_for_json(value, options.get("ensure_ascii", True)), **options)

    def loads(text: str, encoding: str = "utf-8", **options: Any) -> Any:
        object_hook = options.pop("object_hook", None)
        make = (lambda pairs: object_hook(pig_containers.Dict(pairs))) if object_hook else pig_containers.Dict
        return real.loads(to_unicode(text, encoding), **{"object_pairs_hook": make, **options})

    return {"dumps": dumps, "loads": loads, "load": lambda file, **options: loads(file.read(), **options)}


def _math(real: Any) -> dict[str, Any]:
    def as_float(rounding: Callable[[float], int]) -> Callable[[float], float]:
        return lambda number: math.copysign(rounding(number), number) if math.isfinite(number) else number

    def factorial(number: float) -> int:
        return math.factorial(int(number) if number == int(number) else -1)

    return {"ceil": as_float(real.ceil), "factorial": factorial, "floor": as_float(real.floor)}


def _string(real: Any) -> dict[str, Any]:
    def method(name: str) -> Callable[..., Any]:
        return lambda text, *rest: getattr(text, name)(*rest)

    methods = "count find lower lstrip replace rfind rstrip split strip upper".split()
    return {
        **{name: getattr(real, "ascii_" + name) for name in ("letters", "lowercase", "uppercase")},
        **{name: method(name) for name in methods},
        "join": lambda items, glue=" ": join(glue, items),
        "zfill": lambda value, width: (value if isinstance(value, str) else repr(value)).zfill(width),
        "maketrans": over_bytes(bytes.maketrans),
    }


def _sys(_: Any) -> dict[str, Any]:
    set_encoding = functools.partial(setattr, State, "default_encoding")
    return {"maxint": LARGEST_INT, "maxsize": LARGEST_INT, "setdefaultencoding": set_encoding}


def _urlparse(real: Any) -> dict[str, Any]:
    return {"urlunparse": real.parse.urlunparse, "urlunsplit": real.parse.urlunsplit}


# From CPython's module to the members that Python 2 has otherwise.
CHANGES: dict[str, Callable[[Any], dict[str, Any]]] = {
    "base64": _base64,
    "binascii": _binascii,
    "bisect": _comparing,
    "collections": _collections,
    "csv": _csv,
    "hashlib": _hashlib,
    "heapq": _comparing,
    "itertools": _itertools,
    "json": _json,
    "math": _math,
    "random": lambda real: {"sample": lambda items, count: real.sample(list(items), count)},
    "re": lambda _: import_module("pig_patterns").MEMBERS,
    "string": _string,
    "sys": _sys,
    "urlparse": _urlparse,
    "zlib": _zlib,
}


class _Module(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if State.is_driver:
            return getattr(import_module(RENAMED.get(self.__name__, self.__name__)), name)
        raise AttributeError(name) if name.startswith("__") else NeedsJython(f"it uses {self.__name__}.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Such as `sys.path`, which the real module must have too."""
        vars(self)[name] = value
        if self.__name__ == "sys":
            setattr(sys, name, value)


@functools.lru_cache(maxsize=None)
def _module(name: str) -> types.ModuleType:
    real = import_module(RENAMED.get(name, name))
    changed = CHANGES[name](real) if name in CHANGES else {}
    module = _Module(name)
    vars(module).update({member: getattr(real, member) for member in MEMBERS[name] - changed.keys()}, **changed)
    return module


def import_python2(name: str, *rest: Any, **options: Any) -> Any:
    """Stands for `__import__`, whose fifth argument is the level of a relative import."""
    is_relative = rest[3:] not in ((), (0,))
    if name not in MEMBERS or is_relative:
        return __import__(name, *rest, **options)

    # CPython's own code looks for some members of `datetime` and `time` through the importer of its caller.
    is_statement = bool(rest) and rest[2:3] != ([],)
    return _module(name) if is_statement else __import__(name, *rest, **options)
