//! Finds the lines of input that rows were cut from. It does no work until one is asked for.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memmem};
use serde::{Deserialize, Serialize};

use super::{Batch, Column, Data, Origin, SourceChunk, Strings};

/// Where a line is. Places compare in the order of the input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LinePlace {
    pub origin: Origin,
    /// Its first byte in its chunk, which tells apart records that end with something other than a line end.
    pub start: usize,
}

pub struct ChunkLines {
    chunk: SourceChunk,
    /// What the loader made of the chunk.
    rows: Batch,
    record_end: Arc<[u8]>,
    index: OnceCell<Index>,
}

struct Index {
    /// The bytes of each record, without its end.
    records: Vec<Range<usize>>,
    line_ends: Vec<usize>,
    /// Where the chunk's text is in memory: in its own buffer, and in any copy to which the loader has added.
    addresses: Vec<usize>,
}

impl ChunkLines {
    /// `record_delimiter` counts only if the loader has cut the chunk by it.
    pub fn new(chunk: SourceChunk, rows: Batch, record_delimiter: Option<&[u8]>) -> ChunkLines {
        let record_end = record_delimiter.filter(|end| chunk.text.ends_with(end)).unwrap_or(b"\n").into();
        ChunkLines { chunk, rows, record_end, index: OnceCell::new() }
    }

    /// The bytes of the chunk that one of the loader's rows has come from, or some of them.
    pub fn extent_of_loaded(&self, row: usize) -> Option<Range<usize>> {
        if let Some(extent) = self.extent_of(&self.rows, row) {
            return Some(extent);
        }

        // The row has no slice of the text. If the loader has left out no line but a header, its number tells.
        let records = &self.index().records;
        let is_file_start = self.chunk.start.offset == 0 && self.chunk.start.lines == 0;
        let skipped = records.len().checked_sub(self.rows.len())?;
        if skipped <= usize::from(is_file_start) { records.get(skipped + row).cloned() } else { None }
    }

    /// From the first to the last of a row's values that are slices of the chunk.
    pub fn extent_of(&self, rows: &Batch, row: usize) -> Option<Range<usize>> {
        let values = texts_of(rows).map(|texts| texts.get(row)).filter(|value| !value.is_empty());
        let extents = values.filter_map(|value| self.extent_at(value.as_ptr() as usize, value.len()));
        extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }

    /// `None` unless the `len` bytes at this address are a slice of the chunk.
    pub fn extent_at(&self, address: usize, len: usize) -> Option<Range<usize>> {
        let starts = self.index().addresses.iter().filter_map(|&text| address.checked_sub(text));
        starts.map(|start| start..start + len).find(|extent| extent.end < self.chunk.text.len())
    }

    /// The whole lines that hold some bytes of the chunk, without the last one's end.
    pub fn lines_around(&self, extent: Range<usize>) -> Option<(LinePlace, &[u8])> {
        let Index { records, line_ends, .. } = self.index();
        let record_at = |byte: usize| records.get(records.partition_point(|record| record.end < byte));
        let start = record_at(extent.start)?.start;
        let end = record_at(extent.end)?.end;

        let lines = self.chunk.start.lines + line_ends.partition_point(|&end| end < start) as u64;
        let origin = Origin { lines, field: None, ..self.chunk.start.clone() };
        Some((LinePlace { origin, start }, &self.chunk.text[start..end]))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let text = &self.chunk.text;

            let mut records = Vec::new();
            let mut start = 0;
            for end in memmem::find_iter(text, &self.record_end) {
                records.push(start..end);
                start = end + self.record_end.len();
            }

            let mut addresses = vec![text.as_ptr() as usize];
            for data in texts_of(&self.rows).map(Strings::data) {
                if !addresses.contains(&(data.as_ptr() as usize)) && data.starts_with(text) {
                    addresses.push(data.as_ptr() as usize);
                }
            }
            Index { records, line_ends: memchr_iter(b'\n', text).collect(), addresses }
        })
    }
}

/// The columns of text, those within tuples too.
fn texts_of(rows: &Batch) -> impl Iterator<Item = &Strings> {
    rows.columns().iter().flat_map(Column::leaves).filter_map(|column| match &column.data {
        Data::Bytearray(texts) | Data::Chararray(texts) => Some(texts),
        _ => None,
    })
}
