//! The steps of a plan: its nodes as the user wrote them. One step may take several nodes.

use std::collections::BTreeSet;

use super::{NodeId, Operator, Plan};
use crate::expr::Expr;

impl Plan {
    /// Whether the node stands for something that the user wrote: an operator, a branch of a SPLIT, or an output.
    pub fn is_step(&self, id: NodeId) -> bool {
        self.nodes[id].result_of.is_some() || self.nodes[id].operator.is_output()
    }

    /// The steps that a step takes its rows from, and those that it reads as scalars.
    pub fn steps_before(&self, id: NodeId) -> [Vec<NodeId>; 2] {
        let inputs = self.nodes[id].inputs.iter().flat_map(|&input| self.nearest_steps(input)).collect();

        let scalars = self.parts_of(id).into_iter().flat_map(|part| self.nodes[part].operator.scalars());
        let scalar_steps: BTreeSet<NodeId> = scalars.flat_map(|scalar| self.nearest_steps(scalar)).collect();

        [inputs, scalar_steps.into_iter().collect()]
    }

    /// All the steps that a node's rows depend on, and its own, in the plan's order.
    pub fn steps_up_to(&self, id: NodeId) -> Vec<NodeId> {
        let mut found = BTreeSet::new();
        let mut open = self.nearest_steps(id);

        while let Some(step) = open.pop() {
            if found.insert(step) {
                open.extend(self.steps_before(step).concat());
            }
        }
        found.into_iter().collect()
    }

    /// The node if it is a step, and otherwise the steps that its rows come from.
    pub fn nearest_steps(&self, id: NodeId) -> Vec<NodeId> {
        if self.is_step(id) {
            return vec![id];
        }
        self.nodes[id].inputs.iter().flat_map(|&input| self.nearest_steps(input)).collect()
    }

    /// The nodes that do a step's work, ending with its own.
    pub fn parts_of(&self, id: NodeId) -> Vec<NodeId> {
        let hidden = self.nodes[id].inputs.iter().filter(|&&input| !self.is_step(input));
        hidden.flat_map(|&input| self.parts_of(input)).chain([id]).collect()
    }

    /// The alias, or for an operator in brackets, its keyword.
    pub fn label(&self, id: NodeId) -> String {
        let label_of = |step: NodeId| match &self.nodes[step].alias {
            Some(alias) => alias.clone(),
            None => format!("({})", self.keyword(step)),
        };
        Expr::list(self.nearest_steps(id).into_iter().map(label_of), " and ")
    }

    /// The operator that a step is, as far as its nodes tell.
    pub fn keyword(&self, step: NodeId) -> &'static str {
        // FOREACH and FILTER often do a part of another operator's work, such as the casts of a LOAD.
        let rank = |operator: &&Operator| match operator {
            Operator::Load(_) => 0,
            Operator::Foreach(_) | Operator::Filter(_) => 2,
            _ => 1,
        };

        let operators = self.parts_of(step).into_iter().rev().map(|part| &self.nodes[part].operator);
        operators.min_by_key(rank).map_or("", Operator::keyword)
    }
}
