"""Codecs, SequenceFile and BinStorage, in both directions against Hadoop's and Apache Pig's own classes."""
from __future__ import annotations

from typing import Any

import cramjam
import pytest
from harness import Pig, dumped
from pyspark.sql import SparkSession

CODEC = "org.apache.hadoop.io.compress."
# Hadoop's zstd needs a native library, so that one is checked against cramjam. So does its gzip in a container.
CODECS = ["GzipCodec", "BZip2Codec", "DefaultCodec", "SnappyCodec", "Lz4Codec"]
LINES = [f"{number}\t{number**3:x}" for number in range(40_000)]
SPLITS = ("-Dpig.exec.split.size=50K", "-Dpig.exec.threads=3")


@pytest.fixture
def java(spark: SparkSession) -> Any:
    return spark._jvm


def compressed(codec: str) -> str:
    return f"SET output.compression.enabled true; SET output.compression.codec {CODEC}{codec};"


@pytest.mark.parametrize("codec", CODECS)
def test_text_under_each_codec(pig: Pig, spark: SparkSession, codec: str) -> None:
    (pig.folder / "plain").write_text("\n".join(LINES))
    spark.read.text(str(pig.folder / "plain")).write.text(str(pig.folder / "in"), compression=CODEC + codec)
    pig.run("A = LOAD 'in'; STORE A INTO 'copy';")
    assert pig.parts("copy")[0].read_text().splitlines() == LINES
    # Many pieces, which are joined end to end.
    pig.run(f"{compressed(codec)} A = LOAD 'plain'; STORE A INTO 'out';", *SPLITS)
    assert pig.parts("out")[0].suffix == pig.parts("in")[0].suffix
    assert [row.value for row in spark.read.text(str(pig.folder / "out")).collect()] == LINES


@pytest.mark.parametrize(("suffix", "library"), [("zst", cramjam.zstd), ("lz4", cramjam.lz4), ("snappy", cramjam.snappy)])
def test_what_the_codecs_own_programs_write(pig: Pig, suffix: str, library: Any) -> None:
    text = "".join(line + "\n" for line in LINES).encode()
    packed = bytes(library.compress(text[:1000])) + bytes(library.compress(text[1000:]))
    (pig.folder / f"in.{suffix}").write_bytes(packed)
    pig.run(f"A = LOAD 'in.{suffix}'; STORE A INTO 'out.zst';", *SPLITS)
    assert bytes(cramjam.zstd.decompress(pig.parts("out.zst")[0].read_bytes())) == text
    for cut in (1, 4, 8, 5000):
        (pig.folder / f"in.{suffix}").write_bytes(packed[:-cut])
        assert f"in.{suffix}" in pig.fail(f"A = LOAD 'in.{suffix}'; STORE A INTO 'cut';")


@pytest.mark.parametrize(("unit", "codec"), [("NONE", "DefaultCodec"), ("RECORD", "DefaultCodec"), ("RECORD", "SnappyCodec"), *(("BLOCK", codec) for codec in CODECS[1:])])
def test_sequence_files(pig: Pig, spark: SparkSession, unit: str, codec: str) -> None:
    pairs = [(number, "é" * (number % 150)) for number in range(4000)]
    settings = {
        "mapreduce.output.fileoutputformat.compress": "true",
        "mapreduce.output.fileoutputformat.compress.type": unit,
        "mapreduce.output.fileoutputformat.compress.codec": CODEC + codec,
        "io.seqfile.compress.blocksize": "30000",
    }
    output_format = "org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat"
    spark.sparkContext.parallelize(pairs, 1).saveAsNewAPIHadoopFile(str(pig.folder / "in"), output_format, conf=settings)
    script = """A = LOAD 'in' USING org.apache.pig.piggybank.storage.SequenceFileLoader() AS (n:long, s:chararray);
        DUMP A; STORE A INTO 'out' USING SequenceFileStorage();"""
    options = [f"-D{key}={value}" for key, value in settings.items()]
    assert pig.run(script, "-Dpig.exec.split.size=3001", *options) == [dumped(pair) for pair in pairs]
    assert spark.sparkContext.sequenceFile(str(pig.folder / "out"), minSplits=3).collect() == pairs
    flags = {"NONE": b"Text\0\0", "RECORD": b"Text\1\0", "BLOCK": b"Text\1\1"}[unit]
    assert flags in pig.parts("out")[0].read_bytes()[:100]


@pytest.mark.parametrize(("kind", "value"), [("boolean", True), ("double", 0.25), ("bytearray", bytearray(b"ab"))])
def test_other_writables(pig: Pig, spark: SparkSession, kind: str, value: Any) -> None:
    spark.sparkContext.parallelize([(None, value)], 1).saveAsSequenceFile(str(pig.folder / "in"))
    script = f"""A = LOAD 'in' USING SequenceFileLoader() AS (key, value:{kind}); DUMP A;
        B = FOREACH A GENERATE value; STORE B INTO 'out' USING SequenceFileStorage();"""
    assert pig.run(script) == [dumped((None, bytes(value) if kind == "bytearray" else value))]
    assert spark.sparkContext.sequenceFile(str(pig.folder / "out")).collect() == [(None, value)]


def test_binstorage_is_apache_pigs_format(pig: Pig, java: Any) -> None:
    """Apache Pig's code reads each record, prints what pig prints, and writes the same bytes again."""
    line = ["true", "-1", "9000000000", "0.5", "0.1", "2020-01-02T03:04:05.006+01:00", "raw", "Zoë", "x" * 70_000,
            "123456789012345678901234567890", "-1.250", "(1,)", "{(a),(b)}", "[k#2]"]
    (pig.folder / "in").write_text("\t".join(line) + "\n\n")
    schema = """b:boolean, i:int, l:long, f:float, d:double, t:datetime, y:bytearray, s:chararray, wide:chararray,
        bi:biginteger, bd:bigdecimal, tu:(n:int, s:chararray), ba:{(s:chararray)}, m:map[int]"""
    printed = pig.run(f"A = LOAD 'in' AS ({schema}); STORE A INTO 'out' USING BinStorage(); DUMP A;")
    [part], data = pig.parts("out"), java.org.apache.pig.data.DataReaderWriter
    reader = java.java.io.DataInputStream(java.java.io.FileInputStream(str(part)))
    writer = java.java.io.DataOutputStream(java.java.io.FileOutputStream(str(pig.folder / "again")))
    for expected in printed:
        writer.write(bytearray(reader.readNBytes(3)))
        row = data.readDatum(reader)
        assert row.toString() == expected
        data.writeDatum(writer, row)
    writer.close()
    assert (pig.folder / "again").read_bytes() == part.read_bytes()
    assert pig.run("A = LOAD 'again' USING BinStorage(); DUMP A;") == printed
