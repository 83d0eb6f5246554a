#!/usr/bin/env python3
"""Time jobs on generate.py's bids with AutoStorage and with a typed LOAD, and time `show`: any_file.py PIG DATA"""
from __future__ import annotations

import statistics
import subprocess
import sys
import time

RUNS = 9
FIELDS = "f0:chararray, f1:long, f2:long, f3:chararray, f4:chararray, f5:chararray, f6:long, f7:double"
TYPED_TIME = "ToDate(f0, 'yyyy.MM.dd HH:mm:ss.SSS')"
JOBS = {
    "one number": "FOREACH (GROUP r BY f3) GENERATE group, COUNT(r.f6), SUM(r.f6)",
    "four numbers": "FOREACH (GROUP r BY f5) GENERATE group, MAX(r.f1), MAX(r.f2), SUM(r.f6), SUM(r.f7)",
    "a date and a number": "FOREACH (GROUP r BY GetDay({time})) GENERATE group, SUM(r.f6)",
}


def run(pig: str, script: str) -> tuple[float, list[bytes]]:
    start = time.perf_counter()
    done = subprocess.run([pig, "-e", script], capture_output=True, check=True)
    return time.perf_counter() - start, sorted(done.stdout.splitlines())


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pig, bids = sys.argv[1], f"{sys.argv[2]}/bids.tsv"

    print("| the job reads | typed LOAD, s | AutoStorage, s | ratio |\n| --- | ---: | ---: | ---: |")
    for name, job in JOBS.items():
        typed = f"r = LOAD '{bids}' AS ({FIELDS}); t = {job.format(time=TYPED_TIME)}; DUMP t;"
        found = f"r = LOAD '{bids}' USING AutoStorage(); t = {job.format(time='f0')}; DUMP t;"
        turns = [(run(pig, typed), run(pig, found)) for _ in range(RUNS)]
        if any(left[1] != right[1] for left, right in turns):
            sys.exit(f"results differ on {name}")

        typed_seconds, found_seconds = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
        print(f"| {name} | {typed_seconds:.3f} | {found_seconds:.3f} | {found_seconds / typed_seconds:.2f} |")

    shown = statistics.median(run(pig, f"show '{bids}'")[0] for _ in range(RUNS))
    print(f"`show` takes {shown:.3f} s")


if __name__ == "__main__":
    main()
