//! The functions that turn one row into any number: `explode` and its kin, `stack`, `json_tuple` and `parse_url_tuple`.

use anyhow::{Context, Result, bail, ensure};

use super::Binder;
use super::casts::cast;
use super::functions::{self, struct_of};
use super::operators::compare;
use super::relation::{Column, Extension, Output};
use super::scope::Scope;
use super::sharing::share;
use super::typed::Typed;
use super::types::common_type;
use crate::expr::{Item, Shape};
use crate::syntax::sql::ast::{Call, Comparator, Comparison, NameList};
use crate::syntax::{Diagnostic, Located};
use crate::types::Value;
use crate::types::hive_type::HiveType::{self, Array, BigInt, Int, Map, Struct};

pub const NAMES: [&str; 6] = ["explode", "posexplode", "inline", "stack", "json_tuple", "parse_url_tuple"];

const MOST_STACKED_ROWS: i64 = 10_000;

pub fn gives_rows(function: &str) -> bool {
    NAMES.contains(&function)
}

/// What a call adds to the rows that it reads.
pub struct Generated {
    /// To be applied in turn.
    pub extensions: Vec<Extension>,
    /// The function's own columns.
    pub columns: Vec<Column>,
}

impl Binder<'_> {
    /// With `is_outer`, a row that would give none gives nulls.
    pub(super) fn table_function(
        &mut self,
        call: &Call,
        names: Option<&NameList>,
        is_outer: bool,
        columns: &[Column],
    ) -> Result<Generated> {
        let function = call.name.text.as_str();
        let mut arguments = self.expressions(&call.arguments, Scope::of(columns))?;
        let mut extensions = Vec::new();

        let mut outputs = match (function, arguments.len()) {
            ("json_tuple", 2..) => json_fields(arguments.remove(0), arguments).at(call.span)?,
            ("parse_url_tuple", 2..) => url_parts(arguments.remove(0), arguments).at(call.span)?,
            ("explode" | "posexplode" | "inline", 1) | ("stack", 2..) => {
                let first = arguments.remove(0);
                let (function, collection) = match function {
                    "stack" => ("inline", stacked(&first, arguments).at(call.span)?),
                    _ => (function, first),
                };
                let ty = collection.ty.clone();
                extensions.push(self.flattened(function, collection, is_outer).at(call.span)?);
                elements(function, &ty, &extensions[0].columns, is_outer)?
            }
            _ => {
                let message = "the functions that give rows are explode(x), posexplode(x), inline(x), stack(count, values…), \
                     json_tuple(json, keys…) and parse_url_tuple(url, parts…)";
                bail!(Diagnostic::new(call.span, message));
            }
        };

        if let Some(list) = names {
            let count = outputs.len();
            ensure!(
                list.names.len() == count,
                Diagnostic::new(list.span, format!("{function} gives {count} columns here"))
            );
            outputs.iter_mut().zip(&list.names).for_each(|((own, _), name)| own.clone_from(name));
        }

        let viewed =
            self.extension("viewed", outputs.into_iter().map(|(name, value)| (name, value.at(call.span))).collect());
        let columns = viewed.columns.clone();
        extensions.push(viewed);
        Ok(Generated { extensions, columns })
    }

    /// A row for each element of an array or a map, with its place and then its parts.
    fn flattened(&mut self, function: &str, collection: Typed, is_outer: bool) -> Result<Extension> {
        let mut fields = vec![("pos".to_owned(), Int)];
        match &collection.ty {
            Array(element) if let Struct(own) = &**element => fields.extend(own.clone()),
            Array(element) => fields.push(("col".to_owned(), (**element).clone())),
            Map(_, values) if function != "inline" => {
                fields.extend([("key".to_owned(), HiveType::String), ("value".to_owned(), (**values).clone())]);
            }
            other => bail!("{function} cannot take {other}"),
        }

        let columns: Vec<Column> = fields.iter().map(|(name, ty)| self.new_column(name, ty.clone())).collect();
        let numbered = |collection: Typed| Typed::call("hive.numbered", [collection], Array(Struct(fields).into()));

        // FLATTEN of an empty bag gives no row, and of null one row of nulls.
        let bag = if is_outer {
            share([collection], |[collection]| {
                let size = Typed::call("SIZE", [collection.clone()], BigInt)?;
                let has_elements = compare(size, Comparator::Plain(Comparison::Greater), Typed::int(0))?;
                has_elements.choose(numbered(collection)?, Typed::null())
            })?
        } else {
            numbered(collection)?
        };

        let flatten = Item { value: bag.expr, shape: Shape::Rows(Some(columns.len())) };
        Ok(Extension { alias: "exploded", items: vec![flatten], columns })
    }
}

/// The function's columns, from those that `flattened` has made of a collection of the type `ty`.
fn elements(function: &str, ty: &HiveType, flattened: &[Column], is_outer: bool) -> Result<Vec<Output>> {
    let place = &flattened[0];
    let mut outputs: Vec<Output> = flattened[1..].iter().map(Column::output).collect();

    match ty {
        // The engine keeps a map's keys as text.
        Map(keys, _) => outputs[0].1 = cast(outputs[0].1.clone(), keys)?,
        Array(element) if matches!(**element, Struct(_)) && function != "inline" => {
            let mut whole = struct_of(outputs);
            if is_outer {
                whole = place.value().is_not_null().choose(whole, Typed::null())?;
            }
            outputs = vec![("col".to_owned(), whole)];
        }
        _ => {}
    }

    if function == "posexplode" {
        outputs.insert(0, place.output());
    }
    Ok(outputs)
}

/// An array of `count` structs, which have the values in turn. Nulls fill up the last.
fn stacked(count: &Typed, mut values: Vec<Typed>) -> Result<Typed> {
    let count = count.as_literal().and_then(Value::as_long).filter(|count| (1..=MOST_STACKED_ROWS).contains(count));
    let count = count
        .with_context(|| format!("stack first takes its number of rows, a constant from 1 to {MOST_STACKED_ROWS}"))?;

    let width = values.len().div_ceil(count as usize);
    values.resize(width * count as usize, Typed::null());
    let column_type = |column: usize| common_type(values[column..].iter().step_by(width).map(|value| &value.ty));
    let types: Vec<HiveType> = (0..width).map(column_type).collect::<Result<_>>()?;

    let row = |values: &[Typed]| {
        let field = |column: usize| Ok((format!("col{column}"), cast(values[column].clone(), &types[column])?));
        Ok(struct_of((0..width).map(field).collect::<Result<_>>()?))
    };
    functions::call("array", values.chunks(width).map(row).collect::<Result<_>>()?)
}

/// Columns named `c0`, `c1` and so on, one for each key.
fn numbered_columns(keys: Vec<Typed>, value_for: impl Fn(Typed) -> Result<Typed>) -> Result<Vec<Output>> {
    keys.into_iter().enumerate().map(|(number, key)| Ok((format!("c{number}"), value_for(key)?))).collect()
}

fn json_fields(json: Typed, keys: Vec<Typed>) -> Result<Vec<Output>> {
    let json = cast(json, &HiveType::String)?;
    numbered_columns(keys, |key| {
        Typed::call("hive.json_member", [json.clone(), cast(key, &HiveType::String)?], HiveType::String)
    })
}

/// A part may be `QUERY:key`.
fn url_parts(url: Typed, parts: Vec<Typed>) -> Result<Vec<Output>> {
    numbered_columns(parts, |part| {
        let words =
            part.as_text().context("a URL's parts must be named by constants")?.splitn(2, ':').map(Typed::string);
        functions::call("parse_url", std::iter::once(url.clone()).chain(words).collect())
    })
}
