//! From columns to the Arrow arrays that the Parquet library takes.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray, RecordBatch,
    StringArray, StructArray,
};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};

use super::NOT_UTF8;
use crate::batch::{Batch, COPY_BYTES, Column, Primitive, Slot, append_bytes};
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, conform, conform_rows, elements, in_field};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Zone};

/// The columns of a file that is being written.
pub struct Table {
    pub columns: Columns,
    pub zone: Zone,
}

impl Table {
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.fields(&self.columns)))
    }

    fn fields(&self, columns: &Columns) -> Fields {
        columns.iter().map(|(name, ty)| Field::new(name, self.data_type(ty), true)).collect()
    }

    fn data_type(&self, ty: &HiveType) -> DataType {
        match ty {
            HiveType::Boolean => DataType::Boolean,
            HiveType::TinyInt => DataType::Int8,
            HiveType::SmallInt => DataType::Int16,
            HiveType::Int => DataType::Int32,
            HiveType::BigInt => DataType::Int64,
            HiveType::Float => DataType::Float32,
            HiveType::Double => DataType::Float64,
            HiveType::Decimal(precision, scale) => DataType::Decimal128(*precision as u8, *scale as i8),
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => DataType::Utf8,
            HiveType::Binary => DataType::Binary,
            HiveType::Date => DataType::Date32,
            HiveType::Timestamp => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
            HiveType::Array(element) => DataType::List(self.element_field(element)),
            HiveType::Map(keys, values) => DataType::Map(entries_field(self.entry_fields(keys, values)), false),
            HiveType::Struct(columns) => DataType::Struct(self.fields(columns)),
        }
    }

    /// The field within a list, under the name that Parquet's specification gives it.
    fn element_field(&self, element: &HiveType) -> FieldRef {
        Arc::new(Field::new("element", self.data_type(element), true))
    }

    /// The two fields of a map's entry. Only the value may be null.
    fn entry_fields(&self, keys: &HiveType, values: &HiveType) -> Fields {
        let key = Field::new("key", self.data_type(keys), false);
        let value = Field::new("value", self.data_type(values), true);
        vec![key, value].into()
    }

    /// Fails if a value does not fit its column's type.
    pub fn record_batch(&self, rows: &Batch) -> Result<RecordBatch> {
        let rows = conform_rows(rows, &HiveType::schema_of(&self.columns), self.zone)?;
        let arrays = self.arrays(&self.columns, |index| rows.field(index))?;
        Ok(RecordBatch::try_new(self.schema(), arrays)?)
    }

    /// An array for each of `columns`, whose values `field` gives by their number.
    fn arrays(&self, columns: &Columns, field: impl Fn(usize) -> Column) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::with_capacity(columns.len());
        for (index, (name, ty)) in columns.iter().enumerate() {
            arrays.push(self.array(&field(index), ty).with_context(|| in_field(name, index))?);
        }
        Ok(arrays)
    }

    /// `column` has been conformed to the type.
    pub fn array(&self, column: &Column, ty: &HiveType) -> Result<ArrayRef> {
        let data_type = self.data_type(ty);

        Ok(match ty {
            HiveType::Boolean => Arc::new(BooleanArray::new(column.rows_that_are(true), column.validity())),
            HiveType::TinyInt => {
                let numbers = column.primitives::<i32>();
                converted::<Int8Type>(column, data_type, |row| conform::narrowed(numbers[row]))?
            }
            HiveType::SmallInt => {
                let numbers = column.primitives::<i32>();
                converted::<Int16Type>(column, data_type, |row| conform::narrowed(numbers[row]))?
            }
            HiveType::Int => shared::<Int32Type>(column),
            HiveType::BigInt => shared::<Int64Type>(column),
            HiveType::Float => shared::<Float32Type>(column),
            HiveType::Double => shared::<Float64Type>(column),
            &HiveType::Decimal(precision, scale) => {
                let unscaled = |row| conform::unscaled(column, row, precision, scale);
                converted::<Decimal128Type>(column, data_type, unscaled)?
            }
            HiveType::Date => {
                let packed = column.primitives::<i128>();
                let days = |row: usize| conform::days(DateTime::unpack(packed[row]), self.zone);
                converted::<Date32Type>(column, data_type, days)?
            }
            HiveType::Timestamp => {
                let packed = column.primitives::<i128>();
                let millis = |row: usize| Ok(DateTime::unpack(packed[row]).millis);
                converted::<TimestampMillisecondType>(column, data_type, millis)?
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => {
                Arc::new(StringArray::try_from_binary(binary_array(column)?).map_err(|_| anyhow!(NOT_UTF8))?)
            }
            HiveType::Binary => Arc::new(binary_array(column)?),
            HiveType::Array(element) => Arc::new(self.list_array(column, element)?),
            HiveType::Map(keys, values) => Arc::new(self.map_array(column, keys, values)?),
            HiveType::Struct(columns) => {
                let members = self.arrays(columns, |index| column.member(index))?;
                Arc::new(StructArray::try_new(self.fields(columns), members, column.validity())?)
            }
        })
    }

    fn list_array(&self, column: &Column, element: &HiveType) -> Result<ListArray> {
        let bags = column.bags().dense();
        let values = self.array(&elements(&bags, element), element)?;

        let offsets = OffsetBuffer::from_lengths(bags.sizes());
        Ok(ListArray::try_new(self.element_field(element), offsets, values, column.validity())?)
    }

    fn map_array(&self, column: &Column, key_type: &HiveType, value_type: &HiveType) -> Result<MapArray> {
        let maps = column.bags().dense();
        // Pig's keys are always chararrays, and a table's need not be.
        let keys = conform(&maps.rows().field(0), &key_type.to_pig(), self.zone)?;
        let keys = self.array(&keys, key_type)?;
        let values = self.array(&maps.rows().field(1), value_type)?;

        let fields = self.entry_fields(key_type, value_type);
        let entries = StructArray::try_new(fields.clone(), vec![keys, values], None)?;
        let offsets = OffsetBuffer::from_lengths(maps.sizes());
        Ok(MapArray::try_new(entries_field(fields), offsets, entries, column.validity(), false)?)
    }
}

/// The field within a map, under the name that Parquet's specification gives it.
fn entries_field(key_and_value: Fields) -> FieldRef {
    Arc::new(Field::new_struct("key_value", key_and_value, false))
}

/// An array that shares the column's buffers.
fn shared<A: ArrowPrimitiveType<Native: Primitive>>(column: &Column) -> ArrayRef {
    Arc::new(PrimitiveArray::<A>::new(column.primitives(), column.validity()))
}

/// An array of what `value` gives for each row that is not null.
fn converted<A: ArrowPrimitiveType>(
    column: &Column,
    ty: DataType,
    value: impl Fn(usize) -> Result<A::Native>,
) -> Result<ArrayRef> {
    let value_or_zero = |row| if column.is_null(row) { Ok(A::Native::default()) } else { value(row) };
    let values = (0..column.len()).map(value_or_zero).collect::<Result<Vec<_>>>()?;
    Ok(Arc::new(PrimitiveArray::<A>::new(values.into(), column.validity()).with_data_type(ty)))
}

/// Copies the strings end to end, as Arrow keeps them.
fn binary_array(column: &Column) -> Result<BinaryArray> {
    let strings = column.strings();
    let empty_if_null = |(row, &slot)| if column.is_null(row) { Slot::default() } else { slot };
    let strings = strings.with_slots(strings.slots().iter().enumerate().map(empty_if_null).collect());
    ensure!(strings.byte_count() <= i32::MAX as usize, "the values of one block are over the limit of 2 GB");

    let mut bytes = Vec::with_capacity(strings.byte_count() + COPY_BYTES);
    for &slot in strings.slots() {
        append_bytes(strings.data(), slot, &mut bytes);
    }

    let offsets = OffsetBuffer::from_lengths(strings.slots().iter().map(|slot| slot.len()));
    Ok(BinaryArray::try_new(offsets, Buffer::from_vec(bytes), column.validity())?)
}
