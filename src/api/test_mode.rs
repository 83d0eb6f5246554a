//! What becomes of STOREs and commands in a script that is tested.

use anyhow::Result;

use super::commands::unquoted;
use super::file_command::FileCommand;
use super::{Failure, Mode, Session};
use crate::bind::pig::StandIn;
use crate::logical::NodeId;
use crate::permissions::Purpose;
use crate::storage::is_standard_output;
use crate::syntax::pig::ast::{OperatorKind, Quoted, Relation, Statement, StatementKind};
use crate::syntax::{Diagnostic, Span};

/// How much of a script a test runs. Whatever it writes is in a scratch tree.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TestMode {
    /// The test is about what the script does as a whole. Any other needs only aliases, so a STORE or a command that
    /// fails does not end it.
    pub is_whole: bool,
    /// The script is a student's, which may go by way of files where the solution does not, and may run no command.
    pub is_graded: bool,
}

impl TestMode {
    /// Tables are written in any case.
    fn writes_files(self) -> bool {
        self.is_whole || self.is_graded
    }
}

impl Session {
    pub(super) fn dumps_in_test(&self) -> bool {
        matches!(self.options.mode, Mode::Test(mode) if mode.is_whole)
    }

    pub(super) fn store_in_test(&mut self, mut outputs: Vec<NodeId>, mode: TestMode) -> Result<()> {
        let mut notes = Vec::new();
        outputs.retain(|&id| match self.plan.store(id) {
            // It may write anywhere, as to a database.
            Some(store) if store.java.is_some() => {
                notes.push(format!("`{}` is a storer in Java, which a test does not run", store.storer.name));
                false
            }
            Some(store) => store.table.is_some() || mode.writes_files() && !is_standard_output(&store.path),
            None => mode.is_whole,
        });
        self.test_notes.extend(notes);

        let Some(&first) = outputs.first() else { return Ok(()) };
        let outcome = self.execute(&outputs).map(drop);
        self.go_on_after(outcome.map_err(Failure::from), self.plan.nodes[first].span, mode).map_err(|failure| failure.1)
    }

    pub(super) fn command_in_test(
        &mut self,
        name: &str,
        words: &[Quoted],
        span: Span,
        mode: TestMode,
    ) -> Result<(), Failure> {
        let outcome = match (name, FileCommand::parse(name, words)) {
            ("sh", _) if mode.is_graded => return Ok(self.gate().check_process(Purpose::Command)?),
            ("sh", _) if mode.is_whole => {
                let place = self.sources.file_and_line(span).unwrap_or_default();
                self.test_notes.push(format!("the `sh` at {place} was not run"));
                Ok(())
            }
            ("sql", _) => self.sql_command(&words[0]),
            (_, Some(command)) => {
                command.and_then(|command| self.file_command_in_test(&command, mode)).map_err(Failure::from)
            }
            _ => Ok(()),
        };
        self.go_on_after(outcome, span, mode)
    }

    /// Those that only print are passed over. So is `-chmod`, which could keep the scratch tree from being removed.
    fn file_command_in_test(&mut self, command: &FileCommand, mode: TestMode) -> Result<()> {
        if command.name == "-cd" {
            return self.file_command(command);
        }

        let has_effect = command.name == "-test" || command.changes_files() && command.name != "-chmod";
        if !has_effect || !mode.writes_files() {
            return Ok(());
        }

        // What an earlier run has left is not there to be deleted.
        if !command.deletes() {
            let sources = &command.operands[..command.operands.len() - command.written().len()];
            let places = command.source_side(&self.places);
            sources.iter().try_for_each(|source| places.bring_into_scratch(unquoted(source)))?;
        }
        self.file_command(command)
    }

    /// Makes a note of a failure that does not end the test.
    fn go_on_after(&mut self, outcome: Result<(), Failure>, span: Span, mode: TestMode) -> Result<(), Failure> {
        let Err(failure) = outcome else { return Ok(()) };
        if mode.is_whole || self.check_cancelled().is_err() {
            return Err(failure);
        }

        let place = self.sources.file_and_line(span).unwrap_or_default();
        let cause = Diagnostic::from_error(failure.1, span).message;
        self.test_notes.push(format!("the statement at {place} failed: {cause}"));
        Ok(())
    }

    /// Assigns a test's rows without planning the LOAD or the query that they replace, whose table, file or class need
    /// not exist. That takes a `given` with a schema. Returns whether the statement is such a one.
    pub(super) fn assign_given(&mut self, statement: &Statement) -> Result<bool, Failure> {
        let alias = match &statement.kind {
            StatementKind::Assign { alias: Some(alias), relation: Relation::Operator(operator) }
                if matches!(operator.kind, OperatorKind::Load { .. }) =>
            {
                alias
            }
            StatementKind::AssignQuery { alias: Some(alias), .. } => alias,
            _ => return Ok(false),
        };
        let has_schema = |given: &&StandIn| given.schema.is_some();
        let Some(given) = self.aliases.stand_ins.get(alias.alias()).filter(has_schema).cloned() else {
            return Ok(false);
        };

        self.aliases.stand_ins.shift_remove(alias.alias());
        self.planned(|planner| {
            let relation = planner.stand_in(given.clone(), None)?;
            planner.assign(Some(alias), relation)
        })?;
        Ok(true)
    }
}
