//! Telling the user when a file is not what its LOAD expects: the cause, the place and the fix.

pub mod casts;
mod not_text;
mod odd_lines;
mod wrong_separator;

use anyhow::Result;
pub use not_text::{loader_for, note_encoding, refuse_other_format};
pub use odd_lines::{note_header, note_quotes, note_unsplit_lines, unsplit_problem};
pub use wrong_separator::{SEPARATORS, other_separator, refuse_other_separator, wrong_separator};

use crate::batch::{Batch, ChunkWarning, Slot, SourceChunk};
pub use crate::functions::FIX_MARK;
use crate::storage::text::delimited::delimiter;
use crate::storage::text::scan::chunks::line_number;
use crate::storage::{Emit, shown};

/// Warns of as many rows as there are `examples`, which have lost values, and shows the first. `problem` completes
/// "3 rows …". The lines of the examples go to the job's rejects, if it keeps any.
pub fn warn(chunk: &SourceChunk, problem: &str, examples: impl IntoIterator<Item = Slot>, emit: Emit) -> Result<()> {
    emit_warning(chunk, problem, examples.into_iter().collect(), true, emit)
}

/// As `warn`, for lines that have lost nothing, and so are no rejects.
pub fn remark(chunk: &SourceChunk, problem: &str, examples: impl IntoIterator<Item = Slot>, emit: Emit) -> Result<()> {
    emit_warning(chunk, problem, examples.into_iter().collect(), false, emit)
}

fn emit_warning(
    chunk: &SourceChunk,
    problem: &str,
    examples: Vec<Slot>,
    has_lost_values: bool,
    emit: Emit,
) -> Result<()> {
    if examples.is_empty() {
        return Ok(());
    }

    // A warning travels with a batch of no rows.
    let warning = ChunkWarning { problem: problem.to_owned(), examples: examples.into(), has_lost_values };
    emit(Batch::new(0, Vec::new()), Some(&SourceChunk { warning: Some(warning), ..chunk.clone() }))?;
    Ok(())
}

/// `file:line` for some of the chunk's text, or the file alone if the line cannot be told.
pub fn place_of(chunk: &SourceChunk, text: &[u8]) -> String {
    let file = shown(&chunk.start.file);
    match chunk.origin_of(text).and_then(|origin| line_number(&origin).ok()) {
        Some(line) => format!("{file}:{line}"),
        None => file,
    }
}

/// A separator as a script gives it.
pub fn written(separator: &[u8]) -> String {
    match separator {
        &[byte] => delimiter::written(byte.into()),
        _ => String::from_utf8_lossy(separator).into_owned(),
    }
}
