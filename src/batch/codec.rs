//! Batches as bytes, for spill files and shuffles. Only this same program reads them back.
//!
//! A list of items is its size in bytes, and then the items as they lie in memory. A batch is a list of its length and
//! width, a list of its rows' widths if they differ, and its columns. A column is a list of its null bits if it has
//! any, a tag for its kind, and its values.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bags, Batch, Column, Data, Decimals, Slot, Strings};

/// The byte that tells a column's kind.
mod tag {
    pub const NULL: u8 = b'0';
    pub const BOOLEAN: u8 = b'?';
    pub const INT: u8 = b'i';
    pub const LONG: u8 = b'l';
    pub const FLOAT: u8 = b'f';
    pub const DOUBLE: u8 = b'd';
    pub const DATETIME: u8 = b'@';
    pub const DECIMAL: u8 = b'.';
    pub const BYTEARRAY: u8 = b'b';
    pub const CHARARRAY: u8 = b'c';
    pub const TUPLE: u8 = b'(';
    pub const BAG: u8 = b'{';
    pub const MAP: u8 = b'[';
    pub const DYNAMIC: u8 = b'*';
}

pub fn encode(batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
    write_items(&[batch.len() as u64, batch.columns().len() as u64], out);

    let widths: Vec<u32> = if batch.is_ragged() { batch.widths().collect() } else { Vec::new() };
    write_items(&widths, out);

    batch.columns().iter().try_for_each(|column| encode_column(column, out))
}

/// A plan may hold a batch, and a plan is plain data.
impl Serialize for Batch {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        encode(&self.compact(), &mut bytes).map_err(serde::ser::Error::custom)?;
        bytes.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Batch, D::Error> {
        let bytes = Vec::<u8>::deserialize(from)?;
        decode(&mut &bytes[..]).map_err(serde::de::Error::custom)
    }
}

impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} rows", self.len())
    }
}

fn write_items<T: Pod>(items: &[T], out: &mut Vec<u8>) {
    out.extend_from_slice(&size_of_val(items).to_le_bytes());
    out.extend_from_slice(bytemuck::cast_slice(items));
}

fn write_bits(bits: &BooleanBuffer, out: &mut Vec<u8>) {
    write_items(&bits.sliced()[..bits.len().div_ceil(8)], out);
}

fn encode_column(column: &Column, out: &mut Vec<u8>) -> Result<()> {
    match &column.nulls {
        Some(nulls) => write_bits(nulls.inner(), out),
        None => write_items::<u8>(&[], out),
    }

    out.push(match column.data {
        Data::Null(_) => tag::NULL,
        Data::Boolean(_) => tag::BOOLEAN,
        Data::Int(_) => tag::INT,
        Data::Long(_) => tag::LONG,
        Data::Float(_) => tag::FLOAT,
        Data::Double(_) => tag::DOUBLE,
        Data::DateTime(_) => tag::DATETIME,
        Data::Decimal(_) => tag::DECIMAL,
        Data::Bytearray(_) => tag::BYTEARRAY,
        Data::Chararray(_) => tag::CHARARRAY,
        Data::Tuple(_) => tag::TUPLE,
        Data::Bag(_) | Data::LargeBag(..) => tag::BAG,
        Data::Map(_) => tag::MAP,
        Data::Dynamic(_) => tag::DYNAMIC,
    });

    match_primitive!(&column.data, values => write_items(values, out),
        Data::Null(_) => {}
        Data::Boolean(bits) => write_bits(bits, out),
        Data::Decimal(numbers) => {
            write_items(&numbers.digits, out);
            write_items(&numbers.scales, out);
        }
        Data::Bytearray(strings) | Data::Chararray(strings) => encode_strings(strings, out),
        Data::Tuple(fields) => encode(fields, out)?,
        Data::Bag(_) | Data::Map(_) | Data::LargeBag(..) => {
            let bags = column.clone().in_memory()?.bags().trimmed();
            write_items(bags.slots(), out);
            encode(bags.rows(), out)?;
        }
        Data::Dynamic(values) => write_items(&postcard::to_stdvec(values)?, out),
    );
    Ok(())
}

/// The strings' bytes, and then a byte for each one's length if that is enough, or else their slots.
fn encode_strings(strings: &Strings, out: &mut Vec<u8>) {
    let strings = Strings::copy_of(&[strings]);
    write_items(strings.data(), out);
    match strings.short_lengths() {
        Some(lengths) => write_items(&lengths, out),
        None => write_items(strings.slots(), out),
    }
}

const DAMAGED: &str = "a block of rows is damaged";

/// Reads one batch, and moves `input` past it.
pub fn decode(input: &mut &[u8]) -> Result<Batch> {
    let [len, width] = read_items::<u64>(input)?[..] else { bail!(DAMAGED) };
    let len = len as usize;
    let widths = read_items::<u32>(input)?;

    let columns = (0..width).map(|_| decode_column(len, input)).collect::<Result<_>>()?;
    Ok(if widths.is_empty() { Batch::new(len, columns) } else { Batch::ragged(columns, widths) })
}

fn read_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let size = input.split_off(..size_of::<usize>()).context(DAMAGED)?;
    let size = usize::from_le_bytes(size.try_into()?);
    input.split_off(..size).context(DAMAGED)
}

fn read_items<T: Pod>(input: &mut &[u8]) -> Result<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(read_bytes(input)?))
}

fn decode_strings(len: usize, input: &mut &[u8]) -> Result<Strings> {
    let data = read_bytes(input)?.to_vec();
    let places = read_bytes(input)?;

    let are_lengths = places.len() == len;
    let slots = if are_lengths { Slot::end_to_end(0, places) } else { bytemuck::pod_collect_to_vec(places) };
    Ok(Strings::new(Buffer::from_vec(data), slots))
}

fn decode_bags(input: &mut &[u8]) -> Result<Bags> {
    let slots = read_items(input)?;
    Ok(Bags::new(slots, decode(input)?))
}

fn decode_column(len: usize, input: &mut &[u8]) -> Result<Column> {
    let bits = |bytes: Vec<u8>| BooleanBuffer::new(Buffer::from_vec(bytes), 0, len);

    let null_bytes = read_items::<u8>(input)?;
    let nulls = if null_bytes.is_empty() { None } else { Some(NullBuffer::new(bits(null_bytes))) };

    let data = match *input.split_off_first().context(DAMAGED)? {
        tag::NULL => Data::Null(len),
        tag::BOOLEAN => Data::Boolean(bits(read_items(input)?)),
        tag::INT => Data::Int(read_items(input)?.into()),
        tag::LONG => Data::Long(read_items(input)?.into()),
        tag::FLOAT => Data::Float(read_items(input)?.into()),
        tag::DOUBLE => Data::Double(read_items(input)?.into()),
        tag::DATETIME => Data::DateTime(read_items(input)?.into()),
        tag::DECIMAL => {
            Data::Decimal(Decimals { digits: read_items(input)?.into(), scales: read_items(input)?.into() })
        }
        tag::BYTEARRAY => Data::Bytearray(decode_strings(len, input)?),
        tag::CHARARRAY => Data::Chararray(decode_strings(len, input)?),
        tag::TUPLE => Data::Tuple(decode(input)?),
        tag::BAG => Data::Bag(decode_bags(input)?),
        tag::MAP => Data::Map(decode_bags(input)?),
        tag::DYNAMIC => Data::Dynamic(Arc::new(postcard::from_bytes(read_bytes(input)?)?)),
        _ => bail!(DAMAGED),
    };
    Ok(Column::new(data, nulls))
}
