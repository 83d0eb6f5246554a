//! What a statement gives.

use anyhow::Result;

use super::Error;
use crate::batch::{Batch, LargeBag, Pieces};
use crate::storage::column_type::{Columns, as_strings, columns_of, plain_columns};
use crate::storage::without_secrets;
use crate::types::hive_type::HiveType;
use crate::types::{Field, Schema, Type, Value, Zone};

/// What a [`ResultSet`] holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ResultKind {
    /// The rows of a DUMP, a `show`, a `summary` or a SELECT.
    Rows,
    /// Pig Latin's DESCRIBE: a `name` and a `type` for each field.
    Description,
    /// HiveQL's SHOW or DESCRIBE, in columns of text.
    Listing,
    /// What any other statement prints, such as EXPLAIN or `ls`, with a row for each `line`.
    Text,
}

/// The result of one statement. It is whole, needs no session, and can be read any number of times.
///
/// Until it is dropped its rows count against the memory limit, and those past the limit wait on disk.
#[derive(Clone)]
pub struct ResultSet {
    kind: ResultKind,
    schema: Option<Schema>,
    pub(super) sql_columns: Option<Vec<(String, HiveType)>>,
    described: Option<Schema>,
    pub(super) rows: LargeBag,
    /// The zone in which a datetime falls on a date.
    pub(super) zone: Zone,
}

impl ResultSet {
    pub(super) fn of_relation(rows: LargeBag, schema: Option<Schema>, zone: Zone) -> ResultSet {
        ResultSet { kind: ResultKind::Rows, schema, sql_columns: None, described: None, rows, zone }
    }

    pub(super) fn of_query(rows: LargeBag, columns: &[(String, HiveType)], zone: Zone) -> ResultSet {
        let result = ResultSet::of_relation(rows, Some(HiveType::schema_of(columns)), zone);
        ResultSet { sql_columns: Some(columns.to_vec()), ..result }
    }

    pub(super) fn of_description(described: Option<Schema>) -> ResultSet {
        let row = |field: &Field| {
            vec![field.name.as_deref().map_or(Value::Null, Value::text), Value::text(field.ty.to_string())]
        };
        let rows = described.iter().flat_map(|schema| schema.iter()).map(row).collect();

        let schema = [Field::named("name", Type::Chararray), Field::named("type", Type::Chararray)].into();
        ResultSet { described, ..ResultSet::of_values(ResultKind::Description, schema, rows) }
    }

    /// Tabs part the columns of each line. A short line is filled with nulls.
    pub(super) fn of_listing(lines: &[String]) -> ResultSet {
        let cells = |line: &String| without_secrets(line).split('\t').map(Value::text).collect();
        let mut rows: Vec<Vec<Value>> = lines.iter().map(cells).collect();

        let width = rows.iter().map(Vec::len).max().unwrap_or(1);
        for row in &mut rows {
            row.resize(width, Value::Null);
        }

        let schema = (0..width).map(|_| Field::unnamed(Type::Chararray)).collect();
        ResultSet::of_values(ResultKind::Listing, schema, rows)
    }

    pub(super) fn of_text(text: &str) -> ResultSet {
        let rows = text.lines().map(|line| vec![Value::text(line)]).collect();
        ResultSet::of_values(ResultKind::Text, [Field::named("line", Type::Chararray)].into(), rows)
    }

    pub(crate) fn empty() -> ResultSet {
        ResultSet::of_values(ResultKind::Rows, Schema::from([]), Vec::new())
    }

    pub(super) fn of_values(kind: ResultKind, schema: Schema, rows: Vec<Vec<Value>>) -> ResultSet {
        let rows = std::sync::Arc::new(OneBatch(Batch::from_rows(rows)));
        ResultSet { kind, ..ResultSet::of_relation(rows, Some(schema), Zone::UTC) }
    }

    /// Which kind of statement it is from.
    pub fn kind(&self) -> ResultKind {
        self.kind
    }

    /// The schema of the rows. `None` for a relation without one.
    pub fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// For a SELECT, its columns' names and SQL types, which say more than the schema does.
    pub fn sql_columns(&self) -> Option<&[(String, HiveType)]> {
        self.sql_columns.as_deref()
    }

    /// For a [description](ResultKind::Description), the schema that it is about, if that is known.
    pub fn described_schema(&self) -> Option<&Schema> {
        self.described.as_ref()
    }

    /// It is known without reading the rows.
    pub fn row_count(&self) -> usize {
        self.rows.row_count()
    }

    /// Reads the rows from the start.
    pub fn rows(&self) -> Rows {
        Rows { batches: self.batches(), batch: Batch::new(0, Vec::new()), next_row: 0 }
    }

    /// The rows are held in pieces, which count from zero.
    pub(crate) fn piece(&self, index: usize) -> Option<Result<Batch>> {
        self.rows.piece(index)
    }

    pub(crate) fn zone(&self) -> Zone {
        self.zone
    }

    /// The columns that a Parquet file of the rows would have.
    pub(crate) fn arrow_columns(&self) -> Result<Columns> {
        let Some(columns) = &self.sql_columns else {
            return Ok(plain_columns(columns_of(self.schema())?, &str::is_empty));
        };

        let is_text = |ty: &HiveType| matches!(ty, HiveType::Void | HiveType::Varchar(_) | HiveType::Char(_));
        Ok(as_strings(columns.clone(), &is_text))
    }

    pub(crate) fn first_values(&self, count: usize) -> Result<Vec<Vec<Value>>> {
        Ok(self.rows().take(count).collect::<Result<_, Error>>()?)
    }

    pub(super) fn batches(&self) -> Batches {
        Batches { rows: self.rows.clone(), next_piece: 0 }
    }
}

impl std::fmt::Debug for ResultSet {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut fields = f.debug_struct("ResultSet");
        fields.field("kind", &self.kind).field("schema", &self.schema).field("row_count", &self.row_count());
        fields.finish_non_exhaustive()
    }
}

struct OneBatch(Batch);

impl Pieces for OneBatch {
    fn row_count(&self) -> usize {
        self.0.len()
    }

    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_> {
        Box::new(std::iter::once(Ok(self.0.clone())))
    }
}

/// A result's batches, each read when its turn comes. None is empty.
pub(super) struct Batches {
    rows: LargeBag,
    next_piece: usize,
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        loop {
            let piece = self.rows.piece(self.next_piece)?;
            self.next_piece += 1;

            if !piece.as_ref().is_ok_and(Batch::is_empty) {
                return Some(piece);
            }
        }
    }
}

/// The rows of a result, from [`ResultSet::rows`] or [`Session::rows`](super::Session::rows).
pub struct Rows {
    batches: Batches,
    batch: Batch,
    next_row: usize,
}

impl Iterator for Rows {
    type Item = Result<Vec<Value>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.next_row == self.batch.len() {
            match self.batches.next()? {
                Ok(batch) => self.batch = batch,
                Err(error) => return Some(Err(Error::outside_script(&error))),
            }
            self.next_row = 0;
        }

        let row = self.batch.row(self.next_row);
        self.next_row += 1;
        Some(Ok(row))
    }
}
