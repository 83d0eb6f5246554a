//! RANK: numbers rows that are already in order. Each run learns where to start from a summary of those before it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::shuffle_sink::shuffle_sink;
use crate::batch::Batch;
use crate::exec::context::Context;
use crate::exec::coordination::rank::{RankState, RankSummary, fingerprint};
use crate::exec::emit::{Emit, emit_in_batches};
use crate::exec::shuffle::buffer::Shuffle;
use crate::exec::stage::{Stage, Step};
use crate::expr::{Evaluator, SortKey};
use crate::physical::Node;

pub struct RankStage<'a> {
    node: &'a Node,
    keys: &'a [SortKey],
    is_dense: bool,
    pub rows: Arc<Shuffle>,
    /// Where the counting starts. On a cluster, other tasks have the rows that come before.
    pub start: RankState,
    /// Where each run starts, once all rows are in.
    run_starts: Vec<RankState>,
}

impl<'a> RankStage<'a> {
    pub fn new(node: &'a Node, keys: &'a [SortKey], is_dense: bool, context: &Context) -> RankStage<'a> {
        RankStage { node, keys, is_dense, rows: context.buffer(), start: RankState::default(), run_starts: Vec::new() }
    }

    /// A summary of all of the stage's rows.
    pub fn summary(&self, context: &Context) -> Result<RankSummary> {
        let mut whole = RankSummary::default();
        for summary in self.run_summaries(context)? {
            whole.append(summary, self.is_dense);
        }
        Ok(whole)
    }

    fn run_summaries(&self, context: &Context) -> Result<Vec<RankSummary>> {
        let runs = self.rows.runs();
        if self.keys.is_empty() {
            return Ok(runs.iter().map(|run| RankSummary::of_count(run.len())).collect());
        }

        let summaries: Vec<OnceLock<RankSummary>> = runs.iter().map(|_| OnceLock::new()).collect();
        context.workers.for_each(runs.len(), |run| {
            let (_, summary) = self.ranks(&runs[run].read_all()?, &RankState::default(), &mut context.evaluator())?;
            summaries[run].get_or_init(|| summary);
            Ok(())
        })?;
        Ok(summaries.into_iter().filter_map(OnceLock::into_inner).collect())
    }

    /// Returns the rank of each row, and a summary of the rows.
    fn ranks(&self, rows: &Batch, start: &RankState, evaluator: &mut Evaluator) -> Result<(Vec<i64>, RankSummary)> {
        let keys = evaluator.sort_keys(self.keys, rows)?;

        let mut rank = start.rank;
        let first_key = Some(fingerprint(keys.get(0)));
        let rank_of = |row: usize| {
            let is_tie = !self.keys.is_empty()
                && if row == 0 { first_key == start.last_key } else { keys.get(row) == keys.get(row - 1) };
            if !is_tie {
                rank = if self.is_dense { rank + 1 } else { start.rows + row as i64 + 1 };
            }
            rank
        };
        let ranks: Vec<i64> = (0..rows.len()).map(rank_of).collect();

        let last_key = Some(fingerprint(keys.get(rows.len() - 1)));
        let end = RankState { rows: rows.len() as i64, rank, last_key };
        Ok((ranks, RankSummary { first_key, end }))
    }
}

impl Stage for RankStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        let need = &self.node.input_needs[0];
        Ok(shuffle_sink(&self.rows, |writer, rows, _| writer.append(&need.prune(&rows))))
    }

    fn prepare(&mut self, context: &Context) -> Result<usize> {
        let mut state = self.start.clone();
        for summary in self.run_summaries(context)? {
            self.run_starts.push(state.advance(&summary, self.is_dense));
        }
        Ok(self.run_starts.len())
    }

    fn read(&self, task: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()> {
        let rows = self.rows.runs()[task].read_all()?;
        let (ranks, _) = self.ranks(&rows, &self.run_starts[task], evaluator)?;

        let ranked = Batch::side_by_side(rows.len(), vec![Batch::of_column(ranks.into()), rows]);
        emit_in_batches(&ranked, evaluator, emit)?;
        Ok(())
    }
}
