//! `pig fmt`: formats files in place, or standard input to standard output.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;

use super::folders::files_at;
use super::{FAILED_TEST, FAILURE, SCRIPT_ERROR, SUCCESS, refuse_options_for_scripts, say, values};
use crate::Session;
use crate::syntax::Diagnostic;
use crate::tools::format::{Language, ScriptFile};

const STANDARD_INPUT: &str = "-";

pub struct Formatting {
    files: Vec<PathBuf>,
    only_checks: bool,
    /// Of standard input, and of a file whose name does not tell.
    default_language: Language,
}

impl Formatting {
    /// `arguments` are pig's own, and `options` those of `pig fmt`.
    pub fn new(arguments: &ArgMatches, options: &ArgMatches) -> Result<Formatting> {
        refuse_options_for_scripts(options, "`pig fmt` runs nothing and keeps parameters as written")?;

        let mut files = Vec::new();
        for path in values(options, "path") {
            if path == STANDARD_INPUT {
                files.push(path.into());
            } else {
                let is_script = |file: &Path| Language::of_file(file).is_some();
                files.extend(files_at(Path::new(path), ".pig, .hql, .sql or .q", is_script)?);
            }
        }
        if files.is_empty() {
            ensure!(!std::io::stdin().is_terminal(), "name the files or folders to format, as in `pig fmt .`");
            files.push(STANDARD_INPUT.into());
        }

        let only_checks = options.get_flag("check") || arguments.get_flag("check");
        let default_language = if options.get_flag("hive") { Language::HiveQl } else { Language::PigLatin };
        Ok(Formatting { files, only_checks, default_language })
    }

    /// Returns the exit code. A file that fails does not stop the others.
    pub fn run(&self, session: &mut Session) -> u8 {
        let mut exit_code = SUCCESS;

        for path in &self.files {
            let code = self.format(path, session).unwrap_or_else(|error| {
                let code = if error.is::<Diagnostic>() { SCRIPT_ERROR } else { FAILURE };
                say(session.setup_error(error));
                code
            });

            exit_code = exit_code.max(code);
            session.sources.retain([]);
        }
        exit_code
    }

    fn format(&self, path: &Path, session: &mut Session) -> Result<u8> {
        let is_standard_input = path.as_os_str() == STANDARD_INPUT;
        let (name, script) = if is_standard_input {
            ("<stdin>".to_owned(), ScriptFile::read(std::io::stdin()))
        } else {
            let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
            (name, File::open(path).map_err(Into::into).and_then(ScriptFile::read))
        };
        let script = script.with_context(|| format!("cannot read {name}"))?;

        let language = Language::of_file(path).unwrap_or(self.default_language);
        let formatted = language.format(&name, &script.text, &mut session.sources)?;
        let is_changed = formatted != script.text;

        if self.only_checks && is_changed {
            // If the reader has left, the exit code still tells.
            let line = first_changed_line(&script.text, &formatted);
            let _ = writeln!(std::io::stdout(), "{name}:{line}: not formatted");
            return Ok(FAILED_TEST);
        }

        if is_standard_input && !self.only_checks {
            std::io::stdout().write_all(&script.encode(&formatted)).context("cannot write standard output")?;
        } else if is_changed {
            script.replace(path, &formatted).with_context(|| format!("cannot write {name}"))?;
            say(format!("formatted {name}"));
        }
        Ok(SUCCESS)
    }
}

/// Counts from one.
fn first_changed_line(before: &str, after: &str) -> usize {
    let pairs = before.split_inclusive('\n').zip(after.split_inclusive('\n'));
    1 + pairs.take_while(|(old, new)| old == new).count()
}
