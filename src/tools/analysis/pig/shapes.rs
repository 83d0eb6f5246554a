//! Schemas that remember where each of their names was given.
//!
//! The binder says which fields a relation has. This adds that in `pets::owner`, `pets` is the alias of line 1 and
//! `owner` is from the AS there. Where the binder could not plan a statement, a shape still has the names that it shows.

use std::rc::Rc;

use crate::syntax::Span;
use crate::syntax::pig::ast::Name;
use crate::tools::analysis::Kind;
use crate::types::{Field, Lookup, Schema, Type};

/// At all depths. Each JOIN may double a shape, and where nothing is planned, the binder's limit does not stop that.
const MOST_FIELDS: usize = 20_000;

/// What RANK puts before its input's alias, to name its field.
const RANK_PREFIX: &str = "rank_";

/// The definition that one part of a field's name comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub span: Span,
    pub kind: Kind,
    /// What the part has before the definition's own name.
    pub prefix: &'static str,
}

impl Origin {
    pub fn new(span: Span, kind: Kind) -> Origin {
        Origin { span, kind, prefix: "" }
    }
}

#[derive(Clone, Default)]
pub struct Relation {
    /// The alias that it was first given, after which GROUP and JOIN name their fields.
    pub name: Option<Rc<str>>,
    pub origin: Option<Origin>,
    pub shape: Option<Shape>,
    /// The schema is the binder's, and rests on no guess.
    pub is_checked: bool,
}

#[derive(Clone)]
pub struct Shape {
    pub schema: Schema,
    /// One for each field, or none at all.
    lineages: Rc<[Lineage]>,
}

/// A field, or the value of an expression. A type that is not known is `Type::Null`.
#[derive(Clone)]
pub struct Member {
    pub field: Field,
    lineage: Lineage,
}

#[derive(Clone, Default)]
struct Lineage {
    /// For the parts of the name, from the last one back, as far as they are known.
    origins: Vec<Option<Origin>>,
    /// Those of the fields of a tuple or a bag.
    inner: Option<Rc<[Lineage]>>,
    inner_field_count: usize,
}

impl Relation {
    /// As GROUP gives it.
    pub fn as_bag(&self) -> Member {
        Member::bag(self.shape.clone()).named(self.name.as_deref(), self.origin)
    }

    /// The field that RANK adds.
    pub fn rank(&self) -> Member {
        let name = self.name.as_ref().map(|name| format!("{RANK_PREFIX}{name}"));
        let origin = self.origin.map(|origin| Origin { prefix: RANK_PREFIX, ..origin });
        Member::of_type(Type::Long).named(name.as_deref(), origin)
    }
}

impl Shape {
    /// `None` for one that is too large.
    pub fn new(members: impl IntoIterator<Item = Member>) -> Option<Shape> {
        let (fields, lineages): (Vec<Field>, Vec<Lineage>) =
            members.into_iter().map(|member| (member.field, member.lineage)).unzip();

        let shape = Shape { schema: fields.into_iter().collect(), lineages: lineages.into() };
        (shape.field_count() <= MOST_FIELDS).then_some(shape)
    }

    /// For names that are from outside the script.
    pub fn untraced(schema: Schema) -> Shape {
        Shape { schema, lineages: Rc::default() }
    }

    /// The binder's schema, with the origins that have been `traced`. A name that has none is sought in `input`, since
    /// a function may pass on the fields of its argument.
    pub fn confirmed(schema: &Schema, traced: Option<&Shape>, input: Option<&Shape>) -> Option<Shape> {
        if let Some(same) = traced.filter(|traced| std::ptr::eq::<[Field]>(&*traced.schema, &**schema)) {
            return Some(same.clone());
        }

        let in_step = traced.filter(|traced| traced.schema.len() == schema.len());
        let member = |(at, field): (usize, &Field)| {
            let placed = in_step.map(|traced| traced.member(at));
            let found = placed.filter(|own| own.field.name.is_none() || last_part(&own.field) == last_part(field));

            let mut lineage = found.map(|own| own.lineage).unwrap_or_default();
            if let Some(name) = field.name.as_deref().filter(|_| lineage.origins.is_empty()) {
                let namesake = [traced, input].into_iter().flatten().find_map(|shape| shape.search(name));
                lineage.origins = namesake.map(|own| own.lineage.origins).unwrap_or_default();
            }

            let member = Member { field: field.clone(), lineage };
            match field.ty.inner_schema() {
                Some(inner) if member.lineage.inner.is_none() && input.is_some() => {
                    let inner = Shape::confirmed(inner, None, input);
                    member.holding(inner.as_ref())
                }
                _ => member,
            }
        };
        Shape::new(schema.iter().enumerate().map(member))
    }

    /// The first field at any depth whose name is `name`, or is what follows one of its `::`.
    fn search(&self, name: &str) -> Option<Member> {
        let is_it = |own: &str| name.strip_suffix(own).is_some_and(|start| start.is_empty() || start.ends_with("::"));

        let holders = (0..self.schema.len()).filter(|&at| self.schema[at].ty.inner_schema().is_some());
        let within = holders.filter_map(|at| self.member(at).inside()).find_map(|inner| inner.search(name));
        within.or_else(|| {
            let at = self.schema.iter().position(|field| field.name.as_deref().is_some_and(is_it))?;
            Some(self.member(at))
        })
    }

    fn field_count(&self) -> usize {
        self.schema.len() + self.lineages.iter().map(|lineage| lineage.inner_field_count).sum::<usize>()
    }

    pub fn member(&self, at: usize) -> Member {
        Member { field: self.schema[at].clone(), lineage: self.lineages.get(at).cloned().unwrap_or_default() }
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        (0..self.schema.len()).map(|at| self.member(at))
    }

    /// In a macro, a name is first taken for one that holds the macro's own aliases.
    pub fn find(&self, name: &Name) -> Lookup {
        match name.masked.as_deref().map(|masked| self.schema.find(masked)) {
            None | Some(Lookup::Missing) => self.schema.find(&name.text),
            Some(found) => found,
        }
    }

    /// Those of all the names in it, at every depth.
    pub fn origins(&self) -> Vec<Origin> {
        let mut origins = Vec::new();
        let mut open: Vec<&Lineage> = self.lineages.iter().collect();

        while let Some(lineage) = open.pop() {
            origins.extend(lineage.origins.iter().flatten());
            open.extend(lineage.inner.iter().flat_map(|inner| inner.iter()));
        }
        origins
    }
}

fn last_part(field: &Field) -> Option<&str> {
    field.name.as_deref()?.rsplit("::").next()
}

impl Member {
    pub fn of_type(ty: Type) -> Member {
        Member { field: Field::unnamed(ty), lineage: Lineage::default() }
    }

    pub fn unknown() -> Member {
        Member::of_type(Type::Null)
    }

    pub fn bag(rows: Option<Shape>) -> Member {
        Member::of_type(Type::bag_of(rows.as_ref().map(|rows| rows.schema.clone()))).holding(rows.as_ref())
    }

    pub fn tuple(fields: Option<Shape>) -> Member {
        Member::of_type(Type::Tuple(fields.as_ref().map(|fields| fields.schema.clone()))).holding(fields.as_ref())
    }

    /// The member with the origins of `inner` for the fields within it.
    pub fn holding(mut self, inner: Option<&Shape>) -> Member {
        self.lineage.inner = inner.map(|inner| inner.lineages.clone());
        self.lineage.inner_field_count = inner.map_or(0, Shape::field_count);
        self
    }

    pub fn named(mut self, name: Option<&str>, origin: Option<Origin>) -> Member {
        self.field.name = name.map(str::to_owned);
        self.lineage.origins = name.map_or(Vec::new(), |_| vec![origin]);
        self
    }

    pub fn retyped(mut self, ty: Type) -> Member {
        self.field.ty = ty;
        self
    }

    /// For the parts of its name, from the last one back.
    pub fn origins(&self) -> impl Iterator<Item = Option<Origin>> {
        self.lineage.origins.iter().copied().chain(std::iter::repeat(None))
    }

    /// The fields of a tuple, or of a bag's tuples.
    pub fn inside(&self) -> Option<Shape> {
        let schema = self.field.ty.inner_schema()?.clone();
        Some(Shape { schema, lineages: self.lineage.inner.clone().unwrap_or_default() })
    }

    /// The fields within it, each after its name and `::`, as JOIN and FLATTEN give them.
    pub fn flattened(&self) -> Option<Vec<Member>> {
        let prefixed = |mut member: Member| {
            if let Some(name) = &member.field.name {
                member.lineage.origins.resize(name.split("::").count(), None);
                member.lineage.origins.extend(&self.lineage.origins);
            }
            Member { field: member.field.prefixed(self.field.name.as_deref()), ..member }
        };
        Some(self.inside()?.members().map(prefixed).collect())
    }
}
