//! Makes a column chunk of a text column's pages, with its statistics and its page index.

use anyhow::{Result, bail};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType, Type as PhysicalType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::text_pages::{DataPage, PageEncoder};
use crate::batch::Column;
use crate::storage::Codec;
use crate::storage::binary::string_bounds::{lower_bound, upper_bound};

/// A longer string has a bound of about this length in its place.
const MAX_BOUND_BYTES: usize = 64;

/// Returns the chunk's bytes, and what a footer says of a chunk that starts the file.
pub fn encode(
    column: &Column,
    description: ColumnDescPtr,
    properties: &WriterProperties,
) -> Result<(Bytes, ColumnCloseResult)> {
    let compression = properties.compression(description.path());
    let uses_dictionary = properties.dictionary_enabled(description.path());
    let strings = column.strings();
    let mut encoder = PageEncoder::new(column, &strings, properties.data_page_row_count_limit(), uses_dictionary);

    // The dictionary comes first, and is known last.
    let mut pages = Vec::new();
    let mut stored = Vec::new();
    while let Some(mut page) = encoder.next_page()? {
        stored.push(compressed_data_page(&mut page, compression)?);
        pages.push(page);
    }
    if let Some((entry_count, bytes)) = encoder.dictionary_page()? {
        let buf = compress(&bytes, compression)?;
        let page =
            Page::DictionaryPage { buf, num_values: entry_count as u32, encoding: Encoding::PLAIN, is_sorted: false };
        stored.insert(0, CompressedPage::new(page, bytes.len()));
    }

    let has_dictionary = stored.len() > pages.len();
    let encodings = encoding_counts(&stored);
    let mut sink = TrackedWrite::new(Vec::with_capacity(stored.iter().map(CompressedPage::memory_usage).sum()));
    let mut writer = SerializedPageWriter::new(&mut sink);
    let written = stored.into_iter().map(|page| writer.write_page(page)).collect::<Result<Vec<_>, _>>()?;
    let bytes = sink.into_inner()?;

    let data_pages = &written[usize::from(has_dictionary)..];
    let mut places = OffsetIndexBuilder::new();
    for (page, place) in pages.iter().zip(data_pages) {
        places.append_row_count(page.row_count as i64);
        places.append_offset_and_size(place.offset as i64, place.compressed_size as i32);
        places.append_unencoded_byte_array_data_bytes(Some(page.text_bytes as i64));
    }

    let metadata = ColumnChunkMetaData::builder(description)
        .set_compression(compression)
        .set_encodings(encodings.iter().map(|own| own.encoding).chain([Encoding::RLE]).collect())
        .set_page_encoding_stats(encodings)
        .set_num_values(column.len() as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(written.iter().map(|page| page.uncompressed_size as i64).sum())
        .set_unencoded_byte_array_data_bytes(Some(pages.iter().map(|page| page.text_bytes as i64).sum()))
        .set_dictionary_page_offset(has_dictionary.then_some(0))
        .set_data_page_offset(data_pages.first().map_or(0, |page| page.offset as i64))
        .set_statistics(statistics(&pages));

    let chunk = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: column.len() as u64,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: Some(page_bounds(&pages).build()?),
        offset_index: Some(places.build()),
    };
    Ok((bytes.into(), chunk))
}

/// Takes the page's bytes.
fn compressed_data_page(page: &mut DataPage, compression: Compression) -> Result<CompressedPage> {
    let bytes = std::mem::take(&mut page.bytes);
    let compressed = Page::DataPage {
        buf: compress(&bytes, compression)?,
        num_values: page.row_count as u32,
        encoding: page.encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(compressed, bytes.len()))
}

fn compress(bytes: &[u8], compression: Compression) -> Result<Bytes> {
    Ok(Bytes::from(match compression {
        Compression::UNCOMPRESSED => bytes.to_vec(),
        Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(bytes)?,
        Compression::GZIP(_) => Codec::Gzip.compress(bytes)?,
        Compression::ZSTD(level) => zstd::bulk::compress(bytes, level.compression_level())?,
        Compression::LZ4_RAW => lz4_flex::block::compress(bytes),
        other => bail!("pig does not write {other}"),
    }))
}

/// How many pages there are of each type and encoding. A reader learns from it whether all use the dictionary.
fn encoding_counts(pages: &[CompressedPage]) -> Vec<PageEncodingStats> {
    let kinds = [
        (PageType::DICTIONARY_PAGE, Encoding::PLAIN),
        (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY),
        (PageType::DATA_PAGE, Encoding::PLAIN),
    ];
    let count_of = |(page_type, encoding)| {
        let count = pages.iter().filter(|page| page.page_type() == page_type && page.encoding() == encoding).count();
        (count > 0).then_some(PageEncodingStats { page_type, encoding, count: count as i32 })
    };
    kinds.into_iter().filter_map(count_of).collect()
}

fn statistics(pages: &[DataPage]) -> Statistics {
    let extremes = || pages.iter().flat_map(|page| page.min_and_max).flatten();
    let min = extremes().min().map(|min| lower_bound(min, MAX_BOUND_BYTES));
    let max = extremes().max().map(|max| upper_bound(max, MAX_BOUND_BYTES));
    let null_count = pages.iter().map(|page| page.null_count as u64).sum();

    let [is_min_exact, is_max_exact] = [&min, &max].map(|bound| bound.as_ref().is_some_and(|bound| bound.is_exact));
    let [min, max] = [min, max].map(|bound| bound.map(|bound| bound.text.into_bytes().into()));
    let statistics = ValueStatistics::new(min, max, None, Some(null_count), false);
    Statistics::ByteArray(statistics.with_min_is_exact(is_min_exact).with_max_is_exact(is_max_exact))
}

fn page_bounds(pages: &[DataPage]) -> ColumnIndexBuilder {
    let mut index = ColumnIndexBuilder::new(PhysicalType::BYTE_ARRAY);

    for page in pages {
        let [min, max] = page.min_and_max.unwrap_or_default();
        let [min, max] = [lower_bound(min, MAX_BOUND_BYTES), upper_bound(max, MAX_BOUND_BYTES)];
        index.append(page.min_and_max.is_none(), min.text.into(), max.text.into(), page.null_count as i64);
    }
    index
}
