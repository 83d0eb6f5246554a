//! The rows of a batch for which an expression is evaluated.

use std::cell::Cell;

use crate::batch::{Batch, Column, Data, Origin};
use crate::functions::Task;

/// The result has one value for each of the rows. Their places count among them, and not in the batch.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub batch: &'a Batch,
    /// In order. `None` stands for all.
    pub rows: Option<&'a [u32]>,
    /// Whether a function has failed on each row of the batch. Where this is `None`, a failure ends the job.
    pub failed: Option<&'a [Cell<bool>]>,
}

impl<'a> Selection<'a> {
    pub fn all(batch: &'a Batch) -> Selection<'a> {
        Selection { batch, rows: None, failed: None }
    }

    pub fn len(&self) -> usize {
        self.rows.map_or(self.batch.len(), <[u32]>::len)
    }

    /// The selected values of a column that has one for each row of the batch.
    pub fn take(&self, column: Column) -> Column {
        match self.rows {
            Some(rows) => column.take(rows),
            None => column,
        }
    }

    /// The batch's row that stands at a place of the selection.
    pub fn row_at(&self, place: usize) -> usize {
        self.rows.map_or(place, |rows| rows[place] as usize)
    }

    /// The batch's rows that stand at these places of the selection.
    pub fn rows_at(&self, places: &[u32]) -> Vec<u32> {
        match self.rows {
            Some(rows) => places.iter().map(|&place| rows[place as usize]).collect(),
            None => places.to_vec(),
        }
    }

    pub fn origin(&self, place: usize, task: &Task) -> Option<Origin> {
        origin_in(self.batch.columns(), self.row_at(place), task)
    }
}

/// Any text in a row that still lies in the input tells its line.
pub(super) fn origin_in(columns: &[Column], row: usize, task: &Task) -> Option<Origin> {
    columns.iter().find_map(|column| match &column.data {
        Data::Bytearray(strings) | Data::Chararray(strings) => task.origin_of(strings.get(row)),
        _ => None,
    })
}
