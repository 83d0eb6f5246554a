//! A timestamp plus an interval. Both move the clock on the wall, so a day is a day also where summer time starts.

use crate::functions::registry::Builtins;
use crate::types::DateTime;
use crate::types::calendar::MILLIS_PER_DAY;

pub fn register(functions: &mut Builtins) {
    let plus_months = typed!((moment: DateTime, months: i64) -> DateTime { plus_months(moment, months) });
    functions.add_hive("plus_months", [plus_months]);

    let plus_millis = typed!((moment: DateTime, millis: i64) -> DateTime {
        moment.local_millis().checked_add(millis).and_then(|later| DateTime::from_local(later, moment.zone))
    });
    functions.add_hive("plus_millis", [plus_millis]);
}

/// A day that the later month lacks becomes its last.
fn plus_months(moment: DateTime, months: i64) -> Option<DateTime> {
    let day = moment.date().plus_months(i32::try_from(months).ok()?.into())?.epoch_day();
    DateTime::from_local(day.checked_mul(MILLIS_PER_DAY)? + moment.millis_of_day(), moment.zone)
}
