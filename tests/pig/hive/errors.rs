use super::with_flights;
use crate::sandbox::Sandbox;

#[test]
fn mistakes_are_named_and_placed() {
    let sandbox = with_flights();
    let statements = [
        "SELECT cdoe FROM flights",
        "SELECT code FROM flihgts",
        "SELECT code FORM flights",
        "SELECT code, count(*) FROM flights GROUP BY year",
        "SELECT code FROM flights WHERE count(*) > 1",
        "SELECT year FROM flights a JOIN flights b ON a.code = b.code",
        "SELECT code FROM flights WHERE delay",
        "SELECT substr(code) FROM flights",
        "SELECT lenght(code) FROM flights",
        "SELECT array(1) + 1",
        "SELECT 1 UNION ALL SELECT 1, 2",
        "SELECT 'open",
        "SELECT (SELECT code FROM flights)",
        "SELECT ${day}",
        "INSERT INTO flights VALUES ('a', 1)",
        "INSERT INTO flights PARTITION (yaer=1) VALUES ('a', 1)",
        "CREATE TABLE t (x CHARARRAY)",
        "CREATE TABLE t (x INT) PARTITIONED BY (x INT)",
        "CREATE TABLE order (x INT)",
        "a = LOAD 'x'",
    ];
    insta::assert_snapshot!(statements.map(|statement| sandbox.hive_run(statement).fails_with(&[]).stderr).join("\n"));
}

/// The first line of each error.
fn errors_of(sandbox: &Sandbox, statements: &str) -> Vec<String> {
    let run = sandbox.hive_run(statements).fails_with(&[]);
    run.stderr.lines().filter_map(|line| Some(line.strip_prefix("error: ")?.to_owned())).collect()
}

#[test]
fn every_mistake_of_a_statement_is_reported() {
    let sandbox = with_flights();

    let errors = errors_of(&sandbox, "SELECT cdoe, lenght(code), 1 + dleay FROM flights WHERE yaer > 1 ORDER BY cdoe");
    let expected = ["column named `cdoe`", "function named `lenght`", "column named `dleay`", "column named `yaer`"];
    assert_eq!(errors, expected.map(|what| format!("there is no {what}")));

    assert_eq!(errors_of(&sandbox, "SELECT x FROM one JOIN two ON y = z").len(), 2);
}

#[test]
fn every_statement_is_checked_but_none_echoes_an_earlier_one() {
    let sandbox = with_flights();
    let statements = "CREATE TABLE t AS SELECT cdoe FROM flights; SELECT cdoe FROM t; SELECT dleay FROM flights";

    let expected = ["there is no column named `cdoe`", "there is no column named `dleay`"];
    assert_eq!(errors_of(&sandbox, statements), expected);
    assert_eq!(errors_of(&sandbox, &format!("SELECT 1 FORM 2; {statements}"))[1..], expected);
}

#[test]
fn nothing_is_dropped_before_a_later_mistake_that_can_be_seen() {
    let sandbox = with_flights();
    sandbox.hive("CREATE TABLE t (x INT)");

    sandbox.hive_run("DROP TABLE t; CREATE TABLE t AS SELECT cdoe FROM flights").fails_with(&["`cdoe`"]);
    sandbox.hive_run("INSERT OVERWRITE TABLE t VALUES (1); SELECT cdoe FROM flights").fails_with(&["`cdoe`"]);
    assert_eq!(sandbox.hive("SELECT count(*) FROM t"), "0\n");

    assert_eq!(sandbox.hive("DROP TABLE t; CREATE TABLE t AS SELECT 1 AS y; SELECT y FROM t"), "1\n");
}

#[test]
fn what_is_lacking_is_refused_by_name() {
    let sandbox = with_flights();
    for (statement, name) in [
        ("UPDATE flights SET delay = 0", "transactions"),
        ("DELETE FROM flights", "transactions"),
        ("START TRANSACTION", "transactions"),
        ("CREATE TABLE t (x INT) TBLPROPERTIES ('transactional'='true')", "transactions"),
        ("CREATE INDEX i ON TABLE flights (code) AS 'COMPACT'", "indexes"),
        ("SHOW INDEXES ON flights", "indexes"),
        ("CREATE VIEW v AS SELECT 1", "views"),
        ("!connect jdbc:hive2://", "JDBC"),
        ("CREATE TABLE t (x INT) ROW FORMAT SERDE 'com.example.Odd'", "com.example.Odd"),
    ] {
        sandbox.hive_run(statement).fails_with(&[&format!(" {name}")]);
    }
}

#[test]
fn a_file_that_does_not_fit_its_table_is_named_with_the_cause() {
    let sandbox = with_flights();
    sandbox.write("days/a.csv", "1,2014-02-14\n\n2,20140215\n");
    let run = sandbox.hive_run("CREATE EXTERNAL TABLE days (n INT, day DATE) LOCATION 'days'; SELECT * FROM days");
    assert!(run.stderr.contains("has ',' between its fields") && run.stderr.contains("a.csv"), "{}", run.stderr);
    let run = sandbox.hive_run("ALTER TABLE days SET SERDEPROPERTIES ('field.delim'=','); SELECT * FROM days");
    assert_eq!(run.stdout, "1\t2014-02-14\nNULL\tNULL\n2\tNULL\n");
    assert!(run.stderr.contains("20140215") && run.stderr.contains("an empty line"), "{}", run.stderr);
}

#[test]
fn statements_past_the_limits_are_refused() {
    let sandbox = with_flights();
    let nested = |open: &str, close: &str, depth: usize| format!("{}delay{}", open.repeat(depth), close.repeat(depth));
    for (statement, words) in [
        (format!("SELECT {} FROM flights", nested("(", ")", 100_000)), "nested more than 60"),
        (
            format!("SELECT {} FROM flights", nested("(", &(" + 1".repeat(400) + ")"), 3)),
            "more than 1000 operators deep",
        ),
        (format!("SELECT 1{}", " + 1".repeat(100_000)), "at most 500 operators"),
        (format!("CREATE TABLE t (x {})", nested("array<", ">", 100_000)), "nested more than 100"),
    ] {
        sandbox.write("big.sql", statement);
        sandbox.pig(&["hive", "big.sql"]).fails_with(&[words]);
    }
    assert_eq!(sandbox.hive(&format!("SELECT max({}) FROM flights", nested("abs(", ")", 55))), "9\n");
}
