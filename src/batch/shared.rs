//! Bags and strings that many rows share, as they do after a JOIN or a FLATTEN.
//!
//! Such a batch is small, but a copy of each row's value need not be.

use std::collections::HashMap;

use super::{Bags, Batch, Column, Data, KeyTable, Slot, codec};

/// Bags of up to this many tuples, on average, cost less to copy than to tell apart.
const SMALL_BAG_TUPLES: usize = 8;

impl Bags {
    /// Whether it is worth looking for rows that have the same bag.
    pub fn may_repeat(&self) -> bool {
        let tuple_count: usize = self.sizes().sum();
        if tuple_count <= self.len() * SMALL_BAG_TUPLES {
            return false;
        }

        // Bags that lie in order do not overlap.
        let mut filled = self.slots().iter().filter(|slot| !slot.is_empty());
        filled.try_fold(0, |end, slot| (slot.start() >= end).then_some(slot.range().end)).is_none()
    }

    /// A key for each row, which is equal where rows share a bag.
    pub fn identities(&self) -> Column {
        bytemuck::cast_slice::<_, i64>(self.slots()).to_vec().into()
    }

    /// The same bags over just their own tuples. Unlike in `dense` bags, rows may still share one.
    pub fn trimmed(&self) -> Bags {
        if !self.may_repeat() {
            return self.dense();
        }

        let (bag_of_row, first_rows) = KeyTable::default().insert(self.len(), &[self.identities()]);
        self.take(&first_rows).dense().take(&bag_of_row)
    }

    /// As `trimmed`, where rows also come to share bags that are copies of one another, as those from several runs of
    /// a shuffle may be.
    pub(super) fn without_copies(&self) -> Bags {
        let (bag_of_row, first_rows) = KeyTable::default().insert(self.len(), &[self.identities()]);

        // Bags that are equal as keys may still differ, so their bytes are compared.
        let mut originals: HashMap<Vec<u8>, Slot, foldhash::fast::RandomState> = HashMap::default();
        let original_of = |&row: &u32| {
            let slot = self.slots()[row as usize];
            let mut bytes = Vec::new();
            match codec::encode(&self.rows().slice(slot.range()), &mut bytes) {
                Ok(()) => *originals.entry(bytes).or_insert(slot),
                Err(_) => slot,
            }
        };
        self.with_slots(first_rows.iter().map(original_of).collect()).take(&bag_of_row).trimmed()
    }
}

impl Batch {
    /// Slices whose text comes to about `limit` bytes, counting a string for each row that has it. Bags do not count.
    pub fn slices_by_text(&self, limit: usize) -> Vec<Batch> {
        let texts = self.columns().iter().flat_map(Column::leaves).filter_map(|column| match &column.data {
            Data::Bytearray(strings) | Data::Chararray(strings) => Some(strings),
            _ => None,
        });
        let texts: Vec<_> = texts.collect();
        if texts.iter().map(|strings| strings.byte_count()).sum::<usize>() <= limit {
            return vec![self.clone()];
        }

        let row_bytes = (0..self.len()).map(|row| texts.iter().map(|strings| strings.slots()[row].len()).sum());
        self.slices_by_size(row_bytes, limit)
    }

    /// Slices whose shared bags would come to about `limit` bytes if each row had a copy, with the bytes of each.
    pub fn slices_by_copies(&self, limit: usize) -> Vec<(Batch, usize)> {
        let shared = self.columns().iter().flat_map(Column::leaves).filter_map(|column| match &column.data {
            Data::Bag(bags) | Data::Map(bags) if bags.may_repeat() => Some(bags),
            _ => None,
        });

        let mut row_bytes = Vec::new();
        for bags in shared {
            let trimmed = bags.trimmed();
            let tuple_bytes = trimmed.rows().memory_size() / trimmed.rows().len() + size_of::<u32>();

            row_bytes.resize(self.len(), 0);
            for (bytes, size) in row_bytes.iter_mut().zip(bags.sizes()) {
                *bytes += size * tuple_bytes;
            }
        }
        if row_bytes.is_empty() {
            return vec![(self.clone(), 0)];
        }

        let slices = self.slices_by_size(row_bytes.iter().copied(), limit);
        let mut row_bytes = row_bytes.into_iter();
        let with_bytes = |slice: Batch| {
            let bytes = row_bytes.by_ref().take(slice.len()).sum();
            (slice, bytes)
        };
        slices.into_iter().map(with_bytes).collect()
    }

    /// Slices whose rows' sizes come to at most `limit`. A row that is larger than that stays alone.
    pub fn slices_by_size(&self, sizes: impl IntoIterator<Item = usize>, limit: usize) -> Vec<Batch> {
        let mut slices = Vec::new();
        let mut start = 0;
        let mut total: usize = 0;

        for (row, size) in sizes.into_iter().enumerate() {
            if row > start && total.saturating_add(size) > limit {
                slices.push(self.slice(start..row));
                start = row;
                total = 0;
            }
            total = total.saturating_add(size);
        }

        slices.push(self.slice(start..self.len()));
        slices
    }
}

impl Column {
    /// The column itself, or if it holds tuples, their fields at any depth.
    pub fn leaves(&self) -> Box<dyn Iterator<Item = &Column> + '_> {
        match &self.data {
            Data::Tuple(fields) => Box::new(fields.columns().iter().flat_map(Column::leaves)),
            _ => Box::new(std::iter::once(self)),
        }
    }
}
