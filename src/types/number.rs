//! Numbers to and from text, as Java reads and writes them.

use std::ops::Range;
use std::str::FromStr;

use bigdecimal::Signed;

use super::whole_digits::{DOUBLE_BITS, FLOAT_BITS, WholeNumber, whole_digits};
use super::{BigDecimal, BigInt};

/// A bigdecimal's exponent is refused past this, since adding 1 to it would write out every digit.
pub const MAX_DECIMAL_SCALE: i64 = 100_000;
/// Eight of the character `0`. It turns a word of digits into their values, and back.
pub const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
pub const EIGHT_DIGITS: u64 = 100_000_000;
/// Java writes floats and doubles of this size as plain digits, and others as in `1.0E7`.
pub const PLAIN: Range<f64> = 1e-3..1e7;
/// Java writes a bigdecimal as plain digits down to this power of ten.
const LEAST_PLAIN_EXPONENT: i64 = -6;

/// Java's `trim`: drops spaces and control characters from both ends.
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] | [rest @ .., 0..=b' '] = text {
        text = rest;
    }
    text
}

/// Sets the high bit of the first byte that is over 9, and of none before it.
#[inline(always)]
pub fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080
}

/// The value of the first `len` bytes of `word`, if they are all digits. `len` is 1 to 8.
#[inline(always)]
pub fn eight_digits(word: u64, len: usize) -> Option<u64> {
    // The shift drops the other bytes, and gives the number leading zeros.
    let digits = (word ^ ZEROS) << (64 - 8 * len);
    if non_digits(digits) != 0 {
        return None;
    }

    // Each product joins all neighbours at once: digits into pairs, pairs into fours, and fours into the whole.
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(quads.wrapping_mul(10_000 << 32 | 1) >> 32)
}

fn parse_plain<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// A fraction is cut off; a number out of range is `None`.
pub fn parse_long(text: &[u8]) -> Option<i64> {
    let text = trim(text);
    if let Some(number) = parse_plain(text) {
        return Some(number);
    }

    // A whole number that is out of range could be rounded into it, if it were read as a double.
    let is_whole = text.iter().skip(1).all(u8::is_ascii_digit) && text.first() != Some(&b'.');
    if is_whole {
        return None;
    }
    let number = parse_double(text)?;
    (i64::MIN as f64..i64::MAX as f64).contains(&number).then_some(number as i64)
}

pub fn parse_int(text: &[u8]) -> Option<i32> {
    parse_long(text)?.try_into().ok()
}

#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    parse_floating(text, |number| number)
}

#[inline]
pub fn parse_float(text: &[u8]) -> Option<f32> {
    parse_floating(text, |number| number as f32)
}

#[inline]
fn parse_floating<T: fast_float2::FastFloat>(text: &[u8], narrow: fn(f64) -> T) -> Option<T> {
    // The library also takes `nan` and `inf`, which Java does not.
    let decimal = |text: &[u8]| match text.last() {
        Some(b'0'..=b'9' | b'.') => fast_float2::parse(text).ok(),
        _ => None,
    };
    if let Some(number) = decimal(text) {
        return Some(number);
    }

    // Java's rarer forms.
    let text = trim(text);
    let (sign, unsigned) = match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] | rest => (1.0, rest),
    };
    match unsigned {
        b"NaN" => Some(narrow(f64::NAN)),
        b"Infinity" => Some(narrow(sign * f64::INFINITY)),
        [b'0', b'x' | b'X', rest @ ..] => Some(narrow(sign * parse_hexadecimal(without_suffix(rest))?)),
        _ => decimal(without_suffix(text)),
    }
}

fn without_suffix(text: &[u8]) -> &[u8] {
    match text {
        [rest @ .., b'f' | b'F' | b'd' | b'D'] | rest => rest,
    }
}

/// The part of `0x1.8p3` after `0x`.
fn parse_hexadecimal(text: &[u8]) -> Option<f64> {
    let (digits, exponent) = str::from_utf8(text).ok()?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;

    let fraction_bits = 4 * fraction.len() as i32;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(fraction_bits);
    Some(mantissa as f64 * 2f64.powi(exponent))
}

pub fn parse_big_integer(text: &[u8]) -> Option<BigInt> {
    // The library takes `1_000`, which Java does not.
    if text.contains(&b'_') { None } else { parse_plain(trim(text)) }
}

pub fn parse_big_decimal(text: &[u8]) -> Option<BigDecimal> {
    let text = str::from_utf8(trim(text)).ok()?;
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) || digits.contains(['_', ' ']) {
        return None;
    }

    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let unscaled = format!("{whole}{fraction}").parse().ok()?;
    (scale.abs() <= MAX_DECIMAL_SCALE).then(|| BigDecimal::new(unscaled, scale))
}

pub fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// The decimal that prints as this double does; `None` for NaN and the infinities.
pub fn double_to_decimal(number: f64) -> Option<BigDecimal> {
    let mut text = Vec::new();
    write_double(number, &mut text);
    parse_big_decimal(&text)
}

/// An integer that sorts as Java sorts doubles.
#[inline]
pub fn ordered_bits(number: f64) -> i64 {
    // Every NaN becomes the one that is above infinity.
    let bits = if number.is_nan() { f64::NAN.abs().to_bits() } else { number.to_bits() } as i64;

    // A negative number has all but its sign inverted, so that a larger magnitude sorts lower.
    let inverted_if_negative = ((bits >> 63) as u64) >> 1;
    bits ^ inverted_if_negative as i64
}

/// The eight digits of a number below 10^8, as bytes from 0 to 9 with the first in the lowest.
#[inline(always)]
pub fn spread_digits(number: u64) -> u64 {
    let high = u64::from(number as u32 / 10_000);
    let quads = high | number.wrapping_sub(high * 10_000) << 32;

    // A product and a shift divide each part at once: here by 100, and below by 10.
    let hundreds = ((quads * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (quads - hundreds * 100) << 16;

    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

/// Appends the first `len` of these digits, with a copy of fixed size.
#[inline(always)]
fn append_digits(digits: u64, len: u32, out: &mut Vec<u8>) {
    let end = out.len() + len as usize;
    out.extend_from_slice(&(digits | ZEROS).to_le_bytes());
    out.truncate(end);
}

#[inline(always)]
pub fn write_long(number: i64, out: &mut Vec<u8>) {
    let magnitude = number.unsigned_abs();
    if magnitude >= EIGHT_DIGITS * EIGHT_DIGITS {
        return out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    if number < 0 {
        out.push(b'-');
    }

    let has_two_words = magnitude >= EIGHT_DIGITS;
    let first = spread_digits(if has_two_words { magnitude / EIGHT_DIGITS } else { magnitude });
    // The added bit keeps the last digit, so that zero is written too.
    let leading_zeros = (first | 1 << 56).trailing_zeros() / 8;
    append_digits(first >> (8 * leading_zeros), 8 - leading_zeros, out);

    if has_two_words {
        append_digits(spread_digits(magnitude % EIGHT_DIGITS), 8, out);
    }
}

pub fn write_double(number: f64, out: &mut Vec<u8>) {
    // Two decimals of up to fifteen digits are never the same double, so one that reads back is the shortest.
    let millionths = (number * 1e6 + 0.5) as i64;
    if PLAIN.contains(&number) && millionths as f64 / 1e6 == number {
        return write_millionths(millionths, out);
    }

    if is_large_and_whole(number) {
        return write_whole(number, DOUBLE_BITS, out);
    }
    write_floating(number, zmij::Buffer::new().format(number), out);
}

/// Writes from one to six decimals. The number is positive.
#[inline(always)]
fn write_millionths(millionths: i64, out: &mut Vec<u8>) {
    write_long(millionths / 1_000_000, out);
    out.push(b'.');

    // The first two of the eight digits are zeros, and the added bit keeps one decimal.
    let decimals = spread_digits((millionths % 1_000_000) as u64) >> 16;
    let len = 8 - (decimals | 1).leading_zeros() / 8;
    append_digits(decimals, len, out);
}

pub fn write_float(number: f32, out: &mut Vec<u8>) {
    if is_large_and_whole(number.into()) {
        return write_whole(number.into(), FLOAT_BITS, out);
    }
    write_floating(number.into(), zmij::Buffer::new().format(number), out);
}

/// Smaller whole numbers are written in full, so their digits are in no doubt.
#[inline]
fn is_large_and_whole(number: f64) -> bool {
    number.abs() >= PLAIN.end && number.fract() == 0.0
}

fn write_whole(number: f64, precision: u32, out: &mut Vec<u8>) {
    let WholeNumber { digits, zeros } = whole_digits(number.abs(), precision);
    let mut buffer = itoa::Buffer::new();
    let (first, rest) = buffer.format(digits).split_at(1);
    let fraction = rest.trim_end_matches('0');

    if number < 0.0 {
        out.push(b'-');
    }
    for part in [first, ".", if fraction.is_empty() { "0" } else { fraction }, "E"] {
        out.extend_from_slice(part.as_bytes());
    }
    write_long(rest.len() as i64 + i64::from(zeros), out);
}

/// Writes the number in Java's form, given the `shortest` text that reads back as it.
fn write_floating(number: f64, shortest: &str, out: &mut Vec<u8>) {
    if PLAIN.contains(&number.abs()) || number == 0.0 || number.is_nan() {
        return out.extend_from_slice(shortest.as_bytes());
    }

    if number < 0.0 {
        out.push(b'-');
    }
    if number.is_infinite() {
        out.extend_from_slice(b"Infinity");
    } else {
        write_scientific(shortest.trim_start_matches('-'), out);
    }
}

/// Rewrites `0.00012` or `1.2e-4` as `1.2E-4`. The number is above zero.
fn write_scientific(text: &str, out: &mut Vec<u8>) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    let leading_zeros = digits.clone().take_while(|&digit| digit == b'0').count();

    let mut significant = digits.skip(leading_zeros);
    out.extend(significant.next());
    out.push(b'.');

    // Trailing zeros go, but one decimal stays.
    let least_len = out.len() + 1;
    out.extend(significant);
    while out.last() == Some(&b'0') {
        out.pop();
    }
    out.resize(out.len().max(least_len), b'0');

    let point_moved_by = whole.len() as i64 - leading_zeros as i64 - 1;
    out.push(b'E');
    write_long(exponent.parse::<i64>().unwrap_or(0) + point_moved_by, out);
}

/// Java's `BigDecimal.toString`, which keeps the scale.
pub fn write_decimal(number: &BigDecimal, out: &mut Vec<u8>) {
    let (unscaled, scale) = number.as_bigint_and_scale();
    write_decimal_digits(unscaled.is_negative(), &unscaled.magnitude().to_string(), scale, out);
}

/// As `write_decimal`, for the number that has these digits, of which `scale` follow the point.
pub fn write_decimal_digits(is_negative: bool, digits: &str, scale: i64, out: &mut Vec<u8>) {
    let mut write = |parts: &[&str]| parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
    let sign = if is_negative { "-" } else { "" };
    let exponent = digits.len() as i64 - 1 - scale;

    if scale == 0 {
        write(&[sign, digits]);
    } else if scale > 0 && exponent >= 0 {
        let (whole, fraction) = digits.split_at(exponent as usize + 1);
        write(&[sign, whole, ".", fraction]);
    } else if scale > 0 && exponent >= LEAST_PLAIN_EXPONENT {
        write(&[sign, "0.", &"00000"[..(-exponent - 1) as usize], digits]);
    } else {
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        write(&[sign, first, point, rest, &format!("E{exponent:+}")]);
    }
}

/// The quotient at this scale, with a half rounded up. The divisor is not zero.
pub fn divide_decimals(dividend: &BigDecimal, divisor: &BigDecimal, scale: i64) -> BigDecimal {
    let (dividend, dividend_scale) = dividend.as_bigint_and_scale();
    let (divisor, divisor_scale) = divisor.as_bigint_and_scale();

    // One side gains zeros, so that the quotient of whole numbers has the digits of that scale.
    let shift = scale - dividend_scale + divisor_scale;
    let power_of_ten = |exponent: i64| BigInt::from(10).pow(exponent.max(0) as u32);
    let dividend = &*dividend * power_of_ten(shift);
    let divisor = &*divisor * power_of_ten(-shift);

    // Adding half the divisor first rounds a half up.
    let magnitude = (dividend.abs() * 2u8 + divisor.abs()) / (divisor.abs() * 2u8);
    BigDecimal::new(magnitude * dividend.signum() * divisor.signum(), scale)
}

/// Java's sum, whose scale is the larger of the two even when one is zero.
pub fn add_decimals(left: &BigDecimal, right: &BigDecimal) -> BigDecimal {
    let scale = left.fractional_digit_count().max(right.fractional_digit_count());
    let digits = |number: &BigDecimal| number.with_scale(scale).into_bigint_and_scale().0;
    BigDecimal::new(digits(left) + digits(right), scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written<T>(write: fn(T, &mut Vec<u8>), number: T) -> String {
        let mut text = Vec::new();
        write(number, &mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn numbers_are_written_as_the_standard_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let whole = random.i64(..) >> random.u32(..64);
            assert_eq!(written(write_long, whole), whole.to_string());
            let decimal = whole as f64 / 10f64.powi(random.i32(0..12));
            if (1e-3..1e7).contains(&decimal.abs()) {
                assert_eq!(written(write_double, decimal), format!("{decimal:?}"));
            }
        }
    }

    #[test]
    fn whole_numbers_read_back_as_themselves() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            // Round decimals are the ones that fall halfway between two doubles.
            let round: f64 =
                format!("{}e{}", random.u64(1..1000) << random.u32(..50), random.u32(7..30)).parse().unwrap();
            let any = random.f64() * 2f64.powi(random.i32(24..1024));

            for double in [round.next_down(), round, round.next_up(), any] {
                assert_eq!(written(write_double, double).parse(), Ok(double));
                assert_eq!(written(write_float, double as f32).parse(), Ok(double as f32));
            }
        }
    }
}
