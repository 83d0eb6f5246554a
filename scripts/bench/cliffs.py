#!/usr/bin/env python3
"""Run the jobs that could be far slower, or take far more memory, than their input warrants: cliffs.py PIG DATA [JOB ...]

Each result is checked. A job with an easy twin shows its time over the twin's, and one with a memory limit shows the
bound on its peak: twice the limit plus 100 MB, plus its largest value. Inputs and expected results are written to DATA
when they are first needed. Needs the time program.
"""
from __future__ import annotations

import argparse
import hashlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent / "cliffs"
LIMIT_MB = 64
KEYS = 10
LONG_TEXTS = 400
LINE_WORDS = 8000
MILLION = 1_000_000

Lines = Callable[[], Iterable[str]]


def shuffled(count: int) -> Iterator[int]:
    """Each number below `count` once, since the step is a prime."""
    return (at * 2_654_435_761 % count for at in range(count))


def word(number: int) -> str:
    return f"word-{number * 7919 % 100_003}"


def row(number: int) -> str:
    return f"{number}\t{number % KEYS}\t{word(number)}"


def bag_pairs() -> Iterator[tuple[list[int], list[int]]]:
    for number in shuffled(MILLION):
        digits = [int(digit) for digit in f"{number * 97:08}"]
        yield digits[:4], digits[4:]


def bag_text(numbers: list[int]) -> str:
    return "{" + ",".join(f"({number})" for number in numbers) + "}"


def long_line() -> str:
    return " ".join(f"{number:068}" for number in range(LINE_WORDS))


INPUTS: dict[str, Lines] = {
    "30k": lambda: map(row, shuffled(30_000)),
    "100k": lambda: map(row, shuffled(100_000)),
    "200k": lambda: map(row, shuffled(200_000)),
    "1m": lambda: map(row, shuffled(MILLION)),
    "10m": lambda: map(row, shuffled(10 * MILLION)),
    "bags": lambda: (f"{bag_text(left)}\t{bag_text(right)}" for left, right in bag_pairs()),
    "long_line": lambda: [long_line()],
    # One kind differs in its first bytes, and the other only in its last.
    "long_texts": lambda: (f"{number}\t{number:03}{'x' * MILLION}" for number in shuffled(LONG_TEXTS)),
    "alike_texts": lambda: (f"{number}\t{'x' * MILLION}{number:03}" for number in shuffled(LONG_TEXTS)),
}


@dataclass
class Job:
    script: str
    input: str
    expected: Lines
    parameters: dict[str, str] = field(default_factory=dict)
    is_ordered: bool = False
    twin: str | None = None
    threads: int | None = None
    # The job runs under the memory limit if the size of its largest value is given.
    largest_mb: int | None = None


def one(value: Callable[[], object]) -> Lines:
    return lambda: [str(value())]


def group_sizes(count: int) -> Lines:
    return lambda: (f"{number}\t{count // KEYS}" for number in range(count))


def greatest_thirds() -> Iterator[str]:
    greatest = {number % KEYS: number for number in range(0, 100_000, 3)}
    return (f"{number}\t{greatest[number % KEYS]}\t5" for number in range(100_000))


def patterns(count: int, twin: str | None = "patterns_1000") -> Job:
    return Job("field_patterns", "200k", one(lambda: 100_000), {"PATTERNS": str(count)}, twin=twin)


def two_bags(call: str, result: Callable[[set[int], set[int]], set[int]], twin: str | None = "distinct_bag") -> Job:
    total = one(lambda: sum(len(result(set(left), set(right))) for left, right in bag_pairs()))
    return Job("two_bags", "bags", total, {"CALL": call}, twin=twin)


def sort_limited(threads: int, twin: str | None = "order_2_threads") -> Job:
    return Job("sort_rows", "10m", in_order(10 * MILLION), is_ordered=True, twin=twin, threads=threads, largest_mb=0)


def in_order(count: int) -> Lines:
    return lambda: map(row, range(count))


def whole_bag(call: str, result: Callable[[], object], largest_mb: int = 0) -> Job:
    return Job("whole_bag", "10m", one(result), {"CALL": call}, largest_mb=largest_mb)


def formatted(layout: str) -> Lines:
    return lambda: (layout.format(word(number), number, number % KEYS / 4) for number in shuffled(MILLION))


def enumerated() -> Iterator[str]:
    return (f"{row(number)}\t{at}" for at, number in enumerate(shuffled(10 * MILLION)) if at % MILLION == 1)


def text_sizes() -> Iterator[str]:
    return (f"{number}\t{MILLION + 3}" for number in range(LONG_TEXTS))


def text_numbers() -> Iterator[str]:
    return (f"{number:03}" for number in range(LONG_TEXTS))


def ascending_pairs() -> Iterator[str]:
    size = 30_000 // KEYS
    return (f"{key}\t{size * (size - 1) // 2}" for key in range(KEYS))


def joined_size() -> int:
    return sum(len(word(number)) for number in range(5000)) + 5000 * len(long_line())


JOBS = {
    "joined_count": Job("joined_count", "100k", group_sizes(100_000)),
    "shared_bag": Job("shared_bag", "100k", group_sizes(100_000), twin="joined_count", largest_mb=1),
    "shared_bag_nested": Job("shared_bag_nested", "100k", greatest_thirds, twin="joined_count", largest_mb=1),
    "shared_bag_shuffled": Job("shared_bag_shuffled", "100k", group_sizes(100_000), twin="joined_count", largest_mb=1),
    "joined_count_1m": Job("joined_count", "1m", group_sizes(MILLION)),
    "shared_bag_1m": Job("shared_bag", "1m", group_sizes(MILLION), twin="joined_count_1m"),
    "shared_shuffled_1m": Job("shared_bag_shuffled", "1m", group_sizes(MILLION), twin="joined_count_1m", largest_mb=1),
    "patterns_1000": patterns(1000, twin=None),
    "patterns_1100": patterns(1100),
    "patterns_20000": patterns(20_000),
    "patterns_200000": patterns(200_000),
    "order_1m": Job("sort_rows", "1m", in_order(MILLION), is_ordered=True),
    "order_10m": Job("sort_rows", "10m", in_order(10 * MILLION), is_ordered=True, twin="order_1m"),
    "order_2_threads": sort_limited(2, twin=None),
    "order_16_threads": sort_limited(16),
    "order_64_threads": sort_limited(64),
    "typed_distinct": Job("typed_distinct", "10m", one(lambda: 10 * MILLION)),
    "schemaless_distinct": Job("schemaless_distinct", "10m", one(lambda: 10 * MILLION), twin="typed_distinct"),
    "distinct_bag": two_bags("Distinct(a)", lambda left, _: left, twin=None),
    "diff": two_bags("DIFF(a, b)", lambda left, right: left ^ right),
    "subtract": two_bags("SUBTRACT(a, b)", lambda left, right: left - right),
    "concat": Job("concat_text", "1m", formatted("{} {} {}"), is_ordered=True),
    "sprintf": Job("format_text", "1m", formatted("{} {:05} {:.2f}"), is_ordered=True, twin="concat"),
    "flattened_line": Job("flattened_line", "long_line", one(lambda: LINE_WORDS * (68 + len(long_line()))), largest_mb=1),
    "joined_line": Job("joined_line", "30k", one(joined_size), largest_mb=1),
    "nested_cross": Job("nested_cross", "30k", ascending_pairs, largest_mb=0),
    "enumerate": Job("enumerate_bag", "10m", enumerated, is_ordered=True, largest_mb=0),
    "median": whole_bag("FLATTEN(datafu.pig.stats.Median(rows.id))", lambda: 4999999.5),
    "top": whole_bag("SIZE(TOP(3000000, 0, rows))", lambda: 3 * MILLION),
    "window": whole_bag("SIZE(org.apache.pig.piggybank.evaluation.Over(rows.id, 'sum(long)'))", lambda: 10 * MILLION),
    "bag_to_string": whole_bag("SIZE(BagToString(rows.key))", lambda: 20 * MILLION - 1, largest_mb=20),
    "subtract_large": whole_bag("SIZE(SUBTRACT(rows.id, rows.key))", lambda: 10 * MILLION - KEYS),
    "max_long_texts": Job("longest_texts", "long_texts", one(lambda: LONG_TEXTS - 1), {"GROUPING": "ALL"}, largest_mb=1),
    "max_long_by_key": Job("longest_texts", "long_texts", text_numbers, {"GROUPING": "BY id"}, largest_mb=1),
    "order_long_texts": Job("sort_long_texts", "long_texts", text_sizes, is_ordered=True, largest_mb=1),
    "order_alike_texts": Job("sort_long_texts", "alike_texts", text_sizes, is_ordered=True, largest_mb=1),
}
# This one has no result. Its time is from SIGTERM to the end of the process.
STOPPED_JOB = "stop_multistorage"


def written(path: Path, lines: Lines) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            file.writelines(line + "\n" for line in lines())
        partial.rename(path)
    return path


def digest(text: bytes, is_ordered: bool) -> str:
    return hashlib.sha256(text if is_ordered else b"\n".join(sorted(text.splitlines()))).hexdigest()


def command_for(pig: list[str], job: Job, data: Path, out: Path) -> list[str]:
    command = list(pig)
    if job.threads is not None:
        command.append(f"-Dpig.exec.threads={job.threads}")
    if job.largest_mb is not None:
        command.append(f"-Dpig.memory.limit={LIMIT_MB}MB")

    written(data / "long_line", INPUTS["long_line"])
    parameters = {"DATA": data, "IN": written(data / job.input, INPUTS[job.input]), "OUT": out, **job.parameters}
    for name, value in parameters.items():
        command += ["-p", f"{name}={value}"]
    return [*command, "-f", str(SCRIPTS / f"{job.script}.pig")]


def measure(pig: list[str], name: str, data: Path, work: Path) -> tuple[float, int]:
    """One run's seconds and peak megabytes. It exits if the result is wrong."""
    job = JOBS[name]
    out = work / "out"
    timed = ["/usr/bin/time", "-f%M", "-o", str(work / "peak"), *command_for(pig, job, data, out)]

    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\n{name} failed")

    def expected_digest() -> list[str]:
        return [digest("".join(line + "\n" for line in job.expected()).encode(), job.is_ordered)]

    stored = b"".join(part.read_bytes() for part in sorted(out.glob("part*")))
    shutil.rmtree(out)
    if digest(stored, job.is_ordered) != written(data / "expected" / name, expected_digest).read_text().strip():
        sys.exit(f"{name} gave a wrong result, which starts {stored[:200]!r}")
    return seconds, int((work / "peak").read_text()) // 1024


def seconds_to_stop(pig: list[str], data: Path, work: Path) -> float:
    """Sends SIGTERM once MultiStorage has begun to make its 10,000 folders."""
    folder = work / "stopped"
    folder.mkdir()
    command = command_for(pig, Job("many_folders", "200k", list), data, folder / "out")

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(folder.glob("**/0")):
            time.sleep(0.005)
        start = time.perf_counter()
        process.terminate()
    seconds = time.perf_counter() - start

    if process.returncode == 0 or any(folder.iterdir()):
        sys.exit(f"{STOPPED_JOB} was not stopped, or left files behind")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pig", type=shlex.split)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*JOBS, STOPPED_JOB], metavar="job")
    options = parser.parse_args()
    if unknown := set(options.names) - {*JOBS, STOPPED_JOB}:
        parser.error(f"no job is called {min(unknown)}; there are {', '.join(JOBS)} and {STOPPED_JOB}")

    data = options.data.resolve() / "cliffs"
    wanted = {*options.names, *(JOBS[name].twin for name in options.names if name in JOBS)}
    seconds: dict[str, float] = {}
    is_within_bounds = True

    print(f"{'job':20}{'s':>8}{'MB':>7}{'bound':>7}  over its twin")
    with tempfile.TemporaryDirectory() as work:
        for name, job in JOBS.items():
            if name not in wanted:
                continue
            seconds[name], peak = measure(options.pig, name, data, Path(work))

            bound = None if job.largest_mb is None else 2 * LIMIT_MB + 100 + job.largest_mb
            is_within_bounds &= bound is None or peak <= bound
            ratio = f"{seconds[name] / seconds[job.twin]:.1f}x {job.twin}" if job.twin else ""
            print(f"{name:20}{seconds[name]:8.3f}{peak:7}{bound or '':>7}  {ratio}", flush=True)

        if STOPPED_JOB in wanted:
            print(f"{STOPPED_JOB:20}{seconds_to_stop(options.pig, data, Path(work)):8.3f}")
    return 0 if is_within_bounds else 1


if __name__ == "__main__":
    sys.exit(main())
