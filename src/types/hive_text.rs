//! How Hive reads the simple values of a text table, and fits a value to a type that has a size.

use bigdecimal::{RoundingMode, Zero};

use super::calendar::{Date, MILLIS_PER_DAY, MILLIS_PER_HOUR, MILLIS_PER_MINUTE, MILLIS_PER_SECOND};
use super::hive_type::HiveType;
use super::iso8601::Cursor;
use super::{BigDecimal, number};

/// The value of a partition column in the rows where it is null or empty.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

const YEAR_DIGITS: usize = 4;
const FRACTION_DIGITS: usize = 9;

/// Digits with a sign, and perhaps a fraction, which is cut off. It takes no spaces and no exponent.
pub fn whole_number(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text).ok()?;
    let Some((whole, fraction)) = text.split_once('.') else { return text.parse().ok() };
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    match whole {
        "" | "-" | "+" => (!fraction.is_empty()).then_some(0),
        _ => whole.parse().ok(),
    }
}

/// The local milliseconds at which the day of `2014-2-14` starts. What follows the day is passed over.
pub fn date(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(number::trim(text));
    let start = read_date(&mut cursor)?;
    cursor.0.first().is_none_or(|next| !next.is_ascii_digit()).then_some(start)
}

/// The local milliseconds of `2014-02-14 10:05:00.25`, which may have a `T` for its space. It takes no zone.
pub fn timestamp(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(number::trim(text));
    let mut millis = read_date(&mut cursor)?;

    for (separators, limit, unit) in
        [(" T", 24, MILLIS_PER_HOUR), (":", 60, MILLIS_PER_MINUTE), (":", 60, MILLIS_PER_SECOND)]
    {
        millis += unit * read_part(&mut cursor, separators).filter(|&count| count < limit)?;
    }
    if cursor.eat(b".") {
        millis += cursor.fraction(FRACTION_DIGITS, MILLIS_PER_SECOND)?;
    }
    cursor.0.is_empty().then_some(millis)
}

fn read_date(cursor: &mut Cursor) -> Option<i64> {
    // A year before the first has a sign, and one after 9999 has more digits.
    let year = if cursor.eat(b"-") { -read_year(cursor)? } else { read_year(cursor)? };
    let month = read_part(cursor, "-")?;
    let day = read_part(cursor, "-")?;
    Date::new(year, month, day)?.epoch_day().checked_mul(MILLIS_PER_DAY)
}

fn read_year(cursor: &mut Cursor) -> Option<i64> {
    let len_before = cursor.0.len();
    cursor.number(2 * YEAR_DIGITS).filter(|_| len_before - cursor.0.len() >= YEAR_DIGITS)
}

/// One of the `separators`, and then one or two digits.
#[inline]
fn read_part(cursor: &mut Cursor, separators: &str) -> Option<i64> {
    if cursor.eat(separators.as_bytes()) { cursor.number(2) } else { None }
}

/// The start of the text that a char or a varchar keeps. A char is held without its padding.
pub fn fitted_text<'t>(text: &'t [u8], ty: &HiveType) -> &'t [u8] {
    let &(HiveType::Varchar(len) | HiveType::Char(len)) = ty else { return text };

    let mut kept = text;
    if text.len() > len as usize {
        kept = &text[..letter_starts(text).nth(len as usize).unwrap_or(text.len())];
    }
    while let (HiveType::Char(_), [start @ .., b' ']) = (ty, kept) {
        kept = start;
    }
    kept
}

/// Writes the text, and then spaces up to this many letters.
pub fn write_padded(text: &[u8], len: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(text);
    out.resize(out.len() + (len as usize).saturating_sub(letter_starts(text).count()), b' ');
}

/// Where each letter of some UTF-8 starts.
pub fn letter_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    const CONTINUATIONS: std::ops::RangeInclusive<u8> = 0x80..=0xBF;
    (0..text.len()).filter(|&at| !CONTINUATIONS.contains(&text[at]))
}

/// The number rounded to the scale. `None` if it then has too many digits.
pub fn fitted_decimal(number: &BigDecimal, precision: u32, scale: u32) -> Option<BigDecimal> {
    // Rounding would write out every digit of a number such as 1e999999, so that is judged first.
    let whole_digits = number.digits() as i64 - number.fractional_digit_count();
    if number.is_zero() || whole_digits < -i64::from(scale) {
        return Some(BigDecimal::new(0.into(), scale.into()));
    }
    if whole_digits > precision.into() {
        return None;
    }

    let rounded = number.with_scale_round(scale.into(), RoundingMode::HalfUp);
    (rounded.digits() <= precision.into()).then_some(rounded)
}
