//! The distinct keys of some rows, and the aggregates of each.

use anyhow::Result;

use crate::batch::{Batch, Column, KeyTable};
use crate::exec::context::Context;
use crate::expr::Host;
use crate::functions::{Accumulator, Kernel, Warnings};
use crate::logical::AggregateInput;
use crate::syntax::Span;

/// About what one aggregate keeps for one key.
const STATE_BYTES: usize = 32;

/// What the columns after a row's keys hold.
#[derive(Clone, Copy)]
pub enum Form {
    /// Accumulators' states, which stand for any number of rows.
    States,
    /// Plain values: an aggregate's arguments on the way in, and its results on the way out.
    Values,
}

pub struct AggregateTable {
    groups: KeyTable,
    /// The key of each group, in the batches that they first came in.
    keys: Vec<Batch>,
    accumulators: Vec<Box<dyn Accumulator>>,
    key_bytes: usize,
}

impl AggregateTable {
    /// The table has an accumulator for each aggregate of each of `inputs`, in order.
    pub fn new(inputs: &[AggregateInput], capacity: usize, context: &Context) -> Result<AggregateTable> {
        let adds_exactly = !context.is_small_job;

        let mut accumulators = Vec::new();
        for (function, _) in inputs.iter().flat_map(|input| &input.aggregates) {
            accumulators.push(match &function.bound(context.registry())?.overload.kernel {
                Kernel::Aggregate(aggregate) => aggregate.accumulator(&function.signature, adds_exactly)?,
                Kernel::Scalar(_) => unreachable!("the planner combines only aggregates"),
            });
        }

        Ok(AggregateTable { groups: KeyTable::with_capacity(capacity), keys: Vec::new(), accumulators, key_bytes: 0 })
    }

    pub fn key_count(&self) -> usize {
        self.groups.len()
    }

    pub fn memory_size(&self) -> usize {
        let state_bytes = self.groups.len() * self.accumulators.len() * STATE_BYTES;
        let heap_bytes: usize = self.accumulators.iter().map(|accumulator| accumulator.heap_bytes()).sum();
        self.groups.memory_size() + self.key_bytes + state_bytes + heap_bytes
    }

    /// Returns each row's group. New keys go through `keep` before they are held.
    pub fn insert(&mut self, keys: &Batch, keep: fn(&Batch) -> Batch) -> Vec<u32> {
        let (groups, new_rows) = self.groups.insert(keys.len(), keys.columns());

        if !new_rows.is_empty() {
            let new_keys = if new_rows.len() == keys.len() { keep(keys) } else { keep(&keys.take(&new_rows)) };
            self.key_bytes += new_keys.memory_size();
            self.keys.push(new_keys);
        }
        groups
    }

    /// Gives each of `columns` to an accumulator, from the one numbered `first` on.
    pub fn accumulate(&mut self, first: usize, groups: &[u32], columns: &[Column], form: Form) {
        let group_count = self.groups.len();

        for (accumulator, column) in self.accumulators[first..].iter_mut().zip(columns) {
            match form {
                Form::States => accumulator.merge(groups, group_count, column),
                Form::Values => accumulator.update(groups, group_count, column),
            }
        }
    }

    pub fn report(&mut self, span: Span, warnings: &mut Warnings) {
        for accumulator in &mut self.accumulators {
            warnings.add_from(span, &mut **accumulator);
        }
    }

    /// Gives a row for each key. The rows are in the batches that the keys came in, which saves copying them.
    pub fn into_rows(mut self, form: Form) -> Result<Vec<Batch>> {
        let group_count = self.groups.len();

        let mut results = Vec::with_capacity(self.accumulators.len());
        for accumulator in &mut self.accumulators {
            results.push(match form {
                Form::States => accumulator.state(group_count),
                Form::Values => accumulator.finish(group_count),
            });
        }
        for accumulator in &mut self.accumulators {
            accumulator.check()?;
        }

        let mut batches = Vec::with_capacity(self.keys.len());
        let mut first_group = 0;
        for keys in self.keys {
            let groups = first_group..first_group + keys.len();
            first_group = groups.end;

            let mut columns = keys.into_columns();
            columns.extend(results.iter().map(|column| column.slice(groups.clone())));
            batches.push(Batch::new(groups.len(), columns));
        }
        Ok(batches)
    }
}
