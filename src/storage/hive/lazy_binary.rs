//! The values of Hive's LazyBinaryColumnarSerDe, its default for RCFile.
//!
//! A column's value has no length before it, and null is no bytes. Within it, strings and nested values have their
//! lengths, and bits tell which members are not null.

use anyhow::{Context, Result};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use crate::batch::{Column, Data, Slot, Strings};
use crate::storage::binary::bin_storage::write_fixed;
use crate::storage::binary::cursor::{Cursor, write_hadoop_long, write_hadoop_text};
use crate::storage::conform::{self, conform};
use crate::types::hive_type::HiveType;
use crate::types::{BigDecimal, BigInt, DateTime, Value, Zone};

/// Stands for a column's empty string. It is not UTF-8.
const EMPTY_STRING: &[u8] = &[0xBF];
const LOW_SECONDS: i64 = 0x7FFF_FFFF;

pub fn read_column(values: &Strings, ty: &HiveType, zone: Zone) -> Result<Column> {
    if let HiveType::String | HiveType::Binary = ty {
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| !values.slots()[row].is_empty()));
        let slot = |row| if values.get(row) == EMPTY_STRING { Slot::default() } else { values.slots()[row] };
        let texts = || Data::Chararray(values.with_slots((0..values.len()).map(slot).collect()));
        return Ok(Column::new(
            if *ty == HiveType::String { texts() } else { Data::Bytearray(values.clone()) },
            Some(nulls),
        ));
    }
    let value = |bytes: &[u8]| {
        let mut cursor = Cursor::new(bytes);
        if bytes.is_empty() {
            Some(Value::Null)
        } else {
            read(&mut cursor, ty, zone).filter(|_| cursor.remaining() == 0)
        }
    };
    let values = values.iter().map(value).collect::<Option<_>>();
    Ok(Column::from_values(values.context("a value is not of the column's type, or the table's SerDe is another")?))
}

fn read_member(cursor: &mut Cursor, ty: &HiveType, is_present: bool, zone: Zone) -> Option<Value> {
    match ty {
        _ if !is_present => Some(Value::Null),
        HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) => {
            read(&mut Cursor::new(cursor.size().and_then(|len| cursor.take(len))?), ty, zone)
        }
        _ => read(cursor, ty, zone),
    }
}

fn read(cursor: &mut Cursor, ty: &HiveType, zone: Zone) -> Option<Value> {
    let sized = |cursor: &mut Cursor| cursor.hadoop_size().and_then(|len| cursor.take(len)).map(<[u8]>::to_vec);
    let is_set = |bits: &[u8], at: usize| bits[at / 8] >> (at % 8) & 1 == 1;
    Some(match ty {
        HiveType::Boolean => Value::Boolean(cursor.byte().filter(|&byte| byte <= 1)? == 1),
        HiveType::TinyInt => Value::Int((cursor.byte()? as i8).into()),
        HiveType::SmallInt => Value::Int(i16::from_be_bytes(cursor.array()?).into()),
        HiveType::Int => Value::Int(cursor.hadoop_long()?.try_into().ok()?),
        HiveType::BigInt => Value::Long(cursor.hadoop_long()?),
        HiveType::Float => Value::Float(f32::from_be_bytes(cursor.array()?)),
        HiveType::Double => Value::Double(f64::from_be_bytes(cursor.array()?)),
        HiveType::Decimal(_, scale) => {
            let own_scale = cursor.hadoop_long().filter(|scale| scale.abs() < 1000)?;
            let number = BigDecimal::new(BigInt::from_signed_bytes_be(&sized(cursor)?), own_scale);
            number.with_scale_round((*scale).into(), bigdecimal::RoundingMode::HalfUp).into()
        }
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => {
            Value::Chararray(sized(cursor)?)
        }
        HiveType::Binary => Value::Bytearray(sized(cursor)?),
        HiveType::Date => Value::DateTime(conform::date(cursor.hadoop_long()?, zone)?),
        HiveType::Timestamp => Value::DateTime(DateTime::from_local(read_millis(cursor)?, zone)?),
        HiveType::Array(element) => {
            let count = cursor.hadoop_size()?;
            let bits = cursor.take(count.div_ceil(8))?;
            let row = |at| {
                Some(match (read_member(cursor, element, is_set(bits, at), zone)?, &**element) {
                    (Value::Tuple(fields), _) => fields,
                    (_, HiveType::Struct(columns)) => vec![Value::Null; columns.len()],
                    (value, _) => vec![value],
                })
            };
            Value::Bag((0..count).map(row).collect::<Option<_>>()?)
        }
        HiveType::Map(keys, values) => {
            let count = cursor.hadoop_size()?;
            let bits = cursor.take(count.div_ceil(4))?;
            let entry = |at: usize| {
                let key = read_member(cursor, keys, is_set(bits, 2 * at), zone)?;
                Some((key.to_text(), read_member(cursor, values, is_set(bits, 2 * at + 1), zone)?))
            };
            Value::Map(Box::new((0..count).map(entry).collect::<Option<_>>()?))
        }
        HiveType::Struct(columns) => {
            let mut fields = Vec::new();
            for eight in columns.chunks(8) {
                // A file may be older than a struct's last fields.
                let bits = [cursor.byte().unwrap_or(0)];
                for (at, (_, ty)) in eight.iter().enumerate() {
                    fields.push(read_member(cursor, ty, is_set(&bits, at), zone)?);
                }
            }
            Value::Tuple(fields)
        }
    })
}

/// The low 31 bits of the seconds, and a bit that says that more follows. Then the nanoseconds with their digits in
/// reverse, inverted if the high bits of the seconds come after them.
fn read_millis(cursor: &mut Cursor) -> Option<i64> {
    let first = i64::from(i32::from_be_bytes(cursor.array()?));
    let fraction = if first < 0 { cursor.hadoop_long()? } else { 0 };
    let (reversed, high) = if fraction < 0 { (!fraction, cursor.hadoop_long()?) } else { (fraction, 0) };
    (high.checked_mul(LOW_SECONDS + 1)? | first & LOW_SECONDS)
        .checked_mul(1000)?
        .checked_add(reverse_digits(reversed) / 1_000_000)
}

/// Of nine digits.
fn reverse_digits(number: i64) -> i64 {
    (0..9).fold(0, |reversed, place| reversed * 10 + number / 10_i64.pow(place) % 10)
}

fn write_millis(millis: i64, out: &mut Vec<u8>) {
    let (seconds, reversed) = (millis.div_euclid(1000), reverse_digits(millis.rem_euclid(1000) * 1_000_000));
    let (high, has_more) = (seconds >> 31, seconds >> 31 != 0 || reversed != 0);
    out.extend(((seconds & LOW_SECONDS) as u32 | u32::from(has_more) << 31).to_be_bytes());
    let rest = [if high == 0 { reversed } else { !reversed }, high];
    rest[..usize::from(has_more) + usize::from(high != 0)].iter().for_each(|&number| write_hadoop_long(number, out));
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

fn write_bits(members: &[(&Value, &HiveType)], out: &mut Vec<u8>) {
    let bits =
        |eight: &[(&Value, _)]| eight.iter().rev().fold(0, |bits, (value, _)| bits << 1 | u8::from(!value.is_null()));
    out.extend(members.chunks(8).map(bits));
}

/// First the bits, and then the members that are not null.
fn write_members(members: &[(&Value, &HiveType)], zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    write_bits(members, out);
    for (value, ty) in members.iter().filter(|(value, _)| !value.is_null()) {
        let start = out.len();
        write(value, ty, zone, out)?;
        if let HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) = ty {
            out.splice(start..start, ((out.len() - start) as u32).to_be_bytes());
        }
    }
    Ok(())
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
            write_hadoop_text(&BigInt::from(conform::unscaled(value, precision, scale)?).to_signed_bytes_be(), out);
        }
        (Value::DateTime(moment), HiveType::Date) => write_hadoop_long(conform::days(*moment, zone)?.into(), out),
        (Value::DateTime(moment), _) => write_millis(DateTime { zone, ..*moment }.local_millis(), out),
        (Value::Tuple(fields), HiveType::Struct(columns)) => {
            let members: Vec<_> = fields.iter().zip(columns.iter().map(|(_, ty)| ty)).collect();
            members.chunks(8).try_for_each(|eight| write_members(eight, zone, out))?;
        }
        (Value::Bag(rows), HiveType::Array(element)) => {
            let are_tuples = matches!(**element, HiveType::Struct(_));
            let items: Vec<Value> =
                rows.iter().map(|row| if are_tuples { Value::Tuple(row.clone()) } else { row[0].clone() }).collect();
            write_hadoop_long(items.len() as i64, out);
            write_members(&items.iter().map(|item| (item, &**element)).collect::<Vec<_>>(), zone, out)?;
        }
        (Value::Map(entries), HiveType::Map(key_type, value_type)) => {
            let keys = Column::from_values(entries.keys().map(|key| Value::text(key.clone())).collect());
            let keys: Vec<Value> = conform(&keys, &key_type.to_pig(), zone)?.values().collect();
            let members =
                keys.iter().zip(entries.values()).flat_map(|(key, value)| [(key, &**key_type), (value, &**value_type)]);
            write_hadoop_long(entries.len() as i64, out);
            write_members(&members.collect::<Vec<_>>(), zone, out)?;
        }
        _ => write_fixed(value, out),
    }
    Ok(())
}
