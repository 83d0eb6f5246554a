//! The Gregorian calendar over Joda-Time's range of years, which is far wider than jiff's.

pub const MILLIS_PER_DAY: i64 = 86_400_000;
pub const MAX_YEAR: i64 = 292_000_000;
const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01, where an era starts, to 1970-01-01.
const EPOCH_IN_ERA: i64 = 719_468;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    pub fn new(year: i64, month: i64, day: i64) -> Option<Date> {
        (year.abs() <= MAX_YEAR && (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day))
            .then_some(Date { year, month, day })
    }

    pub fn from_epoch_day(days: i64) -> Date {
        let (era, day) =
            ((days + EPOCH_IN_ERA).div_euclid(DAYS_PER_ERA), (days + EPOCH_IN_ERA).rem_euclid(DAYS_PER_ERA));
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let since_march = day - (365 * year + year / 4 - year / 100);
        let months = (5 * since_march + 2) / 153;
        let month = (months + 2) % 12 + 1;
        Date { year: era * 400 + year + i64::from(month <= 2), month, day: since_march - (153 * months + 2) / 5 + 1 }
    }

    pub fn from_ordinal(year: i64, day: i64) -> Option<Date> {
        Some(Date::from_epoch_day(Date::new(year, 1, 1)?.epoch_day() + day - 1)).filter(|date| date.year == year)
    }

    pub fn from_week(week_year: i64, week: i64, weekday: i64) -> Option<Date> {
        let in_first_week = Date::new(week_year, 1, 4)?;
        let date = Date::from_epoch_day(in_first_week.epoch_day() - in_first_week.weekday() + (week - 1) * 7 + weekday);
        (date.week() == (week_year, week) && date.weekday() == weekday).then_some(date)
    }

    pub fn epoch_day(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        let since_march = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        era * DAYS_PER_ERA + year * 365 + year / 4 - year / 100 + since_march - EPOCH_IN_ERA
    }

    /// Monday is 1.
    pub fn weekday(self) -> i64 {
        (self.epoch_day() + 3).rem_euclid(7) + 1
    }

    pub fn ordinal(self) -> i64 {
        self.epoch_day() - Date { month: 1, day: 1, ..self }.epoch_day() + 1
    }

    /// The ISO week's year and number.
    pub fn week(self) -> (i64, i64) {
        let thursday = Date::from_epoch_day(self.epoch_day() - self.weekday() + 4);
        (thursday.year, (thursday.ordinal() - 1) / 7 + 1)
    }

    /// A day past the end of the new month becomes its last.
    pub fn plus_months(self, months: i64) -> Option<Date> {
        let months = (self.year * 12 + self.month - 1).checked_add(months)?;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        Date::new(year, month, self.day.min(days_in_month(year, month)))
    }
}

fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
