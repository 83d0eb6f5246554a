//! The plan that runs: each node with what is read of its rows, and the passes that the nodes are cut into.

mod describe;
mod explain;
mod load_conditions;
mod materialize;
mod passes;
mod pipes;

pub use explain::{Explanation, Measure, PassPhase, is_shuffled};
use load_conditions::load_conditions;
pub use passes::{Edge, Pass, Schedule};
use serde::{Deserialize, Serialize};

use crate::batch::Need;
use crate::expr::Expr;
use crate::logical::{self, NodeId, Operator, Store};
use crate::optimize::{Needs, Options, PRUNE, PUSH_FILTERS, optimize, prune};
use crate::syntax::Span;

/// Every node comes after those that it reads. It is plain data, so it can be sent to another process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<NodeId>,
    /// The number of fields in each row. Without a schema, rows may differ.
    pub width: Option<usize>,
    pub span: Span,
    pub alias: Option<String>,
    /// The bytes in the files that the rows come from.
    pub input_bytes: u64,
    /// What other nodes read of this one's rows.
    pub need: Need,
    /// What this node reads of each input's rows.
    pub input_needs: Vec<Need>,
    /// For a LOAD that can skip, a condition that is true for all of its rows that matter.
    pub condition: Option<Expr>,
}

impl Plan {
    /// Optimizes a plan whose loads have their `input_bytes`.
    pub fn optimized(written: logical::Plan, options: &Options) -> Plan {
        let mut plan = optimize(written, options, |_, _| {});
        materialize::apply(&mut plan);

        let mut plan = Plan::lowered(plan, options);
        pipes::mark_those_read_once(&mut plan);
        plan
    }

    /// The nodes keep their numbers.
    fn lowered(plan: logical::Plan, options: &Options) -> Plan {
        let conditions = if options.allows(&PUSH_FILTERS) { load_conditions(&plan) } else { Vec::new() };
        let mut plan = if options.allows(&PRUNE) { Plan::pruned(plan) } else { Plan::as_written(plan) };

        for (node, condition) in plan.nodes.iter_mut().zip(conditions) {
            node.condition = condition;
        }
        plan
    }

    fn pruned(mut plan: logical::Plan) -> Plan {
        let needs = prune(&mut plan);
        Plan { nodes: plan.nodes.into_iter().zip(needs).map(|(node, needs)| Node::new(node, needs)).collect() }
    }

    /// Every node of `plan`, with every field of its rows.
    pub fn as_written(plan: logical::Plan) -> Plan {
        let lower = |node: logical::Node| {
            let needs = Needs { output: Need::All, inputs: vec![Need::All; node.inputs.len()] };
            Node::new(node, needs)
        };
        Plan { nodes: plan.nodes.into_iter().map(lower).collect() }
    }

    pub fn store(&self, id: NodeId) -> Option<&Store> {
        if let Operator::Store(store) = &self.nodes[id].operator { Some(store) } else { None }
    }

    pub fn outputs(&self) -> Vec<NodeId> {
        (0..self.nodes.len()).filter(|&id| self.nodes[id].operator.is_output()).collect()
    }

    pub fn consumers(&self) -> Vec<Vec<NodeId>> {
        logical::consumers(self.nodes.iter().map(|node| &node.inputs[..]))
    }
}

impl Node {
    fn new(node: logical::Node, needs: Needs) -> Node {
        let width = node.width();
        let logical::Node { operator, inputs, span, alias, input_bytes, .. } = node;
        let Needs { output: need, inputs: input_needs } = needs;
        Node { operator, inputs, width, span, alias, input_bytes, need, input_needs, condition: None }
    }
}
