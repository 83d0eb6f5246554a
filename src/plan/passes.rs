//! Cuts a plan into passes. A pass reads one source, and streams its rows through operators into sinks.
//!
//! Passes are cut a wave at a time, because whether a JOIN shuffles depends on the size that its first input turns
//! out to have.

use serde::{Deserialize, Serialize};

use super::{NodeId, Operator, Plan};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// A LOAD, or a node whose inputs earlier passes have filled.
    pub source: NodeId,
    /// Each edge comes after those that lead to it.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    /// Which input of `to` this is.
    pub input: usize,
    /// The rows stop here, until a later pass reads `to`.
    pub is_sink: bool,
}

pub struct Schedule<'a> {
    plan: &'a Plan,
    scalars: Vec<Vec<NodeId>>,
    /// Whether each input of each node has been run into its sink.
    filled: Vec<Vec<bool>>,
    broadcast: Vec<bool>,
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &'a Plan) -> Schedule<'a> {
        Schedule {
            plan,
            scalars: plan.nodes.iter().map(|node| node.operator.clone().scalars()).collect(),
            filled: plan.nodes.iter().map(|node| vec![false; node.inputs.len()]).collect(),
            broadcast: vec![false; plan.nodes.len()],
        }
    }

    /// Records that a JOIN's first input is small, so that the other can stream past it.
    pub fn set_broadcast(&mut self, join: NodeId) {
        self.broadcast[join] = true;
    }

    fn streams(&self, id: NodeId, input: usize) -> bool {
        match &self.plan.nodes[id].operator {
            Operator::Filter(_) | Operator::Foreach(_) | Operator::Union | Operator::Shortlist { .. } => true,
            Operator::Join(join) => self.broadcast[id] && input != join.build,
            _ => false,
        }
    }

    pub fn is_filled(&self, id: NodeId) -> bool {
        self.filled[id].iter().all(|&filled| filled)
    }

    /// Whether the node has the side inputs that it needs before it takes rows from `input`.
    fn accepts(&self, id: NodeId, input: usize) -> bool {
        let waits_for_build = matches!(&self.plan.nodes[id].operator, Operator::Join(join) if input != join.build && !self.filled[id][join.build]);
        !waits_for_build && self.scalars[id].iter().all(|&scalar| self.is_filled(scalar))
    }

    /// For each node, whether a sink that is still to be filled needs its rows.
    pub fn still_read(&self) -> Vec<bool> {
        self.feeding(|id, input| !self.filled[id][input])
    }

    /// For each node, whether its rows stream into one of the sinks that `is_chosen` picks.
    fn feeding(&self, is_chosen: impl Fn(NodeId, usize) -> bool) -> Vec<bool> {
        let mut feeds = vec![false; self.plan.nodes.len()];
        for (id, node) in self.plan.nodes.iter().enumerate().rev() {
            for (input, &from) in node.inputs.iter().enumerate() {
                feeds[from] |= if self.streams(id, input) { feeds[id] } else { is_chosen(id, input) };
            }
        }
        feeds
    }

    /// Passes that fill every sink that can be filled now. Each source is read once for all of them.
    pub fn next_wave(&mut self) -> Vec<Pass> {
        let nodes = &self.plan.nodes;
        let mut can_give = Vec::with_capacity(nodes.len());
        for (id, node) in nodes.iter().enumerate() {
            let is_ready = |(input, &from): (usize, &NodeId)| match self.streams(id, input) {
                true => can_give[from] && self.accepts(id, input),
                false => self.filled[id][input],
            };
            can_give.push(node.inputs.iter().enumerate().all(is_ready));
        }
        let is_due = |id: NodeId, input: usize| {
            !self.filled[id][input] && self.accepts(id, input) && can_give[nodes[id].inputs[input]]
        };
        let feeds = self.feeding(is_due);
        let mut edges = Vec::new();
        for (to, node) in nodes.iter().enumerate() {
            let edge = |(input, &from)| Edge { from, to, input, is_sink: !self.streams(to, input) };
            edges.extend(
                node.inputs
                    .iter()
                    .enumerate()
                    .map(edge)
                    .filter(|edge| if edge.is_sink { is_due(to, edge.input) } else { feeds[to] }),
            );
        }
        let is_source = |&id: &NodeId| feeds[id] && (0..nodes[id].inputs.len()).all(|input| !self.streams(id, input));
        let passes = (0..nodes.len()).filter(is_source).map(|source| pass_from(source, &edges, nodes.len())).collect();
        edges.iter().filter(|edge| edge.is_sink).for_each(|edge| self.filled[edge.to][edge.input] = true);
        passes
    }
}

fn pass_from(source: NodeId, edges: &[Edge], node_count: usize) -> Pass {
    let mut is_reached = vec![false; node_count];
    is_reached[source] = true;
    let follow = |edge: &&Edge| {
        is_reached[edge.to] |= is_reached[edge.from] && !edge.is_sink;
        is_reached[edge.from]
    };
    Pass { source, edges: edges.iter().filter(follow).copied().collect() }
}
