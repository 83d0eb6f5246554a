//! `mask` and its kin, which hide letters and digits by their kinds.

use crate::functions::registry::Builtins;
use crate::functions::typed::Text;
use crate::types::DateTime;
use crate::types::calendar::{Date, MILLIS_PER_DAY};

/// As a substitute, it leaves the letters of its kind as they are.
const UNMASKED: &[u8] = b"-1";

pub fn register(functions: &mut Builtins) {
    for (name, from_end, hides_counted) in [
        ("mask_first", false, true),
        ("mask_last", true, true),
        ("show_first", false, false),
        ("show_last", true, false),
    ] {
        let masked = typed!((text: Text, count: i32, upper: Text, lower: Text, digit: Text, other: Text) -> writes(out) {
            let text = String::from_utf8_lossy(text);
            let len = text.chars().count();

            for (at, letter) in text.chars().enumerate() {
                let place = if from_end { len - 1 - at } else { at };
                let is_hidden = (place < count.max(0) as usize) == hides_counted;
                let shown = if is_hidden { substitute(letter, [upper, lower, digit, other]) } else { letter };
                out.extend(shown.encode_utf8(&mut [0; 4]).bytes());
            }
        });
        functions.add_hive(name, [masked]);
    }

    let masked_date = typed!((moment: DateTime, day: i32, month: i32, year: i32) -> DateTime {
        let date = masked_date(moment.date(), [day, month, year].map(i64::from));
        date.and_then(|date| DateTime::from_local(date.epoch_day() * MILLIS_PER_DAY, moment.zone))
    });
    functions.add_hive("mask_date", [masked_date]);
}

fn substitute(letter: char, [upper, lower, digit, other]: [&[u8]; 4]) -> char {
    let written = match letter {
        _ if letter.is_uppercase() => upper,
        _ if letter.is_lowercase() => lower,
        _ if letter.is_numeric() => digit,
        _ => other,
    };
    if written == UNMASKED { letter } else { String::from_utf8_lossy(written).chars().next().unwrap_or(letter) }
}

/// -1 leaves a part as it is. The month counts from 0, and a day or a month that cannot be is the first.
fn masked_date(date: Date, [day, month, year]: [i64; 3]) -> Option<Date> {
    let day = match day {
        -1 => date.day,
        1..=31 => day,
        _ => 1,
    };
    let month = match month {
        -1 => date.month,
        0..=11 => month + 1,
        _ => 1,
    };
    Date::new(if year == -1 { date.year } else { year }, month, day)
}
