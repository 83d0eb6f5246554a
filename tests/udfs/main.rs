//! Tests of the user's own code. Those in `java` need a JDK and Maven, and run with `--include-ignored`.

mod checking;
mod drivers;
mod java;
mod java_storers;
mod jython_answers;
mod libraries;
mod nightly;
mod python;
mod python2;
#[allow(dead_code)]
#[path = "../pig/sandbox.rs"]
mod sandbox;
mod stream;

use std::process::Command;
use std::time::{Duration, Instant};

use sandbox::{PIG, Sandbox};

const STAFF: &str = "staff = LOAD 'data/staff.tsv' AS (id:int, name:chararray, dept:int, age:int);";

/// Rows of every type, with the values that an exchange could spoil.
const EVERY_TYPE: &str = "all_types = LOAD 'types.tsv' AS (b:boolean, i:int, l:long, f:float, d:double, s:chararray, raw, \
     moment:datetime, big:biginteger, exact:bigdecimal, t:(n:int, inner_bag:{(s:chararray)}), rows:{(n:long, m:map[double])}, \
     m:map[]);";
const EVERY_TYPE_ROWS: &str = "\
true\t-2147483648\t9223372036854775807\t0.1\t-0.0\tZoë 🐖\ta\0b\t2021-03-04T05:06:07.089+05:30\t-123456789012345678901234567890\t1.50\t(1,{(a),(b)})\t{(1,[k#0.5]),(,[])}\t[a#1,b#]
false\t7\t7\tInfinity\tNaN\tx\0y\t\t1969-12-31T23:59:59.999Z\t7\t1E+30\t(,{})\t{}\t[]
\t\t\t\t\t\t\t\t\t\t\t\t
";

fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "still not so: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// `command` runs a script whose child writes a line of process ids to `pids` and then waits.
fn children_end_with_pig(sandbox: &Sandbox, mut command: Command, signal: &str) {
    let mut pig = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let pids = || std::fs::read_to_string(sandbox.path("pids")).unwrap_or_default();
    wait_until("the child has started", || pids().ends_with('\n'));
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", pig.id())]).status().unwrap().success());
    assert!(!pig.wait().unwrap().success());
    for pid in pids().split_whitespace() {
        let state =
            || String::from_utf8(Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout).unwrap();
        wait_until("the child has ended", || state().trim().is_empty() || state().trim().starts_with('Z'));
    }
    assert!(!sandbox.path("out").exists());
}

fn pig_command(sandbox: &Sandbox, script: &str) -> Command {
    sandbox.write("script.pig", script);
    let mut command = sandbox.command_for(PIG);
    command.arg("script.pig").env_remove("PIG_HOME").env_remove("PIG_CLASSPATH").env_remove("XDG_DATA_HOME");
    command
}
