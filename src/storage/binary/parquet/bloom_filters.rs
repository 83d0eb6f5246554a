//! Which columns of a Parquet file get Bloom filters, and how large those are. The settings are parquet-java's.

use anyhow::Result;
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use crate::storage::binary::layout::Settings;

const ENABLED_KEY: &str = "parquet.bloom.filter.enabled";
const DISTINCT_KEY: &str = "parquet.bloom.filter.expected.ndv";
const FALSE_POSITIVES_KEY: &str = "parquet.bloom.filter.fpp";
const MAX_BYTES_KEY: &str = "parquet.bloom.filter.max.bytes";

const DEFAULT_MAX_BYTES: usize = 1 << 20;
/// A filter is made of blocks of this size. A value sets one bit in each of a block's words.
const BLOCK_BYTES: u32 = 32;
const WORDS_PER_BLOCK: f64 = 8.0;

pub struct BloomFilter {
    pub column: ColumnPath,
    /// The number of distinct values in a row group, if the settings tell.
    distinct_count: Option<usize>,
    false_positives: f64,
    max_bytes: usize,
}

/// The filters that the settings ask for. A key that ends in `#column` is for that column alone.
pub fn chosen(schema: &SchemaDescriptor, settings: &Settings) -> Result<Vec<BloomFilter>> {
    let is_default = settings.flag(ENABLED_KEY)?.unwrap_or(false);
    let max_bytes = settings.count(MAX_BYTES_KEY, BLOCK_BYTES)?.unwrap_or(DEFAULT_MAX_BYTES);

    let mut filters = Vec::new();
    for column in schema.columns().iter().map(|column| column.path()) {
        let own = |key: &str| format!("{key}#{}", column.string());
        let distinct_count = settings.count(&own(DISTINCT_KEY), 1)?;
        let false_positives = settings.false_positives(&[&own(FALSE_POSITIVES_KEY), FALSE_POSITIVES_KEY])?;

        if settings.flag(&own(ENABLED_KEY))?.unwrap_or(is_default || distinct_count.is_some()) {
            filters.push(BloomFilter { column: column.clone(), distinct_count, false_positives, max_bytes });
        }
    }
    Ok(filters)
}

impl BloomFilter {
    /// Asks for the filter in a group of this many rows. The library shrinks it if it gets fewer values.
    pub fn add_to(&self, properties: WriterPropertiesBuilder, row_count: usize) -> WriterPropertiesBuilder {
        // A filter's size is a power of two.
        let max_bits = (8_usize << self.max_bytes.ilog2()) as f64;
        let bits_per_value = -WORDS_PER_BLOCK / (1.0 - self.false_positives.powf(1.0 / WORDS_PER_BLOCK)).ln();
        let capacity = self.distinct_count.unwrap_or(row_count).min((max_bits / bits_per_value) as usize);

        properties
            .set_column_bloom_filter_fpp(self.column.clone(), self.false_positives)
            .set_column_bloom_filter_max_ndv(self.column.clone(), capacity.max(1) as u64)
    }
}
