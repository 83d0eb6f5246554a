//! Where only aggregates read a GROUP's bags, computes the aggregates as the rows go by and builds no bag.
//!
//! ```text
//! Foreach group, SUM(a.x)        Foreach $0, $2
//!   Group a by k            =>     Foreach k, null, sum
//!                                    Aggregate SUM(x) by k
//! ```
//!
//! It sees through the operators of a FOREACH block. A FILTER becomes a null for the rows that it drops, since
//! aggregates skip nulls. A DISTINCT becomes a combining node of its own, keyed by the group and the tuple.

use std::collections::BTreeSet;

use super::push_filters::is_plain_test;
use crate::expr::{Expr, Function, Nested, Op, Shape};
use crate::functions::Effect;
use crate::logical::{AggregateInput, NodeId, Operator, Plan};
use crate::types::{Schema, Value};

pub fn apply(plan: &mut Plan) {
    let consumers = plan.consumers();
    for id in 0..consumers.len() {
        if builds_no_bags(plan, id, &consumers) {
            rewrite(plan, id, &readers(plan, id, &consumers).unwrap_or_default());
        }
    }

    super::subtotals::apply(plan);
}

/// The nodes whose expressions read a GROUP's rows, nearest first, if the rows go no further than those.
pub fn readers(plan: &Plan, group: NodeId, consumers: &[Vec<NodeId>]) -> Option<Vec<NodeId>> {
    let mut found = consumers[group].clone();
    let mut next = 0;

    while let Some(&id) = found.get(next) {
        match &plan.nodes[id].operator {
            Operator::Foreach(_) => {}
            Operator::Filter(_) | Operator::Order(_) | Operator::Limit(_) | Operator::Identity => {
                found.extend(&consumers[id]);
            }
            _ => return None,
        }
        next += 1;
    }
    Some(found)
}

/// Whether the node is a GROUP that this rule rewrites.
pub(super) fn builds_no_bags(plan: &Plan, id: NodeId, consumers: &[Vec<NodeId>]) -> bool {
    let Operator::Group { keys, .. } = &plan.nodes[id].operator else { return false };
    let Some(readers) = readers(plan, id, consumers) else { return false };

    let schemas = input_schemas(plan, id);
    let mut exprs = readers.iter().flat_map(|&reader| plan.nodes[reader].operator.exprs());
    !keys.iter().flatten().any(Expr::is_volatile) && exprs.all(|expr| reads_only_aggregates(expr, &schemas))
}

fn input_schemas(plan: &Plan, id: NodeId) -> Vec<Option<Schema>> {
    plan.nodes[id].inputs.iter().map(|&input| plan.nodes[input].schema.clone()).collect()
}

/// Whether the expression reads no more of a GROUP's row than its key, and aggregates that can be combined.
fn reads_only_aggregates(expr: &Expr, schemas: &[Option<Schema>]) -> bool {
    match &expr.op {
        Op::Field(index) => *index == 0,
        Op::FieldsFrom(_) => false,
        _ if RowAggregate::of(expr, schemas).is_some() => true,
        _ => expr.args.iter().all(|arg| reads_only_aggregates(arg, schemas)),
    }
}

/// An aggregate of a bag, as the work to do on each row that would go into the bag.
struct RowAggregate {
    function: Function,
    bag: BagRows,
    /// What the function is given, over the rows of the input or of the bag's DISTINCT.
    value: Expr,
}

impl RowAggregate {
    fn of(expr: &Expr, schemas: &[Option<Schema>]) -> Option<RowAggregate> {
        let Op::Aggregate(function, value) = &expr.op else { return None };

        // As in Apache Pig, the user's own function is given a sorted bag in its order.
        let is_sorted = expr.any(&|expr| matches!(expr.op, Op::Nested(Nested::Order(_))));
        if is_sorted && function.effect == Effect::Volatile {
            return None;
        }

        let bag = BagRows::of(&expr.args[0], schemas)?;
        let mut value = bag.over_rows(value)?;
        if !bag.conditions.is_empty() {
            value = value.only_if(Expr::and(bag.conditions.clone()));
        }
        Some(RowAggregate { function: function.clone(), bag, value })
    }
}

/// A bag expression, as the work to do on each row of one of the GROUP's inputs.
#[derive(Clone, PartialEq)]
struct BagRows {
    side: usize,
    /// What a DISTINCT on the way took in. The rest then reads the distinct tuples.
    distinct: Option<Box<BagRows>>,
    /// The bag's fields. `None` for the rows as they are, without a schema.
    fields: Option<Vec<Expr>>,
    /// What a row must meet to be in the bag.
    conditions: Vec<Expr>,
}

impl BagRows {
    fn of(bag: &Expr, schemas: &[Option<Schema>]) -> Option<BagRows> {
        if let Op::Field(index) = bag.op {
            let side = index.checked_sub(1)?;
            let fields = schemas.get(side)?.as_ref().map(Expr::fields_of);
            return Some(BagRows { side, distinct: None, fields, conditions: Vec::new() });
        }

        let mut rows = BagRows::of(bag.args.first()?, schemas)?;
        match &bag.op {
            Op::Project(indexes) => {
                let fields = indexes.iter().map(|&index| Expr::field_of(bag.args[0].ty.inner_schema(), index));
                rows.fields = Some(fields.map(|field| rows.over_rows(&field)).collect::<Option<_>>()?);
            }
            Op::Nested(Nested::Filter(condition)) => rows.conditions.push(rows.over_rows(condition)?),
            Op::Nested(Nested::Order(_)) => {}
            Op::Nested(Nested::Generate(items)) if items.iter().all(|item| item.shape == Shape::Single) => {
                rows.fields = Some(items.iter().map(|item| rows.over_rows(&item.value)).collect::<Option<_>>()?);
            }
            Op::Nested(Nested::Distinct) => {
                let types = rows.fields.as_ref()?.iter().map(|field| field.ty.clone());
                let fields = Some(types.enumerate().map(|(index, ty)| Expr::field(index, ty)).collect());
                rows = BagRows { side: rows.side, distinct: Some(Box::new(rows)), fields, conditions: Vec::new() };
            }
            _ => return None,
        }
        Some(rows)
    }

    /// An expression of the bag's tuples, over the rows. One that can fail stays where it is, behind its guards.
    fn over_rows(&self, expr: &Expr) -> Option<Expr> {
        if !expr.is_pure() {
            return None;
        }
        let Some(fields) = &self.fields else { return Some(expr.clone()) };

        if expr.op == Op::FieldsFrom(0) {
            return Some(Expr::tuple(fields.clone()));
        }
        expr.over(&|index| Some(fields.get(index).cloned().unwrap_or_else(Expr::null)))
    }
}

/// The Aggregate that takes a GROUP's place, as the aggregates are added to it.
struct Combiner {
    group: NodeId,
    /// The GROUP's own inputs, and then one for each of `distincts`.
    nodes: Vec<NodeId>,
    inputs: Vec<AggregateInput>,
    /// What each different DISTINCT takes in.
    distincts: Vec<BagRows>,
    /// Each aggregate's input and its place among those of that input, in the order in which they were added.
    added: Vec<(usize, usize)>,
}

impl Combiner {
    /// Returns the aggregate's place in `added`. One that is there already is not added again.
    fn add(&mut self, plan: &mut Plan, aggregate: RowAggregate) -> usize {
        let (input, first_field) = self.input_for(plan, &aggregate.bag);
        let value = aggregate.value.renumbered(|index| index + first_field);

        let place = position_or_push(&mut self.inputs[input].aggregates, (aggregate.function, value));
        position_or_push(&mut self.added, (input, place))
    }

    /// The input that `bag` reads, and where the bag's fields start in that input's rows.
    fn input_for(&mut self, plan: &mut Plan, bag: &BagRows) -> (usize, usize) {
        let Some(source) = bag.distinct.as_deref() else { return (bag.side, 0) };

        let known = self.distincts.iter().position(|known| known == source);
        let distinct = known.unwrap_or_else(|| self.add_distinct(plan, source));
        (self.inputs.len() - self.distincts.len() + distinct, self.inputs[0].keys.len())
    }

    /// Adds an input that has each group's key beside each different tuple of `bag`. Returns its place in `distincts`.
    fn add_distinct(&mut self, plan: &mut Plan, bag: &BagRows) -> usize {
        let (input, first_field) = self.input_for(plan, bag);
        let shifted = |expr: &Expr| expr.clone().renumbered(|index| index + first_field);

        let mut source = self.nodes[input];
        if !bag.conditions.is_empty() {
            let condition = Expr::and(bag.conditions.iter().map(shifted).collect());
            source = plan.derive_for(self.group, Operator::Filter(condition), vec![source]);
        }

        let AggregateInput { keys, side, .. } = &self.inputs[input];
        let fields = keys.iter().cloned().chain(bag.fields.iter().flatten().map(shifted)).collect();
        let distinct = plan.derive_for(self.group, Operator::distinct(fields), vec![source]);
        let keys = (0..keys.len()).map(|index| plan.nodes[distinct].field(index)).collect();

        self.inputs.push(AggregateInput::by(keys, *side));
        self.nodes.push(distinct);
        self.distincts.push(bag.clone());
        self.distincts.len() - 1
    }

    /// A DISTINCT of all of an input's rows brings each of its groups. The input itself is then needed only for the rows
    /// that its own aggregates count.
    fn drop_uncounted_rows(&mut self, plan: &mut Plan) {
        let brings_all_groups = |bag: &&BagRows| bag.distinct.is_none() && bag.conditions.is_empty();
        let sides: BTreeSet<usize> = self.distincts.iter().filter(brings_all_groups).map(|bag| bag.side).collect();

        for side in sides {
            let condition_of = |(_, value): &(Function, Expr)| match (&value.op, &value.args[..]) {
                (Op::Case, [condition, _]) if is_plain_test(condition) => Some(condition.clone().copied()),
                _ => None,
            };
            let Some(conditions) = self.inputs[side].aggregates.iter().map(condition_of).collect::<Option<Vec<_>>>()
            else {
                continue;
            };

            let counts =
                if conditions.is_empty() { Expr::constant(Value::Boolean(false)) } else { Expr::or(conditions) };
            self.nodes[side] = plan.derive_for(self.group, Operator::Filter(counts), vec![self.nodes[side]]);
        }
    }

    /// The field of the Aggregate's rows that has each of `added`.
    fn fields_of_aggregates(&self) -> Vec<usize> {
        let key_count = self.inputs[0].keys.len();
        let count_before = |input: usize| self.inputs[..input].iter().map(|own| own.aggregates.len()).sum::<usize>();
        self.added.iter().map(|&(input, place)| key_count + count_before(input) + place).collect()
    }
}

/// The GROUP becomes a FOREACH that gives its key, a null for each bag, and the aggregates after them.
fn rewrite(plan: &mut Plan, group: NodeId, readers: &[NodeId]) {
    let Operator::Group { keys, is_sorted } = plan.nodes[group].operator.clone() else { return };
    let side_count = keys.len();

    // GROUP ALL has one key that is not null, and so needs no table.
    let is_constant = |key: &Expr| key.as_constant().is_some_and(|key| !key.is_null());
    let is_all = keys.iter().all(|own| *own == keys[0] && own.iter().all(is_constant));
    let input = |side: usize| {
        let keys = if is_all { Vec::new() } else { keys[side].clone() };
        AggregateInput::by(keys, (side_count > 1).then_some(side))
    };

    let nodes = plan.nodes[group].inputs.clone();
    let inputs = (0..side_count).map(input).collect();
    let mut combiner = Combiner { group, nodes, inputs, distincts: Vec::new(), added: Vec::new() };
    for &reader in readers {
        take_aggregates(plan, reader, &mut combiner, 1 + side_count);
    }

    if !is_sorted && keys.iter().flatten().all(Expr::is_pure) {
        combiner.drop_uncounted_rows(plan);
    }

    let aggregate_fields = combiner.fields_of_aggregates();
    let combined = plan.derive_for(group, Operator::Aggregate { inputs: combiner.inputs, is_sorted }, combiner.nodes);
    let field = |index: usize| plan.nodes[combined].field(index);

    let key = Expr::key(if is_all { keys[0].clone() } else { (0..keys[0].len()).map(field).collect() });
    let bags = (1..=side_count).map(|index| Expr::null_of(plan.nodes[group].field(index).ty));
    let values: Vec<Expr> = std::iter::once(key).chain(bags).chain(aggregate_fields.into_iter().map(field)).collect();
    let reshaped = plan.derive_for(group, Operator::project(values), vec![combined]);
    plan.nodes.swap(group, reshaped);

    // The readers that pass the rows on now pass on the aggregates too.
    for &reader in readers {
        if !matches!(plan.nodes[reader].operator, Operator::Foreach(_)) {
            plan.nodes[reader].schema = plan.nodes[group].schema.clone();
        }
    }
}

/// Moves the aggregates in a reader's expressions to the combiner. Their results are to be fields from `first_field` on.
fn take_aggregates(plan: &mut Plan, reader: NodeId, combiner: &mut Combiner, first_field: usize) {
    let schemas = input_schemas(plan, combiner.group);
    let mut operator = std::mem::replace(&mut plan.nodes[reader].operator, Operator::Identity);

    let mut open = operator.exprs_mut();
    while let Some(expr) = open.pop() {
        match RowAggregate::of(expr, &schemas) {
            Some(aggregate) => {
                let field = first_field + combiner.add(plan, aggregate);
                *expr = Expr::field(field, expr.ty.clone()).at(expr.span);
            }
            None => open.extend(&mut expr.args),
        }
    }
    plan.nodes[reader].operator = operator;
}

fn position_or_push<T: PartialEq>(all: &mut Vec<T>, wanted: T) -> usize {
    all.iter().position(|known| *known == wanted).unwrap_or_else(|| {
        all.push(wanted);
        all.len() - 1
    })
}
