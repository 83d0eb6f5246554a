//! ORDER and RANK, and their keys.
//!
//! A sort reads its keys several times. So a key that is computed becomes a field first, and is dropped afterwards. It
//! then has one value for each row, even if it is random, and gives each warning once.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::{Planner, Relation};
use crate::expr::{Expr, Item, Shape, SortKey};
use crate::logical::Operator;
use crate::syntax::pig::ast;
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Schema, Type};

pub(super) struct Sorting {
    /// Each is a field: of the widened rows, if there is a widening.
    pub keys: Vec<SortKey>,
    pub widening: Option<Widening>,
}

/// Gives each row its keys after its own fields. A row without a schema is kept as one tuple.
pub(super) struct Widening {
    pub items: Vec<Item>,
    pub schema: Schema,
    own_schema: Option<Schema>,
}

impl Widening {
    /// Also has the keys read the new fields.
    fn for_keys(keys: &mut [SortKey], own_schema: Option<&Schema>) -> Widening {
        let (mut values, mut fields) = match own_schema {
            Some(schema) => (Expr::fields_of(schema), schema.to_vec()),
            None => (vec![Expr::whole_row()], vec![Field::unnamed(Type::Tuple(None))]),
        };

        for key in keys.iter_mut().filter(|key| key.value.as_field().is_none() || own_schema.is_none()) {
            let field = Expr::field(values.len(), key.value.ty.clone()).at(key.value.span);
            fields.push(Field::named("sort_key", field.ty.clone()));
            values.push(std::mem::replace(&mut key.value, field));
        }

        let items = values.into_iter().map(Item::single).collect();
        Widening { items, schema: fields.into_iter().collect(), own_schema: own_schema.cloned() }
    }

    /// The items that give a row's own fields back, if those start at the field `first`.
    pub fn own_fields(&self, first: usize) -> Vec<Item> {
        let Some(schema) = &self.own_schema else {
            return vec![Item { value: Expr::field(first, Type::Tuple(None)), shape: Shape::Fields(None) }];
        };
        schema.iter().zip(first..).map(|(field, at)| Item::single(Expr::field(at, field.ty.clone()))).collect()
    }
}

impl Planner<'_> {
    pub(super) fn sorting(&mut self, written: &[ast::SortKey], scope: &Scope) -> Result<Sorting> {
        let values = scope.gather(written.iter().map(|key| self.values(&key.key, scope)))?;

        let mut keys = Vec::new();
        for (key, values) in written.iter().zip(values) {
            if values.iter().any(|value| value.expr.as_constant().is_some()) {
                let error = Diagnostic::new(key.key.span, "this key is a constant, so it puts the rows in no order");
                bail!(error.help(self.constant_key_advice(std::slice::from_ref(&key.key), scope)));
            }
            keys.extend(
                values.into_iter().map(|value| SortKey { value: value.expr, is_descending: key.is_descending }),
            );
        }

        let is_computed =
            |key: &ast::SortKey| !matches!(key.key.kind, ast::ExprKind::Column(_) | ast::ExprKind::Range(..));
        let widening = written.iter().any(is_computed).then(|| Widening::for_keys(&mut keys, scope.schema));
        Ok(Sorting { keys, widening })
    }

    /// The rows in order, and still widened.
    fn sorted(&mut self, input: &Relation, sorting: &Sorting, parts: Option<usize>, span: Span) -> Relation {
        let rows = match &sorting.widening {
            Some(wide) => {
                &self.derive(Operator::Foreach(wide.items.clone()), &[input], Some(wide.schema.clone()), span)
            }
            None => input,
        };
        self.same_fields(Operator::Order(sorting.keys.clone()), rows, span).reduced(parts)
    }

    pub(super) fn order(
        &mut self,
        input: &ast::Relation,
        keys: &[ast::SortKey],
        parts: Option<usize>,
        span: Span,
    ) -> Result<Relation> {
        let input = self.relation(input)?;
        let sorting = self.sorting(keys, &Scope::of(&input))?;

        let sorted = self.sorted(&input, &sorting, parts, span);
        let Some(widening) = sorting.widening else { return Ok(sorted) };

        let narrowed = self.derive(Operator::Foreach(widening.own_fields(0)), &[&sorted], input.schema, span);
        Ok(Relation { schema_loss: input.schema_loss, ..narrowed })
    }

    pub(super) fn rank(
        &mut self,
        input: &ast::Relation,
        keys: &[ast::SortKey],
        is_dense: bool,
        parts: Option<usize>,
        span: Span,
    ) -> Result<Relation> {
        let input = self.relation(input)?;
        let rank = Field::named(format!("rank_{}", input.name.as_deref().unwrap_or("null")), Type::Long);
        let with_rank = |rows: &Relation| {
            let fields = rows.schema.as_ref()?.iter().cloned();
            Some(std::iter::once(rank.clone()).chain(fields).collect())
        };

        let sorting = self.sorting(keys, &Scope::of(&input))?;
        let sorted = if keys.is_empty() { input.clone() } else { self.sorted(&input, &sorting, parts, span) };
        let ranked = self.derive(Operator::Rank { keys: sorting.keys, is_dense }, &[&sorted], with_rank(&sorted), span);
        let Some(widening) = sorting.widening else { return Ok(ranked) };

        let mut items = vec![Item::single(Expr::field(0, Type::Long))];
        items.extend(widening.own_fields(1));
        let narrowed = self.derive(Operator::Foreach(items), &[&ranked], with_rank(&input), span);
        Ok(Relation { schema_loss: input.schema_loss, ..narrowed })
    }
}
