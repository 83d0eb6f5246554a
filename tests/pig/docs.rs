//! The docs and the example say what the program does.

use std::fs;
use std::path::Path;

use crate::sandbox::{PIG, Run, Sandbox, files_under, project_path};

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
    assert!(sandbox.pig(&["test", "examples"]).output().ends_with("4 passed, 0 failed\n"));
    let manual = fs::read_to_string(project_path("docs/testing.md")).unwrap();
    assert!(manual.contains(&sandbox.read("examples/bids.pigtest")));
}

/// A page's `pig` blocks run as one script, and its `output` blocks are what that prints.
#[test]
fn the_scripts_in_the_docs_print_what_they_show() {
    for page in ["README.md", "docs/any-file.md", "docs/first-steps.md", "docs/language.md", "docs/teaching.md"] {
        let text = fs::read_to_string(project_path(page)).unwrap();
        let blocks = |kind: &str| {
            text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(kind)).collect::<String>()
        };
        assert_ne!(blocks("output\n"), "");
        assert_eq!(with_examples().run(&blocks("pig\n")).output(), blocks("output\n"), "in {page}");
    }
}

/// Those that need Java or Spark are run by the tests of those, and the others' commands by `scripts/`.
#[test]
fn the_pig_commands_in_the_docs_succeed() {
    let sandbox = with_examples();
    sandbox.write("script.pig", "bids = LOAD 'examples/bids'; DUMP bids;");
    sandbox.write("job.params", "OUT=out\n");
    let (mut count, mut path) = (0, Path::new(PIG).parent().unwrap().as_os_str().to_owned());
    path.push(":/usr/bin:/bin");
    for page in ["README.md", "docs/command-line.md", "docs/hive.md", "docs/teaching.md", "docs/testing.md"] {
        let text = fs::read_to_string(project_path(page)).unwrap();
        let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
        let commands = blocks.flat_map(str::lines).map(|line| line.replace("cargo run --release --", "pig"));
        for command in commands.filter(|command| command.starts_with("pig")) {
            Run::from(sandbox.command_for("bash").env("PATH", &path).args(["-c", &command]).output().unwrap()).output();
            count += 1;
        }
    }
    assert!(count >= 9);
}

#[test]
fn the_folders_are_those_of_the_architecture_and_import_only_from_above() {
    let page = fs::read_to_string(project_path("docs/architecture.md")).unwrap();
    let order: Vec<&str> =
        page.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("/` |")?.0)).collect();
    for file in files_under(&project_path("src")) {
        let Some(folder) = file.strip_prefix(project_path("src")).unwrap().parent().unwrap().iter().next() else {
            continue;
        };
        let place = order.iter().position(|listed| *listed == folder).expect("the page lists every folder");
        let text = fs::read_to_string(&file).unwrap();
        let later = order[place + 1..].iter().find(|later| text.contains(&format!("crate::{later}")));
        assert_eq!(later, None, "in {}", file.display());
    }
}
