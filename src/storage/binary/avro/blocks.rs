//! An Avro file's header, and the compression of its blocks.

use anyhow::{Context, Result, bail, ensure};

use crate::storage::Codec;
use crate::storage::binary::container::{Container, DAMAGED};
use crate::storage::binary::cursor::write_avro_long;
use crate::storage::binary::not_in_format;
use crate::storage::codec::{MAX_BLOCK_BYTES, deflate, read_block};

const MAGIC: &[u8] = b"Obj\x01";
const CODECS: [(Codec, &str); 5] = [
    (Codec::Plain, "null"),
    (Codec::Deflate, "deflate"),
    (Codec::Snappy, "snappy"),
    (Codec::Zstd, "zstandard"),
    (Codec::Bzip2, "bzip2"),
];

#[derive(Default)]
pub struct Header {
    pub schema: String,
    pub codec: Codec,
    pub mark: [u8; 16],
}

pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_avro_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}

impl Header {
    pub fn read(input: &mut Container) -> Result<Header> {
        let head = input.head()?;
        ensure!(head.starts_with(MAGIC), not_in_format(head, "an Avro"));
        input.array::<4>()?;
        let mut header = Header::default();
        while let count @ (..=-1 | 1..) = input.avro_long()? {
            // A count below zero is followed by the size of those entries.
            (count < 0).then(|| input.avro_long()).transpose()?;
            for _ in 0..count.unsigned_abs() {
                let mut text = || {
                    input
                        .avro_long()
                        .and_then(|len| input.bytes(len))
                        .map(|text| String::from_utf8_lossy(&text).into_owned())
                };
                match (text()?.as_str(), text()?) {
                    ("avro.schema", schema) => header.schema = schema,
                    ("avro.codec", name) => match CODECS.iter().find(|(_, known)| *known == name) {
                        Some((codec, _)) => header.codec = *codec,
                        None => bail!(
                            "its codec is `{name}`; those that can be read are deflate, snappy, zstandard and bzip2"
                        ),
                    },
                    _ => {}
                }
            }
        }
        header.mark = input.array()?;
        Ok(header)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let codec = CODECS.iter().find(|(codec, _)| *codec == self.codec);
        let (_, codec) = codec.context("Avro has no such codec; it has deflate, snappy, zstd and bzip2")?;
        let mut out = MAGIC.to_vec();
        write_avro_long(2, &mut out);
        ["avro.schema", &self.schema, "avro.codec", codec]
            .iter()
            .for_each(|text| write_bytes(text.as_bytes(), &mut out));
        out.push(0);
        out.extend(self.mark);
        Ok(out)
    }

    /// Appends the next block's records to `out`, and returns their number.
    pub fn read_block(&self, input: &mut Container, out: &mut Vec<u8>) -> Result<i64> {
        let (count, len) = (input.avro_long()?, input.avro_long()?);
        match self.codec {
            Codec::Plain => input.append(len, out)?,
            Codec::Deflate => {
                out.extend(read_block(flate2::bufread::DeflateDecoder::new(&input.bytes(len)?[..]), len as usize)?)
            }
            Codec::Snappy => {
                let (packed, start) = (input.bytes(len)?, out.len());
                let (packed, sum) = packed.split_last_chunk().context(DAMAGED)?;
                let len =
                    snap::raw::decompress_len(packed).ok().filter(|&len| len <= MAX_BLOCK_BYTES).context(DAMAGED)?;
                out.resize(start + len, 0);
                snap::raw::Decoder::new().decompress(packed, &mut out[start..]).context(DAMAGED)?;
                ensure!(checksum(&out[start..]) == *sum, DAMAGED);
            }
            codec => out.extend(codec.decompress(input.bytes(len)?)?),
        }
        Ok(count)
    }

    pub fn write_block(&self, count: usize, records: &[u8], out: &mut Vec<u8>) -> Result<()> {
        write_avro_long(count as i64, out);
        match self.codec {
            Codec::Plain => write_bytes(records, out),
            Codec::Deflate => write_bytes(&deflate(records, 6)?, out),
            Codec::Snappy => {
                write_bytes(&[&snap::raw::Encoder::new().compress_vec(records)?[..], &checksum(records)].concat(), out)
            }
            codec => write_bytes(&codec.compress(records)?, out),
        }
        out.extend(self.mark);
        Ok(())
    }
}
