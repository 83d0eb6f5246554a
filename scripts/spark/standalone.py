"""A standalone Spark cluster on loopback: a master, and two workers with one core each."""
from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyspark

HOST = "127.0.0.1"
# Spark starts a speculative attempt only on a host of another name.
WORKER_HOSTS = {HOST, "localhost"}
SPARK_HOME = Path(pyspark.__file__).parent


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


def kill(process: subprocess.Popen[bytes]) -> None:
    """Ends a daemon with its executors, at a stroke."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self.page_port = folder, free_port(), free_port()
        self.url = f"spark://{HOST}:{self.port}"
        self.submit = [str(SPARK_HOME / "bin/spark-submit"), "--master", self.url]
        self.daemons: list[subprocess.Popen[bytes]] = []
        self.workers: dict[str, subprocess.Popen[bytes]] = {}
        self.environment = {
            **os.environ,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_MASTER": self.url,
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "PYSPARK_PYTHON": sys.executable,
        }

    def start_daemon(self, kind: str, host: str, *arguments: str) -> subprocess.Popen[bytes]:
        own = self.folder / f"daemon-{len(self.daemons)}"
        own.mkdir()
        command = [str(SPARK_HOME / "bin/spark-class"), f"org.apache.spark.deploy.{kind}", "--host", host, *arguments]
        own_variables = {"SPARK_LOCAL_HOSTNAME": host, "SPARK_LOCAL_DIRS": str(own), "SPARK_WORKER_DIR": str(own / "work")}
        environment = {**self.environment, **own_variables}
        with (own / "log").open("w") as log:
            self.daemons.append(
                subprocess.Popen(command, cwd=own, env=environment, stdout=log, stderr=log, process_group=0)
            )
        return self.daemons[-1]

    def state(self) -> dict[str, Any]:
        """What the master's page says, or nothing while it starts."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError, ValueError), direct.open(f"http://{HOST}:{self.page_port}/json/") as page:
            return dict(json.load(page))
        return {}

    def replace_dead_workers(self) -> None:
        self.workers = {host: worker for host, worker in self.workers.items() if worker.poll() is None}
        wait_until(lambda: self.state().get("aliveworkers") == len(self.workers), "the master")
        for host in WORKER_HOSTS - self.workers.keys():
            options = ["--cores", "1", "--memory", "4g", "--webui-port", str(free_port())]
            self.workers[host] = self.start_daemon("worker.Worker", host, *options, self.url)
        wait_until(lambda: self.state().get("aliveworkers") == 2, "the workers")


@contextmanager
def running(folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    try:
        cluster.start_daemon("master.Master", HOST, "--port", str(cluster.port), "--webui-port", str(cluster.page_port))
        cluster.replace_dead_workers()
        yield cluster
    finally:
        for daemon in cluster.daemons:
            kill(daemon)


@contextmanager
def one_application(cluster: Cluster, home: Path) -> Iterator[dict[str, str]]:
    """The environment in which every run of pig uses the same application. See one_application.py."""
    home.mkdir()
    command = [*cluster.submit, str(Path(__file__).with_name("one_application.py")), str(home)]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, env=cluster.environment, stdout=log, stderr=log, process_group=0)
    try:
        wait_until((home / "bin/spark-submit").exists, "the application")
        yield {**cluster.environment, "SPARK_HOME": str(home)}
    finally:
        kill(process)
