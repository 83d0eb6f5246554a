//! BinStorage: Pig's binary format, in which each value carries its type.
//!
//! Only a walk through the records tells where they end. One worker at a time does that, and the others decode.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use arrow_buffer::{Buffer, NullBufferBuilder};

use super::container::BATCH_BYTES;
use super::cursor::Cursor;
use super::not_in_format;
use crate::batch::{Batch, Column, Data, Need, Slot, Strings};
use crate::storage::codec::MAX_BLOCK_BYTES;
use crate::storage::schema_file::{code_of, type_of};
use crate::storage::splits::{pack_files, read_ranges};
use crate::storage::{InputFile, Loader, Location, Part, PartWriter, Parts, Request, Split, Storer, decoded};
use crate::types::{BigInt, DateTime, Field, Schema, Type, Value, Zone, number};

const RECORD_MARK: [u8; 3] = [1, 2, 3];
const NULL: u8 = 1;
const BOOLEAN: u8 = 5;
const INT: u8 = 10;
const LONG: u8 = 15;
const FLOAT: u8 = 20;
const DOUBLE: u8 = 25;
const DATETIME: u8 = 30;
const BYTEARRAY: u8 = 50;
const CHARARRAY: u8 = 55;
/// The code of a chararray whose length takes four bytes, not two.
const LONG_CHARARRAY: u8 = 60;
const BIGINTEGER: u8 = 65;
const BIGDECIMAL: u8 = 70;
const MAP: u8 = 100;
const TUPLE: u8 = 110;
const BAG: u8 = 120;
const MAX_DEPTH: usize = 100;
const DAMAGED: &str = "it is damaged, or ends in the middle of a BinStorage record";

pub struct BinStorage;

impl Loader for BinStorage {
    /// The types in the first record.
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        let Some(file) = location.files_so_far()?.into_iter().next() else { return Ok(None) };
        let first = || Blocks::open(&file)?.next(1)?.map(|block| block.rows(&Need::All)).transpose();
        let field = |value: &Value| Field::unnamed(if value.is_null() { Type::Bytearray } else { value.ty() });
        Ok(first().with_context(|| file.cannot_read())?.map(|rows| rows.row(0).iter().map(field).collect()))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        pack_files(files, request, |file| Ok(vec![Split::Stream(file.clone())]))
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let Split::Stream(file) = split else {
            return read_ranges(split, move |file, _, emit| {
                let mut blocks = Blocks::open(file)?;
                while let Some(block) = blocks.next(BATCH_BYTES)? {
                    if !emit(block.rows(&request.need)?, None)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            });
        };
        let mut blocks = Blocks::open(file).with_context(|| file.cannot_read())?;
        let blocks_in_part = (request.split_bytes as usize / 2 / BATCH_BYTES).max(1);
        Ok(Box::new(std::iter::from_fn(move || {
            let read = std::iter::from_fn(|| blocks.next(BATCH_BYTES).transpose()).take(blocks_in_part);
            let part = |read: Vec<Block>| -> Part {
                Box::new(move |emit| {
                    for block in read {
                        if !emit(block.rows(&request.need).with_context(|| file.cannot_read())?, None)? {
                            break;
                        }
                    }
                    Ok(())
                })
            };
            let read = read.collect::<Result<Vec<_>>>().with_context(|| file.cannot_read());
            read.map(|read| (!read.is_empty()).then(|| part(read))).transpose()
        })))
    }
}

struct Blocks {
    reader: Box<dyn Read + Send>,
    /// The start of a record that the last read cut off.
    carried: Vec<u8>,
    is_file_start: bool,
}

/// Whole records.
struct Block {
    bytes: Buffer,
    /// Where each field starts, row after row.
    fields: Vec<u32>,
    widths: Vec<u32>,
}

impl Blocks {
    fn open(file: &InputFile) -> Result<Blocks> {
        Ok(Blocks { reader: decoded(file)?, carried: Vec::new(), is_file_start: true })
    }

    fn next(&mut self, mut size: usize) -> Result<Option<Block>> {
        let (mut bytes, mut fields, mut widths) = (std::mem::take(&mut self.carried), Vec::new(), Vec::new());
        loop {
            size = size.max(bytes.len()).max(4096);
            bytes.reserve(size);
            let is_exhausted = self.reader.by_ref().take(size as u64).read_to_end(&mut bytes)? < size;
            if std::mem::take(&mut self.is_file_start) {
                ensure!(bytes.is_empty() || bytes.starts_with(&RECORD_MARK), not_in_format(&bytes, "a BinStorage"));
            }
            let (mut cursor, mut whole) = (Cursor::new(&bytes), (0, 0));
            while let Some(width) = walk_record(&mut cursor, &mut fields) {
                widths.push(width);
                whole = (cursor.position(), fields.len());
            }
            fields.truncate(whole.1);
            if widths.is_empty() {
                ensure!(bytes.is_empty() || !is_exhausted && bytes.starts_with(&RECORD_MARK), DAMAGED);
                ensure!(bytes.len() < MAX_BLOCK_BYTES / 2, "a record is damaged, or over the limit of 512 MB");
            }
            if !widths.is_empty() || is_exhausted {
                self.carried = bytes.split_off(whole.0);
                return Ok((!widths.is_empty()).then(|| Block { bytes: Buffer::from_vec(bytes), fields, widths }));
            }
        }
    }
}

/// Returns the record's width.
fn walk_record(cursor: &mut Cursor, fields: &mut Vec<u32>) -> Option<u32> {
    let width = (cursor.array()? == RECORD_MARK && cursor.byte()? == TUPLE).then(|| cursor.size())??;
    for _ in 0..width {
        fields.push(cursor.position() as u32);
        skip_value(cursor, 0)?;
    }
    Some(width as u32)
}

#[inline(always)]
fn skip_value(cursor: &mut Cursor, depth: usize) -> Option<()> {
    let code = cursor.byte()?;
    let len = match code {
        NULL => 0,
        BOOLEAN => 1,
        INT | FLOAT => 4,
        LONG | DOUBLE => 8,
        DATETIME => 10,
        CHARARRAY => u16::from_be_bytes(cursor.array()?).into(),
        BYTEARRAY | LONG_CHARARRAY | BIGINTEGER | BIGDECIMAL => cursor.size()?,
        _ => return skip_members(cursor, code, depth),
    };
    cursor.take(len).map(drop)
}

fn skip_members(cursor: &mut Cursor, code: u8, depth: usize) -> Option<()> {
    let count = match code {
        _ if depth == MAX_DEPTH => return None,
        TUPLE => cursor.size()?,
        MAP => cursor.size()? * 2,
        BAG => u64::from_be_bytes(cursor.array()?) as usize,
        _ => return None,
    };
    (0..count).try_for_each(|_| skip_value(cursor, depth + 1))
}

impl Block {
    fn rows(&self, need: &Need) -> Result<Batch> {
        let widest = self.widths.iter().copied().max().unwrap_or(0) as usize;
        let column = |field: usize| {
            if need.field(field).is_nothing() {
                return Some(Column::null(self.widths.len()));
            }
            let mut first = 0;
            let place = |&width: &u32| {
                first += width as usize;
                (field < width as usize).then(|| self.fields[first - width as usize + field] as usize)
            };
            self.column(&self.widths.iter().map(place).collect::<Vec<_>>())
        };
        Ok(Batch::ragged((0..widest).map(column).collect::<Option<_>>().context(DAMAGED)?, self.widths.clone()))
    }

    /// Strings stay slices of the block, where a field holds nothing else.
    fn column(&self, places: &[Option<usize>]) -> Option<Column> {
        let code_at = |place: &Option<usize>| place.map_or(NULL, |at| self.bytes[at]);
        let code = places.iter().map(code_at).find(|&code| code != NULL).unwrap_or(NULL);
        if ![BYTEARRAY, CHARARRAY].contains(&code) || places.iter().map(code_at).any(|own| own != code && own != NULL) {
            let value = |place: &Option<usize>| {
                place.map_or(Some(Value::Null), |at| read_value(&mut Cursor::new(&self.bytes[at..])))
            };
            return places.iter().map(value).collect::<Option<_>>().map(Column::from_values);
        }
        let mut nulls = NullBufferBuilder::new(places.len());
        let slot = |place: &Option<usize>| {
            nulls.append(code_at(place) != NULL);
            let Some(at) = place.filter(|_| code_at(place) != NULL) else { return Some(Slot::default()) };
            read_string(&mut Cursor::new(&self.bytes[at + 1..]), code).map(|bytes| Slot::within(&self.bytes, bytes))
        };
        let strings = Strings::new(self.bytes.clone(), places.iter().map(slot).collect::<Option<_>>()?);
        Some(Column::new(
            if code == CHARARRAY { Data::Chararray(strings) } else { Data::Bytearray(strings) },
            nulls.finish(),
        ))
    }
}

fn read_string<'a>(cursor: &mut Cursor<'a>, code: u8) -> Option<&'a [u8]> {
    let len = if code == CHARARRAY { u16::from_be_bytes(cursor.array()?).into() } else { cursor.size()? };
    cursor.take(len)
}

pub fn read_datetime(cursor: &mut Cursor) -> Option<DateTime> {
    let (millis, minutes) = (i64::from_be_bytes(cursor.array()?), i16::from_be_bytes(cursor.array()?));
    DateTime::new(millis, Zone::from_offset_seconds(i64::from(minutes) * 60)?)
}

/// The value has been walked through, which has limited its depth.
fn read_value(cursor: &mut Cursor) -> Option<Value> {
    let code = cursor.byte()?;
    Some(match if code == LONG_CHARARRAY { Type::Chararray } else { type_of(code)? } {
        Type::Null => Value::Null,
        Type::Boolean => Value::Boolean(cursor.byte()? != 0),
        Type::Int => Value::Int(i32::from_be_bytes(cursor.array()?)),
        Type::Long => Value::Long(i64::from_be_bytes(cursor.array()?)),
        Type::Float => Value::Float(f32::from_be_bytes(cursor.array()?)),
        Type::Double => Value::Double(f64::from_be_bytes(cursor.array()?)),
        Type::DateTime => Value::DateTime(read_datetime(cursor)?),
        Type::Bytearray => Value::Bytearray(read_string(cursor, code)?.to_vec()),
        Type::Chararray => Value::text(read_string(cursor, code)?),
        Type::BigInteger => BigInt::from_signed_bytes_be(read_string(cursor, code)?).into(),
        Type::BigDecimal => number::parse_big_decimal(read_string(cursor, code)?)?.into(),
        Type::Tuple(_) => Value::Tuple((0..cursor.size()?).map(|_| read_value(cursor)).collect::<Option<_>>()?),
        Type::Bag(_) => {
            let count = u64::from_be_bytes(cursor.array()?);
            let tuple = |_| if let Value::Tuple(fields) = read_value(cursor)? { Some(fields) } else { None };
            Value::Bag((0..count).map(tuple).collect::<Option<_>>()?)
        }
        Type::Map(_) => {
            let entries = (0..cursor.size()?).map(|_| Some((read_value(cursor)?.to_text(), read_value(cursor)?)));
            Value::Map(Box::new(entries.collect::<Option<_>>()?))
        }
    })
}

impl Storer for BinStorage {
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = rows.in_memory()?;
        for row in 0..rows.len() {
            out.buffer.extend(RECORD_MARK);
            out.buffer.push(TUPLE);
            out.buffer.extend((rows.width_of(row) as u32).to_be_bytes());
            for column in &rows.columns()[..rows.width_of(row)] {
                match &column.data {
                    Data::Chararray(strings) if !column.is_null(row) => write_text(strings.get(row), &mut out.buffer),
                    _ => write_value(&column.value(row), &mut out.buffer),
                }
            }
            out.flush_if_full()?;
        }
        Ok(())
    }
}

fn write_tuple(fields: &[Value], out: &mut Vec<u8>) {
    out.push(TUPLE);
    out.extend((fields.len() as u32).to_be_bytes());
    fields.iter().for_each(|field| write_value(field, out));
}

fn write_sized(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(code);
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn write_text(text: &[u8], out: &mut Vec<u8>) {
    if text.len() >= usize::from(u16::MAX) {
        return write_sized(LONG_CHARARRAY, text, out);
    }
    out.push(CHARARRAY);
    out.extend((text.len() as u16).to_be_bytes());
    out.extend_from_slice(text);
}

/// A value of fixed size, without its code. Hadoop's classes write the same bytes.
pub fn write_fixed(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Boolean(truth) => out.push(u8::from(*truth)),
        Value::Int(number) => out.extend(number.to_be_bytes()),
        Value::Long(number) => out.extend(number.to_be_bytes()),
        Value::Float(number) => out.extend(number.to_be_bytes()),
        Value::Double(number) => out.extend(number.to_be_bytes()),
        Value::DateTime(moment) => {
            out.extend(moment.millis.to_be_bytes());
            out.extend(((moment.offset_millis() / 60_000) as i16).to_be_bytes());
        }
        _ => {}
    }
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Bytearray(bytes) => write_sized(BYTEARRAY, bytes, out),
        Value::Chararray(text) => write_text(text, out),
        Value::BigInteger(number) => write_sized(BIGINTEGER, &number.to_signed_bytes_be(), out),
        Value::BigDecimal(_) => write_sized(BIGDECIMAL, &value.to_text(), out),
        Value::Tuple(fields) => write_tuple(fields, out),
        Value::Bag(rows) => {
            out.push(BAG);
            out.extend((rows.len() as u64).to_be_bytes());
            rows.iter().for_each(|row| write_tuple(row, out));
        }
        Value::Map(entries) => {
            out.push(MAP);
            out.extend((entries.len() as u32).to_be_bytes());
            for (key, value) in entries.iter() {
                write_text(key, out);
                write_value(value, out);
            }
        }
        fixed => {
            out.push(code_of(&fixed.ty()));
            write_fixed(fixed, out);
        }
    }
}
