//! Reads columns of text as numbers. The usual forms are read eight bytes at a time, straight from the column's buffer.
//!
//! The words of a block of rows are gathered first, and then turned into numbers by a loop without branches, which is
//! compiled to vector instructions. Any other form is declined, and so is a text too near the buffer's end.

use arrow_buffer::NullBufferBuilder;

use crate::batch::{Column, Decimals, Primitive, Slot, Strings, nulls_at, rows_where, word_at};
use crate::types::Decimal;
use crate::types::number::{ZEROS, eight_digits, non_digits, parse_big_decimal};
use crate::vectors::with_vectors;

const WORD_BYTES: usize = 8;
const BLOCK_ROWS: usize = 256;

/// A type whose plain form is read from words.
pub trait Plain: Primitive {
    /// Stands for a text that has been declined. If it is a text's own value, that is only read again.
    const DECLINED: Self;

    fn is_declined(self) -> bool;

    /// Reads a text of up to eight bytes, which `word` starts with.
    fn from_word(word: u64, len: u64) -> Self;

    /// Reads a text of any length, from its first eight bytes and its last.
    fn from_words(first: u64, last: u64, len: u64) -> Self;
}

/// Reads the texts that are plain, and then the others with `general`. What neither reads is null.
pub fn parse_plain<T: Plain>(text: &Strings, general: impl Fn(&[u8]) -> Option<T>) -> Column {
    parse_words::<T, false>(text, general)
}

/// As `parse_plain`, but a text such as `007` is left to `general` too.
pub fn parse_plain_but_for_codes<T: Plain>(text: &Strings, general: impl Fn(&[u8]) -> Option<T>) -> Column {
    parse_words::<T, true>(text, general)
}

fn parse_words<T: Plain, const DECLINES_CODES: bool>(text: &Strings, general: impl Fn(&[u8]) -> Option<T>) -> Column {
    let mut values = vec![T::default(); text.len()];
    let mut has_declined = false;

    with_vectors!(_vectors => for (slots, values) in text.slots().chunks(BLOCK_ROWS).zip(values.chunks_mut(BLOCK_ROWS)) {
        read_block::<T, DECLINES_CODES>(text.data(), slots, values);
        has_declined |= values.iter().fold(false, |any, value| any | value.is_declined());
    });

    let declined = if has_declined { rows_where(&values, T::is_declined) } else { Vec::new() };
    read_rows(text, declined, values, general)
}

/// As `parse_plain`, for a type that has no quick way.
pub fn parse_each<T: Primitive>(text: &Strings, general: impl Fn(&[u8]) -> Option<T>) -> Column {
    read_rows(text, 0..text.len() as u32, vec![T::default(); text.len()], general)
}

fn read_rows<T: Primitive>(
    text: &Strings,
    rows: impl IntoIterator<Item = u32>,
    mut values: Vec<T>,
    read: impl Fn(&[u8]) -> Option<T>,
) -> Column {
    let mut present = NullBufferBuilder::new_with_len(values.len());
    for row in rows.into_iter().map(|row| row as usize) {
        let text = text.get(row);
        let parsed = if text.is_empty() { None } else { read(text) };

        values[row] = parsed.unwrap_or_default();
        if parsed.is_none() {
            present.set_bit(row, false);
        }
    }
    Column::from(values).with_nulls(present.finish().as_ref())
}

#[inline(always)]
fn read_block<T: Plain, const DECLINES_CODES: bool>(data: &[u8], slots: &[Slot], values: &mut [T]) {
    // A word that cannot be read has no digits.
    let word_or_none = |at: usize| word_at(data, at).unwrap_or(0);

    let mut firsts = [0; BLOCK_ROWS];
    for (word, slot) in firsts.iter_mut().zip(slots) {
        *word = word_or_none(slot.start());
    }
    if DECLINES_CODES {
        for (word, slot) in firsts.iter_mut().zip(slots) {
            // A zero and then a digit, in the word's first two bytes.
            let is_code = (*word & 0xF0FF == ZEROS & 0xFFFF) & (slot.len() > 1);
            *word = if is_code { 0 } else { *word };
        }
    }
    let rows = values.iter_mut().zip(slots).zip(&firsts);

    let has_longer = slots.iter().fold(false, |any, slot| any | (slot.len() > WORD_BYTES));
    if !has_longer {
        return rows.for_each(|((value, slot), &word)| *value = T::from_word(word, slot.len() as u64));
    }

    let mut lasts = [0; BLOCK_ROWS];
    for (word, slot) in lasts.iter_mut().zip(slots) {
        *word = word_or_none(slot.start() + slot.len().saturating_sub(WORD_BYTES));
    }
    for (((value, slot), &first), &last) in rows.zip(&lasts) {
        *value = T::from_words(first, last, slot.len() as u64);
    }
}

/// Turns a minus sign at a word's start into a zero, and says whether there was one.
#[inline(always)]
fn without_sign(word: u64) -> (u64, bool) {
    let is_negative = word & 0xFF == u64::from(b'-');
    (if is_negative { word ^ u64::from(b'-' ^ b'0') } else { word }, is_negative)
}

/// The values of a word's first `len` bytes as digits, after as many zeros as make eight.
#[inline(always)]
fn digit_values(word: u64, len: u64) -> u64 {
    let dropped_bits = 64u64.wrapping_sub(8 * len);
    if dropped_bits < 64 { (word ^ ZEROS) << dropped_bits } else { 0 }
}

/// The number that eight digits make. Unlike `eight_digits`, it needs no product of 64 bits, which vectors lack.
#[inline(always)]
fn number_of(digits: u64) -> u32 {
    let pairs = ((digits << 3).wrapping_add(digits << 1).wrapping_add(digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let four_digits = |pairs: u64| (pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF);
    (four_digits(pairs) * 10_000 + four_digits(pairs >> 32)) as u32
}

impl Plain for i64 {
    const DECLINED: i64 = i64::MIN;

    #[inline(always)]
    fn is_declined(self) -> bool {
        self == i64::DECLINED
    }

    #[inline(always)]
    fn from_word(word: u64, len: u64) -> i64 {
        let (word, is_negative) = without_sign(word);
        let digits = digit_values(word, len);
        let magnitude = i64::from(number_of(digits));

        let is_plain = (non_digits(digits) == 0) & (len > u64::from(is_negative));
        let number = if is_negative { -magnitude } else { magnitude };
        if is_plain { number } else { i64::DECLINED }
    }

    #[inline(always)]
    fn from_words(first: u64, last: u64, len: u64) -> i64 {
        let (first, is_negative) = without_sign(first);
        let high_len = len.saturating_sub(8);
        let high = digit_values(first, high_len);
        let low = if high_len == 0 { digit_values(first, len) } else { last ^ ZEROS };
        let magnitude = (u64::from(number_of(high)) * 100_000_000 + u64::from(number_of(low))) as i64;

        let is_plain = (non_digits(high) | non_digits(low) == 0) & (len > u64::from(is_negative)) & (len <= 16);
        let number = if is_negative { -magnitude } else { magnitude };
        if is_plain { number } else { i64::DECLINED }
    }
}

impl Plain for i32 {
    const DECLINED: i32 = i32::MIN;

    #[inline(always)]
    fn is_declined(self) -> bool {
        self == i32::DECLINED
    }

    #[inline(always)]
    fn from_word(word: u64, len: u64) -> i32 {
        i64::from_word(word, len).try_into().unwrap_or(i32::DECLINED)
    }

    #[inline(always)]
    fn from_words(first: u64, last: u64, len: u64) -> i32 {
        i64::from_words(first, last, len).try_into().unwrap_or(i32::DECLINED)
    }
}

impl Plain for f64 {
    const DECLINED: f64 = f64::NAN;

    #[inline(always)]
    fn is_declined(self) -> bool {
        self.is_nan()
    }

    #[inline(always)]
    fn from_word(word: u64, len: u64) -> f64 {
        let (word, is_negative) = without_sign(word);
        let values = digit_values(word, len);

        // The digits before the point move up to take its place.
        let point = first_point(values ^ ZEROS);
        let has_point = point != 0;
        let without_point = (values & point.wrapping_sub(1)) << 8 | (values & (point << 8).wrapping_neg());
        let digits = if has_point { without_point } else { values };

        // A digit 1 in the point's place makes the power of ten. Both are exact doubles, so one division rounds rightly.
        let divisor = if has_point { number_of(point) } else { 1 };
        let magnitude = f64::from(number_of(digits) as i32) / f64::from(divisor as i32);

        let has_digit = len > u64::from(is_negative) + u64::from(has_point);
        let number = if is_negative { -magnitude } else { magnitude };
        if (non_digits(digits) == 0) & has_digit { number } else { f64::DECLINED }
    }

    #[inline(always)]
    fn from_words(first: u64, _last: u64, len: u64) -> f64 {
        if len <= 8 { f64::from_word(first, len) } else { f64::DECLINED }
    }
}

/// Reads each text as a bigdecimal, or as null if it is none. `None` if any is too large for 128 bits.
pub fn parse_decimals(text: &Strings) -> Option<Column> {
    let data = text.data();
    let mut null_rows = Vec::new();

    let numbers = Decimals::try_collect(text.slots().iter().enumerate().map(|(row, &slot)| {
        if let Some((digits, scale)) = digits_and_scale(data, slot) {
            return Decimal::new(digits.into(), scale);
        }
        if let Some(number) = Decimal::parse_plain(&data[slot.range()]) {
            return Some(number);
        }

        let Some(number) = parse_big_decimal(&data[slot.range()]) else {
            null_rows.push(row);
            return Some(Decimal::default());
        };
        Decimal::of(&number.into())
    }))?;
    Some(Column::from(numbers).with_nulls(nulls_at(text.len(), null_rows).as_ref()))
}

/// For up to eight bytes that are digits but for one point: the number without the point, and the digits after it.
#[inline(always)]
fn digits_and_scale(data: &[u8], slot: Slot) -> Option<(u64, usize)> {
    let word = word_at(data, slot.start())?;
    let len = slot.len();
    if !(1..=WORD_BYTES).contains(&len) {
        return None;
    }

    let point = first_point(word).trailing_zeros() as usize / 8;
    if point >= len {
        return Some((eight_digits(word, len)?, 0));
    }
    let digit_count = len - 1;
    if digit_count == 0 {
        return None;
    }

    // The bytes after the point move down to take its place.
    let before_point = (1u64 << (8 * point)) - 1;
    let without_point = (word & before_point) | ((word >> 8) & !before_point);
    Some((eight_digits(without_point, digit_count)?, digit_count - point))
}

/// The lowest bit of the first `.` among a word's bytes, or zero if it has none.
#[inline(always)]
fn first_point(word: u64) -> u64 {
    const POINTS: u64 = u64::from_ne_bytes([b'.'; WORD_BYTES]);
    const ONES: u64 = u64::from_ne_bytes([0x01; WORD_BYTES]);
    const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; WORD_BYTES]);

    // A point becomes a zero byte, and the first zero byte is the first to gain a high bit by losing one.
    let zero_at_points = word ^ POINTS;
    let marks = zero_at_points.wrapping_sub(ONES) & !zero_at_points & HIGH_BITS;
    (marks & marks.wrapping_neg()) >> 7
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Value, number};

    /// Numbers of every length, some with a byte that does not belong.
    fn random_texts(rng: &mut fastrand::Rng) -> Strings {
        let longest = rng.choice([3, 8, 11, 20]).unwrap();
        Strings::build(rng.usize(..600), |_, out| {
            let mut text: Vec<u8> = (0..rng.usize(..=longest)).map(|_| rng.u8(b'0'..=b'9')).collect();
            for _ in 0..rng.usize(..3).min(text.len()) {
                let at = if rng.bool() { 0 } else { rng.usize(..text.len()) };
                text[at] = rng.choice(*b"--...+e /:\0\xFF").unwrap();
            }
            out.extend(text);
        })
    }

    fn texts_of(values: impl Iterator<Item = Value>) -> Vec<String> {
        values.map(|value| value.to_string()).collect()
    }

    fn check<T: Plain>(texts: &Strings, general: fn(&[u8]) -> Option<T>) {
        assert_eq!(texts_of(parse_plain(texts, general).values()), texts_of(parse_each(texts, general).values()));
    }

    #[test]
    fn the_quick_readers_agree_with_the_general_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let texts = random_texts(&mut rng);
            check(&texts, number::parse_int);
            check(&texts, number::parse_long);
            check(&texts, number::parse_double);

            if let Some(decimals) = parse_decimals(&texts) {
                let wanted = texts.iter().map(|text| parse_big_decimal(text).map_or(Value::Null, Value::from));
                assert_eq!(texts_of(decimals.values()), texts_of(wanted));
            }
        }
    }
}
