//! Functions of bags.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::batch::key_cells::hash_cells;
use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Strings};
use crate::functions::bag_sets::{by_membership, concatenated, difference, first_of_equals, with_field};
use crate::functions::java::period::Period;
use crate::functions::piggybank::from_iso;
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Call, Overload, Signature};
use crate::types::{DateTime, Field, Type, Value, cast};

const BAG: Type = Type::Bag(None);

/// A function from dense bags to as many results. A null bag gives null.
fn of_bag(function: fn(&Bags, &mut Call) -> Result<Data>) -> Overload {
    Overload::scalar(vec![("bag", BAG)], BAG, move |call| {
        Ok(Column::new(function(&call.arguments[0].bags().dense(), call)?, call.arguments[0].validity()))
    })
}

fn of_bags(function: fn(&[Column]) -> Column) -> Overload {
    let overload = Overload::scalar(vec![("bag", BAG), ("more", BAG)], BAG, move |call| Ok(function(call.arguments)));
    overload.variadic().described_by(like_first)
}

fn like_first(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(Type::bag_of(signature.arguments[0].ty.inner_schema().cloned())))
}

fn with_last(signature: &Signature, name: &str, ty: Type) -> Result<Field> {
    let fields = signature.arguments[0].ty.inner_schema();
    Ok(Field::unnamed(Type::bag_of(
        fields.map(|fields| fields.iter().cloned().chain([Field::named(name, ty)]).collect()),
    )))
}

fn whole_options<T: std::str::FromStr>(signature: &Signature) -> Result<Vec<T>> {
    let parse = |option: &String| {
        option.trim().parse().ok().with_context(|| format!("the option '{option}' must be a whole number"))
    };
    signature.options.iter().map(parse).collect()
}

pub fn register(library: &mut Builtins) {
    let enumerate = of_bag(|bags, call| {
        let first = i64::from(whole_options::<i32>(call.signature)?.first().copied().unwrap_or(0));
        Ok(with_field(bags, bags.sizes().flat_map(|size| first..first + size as i64).collect::<Vec<i64>>().into()))
    });
    library.add(
        "Enumerate",
        "The bag with a number `i` after each tuple's fields, from 0 or from the option.",
        [enumerate.described_by(|signature| {
            whole_options::<i32>(signature).and_then(|_| with_last(signature, "i", Type::Long))
        })],
    );
    let first = Overload::scalar(vec![("bag", BAG), ("default", ANY)], Type::Tuple(None), first_tuple);
    library.add(
        "FirstTupleFromBag",
        "The first tuple, or the default if there is none.",
        [first.described_by(|signature| {
            Ok(if let Type::Bag(Some(tuple)) = &signature.arguments[0].ty {
                (**tuple).clone()
            } else {
                Field::unnamed(Type::Tuple(None))
            })
        })],
    );
    library.add(
        "BagConcat",
        "The bags end to end; of one bag, the bags in it.",
        [of_bags(concatenate).described_by(|signature| {
            match (&signature.arguments[..], signature.arguments[0].ty.inner_schema().map(|fields| &fields[..])) {
                ([_], Some([inner @ Field { ty: Type::Bag(_), .. }])) => Ok(Field::unnamed(inner.ty.clone())),
                ([_], Some(_)) => bail!("BagConcat takes several bags, or one bag of bags"),
                _ => like_first(signature),
            }
        })],
    );
    library.add(
        "CountEach",
        "A bag of each distinct tuple and its `count`; with the option `'flatten'`, its fields and that.",
        [of_bag(count_each).described_by(|signature| {
            let tuple = Field::named("tuple_schema", Type::Tuple(signature.arguments[0].ty.inner_schema().cloned()));
            let nested = Field::unnamed(Type::bag_of(Some([tuple, Field::named("count", Type::Int)].into())));
            if is_flattened(signature) { with_last(signature, "count", Type::Int) } else { Ok(nested) }
        })],
    );
    let distinct_by = of_bag(|bags, call| {
        let keys: Vec<Column> = whole_options(call.signature)?.into_iter().map(|at| bags.rows().field(at)).collect();
        let mut kept = first_of_equals(bags, &keys, |_| true);
        kept.sort_unstable();
        Ok(Data::Bag(bags.keep(&kept)))
    });
    library.add(
        "DistinctBy",
        "The first tuple with each value of the fields that the options number from 0, in order.",
        [distinct_by.described_by(|signature| whole_options::<usize>(signature).and_then(|_| like_first(signature)))],
    );
}

fn first_tuple(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags();
    let firsts: Vec<u32> =
        bags.slots().iter().map(|slot| if slot.is_empty() { NO_ROW } else { slot.start() as u32 }).collect();
    let tuples = Column::from(Data::Tuple(bags.rows().clone())).take_or_null(&firsts);
    let places: Vec<u32> =
        (0..).zip(&firsts).map(|(row, &first)| row + if first == NO_ROW { call.len as u32 } else { 0 }).collect();
    let declared = call.signature.arguments[0].ty.inner_schema();
    // The default is a constant whose fields need not have the bag's types.
    let converted = |(at, value): (usize, Value)| match declared.and_then(|schema| schema.get(at)) {
        Some(field) if !value.is_null() && !field.ty.is_complex() => {
            cast::to_scalar(&value, &field.ty, call.task.zone).unwrap_or_default()
        }
        _ => value,
    };
    let default = |(row, &first): (usize, &u32)| match (first == NO_ROW).then(|| call.arguments[1].value(row)) {
        Some(Value::Tuple(fields)) => Value::Tuple(fields.into_iter().enumerate().map(converted).collect()),
        _ => Value::Null,
    };
    Ok(Column::concat(&[&tuples, &Column::from_values(firsts.iter().enumerate().map(default).collect())]).take(&places))
}

fn concatenate(columns: &[Column]) -> Column {
    let [outer] = columns else { return Data::Bag(concatenated(columns).0).into() };
    let outer = outer.bags().dense();
    let inner = outer.rows().field(0).narrowed().bags().dense();
    let sizes = outer.slots().iter().map(|slot| inner.slots()[slot.range()].iter().map(|bag| bag.len()).sum());
    Data::Bag(Bags::from_sizes(sizes, inner.rows().clone())).into()
}

fn is_flattened(signature: &Signature) -> bool {
    signature.options.first().is_some_and(|option| option.eq_ignore_ascii_case("flatten"))
}

fn count_each(bags: &Bags, call: &mut Call) -> Result<Data> {
    let mut counts = Vec::new();
    let distinct = bags.keep(&first_of_equals(bags, &Column::keys_of_rows(bags.rows()), |same| {
        counts.push(same.len() as i32);
        true
    }));
    let nested = || distinct.with_rows(Batch::of_column(Data::Tuple(distinct.rows().clone()).into()));
    Ok(with_field(&if is_flattened(call.signature) { distinct.clone() } else { nested() }, counts.into()))
}

pub fn register_sets(library: &mut Builtins) {
    let in_all = of_bags(|bags| by_membership(bags, |holders| holders.len() == bags.len()));
    library.add(
        "SetUnion",
        "The distinct tuples that are in any bag. A null counts as empty.",
        [of_bags(|bags| by_membership(bags, |_| true))],
    );
    library.add("SetIntersect", "The distinct tuples that are in every bag. The bags need not be sorted.", [in_all]);
    library.add("SetDifference", "The distinct tuples of the first bag that are in no other.", [of_bags(difference)]);
}

pub fn register_sessions(library: &mut Builtins) {
    library.add(
        "Sessionize",
        "A bag that is sorted by a time in its first field, with a random `session_id` that changes after each gap longer \
         than the option, such as `'30m'`. The time is ISO 8601 text, milliseconds or a datetime.",
        [of_bag(sessionize).volatile().described_by(|signature| {
            longest_gap(signature).and_then(|_| with_last(signature, "session_id", Type::Chararray))
        })],
    );
}

fn longest_gap(signature: &Signature) -> Result<i64> {
    let gap = |written: &String| {
        Period::parse(format!("PT{}", written.to_uppercase()).as_bytes()).ok()?.add_to(DateTime::default(), 1)
    };
    let gap = signature.options.first().and_then(gap);
    Ok(gap.context("Sessionize needs the longest gap as its option, such as '30m' or '1h30m'")?.millis)
}

fn sessionize(bags: &Bags, call: &mut Call) -> Result<Data> {
    let (gap, times, zone) = (longest_gap(call.signature)?, bags.rows().field(0), call.task.zone);
    let (mut sessions, mut count) = (Vec::with_capacity(times.len()), 0);
    for (bag, slot) in bags.slots().iter().enumerate() {
        call.row = bag;
        let mut last: Option<i64> = None;
        for time in slot.range().map(|row| times.value(row)) {
            let millis = match &time {
                Value::DateTime(moment) => moment.millis,
                Value::Bytearray(text) if let Some(millis) = cast::raw_to_long(text) => millis,
                Value::Chararray(text) | Value::Bytearray(text) => from_iso(text, zone)?.millis,
                other => other.as_long().context("Sessionize needs a time in each tuple's first field")?,
            };
            ensure!(
                last <= Some(millis),
                "Sessionize needs a bag that is sorted by time, and {time} comes after a later one"
            );
            count += u32::from(last.replace(millis).is_none_or(|last| millis.saturating_sub(last) > gap));
            sessions.push(count - 1);
        }
    }
    let (seed, place) = (call.task.seed, [call.task.number, call.site.into()]);
    let drawn = call.task.site_states.entry(call.site).or_default();
    let ids = Strings::build(count as usize, |_, out| {
        *drawn += 1;
        let [high, low] = [0, 1].map(|half| hash_cells(seed, &[place, [*drawn, half]]));
        let (variant, node) = (0x8000 | low >> 50, low & 0xFFFF_FFFF_FFFF);
        let _ = write!(
            out,
            "{:08x}-{:04x}-4{:03x}-{variant:04x}-{node:012x}",
            high >> 32,
            high >> 16 & 0xFFFF,
            high & 0xFFF
        );
    });
    Ok(with_field(bags, Data::Chararray(ids.take(&sessions)).into()))
}
