//! What the loaders of ORC and Parquet share.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use arrow_schema::Fields;

use super::arrange::{Arrangement, Matching};
use super::changed_types::TableTypes;
use super::container::DAMAGED;
use super::pruner::Pruner;
use super::{from_arrow, too_large};
use crate::batch::{Batch, Column};
use crate::locking::lock;
use crate::storage::splits::pack_files;
use crate::storage::{Emit, InputFile, Request, Split};
use crate::types::{Schema, Zone};

pub const BATCH_ROWS: usize = 8192;
/// A batch has fewer rows where they would take more than a worker's share of memory, which is held to this range.
const MIN_BATCH_BYTES: usize = 256 << 10;
const MAX_BATCH_BYTES: usize = 16 << 20;
/// A worker fetches ahead up to this many times the input that it takes at once.
const FETCHED_SHARES: usize = 4;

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

/// The footer that was read last. A file's splits come one after another, and its footer can be large.
pub struct LastFooter<T>(Mutex<Option<(Arc<Path>, Arc<T>)>>);

impl<T> Default for LastFooter<T> {
    fn default() -> Self {
        LastFooter(Mutex::default())
    }
}

impl<T> LastFooter<T> {
    pub fn get_or_read(&self, file: &InputFile, read: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some((path, footer)) = &*lock(&self.0)
            && *path == file.path
        {
            return Ok(footer.clone());
        }

        let footer = Arc::new(read()?);
        *lock(&self.0) = Some((file.path.clone(), footer.clone()));
        Ok(footer)
    }
}

/// The memory that one worker's reader may take.
#[derive(Clone, Copy)]
pub struct Budget {
    /// For one batch of rows, unless a single row needs more.
    pub batch_bytes: usize,
    /// For bytes of the file that are fetched before they are needed.
    pub fetch_bytes: usize,
}

/// What a LOAD reads of one file.
pub struct Selection<'a> {
    fields: &'a Fields,
    request: &'a Request,
    arrangement: Arrangement,
    table_types: &'a TableTypes,
    /// The numbers of the fields to read, in order.
    pub used: Vec<usize>,
    pub pruner: Pruner<'a>,
    pub budget: Budget,
}

impl<'a> Selection<'a> {
    /// `declared` is the schema that the loader was given, in place of the files' own.
    pub fn new(
        file: &InputFile,
        fields: &'a Fields,
        request: &'a Request,
        declared: Option<&Schema>,
        table_types: &'a TableTypes,
        by_position: bool,
    ) -> Result<Selection<'a>> {
        let own = from_arrow::pig_schema(fields);
        let matching = Matching { is_declared: declared.is_some(), by_position };
        let arrangement = Arrangement::new(&file.path, &own, request, matching, &[])?;

        let need = arrangement.need_of_file(&request.need);
        let used = (0..fields.len()).filter(|&index| !need.field(index).is_nothing()).collect();

        // A table's further fields are its partition's values, even if the file has fields of their names.
        let mut sources: Vec<Option<usize>> = arrangement.sources().collect();
        if let Some(declared) = declared {
            sources.truncate(declared.len());
        }
        let pruner = Pruner::new(&request.predicate, fields, sources, request.zone);

        let share = request.working_bytes.max(MIN_BATCH_BYTES);
        let budget = Budget { batch_bytes: share.min(MAX_BATCH_BYTES), fetch_bytes: share * FETCHED_SHARES };
        Ok(Selection { fields, request, arrangement, table_types, used, pruner, budget })
    }

    pub fn zone(&self) -> Zone {
        self.request.zone
    }

    /// Says in which of the file's fields an error is.
    pub fn in_field(&self, field: usize) -> String {
        format!("in `{}`", self.fields[field].name())
    }

    /// Emits batches of the used fields until there are no more. Returns false if `emit` wants no more before that.
    pub fn emit(&self, mut next_batch: impl FnMut() -> Result<Option<Batch>>, emit: Emit) -> Result<bool> {
        while let Some(rows) = guarded(|| Ok(next_batch()?.map(|batch| self.rows(batch))))? {
            if !emit(rows, None)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Turns a batch of the file's used fields into rows of the LOAD's fields.
    fn rows(&self, batch: Batch) -> Batch {
        let len = batch.len();
        let mut columns = vec![Column::null(len); self.fields.len()];
        for (&index, column) in self.used.iter().zip(batch.into_columns()) {
            columns[index] = column;
        }

        let mut columns = self.arrangement.apply(&Batch::new(len, columns)).into_columns();
        for (index, source) in self.arrangement.sources().enumerate() {
            let Some(stored) = source.map(|field| self.fields[field].data_type()) else { continue };
            if let Some(changed) = self.table_types.convert(index, &columns[index], stored) {
                columns[index] = changed;
            }
        }
        too_large::as_text(&Batch::new(len, columns), self.request)
    }
}
