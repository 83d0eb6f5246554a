//! From columns to Avro's records.

use anyhow::{Context, Result, bail, ensure};

use super::blocks::write_bytes;
use super::schema::{Avro, AvroField, AvroSchema, Id};
use crate::batch::{Batch, Column, Data};
use crate::storage::binary::NOT_UTF8;
use crate::storage::binary::cursor::write_avro_long;
use crate::storage::conform::{days, unscaled};
use crate::types::{BigInt, DateTime, Type, Value, Zone, cast};

pub struct Encoder<'a> {
    pub schema: &'a AvroSchema,
    pub zone: Zone,
}

impl Encoder<'_> {
    /// One row as a value of type `id`: a record of its fields, or else its only field.
    pub fn write_row(&self, id: Id, rows: &Batch, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let Avro::Record { fields, .. } = &self.schema.types[self.schema.without_null(id)] else {
            return self.write(id, rows.columns().first().context("a tuple is empty")?, row, out);
        };
        self.schema.only_branch(id).iter().for_each(|&(branch, _)| write_avro_long(branch as i64, out));
        self.write_fields(fields, rows, row, out)
    }

    fn write_fields(&self, fields: &[AvroField], rows: &Batch, row: usize, out: &mut Vec<u8>) -> Result<()> {
        ensure!(
            rows.columns().len() == fields.len(),
            "a tuple has {} fields, where the record has {}",
            rows.columns().len(),
            fields.len()
        );
        for (field, column) in fields.iter().zip(rows.columns()) {
            self.write(field.ty, column, row, out).with_context(|| format!("in `{}`", field.name))?;
        }
        Ok(())
    }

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
            (Avro::Long | Avro::Timestamp(_), Data::Long(values)) => write_avro_long(values[row], out),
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

    /// The branch of the value's own kind, or else the first that it can be cast to.
    #[inline(always)]
    fn branch_for(&self, branches: &[Id], column: &Column, row: usize) -> Result<usize> {
        let is_null = |id: Id| matches!(self.schema.types[id], Avro::Null);
        if let &[first, second] = branches
            && is_null(first) != is_null(second)
        {
            return Ok(usize::from(is_null(first) != column.is_null(row)));
        }
        let value = column.value(row);
        let with =
            |test: &dyn Fn(&Type) -> bool| branches.iter().position(|&id| test(&kind_of(&self.schema.types[id])));
        let is_wider = |ty: &Type| {
            !value.is_null() && *ty != Type::Null && crate::storage::binary::arrange::is_widening(&value.ty(), ty)
        };
        let takes = |ty: &Type| is_wider(ty) && cast::to_scalar(&value, ty, self.zone).is_some();
        with(&|ty| ty.same_kind(&value.ty()))
            .or_else(|| with(&takes))
            .with_context(|| format!("'{value}' fits no branch of the union"))
    }

    fn write_rare(&self, id: Id, column: &Column, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let ty = &self.schema.types[id];
        let sized = |bytes: &[u8], size: Option<usize>, out: &mut Vec<u8>| {
            ensure!(
                size.is_none_or(|size| size == bytes.len()),
                "a value has {} bytes, which is not its fixed size",
                bytes.len()
            );
            if size.is_some() {
                out.extend_from_slice(bytes)
            } else {
                write_bytes(bytes, out)
            }
            Ok(())
        };
        match (ty, &column.data) {
            (Avro::Boolean, Data::Boolean(values)) => out.push(values.value(row).into()),
            (Avro::Float, Data::Float(values)) => out.extend(values[row].to_le_bytes()),
            (Avro::Date, Data::DateTime(values)) => {
                write_avro_long(days(DateTime::unpack(values[row]), self.zone)?.into(), out)
            }
            (Avro::Timestamp(units), Data::DateTime(values)) => write_avro_long(
                DateTime::unpack(values[row]).millis.checked_mul(*units).context("a datetime is out of range")?,
                out,
            ),
            (Avro::Bytes(size), Data::Bytearray(strings) | Data::Chararray(strings)) => {
                sized(strings.get(row), *size, out)?
            }
            (Avro::Enum(symbols), Data::Chararray(strings)) => {
                let found = symbols.iter().position(|symbol| symbol.as_bytes() == strings.get(row));
                write_avro_long(
                    found.with_context(|| format!("'{}' is not one of {}", column.value(row), symbols.join(", ")))?
                        as i64,
                    out,
                );
            }
            (Avro::Decimal { size, precision, scale }, Data::Dynamic(values))
                if values[row].ty() == Type::BigDecimal =>
            {
                let digits = unscaled(&values[row], *precision, *scale)?;
                let bytes = BigInt::from(digits).to_signed_bytes_be();
                let padding = vec![(digits >> 127) as u8; size.unwrap_or(0).saturating_sub(bytes.len())];
                sized(&[padding, bytes].concat(), *size, out)?;
            }
            (Avro::Record { fields, .. }, Data::Tuple(rows)) => self.write_fields(fields, rows, row, out)?,
            (Avro::Array(inner), Data::Bag(bags)) | (Avro::Map(inner), Data::Map(bags)) => {
                let (items, rows) = (bags.slots()[row].range(), bags.rows());
                if !items.is_empty() {
                    write_avro_long(items.len() as i64, out);
                }
                for at in items {
                    if let Avro::Array(_) = ty {
                        self.write_row(*inner, rows, at, out)?;
                    } else {
                        write_bytes(&rows.columns()[0].value(at).to_text(), out);
                        self.write(*inner, &rows.columns()[1], at, out)?;
                    }
                }
                out.push(0);
            }
            // A value in a union, or in a record within itself, has not been given its type yet.
            _ => {
                let (value, kind) = (column.value(row), kind_of(ty));
                let converted = match &value {
                    _ if value.ty().same_kind(&kind) => matches!(column.data, Data::Dynamic(_)).then(|| value.clone()),
                    _ if kind == Type::Bytearray => Some(Value::Bytearray(value.to_text())),
                    _ if kind == Type::Null => None,
                    Value::DateTime(_) if matches!(column.data, Data::Dynamic(_)) => Some(value.clone()),
                    Value::Long(number) if kind == Type::Int => i32::try_from(*number).ok().map(Value::Int),
                    _ => cast::to_scalar(&value, &kind, self.zone),
                };
                let converted = converted.with_context(|| format!("'{value}' is not {}", kind.described()))?;
                self.write(id, &Column::constant(&converted, 1), 0, out)?;
            }
        }
        Ok(())
    }
}

fn kind_of(ty: &Avro) -> Type {
    match ty {
        Avro::Null | Avro::Union(_) => Type::Null,
        Avro::Boolean => Type::Boolean,
        Avro::Int | Avro::Date => Type::Int,
        Avro::Long | Avro::Timestamp(_) => Type::Long,
        Avro::Float => Type::Float,
        Avro::Double => Type::Double,
        Avro::String | Avro::Enum(_) => Type::Chararray,
        Avro::Bytes(_) => Type::Bytearray,
        Avro::Decimal { .. } => Type::BigDecimal,
        Avro::Array(_) => Type::Bag(None),
        Avro::Map(_) => Type::Map(None),
        Avro::Record { .. } => Type::Tuple(None),
    }
}
