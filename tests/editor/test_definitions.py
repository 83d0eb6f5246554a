"""`«` and `»` are around the definition that the name at the cursor must lead to."""

import pytest
from starts import PEOPLE


def check(open_document, marked):
    script = open_document(marked.replace("«", "").replace("»", ""))
    place = script.definition().range

    start, end = script.index(place.start), script.index(place.end)
    assert f"{script.text[:start]}«{script.text[start:end]}»{script.text[end:]}" == marked.replace("‸", "")


@pytest.mark.parametrize(
    "marked",
    [
        "«a» = LOAD 'a'; a = LIMIT ‸a 1; DUMP a;",
        "a = LOAD 'a'; «a» = LIMIT a 1; DUMP ‸a; a = LIMIT a 1;",
        "a = LOAD 'a' AS (x:int); SPLIT a INTO b IF x > 1, «c» OTHERWISE; DUMP ‸c;",
        "«a» = LOAD 'a' AS (x); b = LOAD 'b' AS (x); j = CROSS a, b; a = LOAD 'c'; k = ORDER j BY ‸a::x;",
        "a = LOAD 'a' AS (x); b = LOAD 'b' AS («x»); j = CROSS a, b; k = ORDER j BY b::‸x;",
        "«a» = LOAD 'a' AS (a:int); g = GROUP a ALL; s = FOREACH g GENERATE SUM(‸a.a);",
        "a = LOAD 'a' AS («a»:int); g = GROUP a ALL; s = FOREACH g GENERATE SUM(a.‸a);",
        "a = LOAD 'a' AS (t:(x, «y»)); b = FOREACH a GENERATE FLATTEN(t); c = ORDER b BY ‸y;",
        "a = LOAD 'a'; g = GROUP a ALL; b = FOREACH g { «a» = LIMIT a 1; GENERATE ‸a; }",
        "«a» = LOAD 'a' AS (x,; DUMP ‸a;",
        "DEFINE «Commas» PigStorage(','); a = LOAD 'a' USING ‸Commas;",
        "DEFINE «cut» `cut -f1`; a = LOAD 'a'; b = STREAM a THROUGH ‸cut;",
        "a = ‸rows(); DEFINE «rows»() RETURNS o { $o = LOAD 'a'; };",
        "DEFINE rows() RETURNS o { $o = LOAD 'a'; }; «a» = rows(); DUMP ‸a;",
        "DEFINE m(r) RETURNS o { $o = LIMIT $r 1; }; «a» = LOAD 'a'; b = m(‸a);",
        "DEFINE m(«r») RETURNS o { $o = LIMIT ‸$r 1; };",
        "s = LOAD 's'; DEFINE m(r) RETURNS o { «s» = LIMIT $r 1; $o = LIMIT ‸s 1; };",
        "%declare D 1\n%declare «D» 2\n%default D 3\na = LOAD 'logs/${‸D}';",
        "«a» = LOAD 'a' AS (x); b = sql SELECT x FROM ‸a;",
    ],
)
def test_in_pig_latin(editor, marked):
    check(editor.open, marked)


@pytest.mark.parametrize(
    "marked",
    [
        "WITH «a» AS (SELECT 1 AS x) SELECT x FROM ‸A",
        "WITH a AS (SELECT 1 AS «x») SELECT ‸x FROM a",
        "WITH a AS (SELECT 1 x) SELECT * FROM (WITH «a» AS (SELECT 2 x) SELECT x FROM ‸a) b",
        "SELECT ‸t.x FROM elsewhere «t»",
        "SELECT 1 FROM one «t» WHERE EXISTS (SELECT 1 FROM two u WHERE u.x = ‸t.x)",
        "SELECT 1 FROM one t WHERE EXISTS (SELECT 1 FROM two «t» WHERE 1 = ‸t.x)",
        "SELECT ‸w FROM lines LATERAL VIEW explode(words) v AS «w»",
        "CREATE TABLE «t» (x INT); INSERT INTO ‸t VALUES (1)",
        "CREATE TABLE t (x INT); DROP TABLE t; CREATE TABLE t («x» INT); SELECT ‸x FROM t",
        "SET hivevar:«day»=1; SELECT ${hivevar:‸day}",
    ],
)
def test_in_hiveql(editor, marked):
    check(editor.open_sql, marked)


@pytest.mark.parametrize(
    ("text", "line", "character"),
    [
        ("IMPORT 'my é lib.pig'; b = ‸top(a);", 1, 16),
        ("IMPORT 'my é lib.pig'; DUMP ‸a;", 2, 0),
        ("IMPORT 'my é lib.pig'; b = FOREACH a GENERATE ‸Shout($0);", 3, 7),
        ("IMPORT 'my é ‸lib.pig';", 0, 0),
    ],
)
def test_across_import(start, tmp_path, text, line, character):
    library = tmp_path / "my é lib.pig"
    library.write_bytes(
        "\ufeff-- first\r\n/* 😀 */ DEFINE top(r) RETURNS o { $o = LIMIT $r 1; };\r\n"
        "a = LOAD 'a';\r\nDEFINE Shout UPPER();\r\n".encode()
    )
    found = start().open(text).definition()

    assert found.uri == library.as_uri()
    assert (found.range.start.line, found.range.start.character) == (line, character)


def test_a_builtin_has_none(editor):
    assert editor.open(PEOPLE + "a = FOREACH pets GENERATE ‸UPPER(kind);").definition() is None


def test_references(editor):
    script = editor.open(PEOPLE + "a = FOREACH by_owner GENERATE COUNT(‸pets);\npets = LOAD 'b';\nDUMP pets;")
    assert [found.range.start.line for found in script.references()] == [2, 3, 4]
