//! GROUP, COGROUP and CUBE.

use anyhow::{Result, bail};

use super::keys::{KeyedInput, known_hint};
use super::scope::Scope;
use super::{Named, Planner, Relation};
use crate::expr::{Item, Shape};
use crate::logical::Operator;
use crate::syntax::pig::ast::{self, Dimensions, Keyed, Quoted};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type};

const HINTS: [&str; 3] = ["regular", "collected", "merge"];

impl Planner<'_> {
    pub(super) fn group(
        &mut self,
        inputs: &[Keyed],
        hint: Option<&Quoted>,
        parts: Option<usize>,
        span: Span,
    ) -> Result<Relation> {
        if let (Some(kind @ ("collected" | "merge")), Some(hint)) = (known_hint(hint, &HINTS)?, hint) {
            let message = format!(
                "USING '{kind}' needs a loader that keeps each key in one split, and none of the builtin ones does"
            );
            bail!(Diagnostic::new(hint.span, message).help("leave the hint out: the rows are the same without it"));
        }

        let keyed_inputs = self.keyed_inputs(inputs, span)?;
        self.warn_of_group_keys(inputs, &keyed_inputs);
        let mut grouped = self.group_by(&keyed_inputs, span);

        // INNER drops the groups in which that input's bag is empty. The bags follow the key.
        for (keyed, bag) in inputs.iter().zip(1..) {
            if keyed.is_inner {
                let is_empty = self.builtin_call("IsEmpty", vec![Scope::of(&grouped).value(bag, span)], span)?;
                grouped = self.filter(&grouped, is_empty.expr.negated(), span);
            }
        }

        let is_all = inputs.iter().all(|keyed| keyed.keys.is_empty());
        grouped.has_one_row_at_most = is_all;
        Ok(grouped.reduced(if is_all { Some(1) } else { parts }))
    }

    fn group_by(&mut self, inputs: &[KeyedInput], span: Span) -> Relation {
        let key_type = match &inputs[0].keys[..] {
            [only] => only.ty().clone(),
            several => Type::Tuple(Some(several.iter().map(Named::field).collect())),
        };

        let relations: Vec<&Relation> = inputs.iter().map(|input| &input.relation).collect();
        let bags = relations.iter().map(|own| Field { name: own.name.clone(), ty: Type::bag_of(own.schema.clone()) });
        let schema = std::iter::once(Field::named("group", key_type)).chain(bags).collect();

        let keys = inputs.iter().map(|input| input.keys.iter().map(|key| key.expr.clone()).collect()).collect();
        self.derive(Operator::Group { keys, is_sorted: false }, &relations, Some(schema), span)
    }

    /// Each row is repeated with nulls for its subtotals, and the copies are grouped.
    pub(super) fn cube(&mut self, input: &ast::Relation, lists: &[Dimensions], span: Span) -> Result<Relation> {
        let input = self.relation(input)?;
        let scope = Scope::of(&input);
        let mut items = Vec::new();
        let mut dimensions: Vec<Named> = Vec::new();

        for list in lists {
            let columns = self.expression_list(&list.columns, &scope)?;
            for column in &columns {
                if dimensions.iter().any(|known| known.expr == column.expr) {
                    bail!(Diagnostic::new(column.expr.span, "this dimension is given twice"));
                }
                dimensions.push(column.clone());
            }
            items.push(self.subtotals(columns, list.is_rollup, span)?);
        }

        let Some(width) = input.width() else {
            bail!(Diagnostic::new(span, "CUBE needs a relation with a schema").help("name the fields with AS"));
        };
        let is_no_dimension = |&at: &usize| dimensions.iter().all(|dimension| dimension.expr.as_field() != Some(at));
        let others: Vec<Named> = (0..width).filter(is_no_dimension).map(|at| scope.value(at, span)).collect();

        let schema = dimensions.iter().chain(&others).map(Named::field).collect();
        items.extend(others.into_iter().map(|other| Item::single(other.expr)));
        let mut copies = self.derive(Operator::Foreach(items), &[&input], Some(schema), span);
        copies.name = Some("cube".to_owned());

        let keys = (0..dimensions.len()).map(|at| Scope::of(&copies).value(at, span)).collect();
        Ok(self.group_by(&[KeyedInput { relation: copies, keys }], span))
    }

    /// The item that gives a row of these dimensions for each of their subtotals.
    fn subtotals(&mut self, dimensions: Vec<Named>, is_rollup: bool, span: Span) -> Result<Item> {
        let shape = Shape::Rows(Some(dimensions.len()));
        let function = if is_rollup { "RollupDimensions" } else { "CubeDimensions" };
        Ok(Item { value: self.builtin_call(function, dimensions, span)?.expr, shape })
    }
}
