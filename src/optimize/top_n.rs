//! Where only the first rows of an order are used, overall or in each group, drops the hopeless ones on the way in.
//!
//! ```text
//! Limit 10            Limit 10
//!   Order by bid  =>    Order by bid
//!     Load                TopN 10 by bid
//!                           Load
//! ```
//!
//! Before a LIMIT, a DISTINCT is told how many rows are enough, and a JOIN is to stream, so that both can stop reading.

use super::combine::readers;
use crate::expr::{Expr, Item, Nested, Op, SortKey};
use crate::logical::{NodeId, Operator, Plan};

/// Past this many rows, keeping the best so far costs as much as it saves.
const MAX_COUNT: i64 = 100_000;

/// A use of only the first rows of a bag.
struct FirstRows {
    order: Vec<SortKey>,
    count: usize,
}

pub fn apply(plan: &mut Plan) {
    let consumers = plan.consumers();

    for id in 0..consumers.len() {
        if let Operator::Order(order) = &plan.nodes[id].operator
            && let Some(count) = limit_after(plan, id, &consumers)
        {
            plan.insert_before(id, 0, Operator::TopN { keys: Vec::new(), order: order.clone(), count }, id);
        }
        limit_groups(plan, id, &consumers);
        stop_early(plan, id, &consumers);
    }
}

fn stop_early(plan: &mut Plan, id: NodeId, consumers: &[Vec<NodeId>]) {
    if !matches!(plan.nodes[id].operator, Operator::Aggregate { .. } | Operator::Join(_)) {
        return;
    }
    let count = limit_after(plan, id, consumers);

    match &mut plan.nodes[id].operator {
        Operator::Aggregate { inputs, is_sorted: false } if inputs.len() == 1 && inputs[0].aggregates.is_empty() => {
            inputs[0].enough_keys = count;
        }
        Operator::Join(join) => join.is_limited = count.is_some(),
        _ => {}
    }
}

/// At least one, so that every group is still there.
fn small_count(count: &Expr) -> Option<usize> {
    let count = count.as_constant()?.as_long()?;
    (count <= MAX_COUNT).then_some(count.max(1) as usize)
}

/// The most rows that anything reads of a node, if all that read it are limits.
fn limit_after(plan: &Plan, id: NodeId, consumers: &[Vec<NodeId>]) -> Option<usize> {
    let maps_row_to_row = |item: &Item| !item.multiplies_rows() && !item.value.is_volatile();
    let limit_of = |&consumer: &NodeId| match &plan.nodes[consumer].operator {
        Operator::Limit(count) => small_count(count),
        Operator::Foreach(items) if items.iter().all(maps_row_to_row) => limit_after(plan, consumer, consumers),
        _ => None,
    };

    let limits: Option<Vec<usize>> = consumers[id].iter().map(limit_of).collect();
    limits?.into_iter().max()
}

/// Cuts each input of a GROUP of whose bags only the first rows are read.
fn limit_groups(plan: &mut Plan, group: NodeId, consumers: &[Vec<NodeId>]) {
    let Operator::Group { keys, .. } = &plan.nodes[group].operator else { return };
    if keys.iter().flatten().any(Expr::is_volatile) {
        return;
    }
    let Some(readers) = readers(plan, group, consumers) else { return };

    for (input, keys) in keys.clone().into_iter().enumerate() {
        // The key comes before the bags.
        if let Some(FirstRows { order, count }) = all_that_is_read(plan, &readers, input + 1) {
            plan.insert_before(group, input, Operator::TopN { keys, order, count }, group);
        }
    }
}

/// The first rows of the bag in field `bag` that are enough for all of `readers`, if those agree on an order.
fn all_that_is_read(plan: &Plan, readers: &[NodeId], bag: usize) -> Option<FirstRows> {
    let mut uses = Vec::new();
    for expr in readers.iter().flat_map(|&reader| plan.nodes[reader].operator.exprs()) {
        find_uses(expr, bag, &mut uses)?;
    }

    let order = &uses.first()?.order;
    let has_one_order = uses.iter().all(|other| other.order == *order);
    uses.into_iter().max_by_key(|first_rows| first_rows.count).filter(|_| has_one_order)
}

/// Adds each use of the bag in field `bag`. `None` if some use reads more than its first rows.
fn find_uses(expr: &Expr, bag: usize, uses: &mut Vec<FirstRows>) -> Option<()> {
    if let Some(first_rows) = as_first_rows(expr, bag) {
        uses.push(first_rows);
        return Some(());
    }
    if expr.as_field() == Some(bag) || matches!(expr.op, Op::FieldsFrom(_)) {
        return None;
    }
    expr.args.iter().try_for_each(|arg| find_uses(arg, bag, uses))
}

/// Knows a LIMIT of the bag, a LIMIT of an ORDER of it, and TOP.
fn as_first_rows(expr: &Expr, bag: usize) -> Option<FirstRows> {
    let is_bag = |expr: &Expr| expr.as_field() == Some(bag);

    let (order, count) = match (&expr.op, &expr.args[..]) {
        (Op::Nested(Nested::Limit), [input, count]) => match &input.op {
            Op::Nested(Nested::Order(order)) if is_bag(&input.args[0]) => (order.clone(), count),
            _ if is_bag(input) => (Vec::new(), count),
            _ => return None,
        },
        (Op::Call(function), [count, column, input])
            if function.is_builtin("TOP") && function.signature.options.is_empty() && is_bag(input) =>
        {
            let column = usize::try_from(column.as_constant()?.as_long()?).ok()?;
            let value = Expr::field_of(input.ty.inner_schema(), column).at(expr.span);
            (vec![SortKey { value, is_descending: true }], count)
        }
        _ => return None,
    };
    Some(FirstRows { order, count: small_count(count)? })
}
