//! Reading Parquet files.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use parquet::arrow::ProjectionMask;

use super::bounds::Leaf;
use super::footer::{Footer, start_of};
use super::row_group::{RowGroup, Rows, TestedLeaves};
use crate::batch::Batch;
use crate::storage::binary::arrow_files::{self, LastFooter, Selection, guarded};
use crate::storage::binary::changed_types::TableTypes;
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::merge::Merging;
use crate::storage::binary::random_access::RandomAccess;
use crate::storage::binary::{arrow_columns, from_arrow};
use crate::storage::column_type::Columns;
use crate::storage::splits::read_ranges;
use crate::storage::{Config, Emit, InputFile, Loader, Location, Parts, Request, Split};
use crate::syntax::pig::parse_schema;
use crate::types::Schema;
use crate::types::hive_type::HiveType;

const BY_POSITION_KEY: &str = "parquet.pig.column.index.access";

#[derive(Default)]
pub struct ParquetLoader {
    /// What the script or a table gives, in place of the files' own schema.
    schema: Option<Schema>,
    table_types: TableTypes,
    /// Whether fields are found by their position, and not by their name.
    by_position: bool,
    last_footer: LastFooter<Footer>,
}

impl ParquetLoader {
    pub fn new(arguments: &[String]) -> Result<ParquetLoader> {
        ensure!(arguments.len() <= 2, "ParquetLoader takes a schema, and 'true' to find its fields by position");

        let schema = match arguments.first() {
            Some(text) if !text.trim().is_empty() => Some(parse_schema(text)?),
            _ => None,
        };
        let by_position = arguments.get(1).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        Ok(ParquetLoader { schema, by_position, ..ParquetLoader::default() })
    }

    pub fn of_table(columns: Columns, by_position: bool) -> ParquetLoader {
        ParquetLoader {
            schema: Some(HiveType::schema_of(&columns)),
            table_types: TableTypes { columns, has_capital_booleans: false },
            by_position,
            ..ParquetLoader::default()
        }
    }

    fn is_by_position(&self, config: &Config) -> bool {
        self.by_position || config.is_true(BY_POSITION_KEY)
    }

    fn cached_footer(&self, file: &InputFile, access: &RandomAccess) -> Result<Arc<Footer>> {
        self.last_footer.get_or_read(file, || Footer::read(access))
    }

    /// Emits the row groups that start in the range. Returns false if `emit` wants no more.
    fn read(&self, file: &InputFile, range: Range<u64>, request: &Request, emit: Emit) -> Result<bool> {
        let access = RandomAccess::open(file)?;
        let footer = self.cached_footer(file, &access)?;

        let by_position = self.is_by_position(&request.config);
        let selection =
            Selection::new(file, &footer.fields, request, self.schema.as_ref(), &self.table_types, by_position)?;
        let leaf_of = |field| Some((field, Leaf::of_field(footer.metadata.file_metadata(), field)?));
        let leaves: TestedLeaves = selection.pruner.tested_fields().into_iter().filter_map(leaf_of).collect();

        for metadata in footer.metadata.row_groups().iter().filter(|group| range.contains(&start_of(group))) {
            let group = RowGroup { access: &access, footer: &footer, metadata };
            let rows = guarded(|| group.matching_rows(&selection.pruner, &leaves))?;

            if !emit_rows(&group, rows, &selection, emit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Returns false if `emit` wants no more.
fn emit_rows(group: &RowGroup, rows: Rows, selection: &Selection, emit: Emit) -> Result<bool> {
    let row_count = match &rows {
        Rows::None => return Ok(true),
        Rows::All => group.row_count(),
        Rows::Some(rows, _) => rows.row_count(),
    };
    let mask = ProjectionMask::roots(group.metadata.schema_descr(), selection.used.iter().copied());
    let mut batches = guarded(|| group.open(&mask, rows, selection.budget))?;

    let mut rows_read = 0;
    let next_batch = || {
        let Some(batch) = batches.next().transpose().context(DAMAGED)? else {
            ensure!(rows_read == row_count, DAMAGED);
            return Ok(None);
        };
        rows_read += batch.num_rows();
        columns_of(&batch, group.footer, selection).map(Some)
    };
    selection.emit(next_batch, emit)
}

fn columns_of(batch: &RecordBatch, footer: &Footer, selection: &Selection) -> Result<Batch> {
    let mut columns = Vec::with_capacity(batch.num_columns());
    for (&field, array) in selection.used.iter().zip(batch.columns()) {
        let column = arrow_columns::column(array, footer.fields[field].data_type(), selection.zone());
        columns.push(column.with_context(|| selection.in_field(field))?);
    }
    Ok(Batch::new(batch.num_rows(), columns))
}

impl Loader for ParquetLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema.is_some() {
            return Ok(self.schema.clone());
        }

        let merging = Merging { by_position: self.is_by_position(&location.places.config), ..Merging::of("parquet") };
        merging.schema(&location.files_so_far()?, |file| {
            let footer = Footer::read(&RandomAccess::open(file)?)?;
            Ok(Some(from_arrow::pig_schema(&footer.fields)))
        })
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        let footer = self.cached_footer(file, &RandomAccess::open(file)?)?;
        Ok(Some(footer.metadata.file_metadata().num_rows() as u64))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        arrow_files::splits(files, request, |file| {
            let footer = self.cached_footer(file, &RandomAccess::open(file)?)?;
            Ok(footer.metadata.row_groups().iter().map(start_of).collect())
        })
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        read_ranges(split, move |file, range, emit| self.read(file, range, request, emit))
    }
}
