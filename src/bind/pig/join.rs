//! JOIN and CROSS.
//!
//! The operator takes two inputs that have schemas, and whose keys are fields. So computed keys are added before it, a
//! row without a schema goes through it as one tuple, and both are undone after it.

use anyhow::{Result, bail};

use super::keys::{KeyedInput, known_hint};
use super::{Planner, Relation};
use crate::expr::{Expr, Item, Shape};
use crate::logical::{Join, JoinKind, LEFT, NodeId, Operator, RIGHT};
use crate::syntax::pig::ast::{self, Keyed, Quoted};
use crate::syntax::{Diagnostic, Span};
use crate::types::Schema;

const HINTS: [&str; 8] = ["hash", "default", "replicated", "repl", "skewed", "merge", "merge-sparse", "bloom"];

/// What the script says of a join, beside its inputs.
#[derive(Clone, Copy)]
struct Manner {
    kind: JoinKind,
    is_replicated: bool,
    is_skewed: bool,
}

/// An input in the form that the operator takes.
struct Side {
    node: NodeId,
    width: usize,
    keys: Vec<usize>,
}

impl Planner<'_> {
    pub(super) fn join(
        &mut self,
        written: &[Keyed],
        keeps_unmatched: [bool; 2],
        hint: Option<&Quoted>,
        parts: Option<usize>,
        span: Span,
    ) -> Result<Relation> {
        let method = known_hint(hint, &HINTS)?;
        let is_replicated = matches!(method, Some("replicated" | "repl"));
        if let Some(hint) = hint.filter(|_| is_replicated && keeps_unmatched[RIGHT]) {
            let error = Diagnostic::new(hint.span, "a replicated JOIN cannot be RIGHT or FULL OUTER");
            bail!(error.help("leave the hint out, or swap the inputs and use LEFT"));
        }

        let inputs = self.keyed_inputs(written, span)?;
        self.warn_of_join_keys(written, &inputs, hint.is_some());
        for side in [LEFT, RIGHT] {
            if keeps_unmatched[1 - side] && inputs[side].relation.schema.is_none() {
                let message =
                    "an outer JOIN needs this input's schema, to know how many nulls stand in for a missing row";
                bail!(Diagnostic::new(written[side].span, message).help("name its fields with AS"));
            }
        }

        let kind = JoinKind::keeping_unmatched(keeps_unmatched);
        let joined = self.join_all(&inputs, Manner { kind, is_replicated, is_skewed: method == Some("skewed") }, span);

        // Apache Pig does these without a shuffle, and names their part files so.
        let is_map_side = is_replicated || matches!(method, Some("merge" | "merge-sparse"));
        Ok(if is_map_side { joined } else { joined.reduced(parts) })
    }

    pub(super) fn cross(&mut self, inputs: &[ast::Relation], span: Span) -> Result<Relation> {
        let relations = self.distinct_inputs(&Vec::from_iter(inputs))?;
        let inputs = Vec::from_iter(relations.into_iter().map(|relation| KeyedInput { relation, keys: Vec::new() }));
        Ok(self.join_all(&inputs, Manner { kind: JoinKind::Inner, is_replicated: false, is_skewed: false }, span))
    }

    /// Joins the inputs two at a time.
    fn join_all(&mut self, inputs: &[KeyedInput], manner: Manner, span: Span) -> Relation {
        let mut joined = self.side(&inputs[0], span);
        let mut starts = vec![0];

        for input in &inputs[1..] {
            let right = self.side(input, span);
            starts.push(joined.width);

            let join = Join::on_keys(manner.kind, [joined.keys.clone(), right.keys], [joined.width, right.width]);
            let join = Join { is_replicated: manner.is_replicated, is_skewed: manner.is_skewed, ..join };
            joined.node = self.plan.derive(Operator::Join(join.into()), vec![joined.node, right.node], span);
            joined.width += right.width;
        }

        let result = Relation {
            node: joined.node,
            schema: joined_schema(inputs),
            schema_loss: inputs.iter().find_map(|input| input.relation.schema_loss),
            nested: Vec::new(),
            has_one_row_at_most: false,
            ..inputs[0].relation.clone()
        };
        if result.width() == Some(joined.width) {
            return result;
        }

        let own_fields =
            inputs.iter().zip(starts).flat_map(|(input, start)| self.own_fields(input, joined.node, start));
        self.derive(Operator::Foreach(own_fields.collect()), &[&result], result.schema.clone(), span)
    }

    fn side(&mut self, input: &KeyedInput, span: Span) -> Side {
        let relation = &input.relation;
        let mut fields = relation.schema.as_ref().map_or(vec![Expr::whole_row()], Expr::fields_of);

        let mut keys = Vec::new();
        for key in &input.keys {
            match key.expr.as_field() {
                Some(field) if relation.schema.is_some() => keys.push(field),
                _ => {
                    keys.push(fields.len());
                    fields.push(key.expr.clone());
                }
            }
        }

        let width = fields.len();
        if relation.width() == Some(width) {
            return Side { node: relation.node, width, keys };
        }
        Side { node: self.plan.derive(Operator::project(fields), vec![relation.node], span), width, keys }
    }

    /// The items that take an input's own fields out of the joined rows, in which they begin at `start`.
    fn own_fields(&self, input: &KeyedInput, joined: NodeId, start: usize) -> Vec<Item> {
        let Some(schema) = &input.relation.schema else {
            return vec![Item { value: self.plan.nodes[joined].field(start), shape: Shape::Fields(None) }];
        };
        Expr::fields_of(schema).into_iter().map(|field| Item::single(field.renumbered(|at| start + at))).collect()
    }
}

/// Each input's fields, after its alias and `::`.
fn joined_schema(inputs: &[KeyedInput]) -> Option<Schema> {
    let mut fields = Vec::new();
    for KeyedInput { relation, .. } in inputs {
        fields.extend(relation.schema.as_ref()?.iter().map(|field| field.prefixed(relation.name.as_deref())));
    }
    Some(fields.into_iter().collect())
}
