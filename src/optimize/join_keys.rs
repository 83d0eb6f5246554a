//! Makes a key of an equality between the two sides of an inner join.
//!
//! ```text
//! Filter a.x == (int)b.y        Foreach all but the key
//!   Cross                  =>     Join by x, key
//!     Load a                        Load a
//!     Load b                        Foreach *, (int)y AS key
//!                                     Load b
//! ```

use super::pushdown::is_light;
use crate::expr::{Expr, Op};
use crate::logical::{Join, JoinKind, KeyEquality, LEFT, NodeId, Operator, Plan, RIGHT};
use crate::syntax::pig::ast::Comparison;
use crate::types::Type;

/// Has the join give only pairs for which `term` is true. Returns false if that cannot be a key.
pub fn add_key(plan: &mut Plan, id: NodeId, term: &Expr) -> bool {
    let node = plan.nodes[id].clone();
    let Operator::Join(old) = &node.operator else { return false };
    let Some(operands) = operands_by_side(old, term).filter(|_| can_take_other_keys(plan, id)) else { return false };

    let mut join = old.clone();
    let mut inputs = node.inputs.clone();
    for (side, operand) in operands.into_iter().enumerate() {
        let (keyed, places) = with_key_fields(plan, inputs[side], vec![operand]);
        inputs[side] = keyed;
        join.keys[side].extend(places);
        join.widths[side] = plan.nodes[keyed].width().expect("a join's inputs have schemas");
    }
    join.equalities.push(KeyEquality::Sql);

    if inputs == node.inputs {
        plan.nodes[id].operator = Operator::Join(join);
        return true;
    }

    let places = [LEFT, RIGHT].map(|side| join.start_of(side)..join.start_of(side) + old.widths[side]);
    let joined = plan.derive_for(id, Operator::Join(join), inputs);
    let fields: Vec<Expr> = places.into_iter().flatten().map(|place| plan.nodes[joined].field(place)).collect();
    plan.nodes[id].operator = Operator::project(fields);
    plan.nodes[id].inputs = vec![joined];
    true
}

/// Whether the node is an inner join on keys alone, each of which would mean the same beside others. A tuple that is the
/// only key counts as its fields.
pub fn can_take_other_keys(plan: &Plan, id: NodeId) -> bool {
    let node = &plan.nodes[id];
    let Operator::Join(join) = &node.operator else { return false };

    let may_be_tuple = |key: usize| matches!(node.type_of(key), Some(Type::Tuple(_) | Type::Bytearray));
    let has_lone_tuple = join.equalities == [KeyEquality::Pig] && may_be_tuple(join.keys[LEFT][0]);
    join.kind == JoinKind::Inner && join.residual.is_none() && !has_lone_tuple
}

/// The operands of an equality, each over the rows of its own side.
fn operands_by_side(join: &Join, term: &Expr) -> Option<[Expr; 2]> {
    let (Op::Compare(Comparison::Equal), [first, second]) = (&term.op, &term.args[..]) else { return None };
    if first.ty != second.ty || first.ty.is_complex() {
        return None;
    }

    // A join on other keys may leave few pairs, and a new key is computed for every row.
    let is_worth_computing = |operand: &Expr| !join.has_keys() || is_light(operand);
    let over_side = |operand: &Expr, side: usize| {
        let own_field = |index: usize| (join.side_of(index).0 == side).then(Expr::null);
        let is_own = operand.reads_row() && operand.over(&own_field).is_some() && is_worth_computing(operand);
        is_own.then(|| operand.clone().renumbered(|index| join.side_of(index).1))
    };

    let in_order = |left: &Expr, right: &Expr| Some([over_side(left, LEFT)?, over_side(right, RIGHT)?]);
    in_order(first, second).or_else(|| in_order(second, first))
}

/// A join's keys are fields, so those that are computed are added to the rows. Also returns where each key is.
pub fn with_key_fields(plan: &mut Plan, input: NodeId, keys: Vec<Expr>) -> (NodeId, Vec<usize>) {
    let mut fields = Expr::fields_of(plan.nodes[input].schema.as_ref().expect("a join's inputs have schemas"));
    let width = fields.len();

    let mut places = Vec::new();
    for key in keys {
        places.push(key.as_field().unwrap_or(fields.len()));
        if key.as_field().is_none() {
            fields.push(key);
        }
    }

    let keyed =
        if fields.len() == width { input } else { plan.derive_for(input, Operator::project(fields), vec![input]) };
    (keyed, places)
}
