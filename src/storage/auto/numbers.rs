//! Numbers as they are written for people: `1,234.5`, `1.234,5`, `1 234`, `$12`, `(12)` and `12-`.

use anyhow::{Result, bail};

use crate::storage::text::advice::casts::{CURRENCY_SIGNS, is_number};
use crate::storage::text::delimited::inference::Look;

const MINUS_SIGNS: [char; 2] = ['-', '−'];

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub fn named(name: &str) -> Result<DecimalMark> {
        match name {
            "." => Ok(DecimalMark::Point),
            "," => Ok(DecimalMark::Comma),
            _ => bail!("`-decimal` takes `.` or `,`, and not '{name}'"),
        }
    }

    pub fn sign(self) -> char {
        if self == DecimalMark::Point { '.' } else { ',' }
    }

    fn thousands(self) -> char {
        if self == DecimalMark::Point { ',' } else { '.' }
    }
}

#[derive(Clone)]
pub struct NumberStyle {
    pub decimal: DecimalMark,
    /// It may stand before or after the digits. It is empty for none.
    pub currency: String,
}

impl NumberStyle {
    /// Writes the number as a cast reads it. Returns false, and writes nothing, if `text` is not one in this style.
    pub fn write_plain(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let Ok(text) = str::from_utf8(text) else { return false };
        let (is_negative, unsigned) = self.without_signs(text);

        let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let has_sound_exponent = exponent.is_empty() || exponent[1..].parse::<i32>().is_ok();
        if !has_sound_exponent || !is_number(digits, self.decimal.thousands(), self.decimal.sign()) {
            return false;
        }

        out.extend(is_negative.then_some(b'-'));
        for byte in digits.bytes() {
            if byte.is_ascii_digit() {
                out.push(byte);
            } else if char::from(byte) == self.decimal.sign() {
                out.push(b'.');
            }
        }
        out.extend_from_slice(exponent.as_bytes());
        true
    }

    /// Whether the number is negative, and its digits. The currency may be inside the sign or outside it.
    fn without_signs<'a>(&self, text: &'a str) -> (bool, &'a str) {
        let without_currency = |text: &'a str| {
            let text = text.trim();
            text.strip_prefix(&self.currency).or_else(|| text.strip_suffix(&self.currency)).unwrap_or(text).trim()
        };

        let signed = without_currency(text);
        let in_brackets = signed.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        match in_brackets.or(signed.strip_prefix(MINUS_SIGNS)).or(signed.strip_suffix('-')) {
            Some(unsigned) => (true, without_currency(unsigned)),
            None => (false, signed.strip_prefix('+').unwrap_or(signed)),
        }
    }

    /// `Long` or `Double`, if all of the values are numbers in this style.
    pub fn look_of(&self, values: &[&[u8]]) -> Option<Look> {
        let mut plain = Vec::new();
        values.iter().try_fold(Look::Missing, |look, value| {
            plain.clear();
            self.write_plain(value, &mut plain).then(|| look.joined(Look::of(&plain))).filter(|look| look.is_number())
        })
    }
}

/// The sign that the first few values have, or nothing.
pub fn currency_of(values: &[&[u8]]) -> String {
    const VALUES_SEARCHED: usize = 8;

    let texts = values.iter().take(VALUES_SEARCHED).filter_map(|value| str::from_utf8(value).ok());
    texts.flat_map(str::chars).find(|letter| CURRENCY_SIGNS.contains(letter)).map(String::from).unwrap_or_default()
}
