//! Batches as bytes, for spill files and shuffles. Only this same program reads them back.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bags, Batch, Column, Data, Slot, Strings};

pub fn encode(batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
    write_items(&[batch.len() as u64, batch.columns().len() as u64], out);
    write_items(&batch.widths().take(if batch.is_ragged() { usize::MAX } else { 0 }).collect::<Vec<u32>>(), out);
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
        decode(&mut &Vec::<u8>::deserialize(from)?[..]).map_err(serde::de::Error::custom)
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
        Data::Null(_) => b'0',
        Data::Boolean(_) => b'?',
        Data::Int(_) => b'i',
        Data::Long(_) => b'l',
        Data::Float(_) => b'f',
        Data::Double(_) => b'd',
        Data::DateTime(_) => b'@',
        Data::Bytearray(_) => b'b',
        Data::Chararray(_) => b'c',
        Data::Tuple(_) => b'(',
        Data::Bag(_) | Data::LargeBag(..) => b'{',
        Data::Map(_) => b'[',
        Data::Dynamic(_) => b'*',
    });
    match_primitive!(&column.data, values => write_items(values, out),
        Data::Null(_) => {}
        Data::Boolean(bits) => write_bits(bits, out),
        Data::Bytearray(strings) | Data::Chararray(strings) => encode_strings(strings, out),
        Data::Tuple(fields) => encode(fields, out)?,
        Data::Bag(_) | Data::Map(_) | Data::LargeBag(..) => {
            let bags = column.clone().in_memory()?.bags().dense();
            write_items(bags.slots(), out);
            encode(bags.rows(), out)?;
        }
        Data::Dynamic(values) => write_items(&postcard::to_stdvec(values)?, out),
    );
    Ok(())
}

fn encode_strings(strings: &Strings, out: &mut Vec<u8>) {
    let strings = Strings::copy_of(&[strings]);
    write_items(strings.data(), out);
    match strings.short_lengths() {
        Some(lengths) => write_items(&lengths, out),
        None => write_items(strings.slots(), out),
    }
}

const DAMAGED: &str = "a block of rows is damaged";

pub fn decode(input: &mut &[u8]) -> Result<Batch> {
    let [len, width] = read_items::<u64>(input)?[..] else { bail!(DAMAGED) };
    let widths = read_items::<u32>(input)?;
    let columns = (0..width).map(|_| decode_column(len as usize, input)).collect::<Result<_>>()?;
    Ok(if widths.is_empty() { Batch::new(len as usize, columns) } else { Batch::ragged(columns, widths) })
}

fn read_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let size = usize::from_le_bytes(input.split_off(..size_of::<usize>()).context(DAMAGED)?.try_into()?);
    input.split_off(..size).context(DAMAGED)
}

fn read_items<T: Pod>(input: &mut &[u8]) -> Result<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(read_bytes(input)?))
}

fn decode_strings(len: usize, input: &mut &[u8]) -> Result<Strings> {
    let (data, places) = (read_bytes(input)?.to_vec(), read_bytes(input)?);
    let slots = if places.len() == len { Slot::end_to_end(0, places) } else { bytemuck::pod_collect_to_vec(places) };
    Ok(Strings::new(Buffer::from_vec(data), slots))
}

fn decode_column(len: usize, input: &mut &[u8]) -> Result<Column> {
    let bits = |bytes: Vec<u8>| BooleanBuffer::new(Buffer::from_vec(bytes), 0, len);
    let bags = |input: &mut &[u8]| anyhow::Ok(Bags::new(read_items(input)?, decode(input)?));
    let nulls = Some(read_items(input)?).filter(|bytes| !bytes.is_empty()).map(bits).map(NullBuffer::new);
    let data = match input.split_off_first().context(DAMAGED)? {
        b'0' => Data::Null(len),
        b'?' => Data::Boolean(bits(read_items(input)?)),
        b'i' => Data::Int(read_items(input)?.into()),
        b'l' => Data::Long(read_items(input)?.into()),
        b'f' => Data::Float(read_items(input)?.into()),
        b'd' => Data::Double(read_items(input)?.into()),
        b'@' => Data::DateTime(read_items(input)?.into()),
        b'b' => Data::Bytearray(decode_strings(len, input)?),
        b'c' => Data::Chararray(decode_strings(len, input)?),
        b'(' => Data::Tuple(decode(input)?),
        b'{' => Data::Bag(bags(input)?),
        b'[' => Data::Map(bags(input)?),
        b'*' => Data::Dynamic(Arc::new(postcard::from_bytes(read_bytes(input)?)?)),
        _ => bail!(DAMAGED),
    };
    Ok(Column::new(data, nulls))
}
