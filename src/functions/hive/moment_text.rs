//! Reads dates and timestamps from text that comes with no pattern, as CAST does.

use super::zones;
use crate::types::calendar::{Date, MILLIS_PER_DAY, MILLIS_PER_HOUR, MILLIS_PER_MINUTE, MILLIS_PER_SECOND};
use crate::types::iso8601::Cursor;
use crate::types::{Zone, number};

const YEAR_DIGITS: usize = 4;
const FRACTION_DIGITS: usize = 9;

/// What a text says. The numbers are local milliseconds.
pub enum Written {
    /// `2020-1-31 10:05:00.25` or `2020-01-31T10:05`.
    Timestamp(i64),
    /// A timestamp, and then `+01:00` or ` Europe/Oslo`. Hive takes no notice of the zone. It would drop the time
    /// too after a `T`, which is a bug that is not copied.
    Zoned(i64),
    Date(i64),
    /// `10:05:00`, since midnight. Hive takes it to be today.
    Time(i64),
    /// A date, and then something that is no time in those forms.
    DateAndMore(i64),
}

/// `2020-1-31`, whatever follows it.
pub fn date(text: &[u8]) -> Option<Date> {
    read_date(&mut Cursor(number::trim(text)))
}

pub fn timestamp(text: &[u8]) -> Option<Written> {
    let text = number::trim(text);
    let mut cursor = Cursor(text);
    let Some(date) = read_date(&mut cursor) else {
        let mut cursor = Cursor(text);
        return read_time(&mut cursor, true).filter(|_| cursor.0.is_empty()).map(Written::Time);
    };

    let midnight = date.epoch_day() * MILLIS_PER_DAY;
    let Some(&separator) = cursor.0.split_off_first() else { return Some(Written::Date(midnight)) };

    let is_iso = separator == b'T';
    let time = if is_iso || separator == b' ' { read_time(&mut cursor, is_iso) } else { None };
    Some(match time {
        Some(millis) if cursor.0.is_empty() => Written::Timestamp(midnight + millis),
        Some(millis) if zone_of(cursor.0).is_some() => Written::Zoned(midnight + millis),
        _ => Written::DateAndMore(midnight),
    })
}

fn zone_of(rest: &[u8]) -> Option<Zone> {
    zones::by_id(rest.strip_prefix(b" ").unwrap_or(rest))
}

#[inline]
fn read_date(cursor: &mut Cursor) -> Option<Date> {
    let year = cursor.number(YEAR_DIGITS)?;
    let month = read_part(cursor, b"-")?;
    let day = read_part(cursor, b"-")?;

    let has_more_digits = cursor.0.first().is_some_and(u8::is_ascii_digit);
    if has_more_digits { None } else { Date::new(year, month, day) }
}

/// Gives the milliseconds since midnight.
#[inline]
fn read_time(cursor: &mut Cursor, may_lack_seconds: bool) -> Option<i64> {
    let hour = cursor.number(2)?;
    let minute = read_part(cursor, b":")?;
    let second = if may_lack_seconds && cursor.0.is_empty() { 0 } else { read_part(cursor, b":")? };
    if hour >= 24 || minute >= 60 || second >= 60 {
        return None;
    }

    let mut millis = 0;
    if cursor.eat(b".") {
        millis = cursor.fraction(FRACTION_DIGITS, MILLIS_PER_SECOND)?;
        while cursor.number(FRACTION_DIGITS).is_some() {}
    }
    Some(hour * MILLIS_PER_HOUR + minute * MILLIS_PER_MINUTE + second * MILLIS_PER_SECOND + millis)
}

/// Reads the separator, and one or two digits.
#[inline]
fn read_part(cursor: &mut Cursor, separator: &[u8]) -> Option<i64> {
    if cursor.eat(separator) { cursor.number(2) } else { None }
}
