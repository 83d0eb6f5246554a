//! Numbers and strings in a block of bytes, as Avro, Hadoop and Pig write them.

use crate::batch::Slot;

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

    #[inline(always)]
    pub fn slot(&mut self, len: usize) -> Option<Slot> {
        let start = self.at;
        self.take(len).map(|_| Slot::new(start, len))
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

    /// Four bytes, the highest first.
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
}

/// Seven bits to a byte, the lowest first, with the sign in the lowest bit.
#[inline(always)]
pub fn avro_long(mut next: impl FnMut() -> Option<u8>) -> Option<i64> {
    let (mut bits, mut shift) = (0, 0);
    while shift < 64 {
        let byte = next()?;
        bits |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some((bits >> 1) as i64 ^ -((bits & 1) as i64));
        }
        shift += 7;
    }
    None
}

#[inline(always)]
pub fn write_avro_long(number: i64, out: &mut Vec<u8>) {
    let mut bits = (number << 1 ^ number >> 63) as u64;
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

/// A small number is one byte. For any other, the first byte tells the sign and how many follow.
#[inline(always)]
pub fn hadoop_long(mut next: impl FnMut() -> Option<u8>) -> Option<i64> {
    let first = next()? as i8;
    if first >= -112 {
        return Some(first.into());
    }
    let magnitude = (0..(-113 - first) % 8 + 1).try_fold(0, |bits: i64, _| Some(bits << 8 | i64::from(next()?)))?;
    Some(if first < -120 { !magnitude } else { magnitude })
}

pub fn write_hadoop_long(number: i64, out: &mut Vec<u8>) {
    if (-112..128).contains(&number) {
        return out.push(number as u8);
    }
    let (magnitude, base) = if number < 0 { (!number, -120) } else { (number, -112) };
    let unused = magnitude.leading_zeros() as usize / 8;
    out.push((base - (8 - unused as i8)) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[unused..]);
}

/// Hadoop's `Text`.
pub fn write_hadoop_text(text: &[u8], out: &mut Vec<u8>) {
    write_hadoop_long(text.len() as i64, out);
    out.extend_from_slice(text);
}

pub fn write_size(size: usize, out: &mut Vec<u8>) {
    out.extend((size as u32).to_be_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for number in
            (0..2000).map(|_| random.i64(..) >> random.u32(..64)).chain([i64::MIN, i64::MAX, -113, -112, 127, 128])
        {
            let mut bytes = Vec::new();
            write_avro_long(number, &mut bytes);
            write_hadoop_long(number, &mut bytes);
            let mut cursor = Cursor::new(&bytes);
            assert_eq!((cursor.avro_long(), cursor.hadoop_long(), cursor.remaining()), (Some(number), Some(number), 0));
        }
    }
}
