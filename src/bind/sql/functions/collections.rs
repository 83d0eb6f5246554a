//! The functions of arrays, maps and structs.

use anyhow::{Context, Result};

use super::{Family, coalesce};
use crate::bind::sql::casts::{cast, to_field_text, unified};
use crate::bind::sql::operators::{compare, subscript};
use crate::bind::sql::relation::Output;
use crate::bind::sql::sharing::share;
use crate::bind::sql::typed::Typed;
use crate::catalog::checked_name;
use crate::expr::Expr;
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::sql::ast::{Comparator, Comparison};
use crate::types::hive_type::HiveType::{self, Array, Int, Map, Struct, Void};

/// What `size` gives for null.
const SIZE_OF_NULL: i32 = -1;

pub(super) const FAMILY: Family = Family {
    names: &["array", "map", "struct", "named_struct", "size", "element_at", "index", "map_keys", "map_values"],
    call,
};

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let is_in_pairs = arguments.len().is_multiple_of(2);
    let owned = || arguments.to_vec();

    let result = match (name, arguments) {
        ("array", []) => Typed::call("hive.empty_array", [], Array(Void.into()))?,
        ("array", _) => new_array(owned())?,
        ("map", []) => Typed::call("hive.empty_map", [], Map(HiveType::String.into(), Void.into()))?,
        ("map", _) if is_in_pairs => new_map(arguments)?,
        ("struct", [_, ..]) => new_struct(owned()),
        ("named_struct", [_, ..]) if is_in_pairs => named_struct(arguments)?,
        ("size", [Typed { ty: Array(_) | Map(..), .. }]) => {
            coalesce(vec![Typed::call("SIZE", owned(), Int)?, Typed::int(SIZE_OF_NULL)])?
        }
        ("size", [Typed { ty: Void, .. }]) => Typed::int(SIZE_OF_NULL),
        ("element_at", [map @ Typed { ty: Map(..), .. }, key]) => subscript(map.clone(), key.clone())?,
        ("element_at", [array @ Typed { ty: Array(_), .. }, place]) => {
            element_at(array.clone(), cast(place.clone(), &Int)?)?
        }
        ("index", [collection, key]) => subscript(collection.clone(), key.clone())?,
        ("map_keys", [Typed { ty: Map(keys, _), .. }]) => Typed::call("KEYSET", owned(), Array(keys.clone()))?,
        ("map_values", [Typed { ty: Map(_, values), .. }]) if !matches!(**values, Struct(_)) => {
            Typed::call("VALUELIST", owned(), Array(values.clone()))?
        }
        _ => return Ok(None),
    };
    Ok(Some(result))
}

fn new_array(elements: Vec<Typed>) -> Result<Typed> {
    let elements = unified(elements)?;
    let ty = elements[0].ty.clone();
    Typed::call("TOBAG", elements, Array(ty.into()))
}

/// The arguments are keys and values in turn.
fn new_map(arguments: &[Typed]) -> Result<Typed> {
    let (keys, values) = arguments.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone())).unzip();
    let (keys, values) = (unified(keys)?, unified(values)?);

    let key_type = keys[0].ty.clone();
    let value_type = values[0].ty.clone();

    // The engine keeps a map's keys as text.
    let mut entries = Vec::new();
    for (key, value) in keys.into_iter().zip(values) {
        entries.extend([to_field_text(key)?, value]);
    }
    Typed::call("TOMAP", entries, Map(key_type.into(), value_type.into()))
}

pub fn struct_of(fields: Vec<Output>) -> Typed {
    let (types, values) = fields.into_iter().map(|(name, value)| ((name, value.ty), value.expr)).unzip();
    Typed::new(Expr::tuple(values), Struct(types))
}

/// Its fields are named `col1`, `col2` and so on.
pub fn new_struct(values: Vec<Typed>) -> Typed {
    struct_of(values.into_iter().zip(1..).map(|(value, number)| (format!("col{number}"), value)).collect())
}

/// The arguments are names and values in turn.
fn named_struct(arguments: &[Typed]) -> Result<Typed> {
    let field = |[name, value]: &[Typed; 2]| Ok((checked_name(name.as_text().unwrap_or_default())?, value.clone()));
    let fields: Result<Vec<Output>> = arguments.as_chunks().0.iter().map(field).collect();
    Ok(struct_of(fields.context("a struct's names must be constants")?))
}

/// The first element is 1, and the last is -1.
fn element_at(array: Typed, place: Typed) -> Result<Typed> {
    share([array, place], |[array, place]| {
        let from_end =
            Typed::calculate(Typed::call("SIZE", [array.clone()], Int)?, Arithmetic::Add, place.clone(), Int);
        let from_start = Typed::calculate(place.clone(), Arithmetic::Subtract, Typed::int(1), Int);

        let is_negative = compare(place, Comparator::Plain(Comparison::Less), Typed::int(0))?;
        subscript(array, is_negative.choose(from_end, from_start)?)
    })
}
