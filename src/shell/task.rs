//! What the command line asks for, and how each such thing is done.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;

use super::check::Checking;
use super::format::Formatting;
use super::grade::Grading;
use super::grunt::{self, Dialect};
use super::learn::Tutor;
use super::python::{self, Driver};
use super::{SUCCESS, hive, log, lsp, process, read_standard_input, say, script_name, script_tests, values};
use crate::api::Mode;
use crate::syntax::read_text_file;
use crate::tools::analysis::Setup;
use crate::{Error, Session};

pub enum Task {
    File(PathBuf),
    Text {
        name: &'static str,
        statements: String,
    },
    Prompt(Option<Tutor>),
    Driver(Driver),
    /// The process that `import tamworth` starts.
    Module,
    LanguageServer(Setup),
    Trace {
        script: PathBuf,
        page: PathBuf,
    },
    Check(Checking),
    /// `pig test`, with its own options.
    Tests(ArgMatches),
    /// `pig hive`, with its own options.
    Hive(ArgMatches),
    Format(Formatting),
    Grade(Grading),
}

impl Task {
    pub fn from_arguments(arguments: &ArgMatches) -> Result<Task> {
        let task = Task::asked_for(arguments)?;

        let has_prompt = match &task {
            Task::Hive(options) => hive::has_prompt(options),
            other => matches!(other, Task::Prompt(_)),
        };
        ensure!(
            !(has_prompt && arguments.get_flag("quiet")),
            "--quiet needs a script, since it would hide a prompt's errors"
        );
        Ok(task)
    }

    fn asked_for(arguments: &ArgMatches) -> Result<Task> {
        let Some((subcommand, options)) = arguments.subcommand() else { return Task::for_pig_latin(arguments) };

        Ok(match subcommand {
            "check" => Task::Check(Checking::new(arguments, options)?),
            "trace" => {
                let path = |name: &str| values(options, name).collect();
                Task::Trace { script: path("script"), page: path("output") }
            }
            "lsp" => Task::LanguageServer(lsp::setup(arguments, options)?),
            "learn" => Task::Prompt(Some(Tutor::new(options)?)),
            "fmt" => Task::Format(Formatting::new(arguments, options)?),
            "grade" => Task::Grade(Grading::new(arguments, options)?),
            "hive" => Task::Hive(options.clone()),
            _ => Task::Tests(options.clone()),
        })
    }

    fn for_pig_latin(arguments: &ArgMatches) -> Result<Task> {
        if arguments.get_flag("serve-module") {
            return Ok(Task::Module);
        }
        if let Some(driver) = Driver::from_arguments(arguments)? {
            return Ok(Task::Driver(driver));
        }
        if arguments.contains_id("execute") {
            let words: Vec<&str> = values(arguments, "execute").collect();
            return Ok(Task::Text { name: "<-e>", statements: words.join(" ") + "\n;" });
        }

        match script_name(arguments) {
            None if std::io::stdin().is_terminal() => Ok(Task::Prompt(None)),
            None | Some("-") => Ok(Task::Text { name: "<stdin>", statements: read_standard_input()? }),
            Some(file) => {
                std::fs::metadata(file).with_context(|| format!("cannot read {file}"))?;
                Ok(Task::File(file.into()))
            }
        }
    }

    fn reads_script_from_standard_input(&self) -> bool {
        match self {
            Task::Text { name, .. } => *name == "<stdin>",
            Task::File(path) => path == Path::new("/dev/stdin") || path == Path::new("/dev/fd/0"),
            _ => false,
        }
    }

    /// Returns the exit code.
    pub fn run(self, session: &mut Session, arguments: &ArgMatches, started: Instant) -> Result<u8, Error> {
        session.places.config.pipes.is_script_on_standard_input = self.reads_script_from_standard_input();

        match self {
            task if arguments.get_flag("dryrun") => {
                dry_run(session, task).map_err(|error| session.setup_error(error))?;
            }
            Task::File(path) => {
                boot_for_one_script(session)?;
                session.run_file(&path)?;
                conclude(session, &path.display().to_string(), started);
            }
            Task::Text { name, statements } => {
                boot_for_one_script(session)?;
                session.run_named(name, &statements)?;
                conclude(session, name, started);
            }
            Task::Driver(driver) => {
                boot(session)?;
                let code = driver.run(session).map_err(|error| session.setup_error(error))?;
                if code == SUCCESS || session.mode() == Mode::Run {
                    conclude(session, &driver.path.display().to_string(), started);
                }
                return Ok(code);
            }
            Task::Module => {
                boot(session)?;
                return python::serve_module(session).map_err(|error| session.setup_error(error));
            }
            Task::Prompt(tutor) => {
                boot(session)?;
                grunt::run(session, Dialect::PigLatin(tutor)).map_err(|error| session.setup_error(error))?;
            }
            Task::Check(checking) => return checking.run(arguments).map_err(|error| session.setup_error(error)),
            Task::LanguageServer(setup) => return lsp::serve(setup).map_err(|error| session.setup_error(error)),
            Task::Trace { script, page } => {
                boot(session)?;
                trace(session, &script, &page)?;
            }
            Task::Tests(options) => {
                return script_tests::run(session, arguments, &options).map_err(|error| session.setup_error(error));
            }
            Task::Format(formatting) => return Ok(formatting.run(session)),
            Task::Grade(grading) => return Ok(grading.run(session)),
            Task::Hive(options) => {
                handle_signals(session)?;
                hive::run(session, &options)?;
                if session.mode() == Mode::Check {
                    conclude(session, script_name(arguments).unwrap_or("the script's"), started);
                }
                log(&closing_lines(session, started));
            }
        }
        Ok(SUCCESS)
    }
}

fn handle_signals(session: &Session) -> Result<(), Error> {
    process::handle_signals(session).map_err(|error| session.setup_error(error.into()))
}

/// Runs the statements that every session starts with.
fn boot(session: &mut Session) -> Result<(), Error> {
    handle_signals(session)?;

    let file = match session.setting("pig.load.default.statements") {
        Some(named) => Some(PathBuf::from(named)),
        None => std::env::home_dir().map(|home| home.join(".pigbootup")),
    };
    match file {
        Some(file) if file.is_file() => session.run_file(file),
        _ => Ok(()),
    }
}

fn boot_for_one_script(session: &mut Session) -> Result<(), Error> {
    boot(session)?;
    session.earlier_loads.may_read_again = false;
    Ok(())
}

fn conclude(session: &Session, name: &str, started: Instant) {
    if session.mode() == Mode::Check {
        session.skipped_command_notes().iter().for_each(|note| say(format!("note: {note}")));
        say(format!("{name} syntax OK"));
    } else if session.totals().runs > 0 && !session.is_output_closed() {
        say(closing_lines(session, started));
    }
}

fn closing_lines(session: &Session, started: Instant) -> String {
    format!("{}, in {:.3} s", session.totals().closing_lines(), started.elapsed().as_secs_f64())
}

fn trace(session: &mut Session, script: &Path, page: &Path) -> Result<(), Error> {
    refuse_same_file(script, page).map_err(|error| session.setup_error(error))?;

    let trace = session.trace(script)?;
    write_file(page, &trace.page).map_err(|error| session.setup_error(error))?;

    trace.remarks.iter().for_each(|remark| say(format!("note: {remark}")));
    say(format!("wrote {}", page.display()));
    Ok(())
}

fn refuse_same_file(script: &Path, page: &Path) -> Result<()> {
    if let (Ok(script), Ok(page)) = (script.canonicalize(), page.canonicalize()) {
        ensure!(script != page, "the page would replace the script");
    }
    Ok(())
}

/// Writes the script with its parameters filled in, beside itself.
fn dry_run(session: &mut Session, task: Task) -> Result<()> {
    let Task::File(path) = task else { bail!("-dryrun needs a file of Pig Latin") };
    let text = session.sources.add(&path.display().to_string(), &read_text_file(&path)?);
    let substituted = session.scripts.parameters.expand(&text)?;

    let target = path.with_added_extension("substituted");
    write_file(&target, substituted.as_str())?;
    say(format!("wrote {}", target.display()));
    Ok(())
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
