"""The peers. Each is started when a test first needs it, listens only on loopback, and is stopped at the end."""
from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import boto3  # type: ignore[import-untyped]
import pyspark
import pytest
from botocore import config, exceptions  # type: ignore[import-untyped]
from harness import Hive, Pig
from pyspark.sql import SparkSession

PEERS = Path(os.environ["PEERS"])
S3_KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret"}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def server(command: list[str], log: Path, is_ready: Callable[[], bool]) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=log.parent, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.3)
        yield
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def pig(tmp_path: Path) -> Pig:
    return Pig(tmp_path)


@pytest.fixture(scope="session")
def metastore(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The URL of a Hive metastore, from PySpark's jars."""
    folder, [port] = tmp_path_factory.mktemp("metastore"), free_ports(1)
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "hive.metastore.warehouse.dir": f"file:{folder}/warehouse",
        "hive.metastore.schema.verification": "false",
        "datanucleus.schema.autoCreateAll": "true",
    }
    jars, source, log = Path(pyspark.__file__).with_name("jars"), Path(__file__).with_name("Metastore.java"), folder / "log"
    options = [f"-D{key}={value}" for key, value in settings.items()]
    command = ["java", "-XX:TieredStopAtLevel=1", *options, "-cp", f"{jars}/*", str(source), str(port)]
    with server(command, log, lambda: "ready\n" in log.read_text()):
        yield f"thrift://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def hive(tmp_path_factory: pytest.TempPathFactory, metastore: str) -> Hive:
    return Hive(tmp_path_factory.mktemp("hive"), metastore)


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory, metastore: str) -> Iterator[SparkSession]:
    """It brings Hadoop's and Hive's own readers and writers."""
    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    settings: dict[str, Any] = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": str(next(PEERS.glob("jars/pig-*.jar"))),
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={folder} -XX:TieredStopAtLevel=1",
        "spark.hadoop.hive.metastore.uris": metastore,
        "spark.hadoop.hive.exec.scratchdir": str(folder / "scratch"),
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "1",
    }
    session = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The name node's URL."""
    folder, [port] = tmp_path_factory.mktemp("hdfs"), free_ports(1)
    source, log = Path(__file__).with_name("Hdfs.java"), folder / "log"
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{PEERS}/jars/*", str(source), str(folder / "data"), str(port)]
    with server(command, log, lambda: "ready\n" in log.read_text()):
        yield f"hdfs://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def hbase(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A folder whose hbase-site.xml leads to an HBase."""
    folder, [port] = tmp_path_factory.mktemp("hbase"), free_ports(1)
    settings = {"hbase.zookeeper.quorum": "127.0.0.1", "hbase.zookeeper.property.clientPort": port}
    properties = (f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items())
    (folder / "hbase-site.xml").write_text(f"<configuration>{''.join(properties)}</configuration>")

    source, log = Path(__file__).with_name("HBase.java"), folder / "log"
    options = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.lang", "java.nio", "sun.nio.ch")]
    # The server needs log4j, which the client's jars leave out.
    jars = f"{PEERS}/hbase/*:{next(PEERS.glob('jars/reload4j-*.jar'))}"
    command = ["java", "-XX:TieredStopAtLevel=1", *options, "-cp", jars, str(source), str(folder), str(port)]
    with server(command, log, lambda: "ready\n" in log.read_text()):
        yield folder


@pytest.fixture(scope="session")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """A client of a server that has the bucket `data`."""
    folder, (key, secret) = tmp_path_factory.mktemp("s3"), S3_KEYS.values()
    user = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(str(PEERS / "seaweedfs/bin/weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0"),
        *("-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=f.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{ports['s3.port']}",
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        region_name="us-east-1",
        config=config.Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy"),
    )

    def has_bucket() -> bool:
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="data")
            client.put_object(Bucket="data", Key="ready", Body=b"x" * 5000)
        except (exceptions.BotoCoreError, exceptions.ClientError):
            return False
        return True

    with server(command, folder / "log", has_bucket):
        yield client


@pytest.fixture
def pig_with_s3(pig: Pig, s3: Any) -> Pig:
    pig.environment.update(S3_KEYS, AWS_ENDPOINT_URL=s3.meta.endpoint_url)
    return pig
