//! GENERATE: its items, FLATTEN and AS.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::checked_cast;
use super::{Named, Planner};
use crate::expr::{Expr, Item, Op, Shape};
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{self, Declared};
use crate::types::{Field, Schema, Type};

/// FLATTEN makes a key and a value of each of a map's entries.
const MAP_ENTRY_WIDTH: usize = 2;

/// GENERATE comes to one step for its items, and another if AS asks for casts of flattened fields.
pub(super) struct Step {
    pub items: Vec<Item>,
    pub schema: Option<Schema>,
}

/// The result of a GENERATE, as its items are added one by one.
struct Generation {
    items: Vec<Item>,
    /// Each field of the result, as the casts after the items read it. `None` once an item's width is not known.
    outputs: Option<Vec<Named>>,
    /// Those fields before the casts.
    uncast: Vec<Field>,
    /// The names that the script itself has given to fields.
    written_names: HashSet<String>,
}

impl Planner<'_> {
    pub(super) fn generate(&mut self, written: &[ast::Item], scope: &Scope) -> Result<Vec<Step>> {
        let values = scope.gather(written.iter().map(|item| self.values(&item.value, scope)))?;
        if written.iter().zip(&values).any(|(item, values)| self.gives_unknown_fields(item, values)) {
            return Ok(vec![Step { items: Vec::new(), schema: None }]);
        }

        let mut generation = Generation {
            items: Vec::new(),
            outputs: Some(Vec::new()),
            uncast: Vec::new(),
            written_names: HashSet::new(),
        };

        for (item, mut values) in written.iter().zip(values) {
            let fields = if is_spread_out(item, &values[0]) {
                generation.add_flattened(item, values.swap_remove(0))
            } else {
                Some(generation.add_single_values(item, values)?)
            };
            generation.add_outputs(item, fields)?;
        }
        Ok(generation.finish())
    }
}

/// Whether the item gives the fields within its value, and not the value itself.
fn is_spread_out(item: &ast::Item, value: &Named) -> bool {
    let is_open_range = matches!(value.expr.op, Op::FieldsFrom(_));
    let may_hold_fields = value.ty().is_complex() || value.ty().is_untyped();
    is_open_range || (item.is_flattened && may_hold_fields)
}

impl Generation {
    /// Returns the fields that the item gives, if they are known.
    fn add_flattened(&mut self, item: &ast::Item, value: Named) -> Option<Vec<Field>> {
        let field = value.field();
        let expr = value.expr;

        // An untyped value may hold any number of fields, so AS says how many.
        let own_fields = if field.ty.is_untyped() && item.schema.is_some() { None } else { flattened_fields(&field) };
        let fields = own_fields.or_else(|| {
            let declared = item.schema.as_ref()?;
            Some(vec![Field::unnamed(Type::Bytearray); declared.schema.len()])
        });

        let is_foreign = matches!(&expr.op, Op::Call(function) | Op::SpreadCall(function) if function.is_foreign);
        let width = match &fields {
            // As in Apache Pig, a function without a schema counts as one field, but none that it gives is lost.
            Some(fields) if fields.len() <= 1 && is_foreign && field.ty.is_untyped() => None,
            Some(fields) => Some(fields.len()),
            None => matches!(field.ty, Type::Map(_)).then_some(MAP_ENTRY_WIDTH),
        };

        let shape = if matches!(field.ty, Type::Tuple(_)) { Shape::Fields(width) } else { Shape::Rows(width) };
        self.items.push(Item { value: expr, shape });
        fields
    }

    /// An item is several values if it is `*` or a range. Returns their fields.
    fn add_single_values(&mut self, item: &ast::Item, values: Vec<Named>) -> Result<Vec<Field>> {
        check_count(item.schema.as_ref(), values.len())?;

        let mut fields = Vec::new();
        for (at, value) in values.into_iter().enumerate() {
            let value = as_declared(value, item.schema.as_ref(), at)?;
            self.claim_name(item, &value)?;

            fields.push(value.field());
            self.items.push(Item::single(value.expr));
        }
        Ok(fields)
    }

    /// Names that Pig makes up may clash without harm; those that the script shows may not.
    fn claim_name(&mut self, item: &ast::Item, value: &Named) -> Result<()> {
        let is_computed = value.expr.any(&|expr| !matches!(expr.op, Op::Field(_) | Op::Member(_) | Op::Cast(..)));
        let is_made_up = is_computed && item.schema.is_none();

        match &value.name {
            Some(name) if !is_made_up && !self.written_names.insert(name.clone()) => {
                let span = item.schema.as_ref().map_or(item.value.span, |declared| declared.span);
                let error = Diagnostic::new(span, format!("two fields would be named `{name}`"));
                bail!(error.help("give one of them another name with AS"))
            }
            _ => Ok(()),
        }
    }

    fn add_outputs(&mut self, item: &ast::Item, fields: Option<Vec<Field>>) -> Result<()> {
        let Some(fields) = fields else {
            self.outputs = None;
            return Ok(());
        };
        check_count(item.schema.as_ref(), fields.len())?;

        let Some(outputs) = &mut self.outputs else { return Ok(()) };
        for (at, field) in fields.into_iter().enumerate() {
            let output = Named { expr: Expr::field(outputs.len(), field.ty.clone()), name: field.name };
            let output = as_declared(output, item.schema.as_ref(), at)?;

            self.uncast.push(Field { name: output.name.clone(), ty: field.ty });
            outputs.push(output);
        }
        Ok(())
    }

    fn finish(self) -> Vec<Step> {
        let Some(outputs) = self.outputs else { return vec![Step { items: self.items, schema: None }] };
        let schema = Some(outputs.iter().map(Named::field).collect());

        if outputs.iter().all(|output| output.expr.as_field().is_some()) {
            return vec![Step { items: self.items, schema }];
        }

        let casts = outputs.into_iter().map(|output| Item::single(output.expr)).collect();
        vec![Step { items: self.items, schema: Some(self.uncast.into_iter().collect()) }, Step { items: casts, schema }]
    }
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

/// The value under the name and the type that AS has at this place, if there is an AS.
fn as_declared(value: Named, declared: Option<&Declared>, at: usize) -> Result<Named> {
    let Some(declared) = declared else { return Ok(value) };
    let field = &declared.schema[at];

    let ty = declared_type(&field.ty, value.ty());
    checked_cast(Named { name: field.name.clone(), ..value }, &ty, declared.span)
}

fn check_count(declared: Option<&Declared>, count: usize) -> Result<()> {
    match declared {
        Some(Declared { schema, span, .. }) if schema.len() != count => {
            bail!(Diagnostic::new(*span, format!("AS names {} fields, but this item gives {count}", schema.len())))
        }
        _ => Ok(()),
    }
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

    // Apache Pig's prefix for a value without a name is the word `null`.
    let prefix = value.name.as_deref().unwrap_or("null");
    Some(inner.iter().map(|field| field.prefixed(Some(prefix))).collect())
}
