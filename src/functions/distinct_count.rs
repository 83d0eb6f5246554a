//! Counts different values in a fixed amount of memory, for the `summary` command.
//!
//! It keeps the smallest few of the values' hashes. While there are fewer than it has room for, the count is exact. After
//! that, hashes are spread evenly, so the size of the last one that is kept tells how many there are in all.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::accumulators::for_each_present;
use super::aggregates::over_values;
use super::registry::Builtins;
use super::{Accumulator, Signature};
use crate::batch::{Column, Data, Strings};
use crate::types::Type;

/// Its option is the number of hashes to keep. A count below that is exact.
pub const NAME: &str = "summary.distinct";

/// With this many, an estimate is usually within 1%.
const MOST_KEPT: usize = 1 << 14;
const FEWEST_KEPT: usize = 1 << 8;
/// A set has two buckets for each hash that is to be kept, and a bucket is a hash and a tag.
const BYTES_PER_KEPT: usize = 2 * (size_of::<u64>() + 1);
/// Every thread and process must give a value the same hash.
const HASHER: FixedState = FixedState::with_seed(0);

pub(super) static FUNCTIONS: LazyLock<Builtins> = LazyLock::new(|| {
    let overloads = [
        over_values(&Type::Long, Type::Long, |signature| DistinctCount::boxed(signature, hash_longs)),
        over_values(&Type::Double, Type::Long, |signature| DistinctCount::boxed(signature, hash_doubles)),
        over_values(&Type::Chararray, Type::Long, |signature| DistinctCount::boxed(signature, hash_texts)),
    ];

    let mut functions = Builtins::default();
    functions.add(NAME, "The number of different values that are not null.", overloads);
    functions
});

/// How many hashes to keep, for a count that may take this much memory.
pub fn hashes_within(bytes: usize) -> usize {
    let affordable = (bytes / BYTES_PER_KEPT).clamp(FEWEST_KEPT, MOST_KEPT);
    1 << affordable.ilog2()
}

fn hash_longs(values: &Column) -> Vec<u64> {
    values.primitives::<i64>().iter().map(|number| HASHER.hash_one(number)).collect()
}

fn hash_doubles(values: &Column) -> Vec<u64> {
    values.primitives::<f64>().iter().map(|number| HASHER.hash_one(number.to_bits())).collect()
}

fn hash_texts(values: &Column) -> Vec<u64> {
    let texts = values.strings();
    let hash = |row: usize| if values.is_null(row) { 0 } else { HASHER.hash_one(texts.get(row)) };
    (0..values.len()).map(hash).collect()
}

/// The smallest hashes of one group's values.
#[derive(Clone)]
struct Sketch {
    hashes: HashSet<u64>,
    /// No hash above this can be among those that are kept.
    ceiling: u64,
}

impl Sketch {
    fn empty() -> Sketch {
        Sketch { hashes: HashSet::default(), ceiling: u64::MAX }
    }

    #[inline(always)]
    fn add(&mut self, hash: u64, kept: usize) {
        // Half as many again are let in, so that trimming is rare.
        if hash <= self.ceiling && self.hashes.insert(hash) && self.hashes.len() > kept + kept / 2 {
            self.trim(kept);
        }
    }

    fn trim(&mut self, kept: usize) {
        if self.hashes.len() < kept {
            return;
        }

        let mut hashes: Vec<u64> = self.hashes.drain().collect();
        self.ceiling = *hashes.select_nth_unstable(kept - 1).1;
        self.hashes.extend(&hashes[..kept]);
    }

    fn count(&mut self, kept: usize) -> i64 {
        if self.hashes.len() < kept {
            return self.hashes.len() as i64;
        }

        self.trim(kept);
        let share_below = self.ceiling as f64 / u64::MAX as f64;
        ((kept - 1) as f64 / share_below).max(kept as f64) as i64
    }
}

struct DistinctCount {
    sketches: Vec<Sketch>,
    kept: usize,
    hash: fn(&Column) -> Vec<u64>,
}

impl DistinctCount {
    fn boxed(signature: &Signature, hash: fn(&Column) -> Vec<u64>) -> Result<Box<dyn Accumulator>> {
        let kept = signature.options.first().and_then(|option| option.parse().ok());
        let kept = kept.filter(|kept| (FEWEST_KEPT..=MOST_KEPT).contains(kept));
        let kept = kept.with_context(|| format!("{NAME} takes a number from {FEWEST_KEPT} to {MOST_KEPT}"))?;

        Ok(Box::new(DistinctCount { sketches: Vec::new(), kept, hash }))
    }

    fn grow(&mut self, group_count: usize) {
        self.sketches.resize_with(group_count, Sketch::empty);
    }
}

impl Accumulator for DistinctCount {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.grow(group_count);
        let hashes = (self.hash)(values);
        for_each_present(groups, values, hashes.into_iter(), |group, hash| self.sketches[group].add(hash, self.kept));
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.grow(group_count);

        let packed = states.strings();
        for_each_present(groups, states, 0..states.len(), |group, row| {
            for &bytes in packed.get(row).as_chunks().0 {
                self.sketches[group].add(u64::from_le_bytes(bytes), self.kept);
            }
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.grow(group_count);

        let packed = Strings::build(group_count, |group, out| {
            let mut hashes = Vec::from_iter(&self.sketches[group].hashes);
            // A task that is run again on a cluster must give the same bytes.
            hashes.sort_unstable();
            out.extend(hashes.into_iter().flat_map(|hash| hash.to_le_bytes()));
        });
        Data::Bytearray(packed).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        self.grow(group_count);
        Vec::from_iter(self.sketches.iter_mut().map(|sketch| sketch.count(self.kept))).into()
    }

    fn heap_bytes(&self) -> usize {
        let room: usize = self.sketches.iter().map(|sketch| sketch.hashes.capacity()).sum();
        room * BYTES_PER_KEPT / 2
    }
}
