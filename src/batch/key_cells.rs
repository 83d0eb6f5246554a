//! Keys as cells of sixteen bytes that are equal when the values are, for hashing.
//!
//! A number or a string of up to fifteen bytes is its own cell. Anything longer is stood for by a number that the
//! caller gives it.

use super::{Column, Data, Slot, sort_keys};
use crate::types::{DateTime, Value, number};

pub type Cell = [u64; 2];

/// A cell's last byte is a short string's length, or one of these.
#[derive(Clone, Copy)]
enum Kind {
    Null = 16,
    Boolean,
    Integer,
    Double,
    DateTime,
    LongString,
    Encoded,
}

#[inline(always)]
fn cell(kind: Kind, word: i64) -> Cell {
    [word as u64, (kind as u64) << 56]
}

/// For each length, the bits of that many bytes.
const MASKS: [u128; 16] = {
    let mut masks = [0; 16];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

#[inline(always)]
fn string_cell(data: &[u8], slot: Slot, number_for: &mut impl FnMut(&[u8]) -> u64) -> Cell {
    if slot.len() > 15 {
        return cell(Kind::LongString, number_for(&data[slot.range()]) as i64);
    }
    let bytes = match data.get(slot.start()..).and_then(<[u8]>::first_chunk::<16>) {
        Some(padded) => u128::from_le_bytes(*padded) & MASKS[slot.len()],
        None => data[slot.range()].iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
    };
    [bytes as u64, (bytes >> 64) as u64 | (slot.len() as u64) << 56]
}

/// Writes the cells of `columns`, row after row.
pub fn fill(len: usize, columns: &[Column], cells: &mut Vec<Cell>, mut number_for: impl FnMut(&[u8]) -> u64) {
    let width = columns.len();
    cells.resize(len * width, Cell::default());
    for (at, column) in columns.iter().enumerate() {
        let out = cells.chunks_exact_mut(width).map(|row| &mut row[at]);
        match &column.data {
            Data::Int(values) => out.zip(values).for_each(|(out, &value)| *out = cell(Kind::Integer, value.into())),
            Data::Long(values) => out.zip(values).for_each(|(out, &value)| *out = cell(Kind::Integer, value)),
            Data::DateTime(values) => {
                out.zip(values).for_each(|(out, &value)| *out = cell(Kind::DateTime, DateTime::unpack(value).millis));
            }
            Data::Bytearray(strings) | Data::Chararray(strings) => {
                let data = strings.data();
                out.zip(strings.slots()).for_each(|(out, &slot)| *out = string_cell(data, slot, &mut number_for));
            }
            _ => {
                let mut encoded = Vec::new();
                out.enumerate().for_each(|(row, out)| *out = rare_cell(column, row, &mut encoded, &mut number_for));
            }
        }
        if let Some(nulls) = &column.nulls {
            (!nulls.inner()).set_indices().for_each(|row| cells[row * width + at] = cell(Kind::Null, 0));
        }
    }
}

fn rare_cell(column: &Column, row: usize, encoded: &mut Vec<u8>, number_for: &mut impl FnMut(&[u8]) -> u64) -> Cell {
    if !matches!(column.data, Data::Tuple(_) | Data::Bag(_) | Data::Map(_)) {
        match column.value(row) {
            Value::Null => return cell(Kind::Null, 0),
            Value::Boolean(truth) => return cell(Kind::Boolean, truth.into()),
            Value::Int(number) => return cell(Kind::Integer, number.into()),
            Value::Long(number) => return cell(Kind::Integer, number),
            Value::Float(number) => return cell(Kind::Double, number::ordered_bits(number.into())),
            Value::Double(number) => return cell(Kind::Double, number::ordered_bits(number)),
            Value::DateTime(moment) => return cell(Kind::DateTime, moment.millis),
            Value::Bytearray(bytes) | Value::Chararray(bytes) => {
                return string_cell(&bytes, Slot::new(0, bytes.len()), number_for);
            }
            _ => {}
        }
    }
    encoded.clear();
    sort_keys::write_key(column, row, encoded);
    cell(Kind::Encoded, number_for(encoded) as i64)
}

/// Fractions of pi.
const MIXERS: [u64; 3] = [0x243F_6A88_85A3_08D3, 0x1319_8A2E_0370_7345, 0xA409_3822_299F_31D1];

#[inline(always)]
fn fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn mix(hash: u64, cell: Cell) -> u64 {
    fold(cell[0] ^ MIXERS[0] ^ hash, cell[1] ^ MIXERS[1])
}

/// The high bits are the well-mixed ones.
#[inline(always)]
pub fn hash_cells(seed: u64, cells: &[Cell]) -> u64 {
    cells.iter().fold(seed, |hash, &cell| mix(hash, cell)).wrapping_mul(MIXERS[2])
}

#[inline]
pub fn hash_bytes(seed: u64, bytes: &[u8]) -> u64 {
    let words = |block: &[u8; 16]| {
        let block = u128::from_le_bytes(*block);
        [block as u64, (block >> 64) as u64]
    };
    let (blocks, rest) = bytes.as_chunks::<16>();
    let hash = blocks.iter().fold(seed ^ bytes.len() as u64, |hash, block| mix(hash, words(block)));
    let last = match bytes.last_chunk::<16>() {
        Some(block) => words(block),
        None => string_cell(rest, Slot::new(0, rest.len()), &mut |_| 0),
    };
    fold(mix(hash, last), MIXERS[2])
}

/// The partition of each row, out of `count`. The algorithm is fixed, so every process agrees on it. A partition that
/// is split again takes a new `round`.
pub fn partitions(len: usize, columns: &[Column], count: usize, round: u32) -> Vec<u32> {
    if columns.is_empty() || count == 1 {
        return vec![0; len];
    }
    let seed = MIXERS[2].wrapping_mul(u64::from(round) + 1);
    let mut cells = Vec::new();
    fill(len, columns, &mut cells, |bytes| hash_bytes(seed, bytes));
    cells.chunks_exact(columns.len()).map(|key| (((hash_cells(seed, key) >> 32) * count as u64) >> 32) as u32).collect()
}
