//! The names in each operator, and those that it gives its result.

use super::expressions::Scope;
use super::shapes::{Member, Relation, Shape};
use super::walker::Walker;
use crate::syntax::Span;
use crate::syntax::pig::ast::{self, Dimensions, Keyed, OperatorKind, SortKey, Through};
use crate::tools::analysis::Kind;

impl Walker<'_> {
    pub fn relation(&mut self, relation: &ast::Relation) -> Relation {
        match relation {
            ast::Relation::Alias(name) => self.named(name),
            ast::Relation::Previous(_) => self.previous.clone(),
            ast::Relation::Operator(operator) => {
                let shape = self.operator(&operator.kind, operator.span);
                Relation { name: None, origin: None, shape, is_checked: self.is_checked() }
            }
        }
    }

    fn operator(&mut self, operator: &OperatorKind, span: Span) -> Option<Shape> {
        let traced = match operator {
            OperatorKind::Foreach { input, nested, items } => {
                let input = self.relation(input);
                let first_name = self.index.occurrences.len();
                let traced = self.foreach(&input, nested, items);

                let shape = self.confirmed(span, traced, input.shape.as_ref());
                self.note_computed_types(first_name, shape.as_ref());
                return shape;
            }
            OperatorKind::Load { using, schema, .. } => {
                let is_by_name = self.format(using.as_ref());
                let shape = schema.as_ref().and_then(|declared| self.loaded(declared, span));
                if is_by_name {
                    let relation = Relation { shape: shape.clone(), ..Relation::default() };
                    self.keep_names_of(&relation, "its loader may look for this name in the data");
                }
                shape
            }
            OperatorKind::Stream { input, through, schema } => {
                self.relation(input);
                if let Through::Defined(name) = through {
                    self.function(&name.text, name.span, Kind::Function);
                }
                schema.as_ref().and_then(|declared| self.loaded(declared, span))
            }
            OperatorKind::Filter(input, value)
            | OperatorKind::Limit(input, value)
            | OperatorKind::Sample(input, value) => {
                let input = self.relation(input);
                self.value_over(&input, value);
                input.shape
            }
            OperatorKind::Distinct(input) => self.relation(input).shape,
            OperatorKind::Order { input, keys, .. } => self.sorted(input, keys).shape,
            OperatorKind::Rank { input, keys, .. } => {
                let input = self.sorted(input, keys);
                input.shape.as_ref().and_then(|shape| Shape::new([input.rank()].into_iter().chain(shape.members())))
            }
            OperatorKind::Group { inputs, .. } => {
                let (inputs, keys) = self.keyed(inputs);
                grouped(keys, inputs.iter().map(Relation::as_bag))
            }
            OperatorKind::Join { inputs, .. } => side_by_side(self.keyed(inputs).0.iter().map(Relation::as_bag)),
            OperatorKind::Cross(inputs) => side_by_side(self.relations(inputs).iter().map(Relation::as_bag)),
            OperatorKind::Union { inputs, by_name } => self.union(inputs, *by_name),
            OperatorKind::Cube(input, lists) => self.cube(input, lists),
            OperatorKind::MapReduce => None,
        };
        self.confirmed(span, traced, None)
    }

    /// The binder has the last word on the result of the operator at `span`, if it has planned that.
    pub fn confirmed(&self, span: Span, traced: Option<Shape>, input: Option<&Shape>) -> Option<Shape> {
        match self.planned.and_then(|planned| planned.schema_at(span)) {
            Some(Some(schema)) => Shape::confirmed(schema, traced.as_ref(), input),
            Some(None) if self.is_checked() => None,
            _ => traced,
        }
    }

    fn loaded(&mut self, declared: &ast::Declared, span: Span) -> Option<Shape> {
        // The data may give a field its type.
        let real = self.planned.and_then(|planned| planned.schema_at(span)).flatten();
        let values = real.into_iter().flat_map(|schema| schema.iter()).map(|field| Member::of_type(field.ty.clone()));
        Shape::new(self.declared(declared, values.collect()))
    }

    fn relations(&mut self, inputs: &[ast::Relation]) -> Vec<Relation> {
        inputs.iter().map(|input| self.relation(input)).collect()
    }

    fn sorted(&mut self, input: &ast::Relation, keys: &[SortKey]) -> Relation {
        let input = self.relation(input);
        keys.iter().for_each(|key| self.value_over(&input, &key.key));
        input
    }

    /// Also returns the keys of the first input.
    fn keyed(&mut self, inputs: &[Keyed]) -> (Vec<Relation>, Vec<Member>) {
        let mut relations = Vec::new();
        let mut first_keys = None;

        for Keyed { input, keys, .. } in inputs {
            let relation = self.relation(input);
            let keys = self.values(keys, &Scope::of(relation.shape.clone()));

            first_keys.get_or_insert(keys);
            relations.push(relation);
        }
        (relations, first_keys.unwrap_or_default())
    }

    fn union(&mut self, inputs: &[ast::Relation], by_name: bool) -> Option<Shape> {
        let inputs = self.relations(inputs);
        if !by_name {
            return inputs.into_iter().next()?.shape;
        }

        let mut members: Vec<Member> = Vec::new();
        for input in &inputs {
            self.keep_names_of(input, "UNION ONSCHEMA matches fields by this name");

            for member in input.shape.iter().flat_map(Shape::members) {
                if members.iter().all(|known| known.field.name != member.field.name) {
                    members.push(member);
                }
            }
        }
        Shape::new(members)
    }

    fn cube(&mut self, input: &ast::Relation, lists: &[Dimensions]) -> Option<Shape> {
        let input = self.relation(input).shape;
        let scope = Scope::of(input.clone());
        let dimensions: Vec<Member> = lists.iter().flat_map(|list| self.values(&list.columns, &scope)).collect();

        let input = input?;
        let others = input.members().filter(|member| dimensions.iter().all(|own| own.field.name != member.field.name));
        let copies = Shape::new(dimensions.iter().cloned().chain(others));
        grouped(dimensions, [Member::bag(copies).named(Some("cube"), None)].into_iter())
    }
}

fn grouped(mut keys: Vec<Member>, bags: impl Iterator<Item = Member>) -> Option<Shape> {
    let key = match keys.len() {
        0 => Member::unknown(),
        1 => keys.remove(0),
        _ => Member::tuple(Shape::new(keys)),
    };
    Shape::new([key.named(Some("group"), None)].into_iter().chain(bags))
}

/// The fields of all the bags, as JOIN and CROSS give them.
pub fn side_by_side(bags: impl Iterator<Item = Member>) -> Option<Shape> {
    let fields: Option<Vec<Vec<Member>>> = bags.map(|bag| bag.flattened()).collect();
    Shape::new(fields?.into_iter().flatten())
}
