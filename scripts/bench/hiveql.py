#!/usr/bin/env python3
"""Time core jobs as Pig Latin and as HiveQL, and ILLUSTRATE of each, over generate.py's data.

    hiveql.py PIG DATA

The query makes a text table of tables that lie over the same files, and both languages must give the same rows.
"""
from __future__ import annotations

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 5
TABS = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'"
TABLES = {
    "bids": "time STRING, bid_id BIGINT, user_id BIGINT, dsp_id STRING, site STRING, country STRING, bid INT, price DOUBLE",
    "users": "user_id BIGINT, name STRING, age INT, city STRING",
}
QUERIES = {
    "daily_bids": "SELECT dsp_id, substr(time, 1, 10), count(*), sum(bid) FROM bids GROUP BY dsp_id, substr(time, 1, 10)",
    "filter_project": "SELECT time, user_id, upper(site), bid * 2, price FROM bids WHERE bid > 700 AND country != 'DE'",
    "group_many_keys": "SELECT user_id, count(*), sum(bid), max(price) FROM bids GROUP BY user_id",
    "distinct": "SELECT DISTINCT site, dsp_id, country FROM bids",
    "join": "SELECT city, age, sum(bid) FROM bids b JOIN users u ON b.user_id = u.user_id GROUP BY city, age",
    "order": "SELECT site, bid, bid_id, time FROM bids ORDER BY site, bid DESC, bid_id",
}


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def checksum(folder: Path) -> int:
    return sum(hash(line) for part in folder.glob("[!_.]*") for line in part.read_bytes().splitlines())


def main() -> None:
    pig, data = (str(Path(argument).resolve()) for argument in sys.argv[1:3])
    print("| job | Pig Latin, s | HiveQL, s | ratio | ILLUSTRATE, s |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for table, columns in TABLES.items():
            (folder / table).mkdir()
            (folder / table / "rows").symlink_to(Path(data) / f"{table}.tsv")
            seconds([pig, "hive", "-e", f"CREATE EXTERNAL TABLE {table} ({columns}) {TABS} LOCATION '{table}'"], folder)
        for job, query in QUERIES.items():
            script = (Path(__file__).parent / "core" / f"{job}.pig").read_text()
            run = [pig, "-p", f"DATA={data}", "-p", "OUT=out", "-e"]
            latin, sql = [], []
            for _ in range(RUNS):
                shutil.rmtree(folder / "out", ignore_errors=True)
                seconds([pig, "hive", "-e", "DROP TABLE IF EXISTS result"], folder)
                latin.append(seconds([*run, script], folder))
                sql.append(seconds([pig, "hive", "-e", f"CREATE TABLE result {TABS} AS {query}"], folder))
            if checksum(folder / "out") != checksum(folder / "warehouse" / "result"):
                sys.exit(f"{job}: the results differ")
            shown = seconds([*run, re.sub(r"STORE (\w+) .*", r"ILLUSTRATE \1", script)], folder)
            first, second = statistics.median(latin), statistics.median(sql)
            print(f"| {job} | {first:.3f} | {second:.3f} | {second / first:.2f} | {shown:.2f} |", flush=True)


if __name__ == "__main__":
    main()
