import os
import socket

import pytest
from lsprotocol import types
from starts import PEOPLE, TABLES


def test_errors_come_and_go_as_the_text_changes(editor):
    script = editor.open(PEOPLE + "cats = FILTER pets BY kind == 'cat';\n")
    assert script.problems() == []

    script.replace("BY kind", "BY knd")
    assert script.problems() == [("error", "knd")]
    assert "did you mean `kind`?" in script.diagnostics[0].message

    script.replace("knd", "kind")
    assert script.problems() == []


def test_a_syntax_error_hides_no_other_mistake_and_has_no_echo(editor):
    script = editor.open(PEOPLE + "a = FOREACH pets GENERATE id,;\nb = ORDER a BY id;\nc = ORDER pets BY age;\n")
    assert script.problems() == [("error", ";"), ("error", "age")]


def test_a_warning_is_shown_beside_an_error(editor):
    script = editor.open(PEOPLE + "DUMP nothing;\nSET pig.exec.thread 2;\n")
    assert [severity for severity, _ in script.problems()] == ["error", "warning"]


def test_a_parameter_with_no_value_is_one_note_and_the_rest_is_checked(editor):
    script = editor.open("""
        a = LOAD '$IN' USING PigStorage('$SEP') AS (id:int, day:chararray);
        b = FILTER a BY id > $LEAST AND day == '$DAY';
        c = GROUP b BY day PARALLEL $N;
        d = FOREACH c GENERATE group, COUNT(bb);
        e = LOAD '$IN/more' AS ($FIELDS);
        f = FOREACH e GENERATE anything;
        STORE b INTO '$OUT/$DAY';
    """)
    notes = [text for severity, text in script.problems() if severity == "information"]
    assert notes == ["$IN", "$SEP", "$LEAST", "$DAY", "$N", "$FIELDS", "$OUT"]
    assert [problem for problem in script.problems() if problem[0] != "information"] == [("error", "bb")]


def test_options_give_parameters_their_values(start):
    editor = start("-p", "FIELD=age", "--hivevar", "column=age")
    assert editor.open(PEOPLE + "a = ORDER pets BY $FIELD;").problems() == [("error", "$FIELD")]
    assert editor.open_sql(TABLES + "SELECT ${column} FROM pets;").problems() == [("error", "${column}")]


def test_a_mistake_in_an_imported_macro_is_shown_at_its_call(start, tmp_path):
    (tmp_path / "lib.pig").write_text("DEFINE oldest(r) RETURNS o {\n  $o = ORDER $r BY age;\n};\n")
    script = start().open("IMPORT 'lib.pig';\n" + PEOPLE + "a = oldest(pets);")

    assert script.problems() == [("error", "oldest")]
    cause = script.diagnostics[0].related_information[0].location
    assert (cause.uri, cause.range.start.line) == ((tmp_path / "lib.pig").as_uri(), 1)


def test_saving_one_file_checks_the_others_again(start, tmp_path):
    library = tmp_path / "lib.pig"
    library.write_text("a = LOAD 'a' AS (x,;\n")
    script = start().open("IMPORT 'lib.pig';")
    assert script.problems() == [("error", "'lib.pig'")]

    library.write_text("a = LOAD 'a' AS (x);\n")
    saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(library.as_uri()))
    script.await_diagnostics("textDocument/didSave", saved)
    assert script.problems() == []


def test_closing_a_document_takes_its_errors_away(editor):
    script = editor.open("DUMP nothing;")
    script.await_diagnostics("textDocument/didClose", types.DidCloseTextDocumentParams(script.id))
    assert script.diagnostics == []


def test_hiveql_is_checked_against_the_tables_that_it_makes(editor):
    script = editor.open_sql(TABLES + "SELECT nme FROM people;\nSELECT FROM;\nSELECT x FROM elsewhere;\n")
    assert script.problems() == [("error", "nme"), ("error", "FROM"), ("information", "elsewhere")]


def test_a_query_of_with_may_read_a_missing_table_of_its_own_name(editor):
    script = editor.open_sql("WITH logs AS (SELECT x FROM Logs) SELECT x FROM logs")
    assert script.problems() == [("information", "Logs")]


def test_a_table_that_is_made_while_the_file_is_open_is_found(start):
    editor = start()
    script = editor.open_sql("SELECT miles FROM towns;")
    assert script.problems() == [("information", "towns")]

    editor.pig("hive", "-e", "CREATE TABLE towns (km INT)")
    script.replace(";", "")
    assert script.problems() == [("error", "miles")]


def test_a_hundred_errors_are_shown_and_later_names_are_still_known(editor):
    script = editor.open(PEOPLE + "DUMP nothing;\n" * 150 + "a = ORDER pets BY ‸kind;")

    assert script.problems() == [("error", "nothing")] * 100 + [("information", "nothing")]
    assert script.hover() == "kind: chararray"


def test_a_file_beside_the_script_gives_its_schema(start, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/towns.csv").write_text("town,km\nAyr,3\n")
    script = start().open("‸a = LOAD 'towns.csv' USING AutoStorage(); b = ORDER a BY miles;", name="jobs/a.pig")

    assert script.problems() == [("error", "miles")]
    assert script.hover().startswith("a: {town: chararray,km: ")


def test_nothing_is_run_or_written(start, tmp_path):
    (tmp_path / "in").write_text("1\n")
    (tmp_path / "f.py").write_text(
        f"open('{tmp_path}/by_python', 'w')\n@outputSchema('n:int')\ndef twice(x):\n    return 2 * x\n"
    )
    editor = start()
    script = editor.open(f"""
        %declare DAY `touch {tmp_path}/by_backticks`
        REGISTER 'f.py' USING streaming_python AS f;
        sh touch {tmp_path}/by_sh
        rm in
        a = LOAD 'in' AS (x:int);
        ‸b = FOREACH a GENERATE f.twice(x);
        c = STREAM a THROUGH `touch {tmp_path}/by_stream`;
        STORE c INTO 'out';
        DUMP c;
        sql CREATE TABLE t (x INT);
    """)
    tables = editor.open_sql(TABLES + "INSERT INTO people SELECT * FROM people; DROP TABLE pets;")

    assert script.problems() == tables.problems() == []
    assert script.hover() == "b: {n: int}"
    assert sorted(os.listdir(tmp_path)) == ["f.py", "in"]


def test_no_program_is_started(start, tmp_path, monkeypatch):
    for name in ["python3", "python", "java", "javac", "bash", "sh"]:
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name} >> {tmp_path}/started\n")
        (tmp_path / name).chmod(0o755)
    for name in ["f.py", "f.groovy", "f.jar"]:
        (tmp_path / name).write_text("")
    monkeypatch.setenv("PATH", str(tmp_path))

    editor = start()
    script = editor.open("""
        %default DAY `date`
        REGISTER 'f.py' USING jython AS p;
        REGISTER 'f.groovy' USING groovy AS g;
        REGISTER f.jar;
        DEFINE Hex InvokeForString('java.lang.Integer.toHexString', 'int');
        a = LOAD 'in' USING my.Loader() AS (x:int);
        ‸b = FOREACH a GENERATE x, p.f(x), g.f(x), my.F(x), Hex(x);
        EXPLAIN b;
        ILLUSTRATE b;
    """)
    editor.open_sql(TABLES + "ADD FILE f.py; SELECT TRANSFORM(id) USING 'python3 f.py' AS x FROM pets;\n!bash;")

    assert script.hover().startswith("b: {x: int,")
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("pig", "a = LOAD 'hdfs://HOST/a' USING AutoStorage(); STORE a INTO 'hdfs://HOST/b'; DUMP a;"),
        ("pig", "a = LOAD 's3://bucket/a' USING ParquetLoader(); DESCRIBE a;"),
        ("pig", "a = LOAD 'a' USING AvroStorage('', '-f hdfs://HOST/a.avsc');"),
        ("pig", "SET fs.defaultFS 'hdfs://HOST';\na = LOAD '/a' USING OrcStorage();\nls /\ncat /a"),
        ("pig", "cd hdfs://HOST/a\nfs -ls hdfs://HOST/\na = LOAD 'b' USING JsonLoader();"),
        ("pig", "IMPORT 'hdfs://HOST/a.pig';\nREGISTER 'hdfs://HOST/a.jar';\nrun hdfs://HOST/b.pig"),
        ("pig", "a = LOAD 't' USING HCatLoader(); b = sql SELECT x FROM t; STORE a INTO 'u' USING HCatStorer();"),
        ("sql", "SET hive.metastore.uris=thrift://HOST; SHOW TABLES; SELECT ‸x FROM t;"),
        ("sql", "CREATE EXTERNAL TABLE t (x INT) LOCATION 'hdfs://HOST/t'; LOAD DATA INPATH 's3://b/a' INTO TABLE t;"),
    ],
)
@pytest.mark.parametrize("has_metastore", [False, True])
def test_no_host_is_contacted(start, language, text, has_metastore):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        settings = [f"fs.s3a.endpoint=http://{host}", "fs.s3a.access.key=a", "fs.s3a.secret.key=b"]
        if has_metastore:
            settings.append(f"hive.metastore.uris=thrift://{host}")

        editor = start(*(f"--hiveconf={setting}" for setting in settings))
        assert editor.open(text.replace("HOST", host), language=language).completions()

        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "statement",
    [
        "a = LOAD '-' USING AutoStorage();",
        "a = LOAD '/dev/stdin' USING AutoStorage();",
        "a = LOAD 'pipe' USING AutoStorage();",
        "a = LOAD 'pip*' USING PigStorage(',', '-header');",
        "a = LOAD 'folder';",
        "a = LOAD 'folder' USING AvroStorage('', '-f pipe');",
        "a = LOAD 't' USING HCatLoader();",
        "IMPORT 'pipe';",
        "run pipe",
        "run -param_file pipe folder/part",
        "REGISTER 'pipe' USING jython;",
        "REGISTER 'pip*'; a = LOAD 'folder/part' USING my.Loader();",
    ],
)
def test_no_pipe_is_opened(start, tmp_path, statement):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/part").write_text("")
    for name in ["pipe", "folder/.pig_schema", "warehouse"]:
        os.mkfifo(tmp_path / name)

    script = start().open(f"{statement}\n‸z = LOAD 'z' AS (x:int);")
    assert script.hover() == "z: {x: int}"
