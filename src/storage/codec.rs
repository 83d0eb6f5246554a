//! Compression of whole files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::bzip2_blocks::ParallelDecoder;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Codec {
    Plain,
    Gzip,
    Bzip2,
}

/// Enough of a file's start to tell its codec.
pub const HEAD_BYTES: usize = 16;

impl Codec {
    pub fn of_name(path: &Path) -> Codec {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => Codec::Gzip,
            Some("bz2" | "bz") => Codec::Bzip2,
            _ => Codec::Plain,
        }
    }

    pub fn of_hadoop_class(class: &str) -> Result<Codec> {
        match class.rsplit('.').next() {
            Some("GzipCodec") => Ok(Codec::Gzip),
            Some("BZip2Codec") => Ok(Codec::Bzip2),
            _ => bail!("output cannot be compressed with `{class}`; the codecs are GzipCodec and BZip2Codec"),
        }
    }

    /// By the file's first bytes. A name that promises compression must keep its promise.
    pub fn of_content(path: &Path, head: &[u8]) -> Result<Codec> {
        Ok(match (head, Codec::of_name(path)) {
            ([0x1F, 0x8B, 8, ..], _) => Codec::Gzip,
            (
                [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..],
                _,
            ) => Codec::Bzip2,
            (
                [0x28, 0xB5, 0x2F, 0xFD, ..]
                | [0xFD, b'7', b'z', b'X', b'Z', ..]
                | [b'P', b'K', 3, 4, ..]
                | [4, 0x22, 0x4D, 0x18, ..],
                _,
            ) => {
                bail!("it is compressed with neither gzip nor bzip2; unpack it first")
            }
            ([], _) | (_, Codec::Plain) => Codec::Plain,
            _ => bail!("its name says that it is compressed, but its contents are not"),
        })
    }

    pub fn suffix(self) -> &'static str {
        ["", ".gz", ".bz2"][self as usize]
    }

    pub fn encoder<W: Write>(self, to: W) -> Encoder<W> {
        match self {
            Codec::Plain => Encoder::Plain(to),
            Codec::Gzip => Encoder::Gzip(flate2::write::GzEncoder::new(to, flate2::Compression::default())),
            Codec::Bzip2 => Encoder::Bzip2(bzip2::write::BzEncoder::new(to, bzip2::Compression::best())),
        }
    }
}

pub enum Encoder<W: Write> {
    Plain(W),
    Gzip(flate2::write::GzEncoder<W>),
    Bzip2(bzip2::write::BzEncoder<W>),
}

impl<W: Write> Encoder<W> {
    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Encoder::Plain(to) => to.write_all(bytes),
            Encoder::Gzip(to) => to.write_all(bytes),
            Encoder::Bzip2(to) => to.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Encoder::Plain(to) => Ok(to),
            Encoder::Gzip(to) => to.finish(),
            Encoder::Bzip2(to) => to.finish(),
        }
    }
}

/// The file's bytes, decompressed.
pub fn open_decoded(path: &Path) -> Result<Box<dyn Read + Send>> {
    let mut file = BufReader::with_capacity(32 << 10, File::open(path)?);
    Ok(match Codec::of_content(path, file.fill_buf()?)? {
        Codec::Plain => Box::new(file),
        Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(512 << 10, file))),
        Codec::Bzip2 => Box::new(ParallelDecoder::new(file)),
    })
}
