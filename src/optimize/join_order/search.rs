//! Picks an order of joins greedily: of the parts that have keys between them, the two that make the fewest rows.

use super::graph::{Graph, Inputs, Tree};
use crate::optimize::estimates::{Estimate, passing_share};

pub struct Search<'a> {
    graph: &'a Graph,
    /// For each of the graph's inputs.
    estimates: Vec<Estimate>,
}

/// Some inputs that have been joined.
#[derive(Clone, Copy)]
struct Part {
    inputs: Inputs,
    rows: f64,
    /// The unfiltered rows of the largest input.
    widest: f64,
}

impl<'a> Search<'a> {
    /// `estimates` are for the plan's nodes.
    pub fn new(graph: &'a Graph, estimates: &[Estimate]) -> Search<'a> {
        Search { graph, estimates: graph.inputs.iter().map(|input| estimates[input.node]).collect() }
    }

    pub fn best_tree(&self) -> Tree {
        let mut parts: Vec<(Part, Tree)> =
            (0..self.estimates.len()).map(|number| (self.input(number), Tree::Input(number))).collect();

        while let Some((left, right)) = self.best_pair(&parts) {
            let (right, right_tree) = parts.remove(right);
            let (left_part, left_tree) = parts.remove(left);

            let has_keys = self.key_count(left_part, right).is_some();
            let tree = Tree::Join { sides: Box::new([left_tree, right_tree]), has_keys };
            parts.insert(left, (self.joined(left_part, right, has_keys), tree));
        }
        parts.remove(0).1
    }

    /// The rows that all of the tree's joins but the last make. That one makes the same rows in any order.
    pub fn cost(&self, tree: &Tree) -> f64 {
        let Tree::Join { sides, .. } = tree else { return 0.0 };
        let joins = sides.iter().filter(|side| matches!(side, Tree::Join { .. }));
        joins.map(|join| self.cost(join) + self.part(join).rows).sum()
    }

    /// The places of two parts, in order. A CROSS is the last resort.
    fn best_pair(&self, parts: &[(Part, Tree)]) -> Option<(usize, usize)> {
        let rank = |&(left, right): &(usize, usize)| {
            let has_keys = self.key_count(parts[left].0, parts[right].0).is_some();
            (!has_keys, self.joined(parts[left].0, parts[right].0, has_keys).rows as u128)
        };
        let pairs = (0..parts.len()).flat_map(|right| (0..right).map(move |left| (left, right)));
        pairs.min_by_key(rank)
    }

    fn part(&self, tree: &Tree) -> Part {
        match tree {
            Tree::Input(number) => self.input(*number),
            Tree::Join { sides, has_keys } => self.joined(self.part(&sides[0]), self.part(&sides[1]), *has_keys),
        }
    }

    fn input(&self, number: usize) -> Part {
        let Estimate { rows, unfiltered_rows } = self.estimates[number];
        Part { inputs: Inputs::only(number), rows, widest: unfiltered_rows }
    }

    fn joined(&self, left: Part, right: Part, has_keys: bool) -> Part {
        let inputs = left.inputs.with(right.inputs);
        let key_count = if has_keys { self.key_count(left, right).unwrap_or(1.0) } else { 1.0 };

        let is_new =
            |needed: Inputs| inputs.covers(needed) && !left.inputs.covers(needed) && !right.inputs.covers(needed);
        let conditions = self.graph.conditions.iter().filter(|condition| is_new(condition.inputs));
        let share: f64 = conditions.map(|condition| passing_share(&condition.expr)).product();

        let rows = left.rows * right.rows / key_count * share;
        Part { inputs, rows: rows.clamp(1.0, f32::MAX.into()), widest: left.widest.max(right.widest) }
    }

    /// The number of different values that the keys between two parts can have, or `None` if there are no such keys.
    fn key_count(&self, left: Part, right: Part) -> Option<f64> {
        let mut counts = Vec::new();
        for keys in &self.graph.equal_keys {
            let has_key = |part: Part| keys.iter().any(|key| part.inputs.has(key.input));
            if has_key(left) && has_key(right) {
                // The smallest input that has a key is taken to list its values.
                counts.extend(keys.iter().map(|key| self.estimates[key.input].unfiltered_rows).reduce(f64::min));
            }
        }

        // Several keys have no more combinations than the smaller part has rows.
        let most_of_one = counts.iter().copied().reduce(f64::max)?;
        Some(counts.iter().product::<f64>().min(left.widest).min(right.widest).max(most_of_one))
    }
}
