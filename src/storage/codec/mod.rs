//! Compression, of whole files and of the blocks in Hadoop's containers.

mod bzip2;
mod decoder_pool;
mod hadoop_blocks;
mod lz4_frames;
mod members;
mod members_ahead;
pub mod tar;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hadoop_blocks::{BlockCodec, BlockReader, BlockWriter};
use lz4_frames::Lz4Frames;
use members::Members;
use members_ahead::ParallelMembers;
use serde::{Deserialize, Serialize};
use sirocco::Format;
use sirocco::deflate::{Level, Writer as DeflateWriter};
use tar::NoArchive;

use self::bzip2::{Bzip2Writer, ParallelDecoder};
use super::InputFile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Codec {
    #[default]
    Plain,
    Gzip,
    Bzip2,
    Zstd,
    /// A zlib stream.
    Deflate,
    Snappy,
    Lz4,
}

/// What a codec is called in the names of files, and in Hadoop.
struct Names {
    codec: Codec,
    suffix: &'static str,
    class: &'static str,
}

/// Where a codec has several, its first names are the ones that are written.
const NAMES: [Names; 8] = [
    Names { codec: Codec::Gzip, suffix: ".gz", class: "GzipCodec" },
    Names { codec: Codec::Bzip2, suffix: ".bz2", class: "BZip2Codec" },
    Names { codec: Codec::Bzip2, suffix: ".bz", class: "BZip2Codec" },
    Names { codec: Codec::Zstd, suffix: ".zst", class: "ZStandardCodec" },
    Names { codec: Codec::Deflate, suffix: ".deflate", class: "DefaultCodec" },
    Names { codec: Codec::Deflate, suffix: ".deflate", class: "DeflateCodec" },
    Names { codec: Codec::Snappy, suffix: ".snappy", class: "SnappyCodec" },
    Names { codec: Codec::Lz4, suffix: ".lz4", class: "Lz4Codec" },
];

/// No block of a container is taken to be larger, before or after it is decompressed.
pub const MAX_BLOCK_BYTES: usize = (1 << 30) - 1;
/// A compressed file is read this much at a time.
const READ_BYTES: u64 = 512 << 10;
const LZ4_FRAME: [u8; 4] = [4, 0x22, 0x4D, 0x18];
const SNAPPY_FRAME: &[u8] = b"\xFF\x06\0\0sNaPpY";

impl Codec {
    pub fn of_name(path: &Path) -> Codec {
        let Some(extension) = path.extension() else { return Codec::Plain };
        let found = NAMES.iter().find(|names| extension == names.suffix.trim_start_matches('.'));
        found.map_or(Codec::Plain, |names| names.codec)
    }

    /// The class's package does not matter.
    pub fn of_hadoop_class(class: &str) -> Result<Codec> {
        let simple_name = class.rsplit('.').next();
        let Some(names) = NAMES.iter().find(|names| simple_name == Some(names.class)) else {
            bail!(
                "there is no codec `{class}`; the codecs are GzipCodec, BZip2Codec, ZStandardCodec, DefaultCodec, \
                 SnappyCodec and Lz4Codec"
            )
        };
        Ok(names.codec)
    }

    pub fn hadoop_class(self) -> Option<String> {
        Some(format!("org.apache.hadoop.io.compress.{}", self.names()?.class))
    }

    /// `Plain` has none.
    fn names(self) -> Option<&'static Names> {
        NAMES.iter().find(|names| names.codec == self)
    }

    /// By the names that the settings of Avro, ORC and Parquet use.
    pub fn named(name: &str) -> Result<Codec> {
        Ok(match name.to_lowercase().as_str() {
            "none" | "null" | "uncompressed" => Codec::Plain,
            "gz" | "gzip" => Codec::Gzip,
            "bz" | "bz2" | "bzip2" => Codec::Bzip2,
            "zst" | "zstd" | "zstandard" => Codec::Zstd,
            "deflate" | "zlib" => Codec::Deflate,
            "snappy" => Codec::Snappy,
            "lz4" | "lz4_raw" => Codec::Lz4,
            _ => bail!("there is no codec `{name}`; the codecs are none, gzip, bzip2, zstd, deflate, snappy and lz4"),
        })
    }

    /// By the file's first bytes, or by its name where the codec has no magic number.
    pub fn of_content(path: &Path, head: &[u8]) -> Result<Codec> {
        if let Some(codec) = Codec::of_magic_number(head) {
            return Ok(codec);
        }
        refuse_unreadable(head)?;
        if head.is_empty() {
            return Ok(Codec::Plain);
        }

        match Codec::of_name(path) {
            Codec::Gzip | Codec::Bzip2 | Codec::Zstd => {
                bail!("its name says that it is compressed, but its contents are not")
            }
            unmarked @ (Codec::Plain | Codec::Deflate | Codec::Snappy | Codec::Lz4) => Ok(unmarked),
        }
    }

    fn of_magic_number(head: &[u8]) -> Option<Codec> {
        match head {
            [0x1F, 0x8B, 8, ..] => Some(Codec::Gzip),
            // A block follows the header, or in an empty stream the end does.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, ..] => Some(Codec::Bzip2),
            [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => Some(Codec::Bzip2),
            // An ordinary frame, or a skippable one.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
            _ if head.starts_with(&LZ4_FRAME) => Some(Codec::Lz4),
            _ if head.starts_with(SNAPPY_FRAME) => Some(Codec::Snappy),
            _ => None,
        }
    }

    pub fn suffix(self) -> &'static str {
        self.names().map_or("", |names| names.suffix)
    }

    /// What it writes can be joined end to end.
    pub fn encoder<W: Write>(self, to: W) -> io::Result<Encoder<W>> {
        Ok(match self {
            Codec::Plain => Encoder::Plain(to),
            Codec::Gzip => Encoder::Deflate(DeflateWriter::new(Format::Gzip, Level::DEFAULT, to)),
            Codec::Bzip2 => Encoder::Bzip2(Bzip2Writer::new(to)),
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(to, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
            Codec::Deflate => Encoder::Deflate(DeflateWriter::new(Format::Zlib, Level::DEFAULT, to)),
            Codec::Snappy => Encoder::Blocks(BlockWriter::new(BlockCodec::Snappy, to)),
            Codec::Lz4 => Encoder::Blocks(BlockWriter::new(BlockCodec::Lz4, to)),
        })
    }

    fn decoder<'a>(self, mut from: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        let head = from.fill_buf()?;
        Ok(match self {
            Codec::Plain => Box::new(from),
            Codec::Gzip => Box::new(Members::new(Format::Gzip, from)),
            Codec::Bzip2 => Box::new(::bzip2::bufread::MultiBzDecoder::new(from)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(from)?),
            Codec::Deflate => Box::new(Members::new(Format::Zlib, from)),
            Codec::Snappy if head.starts_with(SNAPPY_FRAME) => Box::new(snap::read::FrameDecoder::new(from)),
            Codec::Snappy => Box::new(BlockReader::new(BlockCodec::Snappy, from)),
            Codec::Lz4 if head.starts_with(&LZ4_FRAME) => Box::new(Lz4Frames::new(from)),
            Codec::Lz4 => Box::new(BlockReader::new(BlockCodec::Lz4, from)),
        })
    }

    pub fn compress(self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut encoder = self.encoder(Vec::with_capacity(bytes.len() / 2))?;
        encoder.write_all(bytes)?;
        encoder.finish()
    }

    pub fn decompress(self, packed: Vec<u8>) -> Result<Vec<u8>> {
        if self == Codec::Plain { Ok(packed) } else { read_block(self.decoder(&packed[..])?, packed.len()) }
    }
}

/// Refuses the archives and the compression that would otherwise be read as garbled text.
fn refuse_unreadable(head: &[u8]) -> Result<()> {
    match head {
        [0xFD, b'7', b'z', b'X', b'Z', ..] => bail!("it is compressed with xz; unpack it first"),
        [0x89, b'L', b'Z', b'O', ..] => bail!("it is compressed with LZO; unpack it first"),
        [b'P', b'K', 3, 4, ..] => bail!("it is a zip archive or a spreadsheet; unpack it, or save it as CSV"),
        _ if tar::starts_archive(head) => bail!(tar::IS_TAR),
        _ => Ok(()),
    }
}

/// Without zlib's header and checksum, as Avro and ORC have it.
pub fn deflate(bytes: &[u8], level: u32) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(level));
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// All that a decoder gives for one block.
pub fn read_block(decoder: impl Read, packed_len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(packed_len * 4);
    decoder.take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(&mut bytes).context("a compressed block is damaged")?;
    ensure!(bytes.len() <= MAX_BLOCK_BYTES, "a block is over the limit of 1 GB");
    Ok(bytes)
}

pub enum Encoder<W: Write> {
    Plain(W),
    Bzip2(Bzip2Writer<W>),
    Zstd(zstd::Encoder<'static, W>),
    /// In the framing of gzip or of zlib.
    Deflate(DeflateWriter<W>),
    Blocks(BlockWriter<W>),
}

impl<W: Write> Encoder<W> {
    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Encoder::Plain(to) => to.write_all(bytes),
            Encoder::Bzip2(to) => to.write_all(bytes),
            Encoder::Zstd(to) => to.write_all(bytes),
            Encoder::Deflate(to) => to.write_all(bytes),
            Encoder::Blocks(to) => to.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Encoder::Plain(to) => Ok(to),
            Encoder::Bzip2(to) => to.finish(),
            Encoder::Zstd(to) => to.finish(),
            Encoder::Deflate(to) => to.finish(),
            Encoder::Blocks(to) => Ok(to.finish()),
        }
    }
}

/// The file's bytes, decompressed.
pub fn decoded(file: &InputFile) -> Result<Box<dyn Read + Send>> {
    let mut bytes = file.read_all()?;
    Ok(match Codec::of_content(&file.path, bytes.fill_buf()?)? {
        Codec::Plain => Box::new(bytes),
        Codec::Bzip2 => Box::new(NoArchive::new(ParallelDecoder::new(bytes, file.threads())?)),
        Codec::Gzip => Box::new(NoArchive::new(ParallelMembers::new(bytes, file.threads()))),
        codec => {
            let packed = BufReader::with_capacity(file.size.min(READ_BYTES) as usize, bytes);
            Box::new(NoArchive::new(codec.decoder(packed)?))
        }
    })
}
