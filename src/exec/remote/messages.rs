//! What a cluster's driver tells a task, and what the task reports.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::exec::context::RunSeed;
use crate::exec::coordination::order::{Boundary, Key};
use crate::exec::coordination::rank::{RankState, RankSummary};
use crate::exec::coordination::skew::{PartitionSize, Routing};
use crate::exec::outcome::Tally;
use crate::exec::settings::Settings;
use crate::logical::NodeId;
use crate::physical::Pass;
use crate::physical::Plan;
use crate::storage::{Attempt, Split};
use crate::udf::{Counts, JavaStorage};

/// What is the same for all tasks of a run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Its loads have no splits, since each task is given its own.
    pub plan: Plan,
    pub settings: Settings,
    pub seed: RunSeed,
    /// Where each STORE's tasks leave their files.
    pub attempts_folders: BTreeMap<NodeId, PathBuf>,
}

/// What is the same for all tasks that run side by side. A round is one of Spark's stages.
#[derive(Serialize, Deserialize)]
pub struct Round {
    pub number: u32,
    pub task_count: usize,
    /// The node whose splits or blocks the tasks take.
    pub source: NodeId,
    pub work: Work,
    /// Whether a block goes straight to its partition. If not, it is held under its task's number.
    pub is_shuffled: bool,
    pub scalars: HashMap<NodeId, Batch>,
}

/// What a round's tasks do.
#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Runs a pass. Each sink that shuffles by key has its number of partitions.
    Pass { pass: Pass, partition_counts: BTreeMap<NodeId, usize> },
    /// Runs a pass that ends in an ORDER for the samples alone, and sends no blocks.
    Sample(Pass),
    /// Runs such a pass, and divides its rows among ranges of keys at once.
    PassAndDivide(Pass, Vec<Boundary>),
    /// Divides an ORDER's held rows among ranges of keys.
    Divide(Vec<Boundary>),
    /// Sends blocks on to their partitions.
    Forward(Routing),
    /// Runs a STREAM's command, and holds what it gives.
    Command,
    /// Has a STORE's Java class write one part.
    Write(JavaStorage),
}

/// What one task is told besides.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Input {
    /// The task takes its blocks, and needs to know nothing else.
    #[default]
    Blocks,
    /// The task's share of a LOAD. `first` is the number of its first split among all of them.
    Splits {
        first: u32,
        splits: Vec<Split>,
    },
    /// Only so many of the task's rows are within the LIMIT.
    FirstRows(usize),
    RankFrom(RankState),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub task: u32,
    pub tally: Tally,
    pub spilled_bytes: u64,
    pub counts: Counts,
    /// The checksums of the blocks that the task took, added up.
    pub checksum: u64,
    pub sent: BTreeMap<NodeId, Sent>,
    /// The files that it wrote for each STORE.
    pub attempts: Vec<(NodeId, Attempt)>,
}

/// The blocks that one task has given one node.
#[derive(Default, Serialize, Deserialize)]
pub struct Sent {
    pub rows: usize,
    pub bytes: usize,
    pub checksum: u64,
    pub note: Note,
}

/// The few facts about a task's rows from which the next round is arranged.
#[derive(Default, Serialize, Deserialize)]
pub enum Note {
    #[default]
    None,
    /// The value of LIMIT's expression.
    Limit(usize),
    /// Sort keys of rows at even distances.
    Samples(Vec<Key>),
    Ranks(RankSummary),
    /// The largest partitions of a JOIN.
    Largest(Vec<PartitionSize>),
}
