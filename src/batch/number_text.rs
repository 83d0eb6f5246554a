//! Columns of numbers as text.
//!
//! Each usual number is spelt out in sixteen bytes of its own, by a loop that is compiled to vector instructions, and
//! its slot leaves out the zeros around it. The others are written one by one after those.

use arrow_buffer::Buffer;

use super::{COPY_BYTES, Slot, Strings, rows_where};
use crate::types::number::{self, EIGHT_DIGITS, PLAIN, ZEROS, spread_digits};
use crate::vectors::{whole_double_as_integer, with_vectors};

const CELL_BYTES: usize = 16;

/// A number's digits, from 0 to 9 with the first in the lowest byte, and which of them are its text.
struct Spelt {
    words: [u64; 2],
    start: u64,
    /// Zero if the number is not a usual one.
    len: u64,
}

pub fn of_whole<T: Copy + Into<i64>>(numbers: &[T]) -> Strings {
    strings_of(
        numbers,
        #[inline(always)]
        |number| spell_whole(number.into()),
        |number, out| number::write_long(number.into(), out),
    )
}

pub fn of_doubles(numbers: &[f64]) -> Strings {
    strings_of(numbers, spell_double, number::write_double)
}

#[inline(always)]
fn strings_of<T: Copy>(numbers: &[T], spell: impl Fn(T) -> Spelt, write: impl Fn(T, &mut Vec<u8>)) -> Strings {
    let mut bytes = vec![0; numbers.len() * CELL_BYTES + COPY_BYTES];
    let mut slots = vec![Slot::default(); numbers.len()];
    with_vectors!(_vectors => spell_all(numbers, spell, bytes.as_chunks_mut().0, &mut slots));

    if slots.iter().fold(false, |any, slot| any | slot.is_empty()) {
        for row in rows_where(&slots, Slot::is_empty) {
            let start = bytes.len();
            write(numbers[row as usize], &mut bytes);
            slots[row as usize] = Slot::new(start, bytes.len() - start);
        }
        bytes.extend([0; COPY_BYTES]);
    }
    Strings::new(Buffer::from_vec(bytes), slots)
}

#[inline(always)]
fn spell_all<T: Copy>(numbers: &[T], spell: impl Fn(T) -> Spelt, cells: &mut [[u8; CELL_BYTES]], slots: &mut [Slot]) {
    for (row, ((cell, slot), &number)) in cells.iter_mut().zip(slots).zip(numbers).enumerate() {
        let Spelt { words: [first, second], start, len } = spell(number);
        cell[..8].copy_from_slice(&(first ^ ZEROS).to_le_bytes());
        cell[8..].copy_from_slice(&(second ^ ZEROS).to_le_bytes());
        *slot = Slot::new(row * CELL_BYTES + start as usize, len as usize);
    }
}

/// The number of zeros that a word of digits starts with.
#[inline(always)]
fn leading_zeros(digits: u64) -> u64 {
    u64::from(digits.trailing_zeros() / 8)
}

/// Set in a word of digits, it keeps the last one, so that zero is written too.
const LAST_DIGIT: u64 = 1 << 56;

/// What turns the zero at `place` among sixteen digits into `sign`, within the word numbered `word`.
#[inline(always)]
fn mark(sign: u8, place: u64, word: u64) -> u64 {
    if place / 8 == word { u64::from(sign ^ b'0') << (place % 8 * 8) } else { 0 }
}

/// Adds a minus sign in place of the last leading zero.
#[inline(always)]
fn signed(Spelt { words, start, len }: Spelt, is_negative: bool) -> Spelt {
    let place = if is_negative { start.wrapping_sub(1) } else { u64::MAX };
    let words = [words[0] ^ mark(b'-', place, 0), words[1] ^ mark(b'-', place, 1)];
    Spelt { words, start: start.wrapping_sub(u64::from(is_negative)), len: len + u64::from(is_negative) }
}

#[inline(always)]
fn spell_whole(number: i64) -> Spelt {
    const FIFTEEN_DIGITS: u64 = EIGHT_DIGITS * EIGHT_DIGITS / 10;

    let is_usual = number.unsigned_abs() < FIFTEEN_DIGITS;
    let magnitude = if is_usual { number.unsigned_abs() } else { 0 };

    // Vectors cannot divide whole numbers. These are exact as doubles, and no quotient rounds up to a whole number.
    let high = whole_double_as_integer((magnitude as i64 as f64 / EIGHT_DIGITS as f64).floor()) as u64;
    let words = [spread_digits(high), spread_digits(magnitude - high * EIGHT_DIGITS)];

    let start = if high > 0 { leading_zeros(words[0]) } else { 8 + leading_zeros(words[1] | LAST_DIGIT) };
    let spelt = signed(Spelt { words, start, len: CELL_BYTES as u64 - start }, number < 0);
    Spelt { len: if is_usual { spelt.len } else { 0 }, ..spelt }
}

/// The first word has the whole part, and the second a zero for the point and then six decimals.
#[inline(always)]
fn spell_double(number: f64) -> Spelt {
    let is_plain = PLAIN.contains(&number.abs()) | (number == 0.0);
    let magnitude = if is_plain { number.abs() } else { 0.0 };

    // Two decimals of up to fifteen digits are never the same double, so one that reads back is the shortest.
    let millionths = (magnitude * 1e6 + 0.5).floor();
    let is_usual = is_plain & (millionths / 1e6 == magnitude);
    let whole = magnitude.floor();
    let whole_digits = spread_digits(whole_double_as_integer(whole) as u64);
    let decimals = spread_digits(whole_double_as_integer(millionths - whole * 1e6) as u64) >> 8;

    // The added bit keeps one decimal.
    let start = leading_zeros(whole_digits | LAST_DIGIT);
    let end = CELL_BYTES as u64 - u64::from((decimals | 1 << 8).leading_zeros() / 8);
    let words = [whole_digits, decimals ^ mark(b'.', 8, 1)];

    let spelt = signed(Spelt { words, start, len: end - start }, number.is_sign_negative());
    Spelt { len: if is_usual { spelt.len } else { 0 }, ..spelt }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Value;

    #[test]
    fn columns_are_spelt_as_single_values_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut whole = |_| match rng.u32(..3) {
            0 => rng.i64(-1..=1) * 10i64.pow(rng.u32(..19)) + rng.i64(-1..=1),
            1 => rng.i64(-9_999_999..=9_999_999) * 100_000_000 + rng.i64(-1..=1),
            _ => rng.i64(..) >> rng.u32(..64),
        };
        let longs: Vec<i64> = (0..20_000).map(&mut whole).chain([i64::MIN, i64::MAX]).collect();
        assert!(of_whole(&longs).iter().eq(longs.iter().map(|&number| Value::Long(number).to_text())));

        let odd_ones = [-0.0, f64::NAN, f64::INFINITY, 1e7, 1e-3, 9_999_999.999_999_9];
        let doubles: Vec<f64> =
            longs.iter().map(|&number| number as f64 / 10f64.powi(rng.i32(0..9))).chain(odd_ones).collect();
        assert!(of_doubles(&doubles).iter().eq(doubles.iter().map(|&number| Value::Double(number).to_text())));
    }
}
