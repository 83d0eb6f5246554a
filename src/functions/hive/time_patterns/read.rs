//! Reads a timestamp in a pattern. All of the text must fit, and its fields must agree with one another.

use super::{FRACTION_DIGITS, Field, NANOS_PER_MILLI, Part, TimePattern, field_of_date, weekday_from_sunday};
use crate::functions::hive::zones;
use crate::types::calendar::{Date, MILLIS_PER_DAY, MILLIS_PER_HOUR, MILLIS_PER_MINUTE, MILLIS_PER_SECOND};
use crate::types::iso8601::Cursor;
use crate::types::{DateTime, Zone};

/// A year of two digits is in the century that starts here.
const CENTURY: i64 = 2000;
const MOST_DIGITS: usize = 18;

/// What a text has been found to say.
#[derive(Default)]
struct Fields {
    values: Vec<(Field, i64)>,
    zone: Option<Zone>,
}

impl TimePattern {
    /// Whether any text could fit. Hive does not make up a missing year, month or day.
    pub fn has_whole_date(&self) -> bool {
        let by_year = self.has_any(b"yu") && (self.has_any(b"D") || (self.has_any(b"ML") && self.has_any(b"d")));
        by_year || (self.has_any(b"Y") && self.has_any(b"w") && self.has_any(b"Eec"))
    }

    /// The result is in `zone`, as is a text that names none.
    pub fn read(&self, text: &[u8], zone: Zone) -> Option<DateTime> {
        let fields = self.fields_of(text)?;
        let midnight = fields.date()?.epoch_day().checked_mul(MILLIS_PER_DAY)?;
        let local_millis = midnight.checked_add(fields.millis_of_day()?)?;

        let moment = DateTime::from_local(local_millis, fields.zone.unwrap_or(zone))?;
        Some(DateTime { zone, ..moment })
    }

    fn fields_of(&self, text: &[u8]) -> Option<Fields> {
        let mut cursor = Cursor(text);
        let mut fields = Fields::default();
        // What to go back to if an optional section does not fit, for each that is open.
        let mut open = Vec::new();
        let mut at = 0;

        while let Some(&part) = self.parts.get(at) {
            at += 1;
            let fits = match part {
                Part::Literal(byte) => cursor.eat(&[byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]),
                Part::Field(field) => fields.read(field, &self.parts[at..], &mut cursor).is_some(),
                Part::StartOfOptional => {
                    open.push((cursor.0, fields.values.len(), fields.zone));
                    true
                }
                Part::EndOfOptional => open.pop().is_some(),
            };

            if !fits {
                let (rest, value_count, zone) = open.pop()?;
                cursor.0 = rest;
                fields.values.truncate(value_count);
                fields.zone = zone;
                at += rest_of_section(&self.parts[at..]);
            }
        }
        cursor.0.is_empty().then_some(fields)
    }
}

/// How many of these parts are in the optional section that is open, with its end.
fn rest_of_section(parts: &[Part]) -> usize {
    let mut depth = 1;
    let end = parts.iter().position(|part| {
        depth += i32::from(matches!(part, Part::StartOfOptional)) - i32::from(matches!(part, Part::EndOfOptional));
        depth == 0
    });
    end.map_or(parts.len(), |end| end + 1)
}

impl Fields {
    fn read(&mut self, field: Field, later: &[Part], cursor: &mut Cursor) -> Option<()> {
        if field.is_zone() {
            self.zone = Some(read_zone(field, cursor)?);
            return Some(());
        }

        let value = match field.names() {
            Some(names) => read_name(names, cursor)?,
            None => read_number(field, later, cursor)?,
        };
        self.values.push((field, value));
        Some(())
    }

    fn find(&self, letters: &[u8]) -> Option<(Field, i64)> {
        self.values.iter().copied().find(|(field, _)| letters.contains(&field.letter))
    }

    fn get(&self, letters: &[u8]) -> Option<i64> {
        Some(self.find(letters)?.1)
    }

    fn date(&self) -> Option<Date> {
        let date = self.date_by_year().or_else(|| self.date_by_week())?;

        let agrees = |&(field, value): &(Field, i64)| {
            field.letter == b'd' || field_of_date(field, date).is_none_or(|own| own == value)
        };
        self.values.iter().all(agrees).then_some(date)
    }

    /// A day up to 31 that the month lacks is its last.
    fn date_by_year(&self) -> Option<Date> {
        let is_before_christ = self.get(b"G") == Some(1);
        let year =
            self.get(b"u").or_else(|| self.get(b"y").map(|year| if is_before_christ { 1 - year } else { year }))?;

        match (self.get(b"ML"), self.get(b"d")) {
            (Some(month), Some(day @ 1..=31)) => (1..=day).rev().find_map(|day| Date::new(year, month, day)),
            (Some(_), Some(_)) => None,
            _ => Date::from_ordinal(year, self.get(b"D").filter(|&day| day <= 366)?),
        }
    }

    fn date_by_week(&self) -> Option<Date> {
        let new_year = Date::new(self.get(b"Y")?, 1, 1)?;
        let first_sunday = new_year.epoch_day() + 1 - weekday_from_sunday(new_year);
        let sunday = first_sunday + 7 * (self.get(b"w").filter(|&week| week <= 53)? - 1);

        let (field, weekday) = self.find(b"Eec")?;
        (sunday..sunday + 7).map(Date::from_epoch_day).find(|&date| field_of_date(field, date) == Some(weekday))
    }

    fn millis_of_second(&self) -> i64 {
        let nanos = match self.find(b"Sn") {
            Some((Field { letter: b'S', count }, digits)) => digits * 10i64.pow((FRACTION_DIGITS - count) as u32),
            Some((_, nanos)) => nanos,
            None => 0,
        };
        nanos / NANOS_PER_MILLI % MILLIS_PER_SECOND
    }

    /// It is midnight unless the fields say the time from the hour down. `h` needs `a` for that.
    fn millis_of_day(&self) -> Option<i64> {
        let limits = [(b'H', 0, 24), (b'k', 0, 24), (b'K', 0, 11), (b'h', 0, 12), (b'm', 0, 59), (b's', 0, 59)];
        if limits.iter().any(|&(letter, least, most)| self.get(&[letter]).is_some_and(|own| own < least || own > most))
        {
            return None;
        }

        let of_half_day = || Some(self.get(b"hK")? % 12 + 12 * (self.get(b"a")? - 1));
        let hour = self.get(b"H").or(self.get(b"k").map(|hour| hour % 24)).or_else(of_half_day);
        let (hour, minute, second) = match (hour, self.get(b"m"), self.get(b"s")) {
            (None, ..) | (_, None, Some(_)) => {
                return Some(self.get(b"A").unwrap_or(0)).filter(|&own| own < MILLIS_PER_DAY);
            }
            (Some(hour), minute, second) => (hour, minute.unwrap_or(0), second.unwrap_or(0)),
        };

        let millis =
            hour * MILLIS_PER_HOUR + minute * MILLIS_PER_MINUTE + second * MILLIS_PER_SECOND + self.millis_of_second();
        let half_agrees = self.get(b"a").is_none_or(|half| half == hour / 12 + 1);
        (millis <= MILLIS_PER_DAY && half_agrees).then_some(millis)
    }
}

/// Gives the name's place, counted from 1.
fn read_name(names: impl Iterator<Item = &'static str>, cursor: &mut Cursor) -> Option<i64> {
    let is_next = |name: &str| cursor.0.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name.as_bytes()));
    let (name, place) = names.zip(1..).find(|(name, _)| is_next(name))?;

    cursor.0 = &cursor.0[name.len()..];
    Some(place)
}

/// A field of one letter has any number of digits, but for those that the fields right after it need.
fn read_number(field: Field, later: &[Part], cursor: &mut Cursor) -> Option<i64> {
    let is_year = b"yuY".contains(&field.letter);
    let is_fixed = match field.count {
        _ if field.letter == b'S' => true,
        1 => false,
        2 => field.letter != b'D',
        3 => !is_year,
        _ => true,
    };

    let width_of = |part: &Part| match part {
        Part::Field(next) if next.is_numeric() => Some(next.count),
        _ => None,
    };
    let ahead = cursor.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let len = if is_fixed { field.count } else { ahead.checked_sub(later.iter().map_while(width_of).sum())? };
    if !(field.count..=ahead.min(MOST_DIGITS)).contains(&len) {
        return None;
    }

    let number = cursor.number(len)?;
    Some(if is_year && field.count == 2 { CENTURY + number } else { number })
}

fn read_zone(field: Field, cursor: &mut Cursor) -> Option<Zone> {
    let wants_colon = match (field.letter, field.count) {
        (b'V' | b'z' | b'O', _) | (b'Z', 4) => return zones::read(cursor),
        (b'Z', count) => count == 5,
        (_, count) => matches!(count, 3 | 5),
    };

    let before = cursor.0;
    let zone = cursor.offset()?;
    let is_in_form = match &before[..before.len() - cursor.0.len()] {
        [_] => field.letter == b'X' || (field.letter, field.count) == (b'Z', 5),
        [_, _, _] => field.letter != b'Z' && field.count == 1,
        written => written.contains(&b':') == wants_colon,
    };
    is_in_form.then_some(zone)
}
