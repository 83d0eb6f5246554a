//! The functions that search, sort and combine arrays.

use anyhow::{Context, Result};

use super::Family;
use crate::bind::sql::casts::{cast, of_one_type, unified_pair};
use crate::bind::sql::operators::subscript;
use crate::bind::sql::sharing::share;
use crate::bind::sql::typed::Typed;
use crate::expr::Expr;
use crate::types::Value;
use crate::types::hive_type::HiveType::{self, Array, Boolean, Int, String, Struct};

pub(super) const FAMILY: Family = Family {
    names: &[
        "array_contains",
        "array_distinct",
        "array_except",
        "array_intersect",
        "array_join",
        "array_max",
        "array_min",
        "array_remove",
        "array_slice",
        "array_union",
        "sort_array",
        "sort_array_by",
    ],
    call,
};

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let [array @ Typed { ty: Array(element), .. }, others @ ..] = arguments else { return Ok(None) };
    let array = array.clone();

    let result = match (name, others) {
        ("sort_array" | "array_distinct", []) => like_array(name, array, [])?,
        ("sort_array_by", [_, ..]) if let Struct(fields) = &**element => sorted_by(array, fields, others)?,
        ("array_min" | "array_max", []) => {
            let sorted = like_array("sort_array", like_array("array_present", array, [])?, [])?;
            super::call("element_at", vec![sorted, Typed::int(if name == "array_min" { 1 } else { -1 })])?
        }
        ("array_slice", [start, len]) => {
            like_array(name, array, [cast(start.clone(), &Int)?, cast(len.clone(), &Int)?])?
        }
        ("array_union" | "array_intersect", [other]) => of_two(name, array, other.clone())?,
        ("array_except", [other]) => like_array("array_distinct", of_two("array_without", array, other.clone())?, [])?,
        ("array_remove", [value]) => share([array, value.clone()], |[array, value]| {
            let rest = of_two("array_without", array, super::call("array", vec![value.clone()])?)?;
            value.is_not_null().choose(rest, Typed::null())
        })?,
        ("array_contains", [value]) => {
            let value = of_one_type(vec![value.clone(), subscript(array.clone(), Typed::int(0))?])?.remove(0);
            let wanted = super::call("array", vec![value])?;
            Typed::call("hive.array_contains", [cast(array, &wanted.ty)?, wanted], Boolean)?
        }
        ("array_join", [separator, for_null @ ..]) if for_null.len() <= 1 => {
            let for_null = for_null.first().cloned().unwrap_or_else(Typed::null);
            let texts =
                [cast(array, &Array(String.into()))?, cast(separator.clone(), &String)?, cast(for_null, &String)?];
            Typed::call("hive.array_join", texts, String)?
        }
        _ => return Ok(None),
    };
    Ok(Some(result))
}

/// Calls one of our own functions that gives an array of the same type.
fn like_array(function: &str, array: Typed, others: impl IntoIterator<Item = Typed>) -> Result<Typed> {
    let ty = array.ty.clone();
    Typed::call(&format!("hive.{function}"), std::iter::once(array).chain(others), ty)
}

fn of_two(function: &str, ours: Typed, theirs: Typed) -> Result<Typed> {
    let [ours, theirs] = unified_pair(ours, theirs)?;
    like_array(function, ours, [theirs])
}

/// `names` are those of fields, and then perhaps 'ASC' or 'DESC'.
fn sorted_by(array: Typed, fields: &[(std::string::String, HiveType)], names: &[Typed]) -> Result<Typed> {
    let names: Option<Vec<_>> = names.iter().map(|name| Some(name.as_text()?.to_lowercase())).collect();
    let mut names = names.context("the fields to sort by must be named by constants")?;
    let direction = if names.len() > 1 { names.pop_if(|last| last == "asc" || last == "desc") } else { None };

    let is_descending = Value::Boolean(direction.is_some_and(|word| word == "desc"));
    let mut options = vec![Typed::boolean(Expr::constant(is_descending))];
    for name in names {
        let place = fields.iter().position(|(own, _)| *own == name);
        options.push(Typed::int(place.with_context(|| format!("the array's structs have no field `{name}`"))? as i32));
    }
    like_array("sort_array_by", array, options)
}
