//! The rows that one worker has lost values of, or has set aside, each with its line of input where that is known.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::batch::{Batch, ChunkLines, Column, Data, LinePlace, Origin, SourceChunk, text};
use crate::functions::Warning;
use crate::types::write_separated;

/// A line with a large bag may lose any number of values.
const MOST_REASONS: usize = 20;
/// A row that has no line shows only the size of a larger bag.
const MOST_SHOWN_TUPLES: usize = 100;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RejectPlace {
    Line(LinePlace),
    Row(RowPlace),
}

/// Tells apart the rows of one task that have no line, as in a binary file, in a bag or after a shuffle. A row that is
/// met again, by another expression or another pass, has the same place.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowPlace {
    /// Among the rows of the task's source. Within a bag, it is that of the batch's first row.
    pub number: u64,
    /// For a tuple in a bag, its place among the tuples of its batch, from one.
    pub tuple: u64,
    /// FLATTEN makes many rows of one, which differ in their values.
    pub digest: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reject {
    /// The line, or else the row as DUMP prints it.
    pub text: Vec<u8>,
    pub reasons: BTreeSet<String>,
    /// Otherwise the row has gone on, without the values that it lost.
    pub is_set_aside: bool,
}

impl Reject {
    /// Takes in another reject of the same row.
    pub fn absorb(&mut self, reasons: impl IntoIterator<Item = String>, is_set_aside: bool) {
        self.is_set_aside |= is_set_aside;
        self.reasons.extend(reasons);
        while self.reasons.len() > MOST_REASONS {
            self.reasons.pop_last();
        }
    }
}

#[derive(Default)]
pub struct Rejects {
    /// Set while the source's rows are those of a chunk of text.
    lines: Option<ChunkLines>,
    /// The numbers, among those of its task, of the rows in the source's current batch.
    row_numbers: Range<u64>,
    found: BTreeMap<RejectPlace, Reject>,
    found_bytes: usize,
}

impl Rejects {
    /// Returns rows of the pass's source, numbered so that what is made of them can be traced back.
    pub fn start_batch(&mut self, rows: Batch, chunk: Option<&SourceChunk>, record_delimiter: Option<&[u8]>) -> Batch {
        self.row_numbers = self.row_numbers.end..self.row_numbers.end + rows.len() as u64;
        self.lines = chunk.map(|chunk| {
            ChunkLines::new(chunk.clone(), chunk.cut_rows.as_ref().unwrap_or(&rows).clone(), record_delimiter)
        });

        if let Some(warning) = chunk.and_then(|chunk| chunk.warning.as_ref())
            && warning.has_lost_values
        {
            for example in warning.examples.iter() {
                self.add_line(example.range(), Warning::without_fix(&warning.problem), false);
            }
        }
        rows.numbered()
    }

    /// Lets go of the batch's text, so that the loader can use its buffer again.
    pub fn end_batch(&mut self) {
        self.lines = None;
    }

    /// What has been found must have been taken.
    pub fn end_task(&mut self) {
        *self = Rejects::default();
    }

    /// About the memory that `take` would free.
    pub fn byte_count(&self) -> usize {
        self.found_bytes
    }

    pub fn take(&mut self) -> BTreeMap<RejectPlace, Reject> {
        self.found_bytes = 0;
        std::mem::take(&mut self.found)
    }

    /// Returns the row's origin, if it has a line.
    pub(super) fn add_row(&mut self, rows: &Batch, row: usize, reason: String, is_set_aside: bool) -> Option<Origin> {
        let source_row = rows.source_row(row);
        let extent = self.lines.as_ref().and_then(|lines| match source_row {
            Some(source_row) => lines.extent_of_loaded(source_row),
            None => lines.extent_of(rows, row),
        });
        if let Some(origin) = extent.and_then(|extent| self.add_line(extent, &reason, is_set_aside)) {
            return Some(origin);
        }

        let text = row_text(rows, row);
        let place = match source_row {
            Some(source_row) => self.row_place(source_row, 0, &text),
            None => self.row_place(0, row + 1, &text),
        };
        self.add(place, || text, reason, is_set_aside);
        None
    }

    /// For a value within a bag, of which only the address is known.
    pub(super) fn add_value(&mut self, address: usize, reason: String) {
        let extent = self.lines.as_ref().and_then(|lines| lines.extent_at(address, 0));
        if extent.and_then(|extent| self.add_line(extent, &reason, false)).is_none() {
            self.add(self.row_place(0, 0, reason.as_bytes()), Vec::new, reason, false);
        }
    }

    fn row_place(&self, source_row: usize, tuple: usize, values: &[u8]) -> RejectPlace {
        let mut hasher = DefaultHasher::new();
        values.hash(&mut hasher);

        let number = self.row_numbers.start + source_row as u64;
        RejectPlace::Row(RowPlace { number, tuple: tuple as u64, digest: hasher.finish() })
    }

    fn add_line(&mut self, extent: Range<usize>, reason: &str, is_set_aside: bool) -> Option<Origin> {
        let lines = self.lines.take()?;
        let origin = lines.lines_around(extent).map(|(place, text)| {
            self.add(RejectPlace::Line(place.clone()), || text.to_vec(), reason.to_owned(), is_set_aside);
            place.origin
        });
        self.lines = Some(lines);
        origin
    }

    fn add(&mut self, place: RejectPlace, text: impl FnOnce() -> Vec<u8>, reason: String, is_set_aside: bool) {
        let reject = self.found.entry(place).or_insert_with(|| {
            let text = text();
            self.found_bytes += text.len() + size_of::<(RejectPlace, Reject)>();
            Reject { text, ..Reject::default() }
        });

        if reject.reasons.len() < MOST_REASONS {
            self.found_bytes += reason.len();
        }
        reject.absorb([reason], is_set_aside);
    }
}

fn row_text(rows: &Batch, row: usize) -> Vec<u8> {
    let write_field = |column: &Column, out: &mut Vec<u8>| {
        let size = match &column.data {
            Data::Bag(bags) => bags.slots()[row].len(),
            Data::LargeBag(_, bag) => bag.row_count(),
            _ => 0,
        };
        if size > MOST_SHOWN_TUPLES || column.large_bag().is_some() {
            out.extend(format!("{{{size} tuples}}").bytes());
        } else {
            text::write_cell(column, row, out);
        }
    };

    let mut out = Vec::new();
    write_separated(b"()", &rows.columns()[..rows.width_of(row)], &mut out, write_field);
    out
}
