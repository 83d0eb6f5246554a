//! Joda-Time's patterns, such as `yyyy-MM-dd`, for reading and writing datetimes in English.
//!
//! | letters | fields |
//! | --- | --- |
//! | `G` `C` `y` `Y` | era, century, year, year of the era |
//! | `x` `w` `e` `E` | the ISO week's year, the week, the weekday's number and its name |
//! | `M` `d` `D` | month, day of the month, day of the year |
//! | `H` `k` `K` `h` `a` | hour from 0 to 23, 1 to 24, 0 to 11 or 1 to 12; AM or PM |
//! | `m` `s` `S` | minute, second, fraction of the second |
//! | `z` `Z` | the zone's abbreviation; its offset, or with `ZZZ` its name |

mod read;
mod write;

use std::ops::Range;

use anyhow::{Result, ensure};
pub use read::Reading;

const FIELD_LETTERS: &[u8] = b"GCYxweEyDMdaKhHkmsSzZ";
/// The fields that are always digits. A month is too, unless it has three letters or more.
const NUMERIC_LETTERS: &[u8] = b"CxyYdhHmsSeDwkK";

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const HALF_DAYS: [&str; 2] = ["AM", "PM"];
pub const ERAS: [&str; 2] = ["BC", "AD"];

/// A name cut to three letters, as in `Jan`.
fn abbreviated(name: &str) -> &[u8] {
    &name.as_bytes()[..name.len().min(3)]
}

#[derive(Clone, Copy)]
enum Part {
    Literal(u8),
    /// A letter, written `count` times.
    Field {
        letter: u8,
        count: usize,
    },
}

impl Part {
    fn is_numeric(&self) -> bool {
        match *self {
            Part::Literal(_) => false,
            Part::Field { letter: b'M', count } => count <= 2,
            Part::Field { letter, .. } => NUMERIC_LETTERS.contains(&letter),
        }
    }
}

#[derive(Default)]
pub struct DatePattern {
    source: Vec<u8>,
    parts: Vec<Part>,
    /// Where each run of a letter stands in the source.
    pub fields: Vec<Range<usize>>,
}

impl DatePattern {
    pub fn compile(source: &[u8]) -> Result<DatePattern> {
        let mut pattern = DatePattern { source: source.to_vec(), ..DatePattern::default() };
        let mut is_quoted = false;
        let mut at = 0;

        while at < source.len() {
            let rest = &source[at..];
            let byte = rest[0];

            if rest.starts_with(b"''") {
                pattern.parts.push(Part::Literal(b'\''));
                at += 2;
            } else if byte == b'\'' {
                is_quoted = !is_quoted;
                at += 1;
            } else if is_quoted || !byte.is_ascii_alphabetic() {
                pattern.parts.push(Part::Literal(byte));
                at += 1;
            } else {
                ensure!(
                    FIELD_LETTERS.contains(&byte),
                    "`{}` means nothing in a date pattern; put plain text in quotes, as in \\'T\\'",
                    byte as char
                );
                let count = rest.iter().take_while(|&&next| next == byte).count();
                pattern.parts.push(Part::Field { letter: byte, count });
                pattern.fields.push(at..at + count);
                at += count;
            }
        }
        Ok(pattern)
    }
}

/// Compiles patterns, and keeps the last one, since the next row most often has the same.
#[derive(Default)]
pub struct DatePatterns {
    last: DatePattern,
}

impl DatePatterns {
    #[inline]
    pub fn get(&mut self, source: &[u8]) -> Result<&DatePattern> {
        if self.last.source != source {
            self.last = DatePattern::compile(source)?;
        }
        Ok(&self.last)
    }
}
