//! Keys as bytes that compare as Pig orders the values, and sorting by them.
//!
//! No key is a prefix of another, so keys may be padded, inverted and put end to end.

use std::ops::Range;

use super::key_cells::MASKS;
use super::{Batch, COPY_BYTES, Column, Data, Slot, Strings, append_bytes, compare_bytes, copy_bytes};
use crate::types::{BigDecimal, BigInt, DateTime, Value, number};

// A key's first byte, in the order of `Value::kind_rank`.
const NULL: u8 = 0;
const FALSE: u8 = 1;
/// Integers take the nine bytes on each side of this one, which give their sign and length.
const INTEGER_ZERO: u8 = 16;
const DOUBLE: u8 = 32;
const DATETIME: u8 = 33;
const STRING: u8 = 34;
const BIG_INTEGER: u8 = 35;
const BIG_DECIMAL: u8 = 36;
const MAP: u8 = 37;
const TUPLE: u8 = 38;
const BAG: u8 = 39;

pub struct SortKeys {
    /// Ends in spare bytes, so that a window may be read from anywhere in a key.
    bytes: Vec<u8>,
    keys: Vec<Slot>,
}

/// The bytes of key that are sorted at a time, beside a row number.
const WINDOW: usize = 12;
/// Keys are written a column at a time, for this many rows, in a buffer that stays in the cache.
const BLOCK_ROWS: usize = 256;
const MAX_NUMBER_BYTES: usize = 9;

/// A column in the form that its keys are written from.
enum Source<'a> {
    Int(&'a [i32]),
    Long(&'a [i64]),
    Double(&'a [f64]),
    /// Strings that need no escapes.
    Plain(&'a Strings),
    Encoded(Strings),
}

impl Source<'_> {
    fn of(column: &Column) -> Source<'_> {
        match (&column.data, &column.nulls) {
            (Data::Int(values), None) => Source::Int(values),
            (Data::Long(values), None) => Source::Long(values),
            (Data::Double(values), None) => Source::Double(values),
            (Data::Bytearray(strings) | Data::Chararray(strings), None) if needs_no_escapes(strings) => {
                Source::Plain(strings)
            }
            _ => Source::Encoded(Strings::build(column.len(), |row, out| write_key(column, row, out))),
        }
    }

    fn add_room(&self, rows: Range<usize>, room: &mut [usize]) {
        match self {
            &Source::Plain(strings) | Source::Encoded(strings) => {
                room.iter_mut().zip(&strings.slots()[rows]).for_each(|(room, slot)| *room += slot.len() + 2);
            }
            _ => room.iter_mut().for_each(|room| *room += MAX_NUMBER_BYTES),
        }
    }

    /// Writes each row's part of its key at its `end`, and moves that on. It may write past the new end.
    fn write(&self, rows: Range<usize>, is_descending: bool, ends: &mut [usize], out: &mut [u8]) {
        let flip = if is_descending { u8::MAX } else { 0 };
        let mut number = |end: &mut usize, (key, len): ([u8; MAX_NUMBER_BYTES], usize)| {
            let out = &mut out[*end..*end + MAX_NUMBER_BYTES];
            let word = key.last_chunk().map_or(0, |word| u64::from_ne_bytes(*word)) ^ u64::from_ne_bytes([flip; 8]);
            out[0] = key[0] ^ flip;
            out[1..].copy_from_slice(&word.to_ne_bytes());
            *end += len;
        };
        let ends = ends.iter_mut();
        match self {
            Source::Int(values) => ends.zip(&values[rows]).for_each(|(end, &n)| number(end, integer_key(n.into()))),
            Source::Long(values) => ends.zip(&values[rows]).for_each(|(end, &n)| number(end, integer_key(n))),
            Source::Double(values) => {
                ends.zip(&values[rows]).for_each(|(end, &n)| number(end, word_key(DOUBLE, number::ordered_bits(n))));
            }
            &Source::Plain(strings) | Source::Encoded(strings) => {
                let (data, frame) = (strings.data(), usize::from(matches!(self, Source::Plain(_))));
                for (end, &slot) in ends.zip(&strings.slots()[rows]) {
                    let start = *end;
                    out[start] = STRING;
                    copy_bytes(data, slot, out, start + frame);
                    out[start + frame + slot.len()] = 0;
                    *end = start + slot.len() + 2 * frame;
                    if is_descending {
                        out[start..*end].iter_mut().for_each(|byte| *byte = !*byte);
                    }
                }
            }
        }
    }
}

impl SortKeys {
    /// `descending` has a flag for each column; one that is missing means ascending.
    pub fn encode(len: usize, columns: &[Column], descending: &[bool]) -> SortKeys {
        let sources: Vec<Source> = columns.iter().map(Source::of).collect();
        let (mut bytes, mut keys) = (Vec::with_capacity(len * 12 * columns.len() + 64), Vec::with_capacity(len));
        let (mut block, mut starts, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for rows in (0..len).step_by(BLOCK_ROWS).map(|first| first..len.min(first + BLOCK_ROWS)) {
            starts.clear();
            starts.resize(rows.len(), COPY_BYTES + 1);
            sources.iter().for_each(|source| source.add_room(rows.clone(), &mut starts));
            let total = starts.iter_mut().fold(0, |total, room| total + std::mem::replace(room, total));
            block.resize(total.max(block.len()), 0);
            starts.clone_into(&mut ends);
            for (at, source) in sources.iter().enumerate() {
                source.write(rows.clone(), descending.get(at) == Some(&true), &mut ends, &mut block);
            }
            keys.extend(starts.iter().zip(&ends).map(|(&start, &end)| {
                append_bytes(&block, Slot::new(start, end - start), &mut bytes);
                Slot::new(bytes.len() - (end - start), end - start)
            }));
        }
        bytes.extend_from_slice(&[0; 16]);
        SortKeys { bytes, keys }
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.keys[row].range()]
    }

    /// Sixteen bytes of a key from `depth` on, padded with zeros, as a number.
    #[inline]
    pub fn window(&self, row: usize, depth: usize) -> u128 {
        let key = self.keys[row];
        let Some(bytes) = self.bytes[key.start() + depth.min(key.len())..].first_chunk::<16>() else { return 0 };
        let in_key = MASKS.get(key.len().saturating_sub(depth)).unwrap_or(&u128::MAX);
        (u128::from_le_bytes(*bytes) & in_key).swap_bytes()
    }

    /// As `window` at the start of a key.
    pub fn head(key: &[u8]) -> u128 {
        u128::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)))
    }

    pub fn sorted_rows(&self) -> Vec<u32> {
        self.sorted_within(std::iter::once(0..self.keys.len()))
    }

    /// All row numbers, with those of each range in key order. Equal keys keep their order.
    pub fn sorted_within(&self, ranges: impl Iterator<Item = Range<usize>>) -> Vec<u32> {
        let mut entries: Vec<u128> = (0..self.keys.len() as u128).collect();
        let mut ties = Vec::new();
        for range in ranges.filter(|range| range.len() > 1) {
            ties.push((range, 0));
            while let Some((range, depth)) = ties.pop() {
                self.sort_by_window(&mut entries[range.clone()], range.start, depth, &mut ties);
            }
        }
        entries.into_iter().map(|entry| entry as u32).collect()
    }

    /// Sorts rows that agree up to `depth` by their next bytes, and notes the ranges that still agree.
    fn sort_by_window(&self, entries: &mut [u128], first: usize, depth: usize, ties: &mut Vec<(Range<usize>, usize)>) {
        for entry in entries.iter_mut() {
            let row = *entry as u32;
            *entry = self.window(row as usize, depth) >> 32 << 32 | u128::from(row);
        }
        entries.sort_unstable();
        let mut start = first;
        for tie in entries.chunk_by(|a, b| a >> 32 == b >> 32) {
            if tie.len() > 1 && self.get(tie[0] as u32 as usize).len() > depth + WINDOW {
                ties.push((start..start + tie.len(), depth + WINDOW));
            }
            start += tie.len();
        }
    }
}

/// One look at a whole buffer saves a look at each string, where the buffer holds little else.
fn needs_no_escapes(strings: &Strings) -> bool {
    let is_plain = |bytes: &[u8]| bytes.iter().fold(true, |is_plain, &byte| is_plain & (byte > 1));
    let (start, end) = (strings.slots().iter().map(|slot| slot.range()))
        .fold((usize::MAX, 0), |(start, end), range| (start.min(range.start), end.max(range.end)));
    let extent = strings.data().get(start..end).unwrap_or_default();
    extent.len() <= strings.len() * 256 && memchr::memchr2(0, 1, extent).is_none() || strings.iter().all(is_plain)
}

pub fn write_key(column: &Column, row: usize, out: &mut Vec<u8>) {
    if column.is_null(row) {
        return out.push(NULL);
    }
    match &column.data {
        Data::Int(values) => write_integer(values[row].into(), out),
        Data::Long(values) => write_integer(values[row], out),
        Data::Double(values) => write_word(DOUBLE, number::ordered_bits(values[row]), out),
        Data::DateTime(values) => write_word(DATETIME, DateTime::unpack(values[row]).millis, out),
        Data::Bytearray(strings) | Data::Chararray(strings) => {
            write_string(strings.data(), strings.slots()[row], out);
        }
        Data::Tuple(fields) => write_tuple(fields, row, out),
        Data::Bag(bags) => {
            write_unordered(BAG, bags.slots()[row].range(), out, |at, out| write_tuple(bags.rows(), at, out))
        }
        Data::Map(maps) => write_unordered(MAP, maps.slots()[row].range(), out, |at, out| {
            maps.rows().columns().iter().for_each(|column| write_key(column, at, out))
        }),
        Data::Dynamic(values) => write_value(&values[row], out),
        _ => write_value(&column.value(row), out),
    }
}

fn write_tuple(rows: &Batch, row: usize, out: &mut Vec<u8>) {
    write_size(TUPLE, rows.width_of(row), out);
    rows.columns()[..rows.width_of(row)].iter().for_each(|field| write_key(field, row, out));
}

/// A key, and how many of its bytes count.
#[inline(always)]
fn integer_key(number: i64) -> ([u8; MAX_NUMBER_BYTES], usize) {
    let len = (71 - (number ^ (number >> 63)).leading_zeros()) / 8;
    let mut key = [if number < 0 { INTEGER_ZERO - 1 - len as u8 } else { INTEGER_ZERO + len as u8 }; _];
    key[1..].copy_from_slice(&number.wrapping_shl(64 - 8 * len).to_be_bytes());
    (key, 1 + len as usize)
}

#[inline(always)]
fn word_key(kind: u8, word: i64) -> ([u8; MAX_NUMBER_BYTES], usize) {
    let mut key = [kind; _];
    key[1..].copy_from_slice(&(word ^ i64::MIN).to_be_bytes());
    (key, MAX_NUMBER_BYTES)
}

#[inline(always)]
fn write_integer(number: i64, out: &mut Vec<u8>) {
    let (key, len) = integer_key(number);
    out.extend_from_slice(&key);
    out.truncate(out.len() - key.len() + len);
}

#[inline]
fn write_word(kind: u8, word: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(&word_key(kind, word).0);
}

fn write_size(kind: u8, size: usize, out: &mut Vec<u8>) {
    out.push(kind);
    write_integer(size as i64, out);
}

/// A string ends with a 0, so the bytes 0 and 1 are written as 1 1 and 1 2.
#[inline(always)]
fn write_string(data: &[u8], slot: Slot, out: &mut Vec<u8>) {
    out.push(STRING);
    if data[slot.range()].iter().all(|&byte| byte > 1) {
        append_bytes(data, slot, out);
    } else {
        for &byte in &data[slot.range()] {
            if byte > 1 { out.push(byte) } else { out.extend_from_slice(&[1, byte + 1]) }
        }
    }
    out.push(0);
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    let string = |bytes: &[u8], out: &mut Vec<u8>| write_string(bytes, Slot::new(0, bytes.len()), out);
    let tuple = |fields: &Vec<Value>, out: &mut Vec<u8>| {
        write_size(TUPLE, fields.len(), out);
        fields.iter().for_each(|field| write_value(field, out));
    };
    match value {
        Value::Null => out.push(NULL),
        Value::Boolean(truth) => out.push(FALSE + u8::from(*truth)),
        Value::Int(number) => write_integer((*number).into(), out),
        Value::Long(number) => write_integer(*number, out),
        Value::Float(number) => write_word(DOUBLE, number::ordered_bits((*number).into()), out),
        Value::Double(number) => write_word(DOUBLE, number::ordered_bits(*number), out),
        Value::DateTime(moment) => write_word(DATETIME, moment.millis, out),
        Value::Bytearray(bytes) | Value::Chararray(bytes) => string(bytes, out),
        Value::BigInteger(number) => write_decimal(BIG_INTEGER, &BigDecimal::from((**number).clone()), out),
        Value::BigDecimal(number) => write_decimal(BIG_DECIMAL, number, out),
        Value::Map(entries) => write_unordered(MAP, entries.iter(), out, |(key, value), out| {
            string(key, out);
            write_value(value, out);
        }),
        Value::Tuple(fields) => tuple(fields, out),
        Value::Bag(rows) => write_unordered(BAG, rows.iter(), out, tuple),
    }
}

fn write_unordered<T>(
    kind: u8,
    members: impl ExactSizeIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    write_size(kind, members.len(), out);
    let first = out.len();
    let encode = |member| {
        let start = out.len();
        write(member, out);
        Slot::new(start, out.len() - start)
    };
    let mut keys: Vec<Slot> = members.map(encode).collect();
    if keys.len() > 1 {
        let end = out.len();
        out.extend([0; COPY_BYTES]);
        keys.sort_unstable_by(|&a, &b| compare_bytes(out, a, out, b));
        keys.iter().for_each(|key| out.extend_from_within(key.range()));
        out.drain(first..end + COPY_BYTES);
    }
}

/// The sign, the exponent and the digits without trailing zeros, so that 1.0 and 1.00 are one key.
fn write_decimal(kind: u8, number: &BigDecimal, out: &mut Vec<u8>) {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let sign = (*unscaled).cmp(&BigInt::ZERO);
    out.extend([kind, (sign as i8 + 1) as u8]);
    if sign.is_eq() {
        return;
    }
    let start = out.len();
    let digits = unscaled.magnitude().to_string();
    write_integer(digits.len() as i64 - scale, out);
    out.extend(digits.trim_end_matches('0').bytes().chain([0]));
    if sign.is_lt() {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}
