//! Has a tree of inner joins make first the results that are likely to be the smallest.
//!
//! ```text
//! Join by part                    Join by order
//!   Join by order                   Load orders
//!     Load orders           =>      Join by part
//!     Load items                      Load items
//!   Filter colour == 'red'            Filter colour == 'red'
//!     Load parts                        Load parts
//! ```
//!
//! `graph` takes the tree apart into its inputs and what must hold between them, and `search` picks another tree.

mod graph;
mod search;

use self::graph::{Graph, Inputs, Tree};
use super::Options;
use super::estimates::estimates;
use super::join_keys::with_key_fields;
use crate::expr::Expr;
use crate::logical::{Join, JoinKind, KeyEquality, NodeId, Operator, Plan};

/// The estimates are rough, so the script's own order stays unless another seems to be this much cheaper.
const LEAST_GAIN: f64 = 2.0;
/// Over a small input, it also stays unless it seems to make more rows than this.
const CHEAP_ROWS: f64 = 1e6;

pub fn apply(plan: &mut Plan, options: &Options) {
    let estimates = estimates(plan);
    let is_inner = graph::inner_nodes(plan);
    let mut is_taken = vec![false; plan.nodes.len()];

    for root in (0..plan.nodes.len()).rev() {
        if is_taken[root] || !graph::is_free_join(plan, root) {
            continue;
        }
        let Some(graph) = Graph::of(plan, root, &is_inner) else { continue };
        graph.nodes.iter().for_each(|&id| is_taken[id] = true);

        let search = search::Search::new(&graph, &estimates);
        let best = search.best_tree();
        let written_cost = search.cost(&graph.written);
        let is_small = plan.nodes[root].input_bytes < options.small_input_bytes && written_cost <= CHEAP_ROWS;

        if !is_small && search.cost(&best) * LEAST_GAIN < written_cost {
            rebuild(plan, root, &graph, &best);
        }
    }
}

/// A node that joins some of a graph's inputs.
struct Built {
    node: NodeId,
    inputs: Inputs,
    /// Which of the graph's columns each field is. A computed key is none of them.
    columns: Vec<Option<usize>>,
}

impl Built {
    /// An expression of the graph's columns, over this node's rows.
    fn place(&self, expr: &Expr) -> Expr {
        let position = |column| self.columns.iter().position(|&own| own == Some(column));
        expr.clone().renumbered(|column| position(column).expect("the node has the inputs that the expression reads"))
    }
}

fn rebuild(plan: &mut Plan, root: NodeId, graph: &Graph, tree: &Tree) {
    let built = build(plan, root, graph, tree);
    plan.nodes[root].operator = Operator::project(graph.outputs.iter().map(|output| built.place(output)));
    plan.nodes[root].inputs = vec![built.node];
}

fn build(plan: &mut Plan, root: NodeId, graph: &Graph, tree: &Tree) -> Built {
    let (mut built, done) = match tree {
        Tree::Input(number) => {
            let input = &graph.inputs[*number];
            let columns = input.columns.clone().map(Some).collect();
            (Built { node: input.node, inputs: tree.inputs(), columns }, Vec::new())
        }
        Tree::Join { sides, .. } => {
            let sides = sides.each_ref().map(|side| build(plan, root, graph, side));
            let done = sides.iter().map(|side| side.inputs).collect();
            (join(plan, root, graph, sides), done)
        }
    };

    // Each condition is tested as soon as its inputs have met.
    let is_due = |needed: Inputs| built.inputs.covers(needed) && !done.iter().any(|side| side.covers(needed));
    let due = graph.conditions.iter().filter(|condition| is_due(condition.inputs));
    let terms: Vec<Expr> = due.map(|condition| built.place(&condition.expr)).collect();
    if !terms.is_empty() {
        built.node = plan.derive_for(root, Operator::Filter(Expr::and(terms)), vec![built.node]);
    }
    built
}

fn join(plan: &mut Plan, root: NodeId, graph: &Graph, mut sides: [Built; 2]) -> Built {
    let key_pairs = graph.keys_between(sides[0].inputs, sides[1].inputs);

    let keys = [0, 1].map(|number| {
        let side = &mut sides[number];
        let own_keys = key_pairs.iter().map(|pair| side.place(pair[number])).collect();
        let (keyed, places) = with_key_fields(plan, side.node, own_keys);

        side.node = keyed;
        side.columns.resize(plan.nodes[keyed].width().expect("a join's inputs have schemas"), None);
        places
    });

    let [left, right] = sides;
    let join = Join {
        equalities: vec![KeyEquality::Sql; key_pairs.len()],
        ..Join::on_keys(JoinKind::Inner, keys, [left.columns.len(), right.columns.len()])
    };
    let node = plan.derive_for(root, Operator::Join(join.into()), vec![left.node, right.node]);
    Built { node, inputs: left.inputs.with(right.inputs), columns: [left.columns, right.columns].concat() }
}
