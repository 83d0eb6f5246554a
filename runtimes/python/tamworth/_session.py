"""A session: aliases, settings and functions that last from one call to the next."""

from __future__ import annotations

import numbers
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar, overload

from pig_link import Kept, KeptResult
from pig_wire import Reader
from tamworth._engine import Engine, Progress
from tamworth._errors import PigWarning
from tamworth._relation import Relation, Text

Function = TypeVar("Function", bound=Callable[..., Any])

LONG_RANGE = range(-(2**63), 2**63)
# Pig's type for each annotation of a function's result.
ANNOTATED_TYPES = {
    "Decimal": "bigdecimal",
    "bool": "boolean",
    "bytes": "bytearray",
    "datetime": "datetime",
    "float": "double",
    "int": "long",
    "str": "chararray",
}


class Session:
    """Runs Pig Latin and HiveQL in a `pig` process of its own. Threads may share it, and take turns.

    `folder` is where relative paths start. `settings` are as SET gives them. With `strict`, a job that has any warning
    about data fails. `on_progress` is told, during a long job, how many tasks are done and how many are known.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        settings: Mapping[str, object] | None = None,
        strict: bool = False,
        on_progress: Progress | None = None,
    ) -> None:
        settings = dict(settings or {})
        # Where jobs run is chosen as the process starts. The others may be secrets, which `ps` must not show.
        options = ["--exectype", str(settings.pop("exectype"))] if "exectype" in settings else []

        self._engine = Engine(folder, options + ["--strict"] * strict)
        self._engine.on_progress = on_progress
        self._frame_count = 0
        self._frames_turn = threading.Lock()

        for key, value in settings.items():
            self.set(key, value)

    def run(self, statements: str, /, **parameters: object) -> None:
        """Runs Pig Latin, and prints what DUMP and commands give. Each `$name` stands for a parameter's value."""
        self._run(statements, parameters, is_hiveql=False, collects=False)

    def query(self, statements: str, /, **parameters: object) -> list[Relation | Text]:
        """As `run`, but it prints nothing, and returns a result for each statement that has one."""
        return list(map(self._text_or_rows, self._run(statements, parameters, is_hiveql=False, collects=True)))

    def query_hive(self, statements: str, /, **parameters: object) -> list[Relation | Text]:
        """As `query`, for HiveQL. A query may read aliases as if they were tables."""
        return list(map(self._text_or_rows, self._run(statements, parameters, is_hiveql=True, collects=True)))

    def sql(self, statements: str, /, **parameters: object) -> Relation:
        """Runs HiveQL, and returns the last result's rows. Statements without a result give no rows."""
        results = self._run(statements, parameters, is_hiveql=True, collects=True)
        return Relation(self._engine, results[-1] if results else self._no_rows())

    def __getitem__(self, alias: str) -> Relation:
        return Relation(self._engine, Kept(self._engine.link, self._engine.ask("hold", alias=alias)))

    def __iter__(self) -> Iterator[str]:
        """The aliases that are defined."""
        aliases: list[str] = self._engine.ask("aliases")
        return iter(aliases)

    def set(self, key: str, value: object) -> None:
        """As `SET key 'value'`."""
        self._engine.ask("set", key=key, value=str(value).lower() if isinstance(value, bool) else str(value))

    def register(self, alias: str, frame: object) -> None:
        """Defines an alias as the rows of a pandas or Polars frame, or of anything with Arrow's stream interface."""
        from tamworth._arrow import Frame

        arrow = Frame(frame)
        for name in arrow.too_precise_columns():
            loss = f"{name!r} has times finer than a millisecond, which a datetime drops; to keep them, make it a number or text"
            warnings.warn(PigWarning(loss), stacklevel=2)

        with self._frames_turn:
            self._frame_count += 1
            self._engine.link.host.frames[self._frame_count] = arrow.write_slice

            told = {"number": self._frame_count, "rows": arrow.row_count, "bytes": sum(arrow.sizes)}
            self._drop_unused_frames(self._engine.ask("frame", arrow.schema_as_stream(), alias=alias, frame=told))

    @overload
    def function(self, result: Function, /) -> Function: ...

    @overload
    def function(
        self, result: str | None = None, /, *, name: str | None = None, batches: bool = False
    ) -> Callable[[Function], Function]: ...

    def function(self, result: Any = None, /, *, name: str | None = None, batches: bool = False) -> Any:
        """A decorator that lets scripts call a function, which runs in this process, one call at a time.

        `result` is its schema, such as `"band:chararray"`. Without one, `@outputSchema` or the annotation gives it.
        With `batches`, it takes an Arrow array for each argument, and gives as many values.
        """
        if callable(result):
            return self.function(name=name, batches=batches)(result)

        def register(function: Function) -> Function:
            known_as = name or getattr(function, "__name__", "")
            if not known_as.replace(".", "_").isidentifier():
                raise ValueError(f"a script could not call {known_as or function!r}; give it a `name`")

            if batches:
                from tamworth._arrow import over_streams

            # The user's own function may take no attribute, or have another schema under another name.
            marked: Any = partial(over_streams(function) if batches else function)
            marked.outputSchema = result or getattr(function, "outputSchema", None) or _annotated_type(function)

            number = self._engine.link.host.add_function({known_as: marked})
            self._engine.ask("function", name=known_as, number=number, takes_batches=batches)
            return function

        return register

    def close(self) -> None:
        """Ends the process. Without this, it ends once the session and its relations are gone."""
        self._engine.close()

    def __enter__(self) -> Session:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, statements: str, parameters: dict[str, object], is_hiveql: bool, collects: bool) -> list[KeptResult]:
        values = {name: _bindable(name, value) for name, value in parameters.items()}
        answer = self._engine.ask("run", statements=statements, parameters=values, is_hiveql=is_hiveql, collects=collects)

        self._drop_unused_frames(answer)
        return [KeptResult(self._engine.link, told) for told in answer["results"]]

    def _text_or_rows(self, result: KeptResult) -> Relation | Text:
        return _text_of(result) if result.told["kind"] == "text" else Relation(self._engine, result)

    def _no_rows(self) -> KeptResult:
        return KeptResult(self._engine.link, self._engine.ask("no_rows"))

    def _drop_unused_frames(self, answer: dict[str, Any]) -> None:
        """Another thread may have registered a frame since the answer was given."""
        frames = self._engine.link.host.frames
        for number in frames.keys() - answer["frames"]:
            if number <= answer["last_frame"]:
                frames.pop(number, None)


def _text_of(result: KeptResult) -> Text:
    return Text("\n".join(line for payload in result.payloads("values") for (line,) in Reader(payload).rows()))


def _annotated_type(function: Callable[..., Any]) -> str | None:
    """`int`, `int | None` and `Optional[int]` are alike, whether they are types or text."""
    annotation = getattr(function, "__annotations__", {}).get("return")
    written = annotation.__name__ if type(annotation) is type else str(annotation)

    if "Optional[" in written:
        written = written.partition("[")[2][:-1]
    names = {part.strip().rpartition(".")[2] for part in written.split("|")} - {"None"}
    return ANNOTATED_TYPES.get(names.pop()) if len(names) == 1 else None


def _bindable(name: str, value: object) -> object:
    """A parameter's value as JSON has it."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, (list, tuple, set, frozenset, range)):
        return [_bindable(name, item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (date, datetime)):
        return value.isoformat()
    if isinstance(value, Decimal):
        return {"decimal": format(value, "f")}

    if isinstance(value, numbers.Integral):
        if int(value) not in LONG_RANGE:
            raise ValueError(f"the value of `{name}` is too large for a long")
        return int(value)
    if isinstance(value, numbers.Real):
        if not -float("inf") < float(value) < float("inf"):
            raise ValueError(f"the value of `{name}` is {value}, which a script cannot write")
        return float(value)

    # NumPy's booleans and arrays, and pandas' Series.
    if hasattr(value, "tolist"):
        return _bindable(name, value.tolist())
    raise TypeError(f"the value of `{name}` is a {type(value).__name__}, which a script cannot take")
