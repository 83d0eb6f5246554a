//! Decodes the blocks of a bzip2 file side by side.
//!
//! Blocks start at any bit, with a 48-bit mark. The mark can also turn up by chance inside a block, so a stretch
//! between two marks that does not decode is tried again together with the next.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, LazyLock};

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: usize = 48;
/// No block is this large, whatever its contents.
const MAX_BLOCK_BYTES: usize = 4 << 20;
const READ_BYTES: u64 = 256 << 10;

/// Decoding has threads of its own, because the workers wait for it.
static DECODERS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().ok());

/// The pairs of bytes that lie wholly inside a mark at some bit offset. Every mark covers five whole bytes, so it has
/// such a pair at a multiple of four.
static PAIRS_IN_MARKS: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut pairs = vec![false; 1 << 16];
    for mark in [BLOCK_MARK, END_MARK] {
        (0..=32).for_each(|shift| pairs[(mark >> shift) as u16 as usize] = true);
    }
    pairs
});

/// Up to 56 bits from any bit offset. Bits past the end are zeros.
fn bits_at(bytes: &[u8], offset: usize, count: usize) -> u64 {
    let rest = bytes.get(offset / 8..).unwrap_or_default();
    let word =
        rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    u64::from_be_bytes(word) << (offset % 8) >> (64 - count)
}

/// The first mark at bit `from` or later that `bytes` holds whole.
fn find_mark(bytes: &[u8], from: usize) -> Option<usize> {
    let (pairs, first) = (&*PAIRS_IN_MARKS, from / 32);
    let words = bytes.get(first * 4..)?.chunks(4).zip(first..);
    words.filter(|(word, _)| word.len() > 1 && pairs[usize::from(word[0]) << 8 | usize::from(word[1])]).find_map(
        |(_, word)| {
            let is_mark = |&bit: &usize| {
                bit + MARK_BITS <= bytes.len() * 8 && matches!(bits_at(bytes, bit, MARK_BITS), BLOCK_MARK | END_MARK)
            };
            ((word * 32).saturating_sub(32).max(from)..=word * 32).find(is_mark)
        },
    )
}

/// The bits from one mark to the next.
#[derive(Clone)]
struct Stretch {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Stretch {
    fn mark(&self) -> u64 {
        bits_at(&self.bytes, self.start, MARK_BITS)
    }

    fn checksum(&self) -> u32 {
        bits_at(&self.bytes, self.start + MARK_BITS, 32) as u32
    }

    fn extend(&mut self, next: &Stretch) {
        self.bytes.truncate(self.end / 8);
        self.bytes.extend(&next.bytes);
        self.end += next.end - next.start;
    }

    /// Wraps the block as a stream of its own for the library, which checks the block's CRC.
    fn decode(&self) -> Option<Vec<u8>> {
        let (len, mut stream) = (self.end - self.start, b"BZh9".to_vec());
        stream.extend((0..len / 8).map(|byte| bits_at(&self.bytes, self.start + byte * 8, 8) as u8));
        let last_bits = bits_at(&self.bytes, self.start + len / 8 * 8, 8) >> (8 - len % 8);
        let tail = (u128::from(last_bits) << MARK_BITS | u128::from(END_MARK)) << 32 | u128::from(self.checksum());
        let tail_bits = len % 8 + MARK_BITS + 32;
        stream.extend(&(tail << (128 - tail_bits)).to_be_bytes()[..tail_bits.div_ceil(8)]);
        let mut plain = Vec::with_capacity(1 << 20);
        bzip2::bufread::BzDecoder::new(&stream[..]).read_to_end(&mut plain).ok().map(|_| plain)
    }
}

type Decoding = (Arc<Stretch>, Receiver<Option<Vec<u8>>>);

pub struct ParallelDecoder<R> {
    source: R,
    /// Read, and not yet cut into stretches. The next one starts at bit `start`.
    unsplit: Vec<u8>,
    start: usize,
    is_exhausted: bool,
    queue: VecDeque<Decoding>,
    current: Cursor<Vec<u8>>,
    /// The combined CRC of the stream so far; `None` between streams.
    checksum: Option<u32>,
    expects_stream: bool,
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the bzip2 data is damaged or cut short")
}

impl<R: Read> ParallelDecoder<R> {
    /// `source` must start with a stream's header.
    pub fn new(source: R) -> ParallelDecoder<R> {
        let (unsplit, queue, current) = Default::default();
        ParallelDecoder {
            source,
            unsplit,
            start: 32,
            is_exhausted: false,
            queue,
            current,
            checksum: None,
            expects_stream: true,
        }
    }

    fn next_stretch(&mut self) -> io::Result<Option<Stretch>> {
        let mut searched = self.start + 1;
        let end = loop {
            match find_mark(&self.unsplit, searched) {
                Some(end) => break end,
                None if self.is_exhausted => break self.unsplit.len() * 8,
                None if self.unsplit.len() > MAX_BLOCK_BYTES => return Err(damaged()),
                None => {
                    searched = searched.max((self.unsplit.len() * 8).saturating_sub(MARK_BITS));
                    self.is_exhausted = self.source.by_ref().take(READ_BYTES).read_to_end(&mut self.unsplit)? == 0;
                }
            }
        };
        if end <= self.start {
            return Ok(None);
        }
        let stretch = Stretch { bytes: self.unsplit[..end.div_ceil(8)].to_vec(), start: self.start, end };
        self.unsplit.drain(..end / 8);
        self.start = end % 8;
        Ok(Some(stretch))
    }

    /// The next stretch, with more of them under way behind it.
    fn next_decoding(&mut self) -> io::Result<Option<Decoding>> {
        let pool = DECODERS.as_ref().ok_or_else(|| io::Error::other("cannot start threads"))?;
        while self.queue.len() < 4 * pool.current_num_threads() {
            let Some(stretch) = self.next_stretch()?.map(Arc::new) else { break };
            let (sender, receiver) = sync_channel(1);
            self.queue.push_back((stretch.clone(), receiver));
            pool.spawn_fifo(move || {
                drop(sender.send((stretch.mark() == BLOCK_MARK).then(|| stretch.decode()).flatten()))
            });
        }
        Ok(self.queue.pop_front())
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some((mut stretch, receiver)) = self.next_decoding()? {
            if stretch.mark() == END_MARK {
                let rest = stretch.bytes.get((stretch.start + MARK_BITS + 32).div_ceil(8)..).ok_or_else(damaged)?;
                self.expects_stream = matches!(rest, [b'B', b'Z', b'h', b'1'..=b'9']);
                if self.checksum.take().unwrap_or(0) != stretch.checksum()
                    || !(self.expects_stream || rest.iter().all(|&byte| byte == 0))
                {
                    return Err(damaged());
                }
                continue;
            }
            let mut block = receiver.recv().ok().flatten();
            for _ in 0..2 {
                if block.is_none() {
                    Arc::make_mut(&mut stretch).extend(&self.next_decoding()?.ok_or_else(damaged)?.0);
                    block = stretch.decode();
                }
            }
            self.checksum = Some(self.checksum.unwrap_or(0).rotate_left(1) ^ stretch.checksum());
            return block.map(Some).ok_or_else(damaged);
        }
        if self.checksum.is_some() || self.expects_stream { Err(damaged()) } else { Ok(None) }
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
