//! Tells the pattern of a field's dates.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::functions::DatePattern;
use crate::storage::text::delimited::inference::iso_datetime;
use crate::types::{DateTime, Zone};

/// What settles how a date of three numbers is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The year comes first, or the month has a name.
    Plain,
    DayFirst,
    MonthFirst,
    /// The year has two digits, so that any of the numbers could be it, in any century.
    Unknown,
}

/// Stands for ISO 8601 in place of a pattern.
pub const ISO: &str = "iso";

const DATES: [(&str, Order); 21] = [
    ("yyyy-MM-dd", Order::Plain),
    ("yyyy/MM/dd", Order::Plain),
    ("yyyy.MM.dd", Order::Plain),
    // Nobody who writes points puts the month first.
    ("dd.MM.yyyy", Order::Plain),
    ("dd/MM/yyyy", Order::DayFirst),
    ("MM/dd/yyyy", Order::MonthFirst),
    ("dd-MM-yyyy", Order::DayFirst),
    ("MM-dd-yyyy", Order::MonthFirst),
    ("d MMM yyyy", Order::Plain),
    ("d-MMM-yyyy", Order::Plain),
    ("d/MMM/yyyy", Order::Plain),
    ("MMM d, yyyy", Order::Plain),
    ("MMM d yyyy", Order::Plain),
    ("EEE, d MMM yyyy", Order::Plain),
    ("EEE, MMM d, yyyy", Order::Plain),
    ("MM/dd/yy", Order::Unknown),
    ("dd/MM/yy", Order::Unknown),
    ("dd-MM-yy", Order::Unknown),
    ("dd.MM.yy", Order::Unknown),
    ("d-MMM-yy", Order::Unknown),
    ("d MMM yy", Order::Unknown),
];
const TIMES: [&str; 8] =
    ["", " HH:mm", " HH:mm:ss", " HH:mm:ss.SSS", " h:mm a", " h:mm:ss a", " HH:mm:ss Z", ":HH:mm:ss Z"];
/// Other names of zones, such as CST, stand for several.
const UNIVERSAL_TIME: &str = " HH:mm:ss z";
const LENGTHS: std::ops::RangeInclusive<usize> = 6..=40;
/// In milliseconds. Earlier dates are refused, since `yyyy` would take a year of two digits as it stands.
const YEAR_1000: i64 = -30_610_224_000_000;

pub struct Candidate {
    pub pattern: String,
    pub order: Order,
}

/// Reads datetimes in a pattern, or else in ISO 8601.
#[derive(Default)]
pub struct DateReader {
    pattern: Option<DatePattern>,
    now: i64,
}

impl DateReader {
    pub fn of_pattern(pattern: &str) -> Result<DateReader> {
        if pattern == ISO {
            return Ok(DateReader::default());
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64);
        Ok(DateReader { pattern: Some(DatePattern::compile(pattern.as_bytes())?), now })
    }

    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    pub fn read(&self, text: &[u8], zone: Zone) -> Option<DateTime> {
        match &self.pattern {
            Some(pattern) => pattern.try_parse(text, zone, self.now).filter(|moment| moment.millis >= YEAR_1000),
            None => iso_datetime(text, zone),
        }
    }

    pub fn reads_all(&self, values: &[&[u8]]) -> bool {
        values.iter().all(|value| self.read(value, Zone::UTC).is_some())
    }
}

/// Whether it starts with three numbers that have one mark between them, or is a date with a month's name.
pub fn may_be_date(text: &[u8]) -> bool {
    let is_short_number = |word: &[u8]| (1..=4).contains(&word.len()) && word.iter().all(u8::is_ascii_digit);
    let date = text.split(|byte| b" T".contains(byte)).next().unwrap_or_default();
    let has_three_numbers = |mark: &u8| {
        let words = || date.split(|byte| byte == mark);
        words().count() == 3 && words().all(is_short_number)
    };

    let words = text.split(|byte| !byte.is_ascii_alphanumeric());
    let has_day_and_year = words.filter(|word| is_short_number(word)).count() >= 2;
    b"-/.".iter().any(has_three_numbers)
        || has_day_and_year && text.iter().any(u8::is_ascii_alphabetic) && !candidates(&[text]).is_empty()
}

/// The usual patterns that fit all of the values.
pub fn candidates(values: &[&[u8]]) -> Vec<Candidate> {
    let Some(first) = values.first() else { return Vec::new() };
    if !LENGTHS.contains(&first.len()) || first.iter().filter(|byte| byte.is_ascii_digit()).count() < 3 {
        return Vec::new();
    }

    let is_universal = first.ends_with(b"UTC") || first.ends_with(b"GMT");
    let has_time = first.contains(&b':');
    let times =
        TIMES.into_iter().chain(is_universal.then_some(UNIVERSAL_TIME)).filter(|time| time.is_empty() != has_time);

    let all = times.flat_map(|time| DATES.map(|(date, order)| Candidate { pattern: format!("{date}{time}"), order }));
    let fits =
        |candidate: &Candidate| DateReader::of_pattern(&candidate.pattern).is_ok_and(|reader| reader.reads_all(values));
    let mut fitting: Vec<Candidate> = all.filter(fits).collect();

    // `yy` takes four digits too.
    if fitting.iter().any(|candidate| candidate.order != Order::Unknown) {
        fitting.retain(|candidate| candidate.order != Order::Unknown);
    }
    fitting
}
