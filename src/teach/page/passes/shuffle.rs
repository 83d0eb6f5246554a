//! A step's shuffle in a trial: the key that each input row has, and the key that each of the step's rows came from.

use std::collections::{BTreeMap, HashMap};

use crate::batch::Batch;
use crate::logical::{Join, KeyEquality, LEFT, NodeId, Operator, Plan};
use crate::physical::is_shuffled;
use crate::teach::lineage::RowId;
use crate::teach::shuffle_keys::{key_at, shuffle_keys};
use crate::teach::steps::Illustration;
use crate::types::Value;

/// What stands for the one key that all the rows of a CROSS have.
const KEY_OF_ALL: &str = "all rows";

pub struct Shuffle {
    pub step: usize,
    /// The last of the step's parts that shuffles. If it is a GROUP, it has a row for each key, in their order.
    pub node: NodeId,
    pub keys: Vec<Value>,
    pub sides: Vec<Side>,
    /// For each of the step's rows, the number of its key.
    pub output_keys: Vec<usize>,
}

/// One input of a shuffle.
pub struct Side {
    /// The node whose rows are sent. It may be a part of the step, which computes their keys.
    pub source: NodeId,
    /// For each of those rows, the number of its key.
    pub keys: Vec<usize>,
}

/// An input of one of a step's parts.
type Entrance = (NodeId, usize);

impl Shuffle {
    /// `None` if the step has no shuffle, has several that cannot be drawn as one, or has failed.
    pub fn of(illustration: &Illustration, step: usize) -> Option<Shuffle> {
        let trial = &illustration.trial;
        let plan = trial.plan;
        let last_part = illustration.steps[step].node;

        let mut parts = plan.parts_of(last_part);
        let has_failed = parts.iter().any(|&part| trial.nodes[part].trouble.is_some());
        parts.retain(|&part| is_shuffled(&plan.nodes[part].operator));
        if has_failed || !parts.windows(2).all(|pair| continues_join(plan, pair[0], pair[1])) {
            return None;
        }

        let node = *parts.last()?;
        let all_inputs = parts.iter().flat_map(|&part| (0..plan.nodes[part].inputs.len()).map(move |at| (part, at)));
        let entrances: Vec<Entrance> =
            all_inputs.filter(|&(part, input)| !parts.contains(&plan.nodes[part].inputs[input])).collect();

        let mut shuffle = Shuffle { step, node, keys: Vec::new(), sides: Vec::new(), output_keys: Vec::new() };
        let is_grouping = matches!(plan.nodes[node].operator, Operator::Group { .. } | Operator::Aggregate { .. });
        if is_grouping {
            shuffle.take_keys_from_groups(illustration);
        } else {
            shuffle.evaluate_keys(illustration, &entrances)?;
        }

        let side_numbers = entrances.into_iter().zip(0..).collect();
        let rows = (0..trial.row_count(last_part)).map(|row| RowId { node: last_part, row });
        let output_keys = rows.map(|row| shuffle.key_behind(illustration, &side_numbers, row));
        shuffle.output_keys = output_keys.collect::<Option<_>>()?;

        if !is_grouping {
            shuffle.put_keys_in_order_of_output();
        }
        Some(shuffle)
    }

    /// A group has its key, and knows its rows. A key that is computed again might be another, if it is random.
    fn take_keys_from_groups(&mut self, illustration: &Illustration) {
        let trial = &illustration.trial;
        let node = &trial.plan.nodes[self.node];
        let groups = &trial.nodes[self.node].rows;

        let side = |&source: &NodeId| Side { source, keys: vec![0; trial.row_count(source)] };
        self.sides = node.inputs.iter().map(side).collect();

        let is_distinct = matches!(node.operator, Operator::Aggregate { .. });
        for row in 0..groups.len() {
            self.keys.push(if is_distinct { key_at(groups, row) } else { groups.field(0).value(row) });
            for parent in trial.parents_by_input(RowId { node: self.node, row }) {
                self.sides[parent.input].keys[parent.row] = row;
            }
        }
    }

    /// The keys of a JOIN and of an ORDER are plain fields.
    fn evaluate_keys(&mut self, illustration: &Illustration, entrances: &[Entrance]) -> Option<()> {
        let Illustration { tracer, trial, .. } = illustration;
        let mut numbers = BTreeMap::new();

        for (side, &(part, input)) in entrances.iter().enumerate() {
            let node = &trial.plan.nodes[part];
            let exprs = shuffle_keys(&node.operator).into_iter().nth(input).unwrap_or_default();
            let values = tracer.evaluate(trial, part, input, &exprs).ok()?;

            let mut keys = Vec::new();
            for row in 0..values.len() {
                let key = if exprs.is_empty() { Value::text(KEY_OF_ALL) } else { key_at(&values, row) };
                let stays_apart = matches!(&node.operator, Operator::Join(join) if matches_nothing(join, &values, row));

                keys.push(*numbers.entry((key.clone(), stays_apart.then_some(side))).or_insert_with(|| {
                    self.keys.push(key);
                    self.keys.len() - 1
                }));
            }
            self.sides.push(Side { source: node.inputs[input], keys });
        }
        Some(())
    }

    /// The key that a row came from, found by following its first parents back to a row that was sent.
    fn key_behind(
        &self,
        illustration: &Illustration,
        sides: &HashMap<Entrance, usize>,
        mut row: RowId,
    ) -> Option<usize> {
        let trial = &illustration.trial;
        loop {
            let parent = *trial.parents_by_input(row).first()?;
            if let Some(&side) = sides.get(&(row.node, parent.input)) {
                return Some(self.sides[side].keys[parent.row]);
            }
            row = RowId { node: trial.plan.nodes[row.node].inputs[parent.input], row: parent.row };
        }
    }

    /// The keys that gave no row come last.
    fn put_keys_in_order_of_output(&mut self) {
        let mut new_numbers = vec![None; self.keys.len()];
        let mut keys = Vec::new();

        for old in self.output_keys.iter().copied().chain(0..self.keys.len()) {
            if new_numbers[old].is_none() {
                new_numbers[old] = Some(keys.len());
                keys.push(self.keys[old].clone());
            }
        }

        self.keys = keys;
        for key in self.sides.iter_mut().flat_map(|side| &mut side.keys).chain(&mut self.output_keys) {
            *key = new_numbers[*key].expect("every key has a new number");
        }
    }
}

/// Whether `later` joins one more input to the result of `earlier`, by the same key.
fn continues_join(plan: &Plan, earlier: NodeId, later: NodeId) -> bool {
    let [Operator::Join(first), Operator::Join(second)] = [earlier, later].map(|id| &plan.nodes[id].operator) else {
        return false;
    };
    plan.nodes[later].inputs[LEFT] == earlier && first.keys[LEFT] == second.keys[LEFT]
}

/// Whether a null keeps a row's key from matching any of another input.
fn matches_nothing(join: &Join, keys: &Batch, row: usize) -> bool {
    let is_only_key = join.equalities.len() == 1;

    join.equalities.iter().zip(keys.row(row)).any(|(equality, key)| match (equality, key) {
        (KeyEquality::NullSafe, _) => false,
        (KeyEquality::Pig, Value::Tuple(fields)) if is_only_key => fields.iter().any(Value::is_null),
        (_, key) => key.is_null(),
    })
}
