"""Frames and the results of batch functions, in the Arrow types that the engine reads."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from io import FileIO
from itertools import chain
from typing import Any

try:
    import pyarrow as pa  # type: ignore[import-untyped]
except ImportError as error:
    raise ImportError("frames, Arrow results and batch functions need pyarrow: `pip install pyarrow`") from error

# A slice of about this size pays for its round trip.
SLICE_BYTES = 8 << 20
# A dictionary goes with every slice, so a longer one is looked up here.
MOST_DICTIONARY_ENTRIES = 8192
LONGEST_DECIMAL128 = 38
# A clock that is finer than milliseconds shows that at once.
CHECKED_TIMESTAMPS = 100_000


def plain_type(kind: pa.DataType, keeps_dictionaries: bool = False) -> pa.DataType:
    """The nearest type that the engine reads."""
    types = pa.types
    name = str(kind)
    plain = partial(plain_type, keeps_dictionaries=keeps_dictionaries)

    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":
            raise TypeError("Pig has no type for a period; use `astype(str)` or `dt.to_timestamp()`")
        return plain(kind.storage_type)
    if types.is_dictionary(kind):
        values = plain(kind.value_type)
        return pa.dictionary(kind.index_type, values) if keeps_dictionaries else values
    if types.is_null(kind) or types.is_time(kind) or name == "string_view":
        return pa.string()
    if types.is_large_binary(kind) or name == "binary_view":
        return pa.binary()
    if types.is_date64(kind):
        return pa.date32()
    if types.is_decimal(kind) and kind.precision <= LONGEST_DECIMAL128:
        return pa.decimal128(kind.precision, kind.scale)

    if types.is_map(kind):
        return pa.map_(pa.string(), plain(kind.item_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([(field.name, plain(field.type)) for field in kind])

    if types.is_duration(kind) or types.is_interval(kind):
        raise TypeError(f"Pig has no type for {kind}; make it a number, such as of seconds")
    if kind.num_fields:
        raise TypeError(f"Pig has no type for {kind}")
    return kind


def _sent_type(column: pa.ChunkedArray, plain: pa.DataType) -> pa.DataType:
    """A small dictionary of text stays one, since the engine groups it faster."""
    if not (pa.types.is_dictionary(column.type) and plain in (pa.string(), pa.large_string())):
        return plain

    dictionaries = [chunk.dictionary for chunk in column.chunks]
    is_small = all(len(entries) <= MOST_DICTIONARY_ENTRIES and not entries.null_count for entries in dictionaries)
    return pa.dictionary(pa.int32(), pa.string()) if is_small else plain


def _converted(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if column.type == kind:
        return column

    # A dictionary's entries may be views, which cannot be taken from.
    return column.cast(plain_type(column.type, keeps_dictionaries=True)).cast(kind)


def _size_of(column: pa.ChunkedArray) -> int:
    try:
        return int(column.nbytes)
    except pa.ArrowTypeError:
        # Older releases cannot measure views. This counts whole buffers, so it is too large for a slice.
        return int(column.get_total_buffer_size())


def _write(columns: list[pa.ChunkedArray], file: FileIO) -> None:
    table = pa.Table.from_arrays(columns, [str(at) for at in range(len(columns))])
    with pa.ipc.new_stream(pa.PythonFile(file, "w"), table.schema) as writer:
        writer.write_table(table)


class Frame:
    """A table that the engine reads a slice at a time."""

    def __init__(self, source: Any) -> None:
        pandas = sys.modules.get("pandas")
        if type(source).__name__ == "Series":
            source = source.to_frame()

        if pandas and isinstance(source, pandas.DataFrame):
            # While this copy shares its memory, pandas 3 copies a column before it changes it. Earlier ones do not.
            self.source = source.copy(deep=int(pandas.__version__.partition(".")[0]) < 3)
            table = pa.Table.from_pandas(_with_index_as_columns(self.source), preserve_index=False)
        elif hasattr(source, "__arrow_c_stream__") or isinstance(source, dict):
            table = pa.table(source)
        else:
            kind = type(source).__name__
            advice = "; call its collect() first" if kind == "LazyFrame" else ""
            raise TypeError(f"a frame needs Arrow's stream interface, or must be a dict of columns, and {kind} is neither{advice}")

        if not table.num_columns:
            raise ValueError("the frame has no columns")
        self.row_count: int = table.num_rows
        self.schema = pa.schema([(field.name, _plain_type_of(field)) for field in table.schema])

        self.columns = table.columns
        self.kinds = [_sent_type(column, field.type) for column, field in zip(self.columns, self.schema)]
        self.sizes = list(map(_size_of, self.columns))

        # Converting each slice would convert its whole dictionary again.
        for at, (column, kind) in enumerate(zip(self.columns, self.kinds)):
            if pa.types.is_dictionary(column.type) and not pa.types.is_dictionary(kind):
                self.columns[at] = _converted(column, pa.large_string() if kind == pa.string() else kind)
                self.kinds[at], self.sizes[at] = self.columns[at].type, self.columns[at].nbytes

    def too_precise_columns(self) -> list[str]:
        """Those whose first rows have timestamps with more digits than a datetime keeps."""
        names = []
        for name, column in zip(self.schema.names, self.columns):
            if pa.types.is_timestamp(column.type):
                try:
                    column.slice(0, CHECKED_TIMESTAMPS).cast(pa.timestamp("ms", column.type.tz))
                except pa.ArrowInvalid:
                    names.append(name)
        return names

    def schema_as_stream(self) -> bytes:
        return bytes(self.schema.serialize())

    def write_slice(self, start: int, end: int, used: list[int], file: FileIO) -> None:
        used_bytes = max(sum(self.sizes[at] for at in used), 1)
        length = min(end - start, max(SLICE_BYTES * self.row_count // used_bytes, 1))
        _write([_converted(self.columns[at].slice(start, length), self.kinds[at]) for at in used], file)


def _with_index_as_columns(frame: Any) -> Any:
    """An index that has a name is data, as after `groupby`. One without only numbers the rows."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _plain_type_of(field: pa.Field) -> pa.DataType:
    try:
        return plain_type(field.type)
    except TypeError as error:
        raise TypeError(f"in the column {field.name!r}: {error}") from None


def over_streams(function: Callable[..., Any]) -> Callable[[bytes, FileIO], None]:
    """Has a function of arrays take its arguments from one Arrow stream, and write its results as another."""

    def call(arguments: bytes, file: FileIO) -> None:
        results = function(*pa.ipc.open_stream(arguments).read_next_batch().columns)
        if not isinstance(results, (pa.Array, pa.ChunkedArray)):
            results = pa.chunked_array(results) if _is_chunked(results) else pa.array(results)

        column = results if isinstance(results, pa.ChunkedArray) else pa.chunked_array([results])
        _write([_converted(column, plain_type(column.type))], file)

    return call


def _is_chunked(results: Any) -> bool:
    return hasattr(results, "__arrow_c_stream__")


def batches_in(streams: Iterator[bytes]) -> pa.RecordBatchReader:
    """There is at least one stream, and all have one schema. Each is taken when its batches are needed."""
    readers = map(pa.ipc.open_stream, streams)
    first = next(readers)
    return pa.RecordBatchReader.from_batches(first.schema, chain(first, chain.from_iterable(readers)))
