//! Moves each condition of a FILTER toward the loads, so that rows are dropped before they are cast, joined or sorted.
//!
//! ```text
//! Filter a.x > 1 AND a.y < b.y        Filter a.y < b.y
//!   Join                                Join
//!     Load a                     =>       Filter x > 1
//!     Load b                                Load a
//!                                         Load b
//! ```
//!
//! A condition that cannot move whole below a join may still say something of each side, and that part is tested there
//! too: `(a.x == 1 AND b.y == 2) OR (a.x == 3 AND b.y == 4)` gives `x == 1 OR x == 3`, and one on a key holds for the
//! other side's key. An equality between the sides becomes a key, which turns a CROSS into a JOIN.

use super::join_keys::add_key;
use super::partitions::weakened;
use super::pushdown::push_down;
use crate::expr::{Expr, Op};
use crate::logical::{LEFT, NodeId, Operator, Plan, RIGHT};

/// How far a condition is moved, and how many of one FILTER are. They keep planning linear in a script's length.
const MAX_STEPS: usize = 24;
const MAX_TERMS: usize = 64;
/// An OR of more operations than this is not searched for what its branches share.
const MAX_FACTORED_SIZE: usize = 2000;

pub fn apply(plan: &mut Plan) {
    let mut mover = Mover::new(plan);

    for id in 0..mover.plan.nodes.len() {
        mover.move_terms_of(id);
    }
}

pub(super) struct Mover<'a> {
    pub plan: &'a mut Plan,
    /// Whether each node of the original plan has other readers, who may want the rows that a condition drops.
    is_shared: Vec<bool>,
}

impl<'a> Mover<'a> {
    pub fn new(plan: &'a mut Plan) -> Mover<'a> {
        let is_shared = plan.consumers().iter().map(|consumers| consumers.len() > 1).collect();
        Mover { plan, is_shared }
    }

    fn move_terms_of(&mut self, id: NodeId) {
        let Operator::Filter(condition) = &self.plan.nodes[id].operator else { return };
        if condition.is_volatile() {
            return;
        }

        let mut kept = Vec::new();
        for (at, term) in condition.clone().into_terms().into_iter().flat_map(factored).enumerate() {
            // A term that can fail must see only the rows that the script gives it.
            let may_move = at < MAX_TERMS && term.is_pure();
            if !(may_move && self.push_into(self.plan.nodes[id].inputs[0], &term, MAX_STEPS)) {
                kept.push(term);
            }
        }

        self.plan.nodes[id].operator =
            if kept.is_empty() { Operator::Identity } else { Operator::Filter(Expr::and(kept)) };
    }

    /// Has the node give only rows for which `term` is true, if that can be done inside or below it.
    fn push_into(&mut self, id: NodeId, term: &Expr, steps_left: usize) -> bool {
        if steps_left == 0 || self.is_shared.get(id) == Some(&true) {
            return false;
        }
        if matches!(self.plan.nodes[id].operator, Operator::Join(_)) {
            return self.push_into_join(id, term, steps_left);
        }

        let input_count = self.plan.nodes[id].inputs.len();
        let moves: Option<Vec<Expr>> = (0..input_count).map(|input| self.replacement(id, input, term)).collect();
        let Some(moves) = moves.filter(|moves| !moves.is_empty()) else { return false };

        for (input, term) in moves.into_iter().enumerate() {
            self.push_into_input(id, input, term, steps_left);
        }
        true
    }

    /// A row of a join comes from both inputs, so testing either is enough.
    fn push_into_join(&mut self, id: NodeId, term: &Expr, steps_left: usize) -> bool {
        let mut is_replaced = false;

        for side in [LEFT, RIGHT] {
            let replacement = self.replacement(id, side, term);
            is_replaced |= replacement.is_some();

            let own_terms = replacement.or_else(|| self.implied(id, side, term)).map_or(Vec::new(), Expr::into_terms);
            for own in own_terms {
                self.push_into_input(id, side, own, steps_left);
            }
        }
        is_replaced || add_key(self.plan, id, term)
    }

    /// Has one input of the node give only rows for which `term` is true, as early as can be.
    pub fn filter_input(&mut self, id: NodeId, input: usize, term: Expr) {
        self.push_into_input(id, input, term, MAX_STEPS);
    }

    fn push_into_input(&mut self, id: NodeId, input: usize, term: Expr, steps_left: usize) {
        let source = self.plan.nodes[id].inputs[input];
        if self.push_into(source, &term, steps_left - 1) {
            return;
        }

        if let Operator::Filter(condition) = &mut self.plan.nodes[id].operator {
            let mut terms = condition.clone().into_terms();
            terms.push(term);
            *condition = Expr::and(terms);
        } else {
            self.plan.insert_before(id, input, Operator::Filter(term), source);
        }
    }

    /// The term over an input's rows, if testing it there can take the place of testing the node's.
    fn replacement(&self, id: NodeId, input: usize, term: &Expr) -> Option<Expr> {
        let pushed = push_down(self.plan, &self.plan.nodes[id], input, term)?;
        pushed.can_replace_original.then_some(pushed.condition)
    }

    /// What the term says of the rows of a join's side, as far as that is cheap to test again.
    fn implied(&self, id: NodeId, side: usize, term: &Expr) -> Option<Expr> {
        let node = &self.plan.nodes[id];
        if node.operator.exprs().into_iter().any(Expr::is_volatile) {
            return None;
        }

        weakened(term, &|part| {
            let pushed = push_down(self.plan, node, side, part)?;
            (part.reads_row() && is_plain_test(part)).then(|| pushed.condition.copied())
        })
    }
}

/// Whether a condition only compares fields, so that testing it on more rows costs little and warns of nothing new.
pub(super) fn is_plain_test(condition: &Expr) -> bool {
    match &condition.op {
        Op::Field(_) => true,
        Op::Compare(_) | Op::IsAmong(..) | Op::IsNull | Op::Not | Op::And | Op::Or | Op::Cast(..) => {
            condition.args.iter().all(is_plain_test)
        }
        Op::Let(body) => is_plain_test(body) && condition.args.iter().all(is_plain_test),
        _ => !condition.reads_row(),
    }
}

/// The term as several, if it is an OR whose branches share some: `(a AND b) OR (a AND c)` is `a` and `b OR c`.
fn factored(term: Expr) -> Vec<Expr> {
    if term.op != Op::Or || !term.is_pure() || term.size() > MAX_FACTORED_SIZE {
        return vec![term];
    }

    let mut branches: Vec<Vec<Expr>> = branches_of(&term).into_iter().map(|own| own.clone().into_terms()).collect();
    let is_common = |part: &&Expr| is_plain_test(part) && branches.iter().all(|branch| branch.contains(part));
    let mut terms: Vec<Expr> = branches[0].iter().filter(is_common).cloned().collect();
    if terms.is_empty() {
        return vec![term];
    }

    for branch in &mut branches {
        branch.retain(|part| !terms.contains(part));
    }
    // A branch with nothing left is true, and then so is the OR.
    if !branches.iter().any(Vec::is_empty) {
        terms.push(Expr::or(branches.into_iter().map(Expr::and).collect()));
    }
    terms
}

/// The conditions that OR joins, however they are bracketed.
fn branches_of(condition: &Expr) -> Vec<&Expr> {
    if condition.op == Op::Or { condition.args.iter().flat_map(branches_of).collect() } else { vec![condition] }
}
