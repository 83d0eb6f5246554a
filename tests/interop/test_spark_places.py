"""`-x spark` with its input and output on HDFS and S3. scripts/spark/test.py has the tests of a real cluster."""
from __future__ import annotations

import getpass
import gzip
import json
import sys
import uuid
from pathlib import Path
from typing import Any

import fastavro
import pyarrow.parquet  # type: ignore[import-untyped]
import pyspark
from harness import Pig

LOCAL_SPARK = {
    "SPARK_HOME": str(Path(pyspark.__file__).parent),
    "SPARK_MASTER": "local[2]",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
}


def test_tasks_read_and_write_both_with_the_sessions_keys_and_settings(pig_with_s3: Pig, s3: Any, hdfs: str) -> None:
    pig, name, numbers = pig_with_s3, uuid.uuid4(), range(30_000)
    (pig.folder / "in").write_text("".join(f"{number}\n" for number in numbers))
    (pig.folder / "core-site.xml").write_text(
        f"<configuration><property><name>fs.defaultFS</name><value>{hdfs}</value></property></configuration>"
    )
    pig.run(f"A = LOAD 'in'; STORE A INTO '{hdfs}/{name}/in';")
    pig.environment.update(LOCAL_SPARK, HADOOP_CONF_DIR=str(pig.folder), HADOOP_USER_NAME=getpass.getuser())
    script = f"""SET spark.executorEnv.AWS_SECRET_ACCESS_KEY 'the executor has other keys';
        A = LOAD '/{name}/in' AS (n:int); STORE (ORDER A BY n DESC) INTO 's3a://data/{name}/sorted' USING ParquetStorer;
        B = LOAD 's3a://data/{name}/sorted' USING ParquetLoader; STORE (RANK B) INTO '/{name}/ranked';"""
    pig.run(script, "-x", "spark", "-Dpig.exec.split.size=20K", "-Dpig.maxCombinedSplitSize=40000")
    ranked = pig.run(f"fs -cat {hdfs}/{name}/ranked/part*")
    assert ranked == [f"{rank}\t{number}" for rank, number in enumerate(reversed(numbers), 1)]
    objects = [found["Key"] for found in s3.list_objects_v2(Bucket="data", Prefix=str(name))["Contents"]]
    for paths in (pig.run(f"fs -ls -R -C {hdfs}/{name}"), objects):
        assert any("part-r-00002" in path or "part-m-00002" in path for path in paths), paths
        assert not any("temporary" in path for path in paths), paths


def test_many_tasks_make_one_file(pig_with_s3: Pig, s3: Any) -> None:
    """The filter leaves the first tasks with no rows."""
    pig, name, rows = pig_with_s3, uuid.uuid4(), [{"n": number} for number in range(12_000, 30_000)]
    (pig.folder / "in").write_text("".join(f"{number}\n" for number in range(30_000)))
    pig.environment.update(LOCAL_SPARK)

    outputs = ["a.json.gz", "a.avro", "a.parquet", f"s3a://data/{name}/a.csv"]
    stores = "".join(f"STORE B INTO '{output}' USING AutoStorage();" for output in outputs)
    script = f"A = LOAD 'in' AS (n:int); B = FILTER A BY n >= 12000; {stores}"
    pig.run(script, "-x", "spark", "-Dpig.exec.split.size=20K", "-Dpig.maxCombinedSplitSize=40000")

    assert json.loads(gzip.decompress((pig.folder / "a.json.gz").read_bytes())) == rows
    assert pyarrow.parquet.read_table(pig.folder / "a.parquet").to_pylist() == rows
    with (pig.folder / "a.avro").open("rb") as file:
        assert list(fastavro.reader(file)) == rows
    assert pig.run(f"cat {outputs[-1]}") == ["n", *(str(row["n"]) for row in rows)]

    objects = [found["Key"] for found in s3.list_objects_v2(Bucket="data", Prefix=str(name))["Contents"]]
    assert objects == [f"{name}/a.csv"] and not list(pig.folder.glob("._*"))
