//! What a table says of its text files, whatever is in their lines: the header and footer, the encoding, and the end of
//! a record.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::Buffer;
use encoding_rs::Encoding;

use super::Table;
use crate::batch::{Batch, Column, Data, Slot, SourceChunk, Strings, nulls_at};
use crate::storage::Request;
use crate::storage::text::scan::chunks::CHUNK_BYTES;
use crate::storage::text::scan::lines::{self, Records};

pub const HEADER_KEY: &str = "skip.header.line.count";
pub const FOOTER_KEY: &str = "skip.footer.line.count";
pub const ENCODING_KEY: &str = "serialization.encoding";
pub const RECORD_END_KEY: &str = "textinputformat.record.delimiter";

#[derive(Clone, Default)]
pub struct TextFiles {
    pub header_lines: usize,
    footer_lines: usize,
    /// `None` is UTF-8.
    pub encoding: Option<&'static Encoding>,
    record_end: Option<Vec<u8>>,
}

impl TextFiles {
    pub(super) fn of(table: &Table) -> Result<TextFiles> {
        let encoding = |label: &str| {
            // Java also has names such as `ISO8859_1` and `EUC_JP`.
            let spellings = [label.to_owned(), label.replace('_', "-")];
            spellings.iter().find_map(|own| Encoding::for_label_no_replacement(own.as_bytes())).with_context(|| {
                format!("`{ENCODING_KEY}` must be an encoding such as ISO-8859-1, and '{label}' is not")
            })
        };

        Ok(TextFiles {
            header_lines: table.count(HEADER_KEY)?,
            footer_lines: table.count(FOOTER_KEY)?,
            encoding: table.given(ENCODING_KEY).map(encoding).transpose()?.filter(|own| *own != encoding_rs::UTF_8),
            record_end: table.given(RECORD_END_KEY).filter(|end| *end != "\n").map(Vec::from),
        })
    }

    /// Notes in the request what the table has in place of the session's settings.
    pub fn prepare(&self, request: &mut Request) -> Result<()> {
        request.encoding = self.encoding.map(|encoding| encoding.name().to_owned());
        if self.record_end.is_some() {
            request.record_delimiter.clone_from(&self.record_end);
        }

        ensure!(
            self.footer_lines == 0 || request.record_delimiter.is_none(),
            "pig cannot honour `{FOOTER_KEY}` together with `{RECORD_END_KEY}`"
        );
        Ok(())
    }

    /// The chunk's records, without those of the header.
    pub fn rows_of<'a>(
        &self,
        chunk: &'a SourceChunk,
        is_file_start: bool,
        request: &'a Request,
    ) -> impl Iterator<Item = &'a [u8]> {
        lines::records_of(&chunk.text, request).skip(if is_file_start { self.header_lines } else { 0 })
    }

    /// Hive writes such tables, and then reads other rows from them than it wrote.
    pub fn check_writable(&self) -> Result<()> {
        let key = match self {
            TextFiles { footer_lines: 1.., .. } => FOOTER_KEY,
            TextFiles { record_end: Some(_), .. } => RECORD_END_KEY,
            TextFiles { encoding: Some(encoding), .. } if !encoding.is_ascii_compatible() => ENCODING_KEY,
            _ => return Ok(()),
        };
        bail!("pig can read a table that has this `{key}`, but cannot write it; insert into a table without it")
    }

    /// Turns the UTF-8 that `out` has from `start` on into the table's encoding.
    pub fn encode_from(&self, start: usize, out: &mut Vec<u8>) -> Result<()> {
        let Some(encoding) = self.encoding.filter(|_| !out[start..].is_ascii()) else { return Ok(()) };
        let written = out.split_off(start);
        let text = str::from_utf8(&written).context("a value is not UTF-8, so it cannot be given another encoding")?;

        let (encoded, _, has_lost_letters) = encoding.encode(text);
        let is_lacking = |letter: &char| encoding.encode(&letter.to_string()).2;
        if has_lost_letters && let Some(letter) = text.chars().find(is_lacking) {
            bail!("the table's `{ENCODING_KEY}` has no `{letter}`");
        }
        out.extend_from_slice(&encoded);
        Ok(())
    }
}

/// Rows of strings. There is at least one field, and a value that is `None` is null.
pub fn rows_of_slices(text: &Buffer, fields: Vec<Vec<Option<Slot>>>) -> Batch {
    let len = fields[0].len();
    let column = |values: Vec<Option<Slot>>| {
        let nulls = nulls_at(len, (0..len).filter(|&row| values[row].is_none()));
        let slots = values.into_iter().map(Option::unwrap_or_default).collect();
        Column::new(Data::Chararray(Strings::new(text.clone(), slots)), nulls)
    };
    Batch::new(len, fields.into_iter().map(column).collect())
}

impl Records for TextFiles {
    /// The header must lie within the first split, and the footer is found by reading up to it.
    fn is_splittable(&self, _head: &[u8]) -> bool {
        self.header_lines <= 1 && self.footer_lines == 0
    }

    fn reshape(&self, text: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        if self.footer_lines == 0 {
            return Ok(text);
        }
        Ok(Box::new(WithoutFooter { text, footer_lines: self.footer_lines, held: Vec::new(), given: 0, body_len: 0 }))
    }

    fn takes_delimiter(&self) -> bool {
        true
    }
}

/// Holds back the last lines that it has read, until more follow them.
struct WithoutFooter {
    text: Box<dyn Read + Send>,
    footer_lines: usize,
    held: Vec<u8>,
    /// How much of `held` has been given out.
    given: usize,
    /// How much of `held` is sure not to be the footer.
    body_len: usize,
}

impl Read for WithoutFooter {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.given == self.body_len {
            self.held.drain(..self.given);
            self.given = 0;
            self.body_len = 0;

            if self.text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.held)? == 0 {
                return Ok(0);
            }
            self.body_len = without_last_lines(&self.held, self.footer_lines).len();
        }

        let len = (&self.held[self.given..self.body_len]).read(out)?;
        self.given += len;
        Ok(len)
    }
}

fn without_last_lines(mut text: &[u8], count: usize) -> &[u8] {
    for _ in 0..count.min(text.len()) {
        let ([open @ .., b'\r', b'\n'] | [open @ .., b'\n' | b'\r'] | open) = text;
        text = &text[..memchr::memrchr2(b'\n', b'\r', open).map_or(0, |end| end + 1)];
    }
    text
}
