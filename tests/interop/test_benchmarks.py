"""The benchmarks that the docs name run, on little data. Each checks pig's results against its peers'."""
from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def printed(script: str, *arguments: object) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-B", SCRIPTS / script, *map(str, arguments)]
    done = subprocess.run(command, env={**os.environ, "PATH": path}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def data(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("data")
    printed("bench/generate.py", folder, 0.01)
    return folder


@pytest.mark.parametrize(
    ("script", "options", "last_job"),
    [
        ("bench/compare.py", "core tpch shapes --scale 0.01 --runs 1 --goal 0", "geometric mean"),
        ("bench/formats.py", "--runs 1", "at the peak"),
        ("bench/hiveql.py", "", "| order |"),
        ("spark/benchmark.py", "word_count --runs 1 --goal 0", "word_count"),
    ],
)
def test_the_engines_agree(data: Path, script: str, options: str, last_job: str) -> None:
    assert last_job in printed(script, os.environ["PIG"], data, *options.split())


def test_every_builtin_is_timed() -> None:
    assert "INVERSEMAP" in printed("bench/functions.py", os.environ["PIG"], 1000)
