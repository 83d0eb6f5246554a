//! Advice for a file that is in a binary format, or in another encoding than UTF-8.

use anyhow::{Result, bail};

use super::{FIX_MARK, remark};
use crate::batch::{Slot, SourceChunk};
use crate::storage::{Emit, shown};
use crate::syntax::{Diagnostic, Span};

/// Text can start with `ORC` too, so the format is known by a zero within this many bytes after that.
const ORC_BYTES_SEARCHED: usize = 32;

/// The loader for a file that starts with the magic number of a binary format.
pub fn loader_for(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some("ParquetLoader"),
        [b'O', b'b', b'j', 1, ..] => Some("AvroStorage"),
        [b'S', b'E', b'Q', 6, ..] => Some("SequenceFileLoader"),
        [b'R', b'C', b'F', 1, ..] => Some("HiveColumnarLoader('name type, …')"),
        [1, 2, 3, b'n', 0, 0, ..] => Some("BinStorage"),
        [b'O', b'R', b'C', rest @ ..] if rest.iter().take(ORC_BYTES_SEARCHED).any(|&byte| byte == 0) => {
            Some("OrcStorage")
        }
        _ => None,
    }
}

pub fn refuse_other_format(start: &SourceChunk) -> Result<()> {
    let Some(loader) = loader_for(&start.text) else { return Ok(()) };
    let error = Diagnostic::new(Span::default(), format!("{} is not text", shown(&start.start.file)));
    bail!(error.help(format!("load it `USING {loader}`")))
}

/// Warns of the lines that are not UTF-8. `delimiter` is a byte that is right although it is not.
pub fn note_encoding(chunk: &SourceChunk, delimiter: Option<u8>, emit: Emit) -> Result<()> {
    if is_utf8_but_for(delimiter, &chunk.text) {
        return Ok(());
    }

    let problem = format!(
        "had bytes that are not UTF-8, and kept them as they are{FIX_MARK}\
         name the file's encoding, as in `SET pig.input.encoding 'windows-1252';`"
    );
    let bad_lines = chunk.text.split(|&byte| byte == b'\n').filter(|line| !is_utf8_but_for(delimiter, line));
    remark(chunk, &problem, bad_lines.map(|line| Slot::within(&chunk.text, line)), emit)
}

fn is_utf8_but_for(delimiter: Option<u8>, text: &[u8]) -> bool {
    if simdutf8::basic::from_utf8(text).is_ok() {
        return true;
    }
    let Some(delimiter) = delimiter else { return false };
    text.utf8_chunks().flat_map(|chunk| chunk.invalid()).all(|&byte| byte == delimiter)
}
