//! What an alias stands for, and how one relation is made from others.

use std::sync::Arc;

use super::{Named, Planner};
use crate::expr::{Expr, Item};
use crate::logical::{Layout, Node, NodeId, Operator};
use crate::syntax::Span;
use crate::types::{Schema, Type};

#[derive(Clone)]
pub struct Relation {
    pub node: NodeId,
    /// The alias that it was first given, after which GROUP and JOIN name their fields.
    pub name: Option<String>,
    pub schema: Option<Schema>,
    /// The aliases in a FOREACH block, for DESCRIBE.
    pub nested: Vec<(String, Type)>,
    /// For a LOAD with AutoStorage, the one that says all that it found.
    pub load_as_found: Option<Arc<str>>,
    /// In a check, its schema may say less than it would with all that the script needs.
    pub is_vague: bool,
    /// The statement at which the schema was lost, and how.
    pub(super) schema_loss: Option<(Span, &'static str)>,
    pub(super) layout: Layout,
    pub(super) has_one_row_at_most: bool,
    /// An `ASSERT … IS NOT EMPTY` covers it.
    pub(super) is_asserted_not_empty: bool,
}

impl Relation {
    /// The result of a node that SQL's binder has added.
    pub(in crate::bind) fn of_query(node: NodeId, schema: Schema, layout: Layout) -> Relation {
        Relation {
            node,
            name: None,
            schema: Some(schema),
            nested: Vec::new(),
            load_as_found: None,
            is_vague: false,
            schema_loss: None,
            layout,
            has_one_row_at_most: false,
            is_asserted_not_empty: false,
        }
    }

    pub(super) fn width(&self) -> Option<usize> {
        self.schema.as_ref().map(|schema| schema.len())
    }

    /// The relation as the result of a shuffle, into `parts` files if the script says how many.
    pub(super) fn reduced(self, parts: Option<usize>) -> Relation {
        Relation { layout: Layout::Reduced(parts), ..self }
    }

    /// Records why there is no schema, unless an earlier statement is the cause.
    pub(super) fn losing_schema(self, span: Span, how: &'static str) -> Relation {
        let schema_loss = if self.schema.is_none() { self.schema_loss.or(Some((span, how))) } else { None };
        Relation { schema_loss, ..self }
    }
}

impl Planner<'_> {
    /// A relation that `operator` makes from `inputs`. It is laid out as the first is.
    pub(super) fn derive(
        &mut self,
        operator: Operator,
        inputs: &[&Relation],
        schema: Option<Schema>,
        span: Span,
    ) -> Relation {
        let never_adds_rows = match &operator {
            Operator::Foreach(items) => !items.iter().any(Item::multiplies_rows),
            other => matches!(other, Operator::Filter(_) | Operator::Order(_) | Operator::Limit(_)),
        };
        let keeps_some_rows = match &operator {
            Operator::Foreach(_) => never_adds_rows,
            other => matches!(other, Operator::Order(_) | Operator::Group { .. }),
        };
        let schema_loss = if schema.is_none() { inputs.iter().find_map(|input| input.schema_loss) } else { None };

        let input_nodes = inputs.iter().map(|input| input.node).collect();
        Relation {
            node: self.plan.add(Node::new(operator, input_nodes, schema.clone(), span)),
            name: None,
            schema,
            nested: Vec::new(),
            load_as_found: None,
            is_vague: self.is_vague(),
            schema_loss,
            layout: inputs.first().map_or(Layout::Mapped, |input| input.layout),
            has_one_row_at_most: never_adds_rows && inputs[0].has_one_row_at_most,
            is_asserted_not_empty: keeps_some_rows && inputs[0].is_asserted_not_empty,
        }
    }

    /// A relation of the rows of `input` that `operator` passes on.
    pub(super) fn same_fields(&mut self, operator: Operator, input: &Relation, span: Span) -> Relation {
        self.derive(operator, &[input], input.schema.clone(), span)
    }

    pub(super) fn filter(&mut self, input: &Relation, condition: Expr, span: Span) -> Relation {
        self.same_fields(Operator::Filter(condition), input, span)
    }

    /// The relation with these fields. If they are its own, no node is added.
    pub(super) fn project(&mut self, input: &Relation, values: Vec<Named>, span: Span) -> Relation {
        let schema = Some(values.iter().map(Named::field).collect());

        let is_own_field = |(at, value): (usize, &Named)| value.expr.as_field() == Some(at);
        if input.width() == Some(values.len()) && values.iter().enumerate().all(is_own_field) {
            return Relation { schema, load_as_found: None, ..input.clone() };
        }
        self.derive(Operator::project(values.into_iter().map(|value| value.expr)), &[input], schema, span)
    }
}
