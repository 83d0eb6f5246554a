#!/usr/bin/env python3
"""Add to the list of functions that small scripts run, which `build.rs` links side by side: startup_functions.py PIG

It needs valgrind and a release build. Names stay in the list, since builds differ in what they inline; empty it to start
anew. A list that is out of date only makes `pig` start a little more slowly.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
# The parts of a name that change from build to build, in either of Rust's manglings.
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]{9,11}(?=_\d)|\.llvm\..*")
EVERYDAY = """bids = LOAD '$BIDS' AS (time, id:long, user:long, bidder:chararray, bid:double);
high = FILTER bids BY bid > 20 AND UPPER(bidder) != 'NONE' AND time IS NOT NULL;
bidders = DISTINCT (FOREACH high GENERATE bidder);
joined = JOIN bids BY bidder, bidders BY bidder;
means = FOREACH (GROUP joined BY user) GENERATE group, AVG(joined.bid) * 2 AS mean;
best = LIMIT (ORDER means BY mean DESC) 3;
DUMP best;"""


def functions_run(pig: Path, script: list[str]) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        arguments = ["--callgrind-out-file=calls", str(pig), "-p", f"BIDS={PROJECT / 'examples/bids'}", *script]
        # The second run finds the output of the first, as a daily job does.
        for _ in range(2):
            subprocess.run(callgrind + arguments, cwd=folder, check=True, capture_output=True)
        names = set(re.findall(r"^fn=([\w$.]+)(?:'\d+)?$", Path(folder, "calls").read_text(), re.MULTILINE))
    own = subprocess.run(["nm", "--defined-only", "--just-symbols", pig], check=True, capture_output=True, text=True)
    return {HASH.sub("*", name) for name in names.intersection(own.stdout.split())}


def main() -> None:
    pig = Path(sys.argv[1]).resolve()
    names = functions_run(pig, [str(PROJECT / "examples/bids.pig")]) | functions_run(pig, ["-e", EVERYDAY])
    listed = PROJECT / "src/startup_functions.txt"
    listed.write_text("".join(f"{name}\n" for name in sorted(names.union(listed.read_text().split()))))


if __name__ == "__main__":
    main()
