//! A tree of inner joins, as its inputs and what must hold between them.
//!
//! The fields of all the inputs, end to end, are the graph's columns. Its expressions read those.

use std::ops::Range;

use crate::expr::{Expr, Shape};
use crate::logical::{KeyEquality, LEFT, NodeId, Operator, Plan, RIGHT};
use crate::optimize::join_keys::can_take_other_keys;
use crate::optimize::pushdown::is_light;

/// A larger tree is cut into several, which keeps planning linear in a script's length.
const MAX_INPUTS: usize = 24;
const MAX_NODES: usize = 128;
/// An expression that has grown past this many operations, by being put in place of fields, ends the attempt.
const MAX_OUTPUT_SIZE: usize = 16;

/// A set of a graph's inputs.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Inputs(u32);

impl Inputs {
    pub fn only(number: usize) -> Inputs {
        Inputs(1 << number)
    }

    pub fn with(self, other: Inputs) -> Inputs {
        Inputs(self.0 | other.0)
    }

    pub fn covers(self, other: Inputs) -> bool {
        self.with(other) == self
    }

    pub fn has(self, number: usize) -> bool {
        self.covers(Inputs::only(number))
    }
}

/// An order in which to join.
pub enum Tree {
    Input(usize),
    Join { sides: Box<[Tree; 2]>, has_keys: bool },
}

impl Tree {
    pub fn inputs(&self) -> Inputs {
        match self {
            Tree::Input(number) => Inputs::only(*number),
            Tree::Join { sides, .. } => sides[LEFT].inputs().with(sides[RIGHT].inputs()),
        }
    }
}

pub struct Input {
    pub node: NodeId,
    pub columns: Range<usize>,
}

/// A value that one input has.
#[derive(PartialEq)]
pub struct Key {
    pub input: usize,
    expr: Expr,
}

pub struct Condition {
    pub expr: Expr,
    /// Those that it reads, and at least one.
    pub inputs: Inputs,
}

pub struct Graph {
    pub inputs: Vec<Input>,
    /// Sets of keys that must all be equal. No input has two in one set.
    pub equal_keys: Vec<Vec<Key>>,
    pub conditions: Vec<Condition>,
    /// The fields that the tree gives.
    pub outputs: Vec<Expr>,
    pub written: Tree,
    /// The nodes that the graph stands for.
    pub nodes: Vec<NodeId>,
}

/// Whether the node is an inner join that the script has said no more of.
pub fn is_free_join(plan: &Plan, id: NodeId) -> bool {
    let Operator::Join(join) = &plan.nodes[id].operator else { return false };
    let matches_nulls = join.equalities.contains(&KeyEquality::NullSafe);
    can_take_other_keys(plan, id) && !join.is_replicated && !join.is_skewed && !matches_nulls
}

/// For each node, whether it can be a part of the tree of the join that reads it.
pub fn inner_nodes(plan: &Plan) -> Vec<bool> {
    let consumers = plan.consumers();
    let mut is_inner: Vec<bool> = Vec::with_capacity(plan.nodes.len());

    for (id, node) in plan.nodes.iter().enumerate() {
        let passes_rows_on = match &node.operator {
            Operator::Identity => true,
            Operator::Filter(condition) => condition.is_pure(),
            Operator::Foreach(items) => items.iter().all(|item| item.shape == Shape::Single && is_light(&item.value)),
            _ => false,
        };
        let follows_join = passes_rows_on && is_inner[node.inputs[0]];
        is_inner.push(consumers[id].len() == 1 && (follows_join || is_free_join(plan, id)));
    }
    is_inner
}

impl Graph {
    /// `None` if there is no other order, or if the tree has something that a graph cannot say.
    pub fn of(plan: &Plan, root: NodeId, is_inner: &[bool]) -> Option<Graph> {
        let mut graph = Graph {
            inputs: Vec::new(),
            equal_keys: Vec::new(),
            conditions: Vec::new(),
            outputs: Vec::new(),
            written: Tree::Input(0),
            nodes: Vec::new(),
        };
        (graph.written, graph.outputs) = graph.add_inner(plan, root, is_inner, 0)?;

        let has_two_in_one_input =
            |keys: &Vec<Key>| (0..keys.len()).any(|at| keys[..at].iter().any(|other| other.input == keys[at].input));
        (graph.inputs.len() > 2 && !graph.equal_keys.iter().any(has_two_in_one_input)).then_some(graph)
    }

    /// The keys by which two sets of inputs are joined. Within each set, those of one kind are equal already.
    pub fn keys_between(&self, left: Inputs, right: Inputs) -> Vec<[&Expr; 2]> {
        let pairs = self.equal_keys.iter().filter_map(|keys| {
            let key_in = |side: Inputs| Some(&keys.iter().find(|key| side.has(key.input))?.expr);
            Some([key_in(left)?, key_in(right)?])
        });
        pairs.collect()
    }

    /// Returns the node's tree and its fields. `waiting` is the number of sides that are still to be added after it.
    fn add(&mut self, plan: &Plan, id: NodeId, is_inner: &[bool], waiting: usize) -> Option<(Tree, Vec<Expr>)> {
        let has_room = self.inputs.len() + waiting + 2 <= MAX_INPUTS && self.nodes.len() < MAX_NODES;
        if is_inner[id] && has_room {
            return self.add_inner(plan, id, is_inner, waiting);
        }

        let first = self.inputs.last().map_or(0, |last| last.columns.end);
        let fields = Expr::fields_of(plan.nodes[id].schema.as_ref()?);
        self.inputs.push(Input { node: id, columns: first..first + fields.len() });

        let columns = fields.into_iter().map(|field| field.renumbered(|index| first + index)).collect();
        Some((Tree::Input(self.inputs.len() - 1), columns))
    }

    fn add_inner(&mut self, plan: &Plan, id: NodeId, is_inner: &[bool], waiting: usize) -> Option<(Tree, Vec<Expr>)> {
        self.nodes.push(id);
        let node = &plan.nodes[id];
        let (tree, fields) = self.add(plan, node.inputs[0], is_inner, waiting + node.inputs.len() - 1)?;
        let over_columns = |expr: &Expr| expr.over(&|index| fields.get(index).cloned());

        match &node.operator {
            Operator::Join(join) => {
                let (right_tree, right_fields) = self.add(plan, node.inputs[RIGHT], is_inner, waiting)?;
                for (&left, &right) in join.keys[LEFT].iter().zip(&join.keys[RIGHT]) {
                    self.add_equality([&fields[left], &right_fields[right]])?;
                }

                let tree = Tree::Join { sides: Box::new([tree, right_tree]), has_keys: join.has_keys() };
                Some((tree, [fields, right_fields].concat()))
            }
            Operator::Filter(condition) => {
                for expr in over_columns(condition)?.into_terms() {
                    let inputs = self.inputs_of(&expr).into_iter().map(Inputs::only).reduce(Inputs::with);
                    self.conditions.push(Condition { expr, inputs: inputs.unwrap_or(tree.inputs()) });
                }
                Some((tree, fields))
            }
            Operator::Foreach(items) => {
                let small = |expr: &Expr| over_columns(expr).filter(|expr| expr.size() <= MAX_OUTPUT_SIZE);
                Some((tree, items.iter().map(|item| small(&item.value)).collect::<Option<_>>()?))
            }
            _ => Some((tree, fields)),
        }
    }

    /// The inputs that an expression reads, each once.
    fn inputs_of(&self, expr: &Expr) -> Vec<usize> {
        let columns = expr.fields();
        let is_read = |&input: &usize| columns.iter().any(|column| self.inputs[input].columns.contains(column));
        (0..self.inputs.len()).filter(is_read).collect()
    }

    /// `None` unless each of the two reads one input.
    fn add_equality(&mut self, pair: [&Expr; 2]) -> Option<()> {
        if pair[LEFT].ty != pair[RIGHT].ty {
            return None;
        }

        let mut all_equal = Vec::new();
        for expr in pair {
            let [input] = self.inputs_of(expr)[..] else { return None };
            let key = Key { input, expr: expr.clone() };

            match self.equal_keys.iter().position(|keys| keys.contains(&key)) {
                Some(known) => all_equal.extend(self.equal_keys.remove(known)),
                None if all_equal.contains(&key) => {}
                None => all_equal.push(key),
            }
        }
        self.equal_keys.push(all_equal);
        Some(())
    }
}
