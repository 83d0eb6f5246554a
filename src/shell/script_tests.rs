//! `pig test`: runs the tests in `.pigtest` files, each in a session and a scratch tree of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use tempfile::TempDir;

use super::{FAILED_TEST, INTERRUPTED, SUCCESS, folders, process, python, say};
use crate::Session;
use crate::api::TestSetup;
use crate::syntax::{Sources, read_text_file};
use crate::teach::{Observation, Outcome, Reader, ScriptTest, TestFailure, Verdict, junit_report};
use crate::tools::format::Language;

const ENDING: &str = "pigtest";
const REAL_TABLES_WARNING: &str = "warning: this test reads the real catalog, so the script's `sql` statements are not run; \
    give it a `table` line for each table that the script does not create";

/// A `.pigtest` file that has been read.
pub struct TestFile {
    /// Stands for the file in reports.
    pub name: String,
    pub text: String,
    /// With its links resolved.
    pub folder: PathBuf,
    pub tests: Vec<ScriptTest>,
    /// The file is the first of them, as it must be in any session that runs one of its tests.
    pub sources: Sources,
}

impl TestFile {
    /// Fails with the report of the file's first mistake.
    pub fn read(path: &Path) -> Result<TestFile> {
        let text = read_text_file(path)?;
        let folder = std::path::absolute(path)?.parent().context("a file is in a folder")?.canonicalize()?;
        TestFile::parse(shown(path), text, folder)
    }

    pub fn parse(name: String, text: String, folder: PathBuf) -> Result<TestFile> {
        let mut session = Session::new();
        let tests = ScriptTest::parse_all(&session.sources.add(&name, &text));
        let tests = tests.map_err(|error| session.setup_error(error))?;

        Ok(TestFile { name, text, folder, tests, sources: std::mem::take(&mut session.sources) })
    }

    /// Makes a new session ready for one of the tests.
    pub fn add_to(&self, session: &mut Session) {
        session.sources.add(&self.name, &self.text);
    }

    /// For a script that may read real files.
    pub fn setup<'a>(&'a self, scratch: &'a Path, script: &'a Path) -> TestSetup<'a> {
        let is_hiveql = Language::of_file(script) == Some(Language::HiveQl);
        let folder = &self.folder;
        TestSetup {
            scratch,
            folder,
            script,
            is_hiveql,
            is_graded: false,
            copied_files: None,
            is_data: &|_| true,
            reads_real_tables: false,
        }
    }
}

pub fn is_test_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == ENDING)
}

pub fn test_files_at(path: &Path) -> Result<Vec<PathBuf>> {
    folders::files_at(path, ".pigtest", is_test_file)
}

/// `script` starts from `folder`.
pub fn refuse_driver(folder: &Path, script: &Path) -> Result<()> {
    let is_driver = python::is_driver(&folder.join(script));
    ensure!(!is_driver, "{} is a driver in Python, and a test runs only Pig Latin or HiveQL", script.display());
    Ok(())
}

/// A folder that is removed when this is dropped. Its path has its links resolved.
pub fn scratch_folder() -> Result<TempDir> {
    let made = std::env::temp_dir().canonicalize().and_then(|temporary| TempDir::with_prefix_in("pig-test", temporary));
    made.context("cannot make a temporary folder for the test")
}

/// The whole text of an error, which may or may not be a session's.
pub fn report_of(error: anyhow::Error, session: &Session) -> String {
    error.downcast().unwrap_or_else(|error| session.setup_error(error)).to_string()
}

fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}

/// Returns the exit code. `arguments` are pig's own, and `options` those of `pig test`.
pub fn run(main_session: &Session, arguments: &ArgMatches, options: &ArgMatches) -> Result<u8> {
    let mut paths = Vec::new();
    for path in super::values(options, "path") {
        paths.extend(test_files_at(Path::new(path))?);
    }
    process::handle_signals(main_session)?;

    let mut verdicts = Vec::new();
    for path in paths {
        let file = match TestFile::read(&path) {
            Ok(file) => file,
            Err(error) => {
                let failure = Some(TestFailure::CouldNotRun(report_of(error, main_session)));
                add_verdict(&mut verdicts, &shown(&path), "", Instant::now(), failure);
                continue;
            }
        };

        for test in &file.tests {
            let started = Instant::now();
            let failure = run_test(arguments, &file, test);
            if main_session.monitor.is_cancelled.load(Ordering::Relaxed) {
                say("error: the tests were interrupted");
                return Ok(INTERRUPTED);
            }
            add_verdict(&mut verdicts, &file.name, &test.name, started, failure);
        }
    }

    let failed = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
    print(format!("{} passed, {failed} failed", verdicts.len() - failed));

    if let Some(report) = options.get_one::<String>("junit") {
        std::fs::write(report, junit_report(&verdicts)).with_context(|| format!("cannot write {report}"))?;
    }
    Ok(if failed == 0 { SUCCESS } else { FAILED_TEST })
}

/// If the reader has left, the exit code and the report still tell the outcome.
pub fn print(line: String) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Also prints it.
fn add_verdict(verdicts: &mut Vec<Verdict>, file: &str, name: &str, started: Instant, failure: Option<TestFailure>) {
    let title = if name.is_empty() { file.to_owned() } else { format!("{file}: {name}") };
    match &failure {
        Some(failure) => print(format!("FAIL {title}\n{}\n", failure.report())),
        None => print(format!("ok   {title}")),
    }

    verdicts.push(Verdict { file: file.to_owned(), name: name.to_owned(), time: started.elapsed(), failure });
}

fn run_test(arguments: &ArgMatches, file: &TestFile, test: &ScriptTest) -> Option<TestFailure> {
    let has_rows = |observation: &Observation| matches!(observation.outcome, Outcome::Rows(_));
    let mut session = Session::new();
    let mut observation = observe(&mut session, arguments, file, test, false);

    // A test that declares no table may count on the real ones, as it may on real files.
    if !has_rows(&observation) && session.has_lacked_table() && test.needs_no_files() {
        let on_real_tables = observe(&mut Session::new(), arguments, file, test, true);
        if has_rows(&on_real_tables) {
            say(REAL_TABLES_WARNING);
            observation = on_real_tables;
        }
    }

    if !observation.warnings.is_empty() {
        say(observation.warnings.trim_end());
    }
    test.failure(&observation, &file.sources, Reader::Author)
}

fn observe(
    session: &mut Session,
    arguments: &ArgMatches,
    file: &TestFile,
    test: &ScriptTest,
    reads_real_tables: bool,
) -> Observation {
    file.add_to(session);

    let mut run = || {
        let script = Path::new(test.required_script()?);
        refuse_driver(&file.folder, script)?;
        super::configure(session, arguments)?;
        process::handle_signals(session)?;

        let scratch = scratch_folder()?;
        Ok(session.observe(test, &TestSetup { reads_real_tables, ..file.setup(scratch.path(), script) }))
    };
    run().unwrap_or_else(|error| Observation::could_not_run(report_of(error, session)))
}
