//! SQL's window functions, as one function of a sorted bag.
//!
//! Its options are the function, `rows` or `range`, the frame's two edges (empty for UNBOUNDED), a `+` or a `-` for each
//! key of the order, and ntile's number. Each tuple has the function's value, then those keys, and then a limit for
//! each edge of a RANGE that is some way off, which stands for the last key.

use anyhow::{Context, Result, bail};

use crate::functions::collections::{BAG, bag_of_one};
use crate::functions::registry::Builtins;
use crate::functions::variance::merge_moments;
use crate::functions::window::{self, Frame, Results, Window, add, greater, lesser};
use crate::functions::{Call, Overload, Signature};
use crate::types::{Field, Type, Value};

pub fn register(functions: &mut Builtins) {
    let whole = |call: &mut Call| window::in_memory(&call.arguments[0], |window| results(window, call.signature));
    let overload = Overload::scalar(vec![("bag", BAG)], BAG, whole).or_in_pieces(|call, store| {
        window::in_pieces(&call.arguments[0], store, |window| results(window, call.signature))
    });
    functions.add_hive("window", [overload.described_by(describe)]);
}

struct Options<'s> {
    function: &'s str,
    /// The fields that the tuples are sorted by.
    keys: Vec<usize>,
    frame: Frame,
    tile_count: usize,
}

impl Options<'_> {
    fn of(signature: &Signature) -> Result<Options<'_>> {
        let [function, unit, first, last, directions, tile_count] = &signature.options[..] else {
            bail!("hive.window takes six options");
        };
        let distance = |edge: &String| (!edge.is_empty()).then(|| edge.parse::<i64>()).transpose();
        let distances = [distance(first)?, distance(last)?];

        let keys = Vec::from_iter(1..=directions.len());
        let mut next_limit = keys.len() + 1;
        let limits_of = |distance: Option<i64>| {
            let mut limits = keys.clone();
            if distance? != 0 {
                *limits.last_mut()? = next_limit;
                next_limit += 1;
            }
            Some(limits)
        };

        let frame = if unit == "range" {
            let descending = directions.chars().map(|sign| sign == '-').collect();
            Frame::Range { edges: distances.map(limits_of), keys: keys.clone(), descending }
        } else {
            Frame::Rows(distances)
        };
        Ok(Options { function, keys, frame, tile_count: tile_count.parse::<usize>()?.max(1) })
    }
}

fn describe(signature: &Signature) -> Result<Field> {
    let ty = match Options::of(signature)?.function {
        "row_number" | "rank" | "dense_rank" | "ntile" => Type::Int,
        "count" => Type::Long,
        "percent_rank" | "cume_dist" => Type::Double,
        _ => {
            let value = signature.arguments[0].ty.inner_schema().and_then(|fields| fields.first());
            value.context("hive.window needs a bag with a schema")?.ty.clone()
        }
    };
    Ok(Field::unnamed(bag_of_one(Field::unnamed(ty))))
}

fn results<'a>(window: Window<'a>, signature: &Signature) -> Result<Results<'a>> {
    let Options { function, keys, frame, tile_count } = Options::of(signature)?;

    Ok(match function {
        "row_number" => window.row_numbers(),
        "rank" => window.ranks(keys, false),
        "dense_rank" => window.ranks(keys, true),
        "percent_rank" => window.percent_ranks(keys),
        "cume_dist" => window.shares_to_frame_end(&frame),
        "ntile" => window.by_place(move |place, size| tile_of(place, size, tile_count)),
        "first" => window.first_values(&frame),
        "last" => window.last_values(&frame),
        "first_present" => window.totals(&frame, None, |first, _| first.clone()),
        "last_present" => window.totals(&frame, None, |_, last| last.clone()),
        "count" => window.counts(&frame, None),
        "sum" => window.totals(&frame, None, add),
        "min" => window.totals(&frame, None, lesser),
        "max" => window.totals(&frame, None, greater),
        "moments" => window.totals(&frame, None, merge_moments),
        "joined" => window.totals(&frame, None, joined_bags),
        "united" => window.totals(&frame, None, united_bags),
        _ => bail!("hive.window has no function '{function}'"),
    })
}

/// The first tiles are the ones that have a row more.
fn tile_of(place: usize, size: usize, tile_count: usize) -> i32 {
    let short_len = size / tile_count;
    let long_count = size % tile_count;

    let tile = match place.checked_sub(long_count * (short_len + 1)) {
        Some(past_long_tiles) => long_count + past_long_tiles / short_len,
        None => place / (short_len + 1),
    };
    tile as i32 + 1
}

fn joined_bags(first: &Value, second: &Value) -> Value {
    match (first, second) {
        (Value::Bag(first), Value::Bag(second)) => Value::Bag([&first[..], second].concat()),
        _ => Value::Null,
    }
}

fn united_bags(first: &Value, second: &Value) -> Value {
    let mut all = joined_bags(first, second);
    if let Value::Bag(tuples) = &mut all {
        tuples.sort();
        tuples.dedup();
    }
    all
}
