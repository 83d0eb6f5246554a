//! Script tests with tables, with inputs and outputs by path, with expected errors and with a tolerance.

use crate::sandbox::{PIG, Run, Sandbox, UnusedServer, files_under, gzip};

fn with_job(script: &str, test: &str) -> Sandbox {
    let sandbox = Sandbox::with("job.pig", script);
    sandbox.write("job.pigtest", format!("script job.pig\n{test}\n"));
    sandbox
}

/// Runs `pig`, which must leave every file as it was, and no temporary one.
#[track_caller]
fn run_without_trace(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    std::fs::create_dir_all(sandbox.path("temporary")).unwrap();
    let state = || {
        let contents = files_under(&sandbox.path("")).into_iter().map(|file| (std::fs::read(&file).unwrap(), file));
        (sandbox.list(""), sandbox.list("temporary"), Vec::from_iter(contents))
    };

    let before = state();
    let run = sandbox.command_for(PIG).env("TMPDIR", sandbox.path("temporary")).args(arguments).output().unwrap();
    assert!(state() == before, "files have changed");
    run.into()
}

#[track_caller]
fn passes(sandbox: &Sandbox) {
    let run = run_without_trace(sandbox, &["test"]);
    assert!(run.code == Some(0) && run.stdout.ends_with(" passed, 0 failed\n"), "{}{}", run.stdout, run.stderr);
}

#[track_caller]
fn fails(sandbox: &Sandbox, words: &str) {
    let run = run_without_trace(sandbox, &["test"]);
    assert!(run.code == Some(1) && run.stdout.contains(words), "{}{}", run.stdout, run.stderr);
    assert!(!run.stdout.contains("pig-test"), "{}", run.stdout);
}

#[test]
fn given_rows_may_bring_their_schema_and_then_the_load_need_not_work() {
    let test = "given a AS (n:int, tags:{(tag:chararray)})\n  (1,{(x),(y)})\nexpect b\n  (2,2)";
    for load in ["LOAD 'x'", "LOAD 'no.table' USING HCatLoader()", "LOAD 'x' USING my.Loader()", "sql SELECT * FROM t"]
    {
        passes(&with_job(&format!("a = {load}; b = FOREACH a GENERATE n + 1, COUNT(tags);"), test));
    }
    passes(&with_job("a = LOAD 'x'; b = FOREACH a GENERATE n + 1;", "given a as (n:int)\n  (1)\nexpect b\n  (2)"));
}

const WRITES_TABLES: &str = "sql CREATE DATABASE shop;
    sql CREATE TABLE shop.sales (item STRING, n INT) PARTITIONED BY (day STRING) STORED AS PARQUET;
    a = LOAD 'in' AS (item:chararray, n:int, day:chararray);
    STORE a INTO 'shop.sales' USING HCatStorer();
    sql CREATE TABLE totals AS SELECT item, sum(n) AS total FROM shop.sales GROUP BY item;
    sql ALTER TABLE totals ADD COLUMNS (note STRING);
    t = LOAD 'totals' USING HCatLoader();
    big = FILTER t BY total > 2 AND note IS NULL;";

#[test]
fn a_script_that_creates_its_tables_is_tested_and_checked_in_a_fresh_checkout() {
    let test = "given a\n  (hay,1,mon)\n  (hay,2,tue)\n  (oats,1,tue)\ntest alias\nexpect big\n  (hay,3,)
test table\nexpect table shop.sales\n  (hay,1,mon)\n  (hay,2,tue)\n  (oats,1,tue)";
    let sandbox = with_job(WRITES_TABLES, test);
    passes(&sandbox);
    run_without_trace(&sandbox, &["-check", "job.pig"]).output();

    sandbox.write("wrong.pig", WRITES_TABLES.replace("total > 2", "totl > 2"));
    run_without_trace(&sandbox, &["-check", "wrong.pig"]).fails_with(&["did you mean `total`"]);
    sandbox.write("wrong.pig", WRITES_TABLES.replace("sum(n)", "sum(m)"));
    let run = run_without_trace(&sandbox, &["-check", "wrong.pig"]).fails_with(&["wrong.pig:5:"]);
    assert!(!run.stderr.contains("no table"), "{}", run.stderr);
}

#[test]
fn hiveql_that_creates_its_tables_is_checked_in_a_fresh_checkout() {
    let script =
        "SET hivevar:db=shop; CREATE DATABASE ${db}; USE shop; CREATE TABLE t (n INT); INSERT INTO t VALUES (1);
        CREATE TABLE u AS SELECT n + 1 AS total FROM t; DROP TABLE t; SELECT total FROM u;";
    let check = |script: &str| run_without_trace(&Sandbox::with("job.sql", script), &["-check", "hive", "job.sql"]);

    let run = check(script);
    assert_eq!(run.stderr, "job.sql syntax OK\n");
    assert_eq!(run.output(), "");

    check(&script.replace("SELECT total", "SELECT totl")).fails_with(&["did you mean `total`"]);
    check(&script.replace("FROM u", "FROM t")).fails_with(&["no table named `shop.t`"]);
}

#[test]
fn real_tables_are_changed_by_neither_a_test_nor_a_check() {
    let script = "sql DROP TABLE IF EXISTS t; sql CREATE TABLE t (new INT); sql INSERT INTO t VALUES (2);
        sql ALTER TABLE t RENAME TO u; a = LOAD 'u' USING HCatLoader(); b = FOREACH a GENERATE new;";
    let sandbox = with_job(script, "set hive.metastore.warehouse.dir=warehouse\nexpect b\n  (2)");
    sandbox
        .pig(&["hive", "-e", "CREATE TABLE t (old INT); INSERT INTO t VALUES (1); CREATE TABLE kept (n INT)"])
        .output();

    passes(&sandbox);
    run_without_trace(&sandbox, &["-check", "job.pig"]).output();
    run_without_trace(&sandbox, &["-check", "-e", "sql DROP TABLE t; a = LOAD 'kept' USING HCatLoader();"]).output();
    run_without_trace(&sandbox, &["-check", "-e", "sql DROP TABLE t; a = LOAD 't' USING HCatLoader();"])
        .fails_with(&["no table named `default.t`"]);
}

#[test]
fn a_test_of_aliases_that_declares_no_table_may_read_the_real_ones() {
    let script = "sql DROP TABLE other; a = LOAD 'farm.t' USING HCatLoader(); b = FOREACH a GENERATE n + 1;
        STORE a INTO 'farm.t' USING HCatStorer();";
    let sandbox = with_job(script, "test real rows\nexpect b\n  (2)\ntest given rows\ngiven a\n  (5)\nexpect b\n  (6)");
    fails(&sandbox, "`table` lines");

    let tables = "CREATE DATABASE farm; CREATE TABLE farm.t AS SELECT 1 AS n; CREATE TABLE other (n INT)";
    sandbox.pig(&["hive", "-e", tables]).output();
    passes(&sandbox);
    assert!(sandbox.pig(&["test"]).stderr.contains("this test reads the real catalog"));

    sandbox.write("job.pigtest", "script job.pig\ntable other (n INT)\nexpect b\n  (2)\n");
    fails(&sandbox, "`table` lines");
}

#[test]
fn a_driver_is_not_taken_for_a_script_that_fails() {
    let sandbox = with_job("#!/usr/bin/python\nprint 1", "expect error expected");
    fails(&sandbox, "job.pig is a driver in Python");
}

#[test]
fn a_test_declares_and_fills_the_tables_that_the_script_only_reads() {
    let table =
        "table farm.pigs (name STRING, born DATE, price DECIMAL(5,2), tags ARRAY<STRING>) PARTITIONED BY (pen INT)
  (Babe,2020-01-31,1.5,{(a),(b)},1)\n  (Runt,,,,2)\n";
    let script = "a = LOAD 'farm.pigs' USING HCatLoader(); b = FOREACH a GENERATE name, GetDay(born), pen;";
    let tests = "test both\nexpect b\n  (Babe,31,1)\n  (Runt,,2)\ntest other rows\ntable farm.pigs\nexpect b
test as given\nexpect table farm.pigs\n  (Babe,2020-01-31,1.50,{(a),(b)},1)\n  (Runt,,,,2)";
    passes(&with_job(script, &format!("{table}{tests}")));

    let sandbox = Sandbox::with("job.sql", "SELECT name FROM farm.pigs WHERE pen = ${pen};");
    sandbox.write("job.pigtest", format!("script job.sql\nparam pen=2\n{table}expect output\n  (Runt)\n"));
    passes(&sandbox);

    fails(&with_job(script, "table farm.pigs (name STRNG)\nexpect b"), "job.pigtest:2:1");
    fails(&with_job(script, "table farm.pigs (name STRING)\n  (a,b)\nexpect b"), "job.pigtest:3:1");
}

#[test]
fn an_external_table_and_load_data_work_on_copies_of_real_files() {
    let script = "sql CREATE EXTERNAL TABLE e (n INT) LOCATION 'numbers'; sql INSERT INTO e VALUES (2);
        sql LOAD DATA INPATH 'more' INTO TABLE e;";
    let sandbox = with_job(script, "expect table e\n  (1)\n  (2)\n  (3)");
    sandbox.write("numbers/part", "1\n");
    sandbox.write("more", "3\n");
    passes(&sandbox);
}

#[test]
fn by_path_other_aliases_pass_and_a_misread_or_miswritten_file_fails() {
    let test = "input in.csv\n  a,1\n  a,2\n   b,5\nexpect output out\n  (a,3)\n  ( b,5)";
    let script = "x = LOAD 'in.csv' USING PigStorage(',') AS (k, n:int);
        y = FOREACH (GROUP x BY k) GENERATE group, SUM(x.n); STORE y INTO 'out';";

    passes(&with_job(script, test));
    passes(&with_job(&script.replace('x', "rows").replace("'out'", "'./out/'"), test));
    fails(&with_job(&script.replace(" USING PigStorage(',')", ""), test), "has ',' between its fields");
    fails(&with_job(&script.replace("(k, n:int)", "(n:int, k)"), test), "- missing a\t3");
    fails(&with_job(&script.replace("'out'", "'out' USING PigStorage(',')"), test), "+ extra   a,3");
    fails(&with_job(&script.replace("'in.csv'", "'in.cvs'"), test), "did you mean `in.csv`?");

    // What a real run has left is not the test's output.
    let sandbox = with_job(&script.replace("'out'", "'result'"), test);
    sandbox.write("out/part-0", "a\t3\n b\t5\n");
    fails(&sandbox, "it stores into result");
}

#[test]
fn any_path_of_a_script_is_in_the_scratch_tree() {
    let script = "rmf keep\na = LOAD '/logs/*/part,hdfs://SERVER/more,s3a://bucket/last.gz,keep/real' AS (n:int);
        STORE a INTO 'keep';\nmv keep ../moved\ncp real/file copy\ncd ../moved
        b = LOAD '.' AS (n:int); STORE (ORDER b BY n) INTO '/out/n.parquet' USING ParquetStorer();";
    let test = "input /logs/mon/part\n  1\ninput hdfs:///more\n  2\ninput 's3://bucket/last.gz' from three.gz
expect output /out/n.parquet USING ParquetLoader() in order\n  (1)\n  (2)\n  (3)\n  (4)\nexpect output copy\n  text";

    let server = UnusedServer::new();
    let settings = server.s3_settings().map(|(key, value)| format!("set {key}={value}\n")).concat();
    let sandbox = with_job(&script.replace("SERVER", &server.address), &(settings + test));
    sandbox.write("three.gz", gzip(b"3\n"));
    sandbox.write("keep/real", "4\n");
    sandbox.write("real/file", "text\n");
    passes(&sandbox);
    server.assert_unreached();
}

#[test]
fn what_a_script_dumps_can_be_expected() {
    let script = "a = LOAD 'in' AS (n:int); DESCRIBE a; DUMP (ORDER a BY n DESC);";
    passes(&with_job(script, "input in\n  1\n  2\nexpect output in order\n  (2)\n  (1)"));
    fails(&with_job(script, "input in\n  1\n  2\nexpect output in order\n  (1)\n  (2)"), "not their order");
}

#[test]
fn an_expected_error_must_come_from_the_script_and_have_the_words() {
    let script = "a = LOAD 'in' AS (n:int); ASSERT a BY n > 0, 'a Weight is negative'; STORE a INTO 'out';";

    passes(&with_job(script, "input in\n  -1\nexpect error weight is negative"));
    passes(&with_job(script, "expect error does not exist"));
    fails(&with_job(script, "input in\n  1\nexpect error negative"), "should fail, and it succeeds");
    fails(&with_job(script, "expect error negative"), "fails with another error");
    fails(&with_job(script, "given a\n  (1,2)\nexpect error fields"), "this row has 2 fields");
    fails(&with_job(script, "script lost.pig\nexpect error lost"), "cannot read");
    fails(&with_job(script, "expect a\nexpect error x"), "both rows and an error");
}

#[test]
fn error_and_table_can_still_be_aliases() {
    let script = "error = LOAD 'in'; table = LIMIT error 1;";
    passes(&with_job(script, "given error\n  (1)\nexpect error\n  (1)\nexpect table in order\n  (1)"));
    fails(&with_job("a = LOAD 'in';", "expect error"), "`expect error WORDS`");
}

#[test]
fn a_tolerance_applies_to_fractions_wherever_they_are() {
    let check = |tolerance: &str, given: &str, expected: &str| {
        let test = format!("tolerance {tolerance}\ngiven a\n  {given}\nexpect a\n  {expected}");
        run_without_trace(&with_job("a = LOAD 'in';", &test), &["test"]).code == Some(0)
    };

    assert!(check("0.1", "(1.1,{(9.95),(2.0)},[k#1.0E-3],3.0)", "(1.0,{(10.0),(2.05)},[k#0.0],3)"));
    assert!(check("1%", "(1010.0)", "(1000.0)"));
    assert!(!check("1%", "(1011.0)", "(1000.0)"));
    assert!(!check("1%", "(1001)", "(1000)"));
    assert!(!check("0.1", "(a,1.0)", "(b,1.0)"));
    assert!(!check("0.1", "(1.0,)", "(1.0,0.0)"));
    fails(&with_job("", "tolerance -1\nexpect a"), "write a tolerance as");
}

/// Small grids of points, where many rows are close to several others, against trying every pairing.
#[test]
fn rows_are_paired_within_a_tolerance_whenever_they_can_be() {
    type Point = (i32, i32);
    fn can_pair(expected: &[Point], actual: &[Point]) -> bool {
        let Some((wanted, rest)) = expected.split_first() else { return true };
        (0..actual.len()).any(|at| {
            let is_close = (wanted.0 - actual[at].0).abs() <= 1 && (wanted.1 - actual[at].1).abs() <= 1;
            is_close && can_pair(rest, &[&actual[..at], &actual[at + 1..]].concat())
        })
    }

    let mut random = fastrand::Rng::with_seed(22);
    let mut tests = String::from("tolerance 1\n");
    let mut verdicts = Vec::new();
    for number in 0..60 {
        let [expected, actual] = [(); 2].map(|()| [(); 5].map(|()| (random.i32(0..4), random.i32(0..4))));
        let rows = |points: &[Point]| String::from_iter(points.iter().map(|(x, y)| format!("  ({x}.5,{y}.5)\n")));

        tests += &format!("test {number}\ngiven a\n{}expect a\n{}", rows(&actual), rows(&expected));
        verdicts.push(can_pair(&expected, &actual));
    }

    let output = with_job("a = LOAD 'in';", &tests).pig(&["test"]).stdout;
    let found = (0..verdicts.len()).map(|number| output.contains(&format!("ok   job.pigtest: {number}\n")));
    assert_eq!(Vec::from_iter(found), verdicts);
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}
