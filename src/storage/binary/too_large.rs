//! Keeps a file's number from wrapping where a LOAD declares a narrower type for it.
//!
//! The plan casts each field, and Pig's cast of 3000000000L to an int keeps the low bits. So such a number is handed
//! on as its text, for which the cast gives null and a warning, as it does in a text file.

use bigdecimal::{RoundingMode, ToPrimitive};

use crate::batch::{Batch, Column, Data};
use crate::storage::Request;
use crate::types::{Field, Schema, Type, Value};

/// Turns each number that its declared type cannot hold into text. `rows` has the LOAD's fields.
pub fn as_text(rows: &Batch, request: &Request) -> Batch {
    in_fields(rows, request.declared.as_ref(), request.data_schema.as_ref())
}

/// `declared` is from AS, and `own` is the loader's, which holds wherever AS gives no type.
fn in_fields(rows: &Batch, declared: Option<&Schema>, own: Option<&Schema>) -> Batch {
    let type_at = |schema: Option<&Schema>, at: usize| {
        schema.and_then(|schema| schema.get(at)).map_or(Type::Bytearray, |field| field.ty.clone())
    };
    let column = |(at, column): (usize, &Column)| in_column(column, &type_at(declared, at), &type_at(own, at));

    rows.with_columns(rows.columns().iter().enumerate().map(column).collect())
}

fn in_column(column: &Column, declared: &Type, own: &Type) -> Column {
    let inner = |rows: &Batch| in_fields(rows, declared.inner_schema(), own.inner_schema());

    let data = match &column.data {
        Data::Tuple(fields) => Data::Tuple(inner(fields)),
        Data::Bag(bags) => Data::Bag(bags.with_rows(inner(bags.rows()))),
        Data::Map(maps) => {
            let entry = |map: &Type| Schema::from([Type::Chararray, map.map_values()].map(Field::unnamed));
            Data::Map(maps.with_rows(in_fields(maps.rows(), Some(&entry(declared)), Some(&entry(own)))))
        }
        _ => return in_numbers(column, if declared.is_untyped() { own } else { declared }),
    };
    Column::new(data, column.nulls.clone())
}

fn in_numbers(column: &Column, to: &Type) -> Column {
    let all_fit = match (&column.data, to) {
        (Data::Long(numbers), Type::Int) => numbers.iter().all(|&number| i32::try_from(number).is_ok()),
        (
            Data::Float(_) | Data::Double(_) | Data::DateTime(_) | Data::Decimal(_) | Data::Dynamic(_),
            Type::Int | Type::Long,
        ) => column.values().all(|value| fits(&value, to)),
        _ => true,
    };
    if all_fit {
        return column.clone();
    }

    let kept = |value: Value| if fits(&value, to) { value } else { Value::Bytearray(value.to_text()) };
    Column::from_values(column.values().map(kept).collect())
}

/// Whether the whole part of a number is in the range of `to`, which is int or long.
fn fits(value: &Value, to: &Type) -> bool {
    let whole = match value {
        Value::Long(number) => Some(*number),
        Value::Float(number) => number.to_i64(),
        Value::Double(number) => number.to_i64(),
        Value::BigInteger(number) => number.to_i64(),
        Value::BigDecimal(number) => number.with_scale_round(0, RoundingMode::Down).to_i64(),
        Value::DateTime(moment) => Some(moment.millis),
        _ => return true,
    };
    whole.is_some_and(|whole| *to == Type::Long || i32::try_from(whole).is_ok())
}
