//! `pig hive`: HiveQL from a file, the command line, standard input or a prompt.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ArgMatches;

use super::{grunt, read_standard_input};
use crate::syntax::read_text_file;
use crate::{Error, Session};

/// Takes the options, and returns the script's name and text unless there is to be a prompt.
fn configure(session: &mut Session, arguments: &ArgMatches) -> Result<Option<(String, String)>> {
    let pairs = |option: &'static str| {
        let values = arguments.get_many::<String>(option).into_iter().flatten();
        values.map(move |pair| {
            pair.split_once('=').with_context(|| format!("--{option} takes NAME=VALUE, and `{pair}` has no `=`"))
        })
    };
    for pair in pairs("hiveconf") {
        pair.and_then(|(key, value)| session.set(key, value).map_err(|error| anyhow::anyhow!("{}", error.message())))?;
    }
    for pair in pairs("hivevar") {
        let (name, value) = pair?;
        session.hive.variables.insert(name.to_owned(), value.to_owned());
    }
    session.options.translates_hiveql = arguments.get_flag("to-pig");
    Ok(
        match (
            arguments.get_many::<String>("execute"),
            arguments.get_one::<String>("file").or(arguments.get_one("script")),
        ) {
            (Some(words), _) => Some(("<-e>".to_owned(), Vec::from_iter(words.map(String::as_str)).join(" "))),
            (_, Some(file)) => Some((file.clone(), read_text_file(Path::new(file))?)),
            _ if std::io::stdin().is_terminal() => None,
            _ => Some(("<stdin>".to_owned(), read_standard_input()?)),
        },
    )
}

pub fn run(session: &mut Session, arguments: &ArgMatches) -> Result<(), Error> {
    let script = configure(session, arguments).map_err(|error| session.setup_error(error))?;
    if let Some(database) = arguments.get_one::<String>("database") {
        let name = crate::catalog::checked_name(database).map_err(|error| session.setup_error(error))?;
        session.run_hive_named("--database", &format!("USE `{name}`"))?;
    }
    match script {
        Some((name, text)) => session.run_hive_named(&name, &text),
        None => grunt::run(session, grunt::Dialect::HiveQl).map_err(|error| session.setup_error(error)),
    }
}
