//! One stripe of an ORC file: where its streams are, and what its indexes say.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use orc_rust::proto::stream::Kind;
use orc_rust::proto::{BloomFilterIndex, ColumnEncoding, RowIndex, StripeFooter, StripeInformation};
use prost::Message;

use super::bounds::{self, Clocks};
use super::stream::Stream;
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::orc::chunks;
use crate::storage::binary::orc::footer::Footer;
use crate::storage::binary::pruner::Pruner;
use crate::storage::binary::random_access::RandomAccess;
use crate::types::Zone;

pub struct Stripe<'a> {
    file: &'a RandomAccess,
    pub footer: &'a Footer,
    pub row_count: u64,
    own_footer: StripeFooter,
    /// The bytes of the file that each column's streams take.
    places: HashMap<(u32, Kind), Range<u64>>,
    /// The least that a stream asks of the file at once.
    fetch_bytes: u64,
}

impl<'a> Stripe<'a> {
    pub fn open(
        file: &'a RandomAccess,
        footer: &'a Footer,
        place: &StripeInformation,
        fetch_bytes: u64,
    ) -> Result<Stripe<'a>> {
        let footer_start = place.offset().saturating_add(place.index_length()).saturating_add(place.data_length());
        let own_footer: StripeFooter = read_message(file, footer, footer_start, place.footer_length())?;

        let mut places = HashMap::new();
        let mut start = place.offset();
        for stream in &own_footer.streams {
            let end = start.saturating_add(stream.length());
            ensure!(end <= footer_start, DAMAGED);

            if let Ok(kind) = Kind::try_from(stream.kind.unwrap_or_default()) {
                places.insert((stream.column(), kind), start..end);
            }
            start = end;
        }

        Ok(Stripe { file, footer, row_count: place.number_of_rows(), own_footer, places, fetch_bytes })
    }

    pub fn has_stream(&self, column: u32, kind: Kind) -> bool {
        self.places.contains_key(&(column, kind))
    }

    /// A writer may leave out a stream that is empty.
    pub fn stream(&self, column: u32, kind: Kind) -> Stream {
        let range = self.places.get(&(column, kind)).cloned().unwrap_or_default();
        Stream::new(self.file.clone(), range, self.footer.compression(), self.fetch_bytes)
    }

    pub fn encoding(&self, column: u32) -> Result<&ColumnEncoding> {
        self.own_footer.columns.get(column as usize).context(DAMAGED)
    }

    pub fn writer_zone(&self) -> Result<Zone> {
        let name = self.own_footer.writer_timezone();
        // Java names a fixed offset as in `GMT+08:00`.
        match name.strip_prefix("GMT").filter(|offset| !offset.starts_with('0')).unwrap_or(name) {
            "" => Ok(Zone::UTC),
            id => Zone::parse(id.as_bytes()).with_context(|| format!("its time zone, `{name}`, is unknown")),
        }
    }

    /// The number of rows in each group but the last.
    pub fn group_rows(&self) -> u64 {
        self.footer.contents.row_index_stride().into()
    }

    /// A column's index, if it has an entry for each group of rows.
    pub fn row_index(&self, column: u32) -> Result<Option<RowIndex>> {
        let index: Option<RowIndex> = self.index_stream(column, Kind::RowIndex)?;
        Ok(index.filter(|index| self.is_group_count(index.entry.len())))
    }

    fn bloom_filters(&self, column: u32) -> Result<Option<BloomFilterIndex>> {
        // The older kind of filter hashes strings in whatever encoding its writer had.
        let index: Option<BloomFilterIndex> = self.index_stream(column, Kind::BloomFilterUtf8)?;
        Ok(index.filter(|index| self.is_group_count(index.bloom_filter.len())))
    }

    fn is_group_count(&self, count: usize) -> bool {
        self.group_rows() > 0 && self.row_count.div_ceil(self.group_rows()) == count as u64
    }

    fn index_stream<T: Message + Default>(&self, column: u32, kind: Kind) -> Result<Option<T>> {
        let Some(range) = self.places.get(&(column, kind)) else { return Ok(None) };
        read_message(self.file, self.footer, range.start, range.end - range.start).map(Some)
    }

    /// The stretches of whole groups whose rows may match. `None` if the stripe has no index that could tell.
    pub fn matching_rows(&self, pruner: &Pruner) -> Result<Option<Vec<Range<u64>>>> {
        let mut indexes = HashMap::new();
        for field in pruner.tested_fields() {
            indexes.extend(self.row_index(self.footer.column_of(field))?.map(|index| (field, index.entry)));
        }
        let Some(group_count) = indexes.values().next().map(Vec::len) else { return Ok(None) };

        let clocks = if self.writer_zone().is_ok_and(|zone| zone == Zone::UTC) { Clocks::Utc } else { Clocks::Unknown };
        let bounds_in = |group: usize, field: usize| {
            let statistics = indexes.get(&field).and_then(|entries| entries[group].statistics.as_ref());
            bounds::bounds(self.footer, field, statistics, clocks)
        };
        let mut groups: Vec<usize> = (0..group_count).collect();
        groups.retain(|&group| pruner.may_match(|field| bounds_in(group, field)));

        let mut filters = HashMap::new();
        for field in pruner.probed_fields() {
            if !groups.is_empty() && bounds::has_sound_filters(self.footer, field) {
                filters.extend(self.bloom_filters(self.footer.column_of(field))?.map(|own| (field, own.bloom_filter)));
            }
        }
        groups.retain(|&group| {
            let may_contain = |field, value: &_| {
                filters.get(&field).is_none_or(|own| bounds::may_contain(self.footer, field, &own[group], value))
            };
            pruner.may_match_probing(|field| bounds_in(group, field), may_contain)
        });

        let first_row = |group: usize| self.row_count.min(group as u64 * self.group_rows());
        let neighbours = groups.chunk_by(|&group, &next| group + 1 == next);
        Ok(Some(neighbours.map(|groups| first_row(groups[0])..first_row(groups[0] + groups.len())).collect()))
    }
}

fn read_message<T: Message + Default>(file: &RandomAccess, footer: &Footer, start: u64, len: u64) -> Result<T> {
    let bytes = chunks::decompress(&file.bytes(start, len)?, footer.compression()).context(DAMAGED)?;
    T::decode(&bytes[..]).context(DAMAGED)
}
