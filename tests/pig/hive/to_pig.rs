//! What `--to-pig` prints must give the rows that the query does.

use std::fs;
use std::io::Write;
use std::sync::{Arc, Mutex};

use tamworth::{ResultSet, Session, Value};

use super::queries::with_tables;
use crate::sandbox::{Sandbox, project_path};

pub type Rows = Vec<Vec<Value>>;

#[derive(Clone, Default)]
struct Printed(Arc<Mutex<Vec<u8>>>);

impl Write for Printed {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// `options` are as `-Dkey=value`.
pub fn session_in(sandbox: &Sandbox, options: &[&str]) -> Session {
    let mut session = Session::new();
    session.set_folder(sandbox.path(""));
    session.set_messages(std::io::sink());

    for (key, value) in options.iter().map(|option| option.trim_start_matches("-D").split_once('=').unwrap()) {
        session.set(key, value).unwrap();
    }
    session
}

fn sorted_rows(results: Vec<ResultSet>) -> Rows {
    let mut rows: Rows = results[0].rows().map(Result::unwrap).collect();
    rows.sort();
    rows
}

pub fn rows_of(session: &mut Session, query: &str) -> Rows {
    sorted_rows(session.query_hive(query).unwrap_or_else(|error| panic!("{query}\n{error}")))
}

fn translated(session: &mut Session, query: &str) -> String {
    let printed = Printed::default();
    session.set_output(printed.clone());
    session.translate_hive(query).unwrap_or_else(|error| panic!("{query}\n{error}"));

    String::from_utf8(printed.0.lock().unwrap().clone()).unwrap()
}

/// Returns the printed script.
#[track_caller]
pub fn check_translation(session: &mut Session, query: &str) -> String {
    let script = translated(session, query);
    let results = session.query(&script).unwrap_or_else(|error| panic!("{query}\n{script}\n{error}"));

    assert_eq!(sorted_rows(results), rows_of(session, query), "{query}\n{script}");
    script
}

#[test]
fn every_recorded_query_is_printed_as_a_script_that_gives_its_rows() {
    let sandbox = with_tables();
    let mut session = session_in(&sandbox, &[]);

    for query in fs::read_to_string(project_path("tests/data/hive/queries.sql")).unwrap().split_terminator(";\n") {
        check_translation(&mut session, query);
    }
}

#[test]
fn so_is_every_query_among_the_cases_of_functions() {
    let cases = fs::read_to_string(project_path("tests/data/conformance/cases/hive_functions.cases")).unwrap();
    let mut query_count = 0;

    for case in cases.split("\n=== ").filter(|case| !case.contains("--- file")) {
        let sandbox = Sandbox::new();
        let mut session = session_in(&sandbox, &[]);

        for statement in case.lines().filter_map(|line| line.strip_prefix("sql ")?.strip_suffix(';')) {
            let statement = statement.replace("\\$", "$");
            if statement.starts_with("SELECT") {
                check_translation(&mut session, &statement);
                query_count += 1;
            } else {
                sandbox.hive(&statement);
            }
        }
    }
    assert!(query_count > 50, "the cases should have been found");
}

#[test]
fn a_value_that_is_used_twice_is_printed_once() {
    let sandbox = with_tables();
    let mut session = session_in(&sandbox, &[]);

    let script = check_translation(&mut session, "SELECT pmod(pmod(pmod(pmod(-age, 17), 11), 7), 5) FROM staff");
    assert!(script.len() < 1000, "{script}");

    let script = check_translation(&mut session, "SELECT id FROM staff WHERE rand(7) BETWEEN 0.2 AND 0.7");
    assert_eq!(script.matches("own_random()").count(), 1, "{script}");
}

#[test]
fn expressions_deeper_than_pig_latin_takes_are_printed_in_steps() {
    let sandbox = with_tables();
    let mut session = session_in(&sandbox, &[]);

    check_translation(&mut session, &format!("SELECT name{} FROM staff", " || 'x'".repeat(300)));
    check_translation(&mut session, &format!("SELECT id{} FROM staff", " | id + 1".repeat(200)));
    check_translation(&mut session, &format!("SELECT {}id{} FROM staff", "nullif(".repeat(50), ", 1)".repeat(50)));
}

#[test]
fn what_pig_latin_cannot_say_runs_and_is_refused_only_in_print() {
    let sandbox = with_tables();
    // It can fail, so it cannot be computed ahead of the test that guards it.
    let guarded = format!("{}hash(id){}", "nullif(".repeat(40), ", 1)".repeat(40));

    for (query, rows, words) in [
        (format!("SELECT if(id = 2, {guarded}, 0) FROM staff WHERE id < 3"), "0\n2\n", "limit of 1 MB"),
        ("SELECT TRANSFORM (1) USING 'echo `cat`'".to_owned(), "1\tNULL\n", "backtick"),
    ] {
        assert_eq!(sandbox.hive(&query), rows);
        sandbox.pig(&["hive", "--to-pig", "-e", &query]).fails_with(&[words]);
    }
}

#[test]
fn constants_keep_their_values() {
    let sandbox = Sandbox::new();
    let query = r"SELECT 1e21, -1e-7, CAST(1e39 AS FLOAT), -0.0D, - -1, 1 - -1L, 0.10, '$a ${ $ \\ \' \001', CAST(NULL AS DATE)";

    check_translation(&mut session_in(&sandbox, &[]), query);
}
