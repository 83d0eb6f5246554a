//! SequenceFileLoader and SequenceFileStorage: a key and a value, in Hadoop's simple classes.

use anyhow::{Context, Result, bail};
use arrow_buffer::BooleanBuffer;

use super::container::DAMAGED;
use super::cursor::{Cursor, write_hadoop_text, write_size};
use super::sequence_file::{self, Header};
use crate::batch::{Batch, Column, Data, Primitive, Slot, Strings};
use crate::storage::conform::conform_rows;
use crate::storage::{Framing, InputFile, Loader, PartWriter, Parts, Request, Split, Storer, Target, splits};
use crate::types::{DateTime, Field, Schema, Type, Zone};

pub const TEXT: &str = "org.apache.hadoop.io.Text";
pub const BYTES: &str = "org.apache.hadoop.io.BytesWritable";

/// The class in which each type is stored.
const CLASSES: [(Type, &str); 9] = [
    (Type::Null, "org.apache.hadoop.io.NullWritable"),
    (Type::Chararray, TEXT),
    (Type::Bytearray, BYTES),
    (Type::Boolean, "org.apache.hadoop.io.BooleanWritable"),
    (Type::Int, "org.apache.hadoop.io.IntWritable"),
    (Type::Long, "org.apache.hadoop.io.LongWritable"),
    (Type::Float, "org.apache.hadoop.io.FloatWritable"),
    (Type::Double, "org.apache.hadoop.io.DoubleWritable"),
    (Type::DateTime, "org.apache.pig.backend.hadoop.DateTimeWritable"),
];

pub struct SequenceFileLoader;

impl Loader for SequenceFileLoader {
    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        splits::by_ranges(files, request)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        splits::read_ranges(split, move |file, range, emit| {
            sequence_file::read(file, range, |header, records| {
                let column = |index: usize| match request.need.field(index).is_nothing() {
                    true => Ok(Column::null(records[index].len())),
                    false => decode(&header.classes[index], &records[index]),
                };
                emit(Batch::new(records[0].len(), vec![column(0)?, column(1)?]), None)
            })
        })
    }
}

/// Reads values that Hadoop has written as this class.
pub fn decode(class: &str, values: &Strings) -> Result<Column> {
    fn each<'a, T>(values: &'a Strings, read: impl Fn(&mut Cursor<'a>) -> Option<T>) -> Result<Vec<T>> {
        let whole = |mut cursor: Cursor<'a>| read(&mut cursor).filter(|_| cursor.remaining() == 0);
        values.iter().map(Cursor::new).map(whole).collect::<Option<_>>().context(DAMAGED)
    }
    fn numbers<T: Primitive>(values: &Strings, read: impl Fn(&mut Cursor) -> Option<T>) -> Result<Column> {
        each(values, read).map(Column::from)
    }
    let sized = |size: fn(&mut Cursor) -> Option<usize>| {
        let slot = |cursor: &mut Cursor| {
            size(cursor).and_then(|len| cursor.take(len)).map(|bytes| Slot::within(values.data(), bytes))
        };
        each(values, slot).map(|slots| values.with_slots(slots))
    };
    match class.strip_prefix("org.apache.hadoop.io.").or(class.strip_prefix("org.apache.pig.backend.hadoop.")) {
        Some("NullWritable") => Ok(Column::null(values.len())),
        Some("Text") => Ok(Data::Chararray(sized(|cursor| cursor.hadoop_size())?).into()),
        Some("BytesWritable") => Ok(Data::Bytearray(sized(|cursor| cursor.size())?).into()),
        Some("BooleanWritable") => {
            Ok(Data::Boolean(BooleanBuffer::from(each(values, |cursor| Some(cursor.byte()? != 0))?)).into())
        }
        Some("ByteWritable") => numbers(values, |cursor| Some(i32::from(cursor.byte()? as i8))),
        Some("ShortWritable") => numbers(values, |cursor| Some(i32::from(i16::from_be_bytes(cursor.array()?)))),
        Some("IntWritable") => numbers(values, |cursor| cursor.array().map(i32::from_be_bytes)),
        Some("VIntWritable") => numbers(values, |cursor| i32::try_from(cursor.hadoop_long()?).ok()),
        Some("LongWritable") => numbers(values, |cursor| cursor.array().map(i64::from_be_bytes)),
        Some("VLongWritable") => numbers(values, |cursor| cursor.hadoop_long()),
        Some("FloatWritable") => numbers(values, |cursor| cursor.array().map(f32::from_be_bytes)),
        Some("DoubleWritable") => numbers(values, |cursor| cursor.array().map(f64::from_be_bytes)),
        Some("DateTimeWritable") => {
            numbers(values, |cursor| super::bin_storage::read_datetime(cursor).map(DateTime::pack))
        }
        _ => bail!("it holds values of the class {class}, and only Hadoop's text, bytes and numbers can be read"),
    }
}

pub struct SequenceFileStorage {
    /// The relation's fields. One alone is the value, under a key of no bytes.
    schema: Schema,
    header: Header,
    zone: Zone,
}

fn class_of(ty: &Type) -> Result<&'static str> {
    let found = CLASSES.iter().find(|(known, _)| known == ty);
    found
        .map(|(_, class)| *class)
        .with_context(|| format!("a SequenceFile cannot hold {}; cast it to a chararray", ty.described()))
}

impl SequenceFileStorage {
    pub fn new(schema: Option<&Schema>) -> Result<SequenceFileStorage> {
        let schema = schema.filter(|schema| (1..=2).contains(&schema.len()));
        let schema = schema.context("SequenceFileStorage needs a schema of a key and a value, or of a value alone")?;
        schema.iter().try_for_each(|field| class_of(&field.ty).map(drop))?;
        Ok(SequenceFileStorage { schema: schema.clone(), header: Header::default(), zone: Zone::UTC })
    }
}

impl Storer for SequenceFileStorage {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let types = match &self.schema[..] {
            [key, value] => [&key.ty, &value.ty],
            fields => [&Type::Null, &fields[0].ty],
        };
        let framing;
        (self.header, framing) = Header::start([class_of(types[0])?, class_of(types[1])?], target);
        self.zone = target.zone;
        Ok(framing)
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = conform_rows(rows, &self.schema, self.zone)?;
        let mut fields = rows.columns().iter().zip(self.schema.iter()).map(encode).collect::<Result<Vec<_>>>()?;
        fields.splice(..0, (fields.len() == 1).then(|| Column::null(rows.len()).strings()));
        self.header.write_records(&fields[0], &fields[1], &mut out.buffer)
    }
}

fn encode((column, field): (&Column, &Field)) -> Result<Strings> {
    if field.ty != Type::Null && column.validity().is_some() {
        bail!("a SequenceFile has no nulls, and `{field}` has one; FILTER such rows out, or give them a value");
    }
    Ok(Strings::build(column.len(), |row, out| match &column.data {
        Data::Chararray(strings) => write_hadoop_text(strings.get(row), out),
        Data::Bytearray(strings) => {
            write_size(strings.get(row).len(), out);
            out.extend_from_slice(strings.get(row));
        }
        _ if field.ty == Type::Null => {}
        _ => super::bin_storage::write_fixed(&column.value(row), out),
    }))
}
