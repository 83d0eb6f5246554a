//! Advice for lines that are read as rows, but hardly as the user meant: headers, titles and quoted fields.

use std::ops::Range;

use anyhow::Result;
use arrow_buffer::BooleanBuffer;
use memchr::{memchr, memchr_iter};

use super::{FIX_MARK, remark, warn};
use crate::batch::{Column, Data, Slot, SourceChunk};
use crate::storage::text::delimited::delimiter::fields_of;
use crate::storage::text::delimited::header::{name_from, unquoted};
use crate::storage::text::scan::lines::lines_of;
use crate::storage::text::scan::separators::Separators;
use crate::storage::{Emit, Request};
use crate::types::{Field, Type, Zone, cast};

/// A header is looked for among this many of a file's first lines.
const LINES_SEARCHED: usize = 6;

/// Warns of a header that is read as a row, after the `skipped` lines that the loader leaves out.
///
/// `tags` is the number of fields that the loader puts before a line's own, and `skipping_loader` is the call that
/// would skip a header.
pub fn note_header(
    start: &SourceChunk,
    delimiter: &[u8],
    request: &Request,
    tags: usize,
    skipping_loader: &str,
    skipped: usize,
    emit: Emit,
) -> Result<()> {
    let Some(declared) = request.declared.as_ref().and_then(|schema| schema.get(tags..)) else { return Ok(()) };
    let lines: Vec<&[u8]> = lines_of(&start.text).skip(skipped).take(LINES_SEARCHED).collect();
    let Some(header) = (HeaderSearch { declared, delimiter }).find_in(&lines) else { return Ok(()) };

    let fix = match skipped + header {
        0 => format!("to skip each file's first line, load it `USING {skipping_loader}`"),
        _ => "FILTER out the header and the lines above it".to_owned(),
    };
    let problem = format!("came from what looks like a header{FIX_MARK}{fix}");
    remark(start, &problem, [Slot::within(&start.text, lines[header])], emit)
}

/// Compares lines with the fields that AS gives.
struct HeaderSearch<'a> {
    declared: &'a [Field],
    delimiter: &'a [u8],
}

impl<'a> HeaderSearch<'a> {
    /// A header has the fields' names, or words where the next line has its numbers. Titles may come before it.
    fn find_in(&self, lines: &[&'a [u8]]) -> Option<usize> {
        let first = lines.iter().position(|line| !self.is_title(line) || self.has_names(line))?;
        if self.has_names(lines[first]) {
            return Some(first);
        }

        let next = lines.get(first + 1)?;
        let is_header = self.has_words_for_numbers(lines[first]) && self.numeric_cells(next).all(is_number);
        is_header.then_some(first)
    }

    /// A title has nothing after its first cell.
    fn is_title(&self, line: &'a [u8]) -> bool {
        self.declared.len() > 1 && self.cells(line).skip(1).all(|(cell, _)| cell.is_empty())
    }

    /// Whether most fields have their own name for a value.
    fn has_names(&self, line: &'a [u8]) -> bool {
        let is_name = |(cell, field): &(&[u8], &Field)| {
            field.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&name_from(cell)))
        };
        self.cells(line).filter(is_name).count() * 2 > self.declared.len()
    }

    fn has_words_for_numbers(&self, line: &'a [u8]) -> bool {
        let is_word = |cell: &[u8]| cell.first().is_some_and(u8::is_ascii_alphabetic) && !is_number(cell);
        self.numeric_cells(line).next().is_some() && self.numeric_cells(line).all(is_word)
    }

    /// The cells of the fields that are declared as numbers.
    fn numeric_cells(&self, line: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.cells(line).filter(|(_, field)| field.ty.is_numeric()).map(|(cell, _)| cell)
    }

    fn cells(&self, line: &'a [u8]) -> impl Iterator<Item = (&'a [u8], &'a Field)> {
        fields_of(line, self.delimiter).map(unquoted).zip(self.declared)
    }
}

fn is_number(cell: &[u8]) -> bool {
    cast::from_text(cell, &Type::Double, Zone::UTC).is_some()
}

/// Warns of the lines in which a field starts with a quote. `problem` gives the warning's words.
pub fn note_quotes(chunk: &SourceChunk, delimiter: &[u8], problem: impl Fn() -> String, emit: Emit) -> Result<()> {
    let text = &chunk.text[..];
    if memchr(b'"', text).is_none() {
        return Ok(());
    }

    let starts_field = |&at: &usize| at == 0 || text[at - 1] == b'\n' || text[..at].ends_with(delimiter);
    let mut from = 0;
    let first_of_each_line = std::iter::from_fn(|| {
        let opening = memchr_iter(b'"', &text[from..]).map(|len| from + len).find(starts_field)?;
        let line_end = memchr(b'\n', &text[opening..]).map_or(text.len(), |len| opening + len);
        let end = memchr(b'"', &text[opening + 1..line_end]).map_or(line_end, |len| opening + len + 2);

        from = line_end;
        Some(Slot::new(opening, end - opening))
    });
    remark(chunk, &problem(), first_of_each_line, emit)
}

/// Warns of the lines that have no delimiter, where a schema wants several fields.
///
/// To keep this cheap, only a file's first line and those that gave a null in the last of `columns` are looked at.
pub fn note_unsplit_lines(
    chunk: &SourceChunk,
    separators: &Separators,
    lines: Range<usize>,
    columns: &[Column],
    is_file_start: bool,
    emit: Emit,
) -> Result<()> {
    let last_read = columns.iter().rfind(|column| !matches!(column.data, Data::Null(_)));
    let is_null = last_read.and_then(|column| column.nulls.as_ref()).map(|nulls| !nulls.inner());
    let null_rows = is_null.iter().flat_map(BooleanBuffer::set_indices);

    let first_row = (is_file_start && !lines.is_empty()).then_some(0);
    let suspects = first_row.into_iter().chain(null_rows.filter(|&row| row > 0 || !is_file_start));

    let mut unsplit = suspects
        .map(|row| lines.start + row)
        .filter(|&line| separators.widths(line..line + 1).eq([1]))
        .flat_map(|line| separators.lines(line..line + 1))
        .peekable();
    if unsplit.peek().is_none() {
        return Ok(());
    }
    warn(chunk, &unsplit_problem(0), unsplit, emit)
}

/// `tags` is the number of fields that the loader puts before a line's own.
pub fn unsplit_problem(tags: usize) -> String {
    format!(
        "gave nulls because the line has no delimiter, as with a title or an empty line{FIX_MARK}\
         to drop such rows, FILTER them by `${} IS NOT NULL`, or by another field that every real row has",
        tags + 1
    )
}
