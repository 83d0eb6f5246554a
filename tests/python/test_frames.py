"""Frames go in, and rows come out, with their values and types."""
import gc
import random
import weakref
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tamworth

BIDS = {"bidder": ["a", "b", "a", None], "bid": [10, 60, 70, 80]}
MOMENT = datetime(2021, 3, 4, 5, 6, 7, 89000, UTC)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(BIDS),
        pd.DataFrame(BIDS).astype({"bidder": "category"}),
        pd.DataFrame(BIDS).set_index("bidder"),
        pl.DataFrame(BIDS),
        pl.DataFrame(BIDS, schema_overrides={"bidder": pl.Categorical}),
        pl.DataFrame(BIDS, schema_overrides={"bidder": pl.Enum(["b", "a"])}),
        pa.table(BIDS),
        pa.table(BIDS).to_reader(max_chunksize=1),
        duckdb.from_arrow(pa.table(BIDS)),
        BIDS,
    ],
)
def test_every_kind_of_frame_gives_the_same_rows(pig, frame):
    pig.register("bids", frame)
    pig.run("big = FILTER bids BY bid > $least;", least=50)

    expected = {"bidder": ["b", "a", None], "bid": [60, 70, 80]}
    assert pig["big"].schema == [("bidder", "chararray"), ("bid", "long")]
    assert pig["big"].to_arrow().to_pydict() == expected
    assert pig["big"].to_polars().to_dict(as_series=False) == expected
    assert pig["big"].to_pandas()["bid"].tolist() == expected["bid"]

    totals = pig.sql("SELECT bidder, sum(bid) AS total FROM big GROUP BY bidder ORDER BY total")
    assert list(totals) == [("b", 60), ("a", 70), (None, 80)]


@pytest.mark.parametrize(
    ("kind", "pig_type", "values"),
    [
        (pa.bool_(), "boolean", [True, False]),
        (pa.int8(), "int", [-128, 127]),
        (pa.uint32(), "long", [0, 2**32 - 1]),
        (pa.int64(), "long", [-(2**63), 2**63 - 1]),
        (pa.float32(), "float", [0.5, float("inf")]),
        (pa.float64(), "double", [0.1, -1e300]),
        (pa.large_string(), "chararray", ["", "Zoë\t🐖\n\0"]),
        (pa.string_view(), "chararray", ["short", "longer than twelve bytes"]),
        (pa.binary(), "bytearray", [b"", b"\xff\0"]),
        (pa.timestamp("ns", "UTC"), "datetime", [MOMENT]),
        (pa.decimal128(10, 2), "bigdecimal", [Decimal("1.50"), Decimal("-99999999.99")]),
        (pa.struct([("n", pa.int32()), ("s", pa.string())]), "(n: int,s: chararray)", [{"n": 1, "s": None}]),
        (pa.map_(pa.string(), pa.int64()), "map[long]", [[("k", 1)], []]),
    ],
)
def test_values_come_back_as_they_went(pig, kind, pig_type, values):
    pig.register("rows", pa.table({"value": pa.array([*values, None], kind)}))

    assert pig["rows"].schema == [("value", pig_type)]
    assert pig["rows"].to_arrow()["value"].to_pylist() == [*values, None]


def test_the_largest_unsigned_number_keeps_its_value(pig):
    pig.register("rows", pa.table({"n": pa.array([2**64 - 1], pa.uint64())}))
    assert list(pig["rows"]) == [(2**64 - 1,)]


def test_lists_are_bags_and_dates_are_datetimes(pig):
    pig.register("rows", pl.DataFrame({"tags": [["x", "y"], []], "day": [date(2020, 2, 29)] * 2}))
    pig.run("flat = FOREACH rows GENERATE FLATTEN(tags), GetDay(day);")
    assert list(pig["flat"]) == [("x", 29), ("y", 29)]


def test_a_series_times_of_day_and_categoricals_within_lists(pig):
    pig.register("times", pl.Series("at", [time(1, 2, 3)]))
    pig.register("tags", pl.Series("tags", [["x", "y"]], pl.List(pl.Categorical)))
    assert list(pig["times"]) == [("01:02:03.000000000",)] and list(pig["tags"]) == [([("x",), ("y",)],)]


def test_digits_that_a_datetime_drops_get_a_warning(pig):
    with pytest.warns(tamworth.PigWarning, match="'fine' has times finer") as caught:
        pig.register("rows", {"coarse": [MOMENT], "fine": [MOMENT.replace(microsecond=89001)]})
    assert len(caught) == 1 and list(pig["rows"]) == [(MOMENT, MOMENT)]


def test_rows_without_a_schema_make_no_frame(pig):
    pig.run("raw = LOAD 'bids.tsv';")
    with pytest.raises(tamworth.PigError, match="AS clause"):
        pig["raw"].to_pandas()
    assert next(iter(pig["raw"])) == (b"a", b"10")


def test_bags_come_back_as_lists(pig):
    pig.run("groups = FOREACH (GROUP bids BY bidder) GENERATE group, bids.bid AS bids;")
    assert list(pig["groups"]) == [("a", [(10,), (70,), (80,)]), ("b", [(60,)])]
    assert [len(bag) for bag in pig["groups"].to_polars()["bids"]] == [3, 1]


def test_whole_numbers_with_nulls_are_not_rounded_by_pandas(pig):
    pig.register("rows", {"n": [2**53 + 1, None]})
    assert pig["rows"].to_pandas()["n"][0] == 2**53 + 1


def test_headings_become_names_that_a_script_can_write(pig):
    pig.register("rows", pd.DataFrame([[1, 2, 3]], columns=["Unit Price", 7, "group"]))
    names = [field.name for field in pig["rows"].schema]

    pig.run(f"backwards = FOREACH rows GENERATE {', '.join(reversed(names))};")
    assert list(pig["backwards"]) == [(3, 2, 1)]


def test_a_frame_without_rows_keeps_its_columns(pig):
    pig.register("rows", pl.DataFrame(schema={"k": pl.String, "n": pl.Int32}))
    assert pig["rows"].to_arrow() == pa.table({"k": pa.array([], pa.string()), "n": pa.array([], pa.int32())})


def test_a_frame_is_as_it_was_when_registered(pig):
    frame = pd.DataFrame({"n": [1, 2]})
    pig.register("rows", frame)
    frame.loc[0, "n"] = 100
    assert list(pig["rows"]) == [(1,), (2,)]


def test_a_frame_is_let_go_once_nothing_can_read_it(pig):
    numbers = pd.Series(range(1000)).to_numpy().copy()
    is_alive = weakref.ref(numbers)
    pig.register("rows", {"n": numbers})
    pig.run("few = LIMIT rows 1;")
    del numbers

    pig.register("rows", {"n": [7]})
    gc.collect()
    assert is_alive() is not None and list(pig["few"]) == [(0,)]

    pig.run("few = rows;")
    gc.collect()
    assert is_alive() is None


@pytest.mark.parametrize("seed", range(3))
def test_many_slices_group_as_polars_does(pig, seed):
    chance = random.Random(seed)
    rows, keys = chance.randrange(200_000, 400_000), chance.choice([10, 20_000])
    frame = pl.DataFrame(
        {
            "key": [f"key {chance.randrange(keys)}" for _ in range(rows)],
            "unused": ["x" * 40] * rows,
            "n": [chance.choice([None, at]) for at in range(rows)],
        },
        schema_overrides={"key": pl.Categorical if seed % 2 else pl.String},
    )
    pig.register("rows", frame)
    pig.run("totals = FOREACH (GROUP rows BY key) GENERATE group, COUNT_STAR(rows), MAX(rows.n);")

    assert sorted(pig["totals"]) == sorted(frame.group_by("key").agg(pl.len(), pl.max("n")).rows())
    batches = list(pig["rows"].batches())
    assert len(batches) > 1 and pa.Table.from_batches(batches)["n"].to_pylist() == frame["n"].to_list()


def test_other_libraries_read_a_relation(pig):
    relation = pig["bids"]
    assert pl.DataFrame(relation)["bid"].sum() == 220
    assert pa.table(relation).num_rows == len(relation) == 4


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        ([1, 2], "list is neither"),
        (pl.LazyFrame(BIDS), r"collect\(\)"),
        (pd.DataFrame({"wait": pd.to_timedelta([1], "s")}), "'wait': Pig has no type for duration"),
        (pd.DataFrame({"month": pd.period_range("2020-01", periods=1, freq="M")}), "'month': Pig has no type for a period"),
        (pd.DataFrame(), "no columns"),
    ],
)
def test_what_is_no_frame_is_refused(pig, frame, words):
    with pytest.raises((TypeError, ValueError), match=words):
        pig.register("rows", frame)
