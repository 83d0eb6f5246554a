//! Comparisons that do not depend on the row, and advice on those that Pig refuses.

use crate::bind::pig::scope::Scope;
use crate::bind::pig::{Named, Planner};
use crate::syntax::pig::ast::{self, Comparison, ExprKind};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Type, Value};

impl Planner<'_> {
    fn is_null(&self, expr: &ast::Expr) -> bool {
        self.literal(expr).is_some_and(Value::is_null)
    }

    pub(super) fn comparison_with_null(
        &self,
        operator: Comparison,
        [left, right]: &[ast::Expr; 2],
        span: Span,
    ) -> Option<Diagnostic> {
        let value = match (self.is_null(left), self.is_null(right)) {
            (false, true) => self.written(left),
            (true, false) => self.written(right),
            _ => return None,
        };

        let test = if operator == Comparison::Equal { "IS NULL" } else { "IS NOT NULL" };
        let message = format!("`{}` with NULL is never true, whatever the value is", operator.symbol());
        Some(Diagnostic::new(span, message).help(format!("write `{value} {test}`")))
    }

    pub(super) fn null_among_choices(&self, value: &ast::Expr, choices: &[ast::Expr]) -> Option<Diagnostic> {
        let (nulls, others): (Vec<_>, Vec<_>) = choices.iter().partition(|choice| self.is_null(choice));
        let warning = Diagnostic::new(nulls.first()?.span, "IN never finds a null, since NULL equals nothing");

        let value = self.written(value);
        let others: Vec<&str> = others.into_iter().map(|choice| self.written(choice)).collect();
        Some(warning.help(match &others[..] {
            [] => format!("write `{value} IS NULL`"),
            _ => format!("write `({value} IS NULL OR {value} IN ({}))`", others.join(", ")),
        }))
    }

    pub(super) fn null_branch(&self, subject: &ast::Expr, branches: &[(ast::Expr, ast::Expr)]) -> Option<Diagnostic> {
        let (null, _) = branches.iter().find(|(test, _)| self.is_null(test))?;
        let warning = Diagnostic::new(null.span, "this branch is never taken, since NULL equals nothing");

        let subject = self.written(subject);
        Some(
            warning
                .help(format!("give each WHEN a condition: `CASE WHEN {subject} IS NULL THEN … WHEN {subject} == …`")),
        )
    }

    /// `'a' == 'a'` and `1 == 0` are left alone: they are the usual ways to switch a condition on and off.
    pub(super) fn comparison_of_constants(
        &self,
        operands: &[ast::Expr; 2],
        span: Span,
        scope: &Scope,
    ) -> Option<Diagnostic> {
        let left = self.literal_text(&operands[0])?;
        let right = self.literal_text(&operands[1])?;
        if left == right {
            return None;
        }

        let help = match self.with_field_unquoted(operands, span, scope) {
            Some(rewritten) => format!("write the field's name without quotes: `{rewritten}`"),
            None => "write a field's name without quotes".to_owned(),
        };
        Some(Diagnostic::new(span, "this compares two texts, so it is the same for every row").help(help))
    }

    fn with_field_unquoted(&self, operands: &[ast::Expr; 2], span: Span, scope: &Scope) -> Option<String> {
        let (side, name) = operands.iter().find_map(|side| Some((side, self.field_in_quotes(side, scope)?)))?;
        Some(self.sources.text_with(span, side.span, name))
    }

    /// What may have been meant by a comparison whose types do not meet.
    pub(in crate::bind::pig) fn comparison_advice(
        &self,
        written: &[ast::Expr; 2],
        values: &[Named; 2],
        span: Span,
        scope: &Scope,
    ) -> Option<String> {
        let [left, right] = written;
        if let ExprKind::Compare(_, inner) = &left.kind
            && inner[0].span.to(inner[1].span) == left.span
        {
            let twice = format!("{} AND {}", self.written(left), self.written(&inner[1]));
            let rewritten = self.sources.text_with(span, left.span, &twice);
            return Some(format!("comparisons cannot be chained; write `({rewritten})`"));
        }

        let text = match values.each_ref().map(Named::ty) {
            [Type::Chararray, other] if other.is_numeric() => left,
            [other, Type::Chararray] if other.is_numeric() => right,
            _ => return None,
        };

        if let Some(rewritten) = self.with_field_unquoted(written, span, scope) {
            return Some(format!("write the field's name without quotes: `{rewritten}`"));
        }
        if let ExprKind::Constant(value) = &text.kind {
            return self.number_without_quotes(text, value, span);
        }

        let cast = format!("(double){}", self.written(text));
        Some(format!("to compare them as numbers, write `{}`", self.sources.text_with(span, text.span, &cast)))
    }

    fn number_without_quotes(&self, quoted: &ast::Expr, value: &Value, span: Span) -> Option<String> {
        let digits = value.to_string();
        let is_number = digits.parse::<f64>().is_ok() && digits.ends_with(|last: char| last.is_ascii_digit());
        if !is_number && self.literal(quoted).is_some() {
            return None;
        }

        let needs_long = digits.parse::<i64>().is_ok() && digits.parse::<i32>().is_err();
        let number = self.written(quoted).trim_matches(['\'', '+']).to_owned() + if needs_long { "L" } else { "" };
        Some(format!("write the number without quotes: `{}`", self.sources.text_with(span, quoted.span, &number)))
    }
}
