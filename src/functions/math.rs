//! Functions of numbers.

use anyhow::{Context, Result, ensure};
use bigdecimal::{RoundingMode, Signed};

use super::registry::Builtins;
use super::{ANY, Call, Overload};
use crate::batch::key_cells::hash_cells;
use crate::types::{Field, Type, Value, number};

pub fn register(builtins: &mut Builtins) {
    let big_abs = |ty: Type| {
        Overload::by_value(vec![("x", ty.clone())], ty, |values, _| {
            Ok(match &values[0] {
                Value::BigInteger(x) => x.abs().into(),
                Value::BigDecimal(x) => x.abs().into(),
                _ => Value::Null,
            })
        })
    };
    builtins.add_with_variants(
        "ABS",
        "The absolute value.",
        vec![
            ("DoubleAbs".into(), typed!((x: f64) -> f64 { Some(x.abs()) })),
            ("IntAbs".into(), typed!((x: i32) -> i32 { Some(x.wrapping_abs()) })),
            ("LongAbs".into(), typed!((x: i64) -> i64 { Some(x.wrapping_abs()) })),
            ("FloatAbs".into(), typed!((x: f32) -> f32 { Some(x.abs()) })),
            ("BigIntegerAbs".into(), big_abs(Type::BigInteger)),
            ("BigDecimalAbs".into(), big_abs(Type::BigDecimal)),
        ],
    );
    for (name, summary, function) in [
        ("CEIL", "The nearest whole number above.", f64::ceil as fn(f64) -> f64),
        ("FLOOR", "The nearest whole number below.", f64::floor),
        ("SQRT", "The square root.", f64::sqrt),
        ("CBRT", "The cube root.", f64::cbrt),
        ("EXP", "e to the power x.", f64::exp),
        ("LOG", "The natural logarithm.", f64::ln),
        ("LOG10", "The logarithm to base 10.", f64::log10),
        ("SIN", "The sine of x radians.", f64::sin),
        ("COS", "The cosine of x radians.", f64::cos),
        ("TAN", "The tangent of x radians.", f64::tan),
        ("ASIN", "The arc sine.", f64::asin),
        ("ACOS", "The arc cosine.", f64::acos),
        ("ATAN", "The arc tangent.", f64::atan),
        ("SINH", "The hyperbolic sine.", f64::sinh),
        ("COSH", "The hyperbolic cosine.", f64::cosh),
        ("TANH", "The hyperbolic tangent.", f64::tanh),
    ] {
        builtins.add(name, summary, [typed!((x: f64) -> f64 { Some(function(x)) })]);
    }
    builtins.add_with_variants(
        "ROUND",
        "The nearest whole number; a half goes up.",
        vec![
            ("DoubleRound".into(), typed!((x: f64) -> i64 { Some(round_half_up(x) as i64) })),
            ("FloatRound".into(), typed!((x: f32) -> i32 { Some(round_half_up(x.into()) as i32) })),
            (String::new(), typed!((x: i32) -> i32 { Some(x) })),
            (String::new(), typed!((x: i64) -> i64 { Some(x) })),
        ],
    );
    let doubles = [
        typed!((x: f64, digits: i32) -> f64 { Some(round_to(x, digits, HALF_EVEN)?) }),
        typed!((x: f64, digits: i32, mode: i32) -> f64 { Some(round_to(x, digits, mode)?) }).can_fail(),
    ];
    let floats = [
        typed!((x: f32, digits: i32) -> f32 { Some(round_to(x.into(), digits, HALF_EVEN)? as f32) }),
        typed!((x: f32, digits: i32, mode: i32) -> f32 { Some(round_to(x.into(), digits, mode)? as f32) }).can_fail(),
    ];
    builtins.add(
        "ROUND_TO",
        "x with that many decimals. Modes: 0 up, 1 down, 2 ceiling, 3 floor, 4 half up, 5 half down, 6 half even (the default).",
        doubles.iter().chain(&floats).cloned(),
    );
    builtins.add("DoubleRoundTo", "", doubles);
    builtins.add("FloatRoundTo", "", floats);
    let random = Overload::scalar(vec![("ignored", ANY)], Type::Double, random).variadic().volatile().described_by(
        |signature| {
            ensure!(
                signature.options.iter().all(|seed| seed.parse::<i64>().is_ok()),
                "RANDOM's seed must be a whole number"
            );
            Ok(Field::unnamed(Type::Double))
        },
    );
    builtins.add(
        "RANDOM",
        "A number from 0 up to 1. With a seed as its option, it follows `java.util.Random`.",
        [random],
    );
}

fn round_half_up(x: f64) -> f64 {
    let below = x.floor();
    if x - below >= 0.5 { below + 1.0 } else { below }
}

const HALF_EVEN: i32 = 6;

/// Rounds the decimal that `x` prints as, so 2.675 is a tie although the double is just below it.
fn round_to(x: f64, digits: i32, mode: i32) -> Result<f64> {
    use RoundingMode::{Ceiling, Down, Floor, HalfDown, HalfEven, HalfUp, Up};
    const MUST_BE_EXACT: usize = 7;
    let mode = usize::try_from(mode)
        .ok()
        .filter(|&mode| mode <= MUST_BE_EXACT)
        .context("the rounding mode must be from 0 to 7")?;
    if (0..=15).contains(&digits) {
        let power = 10i64.pow(digits as u32) as f64;
        let (scaled, nearest) = (x * power, (x * power).round());
        let is_clear_of_ties = (4..=6).contains(&mode) && (scaled - nearest).abs() < 0.499;
        if scaled.abs() < 1e11 && (is_clear_of_ties || nearest / power == x) {
            return Ok(nearest / power + 0.0);
        }
    }
    let Some(exact) = number::double_to_decimal(x) else { return Ok(x) };
    let rounded = exact.with_scale_round(
        digits.clamp(-400, 400).into(),
        [Up, Down, Ceiling, Floor, HalfUp, HalfDown, HalfEven, Down][mode],
    );
    ensure!(mode != MUST_BE_EXACT || rounded == exact, "{x} needs rounding, which mode 7 forbids");
    let (unscaled, scale) = rounded.as_bigint_and_scale();
    Ok(format!("{unscaled}e{}", -scale).parse()?)
}

/// Java's linear congruential generator, started anew in each task.
fn random(call: &mut Call) -> Result<crate::batch::Column> {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    let seed = match call.option(0) {
        Some(seed) => seed.parse::<i64>()? as u64,
        None => hash_cells(call.task.seed, &[[call.task.number, call.site.into()]]) >> 16,
    };
    let state = call.task.site_states.entry(call.site).or_insert(seed ^ MULTIPLIER);
    let mut next = |bits: u32| {
        *state = state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        *state >> (48 - bits)
    };
    Ok((0..call.len).map(|_| ((next(26) << 27) + next(27)) as f64 / (1u64 << 53) as f64).collect::<Vec<f64>>().into())
}
