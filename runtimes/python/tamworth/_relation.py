"""What a session gives back: rows, text and traces."""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from pig_link import Kept, KeptResult
from pig_wire import Reader
from tamworth._engine import Engine
from tamworth._errors import PigError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow  # type: ignore[import-untyped]

SHOWN_ROWS = 20
TRACE_PIXELS = 720


class Field(NamedTuple):
    # `None` for a field that only has a position.
    name: str | None
    # As DESCRIBE prints it. That of a query's column is SQL's.
    type: str


class Relation:
    """The rows of an alias, as it was defined when it was asked for, or those of a result.

    They are computed when they are first needed, and the engine keeps them for as long as this lives.
    """

    def __init__(self, engine: Engine, kept: Kept) -> None:
        self._engine = engine
        self._kept = kept
        self._result = kept if isinstance(kept, KeptResult) else None

    @property
    def schema(self) -> list[Field] | None:
        """It runs nothing. `None` for a relation without a schema."""
        fields = self._kept.told["fields"]
        return None if fields is None else [Field(*field) for field in fields]

    def __len__(self) -> int:
        return int(self._computed().told["rows"])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Each row as a tuple. A bag is a list of tuples, and a map a dict."""
        if self._kept.told.get("kind") == "query":
            # Arrow has SQL's types, such as dates and arrays.
            for batch in self.batches():
                yield from zip(*(column.to_pylist() for column in batch.columns))
            return

        for payload in self._computed().payloads("values"):
            reader = Reader(payload)
            reader.make_bytes = bytes
            yield from reader.rows()

    def batches(self) -> pyarrow.RecordBatchReader:
        """Arrow's record batches, which are fetched as they are read. It needs a schema with every type in it."""
        from tamworth._arrow import batches_in

        if self.schema is None:
            raise PigError("a frame needs a schema, and this relation has none; give its LOAD an AS clause, or loop over its rows")
        return batches_in(self._payloads())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.batches().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pyarrow.Table:
        return self.batches().read_all()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """`options` are those of pyarrow's `Table.to_pandas`.

        Whole numbers with nulls among them get one of pandas' nullable types, since floats would round them.
        """
        import pandas

        table = self.to_arrow()
        frame: pandas.DataFrame = table.to_pandas(**options)

        for at, column in enumerate(table.columns):
            kind = str(column.type)
            if not options and column.null_count and kind.startswith("int"):
                nullable = pandas.api.types.pandas_dtype(kind.capitalize())
                frame.isetitem(at, column.to_pandas(types_mapper={column.type: nullable}.get))
        return frame

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self.to_arrow())

    def trace(self) -> Trace:
        """A page that follows a few rows through the steps that lead to the alias."""
        if isinstance(self._kept, KeptResult):
            raise TypeError("only an alias has steps to trace, as in `pig['totals'].trace()`")
        return Trace(self._engine.ask("trace", relation=self._kept.handle))

    def __repr__(self) -> str:
        """It runs nothing, since debuggers call it."""
        schema = self.schema
        if schema is None:
            return "<Relation without a schema>"
        return "<Relation {" + ",".join(f"{name}: {kind}" if name else kind for name, kind in schema) + "}>"

    def _repr_html_(self) -> str:
        # One row more tells whether there are others.
        result = self._result or self._compute(SHOWN_ROWS + 1)
        rows: list[list[str | None]] = self._engine.ask("preview", result=result.handle, rows=SHOWN_ROWS)
        fields = self.schema or [Field(None, "bytearray")] * max(map(len, rows), default=0)

        count = result.told["rows"]
        caption = f"{count:,} row" + "s" * (count != 1)
        if count > SHOWN_ROWS:
            caption = f"the first {SHOWN_ROWS} of {caption}" if self._result else f"the first {SHOWN_ROWS} rows"

        headings = [_heading(at, field) for at, field in enumerate(fields)]
        body = "".join("<tr>" + "".join(map(_cell, row)) + "</tr>" for row in rows)
        table = f"<table><thead><tr>{''.join(headings)}</tr></thead><tbody>{body}</tbody></table>"
        # Without these classes, a notebook would read text between dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<small>{caption}</small></div>'

    def _payloads(self) -> Iterator[bytes]:
        # The generator refers to the engine through `self`, and so keeps it running.
        yield from self._computed().payloads("arrow")

    def _computed(self) -> KeptResult:
        if self._result is None:
            self._result = self._compute(None)
        return self._result

    def _compute(self, first: int | None) -> KeptResult:
        return KeptResult(self._engine.link, self._engine.ask("compute", relation=self._kept.handle, first=first))


def _heading(at: int, field: Field) -> str:
    return f"<th>{html.escape(field.name or f'${at}')}<br><small>{html.escape(field.type)}</small></th>"


def _cell(text: str | None) -> str:
    return "<td><i>null</i></td>" if text is None else f"<td>{html.escape(text)}</td>"


class Text(str):
    """What a command such as EXPLAIN, ILLUSTRATE or `ls` prints."""

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto; line-height: 1.2">{html.escape(self)}</pre>'


class Trace:
    """The page of `pig trace`, which a notebook shows in place."""

    def __init__(self, page: str) -> None:
        self.page = page

    def __repr__(self) -> str:
        return "<Trace; its `page` is HTML>"

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {TRACE_PIXELS}px; border: 1px solid #ccc"
        return f'<iframe title="Trace" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.page)}"></iframe>'
