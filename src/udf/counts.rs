//! What the user's code has counted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    /// Each counter's value, by its group and its name.
    pub counters: BTreeMap<(String, String), i64>,
    /// By the signature of a loader or a storer.
    pub(super) skipped: BTreeMap<String, Skipped>,
}

/// The rows that a class's error handler has let fail.
#[derive(Serialize, Deserialize)]
pub struct Skipped {
    pub rows: u64,
    pub first_cause: String,
}

impl Counts {
    pub(super) fn increment(&mut self, counter: (String, String), amount: i64) {
        let value = self.counters.entry(counter).or_default();
        *value = value.saturating_add(amount);
    }

    pub(super) fn skip(&mut self, signature: String, more: Skipped) {
        let rows = more.rows;
        self.skipped.entry(signature).and_modify(|known| known.rows += rows).or_insert(more);
    }

    pub fn absorb(&mut self, other: Counts) {
        other.counters.into_iter().for_each(|(counter, amount)| self.increment(counter, amount));
        other.skipped.into_iter().for_each(|(signature, more)| self.skip(signature, more));
    }
}
