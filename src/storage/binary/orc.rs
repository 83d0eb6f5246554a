//! OrcStorage.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use arrow_schema::{DataType, Fields};
use bytes::Bytes;
use orc_rust::compression::CompressionType;
use orc_rust::projection::ProjectionMask;
use orc_rust::reader::ChunkReader;
use orc_rust::{ArrowReaderBuilder, ArrowWriter, ArrowWriterBuilder};

use super::arrange::Matching;
use super::arrow_files::{self, BATCH_ROWS, BLOCK_BYTES, RandomAccess, Selection, guarded, map_leaves};
use super::container::DAMAGED;
use super::from_arrow;
use super::to_arrow::Table;
use crate::batch::Batch;
use crate::storage::column_type::{Columns, columns_of};
use crate::storage::conform::in_field;
use crate::storage::formats::unknown_option;
use crate::storage::splits::read_ranges;
use crate::storage::{
    Codec, Emit, Framing, InputFile, Loader, Location, PartWriter, Parts, Request, Split, Storer, Target,
};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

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

impl ChunkReader for RandomAccess {
    type T = io::Cursor<Bytes>;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, start: u64) -> io::Result<Self::T> {
        self.reader_from(start)
    }

    fn get_bytes(&self, start: u64, len: u64) -> io::Result<Bytes> {
        self.bytes(start, len)
    }
}

pub struct OrcLoader {
    /// A table's, in place of the first file's.
    pub schema: Option<Schema>,
}

/// A reader that has read the footer, and the file's fields.
fn open(file: &InputFile) -> Result<(ArrowReaderBuilder<RandomAccess>, Fields)> {
    let access = RandomAccess::open(file)?;
    let opened = guarded(|| {
        // The library does not look for the mark, so other bytes can pass for a footer of no rows.
        let tail = access.bytes(access.size.saturating_sub(256), access.size.min(256))?;
        ensure!(tail.len() > 4 && tail[..tail.len() - 1].ends_with(b"ORC"), "it does not end with a footer");
        let builder = ArrowReaderBuilder::try_new(access.clone())?;
        let (footer, fields) = (builder.file_metadata(), builder.schema().fields().clone());
        let stripes = footer.stripe_metadatas();
        ensure!(
            stripes.iter().map(|stripe| stripe.number_of_rows()).sum::<u64>() == footer.number_of_rows(),
            "its counts of rows differ"
        );
        ensure!(stripes.iter().all(|stripe| stripe.offset() < access.size), "a stripe is not in the file");
        Ok((builder, fields))
    });
    opened.map_err(|error| access.explain(error, b"ORC", "an ORC"))
}

impl OrcLoader {
    fn read(&self, file: &InputFile, range: Range<u64>, request: &Request, emit: Emit) -> Result<bool> {
        let (builder, fields) = open(file)?;
        let is_transactional = fields.len() == 6 && fields[0].name() == "operation" && fields[5].name() == "row";
        ensure!(
            !is_transactional || self.schema.is_none(),
            "it belongs to a transactional table, which cannot be read"
        );
        let selection =
            Selection::new(&fields, request, Matching { is_declared: self.schema.is_some(), by_position: false })?;
        let (root, stripes) = (builder.file_metadata().root_data_type(), builder.file_metadata().stripe_metadatas());
        let mask = ProjectionMask::roots(
            root,
            selection.used.iter().map(|&index| root.children()[index].data_type().column_index()),
        );
        let row_count = stripes
            .iter()
            .filter(|stripe| range.contains(&stripe.offset()))
            .map(|stripe| stripe.number_of_rows())
            .sum();
        // Only as a decimal does the library give every timestamp, whatever its year and its digits.
        let mut change =
            |ty: &DataType| if let DataType::Timestamp(..) = ty { DataType::Decimal128(38, 9) } else { ty.clone() };
        let read_as: Fields = selection.used.iter().map(|&index| map_leaves(&fields[index], &mut change)).collect();
        let builder = builder.with_projection(mask).with_schema(arrow_schema::Schema::new(read_as).into());
        let builder =
            builder.with_batch_size(BATCH_ROWS).with_file_byte_range(range.start as usize..range.end as usize);
        selection.emit(guarded(|| anyhow::Ok(builder.build()))?, row_count, emit)
    }
}

impl Loader for OrcLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        let Some(file) = location.files_so_far()?.into_iter().next().filter(|_| self.schema.is_none()) else {
            return Ok(self.schema.clone());
        };
        Ok(Some(from_arrow::pig_schema(&open(&file).with_context(|| file.cannot_read())?.1)))
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        arrow_files::splits(files, request, |file| {
            Ok(open(file)?.0.file_metadata().stripe_metadatas().iter().map(|stripe| stripe.offset()).collect())
        })
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        read_ranges(split, move |file, range, emit| self.read(file, range, request, emit))
    }
}

pub struct OrcStorer {
    table: Table,
    chosen_codec: Option<Codec>,
    compression: Option<CompressionType>,
    stripe_bytes: usize,
    buffer_bytes: usize,
}

impl OrcStorer {
    pub fn new(arguments: &[String], schema: Option<&Schema>) -> Result<OrcStorer> {
        let mut storer = OrcStorer::of_columns(columns_of(schema)?, None)?;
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
                "-b" => storer.buffer_bytes = size()?,
                // The others change how a file is laid out, and not what it holds.
                _ => {}
            }
        }
        Ok(storer)
    }

    pub fn of_columns(columns: Columns, chosen_codec: Option<Codec>) -> Result<OrcStorer> {
        for (index, (name, ty)) in columns.iter().enumerate() {
            if let HiveType::Decimal(..) | HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) = ty {
                bail!(
                    "ORC can be written only with flat columns and no decimals, and there is {} {}; cast or FLATTEN it, or store it as Parquet or Avro",
                    ty.to_pig().described(),
                    in_field(name, index)
                );
            }
        }
        let table = Table { columns, has_instants: false, zone: Zone::UTC };
        Ok(OrcStorer { table, chosen_codec, compression: None, stripe_bytes: BLOCK_BYTES, buffer_bytes: 256 << 10 })
    }

    fn writer<W: Write>(&self, out: W) -> Result<ArrowWriter<W>> {
        let mut builder = ArrowWriterBuilder::new(out, self.table.schema()).with_batch_size(BATCH_ROWS);
        if let Some(compression) = self.compression {
            builder = builder.with_compression(compression).with_compression_block_size(self.buffer_bytes);
        }
        Ok(builder.with_stripe_byte_size(self.stripe_bytes).try_build()?)
    }
}

impl Storer for OrcStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.compression = match target.codec_of_blocks(self.chosen_codec, "orc.compress", Codec::Deflate)? {
            Codec::Plain => None,
            Codec::Gzip | Codec::Deflate => Some(CompressionType::Zlib),
            Codec::Zstd => Some(CompressionType::Zstd),
            Codec::Snappy => Some(CompressionType::Snappy),
            Codec::Lz4 => Some(CompressionType::Lz4),
            Codec::Bzip2 => bail!("ORC has no bzip2; it has zlib, snappy, zstd and lz4"),
        };
        self.table.zone = target.zone;
        self.writer(io::sink())?;
        Ok(Framing { block_bytes: BLOCK_BYTES, writes_files: true, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let mut writer = self.writer(&mut out.buffer)?;
        rows.chunks(BATCH_ROWS).try_for_each(|rows| anyhow::Ok(writer.write(&self.table.record_batch(&rows)?)?))?;
        Ok(writer.close()?)
    }

    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        let mut writer = self.writer(out)?;
        for file in files {
            let reader = ArrowReaderBuilder::try_new(file?).context(DAMAGED)?.with_schema(self.table.schema());
            for batch in reader.with_batch_size(BATCH_ROWS).build() {
                writer.write(&batch?)?;
            }
        }
        Ok(writer.close()?)
    }
}
