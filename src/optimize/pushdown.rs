//! What a condition on a node's rows says of the rows of its inputs. Moving filters and skipping partitions both rest
//! on this.

use super::equal_keys::cannot_tell_equal_keys_apart;
use crate::expr::{Expr, Item, Op};
use crate::logical::{Join, Node, Operator, Plan};

/// A condition on the rows of an input. A row for which it is not true can be dropped with no harm to the result.
pub struct Pushed {
    pub condition: Expr,
    /// Testing it there decides the original too, costs little, and leaves every function's results as they were.
    pub can_replace_original: bool,
}

/// `None` if `term` says nothing of this input's rows.
pub fn push_down(plan: &Plan, node: &Node, input: usize, term: &Expr) -> Option<Pushed> {
    // A volatile function's results depend on which rows it is given.
    let is_steady = || !node.operator.exprs().into_iter().any(Expr::is_volatile);

    match &node.operator {
        // An ASSERT must see every row.
        Operator::Filter(condition) if condition.any(&is_assertion) => None,
        Operator::Filter(_) => Some(Pushed { condition: term.clone(), can_replace_original: is_steady() }),
        Operator::Order(_) | Operator::Union | Operator::Identity | Operator::Materialize => {
            Some(Pushed { condition: term.clone(), can_replace_original: true })
        }
        Operator::Foreach(items) => {
            let pushed = substituted(term, |index| Item::source_of(items, index))?;
            Some(Pushed { can_replace_original: pushed.can_replace_original && is_steady(), ..pushed })
        }
        Operator::Group { keys, .. } => {
            let is_alike_in_group = cannot_tell_equal_keys_apart(term, node.type_of(0));
            substituted(term, |index| (index == 0 && is_alike_in_group).then(|| Expr::key(keys[input].clone())))
        }
        Operator::Aggregate { inputs, .. } => substituted(term, |index| {
            let key = inputs[input].keys.get(index)?;
            cannot_tell_equal_keys_apart(term, node.type_of(index)).then(|| key.clone())
        }),
        Operator::Join(join) => below_join(plan, node, join, input, term),
        Operator::Load(_)
        | Operator::Values(_)
        | Operator::Stream(_)
        | Operator::TopN { .. }
        | Operator::Rank { .. }
        | Operator::Limit(_)
        | Operator::Scalar { .. }
        | Operator::Store(_)
        | Operator::Collect => None,
    }
}

fn is_assertion(expr: &Expr) -> bool {
    expr.function().is_some_and(|function| function.is_builtin("Assert"))
}

/// The term with what each of its fields is computed from.
fn substituted(term: &Expr, source: impl Fn(usize) -> Option<Expr>) -> Option<Pushed> {
    let condition = term.over(&|index| source(index).map(Expr::copied))?;
    let can_replace_original = term.fields().into_iter().filter_map(source).all(|source| is_light(&source));
    Some(Pushed { condition, can_replace_original })
}

/// Whether an expression costs so little that computing it for a filter, and again for the rows that pass, pays.
pub fn is_light(expr: &Expr) -> bool {
    !expr.any(&|expr| match &expr.op {
        Op::Cast(to, _) => to.is_complex(),
        op => !matches!(op, Op::Field(_) | Op::Constant(_) | Op::Member(_) | Op::Tuple),
    })
}

fn below_join(plan: &Plan, node: &Node, join: &Join, side: usize, term: &Expr) -> Option<Pushed> {
    // Without this side's rows, those of the other would count as unmatched.
    if join.kind.keeps_unmatched(1 - side) {
        return None;
    }

    let input = &plan.nodes[node.inputs[side]];
    let condition = term.over(&|index| {
        let (owner, field) = join.side_of(index);
        if owner == side {
            return Some(input.field(field));
        }

        // What holds of the other side's key holds of this one's, in every pair.
        let key = join.keys[owner].iter().position(|&key| key == field)?;
        let key_type = plan.nodes[node.inputs[owner]].type_of(field);
        let is_same_value =
            key_type == input.type_of(join.keys[side][key]) && cannot_tell_equal_keys_apart(term, key_type);
        let is_in_pairs_only = !join.kind.keeps_unmatched(side);
        (is_same_value && is_in_pairs_only).then(|| input.field(join.keys[side][key]))
    })?;

    let reads_only_this_side = term.fields().into_iter().all(|index| join.side_of(index).0 == side);
    let is_steady = !join.residual.as_ref().is_some_and(Expr::is_volatile);
    Some(Pushed { condition, can_replace_original: reads_only_this_side && is_steady })
}
