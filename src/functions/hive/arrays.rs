//! The functions that search, sort and combine arrays. An array is a bag, with a tuple for each element.

use anyhow::{Result, bail};

use super::like_first;
use super::order::compare_rows;
use crate::functions::collections::BAG;
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Overload};
use crate::types::{Type, Value};

/// The tuple of an array's bag.
type Element = Vec<Value>;

pub fn register(functions: &mut Builtins) {
    let contains = Overload::by_value(vec![("array", BAG), ("wanted", BAG)], Type::Boolean, |values, _| {
        Ok(Value::Boolean(match &values[..] {
            [Value::Bag(elements), Value::Bag(wanted)] => {
                wanted.iter().any(|own| is_present(own) && has(elements, own))
            }
            _ => false,
        }))
    });
    functions.add_hive("array_contains", [contains]);

    let sorted = of_array(&[], |mut elements, _| {
        elements.sort_by(|left, right| compare_rows(left, right));
        Ok(elements)
    });
    functions.add_hive("sort_array", [sorted]);

    let sorted_by = of_array(&[("is_descending", Type::Boolean), ("fields", Type::Int)], sorted_by);
    functions.add_hive("sort_array_by", [sorted_by.variadic()]);

    functions.add_hive("array_distinct", [of_array(&[], |elements, _| Ok(distinct(elements)))]);
    functions.add_hive(
        "array_present",
        [of_array(&[], |all, _| Ok(all.into_iter().filter(|own| is_present(own)).collect()))],
    );
    functions.add_hive("array_slice", [of_array(&[("start", Type::Int), ("len", Type::Int)], slice).can_fail()]);

    functions.add_hive("array_union", [of_two(|ours, theirs| distinct([&ours[..], theirs].concat()))]);
    functions.add_hive("array_intersect", [of_two(|ours, theirs| distinct(kept(ours, |own| has(theirs, own))))]);
    functions.add_hive("array_without", [of_two(|ours, theirs| kept(ours, |own| !has(theirs, own)))]);
}

/// A function that gives an array like its first argument, or null if any argument is.
fn of_array(
    others: &[(&'static str, Type)],
    function: impl Fn(Vec<Element>, &[Value]) -> Result<Vec<Element>> + Send + Sync + 'static,
) -> Overload {
    let overload =
        Overload::by_value([&[("array", BAG)], others].concat(), ANY, move |mut values, _| match values.remove(0) {
            Value::Bag(elements) if !values.iter().any(Value::is_null) => Ok(Value::Bag(function(elements, &values)?)),
            _ => Ok(Value::Null),
        });
    overload.described_by(like_first)
}

fn of_two(function: fn(Vec<Element>, &[Element]) -> Vec<Element>) -> Overload {
    of_array(&[("other", BAG)], move |ours, others| match others {
        [Value::Bag(theirs)] => Ok(function(ours, theirs)),
        _ => bail!("both arguments must be arrays"),
    })
}

fn is_present(element: &[Value]) -> bool {
    !element.iter().all(Value::is_null)
}

fn has(elements: &[Element], wanted: &[Value]) -> bool {
    elements.iter().any(|element| compare_rows(element, wanted).is_eq())
}

fn kept(mut elements: Vec<Element>, keeps: impl Fn(&Element) -> bool) -> Vec<Element> {
    elements.retain(keeps);
    elements
}

/// The first of each set of equal elements, in their order.
fn distinct(elements: Vec<Element>) -> Vec<Element> {
    let mut numbered: Vec<(usize, Element)> = elements.into_iter().enumerate().collect();
    numbered.sort_by(|left, right| compare_rows(&left.1, &right.1));
    numbered.dedup_by(|later, earlier| compare_rows(&later.1, &earlier.1).is_eq());

    numbered.sort_by_key(|&(place, _)| place);
    numbered.into_iter().map(|(_, element)| element).collect()
}

/// The start counts from 0. A slice that reaches past the end is empty.
fn slice(elements: Vec<Element>, bounds: &[Value]) -> Result<Vec<Element>> {
    let &[Value::Int(start @ 0..), Value::Int(len @ 0..)] = bounds else {
        bail!("the start and the length of a slice cannot be negative");
    };

    let start = start as usize;
    Ok(elements.get(start..start + len as usize).unwrap_or_default().to_vec())
}

/// `options` are whether the order descends, and the places of the fields to sort by.
fn sorted_by(mut structs: Vec<Element>, options: &[Value]) -> Result<Vec<Element>> {
    let places = options[1..].iter().filter_map(Value::as_long);
    let key = |fields: &Element| Vec::from_iter(places.clone().filter_map(|place| fields.get(place as usize).cloned()));
    let is_descending = options[0] == Value::Boolean(true);

    structs.sort_by(|left, right| {
        let order = compare_rows(&key(left), &key(right));
        if is_descending { order.reverse() } else { order }
    });
    Ok(structs)
}
