"""A bound value is data, wherever the script puts it."""
import random
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import tamworth

PIECES = ["'", '"', "\\", "$text", "${text}", "$0", ";", "--", "/*", "*/", "\n", "\r", "`", "\\u0027", "é", "🐖", " ", "}", "%"]
SCRIPTS = {
    "plain": "shown = FOREACH one GENERATE '$text';",
    "braces": "shown = FOREACH one GENERATE '${text}';",
    "declared": "%declare again '$text'\nshown = FOREACH one GENERATE '$again';",
    "macro": "shown = constant(one, '$text');",
}


def awkward_texts():
    chance = random.Random(1)
    return ["", "x'; sh touch made; --", *PIECES, *("".join(chance.choices(PIECES, k=6)) for _ in range(40))]


@pytest.fixture
def pig(pig):
    pig.run("one = LIMIT bids 1; DEFINE constant(r, value) RETURNS s { $s = FOREACH $r GENERATE '$value'; };")
    return pig


@pytest.mark.parametrize("way", SCRIPTS)
def test_text_in_a_string_stays_text(pig, way):
    for text in awkward_texts():
        pig.run(SCRIPTS[way], text=text)
        assert list(pig["shown"]) == [(text,)]


@pytest.mark.parametrize("query", ["SELECT '${text}'", 'SELECT "${text}"', "SELECT '$text'"])
def test_text_in_hiveql_stays_text(pig, query):
    for text in awkward_texts():
        assert list(pig.sql(query, text=text)) == [(text,)]


@pytest.mark.parametrize(
    "script",
    ["f = FILTER bids BY bid > $text;", "sh echo $text", "%declare out `echo $text`\n", "s = STREAM bids THROUGH `echo $text`;"],
)
def test_text_does_not_become_code(pig, tmp_path, script):
    with pytest.raises(tamworth.ScriptError, match="value of `text`"):
        pig.run(script, text="0; touch made")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("value", [5, -5, 2**40, -0.25, 1e-7, True, Decimal("-1.50")])
def test_numbers_keep_their_values(pig, value):
    pig.run("shown = FOREACH one GENERATE $value;", value=value)
    assert list(pig["shown"]) == list(pig.sql("SELECT $value", value=value)) == [(value,)]


def test_a_negative_number_starts_no_comment(pig):
    pig.run("shown = FOREACH one GENERATE 1-$n\n;", n=-2)
    assert list(pig["shown"]) == [(3,)]


def test_lists_names_dates_and_paths(pig):
    pig.run(
        """rows = LOAD '$path' AS (bidder:chararray, bid:int);
        some = FOREACH (FILTER rows BY bidder IN ($bidders)) GENERATE $field, GetYear(ToDate('$day'));""",
        path=Path("bids.tsv"),
        bidders=["b", "it's"],
        field="bid",
        day=date(2020, 1, 2),
    )
    assert list(pig["some"]) == [(60, 2020)]


def test_a_value_lasts_for_one_call(pig):
    pig.run("f = FILTER bids BY bid > $least;", least=1)
    with pytest.raises(tamworth.ScriptError, match="least"):
        pig.run("f = FILTER bids BY bid > $least;")


@pytest.mark.parametrize("value", [float("nan"), 2**63, object()])
def test_a_value_that_a_script_cannot_write_is_refused(pig, value):
    with pytest.raises((TypeError, ValueError), match="`least`"):
        pig.run("f = FILTER bids BY bid > $least;", least=value)
