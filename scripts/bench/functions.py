#!/usr/bin/env python3
"""Time every builtin over a million rows, slowest first: functions.py PIG [ROWS]

The figure is the milliseconds that a call adds on one thread to a job that only reads its arguments.
"""
from __future__ import annotations

import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
LOAD = """rows = LOAD 'rows' AS (s:chararray, x:double, n:long, iso:chararray, b:{(v:int)}, c:{(v:int)}, m:map[], d:datetime);
DEFINE pluck PluckTuple('s'); DEFINE build BuildBloom('jenkins', '1000', '0.01'); DEFINE bloom Bloom('filter');"""
CALLS = {
    "s": "UPPER LOWER UCFIRST LCFIRST TRIM LTRIM RTRIM TOKENIZE SIZE STRSPLIT STRSPLITTOBAG Bloom",
    "s, 'a'": "CONCAT INDEXOF LAST_INDEX_OF STARTSWITH ENDSWITH EqualsIgnoreCase",
    "s, 2, 9": "SUBSTRING",
    "s, '(\\\\w+) (\\\\w+).*'": "MATCHES REGEX_EXTRACT_ALL REGEX_SEARCH",
    "s, ' (\\\\w+)', 1": "REGEX_EXTRACT",
    "s, '[ae]', '_'": "REPLACE",
    "'%s %05d %.2f', s, n, x": "SPRINTF",
    "": "UniqueID RANDOM CurrentTime",
    "x": "ABS CEIL FLOOR SQRT CBRT EXP LOG LOG10 SIN COS TAN ASIN ACOS ATAN SINH COSH TANH ROUND",
    "x, 2": "ROUND_TO",
    "iso": "ToDate",
    "d, 'dd/MMM/yyyy HH:mm'": "ToString",
    "d": "ToMilliSeconds ToUnixTime GetYear GetMonth GetDay GetHour GetMinute GetSecond GetMilliSecond GetWeek GetWeekYear",
    "d, 'P1M2DT3H'": "AddDuration SubtractDuration",
    "d, ToDate(n)": "YearsBetween MonthsBetween WeeksBetween DaysBetween HoursBetween MinutesBetween SecondsBetween MilliSecondsBetween",
    "s, n": "ARITY TOTUPLE TOBAG TOMAP CubeDimensions RollupDimensions PluckTuple",
    "n >= 0": "Assert",
    "b": "COUNT COUNT_STAR SUM AVG MIN MAX IsEmpty BagToString BagToTuple Distinct BuildBloom",
    "2, 0, b": "TOP",
    "b, c": "DIFF SUBTRACT COV COR",
    "m": "KEYSET VALUELIST VALUESET INVERSEMAP",
}
DEFINED = {"PluckTuple": "pluck", "BuildBloom": "build", "Bloom": "bloom"}


def write_rows(path: Path) -> None:
    pick = random.Random(1).randrange
    with path.open("w") as rows:
        for _ in range(ROWS):
            bags = ("{" + ",".join(f"({pick(9)})" for _ in range(4)) + "}" for _ in range(2))
            moment = f"20{pick(10, 30)}-0{pick(1, 10)}-{pick(10, 29)}T{pick(10, 24)}:{pick(10, 60)}:00.000Z"
            text, tags = f"alpha{pick(999)} Beta{pick(999)} gamma", f"[a#{pick(3)},b#{pick(3)},c#x]"
            print(text, pick(1, 9999) / 10000, pick(10**12), moment, *bags, tags, moment, sep="\t", file=rows)


def seconds(pig: str, folder: str, script: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        command = [pig, "-Dpig.exec.threads=1", "-e", LOAD + script]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def counting(values: list[str]) -> str:
    counts = ", ".join(f"COUNT(values.${at})" for at in range(len(values)))
    return f"values = FOREACH rows GENERATE {', '.join(values)}; n = FOREACH (GROUP values ALL) GENERATE {counts}; DUMP n;"


def main(pig: str) -> None:
    costs: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder) / "rows")
        seconds(pig, folder, "f = FOREACH (GROUP (LIMIT rows 999) ALL) GENERATE build($1.s); rmf filter; STORE f INTO 'filter';")
        for arguments, names in CALLS.items():
            fields = re.findall(r"\b(?:iso|[sxnbcmd])\b", re.sub("'.*?'", "", arguments))
            base = seconds(pig, folder, counting(fields or ["1"]))
            for name in names.split():
                call = f"({arguments.replace(',', ' MATCHES', 1)} ? 1 : 0)" if name == "MATCHES" else f"{DEFINED.get(name, name)}({arguments})"
                costs[name] = seconds(pig, folder, counting([call])) - base
    for name, cost in sorted(costs.items(), key=lambda pair: -pair[1]):
        print(f"{name:22}{cost * 1000:7.0f}")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()))
