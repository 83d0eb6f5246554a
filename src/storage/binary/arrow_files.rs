//! What the loaders of ORC and Parquet share.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, FieldRef, Fields};

use super::arrange::{Arrangement, Matching};
use super::container::DAMAGED;
use super::{from_arrow, too_large};
use crate::batch::{Batch, Column};
use crate::storage::splits::pack_files;
use crate::storage::{Emit, InputFile, Request, Split};

pub const BATCH_ROWS: usize = 8192;
/// Rows that take this much memory make a row group or a stripe.
pub const BLOCK_BYTES: usize = 64 << 20;

thread_local! {
    /// Whether this thread is within `guarded`.
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would be caught by `guarded`, and so need not be reported.
pub fn is_guarded() -> bool {
    IS_GUARDED.get()
}

/// Runs a library's code on a file's contents. On damaged ones it may panic, and that becomes an error.
pub fn guarded<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    IS_GUARDED.set(was_guarded);

    outcome.unwrap_or_else(|_panic| Err(anyhow!(DAMAGED)))
}

/// Cuts each large file where its row groups or stripes start, which `starts` tells. Small ones share a split.
pub fn splits(
    files: Vec<InputFile>,
    request: &Request,
    starts: impl Fn(&InputFile) -> Result<Vec<u64>>,
) -> Result<Vec<Split>> {
    let min_split_bytes = request.split_bytes / 4;

    pack_files(files, request, |file| {
        let mut bounds = vec![0];
        if file.size > request.split_bytes {
            bounds.extend(starts(file)?);
            bounds.sort_unstable();
            bounds.dedup_by(|next, kept| *next - *kept <= min_split_bytes);
        }
        bounds.push(u64::MAX);

        Ok(bounds.windows(2).map(|pair| Split::Range(file.clone(), pair[0]..pair[1])).collect())
    })
}

/// The same type, with `change` applied to each simple type in it, from first to last.
pub fn map_leaves(field: &FieldRef, change: &mut impl FnMut(&DataType) -> DataType) -> FieldRef {
    let ty = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| map_leaves(field, change)).collect()),
        DataType::List(element) => DataType::List(map_leaves(element, change)),
        DataType::Map(entries, is_sorted) => DataType::Map(map_leaves(entries, change), *is_sorted),
        leaf => change(leaf),
    };
    Arc::new((**field).clone().with_data_type(ty))
}

/// What a LOAD reads of one file.
pub struct Selection<'a> {
    fields: &'a Fields,
    request: &'a Request,
    arrangement: Arrangement,
    /// The numbers of the fields to read, in order.
    pub used: Vec<usize>,
}

impl<'a> Selection<'a> {
    pub fn new(
        file: &InputFile,
        fields: &'a Fields,
        request: &'a Request,
        matching: Matching,
    ) -> Result<Selection<'a>> {
        let own = from_arrow::pig_schema(fields);
        let arrangement = Arrangement::new(&file.path, &own, request, matching, &[])?;

        let need = arrangement.need_of_file(&request.need);
        let used = (0..fields.len()).filter(|&index| !need.field(index).is_nothing()).collect();
        Ok(Selection { fields, request, arrangement, used })
    }

    /// Emits the batches, which hold the used fields and must come to `row_count` rows. Returns false if `emit` wants
    /// no more.
    pub fn emit<E: Into<anyhow::Error>>(
        &self,
        mut batches: impl Iterator<Item = Result<RecordBatch, E>>,
        row_count: u64,
        emit: Emit,
    ) -> Result<bool> {
        let mut next_rows = || {
            let Some(batch) = batches.next() else { return Ok(None) };
            let batch = batch.map_err(Into::into).context(DAMAGED)?;
            self.rows(&batch).map(Some)
        };

        let mut rows_read = 0;
        while let Some(rows) = guarded(&mut next_rows)? {
            rows_read += rows.len() as u64;
            if !emit(rows, None)? {
                return Ok(false);
            }
        }

        ensure!(rows_read == row_count, DAMAGED);
        Ok(true)
    }

    /// Turns a batch of the file's used fields into rows of the LOAD's fields.
    fn rows(&self, batch: &RecordBatch) -> Result<Batch> {
        let mut columns = vec![Column::null(batch.num_rows()); self.fields.len()];
        for (&index, array) in self.used.iter().zip(batch.columns()) {
            columns[index] = self.column(index, array)?;
        }

        let rows = self.arrangement.apply(&Batch::new(batch.num_rows(), columns));
        Ok(too_large::as_text(&rows, self.request))
    }

    /// `array` holds the file's field of this number.
    fn column(&self, index: usize, array: &dyn Array) -> Result<Column> {
        let field = &self.fields[index];
        from_arrow::column(array, field.data_type(), self.request.zone)
            .with_context(|| format!("in `{}`", field.name()))
    }
}
