//! SQL's functions that test for null, or choose one of their arguments.

use anyhow::{Result, ensure};

use super::like_first;
use crate::batch::{Column, Data};
use crate::functions::registry::Builtins;
use crate::functions::typed::choose_in_each_row;
use crate::functions::{ANY, Call, Overload};
use crate::types::Type;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("is_true", [Overload::scalar(vec![("condition", Type::Boolean)], Type::Boolean, is_true)]);
    functions.add_hive(
        "assert_true",
        [Overload::scalar(vec![("condition", Type::Boolean)], Type::Boolean, assert_true).can_fail()],
    );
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

fn assert_true(call: &mut Call) -> Result<Column> {
    ensure!(call.arguments[0].rows_that_are(true).count_set_bits() == call.len, "the assertion does not hold");
    Ok(Column::null(call.len))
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

/// As `present`, but there are none if any column is null.
fn all_or_none(columns: &[Column], row: usize) -> std::ops::Range<usize> {
    if present(columns, row).count() == columns.len() { 0..columns.len() } else { 0..0 }
}

fn greatest(columns: &[Column], row: usize) -> Option<usize> {
    all_or_none(columns, row).max_by_key(|&at| columns[at].value(row))
}

fn least(columns: &[Column], row: usize) -> Option<usize> {
    all_or_none(columns, row).min_by_key(|&at| columns[at].value(row))
}
