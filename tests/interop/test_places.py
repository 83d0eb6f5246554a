"""HDFS and S3: LOAD, STORE and `fs`, against real servers."""
from __future__ import annotations

import gzip
import os
import random
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from conftest import S3_KEYS
from harness import Pig
from pyspark.sql import SparkSession

LINES = [f"{number}\t{number**3:x}" for number in range(30_000)]
TEXT = "".join(line + "\n" for line in LINES)
COUNT = "B = FOREACH (GROUP A ALL) GENERATE COUNT_STAR(A); DUMP B;"


@pytest.fixture(params=["hdfs", "s3"])
def place(request: pytest.FixtureRequest, pig: Pig) -> str:
    """A new folder's URL. `pig` has the keys for it, and a local file `in`."""
    (pig.folder / "in").write_text(TEXT)
    if request.param == "hdfs":
        return f"{request.getfixturevalue('hdfs')}/{uuid.uuid4()}"
    request.getfixturevalue("pig_with_s3")
    return f"s3a://data/{uuid.uuid4()}"


def names(pig: Pig, folder: str) -> list[str]:
    """Of the files at every depth. SeaweedFS goes on listing a folder for a while after its last object has gone."""
    return [line.split(f"{folder}/")[1] for line in pig.run(f"fs -ls -R {folder}") if not line.endswith("/")]


@pytest.mark.parametrize(("storer", "loader"), [
    ("PigStorage(',', '-schema')", "PigStorage(',')"),
    ("JsonStorage", "JsonLoader"),
    ("BinStorage", "BinStorage"),
    ("AvroStorage", "AvroStorage"),
    ("ParquetStorer", "ParquetLoader"),
    ("OrcStorage", "OrcStorage"),
    ("SequenceFileStorage", "SequenceFileLoader"),
    ("HiveColumnarStorage", "HiveColumnarLoader('n int, s string')"),
])
def test_each_format_is_stored_and_read_in_splits(pig: Pig, place: str, storer: str, loader: str) -> None:
    script = f"""A = LOAD 'in' AS (n:int, s:chararray); STORE A INTO '{place}/out' USING {storer};
        B = LOAD '{place}/out' USING {loader}; STORE B INTO 'back';"""
    pig.run(script, "-Dpig.exec.split.size=70K", "-Ddfs.blocksize=131072")
    assert pig.parts("back")[0].read_text() == TEXT
    assert "out/_SUCCESS" in names(pig, place) and not any("temporary" in name for name in names(pig, place))


def test_file_commands(pig: Pig, place: str) -> None:
    (pig.folder / "small.gz").write_bytes(gzip.compress(b"a\nb\n"))
    assert pig.run(f"""mkdir {place}/d; copyFromLocal in {place}/d; fs -put small.gz '{place}/d/odd name+%41.gz';
        cd {place}; pwd; fs -touchz d/empty; cp d e; mv e/in e/moved; mv e f; fs -test -d f; fs -du -s f;
        fs -text f/*.gz; copyToLocal f local; fs -getmerge f/mo* d/in merged; rm d; rmf absent; fs -chmod 700 f""") == [
        place, f"{len(TEXT) + (pig.folder / 'small.gz').stat().st_size}  f", "a", "b"]
    assert names(pig, place) == ["f/empty", "f/moved", "f/odd name+%41.gz"]
    assert (pig.folder / "local/moved").read_text() == TEXT and (pig.folder / "merged").read_text() == TEXT * 2
    assert pig.run(f"fs -tail {place}/f/moved")[-1] == LINES[-1]
    assert "did you mean `moved`" in pig.fail(f"A = LOAD '{place}/f/movd'; DUMP A;")
    assert "will not delete" in pig.fail(f"rmf {place.rsplit('/', 1)[0]}/")


def test_a_load_keeps_its_rows_from_a_later_overwrite(pig: Pig, place: str) -> None:
    pig.run(f"A = LOAD 'in'; STORE A INTO '{place}/d';")
    assert pig.run(f"""A = LOAD '{place}/d' AS (n:int); SPLIT A INTO keep IF n == 7, old OTHERWISE;
        STORE keep INTO '{place}/d' USING JsonStorage('-overwrite'); exec;
        B = FOREACH (GROUP old ALL) GENERATE COUNT(old); DUMP B; cat {place}/d""") == [f"({len(LINES) - 1})", '{"n":7}']
    assert not any("temporary" in name for name in names(pig, place))


def test_an_output_is_whole_or_absent(pig: Pig, place: str) -> None:
    load, replace = "A = LOAD 'in' AS (n:int, s);", f"INTO '{place}/out' USING PigStorage('\\t', '-overwrite');"
    pig.run(f"{load} B = ORDER A BY n PARALLEL 3; STORE B {replace}")
    stored = names(pig, place)
    assert "already exists" in pig.fail(f"{load} STORE A INTO '{place}/out';")
    # The first STORE has been uploaded by the time that the assertion fails.
    pig.fail(f"{load} STORE A {replace} B = DISTINCT A; ASSERT B BY n < 9; STORE B INTO '{place}/other';")
    assert names(pig, place) == stored and pig.run(f"cat {place}/out") == LINES
    assert pig.run(f"{load} B = FILTER A BY n == 1; STORE B {replace} cat {place}/out") == [LINES[1]]
    assert names(pig, place) == ["out/_SUCCESS", "out/part-m-00000"]


def test_one_file_is_stored_and_replaced(pig: Pig, place: str) -> None:
    load = "A = LOAD 'in' AS (n:int, s:chararray);"
    pig.run(f"{load} STORE A INTO '{place}/a.parquet' USING AutoStorage(); STORE A INTO '{place}/a.csv' USING AutoStorage();")
    assert pig.run(f"B = LOAD '{place}/a.parquet' USING ParquetLoader; STORE B INTO '-';") == LINES
    assert "already exists" in pig.fail(f"{load} STORE A INTO '{place}/a.csv' USING AutoStorage();")

    replace = f"STORE (LIMIT A 1) INTO '{place}/a.csv' USING AutoStorage('-overwrite');"
    assert pig.run(f"{load} {replace} cat {place}/a.csv") == ["n,s", '0,"0"']
    assert names(pig, place) == ["a.csv", "a.parquet"]


def test_a_later_run_removes_what_a_killed_one_has_uploaded(pig: Pig, place: str) -> None:
    """The first STORE has been uploaded by the time that the command kills pig."""
    (pig.folder / "temporary").mkdir()
    pig.environment["TMPDIR"] = str(pig.folder / "temporary")
    script = f"""A = LOAD 'in'; STORE A INTO '{place}/day1/out';
        B = STREAM (DISTINCT A) THROUGH `touch uploaded; sleep 20`; STORE B INTO '{place}/day1/other';"""
    run = pig.start(script)
    while not (pig.folder / "uploaded").exists():
        assert run.poll() is None
    run.kill()
    run.wait()
    assert any("._temporary" in name for name in names(pig, place))

    pig.run(f"A = LOAD 'in'; STORE A INTO '{place}/day2/out';")
    assert names(pig, place) == ["day2/out/_SUCCESS", "day2/out/part-m-00000"]
    assert not list((pig.folder / "temporary").glob("._temporary*"))


def test_of_runs_that_store_to_one_place_one_succeeds(pig: Pig, place: str) -> None:
    script = "A = LOAD 'in'; B = FOREACH A GENERATE {0}; C = ORDER B BY $0 PARALLEL 1{0}; STORE C INTO '{1}/out';"
    runs = [pig.start(script.format(number, place)) for number in range(4)]
    messages = [run.communicate()[1] for run in runs]
    [winner] = [number for number, run in enumerate(runs) if run.returncode == 0] or pytest.fail("".join(messages))
    assert pig.run(f"cat {place}/out") == [str(winner)] * len(LINES)
    assert len(names(pig, place)) == 11 + winner


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_ended_leaves_nothing_to_misread(pig: Pig, place: str, ending: signal.Signals) -> None:
    pig.run(f"mkdir {place}")
    pig.environment["TMPDIR"] = str(pig.folder)
    for number, sign in enumerate(["._temporary", "out1"]):
        run = pig.start(f"A = LOAD 'in'; B = DISTINCT A PARALLEL 40; STORE B INTO '{place}/out{number}';")
        while run.poll() is None and not any(sign in line for line in pig.run(f"fs -ls -C {place}")):
            pass
        run.send_signal(ending)
        run.communicate()
        reader = pig.start(f"A = LOAD '{place}/out{number}'; {COUNT}")
        output, messages = reader.communicate()
        assert output == f"({len(LINES)})\n" or "does not exist" in messages or "is not whole" in messages


def test_a_file_that_is_replaced_during_a_scan_is_an_error(pig: Pig, place: str) -> None:
    """The script's first pass reads the file, and has a second pig replace it before the next pass."""
    (pig.folder / "new").write_text(TEXT.replace("1", "2"))
    (pig.folder / "replace.pig").write_text(f"fs -put -f new {place}/in")
    script = f"""A = LOAD '{place}/in' AS (n:int, s); one = FOREACH (GROUP A ALL) GENERATE COUNT(A);
        slow = STREAM one THROUGH `{os.environ["PIG"]} replace.pig && cat` AS (total:int);
        B = FOREACH A GENERATE n, slow.total; DUMP B;"""
    pig.run(f"fs -put in {place}/in")
    assert "replaced" in pig.fail(script)


def test_a_table_with_a_log_is_refused(pig: Pig, place: str) -> None:
    pig.run(f"mkdir {place}/t/day=1; fs -put in {place}/t/day=1/in")
    assert pig.run(f"A = LOAD '{place}/t'; {COUNT}") == [f"({len(LINES)})"]
    pig.run(f"mkdir {place}/t/_delta_log; fs -put in {place}/t/_delta_log/0.json")
    for path in ["t", "t/day=1", "t/*/in"]:
        assert "a Delta table" in pig.fail(f"A = LOAD '{place}/{path}'; DUMP A;")


def test_a_folder_of_over_a_thousand_files(pig: Pig, place: str) -> None:
    pig.run(f"A = LOAD 'in'; B = ORDER A BY $0 PARALLEL 1100; STORE B INTO '{place}/many';")
    assert len(names(pig, f"{place}/many")) == 1101
    assert pig.run(f"A = LOAD '{place}/many'; {COUNT} A = LOAD '{place}/m*/part-r-0[01]*'; {COUNT}") == [f"({len(LINES)})"] * 2
    pig.run(f"rm {place}/many; fs -touchz {place}/only")
    assert names(pig, place) == ["only"]


def test_hadoop_and_pig_read_each_others_files(pig: Pig, hdfs: str, spark: SparkSession) -> None:
    folder = f"{hdfs}/{uuid.uuid4()}"
    spark.range(0, 5000, numPartitions=2).write.parquet(f"{folder}/in")
    pig.run(f"A = LOAD '{folder}/in' USING ParquetLoader(); STORE A INTO '{folder}/out.gz';")
    assert [int(row.value) for row in spark.read.text(f"{folder}/out.gz").collect()] == list(range(5000))


def test_paths_follow_the_default_file_system_outside_local_modes(pig: Pig, hdfs: str) -> None:
    (pig.folder / "conf").mkdir()
    setting = f"<property><name>fs.defaultFS</name><value>{hdfs}/</value></property>"
    (pig.folder / "conf/core-site.xml").write_text(f"<?xml version='1.0'?>\n<configuration>{setting}</configuration>")
    (pig.folder / "in").write_text("local\n")
    (pig.folder / "up").write_text("remote\n")
    (pig.folder / "inner.pig").write_text("cat in")
    pig.run(f"mkdir {hdfs}/user/ada; fs -chmod 777 {hdfs}/user/ada")
    pig.environment.update(HADOOP_CONF_DIR=str(pig.folder / "conf"), HADOOP_USER_NAME="ada")
    script = "pwd; copyFromLocal up in; A = LOAD 'in,/user/ada/in,hdfs:///user/ada/in,file:in'; STORE A INTO 'out'; cat out; exec inner.pig"
    assert pig.run(script) == [f"{hdfs}/user/ada", "remote", "remote", "remote", "local", "remote"]
    assert pig.run("cat in", "-x", "mapreduce") == ["remote"]
    assert pig.run("cat in", "-x", "local") == pig.run("cat in", "-x", "tez_local") == ["local"]
    assert "Permission denied" in pig.fail("A = LOAD 'in'; STORE A INTO '/forbidden/out';")
    assert "will not delete" in pig.fail("rmf /user/ada")


def test_another_client_and_pig_read_each_others_objects(pig_with_s3: Pig, s3: Any) -> None:
    folder = str(uuid.uuid4())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: s3.put_object(Bucket="data", Key=f"{folder}/in/{n:04}", Body=f"{n}\n"), range(1050)))
    s3.put_object(Bucket="data", Key=f"{folder}/in/marked/", Body="")
    pig_with_s3.run(f"A = LOAD 's3://data/{folder}/in'; STORE A INTO 's3n://data/{folder}/out';")
    stored = s3.get_object(Bucket="data", Key=f"{folder}/out/part-m-00000")["Body"].read()
    assert stored.split() == [b"%d" % number for number in range(1050)]


def test_a_large_object_goes_up_in_parts(pig_with_s3: Pig, s3: Any) -> None:
    contents = random.Random(1).randbytes(70 << 20)
    (pig_with_s3.folder / "large").write_bytes(contents)
    pig_with_s3.run("fs -put large s3://data/large; fs -get s3://data/large back")
    assert s3.get_object(Bucket="data", Key="large")["Body"].read() == contents == (pig_with_s3.folder / "back").read_bytes()


def test_keys_are_settings_and_are_never_shown(pig: Pig, s3: Any) -> None:
    (key, secret), endpoint = S3_KEYS.values(), s3.meta.endpoint_url
    settings = f"SET fs.s3a.endpoint '{endpoint}'; SET fs.s3a.access.key '{key}'; SET fs.s3a.secret.key "
    printed = pig.run(f"{settings}'{secret}'; fs -du s3a://data/ready; SET; SET fs.s3a.secret.key; history")
    assert printed[0] == "5000  s3a://data/ready" and secret not in "".join(printed)
    message = pig.fail(f"{settings}'wrong-{secret}'; A = LOAD 's3a://data/ready'; DUMP A;")
    assert "refused access" in message and secret not in message
    message = pig.fail(f"{settings}'{secret}'; A = LOAD 's3n://{key}:{secret}@data/ready'; DUMP A;")
    assert "keys cannot be given in a path" in message and secret not in message
    assert "NoSuchBucket" in pig.fail(f"{settings}'{secret}'; A = LOAD 's3a://absent/x'; DUMP A;")


def test_a_script_can_register_a_remote_file(pig: Pig, place: str) -> None:
    (pig.folder / "u.py").write_text("@outputSchema('n:int')\ndef double(n):\n    return 2 * n\n")
    script = f"""fs -moveFromLocal u.py {place}/u.py; REGISTER '{place}/u.py' USING jython AS u;
        A = LOAD 'in' AS (n:int); B = FOREACH (FILTER A BY n == 21) GENERATE u.double(n); DUMP B;"""
    assert pig.run(script) == ["(42)"] and not (pig.folder / "u.py").exists()
