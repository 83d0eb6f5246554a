//! From columns to Avro's records.

use anyhow::{Context, Result, bail, ensure};

use super::header::{END_OF_ITEMS, write_bytes};
use super::schema::{Avro, AvroField, AvroSchema, Id};
use crate::batch::{Bags, Batch, Column, Data};
use crate::storage::binary::NOT_UTF8;
use crate::storage::binary::arrange::is_widening;
use crate::storage::binary::cursor::write_avro_long;
use crate::storage::conform::{days, unscaled};
use crate::types::{BigInt, DateTime, Type, Value, Zone, cast};

pub struct Encoder<'a> {
    pub schema: &'a AvroSchema,
    pub zone: Zone,
}

impl Encoder<'_> {
    /// Writes one row as a value of type `id`: a record of its fields, or else its only field.
    pub fn write_row(&self, id: Id, rows: &Batch, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let Avro::Record { fields, .. } = &self.schema.types[self.schema.without_null(id)] else {
            let only_field = rows.columns().first().context("a tuple is empty")?;
            return self.write(id, only_field, row, out);
        };

        if let Some((branch, _)) = self.schema.only_branch(id) {
            write_avro_long(branch as i64, out);
        }
        self.write_fields(fields, rows, row, out)
    }

    fn write_fields(&self, fields: &[AvroField], rows: &Batch, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let width = rows.columns().len();
        ensure!(width == fields.len(), "a tuple has {width} fields, where the record has {}", fields.len());

        for (field, column) in fields.iter().zip(rows.columns()) {
            self.write(field.ty, column, row, out).with_context(|| format!("in `{}`", field.name))?;
        }
        Ok(())
    }

    /// Writes one value as the type `id`. Only the commonest types are here, so that it can be inlined.
    #[inline(always)]
    fn write(&self, mut id: Id, column: &Column, row: usize, out: &mut Vec<u8>) -> Result<()> {
        if let Avro::Union(branches) = &self.schema.types[id] {
            let branch = self.branch_for(branches, column, row)?;
            write_avro_long(branch as i64, out);
            id = branches[branch];
        }

        match (&self.schema.types[id], &column.data) {
            (Avro::Null, _) if column.is_null(row) => {}
            _ if column.is_null(row) => bail!("the value is null, and the Avro schema allows none"),
            (Avro::Int | Avro::Long | Avro::Date, Data::Int(values)) => write_avro_long(values[row].into(), out),
            (Avro::Long | Avro::Timestamp { .. }, Data::Long(values)) => write_avro_long(values[row], out),
            (Avro::Double, Data::Double(values)) => out.extend(values[row].to_le_bytes()),
            (Avro::String, Data::Chararray(strings)) => {
                let text = strings.get(row);
                ensure!(text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok(), NOT_UTF8);
                write_bytes(text, out);
            }
            _ => self.write_rare(id, column, row, out)?,
        }
        Ok(())
    }

    /// The number of the union's branch in which to write the value.
    #[inline(always)]
    fn branch_for(&self, branches: &[Id], column: &Column, row: usize) -> Result<usize> {
        let is_null_type = |id: Id| matches!(self.schema.types[id], Avro::Null);

        // Most unions are of null and one other type.
        if let &[first, second] = branches
            && is_null_type(first) != is_null_type(second)
        {
            let fits_first = is_null_type(first) == column.is_null(row);
            return Ok(if fits_first { 0 } else { 1 });
        }
        self.best_branch(branches, &column.value(row))
    }

    /// The branch of the value's own kind, or else the first that it can be widened to.
    fn best_branch(&self, branches: &[Id], value: &Value) -> Result<usize> {
        let own_type = value.ty();
        let kinds = || branches.iter().map(|&id| kind_of(&self.schema.types[id]));
        if let Some(branch) = kinds().position(|kind| kind.same_kind(&own_type)) {
            return Ok(branch);
        }

        let holds_value = |kind: Type| {
            let is_wider = !value.is_null() && kind != Type::Null && is_widening(&own_type, &kind);
            is_wider && cast::to_scalar(value, &kind, self.zone).is_some()
        };
        kinds().position(holds_value).with_context(|| format!("'{value}' fits no branch of the union"))
    }

    /// Writes a value that is not null, as any of the types that `write` leaves out.
    fn write_rare(&self, id: Id, column: &Column, row: usize, out: &mut Vec<u8>) -> Result<()> {
        match (&self.schema.types[id], &column.data) {
            (Avro::Boolean, Data::Boolean(values)) => out.push(values.value(row).into()),
            (Avro::Float, Data::Float(values)) => out.extend(values[row].to_le_bytes()),
            (Avro::Date, Data::DateTime(values)) => {
                let days = days(DateTime::unpack(values[row]), self.zone)?;
                write_avro_long(days.into(), out);
            }
            (Avro::Timestamp { units_per_milli }, Data::DateTime(values)) => {
                let millis = DateTime::unpack(values[row]).millis;
                let units = millis.checked_mul(*units_per_milli).context("a datetime is out of range")?;
                write_avro_long(units, out);
            }
            (Avro::Bytes { size }, Data::Bytearray(strings) | Data::Chararray(strings)) => {
                write_fixed_or_bytes(strings.get(row), *size, out)?
            }
            (Avro::Enum(symbols), Data::Chararray(strings)) => {
                let Some(index) = symbols.iter().position(|symbol| symbol.as_bytes() == strings.get(row)) else {
                    bail!("'{}' is not one of {}", column.value(row), symbols.join(", "));
                };
                write_avro_long(index as i64, out);
            }
            (Avro::Decimal { size, precision, scale }, Data::Decimal(_) | Data::Dynamic(_))
                if column.value(row).ty() == Type::BigDecimal =>
            {
                write_decimal(unscaled(column, row, *precision, *scale)?, *size, out)?
            }
            (Avro::Record { fields, .. }, Data::Tuple(rows)) => self.write_fields(fields, rows, row, out)?,
            (Avro::Array(items), Data::Bag(bags)) => {
                write_items(bags, row, out, |at, out| self.write_row(*items, bags.rows(), at, out))?
            }
            (Avro::Map(values), Data::Map(maps)) => write_items(maps, row, out, |at, out| {
                let entries = maps.rows().columns();
                write_bytes(&entries[0].value(at).to_text(), out);
                self.write(*values, &entries[1], at, out)
            })?,
            // A value in a union, or in a record within itself, has not been given its type yet.
            (ty, _) => {
                let converted = self.convert(column, row, &kind_of(ty))?;
                self.write(id, &Column::constant(&converted, 1), 0, out)?;
            }
        }
        Ok(())
    }

    /// Gives a value the kind that the schema wants. One that is already in a column of its own kind is never given
    /// back as it is, since writing it would lead here again.
    fn convert(&self, column: &Column, row: usize, kind: &Type) -> Result<Value> {
        let value = column.value(row);
        let is_in_mixed_column = matches!(column.data, Data::Dynamic(_));

        let converted = match &value {
            _ if value.ty().same_kind(kind) => is_in_mixed_column.then(|| value.clone()),
            _ if *kind == Type::Bytearray => Some(Value::Bytearray(value.to_text())),
            _ if *kind == Type::Null => None,
            // A date or a timestamp has a number's kind, but takes a datetime too.
            Value::DateTime(_) if is_in_mixed_column => Some(value.clone()),
            Value::Long(number) if *kind == Type::Int => i32::try_from(*number).ok().map(Value::Int),
            _ => cast::to_scalar(&value, kind, self.zone),
        };
        converted.with_context(|| format!("'{value}' is not {}", kind.described()))
    }
}

/// Writes the array or the map at `row` as one block. `write_item` is given each item's place in the bags' rows.
fn write_items(
    bags: &Bags,
    row: usize,
    out: &mut Vec<u8>,
    write_item: impl Fn(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let items = bags.slots()[row].range();
    if !items.is_empty() {
        write_avro_long(items.len() as i64, out);
    }
    for at in items {
        write_item(at, out)?;
    }

    out.push(END_OF_ITEMS);
    Ok(())
}

/// Bytes of a fixed size are written without their length.
fn write_fixed_or_bytes(bytes: &[u8], fixed_size: Option<usize>, out: &mut Vec<u8>) -> Result<()> {
    match fixed_size {
        None => write_bytes(bytes, out),
        Some(size) if size == bytes.len() => out.extend_from_slice(bytes),
        Some(_) => bail!("a value has {} bytes, which is not its fixed size", bytes.len()),
    }
    Ok(())
}

/// The digits are big-endian two's complement, with the sign extended to fill a fixed size.
fn write_decimal(unscaled: i128, fixed_size: Option<usize>, out: &mut Vec<u8>) -> Result<()> {
    let digits = BigInt::from(unscaled).to_signed_bytes_be();
    let sign_byte = if unscaled < 0 { u8::MAX } else { 0 };

    let mut bytes = vec![sign_byte; fixed_size.unwrap_or(0).saturating_sub(digits.len())];
    bytes.extend(digits);
    write_fixed_or_bytes(&bytes, fixed_size, out)
}

/// The kind of Pig value that is written as this type.
fn kind_of(ty: &Avro) -> Type {
    match ty {
        Avro::Null | Avro::Union(_) => Type::Null,
        Avro::Boolean => Type::Boolean,
        Avro::Int | Avro::Date => Type::Int,
        Avro::Long | Avro::Timestamp { .. } => Type::Long,
        Avro::Float => Type::Float,
        Avro::Double => Type::Double,
        Avro::String | Avro::Enum(_) => Type::Chararray,
        Avro::Bytes { .. } => Type::Bytearray,
        Avro::Decimal { .. } => Type::BigDecimal,
        Avro::Array(_) => Type::Bag(None),
        Avro::Map(_) => Type::Map(None),
        Avro::Record { .. } => Type::Tuple(None),
    }
}
