//! bzip2. A stream is a header, any number of blocks and an end, and none of those after the header is aligned to bytes.

mod bits;
mod decoder;
mod huffman;
mod transforms;
mod writer;

pub use decoder::ParallelDecoder;
pub use writer::Bzip2Writer;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: usize = 48;
/// A CRC follows each mark: the block's, or after `END_MARK` the whole stream's.
const CHECKSUM_BITS: usize = 32;
/// A stream starts with `BZh` and a digit for the size of its blocks. Any block fits the largest size.
const STREAM_HEADER: &[u8] = b"BZh9";
