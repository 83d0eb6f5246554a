#!/usr/bin/env python3
"""Time one-line Python and Java functions over 8 million rows: measure.py PIG [ROWS]

It needs Linux, a JDK and `pig -install-java`. Each figure is the median of nine runs, in seconds. The jobs take turns,
so that a slow spell of the machine falls on all alike.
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
ROUNDS = 9 if ROWS > 1000 else 1
PYTHON = """
@outputSchema("n:int")
def bump(n): return n + 1
@outputSchema("s:chararray")
def shout(s): return s.upper()
"""
JAVA = """public class %s extends org.apache.pig.EvalFunc<%s> {
  public %s exec(org.apache.pig.data.Tuple row) throws java.io.IOException { return %s; } }"""
CLASSES = {"Bump": ("Integer", "(Integer) row.get(0) + 1"), "Shout": ("String", "((String) row.get(0)).toUpperCase()")}
JOBS = {
    "builtin": ("", "n + 1", "UPPER(s)"),
    "Python": ("REGISTER 'u.py' USING jython;", "bump(n)", "shout(s)"),
    "Java": ("REGISTER 'classes';", "Bump(n)", "Shout(s)"),
}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def bare_loop(function: Callable[[Any], Any], values: list[Any]) -> None:
    for value in values:
        function(value)


def file_loop(path: Path, function: Callable[[Any], Any], field: int) -> None:
    with path.open() as lines:
        for line in lines:
            text = line[:-1].split("\t")[field]
            function(text if field else int(text))


def main() -> None:
    pig = Path(sys.argv[1]).resolve()
    jars = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"), "tamworth/java/*")
    pick = random.Random(1).randrange
    numbers, texts = [pick(10**6) for _ in range(ROWS)], [f"site{pick(10**4)}.example" for _ in range(ROWS)]
    functions: dict[str, Any] = {"outputSchema": lambda _: lambda function: function}
    exec(PYTHON, functions)  # noqa: S102
    with tempfile.TemporaryDirectory() as folder:
        run, rows = partial(subprocess.run, cwd=folder, check=True, capture_output=True), Path(folder, "rows")
        rows.write_text("".join(f"{number}\t{text}\n" for number, text in zip(numbers, texts)))
        Path(folder, "u.py").write_text(PYTHON)
        for name, (kind, body) in CLASSES.items():
            Path(folder, f"{name}.java").write_text(JAVA % (name, kind, kind, body))
            run(["javac", "-cp", str(jars), "-d", "classes", f"{name}.java"])
        bump, shout = functions["bump"], functions["shout"]
        works: dict[str, list[Callable[[], object]]] = {
            "a bare Python loop over a list | 1": [partial(bare_loop, bump, numbers), partial(bare_loop, shout, texts)],
            "a Python loop over the file | 1": [partial(file_loop, rows, bump, 0), partial(file_loop, rows, shout, 1)],
        }
        for label, (register, *calls) in JOBS.items():
            script = register + "a = LOAD 'rows' AS (n:int, s:chararray); b = FOREACH a GENERATE {} AS x;"
            script += "c = FOREACH (GROUP b ALL) GENERATE MAX(b.x); DUMP c;"
            for count in (1, 2):
                cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
                command = ["taskset", "-c", cores, str(pig), f"-Dpig.streaming.udf.python.command={sys.executable}"]
                jobs = [partial(run, [*command, "-e", script.format(call)], text=True) for call in calls]
                assert [job().stdout for job in jobs] == [f"({max(numbers) + 1})\n", f"({max(texts).upper()})\n"]
                works[f"{label} | {count}"] = [*jobs]
        rounds = [{label: list(map(seconds, pair)) for label, pair in works.items()} for _ in range(ROUNDS)]
    print("| | cores | `n + 1` | upper case |\n| --- | ---: | ---: | ---: |")
    for label in works:
        medians = map(statistics.median, zip(*(times[label] for times in rounds)))
        print("| {} | {:.2f} | {:.2f} |".format(label, *medians))


if __name__ == "__main__":
    main()
