//! Writes a timestamp in a pattern.

use super::{FRACTION_DIGITS, Field, NANOS_PER_MILLI, Part, TimePattern, field_of_date};
use crate::types::DateTime;
use crate::types::calendar::{MILLIS_PER_HOUR, MILLIS_PER_MINUTE, MILLIS_PER_SECOND};
use crate::types::iso8601::{write_offset, write_padded};

impl TimePattern {
    pub fn write(&self, moment: DateTime, out: &mut Vec<u8>) {
        let date = moment.date();
        let millis_of_day = moment.millis_of_day();

        for &part in &self.parts {
            match part {
                Part::Literal(byte) => out.push(byte),
                Part::Field(field) if field.is_zone() => write_zone(field, moment, out),
                Part::Field(field) => {
                    let value = field_of_date(field, date).unwrap_or_else(|| field_of_time(field, millis_of_day));
                    write_value(field, value, out);
                }
                Part::StartOfOptional | Part::EndOfOptional => {}
            }
        }
    }
}

fn field_of_time(field: Field, millis_of_day: i64) -> i64 {
    let hour = millis_of_day / MILLIS_PER_HOUR;
    let nanos = millis_of_day % MILLIS_PER_SECOND * NANOS_PER_MILLI;

    match field.letter {
        b'a' => hour / 12 + 1,
        b'H' => hour,
        b'k' => (hour + 23) % 24 + 1,
        b'K' => hour % 12,
        b'h' => (hour + 11) % 12 + 1,
        b'm' => millis_of_day / MILLIS_PER_MINUTE % 60,
        b's' => millis_of_day / MILLIS_PER_SECOND % 60,
        b'S' => nanos / 10i64.pow((FRACTION_DIGITS - field.count) as u32),
        b'n' => nanos,
        b'A' => millis_of_day,
        // Only `N` is left.
        _ => millis_of_day * NANOS_PER_MILLI,
    }
}

fn write_value(field: Field, value: i64, out: &mut Vec<u8>) {
    if let Some(mut names) = field.names() {
        return out.extend(names.nth(value as usize - 1).unwrap_or_default().bytes());
    }

    match (field.letter, field.count) {
        (b'y' | b'u' | b'Y', 2) => write_padded(value.rem_euclid(100), 2, out),
        // A year that has more digits than letters has a sign.
        (b'y' | b'u' | b'Y', count @ 4..) if value >= 10i64.pow(count as u32) => {
            out.extend(format!("+{value}").bytes())
        }
        (b'Q' | b'q', 5) => write_padded(value, 1, out),
        (_, count) => write_padded(value, count, out),
    }
}

fn write_zone(field: Field, moment: DateTime, out: &mut Vec<u8>) {
    let offset = moment.offset_millis();
    let minutes = offset.abs() / MILLIS_PER_MINUTE % 60;
    let sign = if offset < 0 { '-' } else { '+' };
    let hours = offset.abs() / MILLIS_PER_HOUR;

    match (field.letter, field.count) {
        (b'V', _) if let Some(id) = moment.zone.name() => out.extend(id.bytes()),
        (b'z', _) if let Some(name) = moment.zone.abbreviation(moment.millis) => out.extend(name.bytes()),
        (b'X', _) | (b'Z', 5) if offset == 0 => out.push(b'Z'),
        (b'O', _) | (b'Z', 4) if offset == 0 => out.extend(b"GMT"),
        (b'O', 1) if minutes == 0 => out.extend(format!("GMT{sign}{hours}").bytes()),
        (b'O', 1) => out.extend(format!("GMT{sign}{hours}:{minutes:02}").bytes()),
        (b'O' | b'Z', 4) => out.extend(format!("GMT{sign}{hours:02}:{minutes:02}").bytes()),
        (b'X' | b'x', 1) if minutes == 0 => out.extend(format!("{sign}{hours:02}").bytes()),
        (b'X' | b'x', 1 | 2 | 4) | (b'Z', ..4) => write_offset(offset, b"", out),
        _ => write_offset(offset, b":", out),
    }
}
