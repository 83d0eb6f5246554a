//! `pig hive`: HiveQL from a file, the command line, standard input or a prompt.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::ArgMatches;

use super::{grunt, read_standard_input, values};
use crate::syntax::read_text_file;
use crate::{Error, Session};

struct Script {
    /// Stands for the script in messages.
    name: String,
    text: String,
}

pub fn run(session: &mut Session, options: &ArgMatches) -> Result<(), Error> {
    let script = configure(session, options).and_then(|()| read_script(options));
    let script = script.map_err(|error| session.setup_error(error))?;

    if let Some(database) = options.get_one::<String>("database") {
        let name = crate::catalog::checked_name(database).map_err(|error| session.setup_error(error))?;
        session.run_hive_named("--database", &format!("USE `{name}`"))?;
    }

    match script {
        Some(script) => session.run_hive_named(&script.name, &script.text),
        None => grunt::run(session, grunt::Dialect::HiveQl).map_err(|error| session.setup_error(error)),
    }
}

fn configure(session: &mut Session, options: &ArgMatches) -> Result<()> {
    session.options.translates_hiveql = options.get_flag("to-pig");
    set_variables(session, options)
}

/// Obeys `--hiveconf` and `--hivevar`.
pub fn set_variables(session: &mut Session, options: &ArgMatches) -> Result<()> {
    for (key, value) in assignments(options, "hiveconf")? {
        session.set(key, value).map_err(|error| anyhow!("{}", error.message()))?;
    }
    for (name, value) in assignments(options, "hivevar")? {
        session.hive.variables.insert_mut(name.to_owned(), value.to_owned());
    }
    Ok(())
}

fn assignments<'a>(options: &'a ArgMatches, option: &str) -> Result<Vec<(&'a str, &'a str)>> {
    let split = |pair: &'a str| {
        pair.split_once('=').with_context(|| format!("--{option} takes NAME=VALUE, and `{pair}` has no `=`"))
    };
    values(options, option).map(split).collect()
}

pub fn has_prompt(options: &ArgMatches) -> bool {
    !["execute", "file", "script"].into_iter().any(|option| options.contains_id(option))
        && std::io::stdin().is_terminal()
}

/// `None` if there is to be a prompt.
fn read_script(options: &ArgMatches) -> Result<Option<Script>> {
    let file = values(options, "file").chain(values(options, "script")).next();

    let (name, text) = if let Some(statements) = options.get_one::<String>("execute") {
        ("<-e>", statements.clone())
    } else if let Some(file) = file {
        (file, read_text_file(Path::new(file))?)
    } else if has_prompt(options) {
        return Ok(None);
    } else {
        ("<stdin>", read_standard_input()?)
    };
    Ok(Some(Script { name: name.to_owned(), text }))
}
