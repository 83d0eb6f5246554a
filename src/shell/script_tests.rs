//! `pig test`: runs scripts on the rows that `.pigtest` files give, and compares their aliases with what they expect.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::ArgMatches;

use crate::Session;
use crate::syntax::{Diagnostic, Span, read_text_file};
use crate::teach::{ScriptTest, TestFailure, Verdict, difference, junit_report};

const ENDING: &str = "pigtest";
const MOST_COMPARED_ROWS: usize = 1_000_000;

/// Returns whether every test passed. `arguments` are pig's own, and `options` those of `pig test`.
pub fn run(arguments: &ArgMatches, options: &ArgMatches) -> Result<bool> {
    let mut verdicts = Vec::new();
    for file in test_files(options)? {
        // A file's tests are counted when the first of them is run.
        for number in 0.. {
            let (verdict, test_count) = run_test(arguments, &file, number);
            print_verdict(&verdict);
            verdicts.push(verdict);

            if number + 1 >= test_count {
                break;
            }
        }
    }

    let failed = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
    print(format!("{} passed, {failed} failed", verdicts.len() - failed));

    if let Some(report) = options.get_one::<String>("junit") {
        std::fs::write(report, junit_report(&verdicts)).with_context(|| format!("cannot write {report}"))?;
    }
    Ok(failed == 0)
}

/// If the reader has left, the exit code and the report still tell the outcome.
fn print(line: String) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn print_verdict(verdict: &Verdict) {
    let separator = if verdict.name.is_empty() { "" } else { ": " };
    let title = format!("{}{separator}{}", verdict.file, verdict.name);

    match &verdict.failure {
        Some(failure) => print(format!("FAIL {title}\n{}\n", failure.report())),
        None => print(format!("ok   {title}")),
    }
}

fn test_files(options: &ArgMatches) -> Result<Vec<PathBuf>> {
    let is_test = |file: &Path| file.extension().is_some_and(|ending| ending == ENDING);

    let mut files = Vec::new();
    for path in super::values(options, "path") {
        files.extend(super::folders::files_at(Path::new(path), ".pigtest", is_test)?);
    }
    Ok(files)
}

/// Runs one of a file's tests in a session of its own. Also returns how many the file has.
fn run_test(arguments: &ArgMatches, file: &Path, number: usize) -> (Verdict, usize) {
    let started = Instant::now();
    let mut session = Session::new();
    let shown = file.strip_prefix(".").unwrap_or(file).display().to_string();

    let tests = read_text_file(file).and_then(|text| ScriptTest::parse_all(&session.sources.add(&shown, &text)));
    let (name, test_count) = match &tests {
        Ok(tests) => (tests[number].name.clone(), tests.len()),
        Err(_) => (String::new(), 1),
    };

    let outcome = tests.and_then(|mut tests| {
        super::configure(&mut session, arguments)?;
        session.set_folder(file.parent().unwrap_or(file));
        differences(&mut session, tests.swap_remove(number))
    });
    let failure = match outcome {
        Ok(reports) if reports.is_empty() => None,
        Ok(reports) => Some(TestFailure::WrongRows(reports.join("\n"))),
        Err(error) => {
            let error = error.downcast().unwrap_or_else(|error| session.setup_error(error));
            Some(TestFailure::CouldNotRun(error.to_string()))
        }
    };

    (Verdict { file: shown, name, time: started.elapsed(), failure }, test_count)
}

/// A report for each alias whose rows are not as the test expects.
fn differences(session: &mut Session, test: ScriptTest) -> Result<Vec<String>> {
    for (name, value) in &test.parameters {
        session.set_parameter(name, value);
    }
    for (key, value) in &test.settings {
        session.set(key, value)?;
    }
    session.aliases.stand_ins = test.given;
    session.run_file(test.script.unwrap_or_default())?;

    // A stand-in is taken away when its alias is assigned.
    if let Some((alias, unused)) = session.aliases.stand_ins.first() {
        bail!(no_such_alias(session, alias, unused.span));
    }
    if let Some(unknown) = test.expected.iter().find(|rows| !session.aliases.relations.contains_key(&rows.alias)) {
        bail!(no_such_alias(session, &unknown.alias, unknown.span));
    }

    let mut reports = Vec::new();
    for expected in &test.expected {
        let rows = session.lines(&expected.alias, MOST_COMPARED_ROWS)?;
        if let Some(found) = difference(&expected.rows, &rows, expected.is_ordered) {
            let place = session.sources.file_and_line(expected.span).unwrap_or_default();
            reports.push(format!("{place}: `{}` is not as expected\n{found}", expected.alias));
        }
    }

    if !reports.is_empty() {
        reports.extend(session.skipped_command_notes().iter().map(|note| format!("note: {note}")));
    }
    Ok(reports)
}

fn no_such_alias(session: &Session, alias: &str, span: Span) -> Diagnostic {
    let known = session.aliases.relations.keys().map(String::as_str);
    Diagnostic::new(span, format!("the script has no alias `{alias}`")).suggest(alias, known)
}
