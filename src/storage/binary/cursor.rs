//! Numbers and strings in a block of bytes, as Avro, Hadoop and Pig write them.

use crate::batch::Slot;

/// In a byte of a varint, this bit says that another byte follows. The other seven are the number's.
pub const VARINT_CONTINUES: u8 = 0x80;

/// Hadoop writes the numbers from this up to 127 as one byte. For a larger one, the first byte is this less the count
/// of bytes that follow.
const HADOOP_POSITIVE_BASE: i8 = -112;
/// For a smaller number, the first byte is this less the count, and the bytes that follow are inverted.
const HADOOP_NEGATIVE_BASE: i8 = -120;

/// `None` from a method means that the bytes are not what the format says.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Cursor<'a> {
        Cursor { bytes, at: 0 }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.at
    }

    /// Steps over `len` bytes, and tells where they are.
    #[inline(always)]
    pub fn slot(&mut self, len: usize) -> Option<Slot> {
        let start = self.at;
        self.skip(len)?;
        Some(Slot::new(start, len))
    }

    #[inline(always)]
    pub fn skip(&mut self, len: usize) -> Option<()> {
        self.take(len)?;
        Some(())
    }

    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..len)?;
        self.at += len;
        Some(taken)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        self.array().map(|[byte]| byte)
    }

    /// Reads a length or a count of four bytes, big-endian.
    #[inline(always)]
    pub fn size(&mut self) -> Option<usize> {
        self.array().map(|bytes| u32::from_be_bytes(bytes) as usize)
    }

    #[inline(always)]
    pub fn avro_long(&mut self) -> Option<i64> {
        avro_long(|| self.byte())
    }

    #[inline(always)]
    pub fn hadoop_long(&mut self) -> Option<i64> {
        hadoop_long(|| self.byte())
    }

    #[inline(always)]
    pub fn hadoop_size(&mut self) -> Option<usize> {
        self.hadoop_long()?.try_into().ok()
    }

    /// Reads Hadoop's `Text`: a length and that many bytes.
    #[inline(always)]
    pub fn hadoop_text(&mut self) -> Option<&'a [u8]> {
        let len = self.hadoop_size()?;
        self.take(len)
    }
}

/// Reads a zigzag varint: seven bits to a byte, the lowest first, with the sign in the lowest bit.
#[inline(always)]
pub fn avro_long(mut next_byte: impl FnMut() -> Option<u8>) -> Option<i64> {
    let mut zigzag = 0;
    let mut shift = 0;

    while shift < u64::BITS {
        let byte = next_byte()?;
        zigzag |= u64::from(byte & !VARINT_CONTINUES) << shift;
        if byte < VARINT_CONTINUES {
            return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
        shift += 7;
    }
    None
}

/// Writes seven bits to a byte, the lowest first.
#[cfg(feature = "arrow")]
#[inline]
pub fn write_varint(mut bits: u128, out: &mut Vec<u8>) {
    while bits >= u128::from(VARINT_CONTINUES) {
        out.push(bits as u8 | VARINT_CONTINUES);
        bits >>= 7;
    }
    out.push(bits as u8);
}

#[inline(always)]
pub fn write_avro_long(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)) as u64;
    while zigzag >= u64::from(VARINT_CONTINUES) {
        out.push(zigzag as u8 | VARINT_CONTINUES);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

/// Reads Hadoop's `VLong`. A small number is one byte. Otherwise the first tells the sign and how many follow.
#[inline(always)]
pub fn hadoop_long(mut next_byte: impl FnMut() -> Option<u8>) -> Option<i64> {
    let first = next_byte()? as i8;
    if first >= HADOOP_POSITIVE_BASE {
        return Some(first.into());
    }

    let is_negative = first < HADOOP_NEGATIVE_BASE;
    let base = if is_negative { HADOOP_NEGATIVE_BASE } else { HADOOP_POSITIVE_BASE };

    let mut magnitude: i64 = 0;
    for _ in 0..base - first {
        magnitude = (magnitude << 8) | i64::from(next_byte()?);
    }
    Some(if is_negative { !magnitude } else { magnitude })
}

pub fn write_hadoop_long(number: i64, out: &mut Vec<u8>) {
    if (HADOOP_POSITIVE_BASE.into()..=i8::MAX.into()).contains(&number) {
        return out.push(number as u8);
    }

    let (magnitude, base) = if number < 0 { (!number, HADOOP_NEGATIVE_BASE) } else { (number, HADOOP_POSITIVE_BASE) };
    let zero_bytes = magnitude.leading_zeros() as usize / 8;
    let bytes = &magnitude.to_be_bytes()[zero_bytes..];

    out.push((base - bytes.len() as i8) as u8);
    out.extend_from_slice(bytes);
}

/// Writes Hadoop's `Text`: a length and the bytes.
pub fn write_hadoop_text(text: &[u8], out: &mut Vec<u8>) {
    write_hadoop_long(text.len() as i64, out);
    out.extend_from_slice(text);
}

/// Writes a length or a count as four bytes, big-endian.
#[inline]
pub fn write_size(size: usize, out: &mut Vec<u8>) {
    out.extend((size as u32).to_be_bytes());
}

/// Writes a length of four bytes, and the bytes.
#[inline]
pub fn write_sized_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_size(bytes.len(), out);
    out.extend_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let any_length = (0..2000).map(|_| random.i64(..) >> random.u32(..64));
        let edges = [i64::MIN, i64::MAX, -113, -112, 127, 128];

        for number in any_length.chain(edges) {
            let mut bytes = Vec::new();
            write_avro_long(number, &mut bytes);
            write_hadoop_long(number, &mut bytes);

            let mut cursor = Cursor::new(&bytes);
            assert_eq!((cursor.avro_long(), cursor.hadoop_long(), cursor.remaining()), (Some(number), Some(number), 0));
        }
    }
}
