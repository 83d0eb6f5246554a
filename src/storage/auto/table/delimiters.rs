//! Guesses the delimiter and the quotes from the start of a file.

use std::collections::HashMap;

use arrow_buffer::Buffer;

use super::dialect::{Delimiter, Dialect, Quoting};
use super::start::{Row, first_rows, is_value};
use crate::storage::text::csv::Multiline;
use crate::storage::text::scan::lines::lines_of;
use crate::storage::text::scan::separators::Separators;

/// Of the rows from the first that a delimiter cuts, it must cut this many in a hundred.
const LEAST_CUT_PERCENT: usize = 75;
/// Prose has commas and spaces too, so a file that is not named as a table must have this many rows of one width.
const LEAST_EVEN_PERCENT: usize = 60;
const LEAST_EVEN_PERCENT_WITH_SPACES: usize = 90;
/// No more than one row in this many is a title.
const ROWS_FOR_EACH_CUT_ROW: usize = 4;

/// What Excel writes above a table, before its delimiter.
pub const SEPARATOR_LINE: &[u8] = b"sep=";

/// How well a delimiter cuts some rows. A better fit compares as greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// The rows that have the usual width.
    even_rows: usize,
    /// The cells of those that are numbers or dates.
    values: usize,
}

/// `None` if no delimiter makes a table of it. `is_named_table` says that its suffix is `.csv` or the like.
pub fn guess_delimiter(head: &Buffer, quoting: Option<Quoting>, is_named_table: bool) -> Option<Delimiter> {
    if let Some(&[named]) = lines_of(head).next().and_then(|line| line.strip_prefix(SEPARATOR_LINE)) {
        return Some(Delimiter::Byte(named));
    }

    let rows_by = |delimiter: &Delimiter| {
        let quoting = quoting.or_else(|| guess_quoting(head, delimiter));
        first_rows(head, &Dialect::new(delimiter, quoting))
    };
    let fit_of = |delimiter: Delimiter, least_even_percent: usize| {
        let is_present = match &delimiter {
            Delimiter::Byte(byte) => memchr::memchr(*byte, head).is_some(),
            Delimiter::Text(text) => memchr::memmem::find(head, text.as_bytes()).is_some(),
            Delimiter::Spaces => true,
        };
        let rows = if is_present { rows_by(&delimiter) } else { Vec::new() };
        Some((fit(&rows, least_even_percent)?, delimiter))
    };

    // Of equal fits the last is taken, and the later a delimiter is here, the less likely it is to be part of a value.
    let usual = [b",".as_slice(), b"|", b";", b"::", b"\t", b"\x01"].map(|text| match text {
        &[byte] => Delimiter::Byte(byte),
        _ => Delimiter::Text(String::from_utf8_lossy(text).into_owned()),
    });
    let least_even_percent = if is_named_table { 0 } else { LEAST_EVEN_PERCENT };
    let fits = usual.into_iter().filter_map(|delimiter| fit_of(delimiter, least_even_percent));
    let best = fits.max_by(|(left, _), (right, _)| left.cmp(right));

    let is_first_line_spaced = || lines_of(head).next().is_some_and(|line| line.trim_ascii().contains(&b' '));
    // Columns that are lined up with spaces must have numbers, or they could be the words of any text.
    let spaced = fit_of(Delimiter::Spaces, LEAST_EVEN_PERCENT_WITH_SPACES).filter(|(own, _)| match &best {
        Some((other, _)) => own.even_rows >= other.even_rows && other.values == 0 && own.values > 2 * own.even_rows,
        None if is_named_table => own.values > own.even_rows && is_first_line_spaced(),
        None => own.values >= own.even_rows,
    });
    let (_, delimiter) = spaced.or(best)?;

    if delimiter == Delimiter::Byte(b',') && is_one_field_with_decimal_commas(&rows_by(&delimiter)) {
        return None;
    }
    Some(delimiter)
}

fn fit(rows: &[Row], least_even_percent: usize) -> Option<Fit> {
    let rows: Vec<&Row> = rows.iter().filter(|row| !row.is_blank() && !row.is_comment()).collect();
    let table = &rows[rows.iter().position(|row| row.cells.len() > 1)?..];

    let cut: Vec<&Row> = table.iter().copied().filter(|row| row.cells.len() > 1).collect();
    let width = usual_width(cut.iter().copied())?;
    let even: Vec<&Row> = cut.iter().copied().filter(|row| row.cells.len() == width).collect();

    // One odd row, such as a note under the table, is always allowed.
    let is_table = (cut.len() + 1) * 100 >= table.len() * LEAST_CUT_PERCENT
        && (even.len() + 1) * 100 >= table.len() * least_even_percent
        && cut.len() * ROWS_FOR_EACH_CUT_ROW >= rows.len()
        && (cut.len() > 1 || rows.len() == 1 || rows[0].cells.len() > 1 && table.len() == 2);

    let values = even.iter().flat_map(|row| &row.cells).filter(|cell| is_value(cell)).count();
    is_table.then_some(Fit { even_rows: even.len(), values })
}

/// The commonest width, and of several the greatest.
pub fn usual_width<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<usize> {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    for row in rows {
        *counts.entry(row.cells.len()).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).map(|(width, _)| width)
}

/// A heading, and then rows such as `1,5`.
fn is_one_field_with_decimal_commas(rows: &[Row]) -> bool {
    let is_digits = |cell: &Vec<u8>| cell.iter().all(|byte| byte.is_ascii_digit() || b"-.".contains(byte));
    let Some((heading, values)) = rows.split_first() else { return false };
    heading.cells.len() == 1
        && !heading.is_blank()
        && values.iter().all(|row| row.cells.len() <= 2 && row.cells.iter().all(is_digits))
}

/// `None` if no cell of `text` starts with a quote. It does not tell `All` from `Double`.
pub fn guess_quoting(text: &[u8], delimiter: &Delimiter) -> Option<Quoting> {
    let double = Enclosed::count(text, b'"', delimiter);
    if double.opened > 0 {
        // Tabs and the like need no quotes, so those that enclose no whole cell are part of the text.
        let needs_quotes = matches!(delimiter, Delimiter::Byte(b',' | b';' | b' ') | Delimiter::Spaces);
        let are_in_order = matches!(delimiter, &Delimiter::Byte(byte) if has_regular_quotes(text, byte));
        let are_quotes = needs_quotes || are_in_order || double.is_even();
        return Some(if are_quotes { Quoting::Double } else { Quoting::None });
    }

    // An apostrophe may start a word, but then seldom ends its cell.
    let single = Enclosed::count(text, b'\'', delimiter);
    let line_count = memchr::memchr_iter(b'\n', text).count();
    (single.opened * 2 >= line_count.max(1) && single.is_even()).then_some(Quoting::Single)
}

/// The quotes that stand at the edges of cells.
struct Enclosed {
    opened: usize,
    closed: usize,
}

impl Enclosed {
    /// Quotes beside a delimiter within a cell make the counts differ by up to one in this many.
    const TOLERANCE: usize = 10;

    fn count(text: &[u8], quote: u8, delimiter: &Delimiter) -> Enclosed {
        let is_edge = |byte: Option<&u8>| match (byte, delimiter) {
            (None | Some(b'\n'), _) => true,
            (Some(byte), Delimiter::Byte(own)) => byte == own,
            (Some(byte), Delimiter::Text(own)) => own.as_bytes().contains(byte),
            (Some(byte), Delimiter::Spaces) => matches!(byte, b' ' | b'\t'),
        };
        let opens = |at: usize| is_edge(text[..at].last()) || text[at - 1] == b' ' && is_edge(text[..at - 1].last());

        let mut enclosed = Enclosed { opened: 0, closed: 0 };
        for at in memchr::memchr_iter(quote, text) {
            enclosed.opened += usize::from(opens(at));
            enclosed.closed += usize::from(is_edge(text.get(at + 1)));
        }
        enclosed
    }

    fn is_even(&self) -> bool {
        self.opened.abs_diff(self.closed) * Enclosed::TOLERANCE <= self.opened
    }
}

/// Whether a program that knows CSV wrote `head`: all of its quotes are in order, and some close on their own line. Two
/// quotes that are lines apart are then a pair, and not strays.
pub fn is_quoted_properly(head: &[u8], dialect: &Dialect) -> bool {
    let csv = dialect.csv();
    let has_pair = |line: &[u8]| memchr::memchr_iter(b'"', line).nth(1).is_some();

    csv.multiline == Multiline::IfNeeded && lines_of(head).any(has_pair) && has_regular_quotes(head, csv.delimiter)
}

fn has_regular_quotes(text: &[u8], delimiter: u8) -> bool {
    Separators::default().find_outside_quotes(text, delimiter).is_regular()
}
