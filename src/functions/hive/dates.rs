//! SQL's dates and timestamps. Both are datetimes in the session's zone, and a date is the start of its day.

use super::moment_text::{self, Written};
use super::time_patterns::{TimePatterns, weekday_from_sunday};
use super::zones;
use crate::functions::Call;
use crate::functions::java::date_pattern::WEEKDAYS;
use crate::functions::registry::Builtins;
use crate::functions::typed::Text;
use crate::types::calendar::{Date, MILLIS_PER_DAY, MILLIS_PER_SECOND};
use crate::types::iso8601::write_timestamp;
use crate::types::{DateTime, Zone};

pub fn register(functions: &mut Builtins) {
    register_conversions(functions);

    functions.add_hive("days", [typed!((moment: DateTime) -> i32 { moment.date().epoch_day().try_into().ok() })]);
    functions
        .add_hive("dayofweek", [typed!((moment: DateTime) -> i32 { Some(weekday_from_sunday(moment.date()) as i32) })]);
    functions.add_hive("dayofyear", [typed!((moment: DateTime) -> i32 { Some(moment.date().ordinal() as i32) })]);

    let date = typed!((moment: DateTime) -> DateTime { start_of(moment.date(), moment.zone) });
    let date_of_text = typed!([call, out] (text: Text) -> DateTime {
        moment_text::date(text).and_then(|date| start_of(date, call.task.zone))
    });
    functions.add_hive("date", [date, date_of_text]);

    let date_add = typed!((moment: DateTime, days: i32) -> DateTime {
        let later = Date::from_epoch_day(moment.date().epoch_day() + i64::from(days));
        start_of(later, moment.zone)
    });
    functions.add_hive("date_add", [date_add]);

    let add_months = typed!((moment: DateTime, months: i32) -> DateTime {
        add_months(moment.date(), months).and_then(|date| at_time(date, moment.millis_of_day(), moment.zone))
    });
    functions.add_hive("add_months", [add_months]);

    let last_day = typed!((moment: DateTime) -> DateTime {
        last_day_of_month(moment.date()).and_then(|date| start_of(date, moment.zone))
    });
    functions.add_hive("last_day", [last_day]);

    let trunc = typed!([call, out] (moment: DateTime, unit: Text) -> DateTime {
        let first_day = first_day_of(unit, moment.date());
        if first_day.is_none() {
            call.warn("its unit is not 'YEAR', 'YYYY', 'YY', 'QUARTER', 'Q', 'MONTH', 'MON' or 'MM'");
        }
        first_day.and_then(|date| start_of(date, moment.zone))
    });
    functions.add_hive("trunc", [trunc]);

    let floor = typed!((moment: DateTime, unit_millis: i64) -> DateTime { floor(moment, unit_millis) });
    functions.add_hive("floor_time", [floor]);

    let next_day = typed!((moment: DateTime, weekday: Text) -> DateTime {
        next_day(moment.date(), weekday).and_then(|date| start_of(date, moment.zone))
    });
    functions.add_hive("next_day", [next_day]);

    let months = typed!((end: DateTime, start: DateTime) -> f64 { Some(months_between(end, start)) });
    functions.add_hive("months_between", [months]);
}

/// The functions that convert from text, to text, and between zones.
fn register_conversions(functions: &mut Builtins) {
    let from_text = typed!([call, out] (text: Text) -> DateTime { timestamp(text, call) });
    let from_pattern = typed!([call, out; let mut patterns = TimePatterns::new()] (text: Text, pattern: Text) -> DateTime {
        patterns.get(pattern, call).and_then(|pattern| {
            let moment = pattern.read(text, call.task.zone);
            if moment.is_none() && !pattern.has_whole_date() {
                call.warn("its date pattern lacks the year (`y`), the month (`M`) or the day (`d`)");
            }
            moment
        })
    });
    functions.add_hive("timestamp", [from_text, from_pattern.warning_of_date_slips()]);

    let whole_timestamp = typed!([call, out] (text: Text) -> DateTime {
        match moment_text::timestamp(text) {
            Some(Written::Timestamp(millis)) => DateTime::from_local(millis, call.task.zone),
            _ => None,
        }
    });
    functions.add_hive("whole_timestamp", [whole_timestamp]);

    let format = typed!([call, out; let mut patterns = TimePatterns::new()] (moment: DateTime, pattern: Text) -> Text {
        patterns.get(pattern, call).map(|pattern| pattern.write(moment, &mut out.data))
    });
    functions.add_hive("date_format", [format.warning_of_date_slips()]);

    for (name, has_time) in [("date_text", false), ("timestamp_text", true)] {
        functions
            .add_hive(name, [typed!((moment: DateTime) -> writes(out) { write_timestamp(moment, has_time, out) })]);
    }

    let convert_zone = typed!([call, out] (moment: DateTime, from: Text, to: Text) -> DateTime {
        convert_zone(moment, zone_or_utc(from, call), zone_or_utc(to, call))
    });
    functions.add_hive("convert_zone", [convert_zone]);
}

fn timestamp(text: &[u8], call: &mut Call) -> Option<DateTime> {
    let millis = match moment_text::timestamp(text)? {
        Written::Timestamp(millis) | Written::Zoned(millis) | Written::Date(millis) => millis,
        Written::Time(millis) => {
            let today = DateTime::new(call.task.started, call.task.zone)?.date();
            today.epoch_day() * MILLIS_PER_DAY + millis
        }
        Written::DateAndMore(millis) => {
            let problem = || "kept only the date, as Hive does where the time is not written as 10:05:00".to_owned();
            call.task.warn(call.span, problem, text, 1);
            millis
        }
    };
    DateTime::from_local(millis, call.task.zone)
}

fn zone_or_utc(name: &[u8], call: &mut Call) -> Zone {
    zones::by_name(name).unwrap_or_else(|| {
        call.task.warn(call.span, || "took a time zone that is not known as UTC, as Hive does".to_owned(), name, 1);
        Zone::UTC
    })
}

/// What clocks in the zone `to` show when those in `from` show the timestamp.
fn convert_zone(timestamp: DateTime, from: Zone, to: Zone) -> Option<DateTime> {
    let instant = DateTime::from_local(timestamp.local_millis(), from)?;
    let shown_there = DateTime { zone: to, ..instant }.local_millis();
    DateTime::from_local(shown_there, timestamp.zone)
}

fn start_of(date: Date, zone: Zone) -> Option<DateTime> {
    at_time(date, 0, zone)
}

fn at_time(date: Date, millis_of_day: i64, zone: Zone) -> Option<DateTime> {
    DateTime::from_local(date.epoch_day() * MILLIS_PER_DAY + millis_of_day, zone)
}

/// The start of the second, minute, hour, day or week. Weeks start on Monday here.
fn floor(moment: DateTime, unit_millis: i64) -> Option<DateTime> {
    const FIRST_MONDAY: i64 = 4 * MILLIS_PER_DAY;

    let local = moment.local_millis();
    DateTime::from_local(local - (local - FIRST_MONDAY).checked_rem_euclid(unit_millis)?, moment.zone)
}

/// The last day of a month gives the last day of another.
fn add_months(date: Date, months: i32) -> Option<Date> {
    let later = date.plus_months(months.into())?;
    if last_day_of_month(date) == Some(date) { last_day_of_month(later) } else { Some(later) }
}

/// The first later date on a weekday, which is named by two or three letters, or in full.
fn next_day(date: Date, weekday: &[u8]) -> Option<Date> {
    let is_named =
        |name: &&str| [&name[..2], &name[..3], name].iter().any(|own| own.as_bytes().eq_ignore_ascii_case(weekday));
    let from_monday = WEEKDAYS.iter().position(is_named)? as i64;

    Some(Date::from_epoch_day(date.epoch_day() + (from_monday - date.weekday()).rem_euclid(7) + 1))
}

fn last_day_of_month(date: Date) -> Option<Date> {
    (28..=31).rev().find_map(|day| Date::new(date.year, date.month, day))
}

/// The first day of the year, quarter or month that a date is in. `None` for any other unit.
fn first_day_of(unit: &[u8], date: Date) -> Option<Date> {
    match unit {
        b"YEAR" | b"YYYY" | b"YY" => Date::new(date.year, 1, 1),
        b"QUARTER" | b"Q" => Date::new(date.year, (date.month - 1) / 3 * 3 + 1, 1),
        b"MONTH" | b"MON" | b"MM" => Date::new(date.year, date.month, 1),
        _ => None,
    }
}

/// The months between the same day of two months, or between two last days, are whole. Otherwise they have a fraction,
/// in which a month has 31 days. The result has eight decimals.
fn months_between(end: DateTime, start: DateTime) -> f64 {
    const SECONDS_PER_DAY: i64 = 86_400;
    const SECONDS_PER_MONTH: f64 = 31.0 * SECONDS_PER_DAY as f64;

    let to = end.date();
    let from = start.date();
    let whole_months = ((to.year - from.year) * 12 + to.month - from.month) as f64;

    let is_last = |date: Date| last_day_of_month(date).is_some_and(|last| last.day == date.day);
    if to.day == from.day || (is_last(to) && is_last(from)) {
        return to_eight_decimals(whole_months);
    }

    let second_of_day = |moment: DateTime| moment.millis_of_day() / MILLIS_PER_SECOND;
    let seconds = (to.day - from.day) * SECONDS_PER_DAY + second_of_day(end) - second_of_day(start);
    to_eight_decimals(whole_months + seconds as f64 / SECONDS_PER_MONTH)
}

fn to_eight_decimals(number: f64) -> f64 {
    (number * 1e8).round() / 1e8
}
