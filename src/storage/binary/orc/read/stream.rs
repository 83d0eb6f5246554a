//! One stream of a stripe, fetched and decompressed only as far as it is read.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use orc_rust::proto::CompressionKind;

use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::orc::chunks::{self, HEADER_BYTES};
use crate::storage::binary::random_access::RandomAccess;

/// A stream without compression is taken in pieces of this size.
const PLAIN_PIECE_BYTES: u64 = 64 << 10;

/// What can go to the start of a group of rows. A row index has a few numbers for each, which say where that is.
pub trait Seek {
    fn position_count(&self) -> usize;

    /// There are `position_count` positions.
    fn seek(&mut self, positions: &[u64]) -> Result<()>;
}

pub struct Stream {
    file: RandomAccess,
    range: Range<u64>,
    compression: CompressionKind,
    /// The least that is asked of the file at once.
    fetch_bytes: u64,
    /// Where in the file the next chunk is.
    next: u64,
    /// The file's bytes from `next` on, as far as they have been fetched.
    fetched: Bytes,
    /// Decompressed bytes, of which the first `used` have been read.
    buffer: Vec<u8>,
    used: usize,
}

impl Stream {
    pub fn new(file: RandomAccess, range: Range<u64>, compression: CompressionKind, fetch_bytes: u64) -> Stream {
        let next = range.start;
        Stream { file, range, compression, fetch_bytes, next, fetched: Bytes::new(), buffer: Vec::new(), used: 0 }
    }

    /// Has `read` take what it likes from the front of the next bytes. There are `len` of them or more, unless the
    /// stream ends first. `None` from `read` means that they are not what they should be.
    #[inline]
    pub fn read_with<T>(&mut self, len: usize, read: impl FnOnce(&mut &[u8]) -> Option<T>) -> Result<T> {
        while self.buffer.len() - self.used < len && self.next < self.range.end {
            self.add_chunk()?;
        }

        let mut rest = &self.buffer[self.used..];
        let value = read(&mut rest).context(DAMAGED)?;
        self.used = self.buffer.len() - rest.len();
        Ok(value)
    }

    /// Shows the next `len` bytes to `visit`, a piece at a time.
    pub fn read_pieces(&mut self, mut len: usize, mut visit: impl FnMut(&[u8])) -> Result<()> {
        while len > 0 {
            len -= self.read_with(1, |bytes| {
                let piece = bytes.split_off(..len.min(bytes.len()).max(1))?;
                visit(piece);
                Some(piece.len())
            })?;
        }
        Ok(())
    }

    fn add_chunk(&mut self) -> Result<()> {
        self.buffer.drain(..self.used);
        self.used = 0;

        let compression = self.compression;
        if compression == CompressionKind::None {
            let piece = self.take_stored(PLAIN_PIECE_BYTES.min(self.range.end - self.next) as usize)?;
            self.buffer.extend_from_slice(&piece);
            return Ok(());
        }

        let header = chunks::Header::parse(&self.take_stored(HEADER_BYTES)?).context(DAMAGED)?;
        let chunk = self.take_stored(header.len)?;
        header.decompress(&chunk, compression, &mut self.buffer).context(DAMAGED)
    }

    /// The next bytes, as the file has them.
    fn take_stored(&mut self, len: usize) -> Result<Bytes> {
        let left = self.range.end - self.next;
        ensure!(len as u64 <= left, DAMAGED);
        self.next += len as u64;

        if len <= self.fetched.len() {
            return Ok(self.fetched.split_to(len));
        }

        let start = std::mem::take(&mut self.fetched);
        let missing = len - start.len();
        // Each fetch also brings the header of the chunk that follows.
        let wanted = self.fetch_bytes.max((missing + HEADER_BYTES) as u64).min(left - start.len() as u64);
        self.fetched = self.file.bytes(self.next - missing as u64, wanted)?;

        let end = self.fetched.split_to(missing);
        Ok(if start.is_empty() { end } else { [start, end].concat().into() })
    }
}

/// The positions are an offset in the stream, and with compression another within the chunk that starts there.
impl Seek for Stream {
    fn position_count(&self) -> usize {
        if self.compression == CompressionKind::None { 1 } else { 2 }
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        ensure!(positions[0] <= self.range.end - self.range.start, DAMAGED);
        let target = self.range.start + positions[0];

        match target.checked_sub(self.next) {
            Some(gap) if gap <= self.fetched.len() as u64 => self.fetched.advance(gap as usize),
            _ => self.fetched.clear(),
        }
        self.next = target;
        self.buffer.clear();
        self.used = 0;

        self.read_pieces(positions.get(1).map_or(0, |&within| within as usize), |_| {})
    }
}
