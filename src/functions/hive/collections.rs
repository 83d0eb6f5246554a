//! SQL's functions of arrays and maps. An array is a bag, with a tuple for each element.

use std::ops::Range;

use anyhow::Result;

use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Slot, Strings};
use crate::functions::collections::{BAG, MAP, TUPLE};
use crate::functions::maps::{KEY, VALUE};
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Call, Overload, Patterns, Signature};
use crate::types::hive_type::HiveType;
use crate::types::{Field, Type, Value};

pub fn register(functions: &mut Builtins) {
    let tuple_at = Overload::scalar(vec![("array", BAG), ("index", Type::Int)], TUPLE, tuple_at);
    functions.add_hive("tuple_at", [tuple_at.described_by(describe_tuple)]);

    let lookup = Overload::scalar(vec![("map", MAP), ("key", Type::Chararray)], ANY, lookup);
    functions.add_hive("lookup", [lookup.described_by(describe_map_value)]);

    let empty_map = Overload::by_value(Vec::new(), Type::map_of(Type::Null), |_, _| Ok(Value::Map(Box::default())));
    functions.add_hive("empty_map", [empty_map]);

    let of_nulls = HiveType::Array(HiveType::Void.into()).to_pig();
    functions.add_hive("empty_array", [Overload::by_value(Vec::new(), of_nulls, |_, _| Ok(Value::Bag(Vec::new())))]);

    functions.add_hive("numbered", [Overload::scalar(vec![("values", ANY)], BAG, numbered)]);

    let concat_ws = Overload::scalar(vec![("separator", Type::Chararray), ("values", ANY)], Type::Chararray, concat_ws);
    functions.add_hive("concat_ws", [concat_ws.variadic()]);

    let parameters = vec![("entries", BAG), ("delimiter", Type::Chararray)];
    let to_map = Overload::scalar(parameters, Type::map_of(Type::Chararray), entries_to_maps);
    functions.add_hive("entries_to_map", [to_map.can_fail()]);

    let parameters = vec![("array", BAG), ("separator", Type::Chararray), ("for_null", Type::Chararray)];
    functions
        .add_hive("array_join", [Overload::by_value(parameters, Type::Chararray, |values, _| Ok(joined(&values)))]);
}

/// `array[index]`, as the element's tuple. An index outside the array gives null.
fn tuple_at(call: &mut Call) -> Result<Column> {
    let indexes = call.arguments[1].primitives::<i32>();
    Ok(find_tuples(call, |row, array| array.range().nth(usize::try_from(indexes[row]).ok()?)))
}

fn describe_tuple(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(Type::Tuple(signature.arguments[0].ty.inner_schema().cloned())))
}

/// `map[key]`, for a key that need not be a constant.
fn lookup(call: &mut Call) -> Result<Column> {
    let keys = call.arguments[0].bags().rows().field(KEY).strings();
    let wanted = call.arguments[1].strings();

    let entries = find_tuples(call, |row, map| map.range().find(|&entry| keys.get(entry) == wanted.get(row)));
    Ok(entries.member(VALUE).narrowed())
}

fn describe_map_value(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(signature.arguments[0].ty.map_values()))
}

/// For each row, the tuple that `find` picks from the slot of its bag or map. It is null where the second argument is.
fn find_tuples(call: &Call, find: impl Fn(usize, Slot) -> Option<usize>) -> Column {
    let bags = call.arguments[0].bags();
    let subscripts = &call.arguments[1];

    let place = |(row, &slot): (usize, &Slot)| match find(row, slot) {
        Some(tuple) if !subscripts.is_null(row) => tuple as u32,
        _ => NO_ROW,
    };
    let places: Vec<u32> = bags.slots().iter().enumerate().map(place).collect();
    Column::from(Data::Tuple(bags.rows().clone())).take_or_null(&places)
}

/// The rows of `explode`: each tuple or entry after its place, counted from 0. A null has none.
fn numbered(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags().dense();
    let places: Vec<i32> = bags.sizes().flat_map(|size| 0..size as i32).collect();

    let tuples = Batch::side_by_side(places.len(), vec![Batch::of_column(places.into()), bags.rows().clone()]);
    Ok(Data::Bag(bags.with_rows(tuples)).into())
}

/// An argument of `concat_ws`, which has one text or an array of them in each row.
struct TextArgument {
    /// The argument itself, or the elements of its arrays.
    values: Column,
    texts: Strings,
    arrays: Option<Bags>,
}

impl TextArgument {
    fn new(argument: &Column) -> TextArgument {
        let arrays = matches!(argument.data, Data::Bag(_)).then(|| argument.bags());
        let values = match &arrays {
            Some(arrays) => arrays.rows().field(0),
            None => argument.clone(),
        };
        TextArgument { texts: values.strings(), values, arrays }
    }

    /// A row's texts that are not null.
    fn texts_in(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        let places: Range<usize> = match &self.arrays {
            Some(arrays) => arrays.slots()[row].range(),
            None => row..row + 1,
        };
        places.filter(|&at| !self.values.is_null(at)).map(|at| self.texts.get(at))
    }
}

/// Joins texts with a separator. Nulls among them are skipped.
fn concat_ws(call: &mut Call) -> Result<Column> {
    let separators = call.arguments[0].strings();
    let arguments: Vec<TextArgument> = call.arguments[1..].iter().map(TextArgument::new).collect();

    let joined = Strings::build(call.len, |row, out| {
        let texts = arguments.iter().flat_map(|argument| argument.texts_in(row));
        for (at, text) in texts.enumerate() {
            if at > 0 {
                out.extend_from_slice(separators.get(row));
            }
            out.extend_from_slice(text);
        }
    });
    Ok(Column::new(Data::Chararray(joined), call.arguments[0].validity()))
}

/// Joins an array's texts with a separator. A null among them is the last argument, or is skipped if that is null.
fn joined(arguments: &[Value]) -> Value {
    let [Value::Bag(tuples), Value::Chararray(separator), for_null] = arguments else { return Value::Null };

    let texts = tuples.iter().filter_map(|tuple| tuple.first()?.as_bytes().or(for_null.as_bytes()));
    Value::Chararray(Vec::from_iter(texts).join(&separator[..]))
}

/// Makes a map of each array of texts such as `key:value`, or an empty one of null. The delimiter is a pattern, and a
/// text without it is a key whose value is null.
fn entries_to_maps(call: &mut Call) -> Result<Column> {
    let mut patterns = Patterns::whole(false);
    let mut maps = Vec::with_capacity(call.len);

    for (entries, delimiter) in call.arguments[0].values().zip(call.arguments[1].values()) {
        let mut map = Vec::new();
        if let (Value::Bag(tuples), Some(delimiter)) = (&entries, delimiter.as_bytes()) {
            for text in tuples.iter().filter_map(|tuple| tuple.first()?.as_bytes()) {
                map.push(match patterns.get(delimiter)?.find(text)? {
                    Some(found) => (text[..found.start].to_vec(), Value::text(&text[found.end..])),
                    None => (text.to_vec(), Value::Null),
                });
            }
        }
        maps.push(Value::Map(Box::new(map.into_iter().collect())));
    }
    Ok(Column::from_values(maps))
}
