//! The functions that test their arguments, or choose among them.

use anyhow::Result;

use super::Family;
use crate::bind::sql::casts::{cast, of_one_type, unified, unified_pair};
use crate::bind::sql::operators::{arithmetic, equal, subscript};
use crate::bind::sql::sharing::{share, share_beside};
use crate::bind::sql::typed::Typed;
use crate::bind::sql::types::{is_number, is_text};
use crate::expr::Expr;
use crate::syntax::pig::ast::Arithmetic;
use crate::types::hive_type::HiveType::{Boolean, Double, Int, String, Void};

pub(super) const FAMILY: Family = Family {
    names: &[
        "if",
        "coalesce",
        "nvl",
        "ifnull",
        "nvl2",
        "nullif",
        "isnull",
        "isnotnull",
        "greatest",
        "least",
        "istrue",
        "isfalse",
        "isnottrue",
        "isnotfalse",
        "elt",
        "field",
        "assert_true",
        "typeof",
    ],
    call,
};

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let result = match (name, arguments) {
        ("if", [condition @ Typed { ty: Boolean | Void, .. }, then, otherwise]) => {
            choose(cast(condition.clone(), &Boolean)?, then.clone(), otherwise.clone())?
        }
        ("nvl2", [value, then, otherwise]) => choose(value.is_not_null(), then.clone(), otherwise.clone())?,
        ("nullif", [value, other]) => share([value.clone(), other.clone()], |[value, other]| {
            choose(equal(value.clone(), other)?, Typed::null(), value)
        })?,
        ("coalesce" | "nvl", [_, ..]) | ("ifnull", [_, _]) => coalesce(arguments.to_vec())?,
        ("greatest", [_, _, ..]) => one_of("hive.greatest", ranked(arguments)?)?,
        ("least", [_, _, ..]) => one_of("hive.least", ranked(arguments)?)?,
        ("isnull", [value]) => value.is_null(),
        ("isnotnull", [value]) => value.is_not_null(),
        ("istrue" | "isfalse" | "isnottrue" | "isnotfalse", [value]) => {
            let condition = cast(value.clone(), &Boolean)?;
            let holds = if name.ends_with("true") { condition } else { condition.not() }.false_if_null()?;
            if name.starts_with("isnot") { holds.not() } else { holds }
        }
        ("assert_true", [condition @ Typed { ty: Boolean, .. }]) => {
            Typed::call("hive.assert_true", [condition.clone()], Boolean)?
        }
        ("elt", [place, choices @ ..]) if !choices.is_empty() => {
            let texts = choices.iter().map(|choice| cast(choice.clone(), &String)).collect::<Result<_>>()?;
            let index = arithmetic(cast(place.clone(), &Int)?, Arithmetic::Subtract, Typed::int(1))?;
            subscript(super::call("array", texts)?, index)?
        }
        ("field", [wanted, choices @ ..]) if !choices.is_empty() => place_among(wanted.clone(), choices)?,
        ("typeof", [value]) => Typed::string(&value.ty.to_string()),
        _ => return Ok(None),
    };
    Ok(Some(result))
}

fn choose(condition: Typed, then: Typed, otherwise: Typed) -> Result<Typed> {
    let [then, otherwise] = unified_pair(then, otherwise)?;
    condition.choose(then, otherwise)
}

/// The values as `greatest` and `least` compare them. Text beside a number is a double, even if it is a whole constant.
fn ranked(values: &[Typed]) -> Result<Vec<Typed>> {
    let has_number = values.iter().any(|value| is_number(&value.ty));
    let read =
        |value: &Typed| if has_number && is_text(&value.ty) { cast(value.clone(), &Double) } else { Ok(value.clone()) };
    of_one_type(values.iter().map(read).collect::<Result<_>>()?)
}

/// Counts from 1, and gives 0 if it is not there. Only a choice of the same type can be it.
fn place_among(wanted: Typed, choices: &[Typed]) -> Result<Typed> {
    share_beside(vec![wanted], choices.to_vec(), |wanted, choices| {
        let mut conditions = Vec::new();
        let mut places = Vec::new();
        for (choice, place) in choices.into_iter().zip(1..).filter(|(choice, _)| choice.ty == wanted[0].ty) {
            conditions.push(equal(wanted[0].clone(), choice)?.false_if_null()?.expr);
            places.push(Typed::int(place).expr);
        }
        if conditions.is_empty() {
            return Ok(Typed::int(0));
        }

        places.push(Typed::int(0).expr);
        Ok(Typed::new(Expr::case(conditions, places, Int.to_pig()), Int))
    })
}

pub fn coalesce(values: Vec<Typed>) -> Result<Typed> {
    one_of("hive.coalesce", values)
}

/// Calls a function that gives one of its arguments.
fn one_of(function: &str, values: Vec<Typed>) -> Result<Typed> {
    let values = unified(values)?;
    let ty = values[0].ty.clone();
    Typed::call(function, values, ty)
}
