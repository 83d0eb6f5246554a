//! FOREACH: its items, FLATTEN, AS, and the operators of a block.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::expressions::{cast_to, checked_cast};
use super::scope::Scope;
use super::{Planner, Relation, Typed};
use crate::expr::{Expr, Item, Nested, Op, Shape, SortKey};
use crate::plan::Operator;
use crate::syntax::ast::{self, Declared, ExprKind, Name};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Schema, Type};

/// What GENERATE comes to: the items, and then the casts that AS asks of flattened fields, if there are any.
struct Generated {
    steps: Vec<Vec<Item>>,
    schema: Option<Schema>,
}

/// The type that AS gives a field: where it names none, the field's own.
pub(super) fn declared_type(declared: &Type, actual: &Type) -> Type {
    match (declared, declared.inner_schema(), actual.inner_schema()) {
        (Type::Bytearray, ..) if *actual != Type::Null => actual.clone(),
        (Type::Map(None), ..) | (Type::Tuple(_) | Type::Bag(_), None, Some(_)) if declared.same_kind(actual) => {
            actual.clone()
        }
        (_, Some(declared_fields), Some(actual_fields)) if declared_fields.len() == actual_fields.len() => {
            let fields =
                declared_fields.iter().zip(actual_fields.iter()).map(|(a, b)| a.retyped(declared_type(&a.ty, &b.ty)));
            declared.with_inner_schema(Some(fields.collect()))
        }
        _ => declared.clone(),
    }
}

fn declare(value: Typed, declared: &Field, span: Span) -> Result<Typed> {
    let ty = declared_type(&declared.ty, value.ty());
    checked_cast(Typed { expr: value.expr, field: declared.retyped(value.field.ty) }, &ty, span)
}

fn check_count(declared: &Declared, count: usize) -> Result<()> {
    if declared.schema.len() != count {
        bail!(Diagnostic::new(
            declared.span,
            format!("AS names {} fields, but this item gives {count}", declared.schema.len())
        ));
    }
    Ok(())
}

/// The fields that FLATTEN makes of a value, if they are known.
fn flattened_fields(value: &Field) -> Option<Vec<Field>> {
    let inner = match &value.ty {
        Type::Map(values) => {
            vec![Field::named("key", Type::Chararray), Field::named("value", (**values.as_ref()?).clone())]
        }
        Type::Tuple(_) | Type::Bag(_) => value.ty.inner_schema()?.to_vec(),
        _ => return Some(vec![value.clone()]),
    };
    Some(inner.iter().map(|field| field.prefixed(Some(value.name.as_deref().unwrap_or("null")))).collect())
}

impl Planner<'_> {
    pub(super) fn foreach(
        &mut self,
        input: &Relation,
        nested: &[(Name, ast::Nested)],
        items: &[ast::Item],
        span: Span,
    ) -> Result<Relation> {
        let mut locals = Vec::new();
        for (name, operator) in nested {
            let value = self.nested(name, operator, &Scope { locals: &locals, ..Scope::of(input) })?;
            locals.push((name.text.clone(), value));
        }
        let Generated { steps, schema } = self.generate(items, &Scope { locals: &locals, ..Scope::of(input) })?;
        let result = steps
            .into_iter()
            .fold(input.clone(), |input, items| self.derive(Operator::Foreach(items), &[&input], schema.clone(), span));
        let nested = locals.into_iter().map(|(name, value)| (name, value.field.ty)).collect();
        Ok(Relation { nested, ..result }.losing_schema(span, "FLATTEN of a value whose fields are not known has no AS"))
    }

    fn generate(&mut self, written: &[ast::Item], scope: &Scope) -> Result<Generated> {
        let (mut items, mut names) = (Vec::new(), HashSet::new());
        // Each output field, as the casts after `items` read it. It stops at the first item of unknown width.
        let (mut outputs, mut is_known) = (Vec::<Typed>::new(), true);
        for item in written {
            let mut fields = Vec::new();
            let values = self.expression_list(std::slice::from_ref(&item.value), scope)?;
            let is_rest = matches!(values[0].expr.op, Op::FieldsFrom(_));
            if is_rest || item.is_flattened && (values[0].ty().is_complex() || values[0].ty().is_untyped()) {
                let Typed { expr, field } = values[0].clone();
                let from_as = || {
                    item.schema.as_ref().map(|declared| vec![Field::unnamed(Type::Bytearray); declared.schema.len()])
                };
                let flattened = flattened_fields(&field)
                    .filter(|_| !field.ty.is_untyped() || item.schema.is_none())
                    .or_else(from_as);
                let width = flattened.as_ref().map(Vec::len).or(matches!(field.ty, Type::Map(_)).then_some(2));
                // As in Apache Pig, a function without a schema counts as one field, but none that it gives is lost.
                let is_foreign =
                    matches!(&expr.op, Op::Call(function) | Op::SpreadCall(function) if function.is_foreign);
                let width = width.filter(|&width| width > 1 || !is_foreign || !field.ty.is_untyped());
                items.push(Item {
                    value: expr,
                    shape: if matches!(field.ty, Type::Tuple(_)) { Shape::Fields(width) } else { Shape::Rows(width) },
                });
                is_known &= flattened.is_some();
                fields = flattened.unwrap_or_default();
            } else {
                item.schema.as_ref().map_or(Ok(()), |declared| check_count(declared, values.len()))?;
                for (at, mut value) in values.into_iter().enumerate() {
                    if let Some(declared) = &item.schema {
                        value = declare(value, &declared.schema[at], declared.span)?;
                    }
                    // Names that Pig makes up may clash without harm; those that the script shows may not.
                    let is_written = item.schema.is_some()
                        || !value.expr.any(&|expr| !matches!(expr.op, Op::Field(_) | Op::Member(_) | Op::Cast(..)));
                    if let Some(name) =
                        value.field.name.as_ref().filter(|&name| is_written && !names.insert(name.clone()))
                    {
                        let error = Diagnostic::new(
                            item.schema.as_ref().map_or(item.value.span, |declared| declared.span),
                            format!("two fields would be named `{name}`"),
                        );
                        bail!(error.help("give one of them another name with AS"));
                    }
                    items.push(Item::single(value.expr));
                    fields.push(value.field);
                }
            }
            item.schema.as_ref().map_or(Ok(()), |declared| check_count(declared, fields.len()))?;
            for (at, field) in fields.into_iter().enumerate().filter(|_| is_known) {
                let output = Typed { expr: Expr::field(outputs.len()), field };
                outputs.push(match &item.schema {
                    Some(declared) => declare(output, &declared.schema[at], declared.span)?,
                    None => output,
                });
            }
        }
        let schema = is_known.then(|| outputs.iter().map(|output| output.field.clone()).collect());
        let mut steps = vec![items];
        if is_known && outputs.iter().any(|output| output.expr.as_field().is_none()) {
            steps.push(outputs.into_iter().map(|output| Item::single(output.expr)).collect());
        }
        Ok(Generated { steps, schema })
    }

    fn nested(&mut self, name: &Name, operator: &ast::Nested, scope: &Scope) -> Result<Typed> {
        let apply = |operator: Nested, args: Vec<Expr>| Expr::new(Op::Nested(operator), args).at(name.span);
        let bag = match operator {
            ast::Nested::Value(value) => {
                let typed = self.expression(value, scope)?;
                // `x = bag.field;` is an operator, not an expression: it has the alias's name, and is never null.
                let (ExprKind::Project(..), Op::Project(fields)) = (&value.kind, &typed.expr.op) else {
                    return Ok(typed);
                };
                let items = fields.iter().map(|&index| Item::single(Expr::field(index))).collect();
                return Ok(Typed {
                    expr: apply(Nested::Generate(items), typed.expr.args),
                    field: Field::named(&name.text, typed.field.ty),
                });
            }
            ast::Nested::Cross(bags) => {
                let bags = bags.iter().map(|bag| self.bag(bag, scope)).collect::<Result<Vec<Typed>>>()?;
                let fields = bags.iter().map(|bag| {
                    Some(bag.ty().inner_schema()?.iter().map(|field| field.prefixed(bag.field.name.as_deref())))
                });
                let schema = fields.collect::<Option<Vec<_>>>().map(|fields| fields.into_iter().flatten().collect());
                let expr = apply(Nested::Cross, bags.into_iter().map(|bag| bag.expr).collect());
                return Ok(Typed { expr, field: Field::named(&name.text, Type::bag_of(schema)) });
            }
            ast::Nested::Filter(bag, _)
            | ast::Nested::Order(bag, _)
            | ast::Nested::Distinct(bag)
            | ast::Nested::Limit(bag, _)
            | ast::Nested::Foreach(bag, _) => self.bag(bag, scope)?,
        };
        let inner = Scope { outer: Some(scope), ..Scope::inside(&bag.field) };
        let (input, mut schema) = (bag.expr.clone(), inner.schema.cloned());
        let expr = match operator {
            ast::Nested::Filter(_, condition) => {
                apply(Nested::Filter(Box::new(self.condition(condition, &inner)?)), vec![input])
            }
            ast::Nested::Order(_, keys) => apply(Nested::Order(self.sort_keys(keys, &inner)?), vec![input]),
            ast::Nested::Limit(_, count) => apply(Nested::Limit, vec![input, self.limit_count(count, scope)?]),
            ast::Nested::Foreach(_, items) => {
                let generated = self.generate(items, &inner)?;
                schema = generated.schema;
                generated.steps.into_iter().fold(input, |input, items| apply(Nested::Generate(items), vec![input]))
            }
            _ => apply(Nested::Distinct, vec![input]),
        };
        Ok(Typed { expr, field: Field::named(&name.text, Type::bag_of(schema)) })
    }

    fn bag(&mut self, bag: &ast::Expr, scope: &Scope) -> Result<Typed> {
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

    pub(super) fn sort_keys(&mut self, keys: &[ast::SortKey], scope: &Scope) -> Result<Vec<SortKey>> {
        let mut all = Vec::new();
        for key in keys {
            let values = self.expression_list(std::slice::from_ref(&key.key), scope)?;
            all.extend(values.into_iter().map(|value| SortKey { value: value.expr, is_descending: key.is_descending }));
        }
        Ok(all)
    }
}
