//! Reads CSV whose quotes are not all as the standard has them, and decides where a quoted field spans lines.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr2};

use super::quoting::{QuotedText, Quoting, Record};
use crate::batch::Slot;
use crate::storage::text::delimited::inference::Look;
use crate::storage::text::delimited::widths::majority;

/// This many records tell the usual width.
const VOTING_RECORDS: usize = 15;
/// Fewer records than this say less about the width than the schema does.
const FEWEST_VOTES: usize = 3;
/// Lines are records by themselves only if this many in a hundred have one width.
const AGREEING_PERCENT: usize = 75;
/// Unless fields are known to span lines, a quote that stays open for this long is a stray one.
const LONGEST_GUESSED_FIELD: usize = 4 << 20;

/// Whether a quoted field may hold line ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Multiline {
    Always,
    Never,
    /// Only if its lines are not whole records by themselves.
    IfNeeded,
}

pub struct Reading<'a> {
    pub record: Record<'a>,
    /// The place of a quote that opens a field and is never closed. The record then ends with its line.
    pub stray_quote: Option<usize>,
    /// Whether more text could change the reading.
    pub ran_out: bool,
}

pub struct Reader<'a> {
    /// It ends with a line end.
    text: &'a [u8],
    delimiter: u8,
    multiline: Multiline,
    usual_width: Option<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8], delimiter: u8, multiline: Multiline) -> Reader<'a> {
        Reader { text, delimiter, multiline, usual_width: None }
    }

    /// Takes the usual width from the first records, or from the schema's if they do not agree.
    pub fn with_usual_width(self, declared: Option<usize>) -> Reader<'a> {
        let sound = self.records().take(VOTING_RECORDS).filter(|reading| reading.stray_quote.is_none());
        let widths: Vec<usize> = sound.map(|reading| reading.record.fields.len()).collect();
        let usual_width = match widths.len() {
            ..FEWEST_VOTES => declared.or(majority(&widths)),
            _ => majority(&widths).or(declared),
        };
        Reader { usual_width, ..self }
    }

    pub fn records(&self) -> impl Iterator<Item = Reading<'a>> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let reading = (start < self.text.len()).then(|| self.read(start))?;
            start = reading.record.end + 1;
            Some(reading)
        })
    }

    /// Each record that has a quote, with its start.
    pub fn quoted_records(&self) -> impl Iterator<Item = (usize, Reading<'a>)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let before_quote = &self.text[from..from + memchr(b'"', &self.text[from..])?];
            let start = from + memrchr2(b'\n', b'\r', before_quote).map_or(0, |end| end + 1);

            let reading = self.read(start);
            from = reading.record.end + 1;
            Some((start, reading))
        })
    }

    /// The first quote that starts a field, where no quote ends that field on the same line.
    pub fn first_open_quote(&self) -> Option<usize> {
        self.quoted_records().find_map(|(start, reading)| {
            let line = QuotedText::new(&self.text[..=reading.record.end], self.delimiter);
            let is_open = |field: &&[u8]| field.starts_with(b"\"") && (field.len() == 1 || !field.ends_with(b"\""));
            line.fields_of_line(start).find(is_open).map(|field| Slot::within(self.text, field).start())
        })
    }

    /// The length of the records that no later text can change.
    pub fn whole_len(&self) -> usize {
        let may_go_on = |(start, reading): &(usize, Reading)| {
            reading.ran_out && (self.multiline == Multiline::Always || self.text.len() - start < LONGEST_GUESSED_FIELD)
        };
        self.quoted_records().find(may_go_on).map_or(self.text.len(), |(start, _)| start)
    }

    fn read(&self, start: usize) -> Reading<'a> {
        let whole = QuotedText::new(self.text, self.delimiter);
        let line_end = whole.line_end(start);

        let mut never_closed = None;
        if self.multiline != Multiline::Never {
            match self.best_record(&whole, start, line_end) {
                Ok(record) if record.end == line_end || self.may_span(start..record.end, record.fields.len()) => {
                    return Reading { record, stray_quote: None, ran_out: whole.ran_out() };
                }
                Err(quote) if self.multiline == Multiline::Always => never_closed = Some(quote),
                _ => {}
            }
        }

        let line = QuotedText::new(&self.text[..=line_end], self.delimiter);
        let (record, stray_quote) = match self.best_record(&line, start, line_end) {
            Ok(record) => (record, None),
            Err(quote) => (self.record_with_stray(start..line_end, quote), Some(quote)),
        };
        Reading { record, stray_quote: never_closed.or(stray_quote), ran_out: whole.ran_out() }
    }

    fn may_span(&self, lines: Range<usize>, width: usize) -> bool {
        self.multiline == Multiline::Always || !self.are_whole_records(lines, width)
    }

    /// Reads the record at `start` as the standard does. Failing that, it takes the likeliest way of quoting that gives
    /// the usual width, or else the likeliest of all.
    fn best_record<'b>(&self, text: &QuotedText<'b>, start: usize, line_end: usize) -> Result<Record<'b>, usize> {
        if let Ok(record) = text.record(start, Quoting::Doubled) {
            return Ok(record);
        }

        let mut likeliest = None;
        for quoting in [Quoting::Backslashed, Quoting::Paired, Quoting::FirstCloses, Quoting::LastCloses] {
            let Ok(record) = text.record(start, quoting) else { continue };
            let is_backslashed = || memmem::find(&self.text[start..record.end], b"\\\"").is_some();
            let is_far_fetched = match quoting {
                Quoting::Backslashed => !is_backslashed(),
                _ => record.end > line_end && likeliest.is_some(),
            };
            if is_far_fetched {
                continue;
            }

            if self.usual_width.is_none_or(|usual| usual == record.fields.len()) {
                return Ok(record);
            }
            likeliest.get_or_insert(record);
        }

        match likeliest {
            Some(record) => Ok(record),
            None => text.record(start, Quoting::FirstCloses),
        }
    }

    /// Drops the quote if that gives the usual width. Otherwise its field takes the rest of the line, as in Apache Pig.
    fn record_with_stray(&self, line: Range<usize>, quote: usize) -> Record<'a> {
        let fields_of = |pieces: &[&[u8]]| -> Vec<Cow<'a, [u8]>> {
            let mended = pieces.concat();
            let record = QuotedText::new(&mended, self.delimiter).record(0, Quoting::FirstCloses);
            record.into_iter().flat_map(|record| record.fields).map(|field| Cow::Owned(field.into_owned())).collect()
        };

        let mut fields = fields_of(&[&self.text[line.start..quote], &self.text[quote + 1..line.end], b"\n"]);
        if self.multiline == Multiline::Never || Some(fields.len()) != self.usual_width {
            fields = fields_of(&[&self.text[line.clone()], b"\"\n"]);
        }
        Record { fields, end: line.end }
    }

    /// Whether these lines, which together would be one record of `joined_width` fields, are records by themselves.
    pub fn are_whole_records(&self, lines: Range<usize>, joined_width: usize) -> bool {
        let text = QuotedText::new(self.text, self.delimiter);
        let later_starts = memchr_iter(b'\n', &self.text[lines.clone()]).map(|end| lines.start + end + 1);
        let starts: Vec<usize> = std::iter::once(lines.start).chain(later_starts).collect();
        let widths: Vec<usize> = starts.iter().map(|&start| text.fields_of_line(start).count()).collect();

        // A blank or damaged line among many must not hide that the others are records.
        let Some(width) = majority(&widths).filter(|&width| width > 1) else { return false };
        let agreeing_lines = widths.iter().filter(|&&other| other == width).count();
        if agreeing_lines * 100 < widths.len() * AGREEING_PERCENT {
            return false;
        }

        let is_joined_odd = self.usual_width != Some(joined_width);
        let is_record_width = Some(width) == self.usual_width
            || width == joined_width
            || width > joined_width && width == widths[0] && widths.len() > 2 && is_joined_odd;
        if !is_record_width || self.has_doubled_quote(lines) {
            return false;
        }

        let rows: Vec<Vec<&[u8]>> = starts.iter().map(|&start| text.fields_of_line(start).collect()).collect();
        match &rows[..] {
            [first, .., last] => {
                !has_words_at_numbers(first, &rows[1..]) && !has_words_at_numbers(last, &rows[..rows.len() - 1])
            }
            _ => true,
        }
    }

    /// A program that doubles a quote within text has left no stray ones.
    fn has_doubled_quote(&self, lines: Range<usize>) -> bool {
        let is_edge = |at: usize| self.text.get(at).is_none_or(|byte| [self.delimiter, b'\n'].contains(byte));
        let mut pairs = memmem::find_iter(&self.text[lines.clone()], b"\"\"").map(|at| lines.start + at);
        pairs.any(|at| !is_edge(at.wrapping_sub(1)) || !is_edge(at + 2))
    }
}

/// Whether a field that was read from `text` had quotes around it. One that is not a slice of it had some undone.
pub fn was_quoted(field: &[u8], text: &[u8]) -> bool {
    let is_slice = text.as_ptr_range().contains(&field.as_ptr());
    !is_slice || text[..Slot::within(text, field).start()].ends_with(b"\"")
}

/// Whether the other lines all have words where `line` has a number, as the rest of a sentence would.
fn has_words_at_numbers(line: &[&[u8]], others: &[Vec<&[u8]>]) -> bool {
    let is_words = |value: &[u8]| {
        Look::of(value) == Look::Text && (value.trim_ascii().contains(&b' ') || !value.iter().any(u8::is_ascii_digit))
    };
    let mut numbers = (0..line.len()).filter(|&at| Look::of(line[at]).is_number());
    numbers.any(|at| others.iter().all(|other| other.get(at).is_some_and(|value| is_words(value))))
}
