//! `pig grade`: runs one set of tests on each student's scripts, and writes their scores and their feedback.
//!
//! ```text
//! tests ─ exercise ─► the tests without their expected rows ─┐
//!                                                            ├─ worker, under limits ─► rows ─► marks
//! students' files ─ submissions ─► scripts ──────────────────┘
//! ```

mod exercise;
mod limits;
mod submissions;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use clap::parser::ValueSource;
use exercise::{Conditions, Exercise};
use limits::Limits;
use rayon::prelude::*;
use submissions::Submission;
pub use worker::{WORKER_OPTION, serve};

use super::script_tests::{TestFile, is_test_file, print, report_of, test_files_at};
use super::{INTERRUPTED, SCRIPT_ERROR, SUCCESS, process, refuse_options_for_scripts, say, values};
use crate::Session;
use crate::storage::{Config, Places, core_count, transfer::real};
use crate::teach::{Gradebook, Mark, Reader};
use crate::tools::format::Language;

const SCORES_FILE: &str = "scores.csv";
const FEEDBACK_FOLDER: &str = "feedback";

pub struct Grading {
    test_files: Vec<PathBuf>,
    submissions: Vec<Submission>,
    output: PathBuf,
    limits: Limits,
    /// How many scripts run at once.
    jobs: usize,
}

/// Whether a file may be shown to a student's script along with the folder that it is in. A test or a script may not.
fn is_data(file: &Path) -> bool {
    !is_test_file(file) && Language::of_file(file).is_none()
}

impl Grading {
    /// `arguments` are pig's own, and `options` those of `pig grade`.
    pub fn new(arguments: &ArgMatches, options: &ArgMatches) -> Result<Grading> {
        for option in ["check", "exectype", "optimizer_off", "no_multiquery"] {
            let is_given = arguments.value_source(option) == Some(ValueSource::CommandLine);
            ensure!(!is_given, "`pig grade` runs every script in the same way, so it does not take --{option}");
        }
        refuse_options_for_scripts(options, "`pig grade` takes parameters and settings from the tests alone")?;
        let [tests, folder, output] =
            ["tests", "submissions", "output"].map(|name| PathBuf::from_iter(values(options, name)));

        let resolved = |path: &Path| std::path::absolute(path).map(|path| real(&path));
        let (real_tests, real_folder, real_output) = (resolved(&tests)?, resolved(&folder)?, resolved(&output)?);
        ensure!(real_tests != real_folder, "the submissions need a folder of their own, apart from the tests");
        ensure!(real_output != real_folder, "the scores need another folder than that of the submissions");

        // A test that a student has handed in does not count.
        let mut test_files = test_files_at(&tests)?;
        if real_folder.starts_with(&real_tests) {
            test_files
                .retain(|file| resolved(file.parent().unwrap_or(file)).is_ok_and(|own| !own.starts_with(&real_folder)));
            ensure!(!test_files.is_empty(), "the only tests under {} are among the submissions", tests.display());
        }

        Ok(Grading {
            test_files,
            submissions: submissions::in_folder(&folder, &[&real_tests, &real_output])?,
            output,
            limits: Limits::from_options(options)?,
            jobs: options.get_one::<u16>("jobs").map_or_else(core_count, |&jobs| jobs.into()),
        })
    }

    /// Returns the exit code, which is that of success however the students have done.
    pub fn run(&self, session: &Session) -> u8 {
        let outcome = self.grade(session).and_then(|gradebook| self.write(&gradebook));
        let Err(error) = outcome else { return SUCCESS };

        if session.monitor.is_cancelled.load(Ordering::Relaxed) {
            say("error: grading was interrupted, and no score was written");
            return INTERRUPTED;
        }
        say(report_of(error, session));
        SCRIPT_ERROR
    }

    fn grade(&self, session: &Session) -> Result<Gradebook> {
        let files = self.test_files.iter().map(|path| TestFile::read(path)).collect::<Result<Vec<_>>>()?;
        process::handle_signals(session)?;
        let run = Conditions { limits: &self.limits, is_cancelled: &session.monitor.is_cancelled };

        let exercises = exercise::exercises(&files)?;
        for exercise in &exercises {
            exercise.check_solution(&run)?;
            if let (Some(name), None) = (&exercise.script_name, &exercise.solution) {
                say(format!("note: there is no solution {name}, so a script gets only the files of `input` lines"));
            }
        }

        // Each thread waits on one process. A slow script must not hold up others, so they are handed out singly.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build()?;
        let submissions = self.submissions.par_iter().with_max_len(1);
        let graded = submissions.map(|submission| Ok((submission.name.clone(), mark(submission, &exercises, &run)?)));
        let students = pool.install(|| graded.collect::<Result<Vec<_>>>())?;

        let questions = exercises.iter().flat_map(|exercise| exercise.questions(files.len() > 1)).collect();
        Ok(Gradebook { questions, students })
    }

    fn write(&self, gradebook: &Gradebook) -> Result<()> {
        let system = Places::new(PathBuf::new(), Config::default()).file_system(&self.output)?;
        let write = |path: &Path, text: String| {
            system.put(&mut text.as_bytes(), path).with_context(|| format!("cannot write {}", path.display()))
        };

        let feedback = self.output.join(FEEDBACK_FOLDER);
        for (name, marks) in &gradebook.students {
            write(&feedback.join(format!("{name}.txt")), gradebook.feedback(name, marks))?;
        }
        let scores = self.output.join(SCORES_FILE);
        write(&scores, gradebook.to_csv())?;

        print(gradebook.summary());
        say(format!("wrote {}, and each student's feedback in {}", scores.display(), feedback.display()));
        Ok(())
    }
}

/// A mark for each test of each exercise.
fn mark(submission: &Submission, exercises: &[Exercise], run: &Conditions) -> Result<Vec<Mark>> {
    let scripts = match submission.scripts() {
        Ok(scripts) => scripts,
        Err(cause) => return Ok(exercises.iter().flat_map(|own| own.refusal(&format!("{cause:#}"))).collect()),
    };
    let names: Vec<&str> = exercises.iter().filter_map(|exercise| exercise.script_name.as_deref()).collect();

    let mut marks = Vec::new();
    for exercise in exercises {
        match scripts.main_script(exercise.script_name.as_deref(), &names) {
            Ok(main_script) => marks.extend(exercise.mark(&scripts, main_script, run, Reader::Student)?),
            Err(cause) => marks.extend(exercise.refusal(&cause.to_string())),
        }
        ensure!(!run.is_cancelled.load(Ordering::Relaxed), "grading was interrupted");
    }
    Ok(marks)
}
