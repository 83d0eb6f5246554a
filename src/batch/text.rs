//! The text form of columns, as DUMP and PigStorage write it.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::{Batch, COPY_BYTES, Column, Data, Slot, Strings, append_bytes, copy_bytes};
use crate::types::{DateTime, iso8601, number, write_separated};

/// Lines are written this many cells at a time, so that their text stays in the cache.
const BLOCK_CELLS: usize = 4096;
/// Lines that come to more than this are written one by one, so that the writer can be emptied between them.
const MOST_BLOCK_BYTES: usize = 1 << 20;

/// A column whose kind has been looked up once, for writing many of its cells.
pub struct Cells<'a> {
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Text(&'a [u8], &'a [Slot]),
    Int(&'a [i32]),
    Long(&'a [i64]),
    Double(&'a [f64]),
    Null,
    Other(&'a Column),
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn of(column: &'a Column) -> Cells<'a> {
        let values = match &column.data {
            Data::Bytearray(strings) | Data::Chararray(strings) => Values::Text(strings.data(), strings.slots()),
            Data::Int(values) => Values::Int(values),
            Data::Long(values) => Values::Long(values),
            Data::Double(values) => Values::Double(values),
            Data::Null(_) => Values::Null,
            _ => Values::Other(column),
        };
        Cells { nulls: column.nulls.as_ref(), values }
    }

    /// Returns false for a null, which has no text.
    #[inline(always)]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> bool {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return false;
        }

        match self.values {
            Values::Text(data, slots) => append_bytes(data, slots[row], out),
            Values::Int(values) => number::write_long(values[row].into(), out),
            Values::Long(values) => number::write_long(values[row], out),
            Values::Double(values) => number::write_double(values[row], out),
            Values::Null => return false,
            Values::Other(column) if column.is_null(row) => return false,
            Values::Other(column) => write_rare_cell(column, row, out),
        }
        true
    }
}

#[inline(always)]
pub fn write_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    Cells::of(column).write(row, out);
}

/// Writes a line for each row from `first` on, until `out` holds `enough` bytes. Returns the row that comes next.
pub fn write_lines(rows: &Batch, first: usize, separator: u8, null: &[u8], enough: usize, out: &mut Vec<u8>) -> usize {
    let is_simple = |column: &Column| !matches!(Cells::of(column).values, Values::Other(_));
    if rows.is_ragged() || rows.columns().is_empty() || !rows.columns().iter().all(is_simple) {
        return write_each_line(rows, first..rows.len(), separator, null, enough, out);
    }

    let block_rows = (BLOCK_CELLS / rows.columns().len()).max(1);
    let mut next = first;
    while next < rows.len() {
        let block = next..rows.len().min(next + block_rows);
        let texts: Vec<Texts> = rows.columns().iter().map(|column| Texts::of(&column.slice(block.clone()))).collect();

        let most_bytes: usize = texts.iter().map(|texts| texts.most_bytes(null)).sum();
        if most_bytes <= MOST_BLOCK_BYTES {
            write_block(&texts, block.len(), most_bytes, separator, null, out);
            next = block.end;
        } else {
            next = write_each_line(rows, block, separator, null, enough, out);
        }

        if out.len() >= enough {
            break;
        }
    }
    next
}

/// A column's cells as text.
struct Texts {
    strings: Strings,
    nulls: Option<NullBuffer>,
}

impl Texts {
    fn of(column: &Column) -> Texts {
        // Numbers are spelt out quickly only where there are no nulls to mind.
        Texts { strings: Column::from(column.data.clone()).strings(), nulls: column.validity() }
    }

    /// With a separator after each.
    fn most_bytes(&self, null: &[u8]) -> usize {
        let null_count = self.nulls.as_ref().map_or(0, NullBuffer::null_count);
        self.strings.byte_count() + self.strings.len() + null_count * null.len()
    }
}

/// Room is made first, so that no cell has to ask for it.
fn write_block(columns: &[Texts], len: usize, most_bytes: usize, separator: u8, null: &[u8], out: &mut Vec<u8>) {
    let columns: Vec<_> =
        columns.iter().map(|own| (own.strings.data(), own.strings.slots(), own.nulls.as_ref())).collect();
    let mut end = out.len();
    out.resize(end + most_bytes + COPY_BYTES, 0);

    let room = &mut out[..];
    for row in 0..len {
        for &(data, slots, nulls) in &columns {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                room[end..end + null.len()].copy_from_slice(null);
                end += null.len();
            } else {
                copy_bytes(data, slots[row], room, end);
                end += slots[row].len();
            }
            room[end] = separator;
            end += 1;
        }
        room[end - 1] = b'\n';
    }
    out.truncate(end);
}

/// As `write_lines`, for any kinds and widths.
fn write_each_line(
    rows: &Batch,
    range: Range<usize>,
    separator: u8,
    null: &[u8],
    enough: usize,
    out: &mut Vec<u8>,
) -> usize {
    let columns: Vec<Cells> = rows.columns().iter().map(Cells::of).collect();

    for row in range.clone() {
        let columns = &columns[..rows.width_of(row)];
        for column in columns {
            if !column.write(row, out) {
                out.extend(null);
            }
            out.push(separator);
        }

        // The line end takes the place of the last separator.
        out.truncate(out.len() - usize::from(!columns.is_empty()));
        out.push(b'\n');
        if out.len() >= enough {
            return row + 1;
        }
    }
    range.end
}

/// Writes a line for each row if no value holds the separator, a line end or `special`, and otherwise nothing.
pub fn try_write_lines(rows: &Batch, separator: u8, special: Option<u8>, null: &[u8], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    write_lines(rows, 0, separator, null, usize::MAX, out);

    // One such byte ends each field, so any more came from within values.
    let expected: usize = (0..rows.len()).map(|row| rows.width_of(row).max(1)).sum();
    let count = |byte: u8| memchr::memchr_iter(byte, &out[start..]).count();
    let found: usize = [separator, b'\n', b'\r'].into_iter().chain(special).map(count).sum();

    if found != expected {
        out.truncate(start);
    }
    found == expected
}

fn write_rare_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    match &column.data {
        Data::DateTime(values) => iso8601::write(DateTime::unpack(values[row]), out),
        Data::Decimal(numbers) => numbers.get(row).write_text(out),
        Data::Tuple(fields) => write_tuple(fields, row, out),
        Data::Bag(bags) => {
            write_separated(b"{}", bags.slots()[row].range(), out, |at, out| write_tuple(bags.rows(), at, out))
        }
        Data::Map(maps) => write_separated(b"[]", maps.slots()[row].range(), out, |at, out| {
            write_cell(&maps.rows().columns()[0], at, out);
            out.push(b'#');
            write_cell(&maps.rows().columns()[1], at, out);
        }),
        Data::Dynamic(values) => values[row].write_text(out),
        _ => column.value(row).write_text(out),
    }
}

pub fn write_tuple(rows: &Batch, row: usize, out: &mut Vec<u8>) {
    write_separated(b"()", &rows.columns()[..rows.width_of(row)], out, |column, out| write_cell(column, row, out));
}
