//! SQL's handling of nulls, arrays and maps.

use anyhow::Result;

use crate::batch::{Batch, Column, Data, NO_ROW, Slot, Strings};
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Call, Overload, Signature};
use crate::types::{Field, Type, Value};

const BAG: Type = Type::Bag(None);

fn like_first(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(signature.arguments[0].ty.clone()))
}

/// Takes each row's value from the argument that `choose` gives.
fn choice(choose: fn(&[Column], usize) -> Option<usize>) -> Overload {
    let kernel = move |call: &mut Call| {
        let place = |row: usize| choose(call.arguments, row).map_or(NO_ROW, |at| (at * call.len + row) as u32);
        Ok(Column::concat(&Vec::from_iter(call.arguments)).take_or_null(&Vec::from_iter((0..call.len).map(place))))
    };
    Overload::scalar(vec![("first", ANY), ("more", ANY)], ANY, kernel).variadic().described_by(like_first)
}

fn present(columns: &[Column], row: usize) -> impl Iterator<Item = usize> {
    (0..columns.len()).filter(move |&at| !columns[at].is_null(row))
}

/// For each row, the tuple of its bag or map that `find` gives.
fn tuples(call: &Call, find: impl Fn(usize, Slot) -> Option<usize>) -> Column {
    let (bags, keys) = (call.arguments[0].bags(), &call.arguments[1]);
    let place =
        |(row, &slot): (usize, &Slot)| find(row, slot).filter(|_| !keys.is_null(row)).map_or(NO_ROW, |at| at as u32);
    Column::from(Data::Tuple(bags.rows().clone()))
        .take_or_null(&Vec::from_iter(bags.slots().iter().enumerate().map(place)))
}

pub fn register(functions: &mut Builtins) {
    functions.add_hive(
        "is_true",
        [Overload::scalar(vec![("condition", Type::Boolean)], Type::Boolean, |call| {
            Ok(Data::Boolean(call.arguments[0].rows_that_are(true)).into())
        })],
    );
    functions.add_hive("coalesce", [choice(|columns, row| present(columns, row).next())]);
    functions
        .add_hive("greatest", [choice(|columns, row| present(columns, row).max_by_key(|&at| columns[at].value(row)))]);
    functions
        .add_hive("least", [choice(|columns, row| present(columns, row).min_by_key(|&at| columns[at].value(row)))]);
    let tuple_at = Overload::scalar(vec![("array", BAG), ("index", Type::Int)], Type::Tuple(None), |call| {
        let indexes = call.arguments[1].primitives::<i32>();
        Ok(tuples(call, |row, slot| slot.range().nth(usize::try_from(indexes[row]).ok()?)))
    });
    let of_tuples =
        |signature: &Signature| Ok(Field::unnamed(Type::Tuple(signature.arguments[0].ty.inner_schema().cloned())));
    functions.add_hive("tuple_at", [tuple_at.described_by(of_tuples)]);
    let lookup = Overload::scalar(vec![("map", Type::Map(None)), ("key", Type::Chararray)], ANY, |call| {
        let (keys, wanted) = (call.arguments[0].bags().rows().field(0).strings(), call.arguments[1].strings());
        Ok(tuples(call, |row, slot| slot.range().find(|&at| keys.get(at) == wanted.get(row))).member(1).narrowed())
    });
    functions.add_hive(
        "lookup",
        [lookup.described_by(|signature| Ok(Field::unnamed(signature.arguments[0].ty.map_values())))],
    );
    functions.add_hive(
        "array_contains",
        [Overload::by_value(vec![("array", BAG), ("value", ANY)], Type::Boolean, |values, _| {
            let (Value::Bag(tuples), false) = (&values[0], values[1].is_null()) else { return Ok(Value::Null) };
            let has = |wanted: &Value| tuples.iter().any(|tuple| tuple.first() == Some(wanted));
            Ok(if !has(&values[1]) && has(&Value::Null) { Value::Null } else { Value::Boolean(has(&values[1])) })
        })],
    );
    let sort_array = Overload::by_value(vec![("array", BAG)], BAG, |mut values, _| {
        if let Value::Bag(tuples) = &mut values[0] {
            tuples.sort();
        }
        Ok(values.remove(0))
    });
    functions.add_hive("sort_array", [sort_array.described_by(like_first)]);
    // The rows of `explode`: each tuple or entry after its place. Null has none.
    functions.add_hive(
        "numbered",
        [Overload::scalar(vec![("values", ANY)], BAG, |call| {
            let bags = call.arguments[0].bags().dense();
            let places = Column::from(Vec::from_iter(bags.sizes().flat_map(|size| 0..size as i32)));
            Ok(Data::Bag(
                bags.with_rows(Batch::side_by_side(places.len(), vec![Batch::of_column(places), bags.rows().clone()])),
            )
            .into())
        })],
    );
    let concat_ws = Overload::scalar(vec![("separator", Type::Chararray), ("values", ANY)], Type::Chararray, |call| {
        let is_array = |column: &Column| matches!(column.data, Data::Bag(_));
        let parts = call.arguments[1..].iter().map(|column| match is_array(column).then(|| column.bags()) {
            Some(bags) => (bags.rows().field(0), Some(bags)),
            None => (column.clone(), None),
        });
        let (parts, separators) =
            (Vec::from_iter(parts.map(|(column, bags)| (column.strings(), column, bags))), call.arguments[0].strings());
        let joined = Strings::build(call.len, |row, out| {
            let texts = parts.iter().flat_map(|(texts, column, bags)| {
                let places = bags.as_ref().map_or(row..row + 1, |bags| bags.slots()[row].range());
                places.filter(|&at| !column.is_null(at)).map(|at| texts.get(at))
            });
            for (at, text) in texts.enumerate() {
                out.extend(separators.get(row).iter().filter(|_| at > 0).chain(text));
            }
        });
        Ok(Column::new(Data::Chararray(joined), call.arguments[0].validity()))
    });
    functions.add_hive("concat_ws", [concat_ws.variadic()]);
    let parameters = vec![("entries", BAG), ("delimiter", Type::Chararray)];
    functions.add_hive(
        "entries_to_map",
        [Overload::by_value(parameters, Type::map_of(Type::Chararray), |values, _| {
            let [Value::Bag(entries), Value::Chararray(delimiter)] = &values[..] else { return Ok(Value::Null) };
            let entry = |text: &[u8]| match memchr::memmem::find(text, delimiter) {
                Some(at) => (text[..at].to_vec(), Value::text(&text[at + delimiter.len()..])),
                None => (text.to_vec(), Value::Null),
            };
            Ok(Value::Map(Box::new(entries.iter().filter_map(|tuple| tuple.first()?.as_bytes()).map(entry).collect())))
        })],
    );
}
