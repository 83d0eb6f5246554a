#!/usr/bin/env python3
"""Time one-line Python and Java functions over 8 million rows: measure.py PIG [ROWS]

It needs Linux, a JDK and `pig -install-java`. Each figure is the median of fifteen runs. The jobs take turns, and a
ratio is of times from one turn, so that a slow spell of the machine falls on both sides alike.
"""

from __future__ import annotations

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROWS = int(sys.argv[2]) if len(sys.argv) > 2 else 8_000_000
ROUNDS = 15 if ROWS > 1000 else 1
# The declared type, the field and the body. In `m`, one value of twenty is null.
PYTHON = [
    ("int", "n", "n + 1"),
    ("chararray", "n", "'high' if n >= 500000 else 'low'"),
    ("int", "m", "None if m is None else m + 1"),
    ("int", "s", "len(s)"),
    ("chararray", "s", "s.upper()"),
    ("chararray", "s", "s.split('.')[0]"),
    ("chararray", "s", "s"),
]
# Likewise, and then the same in Python.
JAVA = [
    ("Integer", "n", "(Integer) row.get(0) + 1", "n + 1"),
    ("String", "s", "((String) row.get(0)).toUpperCase()", "s.upper()"),
    ("String", "n, s", 'row.get(0) + ":" + row.get(1)', "f'{n}:{s}'"),
]
CLASS = """public class %s extends org.apache.pig.EvalFunc<%s> {
  public %s exec(org.apache.pig.data.Tuple row) throws java.io.IOException { return %s; } }"""

Work = Callable[[], object]


def seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def turns(works: list[Work]) -> list[list[float]]:
    return [[seconds(work) for work in works] for _ in range(ROUNDS)]


def medians(times: list[list[float]]) -> list[float]:
    return list(map(statistics.median, zip(*times)))


def bare_loop(function: Callable[[Any], Any], values: list[Any]) -> None:
    for value in values:
        function(value)


def checked_jobs(folder: Path, register: str, call: str, greatest: object) -> list[Work]:
    """On one core and on two."""
    script = f"""{register} a = LOAD 'rows' AS (n:int, m:int, s:chararray); b = FOREACH a GENERATE {call} AS x;
        c = FOREACH (GROUP b ALL) GENERATE MAX(b.x); DUMP c;"""
    pig = [str(Path(sys.argv[1]).resolve()), f"-Dpig.streaming.udf.python.command={sys.executable}", "-e", script]
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True, text=True)
    cores = list(map(str, sorted(os.sched_getaffinity(0))))
    jobs = [partial(run, ["taskset", "-c", ",".join(cores[:count]), *pig]) for count in (1, 2)]
    assert all(job().stdout == f"({greatest})\n" for job in jobs), call
    return [*jobs]


def time_python(folder: Path, fields: dict[str, list[Any]]) -> None:
    print("| Python | bare loop | one core | two cores | two cores over the loop |\n| --- |" + " ---: |" * 4)
    ratios = []
    for kind, field, body in PYTHON:
        (folder / "u.py").write_text(f"@outputSchema('x:{kind}')\ndef f({field}): return {body}\n")
        function, values = eval(f"lambda {field}: {body}"), fields[field]
        greatest = max(filter(None, map(function, values)))
        jobs = checked_jobs(folder, "REGISTER 'u.py' USING jython;", f"f({field})", greatest)
        times = turns([partial(bare_loop, function, values), *jobs])
        bare, one, two = medians(times)
        ratios.append(statistics.median(turn[-1] / turn[0] for turn in times))
        print(f"| `{body}` | {bare:.2f} | {one:.2f} | {two:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.2f} |\n")


def time_java(folder: Path, fields: dict[str, list[Any]]) -> None:
    print("| Java | one core | two cores | million rows a second for each core |\n| --- |" + " ---: |" * 3)
    jars = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"), "tamworth/java/*")
    (folder / "classes").mkdir()
    for kind, field, body, in_python in JAVA:
        greatest = max(map(eval(f"lambda n, m, s: {in_python}"), *fields.values()))
        (folder / "F.java").write_text(CLASS % ("F", kind, kind, body))
        subprocess.run(["javac", "-cp", str(jars), "-d", "classes", "F.java"], cwd=folder, check=True)
        one, two = medians(turns(checked_jobs(folder, "REGISTER 'classes';", f"F({field})", greatest)))
        print(f"| `{body}` | {one:.2f} | {two:.2f} | {ROWS / one / 1e6:.1f} and {ROWS / two / 2e6:.1f} |", flush=True)


def main() -> None:
    pick = random.Random(1).randrange
    numbers, texts = [pick(10**6) for _ in range(ROWS)], [f"site{pick(10**4)}.example" for _ in range(ROWS)]
    fields: dict[str, list[Any]] = {"n": numbers, "m": [number if pick(20) else None for number in numbers], "s": texts}
    with tempfile.TemporaryDirectory() as name:
        lines = (f"{n}\t{'' if m is None else m}\t{s}\n" for n, m, s in zip(*fields.values()))
        Path(name, "rows").write_text("".join(lines))
        time_python(Path(name), fields)
        time_java(Path(name), fields)


if __name__ == "__main__":
    main()
