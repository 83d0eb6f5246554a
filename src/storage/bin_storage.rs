//! BinStorage: Pig's binary format, in which each value carries its type.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};

use super::lines::{cannot_read, pack_files};
use super::schema_file::{code_of, type_of};
use super::{InputFile, Loader, Location, Part, PartWriter, Parts, Request, Split, Storer, open_decoded};
use crate::batch::Batch;
use crate::types::{BigInt, DateTime, Field, Schema, Type, Value, Zone, number};

const RECORD_MARK: [u8; 3] = [1, 2, 3];
/// The code of a chararray whose length takes four bytes, not two.
const LONG_CHARARRAY: u8 = 60;
const MAX_DEPTH: usize = 100;
const BATCH_ROWS: usize = 4096;

pub struct BinStorage;

impl Loader for BinStorage {
    /// The types in the first record.
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        let Some(file) = location.files().unwrap_or_default().into_iter().find(|file| file.size > 0) else {
            return Ok(None);
        };
        let first =
            Records::open(&file).and_then(|mut records| records.next()).with_context(|| cannot_read(&file.path))?;
        let field = |value: &Value| Field::unnamed(if value.is_null() { Type::Bytearray } else { value.ty() });
        Ok(first.map(|row| row.iter().map(field).collect()))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        pack_files(files, request, |file| Ok(vec![Split::Files(vec![file])]))
    }

    fn open<'a>(&'a self, split: &'a Split, _request: &'a Request) -> Result<Parts<'a>> {
        let Split::Files(files) = split else { unreachable!("`splits` gives whole files") };
        let part: Part = Box::new(move |emit| {
            for file in files {
                let mut records = Records::open(file).with_context(|| cannot_read(&file.path))?;
                loop {
                    let rows: Result<Vec<_>> =
                        std::iter::from_fn(|| records.next().transpose()).take(BATCH_ROWS).collect();
                    let rows = rows.with_context(|| cannot_read(&file.path))?;
                    if rows.is_empty() {
                        break;
                    }
                    if !emit(Batch::from_rows(rows), None)? {
                        return Ok(());
                    }
                }
            }
            Ok(())
        });
        Ok(Box::new(std::iter::once(Ok(part))))
    }
}

struct Records(BufReader<Box<dyn Read + Send>>);

const CUT_SHORT: &str = "it ends in the middle of a BinStorage record";

impl Records {
    fn open(file: &InputFile) -> Result<Records> {
        Ok(Records(BufReader::with_capacity(64 << 10, open_decoded(&file.path)?)))
    }

    fn next(&mut self) -> Result<Option<Vec<Value>>> {
        if self.0.fill_buf()?.is_empty() {
            return Ok(None);
        }
        ensure!(self.array().ok() == Some(RECORD_MARK), "it is not a BinStorage file, or it is damaged");
        self.tuple(0).map(Some)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).context(CUT_SHORT)?;
        Ok(bytes)
    }

    fn bytes(&mut self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len.min(1 << 16) as usize);
        ensure!(self.0.by_ref().take(len).read_to_end(&mut bytes)? as u64 == len, CUT_SHORT);
        Ok(bytes)
    }

    fn size(&mut self) -> Result<u64> {
        Ok(u32::from_be_bytes(self.array()?).into())
    }

    fn sized_bytes(&mut self) -> Result<Vec<u8>> {
        let len = self.size()?;
        self.bytes(len)
    }

    fn tuple(&mut self, depth: usize) -> Result<Vec<Value>> {
        let Value::Tuple(fields) = self.value(depth)? else { bail!("a BinStorage record is not a tuple") };
        Ok(fields)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        ensure!(depth < MAX_DEPTH, "a value is nested more than {MAX_DEPTH} deep");
        let [code] = self.array()?;
        if code == LONG_CHARARRAY {
            return self.sized_bytes().map(Value::Chararray);
        }
        Ok(match type_of(code).with_context(|| format!("{code} is not the code of a type"))? {
            Type::Null => Value::Null,
            Type::Boolean => Value::Boolean(self.array()? != [0]),
            Type::Int => Value::Int(i32::from_be_bytes(self.array()?)),
            Type::Long => Value::Long(i64::from_be_bytes(self.array()?)),
            Type::Float => Value::Float(f32::from_be_bytes(self.array()?)),
            Type::Double => Value::Double(f64::from_be_bytes(self.array()?)),
            Type::DateTime => {
                let (millis, minutes) = (i64::from_be_bytes(self.array()?), i16::from_be_bytes(self.array()?));
                let moment =
                    Zone::from_offset_seconds(i64::from(minutes) * 60).and_then(|zone| DateTime::new(millis, zone));
                Value::DateTime(moment.context("a datetime is out of range")?)
            }
            Type::Bytearray => Value::Bytearray(self.sized_bytes()?),
            Type::Chararray => {
                let len = u16::from_be_bytes(self.array()?);
                Value::Chararray(self.bytes(len.into())?)
            }
            Type::BigInteger => BigInt::from_signed_bytes_be(&self.sized_bytes()?).into(),
            Type::BigDecimal => {
                number::parse_big_decimal(&self.sized_bytes()?).context("a bigdecimal is damaged")?.into()
            }
            Type::Tuple(_) => Value::Tuple((0..self.size()?).map(|_| self.value(depth + 1)).collect::<Result<_>>()?),
            Type::Bag(_) => Value::Bag(
                (0..u64::from_be_bytes(self.array()?)).map(|_| self.tuple(depth + 1)).collect::<Result<_>>()?,
            ),
            Type::Map(_) => {
                let entries = (0..self.size()?).map(|_| Ok((self.value(depth + 1)?.to_text(), self.value(depth + 1)?)));
                Value::Map(Box::new(entries.collect::<Result<_>>()?))
            }
        })
    }
}

impl Storer for BinStorage {
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = rows.in_memory()?;
        for row in 0..rows.len() {
            out.buffer.extend(RECORD_MARK);
            write_tuple(&rows.row(row), &mut out.buffer);
            out.flush_if_full()?;
        }
        Ok(())
    }
}

fn write_tuple(fields: &[Value], out: &mut Vec<u8>) {
    out.push(code_of(&Type::Tuple(None)));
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
    out.push(code_of(&Type::Chararray));
    out.extend((text.len() as u16).to_be_bytes());
    out.extend_from_slice(text);
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    let mut write = |ty: Type, bytes: &[u8]| {
        out.push(code_of(&ty));
        out.extend_from_slice(bytes);
    };
    match value {
        Value::Null => write(Type::Null, &[]),
        Value::Boolean(truth) => write(Type::Boolean, &[u8::from(*truth)]),
        Value::Int(number) => write(Type::Int, &number.to_be_bytes()),
        Value::Long(number) => write(Type::Long, &number.to_be_bytes()),
        Value::Float(number) => write(Type::Float, &number.to_be_bytes()),
        Value::Double(number) => write(Type::Double, &number.to_be_bytes()),
        Value::DateTime(moment) => {
            write(Type::DateTime, &moment.millis.to_be_bytes());
            out.extend(((moment.offset_millis() / 60_000) as i16).to_be_bytes());
        }
        Value::Bytearray(bytes) => write_sized(code_of(&Type::Bytearray), bytes, out),
        Value::Chararray(text) => write_text(text, out),
        Value::BigInteger(number) => write_sized(code_of(&Type::BigInteger), &number.to_signed_bytes_be(), out),
        Value::BigDecimal(_) => write_sized(code_of(&Type::BigDecimal), &value.to_text(), out),
        Value::Tuple(fields) => write_tuple(fields, out),
        Value::Bag(rows) => {
            write(Type::Bag(None), &(rows.len() as u64).to_be_bytes());
            rows.iter().for_each(|row| write_tuple(row, out));
        }
        Value::Map(entries) => {
            write(Type::Map(None), &(entries.len() as u32).to_be_bytes());
            for (key, value) in entries.iter() {
                write_text(key, out);
                write_value(value, out);
            }
        }
    }
}
