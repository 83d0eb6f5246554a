//! COUNT, SUM, AVG, MIN and MAX.

use std::cmp::Ordering;
use std::num::NonZeroU64;

use anyhow::Result;
use bigdecimal::RoundingMode;

use super::accumulators::{Count, Derived, ExtremeText, Fold, ValueFold};
use super::collections::{BAG, bag_of_one};
use super::decimal_fold::DecimalFold;
use super::exact::ExactSum;
use super::long_sum::LongSum;
use super::registry::Builtins;
use super::{Accumulator, Aggregate, Kernel, Overload, Reads, Signature};
use crate::batch::{Column, Data, Primitive};
use crate::types::{BigDecimal, Decimal, Field, Type, Value, Zone, cast, number};

/// Makes an aggregate's accumulator for one call.
pub type Start = fn(&Signature) -> Result<Box<dyn Accumulator>>;

/// An aggregate of any bag.
pub fn over_bag(reads: Reads, returns: Type, start: Start) -> Overload {
    let aggregate = Aggregate { reads, start: std::sync::Arc::new(start), fails_on_null_bag: false };
    Overload::new(vec![("bag", BAG)], returns, Kernel::Aggregate(aggregate))
}

/// An aggregate of a bag whose tuples have one field, of the type `values`.
pub fn over_values(values: &Type, returns: Type, start: Start) -> Overload {
    let parameters = vec![("values", bag_of_one(Field::unnamed(values.clone())))];
    Overload { parameters, ..over_bag(Reads::FirstField, returns, start) }
}

/// The number of tuples in a bag, whatever they hold.
pub fn bag_size() -> Overload {
    over_bag(Reads::Nothing, Type::Long, |_| Ok(Box::<Count>::default()))
}

/// Each list of overloads starts with doubles, since a bytearray takes the first, and Pig adds it up as a double.
pub fn register(builtins: &mut Builtins) {
    let count = over_bag(Reads::Presence, Type::Long, |_| Ok(Box::<Count>::default()));
    builtins.add("COUNT", "The number of tuples whose first field is not null.", [count]);
    builtins.add("COUNT_STAR", "The number of tuples.", [bag_size()]);

    builtins.add_with_variants("SUM", "The total of the values that are not null; null if there are none.", sums());
    builtins.add_with_variants("AVG", "The mean of the values that are not null; null if there are none.", averages());
    builtins.add_with_variants("MIN", "The least value that is not null.", extremes::<false>());
    builtins.add_with_variants("MAX", "The greatest value that is not null.", extremes::<true>());

    super::quantiles::register(builtins);
    super::variance::register(builtins);
}

/// An overload for one type of values, with the name that Pig has for it.
fn variant(name: &str, values: Type, returns: Type, start: Start) -> (String, Overload) {
    (name.to_owned(), over_values(&values, returns, start))
}

fn sums() -> Vec<(String, Overload)> {
    vec![
        variant("DoubleSum", Type::Double, Type::Double, |_| Ok(double_sum::<f64>())),
        variant("IntSum", Type::Int, Type::Long, |_| Ok(long_sum::<i32>())),
        variant("LongSum", Type::Long, Type::Long, |_| Ok(long_sum::<i64>())),
        variant("FloatSum", Type::Float, Type::Double, |_| Ok(double_sum::<f32>())),
        variant("BigIntegerSum", Type::BigInteger, Type::BigInteger, |_| Ok(big_sum())),
        variant("BigDecimalSum", Type::BigDecimal, Type::BigDecimal, |_| Ok(decimal_sum())),
    ]
}

fn averages() -> Vec<(String, Overload)> {
    vec![
        variant("DoubleAvg", Type::Double, Type::Double, |_| Ok(average(double_sum::<f64>()))),
        variant("IntAvg", Type::Int, Type::Double, |_| Ok(average(long_sum::<i32>()))),
        variant("LongAvg", Type::Long, Type::Double, |_| Ok(average(long_sum::<i64>()))),
        variant("FloatAvg", Type::Float, Type::Double, |_| Ok(average(double_sum::<f32>()))),
        variant("BigIntegerAvg", Type::BigInteger, Type::BigDecimal, |_| Ok(average(big_sum()))),
        variant("BigDecimalAvg", Type::BigDecimal, Type::BigDecimal, |_| Ok(average(decimal_sum()))),
    ]
}

fn long_sum<In: Primitive + Into<i64>>() -> Box<dyn Accumulator> {
    Box::<LongSum<In>>::default()
}

fn double_sum<In: Primitive + Into<f64>>() -> Box<dyn Accumulator> {
    let mut sum = Fold::<In, f64, _>::boxed(0.0, |total, value| total + value);
    sum.exact = Some(ExactSum::<In>::boxed);
    sum
}

fn big_sum() -> Box<dyn Accumulator> {
    ValueFold::boxed(add_big)
}

fn decimal_sum() -> Box<dyn Accumulator> {
    DecimalFold::boxed(Decimal::plus, add_big)
}

/// Adds two bigintegers, or else takes both numbers as bigdecimals.
pub fn add_big(total: Value, value: Value) -> Value {
    match (total, value) {
        (Value::BigInteger(total), Value::BigInteger(value)) => (*total + *value).into(),
        (total, value) => number::add_decimals(&to_decimal(&total), &to_decimal(&value)).into(),
    }
}

/// A number as a bigdecimal. Anything else gives zero.
fn to_decimal(value: &Value) -> BigDecimal {
    match cast::to_scalar(value, &Type::BigDecimal, Zone::UTC) {
        Some(Value::BigDecimal(number)) => *number,
        _ => BigDecimal::default(),
    }
}

fn average(sum: Box<dyn Accumulator>) -> Box<dyn Accumulator> {
    Derived::boxed(vec![sum, Box::<Count>::default()], |parts| means(&parts[0], &parts[1].primitives::<i64>()))
}

/// Divides each total by its count. A null total gives null.
fn means(totals: &Column, counts: &[i64]) -> Column {
    let means: Vec<f64> = match &totals.data {
        Data::Long(totals) => totals.iter().zip(counts).map(|(&total, &count)| total as f64 / count as f64).collect(),
        Data::Double(totals) => totals.iter().zip(counts).map(|(&total, &count)| total / count as f64).collect(),
        _ => {
            let means = totals.values().zip(counts).map(|(total, &count)| mean(total, count));
            return Column::from_values(means.collect());
        }
    };
    Column::from(means).with_nulls(totals.nulls.as_ref())
}

/// Divides a total by its count. That gives a double for a long or a double, and a bigdecimal for a big number.
pub fn mean(total: Value, count: i64) -> Value {
    match total {
        Value::Null => Value::Null,
        Value::Long(total) => Value::Double(total as f64 / count as f64),
        Value::Double(total) => Value::Double(total / count as f64),
        big => decimal_mean(&to_decimal(&big), count).into(),
    }
}

/// A mean to 34 digits. One that is exact loses its trailing zeros, but keeps as many decimals as the total has.
fn decimal_mean(total: &BigDecimal, count: i64) -> BigDecimal {
    const DIGITS: NonZeroU64 = NonZeroU64::new(34).unwrap();

    let rounded = (total / BigDecimal::from(count)).with_precision_round(DIGITS, RoundingMode::HalfEven);
    let is_exact = &rounded * BigDecimal::from(count) == *total;
    if !is_exact {
        return rounded;
    }

    let shortest = rounded.normalized();
    shortest.with_scale(shortest.fractional_digit_count().max(total.fractional_digit_count()))
}

/// The overloads of MAX, or of MIN.
fn extremes<const IS_MAX: bool>() -> Vec<(String, Overload)> {
    let suffix = if IS_MAX { "Max" } else { "Min" };
    let of = |prefix: &str, ty: Type, start: Start| variant(&format!("{prefix}{suffix}"), ty.clone(), ty, start);

    vec![
        of("Double", Type::Double, |_| Ok(floating_extreme::<f64, IS_MAX>(-f64::INFINITY, f64::INFINITY))),
        of("Int", Type::Int, |_| Ok(whole_extreme::<i32, IS_MAX>(i32::MIN, i32::MAX))),
        of("Long", Type::Long, |_| Ok(whole_extreme::<i64, IS_MAX>(i64::MIN, i64::MAX))),
        of("Float", Type::Float, |_| Ok(floating_extreme::<f32, IS_MAX>(-f32::INFINITY, f32::INFINITY))),
        of("BigInteger", Type::BigInteger, |_| Ok(ValueFold::boxed(pick::<_, IS_MAX>))),
        of("BigDecimal", Type::BigDecimal, |_| Ok(decimal_extreme::<IS_MAX>())),
        of("String", Type::Chararray, |_| Ok(ExtremeText::boxed(winning_order::<IS_MAX>()))),
        of("DateTime", Type::DateTime, |_| Ok(whole_extreme::<i128, IS_MAX>(i128::MIN, i128::MAX))),
    ]
}

/// MAX or MIN of a type of whole numbers that runs from `least` to `greatest`.
fn whole_extreme<T: Primitive + Ord, const IS_MAX: bool>(least: T, greatest: T) -> Box<dyn Accumulator> {
    let worst = if IS_MAX { least } else { greatest };
    Fold::<T, T, _>::boxed(worst, pick::<T, IS_MAX>)
}

/// As `whole_extreme`, for floats or doubles.
fn floating_extreme<T: Floating, const IS_MAX: bool>(least: T, greatest: T) -> Box<dyn Accumulator> {
    let worst = if IS_MAX { least } else { greatest };
    Fold::<T, T, _>::boxed(worst, pick_floating::<T, IS_MAX>)
}

fn decimal_extreme<const IS_MAX: bool>() -> Box<dyn Accumulator> {
    let pick_small = |best: Decimal, value: Decimal| {
        Some(if value.compare(best) == winning_order::<IS_MAX>() { value } else { best })
    };
    DecimalFold::boxed(pick_small, pick::<_, IS_MAX>)
}

/// How a value that wins compares with one that loses.
const fn winning_order<const IS_MAX: bool>() -> Ordering {
    if IS_MAX { Ordering::Greater } else { Ordering::Less }
}

/// The greater of two values, or the lesser. Of equal ones, it keeps `best`.
pub fn pick<T: Ord, const IS_MAX: bool>(best: T, value: T) -> T {
    let wins = if IS_MAX { value > best } else { value < best };
    if wins { value } else { best }
}

/// As `pick`, for floats or doubles. As in Java, NaN wins either way, and -0.0 is less than 0.0.
pub fn pick_floating<T: Floating, const IS_MAX: bool>(best: T, value: T) -> T {
    if IS_MAX { -(-best).lesser(-value) } else { best.lesser(value) }
}

pub trait Floating: Primitive + std::ops::Neg<Output = Self> {
    fn lesser(self, other: Self) -> Self;
}

macro_rules! floating {
    ($float:ty) => {
        impl Floating for $float {
            /// Takes no branch, which small groups would often miss. Where neither is less, the two choices differ, and
            /// their bits together are a NaN if either is, and -0.0 if either is.
            #[inline(always)]
            fn lesser(self, other: $float) -> $float {
                let or_other = if self < other { self } else { other };
                let or_self = if other < self { other } else { self };
                <$float>::from_bits(or_other.to_bits() | or_self.to_bits())
            }
        }
    };
}

floating!(f32);
floating!(f64);
