//! The `show` command, and a query's rows at the prompt: the first rows as a table.

use anyhow::{Result, bail, ensure};

use super::screen::{USUAL_WIDTH, printable, row_count};
use super::subject::split_subject;
use super::table::{self, Cell, Column, Style};
use crate::api::{Failure, ResultSet, Session, in_script};
use crate::hiveql;
use crate::syntax::pig::ast::Quoted;
use crate::syntax::{Diagnostic, Span};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Value};

const USUAL_ROWS: usize = 10;
const MAX_ROWS: usize = 1 << 20;
/// A query that gives more has most likely been typed for a first look.
const MOST_QUERY_ROWS: usize = 100;

impl Session {
    /// `words` are an alias or a file, and a number of rows.
    pub(super) fn show(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        let (subject, rest) = split_subject(words);
        let count = wanted_rows(rest).map_err(in_script)?;
        let relation = self.subject(subject, span)?;

        if self.output.is_collected() {
            let first_rows = self.first_rows(&relation, count, span)?;
            return Ok(self.hand_over(first_rows)?);
        }

        // One row more tells whether there are any others.
        let result = self.first_rows(&relation, count + 1, span)?;
        let rows = result.first_values(count)?;

        self.print(match self.screen_width() {
            Some(width) => table::draw(&columns_of(result.schema(), &rows, width, Cell::of), Style::Boxed, width),
            None => crate::teach::table(result.schema(), &rows),
        })?;
        if result.row_count() > count {
            self.print(format!("the first {}", row_count(count)))?;
        }
        Ok(())
    }

    pub(in crate::api) fn draw_query(&mut self, result: &ResultSet) -> Result<()> {
        let width = self.screen_width().unwrap_or(USUAL_WIDTH);
        let rows = result.first_values(MOST_QUERY_ROWS)?;

        let column = |(at, (name, ty)): (usize, &(String, HiveType))| Column {
            heading: vec![printable(name, width), printable(&ty.to_string(), width)],
            cells: rows.iter().map(|row| sql_cell(&row[at], ty, width)).collect(),
            is_right_aligned: ty.to_pig().is_numeric(),
        };
        let columns: Vec<Column> = result.sql_columns().unwrap_or_default().iter().enumerate().map(column).collect();
        self.print(table::draw(&columns, Style::Boxed, width))?;

        if result.row_count() > rows.len() {
            self.print(format!("the first {} of {}", rows.len(), row_count(result.row_count())))?;
        }
        Ok(())
    }
}

fn wanted_rows(words: &[Quoted]) -> Result<usize> {
    let word = match words {
        [] => return Ok(USUAL_ROWS),
        [only] => only,
        [_, surplus, ..] => {
            bail!(Diagnostic::new(surplus.span, "`show` takes an alias or a file, and a number of rows"))
        }
    };

    let count = word.text.parse().map_err(|_| Diagnostic::new(word.span, "this is not a number of rows"))?;
    ensure!(count <= MAX_ROWS, "that is too many rows for a table; use DUMP");
    Ok(count)
}

/// With no schema, the widest row sets the number of columns.
pub(super) fn columns_of(
    schema: Option<&Schema>,
    rows: &[Vec<Value>],
    width: usize,
    cell_of: fn(&Value, usize) -> Cell,
) -> Vec<Column> {
    let count = schema.map_or_else(|| rows.iter().map(Vec::len).max().unwrap_or(1), |schema| schema.len());

    let column = |at: usize| {
        let field = schema.map(|schema| &schema[at]);
        let name = field.and_then(|field| field.name.clone()).unwrap_or_else(|| format!("${at}"));
        let cell = |row: &Vec<Value>| row.get(at).map_or_else(|| Cell::text("", width), |value| cell_of(value, width));

        Column {
            heading: [printable(&name, width)].into_iter().chain(field.map(|field| field.ty.name().into())).collect(),
            cells: rows.iter().map(cell).collect(),
            is_right_aligned: field.is_some_and(|field| field.ty.is_numeric()),
        }
    };
    (0..count).map(column).collect()
}

fn sql_cell(value: &Value, ty: &HiveType, width: usize) -> Cell {
    if !matches!(value, Value::DateTime(_) | Value::Tuple(_) | Value::Bag(_) | Value::Map(_)) {
        return Cell::of(value, width);
    }

    let mut text = Vec::new();
    hiveql::write_value(value, ty, &mut text);
    Cell::text(&String::from_utf8_lossy(&text), width)
}
