//! SQL's functions of numbers.

use anyhow::{Result, ensure};

use crate::functions::registry::Builtins;
use crate::functions::typed::Text;
use crate::types::BigInt;

const BASES: std::ops::RangeInclusive<u32> = 2..=36;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("pow", [typed!((x: f64, power: f64) -> f64 { Some(x.powf(power)) })]);
    functions.add_hive("atan2", [typed!((y: f64, x: f64) -> f64 { Some(y.atan2(x)) })]);
    functions.add_hive("positive", [typed!((x: f64) -> f64 { if x <= 0.0 { None } else { Some(x) } })]);
    functions.add_hive("sign", [typed!((x: f64) -> f64 { Some(if x == 0.0 { x } else { x.signum() }) })]);
    functions.add_hive("mod", [typed!((x: f64, divisor: f64) -> f64 { (divisor != 0.0).then(|| x % divisor) })]);
    functions.add_hive("only_place", [typed!((row_count: i64) -> i32 { Some(only_place(row_count)?) }).can_fail()]);

    functions.add_hive("bit_and", [typed!((left: i64, right: i64) -> i64 { Some(left & right) })]);
    functions.add_hive("bit_or", [typed!((left: i64, right: i64) -> i64 { Some(left | right) })]);
    functions.add_hive("bit_xor", [typed!((left: i64, right: i64) -> i64 { Some(left ^ right) })]);
    register_shifts(functions);

    functions.add_hive("number", [typed!((x: f64) -> f64 { (!x.is_nan()).then_some(x) })]);
    functions
        .add_hive("log", [typed!((base: f64, x: f64) -> f64 { (base > 1.0 && x > 0.0).then(|| x.ln() / base.ln()) })]);
    functions.add_hive("factorial", [typed!((n: i32) -> i64 { factorial(n) })]);

    let bucket =
        typed!((x: f64, start: f64, end: f64, count: i32) -> i32 { Some(width_bucket(x, start, end, count)?) });
    functions.add_hive("width_bucket", [bucket.can_fail()]);

    let conv =
        typed!([call, out] (text: Text, from: i32, to: i32) -> Text { convert_base(text, from, to, &mut out.data) });
    functions.add_hive("conv", [conv]);
}

/// As in Java, the count is taken modulo the number's width.
fn register_shifts(functions: &mut Builtins) {
    let left = [
        typed!((x: i32, count: i32) -> i32 { Some(x.wrapping_shl(count as u32)) }),
        typed!((x: i64, count: i32) -> i64 { Some(x.wrapping_shl(count as u32)) }),
    ];
    let right = [
        typed!((x: i32, count: i32) -> i32 { Some(x.wrapping_shr(count as u32)) }),
        typed!((x: i64, count: i32) -> i64 { Some(x.wrapping_shr(count as u32)) }),
    ];
    let unsigned = [
        typed!((x: i32, count: i32) -> i32 { Some((x as u32).wrapping_shr(count as u32) as i32) }),
        typed!((x: i64, count: i32) -> i64 { Some((x as u64).wrapping_shr(count as u32) as i64) }),
    ];

    functions.add_hive("shiftleft", left);
    functions.add_hive("shiftright", right);
    functions.add_hive("shiftrightunsigned", unsigned);
}

/// Where a subquery's value is among its rows.
fn only_place(row_count: i64) -> Result<i32> {
    ensure!(row_count <= 1, "a subquery that stands for a value gave {row_count} rows for one row of its query");
    Ok(0)
}

/// `None` where it does not fit in a bigint.
fn factorial(n: i32) -> Option<i64> {
    if n < 0 { None } else { (1..=i64::from(n)).try_fold(1, i64::checked_mul) }
}

/// The bucket, from 1 to `count`, of those that part the range evenly. 0 is before them and `count + 1` after them.
fn width_bucket(x: f64, start: f64, end: f64, count: i32) -> Result<i32> {
    ensure!(count > 0 && start != end, "there must be at least one bucket, and the ends must differ");

    let place = (f64::from(count) * (x - start) / (end - start)).floor();
    Ok((place.clamp(-1.0, count.into()) + 1.0) as i32)
}

/// Reads digits in one base as an unsigned bigint, up to the first that is none, and writes them in another. A negative
/// `to` gives the result a sign.
fn convert_base(text: &[u8], from: i32, to: i32, out: &mut Vec<u8>) -> Option<()> {
    let [from_base, to_base] = [from, to].map(i32::unsigned_abs);
    if text.is_empty() || from < 0 || !BASES.contains(&from_base) || !BASES.contains(&to_base) {
        return None;
    }

    let is_negative = text.starts_with(b"-");
    let digits = text[usize::from(is_negative)..].iter().map_while(|&digit| char::from(digit).to_digit(from_base));
    let read = digits.fold(0u64, |number, digit| number.saturating_mul(from_base.into()).saturating_add(digit.into()));

    let is_past_bigint = read.cast_signed() < 0;
    let magnitude = match (to < 0, is_negative, is_past_bigint) {
        (false, true, true) => u64::MAX,
        (false, true, false) | (true, _, true) => read.wrapping_neg(),
        _ => read,
    };
    if to < 0 && (is_negative || is_past_bigint) {
        out.push(b'-');
    }
    out.extend(BigInt::from(magnitude).to_str_radix(to_base).to_uppercase().bytes());
    Some(())
}
