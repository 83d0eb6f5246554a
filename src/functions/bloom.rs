//! BuildBloom and Bloom. Filters have Hadoop's layout and hashes, so those that Apache Pig stored can be read.

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::BooleanBuffer;

use super::accumulators::for_each_present;
use super::aggregates::over_bag;
use super::registry::Builtins;
use super::{ANY, Accumulator, Call, Overload, Reads, Signature};
use crate::batch::{Batch, Column, Data, Strings, text};
use crate::types::{Field, Type};

pub fn register(builtins: &mut Builtins) {
    let build = over_bag(Reads::WholeTuple, Type::Bytearray, |signature| {
        Ok(Box::new(Filters { shape: Shape::from_options(signature)?, bits: Vec::new() }))
    });
    builtins.add(
        "BuildBloom",
        "A Bloom filter of the bag's tuples. Options: `'jenkins'` or `'murmur'`, then the number of tuples and the rate of \
         false positives, or `'fixed'`, the number of bits and the number of hashes.",
        [build.described_by(|signature| Shape::from_options(signature).map(|_| Field::unnamed(Type::Bytearray)))],
    );
    builtins.add(
        "Bloom",
        "Whether the key may be in the filter stored in the folder that the option names, or given as the first argument.",
        [Overload::scalar(vec![("first", ANY), ("more", ANY)], Type::Boolean, contains).variadic().volatile()],
    );
}

#[derive(Clone, Copy)]
struct Shape {
    hashes: i32,
    is_murmur: bool,
    bits: i32,
}

const HEADER_BYTES: usize = 13;

impl Shape {
    fn from_options(signature: &Signature) -> Result<Shape> {
        let (hash, bits, hashes) = match &signature.options[..] {
            [hash, _, bits, hashes] => (hash, bits.parse()?, hashes.parse()?),
            [hash, count, rate] => {
                let (count, rate) = (f64::from(count.parse::<i32>()?), f64::from(rate.parse::<f32>()?));
                let bits = (-count * rate.ln() / std::f64::consts::LN_2.powi(2)) as i32;
                (hash, bits, ((0.7 * f64::from(bits) / count) as i32).max(1))
            }
            _ => bail!("BuildBloom needs options: `DEFINE build BuildBloom('jenkins', '100', '0.1');`"),
        };
        let is_murmur = hash.to_lowercase().contains("murmur");
        ensure!(is_murmur || hash.to_lowercase().contains("jenkins"), "the hash must be 'jenkins' or 'murmur'");
        ensure!(bits > 0 && hashes > 0, "a Bloom filter needs at least one bit and one hash");
        Ok(Shape { hashes, is_murmur, bits })
    }

    fn header(self) -> Vec<u8> {
        [&(-1i32).to_be_bytes()[..], &self.hashes.to_be_bytes(), &[self.is_murmur.into()], &self.bits.to_be_bytes()]
            .concat()
    }

    fn byte_count(self) -> usize {
        (self.bits as usize).div_ceil(8)
    }

    fn read(filter: &[u8]) -> Option<(Shape, &[u8])> {
        let number = |at: usize| Some(i32::from_be_bytes(*filter.get(at..)?.first_chunk()?));
        let shape =
            Shape { hashes: number(4)?, is_murmur: *filter.get(8)? == 1, bits: number(9).filter(|&bits| bits > 0)? };
        Some((shape, filter[HEADER_BYTES..].get(..shape.byte_count()).filter(|_| number(0) == Some(-1))?))
    }

    /// Each hash is the seed of the next.
    fn places(self, key: &[u8]) -> impl Iterator<Item = usize> {
        (0..self.hashes).scan(0, move |seed, _| {
            *seed = if self.is_murmur { murmur2(key, *seed) } else { lookup3(key, *seed) };
            Some((*seed as i32 % self.bits).unsigned_abs() as usize)
        })
    }
}

/// A key of one field is that field's text, and one of several is the tuple's.
fn keys_of(rows: &Batch) -> Strings {
    match rows.columns() {
        [only] => only.strings(),
        _ => Strings::build(rows.len(), |row, out| text::write_tuple(rows, row, out)),
    }
}

struct Filters {
    shape: Shape,
    bits: Vec<u8>,
}

impl Accumulator for Filters {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        let size = self.shape.byte_count();
        self.bits.resize(group_count * size, 0);
        for_each_present(groups, values, keys_of(&values.as_rows()).iter(), |group, key| {
            self.shape.places(key).for_each(|bit| self.bits[group * size + bit / 8] |= 1 << (bit % 8));
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        let size = self.shape.byte_count();
        self.bits.resize(group_count * size, 0);
        for_each_present(groups, states, states.strings().iter(), |group, filter| {
            self.bits[group * size..]
                .iter_mut()
                .zip(&filter[HEADER_BYTES..])
                .for_each(|(ours, theirs)| *ours |= theirs);
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        let size = self.shape.byte_count();
        self.bits.resize(group_count * size, 0);
        Data::Bytearray(Strings::build(group_count, |group, out| {
            out.extend(self.shape.header().iter().chain(&self.bits[group * size..][..size]))
        }))
        .into()
    }
}

fn contains(call: &mut Call) -> Result<Column> {
    let (filters, key) = match call.option(0) {
        Some(folder) => (call.task.side_file(folder)?.repeat(0, call.len), call.arguments),
        None => (call.arguments[0].clone(), &call.arguments[1..]),
    };
    let (filters, keys) = (filters.strings(), keys_of(&Batch::new(call.len, key.to_vec())));
    let found = filters.iter().zip(keys.iter()).map(|(filter, key)| {
        let (shape, bits) = Shape::read(filter).context("this is not a filter that BuildBloom made")?;
        Ok(shape.places(key).all(|bit| bits[bit / 8] >> (bit % 8) & 1 == 1))
    });
    Ok(Data::Boolean(found.collect::<Result<BooleanBuffer>>()?).into())
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().take(4).rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// MurmurHash2. Hadoop's takes the last bytes as signed.
fn murmur2(key: &[u8], seed: u32) -> u32 {
    const M: u32 = 0x5BD1_E995;
    let (words, rest) = key.as_chunks::<4>();
    let mut hash = words.iter().fold(seed ^ key.len() as u32, |hash, word| {
        let word = u32::from_le_bytes(*word).wrapping_mul(M);
        hash.wrapping_mul(M) ^ (word ^ word >> 24).wrapping_mul(M)
    });
    if !rest.is_empty() {
        hash = rest
            .iter()
            .rev()
            .enumerate()
            .fold(hash, |hash, (at, &byte)| hash ^ (byte as i8 as u32) << (8 * at))
            .wrapping_mul(M);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}

/// Bob Jenkins's lookup3.
fn lookup3(key: &[u8], seed: u32) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(key.len() as u32).wrapping_add(seed); 3];
    let mut blocks = key.chunks(12).peekable();
    while let Some(block) = blocks.next() {
        state.iter_mut().zip(block.chunks(4)).for_each(|(word, bytes)| *word = word.wrapping_add(little_endian(bytes)));
        if blocks.peek().is_some() {
            for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let (this, next, previous) = (step % 3, (step + 1) % 3, (step + 2) % 3);
                state[this] = state[this].wrapping_sub(state[previous]) ^ state[previous].rotate_left(turn);
                state[previous] = state[previous].wrapping_add(state[next]);
            }
        } else {
            for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let (this, previous) = ((step + 2) % 3, (step + 1) % 3);
                state[this] = (state[this] ^ state[previous]).wrapping_sub(state[previous].rotate_left(turn));
            }
        }
    }
    state[2]
}
