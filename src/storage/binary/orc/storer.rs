//! Writing ORC files: stripes, compressed in chunks, and the footer that lists them.

use std::io::Write;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use orc_rust::proto::{self, CompressionKind, r#type::Kind};
use prost::Message;

use super::stripe::Stripe;
use super::tail::MAX_CHUNK_BYTES;
use crate::batch::{Batch, Column, Data};
use crate::storage::binary::arrow_files::BLOCK_BYTES;
use crate::storage::binary::container::DAMAGED;
use crate::storage::column_type::{Columns, columns_of, plain_columns};
use crate::storage::conform::conform_rows;
use crate::storage::formats::unknown_option;
use crate::storage::{Codec, Framing, PartWriter, Storer, Target};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

const MAGIC: &str = "ORC";
/// Says that the writer is none of those that readers make allowances for.
const UNLISTED: u32 = u32::MAX;

/// Each option's two names, and whether a value follows it.
const OPTIONS: [(&str, &str, bool); 7] = [
    ("-c", "--compress", true),
    ("-s", "--stripeSize", true),
    ("-b", "--bufferSize", true),
    ("-r", "--rowIndexStride", true),
    ("-v", "--version", true),
    ("-p", "--blockPadding", false),
    ("-k", "--keepSingleFieldTuple", false),
];

pub struct OrcStorer {
    columns: Columns,
    chosen_codec: Option<Codec>,
    compression: CompressionKind,
    stripe_bytes: usize,
    chunk_bytes: usize,
    zone: Zone,
}

impl OrcStorer {
    pub fn new(arguments: &[String], schema: Option<&Schema>) -> Result<OrcStorer> {
        let (mut storer, mut keeps_tuples) = (OrcStorer::of_columns(Vec::new(), None), false);
        let mut words = arguments.iter().flat_map(|options| options.split_whitespace());
        while let Some(word) = words.next() {
            let is_named = |name: &str| name.trim_start_matches('-') == word.trim_start_matches('-');
            let Some(&(name, _, has_value)) = OPTIONS.iter().find(|(short, long, _)| is_named(short) || is_named(long))
            else {
                bail!(unknown_option("OrcStorage", word, &OPTIONS.map(|(_, long, _)| long)));
            };
            let value = if has_value { words.next().with_context(|| format!("`{word}` needs a value"))? } else { "" };
            let size = || {
                value.parse().ok().filter(|&size| size > 0).with_context(|| format!("`{word}` needs a number of bytes"))
            };
            match name {
                "-c" => storer.chosen_codec = Some(Codec::named(value)?),
                "-s" => storer.stripe_bytes = size()?,
                "-b" => storer.chunk_bytes = size()?.min(MAX_CHUNK_BYTES),
                "-k" => keeps_tuples = true,
                // The others change how a file is laid out, and not what it holds.
                _ => {}
            }
        }
        Ok(OrcStorer { columns: plain_columns(columns_of(schema)?, &|_| !keeps_tuples), ..storer })
    }

    pub fn of_columns(columns: Columns, chosen_codec: Option<Codec>) -> OrcStorer {
        let (compression, stripe_bytes, chunk_bytes) = (CompressionKind::None, BLOCK_BYTES, 256 << 10);
        OrcStorer { columns, chosen_codec, compression, stripe_bytes, chunk_bytes, zone: Zone::UTC }
    }

    /// Returns how many bytes it has appended. A chunk that does not shrink is kept as it is.
    fn write_chunks(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<u64> {
        let start = out.len();
        for chunk in bytes.chunks(self.chunk_bytes) {
            let packed = match self.compression {
                CompressionKind::Zlib => crate::storage::codec::deflate(chunk, 2)?,
                CompressionKind::Snappy => snap::raw::Encoder::new().compress_vec(chunk)?,
                CompressionKind::Lz4 => lz4_flex::block::compress(chunk),
                CompressionKind::Zstd => zstd::bulk::compress(chunk, zstd::DEFAULT_COMPRESSION_LEVEL)?,
                _ => {
                    out.extend_from_slice(chunk);
                    continue;
                }
            };
            let (kept, is_plain) = if packed.len() < chunk.len() { (&packed[..], 0) } else { (chunk, 1) };
            out.extend(&(kept.len() << 1 | is_plain).to_le_bytes()[..3]);
            out.extend_from_slice(kept);
        }
        Ok((out.len() - start) as u64)
    }

    /// All that follows the stripes.
    fn tail(
        &self,
        stripes: Vec<proto::StripeInformation>,
        statistics: Vec<proto::ColumnStatistics>,
        len: u64,
    ) -> Result<Vec<u8>> {
        let mut footer = proto::Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(len),
            number_of_rows: Some(stripes.iter().map(|stripe| stripe.number_of_rows()).sum()),
            row_index_stride: Some(0),
            writer: Some(UNLISTED),
            calendar: Some(proto::CalendarKind::ProlepticGregorian.into()),
            stripes,
            statistics,
            ..proto::Footer::default()
        };
        add_type(&HiveType::Struct(self.columns.clone()), &mut footer.types);
        footer.statistics.resize(footer.types.len(), proto::ColumnStatistics::default());
        let mut tail = Vec::new();
        let postscript = proto::PostScript {
            footer_length: Some(self.write_chunks(&footer.encode_to_vec(), &mut tail)?),
            compression: Some(self.compression.into()),
            compression_block_size: Some(self.chunk_bytes as u64),
            version: vec![0, 12],
            metadata_length: Some(0),
            writer_version: Some(UNLISTED),
            magic: Some(MAGIC.to_owned()),
            ..proto::PostScript::default()
        };
        postscript.encode(&mut tail)?;
        tail.push(postscript.encoded_len() as u8);
        Ok(tail)
    }
}

fn stripe_at(offset: u64, data_len: u64, footer_len: u64, rows: u64) -> proto::StripeInformation {
    let [offset, index_length, data_length, footer_length, number_of_rows] =
        [offset, 0, data_len, footer_len, rows].map(Some);
    proto::StripeInformation { offset, index_length, data_length, footer_length, number_of_rows, ..Default::default() }
}

/// Appends the type and those within it, and returns its number.
fn add_type(ty: &HiveType, types: &mut Vec<proto::Type>) -> u32 {
    let (number, mut own) = (types.len(), proto::Type::default());
    types.push(own.clone());
    let mut inner = Vec::new();
    own.kind = Some(i32::from(match ty {
        HiveType::Boolean => Kind::Boolean,
        HiveType::TinyInt => Kind::Byte,
        HiveType::SmallInt => Kind::Short,
        HiveType::Int => Kind::Int,
        HiveType::BigInt => Kind::Long,
        HiveType::Float => Kind::Float,
        HiveType::Double => Kind::Double,
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => Kind::String,
        HiveType::Binary => Kind::Binary,
        HiveType::Date => Kind::Date,
        HiveType::Timestamp => Kind::Timestamp,
        &HiveType::Decimal(precision, scale) => {
            (own.precision, own.scale) = (Some(precision), Some(scale));
            Kind::Decimal
        }
        HiveType::Array(element) => {
            inner.push(&**element);
            Kind::List
        }
        HiveType::Map(keys, values) => {
            inner.extend([&**keys, values]);
            Kind::Map
        }
        HiveType::Struct(columns) => {
            (own.field_names, inner) = columns.iter().map(|(name, ty)| (name.clone(), ty)).unzip();
            Kind::Struct
        }
    }));
    own.subtypes = inner.into_iter().map(|ty| add_type(ty, types)).collect();
    types[number] = own;
    number as u32
}

impl Storer for OrcStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.compression = match target.codec_of_blocks(self.chosen_codec, "orc.compress", Codec::Deflate)? {
            Codec::Plain => CompressionKind::None,
            Codec::Gzip | Codec::Deflate => CompressionKind::Zlib,
            Codec::Zstd => CompressionKind::Zstd,
            Codec::Snappy => CompressionKind::Snappy,
            Codec::Lz4 => CompressionKind::Lz4,
            Codec::Bzip2 => bail!("ORC has no bzip2; it has zlib, snappy, zstd and lz4"),
        };
        self.zone = target.zone;
        Ok(Framing { block_bytes: self.stripe_bytes.min(4 * BLOCK_BYTES), writes_files: true, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows: Column = Data::Tuple(conform_rows(rows, &HiveType::schema_of(&self.columns), self.zone)?).into();
        let Stripe { streams, statistics, .. } = Stripe::of(&rows, &HiveType::Struct(self.columns.clone()), self.zone)?;
        let (out, mut footer) = (&mut out.buffer, proto::StripeFooter::default());
        out.extend(MAGIC.bytes());
        for (column, kind, bytes) in streams {
            let length = Some(self.write_chunks(&bytes, out)?);
            footer.streams.push(proto::Stream { kind: Some(kind.into()), column: Some(column), length });
        }
        let direct =
            proto::ColumnEncoding { kind: Some(proto::column_encoding::Kind::Direct.into()), ..Default::default() };
        (footer.columns, footer.writer_timezone) = (vec![direct; statistics.len()], Some("UTC".to_owned()));
        let data_len = (out.len() - MAGIC.len()) as u64;
        let stripe = stripe_at(
            MAGIC.len() as u64,
            data_len,
            self.write_chunks(&footer.encode_to_vec(), out)?,
            rows.len() as u64,
        );
        let tail = self.tail(vec![stripe], statistics, out.len() as u64)?;
        out.extend(tail);
        Ok(())
    }

    /// Stripes are copied as they are.
    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        let (mut stripes, mut totals, mut len) =
            (Vec::new(), Vec::<proto::ColumnStatistics>::new(), MAGIC.len() as u64);
        out.write_all(MAGIC.as_bytes())?;
        for file in files {
            let mut file = file?;
            let footer = orc_rust::reader::metadata::read_metadata(&mut file).context(DAMAGED)?;
            for stripe in footer.stripe_metadatas() {
                let size = stripe.data_length() + stripe.footer_length();
                out.write_all(&file[stripe.offset() as usize..][..size as usize])?;
                stripes.push(stripe_at(len, stripe.data_length(), stripe.footer_length(), stripe.number_of_rows()));
                len += size;
            }
            totals.resize(footer.column_file_statistics().len(), proto::ColumnStatistics::default());
            for (total, own) in totals.iter_mut().zip(footer.column_file_statistics()) {
                total.number_of_values = Some(total.number_of_values() + own.number_of_values());
                total.has_null = Some(total.has_null() || own.has_null());
            }
        }
        Ok(out.write_all(&self.tail(stripes, totals, len)?)?)
    }
}
