//! Apache Pig's options, whose long names take one dash.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command};
use clap_complete::Shell;

use super::python::is_driver;
use super::script_name;

const MODES: [&str; 8] = ["local", "spark", "tez_local", "spark_local", "mapreduce", "mapred", "mr", "tez"];

/// As the short name of an option, gives it none.
const LONG_ONLY: Option<char> = None;

pub const DRIVER_ARGUMENT: &str = "driver-argument";

fn flag(name: &'static str, short: impl Into<Option<char>>, help: &'static str) -> Arg {
    Arg::new(name).long(name).short(short.into()).help(help).action(ArgAction::SetTrue)
}

fn option(name: &'static str, short: impl Into<Option<char>>, value: &'static str, help: &'static str) -> Arg {
    flag(name, short, help).value_name(value).action(ArgAction::Set)
}

fn repeated(name: &'static str, short: impl Into<Option<char>>, value: &'static str, help: &'static str) -> Arg {
    option(name, short, value, help).action(ArgAction::Append)
}

/// The subcommand that has the name of the script, if any does, is left out.
fn command(script_name: Option<&str>) -> Command {
    let ignored = "Accepted, for Apache Pig's sake";

    Command::new("pig")
        .version(concat!("(Tamworth) ", env!("CARGO_PKG_VERSION")))
        .about("Runs Pig Latin. With no script, it opens the grunt prompt. Long options take one dash or two.")
        .args_override_self(true)
        .disable_version_flag(true)
        .args([
            Arg::new("script").help("The script to run; - for standard input").value_hint(clap::ValueHint::FilePath),
            option("file", 'f', "FILE", "The script to run").conflicts_with("script"),
            option("embedded", 'g', "LANGUAGE", "The script is a driver in `jython` or `python`, whatever its name"),
            repeated(DRIVER_ARGUMENT, LONG_ONLY, "WORD", "One of the words after a driver").hide(true),
            flag("serve-module", LONG_ONLY, "Serve the Python module on standard input").hide(true),
            option("execute", 'e', "STATEMENTS", "Run these statements")
                .num_args(1..)
                .allow_hyphen_values(true)
                .conflicts_with_all(["script", "file"]),
            option("exectype", 'x', "MODE", "`spark` runs on a Spark cluster, and every other mode on this machine")
                .value_parser(MODES)
                .ignore_case(true),
            repeated("param", 'p', "NAME=VALUE", "Give $NAME a value").global(true),
            repeated("param_file", 'm', "FILE", "Read parameters from a file").global(true),
            repeated("define", 'D', "KEY=VALUE", "As SET").global(true),
            repeated("propertyFile", 'P', "FILE", "Read settings from a file").global(true),
            repeated("conf", LONG_ONLY, "FILE", "Read settings from a file in Hadoop's XML").global(true),
            repeated("map-path", LONG_ONLY, "PREFIX=FOLDER", "Find paths that start with PREFIX under a local folder")
                .global(true),
            flag("check", 'c', "Check the script without running it"),
            flag("run-commands", LONG_ONLY, "With -check, trace or test: run the commands of STREAM and of backticks")
                .global(true),
            flag("dryrun", 'r', "Write the script with its parameters filled in, and stop"),
            repeated("optimizer_off", 't', "RULE", "Turn an optimizer rule off, or `all`"),
            flag("no_multiquery", 'M', "Run each STORE by itself"),
            flag("stop_on_failure", 'F', "Stop at the first failure, which pig always does"),
            option("logfile", 'l', "FILE", "Also append every message to this file, with its time").global(true),
            option("report", LONG_ONLY, "FILE", "Write a record of the run as JSON, also if it fails").global(true),
            flag("strict", LONG_ONLY, "Fail, and store nothing, at any warning about data").global(true),
            flag("quiet", LONG_ONLY, "Print only results, unless the run fails").global(true),
            flag("warning", 'w', ignored),
            flag("verbose", 'v', ignored),
            flag("brief", 'b', ignored),
            flag("no_fetch", 'N', ignored),
            flag("useHCatalog", LONG_ONLY, ignored),
            option("debug", 'd', "LEVEL", ignored),
            option("log4jconf", '4', "FILE", ignored),
            option("completions", LONG_ONLY, "SHELL", "Print a completion script")
                .value_parser(clap::value_parser!(Shell)),
            flag("printCmdDebug", LONG_ONLY, "Print the command and its files of settings, and run nothing")
                .alias("secretDebugCmd"),
            flag("install-java", LONG_ONLY, "Have Maven get Apache Pig's API, for functions in Java"),
            flag("version", 'i', "Print the version").action(ArgAction::Version),
        ])
        .disable_help_subcommand(true)
        .subcommands(subcommands().into_iter().filter(|subcommand| Some(subcommand.get_name()) != script_name))
}

fn subcommands() -> [Command; 8] {
    [
        Command::new("check").about("Check scripts without running them, and list what they need").args([
            Arg::new("path").help("Folders or files").num_args(1..).default_value("."),
            flag("json", LONG_ONLY, "Print the report as JSON"),
            flag("hive", LONG_ONLY, "Take a file whose name does not tell for HiveQL"),
            repeated("hivevar", LONG_ONLY, "NAME=VALUE", "Give HiveQL's ${NAME} a value"),
            repeated("hiveconf", LONG_ONLY, "KEY=VALUE", "As SET"),
        ]),
        Command::new("trace").about("Write a page that follows a few rows through a script").args([
            Arg::new("script").required(true).value_hint(clap::ValueHint::FilePath),
            option("output", 'o', "FILE", "Where to write the page").default_value("trace.html"),
        ]),
        Command::new("hive").about("Run HiveQL. With no script, it opens a prompt").args([
            Arg::new("script").value_hint(clap::ValueHint::FilePath),
            option("file", 'f', "FILE", "The script to run").conflicts_with("script"),
            option("execute", 'e', "STATEMENTS", "Run these statements")
                .allow_hyphen_values(true)
                .conflicts_with_all(["script", "file"]),
            flag("to-pig", LONG_ONLY, "Print each statement as Pig Latin, and run nothing"),
            option("database", LONG_ONLY, "NAME", "Start in this database"),
            repeated("hivevar", 'd', "NAME=VALUE", "Give ${NAME} a value"),
            repeated("hiveconf", LONG_ONLY, "KEY=VALUE", "As SET"),
            flag("silent", 'S', "Accepted, for Hive's sake"),
        ]),
        Command::new("lsp").about("Serve an editor by the Language Server Protocol").args([
            repeated("hivevar", LONG_ONLY, "NAME=VALUE", "Give HiveQL's ${NAME} a value"),
            repeated("hiveconf", LONG_ONLY, "KEY=VALUE", "As SET"),
            flag("stdio", LONG_ONLY, "Use standard input and output, which pig always does"),
        ]),
        Command::new("learn").about("Take short lessons at the grunt prompt").args([
            Arg::new("folder").help("A folder of lessons, in place of the built-in ones"),
            option("lesson", 'n', "NUMBER", "Start at this lesson").value_parser(clap::value_parser!(usize)),
            flag("reset", LONG_ONLY, "Forget which of these lessons have been solved"),
        ]),
        Command::new("test").about("Run the .pigtest files in a folder").args([
            Arg::new("path").help("Folders or files").num_args(1..).default_value("."),
            option("junit", LONG_ONLY, "FILE", "Also write the results as JUnit XML"),
        ]),
        Command::new("grade").about("Run one set of tests on each student's script").args([
            Arg::new("tests").help("A .pigtest file, or a folder of them").required(true),
            Arg::new("submissions").help("A folder with a script or a folder for each student").required(true),
            option("output", 'o', "FOLDER", "Where to write the scores and the feedback").default_value("grades"),
            option("time-limit", LONG_ONLY, "SECONDS", "For all the tests of one script").default_value("5"),
            option("memory-limit", LONG_ONLY, "SIZE", "For one script's process").default_value("512MB"),
            option("disk-limit", LONG_ONLY, "SIZE", "For the files of one test").default_value("256MB"),
            option("output-limit", LONG_ONLY, "SIZE", "For the rows and messages of one test").default_value("8MB"),
            option("jobs", 'j', "NUMBER", "How many scripts run at once [default: one for each core]")
                .value_parser(clap::value_parser!(u16).range(1..=1024)),
        ]),
        Command::new("fmt").about("Format scripts in place, or standard input").args([
            Arg::new("path").help("Folders or files; - for standard input").num_args(1..),
            flag("check", 'c', "Change nothing, and list the files that are not formatted"),
            flag("hive", LONG_ONLY, "Take standard input, and a file whose name does not tell, for HiveQL"),
        ]),
    ]
}

/// `None` if the options asked only for something that has now been printed.
pub fn parse() -> Result<Option<ArgMatches>, clap::Error> {
    let mut command = command(None);
    let words = words_with_two_dashes(&command);

    let arguments = match parse_as_driver(&command, &words).or_else(|| parse_as_script(&command, &words)) {
        Some(arguments) => arguments,
        None => command.try_get_matches_from_mut(words)?,
    };
    let Some(&shell) = arguments.get_one::<Shell>("completions") else { return Ok(Some(arguments)) };

    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "pig", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(None)
}

/// The command line, with `--check` for `-check`. The statements after `-e` stay as they are.
fn words_with_two_dashes(command: &Command) -> Vec<OsString> {
    let options = || command.get_arguments().chain(command.get_subcommands().flat_map(Command::get_arguments));
    let is_long = |name: &str| {
        ["help", "secretDebugCmd"].contains(&name) || options().any(|option| option.get_long() == Some(name))
    };

    let mut words: Vec<OsString> = std::env::args_os().collect();
    for word in &mut words {
        let Some(name) = word.to_str().and_then(|word| word.strip_prefix('-')) else { continue };
        let starts_statements = matches!(name, "e" | "execute" | "-execute");

        if is_long(name) {
            *word = format!("--{name}").into();
        }
        if starts_statements {
            break;
        }
    }
    words
}

/// The words after a driver are its own, even if they look like options. After `-f DRIVER`, options may come first.
fn parse_as_driver(pig: &Command, words: &[OsString]) -> Option<ArgMatches> {
    let parse = |words: &[OsString]| pig.clone().try_get_matches_from(words).ok();
    let has_language = words.iter().any(|word| ["-g", "--embedded"].iter().any(|option| word == option));

    let may_be_driver =
        |&at: &usize| (has_language || is_driver(words[at].as_ref())) && Path::new(&words[at]).is_file();
    let (at, before) = (1..words.len()).filter(may_be_driver).find_map(|at| {
        let arguments = parse(&words[..=at]).filter(|arguments| arguments.subcommand().is_none())?;
        (script_name(&arguments)? == words[at]).then_some((at, arguments))
    })?;

    let own_start = if before.contains_id("file") {
        (at + 1..=words.len()).rev().find(|&end| parse(&words[..end]).is_some())?
    } else if before.contains_id("embedded") || is_driver(words[at].as_ref()) {
        at + 1
    } else {
        return None;
    };

    // They go to the driver as they were written, without a second dash.
    let own = std::env::args_os().skip(own_start).map(|word| {
        let mut option = OsString::from(format!("--{DRIVER_ARGUMENT}="));
        option.push(word);
        option
    });
    parse(&Vec::from_iter(words[..own_start].iter().cloned().chain(own)))
}

/// A script may have the name of a subcommand. It is taken for one if it exists, and the options make sense that way.
fn parse_as_script(pig: &Command, words: &[OsString]) -> Option<ArgMatches> {
    let is_script = |name: &&str| words.iter().any(|word| word == name) && Path::new(name).is_file();
    let name = pig.get_subcommands().map(Command::get_name).find(is_script)?;

    command(Some(name)).try_get_matches_from(words).ok()
}
