//! Warns of stored values that a LOAD would not read back, because they hold the delimiter or a line end.

use std::ops::Range;

use memchr::{memchr2, memmem};

use super::delimiter::written;
use crate::batch::{Batch, text};
use crate::storage::PartWriter;
use crate::storage::text::advice::FIX_MARK;
use crate::types::Schema;
use crate::vectors::{Vectors, padded_blocks, with_vectors};

/// The words of a storer's warnings.
pub struct BrokenValues {
    /// For each field of the schema, and then for any other: that it holds the delimiter, and a line end.
    problems: Vec<[String; 2]>,
}

impl BrokenValues {
    /// `may_quote` tells whether CSVExcelStorage could take the storer's place.
    pub fn new(schema: Option<&Schema>, delimiter: char, may_quote: bool) -> BrokenValues {
        let shown = written(delimiter);
        let unused = written(if delimiter == '\u{1}' { '\u{1F}' } else { '\u{1}' });
        let quoting = if may_quote && u8::try_from(delimiter).is_ok() {
            format!("to quote such values, store and load it `USING CSVExcelStorage('{shown}', 'YES_MULTILINE')`; or ")
        } else {
            String::new()
        };

        let problems = |name: Option<&str>| {
            let subject = name.map_or("a value".to_owned(), |name| format!("`{name}`"));
            let field = name.unwrap_or("field");
            [
                format!(
                    "had the delimiter '{shown}' in {subject}, so a LOAD will shift the fields after it{FIX_MARK}\
                     {quoting}use a delimiter that no value holds, such as '{unused}'"
                ),
                format!(
                    "had a line end in {subject}, so a LOAD will cut the row in two{FIX_MARK}\
                     {quoting}take the line ends out, with `REPLACE({field}, '[\\\\r\\\\n]+', ' ')`"
                ),
            ]
        };

        let names = schema.into_iter().flat_map(|schema| schema.iter()).map(|field| field.name.as_deref());
        BrokenValues { problems: names.chain([None]).map(problems).collect() }
    }

    /// The warning that a field's text deserves, if any.
    fn problem_of(&self, value: &[u8], field: usize, delimiter: &[u8]) -> Option<&str> {
        let [has_delimiter, has_line_end] = &self.problems[field.min(self.problems.len() - 1)];
        if memchr2(b'\n', b'\r', value).is_some() {
            return Some(has_line_end);
        }
        let holds_delimiter = match delimiter {
            [byte] => value.contains(byte),
            _ => memmem::find(value, delimiter).is_some(),
        };
        holds_delimiter.then_some(has_delimiter)
    }

    /// Looks at what has been written of a field, from `start` in the buffer on. Returns whether it warned.
    pub fn check_written(&self, start: usize, field: usize, delimiter: &[u8], out: &mut PartWriter) -> bool {
        let Some(problem) = self.problem_of(&out.buffer[start..], field, delimiter) else { return false };
        let value = out.buffer[start..].to_vec();
        out.warn(problem, &value);
        true
    }

    /// Looks at the lines that have been written for `written` rows, from `start` in the buffer on.
    ///
    /// Their separators are counted, and single values are looked at only if there are too many.
    pub fn check_lines(&self, rows: &Batch, written: Range<usize>, start: usize, delimiter: u8, out: &mut PartWriter) {
        let expected = if rows.is_ragged() {
            written.clone().map(|row| rows.width_of(row).max(1)).sum()
        } else {
            written.len() * rows.columns().len()
        };
        // A row of one field is often a line that the script has put together itself.
        if rows.columns().len() < 2 || count_separators(&out.buffer[start..], delimiter) == expected {
            return;
        }

        let columns: Vec<text::Cells> = rows.columns().iter().map(text::Cells::of).collect();
        let mut value = Vec::new();
        for row in written.filter(|&row| rows.width_of(row) > 1) {
            for (field, cells) in columns[..rows.width_of(row)].iter().enumerate() {
                value.clear();
                cells.write(row, &mut value);
                if let Some(problem) = self.problem_of(&value, field, &[delimiter]) {
                    out.warn(problem, &value);
                    break;
                }
            }
        }
    }
}

fn count_separators(text: &[u8], delimiter: u8) -> usize {
    let padding = if delimiter == 0 { b' ' } else { 0 };
    let (blocks, last) = padded_blocks(text, padding);

    let mut count = 0;
    with_vectors!(vectors => for blocks in [blocks, std::slice::from_ref(&last)] {
        for block in blocks {
            let separators = vectors.mask(block, delimiter) | vectors.mask(block, b'\n') | vectors.mask(block, b'\r');
            count += separators.count_ones() as usize;
        }
    });
    count
}
