//! Tells the types of fields from their text.

use crate::batch::{NullMarkers, Slot};
use crate::types::{DateTime, Type, Zone, iso8601, number};

/// Among numbers or booleans, these stand for null.
const NULL_WORDS: [&[u8]; 4] = [b"NA", b"N/A", b"null", b"\\N"];

/// Any number of this many digits is a long.
const SURE_LONG_DIGITS: usize = 18;

/// What a value's text looks like, or what all of a field's values do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Look {
    /// Empty, or a word for null.
    #[default]
    Missing,
    Boolean,
    Long,
    Double,
    /// Digits that a number would not keep, as in `09510` or an identifier of twenty digits.
    Code,
    Text,
}

impl Look {
    pub fn of(value: &[u8]) -> Look {
        // Most values are told at a glance: only `false`, `Infinity`, `NaN`, `true` and nulls are words that mean more.
        match value {
            [b'1'..=b'9', rest @ ..] if rest.len() < SURE_LONG_DIGITS && rest.iter().all(u8::is_ascii_digit) => {
                return Look::Long;
            }
            [first, ..] if first.is_ascii_alphabetic() && !b"fint".contains(&first.to_ascii_lowercase()) => {
                return Look::Text;
            }
            _ => {}
        }

        let value = number::trim(value);
        if value.is_empty() || NULL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value)) {
            return Look::Missing;
        }
        if number::parse_boolean(value).is_some() {
            return Look::Boolean;
        }

        let ([b'-' | b'+', unsigned @ ..] | unsigned) = value;
        let is_whole = !unsigned.is_empty() && unsigned.iter().all(u8::is_ascii_digit);
        // A cast also takes Java's `5d` and `0x1p3`, which in a file are more likely to be names.
        let is_decimal = || {
            let has_only_digits = unsigned.iter().all(|byte| b"0123456789.eE+-".contains(byte));
            (has_only_digits || matches!(unsigned, b"NaN" | b"Infinity")) && number::parse_double(value).is_some()
        };

        match unsigned {
            _ if !is_whole && !is_decimal() => Look::Text,
            [b'0', b'0'..=b'9', ..] => Look::Code,
            _ if !is_whole => Look::Double,
            _ if number::parse_long(value).is_some() => Look::Long,
            _ => Look::Code,
        }
    }

    /// The look of a field that has values of both looks.
    pub fn joined(self, other: Look) -> Look {
        match (self, other) {
            (Look::Missing, look) | (look, Look::Missing) => look,
            (Look::Long, Look::Double) | (Look::Double, Look::Long) => Look::Double,
            _ if self == other => self,
            _ => Look::Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Look::Long | Look::Double)
    }

    pub fn to_type(self) -> Type {
        match self {
            Look::Boolean => Type::Boolean,
            Look::Long => Type::Long,
            Look::Double => Type::Double,
            Look::Missing | Look::Code | Look::Text => Type::Chararray,
        }
    }

    pub fn of_type(ty: &Type) -> Look {
        match ty {
            Type::Boolean => Look::Boolean,
            Type::Int | Type::Long | Type::BigInteger => Look::Long,
            Type::Float | Type::Double | Type::BigDecimal => Look::Double,
            _ => Look::Text,
        }
    }
}

/// A quick way to tell that the usual value is a long, or with `may_have_point` a double. It declines some that are.
#[inline(always)]
pub fn is_plain_number(text: &[u8], slot: Slot, may_have_point: bool) -> bool {
    // The value is looked at as one word of eight bytes, which may go on past its end.
    if !(1..=8).contains(&slot.len()) {
        return false;
    }
    let Some(word) = text[slot.start()..].first_chunk::<8>() else { return false };
    let leading_digits = |word: u64| number::non_digits(word ^ number::ZEROS).trailing_zeros() as usize / 8;

    let bytes = u64::from_le_bytes(*word);
    let whole = leading_digits(bytes).min(slot.len());
    if whole == 0 || (word[0] == b'0') & (whole > 1) {
        return false;
    }
    if whole == slot.len() {
        return true;
    }

    // The shift is in two steps, since one by all 64 bits would overflow.
    let after_point = bytes >> 8 >> (8 * whole);
    may_have_point && word[whole] == b'.' && whole + 1 + leading_digits(after_point) >= slot.len()
}

/// Reads ISO 8601 that has a whole date. A cast also takes a bare year, or a week.
pub fn iso_datetime(text: &[u8], zone: Zone) -> Option<DateTime> {
    matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _, ..]).then(|| iso8601::parse(text, zone))?
}

pub fn is_iso_datetime(text: &[u8]) -> bool {
    iso_datetime(text, Zone::UTC).is_some()
}

/// Whether an ISO 8601 text has digits past the millisecond, which a datetime cannot hold.
pub fn is_finer_than_milliseconds(text: &[u8]) -> bool {
    let Some(point) = memchr::memchr(b'.', text) else { return false };
    text[point + 1..].iter().take_while(|byte| byte.is_ascii_digit()).skip(3).any(|&digit| digit != b'0')
}

/// Gathers the looks of a table's fields, a row at a time.
pub struct Inference {
    looks: Vec<Look>,
    has_rows: bool,
    markers: NullMarkers,
}

impl Inference {
    pub fn new(width: usize, markers: NullMarkers) -> Inference {
        Inference { looks: vec![Look::Missing; width], has_rows: false, markers }
    }

    pub fn add_row(&mut self, values: &[&[u8]]) {
        self.has_rows = true;
        for (look, value) in self.looks.iter_mut().zip(values) {
            if *look != Look::Text && !self.markers.contains(value) {
                *look = look.joined(Look::of(value));
            }
        }
    }

    /// A table with no rows is left untyped, so that any script can run on it.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.looks.iter().map(|look| if self.has_rows { look.to_type() } else { Type::Bytearray })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_accepts_only_what_looks_like_a_number() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..50_000 {
            let text: Vec<u8> = (0..12).map(|_| b"0011223399.-e,\xC3"[random.usize(..15)]).collect();
            let slot = Slot::new(0, random.usize(..10));
            let look = Look::of(&text[slot.range()]);

            assert!(!is_plain_number(&text, slot, false) || look == Look::Long, "{}", text.escape_ascii());
            if is_plain_number(&text, slot, true) {
                assert!(look.is_number(), "{}", text.escape_ascii());
                accepted += 1;
            }
        }
        assert!(accepted > 5000);
    }
}
