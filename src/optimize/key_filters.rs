//! Filters the large side of a join by the keys of the small one, as near to its LOAD as can be.
//!
//! ```text
//! Join by id                 Join by id
//!   Foreach casts              Foreach casts
//!     Load clicks        =>      Filter join.may_match(keys, id)
//!   Filter age > 90                Load clicks
//!     Load users               Filter age > 90  ──►  Aggregate join.keys(id)  ──►  Scalar keys
//!                                Load users
//! ```
//!
//! Where the files have statistics, the least and the greatest key are tested too, since those can be asked about them.

use anyhow::Result;

use super::Options;
use super::estimates::{Estimate, estimates};
use super::push_filters::Mover;
use crate::bind::native_call;
use crate::expr::{Expr, Op};
use crate::logical::{AggregateInput, Join, KeyEquality, Load, NodeId, Operator, Plan};
use crate::storage;
use crate::syntax::pig::ast::Comparison;
use crate::types::{Field, Type};

/// The large side has at least this many times the rows of the small one.
const LEAST_SIZE_RATIO: f64 = 2.0;
/// A small side is likely to lack many keys if it has been filtered down to this share.
const MOST_KEPT_SHARE: f64 = 0.5;
/// So is one that is smaller by this much, such as a list of ids.
const LIST_SIZE_RATIO: f64 = 1000.0;

pub fn apply(plan: &mut Plan, options: &Options) {
    let estimates = estimates(plan);
    let is_private = private_nodes(plan);
    let is_worthwhile = |&id: &NodeId| {
        let Operator::Join(join) = &plan.nodes[id].operator else { return false };
        let [small, large] = [join.build, 1 - join.build].map(|side| plan.nodes[id].inputs[side]);

        // The large side waits for the keys, so other readers of its input would need a pass of their own.
        is_private[large]
            && plan.nodes[large].input_bytes >= options.small_input_bytes
            && !join.kind.keeps_unmatched(1 - join.build)
            && lacks_many_keys(estimates[small], estimates[large])
    };
    let joins: Vec<NodeId> = (0..plan.nodes.len()).filter(is_worthwhile).collect();

    // From the top down, so that a join's small side has its own filters before its keys are taken.
    let mut mover = Mover::new(plan);
    for id in joins.into_iter().rev() {
        let Operator::Join(join) = mover.plan.nodes[id].operator.clone() else { continue };
        for term in conditions_on_large_side(mover.plan, id, &join).expect("the builtins take these types") {
            mover.filter_input(id, 1 - join.build, term);
        }
    }
}

fn lacks_many_keys(small: Estimate, large: Estimate) -> bool {
    let is_filtered = small.rows <= small.unfiltered_rows * MOST_KEPT_SHARE;
    large.rows >= small.rows * if is_filtered { LEAST_SIZE_RATIO } else { LIST_SIZE_RATIO }
}

/// For each node, whether it and all that it reads have only one reader.
fn private_nodes(plan: &Plan) -> Vec<bool> {
    let mut is_private: Vec<bool> = Vec::with_capacity(plan.nodes.len());
    for (node, consumers) in plan.nodes.iter().zip(plan.consumers()) {
        is_private.push(consumers.len() == 1 && node.inputs.iter().all(|&input| is_private[input]));
    }
    is_private
}

/// Adds the nodes that gather the small side's keys, and returns what the other side's rows must meet to match one.
fn conditions_on_large_side(plan: &mut Plan, id: NodeId, join: &Join) -> Result<Vec<Expr>> {
    let keys_of = |side: usize| -> Vec<Expr> {
        let input = &plan.nodes[plan.nodes[id].inputs[side]];
        let keys = join.keys[side].iter().zip(&join.equalities);
        keys.filter(|(_, equality)| **equality != KeyEquality::NullSafe).map(|(&key, _)| input.field(key)).collect()
    };
    let small_keys = keys_of(join.build);
    let large_keys = keys_of(1 - join.build);
    if small_keys.is_empty() {
        return Ok(Vec::new());
    }

    let mut gathered = AggregateInput::by(Vec::new(), None);
    add_aggregate(&mut gathered, "join.keys", Expr::tuple(small_keys.clone()))?;

    let loads = plan.loads_behind([plan.nodes[id].inputs[1 - join.build]]);
    let may_skip = loads.into_iter().filter_map(|load| plan.load(load)).any(has_statistics);

    let mut bounds = Vec::new();
    for (small, large) in small_keys.into_iter().zip(&large_keys) {
        if may_skip && small.ty == large.ty && matches!(small.ty, Type::Int | Type::Long | Type::DateTime) {
            bounds.push((large, Comparison::GreaterOrEqual, add_aggregate(&mut gathered, "MIN", small.clone())?));
            bounds.push((large, Comparison::LessOrEqual, add_aggregate(&mut gathered, "MAX", small)?));
        }
    }

    let small = plan.nodes[id].inputs[join.build];
    let row = plan.derive_for(small, Operator::Aggregate { inputs: vec![gathered], is_sorted: false }, vec![small]);
    let scalar = plan.derive_for(small, Operator::Scalar { is_subquery: false }, vec![row]);
    let result =
        |field: usize| Expr::new(Op::Scalar(scalar), [], Type::Tuple(plan.nodes[row].schema.clone())).member(field);

    let mut terms: Vec<Expr> = bounds
        .into_iter()
        .map(|(key, comparison, bound)| Expr::compare(key.clone(), comparison, result(bound)))
        .collect();
    terms.push(native_call("join.may_match", Vec::new(), vec![result(0), Expr::tuple(large_keys)])?);
    Ok(terms)
}

fn has_statistics(load: &Load) -> bool {
    load.java.is_none() && storage::loader(&load.loader).is_ok_and(|loader| loader.can_skip())
}

/// Returns the field that has the result.
fn add_aggregate(input: &mut AggregateInput, name: &str, value: Expr) -> Result<usize> {
    let bag = Expr::null_of(Type::bag_of(Some([Field::unnamed(value.ty.clone())].into())));
    let function = native_call(name, Vec::new(), vec![bag])?.function().cloned();

    input.aggregates.extend(function.map(|function| (function, value)));
    Ok(input.aggregates.len() - 1)
}
