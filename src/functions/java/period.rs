//! ISO 8601 durations, added as Joda-Time adds them.

use anyhow::{Context, Result};

use crate::types::DateTime;
use crate::types::calendar::MILLIS_PER_DAY;
use crate::types::iso8601::Cursor;

#[derive(Default)]
pub struct Period {
    years: i64,
    months: i64,
    days: i64,
    millis: i64,
}

impl Period {
    pub fn parse(text: &[u8]) -> Result<Period> {
        Period::read(&mut Cursor(text)).with_context(|| {
            format!("'{}' is not an ISO 8601 duration such as 'P1DT2H'", String::from_utf8_lossy(text))
        })
    }

    fn read(cursor: &mut Cursor) -> Option<Period> {
        let (mut period, mut is_time) = (Period::default(), false);
        cursor.eat(b"Pp").then_some(())?;
        while !cursor.0.is_empty() {
            is_time |= cursor.eat(b"Tt");
            let sign = if cursor.0.first() == Some(&b'-') { -1 } else { 1 };
            let count = cursor.signed_number(10)?;
            let fraction = if cursor.eat(b".,") { Some(sign * cursor.fraction(18, 1000)?) } else { None };
            match (cursor.0.split_off_first()?.to_ascii_uppercase(), is_time, fraction) {
                (b'Y', false, None) => period.years = count,
                (b'M', false, None) => period.months = count,
                (b'W', false, None) => period.days = period.days.checked_add(7 * count)?,
                (b'D', false, None) => period.days = period.days.checked_add(count)?,
                (b'H', true, None) => period.millis = period.millis.checked_add(count * 3_600_000)?,
                (b'M', true, None) => period.millis = period.millis.checked_add(count * 60_000)?,
                (b'S', true, _) => period.millis = period.millis.checked_add(count * 1000 + fraction.unwrap_or(0))?,
                _ => return None,
            }
        }
        Some(period)
    }

    /// Years, months and days keep the time on the clock; smaller units are exact.
    pub fn add_to(&self, mut moment: DateTime, sign: i64) -> Option<DateTime> {
        if (self.years, self.months, self.days) != (0, 0, 0) {
            let date = moment.date().plus_months(sign * self.years * 12)?.plus_months(sign * self.months)?;
            let midnight = date.epoch_day().checked_add(sign * self.days)?.checked_mul(MILLIS_PER_DAY)?;
            moment = DateTime::from_local(midnight.checked_add(moment.millis_of_day())?, moment.zone)?;
        }
        DateTime::new(moment.millis.checked_add(sign * self.millis)?, moment.zone)
    }
}
