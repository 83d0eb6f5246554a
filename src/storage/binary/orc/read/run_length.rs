//! Decodes ORC's run-length encodings of booleans, bytes and integers.
//!
//! The writer's `run_length` describes the first version. In the second, the two highest bits of a run's first byte
//! choose among four forms, and numbers are packed with their highest bit first.

use anyhow::Result;
use arrow_buffer::{BooleanBuffer, Buffer};

use super::stream::{Seek, Stream};
use crate::storage::binary::cursor::VARINT_CONTINUES;
use crate::storage::binary::orc::SHORTEST_RUN;

/// No run takes more bytes than this: 512 values of 64 bits, their patches and a header.
const MAX_RUN_BYTES: usize = 4500;
/// The widths in bits that the codes from 24 up stand for. A lower code is the width less one.
const WIDE_WIDTHS: [usize; 8] = [26, 28, 30, 32, 40, 48, 56, 64];
const FIRST_WIDE_CODE: usize = 24;

#[derive(Clone, Copy)]
pub enum Encoding {
    Bytes,
    FirstVersion(Sign),
    SecondVersion(Sign),
}

#[derive(Clone, Copy)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// Signed numbers are in zigzag form.
    #[inline]
    fn decode(self, bits: u64) -> i64 {
        match self {
            Sign::Signed => (bits >> 1) as i64 ^ -((bits & 1) as i64),
            Sign::Unsigned => bits as i64,
        }
    }
}

pub struct Integers {
    stream: Stream,
    encoding: Encoding,
    /// Whole runs, of which the first `used` values have been taken.
    decoded: Vec<i64>,
    used: usize,
}

impl Integers {
    pub fn new(stream: Stream, encoding: Encoding) -> Integers {
        Integers { stream, encoding, decoded: Vec::new(), used: 0 }
    }

    /// The next values, which are still there to be taken.
    pub fn peek(&mut self, count: usize) -> Result<&[i64]> {
        if self.decoded.len() - self.used < count {
            self.decoded.drain(..self.used);
            self.used = 0;
        }

        while self.decoded.len() - self.used < count {
            let out = &mut self.decoded;
            self.stream.read_with(MAX_RUN_BYTES, |input| match self.encoding {
                Encoding::Bytes => byte_run(input, out),
                Encoding::FirstVersion(sign) => first_version_run(input, sign, out),
                Encoding::SecondVersion(sign) => second_version_run(input, sign, out),
            })?;
        }
        Ok(&self.decoded[self.used..][..count])
    }

    pub fn take(&mut self, count: usize) -> Result<&[i64]> {
        self.peek(count)?;
        self.used += count;
        Ok(&self.decoded[self.used - count..self.used])
    }
}

/// The last position is a number of values to pass over.
impl Seek for Integers {
    fn position_count(&self) -> usize {
        self.stream.position_count() + 1
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let (of_stream, own) = positions.split_at(positions.len() - 1);
        self.stream.seek(of_stream)?;

        self.decoded.clear();
        self.used = 0;
        self.take(own[0] as usize).map(drop)
    }
}

pub struct Booleans {
    bytes: Integers,
    /// How many bits of the next byte have been taken.
    used_bits: usize,
}

impl Booleans {
    pub fn new(stream: Stream) -> Booleans {
        Booleans { bytes: Integers::new(stream, Encoding::Bytes), used_bits: 0 }
    }

    pub fn peek(&mut self, count: usize) -> Result<BooleanBuffer> {
        let bytes = self.bytes.peek((self.used_bits + count).div_ceil(8))?;
        let lowest_first: Vec<u8> = bytes.iter().map(|&byte| (byte as u8).reverse_bits()).collect();
        Ok(BooleanBuffer::new(Buffer::from_vec(lowest_first), self.used_bits, count))
    }

    pub fn take(&mut self, count: usize) -> Result<BooleanBuffer> {
        let values = self.peek(count)?;
        self.pass_over(count)?;
        Ok(values)
    }

    fn pass_over(&mut self, count: usize) -> Result<()> {
        let bits = self.used_bits + count;
        self.used_bits = bits % 8;
        self.bytes.take(bits / 8).map(drop)
    }
}

/// The last position is a number of bits to pass over.
impl Seek for Booleans {
    fn position_count(&self) -> usize {
        self.bytes.position_count() + 1
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let (of_bytes, own) = positions.split_at(positions.len() - 1);
        self.bytes.seek(of_bytes)?;

        self.used_bits = 0;
        self.pass_over(own[0] as usize)
    }
}

#[inline]
fn byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

/// Reads seven bits from each byte, the lowest first.
#[inline]
pub fn varint(input: &mut &[u8]) -> Option<u128> {
    let mut bits = 0;
    for shift in (0..u128::BITS).step_by(7) {
        let byte = byte(input)?;
        bits |= u128::from(byte & !VARINT_CONTINUES) << shift;
        if byte < VARINT_CONTINUES {
            return Some(bits);
        }
    }
    None
}

#[inline]
fn number(input: &mut &[u8], sign: Sign) -> Option<i64> {
    Some(sign.decode(varint(input)? as u64))
}

fn big_endian(input: &mut &[u8], len: usize) -> Option<u64> {
    Some(input.split_off(..len)?.iter().fold(0, |bits, &byte| (bits << 8) | u64::from(byte)))
}

fn add_steps(first: i64, step: i64, len: usize, out: &mut Vec<i64>) {
    out.extend((0..len as i64).map(|at| first.wrapping_add(step.wrapping_mul(at))));
}

fn byte_run(input: &mut &[u8], out: &mut Vec<i64>) -> Option<()> {
    let control = byte(input)? as i8;
    if control >= 0 {
        add_steps((byte(input)? as i8).into(), 0, control as usize + SHORTEST_RUN, out);
    } else {
        let literals = input.split_off(..control.unsigned_abs() as usize)?;
        out.extend(literals.iter().map(|&byte| i64::from(byte as i8)));
    }
    Some(())
}

fn first_version_run(input: &mut &[u8], sign: Sign, out: &mut Vec<i64>) -> Option<()> {
    let control = byte(input)? as i8;
    if control >= 0 {
        let step = byte(input)? as i8;
        add_steps(number(input, sign)?, step.into(), control as usize + SHORTEST_RUN, out);
    } else {
        for _ in control..0 {
            out.push(number(input, sign)?);
        }
    }
    Some(())
}

fn second_version_run(input: &mut &[u8], sign: Sign, out: &mut Vec<i64>) -> Option<()> {
    const REPEAT: usize = 0;
    const DIRECT: usize = 1;
    const PATCHED: usize = 2;

    let header = usize::from(byte(input)?);
    let form = header >> 6;
    if form == REPEAT {
        // Three bits give the value's length in bytes, and three the run's.
        let value = big_endian(input, (header >> 3) + 1)?;
        add_steps(sign.decode(value), 0, (header & 7) + SHORTEST_RUN, out);
        return Some(());
    }

    // The other forms go on with five bits for a width, and nine for the run's length.
    let width_code = (header >> 1) & 31;
    let len = (((header & 1) << 8) | usize::from(byte(input)?)) + 1;
    match form {
        DIRECT => unpack(input, width_of(width_code), len, out, |bits| sign.decode(bits)),
        PATCHED => patched_run(input, width_of(width_code), len, out),
        _ => delta_run(input, sign, width_code, len, out),
    }
}

/// Values are narrow offsets from a base. A list of patches then gives the high bits of the few that need more.
fn patched_run(input: &mut &[u8], width: usize, len: usize, out: &mut Vec<i64>) -> Option<()> {
    // Each of these bytes has a number of three bits, and one of five.
    let halves = |byte: u8| (usize::from(byte >> 5) + 1, usize::from(byte & 31));
    let (base_bytes, patch_code) = halves(byte(input)?);
    let (gap_width, patch_count) = halves(byte(input)?);
    let patch_width = width_of(patch_code);

    let base = big_endian(input, base_bytes)?;
    let sign_bit = 1 << (base_bytes * 8 - 1);
    let base = if base & sign_bit == 0 { base as i64 } else { -((base ^ sign_bit) as i64) };

    let start = out.len();
    unpack(input, width, len, out, |bits| bits as i64)?;
    let values = &mut out[start..];

    // A patch has its distance from the last one above its own bits.
    let entry_width = (0..32).map(width_of).find(|&width| width >= gap_width + patch_width)?;
    let mut patches = Vec::new();
    unpack(input, entry_width, patch_count, &mut patches, |bits| bits as i64)?;

    let mut at = 0;
    for entry in patches.into_iter().map(|entry| entry as u64) {
        at += (entry >> patch_width) as usize;
        let high_bits = entry & ((1 << patch_width) - 1);
        *values.get_mut(at)? |= high_bits.checked_shl(width as u32)? as i64;
    }

    values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
    Some(())
}

/// A first value and a first step. The other steps are the same, or else are packed, and have the first one's sign.
fn delta_run(input: &mut &[u8], sign: Sign, width_code: usize, len: usize, out: &mut Vec<i64>) -> Option<()> {
    let first = number(input, sign)?;
    let step = number(input, Sign::Signed)?;
    if width_code == 0 {
        add_steps(first, step, len, out);
        return Some(());
    }

    add_steps(first, step, 2, out);
    let mut last = first.wrapping_add(step);
    unpack(input, width_of(width_code), len.checked_sub(2)?, out, |size| {
        last = if step < 0 { last.wrapping_sub_unsigned(size) } else { last.wrapping_add_unsigned(size) };
        last
    })
}

fn width_of(code: usize) -> usize {
    if code < FIRST_WIDE_CODE { code + 1 } else { WIDE_WIDTHS[code - FIRST_WIDE_CODE] }
}

/// Appends what `convert` makes of each of `count` packed numbers. At every width, each lies within eight bytes.
#[inline]
fn unpack(
    input: &mut &[u8],
    width: usize,
    count: usize,
    out: &mut Vec<i64>,
    mut convert: impl FnMut(u64) -> i64,
) -> Option<()> {
    let bytes = *input;
    input.split_off(..(width * count).div_ceil(8))?;

    let word_at = |start: usize| match bytes[start..].first_chunk() {
        Some(&word) => word,
        None => std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0)),
    };
    out.extend((0..count).map(|at| {
        let bit = at * width;
        convert((u64::from_be_bytes(word_at(bit / 8)) << (bit % 8)) >> (64 - width))
    }));
    Some(())
}
