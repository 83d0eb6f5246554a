//! From the parse tree to the keys of GROUP BY, and the sets of them that ROLLUP, CUBE and GROUPING SETS stand for.

use anyhow::{Result, ensure};

use super::ast::{Expr, ExprKind};
use super::expressions::expressions;
use super::parser::Rule;
use super::tree::Node;

/// Each set is aggregated by itself.
const MAX_SETS: usize = 1024;

#[derive(Default)]
pub(super) struct GroupBy {
    pub keys: Vec<Expr>,
    pub sets: Option<Vec<Vec<usize>>>,
}

pub(super) fn group_by(node: &Node) -> Result<GroupBy> {
    let mut keys = spread(expressions(node)?);
    let count = keys.len();
    let too_many = || node.error(format!("a GROUP BY can have at most {MAX_SETS} sets of keys"));

    let sets: Vec<Vec<usize>> = if node.has(Rule::ROLLUP) {
        ensure!(count < MAX_SETS, too_many());
        (0..=count).rev().map(|len| (0..len).collect()).collect()
    } else if node.has(Rule::CUBE) {
        ensure!(count <= MAX_SETS.ilog2() as usize, too_many());
        let without = |left_out: usize| (0..count).filter(|key| left_out >> (count - 1 - key) & 1 == 0).collect();
        (0..1 << count).map(without).collect()
    } else if let Some(listed) = node.find(Rule::grouping_sets) {
        let mut sets = Vec::new();
        for set in listed.each(Rule::grouping_set, expressions)? {
            let start = keys.len();
            keys.extend(spread(set));
            sets.push((start..keys.len()).collect());
        }
        ensure!(sets.len() <= MAX_SETS, too_many());
        sets
    } else if keys.is_empty() {
        vec![Vec::new()]
    } else {
        return Ok(GroupBy { keys, sets: None });
    };
    Ok(GroupBy { keys, sets: Some(sets) })
}

/// A lone `(a, b)` stands for its members.
fn spread(mut keys: Vec<Expr>) -> Vec<Expr> {
    match &mut keys[..] {
        [Expr { kind: ExprKind::Row(members), .. }] => std::mem::take(members),
        _ => keys,
    }
}
