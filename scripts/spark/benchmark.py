#!/usr/bin/env python3
"""Time `pig -x spark` beside PySpark's DataFrame API on one standalone cluster, and check that they agree.

    benchmark.py PIG DATA [JOB ...]

DATA is what scripts/bench/generate.py writes. Each run is a whole process, and starts an application of its own.
"""
from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import standalone

HERE = Path(__file__).resolve().parent
JOBS = ("daily_bids", "join", "order", "word_count")


def fingerprint(out: Path, is_ordered: bool) -> tuple[int, int]:
    count = digest = 0
    for part in sorted(out.glob("part-*")):
        with part.open("rb") as lines:
            for line in lines:
                count += 1
                digest += hash(line) * (count if is_ordered else 1)
    return count, digest


def measure(command: list[str], out: Path, cluster: standalone.Cluster) -> float:
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(command, env=cluster.environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return time.perf_counter() - start


def last_run(events: Path) -> str:
    """The megabytes that the latest application shuffled, after Spark's compression, and the seconds in its tasks."""
    lines = max(events.iterdir()).read_text().splitlines()
    tasks = [event["Task Metrics"] for event in map(json.loads, lines) if event["Event"] == "SparkListenerTaskEnd"]
    shuffled = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    return f"{shuffled / 1e6:12.1f}{sum(task['Executor Run Time'] for task in tasks) / 1000:9.1f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pig")
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--goal", type=float, default=2, help="the ratio that every job must reach")
    options = parser.parse_intermixed_args()
    data, ratios = options.data.resolve(), []
    print(f"{'job':12}{'pig s':>8}{'DataFrame s':>13}{'ratio':>7}{'shuffled MB':>12}{'task s':>9}")
    with tempfile.TemporaryDirectory() as name, standalone.running(Path(name)) as cluster:
        ours, theirs, events = (Path(name, folder) for folder in ("pig", "dataframes", "events"))
        events.mkdir()
        logged = [f"-Dspark.eventLog.{setting}" for setting in ("enabled=true", f"dir={events}", "compress=false", "rolling.enabled=false")]
        for job in options.jobs:
            pig = [options.pig, "-x", "spark", *logged, "-p", f"DATA={data}", "-p", f"OUT={ours}", str(HERE.parent / f"bench/core/{job}.pig")]
            peer = [*cluster.submit, str(HERE / "dataframes.py"), job, str(data), str(theirs)]
            runs = [(measure(pig, ours, cluster), measure(peer, theirs, cluster)) for _ in range(options.runs)]
            if fingerprint(ours, job == "order") != fingerprint(theirs, job == "order"):
                sys.exit(f"results differ on {job}")
            own, other = (statistics.median(seconds) for seconds in zip(*runs))
            ratios.append(other / own)
            print(f"{job:12}{own:8.1f}{other:13.1f}{ratios[-1]:7.2f}{last_run(events)}", flush=True)
    return 0 if min(ratios) >= options.goal else 1


if __name__ == "__main__":
    sys.exit(main())
