//! Counters, exceptions that set rows aside, and Apache Pig's error handlers.

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};
use crate::{java, numbers, pig_command};

const REJECTS: &str = "SET pig.rejects.dir 'rejects'; SET pig.rejects.limit '10%';";
const PICKY: &str = "from pig_util import increment_counter
@outputSchema('n:chararray')
def echo(n):
    increment_counter('picky', 'calls')
    if n % 10 == 0:
        raise ValueError('no %d' % n)
    return '%d\\0' % n
";

fn run_on_record(sandbox: &Sandbox, mut command: std::process::Command) -> (Run, Value) {
    let run = command.args(["--report", "run.json"]).output().unwrap().into();
    (run, serde_json::from_str(&sandbox.read("run.json")).unwrap())
}

/// `function` is given the numbers up to 100, and fails on every tenth.
fn check_each_row_is_seen_once(function: &str, command: impl Fn(&Sandbox, &str) -> std::process::Command) {
    let sandbox = Sandbox::with("in", numbers(100));
    sandbox.write("picky.py", PICKY);
    sandbox.write("jython.py", format!("import java\n{PICKY}"));
    let script = format!(
        "SET pig.exec.batch.rows 16; a = LOAD 'in' AS (n:int);
        STORE (FOREACH a GENERATE {function}(n), {function}(n + 10)) INTO 'out';"
    );

    let (run, report) = run_on_record(&sandbox, command(&sandbox, &script));
    run.fails_with(&["no 10"]);
    assert_eq!(report["counters"], json!({"picky": {"calls": 10}}));

    let (run, report) = run_on_record(&sandbox, command(&sandbox, &format!("{REJECTS}{script}")));
    run.output();
    assert_eq!(sandbox.stored("out").lines().count(), 90);
    assert_eq!(report["counters"], json!({"picky": {"calls": 190}}));

    let rejects = sandbox.read(report["jobs"][0]["rejects"]["file"].as_str().unwrap());
    let rejects: Vec<Value> = rejects.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        Vec::from_iter(rejects.iter().map(|one| one["line"].as_u64().unwrap())),
        Vec::from_iter((10..=100).step_by(10))
    );
    assert!(rejects[1]["reason"].as_str().unwrap().contains("no 20"), "{}", rejects[1]);
}

#[test]
fn a_python_function_counts_and_its_exceptions_set_rows_aside() {
    for engine in ["streaming_python", "jython"] {
        check_each_row_is_seen_once("echo", |sandbox, script| {
            pig_command(sandbox, &format!("REGISTER 'picky.py' USING {engine}; {script}"))
        });
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn so_do_functions_in_java_and_on_jython() {
    check_each_row_is_seen_once("shop.Picky\\$Echo", java::command);
    check_each_row_is_seen_once("echo", |sandbox, script| {
        java::command(sandbox, &format!("REGISTER 'jython.py' USING jython; {script}"))
    });
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_classs_error_handler_decides_whether_a_bad_row_ends_the_job() {
    for statement in [
        "STORE (LOAD 'in' USING shop.Picky\\$Storage()) INTO 'out';",
        "STORE (LOAD 'in') INTO 'out' USING shop.Picky\\$Storage();",
    ] {
        let sandbox = Sandbox::with("in", numbers(100));
        let with_threshold = |threshold: &str| {
            format!(
                "SET pig.error-handling.enabled true; SET pig.error-handling.error.threshold '{threshold}'; {statement}"
            )
        };
        java::run(&sandbox, statement).fails_with(&["no 10"]);
        java::run(&sandbox, &with_threshold("0.05")).fails_with(&["Exceeded the error rate", "no 10"]);

        let (run, report) = run_on_record(&sandbox, java::command(&sandbox, &with_threshold("0.2f")));
        assert!(run.stderr.contains("stored 90 rows"), "{}", run.stderr);
        assert_eq!(sandbox.stored("out").lines().count(), 90);
        assert_eq!([&report["warnings"][0]["kind"], &report["warnings"][0]["rows"]], [&json!("skipped"), &json!(10)]);
    }
}
