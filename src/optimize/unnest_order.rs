//! Takes an ORDER out of the block of a GROUP ALL whose one bag is only flattened. One thread would go through that
//! bag, where all of them can go through a relation.
//!
//! ```text
//! Foreach FLATTEN(ORDER bids BY price)      Foreach *
//!   Group all                           =>    Order by price
//!     Load                                      Load
//! ```

use crate::expr::{Expr, Item, Nested, Op, Shape};
use crate::logical::{NodeId, Operator, Plan};

/// The key comes before the bag.
const BAG_FIELD: usize = 1;

pub fn apply(plan: &mut Plan) {
    let consumers = plan.consumers();

    // Functions such as UniqueID show which task a row is in, and so may the user's code.
    let mut shows_tasks = vec![false; consumers.len()];
    for id in (0..consumers.len()).rev() {
        let is_own_doing = !plan.nodes[id].operator.exprs().into_iter().all(is_blind_to_tasks);
        shows_tasks[id] = is_own_doing || consumers[id].iter().any(|&consumer| shows_tasks[consumer]);
    }

    for id in (0..consumers.len()).filter(|&id| !shows_tasks[id]) {
        unnest(plan, id, &consumers);
    }
}

fn is_blind_to_tasks(expr: &Expr) -> bool {
    let mut is_foreign = false;
    expr.walk(&mut |expr| is_foreign |= expr.function().is_some_and(|function| function.is_foreign));
    !is_foreign && !expr.is_volatile()
}

/// Rewrites the node if it is such a FOREACH.
fn unnest(plan: &mut Plan, id: NodeId, consumers: &[Vec<NodeId>]) {
    let Operator::Foreach(items) = &plan.nodes[id].operator else { return };
    let [Item { value: bag, shape: Shape::Rows(width) }] = &items[..] else { return };
    let (bag, width) = (bag.clone(), *width);

    let group = plan.nodes[id].inputs[0];
    let Operator::Group { keys, .. } = &plan.nodes[group].operator else { return };
    let is_group_all = matches!(&keys[..], [keys] if keys.iter().all(|key| key.as_constant().is_some()));
    if !is_group_all || consumers[group].len() > 1 {
        return;
    }

    let Some(steps) = steps_from_bag(&bag) else { return };
    if !steps.iter().any(|step| matches!(step, Operator::Order(_))) {
        return;
    }

    let mut rows = plan.nodes[group].inputs[0];
    for step in steps {
        rows = plan.derive_for(id, step, vec![rows]);
    }

    let items = match width {
        Some(width) => (0..width).map(|field| Item::single(plan.nodes[rows].field(field))).collect(),
        None => vec![Item { value: Expr::whole_row(), shape: Shape::Fields(None) }],
    };
    plan.nodes[id].operator = Operator::Foreach(items);
    plan.nodes[id].inputs = vec![rows];
}

/// The operators that make of the GROUP's input what `bag` makes of its bag, in order.
fn steps_from_bag(bag: &Expr) -> Option<Vec<Operator>> {
    let step = match &bag.op {
        Op::Field(BAG_FIELD) => return Some(Vec::new()),
        Op::Nested(Nested::Order(keys)) => Operator::Order(keys.clone()),
        Op::Nested(Nested::Filter(condition)) => Operator::Filter(Expr::clone(condition)),
        Op::Nested(Nested::Generate(items)) => Operator::Foreach(items.clone()),
        Op::Project(fields) => {
            let schema = bag.args[0].ty.inner_schema();
            Operator::Foreach(fields.iter().map(|&field| Item::single(Expr::field_of(schema, field))).collect())
        }
        _ => return None,
    };

    let mut steps = steps_from_bag(&bag.args[0])?;
    steps.push(step);
    Some(steps)
}
