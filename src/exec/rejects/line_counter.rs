//! Gives origins their line numbers, in one pass over each file.
//!
//! A task that starts in the middle of a file knows only its offset. A compressed file is read from its start, so its
//! origins have their lines already, and it is not read again.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use memchr::memchr2_iter;

use crate::batch::Origin;
use crate::logical::Operator;
use crate::physical::Plan;
use crate::storage::{InputFile, Split};

const BUFFER_BYTES: usize = 256 << 10;

pub struct LineCounter<'a> {
    files: HashMap<&'a Path, &'a InputFile>,
    /// The file that was last read, the offset reached, and the lines before that.
    reached: Option<(&'a Path, u64, u64)>,
}

impl<'a> LineCounter<'a> {
    pub fn new(plan: &'a Plan) -> LineCounter<'a> {
        let mut files = HashMap::new();
        for node in &plan.nodes {
            let Operator::Load(load) = &node.operator else { continue };
            files.extend(load.splits.iter().flat_map(Split::ranges).map(|(file, _)| (&*file.path, file)));
        }
        LineCounter { files, reached: None }
    }

    /// Counts from one. Origins must come in order.
    pub fn line_of(&mut self, origin: &Origin) -> Result<u64> {
        if origin.offset == 0 {
            return Ok(origin.lines + 1);
        }

        let file = *self.files.get(&*origin.file).context("a reject is from a file that no LOAD has read")?;
        let (offset, mut lines) = match self.reached {
            Some((path, offset, lines)) if *path == *origin.file => (offset, lines),
            _ => (0, 0),
        };
        if offset < origin.offset {
            let bytes = BufReader::with_capacity(BUFFER_BYTES, file.read(offset..origin.offset)?);
            lines += count_line_ends(bytes).with_context(|| file.cannot_read())?;
        }

        self.reached = Some((&file.path, origin.offset, lines));
        Ok(lines + origin.lines + 1)
    }
}

/// A line ends with `\n`, `\r\n` or `\r`.
fn count_line_ends(mut text: impl BufRead) -> std::io::Result<u64> {
    let mut count = 0;
    let mut last_byte = 0;

    loop {
        let bytes = text.fill_buf()?;
        let Some(&last) = bytes.last() else { return Ok(count) };

        let before = |at: usize| if at == 0 { last_byte } else { bytes[at - 1] };
        let is_second_half = |at: usize| bytes[at] == b'\n' && before(at) == b'\r';
        count += memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !is_second_half(at)).count() as u64;

        last_byte = last;
        let len = bytes.len();
        text.consume(len);
    }
}
