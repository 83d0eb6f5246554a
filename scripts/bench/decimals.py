#!/usr/bin/env python3
"""Time TPC-H's first query with decimals and with doubles, in both languages: decimals.py PIG DATA

DATA must have the folder tpch, which compare.py writes. The two results must agree to five digits.
"""
from __future__ import annotations

import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 5
TOLERANCE = 1e-5
COLUMNS = """orderkey BIGINT, partkey BIGINT, suppkey BIGINT, linenumber INT, quantity {0}, price {0}, discount {0}, tax {0},
    flag STRING, status STRING, shipped STRING"""
QUERY = """SELECT flag, status, sum(quantity), sum(price), sum(price * (1 - discount)), sum(price * (1 - discount) * (1 + tax)),
    avg(quantity), avg(price), avg(discount), count(*)
    FROM {0} WHERE shipped <= '1998-09-02' GROUP BY flag, status ORDER BY flag, status"""
TYPES = {"doubles": "DOUBLE", "decimals": "DECIMAL(15,2)"}


def run(command: list[str], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def numbers(rows: str) -> list[float]:
    return [float(cell) for row in rows.splitlines() for cell in row.split("\t")[2:]]


def compare(name: str, commands: list[list[str]], folder: Path) -> None:
    runs = [[run(command, folder) for command in commands] for _ in range(RUNS)]
    expected, found = (numbers(rows) for _, rows in runs[-1])
    if not expected or not all(math.isclose(left, right, rel_tol=TOLERANCE) for left, right in zip(expected, found, strict=True)):
        sys.exit(f"{name}: the results differ")
    doubles, decimals = (statistics.median(seconds for seconds, _ in side) for side in zip(*runs))
    print(f"| {name} | {doubles:.3f} | {decimals:.3f} | {decimals / doubles:.2f} |", flush=True)


def main() -> None:
    pig, data = (Path(argument).resolve() for argument in sys.argv[1:3])
    hive = [str(pig), "hive", "-S", "-e"]
    print("| query | doubles, s | decimals, s | ratio |\n| --- | ---: | ---: | ---: |")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lineitem").mkdir()
        (folder / "lineitem" / "rows").symlink_to(data / "tpch" / "lineitem.tbl")
        for table, kind in TYPES.items():
            layout = "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION 'lineitem'"
            run([*hive, f"CREATE EXTERNAL TABLE text_{table} ({COLUMNS.format(kind)}) {layout}"], folder)
            run([*hive, f"CREATE TABLE parquet_{table} STORED AS PARQUET AS SELECT * FROM text_{table}"], folder)

        script = (Path(__file__).parent / "tpch" / "q01.pig").read_text().replace("'$OUT';", "'out' USING PigStorage('\\t', '-overwrite true'); cat out")
        scripts = [script, script.replace(":double", ":bigdecimal")]
        compare("Pig Latin, text", [[str(pig), "-p", f"DATA={data}", "-e", text] for text in scripts], folder)
        for title, prefix in [("HiveQL, text", "text"), ("HiveQL, Parquet", "parquet")]:
            compare(title, [[*hive, QUERY.format(f"{prefix}_{table}")] for table in TYPES], folder)


if __name__ == "__main__":
    main()
