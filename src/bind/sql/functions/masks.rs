//! `mask` and its kin, of text, integers and dates.

use anyhow::{Result, ensure};

use super::{Family, coalesce};
use crate::bind::sql::casts::cast;
use crate::bind::sql::operators::{compare, negated};
use crate::bind::sql::sharing::share;
use crate::bind::sql::typed::Typed;
use crate::bind::sql::types::{is_integer, is_text};
use crate::syntax::sql::ast::{Comparator, Comparison};
use crate::types::hive_type::HiveType::{BigInt, Date, Int, String};

/// What is put for capitals, small letters, digits and all else; for an integer's digits; and for a date's day, month
/// and year. -1 leaves them as they are.
const SUBSTITUTES: [&str; 8] = ["X", "x", "n", "-1", "1", "1", "0", "0"];
const USUAL_COUNT: i32 = 4;
const HASH_BITS: i32 = 256;

pub(super) const FAMILY: Family = Family {
    names: &["mask", "mask_first_n", "mask_last_n", "mask_show_first_n", "mask_show_last_n", "mask_hash"],
    call,
};

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let [value, options @ ..] = arguments else { return Ok(None) };
    ensure!(!options.iter().any(|option| option.expr.reads_row()), "{name} takes constants after its first argument");

    let result = match name {
        "mask_hash" if is_text(&value.ty) => super::call("sha2", vec![value.clone(), Typed::int(HASH_BITS)])?,
        "mask_hash" => cast(Typed::null(), &String)?,
        _ => masked(name, value.clone(), options.iter().cloned())?,
    };
    Ok(Some(result))
}

/// A value of any other type gives null.
fn masked(name: &str, value: Typed, mut options: impl Iterator<Item = Typed>) -> Result<Typed> {
    let function = match name {
        "mask_first_n" => "hive.mask_first",
        "mask_last_n" => "hive.mask_last",
        "mask_show_last_n" => "hive.show_last",
        _ => "hive.show_first",
    };
    let count = if name == "mask" { Typed::int(0) } else { options.next().unwrap_or(Typed::int(USUAL_COUNT)) };

    let [upper, lower, digit, other, digit_of_integer, day, month, year] =
        SUBSTITUTES.map(|usual| match options.next() {
            Some(given) => coalesce(vec![cast(given, &String)?, Typed::string(usual)]),
            None => Ok(Typed::string(usual)),
        });
    let of_text = |text: Typed, digit: Typed| {
        Typed::call(function, [text, cast(count, &Int)?, upper?, lower?, digit, other?], String)
    };

    let ty = value.ty.clone();
    match ty {
        Date => {
            Typed::call("hive.mask_date", [value, cast(day?, &Int)?, cast(month?, &Int)?, cast(year?, &Int)?], Date)
        }
        _ if is_text(&ty) => of_text(value, digit?),
        _ if is_integer(&ty) => {
            let digit =
                super::call("regexp_replace", vec![digit_of_integer?, Typed::string("^..+"), Typed::string("1")])?;
            cast(with_digits(value, |digits| of_text(digits, digit))?, &ty)
        }
        _ => cast(Typed::null(), &ty),
    }
}

/// The integer with the digits that `rewrite` makes of its own, and the same sign.
fn with_digits(integer: Typed, rewrite: impl FnOnce(Typed) -> Result<Typed>) -> Result<Typed> {
    share([integer.with_type(BigInt)], |[integer]| {
        let digits = super::call("ltrim", vec![integer.clone(), Typed::string("-")])?;
        let magnitude = cast(rewrite(digits)?, &BigInt)?;

        let is_negative = compare(integer, Comparator::Plain(Comparison::Less), Typed::int(0))?;
        is_negative.choose(negated(magnitude.clone())?, magnitude)
    })
}
