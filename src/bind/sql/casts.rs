//! SQL's conversions, both those that CAST asks for and those that values get when they meet.

use anyhow::{Result, bail, ensure};

use super::typed::Typed;
use super::types::{Digits, common_type, holds_floats, is_complex, is_integer, is_number, is_text};
use crate::syntax::pig::ast::Arithmetic;
use crate::types::hive_type::HiveType::{self, *};

const MILLIS_IN_SECOND: i64 = 1000;
/// It has room for the milliseconds of any timestamp.
const EXACT_MILLIS: HiveType = Decimal(18, 0);

pub fn cast(value: Typed, to: &HiveType) -> Result<Typed> {
    let from = &value.ty.clone();
    let call = |function: &str, value: Typed| Typed::call(function, [value], to.clone());

    match (from, to) {
        _ if from == to => Ok(value),
        (Void, _) => Ok(Typed::null().with_type(to.clone())),
        _ if is_complex(from) || is_complex(to) => {
            ensure!(converts_by_parts(from, to), "{from} cannot be cast to {to}");
            Ok(value.with_type(to.clone()))
        }
        (_, String) => to_string(value),
        (_, Varchar(len)) => cut(value, *len, to),
        (_, Char(len)) => call("hive.unpadded", cut(value, *len, to)?),
        (_, Binary) if is_text(from) => call("hive.binary", value),
        (Date, Timestamp) => Ok(value.with_type(Timestamp)),
        (_, Timestamp) if is_text(from) => call("hive.timestamp", value),
        (_, Timestamp) if is_integer(from) || *from == Boolean => call("ToDate", value.with_type(BigInt)),
        (_, Timestamp) if is_number(from) => {
            let seconds = if *from == Float { value.with_type(Double) } else { value };
            let millis = Typed::calculate(seconds, Arithmetic::Multiply, Typed::bigint(MILLIS_IN_SECOND), EXACT_MILLIS);
            call("ToDate", rounded("hive.floor", millis, &EXACT_MILLIS)?.with_type(BigInt))
        }
        (_, Date) if is_text(from) || *from == Timestamp => call("hive.date", value),
        (Timestamp, _) if is_integer(to) => whole_or_null(Typed::call("hive.seconds", [value], BigInt)?, to),
        (Timestamp, _) if is_number(to) || *to == Boolean => {
            let millis = Typed::call("ToMilliSeconds", [value], BigInt)?;
            cast(Typed::calculate(millis, Arithmetic::Divide, Typed::bigint(MILLIS_IN_SECOND), Double), to)
        }
        (Date, _) if is_number(to) || *to == Boolean => Ok(Typed::null().with_type(to.clone())),
        (Date | Timestamp | Binary, _) | (_, Date | Timestamp | Binary | Void) => {
            bail!("{from} cannot be cast to {to}")
        }
        _ if is_wider(to, from) => Ok(value.with_type(to.clone())),
        (_, Boolean) if is_text(from) => call("hive.boolean", value),
        (_, _) if is_text(from) && is_integer(to) => Typed::call("hive.whole", [value, bits_of(to)], to.clone()),
        (Decimal(..), _) if is_integer(to) => whole_or_null(value, to),
        // The decimal has the digits that the float prints with, and not those of its double.
        (Float, Decimal(..)) => cast(value.with_type(String), to),
        (_, Decimal(..)) => rounded("hive.decimal", value.with_type(to.clone()), to),
        (Float | Double, TinyInt | SmallInt) => cast(value.with_type(Int), to),
        (_, TinyInt | SmallInt) => Typed::call("hive.wrap", [value.with_type(BigInt), bits_of(to)], to.clone()),
        _ => Ok(value.with_type(to.clone())),
    }
}

fn cut(value: Typed, len: u32, to: &HiveType) -> Result<Typed> {
    Typed::call("hive.substr", [to_string(value)?, Typed::int(1), Typed::int(len as i32)], to.clone())
}

fn bits_of(integer: &HiveType) -> Typed {
    let bits = match integer {
        TinyInt => i8::BITS,
        SmallInt => i16::BITS,
        Int => i32::BITS,
        _ => i64::BITS,
    };
    Typed::int(bits as i32)
}

/// The whole part of an exact number, or null if the type of integer has no room for it.
fn whole_or_null(value: Typed, to: &HiveType) -> Result<Typed> {
    let digits = Digits::of(&value.ty).unwrap_or_default();
    if digits.whole < Digits::of(to).unwrap_or_default().whole {
        return Ok(value.with_type(to.clone()));
    }

    // Pig's cast would keep the low bits of a decimal that is too large for a bigint.
    if value.ty != BigInt && digits.whole >= Digits::of(&BigInt).unwrap_or_default().whole {
        return cast(cast(value, &String)?, to);
    }
    Typed::call("hive.within", [value.with_type(BigInt), bits_of(to)], to.clone())
}

/// Whether both are exact numbers, and `wide` has room for every value of `narrow`.
fn is_wider(wide: &HiveType, narrow: &HiveType) -> bool {
    let (Some(wide), Some(narrow)) = (Digits::of(wide), Digits::of(narrow)) else { return false };
    wide.whole >= narrow.whole && wide.scale >= narrow.scale
}

fn to_string(value: Typed) -> Result<Typed> {
    match value.ty.clone() {
        Boolean => Typed::call("hive.boolean_text", [value.with_type(Int)], String),
        Date => Typed::call("hive.date_text", [value], String),
        Timestamp => Typed::call("hive.timestamp_text", [value], String),
        // The text has as many decimals as the type, whatever the value has.
        ty @ Decimal(..) => Ok(rounded("hive.decimal", value, &ty)?.with_type(String)),
        _ => Ok(value.with_type(String)),
    }
}

/// The text of a map's key, or of a field for TRANSFORM. Unlike CAST, it has a boolean in lower case.
pub fn to_field_text(value: Typed) -> Result<Typed> {
    if value.ty == Boolean { Ok(value.with_type(String)) } else { cast(value, &String) }
}

/// Reads such a text. Only `true` and `false` are booleans.
pub fn from_field_text(text: Typed, to: &HiveType) -> Result<Typed> {
    if *to == Boolean { Ok(text.with_type(Boolean)) } else { cast(text, to) }
}

/// Calls a function that takes a decimal to the precision and scale of `to`.
pub fn rounded(function: &str, value: Typed, to: &HiveType) -> Result<Typed> {
    let digits = Digits::of(to).unwrap_or_default();
    Typed::call(function, [value, Typed::int(digits.precision() as i32), Typed::int(digits.scale as i32)], to.clone())
}

/// Whether Pig's cast does to each part what SQL's would.
fn converts_by_parts(from: &HiveType, to: &HiveType) -> bool {
    let is_plain = |ty: &HiveType| is_number(ty) || is_text(ty);

    match (from, to) {
        (Void, _) => true,
        (Array(from), Array(to)) => converts_by_parts(from, to),
        (Map(from_keys, from), Map(to_keys, to)) => {
            converts_by_parts(from_keys, to_keys) && converts_by_parts(from, to)
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|((_, from), (_, to))| converts_by_parts(from, to))
        }
        _ => from == to || (is_plain(from) && is_plain(to)),
    }
}

/// The values, each cast to the type that they have in common.
pub fn unified(values: Vec<Typed>) -> Result<Vec<Typed>> {
    let ty = common_type(values.iter().map(|value| &value.ty))?;
    values.into_iter().map(|value| cast(value, &ty)).collect()
}

pub fn unified_pair(first: Typed, second: Typed) -> Result<[Typed; 2]> {
    let ty = common_type([&first.ty, &second.ty])?;
    Ok([cast(first, &ty)?, cast(second, &ty)?])
}

/// The values, in the form in which the engine's equality and order are SQL's.
pub fn comparable(values: Vec<Typed>) -> Result<Vec<Typed>> {
    // The engine compares exact numbers as they are. A cast to their common type might round some.
    if values.iter().all(|value| Digits::of(&value.ty).is_some()) {
        let ty = common_type(values.iter().map(|value| &value.ty))?;
        return Ok(values.into_iter().map(|value| value.with_type(ty.clone())).collect());
    }
    let values = of_one_type(values)?;

    // Beside a number that is not zero, the sign of a zero makes no difference.
    let is_nonzero = |value: &Typed| value.as_literal().and_then(|value| value.as_double()).is_some_and(|x| x != 0.0);
    if values.iter().filter(|value| !is_nonzero(value)).count() <= 1 {
        return Ok(values);
    }
    values.into_iter().map(as_key).collect()
}

pub fn comparable_pair(left: Typed, right: Typed) -> Result<[Typed; 2]> {
    Ok(comparable(vec![left, right])?.try_into().ok().expect("each value is given back"))
}

/// The values in the type in which they are compared.
pub fn of_one_type(values: Vec<Typed>) -> Result<Vec<Typed>> {
    let has = |is_kind: fn(&HiveType) -> bool| values.iter().any(|value| is_kind(&value.ty));

    // Beside a number, a boolean is 0 or 1 and a timestamp its seconds. A boolean is a number beside text too.
    let has_boolean = has(|ty| *ty == Boolean);
    let is_numeric =
        (has_boolean && (has(is_number) || has(is_text))) || (has(|ty| *ty == Timestamp) && has(is_number));
    if is_numeric && !has(|ty| *ty == Date) {
        return values.into_iter().map(|value| cast(value, &Double)).collect();
    }

    let has_char = has(|ty| matches!(ty, Char(_)));
    let others = common_type(values.iter().map(|value| &value.ty).filter(|ty| !is_text(ty)))?;
    let read = |value: Typed| match value.as_text() {
        // A constant beside a char is taken as one, whose padding does not count.
        Some(text) if has_char && others == Void => Ok(Typed::string(text.trim_end_matches(' '))),
        _ => read_text_as(value, &others),
    };
    unified(values.into_iter().map(read).collect::<Result<_>>()?)
}

/// Beside a number or a date, text is read as one.
fn read_text_as(value: Typed, others: &HiveType) -> Result<Typed> {
    if !is_text(&value.ty) || *others == Void {
        return Ok(value);
    }

    // A double would lose the last digits of a long id.
    if let Some(number) = value.as_text().and_then(|text| text.parse::<i64>().ok()).filter(|_| is_integer(others)) {
        return Ok(i32::try_from(number).map_or_else(|_| Typed::bigint(number), Typed::int));
    }
    cast(value, if is_number(others) { &Double } else { others })
}

/// The value as one that is hashed or compared. To SQL -0.0 equals 0.0, and to the engine, as to Pig, it does not.
pub fn as_key(value: Typed) -> Result<Typed> {
    let ty = value.ty.clone();

    match value.expr.as_constant().map(|constant| constant.as_double()) {
        _ if !holds_floats(&ty) => Ok(value),
        Some(Some(0.0)) => Ok(Typed::int(0).with_type(ty)),
        Some(_) => Ok(value),
        None => Typed::call("hive.unsigned_zero", [value], ty),
    }
}
