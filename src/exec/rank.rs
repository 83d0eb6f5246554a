//! RANK: numbers rows that are already in order. Each run learns where to start from a summary of those before it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::engine::Engine;
use super::shuffle::{Shuffle, ShuffleWriter};
use super::{Emit, Position, Stage, Step, emit_in_batches};
use crate::batch::{Batch, Need};
use crate::expr::{Evaluator, SortKey};
use crate::plan::Node;

pub struct RankStage<'a> {
    node: &'a Node,
    keys: &'a [SortKey],
    is_dense: bool,
    rows: Arc<Shuffle>,
    starts: Vec<Start>,
}

/// What comes before a run.
#[derive(Clone, Default)]
struct Start {
    rows: i64,
    rank: i64,
    last_key: Option<Vec<u8>>,
}

/// A run's ranks as if it came first.
struct Summary {
    first_key: Vec<u8>,
    last_key: Vec<u8>,
    last_rank: i64,
}

impl<'a> RankStage<'a> {
    pub fn new(node: &'a Node, keys: &'a [SortKey], is_dense: bool, engine: &Engine) -> RankStage<'a> {
        RankStage { node, keys, is_dense, rows: engine.buffer(), starts: Vec::new() }
    }

    /// The ranks of `rows`, with their first and last keys.
    fn ranks(&self, rows: &Batch, start: &Start, evaluator: &mut Evaluator) -> Result<(Vec<i64>, Summary)> {
        let keys = evaluator.sort_keys(self.keys, rows)?;
        let (mut rank, mut previous) = (start.rank, start.last_key.as_deref());
        let next = |row: usize| {
            if self.keys.is_empty() || previous.replace(keys.get(row)) != Some(keys.get(row)) {
                rank = if self.is_dense { rank + 1 } else { start.rows + row as i64 + 1 };
            }
            rank
        };
        let ranks: Vec<i64> = (0..rows.len()).map(next).collect();
        Ok((
            ranks,
            Summary { first_key: keys.get(0).to_vec(), last_key: keys.get(rows.len() - 1).to_vec(), last_rank: rank },
        ))
    }
}

impl Stage for RankStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        Ok(Box::new(Sink { need: &self.node.input_needs[0], writer: self.rows.writer() }))
    }

    fn prepare(&mut self, engine: &Engine) -> Result<usize> {
        let runs = self.rows.runs();
        let summaries: Vec<OnceLock<Summary>> = runs.iter().map(|_| OnceLock::new()).collect();
        engine.workers.for_each(if self.keys.is_empty() { 0 } else { runs.len() }, |run| {
            let (_, summary) = self.ranks(&runs[run].read_all()?, &Start::default(), &mut engine.evaluator())?;
            summaries[run].get_or_init(|| summary);
            Ok(())
        })?;
        let mut start = Start::default();
        for (run, summary) in runs.iter().zip(summaries) {
            self.starts.push(start.clone());
            if let Some(summary) = summary.into_inner() {
                let continues = start.last_key == Some(summary.first_key);
                start.rank = match self.is_dense {
                    true => start.rank + summary.last_rank - i64::from(continues),
                    false if continues && summary.last_rank == 1 => start.rank,
                    false => start.rows + summary.last_rank,
                };
                start.last_key = Some(summary.last_key);
            }
            start.rows += run.len() as i64;
        }
        Ok(runs.len())
    }

    fn read(&self, task: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()> {
        let rows = self.rows.runs()[task].read_all()?;
        let (ranks, _) = self.ranks(&rows, &self.starts[task], evaluator)?;
        emit_in_batches(&Batch::side_by_side(rows.len(), vec![Batch::of_column(ranks.into()), rows]), evaluator, emit)
            .map(drop)
    }
}

struct Sink<'a> {
    need: &'a Need,
    writer: ShuffleWriter,
}

impl Step for Sink<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        self.writer.position = position;
        true
    }

    fn push(&mut self, rows: Batch, _evaluator: &mut Evaluator, _emit: Emit) -> Result<bool> {
        self.writer.push(&self.need.prune(&rows), &[]).map(|()| true)
    }

    fn end_task(&mut self) -> Result<()> {
        self.writer.flush()
    }
}
