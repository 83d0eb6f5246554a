//! Reading quoted CSV, for CSVExcelStorage and CSVLoader.

use std::ops::Range;

use anyhow::{Result, bail};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};

use super::advice::{self, FIX_MARK};
use super::lines::{self, Chunk, ChunkParser, Records};
use crate::batch::{Batch, COPY_BYTES, Column, Data, Need, Slot, SourceChunk, Strings};
use crate::storage::{Emit, InputFile, Loader, Parts, Request, Split};

#[derive(Clone, Copy)]
pub struct CsvLoader {
    pub delimiter: u8,
    /// Whether a quoted field may hold line ends.
    pub is_multiline: bool,
    pub skips_header: bool,
    /// CSVLoader has no field after a comma at the end of a line.
    pub drops_empty_last_field: bool,
}

impl CsvLoader {
    /// From each opening quote to just past its closing one, or past the text if there is none. A quote inside a field
    /// is text.
    fn quoted_stretches(self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut quotes = QuoteFinder { text, block: 0, bits: 0 };
        std::iter::from_fn(move || {
            let opens = |&at: &usize| at == 0 || [self.delimiter, b'\n', b'\r'].contains(&text[at - 1]);
            let start = quotes.find(opens)?;
            while let Some(at) = quotes.next() {
                if text.get(at + 1) != Some(&b'"') {
                    return Some(start..at + 1);
                }
                quotes.next();
            }
            Some(start..text.len() + 1)
        })
    }
}

/// The places of the quotes in a text. They are often too close together for a search for each to pay.
struct QuoteFinder<'a> {
    text: &'a [u8],
    /// Just past the 64 bytes that `bits` stand for.
    block: usize,
    bits: u64,
}

impl Iterator for QuoteFinder<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            let rest = self.text.get(self.block..).filter(|rest| !rest.is_empty())?;
            let block = rest.first_chunk().copied();
            let block = block.unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
            (self.bits, self.block) = (super::separators::portable_mask(&block, b'"'), self.block + 64);
        }
        let at = self.block - 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

impl Records for CsvLoader {
    fn is_splittable(&self, _head: &[u8]) -> bool {
        !self.is_multiline
    }

    fn whole_len(&self, text: &[u8]) -> usize {
        let mut len = lines::whole_lines_len(text);
        if self.is_multiline && memchr::memchr(b'"', text).is_some() {
            for quoted in self.quoted_stretches(&text[..len]).collect::<Vec<_>>().into_iter().rev() {
                if quoted.start < len && len < quoted.end {
                    len = memchr::memrchr2(b'\n', b'\r', &text[..quoted.start]).map_or(0, |end| end + 1);
                } else if quoted.end <= len {
                    break;
                }
            }
        }
        len
    }

    fn record_name(&self) -> &'static str {
        "a record, perhaps with a quote that is never closed,"
    }
}

impl Loader for CsvLoader {
    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, self)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, self, move || {
            let reader = ReaderBuilder::new().delimiter(self.delimiter).terminator(Terminator::Any(b'\n')).build();
            RecordParser { loader: *self, request, reader, ends: Vec::new(), records: Vec::new() }
        })
    }
}

struct RecordParser<'a> {
    loader: CsvLoader,
    request: &'a Request,
    reader: Reader,
    /// Where each field ends, from the start of its record.
    ends: Vec<usize>,
    records: Vec<Record>,
}

#[derive(Clone, Copy)]
struct Record {
    /// In the text without quotes and delimiters.
    start: usize,
    first_end: usize,
    width: usize,
}

impl ChunkParser for RecordParser<'_> {
    fn parse(&mut self, Chunk { source, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let (delimiter, fields) = ([self.loader.delimiter], self.request.width.unwrap_or(0));
        if is_file_start {
            advice::refuse_other_separator(&source, &delimiter, fields, "CSVExcelStorage")?;
        }
        let text = self.split_fields(&source, emit)?;
        let skipped = usize::from(is_file_start && self.loader.skips_header).min(self.records.len());
        if is_file_start {
            let fix = format!(
                "CSVExcelStorage('{}', 'YES_MULTILINE', 'NOCHANGE', 'SKIP_INPUT_HEADER')",
                advice::written(&delimiter)
            );
            advice::note_header(&source, &delimiter, self.request, 0, (&fix, skipped), emit)?;
        }
        // It has the same lines as the input, so a value's place in it still tells its line.
        let source = SourceChunk::new(text, source.start);
        let unsplit = self.records[skipped..].iter().filter(|record| record.width <= 1 && fields > 1);
        advice::warn(&source, advice::NO_DELIMITER, unsplit.map(|record| self.slot(record, 0)), emit)?;
        self.emit_records(&source, &self.records[skipped..], emit)
    }
}

impl RecordParser<'_> {
    /// Notes the records, and returns their fields without quotes.
    fn split_fields(&mut self, source: &SourceChunk, emit: Emit) -> Result<Buffer> {
        let input = &source.text[..];
        let (mut output, mut unclosed) = (vec![0; input.len() + COPY_BYTES], Vec::new());
        let (mut read, mut written, mut end_count) = (0, 0, 0);
        let most_fields = memchr::memchr_iter(self.loader.delimiter, input).count();
        let line_count = memchr::memchr_iter(b'\n', input).count();
        self.ends.resize(self.ends.len().max(most_fields + line_count + 2), 0);
        self.records.clear();
        while read < input.len() {
            let mut rest = &input[read..];
            if !self.loader.is_multiline {
                rest = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
            }
            let (output, ends) = (&mut output[written..], &mut self.ends[end_count..]);
            // The library passes over an empty line, which is a row in Pig.
            let (outcome, used, mut len, mut width) = match rest[0] {
                b'\n' => (ReadRecordResult::InputEmpty, 1, 1, 0),
                _ => self.reader.read_record(rest, output, ends),
            };
            if outcome != ReadRecordResult::Record {
                unclosed.extend((used > 1).then(|| Slot::new(read, used - 1)));
                len = len.saturating_sub(1);
                (ends[width], width) = (len, width + 1);
                self.reader.reset();
            }
            output[len] = b'\n';
            let is_last_empty = width.checked_sub(2).map_or(0, |before| ends[before]) == len;
            let kept = width - usize::from(self.loader.drops_empty_last_field && is_last_empty);
            self.records.push(Record { start: written, first_end: end_count, width: kept });
            (read, written, end_count) = (read + used, written + len + 1, end_count + width);
        }
        if self.loader.is_multiline && (line_count != self.records.len() || !unclosed.is_empty()) {
            self.refuse_stray_quote(source)?;
        }
        let problem = format!(
            "ended inside quotes{FIX_MARK}if a field goes on over several lines, give 'YES_MULTILINE' for 'NO_MULTILINE'"
        );
        advice::warn(source, &problem, unclosed, emit)?;
        Ok(Buffer::from_vec(output))
    }

    /// A quote that is never closed would swallow the records after it, up to the next quote or the end of the file.
    fn refuse_stray_quote(&self, source: &SourceChunk) -> Result<()> {
        let text = &source.text[..];
        let is_stray = |quoted: &Range<usize>| {
            let next = text.get(quoted.end..).and_then(|rest| rest.iter().find(|&&byte| byte != b' '));
            next.is_none_or(|next| {
                ![self.loader.delimiter, b'\n'].contains(next) && text[quoted.clone()].contains(&b'\n')
            })
        };
        let Some(stray) = self.loader.quoted_stretches(text).find(is_stray) else { return Ok(()) };
        bail!(
            "the quote that opens a field at {} is never closed; within a quoted field, a quote is written twice",
            advice::place_of(source, &text[stray.start..])
        )
    }

    #[inline(always)]
    fn slot(&self, record: &Record, field: usize) -> Slot {
        let start = if field == 0 { 0 } else { self.ends[record.first_end + field - 1] };
        Slot::new(record.start + start, self.ends[record.first_end + field] - start)
    }

    fn emit_records(&self, source: &SourceChunk, records: &[Record], emit: Emit) -> Result<bool> {
        const MOST_CELLS: usize = 1 << 20;
        let (need, widths) = (&self.request.need, records.iter().map(|record| record.width));
        let width = match need {
            Need::Fields(fields) => self.request.width.unwrap_or(fields.len()),
            _ => self.request.width.unwrap_or_else(|| widths.clone().max().unwrap_or(0)),
        };
        if records.len() > 1 && records.len() * width > MOST_CELLS {
            // One very wide record must not pad all the others.
            let (first, second) = records.split_at(records.len() / 2);
            return Ok(self.emit_records(source, first, emit)? && self.emit_records(source, second, emit)?);
        }
        let narrowest = widths.clone().min().unwrap_or(0);
        let column = |field: usize| {
            if need.field(field).is_nothing() {
                return Column::null(records.len());
            }
            let slot = |record: &Record| if field < record.width { self.slot(record, field) } else { Slot::default() };
            let present = || BooleanBuffer::collect_bool(records.len(), |row| field < records[row].width);
            let strings = Strings::new(source.text.clone(), records.iter().map(slot).collect());
            Column::new(Data::Bytearray(strings), (field >= narrowest).then(|| NullBuffer::new(present())))
        };
        let columns = (0..width).map(column).collect();
        let rows = match *need == Need::All && self.request.width.is_none() {
            true => Batch::ragged(columns, widths.map(|width| width as u32).collect()),
            false => Batch::new(records.len(), columns),
        };
        emit(rows, Some(source))
    }
}
