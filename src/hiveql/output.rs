//! Rows as Hive prints them: tabs between fields, NULL, and JSON for what is nested.

use crate::batch::{Batch, text};
use crate::types::hive_text::write_padded;
use crate::types::hive_type::HiveType;
use crate::types::iso8601::write_timestamp;
use crate::types::{Value, write_separated};

pub fn write_rows(rows: &Batch, columns: &[(String, HiveType)], out: &mut Vec<u8>) {
    let fields: Vec<_> =
        columns.iter().enumerate().map(|(at, (_, ty))| (rows.field(at), ty, is_written_as_in_pig(ty))).collect();

    for row in 0..rows.len() {
        for ((column, ty, is_as_in_pig), number) in fields.iter().zip(1..) {
            if column.is_null(row) {
                out.extend_from_slice(b"NULL");
            } else if *is_as_in_pig {
                text::write_cell(column, row, out);
            } else {
                write_value(&column.value(row), ty, out);
            }
            out.push(if number == fields.len() { b'\n' } else { b'\t' });
        }
    }
}

fn is_written_as_in_pig(ty: &HiveType) -> bool {
    !ty.to_pig().is_complex()
        && !matches!(ty, HiveType::Decimal(..) | HiveType::Char(_) | HiveType::Date | HiveType::Timestamp)
}

pub fn write_value(value: &Value, ty: &HiveType, out: &mut Vec<u8>) {
    match (value, ty) {
        (Value::DateTime(moment), _) => write_timestamp(*moment, *ty == HiveType::Timestamp, out),
        (Value::BigDecimal(number), HiveType::Decimal(_, scale)) => {
            out.extend(number.with_scale((*scale).into()).to_plain_string().bytes())
        }
        (Value::Chararray(text), &HiveType::Char(len)) => write_padded(text, len, out),
        (Value::Tuple(values), HiveType::Struct(fields)) => write_struct(values, fields, out),
        (Value::Bag(tuples), HiveType::Array(element)) => {
            write_separated(b"[]", tuples, out, |tuple, out| match &**element {
                HiveType::Struct(fields) => write_struct(tuple, fields, out),
                _ => write_nested(tuple.first().unwrap_or(&Value::Null), element, out),
            })
        }
        (Value::Map(entries), HiveType::Map(keys, values)) => {
            write_separated(b"{}", entries.iter(), out, |(key, value), out| {
                write_nested(&Value::text(&key[..]), keys, out);
                out.push(b':');
                write_nested(value, values, out);
            })
        }
        _ => value.write_text(out),
    }
}

fn write_struct(values: &[Value], fields: &[(String, HiveType)], out: &mut Vec<u8>) {
    write_separated(b"{}", fields.iter().zip(0..), out, |((name, ty), at), out| {
        out.extend(format!("\"{name}\":").bytes());
        write_nested(values.get(at).unwrap_or(&Value::Null), ty, out);
    });
}

/// Within JSON, text and dates are quoted, and a decimal is not padded to its scale.
fn write_nested(value: &Value, ty: &HiveType, out: &mut Vec<u8>) {
    let held = ty.to_pig();
    if value.is_null() {
        out.extend_from_slice(b"null");
    } else if let Value::BigDecimal(number) = value {
        out.extend(number.normalized().to_plain_string().bytes());
    } else if held.is_numeric() || held.is_complex() || *ty == HiveType::Boolean {
        write_value(value, ty, out);
    } else {
        let mut plain = Vec::new();
        write_value(value, ty, &mut plain);
        out.extend(serde_json::Value::from(String::from_utf8_lossy(&plain)).to_string().bytes());
    }
}
