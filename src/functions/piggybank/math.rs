//! The rest of `java.lang.Math`.

use crate::batch::{Column, Primitive};
use crate::functions::Overload;
use crate::functions::registry::Builtins;
use crate::types::Type;

/// The overloads for doubles and floats, under the names of piggybank's classes for them.
macro_rules! for_floating {
    ($suffix:literal, $float:ident, $($signature_and_body:tt)*) => {
        vec![
            (concat!("Double", $suffix).to_owned(), { type $float = f64; typed!($($signature_and_body)*) }),
            (concat!("Float", $suffix).to_owned(), { type $float = f32; typed!($($signature_and_body)*) }),
        ]
    };
}

pub fn register(library: &mut Builtins) {
    library.add_builtins(&[
        "ABS",
        "ACOS",
        "ASIN",
        "ATAN",
        "CBRT",
        "CEIL",
        "COS",
        "COSH",
        "EXP",
        "FLOOR",
        "LOG",
        "LOG10",
        "RANDOM",
        "ROUND",
        "SIN",
        "SINH",
        "SQRT",
        "TAN",
        "TANH",
        "DoubleAbs",
        "FloatAbs",
        "IntAbs",
        "LongAbs",
        "DoubleRound",
        "FloatRound",
    ]);
    for (name, summary, function) in [
        ("EXPM1", "e to the power x, less 1.", f64::exp_m1 as fn(f64) -> f64),
        ("LOG1P", "The natural logarithm of 1 + x.", f64::ln_1p),
        ("RINT", "The nearest whole number; a half goes to the even one.", f64::round_ties_even),
        ("toDegrees", "Radians as degrees.", f64::to_degrees),
        ("toRadians", "Degrees as radians.", f64::to_radians),
    ] {
        library.add(name, summary, [typed!((x: f64) -> f64 { Some(function(x)) })]);
    }
    for (name, summary, function) in [
        ("POW", "x to the power y.", power as fn(f64, f64) -> f64),
        ("ATAN2", "The angle of the point that is x up and y across.", f64::atan2),
        ("HYPOT", "The square root of x² + y².", f64::hypot),
        ("IEEEremainder", "x less the nearest multiple of y.", nearest_remainder),
    ] {
        library.add(name, summary, [typed!((x: f64, y: f64) -> f64 { Some(function(x, y)) })]);
    }
    library.add("SCALB", "x times 2 to the power n.", [typed!((x: f64, n: i32) -> f64 { Some(scaled(x, n)) })]);
    library.add_with_variants("MAX", "The greater of two numbers, or the one that is not null.", extremes::<true>());
    library.add_with_variants("MIN", "The lesser of two numbers.", extremes::<false>());
    library.add_with_variants(
        "SIGNUM",
        "-1, 0 or 1.",
        for_floating!("Signum", F, (x: F) -> F { Some(if x == 0.0 { x } else { x.signum() }) }),
    );
    library.add_with_variants(
        "copySign",
        "x with the sign of y.",
        for_floating!("CopySign", F, (x: F, y: F) -> F { Some(x.copysign(y)) }),
    );
    library.add_with_variants(
        "NEXTUP",
        "The next number above x.",
        for_floating!("Nextup", F, (x: F) -> F { Some(x.next_up()) }),
    );
    library.add_with_variants(
        "nextAfter",
        "The next number from x toward y.",
        for_floating!("NextAfter", F, (x: F, y: f64) -> F {
            Some(match Into::<f64>::into(x).partial_cmp(&y) {
                Some(std::cmp::Ordering::Less) => x.next_up(),
                Some(std::cmp::Ordering::Greater) => x.next_down(),
                _ => if x.is_nan() { x } else { y as F },
            })
        }),
    );
    library.add_with_variants("ULP", "The distance from x to the next number away from 0.", for_floating!("Ulp", F, (x: F) -> F {
        let size = x.abs();
        Some(if size == F::MAX { size - size.next_down() } else if size.is_finite() { size.next_up() - size } else { size })
    }));
    library.add_with_variants(
        "getExponent",
        "The power of 2 in x.",
        for_floating!("GetExponent", F, (x: F) -> i32 {
            Some((x.abs().to_bits() >> (F::MANTISSA_DIGITS - 1)) as i32 - (F::MAX_EXP - 1))
        }),
    );
}

/// Java, unlike C, has no answer for 1 to the power of infinity or of NaN.
fn power(x: f64, y: f64) -> f64 {
    if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { x.powf(y) }
}

fn nearest_remainder(x: f64, y: f64) -> f64 {
    let y = y.abs();
    // Of two multiples that are as near, the even one is taken.
    let mut rest = x.abs() % (2.0 * y);
    if rest + rest > y {
        rest -= y;
        rest -= if rest + rest >= y { y } else { 0.0 };
    }
    rest * x.signum()
}

/// In steps that a double can hold, the odd one first, so that only the last can round.
fn scaled(x: f64, exponent: i32) -> f64 {
    let exponent = exponent.clamp(-2200, 2200);
    (0..(exponent / 512).abs()).fold(x * 2f64.powi(exponent % 512), |x, _| x * 2f64.powi(512 * exponent.signum()))
}

fn extremes<const IS_MAX: bool>() -> Vec<(String, Overload)> {
    fn of_two<T: Primitive, const IS_MAX: bool>(ty: Type, pick: fn(T, T) -> T) -> Overload {
        Overload::scalar(vec![("x", ty.clone()), ("y", ty.clone())], ty, move |call| {
            let sides = [0, 1].map(|at| (&call.arguments[at], call.arguments[at].primitives::<T>()));
            let present =
                |row: usize| sides.iter().filter(move |side| !side.0.is_null(row)).map(move |side| side.1[row]);
            let picked: Column = (0..call.len).map(|row| present(row).reduce(pick)).collect();
            Ok(picked.with_nulls(Column::nulls_of_any(call.arguments).filter(|_| !IS_MAX).as_ref()))
        })
    }
    use crate::functions::aggregates::{pick, pick_floating};
    let name = |prefix: &str| prefix.to_owned() + if IS_MAX { "Max" } else { "Min" };
    vec![
        (name("Double"), of_two::<f64, IS_MAX>(Type::Double, pick_floating::<_, IS_MAX>)),
        (name("Float"), of_two::<f32, IS_MAX>(Type::Float, pick_floating::<_, IS_MAX>)),
        (name("Int"), of_two::<i32, IS_MAX>(Type::Int, pick::<_, IS_MAX>)),
        (name("Long"), of_two::<i64, IS_MAX>(Type::Long, pick::<_, IS_MAX>)),
    ]
}
