//! Tells a statement's own mistake from the echo of an earlier one, or of something that a check cannot know.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::rehearsal::{Rehearsal, runs_script};
use super::survey::Survey;
use super::{Failure, Session};
use crate::bind::pig::Consulted;
use crate::syntax::pig::ast::{Keyed, OperatorKind, Relation, Statement, StatementKind, Through};
use crate::syntax::{Diagnostic, Span};

/// Stands for the relation that was defined last.
const PREVIOUS: &str = "@";

/// What is known of the statements that have been planned and not run.
#[derive(Default)]
pub(super) struct Checks {
    /// Set while statements are checked ahead of their turn.
    pub rehearsal: Option<Rehearsal>,
    /// Set while a script is gone through for `pig check`.
    pub survey: Option<Survey>,
    pub doubts: Doubts,
    /// What the planning of the latest statement depended on.
    pub consulted: Consulted,
    /// A STORE or a command has been passed over.
    pub has_skipped: bool,
}

/// Why an alias's schema cannot be relied on, from the weakest reason to the strongest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// It depends on what a statement that was passed over would have written.
    Unwritten,
    /// It depends on code that has not been run. The text says which.
    Guessed(Arc<str>),
    /// It has no schema at all, since its statement failed or depends on one that did.
    Failed,
}

#[derive(Clone, Default)]
pub(super) struct Doubts {
    aliases: HashMap<String, Doubt>,
    /// The names of STREAM's commands whose DEFINE failed.
    failed_commands: HashSet<String>,
}

impl Doubts {
    /// The strongest doubt about any alias that a statement looked for.
    pub fn inherited(&self, consulted: &Consulted) -> Option<Doubt> {
        consulted.aliases.iter().filter_map(|alias| self.aliases.get(alias)).max().cloned()
    }

    /// Notes how far the names that a statement defines can be relied on.
    pub fn note(&mut self, statement: &Statement, doubt: Option<Doubt>) {
        match &statement.kind {
            StatementKind::Assign { .. }
            | StatementKind::AssignQuery { .. }
            | StatementKind::Split { .. }
            | StatementKind::Invalid(_) => {
                for alias in statement.assigned().iter().map(|name| name.alias()).chain([PREVIOUS]) {
                    match &doubt {
                        Some(doubt) => self.aliases.insert(alias.to_owned(), doubt.clone()),
                        None => self.aliases.remove(alias),
                    };
                }
            }
            StatementKind::DefineCommand { name, .. } if doubt == Some(Doubt::Failed) => {
                self.failed_commands.insert(name.text.clone());
            }
            StatementKind::DefineCommand { name, .. } => {
                self.failed_commands.remove(&name.text);
            }
            _ => {}
        }
    }

    /// Whether the statement takes its rows from something that failed. Planning it could give only an echo, and the
    /// search for a name to suggest would take time for every alias.
    pub fn has_failed_input(&self, statement: &Statement) -> bool {
        match &statement.kind {
            StatementKind::Assign { relation: input, .. }
            | StatementKind::Store { input, .. }
            | StatementKind::Split { input, .. }
            | StatementKind::Assert { input, .. }
            | StatementKind::AssertRows { input, .. }
            | StatementKind::Dump(input)
            | StatementKind::Describe(input) => self.has_failed(input),
            _ => false,
        }
    }

    fn has_failed(&self, relation: &Relation) -> bool {
        let has_alias_failed = |alias: &str| self.aliases.get(alias) == Some(&Doubt::Failed);
        let operator = match relation {
            // `r::s` is an alias in the FOREACH block that made `r`.
            Relation::Alias(name) => return has_alias_failed(name.alias().split("::").next().unwrap_or_default()),
            Relation::Previous(_) => return has_alias_failed(PREVIOUS),
            Relation::Operator(operator) => operator,
        };

        match &operator.kind {
            OperatorKind::Stream { through: Through::Defined(name), .. }
                if self.failed_commands.contains(&name.text) =>
            {
                true
            }
            OperatorKind::Filter(input, _)
            | OperatorKind::Foreach { input, .. }
            | OperatorKind::Order { input, .. }
            | OperatorKind::Rank { input, .. }
            | OperatorKind::Distinct(input)
            | OperatorKind::Limit(input, _)
            | OperatorKind::Sample(input, _)
            | OperatorKind::Cube(input, _)
            | OperatorKind::Stream { input, .. } => self.has_failed(input),
            OperatorKind::Group { inputs, .. } | OperatorKind::Join { inputs, .. } => {
                inputs.iter().any(|Keyed { input, .. }| self.has_failed(input))
            }
            OperatorKind::Union { inputs, .. } | OperatorKind::Cross(inputs) => {
                inputs.iter().any(|input| self.has_failed(input))
            }
            OperatorKind::Load { .. } | OperatorKind::MapReduce => false,
        }
    }
}

impl Session {
    /// The doubt about the statement that has just been planned, from its functions and from its aliases.
    pub(super) fn take_doubt(&mut self) -> Option<Doubt> {
        let guess = self.udfs.take_guess().map(|reason| Doubt::Guessed(reason.into()));
        guess.max(self.checks.doubts.inherited(&self.checks.consulted))
    }

    /// Plans a statement of a script that is only checked. An error that rests on a guess is no more than a warning.
    pub(super) fn check_statement(&mut self, statement: &Statement) -> Result<(), Failure> {
        if self.checks.doubts.has_failed_input(statement) {
            self.checks.doubts.note(statement, Some(Doubt::Failed));
            return Ok(());
        }

        self.checks.consulted = Consulted::default();
        let outcome = self.run_statement(statement);
        if runs_script(statement) {
            // Its own statements have been judged one by one.
            return outcome;
        }

        match (outcome, self.take_doubt()) {
            (Ok(()), doubt) => self.checks.doubts.note(statement, doubt),
            (Err(failure), None) => return Err(failure),
            (Err(Failure(_, error)), Some(doubt)) => {
                if let Doubt::Guessed(reason) = doubt {
                    self.warn_of_guess(error, &reason, statement.span);
                }
                self.checks.doubts.note(statement, Some(Doubt::Failed));
            }
        }
        Ok(())
    }

    fn warn_of_guess(&mut self, error: anyhow::Error, reason: &str, span: Span) {
        let warning = Diagnostic::from_error(error, span)
            .note(format!("this may be no error, since {reason}"))
            .note("what depends on this statement was not checked");
        self.warn(&warning, 1);
    }
}
