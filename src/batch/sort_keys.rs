//! Keys as bytes that compare as Pig orders the values, and sorting by them.
//!
//! No key is a prefix of another, so keys may be padded, inverted and put end to end.

use std::cmp::Ordering;
use std::ops::Range;

use super::key_cells::MASKS;
use super::sort_entries::sort_entries;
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
pub(super) const TUPLE: u8 = 38;
const BAG: u8 = 39;

pub struct SortKeys {
    /// Ends in spare bytes, so that a window may be read from anywhere in a key.
    bytes: Vec<u8>,
    keys: Vec<Slot>,
}

/// The bytes of key that are sorted at a time, beside a row number.
const WINDOW: usize = 12;
/// Keys that agree for this long are searched for their next difference, and not sorted a window at a time.
const LONG_TIE_BYTES: usize = 64;
/// Keys are written a column at a time, for this many rows, in a buffer that stays in the cache.
const BLOCK_ROWS: usize = 256;
/// A first byte and a word.
const MAX_NUMBER_BYTES: usize = 9;
/// A string's key has a first byte before its text, and a 0 after it.
const STRING_FRAME_BYTES: usize = 2;
/// A guess at a column's share of a key, for the first size of the buffer.
const USUAL_FIELD_BYTES: usize = 12;
/// A buffer is searched whole if it has no more than this many bytes for each string in it.
const MOST_SEARCHED_BYTES_PER_STRING: usize = 256;

/// A number's key, and how many of those bytes count.
type NumberKey = ([u8; MAX_NUMBER_BYTES], usize);

/// Places in the sorted order whose keys agree in their first `depth` bytes.
struct Tie {
    places: Range<usize>,
    depth: usize,
}

/// A column in the form that its keys are written from.
enum Source<'a> {
    Int(&'a [i32]),
    Long(&'a [i64]),
    Double(&'a [f64]),
    /// Strings that need no escapes.
    Plain(&'a Strings),
    /// The finished keys of any other column.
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

    /// Adds to each row's `room` the most that its part of its key can take.
    fn add_room(&self, rows: Range<usize>, room: &mut [usize]) {
        match self {
            &Source::Plain(strings) | Source::Encoded(strings) => {
                room.iter_mut()
                    .zip(&strings.slots()[rows])
                    .for_each(|(room, slot)| *room += slot.len() + STRING_FRAME_BYTES);
            }
            _ => room.iter_mut().for_each(|room| *room += MAX_NUMBER_BYTES),
        }
    }

    /// Writes each row's part of its key at its `end`, and moves that on. It may write past the new end.
    fn write(&self, rows: Range<usize>, is_descending: bool, ends: &mut [usize], out: &mut [u8]) {
        // Inverting its bytes reverses a key's order.
        let flip = if is_descending { u8::MAX } else { 0 };
        let mut write_number = |end: &mut usize, (key, len): NumberKey| {
            let out = &mut out[*end..*end + MAX_NUMBER_BYTES];
            let word = key.last_chunk().map_or(0, |word| u64::from_ne_bytes(*word)) ^ u64::from_ne_bytes([flip; 8]);
            out[0] = key[0] ^ flip;
            out[1..].copy_from_slice(&word.to_ne_bytes());
            *end += len;
        };

        let ends = ends.iter_mut();
        match self {
            Source::Int(values) => {
                ends.zip(&values[rows]).for_each(|(end, &value)| write_number(end, integer_key(value.into())));
            }
            Source::Long(values) => {
                ends.zip(&values[rows]).for_each(|(end, &value)| write_number(end, integer_key(value)));
            }
            Source::Double(values) => {
                let key = |value: f64| word_key(DOUBLE, number::ordered_bits(value));
                ends.zip(&values[rows]).for_each(|(end, &value)| write_number(end, key(value)));
            }
            &Source::Plain(strings) | Source::Encoded(strings) => {
                // The frame is written in any case, which saves a branch. An encoded key covers its first byte, and
                // ends before its last.
                let margin = usize::from(matches!(self, Source::Plain(_)));
                let data = strings.data();

                for (end, &slot) in ends.zip(&strings.slots()[rows]) {
                    let start = *end;
                    out[start] = STRING;
                    copy_bytes(data, slot, out, start + margin);
                    out[start + margin + slot.len()] = 0;
                    *end = start + slot.len() + 2 * margin;

                    if is_descending {
                        invert(&mut out[start..*end]);
                    }
                }
            }
        }
    }
}

/// The keys of some rows, with gaps between them, since their lengths are known only once they are written.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    ends: Vec<usize>,
}

impl Block {
    fn write(&mut self, sources: &[Source], descending: &[bool], rows: Range<usize>) {
        // `starts` first holds the room that each key needs, with some to spare for writes past its end.
        self.starts.clear();
        self.starts.resize(rows.len(), COPY_BYTES + 1);
        for source in sources {
            source.add_room(rows.clone(), &mut self.starts);
        }

        let mut total = 0;
        for start in &mut self.starts {
            let room = std::mem::replace(start, total);
            total += room;
        }
        self.bytes.resize(total.max(self.bytes.len()), 0);

        self.starts.clone_into(&mut self.ends);
        for (at, source) in sources.iter().enumerate() {
            let is_descending = descending.get(at) == Some(&true);
            source.write(rows.clone(), is_descending, &mut self.ends, &mut self.bytes);
        }
    }
}

impl SortKeys {
    /// `descending` has a flag for each column; one that is missing means ascending.
    pub fn encode(len: usize, columns: &[Column], descending: &[bool]) -> SortKeys {
        let sources: Vec<Source> = columns.iter().map(Source::of).collect();
        let mut bytes = Vec::with_capacity(len * USUAL_FIELD_BYTES * columns.len() + 2 * COPY_BYTES);
        let mut keys = Vec::with_capacity(len);

        let mut block = Block::default();
        for first in (0..len).step_by(BLOCK_ROWS) {
            block.write(&sources, descending, first..len.min(first + BLOCK_ROWS));

            keys.extend(block.starts.iter().zip(&block.ends).map(|(&start, &end)| {
                let key = Slot::new(bytes.len(), end - start);
                append_bytes(&block.bytes, Slot::new(start, end - start), &mut bytes);
                key
            }));
        }

        bytes.extend_from_slice(&[0; size_of::<u128>()]);
        SortKeys { bytes, keys }
    }

    /// What `write_key` gives for each of some tuples of one width, without its first byte.
    pub(super) fn of_tuples(tuples: &Batch) -> (Vec<u8>, Vec<Slot>) {
        let width = Column::constant(&Value::Long(tuples.columns().len() as i64), tuples.len());
        let SortKeys { bytes, keys } = SortKeys::encode(tuples.len(), &[&[width], tuples.columns()].concat(), &[]);
        (bytes, keys)
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.keys[row].range()]
    }

    /// Whether two rows have the same key. Most keys are short, and need no call to memcmp.
    #[inline]
    pub fn are_equal(&self, left: u32, right: u32) -> bool {
        let (left, right) = (left as usize, right as usize);
        let is_short = self.keys[left].len() < size_of::<u128>();
        self.window(left, 0) == self.window(right, 0) && (is_short || self.get(left) == self.get(right))
    }

    /// Sixteen bytes of a key from `depth` on, padded with zeros, as a number.
    #[inline]
    pub fn window(&self, row: usize, depth: usize) -> u128 {
        let key = self.keys[row];
        let Some(bytes) = self.bytes[key.start() + depth.min(key.len())..].first_chunk::<16>() else { return 0 };
        let in_key = MASKS.get(key.len().saturating_sub(depth)).unwrap_or(&u128::MAX);
        (u128::from_le_bytes(*bytes) & in_key).swap_bytes()
    }

    /// The first sixteen bytes of a key, padded with zeros, as a number. It is what `window` gives at depth 0.
    pub fn head(key: &[u8]) -> u128 {
        u128::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)))
    }

    /// Cuts each key to `most_bytes`. Keys keep their order, but those that start alike become equal.
    pub fn truncate(&mut self, most_bytes: usize) {
        for key in &mut self.keys {
            *key = Slot::new(key.start(), key.len().min(most_bytes));
        }
    }

    /// As `truncate`, but a key loses the start that it shares with `reference`, and tells that length instead.
    pub fn relative_to(&self, reference: &[u8], most_bytes: usize) -> SortKeys {
        let mut bytes = Vec::new();
        let mut keys = Vec::with_capacity(self.keys.len());

        for key in (0..self.keys.len()).map(|row| self.get(row)) {
            let shared = shared_start(key, reference);
            let side = key[shared..].first().cmp(&reference[shared..].first());
            // The more a key shares with the reference, the nearer to it the key sorts, from either side.
            let nearness = if side.is_gt() { !(shared as u32) } else { shared as u32 };

            let start = bytes.len();
            bytes.push((side as i8 + 1) as u8);
            bytes.extend(nearness.to_be_bytes());
            bytes.extend(key[shared..].iter().take(most_bytes));
            bytes.truncate(start + most_bytes);
            keys.push(Slot::new(start, bytes.len() - start));
        }

        bytes.extend_from_slice(&[0; size_of::<u128>()]);
        SortKeys { bytes, keys }
    }

    pub fn sorted_rows(&self) -> Vec<u32> {
        self.sorted_within(std::iter::once(0..self.keys.len()))
    }

    /// All row numbers, with those of each range in key order. Equal keys keep their order.
    pub fn sorted_within(&self, ranges: impl Iterator<Item = Range<usize>>) -> Vec<u32> {
        // An entry has a row number in its low 32 bits, and a window of that row's key above them.
        let mut entries: Vec<u128> = (0..self.keys.len() as u128).collect();
        let mut ties = Vec::new();
        let mut spare = Vec::new();

        for places in ranges.filter(|range| range.len() > 1) {
            ties.push(Tie { places, depth: 0 });
            while let Some(tie) = ties.pop() {
                self.sort_by_window(&mut entries, tie, &mut ties, &mut spare);
            }
        }
        entries.into_iter().map(|entry| entry as u32).collect()
    }

    /// Sorts the rows of a tie by their keys' next bytes, and adds to `ties` those that still agree.
    fn sort_by_window(
        &self,
        entries: &mut [u128],
        Tie { places, depth }: Tie,
        ties: &mut Vec<Tie>,
        spare: &mut Vec<u128>,
    ) {
        let mut start = places.start;
        let entries = &mut entries[places];

        let mut longest = 0;
        for entry in entries.iter_mut() {
            let row = *entry as u32;
            longest = longest.max(self.keys[row as usize].len());
            *entry = self.window(row as usize, depth) >> u32::BITS << u32::BITS | u128::from(row);
        }
        sort_entries(entries, spare);
        if longest <= depth + WINDOW {
            return;
        }

        for equal in entries.chunk_by(|a, b| a >> u32::BITS == b >> u32::BITS) {
            // No key is a prefix of another, so if one of these has ended, they all have.
            let first_row = equal[0] as u32;
            if equal.len() > 1 && self.get(first_row as usize).len() > depth + WINDOW {
                let depth = self.past_shared_bytes(equal, depth + WINDOW);
                ties.push(Tie { places: start..start + equal.len(), depth });
            }
            start += equal.len();
        }
    }

    /// The depth at which to go on sorting tied entries. Keys that have agreed for long are likely to go on so.
    fn past_shared_bytes(&self, entries: &[u128], depth: usize) -> usize {
        if depth < LONG_TIE_BYTES {
            return depth;
        }

        let rest = |&entry: &u128| &self.get(entry as u32 as usize)[depth..];
        let first = rest(&entries[0]);
        depth + entries[1..].iter().fold(first.len(), |shared, entry| shared_start(&first[..shared], rest(entry)))
    }
}

/// How many bytes the two start with alike.
fn shared_start(left: &[u8], right: &[u8]) -> usize {
    const BLOCK: usize = 64;

    let blocks = left.chunks_exact(BLOCK).zip(right.chunks_exact(BLOCK));
    let in_blocks = BLOCK * blocks.take_while(|(left, right)| left == right).count();
    in_blocks + left[in_blocks..].iter().zip(&right[in_blocks..]).take_while(|(left, right)| left == right).count()
}

/// Whether no string has the byte 0 or 1.
fn needs_no_escapes(strings: &Strings) -> bool {
    let ranges = strings.slots().iter().map(|slot| slot.range());
    let (start, end) = ranges.fold((usize::MAX, 0), |(start, end), range| (start.min(range.start), end.max(range.end)));
    let extent = strings.data().get(start..end).unwrap_or_default();

    // One look at a whole buffer saves a look at each string, where the buffer holds little else.
    let holds_little_else = extent.len() <= strings.len() * MOST_SEARCHED_BYTES_PER_STRING;
    if holds_little_else && memchr::memchr2(0, 1, extent).is_none() {
        return true;
    }
    strings.iter().all(|bytes| bytes.iter().fold(true, |is_plain, &byte| is_plain & (byte > 1)))
}

#[inline(always)]
fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// Appends the key of one value, for ascending order.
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
        Data::Decimal(numbers) => {
            let number = numbers.get(row);
            let sign = number.digits.cmp(&0);
            number.with_digits(|digits| write_digits(BIG_DECIMAL, sign, digits, number.scale.into(), out));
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

/// A first byte that gives the sign and the length, and then only the bytes that are more than the sign.
#[inline(always)]
fn integer_key(number: i64) -> NumberKey {
    let magnitude = number ^ (number >> 63);
    let len = (i64::BITS + 7 - magnitude.leading_zeros()) / 8;
    let first = if number < 0 { INTEGER_ZERO - 1 - len as u8 } else { INTEGER_ZERO + len as u8 };

    let mut key = [first; _];
    key[1..].copy_from_slice(&number.wrapping_shl(i64::BITS - 8 * len).to_be_bytes());
    (key, 1 + len as usize)
}

/// With its sign bit flipped, a signed word orders as its bytes do.
#[inline(always)]
fn word_key(kind: u8, word: i64) -> NumberKey {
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

/// A bag's or a map's size, and then its members' keys in sorted order, since their own order does not count.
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
    if keys.len() <= 1 {
        return;
    }

    // Spare bytes let the last key be compared a word at a time too.
    out.extend([0; COPY_BYTES]);
    keys.sort_unstable_by(|&a, &b| compare_bytes(out, a, out, b));

    let unsorted = first..out.len();
    for key in keys {
        out.extend_from_within(key.range());
    }
    out.drain(unsorted);
}

fn write_decimal(kind: u8, number: &BigDecimal, out: &mut Vec<u8>) {
    let (unscaled, scale) = number.as_bigint_and_scale();
    write_digits(kind, (*unscaled).cmp(&BigInt::ZERO), &unscaled.magnitude().to_string(), scale, out);
}

/// The sign, the exponent and the digits without trailing zeros, so that 1.0 and 1.00 are one key.
fn write_digits(kind: u8, sign: Ordering, digits: &str, scale: i64, out: &mut Vec<u8>) {
    out.extend([kind, (sign as i8 + 1) as u8]);
    if sign.is_eq() {
        return;
    }

    let start = out.len();
    write_integer(digits.len() as i64 - scale, out);
    out.extend(digits.trim_end_matches('0').bytes().chain([0]));
    if sign.is_lt() {
        invert(&mut out[start..]);
    }
}
