//! The values of Hive's LazyBinaryColumnarSerDe, its default for RCFile.
//!
//! A column's value has no length before it, and null is no bytes. Within it, strings and nested values have their
//! lengths, and bits tell which members are not null.

use anyhow::{Context, Result};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::delimited::MAX_SCALE;
use crate::batch::{Column, Data, Slot, Strings};
use crate::storage::binary::bin_storage::write_fixed;
use crate::storage::binary::cursor::{Cursor, write_hadoop_long, write_hadoop_text};
use crate::storage::conform::{self, conform};
use crate::types::hive_type::HiveType;
use crate::types::{BigDecimal, BigInt, DateTime, Map, Value, Zone};

/// Stands for a column's empty string. It is not UTF-8.
const EMPTY_STRING: &[u8] = &[0xBF];
/// A timestamp's first four bytes have this many bits of its seconds.
const LOW_BITS: u32 = 31;
const LOW_SECONDS: i64 = (1 << LOW_BITS) - 1;
const NANOS_PER_MILLI: i64 = 1_000_000;

pub fn read_column(values: &Strings, ty: &HiveType, zone: Zone) -> Result<Column> {
    let data = match ty {
        HiveType::Binary => Data::Bytearray(values.clone()),
        HiveType::String => {
            let slot = |row| if values.get(row) == EMPTY_STRING { Slot::default() } else { values.slots()[row] };
            Data::Chararray(values.with_slots((0..values.len()).map(slot).collect()))
        }
        _ => {
            let values = values.iter().map(|bytes| read_cell(bytes, ty, zone)).collect::<Option<_>>();
            let values = values.context("a value is not of the column's type, or the table's SerDe is another")?;
            return Ok(Column::from_values(values));
        }
    };

    let present = BooleanBuffer::collect_bool(values.len(), |row| !values.slots()[row].is_empty());
    Ok(Column::new(data, Some(NullBuffer::new(present))))
}

/// `None` unless the bytes are exactly one value of the type.
fn read_cell(bytes: &[u8], ty: &HiveType, zone: Zone) -> Option<Value> {
    if bytes.is_empty() {
        return Some(Value::Null);
    }

    let mut cursor = Cursor::new(bytes);
    let value = read(&mut cursor, ty, zone)?;
    (cursor.remaining() == 0).then_some(value)
}

/// Within another value, these have their length before them.
fn is_nested(ty: &HiveType) -> bool {
    matches!(ty, HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_))
}

fn is_set(bits: &[u8], at: usize) -> bool {
    bits[at / 8] >> (at % 8) & 1 == 1
}

fn read_sized(cursor: &mut Cursor) -> Option<Vec<u8>> {
    let len = cursor.hadoop_size()?;
    Some(cursor.take(len)?.to_vec())
}

fn read_member(cursor: &mut Cursor, ty: &HiveType, is_present: bool, zone: Zone) -> Option<Value> {
    if !is_present {
        return Some(Value::Null);
    }
    if !is_nested(ty) {
        return read(cursor, ty, zone);
    }

    let len = cursor.size()?;
    read(&mut Cursor::new(cursor.take(len)?), ty, zone)
}

fn read(cursor: &mut Cursor, ty: &HiveType, zone: Zone) -> Option<Value> {
    Some(match ty {
        HiveType::Boolean => Value::Boolean(cursor.byte().filter(|&byte| byte <= 1)? == 1),
        HiveType::TinyInt => Value::Int((cursor.byte()? as i8).into()),
        HiveType::SmallInt => Value::Int(i16::from_be_bytes(cursor.array()?).into()),
        HiveType::Int => Value::Int(cursor.hadoop_long()?.try_into().ok()?),
        HiveType::BigInt => Value::Long(cursor.hadoop_long()?),
        HiveType::Float => Value::Float(f32::from_be_bytes(cursor.array()?)),
        HiveType::Double => Value::Double(f64::from_be_bytes(cursor.array()?)),
        HiveType::Decimal(_, scale) => {
            let own_scale = cursor.hadoop_long().filter(|scale| scale.abs() < MAX_SCALE)?;
            let number = BigDecimal::new(BigInt::from_signed_bytes_be(&read_sized(cursor)?), own_scale);
            number.with_scale_round((*scale).into(), bigdecimal::RoundingMode::HalfUp).into()
        }
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => {
            Value::Chararray(read_sized(cursor)?)
        }
        HiveType::Binary => Value::Bytearray(read_sized(cursor)?),
        HiveType::Date => Value::DateTime(conform::date(cursor.hadoop_long()?, zone)?),
        HiveType::Timestamp => Value::DateTime(DateTime::from_local(read_millis(cursor)?, zone)?),
        HiveType::Array(element) => read_array(cursor, element, zone)?,
        HiveType::Map(key_type, value_type) => read_map(cursor, key_type, value_type, zone)?,
        HiveType::Struct(columns) => read_struct(cursor, columns, zone)?,
    })
}

/// A count, a bit for each element, and the elements.
fn read_array(cursor: &mut Cursor, element: &HiveType, zone: Zone) -> Option<Value> {
    let count = cursor.hadoop_size()?;
    let bits = cursor.take(count.div_ceil(8))?;

    let mut rows = Vec::new();
    for at in 0..count {
        rows.push(match (read_member(cursor, element, is_set(bits, at), zone)?, element) {
            (Value::Tuple(fields), _) => fields,
            // A bag cannot hold a null tuple, so it gets a tuple of nulls.
            (_, HiveType::Struct(columns)) => vec![Value::Null; columns.len()],
            (value, _) => vec![value],
        });
    }
    Some(Value::Bag(rows))
}

/// A count, two bits for each entry, and the keys and values in turn.
fn read_map(cursor: &mut Cursor, key_type: &HiveType, value_type: &HiveType, zone: Zone) -> Option<Value> {
    let count = cursor.hadoop_size()?;
    let bits = cursor.take(count.div_ceil(4))?;

    let mut entries = Map::default();
    for at in 0..count {
        let key = read_member(cursor, key_type, is_set(bits, 2 * at), zone)?;
        let value = read_member(cursor, value_type, is_set(bits, 2 * at + 1), zone)?;
        entries.insert(key.to_text(), value);
    }
    Some(Value::Map(Box::new(entries)))
}

/// A byte of bits comes before each eight fields.
fn read_struct(cursor: &mut Cursor, columns: &[(String, HiveType)], zone: Zone) -> Option<Value> {
    let mut fields = Vec::new();
    for eight in columns.chunks(8) {
        // A file may be older than a struct's last fields.
        let bits = [cursor.byte().unwrap_or(0)];
        for (at, (_, ty)) in eight.iter().enumerate() {
            fields.push(read_member(cursor, ty, is_set(&bits, at), zone)?);
        }
    }
    Some(Value::Tuple(fields))
}

/// The low 31 bits of the seconds, and a bit that says that more follows. Then the nanoseconds with their digits in
/// reverse, inverted if the high bits of the seconds come after them.
fn read_millis(cursor: &mut Cursor) -> Option<i64> {
    let first = i64::from(i32::from_be_bytes(cursor.array()?));
    let has_more = first < 0;
    let mut reversed_nanos = if has_more { cursor.hadoop_long()? } else { 0 };

    let mut seconds = first & LOW_SECONDS;
    if reversed_nanos < 0 {
        reversed_nanos = !reversed_nanos;
        seconds |= cursor.hadoop_long()?.checked_mul(1 << LOW_BITS)?;
    }
    seconds.checked_mul(1000)?.checked_add(reverse_digits(reversed_nanos) / NANOS_PER_MILLI)
}

/// Reverses nine digits, counting leading zeros.
fn reverse_digits(number: i64) -> i64 {
    (0..9).fold(0, |reversed, place| reversed * 10 + number / 10_i64.pow(place) % 10)
}

fn write_millis(millis: i64, out: &mut Vec<u8>) {
    let seconds = millis.div_euclid(1000);
    let high_seconds = seconds >> LOW_BITS;
    let reversed_nanos = reverse_digits(millis.rem_euclid(1000) * NANOS_PER_MILLI);

    let has_more = high_seconds != 0 || reversed_nanos != 0;
    let first = (seconds & LOW_SECONDS) as u32 | u32::from(has_more) << LOW_BITS;
    out.extend(first.to_be_bytes());

    if high_seconds != 0 {
        write_hadoop_long(!reversed_nanos, out);
        write_hadoop_long(high_seconds, out);
    } else if reversed_nanos != 0 {
        write_hadoop_long(reversed_nanos, out);
    }
}

/// The column has been conformed to its type.
pub fn write_cell(column: &Column, row: usize, ty: &HiveType, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    match &column.data {
        _ if column.is_null(row) => {}
        Data::Chararray(strings) if strings.get(row).is_empty() => out.extend(EMPTY_STRING),
        Data::Chararray(strings) | Data::Bytearray(strings) => out.extend_from_slice(strings.get(row)),
        _ => write(&column.value(row), ty, zone, out)?,
    }
    Ok(())
}

/// First the bits, and then the members that are not null.
fn write_members(members: &[(&Value, &HiveType)], zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    for eight in members.chunks(8) {
        out.push(eight.iter().rev().fold(0, |bits, (value, _)| bits << 1 | u8::from(!value.is_null())));
    }

    for (value, ty) in members.iter().filter(|(value, _)| !value.is_null()) {
        let start = out.len();
        write(value, ty, zone, out)?;
        if is_nested(ty) {
            let len = (out.len() - start) as u32;
            out.splice(start..start, len.to_be_bytes());
        }
    }
    Ok(())
}

fn write_array(rows: &[Vec<Value>], element: &HiveType, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    let are_tuples = matches!(element, HiveType::Struct(_));
    let item = |row: &Vec<Value>| if are_tuples { Value::Tuple(row.clone()) } else { row[0].clone() };
    let items: Vec<Value> = rows.iter().map(item).collect();

    let members: Vec<_> = items.iter().map(|item| (item, element)).collect();
    write_hadoop_long(items.len() as i64, out);
    write_members(&members, zone, out)
}

fn write_map(entries: &Map, key_type: &HiveType, value_type: &HiveType, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    // Pig's keys are text, and the table's may be of another type.
    let keys = Column::from_values(entries.keys().map(|key| Value::text(key.clone())).collect());
    let keys: Vec<Value> = conform(&keys, &key_type.to_pig(), zone)?.values().collect();

    let pairs = keys.iter().zip(entries.values());
    let members: Vec<_> = pairs.flat_map(|(key, value)| [(key, key_type), (value, value_type)]).collect();
    write_hadoop_long(entries.len() as i64, out);
    write_members(&members, zone, out)
}

fn write(value: &Value, ty: &HiveType, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    match (value, ty) {
        (Value::Int(number), HiveType::TinyInt) => out.extend(conform::narrowed::<i8>(*number)?.to_be_bytes()),
        (Value::Int(number), HiveType::SmallInt) => out.extend(conform::narrowed::<i16>(*number)?.to_be_bytes()),
        (Value::Int(number), _) => write_hadoop_long((*number).into(), out),
        (Value::Long(number), _) => write_hadoop_long(*number, out),
        (Value::Chararray(bytes) | Value::Bytearray(bytes), _) => write_hadoop_text(bytes, out),
        (_, &HiveType::Decimal(precision, scale)) => {
            write_hadoop_long(scale.into(), out);
            let digits = conform::unscaled(&Column::constant(value, 1), 0, precision, scale)?;
            write_hadoop_text(&BigInt::from(digits).to_signed_bytes_be(), out);
        }
        (Value::DateTime(moment), HiveType::Date) => write_hadoop_long(conform::days(*moment, zone)?.into(), out),
        (Value::DateTime(moment), _) => write_millis(DateTime { zone, ..*moment }.local_millis(), out),
        (Value::Tuple(fields), HiveType::Struct(columns)) => {
            let members: Vec<_> = fields.iter().zip(columns.iter().map(|(_, ty)| ty)).collect();
            members.chunks(8).try_for_each(|eight| write_members(eight, zone, out))?;
        }
        (Value::Bag(rows), HiveType::Array(element)) => write_array(rows, element, zone, out)?,
        (Value::Map(entries), HiveType::Map(key_type, value_type)) => {
            write_map(entries, key_type, value_type, zone, out)?;
        }
        _ => write_fixed(value, out),
    }
    Ok(())
}
