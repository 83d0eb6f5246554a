//! Aggregates by key without building bags, and DISTINCT.
//!
//! Each worker has a combiner, which gathers rows in a table and shuffles the partial results. Where keys hardly
//! repeat, it shuffles the rows as they are. Where equal keys come together, it keeps the table small.
//!
//! Which tasks meet in one table is a matter of timing, so doubles are added exactly. A small job adds them as they
//! come, and so empties its table after each task. So does a DISTINCT before a LIMIT, which counts each task's keys.

use std::sync::Mutex;

use anyhow::Result;

use super::aggregate_table::{AggregateTable, Form};
use super::null_keys::side_of_null_keys;
use super::trial::{Trial, Verdict};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Batch, Column};
use crate::exec::context::Context;
use crate::exec::emit::{Emit, emit_in_batches};
use crate::exec::position::Position;
use crate::exec::shuffle::buffer::ShuffleWriter;
use crate::exec::shuffle::hash::{
    HashShuffle, ReduceTask, STREAMED_BLOCK_BYTES, ShuffleKeys, likely_keys, push_by_key,
};
use crate::exec::stage::{Stage, Step};
use crate::expr::Evaluator;
use crate::functions::Warnings;
use crate::locking::lock;
use crate::logical::{AggregateInput, Phase};
use crate::physical::Node;
use crate::syntax::Span;

/// After this many rows without a table, one is tried again.
const BYPASS_ROWS: usize = 1 << 22;
/// A combiner's table may take this many times a worker's `working_bytes`, up to `MAX_TABLE_BYTES`.
const WORKING_SETS_PER_TABLE: usize = 4;
const MAX_TABLE_BYTES: usize = 96 << 20;

/// Each input has a shuffle for each `Form`. The rows of both start with the keys.
const SHUFFLES_PER_INPUT: usize = 2;

fn shuffle_of(input: usize, form: Form) -> usize {
    match form {
        Form::States => SHUFFLES_PER_INPUT * input,
        Form::Values => SHUFFLES_PER_INPUT * input + 1,
    }
}

pub struct AggregateStage<'a> {
    context: &'a Context<'a>,
    inputs: &'a [AggregateInput],
    is_sorted: bool,
    span: Span,
    /// The number of columns in a shuffled row's key. COGROUP's has one more than the script gives it, for nulls.
    key_width: usize,
    shuffled: HashShuffle,
    /// The first task that has had `enough_keys` by itself. Later ones do not count, even if they have run beside it.
    last_task: Mutex<Position>,
}

impl<'a> AggregateStage<'a> {
    pub fn new(
        node: &Node,
        inputs: &'a [AggregateInput],
        is_sorted: bool,
        partition_count: usize,
        context: &'a Context<'a>,
    ) -> AggregateStage<'a> {
        let is_cogroup = inputs[0].side.is_some();
        let key_width = inputs[0].keys.len() + usize::from(is_cogroup);

        let mut shuffled = HashShuffle::new(SHUFFLES_PER_INPUT * inputs.len(), partition_count, &context.memory);
        if is_sorted {
            shuffled.keep_whole();
        }

        AggregateStage {
            context,
            inputs,
            is_sorted,
            span: node.span,
            key_width,
            shuffled,
            last_task: Mutex::new(Position::LAST),
        }
    }

    fn reduce(&self, task: ReduceTask, warnings: &mut Warnings) -> Result<Vec<Batch>> {
        let mut table = self.table_of(task)?;
        table.report(self.span, warnings);

        let form = if self.inputs[0].phase == Phase::ToStates { Form::States } else { Form::Values };
        let mut batches = table.into_rows(form)?;
        if self.is_sorted && !batches.is_empty() {
            batches = vec![self.sorted_by_key(&Batch::concat(&batches))];
        }

        Ok(batches.into_iter().map(|rows| self.without_side_key(rows)).collect())
    }

    fn table_of(&self, task: ReduceTask) -> Result<AggregateTable> {
        let row_count = (0..task.shuffles.len()).map(|shuffle| task.row_count(shuffle)).sum();
        let mut table = AggregateTable::new(self.inputs, likely_keys(row_count), self.context)?;

        let mut first_aggregate = 0;
        for (number, input) in self.inputs.iter().enumerate() {
            for form in [Form::States, Form::Values] {
                for rows in task.blocks(shuffle_of(number, form), STREAMED_BLOCK_BYTES) {
                    let rows = rows?;
                    let groups = table.insert(&self.keys_of(&rows), Batch::clone);
                    table.accumulate(first_aggregate, &groups, &rows.columns()[self.key_width..], form);
                }
            }
            first_aggregate += input.aggregates.len();
        }
        Ok(table)
    }

    fn keys_of(&self, shuffled: &Batch) -> Batch {
        shuffled.clone().resized(self.key_width)
    }

    fn sorted_by_key(&self, rows: &Batch) -> Batch {
        let keys = SortKeys::encode(rows.len(), &rows.columns()[..self.key_width], &[]);
        rows.take(&keys.sorted_rows())
    }

    /// Drops the column that kept the null keys of a COGROUP's sides apart.
    fn without_side_key(&self, rows: Batch) -> Batch {
        let len = rows.len();
        let mut columns = rows.into_columns();
        columns.drain(self.inputs[0].keys.len()..self.key_width);
        Batch::new(len, columns)
    }

    fn combiner_table(&self, input: &AggregateInput) -> Result<AggregateTable> {
        AggregateTable::new(std::slice::from_ref(input), 0, self.context)
    }
}

impl ShuffleKeys for AggregateStage<'_> {
    fn keys(&self, _shuffle: usize, rows: &Batch) -> Vec<Column> {
        self.keys_of(rows).into_columns()
    }
}

impl Stage for AggregateStage<'_> {
    fn sink(&self, input: usize) -> Result<Box<dyn Step + '_>> {
        let writer = |form: Form| self.shuffled.shuffles[shuffle_of(input, form)].writer();

        Ok(Box::new(Combiner {
            stage: self,
            input: &self.inputs[input],
            table: self.combiner_table(&self.inputs[input])?,
            states: writer(Form::States),
            values: writer(Form::Values),
            trial: Trial::starting_at(0),
            bypass_rows: 0,
        }))
    }

    fn prepare(&mut self, _context: &Context) -> Result<usize> {
        let last_task = *lock(&self.last_task);
        self.shuffled.shuffles.iter().for_each(|shuffle| shuffle.drop_runs_after(last_task));

        Ok(self.shuffled.make_bundles())
    }

    fn read(&self, bundle: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()> {
        self.shuffled.reduce_bundle(bundle, self, &mut |task| {
            let batches = self.reduce(task, &mut evaluator.task.warnings)?;

            for rows in &batches {
                if !emit_in_batches(rows, evaluator, emit)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn hash_shuffle(&self) -> Option<(&HashShuffle, &dyn ShuffleKeys)> {
        Some((&self.shuffled, self))
    }
}

/// One worker's sink for one input.
struct Combiner<'a> {
    stage: &'a AggregateStage<'a>,
    input: &'a AggregateInput,
    table: AggregateTable,
    states: ShuffleWriter,
    values: ShuffleWriter,
    trial: Trial,
    /// The rows still to be shuffled as they are.
    bypass_rows: usize,
}

impl Combiner<'_> {
    fn input_form(&self) -> Form {
        if self.input.phase == Phase::FromStates { Form::States } else { Form::Values }
    }

    /// A row whose key makes a function fail is dropped. One that fails in an argument counts for the other aggregates.
    fn keys_and_arguments(&self, rows: Batch, evaluator: &mut Evaluator) -> Result<(Batch, Vec<Column>)> {
        if evaluator.rejects.is_none() {
            let mut keys = evaluator.evaluate_all(self.input.exprs(), &rows)?;
            let arguments = keys.split_off(self.input.keys.len());
            return Ok((Batch::new(rows.len(), keys), arguments));
        }

        let (rows, keys) = evaluator.evaluate_surviving(&self.input.keys, rows)?;
        let arguments = self.input.aggregates.iter().map(|(_, value)| evaluator.evaluate_or_null(value, &rows));
        Ok((Batch::new(rows.len(), keys), arguments.collect::<Result<_>>()?))
    }

    fn bypass(&mut self, len: usize, keys: &[Column], arguments: &[Column]) -> Result<()> {
        self.bypass_rows = self.bypass_rows.saturating_sub(len);

        let writer = match self.input_form() {
            Form::States => &mut self.states,
            Form::Values => &mut self.values,
        };
        push_by_key(writer, &Batch::new(len, [keys, arguments].concat()), keys)
    }

    fn combine(&mut self, keys: Batch, arguments: &[Column], warnings: &mut Warnings) -> Result<()> {
        // The keys outlive their batch, and must not keep all of its text in memory.
        let groups = self.table.insert(&keys, Batch::compact);
        drop(keys);

        self.table.accumulate(0, &groups, arguments, self.input_form());
        self.table.report(self.stage.span, warnings);

        self.trial.count(&groups);
        self.judge_table()
    }

    fn judge_table(&mut self) -> Result<()> {
        let limit = (WORKING_SETS_PER_TABLE * self.stage.context.memory.working_bytes).min(MAX_TABLE_BYTES);
        let is_full = self.table.memory_size() > limit;
        if !self.trial.is_over() && !is_full {
            return Ok(());
        }

        let key_count = self.table.key_count();
        let verdict = self.trial.verdict(key_count, is_full);
        self.trial = Trial::starting_at(key_count);

        match verdict {
            Verdict::Keep => Ok(()),
            Verdict::Flush => self.flush_table(),
            Verdict::Bypass => {
                self.bypass_rows = BYPASS_ROWS;
                self.flush_table()
            }
        }
    }

    fn flush_table(&mut self) -> Result<()> {
        let table = std::mem::replace(&mut self.table, self.stage.combiner_table(self.input)?);
        self.trial = Trial::starting_at(0);

        for rows in table.into_rows(Form::States)? {
            push_by_key(&mut self.states, &rows, &rows.columns()[..self.stage.key_width])?;
        }
        Ok(())
    }
}

impl Step for Combiner<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        self.states.position = position;
        self.values.position = position;
        position <= *lock(&self.stage.last_task)
    }

    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, _emit: Emit) -> Result<bool> {
        let (keys, arguments) = self.keys_and_arguments(rows, evaluator)?;
        let len = keys.len();
        let mut keys = keys.into_columns();
        if let Some(side) = self.input.side {
            keys.push(side_of_null_keys(len, &keys, side));
        }

        if self.bypass_rows > 0 {
            self.bypass(len, &keys, &arguments)?;
        } else {
            self.combine(Batch::new(len, keys), &arguments, &mut evaluator.task.warnings)?;
        }

        let has_enough = self.input.enough_keys.is_some_and(|enough| self.table.key_count() >= enough);
        if has_enough {
            let mut last_task = lock(&self.stage.last_task);
            *last_task = last_task.min(self.states.position);
        }
        Ok(!has_enough)
    }

    fn end_task(&mut self) -> Result<()> {
        if self.stage.context.is_small_job || self.input.enough_keys.is_some() {
            self.flush_table()?;
            self.bypass_rows = 0;
        }

        self.states.flush()?;
        self.values.flush()
    }

    fn end_pass(&mut self) -> Result<()> {
        self.flush_table()?;
        self.states.flush()
    }
}
