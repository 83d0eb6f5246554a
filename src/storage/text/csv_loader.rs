//! Reading quoted CSV, for CSVExcelStorage and CSVLoader.
//!
//! Regular text is cut as PigStorage's is, and its fields stay slices of it. A chunk with any other quote is first read
//! by the csv crate, and written again as regular text.

use std::ops::Range;

use anyhow::{Result, bail};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::advice::{self, FIX_MARK};
use super::header;
use super::lines::{self, Chunk, ChunkParser, Records};
use super::quotes::{self, Quotes};
use super::separators::Separators;
use crate::batch::{Batch, Column, Data, Need, Slot, SourceChunk, Strings};
use crate::storage::{Emit, InputFile, Loader, Location, Parts, Request, Split};
use crate::types::Schema;

#[derive(Clone, Copy)]
pub struct CsvLoader {
    pub delimiter: u8,
    /// Whether a quoted field may hold line ends.
    pub is_multiline: bool,
    pub skips_header: bool,
    /// Whether the header gives the schema.
    pub names_fields: bool,
    /// CSVLoader has no field after a comma at the end of a line.
    pub drops_empty_last_field: bool,
}

impl Records for CsvLoader {
    fn is_splittable(&self, _head: &[u8]) -> bool {
        !self.is_multiline
    }

    fn whole_len(&self, text: &[u8]) -> usize {
        let len = lines::whole_lines_len(text);
        let has_quotes = self.is_multiline && memchr::memchr(b'"', text).is_some();
        if has_quotes { quotes::whole_records_len(&text[..len], self.delimiter) } else { len }
    }

    fn record_name(&self) -> &'static str {
        "a record, perhaps with a quote that is never closed,"
    }
}

impl Loader for CsvLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.names_fields { header::read(location, &[self.delimiter], self.header_form()) } else { Ok(None) }
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, self)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, self, move || RecordParser {
            loader: *self,
            request,
            separators: Separators::default(),
            quotes: None,
        })
    }
}

impl CsvLoader {
    fn header_form(&self) -> header::Form<'_> {
        header::Form { loader: "CSVExcelStorage", records: self, has_quotes: true }
    }

    /// The same fields on the same lines, each of them quoted.
    fn regular_text(&self, source: &SourceChunk, emit: Emit) -> Result<Buffer> {
        if self.is_multiline {
            self.refuse_stray_quote(source)?;
        }
        let mut reader = ReaderBuilder::new().delimiter(self.delimiter).terminator(Terminator::Any(b'\n')).build();
        let (input, mut field) = (&source.text[..], vec![0; source.text.len()]);
        let (mut out, mut unclosed, mut read, mut starts_record) = (Vec::new(), Vec::new(), 0, true);
        while read < input.len() {
            let mut rest = &input[read..];
            if starts_record && rest[0] == b'\n' {
                // The library passes over an empty line, which is a row in Pig.
                out.push(b'\n');
                read += 1;
                continue;
            }
            if !self.is_multiline {
                rest = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
            }
            let (outcome, used, mut len) = reader.read_field(rest, &mut field);
            if !matches!(outcome, ReadFieldResult::Field { .. }) {
                unclosed.push(Slot::new(read, used.saturating_sub(1)));
                len = len.saturating_sub(1);
                reader.reset();
            }
            starts_record = outcome != ReadFieldResult::Field { record_end: false };
            out.push(b'"');
            field[..len].iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
            out.extend([b'"', if starts_record { b'\n' } else { self.delimiter }]);
            read += used;
        }
        let problem = format!(
            "ended inside quotes{FIX_MARK}if a field goes on over several lines, give 'YES_MULTILINE' for 'NO_MULTILINE'"
        );
        advice::warn(source, &problem, unclosed, emit)?;
        Ok(Buffer::from_vec(out))
    }

    /// A quote that is never closed would swallow the records after it, up to the next quote or the end of the file.
    fn refuse_stray_quote(&self, source: &SourceChunk) -> Result<()> {
        let text = &source.text[..];
        let is_stray = |quoted: &Range<usize>| {
            let next = text.get(quoted.end..).and_then(|rest| rest.iter().find(|&&byte| byte != b' '));
            next.is_none_or(|next| ![self.delimiter, b'\n'].contains(next) && text[quoted.clone()].contains(&b'\n'))
        };
        let Some(stray) = quotes::quoted_stretches(text, self.delimiter).find(is_stray) else { return Ok(()) };
        bail!(
            "the quote that opens a field at {} is never closed; within a quoted field, a quote is written twice",
            advice::place_of(source, &text[stray.start..])
        )
    }
}

struct RecordParser<'a> {
    loader: CsvLoader,
    request: &'a Request,
    separators: Separators,
    /// `None` for a chunk that has none.
    quotes: Option<Quotes>,
}

impl ChunkParser for RecordParser<'_> {
    fn parse(&mut self, Chunk { mut source, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let (delimiter, skipped) = ([self.loader.delimiter], usize::from(is_file_start && self.loader.skips_header));
        if is_file_start {
            advice::refuse_other_separator(&source, &delimiter, self.request.width.unwrap_or(0), "CSVExcelStorage")?;
            let fix = format!("CSVExcelStorage('{}', '-header')", advice::written(&delimiter));
            advice::note_header(&source, &delimiter, self.request, 0, (&fix, skipped), emit)?;
        }
        if is_file_start && self.loader.names_fields {
            header::compare(&source, &delimiter, self.loader.header_form(), self.request, 0, emit)?;
        }
        if skipped > 0 {
            advice::note_order(&source, &delimiter, self.request, 0, emit)?;
        }
        if memchr::memchr(b'"', &source.text).is_none() {
            self.separators.find(&source.text, &delimiter, b"\n");
            (self.quotes, source.field_delimiter) = (None, Some(delimiter.into()));
        } else {
            let mut quotes = self.separators.find_outside_quotes(&source.text, delimiter[0]);
            let are_lines = || memchr::memchr_iter(b'\n', &source.text).count() == self.separators.line_count();
            if !(quotes.is_regular() && (self.loader.is_multiline || are_lines())) {
                source.text = self.loader.regular_text(&source, emit)?;
                quotes = self.separators.find_outside_quotes(&source.text, delimiter[0]);
            }
            self.quotes = Some(quotes);
        }
        self.emit_records(&source, skipped..self.separators.line_count(), is_file_start, emit)
    }
}

impl RecordParser<'_> {
    fn emit_records(
        &self,
        source: &SourceChunk,
        records: Range<usize>,
        is_file_start: bool,
        emit: Emit,
    ) -> Result<bool> {
        let (need, separators) = (&self.request.need, &self.separators);
        let (width, middle) = lines::batch_shape(self.request, records.clone(), separators.widths(records.clone()))?;
        if let Some(middle) = middle {
            return Ok(self.emit_records(source, records.start..middle, is_file_start, emit)?
                && self.emit_records(source, middle..records.end, false, emit)?);
        }
        let mut fields = separators.fields(records.clone());
        let column = |index: usize| match need.field(index).is_nothing() {
            true => Column::null(records.len()),
            false => self.column(&source.text, fields.take(index), index),
        };
        let columns: Vec<Column> = (0..width).map(column).collect();
        if self.request.width.is_some_and(|width| width > 1) {
            advice::note_unsplit_lines(source, separators, records.clone(), &columns, is_file_start, emit)?;
        }
        if *need != Need::All || self.request.width.is_some() {
            return emit(Batch::new(records.len(), columns), Some(source));
        }
        let widths = separators.widths(records).enumerate();
        let widths = widths.map(|(row, width)| width - u32::from(columns[width as usize - 1].is_null(row))).collect();
        emit(Batch::ragged(columns, widths), Some(source))
    }

    /// An empty field is an empty string, and one that a record lacks is null.
    fn column(&self, text: &Buffer, mut slots: Vec<Slot>, index: usize) -> Column {
        // Only a chunk's first field starts at its first byte, and so any other that does is missing.
        let is_missing = |slot: Slot| index > 0 && slot.start() == 0;
        let is_dropped = |slot: Slot| {
            self.loader.drops_empty_last_field
                && matches!(text[slot.range()], [] | [b'"', b'"'])
                && text[slot.range().end] == b'\n'
        };
        let may_lack = slots
            .iter()
            .fold(false, |any, slot| any | (slot.len() <= usize::from(self.loader.drops_empty_last_field) * 2));
        let is_present = |row: usize| !is_missing(slots[row]) && !is_dropped(slots[row]);
        let nulls = may_lack.then(|| NullBuffer::new(BooleanBuffer::collect_bool(slots.len(), is_present)));
        if self.quotes.is_some() {
            let text = &text[..];
            for slot in &mut slots {
                let quotes = usize::from((text[slot.start()] == b'"') & !slot.is_empty());
                *slot = Slot::new(slot.start() + quotes, slot.len() - 2 * quotes);
            }
        }
        let mut strings = Strings::new(text.clone(), slots);
        if self.quotes.as_ref().is_some_and(Quotes::has_doubled) && strings.iter().any(|field| field.contains(&b'"')) {
            let halved = |row, out: &mut Vec<u8>| {
                let stretches = strings.get(row).split_inclusive(|&byte| byte == b'"').step_by(2);
                stretches.for_each(|stretch| out.extend_from_slice(stretch));
            };
            strings = Strings::build(strings.len(), halved);
        }
        Column::new(Data::Bytearray(strings), nulls)
    }
}
