#!/usr/bin/env python3
"""Time one-line Python and Java functions over 8 million rows: measure.py PIG [ROWS]

It needs a JDK and `pig -install-java`. Each figure is the least of five runs of the whole process, in seconds.
"""

from __future__ import annotations

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROWS = int(sys.argv[2]) if len(sys.argv) > 2 else 8_000_000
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


def least_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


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
    loops = [
        least_seconds(partial(bare_loop, functions[name], values))
        for name, values in (("bump", numbers), ("shout", texts))
    ]
    print("| | threads | `n + 1` | upper case |\n| --- | ---: | ---: | ---: |")
    print(f"| a bare Python loop over a list | 1 | {loops[0]:.2f} | {loops[1]:.2f} |")
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        Path(folder, "rows").write_text("".join(f"{number}\t{text}\n" for number, text in zip(numbers, texts)))
        reads = (
            partial(file_loop, Path(folder, "rows"), functions[name], at) for at, name in enumerate(("bump", "shout"))
        )
        print("| a Python loop over the file | 1 | {:.2f} | {:.2f} |".format(*map(least_seconds, reads)))
        Path(folder, "u.py").write_text(PYTHON)
        for name, (kind, body) in CLASSES.items():
            Path(folder, f"{name}.java").write_text(JAVA % (name, kind, kind, body))
            run(["javac", "-cp", str(jars), "-d", "classes", f"{name}.java"])
        for label, (register, *calls) in JOBS.items():
            for threads in (1, 2):
                script = register + "a = LOAD 'rows' AS (n:int, s:chararray); b = FOREACH a GENERATE {} AS x;"
                script += "c = FOREACH (GROUP b ALL) GENERATE MAX(b.x); DUMP c;"
                settings = f"-Dpig.exec.threads={threads}", f"-Dpig.streaming.udf.python.command={sys.executable}"
                commands = [[str(pig), *settings, "-e", script.format(call)] for call in calls]
                times = " | ".join(f"{least_seconds(partial(run, command)):.2f}" for command in commands)
                print(f"| {label} | {threads} | {times} |", flush=True)


if __name__ == "__main__":
    main()
