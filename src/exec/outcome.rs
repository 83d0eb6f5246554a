//! What a run, and each of its passes, has to show when it ends.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::rejects::KeptRejects;
use crate::batch::LargeBag;
use crate::functions::Warnings;
use crate::logical::NodeId;
use crate::physical::{Measure, Pass};
use crate::storage::Published;
use crate::udf::Counts;

/// The result of a run. That of one that has failed has what its finished passes counted.
#[derive(Default)]
pub struct Outcome {
    /// The rows of each `Collect` node.
    pub collected: Vec<LargeBag>,
    /// Each STORE's folder, and the number of rows in it.
    pub stored: Vec<(PathBuf, u64)>,
    /// The stored folders are taken back unless each of these is confirmed.
    pub published: Vec<Published>,
    /// The rows of each LOAD, which count once however many passes read them.
    pub rows_loaded: BTreeMap<NodeId, u64>,
    pub spilled_bytes: u64,
    pub warnings: Warnings,
    /// Whether every pass has run, so that the warnings are whole.
    pub is_concluded: bool,
    pub counts: Counts,
    pub rejects: Option<KeptRejects>,
    /// The passes as they ran, each with a measure for its source and then one for each edge.
    pub passes: Vec<(Pass, Vec<Measure>)>,
}

/// What some tasks of one pass have counted.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub rows_loaded: u64,
    pub warnings: Warnings,
    pub measures: Vec<Measure>,
}

impl Tally {
    pub fn absorb(&mut self, other: Tally) {
        self.rows_loaded += other.rows_loaded;
        self.warnings.absorb(other.warnings, u64::saturating_add);

        self.measures.resize(other.measures.len(), Measure::default());
        for (total, measure) in self.measures.iter_mut().zip(other.measures) {
            total.rows += measure.rows;
            total.time += measure.time;
        }
    }
}
