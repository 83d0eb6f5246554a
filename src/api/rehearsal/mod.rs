//! Checks the rest of a script: before its first statement that changes anything, and after its first mistake.
//!
//! The statements are planned and not run. A mistake is reported only if nothing that was passed over could cure it:
//! the schema of what a STORE has yet to write is not known, and nor is that of any relation made from it.

mod commands;
mod outputs;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::doubts::Doubt;
use super::error::Findings;
use super::file_command::FileCommand;
use super::output::Output;
use super::{Failure, Mode, Session};
use crate::bind::pig::Consulted;
use crate::logical::{Load, NodeId};
use crate::permissions::Policy;
use crate::storage::{Location, overlap};
use crate::syntax::pig::ast::{Statement, StatementKind};
use crate::syntax::{Mistakes, Span};

/// How much of a script a rehearsal could check.
pub(super) enum Coverage {
    Whole,
    Partial,
}

/// What the statements that were passed over would have done. Paths have their links resolved.
#[derive(Default)]
pub(super) struct Rehearsal {
    written: Vec<PathBuf>,
    /// Each path that is deleted or moved, or the folder in which a pattern's matches are.
    touched: Vec<PathBuf>,
    /// The paths that are gone as a whole.
    removed: Vec<PathBuf>,
    /// A shell command, a STREAM or HiveQL has been passed over.
    may_have_written_anything: bool,
    /// Something has been deleted, moved or overwritten, so that a later failure would cost data.
    has_destroyed: bool,
    /// A STORE has written a `.pig_schema`, or a folder has been copied that may hold one.
    may_have_stored_schema: bool,

    /// The mode in which the statements will have their turn.
    real_mode: Mode,
    findings: Findings,
    checked_loads: HashSet<NodeId>,
    /// The nodes before this one have been searched for a STREAM.
    first_unsearched_node: NodeId,
    /// Some statement could not be checked.
    is_incomplete: bool,
    /// Nothing from here on can be.
    has_stopped: bool,
}

impl Rehearsal {
    /// Whether no mistake has been found yet.
    fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    fn has_written(&self) -> bool {
        self.may_have_written_anything || !self.written.is_empty()
    }

    fn may_have_written(&self, path: &Path) -> bool {
        self.may_have_written_anything || self.written.iter().any(|written| overlap(written, path))
    }

    fn may_have_added_to(&self, location: &Location) -> bool {
        self.may_have_written_anything || location.may_include(&self.written)
    }

    /// Whether the LOAD may have another schema when its turn comes.
    fn doubts(&self, load: &Load) -> bool {
        if !self.may_have_added_to(&load.location) && !load.location.may_include(&self.touched) {
            return false;
        }
        let Some(declared) = &load.request.declared else { return true };

        let is_plain_text = load.loader.name.ends_with("PigStorage") && load.request.data_schema.is_none();
        let is_fully_typed = declared.iter().all(|field| !field.ty.is_untyped() && !field.ty.is_complex());
        !(is_fully_typed || is_plain_text && !self.may_have_stored_schema)
    }

    fn note_unknown_writes(&mut self) {
        self.may_have_written_anything = true;
        self.may_have_stored_schema = true;
    }

    fn stop(&mut self) {
        self.has_stopped = true;
        self.is_incomplete = true;
    }
}

/// Whether running the statement may change a file or a table.
pub(super) fn may_change_something(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Store { .. } => true,
        StatementKind::Command { name, words } => match FileCommand::parse(name, words) {
            Some(command) => command.is_ok_and(|command| command.changes_files()),
            None => matches!(name.as_str(), "sh" | "sql" | "run" | "exec"),
        },
        _ => false,
    }
}

/// Whether the statement is a `run` or an `exec`.
pub(super) fn runs_script(statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::Command { name, .. } if name == "run" || name == "exec")
}

impl Session {
    /// Fails with every mistake that is found.
    pub(super) fn rehearse(&mut self, statements: &[Statement]) -> Result<Coverage, Failure> {
        let rehearsal = self.rehearsing(|session| session.rehearse_statements(statements))?;
        rehearsal.findings.into_result()?;

        Ok(if rehearsal.is_incomplete { Coverage::Partial } else { Coverage::Whole })
    }

    /// Adds the mistakes of the `later` statements to that of the one that has failed.
    pub(super) fn rehearse_after(&mut self, failure: Failure, failed: &Statement, later: &[Statement]) -> Failure {
        let rehearsal = self.rehearsing(|session| {
            session.note_mistake(failure, failed);
            session.rehearse_statements(later)
        });
        rehearsal.and_then(|rehearsal| rehearsal.findings.into_result()).expect_err("a mistake has been noted")
    }

    /// Adds the mistakes of the statements that could be read to a script's syntax errors, in the order of the text.
    pub(super) fn rehearse_beside(&mut self, syntax_errors: Failure, statements: &[Statement]) -> Failure {
        let rehearsal = self.rehearsing(|session| {
            session.rehearsal().findings.add(syntax_errors);
            session.rehearse_statements(statements)
        });

        let outcome = rehearsal.and_then(|rehearsal| rehearsal.findings.into_result());
        let Failure(kind, error) = outcome.expect_err("a mistake has been noted");
        Failure(kind, Mistakes::from_error(error, Span::default()).in_order_of_text().into_error())
    }

    /// Fails only if it is interrupted.
    fn rehearsing(&mut self, work: impl FnOnce(&mut Session) -> Result<(), Failure>) -> Result<Rehearsal, Failure> {
        let output = std::mem::replace(&mut self.output, Output::Closed);
        self.checks.rehearsal = Some(Rehearsal { real_mode: self.options.mode, ..Rehearsal::default() });

        let outcome = self.on_trial(|session| {
            session.options.mode = Mode::Check;
            session.gate().set_policy(Policy::for_planning(session.permissions().allow_commands(false)));

            for store in session.pending.clone() {
                session.note_store(store);
            }
            work(session)
        });

        self.udfs.take_guess();
        self.output = output;
        let rehearsal = self.checks.rehearsal.take().unwrap_or_default();
        outcome.map(|()| rehearsal)
    }

    fn rehearsal(&mut self) -> &mut Rehearsal {
        self.checks.rehearsal.as_mut().expect("a rehearsal is under way")
    }

    /// Mistakes are noted in the rehearsal, so this fails only if it is interrupted.
    pub(super) fn rehearse_statements(&mut self, statements: &[Statement]) -> Result<(), Failure> {
        for statement in statements {
            // The text of a script that is run from this one is not known if it has a parameter in backticks.
            if self.gate().has_skipped_backticks() || self.rehearsal().findings.is_full() {
                self.rehearsal().stop();
            }
            if self.has_quit || self.rehearsal().has_stopped {
                break;
            }

            let outcome = self.rehearse_statement(statement);
            self.check_cancelled()?;
            if let Err(failure) = outcome {
                self.note_mistake(failure.at(statement.span), statement);
            }
        }
        Ok(())
    }

    fn rehearse_statement(&mut self, statement: &Statement) -> Result<(), Failure> {
        if matches!(statement.kind, StatementKind::Invalid(_)) || self.checks.doubts.has_failed_input(statement) {
            self.note_unplanned(statement);
            return Ok(());
        }

        let first_node = self.plan.nodes.len();
        self.checks.consulted = Consulted::default();
        self.aliases.has_failed_load = false;

        let outcome = match &statement.kind {
            StatementKind::Command { name, words } => self.rehearse_command(name, words, statement.span),
            _ => self.run_statement(statement),
        };
        if runs_script(statement) {
            // Its own statements have been judged one by one, unless its text is not known.
            if self.gate().has_skipped_backticks() {
                self.rehearsal().stop();
                return Ok(());
            }
            return outcome;
        }

        let may_lack_a_file =
            outcome.is_err() && self.checks.consulted.may_have_read_files && self.rehearsal().has_written();
        let is_unwritten = may_lack_a_file || self.reads_unwritten(first_node);
        let doubt = self.take_doubt().max(is_unwritten.then_some(Doubt::Unwritten));

        match (outcome, doubt) {
            (Ok(()), doubt) => {
                self.rehearsal().is_incomplete |= doubt.is_some() && defines_aliases(statement);
                self.checks.doubts.note(statement, doubt);
                self.rehearse_outputs(first_node)?;
            }
            (Err(failure), None) => return Err(failure),
            (Err(_), Some(_)) => self.note_unplanned(statement),
        }
        Ok(())
    }

    /// Whether the statement that added the nodes from `first_node` on reads something that has yet to be written.
    fn reads_unwritten(&self, first_node: NodeId) -> bool {
        let Some(rehearsal) = &self.checks.rehearsal else { return false };
        let has_read_catalog = self.checks.consulted.has_read_catalog;
        let has_changed = rehearsal.has_written() || !rehearsal.touched.is_empty();
        let mut loads = (first_node..self.plan.nodes.len()).filter_map(|id| self.plan.load(id));

        has_read_catalog && rehearsal.may_have_written_anything
            || self.aliases.has_failed_load && has_changed && !has_read_catalog
            || loads.any(|load| load.table.is_none() && rehearsal.doubts(load))
    }

    fn note_mistake(&mut self, failure: Failure, statement: &Statement) {
        self.rehearsal().findings.add(failure);
        self.note_unplanned(statement);
    }

    /// Notes all that a statement might have done if it could have been planned, so that its absence causes no mistake.
    fn note_unplanned(&mut self, statement: &Statement) {
        self.checks.doubts.note(statement, Some(Doubt::Failed));
        self.rehearsal().is_incomplete = true;

        match &statement.kind {
            StatementKind::Command { name, words } if name == "register" => self.assume_registered(words),
            StatementKind::Command { name, .. } if name == "cd" || runs_script(statement) => self.rehearsal().stop(),
            // A use of what it would have defined cannot be told from a mistake.
            StatementKind::Invalid(invalid)
                if invalid.defined.is_some() || invalid.hides_definitions || invalid.aliases.is_empty() =>
            {
                self.rehearsal().stop()
            }
            StatementKind::Store { location, using, .. } => self.note_unplanned_store(location, using.as_ref()),
            // The command may write anything, and that must not stop a script that is right so far.
            StatementKind::DefineCommand { .. } if self.checks.rehearsal.as_ref().is_some_and(Rehearsal::is_clean) => {
                self.rehearsal().note_unknown_writes()
            }
            _ if may_change_something(statement) => self.rehearsal().note_unknown_writes(),
            _ => {}
        }
    }
}

fn defines_aliases(statement: &Statement) -> bool {
    matches!(
        statement.kind,
        StatementKind::Assign { .. } | StatementKind::AssignQuery { .. } | StatementKind::Split { .. }
    )
}
