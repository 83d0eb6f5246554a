//! Where each lot of RANK's rows starts counting, from a summary of each lot before it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::order::Key;

const MOST_WHOLE_KEY_BYTES: usize = 64;

/// What a summary keeps of a key: enough to tell it from any other, and little however long the key is.
pub fn fingerprint(key: &[u8]) -> Key {
    match key.split_at_checked(MOST_WHOLE_KEY_BYTES) {
        Some((start, rest)) => [start, &Sha256::digest(rest)[..]].concat(),
        None => key.to_vec(),
    }
}

/// How far the counting has come at some place in the rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RankState {
    /// The number of rows before this place.
    pub rows: i64,
    /// The rank of the last of them.
    pub rank: i64,
    pub last_key: Option<Key>,
}

/// The ranks of some rows as if they came first. It has no keys if RANK has none.
#[derive(Default, Serialize, Deserialize)]
pub struct RankSummary {
    pub first_key: Option<Key>,
    pub end: RankState,
}

impl RankState {
    /// Moves past the summarised rows, and returns the state that they start from.
    pub fn advance(&mut self, summary: &RankSummary, is_dense: bool) -> RankState {
        let end = &summary.end;
        let continues_key = summary.first_key.is_some() && self.last_key == summary.first_key;

        let rank = if is_dense {
            self.rank + end.rank - i64::from(continues_key)
        } else if continues_key && end.rank == 1 {
            // Every one of the rows ties with the row before them.
            self.rank
        } else {
            self.rows + end.rank
        };

        let after = RankState { rows: self.rows + end.rows, rank, last_key: end.last_key.clone() };
        std::mem::replace(self, after)
    }
}

impl RankSummary {
    /// The summary for a RANK with no keys, which only numbers the rows.
    pub fn of_count(rows: usize) -> RankSummary {
        RankSummary { first_key: None, end: RankState { rows: rows as i64, rank: rows as i64, last_key: None } }
    }

    /// Takes in the rows that come next.
    pub fn append(&mut self, next: RankSummary, is_dense: bool) {
        self.end.advance(&next, is_dense);

        if self.first_key.is_none() {
            self.first_key = next.first_key;
        }
    }
}
