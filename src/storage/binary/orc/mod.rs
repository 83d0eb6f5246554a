//! OrcStorage.
//!
//! A file is `MAGIC`, stripes of rows, and a tail that lists the stripes, their statistics and the types. A stripe is
//! the streams of its columns, and a footer that lists them. Its first streams are indexes, which tell the statistics
//! of each group of rows, and where in the other streams that group starts.
//!
//! orc-rust gives the format's messages and types. Its reader holds several copies of a whole stripe and cannot seek,
//! and its encoder of integers fails on ordinary values, so the streams are read and written here.

mod bloom_filter;
mod chunks;
mod footer;
mod read;
mod write;

pub use read::OrcLoader;
pub use write::OrcStorer;

const MAGIC: &str = "ORC";
/// Says that a file's writer is none of those that readers make allowances for.
const UNLISTED_WRITER: u32 = u32::MAX;

/// Timestamps count seconds from the start of 2015.
const BASE_SECONDS: i64 = 1_420_070_400;
/// A timestamp's nanoseconds leave off their trailing zeros, and this many low bits tell how many, less one.
const ZEROS_BITS: u32 = 3;
/// A run in the first run-length encodings has at least this many values.
const SHORTEST_RUN: usize = 3;
