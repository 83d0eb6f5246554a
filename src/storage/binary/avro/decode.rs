//! From Avro's records to columns. Strings stay slices of the block, and unused fields are only stepped over.

use arrow_buffer::{BooleanBuffer, Buffer};

use super::schema::{Avro, AvroSchema, Id, MAX_DEPTH};
use crate::batch::{Batch, Column, Data, NO_ROW, Need, Slot, Strings, nulls_at};
use crate::storage::binary::cursor::Cursor;
use crate::storage::conform::{bags_of, date, decimal, maps_of};
use crate::types::{BigInt, DateTime, Map, Type, Value, Zone};

/// Values of no bytes, such as nulls, come in runs of at most this many.
const MOST_EMPTY_VALUES: usize = 1 << 16;

/// Gathers the values at one place in the schema. `None` from a method means that the bytes are damaged.
pub struct Decoder<'a> {
    schema: &'a AvroSchema,
    id: Id,
    /// In a union with null, the branch that holds a value.
    branch: Option<i64>,
    kind: Kind<'a>,
    len: usize,
    null_rows: Vec<usize>,
}

enum Kind<'a> {
    /// Of a type whose values are a number, a size and that many bytes, or anything else.
    UnusedNumber,
    UnusedString,
    Unused,
    Boolean(Vec<bool>),
    Int(Vec<i32>),
    Long(Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Bytes(Option<usize>, Vec<Slot>),
    Enum(&'a [String], Vec<u32>),
    Record(Vec<Decoder<'a>>),
    /// An array has no keys.
    List {
        sizes: Vec<usize>,
        keys: Option<Vec<Slot>>,
        items: Box<Decoder<'a>>,
    },
    /// Decimals, unions, records within themselves, and datetimes in this zone.
    Values(Option<Zone>, Vec<Value>),
}

#[inline(always)]
fn sized(cursor: &mut Cursor, size: Option<usize>) -> Option<usize> {
    size.or_else(|| cursor.avro_long()?.try_into().ok())
}

/// An array or a map is blocks of items, up to an empty one.
#[inline(always)]
fn each_item(cursor: &mut Cursor, mut item: impl FnMut(&mut Cursor) -> Option<()>) -> Option<usize> {
    let mut total = 0;
    while let count @ (..=-1 | 1..) = cursor.avro_long()? {
        if count < 0 {
            cursor.avro_long()?;
        }
        let count = checked_count(count.checked_abs()?, cursor)?;
        (0..count).try_for_each(|_| item(cursor))?;
        total += count;
    }
    Some(total)
}

pub fn checked_count(count: i64, cursor: &Cursor) -> Option<usize> {
    usize::try_from(count).ok().filter(|&count| count <= cursor.remaining().max(MOST_EMPTY_VALUES))
}

impl<'a> Decoder<'a> {
    /// `ty` is the Pig type that the schema gives for `id`.
    pub fn new(schema: &'a AvroSchema, id: Id, ty: &Type, need: &Need, zone: Zone) -> Decoder<'a> {
        let has_null = matches!(&schema.types[id], Avro::Union(branches) if branches.len() == 2);
        let (branch, id) =
            schema.only_branch(id).filter(|_| has_null).map_or((None, id), |(at, id)| (Some(at as i64), id));
        let list = |keys, items: Id, ty: &Type, need| Kind::List {
            sizes: Vec::new(),
            keys,
            items: Box::new(Decoder::new(schema, items, ty, need, zone)),
        };
        let kind = match (&schema.types[id], ty.inner_schema()) {
            (Avro::Int | Avro::Long | Avro::Date | Avro::Timestamp(_) | Avro::Enum(_), _) if need.is_nothing() => {
                Kind::UnusedNumber
            }
            (Avro::String | Avro::Bytes(None), _) if need.is_nothing() => Kind::UnusedString,
            _ if need.is_nothing() => Kind::Unused,
            _ if *ty == Type::DateTime => Kind::Values(Some(zone), Vec::new()),
            (Avro::Boolean, _) => Kind::Boolean(Vec::new()),
            (Avro::Int | Avro::Date, _) => Kind::Int(Vec::new()),
            (Avro::Long | Avro::Timestamp(_), _) => Kind::Long(Vec::new()),
            (Avro::Float, _) => Kind::Float(Vec::new()),
            (Avro::Double, _) => Kind::Double(Vec::new()),
            (Avro::String, _) => Kind::Bytes(None, Vec::new()),
            (Avro::Bytes(size), _) => Kind::Bytes(*size, Vec::new()),
            (Avro::Enum(symbols), _) => Kind::Enum(symbols, Vec::new()),
            (Avro::Record { fields, .. }, Some(types)) => {
                let field = |at: usize| Decoder::new(schema, fields[at].ty, &types[at].ty, need.field(at), zone);
                Kind::Record((0..fields.len()).map(field).collect())
            }
            (Avro::Array(items), fields) if schema.is_record(*items) => {
                list(None, *items, &Type::Tuple(fields.cloned()), need)
            }
            (Avro::Array(items), Some(fields)) => list(None, *items, &fields[0].ty, need.field(0)),
            (Avro::Map(values), _) => list(Some(Vec::new()), *values, &ty.map_values(), &Need::All),
            _ => Kind::Values(None, Vec::new()),
        };
        Decoder { schema, id, branch, kind, len: 0, null_rows: Vec::new() }
    }

    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor) -> Option<()> {
        if let Some(branch) = self.branch {
            let taken = cursor.avro_long()?;
            if taken != branch {
                return (taken == 1 - branch).then(|| self.push_null());
            }
        }
        match &mut self.kind {
            Kind::UnusedNumber => cursor.avro_long().map(|_| ())?,
            Kind::UnusedString => sized(cursor, None).and_then(|len| cursor.take(len)).map(|_| ())?,
            Kind::Boolean(values) => values.push(cursor.byte().filter(|&byte| byte <= 1)? == 1),
            Kind::Int(values) => values.push(cursor.avro_long()?.try_into().ok()?),
            Kind::Long(values) => values.push(cursor.avro_long()?),
            Kind::Float(values) => values.push(f32::from_le_bytes(cursor.array()?)),
            Kind::Double(values) => values.push(f64::from_le_bytes(cursor.array()?)),
            Kind::Bytes(size, slots) => slots.push(sized(cursor, *size).and_then(|len| cursor.slot(len))?),
            Kind::Enum(symbols, rows) => rows.push(sized(cursor, None).filter(|&at| at < symbols.len())? as u32),
            _ => self.read_nested(cursor)?,
        }
        self.len += 1;
        Some(())
    }

    fn read_nested(&mut self, cursor: &mut Cursor) -> Option<()> {
        match &mut self.kind {
            Kind::Record(fields) => {
                for field in fields {
                    field.read(cursor)?;
                }
            }
            Kind::List { sizes, keys, items } => sizes.push(each_item(cursor, |cursor| {
                if let Some(keys) = keys {
                    keys.push(sized(cursor, None).and_then(|len| cursor.slot(len))?);
                }
                items.read(cursor)
            })?),
            Kind::Values(zone, values) => values.push(self.schema.read_value(self.id, cursor, *zone, 0)?),
            _ => self.schema.skip_value(self.id, cursor, 0)?,
        }
        Some(())
    }

    fn push_null(&mut self) {
        match &mut self.kind {
            Kind::UnusedNumber | Kind::UnusedString | Kind::Unused => {}
            Kind::Boolean(values) => values.push(false),
            Kind::Int(values) => values.push(0),
            Kind::Long(values) => values.push(0),
            Kind::Float(values) => values.push(0.0),
            Kind::Double(values) => values.push(0.0),
            Kind::Bytes(_, slots) => slots.push(Slot::default()),
            Kind::Enum(_, rows) => rows.push(NO_ROW),
            Kind::Record(fields) => fields.iter_mut().for_each(Decoder::push_null),
            Kind::List { sizes, .. } => sizes.push(0),
            Kind::Values(_, values) => values.push(Value::Null),
        }
        self.null_rows.push(self.len);
        self.len += 1;
    }

    /// `bytes` are those that were read.
    pub fn finish(self, bytes: &Buffer) -> Column {
        let column: Column = match self.kind {
            Kind::UnusedNumber | Kind::UnusedString | Kind::Unused => return Column::null(self.len),
            Kind::Boolean(values) => Data::Boolean(BooleanBuffer::from(values)).into(),
            Kind::Int(values) => values.into(),
            Kind::Long(values) => values.into(),
            Kind::Float(values) => values.into(),
            Kind::Double(values) => values.into(),
            Kind::Bytes(_, slots) => {
                let is_text = matches!(self.schema.types[self.id], Avro::String);
                (if is_text { Data::Chararray } else { Data::Bytearray })(Strings::new(bytes.clone(), slots)).into()
            }
            Kind::Enum(symbols, rows) => {
                let symbols = Strings::build(symbols.len(), |at, out| out.extend(symbols[at].bytes()));
                Column::from(Data::Chararray(symbols)).take_or_null(&rows)
            }
            Kind::Record(fields) => {
                Data::Tuple(Batch::new(self.len, fields.into_iter().map(|field| field.finish(bytes)).collect())).into()
            }
            Kind::List { sizes, keys: Some(keys), items } => Data::Map(maps_of(
                sizes,
                Data::Chararray(Strings::new(bytes.clone(), keys)).into(),
                items.finish(bytes),
            ))
            .into(),
            Kind::List { sizes, keys: None, items } => {
                let are_records = self.schema.is_record(items.id);
                Data::Bag(bags_of(sizes, items.finish(bytes), are_records)).into()
            }
            Kind::Values(_, values) => Column::from_values(values),
        };
        column.with_nulls(nulls_at(self.len, self.null_rows).as_ref())
    }
}

impl AvroSchema {
    fn skip_value(&self, id: Id, cursor: &mut Cursor, depth: usize) -> Option<()> {
        let deeper = Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let len = match &self.types[id] {
            Avro::Null => 0,
            Avro::Boolean => 1,
            Avro::Float => 4,
            Avro::Double => 8,
            Avro::Int | Avro::Long | Avro::Date | Avro::Timestamp(_) | Avro::Enum(_) => {
                cursor.avro_long().map(|_| 0)?
            }
            Avro::String => sized(cursor, None)?,
            Avro::Bytes(size) | Avro::Decimal { size, .. } => sized(cursor, *size)?,
            Avro::Union(branches) => return self.skip_value(*branches.get(sized(cursor, None)?)?, cursor, deeper),
            Avro::Record { fields, .. } => {
                return fields.iter().try_for_each(|field| self.skip_value(field.ty, cursor, deeper));
            }
            Avro::Array(items) => return each_item(cursor, |cursor| self.skip_value(*items, cursor, deeper)).map(drop),
            Avro::Map(values) => {
                let entry = |cursor: &mut Cursor| {
                    sized(cursor, None)
                        .and_then(|len| cursor.take(len))
                        .and_then(|_| self.skip_value(*values, cursor, deeper))
                };
                return each_item(cursor, entry).map(drop);
            }
        };
        cursor.take(len).map(|_| ())
    }

    /// With a zone, a date or a timestamp is a datetime in it.
    fn read_value(&self, id: Id, cursor: &mut Cursor, zone: Option<Zone>, depth: usize) -> Option<Value> {
        let deeper = Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let bytes =
            |cursor: &mut Cursor, size| sized(cursor, size).and_then(|len| cursor.take(len)).map(<[u8]>::to_vec);
        Some(match (&self.types[id], zone) {
            (Avro::Null, _) => Value::Null,
            (Avro::Boolean, _) => Value::Boolean(cursor.byte()? != 0),
            (Avro::Date, Some(zone)) => Value::DateTime(date(cursor.avro_long()?, zone)?),
            (Avro::Timestamp(units), Some(zone)) => {
                Value::DateTime(DateTime::new(cursor.avro_long()?.div_euclid(*units), zone)?)
            }
            (Avro::Int | Avro::Date, _) => Value::Int(cursor.avro_long()?.try_into().ok()?),
            (Avro::Long | Avro::Timestamp(_), _) => Value::Long(cursor.avro_long()?),
            (Avro::Float, _) => Value::Float(f32::from_le_bytes(cursor.array()?)),
            (Avro::Double, _) => Value::Double(f64::from_le_bytes(cursor.array()?)),
            (Avro::String, _) => Value::Chararray(bytes(cursor, None)?),
            (Avro::Bytes(size), _) => Value::Bytearray(bytes(cursor, *size)?),
            (Avro::Decimal { size, scale, .. }, _) => {
                decimal(BigInt::from_signed_bytes_be(&bytes(cursor, *size)?), (*scale).into())
            }
            (Avro::Enum(symbols), _) => Value::text(symbols.get(sized(cursor, None)?)?.as_str()),
            (Avro::Union(branches), _) => {
                self.read_value(*branches.get(sized(cursor, None)?)?, cursor, zone, deeper)?
            }
            (Avro::Record { fields, .. }, _) => Value::Tuple(
                fields.iter().map(|field| self.read_value(field.ty, cursor, zone, deeper)).collect::<Option<_>>()?,
            ),
            (Avro::Array(items), _) => {
                let (mut rows, are_records) = (Vec::new(), self.is_record(*items));
                each_item(cursor, |cursor| {
                    rows.push(match self.read_value(*items, cursor, zone, deeper)? {
                        Value::Tuple(fields) if are_records => fields,
                        item => vec![item],
                    });
                    Some(())
                })?;
                Value::Bag(rows)
            }
            (Avro::Map(values), _) => {
                let mut entries = Map::default();
                each_item(cursor, |cursor| {
                    entries.insert(bytes(cursor, None)?, self.read_value(*values, cursor, zone, deeper)?);
                    Some(())
                })?;
                Value::Map(Box::new(entries))
            }
        })
    }
}
