//! Between columns and single values.

use std::mem::{discriminant, take};
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use super::rows::is_too_ragged;
use super::{Bags, Batch, Column, Data, Primitive, Slot, Strings};
use crate::types::Value;

impl Column {
    pub fn value(&self, row: usize) -> Value {
        if self.is_null(row) {
            return Value::Null;
        }
        match_primitive!(&self.data, values => values[row].to_value(),
            Data::Null(_) => Value::Null,
            Data::Boolean(values) => Value::Boolean(values.value(row)),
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
        // Spare bytes after a string let it be read a word at a time.
        let strings = |bytes: &[u8]| {
            Strings::new(
                Buffer::from_vec([bytes, &[b' '; super::COPY_BYTES]].concat()),
                vec![Slot::new(0, bytes.len()); len],
            )
        };
        match value {
            Value::Null => Column::null(len),
            Value::Boolean(truth) => {
                Data::Boolean(if *truth { BooleanBuffer::new_set(len) } else { BooleanBuffer::new_unset(len) }).into()
            }
            Value::Int(number) => vec![*number; len].into(),
            Value::Long(number) => vec![*number; len].into(),
            Value::Double(number) => vec![*number; len].into(),
            Value::Chararray(text) => Data::Chararray(strings(text)).into(),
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

    pub fn from_values(mut values: Vec<Value>) -> Column {
        fn primitives<T: Primitive>(values: &[Value]) -> Data {
            T::wrap(values.iter().map(|value| T::from_value(value).unwrap_or_default()).collect::<Vec<T>>().into())
        }
        let mut filled = values.iter().filter(|value| !value.is_null());
        let Some(first) = filled.next() else { return Column::null(values.len()) };
        if filled.any(|value| discriminant(value) != discriminant(first)) {
            return Column::dynamic(values);
        }
        let nulls = nulls_of(&values);
        let strings = || Strings::build(values.len(), |row, out| values[row].write_text(out));
        let data = match first {
            Value::Boolean(_) => Data::Boolean(BooleanBuffer::collect_bool(values.len(), |row| {
                matches!(values[row], Value::Boolean(true))
            })),
            Value::Int(_) => primitives::<i32>(&values),
            Value::Long(_) => primitives::<i64>(&values),
            Value::Float(_) => primitives::<f32>(&values),
            Value::Double(_) => primitives::<f64>(&values),
            Value::DateTime(_) => primitives::<i128>(&values),
            Value::Bytearray(_) => Data::Bytearray(strings()),
            Value::Chararray(_) => Data::Chararray(strings()),
            Value::Tuple(model) => {
                let width = |value: &Value| if let Value::Tuple(fields) = value { fields.len() } else { model.len() };
                let widths = || values.iter().map(width);
                if is_too_ragged(values.len(), widths().max().unwrap_or(0), widths().sum()) {
                    return Column::dynamic(values);
                }
                let nothing = vec![Value::Null; model.len()];
                let fields =
                    |value: &mut Value| if let Value::Tuple(fields) = value { take(fields) } else { nothing.clone() };
                Data::Tuple(Batch::from_rows(values.iter_mut().map(fields).collect()))
            }
            Value::Bag(_) => Data::Bag(bags_from(values)),
            Value::Map(_) => Data::Map(bags_from(values)),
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
        let column = |index| rows.iter_mut().map(|row| row.get_mut(index).map(take).unwrap_or_default()).collect();
        let columns = (0..widths.iter().copied().max().unwrap_or(0) as usize).map(column).map(Column::from_values);
        Batch::ragged(columns.collect(), widths)
    }
}

fn nulls_of(values: &[Value]) -> Option<NullBuffer> {
    Some(NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_null())))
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
    size_of::<Value>()
        + match value {
            Value::Bytearray(bytes) | Value::Chararray(bytes) => bytes.len(),
            Value::BigInteger(_) | Value::BigDecimal(_) => 64,
            Value::Map(entries) => entries.iter().map(|(key, value)| 48 + key.len() + memory_size(value)).sum(),
            Value::Tuple(fields) => fields.iter().map(memory_size).sum(),
            Value::Bag(rows) => 24 * rows.len() + rows.iter().flatten().map(memory_size).sum::<usize>(),
            _ => 0,
        }
}
