//! Writes a bzip2 stream. It is our own so that blocks can be sorted by libsais, which is about three times as fast as
//! the sort in the `bzip2` crate.

use std::io::{self, Write};

use super::bits::Bits;
use super::transforms::{Symbols, move_to_front, sort_rotations};
use super::{BLOCK_MARK, CHECKSUM_BITS, END_MARK, MARK_BITS, STREAM_HEADER, huffman};

/// The most bytes in a block once its runs are shortened, as the `bzip2` program has it.
const BLOCK_BYTES: usize = 899_981;
/// This many equal bytes in a row are followed by a count of further ones.
const RUN_START: usize = 4;
const LONGEST_RUN: usize = 255;
/// A block is ended when it has less room than this.
const LEAST_ROOM: usize = 64;

pub struct Bzip2Writer<W> {
    to: W,
    bits: Bits,
    /// The next block, with its runs shortened.
    block: Vec<u8>,
    /// Of the next block's bytes as they were given, each with its bits reversed.
    block_crc: flate2::Crc,
    stream_crc: u32,
    /// The length of the run with which `block` ends. Its count is written when it is over.
    run_len: usize,
}

impl<W: Write> Bzip2Writer<W> {
    pub fn new(to: W) -> Bzip2Writer<W> {
        let mut bits = Bits::default();
        bits.bytes.extend(STREAM_HEADER);
        Bzip2Writer { to, bits, block: Vec::new(), block_crc: flate2::Crc::new(), stream_crc: 0, run_len: 0 }
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            // Four bytes can become five, so half of the room is sure to be enough.
            let room = BLOCK_BYTES - self.block.len();
            let (taken, rest) = bytes.split_at(bytes.len().min(room / 2));
            self.add(taken);
            bytes = rest;

            if BLOCK_BYTES - self.block.len() < LEAST_ROOM {
                self.end_block()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.end_block()?;
        self.push_mark(END_MARK, self.stream_crc);

        self.to.write_all(&self.bits.finish())?;
        Ok(self.to)
    }

    fn add(&mut self, bytes: &[u8]) {
        // bzip2's CRC is gzip's with the bits of each byte, and of the result, in the other order.
        let reversed: Vec<u8> = bytes.iter().map(|byte| byte.reverse_bits()).collect();
        self.block_crc.update(&reversed);

        let mut last = self.block.last().copied().unwrap_or(0);
        let mut run_len = self.run_len;
        for &byte in bytes {
            if run_len >= RUN_START {
                if byte == last && run_len < LONGEST_RUN {
                    run_len += 1;
                    continue;
                }
                self.block.push((run_len - RUN_START) as u8);
                run_len = 0;
            }

            run_len = run_len * usize::from(byte == last) + 1;
            last = byte;
            self.block.push(byte);
        }
        self.run_len = run_len;
    }

    fn end_block(&mut self) -> io::Result<()> {
        if let Some(further) = std::mem::take(&mut self.run_len).checked_sub(RUN_START) {
            self.block.push(further as u8);
        }
        if self.block.is_empty() {
            return Ok(());
        }

        let crc = std::mem::take(&mut self.block_crc).sum().reverse_bits();
        self.stream_crc = self.stream_crc.rotate_left(1) ^ crc;
        self.push_mark(BLOCK_MARK, crc);

        let sorted = sort_rotations(&mut self.block)?;
        self.block.clear();
        let is_randomised = false;
        self.bits.push_flags([is_randomised]);
        self.bits.push(sorted.origin as u32, 24);

        let Symbols { symbols, alphabet, is_used } = move_to_front(&sorted.last_bytes);
        self.push_used_bytes(&is_used);
        huffman::write_coded(&symbols, alphabet, &mut self.bits);

        self.to.write_all(&self.bits.bytes)?;
        self.bits.bytes.clear();
        Ok(())
    }

    fn push_mark(&mut self, mark: u64, crc: u32) {
        self.bits.push((mark >> 32) as u32, MARK_BITS - 32);
        self.bits.push(mark as u32, 32);
        self.bits.push(crc, CHECKSUM_BITS);
    }

    /// Which stretches of sixteen bytes have any that are used, and then which bytes of each such stretch are.
    fn push_used_bytes(&mut self, is_used: &[bool; 256]) {
        let stretches = is_used.chunks(16);
        self.bits.push_flags(stretches.clone().map(|stretch| stretch.contains(&true)));
        self.bits.push_flags(stretches.filter(|stretch| stretch.contains(&true)).flatten().copied());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// Writes `plain` in pieces, and has the reference library read it back. Returns the compressed size.
    fn check(plain: &[u8], piece_bytes: usize) -> usize {
        let mut writer = Bzip2Writer::new(Vec::new());
        plain.chunks(piece_bytes).for_each(|piece| writer.write_all(piece).unwrap());
        let packed = writer.finish().unwrap();

        let mut read = Vec::new();
        bzip2::bufread::BzDecoder::new(&packed[..]).read_to_end(&mut read).unwrap();
        assert!(read == plain, "{:?}", &plain[..plain.len().min(100)]);
        packed.len()
    }

    #[test]
    fn runs_periods_and_all_bytes_are_read_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1500 {
            let greatest = rng.choice([0, 1, 2, 15, 16, 40, 255]).unwrap();
            let mut plain = Vec::new();
            for _ in 0..rng.choice([0, 1, 2, 3, 8, 60]).unwrap() {
                let len = rng.choice([1, 1, 1, 1, 2, 3, 4, 5, 254, 255, 256, 259, 260]).unwrap();
                plain.resize(plain.len() + len, rng.u8(..=greatest));
            }
            check(&plain.repeat(rng.usize(1..4)), rng.usize(1..300));
        }
    }

    #[test]
    fn blocks_that_grow_by_their_runs_stay_within_the_limit() {
        check(&b"aaaabbbb".repeat(200_000), 1 << 20);
    }

    #[test]
    fn skewed_text_is_about_as_small_as_the_reference_makes_it() {
        let mut rng = fastrand::Rng::with_seed(2);
        let line = |_| format!("{}\t{}\n", rng.u32(..1000), rng.u64(..).leading_zeros()).into_bytes();
        let plain: Vec<u8> = (0..170_000).flat_map(line).collect();

        let mut reference = Vec::new();
        bzip2::bufread::BzEncoder::new(&plain[..], bzip2::Compression::best()).read_to_end(&mut reference).unwrap();
        assert!(check(&plain, 1 << 16) < reference.len() * 102 / 100);
    }
}
