//! Functions of bags.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::{first_bag_with, like_first_bag, of_bag, several_bags};
use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Slot};
use crate::functions::bag_sets::{concatenated, first_of_equals, tuples_with_field, with_field};
use crate::functions::collections::{BAG, TUPLE};
use crate::functions::large_bags::{as_field, as_result, keyed_by_whole_tuple, rewrite_equals};
use crate::functions::registry::Builtins;
use crate::functions::typed::choose_in_each_row;
use crate::functions::{ANY, BagStore, Call, Overload, Signature};
use crate::types::{Field, Type, Value, cast};

pub fn register(library: &mut Builtins) {
    library.add(
        "Enumerate",
        "The bag with a number `i` after each tuple's fields, from 0 or from the option.",
        [of_bag(enumerate).or_in_pieces(enumerate_pieces).described_by(describe_enumerated)],
    );

    let first_tuple = Overload::scalar(vec![("bag", BAG), ("default", ANY)], TUPLE, first_tuple);
    library.add(
        "FirstTupleFromBag",
        "The first tuple, or the default if there is none.",
        [first_tuple.or_in_pieces(first_tuple_of_pieces).described_by(describe_first_tuple)],
    );

    let concatenate = Overload::scalar(several_bags(), BAG, |call| Ok(concatenate(call.arguments)));
    library.add(
        "BagConcat",
        "The bags end to end; of one bag, the bags in it.",
        [concatenate.variadic().or_in_pieces(concatenate_pieces).described_by(describe_concatenated)],
    );
    library.add(
        "CountEach",
        "A bag of each distinct tuple and its `count`; with the option `'flatten'`, its fields and that.",
        [of_bag(count_each).or_in_pieces(count_each_in_pieces).described_by(describe_counts)],
    );
    library.add(
        "DistinctBy",
        "The first tuple with each value of the fields that the options number from 0, in order.",
        [of_bag(distinct_by).or_in_pieces(distinct_by_in_pieces).described_by(describe_distinct)],
    );
}

/// Reads every option as a whole number.
fn numeric_options<T: FromStr>(signature: &Signature) -> Result<Vec<T>> {
    let parse = |option: &String| {
        option.trim().parse().ok().with_context(|| format!("the option '{option}' must be a whole number"))
    };
    signature.options.iter().map(parse).collect()
}

/// The number that Enumerate gives a bag's first tuple.
fn first_number(signature: &Signature) -> Result<i64> {
    Ok(numeric_options::<i32>(signature)?.first().copied().unwrap_or(0).into())
}

fn enumerate(bags: &Bags, call: &mut Call) -> Result<Data> {
    let first = first_number(call.signature)?;

    let numbers: Vec<i64> = bags.sizes().flat_map(|size| first..first + size as i64).collect();
    Ok(with_field(bags, numbers.into()))
}

fn enumerate_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let mut next = first_number(call.signature)?;

    let numbered = store.rewrite_bag(&call.arguments[0].first_bag(), &mut |piece| {
        Ok(tuples_with_field(&piece, take_numbers(&mut next, piece.len())))
    })?;
    Ok(as_result(numbered))
}

/// `count` numbers from `next` on, which is moved past them.
fn take_numbers(next: &mut i64, count: usize) -> Column {
    let first = *next;
    *next += count as i64;
    Vec::from_iter(first..*next).into()
}

fn describe_enumerated(signature: &Signature) -> Result<Field> {
    numeric_options::<i32>(signature)?;
    Ok(first_bag_with(signature, Field::named("i", Type::Long)))
}

fn first_tuple(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags();
    let slots = bags.slots();

    let first_of = |bag: &Slot| if bag.is_empty() { NO_ROW } else { bag.start() as u32 };
    let places: Vec<u32> = slots.iter().map(first_of).collect();
    let firsts = Column::from(Data::Tuple(bags.rows().clone())).take_or_null(&places);

    let default_if_needed = |row: usize| if slots[row].is_empty() { default_tuple(call, row) } else { Value::Null };
    let defaults = Column::from_values((0..call.len).map(default_if_needed).collect());

    Ok(choose_in_each_row(call.len, &[firsts, defaults], |row| Some(if slots[row].is_empty() { 1 } else { 0 })))
}

fn first_tuple_of_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let shortened = as_result(store.first_tuples(&call.arguments[0].first_bag(), 1)?).in_memory()?;
    let arguments = [shortened, call.arguments[1].clone().in_memory()?];
    first_tuple(&mut call.with_arguments(&arguments))
}

/// FirstTupleFromBag's default for a row, with its simple fields cast to the types of the bag's.
fn default_tuple(call: &Call, row: usize) -> Value {
    let Value::Tuple(mut values) = call.arguments[1].value(row) else { return Value::Null };

    if let Some(schema) = call.signature.arguments[0].ty.inner_schema() {
        for (value, field) in values.iter_mut().zip(schema.iter()) {
            if !value.is_null() && !field.ty.is_complex() {
                *value = cast::to_scalar(value, &field.ty, call.task.zone).unwrap_or_default();
            }
        }
    }
    Value::Tuple(values)
}

fn describe_first_tuple(signature: &Signature) -> Result<Field> {
    match &signature.arguments[0].ty {
        Type::Bag(Some(tuple)) => Ok(Field::clone(tuple)),
        _ => Ok(Field::unnamed(TUPLE)),
    }
}

fn concatenate(columns: &[Column]) -> Column {
    let bags = match columns {
        [outer] => inner_bags_joined(&outer.bags().dense()),
        several => concatenated(several).0,
    };
    Data::Bag(bags).into()
}

fn concatenate_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let is_bag_of_bags = call.arguments.len() == 1;
    let mut out = store.new_bag();

    for column in call.arguments {
        for piece in column.first_bag().pieces() {
            let piece = piece?;
            out.push(if is_bag_of_bags { inner_bags_joined(&Bags::of_one(piece)).rows().clone() } else { piece })?;
        }
    }
    Ok(as_result(out.finish()?))
}

/// For each of some dense bags, the bags in its tuples' first fields, end to end.
fn inner_bags_joined(outer: &Bags) -> Bags {
    let inner = outer.rows().field(0).narrowed().bags().dense();
    let sizes = outer.slots().iter().map(|slot| inner.slots()[slot.range()].iter().map(|bag| bag.len()).sum());
    Bags::from_sizes(sizes, inner.rows().clone())
}

fn describe_concatenated(signature: &Signature) -> Result<Field> {
    if let [outer] = &signature.arguments[..]
        && let Some(fields) = outer.ty.inner_schema()
    {
        let [Field { ty: inner @ Type::Bag(_), .. }] = &fields[..] else {
            bail!("BagConcat takes several bags, or one bag of bags");
        };
        return Ok(Field::unnamed(inner.clone()));
    }
    like_first_bag(signature)
}

/// Whether CountEach gives a tuple's fields, rather than the tuple as one field.
fn is_flattened(signature: &Signature) -> bool {
    signature.options.first().is_some_and(|option| option.eq_ignore_ascii_case("flatten"))
}

fn count_each(bags: &Bags, call: &mut Call) -> Result<Data> {
    let mut counts = Vec::new();
    let firsts = first_of_equals(bags, &Column::keys_of_rows(bags.rows()), |equal_tuples| {
        counts.push(equal_tuples.len() as i32);
        true
    });

    let distinct = bags.keep(&firsts);
    Ok(Data::Bag(distinct.with_rows(with_counts(distinct.rows().clone(), counts, call.signature))))
}

fn count_each_in_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let counted = rewrite_equals(store, keyed_by_whole_tuple(store, call.arguments)?, |tuples, runs| {
        let counts = runs.iter().map(|run| run.tuple_count as i32).collect();
        with_counts(tuples.field(0).as_rows(), counts, call.signature)
    })?;
    Ok(as_result(counted))
}

fn with_counts(tuples: Batch, counts: Vec<i32>, signature: &Signature) -> Batch {
    let fields = if is_flattened(signature) { tuples } else { Batch::of_column(as_field(tuples)) };
    tuples_with_field(&fields, counts.into())
}

fn describe_counts(signature: &Signature) -> Result<Field> {
    let count = Field::named("count", Type::Int);
    if is_flattened(signature) {
        return Ok(first_bag_with(signature, count));
    }

    let tuple = Field::named("tuple_schema", Type::Tuple(signature.arguments[0].ty.inner_schema().cloned()));
    Ok(Field::unnamed(Type::bag_of(Some([tuple, count].into()))))
}

fn distinct_by(bags: &Bags, call: &mut Call) -> Result<Data> {
    let keys: Vec<Column> = numeric_options(call.signature)?.into_iter().map(|at| bags.rows().field(at)).collect();

    // The tuples come in the order of their keys, and go back to that of the bag.
    let mut kept = first_of_equals(bags, &keys, |_| true);
    kept.sort_unstable();
    Ok(Data::Bag(bags.keep(&kept)))
}

fn distinct_by_in_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let key_fields: Vec<usize> = numeric_options(call.signature)?;
    let mut next_place = 0;

    // After what `rewrite_equals` reads comes each tuple's place in the bag, by which it is put back in order.
    let keyed = store.rewrite_bag(&call.arguments[0].first_bag(), &mut |piece| {
        let len = piece.len();
        let key = Batch::new(len, key_fields.iter().map(|&at| piece.field(at)).collect());
        let places = take_numbers(&mut next_place, len);
        Ok(Batch::new(len, vec![as_field(key), vec![0; len].into(), places, as_field(piece)]))
    })?;
    let placed = rewrite_equals(store, keyed, |tuples, _| tuples.fields_from(2))?;

    let in_order = store.sort_by_first_field(&placed, false)?;
    Ok(as_result(store.rewrite_bag(&in_order, &mut |piece| Ok(piece.field(1).as_rows()))?))
}

fn describe_distinct(signature: &Signature) -> Result<Field> {
    numeric_options::<usize>(signature)?;
    like_first_bag(signature)
}
