//! Warnings about what Apache Pig accepts, and hardly anybody means. The rows stay Apache Pig's.
//!
//! A constant that comes from a parameter gets none, since `'$MODE' == 'full'` is how a script makes a choice.

mod comparisons;
mod keys;
mod patterns;

use super::Planner;
use super::scope::Scope;
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{self, ExprKind, Quoted};
use crate::syntax::pig::{has_drive, windows_path_advice};
use crate::types::{Lookup, Value};

impl Planner<'_> {
    /// For an expression that has been bound. Its parts have had their turn.
    pub(super) fn warn_of_slips(&mut self, written: &ast::Expr, scope: &Scope) {
        let warning = match &written.kind {
            ExprKind::Compare(operator, operands) => self
                .comparison_with_null(*operator, operands, written.span)
                .or_else(|| self.comparison_of_constants(operands, written.span, scope)),
            ExprKind::In(value, choices) => {
                self.quoted_field(value, scope).or_else(|| self.null_among_choices(value, choices))
            }
            ExprKind::Case { subject: Some(subject), branches, .. } => self.null_branch(subject, branches),
            ExprKind::IsNull(value) => self.quoted_field(value, scope),
            ExprKind::Matches(operands) => {
                self.quoted_field(&operands[0], scope).or_else(|| self.pattern_of_like(operands))
            }
            ExprKind::Call(function, arguments) => self.special_separator(function, arguments),
            _ => None,
        };
        self.warnings.extend(warning);
    }

    /// For the path of a LOAD or a STORE that has a drive, or whose backslashes all happen to be escapes, as in `'C:\temp\new.txt'`.
    pub(super) fn warn_of_windows_path(&mut self, path: &Quoted) {
        let written = self.sources.text_of(path.span).trim_matches('\'');
        let is_from_windows = has_drive(written) || path.text.contains(char::is_control);
        let Some(advice) = windows_path_advice(written).filter(|_| is_from_windows) else { return };

        let message =
            if written.contains('\\') { "a backslash does not part folders in a path" } else { "a path has no drive" };
        self.warnings.push(Diagnostic::new(path.span, message).help(advice));
    }

    fn written(&self, expr: &ast::Expr) -> &str {
        self.sources.text_of(expr.span)
    }

    /// The value of a constant that the script's author has spelt out.
    fn literal<'e>(&self, expr: &'e ast::Expr) -> Option<&'e Value> {
        let ExprKind::Constant(value) = &expr.kind else { return None };
        let mut after_dollars = self.written(expr).split('$').skip(1);

        let has_parameter =
            after_dollars.any(|rest| rest.starts_with(|next: char| next.is_alphabetic() || "_{".contains(next)));
        (!has_parameter).then_some(value)
    }

    fn literal_text<'e>(&self, expr: &'e ast::Expr) -> Option<&'e str> {
        match self.literal(expr)? {
            Value::Chararray(_) => std::str::from_utf8(self.literal(expr)?.as_bytes()?).ok(),
            _ => None,
        }
    }

    /// The name of a field, if the expression is that name in quotes.
    fn field_in_quotes<'e>(&self, expr: &'e ast::Expr, scope: &Scope) -> Option<&'e str> {
        let schema = scope.schema?;
        self.literal_text(expr).filter(|text| !matches!(schema.find(text), Lookup::Missing))
    }

    fn quoted_field(&self, expr: &ast::Expr, scope: &Scope) -> Option<Diagnostic> {
        let name = self.field_in_quotes(expr, scope)?;
        let warning = Diagnostic::new(expr.span, format!("'{name}' is this text, and not the field `{name}`"));
        Some(warning.help(format!("write the field's name without quotes: `{name}`")))
    }
}
