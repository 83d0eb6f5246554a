//! `+ - * / %` and negation. Integers wrap, as in Java, and division by zero gives null.

use arrow_buffer::{BooleanBuffer, NullBuffer};
use bigdecimal::Zero;

use crate::batch::{Column, Data, Decimals, Primitive};
use crate::functions::{FIX_MARK, Task};
use crate::syntax::Span;
use crate::syntax::pig::ast::Arithmetic::{self, Add, Divide, Multiply, Remainder, Subtract};
use crate::types::{BigDecimal, BigInt, Decimal, Value, number};
use crate::vectors::{whole_double_as_integer, with_vectors};

/// A quotient of bigdecimals has at least this many decimals.
const LEAST_QUOTIENT_SCALE: i64 = 6;

/// Operates on each row of two columns of one type, even a null row.
#[inline(always)]
fn zip<T: Primitive>(left: &[T], right: &Column, operate: impl Fn(T, T) -> T) -> Column {
    let right = right.primitives::<T>();
    let results: Vec<T> = left.iter().zip(&right).map(|(&a, &b)| operate(a, b)).collect();
    results.into()
}

/// As `zip`, and also returns whether `overflows` held for the operands and the result of any row, even a null one.
#[inline(always)]
fn zip_watching<T: Primitive>(
    left: &[T],
    right: &Column,
    operate: impl Fn(T, T) -> T,
    overflows: impl Fn(T, T, T) -> bool,
) -> (Column, bool) {
    let right = right.primitives::<T>();
    let mut results = vec![T::default(); left.len()];

    let rows = results.iter_mut().zip(left.iter().zip(&right[..]));
    let may_have_overflowed = with_vectors!(_vectors => {
        let mut any = false;
        for (result, (&a, &b)) in rows {
            *result = operate(a, b);
            any |= overflows(a, b, *result);
        }
        any
    });
    (results.into(), may_have_overflowed)
}

/// Vectors can divide doubles, and the quotient of two ints is never rounded across a whole number. A divisor of zero
/// gives a result that means nothing.
#[inline(always)]
fn int_quotient(dividend: i32, divisor: i32) -> i32 {
    whole_double_as_integer((f64::from(dividend) / f64::from(divisor)).trunc()) as i32
}

#[inline(always)]
fn long_quotient(dividend: i64, divisor: i64) -> i64 {
    if divisor == 0 { 0 } else { dividend.wrapping_div(divisor) }
}

/// Operates on ints or longs, and says whether any row may have overflowed. The tests of signs, unlike `checked_add`,
/// can be made for several rows at once.
macro_rules! integers {
    ($operator:expr, $left:expr, $right:expr, $quotient:ident) => {
        match $operator {
            // A sum has overflowed if its sign is that of neither operand.
            Add => zip_watching($left, $right, |a, b| a.wrapping_add(b), |a, b, sum| (a ^ sum) & (b ^ sum) < 0),
            // A difference has, if the operands' signs differ and its own is not the first one's.
            Subtract => zip_watching($left, $right, |a, b| a.wrapping_sub(b), |a, b, rest| (a ^ b) & (a ^ rest) < 0),
            Multiply => zip_watching($left, $right, |a, b| a.wrapping_mul(b), |a, b, _| a.checked_mul(b).is_none()),
            // Only the least number over -1 overflows, and only then are all three negative.
            Divide => zip_watching($left, $right, $quotient, |a, b, quotient| a & b & quotient < 0),
            Remainder => {
                zip_watching($left, $right, |a, b| a.wrapping_sub($quotient(a, b).wrapping_mul(b)), |_, _, _| false)
            }
        }
    };
}

macro_rules! floats {
    ($operator:expr, $left:expr, $right:expr) => {
        match $operator {
            Add => zip($left, $right, |a, b| a + b),
            Subtract => zip($left, $right, |a, b| a - b),
            Multiply => zip($left, $right, |a, b| a * b),
            Divide => zip($left, $right, |a, b| a / b),
            Remainder => zip($left, $right, |a, b| a % b),
        }
    };
}

/// A result, and the rows in which an int or a long has wrapped around.
pub struct Computed {
    pub values: Column,
    pub wrapped: Vec<usize>,
}

/// Applies an operator to each row of two columns, which the planner has cast to one type.
pub fn apply(operator: Arithmetic, left: &Column, right: &Column, span: Span, task: &mut Task) -> Computed {
    let mut nulls = Column::nulls_of_any([left, right]);
    if matches!(operator, Divide | Remainder) {
        nulls = with_zero_divisors(nulls, right, span, task);
    }

    let (values, may_have_overflowed) = match &left.data {
        Data::Int(left) => integers!(operator, left, right, int_quotient),
        Data::Long(left) => integers!(operator, left, right, long_quotient),
        Data::Float(left) => (floats!(operator, left, right), false),
        Data::Double(left) => (floats!(operator, left, right), false),
        Data::Decimal(left) if let Some(results) = on_small_decimals(operator, left, right) => (results.into(), false),
        _ => {
            let results = left.values().zip(right.values()).map(|(a, b)| on_big_numbers(operator, a, b));
            (Column::from_values(results.collect()), false)
        }
    };

    let values = values.with_nulls(nulls.as_ref());
    let wrapped = if may_have_overflowed { wrapped_rows(operator, left, right, &values) } else { Vec::new() };
    Computed { values, wrapped }
}

/// Adds a null for each divisor that is zero, and warns of those rows that were not null already.
fn with_zero_divisors(nulls: Option<NullBuffer>, divisors: &Column, span: Span, task: &mut Task) -> Option<NullBuffer> {
    let more_nulls = NullBuffer::union(nulls.as_ref(), Some(&NullBuffer::new(not_zero(divisors))));

    let null_count = |nulls: &Option<NullBuffer>| nulls.as_ref().map_or(0, NullBuffer::null_count);
    task.warn_of_zero_divisors(span, null_count(&more_nulls) - null_count(&nulls));
    more_nulls
}

/// The rows whose results are not null, and are not what 128 bits give.
fn wrapped_rows(operator: Arithmetic, left: &Column, right: &Column, results: &Column) -> Vec<usize> {
    let widened = |column: &Column, row: usize| i128::from(column.value(row).as_long().unwrap_or_default());
    let exact = |row: usize| {
        let a = widened(left, row);
        let b = widened(right, row);
        match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Remainder => a % b,
        }
    };

    results.present().set_indices().filter(|&row| exact(row) != widened(results, row)).collect()
}

/// The warning for ints or longs that have wrapped around. It completes "3 rows …".
pub fn overflow_problem(results: &Column) -> String {
    let (ty, wider, in_sql) = match results.data {
        Data::Int(_) => ("an int", "long", "BIGINT"),
        _ => ("a long", "biginteger", "DECIMAL(38,0)"),
    };
    let fix = format!("cast an operand to {wider} first, as in `({wider})x`, or in HiveQL `CAST(x AS {in_sql})`");
    format!("overflowed {ty}, which wraps around as in Java{FIX_MARK}{fix}")
}

fn not_zero(column: &Column) -> BooleanBuffer {
    fn test<T: Primitive>(values: &[T]) -> BooleanBuffer {
        let has_zero = values.iter().fold(false, |any, &value| any | (value == T::default()));
        if !has_zero {
            return BooleanBuffer::new_set(values.len());
        }
        BooleanBuffer::collect_bool(values.len(), |row| values[row] != T::default())
    }

    match &column.data {
        Data::Int(values) => test(values),
        Data::Long(values) => test(values),
        Data::Float(values) => test(values),
        Data::Double(values) => test(values),
        Data::Decimal(numbers) => numbers.iter().map(|number| number.digits != 0).collect(),
        _ => column.values().map(|value| as_decimal(value).is_some_and(|number| !number.is_zero())).collect(),
    }
}

/// `None` unless both columns and all of the results fit in 128 bits.
fn on_small_decimals(operator: Arithmetic, left: &Decimals, right: &Column) -> Option<Decimals> {
    let Data::Decimal(right) = &right.data else { return None };
    let pairs = left.iter().zip(right.iter());
    let quotient =
        |a: Decimal, b: Decimal| a.over(b, quotient_scale(a.scale.into(), b.digit_count().into()).try_into().ok()?);

    match operator {
        Add => Decimals::try_collect(pairs.map(|(a, b)| a.plus(b))),
        Subtract => Decimals::try_collect(pairs.map(|(a, b)| a.minus(b))),
        Multiply => Decimals::try_collect(pairs.map(|(a, b)| a.times(b))),
        Divide => Decimals::try_collect(pairs.map(|(a, b)| quotient(a, b))),
        Remainder => None,
    }
}

/// `None` for anything but a biginteger or a bigdecimal.
fn as_decimal(value: Value) -> Option<BigDecimal> {
    match value {
        Value::BigInteger(number) => Some((*number).into()),
        Value::BigDecimal(number) => Some(*number),
        _ => None,
    }
}

/// Two bigintegers give a biginteger, and any other two big numbers a bigdecimal. Anything else gives null.
fn on_big_numbers(operator: Arithmetic, left: Value, right: Value) -> Value {
    if let (Value::BigInteger(a), Value::BigInteger(b)) = (&left, &right) {
        return on_big_integers(operator, a, b);
    }

    match (as_decimal(left), as_decimal(right)) {
        (Some(a), Some(b)) => on_decimals(operator, a, b),
        _ => Value::Null,
    }
}

fn on_big_integers(operator: Arithmetic, a: &BigInt, b: &BigInt) -> Value {
    match operator {
        Add => (a + b).into(),
        Subtract => (a - b).into(),
        Multiply => (a * b).into(),
        Divide | Remainder if b.is_zero() => Value::Null,
        Divide => (a / b).into(),
        Remainder => (a % b).into(),
    }
}

fn on_decimals(operator: Arithmetic, a: BigDecimal, b: BigDecimal) -> Value {
    match operator {
        Add => number::add_decimals(&a, &b).into(),
        Subtract => number::add_decimals(&a, &-b).into(),
        Multiply => multiply_decimals(&a, &b).into(),
        Divide | Remainder if b.is_zero() => Value::Null,
        Divide => number::divide_decimals(&a, &b, quotient_scale(a.fractional_digit_count(), b.digits())).into(),
        Remainder => (&a % &b).into(),
    }
}

/// As in Java, the product has as many decimals as both factors together.
fn multiply_decimals(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let (a_digits, a_scale) = a.as_bigint_and_scale();
    let (b_digits, b_scale) = b.as_bigint_and_scale();
    BigDecimal::new(&*a_digits * &*b_digits, a_scale + b_scale)
}

/// Pig takes Hive's scale for a quotient.
fn quotient_scale(dividend_scale: i64, divisor_digits: u64) -> i64 {
    (dividend_scale + divisor_digits as i64 + 1).max(LEAST_QUOTIENT_SCALE)
}

/// Zeros of the column's own type, if that is int or long.
pub fn whole_zero(column: &Column) -> Option<Column> {
    match column.data {
        Data::Int(_) => Some(Column::constant(&Value::Int(0), column.len())),
        Data::Long(_) => Some(Column::constant(&Value::Long(0), column.len())),
        _ => None,
    }
}

/// Negates any number but an int or a long. Those are subtracted from `whole_zero`, so that an overflow is noticed.
pub fn negate(column: &Column) -> Column {
    let negated: Column = match &column.data {
        Data::Float(values) => values.iter().map(|value| -value).collect::<Vec<_>>().into(),
        Data::Double(values) => values.iter().map(|value| -value).collect::<Vec<_>>().into(),
        Data::Decimal(numbers) if let Some(negated) = Decimals::try_collect(numbers.iter().map(Decimal::negated)) => {
            negated.into()
        }
        _ => {
            let negated = column.values().map(|value| on_big_numbers(Multiply, value, BigInt::from(-1).into()));
            Column::from_values(negated.collect())
        }
    };
    negated.with_nulls(column.nulls.as_ref())
}
