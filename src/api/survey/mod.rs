//! Goes through a script for `pig check`. It runs nothing, and neither a mistake nor a need stops it.
//!
//! `bind/pig/unknowns/` and `hiveql/survey.rs` say how statements are bound without what they need.

mod commands;
mod editing;
mod missing_classes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use editing::{Found, MOST_SHOWN, Planned, Step, SurveyedScript};

use super::output::Output;
use super::{Failure, Session, on_deep_stack};
use crate::bind::pig::{Assumptions, Consulted};
use crate::catalog::KeptCatalogs;
use crate::logical::NodeId;
use crate::storage::overlapping;
use crate::syntax::pig::Parsed;
use crate::syntax::pig::ast::{Invalid, Statement, StatementKind};
use crate::syntax::{Diagnostic, Mistakes, Need, NeedKind, Span, has_stand_in, read_text_file, sql};

#[derive(Default)]
pub(crate) struct Survey {
    pub assumptions: Assumptions,
    pub warnings: Vec<Diagnostic>,
    pub mistakes: Vec<Diagnostic>,
    /// The scripts that `run` has been given.
    pub scripts_run: Vec<PathBuf>,
    /// Those of them that have not ended.
    running: Vec<PathBuf>,
    /// Where the STOREs so far write.
    store_paths: BTreeSet<PathBuf>,
    /// Kept only for an editor.
    steps: Option<Vec<Step>>,
    /// Those of the mistakes in the steps.
    mistaken_places: BTreeSet<Span>,
    last_hive_statement: Option<sql::ast::Statement>,
}

impl Survey {
    /// An error that quotes a parameter's stand-in is about no text of the user's.
    fn add(&mut self, mistakes: Mistakes) {
        for mistake in mistakes {
            match mistake.need() {
                Some(need) => self.assumptions.needs.push(need),
                None if has_stand_in(&mistake.message) => {}
                None => self.mistakes.push(mistake),
            }
        }
    }
}

impl Session {
    /// The session should be new, and have no permissions but to read.
    pub(crate) fn survey_file(&mut self, path: &Path) -> Survey {
        self.scripts.parameters.assumes_values = true;
        self.surveying(|session| session.run_script_file(path, &path.display().to_string()))
    }

    /// As `survey_file`, for HiveQL.
    pub(crate) fn survey_hive_file(&mut self, path: &Path) -> Survey {
        self.surveying(|session| {
            let script = session.sources.add(&path.display().to_string(), &read_text_file(path)?);
            session.survey_hive(&script, false);
            Ok(())
        })
    }

    fn surveying(&mut self, work: impl FnOnce(&mut Session) -> Result<(), Failure>) -> Survey {
        let output = std::mem::replace(&mut self.output, Output::Closed);
        let _catalogs = KeptCatalogs::start();
        self.checks.survey = Some(Survey::default());

        if let Err(Failure(_, error)) = on_deep_stack(|| work(self)) {
            self.survey().add(Mistakes::from_error(error, Span::default()));
        }

        self.output = output;
        self.checks.survey.take().unwrap_or_default()
    }

    fn survey(&mut self) -> &mut Survey {
        self.checks.survey.as_mut().expect("a survey is under way")
    }

    fn note_need(&mut self, kind: NeedKind, name: &str, span: Span) {
        self.survey().assumptions.needs.push(Need::new(kind, name, span));
    }

    pub(super) fn survey_parsed(&mut self, parsed: Parsed) {
        self.survey().add(parsed.mistakes);
        self.survey_all(&parsed.statements, &parsed.trial_calls);
    }

    fn survey_all(&mut self, statements: &[Statement], trial_calls: &[Vec<Statement>]) {
        self.survey_statements(statements);

        // Whoever calls these macros may have defined functions for them, and decides what their arguments name.
        let assumptions = &mut self.survey().assumptions;
        let known_needs = assumptions.needs.len();
        let known_outputs = assumptions.written.clone();
        let had_hidden_functions = std::mem::replace(&mut assumptions.has_hidden_functions, true);

        for call in trial_calls {
            let aliases = self.aliases.clone();
            self.pending.clear();
            self.survey_statements(call);
            self.aliases = aliases;
        }

        let assumptions = &mut self.survey().assumptions;
        let trial_needs = assumptions.needs.split_off(known_needs);
        assumptions.needs.extend(trial_needs.into_iter().filter(|need| !has_stand_in(&need.name)));
        assumptions.written = known_outputs;
        assumptions.has_hidden_functions = had_hidden_functions;
    }

    fn survey_statements(&mut self, statements: &[Statement]) {
        for (at, statement) in statements.iter().enumerate() {
            if self.has_quit || self.survey().has_enough_for_editor() {
                break;
            }

            self.checks.consulted = Consulted::default();
            let first_node = self.plan.nodes.len();
            let outcome = self.survey_statement(statement);
            let first_node = outcome.is_ok().then_some(first_node);

            match outcome {
                Ok(()) => self.warn_of_unnamed_result(statement, statements.get(at + 1)),
                Err(Failure(_, error)) => {
                    let mistakes = self.checks.consulted.vagueness.sure_mistakes(error, statement.span);
                    self.survey().add(mistakes);
                    self.assume_results(statement);
                }
            }
            self.note_step(statement, first_node);
        }
    }

    fn survey_statement(&mut self, statement: &Statement) -> Result<(), Failure> {
        match &statement.kind {
            StatementKind::Invalid(invalid) => {
                let is_import = self.sources.text_of(statement.span).to_lowercase().starts_with("import");
                let assumptions = &mut self.survey().assumptions;
                assumptions.broken_definitions.extend(invalid.defined.iter().map(|name| name.text.clone()));
                assumptions.has_hidden_functions |= invalid.hides_definitions;
                assumptions.has_hidden_relations |= invalid.hides_definitions && !is_import;
                self.assume_results(statement);
            }
            StatementKind::Store { input, location, using } => {
                if let Some(store) = self.planned(|planner| planner.surveyed_store(input, location, using.as_ref()))? {
                    self.survey_store(store)?;
                }
            }
            StatementKind::Dump(relation) | StatementKind::AssertRows { input: relation, .. } => {
                self.pending.clear();
                self.planned(|planner| planner.relation(relation))?;
            }
            StatementKind::AssignQuery { query, .. } if !self.can_bind_query(query)? => self.assume_results(statement),
            StatementKind::DefineCommand { command, .. } => {
                for file in &command.files {
                    self.note_file(file.text.split('#').next().unwrap_or_default(), file.span);
                }
                self.run_statement(statement)?;
            }
            StatementKind::Command { name, words } => self.survey_command(name, words, statement.span)?,
            _ => self.run_statement(statement)?,
        }
        Ok(())
    }

    fn survey_store(&mut self, id: NodeId) -> Result<(), Failure> {
        let path = self.plan.store(id).map(|store| store.real_path.clone()).unwrap_or_default();

        // Only then is it worth going through all the STOREs that are pending.
        if overlapping(&self.survey().store_paths, &path).next().is_some() {
            self.overlaps_pending(id)?;
        }
        self.survey().store_paths.insert(path);
        self.pending.push(id);
        Ok(())
    }

    /// Defines what the statement would have, so that a use of that is no new mistake.
    fn assume_results(&mut self, statement: &Statement) {
        // An alias can always be given a relation.
        let _ = self.planned(|planner| match &statement.kind {
            StatementKind::DefineCommand { name, .. } | StatementKind::Invalid(Invalid { defined: Some(name), .. }) => {
                planner.assume_command(name);
                Ok(())
            }
            StatementKind::Assign { .. } | StatementKind::AssignQuery { .. } => planner.assume_results(statement),
            _ if statement.assigned().is_empty() => Ok(()),
            _ => planner.assume_results(statement),
        });
    }
}
