//! Makes rows of a chunk of quoted CSV, for CSVExcelStorage and CSVLoader.

use std::ops::Range;

use anyhow::{Result, bail};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use super::cutter::Cutter;
use super::loader::CsvLoader;
use crate::batch::{Batch, Column, Data, Need, Slot, SourceChunk};
use crate::storage::text::advice;
use crate::storage::text::delimited::delimiter;
use crate::storage::text::delimited::header::{Dialect, Header};
use crate::storage::text::delimited::typed_rows::TypedRows;
use crate::storage::text::delimited::widths::CutLines;
use crate::storage::text::scan::lines::{self, BatchShape, Chunk, ChunkParser};
use crate::storage::{Emit, Request, shown};
use crate::syntax::{Diagnostic, Span};

const EMPTY_QUOTES: &[u8] = b"\"\"";

pub struct RecordParser<'a> {
    loader: CsvLoader,
    request: &'a Request,
    cutter: Cutter<'a>,
}

impl<'a> RecordParser<'a> {
    pub fn new(loader: CsvLoader, request: &'a Request) -> RecordParser<'a> {
        let call_for = |loader: &CsvLoader, multiline| loader.call(loader.delimiter(), multiline, false);
        RecordParser { loader, request, cutter: Cutter::new(loader, request, call_for) }
    }
}

impl ChunkParser for RecordParser<'_> {
    fn parse(&mut self, mut chunk: Chunk, emit: Emit) -> Result<bool> {
        let skipped = if chunk.is_file_start { self.check_start(&chunk.source, emit)? } else { 0 };
        self.cutter.cut(&mut chunk, emit)?;

        let count = self.cutter.separators.line_count();
        self.emit_records(&chunk.source, skipped.min(count)..count, chunk.is_file_start, emit)
    }

    fn high_delimiter(&self) -> Option<u8> {
        delimiter::high_byte(self.loader.delimiter.into())
    }
}

impl RecordParser<'_> {
    /// Returns the number of records to skip.
    fn check_start(&self, start: &SourceChunk, emit: Emit) -> Result<usize> {
        let loader = &self.loader;
        let request = self.request;
        let delimiter = [loader.delimiter];
        self.refuse_encoded_delimiter(start)?;
        advice::refuse_other_separator(start, &delimiter, request.width.unwrap_or(0), loader)?;

        let header = loader.skips_header.then(|| Header::of(&start.text, loader, request));
        let skipped = match &header {
            Some(header) if loader.names_fields => header.record_count,
            _ => loader.skips_header.into(),
        };
        let fix = loader.call_with(loader.delimiter(), true);
        advice::note_header(start, &delimiter, request, 0, &fix, skipped, emit)?;

        if let Some(header) = header {
            if loader.names_fields {
                header.check(start, request, 0, emit)?;
            }
            header.note_order(start, request, 0, emit)?;
        }
        Ok(skipped)
    }

    fn refuse_encoded_delimiter(&self, start: &SourceChunk) -> Result<()> {
        let letter = self.loader.delimiter();
        let found = delimiter::find_in(&mut start.text.clone(), letter);
        if found.len() == 1 || memchr::memmem::find(&start.text, &found).is_none() {
            return Ok(());
        }

        let letter = delimiter::written(letter);
        let message =
            format!("CSV's delimiter is one byte, but {} has '{letter}' as two, in UTF-8", shown(&start.start.file));
        bail!(Diagnostic::new(Span::default(), message).help(format!("load it `USING PigStorage('{letter}')`")))
    }

    fn emit_records(
        &self,
        source: &SourceChunk,
        records: Range<usize>,
        is_file_start: bool,
        emit: Emit,
    ) -> Result<bool> {
        let request = self.request;
        let separators = &self.cutter.separators;
        let widths = separators.widths(records.clone());

        let columns = match lines::batch_shape(request, records.clone(), widths.clone())? {
            BatchShape::Whole { width } => self.columns(&source.text, records.clone(), width),
            BatchShape::Halves { middle } => {
                return Ok(self.emit_records(source, records.start..middle, is_file_start, emit)?
                    && self.emit_records(source, middle..records.end, false, emit)?);
            }
        };

        let cut = CutLines { source, separators, lines: records.clone(), is_file_start, request, tags: 0 };
        if self.loader.names_fields
            && let Some(inferred) = &request.data_schema
        {
            return TypedRows { cut: &cut, inferred }.emit(columns, emit);
        }
        cut.note_widths(&columns, emit)?;

        let keeps_widths = request.need == Need::All && request.width.is_none();
        if !keeps_widths {
            return emit(Batch::new(records.len(), columns), Some(source));
        }

        // A record's last field is null only if it has been dropped.
        let kept_width = |(row, width): (usize, u32)| width - u32::from(columns[width as usize - 1].is_null(row));
        let widths = widths.enumerate().map(kept_width).collect();
        emit(Batch::ragged(columns, widths), Some(source))
    }

    /// The first `width` fields of the records. Only those that the job reads are looked for.
    fn columns(&self, text: &Buffer, records: Range<usize>, width: usize) -> Vec<Column> {
        let mut fields = self.cutter.separators.fields(records.clone());
        let column = |index: usize| {
            if self.request.need.field(index).is_nothing() {
                return Column::null(records.len());
            }
            self.column(text, fields.take(index), index)
        };
        (0..width).map(column).collect()
    }

    /// An empty field is an empty string, and one that a record lacks is null.
    fn column(&self, text: &Buffer, slots: Vec<Slot>, index: usize) -> Column {
        let nulls = self.missing_fields(text, &slots, index);
        Column::new(Data::Bytearray(self.cutter.unquoted(text, slots)), nulls)
    }

    /// Which records lack field `index`, or have it empty and last where such a field is dropped.
    fn missing_fields(&self, text: &[u8], slots: &[Slot], index: usize) -> Option<NullBuffer> {
        let drops_empty_last = self.loader.drops_empty_last_field;
        let longest_missing = if drops_empty_last { EMPTY_QUOTES.len() } else { 0 };
        let may_lack = slots.iter().fold(false, |any, slot| any | (slot.len() <= longest_missing));
        if !may_lack {
            return None;
        }

        // Only a chunk's first field starts at its first byte, and so any other that does is missing.
        let is_missing = |slot: Slot| index > 0 && slot.start() == 0;
        let is_dropped = |slot: Slot| {
            drops_empty_last && matches!(&text[slot.range()], [] | EMPTY_QUOTES) && text[slot.range().end] == b'\n'
        };
        let is_present = |row: usize| !is_missing(slots[row]) && !is_dropped(slots[row]);
        Some(NullBuffer::new(BooleanBuffer::collect_bool(slots.len(), is_present)))
    }
}
