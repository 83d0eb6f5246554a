//! The types in which SQL's values meet, and the Pig Latin for each conversion.

use anyhow::{Context, Result, bail};

use super::sql::{Level, Sql};
use crate::types::Type;
use crate::types::hive_type::HiveType::{self, *};
use crate::types::hive_type::MAX_PRECISION;

pub fn is_text(ty: &HiveType) -> bool {
    matches!(ty, String | Varchar(_) | Char(_))
}

pub fn is_integer(ty: &HiveType) -> bool {
    matches!(ty, TinyInt | SmallInt | Int | BigInt)
}

pub fn is_number(ty: &HiveType) -> bool {
    ty.to_pig().is_numeric()
}

pub fn is_moment(ty: &HiveType) -> bool {
    matches!(ty, Date | Timestamp)
}

/// The digits before and after the point that an exact number can have.
pub fn digits(ty: &HiveType) -> Option<(u32, u32)> {
    Some(match ty {
        TinyInt => (3, 0),
        SmallInt => (5, 0),
        Int => (10, 0),
        BigInt => (20, 0),
        Decimal(precision, scale) => (precision - scale, *scale),
        _ => return None,
    })
}

/// Where there are too many digits, those after the point give way, down to six.
pub fn decimal(whole: u32, scale: u32) -> HiveType {
    let scale = scale.min(MAX_PRECISION.saturating_sub(whole).max(6));
    Decimal((whole + scale).clamp(1, MAX_PRECISION), scale)
}

/// The type of a CASE, a UNION or an array that holds both.
fn common(left: &HiveType, right: &HiveType) -> Option<HiveType> {
    Some(match (left, right) {
        (Void, other) | (other, Void) => other.clone(),
        _ if left == right => left.clone(),
        _ if is_integer(left) && is_integer(right) => if digits(left) < digits(right) { right } else { left }.clone(),
        (Float, other) | (other, Float) if is_integer(other) => Float,
        _ if is_number(left) && is_number(right) => {
            digits(left).zip(digits(right)).map_or(Double, |(a, b)| decimal(a.0.max(b.0), a.1.max(b.1)))
        }
        _ if is_moment(left) && is_moment(right) => Timestamp,
        _ if [left, right].iter().all(|ty| is_text(ty) || is_number(ty) || is_moment(ty))
            && (is_text(left) || is_text(right)) =>
        {
            String
        }
        (Array(a), Array(b)) => Array(common(a, b)?.into()),
        (Map(a, x), Map(b, y)) => Map(common(a, b)?.into(), common(x, y)?.into()),
        (Struct(a), Struct(b)) if a.len() == b.len() => Struct(
            a.iter().zip(b).map(|((name, a), (_, b))| Some((name.clone(), common(a, b)?))).collect::<Option<_>>()?,
        ),
        _ => return None,
    })
}

pub fn common_type<'t>(types: impl IntoIterator<Item = &'t HiveType>) -> Result<HiveType> {
    types.into_iter().try_fold(Void, |met, ty| {
        common(&met, ty).with_context(|| format!("{met} and {ty} have no common type; CAST one of them"))
    })
}

/// The values, each cast to the type that they have in common.
pub fn unified(values: Vec<Sql>) -> Result<Vec<Sql>> {
    let ty = common_type(values.iter().map(|value| &value.ty))?;
    values.into_iter().map(|value| cast(value, &ty)).collect()
}

/// The values, cast so that they can be compared. Beside a number or a date, text is read as one.
pub fn comparable(values: Vec<Sql>) -> Result<Vec<Sql>> {
    let others = common_type(values.iter().map(|value| &value.ty).filter(|ty| !is_text(ty)))?;
    let read = |value: Sql| match (&others, value.literal.as_ref().and_then(|text| text.parse::<i64>().ok())) {
        _ if !is_text(&value.ty) || others == Void => Ok(value),
        (_, Some(number)) if is_integer(&others) => {
            Ok(Sql::number(&number.to_string(), if i32::try_from(number).is_ok() { Int } else { BigInt }))
        }
        _ if is_number(&others) => cast(value, &Double),
        _ => cast(value, if is_moment(&others) { &Timestamp } else { &others }),
    };
    unified(values.into_iter().map(read).collect::<Result<_>>()?)
}

pub fn cast(value: Sql, to: &HiveType) -> Result<Sql> {
    let (from, held) = (&value.ty.clone(), to.to_pig());
    let call = |function: &str, value: &Sql| Sql::call(function, [value], to.clone());
    let is_wider = digits(from).zip(digits(to)).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1);
    Ok(match (from, to) {
        _ if from == to => value,
        (Void, _) => Sql::null().pig_cast(to.clone()),
        _ if held.is_complex() || from.to_pig().is_complex() => {
            if !converts_by_parts(from, to) {
                bail!("{from} cannot be cast to {to}");
            }
            if from.to_pig().same_shape(&held) { value.typed(to.clone()) } else { value.pig_cast(to.clone()) }
        }
        _ if is_number(from) && value.literal.is_some() && (is_wider || matches!(to, Float | Double)) => {
            Sql::number(&value.literal.unwrap_or_default(), to.clone())
        }
        _ if is_wider => {
            if from.to_pig() == held {
                value.typed(to.clone())
            } else {
                value.pig_cast(to.clone())
            }
        }
        (_, Varchar(len) | Char(len)) => {
            Sql::call("hive.substr", [&cast(value, &String)?, &Sql::int(1), &Sql::int(len)], to.clone())
        }
        (_, String) if is_text(from) => value.typed(String),
        (Date, String) => call("hive.date_text", &value),
        (Timestamp, String) => call("hive.timestamp_text", &value),
        (Decimal(..), String) => rounded("hive.decimal", &value, from).pig_cast(String),
        (_, String) => value.pig_cast(String),
        (_, Binary) if is_text(from) => call("hive.binary", &value),
        (Date, Timestamp) => Sql { literal: None, ..value.typed(Timestamp) },
        (_, Timestamp) if is_text(from) => call("hive.timestamp", &value),
        (_, Timestamp) if is_number(from) => {
            let millis = Sql::binary(&value, "*", &Sql::number("1000", BigInt), Level::Product, BigInt);
            call("ToDate", &millis.pig_cast(BigInt))
        }
        (_, Date) if is_text(from) || *from == Timestamp => call("hive.date", &cast(value, &Timestamp)?),
        (Timestamp, _) if is_integer(to) => cast(call("ToUnixTime", &value).typed(BigInt), to)?,
        (Timestamp, _) if is_number(to) => cast(
            Sql::binary(&call("ToMilliSeconds", &value), "/", &Sql::number("1000", Double), Level::Product, Double),
            to,
        )?,
        (Date | Timestamp | Binary, _) | (_, Date | Timestamp | Binary | Void) => {
            bail!("{from} cannot be cast to {to}")
        }
        (Decimal(..), Decimal(..)) => rounded("hive.decimal", &value, to),
        (_, Decimal(..)) => rounded("hive.decimal", &value.pig_cast(to.clone()), to),
        (_, TinyInt | SmallInt) => {
            Sql::call("hive.wrap", [&cast(value, &BigInt)?, &Sql::int(if *to == TinyInt { 8 } else { 16 })], to.clone())
        }
        _ => value.pig_cast(to.clone()),
    })
}

/// Calls a function that takes a decimal to the precision and scale of `to`.
pub fn rounded(function: &str, value: &Sql, to: &HiveType) -> Sql {
    let (whole, scale) = digits(to).unwrap_or_default();
    Sql::call(function, [value, &Sql::int(whole + scale), &Sql::int(scale)], to.clone())
}

/// Whether Pig's cast does to each part what SQL's would.
fn converts_by_parts(from: &HiveType, to: &HiveType) -> bool {
    match (from, to) {
        (Void, _) => true,
        (Array(a), Array(b)) => converts_by_parts(a, b),
        (Map(a, x), Map(b, y)) => converts_by_parts(a, b) && converts_by_parts(x, y),
        (Struct(a), Struct(b)) => a.len() == b.len() && a.iter().zip(b).all(|((_, a), (_, b))| converts_by_parts(a, b)),
        _ => from == to || [from, to].iter().all(|ty| is_number(ty) || ty.to_pig() == Type::Chararray),
    }
}
