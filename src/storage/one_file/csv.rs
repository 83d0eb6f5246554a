//! Writes CSV and TSV so that each value is read back as it was.
//!
//! A null is an empty field. Text is quoted unless no reader could take it for anything else: for a null, a number, a
//! date, or the end of the field. Tuples, bags and maps are JSON.

use anyhow::{Result, ensure};

use super::options::{FileFormat, Options};
use crate::batch::{Batch, Column, Data, Strings, append_bytes, text::Cells};
use crate::storage::text::json::storage::{Members, Style};
use crate::storage::{Framing, PartWriter, Storer, Target};
use crate::types::{Schema, Value, number};

/// Readers take these for null, in any case. Markers that start with no letter, such as `\N`, are quoted anyway.
const NULL_WORDS: [&[u8]; 9] = [b"na", b"n/a", b"n.a.", b"nan", b"nat", b"nil", b"none", b"null", b"missing"];
/// Readers take these for booleans and numbers.
const VALUE_WORDS: [&[u8]; 6] = [b"true", b"false", b"yes", b"no", b"inf", b"infinity"];
/// No number, boolean or datetime holds one of these.
const SAFE_DELIMITERS: &[u8] = b",;|\t ";
/// Without it, Excel takes the file to be in the machine's old encoding.
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub struct CsvStorer {
    delimiter: u8,
    header: Option<Schema>,
    is_for_spreadsheet: bool,
    /// For the JSON in each field, and then for that in any field past the schema.
    nested: Vec<Members>,
}

/// What is known of a text's type.
#[derive(Clone, Copy, PartialEq)]
enum Typing {
    Chararray,
    /// It may well be a number or a date, and is then left to look like one.
    Untyped,
}

/// A column whose kind has been looked up once, for writing many of its cells.
enum Source<'a> {
    /// No value needs quotes.
    Bare(Cells<'a>),
    Text(&'a Strings, Typing),
    Other,
}

impl CsvStorer {
    pub fn new(options: &Options, schema: Option<&Schema>) -> Result<CsvStorer> {
        ensure!(
            options.has_header != Some(true) || schema.is_some(),
            "`-header` needs a schema, for the names of the fields"
        );

        let fields = schema.into_iter().flat_map(|schema| schema.iter());
        let nested = fields.map(|field| Members::within(&field.ty, Style::Plain));
        Ok(CsvStorer {
            delimiter: options.delimiter.unwrap_or(if options.format == FileFormat::Tsv { b'\t' } else { b',' }),
            header: if options.has_header == Some(false) { None } else { schema.cloned() },
            is_for_spreadsheet: options.is_for_spreadsheet,
            nested: nested.chain([Members::of(None, Style::Plain)]).collect(),
        })
    }

    fn source<'a>(&self, column: &'a Column) -> Source<'a> {
        match &column.data {
            Data::Chararray(strings) => Source::Text(strings, Typing::Chararray),
            Data::Bytearray(strings) => Source::Text(strings, Typing::Untyped),
            Data::Tuple(_) | Data::Bag(_) | Data::Map(_) | Data::Dynamic(_) | Data::LargeBag(..) => Source::Other,
            _ if SAFE_DELIMITERS.contains(&self.delimiter) => Source::Bare(Cells::of(column)),
            _ => Source::Other,
        }
    }

    /// Quotes the text from `start` on, if it needs that.
    #[inline]
    fn finish_text(&self, out: &mut Vec<u8>, start: usize, typing: Typing) {
        if self.is_for_spreadsheet && is_formula(&out[start..], typing) {
            out.insert(start, b'\'');
        }
        if self.breaks_field(&out[start..]) || !reads_as_itself(&out[start..], typing) {
            quote(out, start);
        }
    }

    #[inline]
    fn breaks_field(&self, text: &[u8]) -> bool {
        // `|` in place of `||` lets a field be searched without a branch for each byte.
        text.iter().fold(false, |any, &byte| any | (byte == self.delimiter) | (byte == b'"') | (byte < b' '))
    }

    /// The slower way, for the rarer kinds of column. The value is not null.
    fn write_other(&self, column: &Column, row: usize, field: usize, out: &mut PartWriter) -> Result<()> {
        let members = &self.nested[field.min(self.nested.len() - 1)];
        if let Some(bag) = column.large_bag() {
            out.buffer.push(b'"');
            members.write_large_bag(bag, &double_quotes, out)?;
            out.buffer.push(b'"');
            return Ok(());
        }

        let out = &mut out.buffer;
        let start = out.len();
        let value = match &column.data {
            Data::Tuple(_) | Data::Bag(_) | Data::Map(_) => None,
            _ => Some(column.value(row)),
        };

        match value {
            None | Some(Value::Tuple(_) | Value::Bag(_) | Value::Map(_)) => {
                members.write_value(column, row, out);
                quote(out, start);
            }
            Some(simple) => {
                simple.write_text(out);
                match simple {
                    Value::Chararray(_) => self.finish_text(out, start, Typing::Chararray),
                    Value::Bytearray(_) => self.finish_text(out, start, Typing::Untyped),
                    _ if self.breaks_field(&out[start..]) => quote(out, start),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Storer for CsvStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let mut header = if self.is_for_spreadsheet { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };

        if let Some(schema) = &self.header {
            for (at, name) in schema.names().enumerate() {
                header.extend((at > 0).then_some(self.delimiter));
                let start = header.len();
                header.extend_from_slice(name.as_bytes());
                self.finish_text(&mut header, start, Typing::Chararray);
            }
            header.push(b'\n');
        }
        Ok(Framing { header, codec: target.codec, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let sources: Vec<Source> = rows.columns().iter().map(|column| self.source(column)).collect();

        for row in 0..rows.len() {
            for (field, (column, source)) in rows.columns().iter().zip(&sources).take(rows.width_of(row)).enumerate() {
                if field > 0 {
                    out.buffer.push(self.delimiter);
                }

                match source {
                    Source::Bare(cells) => _ = cells.write(row, &mut out.buffer),
                    _ if column.is_null(row) => {}
                    Source::Text(strings, typing) => {
                        let start = out.buffer.len();
                        append_bytes(strings.data(), strings.slots()[row], &mut out.buffer);
                        self.finish_text(&mut out.buffer, start, *typing);
                    }
                    Source::Other => self.write_other(column, row, field, out)?,
                }
            }

            out.buffer.push(b'\n');
            out.flush_if_full()?;
        }
        Ok(())
    }
}

/// Whether a reader that trims fields, knows null markers and guesses types is sure to leave the text as it is.
#[inline]
fn reads_as_itself(text: &[u8], typing: Typing) -> bool {
    let is_among = |words: &[&[u8]]| words.iter().any(|word| word.eq_ignore_ascii_case(text));

    match text {
        [] | [.., b' '] => false,
        [b'0'..=b'9', ..] | [b'-' | b'+' | b'.', b'0'..=b'9', ..] => typing == Typing::Untyped,
        _ => {
            starts_with_letter(text) && !is_among(&NULL_WORDS) && (typing == Typing::Untyped || !is_among(&VALUE_WORDS))
        }
    }
}

#[inline]
fn starts_with_letter(text: &[u8]) -> bool {
    const LONGEST_LETTER_BYTES: usize = 4;

    let start = &text[..text.len().min(LONGEST_LETTER_BYTES)];
    start.first().is_some_and(u8::is_ascii_alphabetic)
        || start.utf8_chunks().next().is_some_and(|chunk| chunk.valid().starts_with(char::is_alphabetic))
}

/// Whether a spreadsheet would compute the text. Quotes do not stop it.
fn is_formula(text: &[u8], typing: Typing) -> bool {
    let is_number = || typing == Typing::Untyped && number::parse_double(text).is_some();
    matches!(text.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]) && !is_number()
}

/// Puts the text from `start` on in quotes.
fn quote(out: &mut Vec<u8>, start: usize) {
    double_quotes(out, start);
    out.insert(start, b'"');
    out.push(b'"');
}

fn double_quotes(out: &mut Vec<u8>, start: usize) {
    let Some(first) = memchr::memchr(b'"', &out[start..]) else { return };

    for byte in out.split_off(start + first) {
        out.push(byte);
        if byte == b'"' {
            out.push(b'"');
        }
    }
}
