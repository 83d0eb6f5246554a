//! The hidden folders of killed runs.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::SystemTime;

use crate::sandbox::{PIG, Sandbox};

const LATER_RUN: &str = "A = LOAD 'data/staff.tsv'; STORE A INTO 'later' USING PigStorage('-overwrite');";
/// More than is read of a pipe before the job starts.
const LINE_COUNT: usize = 200_000;

fn hidden(sandbox: &Sandbox) -> Vec<String> {
    sandbox.list("").into_iter().filter(|name| name.starts_with("._")).collect()
}

/// A run that has made its hidden folder, and waits for the rest of its standard input.
fn stalled_run(sandbox: &Sandbox, store: &str) -> Child {
    let hidden_before = hidden(sandbox);
    let script = format!("A = LOAD '-'; STORE A INTO {store};");
    let mut child =
        sandbox.command_for(PIG).args(["-e", &script]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

    child.stdin.as_mut().unwrap().write_all("a row\n".repeat(LINE_COUNT).as_bytes()).unwrap();
    while hidden(sandbox).iter().all(|name| hidden_before.contains(name)) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_later_run_removes_the_folders_of_the_dead_and_not_of_the_living() {
    let sandbox = Sandbox::new();
    let mut living = stalled_run(&sandbox, "'living'");
    let of_the_living = hidden(&sandbox);

    let doomed = ["'new/folder'", "'file.csv' USING AutoStorage()"].map(|store| stalled_run(&sandbox, store));
    doomed.into_iter().for_each(kill);
    assert_eq!(hidden(&sandbox).len(), 3);

    sandbox.run(LATER_RUN).output();
    assert_eq!(hidden(&sandbox), of_the_living);

    assert!(living.wait().unwrap().success());
    assert_eq!(sandbox.stored("living").lines().count(), LINE_COUNT);
    assert_eq!(sandbox.list(""), ["data", "later", "living", "script.pig"]);
}

#[test]
fn what_is_not_surely_a_dead_runs_own_work_stays() {
    let sandbox = Sandbox::new();
    kill(stalled_run(&sandbox, "'out'"));
    let name = hidden(&sandbox).remove(0);
    let [_, machine, _, byte] = name.split('_').collect::<Vec<_>>()[..] else { panic!("{name}") };

    let long_ago = SystemTime::UNIX_EPOCH;
    let mut kept = Vec::new();
    for (name, modified) in [
        (format!("._temporary-another_machine_{byte}"), long_ago),
        // Its lock may be on another mount, and the machine has not been restarted since.
        (format!("._{machine}_elsewhere_{byte}"), SystemTime::now()),
        ("._temporary-5f0c1e9a8d41b7c2".to_owned(), long_ago),
        ("._replaced-5f0c1e9a8d41b7c2-later".to_owned(), long_ago),
    ] {
        fs::create_dir(sandbox.path(&name)).unwrap();
        File::open(sandbox.path(&name)).unwrap().set_modified(modified).unwrap();
        kept.push(name);
    }
    kept.sort();

    sandbox.run(LATER_RUN).output();
    assert_eq!(hidden(&sandbox), kept);
}
