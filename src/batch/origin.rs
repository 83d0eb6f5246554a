//! Where in the input a value came from.
//!
//! Text fields are slices of the chunk that was read, so a value's address gives its line and field at no cost to the
//! rows that need neither.

use std::path::Path;
use std::sync::Arc;

use arrow_buffer::Buffer;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The lines that gave nulls because they are not what the format expects.
    pub malformed: Vec<super::Slot>,
    /// What is wrong with those lines. It completes "the line …".
    pub fault: &'static str,
}

impl SourceChunk {
    /// What to warn of: words that complete "3 rows …", the first such text, and the number of rows.
    #[allow(dead_code)]
    pub fn warnings(&self) -> impl Iterator<Item = (String, &[u8], u64)> {
        let problem = || format!("gave nulls because the line {}", self.fault);
        let first = self.malformed.first();
        first.map(|first| (problem(), &self.text[first.range()], self.malformed.len() as u64)).into_iter()
    }

    pub fn origin_of(&self, value: &[u8]) -> Option<Origin> {
        let before = self.text.get(..(value.as_ptr() as usize).checked_sub(self.text.as_ptr() as usize)?)?;
        let line = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
        Some(Origin {
            lines: self.start.lines + memchr::memchr_iter(b'\n', before).count() as u64,
            field: self.field_delimiter.as_ref().map(|delimiter| memchr::memmem::find_iter(line, delimiter).count()),
            ..self.start.clone()
        })
    }
}
