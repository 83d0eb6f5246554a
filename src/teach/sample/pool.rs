//! Reads the pools: for each LOAD, the rows that a sample is chosen from.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use anyhow::Result;

use super::Effort;
use crate::batch::Batch;
use crate::logical::{NodeId, Operator, Plan};
use crate::teach::lineage::{Pools, RowId, Tracer, Trial, collect_first_rows};

/// The sizes of pool that are tried in turn, in rows for each LOAD.
const POOL_SIZES: [usize; 4] = [500, 4_000, 32_000, 256_000];
/// Each of those sizes is this many times the one before.
const POOL_GROWTH: usize = 8;
/// A pool after the first is read from this many places in the input, which may be sorted.
const PLACES: usize = 16;
/// No larger pool is tried if its trial would likely hold more than this.
const MOST_TRIAL_BYTES: usize = 400 << 20;
/// About what it takes to remember the parents of one row.
const LINEAGE_BYTES_PER_ROW: usize = 64;

/// The pools, and a trial of all their rows.
pub struct Pooled<'a> {
    pub pools: Pools,
    pub trial: Trial<'a>,
    /// The LOADs that have more rows than their pools do.
    pub unfinished: BTreeSet<NodeId>,
}

/// Reads ever larger pools, until they show each step at work, hold all of the input, or would cost too much.
pub fn read_enough<'a>(tracer: &mut Tracer<'a>, effort: Effort) -> Pooled<'a> {
    // A pool must be larger than `whole_rows` to tell whether an input has more rows than that.
    let mut sizes = POOL_SIZES.into_iter().filter(|&size| size > effort.whole_rows);
    let mut size = sizes.next().unwrap_or(effort.whole_rows + 1);
    let mut places = 1;
    let mut previous_bytes = None;

    loop {
        let started = Instant::now();
        let pooled = read_and_run(tracer, size, places);
        if pooled.unfinished.is_empty() || shows_each_step(&pooled.trial) {
            return pooled;
        }

        // Work grows faster than the pool where a step pairs rows with one another.
        let bytes = memory_size(&pooled.trial);
        let last_growth = previous_bytes.map_or(0, |previous: usize| bytes / previous.max(1));
        let growth = last_growth.max(POOL_GROWTH);

        let would_be_too_large = bytes * growth > MOST_TRIAL_BYTES;
        let would_be_too_slow = started.elapsed() * growth as u32 > effort.patience / 2;
        if would_be_too_large || would_be_too_slow {
            return pooled;
        }

        let Some(next_size) = sizes.next() else { return pooled };
        size = next_size;
        places = PLACES;
        previous_bytes = Some(bytes);
    }
}

/// Reads about `size` rows of each LOAD, and runs the plan on them all. A LOAD that fails has an empty pool.
fn read_and_run<'a>(tracer: &mut Tracer<'a>, size: usize, places: usize) -> Pooled<'a> {
    let plan = tracer.plan;
    let loads = (0..plan.nodes.len()).filter(|&id| plan.nodes[id].inputs.is_empty());

    let mut pools = Pools::new();
    let mut unfinished = BTreeSet::new();
    for load in loads {
        match read_pool(tracer, load, size, places) {
            Ok((rows, is_all)) => {
                pools.insert(load, rows);
                if !is_all {
                    unfinished.insert(load);
                }
            }
            Err(error) => {
                pools.insert(load, Batch::new(0, Vec::new()));
                tracer.unread.insert(load, error);
            }
        }
    }

    let trial = tracer.trial(&pools, &all_rows(&pools));
    Pooled { pools, trial, unfinished }
}

/// About `size` rows of a LOAD, from up to `places` places in its input, and whether they are all that it has.
fn read_pool(tracer: &Tracer, id: NodeId, size: usize, places: usize) -> Result<(Batch, bool)> {
    let mut without_splits = tracer.plan.nodes[id].clone();
    let splits = match &mut without_splits.operator {
        Operator::Load(load) => std::mem::take(&mut load.splits),
        _ => Vec::new(),
    };
    let places = places.min(splits.len()).max(1);
    let rows_per_place = size / places;

    // Each place is a copy of the LOAD, with an even share of the splits.
    let mut plan = Plan::default();
    for place in 0..places {
        let mut copy = without_splits.clone();
        if let Operator::Load(load) = &mut copy.operator {
            let start = splits.len() * place / places;
            let end = splits.len() * (place + 1) / places;
            load.splits = splits[start..end].to_vec();
        }

        let copy = plan.add(copy);
        collect_first_rows(&mut plan, copy, rows_per_place);
    }

    let (parts, _) = tracer.run_plan(plan, false)?;
    let is_all = parts.iter().all(|part| part.len() < rows_per_place);
    Ok((Batch::concat(&parts), is_all))
}

/// Whether every step has rows, every FILTER drops one, and every GROUP has a group of several.
fn shows_each_step(trial: &Trial) -> bool {
    trial.plan.nodes.iter().enumerate().all(|(id, node)| {
        let row_count = trial.row_count(id);
        let can_shrink =
            matches!(node.operator, Operator::Filter(_) | Operator::Group { .. }) && node.inputs.len() == 1;
        let fails_to_shrink = can_shrink && row_count == trial.input_rows(id, 0).len();
        row_count > 0 && !fails_to_shrink
    })
}

fn memory_size(trial: &Trial) -> usize {
    trial.nodes.iter().map(|node| node.rows.memory_size() + LINEAGE_BYTES_PER_ROW * node.rows.len()).sum()
}

pub fn all_rows(pools: &Pools) -> Vec<RowId> {
    rows_of_small_pools(pools, usize::MAX)
}

/// All the rows of the pools that have no more than `most_rows`.
pub fn rows_of_small_pools(pools: &Pools, most_rows: usize) -> Vec<RowId> {
    let mut rows = Vec::new();
    for (&node, pool) in pools {
        if pool.len() <= most_rows {
            rows.extend((0..pool.len()).map(|row| RowId { node, row }));
        }
    }
    rows
}

/// Reorders pool rows to take one from each LOAD in turn, so that a short start of the list has rows of them all.
pub fn interleaved(rows: Vec<RowId>) -> Vec<RowId> {
    let mut next_turns: HashMap<NodeId, usize> = HashMap::new();
    let mut rows_by_turn = Vec::with_capacity(rows.len());
    for row in rows {
        let turn = next_turns.entry(row.node).or_default();
        rows_by_turn.push((*turn, row));
        *turn += 1;
    }

    rows_by_turn.sort_unstable();
    rows_by_turn.into_iter().map(|(_, row)| row).collect()
}
