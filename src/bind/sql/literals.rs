//! The types of numbers as they are written.

use anyhow::{Context, Result};
use bigdecimal::RoundingMode;

use super::typed::Typed;
use crate::expr::Expr;
use crate::types::hive_type::{HiveType, MAX_PRECISION};
use crate::types::{Value, number};

const MISFIT: &str = "this number does not fit its type";

/// Without a suffix, a number is the first of int, bigint, decimal and double that holds it, or with an exponent a
/// double.
pub fn number(written: &str) -> Result<Typed> {
    let written = written.to_lowercase();
    let (digits, suffix) = written.split_at(written.trim_end_matches(char::is_alphabetic).len());

    Ok(match suffix {
        "y" => Typed::int(digits.parse::<i8>().ok().context(MISFIT)?.into()).with_type(HiveType::TinyInt),
        "s" => Typed::int(digits.parse::<i16>().ok().context(MISFIT)?.into()).with_type(HiveType::SmallInt),
        "l" => Typed::bigint(digits.parse().ok().context(MISFIT)?),
        "bd" => decimal(digits)?.unwrap_or_else(|| Typed::null().with_type(HiveType::Decimal(1, 0))),
        _ if suffix == "d" || digits.contains('e') => double(digits)?,
        _ if let Ok(number) = digits.parse() => Typed::int(number),
        _ if let Ok(number) = digits.parse() => Typed::bigint(number),
        _ if let Some(number) = decimal(digits)? => number,
        _ => double(digits)?,
    })
}

fn double(digits: &str) -> Result<Typed> {
    let number = digits.parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.context("this is too large for a double")?;
    Ok(Typed::new(Expr::constant(Value::Double(number)), HiveType::Double))
}

/// `None` if it has too many digits before the point. Too many after it are rounded.
fn decimal(digits: &str) -> Result<Option<Typed>> {
    let most_digits = i64::from(MAX_PRECISION);
    let value = number::parse_big_decimal(digits.as_bytes()).context(MISFIT)?;
    let whole_digits = (value.digits() as i64 - value.fractional_digit_count()).max(0);
    if whole_digits > most_digits {
        return Ok(None);
    }

    // Zeros at the end of the fraction are dropped, so 1.50 is a decimal(2,1) and 100.0 a decimal(3,0).
    let value = value.with_scale_round(most_digits - whole_digits, RoundingMode::HalfUp).normalized();
    let scale = value.fractional_digit_count().max(0);
    let value = value.with_scale(scale);

    let precision = (value.digits() as i64).max(scale);
    let ty = HiveType::Decimal(precision as u32, scale as u32);
    Ok((precision <= most_digits).then(|| Typed::new(Expr::constant(value.into()), ty)))
}
