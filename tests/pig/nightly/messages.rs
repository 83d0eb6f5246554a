//! `--strict`, `--quiet`, the log and the closing line.

use super::{LOAD_SALES, SALES};
use crate::sandbox::Sandbox;

#[test]
fn a_strict_job_with_a_warning_leaves_every_output_as_it_was() {
    let sandbox = Sandbox::with("sales", SALES);
    sandbox.write("old/part-m-00000", "yesterday\n");
    let script = format!("{LOAD_SALES}STORE sales INTO 'new'; STORE sales INTO 'old' USING PigStorage('-overwrite');");

    let run = sandbox.run_with(&["--strict"], &script).fails_with(&["`amount` is not an int", "sales:2", "strict"]);
    assert_eq!(run.code, Some(2));
    assert_eq!(sandbox.list(""), ["data", "old", "sales", "script.pig"]);
    assert_eq!(sandbox.stored("old"), "yesterday\n");

    sandbox.run_with(&["--strict", "-Dpig.null.markers=ten"], &script).output();
    assert_eq!(sandbox.stored("old").lines().count(), 4);
}

#[test]
fn strictness_is_about_data_and_not_about_the_script() {
    let sandbox = Sandbox::with("empty/_SUCCESS", "");
    sandbox.write("in", "9\n10\n");
    let strictly = |script: &str| sandbox.run_with(&["--strict"], script);

    strictly("a = LOAD 'empty'; STORE a INTO 'out';").fails_with(&["holds no files", "strict"]);
    assert_eq!(strictly("a = LOAD 'in' AS (n); DUMP (ORDER a BY n);").fails_with(&["sorted as text"]).stdout, "");
    assert!(!sandbox.path("out").exists());

    let run = strictly("SET pig.exec.thread 1; DUMP (LOAD 'in');");
    assert!(run.stderr.contains("did you mean"), "{}", run.stderr);
    assert_eq!(run.output(), "(9)\n(10)\n");
}

#[test]
fn a_strict_query_changes_no_table() {
    let sandbox = Sandbox::with("sales/part", SALES);
    let hive = |options: &[&str], script: &str| sandbox.pig(&[&["hive"], options, &["-e", script]].concat());
    let create = "CREATE EXTERNAL TABLE sales (id INT, day STRING, amount INT)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION 'sales'; CREATE TABLE kept AS SELECT id FROM sales";
    hive(&["--strict"], create).output();

    hive(&["--strict"], "INSERT OVERWRITE TABLE kept SELECT amount FROM sales").fails_with(&["strict"]);
    hive(&["--strict"], "CREATE TABLE more AS SELECT amount FROM sales").fails_with(&["strict"]);
    assert_eq!(hive(&[], "SELECT sum(id) FROM kept; SHOW TABLES").output(), "10\nkept\nsales\n");
}

#[test]
fn a_quiet_run_prints_only_results_unless_it_fails() {
    let sandbox = Sandbox::with("sales", SALES);
    let script = format!("{LOAD_SALES}sh echo chatter >&2\nDUMP (FOREACH (FILTER sales BY id == 2) GENERATE amount);");

    let run = sandbox.run_with(&["--quiet"], &script);
    assert_eq!(run.stderr, "");
    assert_eq!(run.output(), "()\n");

    let failing = script + "DUMP (LOAD 'absent');";
    sandbox.run_with(&["--quiet"], &failing).fails_with(&["chatter", "`amount` is not an int", "absent"]);
    sandbox.pig(&["test", "--quiet"]).fails_with(&["`pig test` does not take them"]);
}

#[test]
fn the_log_has_every_message_with_its_time_and_grows_with_each_run() {
    let sandbox = Sandbox::with("sales", SALES);
    let script = format!("{LOAD_SALES}STORE sales INTO 'out';");
    sandbox.run_with(&["--quiet", "-l", "log"], &script).output();
    sandbox.run_with(&["--quiet", "-l", "log"], &script).fails_with(&["already exists"]);

    let log = sandbox.read("log");
    let lines: Vec<(&str, &str)> = log.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert!(lines.iter().map(|(time, _)| time.parse::<jiff::Timestamp>().unwrap()).is_sorted(), "{log}");

    let mut messages = lines.iter().map(|(_, message)| message);
    for expected in [
        "started script.pig",
        "job 1 started, and reads sales",
        "warning: 1 row gave null",
        "job 1 wrote 4 rows",
        "stored 4 rows in out",
        "ended with exit code 0",
        "already exists",
        "ended with exit code 2",
    ] {
        assert!(messages.any(|message| message.contains(expected)), "`{expected}` is not in its place in: {log}");
    }
}

#[test]
fn the_closing_line_counts_warnings_and_not_their_rows() {
    let sandbox = Sandbox::with("in", "a\tb\nc\td\n1\te\n");
    let script = "DUMP (LOAD 'in' AS (x:int, y:int));";
    let stderr = sandbox.run(script).stderr;
    assert_eq!(stderr.matches("warning: ").count(), 2);
    assert!(stderr.contains("read 3 rows, wrote 3, 2 warnings, in "), "{stderr}");

    let mut session = tamworth::Session::new();
    session.set_folder(sandbox.path(""));
    session.set_messages(std::io::sink());
    session.query(script).unwrap();
    assert_eq!((session.totals().warnings, session.totals().printed_warnings), (5, 2));
}
