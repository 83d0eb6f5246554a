//! Reading one row group of a Parquet file: which of its rows may match, and which of its bytes those need.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_schema::{DataType, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::basic::{Encoding, Type};
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder, ParquetMetaDataReader,
    RowGroupMetaData,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::{OffsetIndexMetaData, PageLocation};

use super::bounds::Leaf;
use super::footer::{Footer, map_leaves};
use crate::storage::binary::arrow_files::{BATCH_ROWS, Budget};
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::pruner::{Bounds, Pruner};
use crate::storage::binary::random_access::RandomAccess;

/// A batch has room for strings and lists of this many times their average size, since large ones may come together.
const ALLOWED_SKEW: usize = 8;

pub struct RowGroup<'a> {
    pub access: &'a RandomAccess,
    pub footer: &'a Footer,
    pub metadata: &'a RowGroupMetaData,
}

/// The rows of a group that are to be read.
pub enum Rows {
    None,
    All,
    /// With the places of each column's pages.
    Some(RowSelection, Vec<OffsetIndexMetaData>),
}

/// The columns that a predicate tests, by the numbers of their fields.
pub type TestedLeaves<'a> = BTreeMap<usize, Leaf<'a>>;

impl RowGroup<'_> {
    pub fn row_count(&self) -> usize {
        self.metadata.num_rows() as usize
    }

    /// Asks the statistics, the Bloom filters and the page indexes, from the cheapest to fetch.
    pub fn matching_rows(&self, pruner: &Pruner, leaves: &TestedLeaves) -> Result<Rows> {
        let bounds_of = |field| match leaves.get(&field) {
            Some(leaf) => leaf.chunk_bounds(self.metadata.column(leaf.number)),
            None => Bounds::Unknown,
        };
        if !pruner.may_match(bounds_of) {
            return Ok(Rows::None);
        }

        let filters = self.bloom_filters(pruner, leaves)?;
        let may_contain =
            |field, value: &_| filters.get(&field).is_none_or(|own| leaves[&field].may_contain(own, value));
        if !pruner.may_match_probing(bounds_of, may_contain) {
            return Ok(Rows::None);
        }

        let is_indexed = |leaf: &Leaf| self.metadata.column(leaf.number).column_index_offset().is_some();
        if leaves.values().any(is_indexed) { self.matching_pages(pruner, leaves) } else { Ok(Rows::All) }
    }

    fn bloom_filters(&self, pruner: &Pruner, leaves: &TestedLeaves) -> Result<BTreeMap<usize, Sbbf>> {
        let mut filters = BTreeMap::new();

        for field in pruner.probed_fields() {
            if let Some(leaf) = leaves.get(&field)
                && let Some(filter) = Sbbf::read_from_column_chunk(self.metadata.column(leaf.number), self.access)?
            {
                filters.insert(field, filter);
            }
        }
        Ok(filters)
    }

    fn matching_pages(&self, pruner: &Pruner, leaves: &TestedLeaves) -> Result<Rows> {
        let Some((indexes, places)) = self.page_indexes()? else { return Ok(Rows::All) };
        let pages_of = |leaf: &Leaf| &places[leaf.number].page_locations[..];

        // Each column has pages of its own, so the rows are cut wherever a tested column starts one.
        let mut cuts: Vec<usize> = leaves.values().flat_map(pages_of).map(first_row).collect();
        cuts.push(self.row_count());
        cuts.sort_unstable();
        cuts.dedup();

        let bounds_at = |row: usize, field: usize| {
            let Some(leaf) = leaves.get(&field) else { return Bounds::Unknown };
            let (index, pages) = (&indexes[leaf.number], pages_of(leaf));
            if matches!(index, ColumnIndexMetaData::NONE) || index.num_pages() != pages.len() as u64 {
                return Bounds::Unknown;
            }

            let page = pages.partition_point(|page| first_row(page) <= row) - 1;
            let end = pages.get(page + 1).map_or(self.row_count(), first_row);
            leaf.page_bounds(index, page, end - first_row(&pages[page]))
        };
        let stretches = cuts.windows(2).map(|pair| pair[0]..pair[1]);
        let matching = stretches.filter(|rows| pruner.may_match(|field| bounds_at(rows.start, field)));
        let selection = RowSelection::from_consecutive_ranges(matching, self.row_count());

        Ok(match selection.row_count() {
            0 => Rows::None,
            count if count == self.row_count() => Rows::All,
            _ => Rows::Some(selection, places),
        })
    }

    /// The bounds and the places of each column's pages, if the file has them.
    fn page_indexes(&self) -> Result<Option<(Vec<ColumnIndexMetaData>, Vec<OffsetIndexMetaData>)>> {
        // The two kinds are read apart, since the indexes of all the other groups lie between them.
        let read = |bounds, places| -> Result<ParquetMetaDataBuilder> {
            let reader = ParquetMetaDataReader::new_with_metadata(self.as_only_group().build());
            let mut reader = reader.with_column_index_policy(bounds).with_offset_index_policy(places);
            reader.read_page_indexes(self.access)?;
            Ok(reader.finish()?.into_builder())
        };
        let indexes = read(PageIndexPolicy::Optional, PageIndexPolicy::Skip)?.take_column_index();
        let places = read(PageIndexPolicy::Skip, PageIndexPolicy::Optional)?.take_offset_index();

        let Some(indexes) = indexes.and_then(|mut groups| groups.pop()) else { return Ok(None) };
        let Some(places) = places.and_then(|mut groups| groups.pop()) else { return Ok(None) };
        if places.len() != self.metadata.num_columns() || places.iter().any(|own| own.page_locations.is_empty()) {
            return Ok(None);
        }

        for pages in places.iter().map(|own| &own.page_locations) {
            let starts = || pages.iter().map(first_row);
            let is_sound = starts().next() == Some(0) && starts().chain([self.row_count()]).is_sorted();
            ensure!(is_sound, DAMAGED);
        }
        Ok(Some((indexes, places)))
    }

    /// The footer that the file would have with no other group.
    fn as_only_group(&self) -> ParquetMetaDataBuilder {
        ParquetMetaDataBuilder::new(self.footer.metadata.file_metadata().clone()).add_row_group(self.metadata.clone())
    }

    /// A reader of the columns that `mask` includes. Their pages are fetched now if they fit in the budget, and
    /// otherwise one at a time.
    pub fn open(&self, mask: &ProjectionMask, rows: Rows, budget: Budget) -> Result<ParquetRecordBatchReader> {
        let leaves: Vec<usize> = (0..self.metadata.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).collect();

        let ranges: Vec<Range<u64>> = leaves.iter().flat_map(|&leaf| self.needed_bytes(leaf, &rows)).collect();
        let total_bytes: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let access = self.access.holding(if total_bytes <= budget.fetch_bytes as u64 { ranges } else { Vec::new() })?;

        let (selection, places) = match rows {
            Rows::Some(selection, places) => (Some(selection), Some(vec![places])),
            _ => (None, None),
        };
        let metadata: ParquetMetaData = self.as_only_group().set_offset_index(places).build();
        let schema = arrow_schema::Schema::new(with_dictionaries(&self.footer.fields, self.metadata));
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        let metadata = ArrowReaderMetadata::try_new(Arc::new(metadata), options)?;

        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(access, metadata)
            .with_projection(mask.clone())
            .with_batch_size(self.batch_rows(&leaves, budget));
        if let Some(selection) = selection {
            // The other policy decodes the pages between those that are selected.
            builder = builder.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        Ok(builder.build()?)
    }

    fn needed_bytes(&self, leaf: usize, rows: &Rows) -> Vec<Range<u64>> {
        let (start, len) = self.metadata.column(leaf).byte_range();
        let whole = start..start + len;
        let Rows::Some(selection, places) = rows else { return vec![whole] };

        let pages = &places[leaf].page_locations;
        let dictionary = start..start.max(pages[0].offset as u64);
        let mut ranges = selection.scan_ranges(pages);
        ranges.push(dictionary);
        ranges
    }

    /// As many rows as a batch has room for, by the sizes of the group's columns.
    fn batch_rows(&self, leaves: &[usize], budget: Budget) -> usize {
        let decoded_bytes = |chunk: &ColumnChunkMetaData| {
            // Strings that are read as a dictionary's entries are not copied.
            let strings = chunk.unencoded_byte_array_data_bytes().filter(|_| !is_all_dictionary_encoded(chunk));
            let values = chunk.num_values().saturating_mul(size_of::<i64>() as i64);
            let bytes = chunk.uncompressed_size().max(strings.unwrap_or(0)).max(values).max(0) as usize;

            let can_vary = chunk.column_type() == Type::BYTE_ARRAY || chunk.column_descr().max_rep_level() > 0;
            if can_vary { bytes.saturating_mul(ALLOWED_SKEW) } else { bytes }
        };
        let total = leaves.iter().map(|&leaf| decoded_bytes(self.metadata.column(leaf))).fold(0, usize::saturating_add);

        let row_bytes = total / self.row_count().max(1);
        (budget.batch_bytes / row_bytes.max(1)).clamp(1, BATCH_ROWS)
    }
}

fn first_row(page: &PageLocation) -> usize {
    page.first_row_index as usize
}

/// Asks for strings that are all in a dictionary as its entries, so that they are not copied.
fn with_dictionaries(fields: &Fields, group: &RowGroupMetaData) -> Fields {
    let mut chunks = group.columns().iter();
    let mut as_dictionary = |ty: &DataType| {
        let is_in_dictionary = chunks.next().is_some_and(is_all_dictionary_encoded);
        match ty {
            DataType::Utf8 | DataType::Binary if is_in_dictionary => {
                DataType::Dictionary(DataType::Int32.into(), ty.clone().into())
            }
            _ => ty.clone(),
        }
    };

    fields.iter().map(|field| map_leaves(field, &mut as_dictionary)).collect()
}

fn is_all_dictionary_encoded(chunk: &ColumnChunkMetaData) -> bool {
    let Some(encodings) = chunk.page_encoding_stats_mask() else { return false };
    encodings.is_only(Encoding::RLE_DICTIONARY) || encodings.is_only(Encoding::PLAIN_DICTIONARY)
}
