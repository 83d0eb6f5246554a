//! OpenCSVSerde. Unlike CSVExcelStorage it has an escape, a record never spans lines, and every column is a string.

use anyhow::{Result, bail, ensure};
use arrow_buffer::Buffer;

use super::Table;
use super::text_files::{TextFiles, rows_of_slices};
use crate::batch::{Batch, Slot, SourceChunk, text};
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::lines::{self, Chunk, ChunkParser};
use crate::storage::{Emit, Framing, InputFile, Loader, Location, PartWriter, Parts, Request, Split, Storer, Target};
use crate::types::hive_text::letter_starts;

/// A quote in the middle of a value is dropped if it is among this many letters at the start of its line.
const LETTERS_WITHOUT_INNER_QUOTES: usize = 3;

pub struct OpenCsv {
    files: TextFiles,
    names: Vec<String>,
    separator: u8,
    quote: u8,
    escape: u8,
}

impl OpenCsv {
    pub(super) fn of(table: &Table) -> Result<OpenCsv> {
        let letter = |key: &str, default: u8| match table.given(key).map_or(default, |text| text.as_bytes()[0]) {
            letter if letter.is_ascii() => Ok(letter),
            _ => bail!("`{key}` must be an ASCII character"),
        };

        let separator = letter("separatorChar", b',')?;
        let quote = letter("quoteChar", b'"')?;
        // A doubled quote needs no escape, so Hive takes that choice for the usual one.
        let escape = match letter("escapeChar", b'\\')? {
            b'"' => b'\\',
            other => other,
        };
        ensure!(
            separator != quote && separator != escape && quote != escape,
            "`separatorChar`, `quoteChar` and `escapeChar` must all differ"
        );

        let names = table.columns.iter().map(|(name, _)| name.clone()).collect();
        Ok(OpenCsv { files: TextFiles::of(table)?, names, separator, quote, escape })
    }

    /// Adds the line's values to `out`, end to end, and their places to `values`. Returns false if a quote is left
    /// open, whose value is then left out.
    fn cut(&self, line: &[u8], out: &mut Vec<u8>, values: &mut Vec<Slot>) -> bool {
        let mut start = out.len();
        let mut is_quoted = false;
        let mut has_begun = false;
        let mut at = 0;

        while let Some(&byte) = line.get(at) {
            let next = line.get(at + 1).copied();
            let protects_next = next == Some(self.quote) && (byte == self.quote || byte == self.escape)
                || next == Some(self.escape) && byte == self.escape;

            if protects_next && (is_quoted || has_begun) {
                out.extend(next);
                has_begun ^= byte == self.quote;
                at += 1;
            } else if byte == self.quote {
                if self.is_inner_quote(line, at) {
                    keep_inner_quote(byte, start, out);
                }
                is_quoted = !is_quoted;
                has_begun = !has_begun;
            } else if byte == self.separator && !is_quoted {
                values.push(Slot::new(start, out.len() - start));
                start = out.len();
                has_begun = false;
            } else if byte != self.escape {
                out.push(byte);
                has_begun = true;
            }
            at += 1;
        }

        if !is_quoted && !line.is_empty() {
            values.push(Slot::new(start, out.len() - start));
        }
        !is_quoted
    }

    /// Whether the quote at this place is at neither end of its field.
    fn is_inner_quote(&self, line: &[u8], at: usize) -> bool {
        line.get(at + 1).is_some_and(|&next| next != self.separator)
            && line[..at].last().is_some_and(|&previous| previous != self.separator)
            && letter_starts(&line[..at]).nth(LETTERS_WITHOUT_INNER_QUOTES - 1).is_some()
    }

    fn write_value(&self, value: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.push(self.quote);
        for &byte in value {
            ensure!(
                !matches!(byte, b'\n' | b'\r'),
                "{:?} holds a line end, which OpenCSVSerde cannot read back",
                String::from_utf8_lossy(value)
            );
            if byte == self.quote || byte == self.escape {
                out.push(byte);
            }
            out.push(byte);
        }
        out.push(self.quote);
        Ok(())
    }
}

/// A quote that follows only spaces opens the value, and drops them.
fn keep_inner_quote(quote: u8, value_start: usize, out: &mut Vec<u8>) {
    let so_far = &out[value_start..];
    if !so_far.is_empty() && so_far.trim_ascii().is_empty() {
        out.truncate(value_start);
    } else {
        out.push(quote);
    }
}

impl Loader for OpenCsv {
    fn prepare(&self, _location: &Location, request: &mut Request) -> Result<()> {
        self.files.prepare(request)
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &self.files)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, &self.files, move || CsvParser { table: self, request })
    }
}

struct CsvParser<'a> {
    table: &'a OpenCsv,
    request: &'a Request,
}

impl ChunkParser for CsvParser<'_> {
    fn parse(&mut self, Chunk { source, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let width = self.table.names.len();
        let mut text = Vec::with_capacity(source.text.len());
        let mut fields = vec![Vec::new(); width];
        let mut values = Vec::new();
        let mut unclosed = Vec::new();
        let mut short = Vec::new();

        for line in self.table.files.rows_of(&source, is_file_start, self.request) {
            values.clear();
            if !self.table.cut(line, &mut text, &mut values) {
                unclosed.push(Slot::within(&source.text, line));
            } else if values.len() < width {
                short.push(Slot::within(&source.text, line));
            }
            for (index, field) in fields.iter_mut().enumerate() {
                field.push(values.get(index).copied());
            }
        }

        warn_of_open_quotes(&source, unclosed, emit)?;
        note_short_lines(&source, short, emit)?;
        emit(rows_of_slices(&Buffer::from_vec(text), fields), Some(&source))
    }
}

fn warn_of_open_quotes(source: &SourceChunk, lines: Vec<Slot>, emit: Emit) -> Result<()> {
    let problem = format!(
        "gave nulls because a quote is not closed on its line{FIX_MARK}\
         if values span lines, LOAD the files in Pig Latin with CSVExcelStorage"
    );
    advice::warn(source, &problem, lines, emit)
}

/// They are no rejects, since a file that was written before ADD COLUMNS looks the same.
fn note_short_lines(source: &SourceChunk, lines: Vec<Slot>, emit: Emit) -> Result<()> {
    let problem = format!(
        "had fewer values than the table has columns{FIX_MARK}\
         if another character is between the values, name it: `ALTER TABLE … SET SERDEPROPERTIES ('separatorChar'=';')`"
    );
    advice::remark(source, &problem, lines, emit)
}

impl Storer for OpenCsv {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let mut line = self.names.join(&char::from(self.separator).to_string()).into_bytes();
        line.push(b'\n');
        Ok(Framing { header: line.repeat(self.files.header_lines), codec: target.codec, ..Framing::default() })
    }

    /// A null is written as nothing, and is read back as an empty string.
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = rows.in_memory()?;
        let out = &mut out.buffer;
        let start = out.len();
        let mut value = Vec::new();

        for row in 0..rows.len() {
            for (index, column) in rows.columns().iter().enumerate() {
                if index > 0 {
                    out.push(self.separator);
                }
                if !column.is_null(row) {
                    value.clear();
                    text::write_cell(column, row, &mut value);
                    self.write_value(&value, out)?;
                }
            }
            out.push(b'\n');
        }
        self.files.encode_from(start, out)
    }
}
