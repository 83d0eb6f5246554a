//! Where in the input a value came from.
//!
//! Text fields are slices of the chunk that was read, so a value's address gives its line and field at no cost to the
//! rows that need neither.

use std::path::Path;
use std::sync::Arc;

use arrow_buffer::Buffer;
use serde::{Deserialize, Serialize};

use super::Slot;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub file: Arc<Path>,
    /// The lines before this offset are counted only if the origin is shown.
    pub offset: u64,
    /// Whole lines between `offset` and the value.
    pub lines: u64,
    pub field: Option<usize>,
}

/// The text that the current batch was cut from.
#[derive(Clone)]
pub struct SourceChunk {
    pub text: Buffer,
    pub start: Origin,
    pub field_delimiter: Option<Arc<[u8]>>,
    pub warning: Option<ChunkWarning>,
    /// The batch's rows as slices of the text, where the loader has converted their values.
    pub cut_rows: Option<super::Batch>,
}

/// What a loader has to say of some of a chunk's lines.
#[derive(Clone)]
pub struct ChunkWarning {
    /// Completes "3 rows …".
    pub problem: String,
    /// Some text of each of those lines. There is at least one.
    pub examples: Arc<[Slot]>,
    /// Whether the lines lost values, and so belong among the rejects.
    pub has_lost_values: bool,
}

impl SourceChunk {
    pub fn new(text: Buffer, start: Origin) -> SourceChunk {
        SourceChunk { text, start, field_delimiter: None, warning: None, cut_rows: None }
    }

    /// `None` unless `value` is a slice of the chunk's text.
    pub fn origin_of(&self, value: &[u8]) -> Option<Origin> {
        let offset = (value.as_ptr() as usize).checked_sub(self.text.as_ptr() as usize)?;
        let before = self.text.get(..offset)?;
        let lines = self.start.lines + memchr::memchr_iter(b'\n', before).count() as u64;

        let line_start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let count_in_line = |delimiter: &[u8]| memchr::memmem::find_iter(&before[line_start..], delimiter).count();
        let field = self.field_delimiter.as_deref().map(count_in_line);

        Some(Origin { lines, field, ..self.start.clone() })
    }
}
