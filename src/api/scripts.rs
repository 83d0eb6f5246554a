//! From a script's text to its statements, and the commands that run one script from another.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::commands::unquoted;
use super::{Failure, Session, in_script};
use crate::bind::pig::Aliases;
use crate::permissions::Gate;
use crate::syntax::pig::ast::Quoted;
use crate::syntax::pig::{Macros, Parameters};
use crate::syntax::{Located, read_text_file};

const MAX_NESTED_SCRIPTS: usize = 50;

/// What the text of a script is read with.
#[derive(Clone, Default)]
pub(crate) struct Scripts {
    pub parameters: Parameters,
    pub macros: Macros,
    /// The folders of the scripts that are running, outermost first.
    pub(super) folders: Vec<PathBuf>,
}

impl Scripts {
    pub(super) fn behind(gate: Gate) -> Scripts {
        let mut scripts = Scripts::default();
        scripts.parameters.gate = gate;
        scripts
    }

    /// The folder of the script that is running, if that is a file.
    pub(super) fn folder(&self) -> Option<&PathBuf> {
        self.folders.last()
    }
}

impl Session {
    pub(super) fn run_script_file(&mut self, path: &Path, name: &str) -> Result<(), Failure> {
        let path = self.places.folder.join(path);
        let text = read_text_file(&path)?;

        self.scripts.folders.push(path.parent().unwrap_or(&path).to_owned());
        let outcome = self.run_text(name, &text);
        self.scripts.folders.pop();
        outcome
    }

    pub(super) fn run_text(&mut self, name: &str, text: &str) -> Result<(), Failure> {
        let script = self.sources.add(name, text);
        let folders = self.import_folders();

        // A script that does not parse defines nothing, so it is given a copy.
        let mut scripts = self.scripts.clone();
        let parsed = scripts.macros.parse(&script, &mut scripts.parameters, &mut self.sources, folders);
        if self.checks.survey.is_some() {
            self.scripts = scripts;
            self.survey_parsed(parsed);
            return Ok(());
        }

        if let Err(syntax_errors) = parsed.mistakes.into_result() {
            // After a mistake no command in backticks is run, so the statements may not be the real ones.
            let can_be_checked = self.checks.rehearsal.is_none() && !text.contains('`');
            let failure = in_script(syntax_errors);
            return Err(if can_be_checked { self.rehearse_beside(failure, &parsed.statements) } else { failure });
        }

        self.scripts = scripts;
        self.run_statements(&parsed.statements)
            .map_err(|failure| self.with_missing_classes(failure, &parsed.statements))
    }

    pub(super) fn import_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.places.folder.clone()];
        folders.extend(self.scripts.folder().cloned());

        if let Some(search_path) = self.properties.get("pig.import.search.path") {
            folders.extend(search_path.split(',').map(|folder| self.places.folder.join(folder)));
        }
        folders
    }

    /// The session's parameters with those of `-param` and `-param_file`, and the other words.
    pub(super) fn take_parameters<'w>(&mut self, words: &'w [Quoted]) -> Result<(Parameters, Vec<&'w Quoted>)> {
        let mut parameters = self.scripts.parameters.clone();
        let mut others = Vec::new();

        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().context("this option needs a value").at(word.span);
            match word.text.as_str() {
                "-param" | "-p" => {
                    let assignment = value()?;
                    let hole = assignment.empty_parameter.as_ref();
                    parameters.assign_with_hole(unquoted(assignment), hole).at(word.span)?;
                }
                "-param_file" | "-m" => {
                    let name = unquoted(value()?);
                    let text = read_text_file(&self.places.path(name)?)?;
                    parameters.read_file(&self.sources.add(name, &text))?;
                }
                _ => others.push(word),
            }
        }
        Ok((parameters, others))
    }

    /// `run` shares this session's aliases.
    pub(super) fn run_script(&mut self, words: &[Quoted]) -> Result<(), Failure> {
        let (parameters, words) = self.take_parameters(words)?;
        let script = words.last().context("`run` needs a script")?;

        self.run_nested(unquoted(script), parameters)
    }

    /// `exec` gives its script aliases and macros of its own. With no script, it only runs the waiting STOREs.
    pub(super) fn exec_script(&mut self, words: &[Quoted]) -> Result<(), Failure> {
        self.run_pending()?;
        let (parameters, words) = self.take_parameters(words)?;
        let Some(script) = words.last() else { return Ok(()) };

        let macros = std::mem::take(&mut self.scripts.macros);
        let outcome = self.with_aliases(Aliases::default(), |session| session.run_nested(unquoted(script), parameters));
        self.scripts.macros = macros;
        self.has_quit = false;

        outcome?;
        Ok(self.run_pending()?)
    }

    /// The script's parameters end with it.
    fn run_nested(&mut self, script: &str, parameters: Parameters) -> Result<(), Failure> {
        if self.scripts.folders.len() >= MAX_NESTED_SCRIPTS {
            return Err(in_script(anyhow!("scripts run one another more than {MAX_NESTED_SCRIPTS} deep")));
        }
        let path = self.places.path(script)?;

        let outer_parameters = std::mem::replace(&mut self.scripts.parameters, parameters);
        let outcome = self.run_script_file(&path, script);
        self.scripts.parameters = outer_parameters;
        outcome
    }
}
