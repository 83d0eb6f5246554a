//! Picks a few real input rows so that each step shows something.
//!
//! `pool` reads rows from each LOAD and runs the plan on them, and reads more while a step has nothing to show. For
//! each case that the pools show, `chooser` then finds the fewest of their rows that still show it.

mod chooser;
mod partners;
mod pool;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::lineage::{Tracer, Trial};
use crate::logical::NodeId;
use crate::syntax::Sources;

/// How much work goes into a sample.
#[derive(Clone, Copy)]
pub struct Effort {
    /// An input with no more rows than this is taken whole.
    pub whole_rows: usize,
    /// After this long, the search settles for the rows that it has.
    pub patience: Duration,
}

/// The rows that were chosen, and what they were chosen from.
pub struct Sample<'a> {
    /// The plan, run on the chosen rows.
    pub trial: Trial<'a>,
    /// The number of rows that were chosen.
    pub chosen_rows: usize,
    /// The number of rows that were read to choose from.
    pub pool_rows: usize,
    /// Whether those were all the rows of the input.
    pub has_read_all: bool,
    /// The LOADs of which some rows were left out.
    pub partial_loads: BTreeSet<NodeId>,
}

/// Chooses rows for a plan that has at least one node. A LOAD that cannot be read is added to `tracer.unread`.
pub fn choose<'a>(tracer: &mut Tracer<'a>, sources: &Sources, effort: Effort) -> Sample<'a> {
    let deadline = Instant::now() + effort.patience;

    let pooled = pool::read_enough(tracer, effort);
    tracer.repeat_draws_of(&pooled.trial);

    let chosen = chooser::choose_rows(tracer, sources, &pooled, effort.whole_rows, deadline);
    let trial = tracer.trial(&pooled.pools, &chosen);

    // Rows that are part of the plan have a pool too, and are no input.
    let loads: Vec<NodeId> = pooled.pools.keys().copied().filter(|&id| tracer.plan.load(id).is_some()).collect();
    let is_partial =
        |load: &NodeId| pooled.unfinished.contains(load) || trial.row_count(*load) < pooled.pools[load].len();

    Sample {
        chosen_rows: loads.iter().map(|&load| trial.row_count(load)).sum(),
        pool_rows: loads.iter().map(|load| pooled.pools[load].len()).sum(),
        has_read_all: pooled.unfinished.is_empty(),
        partial_loads: loads.iter().copied().filter(is_partial).collect(),
        trial,
    }
}
