"""Colours, formatting, and positions in any text."""

import pytest
from pygls.exceptions import JsonRpcException

AWKWARD = "\ufeff-- é\r\n/* 😀 */ a = LOAD '😀é' AS (x:int); b = ORDER ‸a BY y;\r\n"


def test_colours_of_pig_latin(editor):
    script = editor.open("""%default N 3
        /* two
        lines */ r = LOAD 'in/$N' USING PigStorage() AS (x:int);
        s = FOREACH (GROUP r ALL) GENERATE group, SUM(r.x) + 1.5;
        t = sql select x from r;
        rmf out""")

    assert " ".join(f"{text.strip()}|{kind}" for text, kind in script.colours()) == (
        "%default|keyword N|parameter 3|string /* two|comment lines */|comment r|variable =|operator LOAD|keyword "
        "'in/|string $N|parameter '|string USING|keyword PigStorage|class AS|keyword x|property int|type "
        "s|variable =|operator FOREACH|keyword GROUP|keyword r|variable ALL|keyword GENERATE|keyword group|property "
        "SUM|function r|variable x|property +|operator 1.5|number "
        "t|variable =|operator sql|keyword select|keyword x|property from|keyword r|variable rmf|keyword out|string"
    )


def test_colours_of_hiveql(editor):
    script = editor.open_sql("SELECT upper(t.comment), CAST(${n} AS INT) FROM logs t -- all\nWHERE a = 'b")
    assert ("'b", "string") in script.colours()

    script.replace("'b", "2")
    assert " ".join(f"{text}|{kind}" for text, kind in script.colours()) == (
        "SELECT|keyword upper|function t|variable comment|property CAST|keyword ${n}|parameter AS|keyword INT|type "
        "FROM|keyword logs|struct t|variable -- all|comment WHERE|keyword a|property =|operator 2|number"
    )


@pytest.mark.parametrize(
    ("name", "text"), [("a.pig", "\ufeffa=load '😀';\r\ndump   a; -- é\r\n"), ("a.sql", "select  a,b from t where a=1;")]
)
def test_formatting_is_that_of_pig_fmt(start, tmp_path, name, text):
    editor = start()
    (tmp_path / name).write_bytes(text.encode())
    editor.pig("fmt", name)

    assert editor.open(text, name=name).formatted() == (tmp_path / name).read_bytes().decode() != text


def test_a_script_with_a_syntax_error_is_not_formatted(editor):
    with pytest.raises(JsonRpcException, match="cannot be formatted at line 2"):
        editor.open("a = load 'a';\nb = filter a by;").formatted()


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-16", "utf-32"])
def test_positions_count_in_the_encoding_that_was_agreed(start, encoding):
    editor = start(encoding=encoding)
    script = editor.open(AWKWARD)

    assert editor.server.position_encoding == (encoding or "utf-16")
    assert script.problems() == [("error", "y")]
    assert script.hover() == "a: {x: int}"
    assert script.colours()[:3] == [("-- é", "comment"), ("/* 😀 */", "comment"), ("a", "variable")]

    script.replace("y;", "x;")
    assert script.problems() == []
    assert script.renamed("rows") == script.text.replace(" a ", " rows ")


@pytest.mark.parametrize("name", ["neovim", "emacs"])
def test_other_editors_are_served(start, name):
    script = start(posing_as=name).open("a = LOAD 'a' AS (x);\nb = ORDER a BY ‸y;")
    assert script.problems() == [("error", "y")]
    assert script.completions("Field") == ["x"]
