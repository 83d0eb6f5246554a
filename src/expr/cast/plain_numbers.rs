//! Reads columns of text as numbers. The usual forms are read eight bytes at a time, straight from the column's buffer.
//!
//! The `plain_` readers give `None` for any other form, and for a text too near the buffer's end to read a whole word.

use arrow_buffer::NullBufferBuilder;

use crate::batch::{Column, Decimals, Primitive, Slot, Strings, nulls_at};
use crate::types::Decimal;
use crate::types::number::{eight_digits, parse_big_decimal};

const WORD_BYTES: usize = 8;

/// Reads each text with `quick`, and then those that it has declined with `general`. What neither reads is null.
#[inline(always)]
pub fn parse<T: Primitive>(
    text: &Strings,
    quick: fn(&[u8], Slot) -> Option<T>,
    general: impl Fn(&[u8]) -> Option<T>,
) -> Column {
    let data = text.data();
    let slots = text.slots();

    let mut values = vec![T::default(); slots.len()];
    let mut declined = Vec::new();
    for (row, (value, &slot)) in values.iter_mut().zip(slots).enumerate() {
        match quick(data, slot) {
            Some(parsed) => *value = parsed,
            None => declined.push(row),
        }
    }

    let mut present = NullBufferBuilder::new_with_len(slots.len());
    for row in declined {
        let text = &data[slots[row].range()];
        let parsed = if text.is_empty() { None } else { general(text) };
        match parsed {
            Some(parsed) => values[row] = parsed,
            None => present.set_bit(row, false),
        }
    }
    Column::from(values).with_nulls(present.finish().as_ref())
}

/// The quick reader of a type that has none.
#[inline(always)]
pub fn decline<T>(_: &[u8], _: Slot) -> Option<T> {
    None
}

/// Eight bytes, with the first in the lowest place.
#[inline(always)]
fn word_at(data: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*data.get(at..at + WORD_BYTES)?.first_chunk()?))
}

/// Reads up to sixteen digits.
#[inline(always)]
fn digits(data: &[u8], start: usize, len: usize) -> Option<u64> {
    match len {
        1..=8 => eight_digits(word_at(data, start)?, len),
        9..=16 => {
            let high_len = len - WORD_BYTES;
            let high = eight_digits(word_at(data, start)?, high_len)?;
            let low = eight_digits(word_at(data, start + high_len)?, WORD_BYTES)?;
            Some(high * 100_000_000 + low)
        }
        _ => None,
    }
}

/// Reads up to sixteen digits, perhaps after a minus sign.
#[inline(always)]
pub fn plain_long(data: &[u8], slot: Slot) -> Option<i64> {
    if let Some(number) = digits(data, slot.start(), slot.len()) {
        return Some(number as i64);
    }

    let is_negative = !slot.is_empty() && data.get(slot.start()) == Some(&b'-');
    if !is_negative {
        return None;
    }
    let magnitude = digits(data, slot.start() + 1, slot.len() - 1)?;
    Some(-(magnitude as i64))
}

#[inline(always)]
pub fn plain_int(data: &[u8], slot: Slot) -> Option<i32> {
    plain_long(data, slot)?.try_into().ok()
}

/// Reads up to eight bytes that are digits, but for one point.
#[inline(always)]
pub fn plain_double(data: &[u8], slot: Slot) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 9] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];

    // The digits and the power of ten are exact doubles, so one division rounds rightly.
    let (digits, scale) = digits_and_scale(data, slot)?;
    Some(digits as i64 as f64 / POWERS_OF_TEN[scale])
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

    let point = first_point(word);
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

/// The place of the first `.` among a word's bytes, or 8 if it has none.
#[inline(always)]
fn first_point(word: u64) -> usize {
    const POINTS: u64 = u64::from_ne_bytes([b'.'; WORD_BYTES]);
    const ONES: u64 = u64::from_ne_bytes([0x01; WORD_BYTES]);
    const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; WORD_BYTES]);

    // A point becomes a zero byte, and the first zero byte is the first to gain a high bit by losing one.
    let zero_at_points = word ^ POINTS;
    let marks = zero_at_points.wrapping_sub(ONES) & !zero_at_points & HIGH_BITS;
    marks.trailing_zeros() as usize / 8
}
