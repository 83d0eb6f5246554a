//! Decodes the blocks of a bzip2 file side by side.
//!
//! Blocks start at any bit, with a 48-bit mark. The mark can also turn up by chance inside a block, so a stretch
//! between two marks that does not decode is tried again together with the next.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, LazyLock};

use rayon::ThreadPool;

use super::{BLOCK_MARK, CHECKSUM_BITS, END_MARK, MARK_BITS, STREAM_HEADER};
use crate::storage::codec::decoder_pool;

/// A block is given up on if it does not decode when joined across this many marks.
const MAX_FALSE_MARKS: usize = 2;
/// This many blocks for each thread are decoded ahead of the reader.
const BLOCKS_AHEAD: usize = 4;
/// No block is this large, whatever its contents.
const MAX_BLOCK_BYTES: usize = 4 << 20;
const READ_BYTES: u64 = 256 << 10;

/// The pairs of bytes that lie wholly inside a mark at some bit offset. Every mark covers five whole bytes, so it has
/// such a pair at a multiple of four.
static PAIRS_IN_MARKS: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut pairs = vec![false; 1 << 16];
    for mark in [BLOCK_MARK, END_MARK] {
        for shift in 0..=MARK_BITS - 16 {
            pairs[(mark >> shift) as u16 as usize] = true;
        }
    }
    pairs
});

/// Up to 56 bits from any bit offset. Bits past the end are zeros.
fn bits_at(bytes: &[u8], offset: usize, count: usize) -> u64 {
    let rest = bytes.get(offset / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(word) => *word,
        None => std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)),
    };
    u64::from_be_bytes(word) << (offset % 8) >> (64 - count)
}

/// The first mark at bit `from` or later that `bytes` holds whole.
fn find_mark(bytes: &[u8], from: usize) -> Option<usize> {
    let pairs = &*PAIRS_IN_MARKS;
    let may_be_in_mark = |word: &[u8]| word.len() > 1 && pairs[usize::from(word[0]) << 8 | usize::from(word[1])];
    let is_mark = |&bit: &usize| {
        bit + MARK_BITS <= bytes.len() * 8 && matches!(bits_at(bytes, bit, MARK_BITS), BLOCK_MARK | END_MARK)
    };

    // Only the first two bytes of each word of 32 bits are looked at, until they could be part of a mark.
    let first_word = from / 32;
    let words = bytes.get(first_word * 4..)?.chunks(4).zip(first_word..);
    words.filter(|(word, _)| may_be_in_mark(word)).find_map(|(_, number)| {
        let word_start = number * 32;
        let earliest = word_start.saturating_sub(32).max(from);
        (earliest..=word_start).find(is_mark)
    })
}

/// The bits from one mark to the next.
#[derive(Clone)]
struct Stretch {
    bytes: Vec<u8>,
    /// In bits, as `end` is.
    start: usize,
    end: usize,
}

impl Stretch {
    fn mark(&self) -> u64 {
        bits_at(&self.bytes, self.start, MARK_BITS)
    }

    fn checksum(&self) -> u32 {
        bits_at(&self.bytes, self.start + MARK_BITS, CHECKSUM_BITS) as u32
    }

    fn extend(&mut self, next: &Stretch) {
        self.bytes.truncate(self.end / 8);
        self.bytes.extend(&next.bytes);
        self.end += next.end - next.start;
    }

    /// `None` unless the stretch is one whole block with the right CRC, which both libraries check.
    fn decode(&self) -> Option<Vec<u8>> {
        if self.mark() != BLOCK_MARK {
            return None;
        }

        // The faster library refuses some valid blocks, such as the randomised ones of bzip2 0.9.0.
        let stream = self.as_stream();
        mibz2::decode(&stream).ok().or_else(|| decode_as_libbzip2(&stream))
    }

    /// Wraps the block as a stream of its own.
    fn as_stream(&self) -> Vec<u8> {
        let whole_bytes = (self.end - self.start) / 8;
        let odd_bits = (self.end - self.start) % 8;
        let byte_at = |byte: usize| bits_at(&self.bytes, self.start + byte * 8, 8);

        let mut stream = STREAM_HEADER.to_vec();
        stream.extend((0..whole_bytes).map(|byte| byte_at(byte) as u8));

        // The block's last bits, the end mark, and the stream's CRC, which for one block is that block's.
        let last_bits = u128::from(byte_at(whole_bytes) >> (8 - odd_bits));
        let tail = (last_bits << MARK_BITS | u128::from(END_MARK)) << CHECKSUM_BITS | u128::from(self.checksum());
        let tail_bits = odd_bits + MARK_BITS + CHECKSUM_BITS;
        stream.extend(&(tail << (128 - tail_bits)).to_be_bytes()[..tail_bits.div_ceil(8)]);
        stream
    }
}

fn decode_as_libbzip2(stream: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    bzip2::bufread::BzDecoder::new(stream).read_to_end(&mut plain).ok()?;
    Some(plain)
}

/// A stretch that has been handed to a decoding thread.
struct Decoding {
    stretch: Arc<Stretch>,
    /// Gives `None` for a stretch that is not a whole block.
    block: Receiver<Option<Vec<u8>>>,
}

pub struct ParallelDecoder<R> {
    source: R,
    /// `None` where only one thread is allowed, and the reader decodes.
    decoders: Option<Arc<ThreadPool>>,
    /// Read, and not yet cut into stretches. The next one starts at bit `start`.
    unsplit: Vec<u8>,
    start: usize,
    is_exhausted: bool,
    queue: VecDeque<Decoding>,
    current: Cursor<Vec<u8>>,
    /// The combined CRC of the stream so far; `None` between streams.
    checksum: Option<u32>,
    /// Whether a stream's header has been read, and not yet its end.
    expects_stream: bool,
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the bzip2 data is damaged or cut short")
}

impl<R: Read> ParallelDecoder<R> {
    /// `source` must start with a stream's header.
    pub fn new(source: R, threads: usize) -> io::Result<ParallelDecoder<R>> {
        Ok(ParallelDecoder {
            source,
            decoders: decoder_pool::of(threads)?,
            unsplit: Vec::new(),
            start: STREAM_HEADER.len() * 8,
            is_exhausted: false,
            queue: VecDeque::new(),
            current: Cursor::default(),
            checksum: None,
            expects_stream: true,
        })
    }

    fn next_stretch(&mut self) -> io::Result<Option<Stretch>> {
        let end = self.read_to_next_mark()?;
        if end <= self.start {
            return Ok(None);
        }

        let stretch = Stretch { bytes: self.unsplit[..end.div_ceil(8)].to_vec(), start: self.start, end };
        self.unsplit.drain(..end / 8);
        self.start = end % 8;
        Ok(Some(stretch))
    }

    /// Returns the bit of `unsplit` where the mark after `start` is, or where the input ends.
    fn read_to_next_mark(&mut self) -> io::Result<usize> {
        let mut from = self.start + 1;
        loop {
            if let Some(mark) = find_mark(&self.unsplit, from) {
                return Ok(mark);
            }
            let bits_read = self.unsplit.len() * 8;
            if self.is_exhausted {
                return Ok(bits_read);
            }
            if self.unsplit.len() > MAX_BLOCK_BYTES {
                return Err(damaged());
            }

            // A mark may have been cut off by the last read.
            from = from.max(bits_read.saturating_sub(MARK_BITS));
            self.is_exhausted = self.source.by_ref().take(READ_BYTES).read_to_end(&mut self.unsplit)? == 0;
        }
    }

    /// The next stretch, with more of them under way behind it.
    fn next_decoding(&mut self) -> io::Result<Option<Decoding>> {
        let wanted = self.decoders.as_ref().map_or(1, |pool| BLOCKS_AHEAD * pool.current_num_threads());

        while self.queue.len() < wanted {
            let Some(stretch) = self.next_stretch()?.map(Arc::new) else { break };
            let (sender, receiver) = sync_channel(1);
            self.queue.push_back(Decoding { stretch: stretch.clone(), block: receiver });

            // Sending fails only if the reader has stopped early.
            let decode = move || drop(sender.send(stretch.decode()));
            match &self.decoders {
                Some(pool) => pool.spawn_fifo(decode),
                None => decode(),
            }
        }
        Ok(self.queue.pop_front())
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(decoding) = self.next_decoding()? {
            if decoding.stretch.mark() != END_MARK {
                return self.finish_block(decoding).map(Some);
            }
            self.end_stream(&decoding.stretch)?;
        }

        let is_cut_short = self.checksum.is_some() || self.expects_stream;
        if is_cut_short { Err(damaged()) } else { Ok(None) }
    }

    /// Waits for the block, and adds its CRC to the stream's.
    fn finish_block(&mut self, Decoding { mut stretch, block }: Decoding) -> io::Result<Vec<u8>> {
        let mut block = block.recv().ok().flatten();

        let mut false_marks = 0;
        while block.is_none() && false_marks < MAX_FALSE_MARKS {
            let next = self.next_decoding()?.ok_or_else(damaged)?;
            Arc::make_mut(&mut stretch).extend(&next.stretch);
            block = stretch.decode();
            false_marks += 1;
        }

        self.checksum = Some(self.checksum.unwrap_or(0).rotate_left(1) ^ stretch.checksum());
        block.ok_or_else(damaged)
    }

    /// Checks the stream's CRC, and that nothing follows it but another stream's header, or zeros.
    fn end_stream(&mut self, end: &Stretch) -> io::Result<()> {
        let end_bytes = (end.start + MARK_BITS + CHECKSUM_BITS).div_ceil(8);
        let rest = end.bytes.get(end_bytes..).ok_or_else(damaged)?;
        self.expects_stream = matches!(rest, [b'B', b'Z', b'h', b'1'..=b'9']);

        let has_right_checksum = self.checksum.take().unwrap_or(0) == end.checksum();
        let ends_well = self.expects_stream || rest.iter().all(|&byte| byte == 0);
        if has_right_checksum && ends_well { Ok(()) } else { Err(damaged()) }
    }
}

impl<R: Read> Read for ParallelDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(block) = self.next_block()? else { return Ok(0) };
            self.current = Cursor::new(block);
        }
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn as_libbzip2_writes(plain: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        bzip2::bufread::BzEncoder::new(plain, bzip2::Compression::best()).read_to_end(&mut packed).unwrap();
        packed
    }

    /// Runs of a few letters or of any bytes, which are short or about as long as bzip2's own runs.
    fn random_bytes(random: &mut Rng) -> Vec<u8> {
        let last_byte = [1, 5, 255][random.usize(..3)];
        let longest_run = [1, 5, 300][random.usize(..3)];
        let run_count = random.usize(1..200);
        (0..run_count).flat_map(|_| vec![random.u8(..=last_byte); random.usize(1..=longest_run)]).collect()
    }

    fn decoded(packed: &[u8], threads: usize) -> Option<Vec<u8>> {
        let mut plain = Vec::new();
        ParallelDecoder::new(packed, threads).unwrap().read_to_end(&mut plain).ok()?;
        Some(plain)
    }

    #[test]
    fn whole_and_damaged_files_give_what_libbzip2_gives() {
        let seeds = std::env::var("SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
        for seed in 0..seeds {
            let mut random = Rng::with_seed(seed);
            let plain = random_bytes(&mut random);
            let packed = as_libbzip2_writes(&plain);
            assert_eq!(mibz2::decode(&packed).unwrap(), plain, "seed {seed}");

            for threads in [1, 2, 1, 2] {
                let mut damaged = packed.clone();
                damaged[random.usize(STREAM_HEADER.len()..packed.len())] ^= 1 << random.u8(..8);
                assert_eq!(decoded(&damaged, threads), decode_as_libbzip2(&damaged), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_randomised_block_is_decoded() {
        // The flag follows the block's CRC. Randomising changes none of a block's first 600 bytes.
        let flag_byte = STREAM_HEADER.len() + (MARK_BITS + CHECKSUM_BITS) / 8;
        let mut packed = as_libbzip2_writes(b"from 1998");
        packed[flag_byte] |= 0x80;

        assert!(mibz2::decode(&packed).is_err());
        assert_eq!(decoded(&packed, 1).unwrap(), b"from 1998");
    }
}
