//! Writing Parquet files. Each block of rows becomes a whole file, and a part's files are then joined.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use arrow_schema::Field;
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader};
use parquet::file::properties::{
    DEFAULT_DATA_PAGE_ROW_COUNT_LIMIT, DEFAULT_MAX_ROW_GROUP_ROW_COUNT, DEFAULT_WRITE_BATCH_SIZE, WriterProperties,
};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::ColumnDescPtr;

use super::bloom_filters::{self, BloomFilter};
use super::text_chunk;
use crate::batch::{Batch, Column, KeyTable};
use crate::storage::binary::arrow_files::BATCH_ROWS;
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::layout::{self, BLOCK_BYTES, Settings, TableProperties};
use crate::storage::binary::to_arrow::Table;
use crate::storage::column_type::{Columns, columns_of, parse_columns, plain_columns};
use crate::storage::conform::{conform_rows, in_field};
use crate::storage::{Codec, Framing, PartWriter, Storer, Target};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

const PAGE_ROWS_KEY: &str = "parquet.page.row.count.limit";

/// A dictionary of the library's that outgrows this costs more time than it saves room.
const MAX_DICTIONARY_BYTES: usize = 256 << 10;
/// This many of a block's first rows decide which columns get a dictionary.
const SAMPLE_ROWS: usize = 2048;
/// Values that seldom repeat are not worth a dictionary.
const MAX_DISTINCT_IN_SAMPLE: usize = SAMPLE_ROWS * 3 / 4;

pub struct ParquetStorer {
    table: Table,
    /// What a table asks for, over the session's settings.
    chosen_codec: Option<Codec>,
    properties: TableProperties,
    compression: Compression,
    page_rows: usize,
    bloom_filters: Vec<BloomFilter>,
}

impl ParquetStorer {
    pub fn new(arguments: &[String], schema: Option<&Schema>) -> Result<ParquetStorer> {
        let columns = match arguments {
            [] => plain_columns(columns_of(schema)?, &str::is_empty),
            [text] => parse_columns(text)?,
            _ => bail!("ParquetStorer takes only the columns, such as 'id int, price decimal(9,2)'"),
        };

        let width = schema.map_or(columns.len(), |schema| schema.len());
        ensure!(width == columns.len(), "the relation has {width} fields, but the file is to have {}", columns.len());
        Ok(ParquetStorer::of_columns(columns, None, TableProperties::new()))
    }

    pub fn of_columns(columns: Columns, chosen_codec: Option<Codec>, properties: TableProperties) -> ParquetStorer {
        let table = Table { columns, zone: Zone::UTC };
        ParquetStorer {
            table,
            chosen_codec,
            properties,
            compression: Compression::SNAPPY,
            page_rows: DEFAULT_DATA_PAGE_ROW_COUNT_LIMIT,
            bloom_filters: Vec::new(),
        }
    }

    /// A writer whose encodings suit the rows.
    fn writer<W: Write + Send>(&self, out: W, rows: &Batch) -> Result<ArrowWriter<W>> {
        let mut properties = WriterProperties::builder()
            .set_compression(self.compression)
            .set_data_page_row_count_limit(self.page_rows)
            .set_write_batch_size(self.page_rows.min(DEFAULT_WRITE_BATCH_SIZE))
            .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);

        for filter in &self.bloom_filters {
            properties = filter.add_to(properties, rows.len().min(DEFAULT_MAX_ROW_GROUP_ROW_COUNT));
        }

        let sample = rows.slice(0..rows.len().min(SAMPLE_ROWS));
        for (column, (name, _)) in sample.columns().iter().zip(&self.table.columns) {
            if distinct_count(column) > MAX_DISTINCT_IN_SAMPLE {
                properties = properties.set_column_dictionary_enabled(name.as_str().into(), false);
            }
        }

        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        Ok(ArrowWriter::try_new_with_options(out, self.table.schema(), options)?)
    }

    /// `leaves` has the library's writer for each simple type in the file. Text needs one only for a Bloom filter.
    fn write_row_group<W: Write + Send>(
        &self,
        rows: &Batch,
        mut leaves: Vec<ArrowColumnWriter>,
        file: &mut SerializedFileWriter<W>,
    ) -> Result<()> {
        let arrow_schema = self.table.schema();
        let schema = file.schema_descr().clone();
        let properties = file.properties().clone();
        let mut group = file.next_row_group()?;

        let mut first_leaf = 0;
        for (index, (name, ty)) in self.table.columns.iter().enumerate() {
            let later_leaves = first_leaf..schema.num_columns();
            let leaf_count = later_leaves.take_while(|&leaf| schema.get_column_root_idx(leaf) == index).count();
            let own_leaves = leaves.drain(..leaf_count).collect();

            let column = rows.field(index);
            let outcome =
                if is_text(ty) && properties.bloom_filter_properties(schema.column(first_leaf).path()).is_none() {
                    write_text(&column, schema.column(first_leaf), &properties, &mut group)
                } else {
                    self.write_with_library(&column, ty, arrow_schema.field(index), own_leaves, &mut group)
                };
            outcome.with_context(|| in_field(name, index))?;
            first_leaf += leaf_count;
        }

        group.close()?;
        Ok(())
    }

    /// `leaves` has a writer for each simple type within the field.
    fn write_with_library<W: Write + Send>(
        &self,
        column: &Column,
        ty: &HiveType,
        field: &Field,
        mut leaves: Vec<ArrowColumnWriter>,
        group: &mut SerializedRowGroupWriter<W>,
    ) -> Result<()> {
        for start in (0..column.len()).step_by(BATCH_ROWS) {
            let array = self.table.array(&column.slice(start..column.len().min(start + BATCH_ROWS)), ty)?;
            for (leaf, values) in leaves.iter_mut().zip(compute_leaves(field, &array)?) {
                leaf.write(&values)?;
            }
        }

        for leaf in leaves {
            leaf.close()?.append_to_row_group(group)?;
        }
        Ok(())
    }
}

fn is_text(ty: &HiveType) -> bool {
    matches!(ty, HiveType::String | HiveType::Varchar(_) | HiveType::Char(_))
}

fn write_text<W: Write + Send>(
    column: &Column,
    leaf: ColumnDescPtr,
    properties: &WriterProperties,
    group: &mut SerializedRowGroupWriter<W>,
) -> Result<()> {
    let (bytes, chunk) = text_chunk::encode(column, leaf, properties)?;
    Ok(group.append_column(&bytes, chunk)?)
}

fn distinct_count(column: &Column) -> usize {
    let mut keys = KeyTable::with_capacity(column.len());
    let (_, first_rows) = keys.insert(column.len(), std::slice::from_ref(column));
    first_rows.len()
}

impl Storer for ParquetStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.compression = match target.codec_of_blocks(self.chosen_codec, "parquet.compression", Codec::Snappy)? {
            Codec::Plain => Compression::UNCOMPRESSED,
            Codec::Gzip | Codec::Deflate => Compression::GZIP(Default::default()),
            Codec::Zstd => Compression::ZSTD(Default::default()),
            Codec::Snappy => Compression::SNAPPY,
            Codec::Lz4 => Compression::LZ4_RAW,
            Codec::Bzip2 => bail!("Parquet has no bzip2; it has snappy, gzip, zstd and lz4"),
        };
        self.table.zone = target.zone;

        let settings = Settings { table: &self.properties, session: &target.places.config };
        let schema = ArrowSchemaConverter::new().convert(&self.table.schema())?;
        self.bloom_filters = bloom_filters::chosen(&schema, &settings)?;
        self.page_rows = settings.count(PAGE_ROWS_KEY, 1)?.unwrap_or(self.page_rows);

        let block_bytes = layout::block_bytes(BLOCK_BYTES, target);
        Ok(Framing { suffix: ".parquet", block_bytes, writes_files: true, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = conform_rows(rows, &HiveType::schema_of(&self.table.columns), self.table.zone)?;
        let (mut file, encoders) = self.writer(&mut out.buffer, &rows)?.into_serialized_writer()?;

        for (number, rows) in rows.chunks(DEFAULT_MAX_ROW_GROUP_ROW_COUNT).enumerate() {
            self.write_row_group(&rows, encoders.create_column_writers(number)?, &mut file)?;
        }

        file.close()?;
        Ok(())
    }

    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        let no_rows = Batch::new(0, Vec::new());
        let (mut writer, _) = self.writer(out, &no_rows)?.into_serialized_writer()?;

        for file in files {
            let file = file?;
            // The pages' encodings are read in full, so that the new footer has them too.
            let options = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
            let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
            let metadata =
                reader.with_page_index_policy(PageIndexPolicy::Optional).parse_and_finish(&file).context(DAMAGED)?;

            for group in 0..metadata.num_row_groups() {
                copy_row_group(&file, &metadata, group, &mut writer)?;
            }
        }

        writer.close()?;
        Ok(())
    }
}

/// Copies the group's bytes without decoding them, and its indexes and Bloom filters.
fn copy_row_group<W: Write + Send>(
    file: &Bytes,
    metadata: &ParquetMetaData,
    number: usize,
    writer: &mut SerializedFileWriter<W>,
) -> Result<()> {
    let group = metadata.row_group(number);
    let mut copy = writer.next_row_group()?;

    for (leaf, chunk) in group.columns().iter().enumerate() {
        let written = ColumnCloseResult {
            bytes_written: chunk.compressed_size() as u64,
            rows_written: group.num_rows() as u64,
            metadata: chunk.clone(),
            bloom_filter: Sbbf::read_from_column_chunk(chunk, file)?,
            column_index: metadata.column_index().map(|groups| groups[number][leaf].clone()),
            offset_index: metadata.offset_index().map(|groups| groups[number][leaf].clone()),
        };
        copy.append_column(file, written)?;
    }

    copy.close()?;
    Ok(())
}
