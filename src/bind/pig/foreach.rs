//! FOREACH, and the operators of its block.

use anyhow::{Result, bail};

use super::generate::Step;
use super::order::Sorting;
use super::scope::Scope;
use super::typing::cast_to;
use super::{Named, Planner, Relation};
use crate::expr::{Expr, Item, Nested, Op};
use crate::logical::Operator;
use crate::syntax::pig::ast::{self, ExprKind, Name};
use crate::syntax::{Diagnostic, Mistakes, Span};
use crate::types::{Field, Schema, Type};

/// The bag that an operator in a block makes, under the alias that the block gives it.
fn nested_bag(alias: &Name, operator: Nested, args: Vec<Expr>, schema: Option<Schema>) -> Named {
    let expr = Expr::new(Op::Nested(operator), args, Type::bag_of(schema)).at(alias.span);
    Named { expr, name: Some(alias.text.clone()) }
}

/// What an operator in a block sees: the fields of its bag's tuples, and of the row around them only the scalars.
fn scope_within<'a>(bag: &'a Named, outer: &'a Scope) -> Scope<'a> {
    Scope { outer: Some(outer), ..Scope::inside(bag) }
}

impl Planner<'_> {
    pub(super) fn foreach(
        &mut self,
        input: &Relation,
        block: &[(Name, ast::Nested)],
        items: &[ast::Item],
        span: Span,
    ) -> Result<Relation> {
        let mut mistakes = Mistakes::default();
        let mut locals = Vec::new();
        let mut failed_aliases = Vec::new();

        for (alias, operator) in block {
            match mistakes.check(self.nested(alias, operator, &Scope { locals: &locals, ..Scope::of(input) })) {
                Some(value) => locals.push((alias.text.clone(), value)),
                None => failed_aliases.push(alias),
            }
        }
        let steps = mistakes.check(self.generate(items, &Scope { locals: &locals, ..Scope::of(input) }));

        // That an alias is unknown after its line has failed is no news.
        mistakes.retain_after_first(|mistake| {
            failed_aliases.iter().all(|alias| alias.text != self.sources.text_of(mistake.span))
        });
        mistakes.into_result()?;

        let mut result = input.clone();
        for Step { items, schema } in steps.into_iter().flatten() {
            result = self.derive(Operator::Foreach(items), &[&result], schema, span);
        }

        result.nested = locals.into_iter().map(|(alias, value)| (alias, value.expr.ty)).collect();
        Ok(result.losing_schema(span, "FLATTEN of a value whose fields are not known has no AS"))
    }

    /// What one line of a block gives its alias.
    fn nested(&mut self, alias: &Name, operator: &ast::Nested, scope: &Scope) -> Result<Named> {
        let keeping_schema = |bag: Named, operator: Nested, count: Option<Expr>| {
            let schema = bag.ty().inner_schema().cloned();
            nested_bag(alias, operator, std::iter::once(bag.expr).chain(count).collect(), schema)
        };

        Ok(match operator {
            ast::Nested::Value(value) => self.nested_value(alias, value, scope)?,
            ast::Nested::Cross(bags) => self.nested_cross(alias, bags, scope)?,
            ast::Nested::Foreach(bag, items) => self.nested_foreach(alias, bag, items, scope)?,
            ast::Nested::Distinct(bag) => keeping_schema(self.bag(bag, scope)?, Nested::Distinct, None),
            ast::Nested::Filter(bag, condition) => {
                let bag = self.bag(bag, scope)?;
                let condition = self.condition(condition, &scope_within(&bag, scope))?;
                keeping_schema(bag, Nested::Filter(Box::new(condition)), None)
            }
            ast::Nested::Order(bag, keys) => self.nested_order(alias, bag, keys, scope)?,
            ast::Nested::Limit(bag, count) => {
                let bag = self.bag(bag, scope)?;
                keeping_schema(bag, Nested::Limit, Some(self.limit_count(count, scope)?))
            }
        })
    }

    fn nested_value(&mut self, alias: &Name, value: &ast::Expr, scope: &Scope) -> Result<Named> {
        let typed = self.expression(value, scope)?;
        let (ExprKind::Project(..), Op::Project(fields)) = (&value.kind, &typed.expr.op) else { return Ok(typed) };

        // `x = bag.field;` is an operator, not an expression: it has the alias's name, and is never null.
        let items = fields
            .iter()
            .map(|&index| Item::single(Expr::field_of(typed.expr.args[0].ty.inner_schema(), index)))
            .collect();
        let schema = typed.ty().inner_schema().cloned();
        Ok(nested_bag(alias, Nested::Generate(items), typed.expr.args, schema))
    }

    fn nested_order(&mut self, alias: &Name, bag: &ast::Expr, keys: &[ast::SortKey], scope: &Scope) -> Result<Named> {
        let bag = self.bag(bag, scope)?;
        let schema = bag.ty().inner_schema().cloned();

        let Sorting { keys, widening } = self.sorting(keys, &scope_within(&bag, scope))?;
        let Some(widening) = widening else {
            return Ok(nested_bag(alias, Nested::Order(keys), vec![bag.expr], schema));
        };

        let own_fields = widening.own_fields(0);
        let widened = nested_bag(alias, Nested::Generate(widening.items), vec![bag.expr], Some(widening.schema));
        let sorted = widened.expr.nested(Nested::Order(keys)).at(alias.span);
        Ok(nested_bag(alias, Nested::Generate(own_fields), vec![sorted], schema))
    }

    fn nested_cross(&mut self, alias: &Name, bags: &[ast::Expr], scope: &Scope) -> Result<Named> {
        let bags = scope.gather(bags.iter().map(|bag| self.bag(bag, scope)))?;

        let prefixed_fields = |bag: &Named| {
            let fields = bag.ty().inner_schema()?;
            Some(fields.iter().map(|field| field.prefixed(bag.name.as_deref())).collect::<Vec<Field>>())
        };
        let fields: Option<Vec<Vec<Field>>> = bags.iter().map(prefixed_fields).collect();
        let schema = fields.map(|fields| fields.into_iter().flatten().collect());

        Ok(nested_bag(alias, Nested::Cross, bags.into_iter().map(|bag| bag.expr).collect(), schema))
    }

    fn nested_foreach(&mut self, alias: &Name, bag: &ast::Expr, items: &[ast::Item], scope: &Scope) -> Result<Named> {
        let mut bag = self.bag(bag, scope)?;
        let steps = self.generate(items, &scope_within(&bag, scope))?;

        for Step { items, schema } in steps {
            bag = nested_bag(alias, Nested::Generate(items), vec![bag.expr], schema);
        }
        Ok(bag)
    }

    fn bag(&mut self, bag: &ast::Expr, scope: &Scope) -> Result<Named> {
        let typed = self.expression(bag, scope)?;
        match typed.ty() {
            Type::Bag(_) => Ok(typed),
            Type::Bytearray => Ok(cast_to(typed, &Type::bag_of(None))),
            other => bail!(Diagnostic::new(
                bag.span,
                format!("an operator in a FOREACH block takes a bag, and this is {}", other.described())
            )),
        }
    }
}
