//! The names in a FOREACH: its block, its items, and the schemas after AS.

use std::collections::HashMap;

use super::expressions::{Local, Scope};
use super::operators::side_by_side;
use super::shapes::{Member, Origin, Relation, Shape};
use super::walker::Walker;
use crate::syntax::Span;
use crate::syntax::pig::ast::{Declared, ExprKind, Item, Name, Nested};
use crate::syntax::pig::{Token, tokens};
use crate::tools::analysis::index::{Kind, Subject};
use crate::types::{Field, Type};

impl Walker<'_> {
    pub fn foreach(&mut self, input: &Relation, block: &[(Name, Nested)], items: &[Item]) -> Option<Shape> {
        let mut scope = Scope::of(input.shape.clone());

        for (number, (alias, line)) in block.iter().enumerate() {
            let origin = self.origin_of(alias, Kind::Alias);
            let mut value = self.block_line(line, &scope);

            // A line that is only an expression gives no name to a field.
            let is_operator = match line {
                Nested::Value(written) => matches!(written.kind, ExprKind::Project(..)) && value.field.name.is_none(),
                _ => true,
            };
            if is_operator {
                value = value.named(Some(&alias.text), Some(origin));
            }
            if let Some(ty) = self.planned.and_then(|planned| planned.type_in_block(number, &alias.text)) {
                let inner = ty
                    .inner_schema()
                    .and_then(|real| Shape::confirmed(real, value.inside().as_ref(), input.shape.as_ref()));
                value = value.retyped(ty.clone()).holding(inner.as_ref());
            }

            let local = Local { name: alias.text.clone(), origin, value };
            self.note_local(alias, &local);
            scope.locals.push(local);
        }
        self.generate(items, &scope)
    }

    /// Gives the names after AS the types that they have in the result. Their occurrences start at `first_name`.
    pub fn note_computed_types(&mut self, first_name: usize, result: Option<&Shape>) {
        let Some(result) = result.filter(|_| self.is_checked()) else { return };
        let by_definition = |member: Member| {
            let origin = member.origins().next().flatten()?;
            Some((origin.span, member.field))
        };
        let mut fields: HashMap<Span, Field> = result.members().filter_map(by_definition).collect();

        for name in &mut self.index.occurrences[first_name..] {
            if let Some(field) = fields.remove(&name.span).filter(|_| name.kind == Kind::Field) {
                name.subject = Subject::Field(field);
            }
        }
    }

    fn block_line(&mut self, line: &Nested, scope: &Scope) -> Member {
        match line {
            Nested::Value(value) | Nested::Distinct(value) => self.value(value, scope),
            Nested::Limit(bag, count) => {
                self.value(count, scope);
                self.value(bag, scope)
            }
            Nested::Filter(bag, condition) => {
                let bag = self.value(bag, scope);
                self.value(condition, &scope.within(&bag));
                bag
            }
            Nested::Order(bag, keys) => {
                let bag = self.value(bag, scope);
                for key in keys {
                    self.value(&key.key, &scope.within(&bag));
                }
                bag
            }
            Nested::Cross(bags) => Member::bag(side_by_side(self.values(bags, scope).into_iter())),
            Nested::Foreach(bag, items) => {
                let bag = self.value(bag, scope);
                Member::bag(self.generate(items, &scope.within(&bag)))
            }
        }
    }

    /// Where it is not known which fields an item gives, the result has only those of the others.
    fn generate(&mut self, items: &[Item], scope: &Scope) -> Option<Shape> {
        let mut members = Vec::new();

        for Item { value, is_flattened, schema } in items {
            let mut values = self.values(std::slice::from_ref(value), scope);
            if let (true, [only]) = (is_flattened, &values[..])
                && let Some(fields) = only.flattened()
            {
                values = fields;
            }

            members.extend(match schema {
                Some(declared) => self.declared(declared, values),
                None => values,
            });
        }
        Shape::new(members)
    }

    /// The fields that AS makes of `values`.
    pub fn declared(&mut self, declared: &Declared, values: Vec<Member>) -> Vec<Member> {
        let mut values = values.into_iter();

        let fields = declared.schema.iter().zip(&declared.field_spans);
        let member = |(field, &span): (&Field, &Span)| {
            let text = self.sources.text_of(span);
            let words = tokens(text).filter(|(token, _)| *token == Token::Word).map(|(_, word)| span.part(word));
            self.declared_field(field, values.next(), &mut words.collect::<Vec<_>>().into_iter())
        };
        fields.map(member).collect()
    }

    /// `words` are those of the schema's text, among which the names come in order.
    fn declared_field(&mut self, field: &Field, value: Option<Member>, words: &mut std::vec::IntoIter<Span>) -> Member {
        let origin = field.name.as_ref().and_then(|name| self.take_name(name, words));

        let member = match (field.ty.inner_schema(), value) {
            (Some(inner), _) => {
                // A bag's tuple may have a name, which nothing can use.
                if let Type::Bag(Some(tuple)) = &field.ty {
                    tuple.name.as_ref().and_then(|name| self.take_name(name, words));
                }
                let members: Vec<Member> = inner.iter().map(|field| self.declared_field(field, None, words)).collect();
                Member::of_type(field.ty.clone()).holding(Shape::new(members).as_ref())
            }
            (None, Some(value)) if field.ty.is_untyped() || field.ty.same_kind(&value.field.ty) => value,
            (None, _) => Member::of_type(field.ty.clone()),
        };

        let member = member.named(field.name.as_deref(), origin);
        if let Some(Origin { span, .. }) = origin {
            self.index.add(span, Kind::Field, Some(span), Subject::Field(member.field.clone()));
        }
        member
    }

    /// A name that pig has made up, or that a parameter stands for, is not among the words.
    fn take_name(&self, name: &str, words: &mut std::vec::IntoIter<Span>) -> Option<Origin> {
        let at = words.as_slice().iter().position(|&word| self.sources.text_of(word) == name)?;
        words.nth(at).map(|span| Origin::new(span, Kind::Field))
    }
}
