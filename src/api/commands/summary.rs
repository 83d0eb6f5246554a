//! The `summary` command: a line of figures for each field of a relation.

use anyhow::{Result, anyhow};

use super::screen::{rounded, row_count, wrapped};
use super::subject::split_subject;
use super::table::{self, Cell, Column, Style};
use crate::api::{Failure, ResultKind, ResultSet, Session, in_script};
use crate::bind::pig::summary::FieldTotals;
use crate::functions::distinct_count;
use crate::syntax::pig::ast::Quoted;
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type, Value};

/// Each thread's counts of distinct values may take one part in this many of its share of the memory limit.
const MEMORY_PARTS: usize = 8;
/// When the output is no terminal, this keeps long text from making every line long.
const WIDTH_OFF_TERMINAL: usize = 160;
/// A field's name may take one part in this many of a line.
const NAME_PARTS: usize = 4;
const DIGITS_OF_MEAN: usize = 6;
const DIGITS_OF_EXTREMES: usize = 10;

/// What is known of one field. A figure that its type does not have, or that has no values to go by, is null.
struct Figures {
    name: String,
    ty: Type,
    nulls: i64,
    distinct: Option<i64>,
    is_estimate: bool,
    least: Value,
    greatest: Value,
    mean: Value,
}

impl Figures {
    /// `totals` is empty if the relation is.
    fn new(at: usize, places: FieldTotals, totals: &[Value], kept_hashes: usize) -> Figures {
        let value = |place: Option<usize>| place.and_then(|place| totals.get(place)).cloned().unwrap_or_default();
        let count = |place: usize| value(Some(place)).as_long().unwrap_or(0);

        let present = count(places.present);
        let distinct = places.distinct.map(count);
        Figures {
            name: places.field.name.unwrap_or_else(|| format!("${at}")),
            ty: places.field.ty,
            nulls: count(0) - present,
            distinct: distinct.map(|distinct| distinct.min(present)),
            is_estimate: distinct >= Some(kept_hashes as i64),
            least: value(places.least),
            greatest: value(places.greatest),
            mean: value(places.mean),
        }
    }

    fn into_row(self) -> Vec<Value> {
        let as_text = |value: Value| if value.is_null() { value } else { Value::text(value.to_text()) };
        vec![
            Value::text(self.name),
            Value::text(self.ty.name()),
            Value::Long(self.nulls),
            self.distinct.map_or(Value::Null, Value::Long),
            as_text(self.least),
            as_text(self.greatest),
            self.mean,
        ]
    }

    fn cells(&self, width: usize) -> Vec<Cell> {
        let figure = |value: &Value, digits: usize| match value {
            Value::Null => Cell::text("", width),
            Value::Double(number) => Cell::number(rounded(*number, digits)),
            _ => Cell::of(value, width),
        };
        let about = if self.is_estimate { "~" } else { "" };

        vec![
            Cell { stays_whole: true, ..Cell::text(&self.name, width / NAME_PARTS) },
            Cell::text(self.ty.name(), width),
            Cell::number(self.nulls.to_string()),
            Cell::number(self.distinct.map_or(String::new(), |count| format!("{about}{count}"))),
            figure(&self.least, DIGITS_OF_EXTREMES),
            figure(&self.greatest, DIGITS_OF_EXTREMES),
            figure(&self.mean, DIGITS_OF_MEAN),
        ]
    }
}

fn result_fields() -> [Field; 7] {
    [
        Field::named("field", Type::Chararray),
        Field::named("type", Type::Chararray),
        Field::named("nulls", Type::Long),
        Field::named("distinct", Type::Long),
        Field::named("least", Type::Chararray),
        Field::named("greatest", Type::Chararray),
        Field::named("mean", Type::Double),
    ]
}

impl Session {
    pub(super) fn summary(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        let (subject, rest) = split_subject(words);
        if let Some(surplus) = rest.first() {
            return Err(in_script(anyhow!(Diagnostic::new(surplus.span, "`summary` takes one alias, or one file"))));
        }
        let relation = self.subject(subject, span)?;

        let settings = self.settings()?;
        let field_count = relation.schema.as_ref().map_or(1, |schema| schema.len().max(1));
        let kept_hashes =
            distinct_count::hashes_within(settings.memory_limit / settings.threads / MEMORY_PARTS / field_count);

        let summary = self.planned(|planner| planner.summary(&relation, kept_hashes, span))?;
        let totals = self.result_of(&summary.totals, span)?.first_values(1)?.pop().unwrap_or_default();
        let fields = summary.fields.into_iter().enumerate();
        let figures = fields.map(|(at, places)| Figures::new(at, places, &totals, kept_hashes));

        if self.output.is_collected() {
            let rows = figures.map(Figures::into_row).collect();
            return Ok(self.hand_over(ResultSet::of_values(ResultKind::Rows, result_fields().into(), rows))?);
        }

        let rows = totals.first().and_then(Value::as_long).unwrap_or(0);
        Ok(self.print_summary(&Vec::from_iter(figures), rows as usize)?)
    }

    fn print_summary(&mut self, figures: &[Figures], rows: usize) -> Result<()> {
        let width = self.screen_width().unwrap_or(WIDTH_OFF_TERMINAL);

        let mut columns = result_fields().map(|field| Column {
            is_right_aligned: field.ty.is_numeric(),
            heading: Vec::from_iter(field.name),
            cells: Vec::new(),
        });
        for field in figures {
            columns.iter_mut().zip(field.cells(width)).for_each(|(column, cell)| column.cells.push(cell));
        }
        self.print(table::draw(&columns, Style::Plain, width))?;

        let mut footer = row_count(rows);
        if figures.iter().any(|field| field.is_estimate) {
            footer += "; ~ marks an estimate";
        }
        if figures.iter().any(|field| field.ty == Type::Bytearray) {
            footer += "; a bytearray is compared as text";
        }
        self.print(wrapped(&footer, width).join("\n"))
    }
}
