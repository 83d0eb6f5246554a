//! Finds where a file's table starts, under any titles, and whether its first row is a header.

use std::collections::HashSet;

use arrow_buffer::Buffer;

use super::delimiters::usual_width;
use super::dialect::Dialect;
use crate::storage::auto::dates;
use crate::storage::auto::numbers::{DecimalMark, NumberStyle, currency_of};
use crate::storage::auto::options::TableOptions;
use crate::storage::text::delimited::header::names;
use crate::storage::text::delimited::inference::Look;
use crate::storage::text::scan::sample::{Place, Stretch};

/// The start is judged by this many rows.
const FIRST_ROWS: usize = 200;
/// A field has a type if most of this many values under the first row do.
const ROWS_COMPARED: usize = 12;
/// A table under another one is looked for within this many rows.
const MOST_PREFACE_ROWS: usize = 40;
const FEWEST_UNLIKE_ROWS: usize = 3;
const YEARS: std::ops::RangeInclusive<u32> = 1800..=2200;
pub const COMMENT: &str = "#";

pub struct Row {
    pub cells: Vec<Vec<u8>>,
    /// The number of lines before it.
    pub line: usize,
    /// That of the next row.
    pub next_line: usize,
    pub is_all_quoted: bool,
}

impl Row {
    pub fn is_blank(&self) -> bool {
        self.filled() == 0
    }

    pub fn is_comment(&self) -> bool {
        self.cells[0].starts_with(COMMENT.as_bytes())
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The first rows of `head`, with their cells trimmed.
pub fn first_rows(head: &Buffer, dialect: &Dialect) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut line = 0;

    // An unusual dialect is rewritten before it is read, and its rows are lines.
    let text = if dialect.is_usual() {
        head.clone()
    } else {
        head.slice_with_length(0, head.len() - after_lines(head, FIRST_ROWS).len())
    };
    dialect.each_row(Stretch { text, place: Place::FileStart }, |cells| {
        let next_line =
            line + 1 + cells.iter().map(|cell| memchr::memchr_iter(b'\n', cell.text).count()).sum::<usize>();
        let is_all_quoted = cells.iter().all(|cell| cell.is_quoted || cell.text.is_empty());
        rows.push(Row {
            cells: cells.iter().map(|cell| cell.text.trim_ascii().to_vec()).collect(),
            line,
            next_line,
            is_all_quoted,
        });
        line = next_line;
        rows.len() < FIRST_ROWS
    });
    rows
}

/// `text` without its first lines.
pub fn after_lines(text: &Buffer, lines: usize) -> Buffer {
    let last_end = memchr::memchr_iter(b'\n', text).take(lines).last();
    text.slice(last_end.map_or(0, |end| end + 1))
}

/// Whether a cell is a number, a boolean or a date, in any style.
pub fn is_value(cell: &[u8]) -> bool {
    match Look::of(cell) {
        Look::Missing => false,
        Look::Text if !cell.iter().any(u8::is_ascii_digit) => false,
        Look::Text => {
            let is_styled =
                |decimal| NumberStyle { decimal, currency: currency_of(&[cell]) }.write_plain(cell, &mut Vec::new());
            is_styled(DecimalMark::Point) || is_styled(DecimalMark::Comma) || dates::may_be_date(cell)
        }
        _ => true,
    }
}

/// What a row looks like beside those under it.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// It has words above numbers or dates.
    Header,
    /// Its cells could be names, and no field has a type to tell by.
    Doubtful,
    Data,
}

/// Judges the first of `rows`.
pub fn verdict(rows: &[Row]) -> Verdict {
    let Some((first, later)) = rows.split_first() else { return Verdict::Data };
    let mut words_above_values = 0;
    let mut values_above_values = 0;
    let mut repeats = 0;

    for (index, cell) in first.cells.iter().enumerate().filter(|(_, cell)| Look::of(cell) != Look::Missing) {
        let field =
            || later.iter().filter_map(|row| row.cells.get(index)).filter(|cell| Look::of(cell) != Look::Missing);
        let below: Vec<&Vec<u8>> = field().take(ROWS_COMPARED).collect();
        let is_typed = below.iter().filter(|cell| is_value(cell)).count() * 2 > below.len();

        if is_typed
            && (!is_value(cell) && cell.iter().any(|&byte| byte > b'@')
                || is_year(cell) && !below.iter().any(|cell| is_year(cell)))
        {
            words_above_values += 1;
        } else if is_value(cell) && (is_typed || below.is_empty()) {
            values_above_values += 1;
        } else if field().any(|other| other == cell) {
            repeats += 1;
        }
    }

    let names: HashSet<&Vec<u8>> = first.cells.iter().filter(|cell| !cell.is_empty()).collect();
    let is_no_name = |cell: &&Vec<u8>| {
        cell.starts_with(b"{") || cell.contains(&b'@') || memchr::memmem::find(cell, b"://").is_some()
    };
    let are_names =
        !names.iter().any(is_no_name) && names.len() == first.filled() && first.filled() * 2 >= first.cells.len();
    let is_as_wide = later.first().is_none_or(|next| next.cells.len() <= first.cells.len() + 1);
    match (words_above_values, values_above_values) {
        (words, values) if words > values => Verdict::Header,
        // A header may have dates or numbers for names, but text does not stand above numbers by chance.
        (1.., _) if are_names && is_as_wide => Verdict::Doubtful,
        (0, 0) if are_names && repeats == 0 && stands_out(first, later) => Verdict::Header,
        (0, 0) if are_names && repeats == 0 => Verdict::Doubtful,
        _ => Verdict::Data,
    }
}

/// Whether a row of text is written as a program's names are, in small letters, and some field under it never is.
fn stands_out(first: &Row, later: &[Row]) -> bool {
    let is_name =
        |cell: &Vec<u8>| cell.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || *byte == b'_');
    let has_no_name = |index: usize| later.iter().filter_map(|row| row.cells.get(index)).all(|cell| !is_name(cell));
    later.len() >= FEWEST_UNLIKE_ROWS && first.cells.iter().all(is_name) && (0..first.cells.len()).any(has_no_name)
}

fn is_year(cell: &[u8]) -> bool {
    cell.len() == 4 && str::from_utf8(cell).is_ok_and(|text| text.parse().is_ok_and(|year| YEARS.contains(&year)))
}

/// The number of `rows` that stand above the table.
pub fn preface_len(rows: &[Row]) -> usize {
    let is_of_table = |row: &&Row| !row.is_blank() && !row.is_comment();
    let width = usual_width(rows.iter().filter(is_of_table).filter(|row| row.cells.len() > 1)).unwrap_or(1);

    // Only a header under it shows that a row with a delimiter is not one of the table's.
    let sure = rows.iter().take_while(|row| is_title(row, width)).count();
    let is_header = |at: usize| verdict(&rows[at..]) == Verdict::Header && !is_sparse(&rows[at], width);
    let may_be_first = is_header(sure);

    let may_start = |&at: &usize| {
        let above = &rows[sure..at];
        let is_apart = rows[at - 1].is_blank() || above.iter().all(|row| is_sparse(row, width));
        is_apart && (!may_be_first || above.iter().all(|row| row.filled() < rows[at].filled()))
    };
    let later = (sure + 1..rows.len().min(MOST_PREFACE_ROWS)).filter(may_start).find(|&at| is_header(at));
    let under_header = later.or(may_be_first.then_some(sure));

    // A title that a spreadsheet has padded to the table's width, above a header that no type tells.
    let padded_titles = rows[sure..].iter().take_while(|row| width > 2 && row.filled() <= 1).count();
    let under_padded = Some(sure + padded_titles).filter(|&at| verdict(&rows[at..]) == Verdict::Doubtful);

    match under_header.or(under_padded) {
        Some(at) => at,
        None if sure == rows.len() => 0,
        None => sure,
    }
}

fn is_title(row: &Row, width: usize) -> bool {
    let is_remark = row.is_comment() && (row.cells.len() != width || row.filled() <= 1 && width > 1);
    row.is_blank() && (width > 1 || row.cells.len() == 1) || is_remark || row.cells.len() == 1 && width > 1
}

/// R leaves out the heading of its rows' names, and pandas leaves it empty, so one short is not sparse.
fn is_sparse(row: &Row, width: usize) -> bool {
    let is_beside_row_names = width == 2 && row.cells[0].is_empty();
    row.filled() * 2 <= width && width > 1 && !is_beside_row_names
}

/// Whether these headings give the `wanted` names, but for case. R's lack the first, and any may lack the last.
pub fn gives_names(headings: &[Vec<u8>], wanted: &[impl AsRef<str>]) -> bool {
    let filled_len = headings.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);

    (0..=1).any(|lacking| {
        let mut padded = [&vec![Vec::new(); lacking], &headings[..filled_len]].concat();
        padded.resize(padded.len().max(wanted.len()), Vec::new());

        let is_same = |(own, wanted): (&String, &_)| own.eq_ignore_ascii_case(AsRef::<str>::as_ref(wanted));
        padded.len() == wanted.len() && names(&padded).iter().zip(wanted).all(is_same)
    })
}

/// The number of lines before a file's first row of data. Its titles may differ from those of the first file, but its
/// header must be one that `is_header` accepts. The error has the row that is in the header's place.
pub fn lines_before_data(
    head: &Buffer,
    dialect: &Dialect,
    options: &TableOptions,
    is_header: impl Fn(&[Vec<u8>]) -> bool,
) -> Result<usize, Row> {
    let skip = options.skip.unwrap_or(0);
    if options.has_header != Some(true) {
        return Ok(skip);
    }

    let under_skipped = first_rows(&after_lines(head, skip), dialect).into_iter().find(|row| !row.is_blank());
    let first = match under_skipped {
        Some(row) if is_header(&row.cells) => return Ok(skip + row.next_line),
        other => other,
    };

    let mut rows = first_rows(head, dialect);
    let under_titles = rows.drain(preface_len(&rows)..).find(|row| !row.is_blank());
    match under_titles.or(first) {
        Some(row) if is_header(&row.cells) => Ok(row.next_line),
        Some(row) => Err(row),
        None => Ok(0),
    }
}
