//! Where ORDER's ranges of keys start. Tasks sample their sort keys, and the samples are cut into even shares.
//!
//! A key that is commoner than a share is met in one of two ways. In one process it gets a range to itself, which needs
//! no sorting. A cluster has a fixed number of ranges, so it divides the key's rows by the task that they come from.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::batch::sort_keys::SortKeys;
use crate::expr::{Evaluator, SortKey};

/// A sort key as bytes, which compare as Pig orders the values.
pub type Key = Vec<u8>;

/// The most bytes of a key by which one process divides rows, so that samples of long keys take little memory.
const ABBREVIATED_BYTES: usize = 256;

/// The form of the keys that are sampled, and compared with the boundaries.
#[derive(Clone)]
pub enum Abbreviation {
    Whole,
    Start,
    /// For keys whose starts are alike: their bytes from where each differs from this one.
    RelativeTo(Key),
}

impl Abbreviation {
    pub fn keys(&self, rows: &Batch, order: &[SortKey], evaluator: &mut Evaluator) -> Result<SortKeys> {
        let mut keys = evaluator.sort_keys(order, rows)?;
        match self {
            Abbreviation::Whole => {}
            Abbreviation::Start => keys.truncate(ABBREVIATED_BYTES),
            Abbreviation::RelativeTo(reference) => keys = keys.relative_to(reference, ABBREVIATED_BYTES),
        }
        Ok(keys)
    }

    /// Whether an abbreviated key may stand for several whole ones.
    pub fn is_ambiguous(key: &[u8]) -> bool {
        key.len() >= ABBREVIATED_BYTES
    }
}

/// Takes the keys of rows at even distances, over any number of batches.
pub struct Sampler {
    pub keys: Vec<Key>,
    /// The distance between two sampled rows, and so the number of rows that a key stands for.
    pub stride: usize,
    /// The rows to pass over before the next is sampled.
    skip: usize,
    pub abbreviation: Abbreviation,
}

impl Sampler {
    /// Starts in the middle of the first stride.
    pub fn every(stride: usize) -> Sampler {
        Sampler { keys: Vec::new(), stride, skip: stride / 2, abbreviation: Abbreviation::Whole }
    }

    pub fn add(&mut self, rows: &Batch, order: &[SortKey], evaluator: &mut Evaluator) -> Result<()> {
        let sampled: Vec<u32> = (self.skip..rows.len()).step_by(self.stride).map(|row| row as u32).collect();
        self.skip = self.skip + sampled.len() * self.stride - rows.len();

        let keys = self.abbreviation.keys(&rows.take(&sampled), order, evaluator)?;
        self.keys.extend((0..sampled.len()).map(|row| keys.get(row).to_vec()));
        Ok(())
    }

    /// Doubles the stride until there are no more than `most_keys`.
    pub fn thin_to(&mut self, most_keys: usize) {
        while self.keys.len() > most_keys {
            self.keys = std::mem::take(&mut self.keys).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }
}

/// Where a range starts on a cluster. Tasks break ties, so that the rows of a common key keep their order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boundary {
    key: Key,
    task: u32,
}

impl Boundary {
    /// The first key of the range, among one task's rows.
    pub fn key_for(&self, task: u32) -> Key {
        if task >= self.task { self.key.clone() } else { successor(&self.key) }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sample {
    key: Key,
    task: u32,
    weight: usize,
}

/// The keys that all of an ORDER's samplers have taken.
#[derive(Default)]
pub struct Samples(Vec<Sample>);

impl Samples {
    /// Each key stands for `weight` rows, or bytes. Only `cut_between_tasks` reads `task`.
    pub fn add(&mut self, keys: impl IntoIterator<Item = Key>, weight: usize, task: u32) {
        self.0.extend(keys.into_iter().map(|key| Sample { key, task, weight }));
    }

    /// Makes about `count` ranges, and returns the first key of each but the first.
    pub fn cut_between_keys(mut self, count: usize) -> Vec<Key> {
        self.0.sort_unstable();
        let share = weight_of(&self.0).div_ceil(count);

        let mut boundaries = Vec::new();
        let mut gathered = 0;
        for same_key in self.0.chunk_by(|a, b| a.key == b.key) {
            let key = &same_key[0].key;
            let weight = weight_of(same_key);

            if weight >= share {
                boundaries.extend([key.clone(), successor(key)]);
                gathered = 0;
            } else if gathered + weight > share {
                boundaries.push(key.clone());
                gathered = weight;
            } else {
                gathered += weight;
            }
        }
        boundaries
    }

    /// Makes at most `count` ranges, and returns the start of each but the first.
    pub fn cut_between_tasks(mut self, count: usize) -> Vec<Boundary> {
        self.0.sort_unstable();
        let total = weight_of(&self.0);

        let mut boundaries = Vec::new();
        let mut gathered = 0;
        for Sample { key, task, weight } in self.0 {
            let range_count = boundaries.len() + 1;
            if gathered * count >= total * range_count {
                boundaries.push(Boundary { key, task });
            }
            gathered += weight;
        }

        boundaries.dedup();
        boundaries
    }
}

fn weight_of(samples: &[Sample]) -> usize {
    samples.iter().map(|sample| sample.weight).sum()
}

/// The least key that is greater than `key`.
fn successor(key: &[u8]) -> Key {
    [key, &[0]].concat()
}

/// Whether `start` is the only key in the range from it up to `end`.
pub fn holds_one_key(start: &[u8], end: &[u8]) -> bool {
    end.strip_suffix(&[0]) == Some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a key, and each string is a task.
    fn samples(tasks: &[&str]) -> Samples {
        let mut samples = Samples::default();
        for (task, letters) in (0..).zip(tasks) {
            samples.add(letters.bytes().map(|letter| vec![letter]), 1, task);
        }
        samples
    }

    #[test]
    fn in_one_process_a_common_key_gets_a_range_to_itself() {
        let boundaries = samples(&["ammm", "mmmz"]).cut_between_keys(2);

        assert_eq!(boundaries, [&b"m"[..], b"m\0"]);
        assert!(holds_one_key(&boundaries[0], &boundaries[1]));
    }

    #[test]
    fn on_a_cluster_a_common_key_is_divided_by_task() {
        let boundaries = samples(&["ammm", "mmmz"]).cut_between_tasks(2);

        assert_eq!(boundaries.len(), 1);
        assert_eq!(boundaries[0].key_for(0), b"m\0");
        assert_eq!(boundaries[0].key_for(1), b"m");
    }
}
