//! The tests, grouped by the script that they are about, and tried on its solution before any student's.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::is_data;
use super::limits::Limits;
use super::submissions::Scripts;
use super::worker::{Job, TestsToRun};
use crate::api::TestSetup;
use crate::shell::folders::visible_entries;
use crate::shell::process;
use crate::shell::script_tests::{TestFile, scratch_folder};
use crate::syntax::{Diagnostic, Span, read_text_file};
use crate::teach::{Mark, Question, Reader, ScriptTest, without_expectations};
use crate::tools::format::Language;
use crate::{Permissions, Session};

/// The tests that have the same `script`.
pub struct Exercise<'a> {
    /// The name of that script's file, if they name one.
    pub script_name: Option<String>,
    /// That script, if it exists.
    pub solution: Option<PathBuf>,
    tests: Vec<(&'a TestFile, &'a ScriptTest)>,
    /// The same tests, as a student's process gets them.
    to_run: Vec<TestsToRun>,
}

/// In the order of their first tests.
pub fn exercises(files: &[TestFile]) -> Result<Vec<Exercise<'_>>> {
    let mut exercises: IndexMap<Option<PathBuf>, Exercise> = IndexMap::new();

    for file in files {
        for number in 0..file.tests.len() {
            let script = file.tests[number].script.as_ref().map(|script| file.folder.join(script));
            let solution = script.as_ref().and_then(|script| script.canonicalize().ok());
            let name = script.as_ref().and_then(|script| script.file_name());

            let exercise = exercises.entry(solution.clone().or(script.clone())).or_insert_with(|| Exercise {
                script_name: name.map(|name| name.to_string_lossy().into_owned()),
                solution,
                tests: Vec::new(),
                to_run: Vec::new(),
            });
            exercise.add(file, number)?;
        }
    }
    Ok(exercises.into_values().collect())
}

impl<'a> Exercise<'a> {
    fn add(&mut self, file: &'a TestFile, number: usize) -> Result<()> {
        let test = &file.tests[number];
        for source in test.inputs.values().filter_map(|input| input.source.as_ref()) {
            if let Err(cause) = file.folder.join(source).metadata() {
                bail!("{}: cannot read the input {source}: {cause}", file.name);
            }
        }

        let inputs = match &self.solution {
            Some(solution) => inputs_of(solution, file, test)?,
            None => Vec::new(),
        };
        self.tests.push((file, test));

        match self.to_run.last_mut().filter(|last| last.name == file.name) {
            Some(last) => last.tests.push((number, inputs)),
            None => self.to_run.push(TestsToRun {
                name: file.name.clone(),
                text: without_expectations(&file.text),
                folder: file.folder.clone(),
                tests: vec![(number, inputs)],
            }),
        }
        Ok(())
    }

    /// `names_files` is for a set of tests from several files, whose names may be the same.
    pub fn questions(&self, names_files: bool) -> impl Iterator<Item = Question> {
        self.tests.iter().map(move |(file, test)| {
            let stem = Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
            let title = match test.name.as_str() {
                "" => stem.into_owned(),
                name if names_files => format!("{stem}: {name}"),
                name => name.to_owned(),
            };
            Question { title, points: test.points }
        })
    }

    /// A mark for each test, all with the same remark.
    pub fn refusal(&self, remark: &str) -> Vec<Mark> {
        self.tests.iter().map(|_| Mark::with_remark(remark)).collect()
    }

    /// Runs the tests on one of the scripts, in a process of its own.
    pub fn mark(&self, scripts: &Scripts, main_script: &str, run: &Conditions, reader: Reader) -> Result<Vec<Mark>> {
        let job = Job {
            scripts: scripts.0.clone(),
            main_script: main_script.to_owned(),
            files: self.to_run.clone(),
            limits: run.limits.clone(),
        };
        let findings = job.run(run.is_cancelled)?;

        let mut observations = findings.observations.into_iter();
        let mark = |(file, test): &(&TestFile, &ScriptTest)| match observations.next() {
            Some(observation) => {
                let failure = test.failure(&observation, &file.sources, reader);
                Mark { failure, warnings: observation.warnings, remark: None }
            }
            None => Mark::with_remark(&findings.ending),
        };
        Ok(self.tests.iter().map(mark).collect())
    }

    /// Grades the solution as a submission. If that cannot pass, the fault is with the tests or the limits.
    pub fn check_solution(&self, run: &Conditions) -> Result<()> {
        let Some(solution) = &self.solution else { return Ok(()) };
        let name = solution.file_name().unwrap_or_default().to_string_lossy();

        let marks = self.mark(&scripts_beside(solution)?, &name, run, Reader::Author)?;
        for (question, mark) in self.questions(true).zip(marks) {
            let Some(failure) = mark.failure else { continue };

            let message = format!("the solution {name} fails the test `{}`, so nothing was graded", question.title);
            let error = Diagnostic::new(Span::default(), message).note(failure.report());
            bail!(error.note("it was run as a submission is: with no command, no code, and only the test's inputs"));
        }
        Ok(())
    }
}

/// What is the same for every run of a script.
pub struct Conditions<'a> {
    pub limits: &'a Limits,
    pub is_cancelled: &'a AtomicBool,
}

/// The real files that the solution's LOADs match in this test. Only those are copied for a student's script.
fn inputs_of(solution: &Path, file: &TestFile, test: &ScriptTest) -> Result<Vec<PathBuf>> {
    let mut session = Session::new();
    session.set_permissions(Permissions::none().allow_reading("/")?);
    file.add_to(&mut session);
    process::handle_signals(&session)?;

    // `check_solution` tells whether it passes.
    let scratch = scratch_folder()?;
    session.observe(test, &TestSetup { is_graded: true, ..file.setup(scratch.path(), solution) });

    let mut inputs = session.real_inputs();
    inputs.retain(|input| input.canonicalize().is_ok_and(|real| is_data(&real) && real != solution));
    inputs.sort();
    inputs.dedup();
    Ok(inputs)
}

/// The solution, and the scripts in its folder, which it may import.
fn scripts_beside(solution: &Path) -> Result<Scripts> {
    let mut scripts = Vec::new();

    for entry in visible_entries(solution.parent().unwrap_or(solution))? {
        let path = entry.path();
        if path == solution || Language::of_file(&path).is_some() && path.is_file() {
            scripts.push((entry.file_name().to_string_lossy().into_owned(), read_text_file(&path)?));
        }
    }
    Ok(Scripts(scripts))
}
