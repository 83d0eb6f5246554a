//! The patterns of `java.time`, in American English, which Hive has where Pig has Joda-Time's.
//!
//! | letters | fields |
//! | --- | --- |
//! | `G` `y` `u` `Q` `q` | era, year of the era, year, quarter |
//! | `Y` `w` `W` `F` | the week's year, the week of the year and of the month, the day of a week that starts on the 1st |
//! | `M` `L` `d` `D` `E` `e` `c` | month, day of the month and of the year, weekday. Weeks start on Sunday |
//! | `H` `k` `K` `h` `a` | hour from 0 to 23, 1 to 24, 0 to 11 or 1 to 12; AM or PM |
//! | `m` `s` `S` `n` `A` `N` | minute, second, its fraction, its nanoseconds; the day's milliseconds and nanoseconds |
//! | `VV` `z` `O` `X` `x` `Z` | the zone's id, its abbreviation, and its offset in four forms |
//! | `[` `]` | around what a text may lack |

mod read;
mod write;

use crate::functions::Call;
use crate::functions::java::date_pattern::{ERAS, HALF_DAYS, MONTHS, WEEKDAYS};
use crate::types::calendar::Date;

const NANOS_PER_MILLI: i64 = 1_000_000;
const FRACTION_DIGITS: usize = 9;
const QUARTERS: [&str; 4] = ["Q1", "Q2", "Q3", "Q4"];
const FULL_QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];
const FULL_ERAS: [&str; 2] = ["Before Christ", "Anno Domini"];

#[derive(Clone, Copy)]
enum Part {
    Literal(u8),
    Field(Field),
    StartOfOptional,
    EndOfOptional,
}

/// A letter, written `count` times.
#[derive(Clone, Copy)]
struct Field {
    letter: u8,
    count: usize,
}

impl Field {
    fn exists(self) -> bool {
        match self.letter {
            b'a' | b'F' | b'W' => self.count == 1,
            b'd' | b'H' | b'h' | b'K' | b'k' | b'm' | b's' | b'w' => self.count <= 2,
            b'D' | b'z' => self.count <= 3,
            b'G' | b'M' | b'L' | b'E' | b'e' | b'c' | b'Q' | b'q' | b'X' | b'x' | b'Z' => self.count <= 5,
            b'S' => self.count <= FRACTION_DIGITS,
            b'y' | b'u' | b'Y' | b'n' | b'N' | b'A' => self.count <= 18,
            b'V' => self.count == 2,
            b'O' => matches!(self.count, 1 | 4),
            _ => false,
        }
    }

    fn is_zone(self) -> bool {
        b"VzOXxZ".contains(&self.letter)
    }

    /// The names of the field's values, from the first, if it is written as a name.
    fn names(self) -> Option<impl Iterator<Item = &'static str>> {
        let names: &[&str] = match (self.letter, self.count) {
            (b'G', 4) => &FULL_ERAS,
            (b'G', _) => &ERAS,
            (b'a', _) => &HALF_DAYS,
            (b'M' | b'L', 3..) => &MONTHS,
            (b'E', _) | (b'e' | b'c', 3..) => &WEEKDAYS,
            (b'Q' | b'q', 3) => &QUARTERS,
            (b'Q' | b'q', 4) => &FULL_QUARTERS,
            _ => return None,
        };
        let len = match self.count {
            ..4 => 3,
            4 => usize::MAX,
            _ => 1,
        };
        Some(names.iter().map(move |name| &name[..len.min(name.len())]))
    }

    fn is_numeric(self) -> bool {
        !self.is_zone() && self.names().is_none()
    }
}

#[derive(Default)]
pub struct TimePattern {
    parts: Vec<Part>,
}

impl TimePattern {
    /// The error completes "gave null because …".
    fn compile(mut source: &[u8]) -> Result<TimePattern, String> {
        let mut parts = Vec::new();
        let mut is_quoted = false;

        while let Some(&byte) = source.first() {
            let mut len = 1;
            match byte {
                b'\'' if source.starts_with(b"''") => {
                    parts.push(Part::Literal(byte));
                    len = 2;
                }
                b'\'' => is_quoted = !is_quoted,
                _ if is_quoted => parts.push(Part::Literal(byte)),
                b'[' => parts.push(Part::StartOfOptional),
                b']' => parts.push(Part::EndOfOptional),
                _ if byte.is_ascii_alphabetic() => {
                    len = source.iter().take_while(|&&next| next == byte).count();
                    let field = Field { letter: byte, count: len };
                    if !field.exists() {
                        let written = String::from_utf8_lossy(&source[..len]);
                        return Err(format!("its date pattern has `{written}`, which pig does not know as a field"));
                    }
                    parts.push(Part::Field(field));
                }
                _ => parts.push(Part::Literal(byte)),
            }
            source = &source[len..];
        }

        if is_quoted {
            Err("its date pattern has a quote that is not closed".into())
        } else {
            Ok(TimePattern { parts })
        }
    }

    fn has_any(&self, letters: &[u8]) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Field(field) if letters.contains(&field.letter)))
    }
}

/// Compiles patterns, and keeps the last one, since the next row most often has the same.
pub struct TimePatterns {
    source: Vec<u8>,
    last: Result<TimePattern, String>,
}

impl TimePatterns {
    pub fn new() -> TimePatterns {
        TimePatterns { source: Vec::new(), last: Ok(TimePattern::default()) }
    }

    /// `None`, with a warning, if it is no pattern.
    #[inline]
    pub fn get(&mut self, source: &[u8], call: &mut Call) -> Option<&TimePattern> {
        if self.source != source {
            self.source = source.to_vec();
            self.last = TimePattern::compile(source);
        }
        self.last.as_ref().inspect_err(|problem| call.warn(problem)).ok()
    }
}

/// Sunday is 1, and Saturday is 7.
pub fn weekday_from_sunday(date: Date) -> i64 {
    date.weekday() % 7 + 1
}

/// The week's year and number. The week of the first of January is the first, so a week is in its Saturday's year.
fn week_from_sunday(date: Date) -> (i64, i64) {
    let saturday = Date::from_epoch_day(date.epoch_day() + 7 - weekday_from_sunday(date));
    (saturday.year, (saturday.ordinal() - 1) / 7 + 1)
}

/// What the fields of the calendar show on a date. Those that are written as names count from 1.
fn field_of_date(field: Field, date: Date) -> Option<i64> {
    Some(match field.letter {
        b'G' => 1 + i64::from(date.year > 0),
        b'y' if date.year <= 0 => 1 - date.year,
        b'y' | b'u' => date.year,
        b'Y' => week_from_sunday(date).0,
        b'w' => week_from_sunday(date).1,
        b'W' => (date.day - weekday_from_sunday(date) + 6) / 7 + 1,
        b'F' => (date.day - 1) % 7 + 1,
        b'Q' | b'q' => (date.month + 2) / 3,
        b'M' | b'L' => date.month,
        b'd' => date.day,
        b'D' => date.ordinal(),
        b'e' | b'c' if field.is_numeric() => weekday_from_sunday(date),
        b'E' | b'e' | b'c' => date.weekday(),
        _ => return None,
    })
}
