#!/usr/bin/env python3
"""Time reading and writing each format, beside DuckDB and Polars where they have it.

    formats.py PIG DATA [FORMAT | lookup | large_stripe ...]

The input is four million of generate.py's bids. Reading groups them by two of their eight fields and sums a third, and
all engines must agree. Writing turns tab-separated text into the format.

`lookup` finds one id in a Parquet file and in an ORC file that are sorted by it. `large_stripe` gives the peak memory of
reading an ORC file of one stripe under a limit of 64 MB. It needs pyarrow to write that file, and GNU time.
"""
from __future__ import annotations

import argparse
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

ROWS = 4_000_000
FIELDS = {"at": "chararray", "id": "long", "bidder": "long", "dsp": "chararray", "site": "chararray",
          "country": "chararray", "slot": "long", "price": "double"}
SCHEMA = ", ".join(f"{name}:{kind}" for name, kind in FIELDS.items())
HIVE = SCHEMA.replace(":chararray", " string").replace(":long", " bigint").replace(":", " ")
SQL = {name: {"chararray": "VARCHAR", "long": "BIGINT", "double": "DOUBLE"}[kind] for name, kind in FIELDS.items()}
POLARS: dict[str, Any] = {name: {"chararray": pl.String, "long": pl.Int64, "double": pl.Float64}[kind] for name, kind in FIELDS.items()}
Totals = list[tuple[Any, ...]]


@dataclass
class Format:
    loader: str
    storer: str
    # DuckDB's reader, with {} for the file, and its options for COPY. It writes the input where it can.
    duckdb: tuple[str, str] | None = None
    polars_read: Callable[[Path], pl.LazyFrame] | None = None
    polars_write: Callable[[pl.LazyFrame, Path], object] | None = None


def csv(quoting: str) -> Format:
    return Format(
        f"CSVExcelStorage AS ({SCHEMA})",
        "CSVExcelStorage" if not quoting else "",
        (f"read_csv('{{}}', header = false, auto_detect = false, columns = {SQL})", f"FORMAT csv, HEADER false{quoting}"),
        lambda path: pl.scan_csv(path, has_header=False, schema=POLARS),
        lambda rows, path: rows.sink_csv(path, include_header=False),
    )


def hive(name: str) -> Format:
    return Format(f"HiveFiles('{name}', '{HIVE}')", f"HiveFiles('{name}', '{HIVE}')")


FORMATS = {
    "csv": csv(""),
    "csv_quoted": csv(', FORCE_QUOTE ("at", dsp, site, country)'),
    "json": Format(
        f"JsonLoader('{SCHEMA}')",
        "JsonStorage",
        (f"read_ndjson('{{}}', columns = {SQL})", "FORMAT json"),
        lambda path: pl.scan_ndjson(path, schema=POLARS),
        lambda rows, path: rows.sink_ndjson(path),
    ),
    "parquet": Format(
        "ParquetLoader",
        "ParquetStorer",
        ("read_parquet('{}')", "FORMAT parquet, COMPRESSION snappy"),
        pl.scan_parquet,
        lambda rows, path: rows.sink_parquet(path, compression="snappy"),
    ),
    "avro": Format(
        "AvroStorage",
        "AvroStorage",
        None,
        lambda path: pl.read_avro(path, columns=["dsp", "country", "price"]).lazy(),
        lambda rows, path: rows.collect().write_avro(path),
    ),
    "orc": Format("OrcStorage", "OrcStorage"),
    "binstorage": Format(f"BinStorage AS ({SCHEMA})", "BinStorage"),
    **{name: hive(name) for name in ("textfile", "sequencefile", "rcfile", "rcbinary")},
}


def duckdb_read(reader: str, path: Path) -> Totals:
    query = f"SELECT dsp, country, count(*), sum(price) FROM {reader.replace('{}', str(path))} GROUP BY ALL"
    return duckdb.connect().execute(query).fetchall()


def duckdb_write(options: str, text: Path, path: Path) -> None:
    rows = f"read_csv('{text}', delim = '\t', quote = '', header = false, auto_detect = false, columns = {SQL})"
    duckdb.connect().execute(f"SET enable_progress_bar = false; COPY (FROM {rows}) TO '{path}' ({options})")


def polars_read(read: Callable[[Path], pl.LazyFrame], path: Path) -> Totals:
    return read(path).group_by("dsp", "country").agg(pl.len(), pl.sum("price")).collect().rows()


def pig_read(pig: str, loader: str, path: Path) -> Totals:
    script = f"""A = LOAD '{path}' USING {loader};
        B = FOREACH (GROUP A BY (dsp, country)) GENERATE FLATTEN(group), COUNT_STAR(A), SUM(A.price); DUMP B;"""
    return pig_lines(pig, script)


def pig_write(pig: str, storer: str, text: Path, path: Path) -> None:
    script = f"A = LOAD '{text}' AS ({SCHEMA}); STORE A INTO '{path}' USING {storer};"
    subprocess.run([pig, "-x", "local", "-e", script], capture_output=True, check=True)


def pig_lines(pig: str, script: str) -> Totals:
    lines = subprocess.run([pig, "-x", "local", "-e", script], capture_output=True, text=True, check=True).stdout
    return [tuple(line[1:-1].split(",")) for line in lines.splitlines()]


def pig_write_one_file(pig: str, storer: str, text: Path, path: Path) -> None:
    script = f"A = LOAD '{text}' AS ({SCHEMA}); B = ORDER A BY id PARALLEL 1; STORE B INTO '{path}.parts' USING {storer};"
    pig_lines(pig, script)
    [part] = Path(f"{path}.parts").glob("part*")
    part.rename(path)


def compare(title: str, jobs: dict[str, Callable[[], Any]], runs: int, out: Path) -> None:
    seconds: dict[str, list[float]] = {engine: [] for engine in jobs}
    results = set()
    for _, (engine, job) in itertools.product(range(runs), jobs.items()):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        start = time.perf_counter()
        totals = job()
        seconds[engine].append(time.perf_counter() - start)
        results.add(frozenset((*row[:2], int(row[2]), round(float(row[3]), 2)) for row in totals or []))
    if len(results) > 1:
        sys.exit(f"results differ on {title}")
    medians = {engine: statistics.median(own) for engine, own in seconds.items()}
    peers = [median for engine, median in medians.items() if engine != "pig"]
    cells = (f"{medians[engine]:9.3f}" if engine in medians else " " * 9 for engine in ("pig", "duckdb", "polars"))
    print(f"{title:28}", *cells, f"{min(peers) / medians['pig']:7.2f}" if peers else "", flush=True)


def time_format(name: str, pig: str, text: Path, work: Path, runs: int) -> None:
    kind, path, out = FORMATS[name], work / name, work / "out"
    if kind.duckdb:
        duckdb_write(kind.duckdb[1], text, path)
    else:
        pig_write(pig, kind.storer, text, work / "parts")
        script = f"A = LOAD '{work}/parts' USING {kind.loader}; B = LIMIT A {ROWS}; STORE B INTO '{work}/one' USING {kind.storer};"
        subprocess.run([pig, "-x", "local", "-e", script], capture_output=True, check=True)
        next(work.glob("one/part*")).rename(path)
    reads: dict[str, Callable[[], Any]] = {"pig": partial(pig_read, pig, kind.loader, path)}
    writes: dict[str, Callable[[], Any]] = {"pig": partial(pig_write, pig, kind.storer, text, out / "file")}
    if kind.duckdb:
        reads["duckdb"] = partial(duckdb_read, kind.duckdb[0], path)
        writes["duckdb"] = partial(duckdb_write, kind.duckdb[1], text, out / "file")
    if kind.polars_read and kind.polars_write:
        reads["polars"] = partial(polars_read, kind.polars_read, path)
        rows = pl.scan_csv(text, separator="\t", quote_char=None, has_header=False, schema=POLARS)
        writes["polars"] = partial(kind.polars_write, rows, out / "file")
    compare(f"read {name}, {path.stat().st_size / 1e6:.0f} MB", reads, runs, out)
    if kind.storer:
        compare(f"write {name}", writes, runs, out)


def time_lookups(pig: str, text: Path, work: Path, runs: int) -> None:
    """Each engine gives the row's dsp, country, slot and price."""
    with text.open("rb") as lines:
        lines.seek(text.stat().st_size * 2 // 3)
        lines.readline()
        wanted = int(lines.readline().split(b"\t")[1])

    def with_pig(name: str) -> Totals:
        script = f"""A = LOAD '{work / name}' USING {FORMATS[name].loader};
            B = FOREACH (FILTER A BY id == {wanted}L) GENERATE dsp, country, slot, price; DUMP B;"""
        return pig_lines(pig, script)

    def with_duckdb() -> Totals:
        return duckdb.connect().execute(f"SELECT dsp, country, slot, price FROM read_parquet('{work}/parquet') WHERE id = {wanted}").fetchall()

    def with_polars() -> Totals:
        return pl.scan_parquet(work / "parquet").filter(pl.col("id") == wanted).select("dsp", "country", "slot", "price").collect().rows()

    for name in ("parquet", "orc"):
        pig_write_one_file(pig, FORMATS[name].storer, text, work / name)
    compare("one id in parquet", {"pig": partial(with_pig, "parquet"), "duckdb": with_duckdb, "polars": with_polars}, runs, work / "out")
    if with_pig("orc") != with_pig("parquet"):
        sys.exit("results differ on one id in orc")
    compare("one id in orc", {"pig": partial(with_pig, "orc")}, runs, work / "out")


def measure_large_stripe(pig: str, text: Path, work: Path) -> None:
    try:
        from pyarrow import csv as arrow_csv  # type: ignore[import-untyped]
        from pyarrow import orc
    except ImportError:
        print("large_stripe is left out, since it needs pyarrow")
        return

    names, tabs = arrow_csv.ReadOptions(column_names=list(FIELDS)), arrow_csv.ParseOptions(delimiter="\t", quote_char=False)
    orc.write_table(arrow_csv.read_csv(text, names, tabs), work / "orc", stripe_size=1 << 40)
    script = f"A = LOAD '{work}/orc' USING OrcStorage; STORE A INTO '{work}/out';"
    command = ["time", "-f", "%M", pig, "-x", "local", "-Dpig.memory.limit=64MB", "-e", script]
    peak_kilobytes = int(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-1])
    print(f"one stripe of {(work / 'orc').stat().st_size / 1e6:.0f} MB, with a limit of 64 MB: {peak_kilobytes / 1024:.0f} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pig")
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*FORMATS, "lookup", "large_stripe"])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    if not (options.data / "bids.tsv").exists():
        subprocess.run([sys.executable, str(Path(__file__).with_name("generate.py")), str(options.data)], check=True)
    print(f"{'':28}", *(f"{engine + ' s':>9}" for engine in ("pig", "duckdb", "polars")), "  ratio")
    with tempfile.TemporaryDirectory() as folder, (options.data / "bids.tsv").open("rb") as bids:
        text = Path(folder, "bids.tsv")
        text.write_bytes(b"".join(itertools.islice(bids, ROWS)))
        for name in options.names:
            with tempfile.TemporaryDirectory() as work:
                if name == "lookup":
                    time_lookups(options.pig, text, Path(work), options.runs)
                elif name == "large_stripe":
                    measure_large_stripe(options.pig, text, Path(work))
                else:
                    time_format(name, options.pig, text, Path(work), options.runs)


if __name__ == "__main__":
    main()
