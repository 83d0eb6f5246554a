//! Apache Pig's options, whose long names take one dash.

use clap::{Arg, ArgAction, ArgMatches, Command};
use clap_complete::Shell;

const MODES: [&str; 6] = ["local", "tez_local", "spark_local", "mapreduce", "mr", "tez"];

fn command() -> Command {
    let flag = |name: &'static str, short: char, help: &'static str| {
        Arg::new(name).long(name).short(short).help(help).action(ArgAction::SetTrue)
    };
    let option =
        |name, short, value: &'static str, help| flag(name, short, help).value_name(value).action(ArgAction::Set);
    let repeated = |name, short, value, help| option(name, short, value, help).action(ArgAction::Append);
    let ignored = "Accepted, for Apache Pig's sake";
    Command::new("pig")
        .version(concat!("(Tamworth) ", env!("CARGO_PKG_VERSION")))
        .about("Runs Pig Latin. With no script, it opens the grunt prompt. Long options take one dash or two.")
        .args_override_self(true)
        .disable_version_flag(true)
        .args([
            Arg::new("script").help("The script to run; - for standard input").value_hint(clap::ValueHint::FilePath),
            option("file", 'f', "FILE", "The script to run").conflicts_with("script"),
            option("execute", 'e', "STATEMENTS", "Run these statements")
                .num_args(1..)
                .allow_hyphen_values(true)
                .conflicts_with_all(["script", "file"]),
            option("exectype", 'x', "MODE", "Every mode runs on this machine").value_parser(MODES).ignore_case(true),
            repeated("param", 'p', "NAME=VALUE", "Give $NAME a value"),
            repeated("param_file", 'm', "FILE", "Read parameters from a file"),
            repeated("define", 'D', "KEY=VALUE", "As SET"),
            repeated("propertyFile", 'P', "FILE", "Read settings from a file"),
            repeated("map-path", ' ', "PREFIX=FOLDER", "Find paths that start with PREFIX under a local folder")
                .short(None),
            flag("check", 'c', "Check the script without running it"),
            flag("dryrun", 'r', "Write the script with its parameters filled in, and stop"),
            repeated("optimizer_off", 't', "RULE", "Turn an optimizer rule off, or `all`"),
            flag("no_multiquery", 'M', "Run each STORE by itself"),
            flag("stop_on_failure", 'F', "Stop at the first failure, which pig always does"),
            option("logfile", 'l', "FILE", "Also append errors to this file"),
            flag("warning", 'w', ignored),
            flag("verbose", 'v', ignored),
            flag("brief", 'b', ignored),
            flag("no_fetch", 'N', ignored),
            flag("useHCatalog", ' ', ignored).short(None),
            option("debug", 'd', "LEVEL", ignored),
            option("log4jconf", '4', "FILE", ignored),
            option("completions", ' ', "SHELL", "Print a completion script")
                .short(None)
                .value_parser(clap::value_parser!(Shell)),
            flag("version", 'i', "Print the version").action(ArgAction::Version),
        ])
}

/// `None` if the options asked only for something that has now been printed.
pub fn parse() -> Result<Option<ArgMatches>, clap::Error> {
    let mut command = command();
    let is_long =
        |name: &str| name == "help" || command.get_arguments().any(|argument| argument.get_long() == Some(name));
    let mut is_in_statements = false;
    let words: Vec<std::ffi::OsString> = std::env::args_os()
        .map(|word| match word.to_str().and_then(|word| word.strip_prefix('-')).filter(|_| !is_in_statements) {
            Some(name) => {
                is_in_statements = matches!(name, "e" | "execute" | "-execute");
                if is_long(name) { format!("--{name}").into() } else { word }
            }
            None => word,
        })
        .collect();
    let arguments = command.try_get_matches_from_mut(words)?;
    let Some(&shell) = arguments.get_one::<Shell>("completions") else { return Ok(Some(arguments)) };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "pig", &mut script);
    std::io::Write::write_all(&mut std::io::stdout(), &script)?;
    Ok(None)
}
