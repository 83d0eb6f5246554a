//! `help`, and that what it says is true.

use std::fs::read_to_string;

use super::assert_fits;
use crate::sandbox::{Sandbox, files_under, project_path};

fn help(topics: &[&str]) -> String {
    Sandbox::new().run(&String::from_iter(topics.iter().map(|topic| format!("help {topic}\n")))).output()
}

#[test]
fn each_operator_has_its_forms_and_an_example_that_runs() {
    let sandbox = Sandbox::with("people.csv", "Ann,41\nBo,7\n");
    sandbox.write("pets.tsv", "Ann\tcat\n");
    let loads = "rows = LOAD 'people.csv' USING PigStorage(',') AS (name:chararray, age:int);
                 pets = LOAD 'pets.tsv' AS (owner:chararray, kind:chararray);";

    let operators = "load filter foreach group cogroup join cross cube order rank distinct limit sample union split \
                     stream assert store define sql";
    for operator in operators.split_whitespace() {
        let page = help(&[operator]);
        let (forms, example) = page.split_once("For example:\n").unwrap();

        assert!(forms.trim_start().to_lowercase().starts_with(operator), "{page}");
        sandbox.run(&format!("{loads}\n{example}\nDUMP @;")).output();
    }
}

#[test]
fn every_loader_and_storer_is_listed_with_an_example_that_is_valid() {
    let sandbox = Sandbox::new();
    let load = "rows = LOAD 'people' AS (name:chararray, age:int);";

    for (role, statement) in
        [("loaders", "a = LOAD 'x' USING Nothing();"), ("storers", "STORE rows INTO 'x' USING Nothing();")]
    {
        let refusal = sandbox.run(&format!("{load} {statement}")).stderr;
        let names = refusal.split_once(&format!("the {role} are ")).unwrap().1.lines().next().unwrap();
        let list = help(&[role]);

        for name in names.split(", ") {
            assert!(list.contains(&format!("  {name} ")), "`help {role}` lacks {name}");
            let page = help(&[name]);
            let store = page.lines().find(|line| line.starts_with("  STORE rows")).filter(|_| role == "storers");
            assert!(store.is_some() || page.contains("rows = LOAD"), "{page}");

            if let Some(store) = store {
                let run = Sandbox::with("people", "Ann\t41\nBo\t7\n").run(&format!("{load}\n{store}"));
                assert!(run.stderr.contains("stored 2 rows"), "{}", run.stderr);
            }
        }
    }
    assert!(help(&["autostorage"]).contains("STORE rows INTO 'report.csv' USING AutoStorage();"));
}

#[test]
fn every_setting_in_a_table_of_the_docs_is_known() {
    let settings = help(&["settings"]);
    let mut count = 0;

    for page in files_under(&project_path("docs")).iter().filter_map(|file| read_to_string(file).ok()) {
        let tables =
            page.split("\n\n").filter(|block| block.starts_with("| setting") || block.starts_with("| key | default"));
        for key in tables.flat_map(str::lines).filter_map(|row| row.strip_prefix("| `")?.split('`').next()) {
            assert!(settings.contains(key), "add the page with `{key}` to those that `help` reads");
            count += 1;
        }
    }
    assert!(count > 30);

    let memory = help(&["pig.memory.limit"]);
    assert!(memory.contains("spill") && memory.contains("(default:") && !memory.contains("pig.temp.dir"), "{memory}");
    assert!(!settings.contains("](") && !settings.contains("`pig."), "{settings}");
}

#[test]
fn the_date_patterns_write_what_the_table_shows() {
    let page = read_to_string(project_path("docs/language.md")).unwrap();
    let table = page.split("\n\n").find(|block| block.starts_with("| letters")).unwrap();
    let quoted = |cell: &'_ str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(str::to_owned));

    let cells =
        |at: usize| Vec::from_iter(table.lines().skip(2).flat_map(|row| quoted(row.split('|').nth(at).unwrap())));
    let script = format!(
        "SET pig.datetime.default.tz 'Europe/Paris'; a = LOAD 'in' AS (day:datetime);
         DUMP (FOREACH a GENERATE ToString(day, '{}'));",
        cells(1).join(" ")
    );

    let written = Sandbox::with("in", "2020-01-31T17:05:09.250").run(&script).output();
    assert_eq!(written, format!("({})\n", cells(3).join(" ")));
    assert!(help(&["dates"]).contains("the weekday's name"));
}

#[test]
fn lists_fit_the_screen_and_a_slip_gets_a_suggestion() {
    assert_fits(&help(&["", "operators", "functions", "loaders", "storers", "dates", "chart"]), 80);
    assert!(help(&["functions"]).contains("MEDIAN"));
    assert!(help(&["Distinct"]).starts_with("Distinct("));

    Sandbox::new().run("help PigStorge").fails_with(&["did you mean `PigStorage`?"]);
}
