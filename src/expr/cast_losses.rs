//! Warns where a cast to a whole number follows Pig's rules, and gives another number than it was given.

use super::CastCause;
use crate::batch::{Column, Data, WarningKind};
use crate::functions::{FIX_MARK, Task};
use crate::syntax::Span;
use crate::types::{Type, Value, Zone, cast, number};

/// A cast to `int` or `long` that has been made.
pub struct WholeNumberCast<'a> {
    pub before: &'a Column,
    pub after: &'a Column,
    /// `int` or `long`.
    pub to: &'a Type,
    pub field: Option<&'a str>,
    pub cause: CastCause,
    /// Whether the values are not one for each row.
    pub is_in_bag: bool,
    pub span: Span,
}

impl WholeNumberCast<'_> {
    /// Warns of lost fractions and of overflows. For a cast of text, `text_has_fraction` is false if no value had a
    /// point or an exponent.
    pub fn report(&self, text_has_fraction: bool, task: &mut Task) {
        let is_text = matches!(self.before.data, Data::Bytearray(_) | Data::Chararray(_));
        let may_have_fraction = match self.before.data {
            _ if is_text => text_has_fraction,
            Data::Int(_) | Data::Long(_) => false,
            _ => true,
        };

        // A cast that is written out is the way to drop a fraction on purpose.
        if may_have_fraction && self.cause != CastCause::Written {
            self.warn(WarningKind::Fraction, has_fraction, || self.lost_fraction(), task);
        }
        // Text that is too large gives null, which has a warning of its own.
        if !is_text && self.may_overflow() {
            self.warn(WarningKind::Overflow, |value| !self.fits(value), || self.overflow(), task);
        }
    }

    /// Whether any value may be too large, those under nulls too. A fold has no branch, so it tests many at once.
    fn may_overflow(&self) -> bool {
        let limit = self.limit();
        match &self.before.data {
            Data::Int(_) | Data::Boolean(_) => false,
            Data::Long(values) => values.iter().fold(false, |found, &value| found | (i64::from(value as i32) != value)),
            Data::Double(values) => values.iter().fold(false, |found, value| found | (value.abs() >= limit)),
            _ => true,
        }
    }

    /// The least number that is too large.
    fn limit(&self) -> f64 {
        if *self.to == Type::Int { -f64::from(i32::MIN) } else { -(i64::MIN as f64) }
    }

    /// Whether the value's whole part is in the type's range.
    fn fits(&self, value: &Value) -> bool {
        if let Value::Long(number) = value {
            return *self.to == Type::Long || i32::try_from(*number).is_ok();
        }

        let Some(number) = as_number(value) else { return true };
        number.is_nan() || (-self.limit()..self.limit()).contains(&number.trunc())
    }

    /// Warns of the rows that did not become null, and whose values `is_lost` picks.
    fn warn(
        &self,
        kind: WarningKind,
        is_lost: impl Fn(&Value) -> bool,
        problem: impl FnOnce() -> String,
        task: &mut Task,
    ) {
        let present = self.after.present();
        let mut rows = present.set_indices().filter(|&row| is_lost(&self.before.value(row))).peekable();
        if rows.peek().is_none() {
            return;
        }

        let texts = self.before.strings();
        task.lose(kind, self.span, problem, rows.map(|row| ((!self.is_in_bag).then_some(row), texts.get(row))));
    }

    /// What a warning calls the value that is cast.
    fn subject(&self) -> String {
        self.field.map_or("the value".to_owned(), |name| format!("`{name}`"))
    }

    /// The warning for a lost fraction, with the fix that suits the cause of the cast.
    fn lost_fraction(&self) -> String {
        let subject = self.subject();
        let to = self.to.described();

        if self.cause == CastCause::Declared {
            let fix =
                format!("declare it as a double; to drop fractions on purpose, then cast it with `({})`", self.to);
            return format!("lost a fraction, because {subject} is declared as {to}{FIX_MARK}{fix}");
        }

        let cast = format!("(double){}", self.field.unwrap_or("…"));
        let fix = format!("cast it, as in `{cast}`, or write the number beside it as a double: 0.0 for 0");
        format!("lost a fraction, because {subject} has no type and is taken as {to} here{FIX_MARK}{fix}")
    }

    /// The warning for a number that is too large.
    fn overflow(&self) -> String {
        let wider = if *self.to == Type::Int { "long" } else { "biginteger" };
        let subject = self.subject();
        let to = self.to.described();
        format!("overflowed, because {subject} is too large for {to}{FIX_MARK}cast it to {wider} instead")
    }
}

fn has_fraction(value: &Value) -> bool {
    as_number(value).is_some_and(|number| number.fract() != 0.0)
}

fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Bytearray(text) | Value::Chararray(text) => number::parse_double(text),
        Value::Boolean(_) | Value::DateTime(_) => None,
        other => cast::to_scalar(other, &Type::Double, Zone::UTC)?.as_double(),
    }
}
