//! Finds the fields in a chunk of quoted CSV.
//!
//! Regular text is cut as PigStorage's is, and its fields stay slices of it. A chunk with any other quote is first read
//! by `csv::records`, and written again as regular text.

use anyhow::{Result, bail};
use arrow_buffer::Buffer;
use memchr::memchr;

use super::loader::CsvLoader;
use super::records::{Multiline, Reader, Reading, was_quoted};
use crate::batch::{Slot, SourceChunk, Strings};
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::lines::Chunk;
use crate::storage::text::scan::quotes::Quotes;
use crate::storage::text::scan::separators::Separators;
use crate::storage::{Emit, Request};
use crate::syntax::{Diagnostic, Span};

/// In text whose quotes all pair up, this many records of several lines are tested for being stray quotes.
const TESTED_SPANS: usize = 64;
/// This many fields that surely span lines, if four in five do, show a program that quotes properly.
const CONVINCING_SPANS: usize = 16;

/// The loader as a script would call it for this treatment of lines, for advice.
type CallFor = fn(&CsvLoader, Multiline) -> String;

pub struct Cutter<'a> {
    loader: CsvLoader,
    request: &'a Request,
    call_for: CallFor,
    /// Those of the latest chunk.
    pub separators: Separators,
    /// `None` for a chunk that has none.
    quotes: Option<Quotes>,
}

impl<'a> Cutter<'a> {
    pub fn new(loader: CsvLoader, request: &'a Request, call_for: CallFor) -> Cutter<'a> {
        Cutter { loader, request, call_for, separators: Separators::default(), quotes: None }
    }

    /// It may give the chunk other text, with the same fields on the same lines.
    pub fn cut(&mut self, chunk: &mut Chunk, emit: Emit) -> Result<()> {
        if memchr(b'"', &chunk.source.text).is_none() {
            self.cut_ignoring_quotes(&mut chunk.source);
            return Ok(());
        }

        let delimiter = self.loader.delimiter;
        let mut quotes = self.separators.find_outside_quotes(&chunk.source.text, delimiter);
        if !quotes.is_regular() || quotes.spans_lines && !self.may_span_lines(&chunk.source.text) {
            chunk.source.text = self.regular_text(chunk, emit)?;
            quotes = self.separators.find_outside_quotes(&chunk.source.text, delimiter);
        }
        self.quotes = Some(quotes);
        Ok(())
    }

    pub fn cut_ignoring_quotes(&mut self, source: &mut SourceChunk) {
        self.separators.find(&source.text, &[self.loader.delimiter], b"\n");
        source.field_delimiter = Some([self.loader.delimiter].into());
        self.quotes = None;
    }

    /// As `cut`, unless a field starts with a quote and does not end with one on its line. Then it gives that place.
    pub fn cut_unless_quote_is_open(&mut self, chunk: &mut Chunk, emit: Emit) -> Result<Option<usize>> {
        let text = &chunk.source.text;
        if memchr(b'"', text).is_none() {
            self.cut_ignoring_quotes(&mut chunk.source);
            return Ok(None);
        }

        let open = Reader::new(text, self.loader.delimiter, Multiline::Never).first_open_quote();
        if open.is_none() {
            self.cut(chunk, emit)?;
        }
        Ok(open)
    }

    pub fn has_quotes(&self) -> bool {
        self.quotes.is_some()
    }

    /// The values of some of the latest chunk's fields.
    pub fn unquoted(&self, text: &Buffer, mut slots: Vec<Slot>) -> Strings {
        let Some(quotes) = &self.quotes else { return Strings::new(text.clone(), slots) };

        strip_quotes(text, &mut slots);
        let strings = Strings::new(text.clone(), slots);
        if quotes.has_doubled() && strings.iter().any(|field| field.contains(&b'"')) {
            return Strings::build(strings.len(), |row, out| write_undoubled(strings.get(row), out));
        }
        strings
    }

    fn reader<'t>(&self, text: &'t [u8]) -> Reader<'t> {
        let header_width = self.request.data_schema.as_ref().map(|schema| schema.len());
        self.loader.reader(text, header_width.or(self.request.width))
    }

    /// Whether the records that `separators` has found in regular text are right, although some have several lines.
    fn may_span_lines(&self, text: &[u8]) -> bool {
        if self.loader.multiline != Multiline::IfNeeded {
            return self.loader.multiline == Multiline::Always;
        }

        let reader = self.reader(text);
        let records = self.separators.lines(0..self.separators.line_count()).enumerate();
        let spans = records.filter(|(_, record)| memchr(b'\n', &text[record.range()]).is_some());

        let mut sure = 0;
        let mut doubtful = 0;
        for (index, record) in spans.take(TESTED_SPANS) {
            if reader.are_whole_records(record.range(), self.separators.field_count(index..index + 1)) {
                doubtful += 1;
            } else {
                sure += 1;
            }
        }
        doubtful == 0 || sure >= CONVINCING_SPANS && sure >= doubtful * 4
    }

    /// The same fields on the same lines, with regular quotes.
    fn regular_text(&self, chunk: &Chunk, emit: Emit) -> Result<Buffer> {
        let text = &chunk.source.text[..];
        let reader = self.reader(text);
        let mut regular = Vec::with_capacity(text.len());
        let mut copied = 0;
        let mut strays = Vec::new();

        for (start, reading) in reader.quoted_records() {
            if let Some(quote) = reading.stray_quote {
                self.refuse_open_quote(chunk, &reader, start, &reading, quote)?;
                strays.push(Slot::new(quote, reading.record.end - quote));
            }

            regular.extend_from_slice(&text[copied..start]);
            for field in &reading.record.fields {
                if was_quoted(field, text) || field.contains(&b'"') {
                    write_quoted(field, &mut regular);
                } else {
                    regular.extend_from_slice(field);
                }
                regular.push(self.loader.delimiter);
            }
            regular.pop();
            copied = reading.record.end;
        }
        regular.extend_from_slice(&text[copied..]);

        let problem = format!(
            "ended inside quotes, and the next line was taken for a row of its own{FIX_MARK}\
             if the field does go on over several lines, load it `USING {}`",
            (self.call_for)(&self.loader, Multiline::Always)
        );
        advice::warn(&chunk.source, &problem, strays, emit)?;
        Ok(Buffer::from_vec(regular))
    }

    /// A quote that is never closed is an error where fields are said to span lines, and in a file that was cut short.
    fn refuse_open_quote(
        &self,
        chunk: &Chunk,
        reader: &Reader,
        start: usize,
        reading: &Reading,
        quote: usize,
    ) -> Result<()> {
        let text = &chunk.source.text[..];
        let is_cut_short = || {
            let rest = start..text.len() - 1;
            let is_last_field = memchr::memchr2(self.loader.delimiter, b'\n', &text[quote..rest.end]).is_none();
            is_last_field || !reader.are_whole_records(rest, reading.record.fields.len())
        };

        let cause = match self.loader.multiline {
            Multiline::Always => "within a quoted field, a quote is written twice",
            Multiline::IfNeeded if chunk.lacks_last_end && reading.ran_out && is_cut_short() => {
                "the file has no last line end, so it may have been cut short"
            }
            _ => return Ok(()),
        };

        let place = advice::place_of(&chunk.source, &text[quote..]);
        let message = format!("the quote that opens a field at {place} is never closed");
        let one_line = (self.call_for)(&self.loader, Multiline::Never);
        let fix = format!("if each line is a record, load it `USING {one_line}`");
        bail!(Diagnostic::new(Span::default(), message).note(cause).help(fix))
    }
}

/// In regular text, a field that starts with a quote also ends with one.
fn strip_quotes(text: &[u8], slots: &mut [Slot]) {
    for slot in slots {
        let quotes = usize::from((text[slot.start()] == b'"') & !slot.is_empty());
        *slot = Slot::new(slot.start() + quotes, slot.len() - 2 * quotes);
    }
}

/// Leaves out the second quote of each pair.
fn write_undoubled(field: &[u8], out: &mut Vec<u8>) {
    for stretch in field.split_inclusive(|&byte| byte == b'"').step_by(2) {
        out.extend_from_slice(stretch);
    }
}

pub fn write_quoted(field: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for stretch in field.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(stretch);
        if stretch.ends_with(b"\"") {
            out.push(b'"');
        }
    }
    out.push(b'"');
}
