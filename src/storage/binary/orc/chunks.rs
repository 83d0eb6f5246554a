//! ORC's compression. Every stream and footer is cut into chunks, and each is compressed by itself.
//!
//! A chunk starts with three bytes, little-endian: twice its length, and one more if it is not compressed.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use orc_rust::proto::CompressionKind;

use crate::storage::codec::deflate;

pub const HEADER_BYTES: usize = 3;
/// A chunk's length has 23 bits.
pub const MAX_CHUNK_BYTES: usize = (1 << 23) - 1;
pub const DEFAULT_CHUNK_BYTES: usize = 256 << 10;
const DEFLATE_LEVEL: u32 = 2;
/// No byte of lz4 stands for more bytes than this.
const MAX_LZ4_RATIO: usize = 255;

/// How a file that is being written is compressed.
#[derive(Clone, Copy)]
pub struct Compression {
    pub kind: CompressionKind,
    pub chunk_bytes: usize,
}

impl Compression {
    /// Appends `bytes` to `out`, and returns how much room they take there.
    pub fn write(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<u64> {
        let start = out.len();
        self.write_chunks(bytes, out)?;
        Ok((out.len() - start) as u64)
    }

    /// The positions by which a row index finds a stream's byte at `offset`. `chunk_starts` are from `write_chunks`.
    pub fn positions(self, offset: usize, chunk_starts: &[u64]) -> Vec<u64> {
        match self.kind {
            CompressionKind::None => vec![offset as u64],
            _ => vec![chunk_starts[offset / self.chunk_bytes], (offset % self.chunk_bytes) as u64],
        }
    }

    /// Appends `bytes` to `out`. Returns how far from the first chunk each one starts, and then where the last ends.
    pub fn write_chunks(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<Vec<u64>> {
        let start = out.len();
        let mut chunk_starts = Vec::new();

        for chunk in bytes.chunks(self.chunk_bytes) {
            chunk_starts.push((out.len() - start) as u64);
            let compressed = match self.kind {
                CompressionKind::Zlib => deflate(chunk, DEFLATE_LEVEL)?,
                CompressionKind::Snappy => snap::raw::Encoder::new().compress_vec(chunk)?,
                CompressionKind::Lz4 => lz4_flex::block::compress(chunk),
                CompressionKind::Zstd => zstd::bulk::compress(chunk, zstd::DEFAULT_COMPRESSION_LEVEL)?,
                // A file without compression has no chunks' headers either.
                _ => {
                    out.extend_from_slice(chunk);
                    continue;
                }
            };

            let is_original = compressed.len() >= chunk.len();
            let contents = if is_original { chunk } else { &compressed };
            let header = (contents.len() << 1) | usize::from(is_original);
            out.extend_from_slice(&header.to_le_bytes()[..HEADER_BYTES]);
            out.extend_from_slice(contents);
        }

        chunk_starts.push((out.len() - start) as u64);
        Ok(chunk_starts)
    }
}

pub struct Header {
    /// Of the chunk as it is stored.
    pub len: usize,
    is_original: bool,
}

impl Header {
    /// Reads the header with which `bytes` start.
    pub fn parse(bytes: &[u8]) -> Option<Header> {
        let &[low, middle, high] = bytes.first_chunk()?;
        let bits = u32::from_le_bytes([low, middle, high, 0]) as usize;
        Some(Header { len: bits >> 1, is_original: bits & 1 == 1 })
    }

    /// Appends what the chunk after this header stands for.
    pub fn decompress(&self, chunk: &[u8], kind: CompressionKind, out: &mut Vec<u8>) -> Result<()> {
        let limit = MAX_CHUNK_BYTES as u64 + 1;
        let start = out.len();

        match kind {
            _ if self.is_original => out.extend_from_slice(chunk),
            CompressionKind::None => out.extend_from_slice(chunk),
            CompressionKind::Zlib => _ = flate2::bufread::DeflateDecoder::new(chunk).take(limit).read_to_end(out)?,
            CompressionKind::Zstd => _ = zstd::Decoder::with_buffer(chunk)?.take(limit).read_to_end(out)?,
            CompressionKind::Snappy => {
                out.resize(start + snap::raw::decompress_len(chunk)?.min(MAX_CHUNK_BYTES), 0);
                snap::raw::Decoder::new().decompress(chunk, &mut out[start..])?;
            }
            CompressionKind::Lz4 => out.extend(decompress_lz4(chunk)?),
            CompressionKind::Lzo => out.extend(lzokay_native::decompress_all(chunk, None)?),
        }

        ensure!(out.len() - start <= MAX_CHUNK_BYTES, "a chunk is too long");
        Ok(())
    }
}

/// A chunk of lz4 does not tell its length. Most fit in the usual size, and room for the largest takes long to clear.
fn decompress_lz4(chunk: &[u8]) -> Result<Vec<u8>> {
    let within = |bytes: usize| lz4_flex::block::decompress(chunk, bytes.min(chunk.len() * MAX_LZ4_RATIO));
    Ok(within(DEFAULT_CHUNK_BYTES).or_else(|_| within(MAX_CHUNK_BYTES))?)
}

/// Decompresses a whole stream or footer.
pub fn decompress(mut chunks: &[u8], kind: CompressionKind) -> Result<Vec<u8>> {
    if kind == CompressionKind::None {
        return Ok(chunks.to_vec());
    }

    let mut bytes = Vec::new();
    while let Some(header) = Header::parse(chunks) {
        let chunk = chunks.split_off(..HEADER_BYTES + header.len).context("a chunk is cut short")?;
        header.decompress(&chunk[HEADER_BYTES..], kind, &mut bytes)?;
    }
    Ok(bytes)
}
