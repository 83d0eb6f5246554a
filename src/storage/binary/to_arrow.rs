//! From columns to the Arrow arrays that the Parquet library takes.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray, RecordBatch,
    StringArray, StructArray,
};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};

use crate::batch::{Batch, Column, Primitive};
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
            HiveType::Array(element) => DataType::List(Field::new("element", self.data_type(element), true).into()),
            HiveType::Map(keys, values) => {
                let entry =
                    [Field::new("key", self.data_type(keys), false), Field::new("value", self.data_type(values), true)];
                DataType::Map(Field::new_struct("key_value", Vec::from(entry), false).into(), false)
            }
            HiveType::Struct(columns) => DataType::Struct(self.fields(columns)),
        }
    }

    pub fn record_batch(&self, rows: &Batch) -> Result<RecordBatch> {
        let rows = conform_rows(rows, &HiveType::schema_of(&self.columns), self.zone)?;
        Ok(RecordBatch::try_new(self.schema(), self.arrays(&self.columns, |index| rows.field(index))?)?)
    }

    fn arrays(&self, columns: &Columns, field: impl Fn(usize) -> Column) -> Result<Vec<ArrayRef>> {
        let array = |(index, (name, ty)): (usize, &(String, HiveType))| {
            self.array(&field(index), ty).with_context(|| in_field(name, index))
        };
        columns.iter().enumerate().map(array).collect()
    }

    fn array(&self, column: &Column, ty: &HiveType) -> Result<ArrayRef> {
        fn same<A: ArrowPrimitiveType<Native: Primitive>>(column: &Column) -> Result<ArrayRef> {
            Ok(Arc::new(PrimitiveArray::<A>::new(column.primitives(), column.validity())))
        }
        fn each<A: ArrowPrimitiveType>(
            column: &Column,
            ty: DataType,
            value: impl Fn(usize) -> Result<A::Native>,
        ) -> Result<ArrayRef> {
            let value = |row| if column.is_null(row) { Ok(A::Native::default()) } else { value(row) };
            let values = (0..column.len()).map(value).collect::<Result<Vec<_>>>()?;
            Ok(Arc::new(PrimitiveArray::<A>::new(values.into(), column.validity()).with_data_type(ty)))
        }
        let (nulls, data_type) = (column.validity(), self.data_type(ty));
        match (ty, data_type.clone()) {
            (HiveType::Boolean, _) => Ok(Arc::new(BooleanArray::new(column.rows_that_are(true), nulls))),
            (HiveType::TinyInt | HiveType::SmallInt, _) => {
                let numbers = column.primitives::<i32>();
                match ty {
                    HiveType::TinyInt => each::<Int8Type>(column, data_type, |row| conform::narrowed(numbers[row])),
                    _ => each::<Int16Type>(column, data_type, |row| conform::narrowed(numbers[row])),
                }
            }
            (HiveType::Int, _) => same::<Int32Type>(column),
            (HiveType::BigInt, _) => same::<Int64Type>(column),
            (HiveType::Float, _) => same::<Float32Type>(column),
            (HiveType::Double, _) => same::<Float64Type>(column),
            (HiveType::Decimal(precision, scale), _) => each::<Decimal128Type>(column, data_type, |row| {
                conform::unscaled(&column.value(row), *precision, *scale)
            }),
            (HiveType::Date | HiveType::Timestamp, _) => {
                let (packed, zone) = (column.primitives::<i128>(), self.zone);
                let moment = |row: usize| DateTime::unpack(packed[row]);
                match ty {
                    HiveType::Date => each::<Date32Type>(column, data_type, |row| conform::days(moment(row), zone)),
                    _ => each::<TimestampMillisecondType>(column, data_type, |row| Ok(moment(row).millis)),
                }
            }
            (HiveType::String | HiveType::Binary, _) => {
                let binary = binary(column)?;
                if *ty == HiveType::Binary {
                    return Ok(Arc::new(binary));
                }
                Ok(Arc::new(StringArray::try_from_binary(binary).map_err(|_| anyhow!(super::NOT_UTF8))?))
            }
            (HiveType::Array(element), DataType::List(field)) => {
                let bags = column.bags().dense();
                let values = self.array(&elements(&bags, element), element)?;
                Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::from_lengths(bags.sizes()), values, nulls)?))
            }
            (HiveType::Map(keys, values), DataType::Map(field, _)) => {
                let maps = column.bags().dense();
                let own_keys = conform(&maps.rows().field(0), &keys.to_pig(), self.zone)?;
                let entries = vec![self.array(&own_keys, keys)?, self.array(&maps.rows().field(1), values)?];
                let DataType::Struct(fields) = field.data_type().clone() else { unreachable!("entries are structs") };
                let entries = StructArray::try_new(fields, entries, None)?;
                Ok(Arc::new(MapArray::try_new(field, OffsetBuffer::from_lengths(maps.sizes()), entries, nulls, false)?))
            }
            (HiveType::Struct(columns), DataType::Struct(fields)) => {
                Ok(Arc::new(StructArray::try_new(fields, self.arrays(columns, |index| column.member(index))?, nulls)?))
            }
            _ => unreachable!("`data_type` keeps a type's kind"),
        }
    }
}

fn binary(column: &Column) -> Result<BinaryArray> {
    let strings = column.strings();
    let filled = |(row, &slot)| if column.is_null(row) { Default::default() } else { slot };
    let strings = strings.with_slots(strings.slots().iter().enumerate().map(filled).collect());
    ensure!(strings.byte_count() <= i32::MAX as usize, "the values of one block are over the limit of 2 GB");
    let mut bytes = Vec::with_capacity(strings.byte_count() + crate::batch::COPY_BYTES);
    strings.slots().iter().for_each(|&slot| crate::batch::append_bytes(strings.data(), slot, &mut bytes));
    let offsets = OffsetBuffer::from_lengths(strings.slots().iter().map(|slot| slot.len()));
    Ok(BinaryArray::try_new(offsets, Buffer::from_vec(bytes), column.validity())?)
}
