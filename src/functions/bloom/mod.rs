//! BuildBloom and Bloom. Filters have Hadoop's layout and hashes, so those that Apache Pig stored can be read.
//!
//! A stored filter is a header and then its bits. The header's numbers are big-endian:
//!
//! | bytes | what |
//! | --- | --- |
//! | 4 | the version, which is -1 |
//! | 4 | the number of hashes for each key |
//! | 1 | 0 for Jenkins's hash, or 1 for Murmur |
//! | 4 | the number of bits |

mod hashes;

use std::f64::consts::LN_2;

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::BooleanBuffer;

use self::hashes::{lookup3, murmur2};
use super::accumulators::for_each_present;
use super::aggregates::over_bag;
use super::registry::Builtins;
use super::{ANY, Accumulator, Call, Overload, Reads, Signature};
use crate::batch::{Batch, Column, Data, Strings, text};
use crate::types::{Field, Type};

const VERSION: i32 = -1;
const HEADER_BYTES: usize = 13;

pub fn register(builtins: &mut Builtins) {
    let build = over_bag(Reads::WholeTuple, Type::Bytearray, |signature| {
        Ok(Box::new(Filters { shape: Shape::from_options(signature)?, bytes: Vec::new() }))
    });
    builtins.add(
        "BuildBloom",
        "A Bloom filter of the bag's tuples. Options: `'jenkins'` or `'murmur'`, then the number of tuples and the \
         rate of false positives, or `'fixed'`, the number of bits and the number of hashes.",
        [build.described_by(describe_filter)],
    );

    let contains = Overload::scalar(vec![("first", ANY), ("more", ANY)], Type::Boolean, contains);
    builtins.add(
        "Bloom",
        "Whether the key may be in the filter stored in the folder that the option names, or given as the first \
         argument.",
        [contains.variadic().volatile()],
    );
}

fn describe_filter(signature: &Signature) -> Result<Field> {
    Shape::from_options(signature)?;
    Ok(Field::unnamed(Type::Bytearray))
}

/// What a filter's header says.
#[derive(Clone, Copy)]
struct Shape {
    hash_count: i32,
    is_murmur: bool,
    bit_count: i32,
}

impl Shape {
    fn from_options(signature: &Signature) -> Result<Shape> {
        let (bit_count, hash_count) = match &signature.options[..] {
            [_, _, bit_count, hash_count] => (bit_count.parse()?, hash_count.parse()?),
            [_, key_count, error_rate] => best_counts(key_count.parse()?, error_rate.parse()?),
            _ => bail!("BuildBloom needs options: `DEFINE build BuildBloom('jenkins', '100', '0.1');`"),
        };

        let hash = signature.options[0].to_lowercase();
        let is_murmur = hash.contains("murmur");
        ensure!(is_murmur || hash.contains("jenkins"), "the hash must be 'jenkins' or 'murmur'");
        ensure!(bit_count > 0 && hash_count > 0, "a Bloom filter needs at least one bit and one hash");
        Ok(Shape { hash_count, is_murmur, bit_count })
    }

    fn byte_count(self) -> usize {
        (self.bit_count as usize).div_ceil(8)
    }

    fn write_header(self, out: &mut Vec<u8>) {
        out.extend(VERSION.to_be_bytes());
        out.extend(self.hash_count.to_be_bytes());
        out.push(self.is_murmur.into());
        out.extend(self.bit_count.to_be_bytes());
    }

    /// Splits a stored filter into its shape and the bytes that hold its bits.
    fn read(filter: &[u8]) -> Option<(Shape, &[u8])> {
        let (version, rest) = split_number(filter)?;
        let (hash_count, rest) = split_number(rest)?;
        let (&hash, rest) = rest.split_first()?;
        let (bit_count, rest) = split_number(rest)?;
        if version != VERSION || bit_count <= 0 {
            return None;
        }

        let shape = Shape { hash_count, is_murmur: hash == 1, bit_count };
        Some((shape, rest.get(..shape.byte_count())?))
    }

    /// The bits that stand for a key. Each hash is the seed of the next.
    fn bits_of(self, key: &[u8]) -> impl Iterator<Item = usize> {
        let mut hash = 0;
        (0..self.hash_count).map(move |_| {
            hash = if self.is_murmur { murmur2(key, hash) } else { lookup3(key, hash) };
            (hash as i32 % self.bit_count).unsigned_abs() as usize
        })
    }
}

/// The numbers of bits and of hashes that give so many keys this rate of false positives.
fn best_counts(key_count: i32, error_rate: f32) -> (i32, i32) {
    /// The best ratio is ln 2, which Apache Pig rounds to this.
    const HASHES_PER_BIT_OF_A_KEY: f64 = 0.7;

    let key_count = f64::from(key_count);
    let bit_count = (-key_count * f64::from(error_rate).ln() / LN_2.powi(2)) as i32;
    let hash_count = (HASHES_PER_BIT_OF_A_KEY * f64::from(bit_count) / key_count) as i32;
    (bit_count, hash_count.max(1))
}

/// Splits off a number of the header.
fn split_number(bytes: &[u8]) -> Option<(i32, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((i32::from_be_bytes(*number), rest))
}

/// A key of one field is that field's text, and one of several is the tuple's.
fn keys_of(rows: &Batch) -> Strings {
    match rows.columns() {
        [only] => only.strings(),
        _ => Strings::build(rows.len(), |row, out| text::write_tuple(rows, row, out)),
    }
}

/// BuildBloom's accumulator. Its state, like its result, is a stored filter for each group.
struct Filters {
    shape: Shape,
    /// The bits of all the groups' filters, end to end.
    bytes: Vec<u8>,
}

impl Filters {
    /// Makes room for all the groups, and returns the number of bytes that each has.
    fn grow(&mut self, group_count: usize) -> usize {
        let size = self.shape.byte_count();
        self.bytes.resize(group_count * size, 0);
        size
    }
}

impl Accumulator for Filters {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        let size = self.grow(group_count);
        let keys = keys_of(&values.as_rows());

        for_each_present(groups, values, keys.iter(), |group, key| {
            for bit in self.shape.bits_of(key) {
                self.bytes[group * size + bit / 8] |= 1 << (bit % 8);
            }
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        let size = self.grow(group_count);

        for_each_present(groups, states, states.strings().iter(), |group, filter| {
            for (ours, theirs) in self.bytes[group * size..].iter_mut().zip(&filter[HEADER_BYTES..]) {
                *ours |= theirs;
            }
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        let size = self.grow(group_count);

        let filters = Strings::build(group_count, |group, out| {
            self.shape.write_header(out);
            out.extend_from_slice(&self.bytes[group * size..][..size]);
        });
        Data::Bytearray(filters).into()
    }
}

fn contains(call: &mut Call) -> Result<Column> {
    let (filters, key_fields) = match call.option(0) {
        Some(folder) => (call.task.side_file(folder)?.repeat(0, call.len), call.arguments),
        None => (call.arguments[0].clone(), &call.arguments[1..]),
    };
    let filters = filters.strings();
    let keys = keys_of(&Batch::new(call.len, key_fields.to_vec()));

    let found = filters.iter().zip(keys.iter()).map(|(filter, key)| may_contain(filter, key));
    Ok(Data::Boolean(found.collect::<Result<BooleanBuffer>>()?).into())
}

/// Whether all the key's bits are set in a stored filter.
#[inline]
fn may_contain(filter: &[u8], key: &[u8]) -> Result<bool> {
    let (shape, bytes) = Shape::read(filter).context("this is not a filter that BuildBloom made")?;
    Ok(shape.bits_of(key).all(|bit| bytes[bit / 8] & (1 << (bit % 8)) != 0))
}
