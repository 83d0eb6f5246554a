//! Commands and HiveQL in a survey.

use std::path::PathBuf;

use crate::api::commands::{check_shell_command, unquoted};
use crate::api::file_command::FileCommand;
use crate::api::{Failure, Session};
use crate::bind::sql::Script;
use crate::hiveql::{Action, Environment, Notes};
use crate::syntax::pig::ast::{Query, Quoted};
use crate::syntax::{Mistakes, NeedKind, Span, Text, has_stand_in, sql};

/// A check reads no metastore, so it keeps to the embedded catalog.
const METASTORE_SETTING: &str = "hive.metastore.uris";

impl Session {
    pub(super) fn survey_command(&mut self, name: &str, words: &[Quoted], span: Span) -> Result<(), Failure> {
        if name != "set" && name != "register" {
            self.pending.clear();
        }
        if let Some(command) = FileCommand::parse(name, words).filter(|_| name != "cd") {
            return self.survey_file_command(&command?);
        }

        match (name, words) {
            ("set", [key, ..]) if key.text.contains(METASTORE_SETTING) => {}
            ("set", _) if words.iter().any(|word| has_stand_in(&word.text)) => {}
            ("register", _) => {
                let need = self.register_or_assume(words)?;
                self.survey().assumptions.needs.extend(need);
            }
            ("run" | "exec", [_, ..]) => self.survey_script(name, words, span)?,
            ("sh", _) => check_shell_command(words)?,
            ("sql", [text]) => self.survey_hive(&self.sql_text(text), true),
            _ => self.check_alias_or_run(name, words, span)?,
        }
        Ok(())
    }

    fn survey_file_command(&mut self, command: &FileCommand) -> Result<(), Failure> {
        command.refuse_empty_parameters()?;
        let source_side = command.source_side(&self.places);
        let target_side = command.target_side(&self.places);
        let assumptions = &mut self.survey().assumptions;

        // What is copied or moved comes before its target.
        if let ([target], [sources @ .., _]) = (command.written(), command.operands)
            && !["-mkdir", "-touchz"].contains(&command.name)
        {
            for source in sources {
                assumptions.note_input(unquoted(source), source.span, &source_side);
            }
            assumptions.note_output(unquoted(target), &target_side);
        }
        Ok(())
    }

    fn survey_script(&mut self, command: &str, words: &[Quoted], span: Span) -> Result<(), Failure> {
        let parameter_files =
            words.array_windows().filter(|[option, _]| ["-param_file", "-m"].contains(&option.text.as_str()));
        let files: Vec<&Quoted> = parameter_files.map(|[_, file]| file).chain(words.last()).collect();

        let found: Vec<Option<PathBuf>> = files.iter().map(|file| self.note_file(unquoted(file), file.span)).collect();
        if found.contains(&None) {
            let assumptions = &mut self.survey().assumptions;
            assumptions.has_hidden_functions |= command == "run";
            assumptions.has_hidden_relations |= command == "run";
            return Ok(());
        }

        // A script that runs itself twice would otherwise be read as often as the limit on depth allows.
        let script = found.into_iter().next_back().flatten().unwrap_or_default();
        if self.survey().running.contains(&script) {
            return Err(anyhow::anyhow!("this script is already running, so it would run itself without end").into());
        }

        self.survey().scripts_run.push(script.clone());
        self.survey().running.push(script);
        let outcome = self.run_command(command, words, span);
        self.survey().running.pop();
        outcome
    }

    /// The local file, if it is there. If not, it is noted as a need.
    pub(super) fn note_file(&mut self, written: &str, span: Span) -> Option<PathBuf> {
        let found = self.places.path(written).ok().and_then(|path| path.canonicalize().ok());
        if found.is_none() {
            self.note_need(NeedKind::File, written, span);
        }
        found
    }

    pub(super) fn can_bind_query(&mut self, query: &Query) -> Result<bool, Failure> {
        let text = self.sql_text(&query.text);
        let relations = crate::api::hive::visible_relations(&self.aliases, query);
        let script = Some(Script { relations: &relations, call_sites: self.call_sites });

        let mut notes = Notes::default();
        let outcome = self.hive.can_bind(
            &text,
            Environment { places: &self.places, registry: &self.registry, script },
            &mut notes,
        );

        self.take_notes(notes);
        Ok(outcome?)
    }

    pub(super) fn survey_hive(&mut self, text: &Text, sees_relations: bool) {
        for statement in sql::statements(text) {
            let span = statement.span(0..statement.as_str().len());
            let script =
                sees_relations.then_some(Script { relations: &self.aliases.relations, call_sites: self.call_sites });
            let environment = Environment { places: &self.places, registry: &self.registry, script };

            let mut notes = Notes::default();
            let outcome = match self.hive.survey(&statement, environment, &mut notes) {
                Ok(Action::Quit) => break,
                Ok(Action::Set { key, value }) if key != METASTORE_SETTING => self.change_setting(&key, &value, span),
                other => other.map(drop),
            };

            self.take_notes(notes);
            if let Err(error) = outcome {
                self.survey().add(Mistakes::from_error(error, span));
            }
        }
        self.survey().assumptions.drafts = self.hive.drafts.clone();
    }

    fn take_notes(&mut self, notes: Notes) {
        self.survey().warnings.extend(notes.warnings);
        self.survey().last_hive_statement = notes.statement;

        for mut need in notes.needs {
            // HiveQL has its names in lower case, and more than one way to write a variable.
            if has_stand_in(&need.name) && need.kind == NeedKind::Table {
                need.name = self.sources.text_of(need.span).to_owned();
            }

            match need.kind {
                NeedKind::File => drop(self.note_file(&need.name, need.span)),
                NeedKind::Input => {
                    let places = self.places.clone();
                    self.survey().assumptions.note_input(&need.name, need.span, &places);
                }
                _ => self.survey().assumptions.needs.push(need),
            }
        }
    }
}
