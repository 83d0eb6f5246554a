//! SQL's functions of numbers.

use anyhow::{Result, ensure};

use crate::functions::registry::Builtins;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("pow", [typed!((x: f64, power: f64) -> f64 { Some(x.powf(power)) })]);
    functions.add_hive("atan2", [typed!((y: f64, x: f64) -> f64 { Some(y.atan2(x)) })]);
    functions.add_hive("positive", [typed!((x: f64) -> f64 { if x <= 0.0 { None } else { Some(x) } })]);
    functions.add_hive("sign", [typed!((x: f64) -> f64 { Some(if x == 0.0 { x } else { x.signum() }) })]);
    functions.add_hive("mod", [typed!((x: f64, divisor: f64) -> f64 { (divisor != 0.0).then(|| x % divisor) })]);
    functions.add_hive("wrap", [typed!((x: i64, bits: i32) -> i32 { Some(wrap(x, bits)) })]);
    functions.add_hive("only_place", [typed!((row_count: i64) -> i32 { Some(only_place(row_count)?) }).can_fail()]);

    functions.add_hive("bit_and", [typed!((left: i64, right: i64) -> i64 { Some(left & right) })]);
    functions.add_hive("bit_or", [typed!((left: i64, right: i64) -> i64 { Some(left | right) })]);
    functions.add_hive("bit_xor", [typed!((left: i64, right: i64) -> i64 { Some(left ^ right) })]);
}

/// Where a subquery's value is among its rows.
fn only_place(row_count: i64) -> Result<i32> {
    ensure!(row_count <= 1, "a subquery that stands for a value gave {row_count} rows for one row of its query");
    Ok(0)
}

/// The lowest `bits` bits as a signed number, as a cast to TINYINT or SMALLINT keeps them.
fn wrap(x: i64, bits: i32) -> i32 {
    let dropped_bits = 64 - bits.clamp(1, 32);
    (x << dropped_bits >> dropped_bits) as i32
}
