"""The program's own functions, called from scripts."""
from __future__ import annotations

import subprocess
import sys
from itertools import pairwise

import polars as pl
import pyarrow.compute as pc
import pytest
import tamworth


def test_a_function_of_rows_sees_the_programs_state(pig):
    seen = []

    @pig.function
    def band(bid: int) -> str | None:
        seen.append(bid)
        return "high" if bid > 50 else None

    pig.run("bands = FOREACH bids GENERATE band(bid) AS band;")
    assert pig["bands"].schema == [("band", "chararray")]
    assert list(pig["bands"]) == [(None,), ("high",), ("high",), ("high",)]
    assert seen == [10, 60, 70, 80] and band(51) == "high"


def test_a_function_takes_and_gives_bags(pig):
    @pig.function("steps:{(step:int)}", name="stats.steps")
    def steps(bids):
        return [(later - earlier,) for (earlier,), (later,) in pairwise(bids)]

    pig.run("s = FOREACH (GROUP bids BY bidder) GENERATE group, FLATTEN(stats.steps(bids.bid));")
    assert list(pig["s"]) == [("a", 60), ("a", 10)]


@pytest.mark.parametrize(
    "double",
    [
        lambda bids: pc.multiply(bids, 2),
        lambda bids: bids.to_numpy() * 2,
        lambda bids: bids.to_pandas() * 2,
        lambda bids: pl.Series(bids) * 2,
        lambda bids: [bid * 2 for bid in bids.to_pylist()],
    ],
)
def test_a_function_of_batches(pig, double):
    pig.function("twice:long", name="twice", batches=True)(double)
    pig.register("many", {"n": range(50_000)})
    pig.run("doubled = FOREACH many GENERATE twice(n);")
    assert pig["doubled"].to_arrow()["twice"].to_pylist() == list(range(0, 100_000, 2))


def test_a_batch_of_the_wrong_length_fails_the_job(pig):
    pig.function("n:int", name="short", batches=True)(lambda bids: bids[1:])
    with pytest.raises(tamworth.JobError, match="3 values for 4 rows"):
        pig.run("s = FOREACH bids GENERATE short(bid); DUMP s;")


def test_an_exception_names_its_line_and_stores_nothing(pig, tmp_path):
    @pig.function
    def inverse(bid) -> float:
        return 1 / (bid - 60)

    with pytest.raises(tamworth.JobError) as caught:
        pig.run("s = FOREACH bids GENERATE inverse(bid); STORE s INTO 'out';")

    assert "ZeroDivisionError" in str(caught.value) and "return 1 / (bid - 60)" in str(caught.value)
    assert not (tmp_path / "out").exists() and len(pig["bids"]) == 4


def test_a_function_that_uses_its_session_is_an_error_and_no_deadlock(pig):
    pig.function("n:long", name="again")(lambda bid: len(pig["bids"]))
    with pytest.raises(tamworth.JobError, match="cannot use the session"):
        pig.run("s = FOREACH bids GENERATE again(bid); DUMP s;")


def test_a_function_that_is_defined_again_leaves_earlier_aliases_alone(pig):
    pig.function("n:int", name="change")(lambda bid: 1)
    pig.run("first = FOREACH (LIMIT bids 1) GENERATE change(bid);")
    pig.function("n:int", name="change")(lambda bid: 2)
    pig.run("second = FOREACH first GENERATE n, change(n) AS m;")
    assert list(pig["second"]) == [(1, 2)]


def test_a_file_of_functions_can_be_tested_with_pytest(tmp_path):
    (tmp_path / "bands.py").write_text("from pig_util import outputSchema\n@outputSchema('n:int')\ndef twice(n): return 2 * n\n")
    (tmp_path / "test_bands.py").write_text("from bands import twice\ndef test_twice(): assert twice(2) == 4\n")

    done = subprocess.run([sys.executable, "-m", "pytest", tmp_path], capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout
