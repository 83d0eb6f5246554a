//! Datetimes in ISO 8601, in the forms that Pig reads and the one that it writes.

use super::calendar::{Date, MILLIS_PER_DAY};
use super::{DateTime, Zone, number};

/// The unread part of a datetime's text.
pub struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    #[inline]
    pub fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.0.first().is_some_and(|byte| any_of.iter().any(|wanted| wanted == byte));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// From one to `most` digits.
    #[inline(always)]
    pub fn number(&mut self, most: usize) -> Option<i64> {
        if let (2, [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..]) = (most, self.0) {
            self.0 = rest;
            return Some(i64::from((tens - b'0') * 10 + (ones - b'0')));
        }
        let (mut value, mut len) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.get(len).filter(|_| len < most.min(18)) {
            value = value * 10 + i64::from(digit - b'0');
            len += 1;
        }
        self.0 = &self.0[len..];
        (len > 0).then_some(value)
    }

    #[inline(always)]
    pub fn signed_number(&mut self, most: usize) -> Option<i64> {
        let negative = self.0.first() == Some(&b'-');
        self.eat(b"+-");
        self.number(most).map(|value| if negative { -value } else { value })
    }

    /// The digits after a decimal point, as a share of `unit`.
    #[inline(always)]
    pub fn fraction(&mut self, most: usize, unit: i64) -> Option<i64> {
        let before = self.0.len();
        let digits = self.number(most)?;
        Some(match before - self.0.len() {
            3 => digits * unit / 1000,
            len => (i128::from(digits) * i128::from(unit) / 10i128.pow(len as u32)) as i64,
        })
    }

    /// `Z`, `+05`, `+0530` or `+05:30`.
    pub fn offset(&mut self) -> Option<Zone> {
        if self.eat(b"Zz") {
            return Some(Zone::UTC);
        }
        let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
        let mut seconds = 0;
        for unit in [3600, 60, 1] {
            let required = unit == 3600 || self.eat(b":");
            if self.digits_ahead() < 2 {
                if required {
                    return None;
                }
                break;
            }
            seconds += self.number(2).filter(|&part| part < 60)? * unit;
        }
        Zone::from_offset_seconds(sign * seconds)
    }

    fn date(&mut self) -> Option<Date> {
        let year = self.signed_number(9)?;
        if !self.eat(b"-") {
            return Date::new(year, 1, 1);
        }
        if self.eat(b"Ww") {
            let week = self.number(2)?;
            return Date::from_week(year, week, if self.eat(b"-") { self.number(1)? } else { 1 });
        }
        if self.digits_ahead() == 3 {
            return Date::from_ordinal(year, self.number(3)?);
        }
        let month = self.number(2)?;
        Date::new(year, month, if self.eat(b"-") { self.number(2)? } else { 1 })
    }

    fn millis_of_day(&mut self) -> Option<i64> {
        let mut millis = 0;
        for (unit, limit) in [(3_600_000, 24), (60_000, 60), (1000, 60)] {
            millis += self.number(2).filter(|&part| part < limit)? * unit;
            if self.eat(b".,") {
                return Some(millis + self.fraction(18, unit)?);
            }
            if unit == 1000 || !self.eat(b":") {
                break;
            }
        }
        Some(millis)
    }
}

/// Text without an offset is read in `default_zone`.
pub fn parse(text: &[u8], default_zone: Zone) -> Option<DateTime> {
    let mut cursor = Cursor(text);
    let mut local = cursor.date()?.epoch_day() * MILLIS_PER_DAY;
    let mut zone = default_zone;
    if cursor.eat(b"Tt ") {
        if cursor.digits_ahead() > 0 {
            local += cursor.millis_of_day()?;
        }
        if !cursor.0.is_empty() {
            zone = cursor.offset()?;
        }
    }
    DateTime::from_exact_local(local, zone).filter(|_| cursor.0.is_empty())
}

/// As SQL has it: `2020-01-31`, and with `has_time`, ` 10:05:00.25`.
pub fn write_timestamp(moment: DateTime, has_time: bool, out: &mut Vec<u8>) {
    let (date, millis) = (moment.date(), moment.millis_of_day());
    write_padded(date.year, 4, out);
    let parts = [
        (b'-', date.month),
        (b'-', date.day),
        (b' ', millis / 3_600_000),
        (b':', millis / 60_000 % 60),
        (b':', millis / 1000 % 60),
    ];
    for (sign, part) in parts.into_iter().take(if has_time { 5 } else { 2 }) {
        out.push(sign);
        write_padded(part, 2, out);
    }
    if has_time && millis % 1000 > 0 {
        out.extend(format!(".{:03}", millis % 1000).trim_end_matches('0').bytes());
    }
}

/// Writes at least `width` digits.
#[inline]
pub fn write_padded(value: i64, width: usize, out: &mut Vec<u8>) {
    if width == 2 && (0..100).contains(&value) {
        return out.extend_from_slice(&[b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]);
    }
    if value < 0 {
        out.push(b'-');
    }
    let digits = value.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1;
    out.resize(out.len() + width.saturating_sub(digits), b'0');
    number::write_long(value.abs(), out);
}

pub fn write_offset(offset_millis: i64, separator: &[u8], out: &mut Vec<u8>) {
    let seconds = offset_millis.abs() / 1000;
    out.push(if offset_millis < 0 { b'-' } else { b'+' });
    write_padded(seconds / 3600, 2, out);
    out.extend_from_slice(separator);
    write_padded(seconds / 60 % 60, 2, out);
    if seconds % 60 != 0 {
        out.extend_from_slice(separator);
        write_padded(seconds % 60, 2, out);
    }
}

pub fn write(moment: DateTime, out: &mut Vec<u8>) {
    let (date, time) = (moment.date(), moment.millis_of_day());
    write_padded(date.year, 4, out);
    for (separator, value) in [
        (b'-', date.month),
        (b'-', date.day),
        (b'T', time / 3_600_000),
        (b':', time / 60_000 % 60),
        (b':', time / 1000 % 60),
    ] {
        out.push(separator);
        write_padded(value, 2, out);
    }
    out.push(b'.');
    write_padded(time % 1000, 3, out);
    match moment.offset_millis() {
        0 => out.push(b'Z'),
        offset => write_offset(offset, b":", out),
    }
}
