//! Keys as cells of sixteen bytes that are equal when the values are, for hashing.
//!
//! A number or a string of up to fifteen bytes is its own cell. Anything longer is stood for by a number that the
//! caller gives it.

use bigdecimal::ToPrimitive;

use super::column::gather;
use super::key_words::Lane;
use super::sort_keys::SortKeys;
use super::{Column, Data, Slot, Strings, rows_where, sort_keys, word_at};
use crate::types::{DateTime, Value, number};
use crate::vectors::with_vectors;

pub type Cell = [u64; 2];

pub const SHORT_BYTES: usize = 15;

/// A cell's last byte is a short string's length, or one of these.
#[derive(Clone, Copy)]
enum Kind {
    Null = 16,
    Boolean,
    Integer,
    Double,
    DateTime,
    Decimal,
    LongString,
    Tuple,
    Encoded,
}

#[inline(always)]
const fn cell(kind: Kind, word: i64) -> Cell {
    [word as u64, (kind as u64) << 56]
}

pub(super) const NULL_CELL: Cell = cell(Kind::Null, 0);
/// The second word of any int or long.
pub(super) const INTEGER_MARK: u64 = cell(Kind::Integer, 0)[1];

/// For each length, the bits of that many bytes.
pub const MASKS: [u128; 16] = {
    let mut masks = [0; 16];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// The cell of the fifteen bytes or fewer that `slot` starts with.
#[inline(always)]
fn short_cell(data: &[u8], slot: Slot) -> Cell {
    let len = slot.len().min(SHORT_BYTES);
    let bytes = match data.get(slot.start()..slot.start() + 16).and_then(<[u8]>::first_chunk::<16>) {
        Some(padded) => u128::from_le_bytes(*padded) & MASKS[len],
        // The buffer ends too soon for one read.
        None => data[slot.start()..][..len].iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
    };
    [bytes as u64, (bytes >> 64) as u64 | (len as u64) << 56]
}

/// The two cells of a string that is at most twice as long as a short one.
#[inline(always)]
pub fn cell_pair(data: &[u8], slot: Slot) -> [Cell; 2] {
    let first = slot.len().min(SHORT_BYTES);
    [short_cell(data, slot), short_cell(data, Slot::new(slot.start() + first, slot.len() - first))]
}

/// The cells of a column, as `fill` writes them.
pub fn of(column: &Column, numbers_for: impl FnMut(&[u8], &[Slot]) -> Vec<u64>) -> Vec<Cell> {
    let mut cells = vec![Cell::default(); column.len()];
    fill(column, Lane { words: cells.as_flattened_mut(), stride: 2, offset: 0 }, numbers_for);
    cells
}

/// Writes a column's cells.
///
/// `numbers_for` is given the values that do not fit in a cell, as slots in some bytes, and gives a number for each.
#[inline]
pub(super) fn fill(column: &Column, mut lane: Lane, mut numbers_for: impl FnMut(&[u8], &[Slot]) -> Vec<u64>) {
    match &column.data {
        Data::Null(_) => lane.rows().for_each(|out| *out = NULL_CELL),
        Data::Int(values) => lane.rows().zip(values).for_each(|(out, &value)| *out = cell(Kind::Integer, value.into())),
        Data::Long(values) => lane.rows().zip(values).for_each(|(out, &value)| *out = cell(Kind::Integer, value)),
        Data::Double(values) => {
            lane.rows().zip(values).for_each(|(out, &value)| *out = cell(Kind::Double, number::ordered_bits(value)));
        }
        Data::DateTime(values) => {
            lane.rows()
                .zip(values)
                .for_each(|(out, &value)| *out = cell(Kind::DateTime, DateTime::unpack(value).millis));
        }
        Data::Bytearray(strings) | Data::Chararray(strings) => {
            let data = strings.data();
            let slots = strings.slots();

            if !fill_short_strings::<2>(strings, &mut lane) {
                let long_rows = rows_where(slots, |slot| slot.len() > SHORT_BYTES);
                for (&row, number) in long_rows.iter().zip(numbers_for(data, &gather(slots, &long_rows))) {
                    *lane.row(row as usize) = cell(Kind::LongString, number as i64);
                }
            }
        }
        // Rows without a schema are keyed so, and are encoded a column at a time.
        Data::Tuple(fields) if !fields.is_ragged() => {
            let (bytes, slots) = SortKeys::of_tuples(fields);
            lane.rows()
                .zip(numbers_for(&bytes, &slots))
                .for_each(|(out, number)| *out = cell(Kind::Tuple, number as i64));
        }
        _ => {
            let long = fill_rare_cells(column, lane.rows());
            for (&row, number) in long.rows.iter().zip(numbers_for(&long.bytes, &long.slots)) {
                *lane.row(row as usize) = [number];
            }
        }
    }

    if let Some(nulls) = &column.nulls {
        (!nulls.inner()).set_indices().for_each(|row| *lane.row(row) = NULL_CELL);
    }
}

/// Writes each string in `N` words, of which the last byte is its length. Returns false if any is too long for that.
pub(super) fn fill_short_strings<const N: usize>(strings: &Strings, lane: &mut Lane) -> bool {
    const BLOCK_ROWS: usize = 128;

    let data = strings.data();
    // It is all ones, so the lengths' bits together pass it only if some length does.
    let most_bytes = 8 * N - 1;
    let mut length_bits = 0;
    let mut words = [[0; BLOCK_ROWS]; N];
    let Lane { stride, offset, .. } = *lane;
    let blocks = strings.slots().chunks(BLOCK_ROWS).zip(lane.words.chunks_mut(BLOCK_ROWS * stride));

    // Each word is found for a whole block at a time, by loops that are compiled to vector instructions.
    with_vectors!(_vectors => for (slots, rows) in blocks {
        length_bits = slots.iter().fold(length_bits, |bits, slot| bits | slot.len());
        let is_near_end = slots.iter().fold(false, |any, slot| any | (slot.start() + 8 * N > data.len()));

        for (words, skipped) in words.iter_mut().zip((0..).step_by(8)) {
            let starts = words.iter_mut().zip(slots.iter().map(|slot| slot.start() + skipped));
            if is_near_end {
                starts.for_each(|(word, start)| *word = padded_word(data, start));
            } else {
                starts.for_each(|(word, start)| *word = word_at(data, start).unwrap_or(0));
            }

            let is_last = skipped + 8 > most_bytes;
            for (word, slot) in words.iter_mut().zip(slots) {
                let len = (slot.len() & most_bytes) as u64;
                let own_bits = 8 * len.saturating_sub(skipped as u64);
                let mask = if own_bits < 64 { !(u64::MAX << own_bits) } else { u64::MAX };
                *word = *word & mask | if is_last { len << 56 } else { 0 };
            }
        }

        let mut own_lane = Lane { words: rows, stride, offset };
        own_lane.rows::<N>().zip(0..BLOCK_ROWS).for_each(|(out, row)| *out = std::array::from_fn(|at| words[at][row]));
    });
    length_bits <= most_bytes
}

/// As `word_at`, with zeros past the end of the data.
fn padded_word(data: &[u8], at: usize) -> u64 {
    let bytes_left = || data.get(at..).unwrap_or_default().iter().rev();
    word_at(data, at).unwrap_or_else(|| bytes_left().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

/// The values whose cells still need a number, as bytes that are equal when the values are.
#[derive(Default)]
struct Unnumbered {
    rows: Vec<u32>,
    slots: Vec<Slot>,
    bytes: Vec<u8>,
}

/// The slower way, a value at a time, for the kinds of column that are seldom keys.
fn fill_rare_cells<'a>(column: &Column, out: impl Iterator<Item = &'a mut Cell>) -> Unnumbered {
    let mut long = Unnumbered::default();
    for (row, out) in out.enumerate() {
        let start = long.bytes.len();
        *out = rare_cell(column, row, &mut long.bytes);

        if long.bytes.len() > start {
            long.rows.push(row as u32);
            long.slots.push(Slot::new(start, long.bytes.len() - start));
        }
    }
    long
}

/// A value that does not fit is appended to `encoded`, and its cell is left without a number.
fn rare_cell(column: &Column, row: usize, encoded: &mut Vec<u8>) -> Cell {
    if let Data::Decimal(numbers) = &column.data
        && let number = numbers.get(row)
        && let Ok(digits) = number.digits.try_into()
    {
        return decimal_cell(digits, number.scale.into());
    }

    if !matches!(column.data, Data::Tuple(_) | Data::Bag(_) | Data::Map(_)) {
        match column.value(row) {
            Value::Null => return NULL_CELL,
            Value::Boolean(truth) => return cell(Kind::Boolean, truth.into()),
            Value::Int(number) => return cell(Kind::Integer, number.into()),
            Value::Long(number) => return cell(Kind::Integer, number),
            Value::Float(number) => return cell(Kind::Double, number::ordered_bits(number.into())),
            Value::Double(number) => return cell(Kind::Double, number::ordered_bits(number)),
            Value::DateTime(moment) => return cell(Kind::DateTime, moment.millis),
            Value::BigDecimal(number) => {
                let (digits, scale) = number.normalized().into_bigint_and_scale();
                if let (Some(digits), Ok(scale)) = (digits.to_i64(), scale.try_into()) {
                    return decimal_cell(digits, scale);
                }
            }
            Value::Bytearray(bytes) | Value::Chararray(bytes) if bytes.len() <= SHORT_BYTES => {
                return short_cell(&bytes, Slot::new(0, bytes.len()));
            }
            Value::Bytearray(bytes) | Value::Chararray(bytes) => {
                encoded.extend_from_slice(&bytes);
                return cell(Kind::LongString, 0);
            }
            _ => {}
        }
    }

    let start = encoded.len();
    sort_keys::write_key(column, row, encoded);
    if encoded[start] == sort_keys::TUPLE {
        encoded.remove(start);
        return cell(Kind::Tuple, 0);
    }
    cell(Kind::Encoded, 0)
}

/// Trailing zeros are dropped, so that 1.0 and 1.00 are one key.
fn decimal_cell(mut digits: i64, mut scale: i32) -> Cell {
    if digits == 0 {
        return cell(Kind::Decimal, 0);
    }
    while digits % 10 == 0 {
        digits /= 10;
        scale -= 1;
    }

    let [low, high] = cell(Kind::Decimal, digits);
    [low, high | u64::from(scale as u32)]
}

/// Fractions of pi.
const MIXERS: [u64; 3] = [0x243F_6A88_85A3_08D3, 0x1319_8A2E_0370_7345, 0xA409_3822_299F_31D1];

/// The two halves of the full product, mixed together.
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
    hash_words(seed, cells.as_flattened())
}

/// As `hash_cells`, for any number of words.
#[inline(always)]
pub fn hash_words(seed: u64, words: &[u64]) -> u64 {
    let (pairs, last) = words.as_chunks();
    let hash = pairs.iter().fold(seed, |hash, &pair| mix(hash, pair));
    last.iter().fold(hash, |hash, &word| mix(hash, [word, 0])).wrapping_mul(MIXERS[2])
}

#[inline]
pub fn hash_bytes(seed: u64, bytes: &[u8]) -> u64 {
    let words = |block: &[u8; 16]| {
        let block = u128::from_le_bytes(*block);
        [block as u64, (block >> 64) as u64]
    };

    let (blocks, rest) = bytes.as_chunks::<16>();
    let hash = blocks.iter().fold(seed ^ bytes.len() as u64, |hash, block| mix(hash, words(block)));

    // The last sixteen bytes overlap the last whole block, which saves padding the rest.
    let last = match bytes.last_chunk::<16>() {
        Some(block) => words(block),
        None => short_cell(rest, Slot::new(0, rest.len())),
    };
    fold(mix(hash, last), MIXERS[2])
}

/// A hash of each row's key. The algorithm is fixed, so every process agrees on it. Each `round` gives other hashes.
pub fn hashes(len: usize, columns: &[Column], round: u32) -> Vec<u32> {
    let seed = MIXERS[2].wrapping_mul(u64::from(round) + 1);
    let finish = |hash: u64| (hash.wrapping_mul(MIXERS[2]) >> 32) as u32;

    if let [Column { data: Data::Long(values), nulls: None }] = columns {
        return values.iter().map(|&value| finish(mix(seed, cell(Kind::Integer, value)))).collect();
    }

    // A long value's hash can stand for it, since keys may collide here.
    let hash_all =
        |data: &[u8], slots: &[Slot]| slots.iter().map(|slot| hash_bytes(seed, &data[slot.range()])).collect();

    // A column at a time, so that no row's products wait for one another.
    let mut hashes = vec![seed; len];
    let mut cells = vec![Cell::default(); len];
    for column in columns {
        fill(column, Lane { words: cells.as_flattened_mut(), stride: 2, offset: 0 }, hash_all);
        hashes.iter_mut().zip(&cells).for_each(|(hash, &cell)| *hash = mix(*hash, cell));
    }
    hashes.iter().map(|&hash| finish(hash)).collect()
}

/// The hash as a fraction of one, times `count`.
#[inline(always)]
pub fn share_of(hash: u32, count: usize) -> u32 {
    ((u64::from(hash) * count as u64) >> 32) as u32
}

/// The partition of each row, out of `count`. A partition that is split again takes a new `round`.
pub fn partitions(len: usize, columns: &[Column], count: usize, round: u32) -> Vec<u32> {
    if columns.is_empty() || count == 1 {
        return vec![0; len];
    }

    let mut partitions = hashes(len, columns, round);
    partitions.iter_mut().for_each(|hash| *hash = share_of(*hash, count));
    partitions
}
