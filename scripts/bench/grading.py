#!/usr/bin/env python3
"""Time `pig grade` on a hundred submissions, with its default limits: grading.py PIG

One of them loops, one runs a command, and one reads the solution. The others are the example course's.
"""
from __future__ import annotations

import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
SUBMISSIONS = 100
COURSE = Path(__file__).resolve().parents[2] / "examples" / "course"
EXAMPLE_SCORES = {"other-aliases": "3", "counts-nulls": "2", "reads-tabs": "0"}

# Each side is small, so it meets the limit on time, and none of the others.
LOOPS = """a = FOREACH (LOAD 'pigs.csv') GENERATE FLATTEN(TOKENIZE('a b c d e f g h i j k l m n o p'));
b = LIMIT a 50; c = LIMIT a 50; d = LIMIT a 50; e = LIMIT a 50; f = LIMIT a 50; g = LIMIT a 50; h = LIMIT a 50;
STORE (FILTER (CROSS a, b, c, d, e, f, g, h) BY RANDOM() < 0) INTO 'weights';
"""


def write_class(folder: Path, marker: Path) -> dict[str, str]:
    """Writes the submissions, and returns the score that each should get."""
    # The one that loops is graded last, which is the worst case.
    scripts = {
        "command": f"sh touch {marker}\n",
        "solution": f"run {COURSE / 'tests' / 'weights.pig'}\n",
        "z-loops": LOOPS,
    }
    scores = dict.fromkeys(scripts, "0")

    examples = list(EXAMPLE_SCORES)
    for number in range(SUBMISSIONS - len(scripts)):
        example = examples[number % len(examples)]
        scripts[f"student-{number}"] = (COURSE / "submissions" / f"{example}.pig").read_text()
        scores[f"student-{number}"] = EXAMPLE_SCORES[example]

    folder.mkdir()
    for name, script in scripts.items():
        (folder / f"{name}.pig").write_text(script)
    return scores


def grade(pig: str, work: Path) -> tuple[float, list[dict[str, str]]]:
    start = time.perf_counter()
    command = [pig, "grade", str(COURSE / "tests"), str(work / "class"), "-o", str(work / "grades")]
    subprocess.run(command, capture_output=True, check=True)
    seconds = time.perf_counter() - start

    with open(work / "grades" / "scores.csv", encoding="utf-8-sig", newline="") as table:
        return seconds, list(csv.DictReader(table))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        expected = write_class(work / "class", work / "ran")
        runs = [grade(sys.argv[1], work) for _ in range(RUNS)]
        if (work / "ran").exists():
            sys.exit("a submission's command was run")

    for _, rows in runs:
        if {row["student"]: row["score"] for row in rows} != expected or "time limit" not in rows[-1]["remarks"]:
            sys.exit("the scores are not as expected")

    median = statistics.median(seconds for seconds, _ in runs)
    print(f"{SUBMISSIONS} submissions are graded in {median:.2f} s, the median of {RUNS} runs")


if __name__ == "__main__":
    main()
