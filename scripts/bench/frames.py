#!/usr/bin/env python3
"""Time the Python module beside DuckDB's, from a DataFrame through a GROUP and back: frames.py [ROWS]

It needs tamworth, duckdb, pandas, polars and pyarrow.
"""
from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import duckdb
import numpy
import pandas
import polars
import tamworth

ROWS = 10_000_000
RUNS = 7
SMALL_ROWS = 100
SMALL_RUNS = 200
# For each job, the share of rows that bring a new key, and whether the keys are text.
JOBS = {"1,000 whole keys": (1e-4, False), "1,000 text keys": (1e-4, True), "1,000,000 whole keys": (0.1, False)}


def make_frame(rows: int, key_share: float, has_text_keys: bool) -> polars.DataFrame:
    chance = numpy.random.default_rng(1)
    keys = chance.integers(0, max(int(rows * key_share), 2), rows)
    frame = polars.DataFrame({"key": keys, "value": chance.integers(0, 1000, rows)})
    return frame.with_columns(key="bidder-" + polars.col("key").cast(polars.String)) if has_text_keys else frame


def compare(name: str, frame: Any, runs: int) -> None:
    """Each run registers the frame, groups it, and makes a frame of the same library."""
    pig, duck = tamworth.Session(), duckdb.connect()
    is_pandas = isinstance(frame, pandas.DataFrame)

    def with_pig() -> Any:
        pig.register("rows", frame)
        pig.run("totals = FOREACH (GROUP rows BY key) GENERATE group AS key, SUM(rows.value) AS total;")
        return pig["totals"].to_pandas() if is_pandas else pig["totals"].to_polars()

    def with_duckdb() -> Any:
        duck.register("rows", frame)
        totals = duck.sql("SELECT key, sum(value)::BIGINT AS total FROM rows GROUP BY key")
        return totals.df() if is_pandas else polars.DataFrame(totals.to_arrow_table())

    ours, theirs = (sorted(zip(totals["key"], totals["total"])) for totals in (with_pig(), with_duckdb()))
    if ours != theirs:
        sys.exit(f"results differ on {name}")

    turns = [(milliseconds(with_pig), milliseconds(with_duckdb)) for _ in range(runs)]
    pig_time, duck_time = map(statistics.median, zip(*turns))
    library = "pandas" if is_pandas else "Polars"
    print(f"| {name} | {library} | {pig_time:.1f} | {duck_time:.1f} | {duck_time / pig_time:.2f} |", flush=True)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else ROWS

    print("| job | frame | pig, ms | DuckDB, ms | ratio |\n| --- | --- | ---: | ---: | ---: |")
    for name, shape in JOBS.items():
        frame = make_frame(rows, *shape)
        compare(name, frame.to_pandas(), RUNS)
        compare(name, frame, RUNS)

    small = make_frame(SMALL_ROWS, 0.1, True)
    compare(f"{SMALL_ROWS} rows", small.to_pandas(), SMALL_RUNS)
    compare(f"{SMALL_ROWS} rows", small, SMALL_RUNS)

    pig = tamworth.Session()
    query = statistics.median(milliseconds(lambda: pig.sql("SELECT 1").to_arrow()) for _ in range(SMALL_RUNS))
    start = statistics.median(milliseconds(tamworth.Session) for _ in range(RUNS))
    print(f"`SELECT 1` takes {query:.2f} ms, and starting and ending a session {start:.1f} ms")


if __name__ == "__main__":
    main()
