//! The functions of numbers whose rules depend on the kind of number, and `hash`.

use anyhow::{Context, Result, ensure};

use super::Family;
use crate::bind::sql::casts::{cast, rounded};
use crate::bind::sql::operators::{arithmetic, negated, number, wrapped};
use crate::bind::sql::sharing::share_beside;
use crate::bind::sql::typed::Typed;
use crate::bind::sql::types::{Digits, decimal, is_complex, is_integer, is_number};
use crate::bind::tables;
use crate::syntax::pig::ast::Arithmetic;
use crate::types::hive_type::HiveType::{
    self, Array, BigInt, Binary, Char, Date, Decimal, Double, Int, Map, SmallInt, Struct, Timestamp, TinyInt, Varchar,
};
use crate::types::hive_type::MAX_PRECISION;

/// Java's rounding modes, as ROUND_TO takes them.
const DOWN: i32 = 1;
const HALF_UP: i32 = 4;
const HALF_EVEN: i32 = 6;

pub(super) const FAMILY: Family = Family {
    names: &[
        "abs",
        "negative",
        "positive",
        "round",
        "bround",
        "floor",
        "ceil",
        "ceiling",
        "pmod",
        "mod",
        "sign",
        "trunc",
        "hash",
        "from_utc_timestamp",
        "to_utc_timestamp",
        "xpath_short",
        "xpath_int",
        "xpath_long",
    ],
    call,
};

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let mode = if name == "bround" { HALF_EVEN } else { HALF_UP };

    let result = match (name, arguments) {
        ("positive", [x]) => number(x.clone())?,
        ("negative", [x]) => negated(x.clone())?,
        ("abs", [x]) => {
            let x = number(x.clone())?;
            let ty = if matches!(x.ty, TinyInt | SmallInt) { Int } else { x.ty.clone() };
            Typed::call("ABS", [x], ty)?
        }
        ("mod", [x, divisor]) => arithmetic(x.clone(), Arithmetic::Remainder, divisor.clone())?,
        ("pmod", [x, divisor]) => positive_remainder(x.clone(), divisor.clone())?,
        ("round" | "bround", [x]) => round(number(x.clone())?, 0, mode)?,
        ("round" | "bround", [x, places]) => round(number(x.clone())?, decimal_places(places)?, mode)?,
        ("trunc", [x]) if is_number(&x.ty) => round(x.clone(), 0, DOWN)?,
        ("trunc", [x, places]) if is_number(&x.ty) => round(x.clone(), decimal_places(places)?, DOWN)?,
        ("sign", [x @ Typed { ty: Decimal(..), .. }]) => Typed::call("hive.sign", [cast(x.clone(), &Double)?], Int)?,
        ("floor", [x]) => to_whole(number(x.clone())?, "FLOOR", "hive.floor")?,
        ("ceil" | "ceiling", [x]) => to_whole(number(x.clone())?, "CEIL", "hive.ceil")?,
        ("from_utc_timestamp" | "to_utc_timestamp", [x, zone]) if is_number(&x.ty) => {
            super::call(name, vec![cast(x.clone(), &Timestamp)?, zone.clone()])?
        }
        ("xpath_short", _) => cast(super::call("xpath_double", arguments.to_vec())?, &SmallInt)?,
        ("xpath_int", _) => cast(super::call("xpath_double", arguments.to_vec())?, &Int)?,
        ("xpath_long", _) => cast(super::call("xpath_double", arguments.to_vec())?, &BigInt)?,
        ("hash", [_, ..]) => {
            let parts = arguments.iter().cloned().map(part_of_hash).collect::<Result<_>>()?;
            Typed::call("hive.hash", hashable(parts)?, Int)?
        }
        _ => return Ok(None),
    };
    Ok(Some(result))
}

/// It has the sign of the divisor.
fn positive_remainder(x: Typed, divisor: Typed) -> Result<Typed> {
    share_beside(vec![divisor], vec![x], |divisor, mut x| {
        let rest = arithmetic(x.remove(0), Arithmetic::Remainder, divisor[0].clone())?;
        let ty = rest.ty.clone();

        // The sum of two integers might overflow their type.
        let rest = if is_integer(&ty) { rest.with_type(BigInt) } else { rest };
        let raised = arithmetic(rest, Arithmetic::Add, divisor[0].clone())?;
        Ok(arithmetic(raised, Arithmetic::Remainder, divisor[0].clone())?.with_type(ty))
    })
}

fn decimal_places(places: &Typed) -> Result<i32> {
    let places = places.as_literal().and_then(|places| places.to_string().parse::<i8>().ok());
    Ok(places.context("the number of decimals must be a small whole constant")?.into())
}

/// Negative `places` round to tens, hundreds and so on.
fn round(x: Typed, places: i32, mode: i32) -> Result<Typed> {
    let ty = x.ty.clone();
    let Some(digits) = Digits::of(&ty) else {
        return Typed::call("ROUND_TO", [x, Typed::int(places), Typed::int(mode)], ty);
    };
    if places >= digits.scale as i32 {
        let scale = (places as u32).min(MAX_PRECISION - digits.whole);
        return if is_integer(&ty) { Ok(x) } else { cast(x, &Decimal(digits.whole + scale, scale)) };
    }

    // Rounding up may take one more whole digit.
    let (function, whole) = match mode {
        DOWN => ("hive.truncate", digits.whole),
        HALF_EVEN => ("hive.half_even", digits.whole + 1),
        _ => ("hive.decimal", digits.whole + 1),
    };
    let result_type = if is_integer(&ty) { ty } else { decimal(whole, places.max(0) as u32) };
    wrapped(Typed::call(function, [x, Typed::int(digits.precision() as i32 + 1), Typed::int(places)], result_type)?)
}

/// `floor` or `ceil`, with our own function for doubles and the one for decimals.
fn to_whole(x: Typed, of_double: &str, of_decimal: &str) -> Result<Typed> {
    match x.ty {
        Decimal(precision, scale) => rounded(of_decimal, x, &decimal(precision - scale + 1, 0)),
        _ if is_integer(&x.ty) => cast(x, &BigInt),
        _ => Typed::call(of_double, [x], BigInt),
    }
}

/// An integer is its own hash, so one stands for each value that is hashed otherwise than a bucket's key.
fn part_of_hash(value: Typed) -> Result<Typed> {
    match &value.ty {
        Char(_) | Varchar(_) => part_of_hash(cast(value, &Binary)?),
        Decimal(..) | Timestamp | Binary => Typed::call("hive.hash_code", [value], Int),
        ty if is_complex(ty) => {
            ensure!(is_hashed_as_held(ty), "pig does not have Hive's hash of {ty}");
            Typed::call("hive.hash_code", [value], Int)
        }
        _ => Ok(value),
    }
}

/// Whether the engine's values say enough. A date looks like a timestamp there, and a char or a map's key like a string.
fn is_hashed_as_held(ty: &HiveType) -> bool {
    match ty {
        Date | Char(_) | Varchar(_) => false,
        Array(element) => is_hashed_as_held(element),
        Map(keys, values) => **keys == HiveType::String && is_hashed_as_held(values),
        Struct(fields) => fields.iter().all(|(_, field)| is_hashed_as_held(field)),
        _ => true,
    }
}

/// The values as Hive's hash takes them.
pub fn hashable(values: Vec<Typed>) -> Result<Vec<Typed>> {
    let convert =
        |Typed { expr, ty }: Typed| Ok(Typed::new(tables::hashable(expr, &ty)?, if ty == Date { Int } else { ty }));
    values.into_iter().map(convert).collect()
}
