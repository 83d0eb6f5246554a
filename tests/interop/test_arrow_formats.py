"""Parquet and ORC, in both directions against pyarrow and against the Java libraries in Spark."""
from __future__ import annotations

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
import pytest
from harness import Map, Pig, dumped
from pyarrow import orc, parquet
from pyspark.sql import SparkSession

FLAT: dict[str, tuple[Any, list[Any]]] = {
    "truth": (pa.bool_(), [True, False, None]),
    "tiny": (pa.int8(), [-128, 127, None]),
    "number": (pa.int32(), [-(2**31), 7, None]),
    "big": (pa.int64(), [2**63 - 1, -9, None]),
    "single": (pa.float32(), [0.5, -2.0, None]),
    "precise": (pa.float64(), [0.1, 1234.5, None]),
    "text": (pa.string(), ["Zoë, 😀", "", None]),
    "raw": (pa.binary(), [b"\x01b", b"", None]),
    "at": (pa.timestamp("us", "UTC"), [datetime(2020, 1, 2, 3, 4, 5, 6000, UTC), datetime(1931, 5, 6, tzinfo=UTC), None]),
}
POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])
RICH: dict[str, tuple[Any, list[Any]]] = {
    **FLAT,
    "day": (pa.date32(), [date(2020, 2, 29), date(1900, 1, 1), None]),
    "price": (pa.decimal128(9, 2), [Decimal("-12.50"), Decimal("0.07"), None]),
    "vast": (pa.decimal128(38, 10), [Decimal("1234567890123456789012345678.0123456789"), Decimal("1.0000000000"), None]),
    "point": (POINT, [{"x": 1, "label": "a"}, {"x": None, "label": None}, None]),
    "tags": (pa.list_(pa.string()), [["a", None, ""], [], None]),
    "points": (pa.list_(POINT), [[{"x": 1, "label": "a"}, {"x": None, "label": "b"}], [], None]),
    "grid": (pa.list_(pa.list_(pa.int32())), [[[1, 2], [], None], [[3]], None]),
    "counts": (pa.map_(pa.string(), pa.int64()), [[("a", 1), ("b", None)], [], None]),
}
RICH_SCHEMA = (
    "A: {truth: boolean,tiny: int,number: int,big: long,single: float,precise: double,text: chararray,raw: bytearray,"
    "at: datetime,day: datetime,price: bigdecimal,vast: bigdecimal,point: (x: int,label: chararray),"
    "tags: {(chararray)},points: {(x: int,label: chararray)},grid: {({(int)})},counts: map[long]}"
)
RICH_COLUMNS = (
    "truth boolean, tiny tinyint, number int, big bigint, single float, precise double, text string, raw binary, "
    "at timestamp, day date, price decimal(9,2), vast decimal(38,10), point struct<x:int,label:string>, "
    "tags array<string>, points array<struct<x:int,label:string>>, grid array<array<int>>, counts map<string,bigint>"
)
MANY_SPLITS = ("-Dpig.exec.split.size=8K", "-Dpig.exec.threads=3")


def table_of(columns: dict[str, tuple[Any, list[Any]]]) -> Any:
    return pa.table({name: pa.array(values, kind) for name, (kind, values) in columns.items()})


def lines_of(table: Any) -> list[str]:
    rows = table.to_pylist()
    for row in rows:
        if row.get("counts") is not None:
            row["counts"] = Map(dict(row["counts"]))
    return [dumped(row) for row in rows]


def large_table() -> Any:
    chance = random.Random(1)
    rows = range(40_000)
    return pa.table({
        "id": pa.array(rows, pa.int64()),
        "kind": [chance.choice(["tea", "jam", "", None]) for _ in rows],
        "note": [f"{chance.getrandbits(64):x}" for _ in rows],
        "size": [chance.choice([None, chance.randrange(-(2**40), 2**40), 5, 5, 5]) for _ in rows],
    })


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_parquet_from_pyarrow(pig: Pig, codec: str, pages: str) -> None:
    parquet.write_table(table_of(RICH), pig.folder / "in", compression=codec, data_page_version=pages)
    assert pig.run("A = LOAD 'in' USING ParquetLoader(); DESCRIBE A; DUMP A;") == [RICH_SCHEMA, *lines_of(table_of(RICH))]


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zlib", "zstd", "lz4"])
def test_orc_from_pyarrow(pig: Pig, codec: str) -> None:
    orc.write_table(table_of(RICH), pig.folder / "in", compression=codec)
    assert pig.run("A = LOAD 'in' USING OrcStorage(); DESCRIBE A; DUMP A;") == [RICH_SCHEMA, *lines_of(table_of(RICH))]


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4"])
def test_parquet_to_pyarrow(pig: Pig, codec: str) -> None:
    parquet.write_table(table_of(RICH), pig.folder / "in")
    pig.run(f"""SET parquet.compression {codec}; A = LOAD 'in' USING ParquetLoader();
        STORE A INTO 'typed' USING ParquetStorer('{RICH_COLUMNS}');
        B = FOREACH A GENERATE truth..at, price, point..; STORE B INTO 'plain' USING ParquetStorer();""")
    [typed], [plain] = pig.parts("typed"), pig.parts("plain")
    assert parquet.read_table(typed).to_pylist() == table_of(RICH).to_pylist()
    assert parquet.read_metadata(typed).row_group(0).column(0).compression.lower().startswith(codec)
    assert parquet.read_table(plain).to_pylist() == table_of(RICH).drop(["day", "vast"]).to_pylist()


@pytest.mark.parametrize("codec", ["NONE", "SNAPPY", "ZLIB", "ZSTD", "LZ4"])
def test_orc_to_pyarrow(pig: Pig, codec: str) -> None:
    parquet.write_table(table_of(RICH), pig.folder / "in")
    pig.run(f"""A = LOAD 'in' USING ParquetLoader(); STORE A INTO 'typed' USING HiveFiles('orc', '{RICH_COLUMNS}');
        B = FOREACH A GENERATE truth..raw, price, point..; STORE B INTO 'plain' USING OrcStorage('-c {codec}');""")
    [typed], [plain] = pig.parts("typed"), pig.parts("plain")
    assert orc.read_table(typed).cast(table_of(RICH).schema).to_pylist() == table_of(RICH).to_pylist()
    assert orc.read_table(plain).to_pylist() == table_of(RICH).drop(["at", "day", "vast"]).to_pylist()
    assert orc.ORCFile(plain).compression == codec.replace("NONE", "UNCOMPRESSED")


def test_orc_integers_of_every_spread(pig: Pig, spark: SparkSession) -> None:
    """ORC has four encodings of integers, and chooses among them by the values."""
    chance, numbers = random.Random(2), []
    for _ in range(1500):
        base, usual, rare = (chance.randrange(-(2 ** chance.randrange(61)), 2 ** chance.randrange(61)) for _ in range(3))
        step, share = chance.choice([0, 0, 1, -128, 127, 1000]), chance.choice([0, 0.02, 0.5])
        spreads = (rare if chance.random() < share else usual >> chance.choice([0, 62]) for _ in range(chance.randrange(300)))
        numbers += [base + at * step + chance.randrange(abs(spread) + 1) for at, spread in enumerate(spreads)]
    table = pa.table({"n": numbers + [-(2**63), 2**63 - 1, -(2**63), 0]})
    parquet.write_table(table, pig.folder / "source.parquet")
    orc.write_table(table, pig.folder / "cpp", file_version="0.12")
    spark.read.parquet(str(pig.folder / "source.parquet")).write.orc(str(pig.folder / "java"))
    for name in ("cpp", "java"):
        pig.run(f"A = LOAD '{name}' USING OrcStorage(); STORE A INTO '{name}.out' USING OrcStorage();")
        assert orc.read_table(pig.parts(f"{name}.out")[0]) == table


@pytest.mark.parametrize(("loader", "storer"), [("ParquetLoader", "ParquetStorer"), ("OrcStorage", "OrcStorage")])
def test_many_groups_are_read_once_and_joined_in_order(pig: Pig, loader: str, storer: str) -> None:
    table, library = large_table(), parquet if loader == "ParquetLoader" else orc
    options = {"row_group_size": 3000} if library is parquet else {"stripe_size": 64 << 10, "compression": "zlib"}
    library.write_table(table, pig.folder / "in", **options)
    script = f"""A = LOAD 'in' USING {loader}(); STORE A INTO 'out' USING {storer}();
        B = FILTER A BY id < 0; STORE B INTO 'none' USING {storer}();
        C = FOREACH A GENERATE size, kind; DUMP C; D = FOREACH (GROUP A ALL) GENERATE COUNT_STAR(A); DUMP D;"""
    assert pig.run(script, *MANY_SPLITS) == [*lines_of(table.select(["size", "kind"])), "(40000)"]
    [part], [empty] = pig.parts("out"), pig.parts("none")
    assert library.read_table(part) == table
    assert library.read_table(empty) == table.slice(0, 0)


def test_files_of_other_schemas_are_matched_by_name(pig: Pig) -> None:
    (pig.folder / "in").mkdir()
    parquet.write_table(pa.table({"n": pa.array([1], pa.int32()), "p": [{"x": 1, "y": 2}]}), pig.folder / "in/a")
    parquet.write_table(pa.table({"P": [{"y": 4}], "more": ["m"], "n": [2**40]}), pig.folder / "in/b")
    merged = ["A: {n: long,p: (x: long,y: long),more: chararray}", "(1,(1,2),)", f"({2**40},(,4),m)"]
    assert pig.run("A = LOAD 'in' USING ParquetLoader(); DESCRIBE A; DUMP A;") == merged
    script = "A = LOAD 'in' USING ParquetLoader('more:chararray, n:long, p:(x:long, y:long)'); DUMP A;"
    assert pig.run(script) == ["(,1,(1,2))", f"(m,{2**40},(,4))"]


def test_a_column_of_only_nulls_takes_its_type_from_other_files(pig: Pig) -> None:
    (pig.folder / "in").mkdir()
    parquet.write_table(pa.table({"n": [None], "points": [[]], "never": [None]}), pig.folder / "in/a")
    parquet.write_table(pa.table({"n": [1], "points": [[{"x": 1, "y": 2}]]}), pig.folder / "in/b")
    merged = ["A: {n: long,points: {(x: long,y: long)},never: bytearray}", "(,{},)", "(1,{(1,2)},)"]
    assert pig.run("A = LOAD 'in' USING ParquetLoader(); DESCRIBE A; DUMP A;") == merged


def test_partitions_that_pyarrow_wrote_are_filled_in(pig: Pig) -> None:
    table = pa.table({"n": [1, 2, 3], "city": ["São Paulo", "a/b=c", None], "yr": [2020, 2021, 2022]})
    parquet.write_to_dataset(table, pig.folder / "in", partition_cols=["yr", "city"])
    assert pig.run("A = LOAD 'in' USING ParquetLoader('n:int, city:chararray, yr:int'); DUMP A;") == lines_of(table)


def test_unusual_parquet_types(pig: Pig) -> None:
    table = pa.table({
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "fixed": pa.array([b"abc"], pa.binary(3)),
        "keyed": pa.array([[(7, "x")]], pa.map_(pa.int32(), pa.string())),
        "clock": pa.array([datetime(2020, 7, 1, 12)], pa.timestamp("ns")),
        "price": pa.array([Decimal("0.07")], pa.decimal128(9, 2)),
    })
    parquet.write_table(table, pig.folder / "in")
    script = "SET pig.datetime.default.tz 'Europe/Oslo'; A = LOAD 'in' USING ParquetLoader() AS (u, f, k, c, p:double); DUMP A;"
    assert pig.run(script) == [f"({2**64 - 1},abc,[7#x],2020-07-01T12:00:00.000+02:00,0.07)"]


@pytest.mark.parametrize(("name", "loader", "storer"), [("parquet", "ParquetLoader", "ParquetStorer"), ("orc", "OrcStorage", "OrcStorage")])
def test_with_the_java_libraries(pig: Pig, spark: SparkSession, name: str, loader: str, storer: str) -> None:
    """Spark writes Parquet's timestamps as INT96, and those of the year 9999 do not fit in nanoseconds."""
    frame = spark.sql("""SELECT CAST(id AS INT) n, IF(id = 1, NULL, 'é' || id) s, id / 4 d, id = 2 b,
        ARRAY(TIMESTAMP '9999-12-31 23:59:59.5', TIMESTAMP '1969-01-02 03:04:05.006', NULL)[id] t FROM range(3)""")
    nested = frame.selectExpr("*", "CAST(n AS DECIMAL(20,3)) p", "ARRAY(STRUCT(n, t)) a", "MAP('k', s) m")
    nested.write.format(name).save(str(pig.folder / "in"))
    script = f"A = LOAD 'in' USING {loader}(); DUMP A; STORE A INTO 'out' USING {storer}();"
    assert pig.run(script) == [dumped((*row[:-1], Map(row.m))) for row in nested.collect()]
    stored = spark.read.format(name).load(str(pig.folder / "out"))
    assert stored.collect() == nested.collect()
    assert stored.where("n = 2").count() == 1


def test_orc_unions_keep_the_type_of_each_value(pig: Pig) -> None:
    tags = pa.array([0, 1, 1, 0], pa.int8())
    either = pa.UnionArray.from_sparse(tags, [pa.array([7, None, None, None]), pa.array([None, "a", "b", None])])
    orc.write_table(pa.table({"either": either}), pig.folder / "in", file_version="0.11")
    assert pig.run("A = LOAD 'in' USING OrcStorage(); DUMP A;") == ["(7)", "(a)", "(b)", "()"]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kolkata", "GMT+08:00"])
def test_orc_times_are_those_on_the_writers_clocks(pig: Pig, spark: SparkSession, zone: str) -> None:
    """It also has the codec that only Java writes."""
    times = ["2020-01-02T03:04:05.006", "2020-07-02T03:04:05.000", "1969-01-02T03:04:05.500"]
    zones = spark._jvm.java.util.TimeZone  # type: ignore[union-attr]
    usual_zone = zones.getDefault()
    zones.setDefault(zones.getTimeZone(zone))
    try:
        rows = ", ".join(f"(TIMESTAMP '{time} {zone}', REPEAT('ab', 99))" for time in times)
        spark.sql(f"VALUES {rows}").coalesce(1).write.option("compression", "lzo").orc(str(pig.folder / "in"))
    finally:
        zones.setDefault(usual_zone)
    assert pig.run("A = LOAD 'in' USING OrcStorage(); DUMP A;") == [f"({time}Z,{'ab' * 99})" for time in times]
