//! `--report`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{LOAD_SALES, SALES, report_in};
use crate::sandbox::{PIG, Sandbox, TINY_MEMORY};

const REPORT: [&str; 2] = ["--report", "run.json"];

#[test]
fn a_report_tells_what_was_read_written_and_warned_of() {
    let sandbox = Sandbox::with("sales", SALES);
    sandbox.write("days/a", "2024-01-05\n");
    sandbox.write("days/b", "2024-01-07\n");
    let script = format!(
        "{LOAD_SALES}days = LOAD 'days' AS (day:chararray);
        STORE (FOREACH (JOIN sales BY day, days BY day) GENERATE amount) INTO 'joined';
        STORE days INTO 'copy';
        DUMP (LOAD 'joined');"
    );
    sandbox.run_with(&REPORT, &script).output();

    let report = report_in(&sandbox);
    assert_eq!(
        [&report["version"], &report["status"], &report["exit_code"]],
        [&json!(1), &json!("succeeded"), &json!(0)]
    );
    let time = |name: &str| report[name].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time("started") <= time("ended"));

    let inputs = json!([
        {"kind": "path", "name": "sales", "place": "script.pig:1", "files": 1, "bytes": SALES.len(), "rows": 4},
        {"kind": "path", "name": "days", "place": "script.pig:2", "files": 2, "bytes": 22, "rows": 2},
    ]);
    let outputs = json!([
        {"kind": "path", "name": "joined", "place": "script.pig:3", "inputs": ["sales", "days"], "bytes": 4, "rows": 2},
        {"kind": "path", "name": "copy", "place": "script.pig:4", "inputs": ["days"], "bytes": 22, "rows": 2},
    ]);
    assert_eq!(report["jobs"][0]["inputs"], inputs);
    assert_eq!(report["jobs"][0]["outputs"], outputs);
    assert_eq!(report["jobs"][1]["outputs"][0]["kind"], "result");
    assert_eq!(report["totals"]["rows_written"], 6);

    let warning = json!({
        "kind": "cast", "message": "1 row gave null because `amount` is not an int", "place": "script.pig:1",
        "job": 1, "rows": 1, "file": "sales", "line": 2,
    });
    assert_eq!(report["warnings"], json!([warning]));
}

#[test]
fn warnings_have_their_kinds_and_spilling_is_told() {
    let sandbox = Sandbox::with("in", "9\t1.5\t0\n10\t2\t1\n11\t2\t1\textra\n");
    sandbox.write("empty/_SUCCESS", "");
    let script = "SET pig.exec.thread 1; a = LOAD 'in' AS (raw, n:int, d:int); DUMP (LOAD 'empty');
        b = FOREACH (ORDER a BY raw) GENERATE n / d, n * 2147483647, 'a\\tb'; STORE b INTO 'out';";
    sandbox.run_with(&[&REPORT, TINY_MEMORY].concat(), script).output();

    let report = report_in(&sandbox);
    let mut kinds: Vec<&str> =
        report["warnings"].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    let expected = "division_by_zero fraction input missing_input output overflow script text_order";
    assert_eq!(kinds.join(" "), expected);
    assert!(report["jobs"][1]["spilled_bytes"].as_u64().unwrap() > 0);
}

#[test]
fn every_failure_has_its_report() {
    let sandbox = Sandbox::with("sales", SALES);
    let failed = |options: &[&str], statements: &str| {
        let run = sandbox.run_with(&[&REPORT, options].concat(), &format!("{LOAD_SALES}{statements}"));
        let report = report_in(&sandbox);
        assert_eq!([&report["status"], &report["exit_code"]], [&json!("failed"), &json!(run.code)]);
        assert!(run.stderr.contains(report["errors"][0]["message"].as_str().unwrap()), "{report}");
        report
    };

    assert_eq!(failed(&[], "DUMP nothing;")["errors"][0]["place"], "script.pig:2");
    assert_eq!(failed(&["-m", "absent.params"], "")["exit_code"], 4);

    let strict = &failed(&["--strict"], "STORE sales INTO 'out';")["jobs"][0];
    assert_eq!([&strict["inputs"][0]["rows"], &strict["outputs"][0]["rows"]], [&json!(4), &Value::Null]);

    let partial = failed(&[], "STORE sales INTO 'out'; DUMP (LOAD 'absent');");
    assert_eq!([&partial["jobs"][0]["succeeded"], &partial["jobs"][1]["succeeded"]], [true, false]);
    assert_eq!(partial["jobs"][1]["inputs"][0]["name"], "absent");
}

#[test]
fn a_signal_never_leaves_the_last_runs_report() {
    for (signal, status) in [("-TERM", "interrupted"), ("-KILL", "running")] {
        let sandbox = Sandbox::with("run.json", r#"{"status": "succeeded"}"#);
        sandbox
            .write("a.pig", "a = LOAD 'data/staff.tsv'; STORE (STREAM a THROUGH `touch begun; sleep 60`) INTO 'out';");
        let mut pig = sandbox.command_for(PIG).args(REPORT).arg("a.pig").stderr(Stdio::null()).spawn().unwrap();

        let started = Instant::now();
        while !sandbox.path("begun").exists() {
            assert!(started.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(10));
        }
        Command::new("sh").args(["-c", &format!("kill {signal} {}", pig.id())]).status().unwrap();

        assert!(!pig.wait().unwrap().success());
        assert_eq!(report_in(&sandbox)["status"], status);
    }
}

#[test]
fn a_report_holds_no_secret() {
    let sandbox = Sandbox::with("job.params", "DB_PASSWORD = hush-1\n");
    let options = ["-m", "job.params", "-p", "apiKey=hush-2", "-Dmy.token=hush-3", "-Dfs.s3a.secret.key=hush-4"];
    let mapped = ["--map-path", "s3://me:hush-5@bucket=data"];

    for script in [
        "DUMP (LOAD 'in/$DB_PASSWORD/$apiKey/hush-3/hush-4');",
        "DUMP (LOAD 's3://me:hush-5@bucket/staff.tsv');",
        "%declare TOKEN `echo hush-6`\nDUMP (LOAD '$TOKEN');",
        "%declare TOKEN `echo hush-6`\n%declare X `false $TOKEN https://me:hush-7@host/a?password=hush-8`\n",
    ] {
        sandbox.run_with(&[&REPORT[..], &options, &mapped].concat(), script);
        let report = sandbox.read("run.json");
        assert!(report.contains("****") && !report.contains("hush"), "{report}");
    }
}

#[test]
fn a_report_names_tables() {
    let sandbox = Sandbox::new();
    let script = "CREATE TABLE t (n INT) PARTITIONED BY (day STRING);
        INSERT INTO t PARTITION (day='a') VALUES (1), (2); INSERT INTO t PARTITION (day='b') VALUES (3);
        CREATE TABLE u AS SELECT n FROM t WHERE day = 'a'";
    sandbox.pig(&["hive", "--report", "run.json", "-e", script]).output();

    let job = &report_in(&sandbox)["jobs"][2];
    let input = json!({"kind": "table", "name": "default.t", "place": "<-e>:3", "files": 1, "bytes": 4, "rows": 2});
    let output = json!({"kind": "table", "name": "default.u", "place": "<-e>:3", "inputs": ["default.t"], "bytes": 4, "rows": 2});
    assert_eq!([&job["inputs"], &job["outputs"]], [&json!([input]), &json!([output])]);
}

#[test]
fn a_report_that_cannot_be_written_stops_the_run_before_it_starts() {
    let sandbox = Sandbox::new();
    let script = "STORE (LOAD 'data/staff.tsv') INTO 'out';";

    for (path, cause) in [("data", "needs a file"), ("script.pig", "would replace"), ("script.pig/a", "cannot write")] {
        assert_eq!(sandbox.run_with(&["--report", path], script).fails_with(&[cause]).code, Some(4));
        assert_eq!(sandbox.list(""), ["data", "script.pig"]);
        assert_eq!(sandbox.read("script.pig"), script);
    }
}
