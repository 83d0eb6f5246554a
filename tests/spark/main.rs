//! `-x spark`. The tests that need a cluster are ignored here, and `scripts/spark/test.py` runs them.

#[allow(dead_code)]
#[path = "../pig/cases.rs"]
mod cases;
#[allow(dead_code)]
#[path = "../pig/sandbox.rs"]
mod sandbox;

use std::os::unix::fs::PermissionsExt;

use sandbox::{PIG, Run, Sandbox};

const SCRIPT: &str = "a = LOAD 'a.txt'; STORE a INTO 'out';";

/// A few rows then make several tasks of several splits, and every shuffle has three partitions.
const SPREAD_OUT: &[&str] = &[
    "-Dpig.exec.split.size=48",
    "-Dpig.maxCombinedSplitSize=128",
    "-Dspark.default.parallelism=3",
    "-Dpig.exec.small.input=0",
];

/// Words in the names of the cases that expect one task, one part file, or rows sorted by key.
const FOR_SMALL_INPUT: &[&str] = &[
    "uniqueid",
    "random_with_seed",
    "group/key_order",
    "excel_store_header",
    "fixed_width_storer",
    "command_runs_once",
    "stop_reading_early",
];

/// `CASE=join/` runs only the cases so named, and `EVERY=10` every tenth of those.
#[test]
#[ignore = "it needs Spark"]
fn conformance_cases() {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let every = std::env::var("EVERY").map_or(1, |every| every.parse().unwrap());
    let (mut cases, mut failures) = (cases::all_cases(), Vec::new());
    cases.retain(|case| case.name.contains(&wanted));
    assert!(!cases.is_empty());
    for (index, case) in cases.iter().step_by(every).enumerate() {
        let needs_small_input = FOR_SMALL_INPUT.iter().any(|word| case.name.contains(word));
        let sizes = if needs_small_input { &[] } else { SPREAD_OUT };
        // Without a budget everything spills, and no JOIN is broadcast.
        let budget: &[&str] = if index % 2 == 0 { &[] } else { &["-Dpig.memory.limit=0"] };
        let outcome = case.run(&[&["-x", "spark"], sizes, budget].concat());
        println!("{}: {}", case.name, outcome.as_ref().err().map_or("ok", String::as_str));
        failures.extend(outcome.err().map(|_| &case.name));
    }
    assert!(failures.is_empty(), "these cases differ: {failures:?}");
}

/// Runs `SCRIPT` with the sandbox as SPARK_HOME.
fn run_with_spark_submit(program: &str, options: &[&str]) -> (Sandbox, Run) {
    let sandbox = Sandbox::with("a.txt", "1\n");
    sandbox.write("bin/spark-submit", format!("#!/bin/sh\n{program}\n"));
    std::fs::set_permissions(sandbox.path("bin/spark-submit"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = sandbox.command_for(PIG);
    command.env("SPARK_HOME", sandbox.path("")).env("SPARK_MASTER", "yarn-client").env("TMPDIR", sandbox.path(""));
    let run = command.args(["-x", "spark"]).args(options).args(["-e", SCRIPT]).output().unwrap().into();
    (sandbox, run)
}

#[test]
fn without_spark_the_message_says_how_to_get_it() {
    let sandbox = Sandbox::with("a.txt", "1\n");
    let mut command = sandbox.command_for(PIG);
    command.env_remove("SPARK_HOME").env("PATH", "").args(["-x", "spark", "-e", SCRIPT]);
    Run::from(command.output().unwrap()).fails_with(&["needs `spark-submit`", "SPARK_HOME", "pip install pyspark"]);
    Run::from(command.env("SPARK_HOME", "/nowhere").output().unwrap()).fails_with(&["/nowhere", "pip install pyspark"]);
    assert_eq!(sandbox.list(""), ["a.txt", "data"]);
}

#[test]
fn spark_submit_gets_the_master_and_its_own_settings_but_no_secret() {
    let options = [
        "-Dspark.driver.memory=2g",
        "-Dspark.driver.extraClassPath=a b;$c",
        "-Dspark.hadoop.fs.s3a.secret.key=hidden",
        "-Dspark.driver.log.password=hidden",
        "-Dspark.executorEnv.KEY=hidden",
        "-Djob.name=nightly",
    ];
    let (sandbox, _) = run_with_spark_submit("printf '%s\\n' \"$@\" > arguments", &options);
    let arguments = sandbox.read("arguments");
    for expected in ["spark.master=yarn", "spark.driver.memory=2g", "spark.driver.extraClassPath=a b;$c", "nightly"] {
        assert!(arguments.lines().any(|argument| argument == expected), "{expected} is not in {arguments}");
    }
    assert!(!arguments.contains("hidden"), "{arguments}");

    let (sandbox, _) = run_with_spark_submit("echo \"$@\" > arguments", &["-Dspark.master=local[2]"]);
    assert!(sandbox.read("arguments").contains("spark.master=local[2] "));
}

#[test]
fn when_spark_cannot_start_its_reason_is_shown_without_the_stack() {
    let program = "echo 'Exception in thread \"main\" org.example.Refusal: no such queue'; printf '\\tat org.example.A\\n'; exit 1";
    let (sandbox, run) = run_with_spark_submit(program, &[]);
    let run = run.fails_with(&["Spark has stopped", "no such queue", "spark.log"]);
    assert!(!run.stderr.contains("org.example.A"));
    assert!(!sandbox.path("out").exists());
}

#[test]
fn wrong_settings_are_refused_before_spark_starts() {
    for (setting, word) in
        [("-Dspark.submit.deployMode=cluster", "must be client"), ("-Dpig.maxCombinedSplitSize=0", "from 1 up")]
    {
        let (sandbox, run) = run_with_spark_submit("touch started", &[setting]);
        run.fails_with(&[word]);
        assert!(!sandbox.path("started").exists());
    }
}
