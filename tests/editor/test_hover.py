import pytest
from starts import PEOPLE, TABLES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DUMP pe‸ts;", "pets: {id: int,owner: int,kind: chararray}"),
        ("DUMP pets‸;", "pets: {id: int,owner: int,kind: chararray}"),
        ("‸n = FOREACH by_owner GENERATE group, COUNT(pets) AS n;", "n: {group: int,n: long}"),
        ("pets = FOREACH ‸pets GENERATE kind;", "pets: {id: int,owner: int,kind: chararray}"),
        ("‸pets = FOREACH pets GENERATE kind;", "pets: {kind: chararray}"),
        ("illustrate ‸pets", "pets: {id: int,owner: int,kind: chararray}"),
        ("a = FOREACH pairs GENERATE ‸name;", "people::name: chararray"),
        ("a = FOREACH people GENERATE home.‸zip;", "zip: int"),
        ("a = FOREACH pets GENERATE $‸2;", "kind: chararray"),
        ("a = FOREACH by_owner { k = pets.kind; GENERATE ‸k; }", "k: {(kind: chararray)}"),
        ("a = FOREACH (GROUP pets BY kind) GENERATE ‸group;", "group: chararray"),
        ("a = FOREACH pets GENERATE id * 1.5 AS ‸weight;", "weight: double"),
        ("‸a = sql SELECT count(*) AS n FROM pets;", "a: {n: long}"),
        ("%default DAY 'monday'\na = FILTER pets BY kind == '‸$DAY';", "%default DAY 'monday'"),
        ("DEFINE m(r) RETURNS o { $o = LIMIT $r 1; };\n‸a = m(pets);", "a: {id: int,owner: int,kind: chararray}"),
        ("pets = FILTER ‸pets BY ", "pets: {id: int,owner: int,kind: chararray}"),
        ("a = FILTER people BY name == '‸pets' AND", None),
        ("-- a ‸filter", None),
        ("a = FOREACH pets GENERATE ‸nothing;", None),
    ],
)
def test_names_in_pig_latin(editor, text, expected):
    assert editor.open(PEOPLE + text).hover() == expected


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("a = FOREACH pets GENERATE ‸UPPER(kind);", "UPPER"),
        ("a = ‸filter pets BY id > 1;", "filter"),
        ("STORE pets INTO 'out' USING ‸JsonStorage();", "JsonStorage"),
    ],
)
def test_functions_operators_and_formats_have_their_help(editor, text, topic):
    assert editor.open(PEOPLE + text).hover().split() == editor.pig("-e", f"help {topic}").split()


def test_a_long_schema_has_a_line_for_each_field(editor):
    assert editor.open(PEOPLE + "DUMP ‸pairs;").hover().startswith("pairs: {\n    people::id: int,\n")


def test_a_schema_that_rests_on_a_missing_class_says_so(editor):
    shown = editor.open(PEOPLE + "‸a = FOREACH pets GENERATE id, my.Guess(kind) AS guess;").hover()
    assert shown.startswith("a: {id: int,guess}\n") and "may not be all" in shown


def test_a_secret_is_not_shown(editor):
    assert "hunter2" not in editor.open("%declare URL 's3://me:hunter2@bucket'\na = LOAD '$‸URL';").hover()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * FROM ‸pets", "default.pets (\n  id int\n  owner int\n  kind string\n  born date\n)"),
        ("SELECT ‸name FROM people", "name string -- in full"),
        ("SELECT p.home.‸zip FROM people p", "zip int"),
        ("SELECT count(*) AS ‸n FROM people", "n bigint"),
        ("SELECT *, id / 2 AS ‸half FROM people JOIN pets USING (id)", "half double"),
        ("WITH a AS (SELECT max(born) AS last, 1 FROM pets) SELECT 1 FROM ‸a", "a (\n  last date\n  _c1 int\n)"),
        ("WITH a AS (SELECT 1L AS x), b AS (SELECT x + 1 AS y FROM a) SELECT ‸y FROM b", "y bigint"),
        ("CREATE TABLE n AS SELECT sum(id) AS total FROM pets; SELECT ‸total FROM n", "total bigint"),
        ("DROP TABLE pets; CREATE TABLE pets (kind DOUBLE); SELECT ‸kind FROM pets", "kind double"),
    ],
)
def test_tables_and_columns(editor, text, expected):
    assert editor.open_sql(TABLES + text).hover() == expected


def test_a_table_of_the_catalog(start):
    editor = start()
    editor.pig("hive", "-e", "CREATE TABLE towns (town STRING, km DECIMAL(5,1))")

    assert editor.open_sql("SELECT ‸km FROM towns").hover() == "km decimal(5,1)"
    assert editor.open_sql("SELECT * FROM ‸").completions("Struct") == ["towns", "default"]
    assert editor.open("‸t = LOAD 'towns' USING HCatLoader();").hover() == "t: {town: chararray,km: bigdecimal}"
