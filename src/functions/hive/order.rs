//! SQL's order of arrays and structs, which goes by their members in turn. To Pig, a bag's order does not count, and a
//! shorter one comes first.

use std::cmp::Ordering;

use anyhow::Result;

use crate::functions::accumulators::ValueFold;
use crate::functions::aggregates::over_bag;
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Reads, Signature};
use crate::types::{Field, Value};

pub fn register(functions: &mut Builtins) {
    functions.add_hive("same", [typed!((left: Value, right: Value) -> bool { Some(compare(&left, &right).is_eq()) })]);

    let min = over_bag(Reads::FirstField, ANY, |_| Ok(ValueFold::boxed(|a, b| std::cmp::min_by(a, b, nulls_last))));
    let max = over_bag(Reads::FirstField, ANY, |_| Ok(ValueFold::boxed(|a, b| std::cmp::max_by(a, b, compare))));
    functions.add_hive("min", [min.described_by(like_first_field)]);
    functions.add_hive("max", [max.described_by(like_first_field)]);
}

fn like_first_field(signature: &Signature) -> Result<Field> {
    let first = signature.arguments[0].ty.inner_schema().and_then(|fields| fields.first());
    Ok(Field::unnamed(first.map_or(ANY, |field| field.ty.clone())))
}

/// Null comes first, and -0.0 equals 0.0.
fn compare(left: &Value, right: &Value) -> Ordering {
    compare_by(left, right, Ordering::Less)
}

/// For `min`, to which a null within a value is the greatest.
fn nulls_last(left: &Value, right: &Value) -> Ordering {
    compare_by(left, right, Ordering::Greater)
}

pub fn compare_rows(left: &[Value], right: &[Value]) -> Ordering {
    in_turn(left, right, compare)
}

/// `null` is how a null compares with any other value.
fn compare_by(left: &Value, right: &Value, null: Ordering) -> Ordering {
    let rows =
        |left: &Vec<Value>, right: &Vec<Value>| in_turn(left, right, |left, right| compare_by(left, right, null));

    match (left, right) {
        (Value::Null, Value::Null) => Ordering::Equal,
        (Value::Null, _) => null,
        (_, Value::Null) => null.reverse(),
        (Value::Tuple(left), Value::Tuple(right)) => rows(left, right),
        (Value::Bag(left), Value::Bag(right)) => in_turn(left, right, rows),
        _ if left.as_double() == Some(0.0) && right.as_double() == Some(0.0) => Ordering::Equal,
        _ => left.cmp(right),
    }
}

fn in_turn<T>(left: &[T], right: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Ordering {
    let mut orders = left.iter().zip(right).map(|(left, right)| compare(left, right));
    orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
}
