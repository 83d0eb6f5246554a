//! Reads a datetime from text in a pattern.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};

use super::{DatePattern, ERAS, HALF_DAYS, MONTHS, Part, WEEKDAYS, abbreviated};
use crate::types::calendar::{Date, MILLIS_PER_DAY, MILLIS_PER_HOUR, MILLIS_PER_MINUTE, MILLIS_PER_SECOND};
use crate::types::iso8601::Cursor;
use crate::types::{DateTime, Zone};

const MAX_YEAR_DIGITS: usize = 9;
/// A year of two digits is in the century that started this many years ago.
const TWO_DIGIT_YEARS_BACK: i64 = 80;
/// The year of a text that has no date.
const EPOCH_YEAR: i64 = 1970;
/// The year of a text that has a day but no year, so that February 29 exists.
const LEAP_YEAR: i64 = 2000;

/// The abbreviations that Joda-Time reads, and their zones.
const ZONE_NAMES: [(&str, &str); 11] = [
    ("UTC", "UTC"),
    ("GMT", "UTC"),
    ("UT", "UTC"),
    ("EST", "America/New_York"),
    ("EDT", "America/New_York"),
    ("CST", "America/Chicago"),
    ("CDT", "America/Chicago"),
    ("MST", "America/Denver"),
    ("MDT", "America/Denver"),
    ("PST", "America/Los_Angeles"),
    ("PDT", "America/Los_Angeles"),
];

/// How a text is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// The pattern must cover all of the text.
    Whole,
    /// As `Whole`, and the result has the offset that the text has.
    KeepingOffset,
    /// More text may follow, as `SimpleDateFormat` allows.
    Prefix,
}

impl DatePattern {
    /// Reads the whole text. The result is in `zone`, unless the text names one. `now` places two-digit years.
    pub fn parse(&self, text: &[u8], zone: Zone, now: i64) -> Result<DateTime> {
        self.parse_as(Reading::Whole, text, zone, now)
    }

    /// As `parse`, where nobody asks why a text does not fit.
    pub fn try_parse(&self, text: &[u8], zone: Zone, now: i64) -> Option<DateTime> {
        let found = self.read_fields(Reading::Whole, text, now)?;
        found.moment(found.local_millis()?, found.zone.unwrap_or(zone))
    }

    /// As `parse`, with a choice of how to read.
    pub fn parse_as(&self, reading: Reading, text: &[u8], default_zone: Zone, now: i64) -> Result<DateTime> {
        let shown = String::from_utf8_lossy;
        let misfit = || format!("'{}' is not a datetime in the pattern '{}'", shown(text), shown(&self.source));

        let found = self.read_fields(reading, text, now).with_context(misfit)?;
        let local_millis = found.local_millis().with_context(misfit)?;

        let zone = match (found.zone, found.offset) {
            (Some(named), _) => named,
            (None, Some(offset)) if reading == Reading::KeepingOffset => offset,
            _ => default_zone,
        };
        found.moment(local_millis, zone).with_context(|| format!("clocks in that time zone skip '{}'", shown(text)))
    }

    /// `None` if the text does not fit the pattern.
    #[inline(always)]
    fn read_fields(&self, reading: Reading, text: &[u8], now: i64) -> Option<Found> {
        let mut cursor = Cursor(text);
        let mut found = Found::default();

        for (at, &part) in self.parts.iter().enumerate() {
            match part {
                Part::Literal(byte) => {
                    let next = *cursor.0.split_off_first()?;
                    if next != byte && !next.eq_ignore_ascii_case(&byte) {
                        return None;
                    }
                }
                Part::Field { letter: letter @ (b'y' | b'Y' | b'x'), count } => {
                    let is_number_next = self.parts.get(at + 1).is_some_and(Part::is_numeric);
                    let year = read_year(&mut cursor, count, is_number_next, now)?;
                    if letter == b'x' {
                        found.week_year = Some(year);
                    } else {
                        found.year = Some(year);
                    }
                }
                Part::Field { letter, count } => found.read_field(letter, count, &mut cursor)?,
            }
        }

        let is_complete = cursor.0.is_empty() || reading == Reading::Prefix;
        is_complete.then_some(found)
    }
}

/// The fields found in a text.
#[derive(Default)]
struct Found {
    year: Option<i64>,
    week_year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    week: Option<i64>,
    weekday: Option<i64>,
    is_before_christ: bool,
    hour: i64,
    is_afternoon: bool,
    millis_of_hour: i64,
    offset: Option<Zone>,
    zone: Option<Zone>,
}

impl Found {
    /// Reads any field but a year. `None` if the text does not have it next.
    #[inline(always)]
    fn read_field(&mut self, letter: u8, count: usize, cursor: &mut Cursor) -> Option<()> {
        match letter {
            b'M' if count <= 2 => self.month = Some(read_number(cursor, 2, 1..=12)?),
            b'd' => self.day = Some(read_number(cursor, 2, 1..=31)?),
            b'w' => self.week = Some(read_number(cursor, 2, 1..=53)?),
            b'e' => self.weekday = Some(read_number(cursor, 1, 1..=7)?),
            b'D' => self.day_of_year = Some(cursor.number(3)?),
            b'C' => self.year = Some(cursor.number(count)? * 100 + self.year.unwrap_or(EPOCH_YEAR) % 100),

            b'H' => self.hour = read_number(cursor, 2, 0..=23)?,
            b'k' => self.hour = read_number(cursor, 2, 1..=24)? % 24,
            b'h' => self.hour = read_number(cursor, 2, 1..=12)? % 12,
            b'K' => self.hour = read_number(cursor, 2, 0..=11)?,
            b'm' => self.millis_of_hour += read_number(cursor, 2, 0..=59)? * MILLIS_PER_MINUTE,
            b's' => self.millis_of_hour += read_number(cursor, 2, 0..=59)? * MILLIS_PER_SECOND,
            b'S' => self.millis_of_hour += cursor.fraction(count, MILLIS_PER_SECOND)?,

            b'M' => self.month = Some(read_name(cursor, &MONTHS)? as i64 + 1),
            b'E' => self.weekday = Some(read_name(cursor, &WEEKDAYS)? as i64 + 1),
            b'a' => self.is_afternoon = read_name(cursor, &HALF_DAYS)? == 1,
            b'G' => self.is_before_christ = read_name(cursor, &ERAS)? == 0,

            b'Z' if count <= 2 => self.offset = Some(cursor.offset()?),
            b'Z' => self.zone = Some(read_zone_name(cursor)?),
            // Only `z` is left.
            _ => {
                let at = read_name(cursor, &ZONE_NAMES.map(|(abbreviation, _)| abbreviation))?;
                let (_, zone) = ZONE_NAMES[at];
                self.zone = Zone::parse(zone.as_bytes());
            }
        }
        Some(())
    }

    /// `None` if clocks skip that time.
    fn moment(&self, local_millis: i64, zone: Zone) -> Option<DateTime> {
        Some(DateTime { zone, ..DateTime::from_exact_local(local_millis, self.offset.unwrap_or(zone))? })
    }

    /// The time that the fields show, as milliseconds since 1970 on a local clock. `None` if there is no such date.
    #[inline(always)]
    fn local_millis(&self) -> Option<i64> {
        let date = self.date()?;
        // A weekday moves the date within its week.
        let day = date.epoch_day() + self.weekday.map_or(0, |weekday| weekday - date.weekday());

        let hour = if self.is_afternoon && self.hour < 12 { self.hour + 12 } else { self.hour };
        Some(day * MILLIS_PER_DAY + hour * MILLIS_PER_HOUR + self.millis_of_hour)
    }

    /// The date that the week gives, or else the day of the year, or else the month and the day.
    #[inline(always)]
    fn date(&self) -> Option<Date> {
        let has_day = self.month.or(self.day).or(self.day_of_year).or(self.week).or(self.weekday).is_some();
        let default_year = if has_day { LEAP_YEAR } else { EPOCH_YEAR };
        let year_of_era = self.year.or(self.week_year).unwrap_or(default_year);
        let year = if self.is_before_christ { 1 - year_of_era } else { year_of_era };

        match (self.week, self.day_of_year) {
            (Some(week), _) => Date::from_week(self.week_year.unwrap_or(year), week, 1),
            (None, Some(day)) => Date::from_ordinal(year, day),
            (None, None) => Date::new(year, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        }
    }
}

#[inline(always)]
fn read_number(cursor: &mut Cursor, most_digits: usize, allowed: RangeInclusive<i64>) -> Option<i64> {
    cursor.number(most_digits).filter(|number| allowed.contains(number))
}

/// Reads a year whose letter is written `count` times. That limits its digits only if a number follows at once, as in
/// `yyyyMMdd`.
#[inline(always)]
fn read_year(cursor: &mut Cursor, count: usize, is_number_next: bool, now: i64) -> Option<i64> {
    let len_before = cursor.0.len();
    let year = cursor.signed_number(if is_number_next { count } else { MAX_YEAR_DIGITS })?;

    let has_two_digits = count == 2 && len_before - cursor.0.len() == 2;
    if !has_two_digits {
        return Some(year);
    }

    let earliest = DateTime { millis: now, zone: Zone::UTC }.date().year - TWO_DIGIT_YEARS_BACK;
    Some(earliest + (year - earliest).rem_euclid(100))
}

/// Reads a name such as `Europe/Oslo`.
fn read_zone_name(cursor: &mut Cursor) -> Option<Zone> {
    let len = cursor.0.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte)).count();
    Zone::parse(cursor.0.split_off(..len)?)
}

/// Reads one of `names`, whole or cut to three letters, in any case. Returns its place among them.
fn read_name(cursor: &mut Cursor, names: &[&str]) -> Option<usize> {
    for (at, name) in names.iter().enumerate() {
        for form in [name.as_bytes(), abbreviated(name)] {
            if let Some((next, rest)) = cursor.0.split_at_checked(form.len())
                && next.eq_ignore_ascii_case(form)
            {
                cursor.0 = rest;
                return Some(at);
            }
        }
    }
    None
}
