//! Compresses a stripe's streams, and puts its indexes before them and its footer after.

use anyhow::Result;
use orc_rust::proto::stream::Kind;
use orc_rust::proto::{
    self, BloomFilterIndex, ColumnEncoding, RowIndex, RowIndexEntry, StripeFooter, StripeInformation, column_encoding,
};
use prost::Message;

use super::stripe::EncodedColumn;
use crate::storage::binary::orc::chunks::Compression;

/// Says that Bloom filters hash strings as UTF-8, and timestamps in UTC.
const BLOOM_ENCODING: u32 = 1;

/// Streams that lie end to end, and their entries for the footer.
#[derive(Default)]
struct Section {
    bytes: Vec<u8>,
    streams: Vec<proto::Stream>,
}

impl Section {
    /// Returns where in the stream each of its chunks starts.
    fn add(&mut self, column: usize, kind: Kind, bytes: &[u8], compression: Compression) -> Result<Vec<u64>> {
        let chunk_starts = compression.write_chunks(bytes, &mut self.bytes)?;

        let length = chunk_starts.last().copied();
        self.streams.push(proto::Stream { kind: Some(kind.into()), column: Some(column as u32), length });
        Ok(chunk_starts)
    }
}

/// Appends the stripe to `out`, and returns the lengths of its parts.
pub fn write_stripe(
    columns: Vec<EncodedColumn>,
    has_indexes: bool,
    compression: Compression,
    out: &mut Vec<u8>,
) -> Result<StripeInformation> {
    let mut indexes = Section::default();
    let mut data = Section::default();
    let mut footer = StripeFooter { writer_timezone: Some("UTC".to_owned()), ..StripeFooter::default() };

    for (number, column) in columns.into_iter().enumerate() {
        let entry_of = |statistics| RowIndexEntry { positions: Vec::new(), statistics: Some(statistics) };
        let mut index = RowIndex { entry: column.statistics.into_iter().map(entry_of).collect() };

        for stream in column.streams {
            let chunk_starts = data.add(number, stream.kind, &stream.bytes, compression)?;
            for (entry, (offset, to_skip)) in index.entry.iter_mut().zip(stream.starts) {
                entry.positions.extend(compression.positions(offset, &chunk_starts));
                entry.positions.extend(to_skip);
            }
        }

        let has_filters = !column.bloom_filters.is_empty();
        if has_indexes {
            indexes.add(number, Kind::RowIndex, &index.encode_to_vec(), compression)?;
        }
        if has_filters {
            let filters = BloomFilterIndex { bloom_filter: column.bloom_filters };
            indexes.add(number, Kind::BloomFilterUtf8, &filters.encode_to_vec(), compression)?;
        }

        footer.columns.push(ColumnEncoding {
            kind: Some(column_encoding::Kind::Direct.into()),
            dictionary_size: None,
            bloom_encoding: has_filters.then_some(BLOOM_ENCODING),
        });
    }

    out.extend_from_slice(&indexes.bytes);
    out.extend_from_slice(&data.bytes);
    footer.streams = [indexes.streams, data.streams].concat();

    Ok(StripeInformation {
        index_length: Some(indexes.bytes.len() as u64),
        data_length: Some(data.bytes.len() as u64),
        footer_length: Some(compression.write(&footer.encode_to_vec(), out)?),
        ..StripeInformation::default()
    })
}
