//! The docs and the example say what the program does.

use std::fs;

use crate::sandbox::{Sandbox, project_path};

#[test]
fn the_function_reference_is_current() {
    let path = project_path("docs/functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, tamworth::reference_page()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == tamworth::reference_page(), "run `UPDATE_DOCS=1 cargo test docs`");
}

fn with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");
    sandbox
}

#[test]
fn the_example_adds_up_the_bids_and_can_run_twice() {
    let sandbox = with_examples();
    let bids: String =
        sandbox.list("examples/bids").iter().map(|name| sandbox.read(&format!("examples/bids/{name}"))).collect();
    let total: i64 = bids.lines().map(|line| line.rsplit('\t').next().unwrap().parse::<i64>().unwrap()).sum();
    for _ in 0..2 {
        let output = sandbox.pig(&["examples/bids.pig"]).output();
        assert!(output.ends_with(&format!("({},{total})\n", sandbox.stored("out/bids").lines().count())), "{output}");
    }
}

#[test]
fn the_hive_examples_agree_with_the_report_and_are_those_in_the_manual() {
    let (sandbox, manual) = (with_examples(), fs::read_to_string(project_path("docs/hive.md")).unwrap());
    let report = sandbox.pig(&["examples/bids.pig"]).output();
    for _ in 0..2 {
        let rows = sandbox.pig(&["hive", "examples/bids.sql"]).output();
        assert!(
            report.ends_with(&rows.lines().map(|row| format!("({})\n", row.replace('\t', ","))).collect::<String>()),
            "{rows}"
        );
        assert!(manual.contains(&sandbox.pig(&["examples/bids_by_day.pig"]).output()));
    }
    assert_eq!(sandbox.pig(&["hive", "-e", "SELECT count(*) FROM bids_by_day"]).output(), "18\n");
    let query = manual.split_once("--to-pig -e \"").unwrap().1.split_once('"').unwrap().0;
    assert!(manual.contains(&sandbox.pig(&["hive", "--to-pig", "-e", query]).output()));
    assert!(["examples/bids.sql", "examples/bids_by_day.pig"].iter().all(|file| manual.contains(&sandbox.read(file))));
}

#[test]
fn the_examples_test_passes_and_is_the_one_in_the_manual() {
    let sandbox = with_examples();
    assert!(sandbox.pig(&["test", "examples"]).output().ends_with("2 passed, 0 failed\n"));
    let manual = fs::read_to_string(project_path("docs/teaching.md")).unwrap();
    assert!(manual.contains(&sandbox.read("examples/bids.pigtest")));
}

/// A page's `pig` blocks run as one script, and its `output` blocks are what that prints.
#[test]
fn the_scripts_in_the_docs_print_what_they_show() {
    for page in ["README.md", "docs/language.md", "docs/teaching.md"] {
        let text = fs::read_to_string(project_path(page)).unwrap();
        let blocks = |kind: &str| {
            text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(kind)).collect::<String>()
        };
        assert_ne!(blocks("output\n"), "");
        assert_eq!(with_examples().run(&blocks("pig\n")).output(), blocks("output\n"), "in {page}");
    }
}
