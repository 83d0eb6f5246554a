//! The cells of a sample of the table, field by field.

use anyhow::Result;

use super::dialect::{Cell, Dialect};
use super::start::{COMMENT, after_lines, gives_names, lines_before_data};
use crate::batch::NullMarkers;
use crate::storage::auto::options::TableOptions;
use crate::storage::text::delimited::header::names;
use crate::storage::text::scan::lines::{Lines, lines_of};
use crate::storage::text::scan::sample::{Place, Sampler, Stretch};
use crate::storage::{InputFile, Request};

/// What spreadsheets put first in a row of sums.
const TOTAL_WORDS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];

#[derive(Default)]
pub struct FieldSample {
    text: Vec<u8>,
    /// Where each cell that is not empty ends in `text`, and whether it was quoted.
    ends: Vec<(usize, bool)>,
    pub has_null: bool,
}

impl FieldSample {
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&(end, is_quoted)| Cell { text: &self.text[std::mem::replace(&mut start, end)..end], is_quoted })
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    fn add(&mut self, cell: Cell) {
        let text = cell.text.trim_ascii();
        if text.is_empty() {
            self.has_null |= !cell.is_quoted;
            return;
        }
        self.text.extend_from_slice(text);
        self.ends.push((self.text.len(), cell.is_quoted));
    }
}

#[derive(Default)]
pub struct Sample {
    pub fields: Vec<FieldSample>,
    pub row_count: usize,
    /// The rows of delimiters alone.
    pub empty_rows: usize,
    pub first_comment: Option<String>,
    /// The first cell of a last row that looks like one of sums.
    pub total: Option<String>,
    pub has_unquoted: bool,
    /// Whether every row has the usual width.
    pub are_all_usual: bool,
    pub repeats_header: bool,
    /// The cells after a row's first that are neither empty nor quoted, and those of them that start or end with a space.
    pub later_cells: usize,
    pub padded_cells: usize,
}

/// How the files' rows are found.
pub struct Reading<'a> {
    pub dialect: &'a Dialect,
    /// The number of cells that most rows have.
    pub width: usize,
    pub options: &'a TableOptions,
    /// From the first file's header. A file with another is left out of the sample.
    pub headings: &'a [Vec<u8>],
    pub markers: NullMarkers,
}

/// Gives the stretches that are sampled.
pub fn stretches(files: &[InputFile], dialect: &Dialect, request: &Request) -> Result<Vec<Stretch>> {
    let mut stretches = Vec::new();
    Sampler { request, records: &dialect.csv(), seekable: &Lines }.spread(files, &mut |stretch| {
        stretches.push(stretch);
        true
    })?;
    Ok(stretches)
}

impl Sample {
    pub fn of(stretches: Vec<Stretch>, reading: &Reading) -> Sample {
        let names = names(reading.headings);
        let mut sample = Sample { are_all_usual: true, ..Sample::default() };
        let mut is_left_out = false;

        for Stretch { mut text, place } in stretches {
            if place == Place::FileStart {
                let is_header = |cells: &[Vec<u8>]| gives_names(cells, &names);
                let lines = lines_before_data(&text, reading.dialect, reading.options, is_header).ok();
                is_left_out = lines.is_none();
                text = after_lines(&text, lines.unwrap_or(0));
            }
            if let Some(comment) = reading.options.comment.as_ref().filter(|comment| !comment.is_empty()) {
                let kept = lines_of(&text).filter(|line| !line.starts_with(comment.as_bytes()));
                text = kept.flat_map(|line| line.iter().copied().chain([b'\n'])).collect();
            }
            if !is_left_out {
                reading.dialect.each_row(Stretch { text, place }, |row| {
                    sample.add(row, place, reading);
                    true
                });
            }
        }
        sample
    }

    fn add(&mut self, row: &[Cell], place: Place, reading: &Reading) {
        let first = row[0].text.trim_ascii();
        let is_alone = row.len() == 1 && reading.width > 1 && !row[0].is_quoted;
        let is_comment = is_alone && reading.options.comment.is_none() && first.starts_with(COMMENT.as_bytes());
        if is_comment {
            self.first_comment.get_or_insert_with(|| String::from_utf8_lossy(first).into_owned());
            return;
        }
        if row.iter().all(|cell| cell.text.trim_ascii().is_empty() && !cell.is_quoted) {
            self.empty_rows += usize::from(row.len() > 1);
            return;
        }
        // It may be a piece of a record.
        if place == Place::Anywhere && row.len() != reading.width {
            return;
        }

        self.row_count += 1;
        self.are_all_usual &= row.len() == reading.width;
        self.repeats_header |= row.len() > 1 && row.iter().map(|cell| cell.text).eq(reading.headings);

        let is_total = |word: &&&str| word.as_bytes().eq_ignore_ascii_case(first.strip_suffix(b":").unwrap_or(first));
        self.total = TOTAL_WORDS.iter().find(is_total).map(|_| String::from_utf8_lossy(first).into_owned());

        if self.fields.len() < row.len() {
            self.fields.resize_with(row.len(), FieldSample::default);
        }
        for (index, (&cell, field)) in row.iter().zip(&mut self.fields).enumerate() {
            field.add(if reading.markers.contains(cell.text) { Cell { text: &[], is_quoted: false } } else { cell });
            self.has_unquoted |= !cell.is_quoted;

            if index > 0 && !cell.text.is_empty() && !cell.is_quoted {
                self.later_cells += 1;
                self.padded_cells += usize::from(cell.text.starts_with(b" ") || cell.text.ends_with(b" "));
            }
        }
    }
}
