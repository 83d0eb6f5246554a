"""Run a job's SQL on a peer: sql_peers.py duckdb|polars JOB.pig DATA OUT_FILE

Prints the seconds that the query took. Starting Python and importing the peer are not counted.
"""
from __future__ import annotations

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from peers import BIDS, USERS

TYPES = {"long": "BIGINT", "int": "INTEGER", "double": "DOUBLE", "chararray": "VARCHAR"}


@dataclass
class Table:
    path: str
    columns: dict[str, str]
    separator: str = "\t"


def tables(job: Path, query: str, data: str) -> dict[str, Table]:
    """The tables that the query names. TPC-H's take their columns from the Pig script."""
    found = {
        "bids": Table(f"{data}/bids.tsv", BIDS),
        "sample": Table(f"{data}/sample.tsv", BIDS),
        "small_files": Table(f"{data}/small_files/*", BIDS),
        "gz_folder": Table(f"{data}/gz_folder/*", BIDS),
        "users": Table(f"{data}/users.tsv", USERS),
        "wide": Table(f"{data}/wide.tsv", {f"c{column}": "INTEGER" for column in range(200)}),
        "nested": Table(f"{data}/nested.tsv", {"id": "BIGINT", "tags": "VARCHAR", "items": "VARCHAR"}),
    }
    for name, schema in re.findall(r"tpch/(\w+)\.tbl([^;]*)", job.read_text()):
        columns = {field: TYPES[kind] for field, kind in re.findall(r"(\w+):(\w+)", schema)}
        found[name] = Table(f"{data}/tpch/{name}.tbl", columns | {f"{name}_end": "VARCHAR"}, "|")
    return {name: table for name, table in found.items() if re.search(rf"\b{name}\b", query)}


def with_duckdb(job: Path, data: str, out: str) -> float:
    import duckdb

    query, db = job.with_suffix(".sql").read_text(), duckdb.connect()
    db.execute("SET enable_progress_bar=false")
    db.execute(f"SET preserve_insertion_order={'LIMIT' in query or 'ORDER BY' in query}")
    options = {"gz_output": ", COMPRESSION gzip", "ten_stores": ", PARTITION_BY branch, FILENAME_PATTERN 'part{i}'"}
    start = time.perf_counter()
    for name, table in tables(job, query, data).items():
        layout = f"delim='{table.separator}', quote='', escape='', header=false, auto_detect=false"
        db.execute(f"CREATE VIEW {name} AS FROM read_csv('{table.path}', {layout}, columns={table.columns})")
    db.execute(f"COPY ({query}) TO '{out}' (FORMAT csv, DELIMITER '\t', QUOTE '', HEADER false{options.get(job.stem, '')})")
    return time.perf_counter() - start


def with_polars(job: Path, data: str, out: str) -> float:
    import polars as pl

    types = {"VARCHAR": pl.String, "BIGINT": pl.Int64, "INTEGER": pl.Int32, "DOUBLE": pl.Float64}
    own = job.with_suffix(".polars.sql")
    query, context = (own if own.exists() else job.with_suffix(".sql")).read_text(), pl.SQLContext()
    start = time.perf_counter()
    for name, table in tables(job, query, data).items():
        schema = {column: types[kind] for column, kind in table.columns.items()}
        rows = pl.scan_csv(table.path, separator=table.separator, quote_char=None, has_header=False, schema=schema)
        context.register(name, rows)
    context.execute(query).lazy().sink_csv(
        pl.PartitionBy(out, key="branch", include_key=False) if job.stem == "ten_stores" else out,
        separator="\t",
        include_header=False,
        maintain_order="LIMIT" in query or "ORDER BY" in query,
        compression="gzip" if job.stem == "gz_output" else "uncompressed",
        check_extension=False,
    )
    return time.perf_counter() - start


def main(peer: str, job: str, data: str, out: str) -> None:
    seconds = {"duckdb": with_duckdb, "polars": with_polars}[peer](Path(job), data, out)
    if Path(job).stem == "bz2_output":
        # Neither peer writes bzip2, so their text is packed with the fastest tool there is.
        start = time.perf_counter()
        subprocess.run(["lbzip2", out], check=True)
        seconds += time.perf_counter() - start
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
