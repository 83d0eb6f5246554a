//! `pig lsp`: the language server. Its options give each script's check its parameters and settings.

use std::io::BufReader;
use std::rc::Rc;

use anyhow::{Result, ensure};
use clap::ArgMatches;

use super::{SUCCESS, apply_options, hive};
use crate::Session;
use crate::tools::analysis::Setup;
use crate::tools::lsp;

/// The exit code that the protocol asks for if the editor leaves without a `shutdown`.
const NO_SHUTDOWN: u8 = 1;

/// `arguments` are pig's own, and `options` those of `pig lsp`.
pub fn setup(arguments: &ArgMatches, options: &ArgMatches) -> Result<Setup> {
    ensure!(!arguments.get_flag("run-commands"), "`pig lsp` runs nothing, so it does not take --run-commands");
    hive::set_variables(&mut Session::new(), options)?;

    let (arguments, options) = (arguments.clone(), options.clone());
    Ok(Rc::new(move |session| {
        apply_options(session, &arguments)?;
        hive::set_variables(session, &options)
    }))
}

/// Returns the exit code.
pub fn serve(setup: Setup) -> Result<u8> {
    let was_shut_down = lsp::serve(BufReader::new(std::io::stdin()), std::io::stdout(), setup)?;
    Ok(if was_shut_down { SUCCESS } else { NO_SHUTDOWN })
}
