//! Finds the condition by which each LOAD may skip parts of its files.

use crate::expr::Expr;
use crate::logical::{Node, Operator, Plan};
use crate::optimize::conditions_on_rows;
use crate::storage;

/// For each node that is a LOAD whose loader can skip, a condition that is true for all of its rows that matter.
pub fn load_conditions(plan: &Plan) -> Vec<Option<Expr>> {
    let can_skip: Vec<bool> = plan.nodes.iter().map(is_load_that_can_skip).collect();
    if !can_skip.contains(&true) {
        return vec![None; plan.nodes.len()];
    }

    let mut conditions = conditions_on_rows(plan);
    let must_keep_rows = must_keep_rows(plan, &conditions);

    for (id, condition) in conditions.iter_mut().enumerate() {
        match condition {
            // The numbers of shared results belong to the operators that the terms came from.
            Some(condition) if can_skip[id] && !must_keep_rows[id] => condition.walk_mut(&mut |expr| expr.memo = None),
            _ => *condition = None,
        }
    }
    conditions
}

fn is_load_that_can_skip(node: &Node) -> bool {
    let Operator::Load(load) = &node.operator else { return false };
    load.java.is_none() && storage::loader(&load.loader).is_ok_and(|loader| loader.can_skip())
}

/// Whether each node's rows meet a volatile function before they meet their condition. Its results depend on which rows
/// it is given, and must be the same in every pass.
fn must_keep_rows(plan: &Plan, conditions: &[Option<Expr>]) -> Vec<bool> {
    let mut must_keep = vec![false; plan.nodes.len()];

    for (id, node) in plan.nodes.iter().enumerate().rev() {
        if must_keep[id] || node.operator.exprs().into_iter().any(Expr::is_volatile) {
            node.inputs.iter().for_each(|&input| must_keep[input] |= conditions[input].is_some());
        }
    }
    must_keep
}
