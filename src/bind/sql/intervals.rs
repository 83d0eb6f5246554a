//! A date or a timestamp, plus or minus an INTERVAL. An interval is no value by itself.

use anyhow::{Context, Result, bail, ensure};

use super::casts::cast;
use super::operators::{arithmetic, negated};
use super::typed::Typed;
use super::types::is_moment;
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::sql::ast::TimeUnit::{self, *};
use crate::types::hive_type::HiveType::{self, BigInt, Decimal, Timestamp};

pub const ONLY_BESIDE_DATES: &str = "an interval can only be added to a date or a timestamp, or taken from one";

/// An amount of a unit, with the milliseconds of a second.
const AMOUNT: HiveType = Decimal(15, 3);

/// The unit in months, or else in milliseconds.
fn size_of(unit: TimeUnit) -> i64 {
    match unit {
        Year => 12,
        Month => 1,
        Week => 7 * size_of(Day),
        Day => 24 * size_of(Hour),
        Hour => 60 * size_of(Minute),
        Minute => 60 * size_of(Second),
        Second => 1000,
    }
}

/// As in Hive, a date stays one only if it moves by years or months.
pub fn moved(moment: Typed, is_backward: bool, amount: Typed, units: [TimeUnit; 2]) -> Result<Typed> {
    ensure!(is_moment(&moment.ty), "{ONLY_BESIDE_DATES}, and this is {}; CAST it to one", moment.ty);

    let distance = match units {
        [Year, Month] => written_distance(&amount, &[Year, Month], "1-6")?,
        [Day, Second] => written_distance(&amount, &[Day, Hour, Minute, Second], "1 02:30:00")?,
        [unit, last] if unit == last => {
            let count = cast(amount, if unit == Second { &AMOUNT } else { &BigInt })?;
            cast(arithmetic(count, Arithmetic::Multiply, Typed::bigint(size_of(unit)))?, &BigInt)?
        }
        _ => bail!("an interval has one unit, or is YEAR TO MONTH or DAY TO SECOND"),
    };
    let distance = if is_backward { negated(distance)? } else { distance };

    if matches!(units[0], Year | Month) {
        let ty = moment.ty.clone();
        return Typed::call("hive.plus_months", [moment, distance], ty);
    }
    Typed::call("hive.plus_millis", [moment, distance], Timestamp)
}

/// Reads a text that has a number for each unit, as `example` does.
fn written_distance(amount: &Typed, units: &[TimeUnit], example: &str) -> Result<Typed> {
    let read = |text: &str| {
        let unsigned = text.trim().trim_start_matches(['-', '+']);
        let numbers: Vec<f64> = unsigned.split(['-', ' ', ':']).map(|part| part.parse().ok()).collect::<Option<_>>()?;

        let total: f64 = numbers.iter().zip(units).map(|(number, &unit)| number * size_of(unit) as f64).sum();
        let sign = if text.trim().starts_with('-') { -1 } else { 1 };
        (numbers.len() == units.len() && total.is_finite()).then_some(sign * total.round() as i64)
    };

    let distance = amount.as_text().and_then(read);
    Ok(Typed::bigint(distance.with_context(|| format!("this interval must be written as in '{example}'"))?))
}
