//! `pig check`: checks files and folders of scripts, each script in a session of its own.

use std::collections::HashSet;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ArgMatches;

use super::{SCRIPT_ERROR, SUCCESS, configure, folders, hive, values};
use crate::Session;
use crate::tools::check::{FileReport, Language, Outcome, Report};

pub struct Checking {
    files: Vec<(PathBuf, Language)>,
    options: ArgMatches,
}

impl Checking {
    /// `arguments` are pig's own, and `options` those of `pig check`.
    pub fn new(arguments: &ArgMatches, options: &ArgMatches) -> Result<Checking> {
        ensure!(!arguments.get_flag("run-commands"), "`pig check` runs nothing, so it does not take --run-commands");
        hive::set_variables(&mut Session::new(), options)?;

        let mut files = Vec::new();
        for path in values(options, "path").map(Path::new) {
            files.extend(folders::files_at(path, "Pig Latin or HiveQL", |file| Language::of(file).is_some())?);
        }

        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));

        let otherwise = if options.get_flag("hive") { Language::HiveQl } else { Language::PigLatin };
        let with_language = |file: PathBuf| {
            (file.strip_prefix(".").unwrap_or(&file).to_owned(), Language::of(&file).unwrap_or(otherwise))
        };
        Ok(Checking { files: files.into_iter().map(with_language).collect(), options: options.clone() })
    }

    /// Returns the exit code.
    pub fn run(&self, arguments: &ArgMatches) -> Result<u8> {
        let files = self.files.iter().map(|(file, language)| self.check_file(file, *language, arguments));
        let report = Report::of(files.collect::<Result<_>>()?);

        let text = if self.options.get_flag("json") {
            serde_json::to_string_pretty(&report)? + "\n"
        } else {
            report.to_string()
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            // If the reader has left, the exit code still tells the outcome.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(if report.has_mistakes() { SCRIPT_ERROR } else { SUCCESS }),
        }
    }

    fn check_file(&self, file: &Path, language: Language, arguments: &ArgMatches) -> Result<FileReport> {
        let mut session = Session::new();
        // Any warning about the options has been given once.
        session.set_messages(std::io::sink());
        let in_colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();

        configure(&mut session, arguments)?;
        hive::set_variables(&mut session, &self.options)?;

        let survey = match language {
            Language::PigLatin => session.survey_file(file),
            Language::HiveQl => session.survey_hive_file(file),
        };

        let outcome = Outcome {
            mistakes: survey.mistakes,
            warnings: survey.warnings,
            assumptions: survey.assumptions,
            scripts_run: survey.scripts_run,
            imported: session.scripts.macros.imported().cloned().collect(),
            places: &session.places,
        };
        Ok(FileReport::new(file, language, outcome, &session.sources, in_colour))
    }
}
