"""Statistics, indexes and Bloom filters: pig skips by those of other writers, and other readers by pig's."""
from __future__ import annotations

import random
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
import pytest
from harness import Pig
from pyarrow import orc, parquet
from pyspark.sql import SparkSession

ROWS = 20_000
COLUMNS = (
    "id bigint, scattered int, x double, text string, kind string, day date, at timestamp, price decimal(20,2), "
    "even boolean, tags array<string>, point struct<a:tinyint,b:float>"
)
BLOOM_COLUMNS = ["scattered", "x", "text", "day"]
# Each condition in Pig Latin and in SQL. All but a few rows can be ruled out.
CONDITIONS = [
    ("id == 12345", "id = 12345"),
    ("id IN (3, 7777, 19999)", "id IN (3, 7777, 19999)"),
    ("day == ToDate('2020-03-01')", "day = DATE '2020-03-01'"),
    ("at < ToDate('1969-12-25T12:00Z')", "at < TIMESTAMP '1969-12-25 12:00:00'"),
    ("price >= 9000.25BD", "price >= 9000.25"),
    ("price == -5000.75BD", "price = -5000.75"),
]
# Only Bloom filters can tell where these are.
PROBES = [("scattered == -2081", "scattered = -2081"), ("text == 'é-long-text-7919'", "text = 'é-long-text-7919'"), ("x == 1979.75", "x = 1979.75D")]


def source_table() -> Any:
    chance, rows = random.Random(1), range(ROWS)
    scattered = [row * 7919 % ROWS for row in rows]

    def with_nulls(values: list[Any], kind: Any = None) -> Any:
        return pa.array([None if at > 1 and chance.random() < 0.1 else value for at, value in enumerate(values)], kind)

    return pa.table({
        "id": pa.array(rows, pa.int64()),
        "scattered": with_nulls([number - 10_000 for number in scattered], pa.int32()),
        "x": with_nulls([number / 4 for number in scattered]),
        "text": with_nulls([f"é-long-text-{number}" for number in scattered]),
        "kind": with_nulls([chance.choice(["tea", "jam", ""]) for _ in rows]),
        "day": with_nulls([date(2020, 1, 1) + timedelta(row // 100) for row in rows]),
        "at": with_nulls([datetime(1969, 12, 25, tzinfo=UTC) + timedelta(minutes=row, milliseconds=row % 7) for row in rows]),
        "price": pa.array([Decimal(row - 10_000) + Decimal("0.25") for row in rows], pa.decimal128(20, 2)),
        "even": with_nulls([chance.random() < 0.5 for _ in rows]),
        "tags": with_nulls([[f"t{row}"] * (row % 3) for row in rows]),
        "point": with_nulls([{"a": row % 100, "b": row / 2} for row in rows], pa.struct([("a", pa.int8()), ("b", pa.float32())])),
    })


def check_skipping(pig: Pig, loader: str, conditions: list[tuple[str, str]]) -> None:
    everything = pig.run("A = LOAD 'source' USING ParquetLoader(); DUMP A;")
    assert pig.run(f"A = LOAD 'in' USING {loader}(); DUMP A;") == everything
    for condition, _ in conditions:
        script = f"A = LOAD 'in' USING {loader}(); B = FILTER A BY {condition}; DUMP B;"
        output, messages = pig.start(script).communicate()
        assert output and output.splitlines() == pig.run(script, "-optimizer_off", "all"), condition
        [rows_read] = re.findall(r"read ([\d,]+) row", messages)
        assert int(rows_read.replace(",", "")) <= ROWS / 3, condition


@pytest.mark.parametrize("codec", ["uncompressed", "zlib"])
def test_orc_of_pyarrow_is_skipped(pig: Pig, codec: str) -> None:
    table = source_table()
    parquet.write_table(table, pig.folder / "source")
    filtered = [table.column_names.index(name) + 1 for name in BLOOM_COLUMNS]
    orc.write_table(
        table, pig.folder / "in", compression=codec, row_index_stride=1001, bloom_filter_columns=filtered,
        bloom_filter_fpp=0.001, dictionary_key_size_threshold=0.5,
    )
    check_skipping(pig, "OrcStorage", CONDITIONS + PROBES)


def test_parquet_of_pyarrow_is_skipped(pig: Pig) -> None:
    parquet.write_table(source_table(), pig.folder / "source")
    parquet.write_table(source_table(), pig.folder / "in", write_page_index=True, data_page_size=500, write_batch_size=100)
    check_skipping(pig, "ParquetLoader", CONDITIONS)


@pytest.mark.parametrize(("name", "loader"), [("parquet", "ParquetLoader"), ("orc", "OrcStorage")])
def test_files_of_the_java_libraries_are_skipped(pig: Pig, spark: SparkSession, name: str, loader: str) -> None:
    parquet.write_table(source_table(), pig.folder / "source")
    options = {
        "orc.row.index.stride": "1001", "orc.bloom.filter.columns": ",".join(BLOOM_COLUMNS), "orc.compress.size": "4096",
        "parquet.block.size": "50000", "parquet.page.row.count.limit": "200", "parquet.bloom.filter.enabled": "true",
        "parquet.enable.dictionary": "false",
    }
    spark.read.parquet(str(pig.folder / "source")).write.options(**options).format(name).save(str(pig.folder / "in"))
    # Spark writes Parquet's timestamps as INT96, which has no order.
    check_skipping(pig, loader, [pair for pair in CONDITIONS + PROBES if name == "orc" or not pair[0].startswith("at")])


@pytest.mark.parametrize(("name", "codec"), [("parquet", "snappy"), ("orc", "zlib"), ("orc", "none")])
def test_the_java_libraries_skip_by_our_indexes(pig: Pig, spark: SparkSession, name: str, codec: str) -> None:
    parquet.write_table(source_table(), pig.folder / "source", row_group_size=2500)
    settings = [
        f"orc.compress={codec}", "orc.row.index.stride=501", "orc.bloom.filter.columns=*", "orc.bloom.filter.fpp=0.001",
        "parquet.page.row.count.limit=501", "parquet.bloom.filter.enabled=true", "pig.exec.split.size=50K",
    ]
    script = f"A = LOAD 'source' USING ParquetLoader(); STORE A INTO 'out' USING HiveFiles('{name}', '{COLUMNS}');"
    pig.run(script, *(f"-D{setting}" for setting in settings))

    source = spark.read.parquet(str(pig.folder / "source"))
    for _, condition in CONDITIONS + PROBES:
        query = spark.read.format(name).load(str(pig.folder / "out")).where(condition)
        assert query.collect() == source.where(condition).collect() != [], condition
        scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
        assert scan.metrics().apply("numOutputRows").value() <= ROWS / 3, condition
