//! SQL's functions that give something other than null for a null argument.

use anyhow::Result;

use super::like_first;
use crate::batch::{Column, Data};
use crate::functions::registry::Builtins;
use crate::functions::typed::choose_in_each_row;
use crate::functions::{ANY, Call, Overload};
use crate::types::Type;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("is_true", [Overload::scalar(vec![("condition", Type::Boolean)], Type::Boolean, is_true)]);
    functions.add_hive("coalesce", [coalesce()]);
    functions.add_hive("greatest", [choice(greatest)]);
    functions.add_hive("least", [choice(least)]);
}

/// Its arguments must all have one type.
pub fn coalesce() -> Overload {
    choice(first_present)
}

/// A null condition gives false.
fn is_true(call: &mut Call) -> Result<Column> {
    Ok(Data::Boolean(call.arguments[0].rows_that_are(true)).into())
}

/// A function whose result is one of its arguments. `choose` gives the place of that one for a row.
fn choice(choose: fn(&[Column], usize) -> Option<usize>) -> Overload {
    let kernel =
        move |call: &mut Call| Ok(choose_in_each_row(call.len, call.arguments, |row| choose(call.arguments, row)));
    Overload::scalar(vec![("first", ANY), ("more", ANY)], ANY, kernel).variadic().described_by(like_first)
}

/// The places of the columns that are not null in a row.
fn present(columns: &[Column], row: usize) -> impl Iterator<Item = usize> {
    (0..columns.len()).filter(move |&at| !columns[at].is_null(row))
}

fn first_present(columns: &[Column], row: usize) -> Option<usize> {
    present(columns, row).next()
}

fn greatest(columns: &[Column], row: usize) -> Option<usize> {
    present(columns, row).max_by_key(|&at| columns[at].value(row))
}

fn least(columns: &[Column], row: usize) -> Option<usize> {
    present(columns, row).min_by_key(|&at| columns[at].value(row))
}
