//! Between columns and single values.

use std::mem::{discriminant, take};
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use super::rows::is_too_ragged;
use super::{Bags, Batch, COPY_BYTES, Column, Data, Decimals, Primitive, Slot, Strings};
use crate::types::{Decimal, Value};

/// Rough sizes on the heap, for the memory budget.
const BIG_NUMBER_BYTES: usize = 64;
const MAP_ENTRY_BYTES: usize = 48;

impl Column {
    pub fn value(&self, row: usize) -> Value {
        if self.is_null(row) {
            return Value::Null;
        }
        match_primitive!(&self.data, values => values[row].to_value(),
            Data::Null(_) => Value::Null,
            Data::Boolean(values) => Value::Boolean(values.value(row)),
            Data::Decimal(numbers) => numbers.get(row).into(),
            Data::Bytearray(strings) => Value::Bytearray(strings.get(row).to_vec()),
            Data::Chararray(strings) => Value::Chararray(strings.get(row).to_vec()),
            Data::Tuple(fields) => Value::Tuple(fields.row(row)),
            Data::Bag(bags) => Value::Bag(bags.slots()[row].range().map(|at| bags.rows().row(at)).collect()),
            Data::Map(maps) => {
                let entries = maps.rows().columns();
                let entry = |at| (entries[0].value(at).to_text(), entries[1].value(at));
                Value::Map(Box::new(maps.slots()[row].range().map(entry).collect()))
            }
            Data::Dynamic(values) => values[row].clone(),
            Data::LargeBag(..) => unreachable!("a large bag is read with `in_memory` first"),
        )
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.len()).map(|row| self.value(row))
    }

    pub fn constant(value: &Value, len: usize) -> Column {
        match value {
            Value::Null => Column::null(len),
            Value::Boolean(true) => Data::Boolean(BooleanBuffer::new_set(len)).into(),
            Value::Boolean(false) => Data::Boolean(BooleanBuffer::new_unset(len)).into(),
            Value::Int(number) => vec![*number; len].into(),
            Value::Long(number) => vec![*number; len].into(),
            Value::Double(number) => vec![*number; len].into(),
            Value::Chararray(text) => {
                // Spare bytes after a string let it be read a word at a time.
                let padded = Buffer::from_vec([&text[..], &[b' '; COPY_BYTES]].concat());
                Data::Chararray(Strings::new(padded, vec![Slot::new(0, text.len()); len])).into()
            }
            _ => Column::from_values(vec![value.clone()]).repeat(0, len),
        }
    }

    pub(super) fn dynamic(values: Vec<Value>) -> Column {
        let nulls = nulls_of(&values);
        Column::new(Data::Dynamic(Arc::new(values)), nulls)
    }

    /// A dynamic column whose values are all of one kind becomes a column of that kind.
    pub fn narrowed(self) -> Column {
        if matches!(self.data, Data::Dynamic(_)) { Column::from_values(self.values().collect()) } else { self }
    }

    /// A column of the values' kind, or a dynamic one if they have several.
    pub fn from_values(values: Vec<Value>) -> Column {
        let mut filled = values.iter().filter(|value| !value.is_null());
        let Some(first) = filled.next() else { return Column::null(values.len()) };
        if filled.any(|value| discriminant(value) != discriminant(first)) {
            return Column::dynamic(values);
        }

        let nulls = nulls_of(&values);
        let data = match first {
            Value::Boolean(_) => Data::Boolean(booleans_from(&values)),
            Value::Int(_) => primitives_from::<i32>(&values),
            Value::Long(_) => primitives_from::<i64>(&values),
            Value::Float(_) => primitives_from::<f32>(&values),
            Value::Double(_) => primitives_from::<f64>(&values),
            Value::DateTime(_) => primitives_from::<i128>(&values),
            Value::Bytearray(_) => Data::Bytearray(strings_from(&values)),
            Value::Chararray(_) => Data::Chararray(strings_from(&values)),
            Value::Tuple(fields) => {
                // Nulls are as wide as the first tuple, so that they do not make the others ragged.
                let null_width = fields.len();
                if are_too_ragged(&values, null_width) {
                    return Column::dynamic(values);
                }
                Data::Tuple(tuples_from(values, null_width))
            }
            Value::Bag(_) => Data::Bag(bags_from(values)),
            Value::Map(_) => Data::Map(bags_from(values)),
            Value::BigDecimal(_) if let Some(numbers) = decimals_from(&values) => Data::Decimal(numbers),
            Value::Null | Value::BigInteger(_) | Value::BigDecimal(_) => return Column::dynamic(values),
        };
        Column::new(data, nulls)
    }
}

impl Batch {
    pub fn row(&self, row: usize) -> Vec<Value> {
        self.columns()[..self.width_of(row)].iter().map(|column| column.value(row)).collect()
    }

    pub fn from_rows(mut rows: Vec<Vec<Value>>) -> Batch {
        let widths: Vec<u32> = rows.iter().map(|row| row.len() as u32).collect();
        let widest = widths.iter().copied().max().unwrap_or(0) as usize;

        let column = |index: usize| {
            let values = rows.iter_mut().map(|row| row.get_mut(index).map_or(Value::Null, take));
            Column::from_values(values.collect())
        };
        Batch::ragged((0..widest).map(column).collect(), widths)
    }
}

fn nulls_of(values: &[Value]) -> Option<NullBuffer> {
    Some(NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_null())))
}

fn booleans_from(values: &[Value]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(values.len(), |row| matches!(values[row], Value::Boolean(true)))
}

fn primitives_from<T: Primitive>(values: &[Value]) -> Data {
    let primitives: Vec<T> = values.iter().map(|value| T::from_value(value).unwrap_or_default()).collect();
    T::wrap(primitives.into())
}

fn decimals_from(values: &[Value]) -> Option<Decimals> {
    let number = |value: &Value| if value.is_null() { Some(Decimal::default()) } else { Decimal::of(value) };
    Decimals::try_collect(values.iter().map(number))
}

fn strings_from(values: &[Value]) -> Strings {
    Strings::build(values.len(), |row, out| values[row].write_text(out))
}

fn are_too_ragged(tuples: &[Value], null_width: usize) -> bool {
    let width = |tuple: &Value| if let Value::Tuple(fields) = tuple { fields.len() } else { null_width };
    let widths = tuples.iter().map(width);
    is_too_ragged(tuples.len(), widths.clone().max().unwrap_or(0), widths.sum())
}

fn tuples_from(values: Vec<Value>, null_width: usize) -> Batch {
    let fields = |value| if let Value::Tuple(fields) = value { fields } else { vec![Value::Null; null_width] };
    Batch::from_rows(values.into_iter().map(fields).collect())
}

fn bags_from(values: Vec<Value>) -> Bags {
    let mut rows = Vec::new();
    let mut sizes = Vec::with_capacity(values.len());

    for value in values {
        let before = rows.len();
        match value {
            Value::Bag(tuples) => rows.extend(tuples),
            Value::Map(entries) => {
                rows.extend(entries.into_iter().map(|(key, value)| vec![Value::Chararray(key), value]))
            }
            _ => {}
        }
        sizes.push(rows.len() - before);
    }
    Bags::from_sizes(sizes, Batch::from_rows(rows))
}

pub(super) fn memory_size(value: &Value) -> usize {
    let heap_bytes = match value {
        Value::Bytearray(bytes) | Value::Chararray(bytes) => bytes.len(),
        Value::BigInteger(_) | Value::BigDecimal(_) => BIG_NUMBER_BYTES,
        Value::Map(entries) => {
            entries.iter().map(|(key, value)| MAP_ENTRY_BYTES + key.len() + memory_size(value)).sum()
        }
        Value::Tuple(fields) => fields.iter().map(memory_size).sum(),
        Value::Bag(rows) => size_of_val(&rows[..]) + rows.iter().flatten().map(memory_size).sum::<usize>(),
        _ => 0,
    };
    size_of::<Value>() + heap_bytes
}
