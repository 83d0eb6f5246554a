"""The files of Hive's tables, in both directions against Hive's own SerDes."""
from __future__ import annotations

import itertools
from pathlib import Path

import pytest
from harness import Map, Pig, dumped
from pyspark.sql import Row, SparkSession

COLUMNS = """truth boolean, tiny tinyint, small smallint, n int, big bigint, single float, precise double,
    price decimal(12,3), text string, raw binary, day date, at timestamp, tags array<string>,
    counts map<int,bigint>, point struct<x:int,label:string>, points array<struct<x:int,ys:array<double>>>"""
ROWS = f"""VALUES
    (true, -128, -300, -2147483648, 9000000000, 0.5, 0.1, -12.5, 'Zoë, 😀', X'0162', DATE '2020-02-29',
        TIMESTAMP '2020-01-02 03:04:05.06', ARRAY('a', NULL, ''), MAP(7, NULL), STRUCT(1, 'a'),
        ARRAY(STRUCT(1, ARRAY(1.5D, NULL)), STRUCT(NULL, ARRAY(2D)))),
    (false, 127, 300, 0, -1, -2, 1234.5, 0, '', X'21', DATE '1901-01-01', TIMESTAMP '2100-05-06 07:08:09', ARRAY(),
        MAP(), STRUCT(NULL, NULL), ARRAY()),
    (true, 0, 0, 1, 1, 0, 0, 100, 'x', X'21', DATE '1970-01-01', TIMESTAMP '1931-01-01 00:00:00.5',
        ARRAY({", ".join(["'t'"] * 10)}), MAP(1, 2), STRUCT(NULL, 'b'), NULL),
    ({", ".join(["NULL"] * 16)})"""
SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.{}SerDe' STORED AS RCFILE"
LAYOUTS = {
    "textfile": "STORED AS TEXTFILE",
    "sequencefile": "STORED AS SEQUENCEFILE",
    "rcfile": SERDE.format("Columnar"),
    "rcbinary": SERDE.format("LazyBinaryColumnar"),
    "parquet": "STORED AS PARQUET",
    "orc": "STORED AS ORC",
    "avro": "STORED AS AVRO",
}
TABLE_NUMBERS = itertools.count()


def table(spark: SparkSession, folder: Path, columns: str, layout: str) -> str:
    name = f"t{next(TABLE_NUMBERS)}"
    spark.sql(f"CREATE EXTERNAL TABLE {name} ({columns}) {layout} LOCATION '{folder}'")
    return name


def line_of(row: Row) -> str:
    def converted(value: object) -> object:
        return Map(value) if isinstance(value, dict) else bytes(value) if isinstance(value, bytearray) else value

    return dumped(tuple(map(converted, row)))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_type_in_both_directions(pig: Pig, spark: SparkSession, name: str) -> None:
    # An Avro map's keys are strings.
    columns = " ".join(COLUMNS.replace("map<int", "map<string" if name == "avro" else "map<int").split())
    source = table(spark, pig.folder / "in", columns, LAYOUTS[name])
    spark.sql(f"INSERT INTO {source} SELECT /*+ COALESCE(1) */ * FROM {ROWS}")
    rows, files = spark.table(source).collect(), f"HiveFiles('{name}', '{columns}')"
    assert len(rows) == 4
    assert pig.run(f"A = LOAD 'in' USING {files}; DUMP A; STORE A INTO 'out' USING {files};") == list(map(line_of, rows))
    assert spark.table(table(spark, pig.folder / "out", columns, LAYOUTS[name])).collect() == rows


@pytest.mark.parametrize("codec", ["DefaultCodec", "SnappyCodec", "Lz4Codec"])
def test_compressed_rcfiles_of_many_groups(pig: Pig, spark: SparkSession, codec: str) -> None:
    settings = {
        "mapreduce.output.fileoutputformat.compress": "true",
        "mapreduce.output.fileoutputformat.compress.codec": f"org.apache.hadoop.io.compress.{codec}",
        "hive.exec.compress.output": "true",
        "hive.io.rcfile.record.buffer.size": "20000",
    }
    columns = "id bigint, Note string, tags array<int>"
    source = table(spark, pig.folder / "in", columns, LAYOUTS["rcfile"])
    for key, value in settings.items():
        spark.conf.set(key, value)
    spark.sql(f"INSERT INTO {source} SELECT id, md5(string(id)), ARRAY(1, int(id)) FROM range(9000)")
    for key in settings:
        spark.conf.unset(key)
    assert codec.encode() in pig.parts("in")[0].read_bytes()[:100]
    script = f"""A = LOAD 'in' USING org.apache.pig.piggybank.storage.HiveColumnarLoader('{columns}');
        B = FOREACH A GENERATE id, tags.$1 + 1; DUMP B; C = FOREACH A GENERATE id, Note;
        STORE C INTO 'out' USING org.apache.pig.piggybank.storage.HiveColumnarStorage();"""
    options = [f"-D{key}={value}" for key, value in settings.items()]
    assert pig.run(script, "-Dpig.exec.split.size=9001", *options) == [f"({number},{number + 1})" for number in range(9000)]
    stored = table(spark, pig.folder / "out", "id bigint, Note string", LAYOUTS["rcfile"])
    assert spark.table(stored).collect() == spark.table(source).drop("tags").collect()


def test_chosen_separators_escapes_and_partitions(pig: Pig, spark: SparkSession) -> None:
    layout = r"""PARTITIONED BY (place string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\'
        COLLECTION ITEMS TERMINATED BY '|' STORED AS TEXTFILE"""
    columns = "text string, tags array<string>"
    source = table(spark, pig.folder / "in", columns, layout)
    spark.sql(rf"INSERT INTO {source} VALUES ('a,b\\c', ARRAY('x|y', 'z'), 'a/b=c: 5%'), (NULL, NULL, 'é'), ('', ARRAY('q'), '..')")
    files = rf"HiveFiles('textfile', '{columns}', 'field.delim=,', 'escape.delim=\\', 'collection.delim=|', 'partition.by=place')"
    rows = sorted(spark.table(source).collect(), key=line_of)
    assert sorted(pig.run(f"A = LOAD 'in' USING {files}; DUMP A; STORE A INTO 'out' USING {files};")) == list(map(line_of, rows))
    stored = table(spark, pig.folder / "out", columns, layout)
    spark.sql(f"MSCK REPAIR TABLE {stored}")
    assert sorted(spark.table(stored).collect(), key=line_of) == rows
