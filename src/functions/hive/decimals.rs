//! SQL's rounding and division of decimals. Each is given the precision and the scale of its result, which is null if
//! it has more digits than that.

use std::ops::RangeInclusive;

use bigdecimal::{RoundingMode, Zero};

use crate::batch::{Column, Data, Decimals, nulls_at};
use crate::functions::registry::Builtins;
use crate::functions::{Call, Overload};
use crate::types::{BigDecimal, Decimal, Type, Value, number};

/// Rounding to a scale outside these gives null, since it could fill memory with zeros.
const SCALES: RangeInclusive<i32> = -200..=200;

pub fn register(functions: &mut Builtins) {
    let parameters = |operands: &[&'static str]| {
        let operands = operands.iter().map(|&name| (name, Type::BigDecimal));
        operands.chain([("precision", Type::Int), ("scale", Type::Int)]).collect()
    };

    for (name, mode) in [
        ("decimal", RoundingMode::HalfUp),
        ("floor", RoundingMode::Floor),
        ("ceil", RoundingMode::Ceiling),
        ("truncate", RoundingMode::Down),
        ("half_even", RoundingMode::HalfEven),
    ] {
        let overload = Overload::scalar(parameters(&["x"]), Type::BigDecimal, move |call| Ok(round(call, mode)));
        functions.add_hive(name, [overload]);
    }

    let quotient = Overload::scalar(parameters(&["x", "divisor"]), Type::BigDecimal, |call| Ok(divide(call)));
    functions.add_hive("quotient", [quotient]);
}

fn round(call: &Call, mode: RoundingMode) -> Column {
    if let Data::Decimal(numbers) = &call.arguments[0].data
        && let Some(rounded) = all_small(call, numbers.iter(), |number, scale| number.rounded(scale, mode))
    {
        return rounded;
    }

    each_large(call, |row, scale| {
        let Value::BigDecimal(number) = call.arguments[0].value(row) else { return None };
        // A negative scale rounds to tens or hundreds, whose zeros are then written out.
        Some(number.with_scale_round(scale, mode).with_scale(scale.max(0)))
    })
}

fn divide(call: &mut Call) -> Column {
    let [dividends, divisors, ..] = call.arguments else { unreachable!("the binder has counted the arguments") };
    let is_zero = |row: usize| match &divisors.data {
        Data::Decimal(numbers) => numbers.get(row).digits == 0,
        _ => matches!(divisors.value(row), Value::BigDecimal(number) if number.is_zero()),
    };

    let zero_rows: Vec<usize> =
        (0..call.len).filter(|&row| is_zero(row) && !divisors.is_null(row) && !dividends.is_null(row)).collect();
    call.task.warn_of_zero_divisors(call.span, zero_rows.len());

    if let (Data::Decimal(dividends), Data::Decimal(divisors)) = (&dividends.data, &divisors.data)
        && let Some(quotients) =
            all_small(call, dividends.iter().zip(divisors.iter()), |(a, b), scale| a.over(b, scale))
    {
        return quotients.with_nulls(nulls_at(call.len, zero_rows).as_ref());
    }

    each_large(call, |row, scale| match (dividends.value(row), divisors.value(row)) {
        (Value::BigDecimal(a), Value::BigDecimal(b)) if !b.is_zero() => Some(number::divide_decimals(&a, &b, scale)),
        _ => None,
    })
}

/// The last two arguments.
fn precisions_and_scales<'a>(call: &Call<'a>) -> &'a [Column; 2] {
    call.arguments.last_chunk().expect("the binder has counted the arguments")
}

/// What `compute` gives for each row's operands and the scale. `None` unless all rows ask for the same precision and
/// scale, and all results fit in 128 bits.
#[inline(always)]
fn all_small<T>(
    call: &Call,
    operands: impl ExactSizeIterator<Item = T>,
    compute: impl Fn(T, u8) -> Option<Decimal>,
) -> Option<Column> {
    let only_value = |column: &Column| {
        let values = column.primitives::<i32>();
        let first = *values.first()?;
        values.iter().fold(true, |all, &value| all & (value == first)).then_some(first)
    };
    let [precisions, scales] = precisions_and_scales(call);
    let precision = usize::try_from(only_value(precisions)?).ok().filter(|&precision| precision > 0)?;
    let scale = u8::try_from(only_value(scales)?).ok()?;

    let mut too_long = Vec::new();
    let results = Decimals::try_collect(operands.enumerate().map(|(row, operands)| {
        let result = compute(operands, scale)?;
        if !result.fits(precision) {
            too_long.push(row);
        }
        Some(result)
    }))?;

    let results = Column::from(results).with_nulls(Column::nulls_of_any(call.arguments).as_ref());
    Some(results.with_nulls(nulls_at(call.len, too_long).as_ref()))
}

/// As `all_small`, for numbers of any size. `compute` is given the row's number.
fn each_large(call: &Call, compute: impl Fn(usize, i64) -> Option<BigDecimal>) -> Column {
    let [precisions, scales] = precisions_and_scales(call);

    let result = |row: usize| {
        let (Value::Int(precision), Value::Int(scale)) = (precisions.value(row), scales.value(row)) else {
            return None;
        };
        if !SCALES.contains(&scale) {
            return None;
        }
        compute(row, scale.into()).filter(|result| result.digits() as i64 <= precision.into())
    };
    Column::from_values((0..call.len).map(|row| result(row).map_or(Value::Null, Value::from)).collect())
}
