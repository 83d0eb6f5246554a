//! Hadoop's framing of snappy and lz4: a block is its plain length, then compressed chunks, each after its own length.

use std::io::{self, BufRead, Cursor, Read, Write};

/// Hadoop reads into a buffer of 256 KB, which a chunk must fit both before and after it is decompressed.
const WRITTEN_BLOCK_BYTES: usize = 128 << 10;
const LARGEST_BLOCK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy)]
pub enum BlockCodec {
    Snappy,
    Lz4,
}

pub struct BlockWriter<W>(BlockCodec, W);

impl<W: Write> BlockWriter<W> {
    pub fn new(codec: BlockCodec, to: W) -> BlockWriter<W> {
        BlockWriter(codec, to)
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        for block in bytes.chunks(WRITTEN_BLOCK_BYTES) {
            let packed = match self.0 {
                BlockCodec::Snappy => snap::raw::Encoder::new().compress_vec(block)?,
                BlockCodec::Lz4 => lz4_flex::block::compress(block),
            };
            self.1.write_all([block.len(), packed.len()].map(|len| (len as u32).to_be_bytes()).as_flattened())?;
            self.1.write_all(&packed)?;
        }
        Ok(())
    }

    pub fn finish(self) -> W {
        self.1
    }
}

pub struct BlockReader<R> {
    codec: BlockCodec,
    source: R,
    block: Cursor<Vec<u8>>,
}

fn damaged<E>(_cause: E) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the snappy or lz4 data is damaged or cut short")
}

impl<R: BufRead> BlockReader<R> {
    pub fn new(codec: BlockCodec, source: R) -> BlockReader<R> {
        BlockReader { codec, source, block: Cursor::default() }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes).map_err(damaged)?;
        Some(u32::from_be_bytes(bytes) as usize).filter(|&len| len <= LARGEST_BLOCK_BYTES).ok_or_else(|| damaged(()))
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let (mut block, mut filled) = (vec![0; self.length()?], 0);
        while filled < block.len() {
            let mut packed = vec![0; self.length()?];
            self.source.read_exact(&mut packed).map_err(damaged)?;
            let room = &mut block[filled..];
            filled += match self.codec {
                BlockCodec::Snappy => snap::raw::Decoder::new().decompress(&packed, room).map_err(damaged)?,
                BlockCodec::Lz4 => lz4_flex::block::decompress_into(&packed, room).map_err(damaged)?,
            };
        }
        Ok(block)
    }
}

impl<R: BufRead> Read for BlockReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.source.fill_buf()?.is_empty() {
            self.block = Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}

/// What the `lz4` program writes. The library's reader stops at the end of each frame, and takes a frame that is cut
/// between two blocks for a whole one.
pub struct Lz4Frames<R: BufRead> {
    decoder: lz4_flex::frame::FrameDecoder<NeverEnding<R>>,
    is_between_frames: bool,
}

struct NeverEnding<R>(R);

impl<R: Read> Read for NeverEnding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Some(self.0.read(buffer)?).filter(|&len| len > 0 || buffer.is_empty()).ok_or_else(|| damaged(()))
    }
}

impl<R: BufRead> Lz4Frames<R> {
    pub fn new(source: R) -> Lz4Frames<R> {
        Lz4Frames { decoder: lz4_flex::frame::FrameDecoder::new(NeverEnding(source)), is_between_frames: true }
    }
}

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.is_between_frames && self.decoder.get_mut().0.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let len = self.decoder.read(buffer)?;
            self.is_between_frames = len == 0;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
        }
    }
}
