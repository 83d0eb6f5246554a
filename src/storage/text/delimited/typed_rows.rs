//! Holds rows to the width and the types that `-header` found: blank lines go, words for null become nulls, and
//! whatever else does not fit is an error.

use anyhow::{Result, bail};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::inference::{Look, is_plain_number};
use super::typed_values;
use super::widths::CutLines;
use crate::batch::{Batch, Column, Data, Strings};
use crate::storage::text::advice::casts::fix_for_number;
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::separators::OddLine;
use crate::storage::{Emit, Request};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Schema, Type};

/// A long line of a message is cut short, and could then not be pasted.
const FIELDS_IN_LINE: usize = 12;
/// This many values of a chararray tell whether it is mostly numbers.
const TRIAL_VALUES: usize = 16;

pub struct TypedRows<'a> {
    pub cut: &'a CutLines<'a>,
    /// The fields as `-header` found them, after any tag.
    pub inferred: &'a Schema,
}

impl TypedRows<'_> {
    /// Returns false if `emit` does.
    pub fn emit(&self, columns: Vec<Column>, emit: Emit) -> Result<bool> {
        let lines = &self.cut.lines;
        let blank_lines = self.check_widths(emit)?;
        let is_kept = |line: &usize| blank_lines.binary_search(line).is_err();

        let typed = columns.into_iter().enumerate().map(|(index, column)| self.typed(column, index, emit));
        let mut rows = Batch::new(lines.len(), typed.collect::<Result<_>>()?);
        if !blank_lines.is_empty() {
            rows = rows.filter(&BooleanBuffer::collect_bool(rows.len(), |row| is_kept(&(lines.start + row))));
        }
        emit(rows, Some(&self.cut.source_of(lines.clone().filter(is_kept))))
    }

    /// Returns the blank lines.
    fn check_widths(&self, emit: Emit) -> Result<Vec<usize>> {
        let cut = self.cut;
        let width = self.inferred.len() - cut.tags;
        let is_blank = |&line: &usize| cut.source.text[cut.text_of(line).range()].trim_ascii().is_empty();

        let odd = cut.separators.other_widths(cut.lines.clone(), width);
        let (blank, odd): (Vec<OddLine>, _) = odd.into_iter().partition(|odd| odd.width == 1 && is_blank(&odd.line));

        if cut.request.declared.is_none() {
            self.refuse_wider(&odd, width)?;
        }
        cut.warn_of(&odd, width, emit)?;

        Ok(match width {
            1 => cut.lines.clone().filter(is_blank).collect(),
            _ => blank.iter().map(|blank| blank.line).collect(),
        })
    }

    fn refuse_wider(&self, odd: &[OddLine], width: usize) -> Result<()> {
        let Some(first) = odd.iter().find(|odd| odd.width > width) else { return Ok(()) };

        let message = format!("{} has {} fields, but the header has {width}", self.place_of(first.line), first.width);
        bail!(
            Diagnostic::new(Span::default(), message)
                .note("a value that holds the delimiter shifts the fields after it, unless CSVExcelStorage finds it in quotes")
                .help(format!("to load such rows as they are, add `{}`", clause_for_wider_rows(self.inferred, odd, width)))
        )
    }

    /// Reads a field's text as the type that AS gives it, or else as the inferred one. Empty text is null.
    fn typed(&self, column: Column, index: usize, emit: Emit) -> Result<Column> {
        let Data::Bytearray(values) = &column.data else { return Ok(column) };
        let declared = self.cut.request.declared.as_ref().and_then(|schema| schema.get(index));
        let given = declared.map(|field| &field.ty).filter(|ty| !ty.is_untyped());
        let ty = given.or(self.inferred.get(index).map(|field| &field.ty)).unwrap_or(&Type::Bytearray);

        let markers = self.cut.request.config.null_markers();
        let unmarked =
            (!markers.is_empty()).then(|| typed_values::without_markers(values, |value| markers.contains(value)));

        let look = Look::of_type(ty);
        if look != Look::Text {
            return self.numbers(unmarked.as_ref().unwrap_or(values), index, look, given.is_none());
        }
        if given.is_none() && index >= self.cut.tags && *ty == Type::Chararray {
            self.note_text_among_numbers(unmarked.as_ref().unwrap_or(values), index, emit)?;
        }

        let present = BooleanBuffer::collect_bool(values.len(), |row| !values.slots()[row].is_empty());
        Ok(column.with_nulls(Some(&NullBuffer::new(present))))
    }

    /// Also for booleans.
    fn numbers(&self, values: &Strings, index: usize, look: Look, is_strict: bool) -> Result<Column> {
        typed_values::read(values, look, is_strict).map_err(|row| self.misfit(values, row, index, look).into())
    }

    fn misfit(&self, values: &Strings, row: usize, index: usize, look: Look) -> Diagnostic {
        let mut fields = named_fields(self.inferred, self.cut.request);
        let name = fields[index].name.clone().unwrap_or_default();
        fields[index].ty = values.iter().map(Look::of).fold(look, Look::joined).to_type();

        let message = format!(
            "`{name}` is '{:.60}' at {}, which is not {}",
            String::from_utf8_lossy(values.get(row)),
            self.place_of(self.cut.lines.start + row),
            look.to_type().described(),
        );
        Diagnostic::new(Span::default(), message)
            .note("`-header` took the field's type from a sample of the rows")
            .help(format!("give the field a type that fits, with `{}`", as_clause(&fields)))
    }

    /// One `-` or `1,200` makes a field of numbers a chararray, which ORDER and MAX then take as text.
    fn note_text_among_numbers(&self, values: &Strings, index: usize, emit: Emit) -> Result<()> {
        let fields = self.cut.request.declared.as_ref().unwrap_or(self.inferred);
        let name = fields[index].name.as_deref().unwrap_or_default();
        let styled_fix = |value: &[u8]| fix_for_number(str::from_utf8(value).ok()?.trim(), name);

        let present = values.iter().filter(|value| Look::of(value) != Look::Missing);
        let trial: Vec<&[u8]> = present.take(TRIAL_VALUES).collect();
        let numbers = trial.iter().filter(|value| Look::of(value).is_number() || styled_fix(value).is_some());
        let are_most_numbers = numbers.count() * 2 > trial.len();
        if !are_most_numbers {
            return Ok(());
        }

        let is_text = |&row: &usize| {
            !is_plain_number(values.data(), values.slots()[row], true) && Look::of(values.get(row)) == Look::Text
        };
        let texts: Vec<usize> = (0..values.len()).filter(is_text).collect();

        let fix = texts.iter().take(TRIAL_VALUES).find_map(|&row| styled_fix(values.get(row)));
        let fix = fix.unwrap_or_else(|| format!("to have numbers, and null for the rest, use `(double){name}`"));
        let problem =
            format!("had text among the numbers of `{name}`, so it is a chararray and sorts as text{FIX_MARK}{fix}");

        // Values that had doubled quotes are copies, and have no place in the chunk.
        let is_in_chunk = values.data().as_ptr() == self.cut.source.text.as_ptr();
        let example = |&row: &usize| {
            if is_in_chunk { values.slots()[row] } else { self.cut.text_of(self.cut.lines.start + row) }
        };
        advice::remark(self.cut.source, &problem, texts.iter().map(example), emit)
    }

    fn place_of(&self, line: usize) -> String {
        advice::place_of(self.cut.source, &self.cut.source.text[self.cut.text_of(line).range()])
    }
}

/// What AS gave, or else the names alone: a field that AS gives no type keeps its own, and is still checked.
pub fn named_fields(inferred: &Schema, request: &Request) -> Vec<Field> {
    request.declared.as_ref().map_or_else(|| untyped(inferred), |declared| declared.to_vec())
}

fn untyped(inferred: &Schema) -> Vec<Field> {
    inferred.iter().map(|field| field.retyped(Type::Bytearray)).collect()
}

/// An AS with room for the widest of the `odd` lines, where the others have `width` fields.
pub fn clause_for_wider_rows(inferred: &Schema, odd: &[OddLine], width: usize) -> String {
    let widest = odd.iter().map(|odd| odd.width).max().unwrap_or(width);

    let mut fields = untyped(inferred);
    let extra_names = (1..).map(|number| format!("extra{number}"));
    let unused_names = extra_names.filter(|name| inferred.names().all(|taken| taken != name));
    fields.extend(unused_names.take(widest - width).map(|name| Field::named(name, Type::Chararray)));
    as_clause(&fields)
}

pub fn as_clause(fields: &[Field]) -> String {
    let written = |field: &Field| match &field.name {
        Some(name) if field.ty.is_untyped() => name.clone(),
        Some(name) => format!("{name}:{}", field.ty),
        None => field.ty.to_string(),
    };
    let line = |fields: &[Field]| fields.iter().map(written).collect::<Vec<_>>().join(", ");
    format!("AS ({})", fields.chunks(FIELDS_IN_LINE).map(line).collect::<Vec<_>>().join(",\n"))
}
