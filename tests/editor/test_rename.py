"""`«` and `»` are around each name that must change."""

import re

import pytest
from pygls.exceptions import JsonRpcException

TWO = "«a» = LOAD 'a' AS (x:int, a:int); b = LOAD 'b' AS (x:int); "


def check(open_document, marked):
    script = open_document(re.sub("[«»]", "", marked))
    assert script.renamed("fresh") == re.sub("«.*?»", "fresh", marked)


@pytest.mark.parametrize(
    "marked",
    [
        TWO + "DUMP «‸a»; -- a\nc = FILTER b BY (chararray)x == 'a'; illustrate «a»\nrmf a",
        TWO + "a = FILTER «‸a» BY a > 1; DUMP a;",
        "a = LOAD 'a'; «‸a» = LIMIT a 1; DUMP «a»; a = LIMIT «a» 1; DUMP a;",
        TWO + "j = JOIN «‸a» BY a, b BY x; k = FOREACH j GENERATE «a»::x, «a»::a, b::x; l = ORDER k BY «a»::x;",
        TWO + "g = GROUP «‸a» BY a; s = FOREACH g GENERATE SUM(«a».a), FLATTEN(«a»); t = ORDER s BY «a»::a;",
        TWO + "g = GROUP «‸a» ALL; s = FOREACH g { a = FILTER «a» BY a > 1; GENERATE a; }",
        TWO + "g = GROUP «‸a» ALL; a = LOAD 'other'; s = FOREACH g GENERATE COUNT(«a»); DUMP a;",
        TWO + "c = «‸a»; g = GROUP c ALL; s = FOREACH g GENERATE COUNT(«a»);",
        TWO + "c = FILTER b BY x > «‸a».a;",
        TWO + "r = RANK «‸a»; s = ORDER r BY rank_«a»;",
        TWO + "j = CROSS «‸a», b; STORE j INTO 'out' USING PigStorage(',');",
        TWO + "g = GROUP «‸a» BY x; t = FOREACH g GENERATE FLATTEN(TOP(1, 0, «a»)); u = ORDER t BY a;",
        TWO + "c = sql SELECT «a».a FROM «‸a» WHERE x > 1;",
        TWO + "DEFINE m(r) RETURNS o { a = LIMIT $r 1; $o = GROUP a ALL; }; c = m(«‸a»);",
        TWO + "DEFINE m(r) RETURNS o { $o = GROUP $r ALL; }; c = m('«‸a»'); d = FOREACH c GENERATE COUNT(«a»);",
        "DEFINE m() RETURNS o { «‸s» = LOAD 's'; g = GROUP «s» ALL; $o = FOREACH g GENERATE COUNT(«s»); }; s = m();",
        "DEFINE «m»() RETURNS o { $o = LOAD 'm'; }; m = «‸m»();",
        "DEFINE m(«r») RETURNS o { $o = LIMIT $«‸r» 1; x = LOAD '${«r»}_2'; }; a = LOAD '$r';",
        "DEFINE «‸Up» UPPER(); a = LOAD 'a' AS (Up:chararray); b = FOREACH a GENERATE «Up»(Up);",
        "%declare «‸D» 1\na = LOAD 'D/$«D»/$DD';",
        "a = LOAD 'a' AS («‸x»:int); b = LOAD 'b' AS (x:int); j = JOIN a BY «x», b BY x; k = ORDER j BY a::«x»;",
        "«‸a» = LOAD '$IN' USING my.Loader() AS (x); g = GROUP «a» BY x; s = FOREACH g GENERATE my.F(«a».x);",
        "«‸a» = LOAD 'a'; b = FILTER c BY ; DUMP «a»;",
    ],
)
def test_in_pig_latin(editor, marked):
    check(editor.open, marked)


@pytest.mark.parametrize(
    "marked",
    [
        "WITH «‸a» AS (SELECT 1 AS a) SELECT «a».a, a FROM «A»; SELECT 1 FROM a",
        "WITH «‸t» AS (SELECT x FROM t) SELECT u.x FROM «t» u JOIN default.t ON true",
        "SELECT «‸t».x, «`t`».* FROM t «t» WHERE EXISTS (SELECT t.x FROM u t)",
        "SET hivevar:«‸d»=1; SELECT '${«d»}', ${hivevar:«d»} AS d",
    ],
)
def test_in_hiveql(editor, marked):
    check(editor.open_sql, marked)


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("‸a = LOAD 'a'; b = LOAD 'b'; DUMP a;", "b", "mean something else at line 1"),
        ("a = LOAD 'a'; ‸b = LOAD 'b'; DUMP a;", "a", "mean something else"),
        ("‸a = LOAD 'a' AS (n); b = LOAD 'b' AS (t:(n)); c = FOREACH b GENERATE a.n;", "t", "mean something else"),
        ("a = LOAD 'a' AS (‸x, y); b = ORDER a BY x;", "y", "mean something else"),
        ("a = LOAD 'a' AS (‸t:(x, y)); b = FOREACH a GENERATE t.(x, y); c = ORDER b BY t_x_y;", "u", "something else"),
        ("DEFINE ‸Up UPPER(); a = LOAD 'a'; b = FOREACH a GENERATE LOWER($0);", "LOWER", "mean something else"),
        ("%declare ‸D 1\na = LOAD '$D/$DAY';", "DAY", "mean something else"),
        ("‸a = LOAD 'a';", "filter", "is a keyword"),
        ("‸a = LOAD 'a';", "b; sh date", "only letters"),
        ("‸a = LOAD 'a';", "", "only letters"),
        ("‸a = LOAD 'a' AS (x); g = GROUP a ALL; STORE g INTO 'o' USING JsonStorage();", "b", "STORE writes it"),
        ("a = LOAD 'a' AS (‸x); STORE a INTO 'o' USING PigStorage(',', '-schema');", "y", "STORE writes it"),
        ("a = LOAD 'a' USING JsonLoader() AS (‸x);", "y", "its loader"),
        ("a = LOAD 'a' AS (‸x); b = LOAD 'b' AS (x); u = UNION ONSCHEMA a, b;", "y", "ONSCHEMA"),
        ("‸a = LOAD 'a';\nb = FILTER a BY ;", "c", "cannot tell what the name stands for at line 2"),
        ("‸a = LOAD 'a'; b = LOAD 'b'; j = CROSS a, b; k = FOREACH j GENERATE a::x;", "c", "cannot tell"),
        ("DEFINE F my.F('a::x'); ‸a = LOAD 'a' AS (x);", "b", "cannot tell"),
        ("%declare T a\n‸a = LOAD 'a'; DUMP $T;", "b", "a parameter stands for it"),
        ("DEFINE m(r) RETURNS void { STORE $r INTO 'out/$r'; }; ‸a = LOAD 'a'; m(a);", "b", "a parameter"),
        ("‸a = LOAD 'a';\nrun other.pig", "b", "runs another"),
        ("%default ‸D 1", "E", "may set it"),
        ("DEFINE ‸m() RETURNS o { $o = LOAD 'a'; };", "n", "other scripts"),
        ("a = LOAD 'a'; b = FOREACH a GENERATE ‸UPPER($0);", "c", "does not define it"),
        ("a = LO‸AD 'a';", "b", "no name here"),
    ],
)
def test_refusals_in_pig_latin(editor, text, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.open(text).renamed(name)


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("WITH ‸a AS (SELECT 1 x) SELECT * FROM a JOIN b ON true", "B", "mean something else"),
        ("SELECT 1 FROM one ‸t WHERE EXISTS (SELECT 1 FROM two u WHERE u.x = t.x)", "u", "mean something else"),
        ("SELECT home.town FROM people ‸p", "home", "mean something else"),
        ("CREATE TABLE ‸t (x INT)", "u", "in the catalog"),
        ("SELECT 1 AS ‸x", "y", "query's result"),
        ("SELECT 1 FROM t ‸u", "select", "is a keyword"),
    ],
)
def test_refusals_in_hiveql(editor, text, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.open_sql(text).renamed(name)


def test_a_name_that_an_imported_file_has_is_kept(start, tmp_path):
    (tmp_path / "lib.pig").write_text("DEFINE m(r) RETURNS o { $o = LIMIT $r 1; };\n")
    editor = start()

    check(editor.open, "IMPORT 'lib.pig'; «‸a» = LOAD 'a'; b = m(«a»);")
    with pytest.raises(JsonRpcException, match="lib.pig:1"):
        editor.open("IMPORT 'lib.pig'; a = LOAD 'a'; b = ‸m(a);").renamed("n")
