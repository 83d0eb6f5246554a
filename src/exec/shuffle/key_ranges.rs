//! Finds which of ORDER's ranges of keys each row is in.

use anyhow::Result;

use super::buffer::ShuffleWriter;
use crate::batch::Batch;
use crate::batch::sort_keys::SortKeys;
use crate::exec::coordination::order::{Abbreviation, Key};
use crate::expr::{Evaluator, SortKey};

/// This many rows are looked up together, so that their keys stay in the cache.
const BLOCK_ROWS: usize = 1024;

pub struct KeyRanges<'a> {
    order: &'a [SortKey],
    /// The first key of each range but the first.
    pub boundaries: Vec<Key>,
    /// The first bytes of each boundary, padded to a power of two.
    heads: Vec<u128>,
    /// The form that the boundaries are in.
    pub abbreviation: Abbreviation,
}

impl<'a> KeyRanges<'a> {
    pub fn new(order: &'a [SortKey], boundaries: Vec<Key>) -> KeyRanges<'a> {
        let mut heads: Vec<u128> = boundaries.iter().map(|key| SortKeys::head(key)).collect();
        heads.resize((heads.len() + 1).next_power_of_two(), u128::MAX);

        KeyRanges { order, boundaries, heads, abbreviation: Abbreviation::Whole }
    }

    pub fn count(&self) -> usize {
        self.boundaries.len() + 1
    }

    /// Writes each row to the partition of its range.
    pub fn push(&self, writer: &mut ShuffleWriter, rows: &Batch, evaluator: &mut Evaluator) -> Result<()> {
        let mut ranges = Vec::with_capacity(rows.len());
        for block in rows.chunks(BLOCK_ROWS) {
            let keys = self.abbreviation.keys(&block, self.order, evaluator)?;
            ranges.extend(ranges_of(&keys, block.len(), &self.boundaries, &self.heads));
        }

        writer.push(rows, &ranges)
    }
}

/// The number of boundaries that are at or below each key.
fn ranges_of(keys: &SortKeys, len: usize, boundaries: &[Key], boundary_heads: &[u128]) -> Vec<u32> {
    let row_heads: Vec<u128> = (0..len).map(|row| keys.window(row, 0)).collect();
    let mut ranges = vec![0u32; len];

    // All the binary searches take each step together, so that none waits for the step before.
    for power in (0..boundary_heads.len().ilog2()).rev() {
        let step = 1 << power;
        for (range, &head) in ranges.iter_mut().zip(&row_heads) {
            *range += step * u32::from(boundary_heads[(*range + step - 1) as usize] < head);
        }
    }

    // Where a key starts as some boundaries do, the whole of each is compared.
    for (row, (range, &head)) in ranges.iter_mut().zip(&row_heads).enumerate() {
        let later_heads = &boundary_heads[*range as usize..boundaries.len()];
        if later_heads.first() == Some(&head) {
            let tied_count = later_heads.partition_point(|&boundary| boundary == head);
            let tied = &boundaries[*range as usize..][..tied_count];
            *range += tied.partition_point(|boundary| &boundary[..] <= keys.get(row)) as u32;
        }
    }
    ranges
}
