//! The kinds of SQL's types, and the type in which two of them meet.

use anyhow::{Context, Result};

use crate::types::hive_type::HiveType::{self, *};
use crate::types::hive_type::MAX_PRECISION;

/// A decimal that has too many digits keeps at least this many after the point.
pub const MIN_SCALE: u32 = 6;

/// The digits that an exact number can have before the point, and after it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Digits {
    pub whole: u32,
    pub scale: u32,
}

impl Digits {
    /// `None` for a type that is no exact number.
    pub fn of(ty: &HiveType) -> Option<Digits> {
        let (whole, scale) = match ty {
            TinyInt => (3, 0),
            SmallInt => (5, 0),
            Int => (10, 0),
            BigInt => (19, 0),
            Decimal(precision, scale) => (precision - scale, *scale),
            _ => return None,
        };
        Some(Digits { whole, scale })
    }

    pub fn precision(self) -> u32 {
        self.whole + self.scale
    }
}

/// The decimal of these digits. Where there are too many, those after the point give way.
pub fn decimal(whole: u32, scale: u32) -> HiveType {
    let scale = scale.min(MAX_PRECISION.saturating_sub(whole).max(MIN_SCALE));
    Decimal((whole + scale).clamp(1, MAX_PRECISION), scale)
}

pub fn is_text(ty: &HiveType) -> bool {
    matches!(ty, String | Varchar(_) | Char(_))
}

pub fn is_integer(ty: &HiveType) -> bool {
    matches!(ty, TinyInt | SmallInt | Int | BigInt)
}

pub fn is_number(ty: &HiveType) -> bool {
    is_integer(ty) || matches!(ty, Float | Double | Decimal(..))
}

pub fn is_moment(ty: &HiveType) -> bool {
    matches!(ty, Date | Timestamp)
}

pub fn is_complex(ty: &HiveType) -> bool {
    matches!(ty, Array(_) | Map(..) | Struct(_))
}

/// Whether a value of the type is a float or a double, or has one within it.
pub fn holds_floats(ty: &HiveType) -> bool {
    match ty {
        Float | Double => true,
        Array(inner) | Map(_, inner) => holds_floats(inner),
        Struct(fields) => fields.iter().any(|(_, field)| holds_floats(field)),
        _ => false,
    }
}

/// Whether a value of the type is an array, or a struct with one within it.
pub fn holds_arrays(ty: &HiveType) -> bool {
    match ty {
        Array(_) => true,
        Struct(fields) => fields.iter().any(|(_, field)| holds_arrays(field)),
        _ => false,
    }
}

/// The type of a CASE, a UNION or an array that holds values of all of these.
pub fn common_type<'t>(types: impl IntoIterator<Item = &'t HiveType>) -> Result<HiveType> {
    types.into_iter().try_fold(Void, |met, ty| {
        common(&met, ty).with_context(|| format!("{met} and {ty} have no common type; CAST one of them"))
    })
}

fn common(left: &HiveType, right: &HiveType) -> Option<HiveType> {
    let becomes_text = |ty: &HiveType| is_text(ty) || is_number(ty) || is_moment(ty);

    Some(match (left, right) {
        (Void, other) | (other, Void) => other.clone(),
        _ if left == right => left.clone(),
        _ if is_number(left) && is_number(right) => common_number(left, right),
        _ if is_moment(left) && is_moment(right) => Timestamp,
        (Char(left), Char(right)) => Char(*left.max(right)),
        (Varchar(left), Varchar(right)) => Varchar(*left.max(right)),
        (text, other) | (other, text) if is_text(text) && becomes_text(other) => String,
        (Array(left), Array(right)) => Array(common(left, right)?.into()),
        (Map(left_keys, left_values), Map(right_keys, right_values)) => {
            Map(common(left_keys, right_keys)?.into(), common(left_values, right_values)?.into())
        }
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let fields =
                left.iter().zip(right).map(|((name, left), (_, right))| Some((name.clone(), common(left, right)?)));
            Struct(fields.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn common_number(left: &HiveType, right: &HiveType) -> HiveType {
    match (Digits::of(left), Digits::of(right)) {
        (ours, theirs) if is_integer(left) && is_integer(right) => if ours < theirs { right } else { left }.clone(),
        (Some(ours), Some(theirs)) => {
            // All whole digits are kept, however few that leaves after the point.
            let whole = ours.whole.max(theirs.whole);
            decimal(whole, ours.scale.max(theirs.scale).min(MAX_PRECISION.saturating_sub(whole)))
        }
        _ if *left == Double || *right == Double => Double,
        _ => Float,
    }
}
