#!/usr/bin/env python3
"""Time `pig` beside DuckDB and Polars, and check that all three agree.

    compare.py PIG DATA [SUITE or JOB ...]

The suites are the folders core (the default), tpch, shapes and everyday. Needs duckdb, polars and tpchgen-cli from pip,
and the time and lbzip2 programs. Writes DATA first if it is missing. The ratio is the faster peer's time over PIG's.
"""
from __future__ import annotations

import argparse
import bz2
import gzip
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = ("duckdb", "polars")
ORDERED_JOBS = ("order", "one_sorted_bag", "top_sites")
FRACTION = re.compile(rb"\d+\.\d+(E\d+)?")


def read_part(path: Path) -> bytes:
    stored = path.read_bytes()
    return gzip.decompress(stored) if stored[:2] == b"\x1f\x8b" else bz2.decompress(stored) if stored[:3] == b"BZh" else stored


def fingerprint(out: Path, job: Path) -> tuple[int, int]:
    is_tpch = job.parent.name == "tpch"
    is_ordered, count, digest = is_tpch or job.stem in ORDERED_JOBS, 0, 0
    for part in sorted(path for path in out.rglob("*") if path.is_file()):
        # Sums of doubles depend on the order of addition.
        text = FRACTION.sub(lambda number: b"%.7g" % float(number[0]), read_part(part)) if is_tpch else read_part(part)
        for line in text.splitlines():
            count += 1
            digest += hash(line) * (count if is_ordered else 1)
    return count, digest


def measure(engine: str, pig: list[str], job: Path, data: Path, work: Path) -> tuple[float, int]:
    """One run's seconds and peak megabytes. Its result is left in work/engine."""
    out = work / engine
    shutil.rmtree(out, ignore_errors=True)
    if engine in PEERS:
        out.mkdir()
        program, name = ("peers.py", job.stem) if job.parent.name == "core" else ("sql_peers.py", str(job))
        command = [sys.executable, "-B", str(HERE / program), engine, name, str(data), str(out / "part")]
    else:
        command = [*pig, "-x", "local", "-p", f"DATA={data}", "-p", f"OUT={out}", "-f", str(job)]
    timed = ["/usr/bin/time", "-f%M", "-o", str(work / "peak"), *command]
    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\n{engine} failed on {job.stem}")
    (out / "part.unpacked").unlink(missing_ok=True)
    return float(done.stdout) if engine in PEERS else seconds, int((work / "peak").read_text()) // 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pig")
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["core"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", default="1", help="of DATA, when it has to be written")
    parser.add_argument("--goal", type=float, default=2, help="the geometric mean to reach, with no job under half of it")
    options = parser.parse_intermixed_args()
    data, pig = options.data.resolve(), shlex.split(options.pig)
    jobs = [job for job in sorted(HERE.glob("*/*.pig")) if {job.stem, job.parent.name} & set(options.names)]
    if not jobs:
        parser.error("no suite or job has such a name")
    if not (data / "sample.tsv.bz2").exists():
        subprocess.run([sys.executable, str(HERE / "generate.py"), str(data), options.scale], check=True)
    if any(job.parent.name == "tpch" for job in jobs) and not (data / "tpch").exists():
        subprocess.run(["tpchgen-cli", "-s", options.scale, "--output-dir", str(data / "tpch")], check=True)
    engines = ("pig", *PEERS)
    ratios: dict[str, float] = {}
    print(f"{'job':18}", *(f"{engine + ' s':>9}{'MB':>6}" for engine in engines), "  ratio")
    for job in jobs:
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            runs = [{engine: measure(engine, pig, job, data, work) for engine in engines} for _ in range(options.runs)]
            results = {engine: fingerprint(work / engine, job) for engine in engines}
        if len(set(results.values())) > 1:
            sys.exit(f"results differ on {job.stem}: {results}")
        seconds = {engine: statistics.median(run[engine][0] for run in runs) for engine in engines}
        ratios[job.stem] = min(seconds[peer] for peer in PEERS) / seconds["pig"]
        cells = (f"{seconds[engine]:9.3f}{runs[-1][engine][1]:6}" for engine in engines)
        print(f"{job.stem:18}", *cells, f"{ratios[job.stem]:7.2f}", flush=True)
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(f"geometric mean {mean:.2f}x the faster peer; worst {worst} {ratios[worst]:.2f}x")
    return 0 if mean >= options.goal and ratios[worst] >= options.goal / 2 else 1


if __name__ == "__main__":
    sys.exit(main())
