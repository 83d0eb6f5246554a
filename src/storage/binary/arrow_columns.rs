//! From the Arrow arrays of the Parquet library and of DataFrames, to columns. Buffers are shared where they can be.

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, GenericByteArray, ListArray, MapArray, StructArray};
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

use crate::batch::{Bags, Batch, COPY_BYTES, Column, Data, Decimals, Primitive, Slot, Strings};
use crate::storage::binary::from_arrow::{member_type, to_millis};
use crate::storage::conform::{date, decimal, element_rows};
use crate::types::{BigInt, DateTime, Value, Zone};

/// A dictionary's slots are worked out beforehand if there are this many rows for each of its entries.
const ROWS_PER_ENTRY: usize = 4;
/// A dictionary smaller than this is copied, to have room after its last string.
const SMALL_DICTIONARY_BYTES: usize = 4096;

/// Copies numbers of a type that Pig lacks into the wider type `T`.
fn widened<A: ArrowPrimitiveType, T: Primitive + From<A::Native>>(array: &dyn Array) -> Data {
    let numbers: Vec<T> = array.as_primitive::<A>().values().iter().map(|&number| T::from(number)).collect();
    T::wrap(numbers.into())
}

/// The values of any array of this width, whatever they stand for.
fn raw<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn slots_between<Offset: ArrowNativeType>(offsets: &OffsetBuffer<Offset>) -> Vec<Slot> {
    offsets.windows(2).map(|pair| Slot::new(pair[0].as_usize(), pair[1].as_usize() - pair[0].as_usize())).collect()
}

fn strings<T: ByteArrayType>(array: &GenericByteArray<T>) -> Strings {
    Strings::new(array.values().clone(), slots_between(array.offsets()))
}

/// The strings of a dictionary array, as slices of its dictionary.
fn looked_up<T: ByteArrayType<Offset = i32>>(array: &dyn Array) -> Strings {
    let dictionary = array.as_dictionary::<Int32Type>();
    let entries = dictionary.values().as_bytes::<T>();
    let offsets = entries.value_offsets();
    let keys = dictionary.keys().values();

    // The key of a null can be any number.
    let slot_of = |key: usize| match offsets.get(key..).and_then(<[i32]>::first_chunk) {
        Some(&[start, end]) => Slot::new(start as usize, (end - start) as usize),
        None => Slot::default(),
    };
    let slots = if entries.len() < keys.len() / ROWS_PER_ENTRY {
        let entry_slots: Vec<Slot> = (0..entries.len()).map(slot_of).collect();
        keys.iter().map(|&key| entry_slots.get(key as usize).copied().unwrap_or_default()).collect()
    } else {
        keys.iter().map(|&key| slot_of(key as usize)).collect()
    };

    // Strings near the end of their buffer are read slowly, and in a small dictionary that is most of them.
    let mut bytes = entries.values().clone();
    if bytes.len() < SMALL_DICTIONARY_BYTES {
        bytes = Buffer::from_vec([&bytes[..], &[0; COPY_BYTES]].concat());
    }
    Strings::new(bytes, slots)
}

/// Builds a column one value at a time. `value` is not asked for the array's nulls.
fn by_value(array: &dyn Array, value: impl Fn(usize) -> Value) -> Column {
    let value_or_null = |row| if array.is_null(row) { Value::Null } else { value(row) };
    Column::from_values((0..array.len()).map(value_or_null).collect())
}

/// `ty` is the file's type. The array may hold it in another way: as a dictionary, or as bytes for text.
pub fn column(array: &dyn Array, ty: &DataType, zone: Zone) -> Result<Column> {
    use DataType::*;

    let data = match (array.data_type(), ty) {
        (Null, _) => return Ok(Column::null(array.len())),
        (Dictionary(..), Utf8) => Data::Chararray(looked_up::<Utf8Type>(array)),
        (Dictionary(..), _) => Data::Bytearray(looked_up::<BinaryType>(array)),
        (Boolean, _) => Data::Boolean(array.as_boolean().values().clone()),
        (Int8, _) => widened::<Int8Type, i32>(array),
        (Int16, _) => widened::<Int16Type, i32>(array),
        (UInt8, _) => widened::<UInt8Type, i32>(array),
        (UInt16, _) => widened::<UInt16Type, i32>(array),
        (UInt32, _) => widened::<UInt32Type, i64>(array),
        (Float16, _) => widened::<Float16Type, f32>(array),
        (Int32 | Time32(_), _) => Data::Int(raw(array)),
        (Int64 | Time64(_), _) => Data::Long(raw(array)),
        (Float32, _) => Data::Float(raw(array)),
        (Float64, _) => Data::Double(raw(array)),
        (UInt64, _) => {
            let numbers = array.as_primitive::<UInt64Type>();
            return Ok(by_value(array, |row| BigInt::from(numbers.value(row)).into()));
        }
        (Date32, _) => {
            let days = raw::<i32>(array);
            datetimes(array, |row| date(days[row].into(), zone))?
        }
        (Timestamp(unit, _), Timestamp(_, own_zone)) => timestamps(array, *unit, own_zone.is_some(), zone)?,
        (Decimal128(_, scale), _) if let Some(numbers) = Decimals::at_scale(raw(array), *scale) => {
            Data::Decimal(numbers)
        }
        (Decimal128(_, scale), _) => {
            let digits = raw::<i128>(array);
            return Ok(by_value(array, |row| decimal(digits[row], (*scale).into())));
        }
        (Decimal256(_, scale), _) => {
            let numbers = array.as_primitive::<Decimal256Type>();
            let digits = |row| BigInt::from_signed_bytes_be(&numbers.value(row).to_be_bytes());
            return Ok(by_value(array, |row| decimal(digits(row), (*scale).into())));
        }
        (Utf8, _) => Data::Chararray(strings(array.as_string::<i32>())),
        (LargeUtf8, _) => Data::Chararray(strings(array.as_string::<i64>())),
        (Binary, Utf8) => Data::Chararray(strings(array.as_binary::<i32>())),
        (Binary, _) => Data::Bytearray(strings(array.as_binary::<i32>())),
        (FixedSizeBinary(_), _) => {
            let values = array.as_fixed_size_binary();
            Data::Bytearray(Strings::build(array.len(), |row, out| out.extend(values.value(row))))
        }
        (Struct(_), _) => tuples(array.as_struct(), ty, zone)?,
        (List(_), List(element)) => bags(array.as_list(), element.data_type(), zone)?,
        (Map(..), Map(entries, _)) => maps(array.as_map(), entries.data_type(), zone)?,
        _ => bail!("Pig has no type for {ty}"),
    };
    Ok(Column::new(data, array.nulls().cloned()))
}

fn tuples(array: &StructArray, ty: &DataType, zone: Zone) -> Result<Data> {
    let mut fields = Vec::with_capacity(array.num_columns());
    for (index, member) in array.columns().iter().enumerate() {
        fields.push(column(member, member_type(ty, index), zone)?);
    }
    Ok(Data::Tuple(Batch::new(array.len(), fields)))
}

fn bags(array: &ListArray, element_type: &DataType, zone: Zone) -> Result<Data> {
    let elements = column(array.values(), element_type, zone)?;
    let are_tuples = matches!(element_type, DataType::Struct(_));
    Ok(Data::Bag(Bags::new(slots_between(array.offsets()), element_rows(elements, are_tuples))))
}

fn maps(array: &MapArray, entry_type: &DataType, zone: Zone) -> Result<Data> {
    let entries = column(array.entries(), entry_type, zone)?.as_rows();
    Ok(Data::Map(Bags::new(slots_between(array.offsets()), entries).dense().into_maps()))
}

/// `datetime` gives a row's value, or `None` if that is out of range. It is not asked for the array's nulls.
fn datetimes(array: &dyn Array, datetime: impl Fn(usize) -> Option<DateTime>) -> Result<Data> {
    let packed = |row| if array.is_null(row) { Some(0) } else { datetime(row).map(DateTime::pack) };
    let values: Option<Vec<i128>> = (0..array.len()).map(packed).collect();
    Ok(Data::DateTime(values.context("a date is out of range")?.into()))
}

/// Timestamps that are not instants are times on the clocks of `zone`.
fn timestamps(array: &dyn Array, unit: TimeUnit, are_instants: bool, zone: Zone) -> Result<Data> {
    let from_millis = if are_instants { DateTime::new } else { DateTime::from_local };

    let counts = raw::<i64>(array);
    datetimes(array, |row| from_millis(to_millis(counts[row], unit)?, zone))
}
