//! Has a CUBE combine its rows before it copies them for each subtotal, so that it copies only the partial results.
//!
//! ```text
//! Aggregate SUM(x) by a, b              Aggregate states by a, b
//!   Foreach Cube(a, b), x        =>       Foreach Cube(a, b), state
//!     Load                                  Aggregate SUM(x) to a state, by a, b
//!                                             Load
//! ```

use crate::expr::{Expr, Item, Shape};
use crate::logical::{AggregateInput, NodeId, Operator, Phase, Plan};
use crate::types::Type;

/// Runs on the nodes that `combine` makes.
pub fn apply(plan: &mut Plan) {
    for id in 0..plan.nodes.len() {
        if let Some(cube) = Cube::at(plan, id) {
            cube.combine_first(plan, id);
        }
    }
}

/// An aggregate over the copies that a CUBE makes.
struct Cube {
    /// The node whose rows are copied.
    source: NodeId,
    /// The items that make the copies, one for each CUBE or ROLLUP in the statement.
    copiers: Vec<Item>,
    /// The aggregate as it is.
    totals: AggregateInput,
    /// The same aggregates by all of the dimensions, over the rows of `source`.
    finest: AggregateInput,
}

impl Cube {
    fn at(plan: &Plan, id: NodeId) -> Option<Cube> {
        // A small input gains nothing, and its sums of doubles keep the order of its rows.
        let Operator::Aggregate { inputs, is_sorted: false } = &plan.nodes[id].operator else { return None };
        let [totals] = &inputs[..] else { return None };
        let copies = &plan.nodes[plan.nodes[id].inputs[0]];
        let Operator::Foreach(items) = &copies.operator else { return None };

        let (copiers, others) = items.split_at(items.iter().take_while(|item| is_copier(item)).count());
        let dimensions: Vec<Expr> = copiers.iter().flat_map(|copier| copier.value.args.clone()).collect();

        let can_be_reordered = others.iter().all(|item| item.shape == Shape::Single && item.value.is_pure())
            && dimensions.iter().all(Expr::is_pure)
            && totals.aggregates.iter().all(|(function, _)| !function.is_foreign);
        let is_by_dimensions = totals.keys.iter().all(|key| key.as_field().is_some_and(|at| at < dimensions.len()));
        if copiers.is_empty() || !can_be_reordered || !is_by_dimensions {
            return None;
        }

        // An aggregate of a dimension would see the nulls in the copies, and so has no source.
        let source_of = |field: usize| Some(others.get(field.checked_sub(dimensions.len())?)?.value.clone());
        let aggregates =
            totals.aggregates.iter().map(|(function, value)| Some((function.clone(), value.over(&source_of)?)));
        let aggregates = aggregates.collect::<Option<_>>()?;

        let finest = AggregateInput { aggregates, phase: Phase::ToStates, ..AggregateInput::by(dimensions, None) };
        Some(Cube { source: copies.inputs[0], copiers: copiers.to_vec(), totals: totals.clone(), finest })
    }

    fn combine_first(self, plan: &mut Plan, id: NodeId) {
        let Cube { source, mut copiers, mut totals, finest } = self;
        let aggregate = |input| Operator::Aggregate { inputs: vec![input], is_sorted: false };

        let checked = plan.derive_for(id, Operator::Filter(null_check(&copiers)), vec![source]);
        let dimension_count = finest.keys.len();
        let combined = plan.derive_for(id, aggregate(finest), vec![checked]);

        let states = (dimension_count..).take(totals.aggregates.len()).map(|at| Expr::field(at, Type::Bytearray));
        for (argument, at) in copiers.iter_mut().flat_map(|copier| &mut copier.value.args).zip(0..) {
            *argument = plan.nodes[combined].field(at);
        }
        copiers.extend(states.clone().map(Item::single));
        let copied = plan.derive_for(id, Operator::Foreach(copiers), vec![combined]);

        totals.phase = Phase::FromStates;
        for ((_, value), state) in totals.aggregates.iter_mut().zip(states) {
            *value = state;
        }
        plan.nodes[id].operator = aggregate(totals);
        plan.nodes[id].inputs = vec![copied];
    }
}

fn is_copier(item: &Item) -> bool {
    let function = item.value.function();
    let makes_copies =
        function.is_some_and(|own| own.is_builtin("CubeDimensions") || own.is_builtin("RollupDimensions"));
    makes_copies && item.shape == Shape::Rows(Some(item.value.args.len()))
}

/// Always true. It makes the calls for rows with a null dimension, so that one that fails can still name its row.
fn null_check(copiers: &[Item]) -> Expr {
    let is_present = |expr: &Expr| expr.clone().null_test().negated();
    let check = |copier: &Item| {
        let has_no_null = Expr::and(copier.value.args.iter().map(is_present).collect());
        Expr::or(vec![has_no_null, is_present(&copier.value)])
    };
    Expr::and(copiers.iter().map(check).collect())
}
