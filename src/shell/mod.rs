//! The `pig` command: its options, and the grunt prompt. Only this folder changes what belongs to the whole process.

mod arguments;
mod check;
mod editor;
mod folders;
mod format;
mod grade;
mod grunt;
mod hive;
mod learn;
mod lsp;
mod messages;
mod process;
mod python;
mod run_report;
mod script_tests;
mod secrets;
mod settings;
mod task;

use std::io::{IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use clap::ArgMatches;
use messages::{HeldErrors, SessionMessages, log, say};
use run_report::{Ending, RunReport};
use task::Task;

use crate::api::{Mode, Record};
use crate::syntax::{Diagnostic, Span, read_text, read_text_file, without_secrets};
use crate::{Error, ErrorKind, Permissions, Session, cluster};

// Apache Pig's exit codes, and the usual ones for a failed test and an interrupt.
const SUCCESS: u8 = 0;
const FAILED_TEST: u8 = 1;
const FAILURE: u8 = 2;
const PARTIAL_FAILURE: u8 = 3;
const ILLEGAL_ARGUMENTS: u8 = 4;
const SCRIPT_ERROR: u8 = 6;
const INTERNAL_ERROR: u8 = 8;
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    #[cfg(feature = "arrow")]
    process::silence_caught_panics();

    let code = catch_unwind(|| crate::api::on_deep_stack(run));
    ExitCode::from(code.unwrap_or(INTERNAL_ERROR))
}

/// Says what went wrong, if anything did, and then gives `code`.
fn exit_code(outcome: Result<(), impl std::fmt::Display>, code: u8) -> u8 {
    let Err(error) = outcome else { return SUCCESS };
    say(error);
    code
}

fn run() -> u8 {
    let first_words: Vec<_> = std::env::args_os().skip(1).take(3).collect();
    if let [option, shipped] = &first_words[..]
        && option == cluster::TASK_OPTION
    {
        return exit_code(cluster::serve_task(shipped.as_ref()), FAILURE);
    }
    if first_words == [grade::WORKER_OPTION] {
        return exit_code(grade::serve(), FAILURE);
    }

    let started = Instant::now();
    match arguments::parse() {
        Ok(Some(arguments)) => run_with(&arguments, started),
        Ok(None) => SUCCESS,
        Err(error) => {
            // Help and the version come as errors too, but for standard output.
            let is_answer = error.print().is_ok() && !error.use_stderr();
            if is_answer { SUCCESS } else { ILLEGAL_ARGUMENTS }
        }
    }
}

fn run_with(arguments: &ArgMatches, started: Instant) -> u8 {
    let mut session = Session::new();
    if arguments.get_flag("install-java") {
        return exit_code(install_java().map_err(|error| session.setup_error(error)), FAILURE);
    }
    if arguments.get_flag("printCmdDebug") {
        return exit_code(print_command(arguments).map_err(|error| session.setup_error(error)), ILLEGAL_ARGUMENTS);
    }

    let held = match arguments.get_flag("quiet").then(HeldErrors::start).transpose() {
        Ok(held) => held,
        Err(error) => return failure(&session.setup_error(error), ILLEGAL_ARGUMENTS).exit_code,
    };

    let code = run_on_record(&mut session, arguments, started);
    log(&format!("ended with exit code {code}"));

    if let Some(held) = held.filter(|_| code != SUCCESS) {
        // There is nowhere else to say that standard error has failed.
        let _ = held.release();
    }
    code
}

/// Does the task, and keeps the log and the report that the options ask for. Returns the exit code.
fn run_on_record(session: &mut Session, arguments: &ArgMatches, started: Instant) -> u8 {
    session.options.is_on_terminal = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    session.set_messages(SessionMessages::default());

    let report = match start_record(session, arguments, started) {
        Ok(report) => report,
        Err(error) => return failure(&session.setup_error(error), ILLEGAL_ARGUMENTS).exit_code,
    };

    let ending = catch_unwind(AssertUnwindSafe(|| run_task(session, arguments, started)))
        .unwrap_or_else(|_| failure(&session.setup_error(anyhow!("pig has a fault of its own")), INTERNAL_ERROR));

    let Some(Err(error)) = report.map(|report| report.write(session, Some(&ending))) else { return ending.exit_code };
    let code = if ending.exit_code == SUCCESS { failure_code(session) } else { ending.exit_code };
    failure(&session.setup_error(error), code).exit_code
}

fn start_record<'a>(
    session: &mut Session,
    arguments: &'a ArgMatches,
    started: Instant,
) -> Result<Option<RunReport<'a>>> {
    refuse_options_of_runs(arguments)?;

    let log_path = values(arguments, "logfile").next();
    let report_path = values(arguments, "report").next();
    if log_path.is_some() || report_path.is_some() {
        session.record = Some(Record::new(log));
        session.scripts.parameters.watcher = Some(secrets::note_parameter);
    }

    if let Some(Err(error)) = log_path.map(|path| messages::open_log(Path::new(path))) {
        session.warn(&Diagnostic::from_error(error, Span::default()), 1);
    }
    log(&format!("pig {} started {}", env!("CARGO_PKG_VERSION"), script_name(arguments).unwrap_or("without a file")));

    report_path.map(|path| RunReport::start(path, session, arguments, started)).transpose()
}

fn refuse_options_of_runs(arguments: &ArgMatches) -> Result<()> {
    let Some(subcommand) = arguments.subcommand_name().filter(|&name| name != "hive") else { return Ok(()) };

    if arguments.contains_id("report") || arguments.get_flag("strict") || arguments.get_flag("quiet") {
        bail!("--report, --strict and --quiet are for running a script, and `pig {subcommand}` does not take them");
    }
    Ok(())
}

/// For a subcommand that has no use for the options that all of them accept.
fn refuse_options_for_scripts(options: &ArgMatches, reason: &str) -> Result<()> {
    for option in ["param", "param_file", "define", "propertyFile", "conf", "map-path", "run-commands"] {
        if options.value_source(option) == Some(clap::parser::ValueSource::CommandLine) {
            bail!("{reason}, so it does not take --{option}");
        }
    }
    Ok(())
}

fn run_task(session: &mut Session, arguments: &ArgMatches, started: Instant) -> Ending {
    let task = match configure(session, arguments).and_then(|()| Task::from_arguments(arguments)) {
        Ok(task) => task,
        Err(error) => return failure(&session.setup_error(error), ILLEGAL_ARGUMENTS),
    };
    if session.setting("exectype").is_some_and(|mode| mode.eq_ignore_ascii_case("spark")) {
        session.spark = Some(cluster::Spark::default());
    }

    match task.run(session, arguments, started) {
        Ok(exit_code) => Ending { exit_code, mistakes: Vec::new() },
        Err(error) => match error.kind() {
            ErrorKind::Script => failure(&error, SCRIPT_ERROR),
            ErrorKind::Interrupted => failure(&error, INTERRUPTED),
            ErrorKind::Failure => failure(&error, failure_code(session)),
        },
    }
}

/// Says what went wrong.
fn failure(error: &Error, exit_code: u8) -> Ending {
    say(error);
    Ending { exit_code, mistakes: error.mistakes().to_vec() }
}

fn failure_code(session: &Session) -> u8 {
    if session.totals().stores == 0 { FAILURE } else { PARTIAL_FAILURE }
}

fn read_standard_input() -> Result<String> {
    read_text(std::io::stdin()).context("cannot read standard input")
}

/// Each value of an option that may be repeated.
fn values<'a>(arguments: &'a ArgMatches, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    arguments.get_many::<String>(name).into_iter().flatten().map(String::as_str)
}

/// The script's file, as the command line names it.
fn script_name(arguments: &ArgMatches) -> Option<&str> {
    let options = arguments.subcommand_matches("hive").unwrap_or(arguments);
    values(options, "file").chain(values(options, "script")).next()
}

/// `-check`, `pig trace` and `pig test` only look at a script, which may be a stranger's.
fn mode_and_permissions(arguments: &ArgMatches) -> (Mode, Permissions) {
    let is_trusted = arguments.get_flag("run-commands");

    if matches!(arguments.subcommand_name(), Some("trace" | "test")) {
        (Mode::Plan, Permissions::all().allow_commands(is_trusted))
    } else if matches!(arguments.subcommand_name(), Some("check" | "lsp")) {
        (Mode::Check, Permissions::all().for_checking().allow_network(false).allow_standard_streams(false))
    } else if arguments.get_flag("check") {
        (Mode::Check, Permissions::all().for_checking().allow_commands(is_trusted).allow_code(is_trusted))
    } else {
        (Mode::Run, Permissions::all())
    }
}

fn configure(session: &mut Session, arguments: &ArgMatches) -> Result<()> {
    // They run no script in this session, and refuse the options for one.
    if matches!(arguments.subcommand_name(), Some("fmt" | "grade")) {
        return Ok(());
    }

    // These come first, since a parameter may have a command in it.
    let (mode, permissions) = mode_and_permissions(arguments);
    session.set_mode(mode);
    session.set_permissions(permissions);
    session.options.runs_each_store_alone = arguments.get_flag("no_multiquery");
    session.set_strict(arguments.get_flag("strict"));
    apply_options(session, arguments)
}

/// Gives the session its settings, its parameters and its mapped paths.
fn apply_options(session: &mut Session, arguments: &ArgMatches) -> Result<()> {
    let settings = settings::gather(arguments)?;
    if let Some(warning) = settings::unread_properties(&settings) {
        session.warn(&Diagnostic::new(Span::default(), warning), 1);
    }
    settings::apply(&settings, session)?;

    for file in values(arguments, "param_file") {
        let text = session.sources.add(file, &read_text_file(Path::new(file))?);
        session.scripts.parameters.read_file(&text)?;
    }
    for assignment in values(arguments, "param") {
        session.scripts.parameters.assign(assignment)?;
    }

    for mapping in values(arguments, "map-path") {
        let (prefix, folder) = mapping
            .split_once('=')
            .with_context(|| format!("--map-path takes PREFIX=FOLDER, and `{mapping}` has no `=`"))?;
        session.places.mapped.push((prefix.to_owned(), session.places.folder.join(folder)));
    }
    Ok(())
}

fn install_java() -> Result<()> {
    let folder = crate::udf::install_java()?;
    say(format!("installed in {}", folder.display()));
    Ok(())
}

/// As in Apache Pig, this shows how the script would be started, and runs nothing.
fn print_command(arguments: &ArgMatches) -> Result<()> {
    let mut words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    words.retain(|word| !word.ends_with("DebugCmd") && !word.ends_with("CmdDebug"));
    let mut text = format!("dry run:\n{}\n", shlex::try_join(words.iter().map(String::as_str))?);

    let mut files: Vec<PathBuf> = settings::gather(arguments)?.into_iter().filter_map(|setting| setting.file).collect();
    files.dedup();
    for file in files {
        text += &format!("settings from {}\n", file.display());
    }

    Ok(std::io::stdout().write_all(without_secrets(&text).as_bytes())?)
}
