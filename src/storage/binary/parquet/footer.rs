//! A Parquet file's footer: its fields, and where its row groups are.

use std::io;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_schema::{DataType, FieldRef, Fields, TimeUnit};
use bytes::Bytes;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::SchemaDescriptor;

use crate::storage::binary::arrow_files::guarded;
use crate::storage::binary::random_access::RandomAccess;

const MAGIC: &[u8] = b"PAR1";

pub struct Footer {
    pub metadata: Arc<ParquetMetaData>,
    pub fields: Fields,
}

impl Footer {
    pub fn read(access: &RandomAccess) -> Result<Footer> {
        guarded(|| Footer::parse(access)).map_err(|error| access.explain(error, MAGIC, "a Parquet"))
    }

    fn parse(access: &RandomAccess) -> Result<Footer> {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(access)?;
        let groups = metadata.row_groups();

        let row_counts = || groups.iter().map(RowGroupMetaData::num_rows);
        let total_rows = metadata.file_metadata().num_rows();
        ensure!(
            row_counts().all(|count| count >= 0) && row_counts().sum::<i64>() == total_rows,
            "its counts of rows differ"
        );
        ensure!(groups.iter().all(|group| start_of(group) < access.size), "a row group is not in the file");

        let fields = fields_of(metadata.file_metadata().schema_descr())?;
        Ok(Footer { metadata: Arc::new(metadata), fields })
    }
}

fn fields_of(schema: &SchemaDescriptor) -> Result<Fields> {
    let mut physical_types = schema.columns().iter().map(|leaf| leaf.physical_type());
    let mut int96_as_millis = |ty: &DataType| match physical_types.next() {
        // Hive's and Spark's INT96 is an instant, and as nanoseconds it would not reach the year 9999.
        Some(PhysicalType::INT96) => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
        _ => ty.clone(),
    };

    let arrow_schema = parquet_to_arrow_schema(schema, None)?;
    Ok(arrow_schema.fields().iter().map(|field| map_leaves(field, &mut int96_as_millis)).collect())
}

/// The same type, with `change` applied to each simple type in it, from first to last.
pub fn map_leaves(field: &FieldRef, change: &mut impl FnMut(&DataType) -> DataType) -> FieldRef {
    let ty = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| map_leaves(field, change)).collect()),
        DataType::List(element) => DataType::List(map_leaves(element, change)),
        DataType::Map(entries, is_sorted) => DataType::Map(map_leaves(entries, change), *is_sorted),
        leaf => change(leaf),
    };
    Arc::new((**field).clone().with_data_type(ty))
}

/// The offset of a row group's first page. The split that has this byte reads the group.
pub fn start_of(group: &RowGroupMetaData) -> u64 {
    let Some(chunk) = group.columns().first() else { return 0 };
    match chunk.dictionary_page_offset() {
        // Some writers give 0 where there is no dictionary.
        Some(offset) if offset > 0 => offset as u64,
        _ => chunk.data_page_offset() as u64,
    }
}

impl Length for RandomAccess {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for RandomAccess {
    type T = io::Cursor<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(self.reader_from(start)?)
    }

    fn get_bytes(&self, start: u64, len: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.bytes(start, len as u64)?)
    }
}
