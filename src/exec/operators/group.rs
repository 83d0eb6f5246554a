//! GROUP and COGROUP, where the bags are needed: shuffles rows by key, and gathers each key's rows.
//!
//! A shuffled row is the input row as a tuple, and then its keys. A key that is a field or a constant can be found
//! again, so it is shuffled as a null.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::null_keys::{keys_with_nulls, side_of_null_keys};
use super::shuffle_sink::shuffle_sink;
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data, KeyTable, Pieces, Slot, rows_by_group};
use crate::exec::context::Context;
use crate::exec::emit::Emit;
use crate::exec::shuffle::buffer::Shuffle;
use crate::exec::shuffle::coalesce::coalesce;
use crate::exec::shuffle::hash::{HashShuffle, ReduceTask, ShuffleKeys, has_one_key, likely_keys, push_by_key};
use crate::exec::stage::{Stage, Step};
use crate::expr::{Evaluator, Expr};
use crate::physical::Node;

/// A batch of groups ends when its bags hold this many times the usual number of rows.
const TUPLES_PER_ROW: usize = 4;

pub struct GroupStage<'a> {
    node: &'a Node,
    /// The key's expressions, for each input.
    keys: &'a [Vec<Expr>],
    is_sorted: bool,
    shuffled: HashShuffle,
}

impl<'a> GroupStage<'a> {
    pub fn new(
        node: &'a Node,
        keys: &'a [Vec<Expr>],
        is_sorted: bool,
        partition_count: usize,
        context: &Context,
    ) -> GroupStage<'a> {
        let mut shuffled = HashShuffle::new(keys.len(), partition_count, &context.memory);
        if has_one_key(keys) {
            shuffled.expect_one_key();
        }
        if is_sorted {
            shuffled.keep_whole();
        }

        GroupStage { node, keys, is_sorted, shuffled }
    }

    fn to_shuffled(&self, side: usize, rows: &Batch, evaluator: &mut Evaluator) -> Result<Batch> {
        let exprs = &self.keys[side];
        let (rows, keys) = evaluator.evaluate_surviving(exprs, rows.in_memory()?.into_owned())?;

        let mut columns = vec![Column::from(Data::Tuple(self.node.input_needs[side].prune(&rows)))];
        for (expr, key) in exprs.iter().zip(keys) {
            let can_be_found_again = expr.as_field().is_some() || expr.as_constant().is_some();
            columns.push(if can_be_found_again { Column::null(rows.len()) } else { key });
        }
        Ok(Batch::new(rows.len(), columns))
    }

    /// The keys as the script gives them, without COGROUP's column for nulls.
    fn script_keys(&self, side: usize, shuffled: &Batch) -> Vec<Column> {
        let key_column = |(number, key): (usize, &Expr)| {
            if let Some(field) = key.as_field() {
                shuffled.field(0).member(field)
            } else if let Some(constant) = key.as_constant() {
                Column::constant(constant, shuffled.len())
            } else {
                shuffled.field(number + 1)
            }
        };

        self.keys[side].iter().enumerate().map(key_column).collect()
    }

    /// Makes the `group` field of `keys`, which may have COGROUP's column for nulls.
    fn group_field(&self, len: usize, mut keys: Vec<Column>) -> Column {
        keys.truncate(self.keys[0].len());
        if keys.len() == 1 { keys.remove(0) } else { Data::Tuple(Batch::new(len, keys)).into() }
    }

    /// Returns the distinct keys of a task's rows, and each input's rows with the numbers of their keys.
    fn number_rows(&self, task: ReduceTask) -> Result<(Batch, Vec<NumberedRows>)> {
        let inputs = task.shuffles.iter().map(|shuffle| shuffle.read(task.partitions.clone()));
        let inputs: Vec<Batch> = inputs.collect::<Result<_>>()?;

        let has_nulls = |side: usize| keys_with_nulls(&self.script_keys(side, &inputs[side])).is_some();
        let has_null_keys = (0..inputs.len()).any(|side| !inputs[side].is_empty() && has_nulls(side));

        let row_count = inputs.iter().map(Batch::len).sum();
        let mut table = KeyTable::with_capacity(likely_keys(row_count));
        let mut distinct_keys = Vec::new();
        let mut numbered = Vec::new();
        for (side, shuffled) in inputs.into_iter().enumerate() {
            // Most tasks have no null keys, and are spared the hashing of a column for them.
            let keys = if has_null_keys { self.keys(side, &shuffled) } else { self.script_keys(side, &shuffled) };
            let keys = Batch::new(shuffled.len(), keys);

            let (groups, new_rows) = table.insert(keys.len(), keys.columns());
            distinct_keys.push(keys.take(&new_rows));

            let rows = self.node.need.field(side + 1).prune(&input_rows(&shuffled));
            numbered.push(NumberedRows { rows, groups });
        }

        Ok((Batch::concat(&distinct_keys), numbered))
    }

    fn emit_groups(&self, task: ReduceTask, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        let (mut keys, mut inputs) = self.number_rows(task)?;
        if self.is_sorted {
            keys = sort_groups(&keys, &mut inputs);
        }
        let inputs: Vec<GroupedRows> = inputs.into_iter().map(|input| GroupedRows::new(input, keys.len())).collect();

        let batch_tuples = evaluator.host.batch_rows() * TUPLES_PER_ROW;
        let tuple_count = |group: usize| inputs.iter().map(|input| input.bag_size(group)).sum();
        for groups in coalesce(0..keys.len(), batch_tuples, tuple_count) {
            let key = self.group_field(groups.len(), keys.slice(groups.clone()).into_columns());
            let bags = inputs.iter().map(|input| input.bags(&groups));
            let columns = std::iter::once(key).chain(bags).collect();

            if !emit(evaluator, Batch::new(groups.len(), columns))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The one group of an oversized task. Its bags stay where they are.
    fn large_group(&self, task: ReduceTask) -> Result<Batch> {
        let mut key = Column::null(1);
        let mut bags = Vec::new();

        for (side, shuffle) in task.shuffles.iter().enumerate() {
            if key.is_all_null()
                && let Some(rows) = shuffle.slices(task.partitions.clone()).next()
            {
                let first_row = rows?.slice(0..1);
                key = self.group_field(1, self.keys(side, &first_row));
            }

            let bag = ShuffledBag { shuffle: shuffle.clone(), partitions: task.partitions.clone() };
            bags.push(Data::LargeBag(1, Arc::new(bag)).into());
        }

        Ok(Batch::new(1, [vec![key], bags].concat()))
    }
}

impl ShuffleKeys for GroupStage<'_> {
    fn keys(&self, side: usize, shuffled: &Batch) -> Vec<Column> {
        let mut keys = self.script_keys(side, shuffled);

        let is_cogroup = self.keys.len() > 1;
        if is_cogroup {
            keys.push(side_of_null_keys(shuffled.len(), &keys, side));
        }
        keys
    }
}

impl Stage for GroupStage<'_> {
    fn sink(&self, side: usize) -> Result<Box<dyn Step + '_>> {
        Ok(shuffle_sink(&self.shuffled.shuffles[side], move |writer, rows, evaluator| {
            let shuffled = self.to_shuffled(side, &rows, evaluator)?;
            push_by_key(writer, &shuffled, &self.script_keys(side, &shuffled))
        }))
    }

    fn prepare(&mut self, _context: &Context) -> Result<usize> {
        Ok(self.shuffled.make_bundles())
    }

    fn read(&self, bundle: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()> {
        self.shuffled.reduce_bundle(bundle, self, &mut |task| {
            if task.is_oversized {
                emit(evaluator, self.large_group(task)?)
            } else {
                self.emit_groups(task, evaluator, emit)
            }
        })
    }

    fn hash_shuffle(&self) -> Option<(&HashShuffle, &dyn ShuffleKeys)> {
        Some((&self.shuffled, self))
    }
}

fn input_rows(shuffled: &Batch) -> Batch {
    shuffled.field(0).as_rows()
}

/// One input's rows, and the group of each.
struct NumberedRows {
    rows: Batch,
    groups: Vec<u32>,
}

/// Numbers the groups again, in the order of their keys. Returns the keys in that order.
fn sort_groups(keys: &Batch, inputs: &mut [NumberedRows]) -> Batch {
    let order = SortKeys::encode(keys.len(), keys.columns(), &[]).sorted_rows();
    // Grouping a permutation by its values gives its inverse.
    let (_, new_numbers) = rows_by_group(&order, order.len());

    for input in inputs {
        for group in &mut input.groups {
            *group = new_numbers[*group as usize];
        }
    }
    keys.take(&order)
}

/// One input's rows, and which of them are in each group.
struct GroupedRows {
    rows: Batch,
    /// The numbers of the rows, with each group's together.
    order: Vec<u32>,
    /// Where each group starts in `order`, and where the last ends.
    starts: Vec<u32>,
}

impl GroupedRows {
    fn new(input: NumberedRows, group_count: usize) -> GroupedRows {
        let (starts, order) = rows_by_group(&input.groups, group_count);
        GroupedRows { rows: input.rows, order, starts }
    }

    fn bag_size(&self, group: usize) -> usize {
        (self.starts[group + 1] - self.starts[group]) as usize
    }

    fn bags(&self, groups: &Range<usize>) -> Column {
        let first = self.starts[groups.start];
        let end = self.starts[groups.end];

        let bounds = self.starts[groups.start..=groups.end].windows(2);
        let slots = bounds.map(|bag| Slot::new((bag[0] - first) as usize, (bag[1] - bag[0]) as usize)).collect();
        let tuples = self.rows.take(&self.order[first as usize..end as usize]);

        Data::Bag(Bags::new(slots, tuples)).into()
    }
}

/// A bag that is read from the shuffle each time that it is needed.
struct ShuffledBag {
    shuffle: Arc<Shuffle>,
    partitions: Range<usize>,
}

impl Pieces for ShuffledBag {
    fn row_count(&self) -> usize {
        Shuffle::row_count(&self.shuffle, &self.partitions)
    }

    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_> {
        let slices = self.shuffle.slices(self.partitions.clone());
        Box::new(slices.map(|shuffled| Ok(input_rows(&shuffled?))))
    }
}
