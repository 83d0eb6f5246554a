//! A JOIN or a FLATTEN puts one bag in many rows, and a later shuffle would copy it into every partition. What is
//! computed from that bag alone is computed before the bag is shared, so that pruning can leave the bag behind.
//!
//! ```text
//! Foreach id, COUNT(peers)        Foreach id, count
//!   Order by id                     Order by id
//!     Join                   =>       Join
//!       Load                            Load
//!       Group                           Foreach *, COUNT(peers) AS count
//!                                         Group
//! ```

use crate::expr::{Expr, Item, Op};
use crate::logical::{LEFT, NodeId, Operator, Plan, RIGHT};
use crate::types::{Field, Type};

pub fn apply(plan: &mut Plan) {
    let consumers = plan.consumers();

    for id in 0..consumers.len() {
        let Operator::Foreach(items) = &plan.nodes[id].operator else { continue };
        if reads_whole_rows(&plan.nodes[id].operator) {
            continue;
        }

        let mut items = items.clone();
        for item in &mut items {
            move_summaries(plan, plan.nodes[id].inputs[0], &mut item.value, &consumers);
        }
        plan.nodes[id].operator = Operator::Foreach(items);
    }
}

/// Such an operator would see a field that is added to its input.
fn reads_whole_rows(operator: &Operator) -> bool {
    operator.exprs().iter().any(|expr| expr.any(&|expr| matches!(expr.op, Op::FieldsFrom(_))))
}

/// `expr` reads the rows of `input`.
fn move_summaries(plan: &mut Plan, input: NodeId, expr: &mut Expr, consumers: &[Vec<NodeId>]) {
    let Some(bag) = summarized_bag(plan, input, expr) else {
        return expr.args.iter_mut().for_each(|arg| move_summaries(plan, input, arg, consumers));
    };
    let path = path_from_sharing(plan, input, bag, consumers);
    let Some((first, later)) = path.split_first() else { return };

    let is_shuffle = |step: &Step| matches!(plan.nodes[step.node].operator, Operator::Order(_) | Operator::Join(_));
    if later.iter().any(is_shuffle) {
        let source = plan.nodes[first.node].inputs[first.input];
        let mut fields = Expr::fields_of(plan.nodes[source].schema.as_ref().expect("a path's inputs have schemas"));
        fields.push(expr.clone().renumbered(|_| first.field));
        plan.insert_before(first.node, first.input, Operator::project(fields), source);

        path.iter().for_each(|step| step.pass_on_last_field(plan));
        *expr = last_field(plan, input);
    }
}

/// The field that the expression makes a simple value of, if that is a bag and nothing else is read.
fn summarized_bag(plan: &Plan, input: NodeId, expr: &Expr) -> Option<usize> {
    let fields = expr.fields();
    let bag = *fields.first()?;
    let is_bag = matches!(plan.nodes[input].type_of(bag)?, Type::Bag(_));

    let is_summary = is_bag && !expr.ty.is_complex() && fields.iter().all(|&field| field == bag);
    (is_summary && expr.is_pure()).then_some(bag)
}

fn last_field(plan: &Plan, id: NodeId) -> Expr {
    plan.nodes[id].field(plan.nodes[id].width().expect("a path's nodes have schemas") - 1)
}

/// A node that passes on a field of one of its inputs.
struct Step {
    node: NodeId,
    input: usize,
    field: usize,
}

/// The steps by which a field reaches `last`, from the earliest that may put it in several rows.
fn path_from_sharing(plan: &Plan, last: NodeId, field: usize, consumers: &[Vec<NodeId>]) -> Vec<Step> {
    // The nodes that this rule adds have one consumer.
    let step_into = |id: NodeId, field: usize| {
        let has_one_consumer = consumers.get(id).is_none_or(|consumers| consumers.len() == 1);
        Step::into_node(plan, id, field).filter(|_| has_one_consumer)
    };
    let step_before = |step: &Step| step_into(plan.nodes[step.node].inputs[step.input], step.field);

    let mut path: Vec<Step> = std::iter::successors(step_into(last, field), step_before).collect();
    while path.pop_if(|step| !step.multiplies_rows(plan)).is_some() {}
    path.reverse();
    path
}

impl Step {
    /// `field` is one of the node's own.
    fn into_node(plan: &Plan, id: NodeId, field: usize) -> Option<Step> {
        let node = &plan.nodes[id];
        let (input, field) = match &node.operator {
            Operator::Filter(_) | Operator::Identity | Operator::Order(_) | Operator::Limit(_) => (0, field),
            Operator::Foreach(items) => (0, Item::source_of(items, field)?.as_field()?),
            Operator::Join(join) if join.kind.gives_pairs() => {
                // An outer join would give null in place of the summary of a null bag.
                let (side, field) = join.side_of(field);
                let other_side = if side == LEFT { RIGHT } else { LEFT };
                (!join.kind.keeps_unmatched(other_side)).then_some((side, field))?
            }
            _ => return None,
        };

        let keeps_type = plan.nodes[node.inputs[input]].type_of(field).is_some_and(|ty| matches!(ty, Type::Bag(_)));
        (keeps_type && node.schema.is_some() && !reads_whole_rows(&node.operator)).then_some(Step {
            node: id,
            input,
            field,
        })
    }

    fn multiplies_rows(&self, plan: &Plan) -> bool {
        match &plan.nodes[self.node].operator {
            Operator::Foreach(items) => items.iter().any(Item::multiplies_rows),
            operator => matches!(operator, Operator::Join(_)),
        }
    }

    /// The input has gained a field at its end, and so does the node.
    fn pass_on_last_field(&self, plan: &mut Plan) {
        let added = last_field(plan, plan.nodes[self.node].inputs[self.input]);
        let node = &mut plan.nodes[self.node];
        let mut schema = node.schema.as_ref().expect("a path's nodes have schemas").to_vec();
        let width = schema.len();

        let mut place = width;
        match &mut node.operator {
            Operator::Foreach(items) => items.push(Item::single(added.clone())),
            Operator::Join(join) => {
                place = join.start_of(self.input) + join.widths[self.input];
                join.widths[self.input] += 1;
                join.residual.iter_mut().for_each(|test| test.renumber(&mut |at| at + usize::from(at >= place)));
            }
            _ => {}
        }
        schema.insert(place, Field::unnamed(added.ty));
        node.schema = Some(schema.into_iter().collect());

        if place < width {
            let fields: Vec<Expr> =
                (0..=width).filter(|&at| at != place).chain([place]).map(|at| node.field(at)).collect();
            plan.insert_after(self.node, Operator::project(fields));
        }
    }
}
