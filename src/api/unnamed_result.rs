//! The warning for an operator whose result is given no alias, as in `FILTER r BY x > 0;`.

use super::Session;
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{Relation, Statement, StatementKind};
use crate::syntax::pig::{Token, tokens};

impl Session {
    /// Such a result is meant only after `=>`, or if the `next` statement reads it.
    pub(super) fn warn_of_unnamed_result(&mut self, statement: &Statement, next: Option<&Statement>) {
        let StatementKind::Assign { alias: None, relation: Relation::Operator(operator) } = &statement.kind else {
            return;
        };
        let written = self.sources.text_of(statement.span);
        if written.starts_with("=>") || next.is_some_and(|next| self.reads_previous(next)) {
            return;
        }

        let warning = Diagnostic::new(operator.span, "this result has no alias, so nothing uses it")
            .note("an operator makes a new relation, and never changes its input")
            .help(format!("write:\n  result = {written}"));
        self.warn(&warning, 1);
    }

    fn reads_previous(&self, statement: &Statement) -> bool {
        match &statement.kind {
            StatementKind::Dump(Relation::Previous(_)) | StatementKind::Describe(Relation::Previous(_)) => true,
            StatementKind::Command { words, .. } => words.first().is_none_or(|first| first.text == "@"),
            _ => tokens(self.sources.text_of(statement.span)).any(|(token, _)| token == Token::Sign(b'@')),
        }
    }
}
