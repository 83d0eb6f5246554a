import pytest
from starts import PEOPLE, TABLES

PETS = ["id", "owner", "kind"]
PERSON = ["id", "name", "home"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("a = FILTER pets BY ‸", PETS),
        ("a = FILTER pets BY ki‸\nDUMP people;", PETS),
        ("a = FILTER pets BY ‸ > 1;", PETS),
        ("pets = FOREACH pets GENERATE id AS n, UPPER((id > 1 ? ‸", PETS),
        ("a = FOREACH pets GENERATE id + + , ‸", PETS),
        ("a = FILTER people BY id > 1\nb = ORDER pets BY ‸", PETS),
        ("a = JOIN people BY ‸, pets BY owner;", PERSON),
        ("a = JOIN people BY (id, name) LEFT OUTER, pets BY (owner, ‸", PETS),
        ("SPLIT pets INTO a IF id > 1, b IF ‸", PETS),
        ("a = FOREACH (GROUP pets BY ‸", PETS),
        ("a = FOREACH (GROUP pets BY kind) GENERATE ‸", ["group", "pets"]),
        ("a = FOREACH by_owner GENERATE FLATTEN(group), SUM(pets.‸", PETS),
        ("a = FOREACH by_owner GENERATE pets.(id, ‸", PETS),
        ("a = FOREACH people GENERATE home.t‸", ["town", "zip"]),
        ("a = FOREACH pairs GENERATE people::home.‸", ["town", "zip"]),
        ("a = FOREACH pairs GENERATE pets::‸", PETS),
        ("a = FOREACH pairs GENERATE people::n‸", PERSON),
        ("a = FILTER pets BY id > people.‸", PERSON),
        ("a = FOREACH by_owner {\n cats = FILTER ‸", ["group", "pets"]),
        ("a = FOREACH by_owner {\n cats = FILTER pets BY ‸\n}", PETS),
        ("a = FOREACH by_owner {\n k = pets.kind;\n u = DISTINCT k;\n GENERATE ‸", ["u", "k", "group", "pets"]),
        ("a = FOREACH by_owner {\n k = FOREACH pets GENERATE id AS n;\n s = ORDER k BY ‸", ["n"]),
        ("a = FOREACH by_owner {\n bad = ;\n top = LIMIT pets 1;\n GENERATE top.‸; }", PETS),
        ("a = FILTER pets BY ‸;\npets = LOAD 'other' AS (x);", PETS),
        ("a = LOAD '$IN' USING my.Loader() AS (x, y);\nb = FOREACH a GENERATE my.F(x) AS z;\nc = ORDER b BY ‸", ["z"]),
        ("DEFINE m(r) RETURNS o {\n $o = FILTER $r BY ‸\n};\na = m(pets);", PETS),
        ("DEFINE m(r) RETURNS o {\n s = FOREACH $r GENERATE x AS y;\n $o = ORDER s BY ‸\n};", ["y"]),
        ("a = sql SELECT ‸ FROM pets;", PETS),
        ("a = FOREACH pets GENERATE id AS ‸", []),
        ("a = FILTER pets BY kind == 'i‸", []),
        ("a = FILTER pets BY -- ‸", []),
    ],
)
def test_fields(editor, text, fields):
    assert editor.open(PEOPLE + text).completions("Field") == fields


@pytest.mark.parametrize(
    "text",
    ["DUMP ‸", "a = FOREACH ‸", "a = JOIN pets BY id, ‸", "a = UNION pets, p‸", "a = LIMIT (ORDER ‸", "illustrate ‸"],
)
def test_aliases_come_latest_first(editor, text):
    script = editor.open(PEOPLE + text + "\nlater = LOAD 'later';")
    assert script.completions() == ["pairs", "by_owner", "pets", "people"]


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("‸", "STORE", "UPPER"),
        ("a = ‸", "FOREACH", "STORE"),
        ("a = fil‸", "filter", "FILTER"),
        ("a = FOREACH pets ‸", "GENERATE", "kind"),
        ("a = FOREACH pets GENERATE UP‸", "UPPER", "PigStorage"),
        ("DEFINE Shout UPPER();\na = FOREACH pets GENERATE ‸", "Shout", "LOAD"),
        ("a = LOAD 'a' USING ‸", "JsonLoader", "JsonStorage"),
        ("STORE pets INTO 'a' USING ‸", "AutoStorage", "TextLoader"),
        ("a = LOAD 'a' AS (x:int, y:‸", "chararray", "UPPER"),
        ("DEFINE cut `cut -f1`;\na = STREAM pets THROUGH ‸", "cut", "pets"),
        ("DEFINE top(r) RETURNS o { $o = LIMIT $r 1; };\na = ‸", "top", "r"),
        ("%default DAY 1\na = LOAD 'logs/$D‸", "DAY", "D"),
    ],
)
def test_other_words(editor, text, offered, not_offered):
    words = editor.open(PEOPLE + text).completions()
    assert offered in words and not_offered not in words


def test_a_choice_replaces_what_is_typed_and_shows_its_type(editor):
    script = editor.open(PEOPLE + "a = FOREACH pairs GENERATE '😀', pets::ki‸;")
    kind = next(item for item in script.completion_items() if item.label == "kind")

    assert script.edited([kind.text_edit]).endswith("'😀', pets::kind;")
    assert kind.detail == "chararray"


def test_paths_and_functions_in_python(start, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/monday.txt").touch()
    (tmp_path / "f.py").write_text("def twice(x):\n    return 2 * x\n")
    editor = start()

    assert editor.open("a = LOAD 'logs/m‸';").completions() == ["monday.txt"]
    registered = PEOPLE + "REGISTER 'f.py' USING jython AS f;\n"
    assert editor.open(registered + "a = FOREACH pets GENERATE f.‸").completions() == ["twice"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("SELECT ‸ FROM people", PERSON),
        ("SELECT id, count(‸ FROM people;", PERSON),
        ("SELECT p.‸ FROM people p JOIN pets q ON p.id = q.owner", PERSON),
        ("SELECT 1 FROM people p JOIN pets q ON p.id = q.‸", [*PETS, "born"]),
        ("SELECT p.home.‸ FROM people p WHE", ["town", "zip"]),
        ("SELECT id FROM people WHERE ‸\nSELECT kind FROM pets;", PERSON),
        ("SELECT id AS n FROM people ORDER BY ‸", [*PERSON, "n"]),
        ("WITH a AS (SELECT id AS n FROM pets) SELECT ‸ FROM a", ["n"]),
        ("WITH a AS (SELECT ‸ FROM people) SELECT 1 FROM pets", PERSON),
        ("SELECT s.‸ FROM (SELECT kind, count(*) n FROM pets GROUP BY kind) s", ["kind", "n"]),
        ("SELECT 1 FROM people WHERE EXISTS (SELECT 1 FROM pets WHERE ‸", [*PETS, "born", "name", "home"]),
        ("SELECT kind FROM pets UNION ALL SELECT ‸ FROM people", PERSON),
        ("FROM people INSERT INTO pets SELECT ‸", PERSON),
        ("SET hivevar:t=people; SELECT ‸ FROM ${t}", PERSON),
        ("SELECT 'a ‸ FROM people", []),
    ],
)
def test_columns(editor, text, columns):
    assert editor.open_sql(TABLES + text).completions("Field") == columns


def test_tables_functions_and_variables_of_hiveql(editor):
    def offered(text, *kinds):
        return editor.open_sql(TABLES + text).completions(*kinds)

    assert offered("WITH a AS (SELECT 1) SELECT 1 FROM ‸") == ["a", "people", "pets", "default"]
    assert offered("DROP TABLE pets; SELECT 1 FROM default.‸") == ["people"]
    assert "regexp_extract" in offered("SELECT ‸", "Function")
    assert "where" in offered("SELECT 1 FROM pets wh‸", "Keyword")
    assert offered("SET hivevar:day=1; SELECT '${‸") == ["day"]
