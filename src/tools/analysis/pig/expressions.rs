//! The names in an expression.

use super::shapes::{Member, Origin, Relation, Shape};
use super::walker::Walker;
use crate::syntax::pig::ast::{ColumnRef, Expr, ExprKind, Name};
use crate::tools::analysis::completion::CURSOR;
use crate::tools::analysis::index::{Kind, Subject};
use crate::types::{Field, Lookup, Type};

/// An alias in a FOREACH block.
pub struct Local {
    pub name: String,
    pub origin: Origin,
    pub value: Member,
}

/// What an expression can read.
pub struct Scope<'a> {
    shape: Option<Shape>,
    /// These hide fields.
    pub locals: Vec<Local>,
    /// For an operator in a block, the block's aliases, which its bag's fields hide.
    outer_locals: &'a [Local],
}

impl Scope<'_> {
    pub fn of(shape: Option<Shape>) -> Scope<'static> {
        Scope { shape, locals: Vec::new(), outer_locals: &[] }
    }

    /// What an operator in the block sees.
    pub fn within(&self, bag: &Member) -> Scope<'_> {
        Scope { shape: bag.inside(), locals: Vec::new(), outer_locals: &self.locals }
    }

    fn has_field(&self, name: &Name) -> bool {
        self.shape.as_ref().is_some_and(|shape| !matches!(shape.find(name), Lookup::Missing))
    }

    fn local(&self, name: &Name) -> Option<&Local> {
        let is_it = |local: &&Local| local.name == name.text;
        let outer = || self.outer_locals.iter().rfind(is_it).filter(|_| !self.has_field(name));
        self.locals.iter().rfind(is_it).or_else(outer)
    }
}

impl Walker<'_> {
    pub fn value_over(&mut self, input: &Relation, written: &Expr) {
        self.value(written, &Scope::of(input.shape.clone()));
    }

    /// `*` and a range give several.
    pub fn values(&mut self, written: &[Expr], scope: &Scope) -> Vec<Member> {
        let mut values = Vec::new();
        for expr in written {
            match &expr.kind {
                ExprKind::Range(first, last) => values.extend(self.range(first.as_ref(), last.as_ref(), scope)),
                _ => values.push(self.value(expr, scope)),
            }
        }
        values
    }

    pub fn value(&mut self, written: &Expr, scope: &Scope) -> Member {
        let operands: Vec<&Expr> = match &written.kind {
            ExprKind::Column(column) => return self.column(column, scope),
            ExprKind::Project(holder, columns) => return self.projection(holder, columns, scope),
            ExprKind::Cast(ty, operand) => return self.value(operand, scope).retyped(ty.clone()),
            ExprKind::Constant(value) => return Member::of_type(value.ty()),
            ExprKind::Tuple(members) => return Member::tuple(Shape::new(self.values(members, scope))),
            ExprKind::Range(first, last) => {
                self.range(first.as_ref(), last.as_ref(), scope);
                Vec::new()
            }
            ExprKind::Call(name, arguments) => {
                self.function(&name.text, name.span, Kind::Function);
                arguments.iter().collect()
            }
            ExprKind::Lookup(only, _) | ExprKind::Negate(only) | ExprKind::Not(only) | ExprKind::IsNull(only) => {
                vec![only]
            }
            ExprKind::Arithmetic(_, both) | ExprKind::Compare(_, both) | ExprKind::Matches(both) => {
                both.iter().collect()
            }
            ExprKind::And(all) | ExprKind::Or(all) | ExprKind::Bag(all) | ExprKind::Map(all) => all.iter().collect(),
            ExprKind::In(value, choices) => [&**value].into_iter().chain(choices).collect(),
            ExprKind::Case { subject, branches, otherwise } => {
                let branches = branches.iter().flat_map(|(test, value)| [test, value]);
                subject.as_deref().into_iter().chain(branches).chain(otherwise.as_deref()).collect()
            }
        };

        for operand in operands {
            self.value(operand, scope);
        }
        Member::unknown()
    }

    fn range(&mut self, first: Option<&ColumnRef>, last: Option<&ColumnRef>, scope: &Scope) -> Vec<Member> {
        let shape = scope.shape.as_ref();
        let start = first.map_or(Some(0), |first| self.field(first, shape));
        let last = last.map_or(Some(usize::MAX), |last| self.field(last, shape));

        let (Some(shape), Some(start), Some(last)) = (shape, start, last) else { return Vec::new() };
        (start..shape.schema.len()).take_while(|&at| at <= last).map(|at| shape.member(at)).collect()
    }

    fn column(&mut self, column: &ColumnRef, scope: &Scope) -> Member {
        if let ColumnRef::Name(name) = column {
            if name.text == CURSOR {
                let locals = scope.locals.iter().rev();
                self.in_sight.extend(locals.map(|own| own.value.clone().named(Some(&own.name), Some(own.origin))));
            }
            if let Some(local) = scope.local(name) {
                self.note_local(name, local);
                return local.value.clone();
            }
        }
        self.member(column, scope.shape.as_ref())
    }

    pub fn note_local(&mut self, name: &Name, local: &Local) {
        let subject = Subject::Field(Field::named(&local.name, local.value.field.ty.clone()));
        self.note_use(name, [Some(local.origin)].into_iter(), &subject);
    }

    /// `holder.field`, or `holder.(a, b)`.
    fn projection(&mut self, holder: &Expr, columns: &[ColumnRef], scope: &Scope) -> Member {
        let holder = match &holder.kind {
            ExprKind::Column(ColumnRef::Name(name)) if self.is_scalar(name, scope) => {
                // A relation that is not known may have a field of this name, which would come first.
                if scope.shape.is_none() && !self.is_checked() {
                    self.index.add(name.span, Kind::Alias, None, Subject::Unknown);
                }
                Member::tuple(self.named(name).shape)
            }
            _ => self.value(holder, scope),
        };

        let inside = holder.inside();
        let mut members: Vec<Member> = columns.iter().map(|column| self.member(column, inside.as_ref())).collect();
        match holder.field.ty {
            Type::Bag(_) => Member::bag(Shape::new(members)),
            _ if members.len() == 1 => members.remove(0),
            _ => Member::tuple(Shape::new(members)),
        }
    }

    fn is_scalar(&self, name: &Name, scope: &Scope) -> bool {
        scope.local(name).is_none() && !scope.has_field(name) && self.aliases.contains_key(name.alias())
    }

    fn member(&mut self, column: &ColumnRef, shape: Option<&Shape>) -> Member {
        let found = self.field(column, shape).zip(shape);
        found.map_or_else(Member::unknown, |(at, shape)| shape.member(at))
    }

    /// Notes a use of a field, and returns its position.
    fn field(&mut self, column: &ColumnRef, shape: Option<&Shape>) -> Option<usize> {
        let name = match column {
            ColumnRef::Name(name) => name,
            &ColumnRef::Position(at, span) => {
                let field = shape?.schema.get(at)?;
                if self.sources.text_of(span) == format!("${at}") {
                    self.index.add(span, Kind::Field, None, Subject::Field(field.clone()));
                }
                return Some(at);
            }
        };

        if name.text == CURSOR {
            self.in_sight.extend(shape.into_iter().flat_map(Shape::members));
        }
        let Some((shape, Lookup::Found(at))) = shape.map(|shape| (shape, shape.find(name))) else {
            self.note_use(name, std::iter::repeat(None), &Subject::Unknown);
            return None;
        };

        let member = shape.member(at);
        self.note_use(name, member.origins(), &Subject::Field(member.field.clone()));
        Some(at)
    }

    /// For a word that need not be a name at all.
    pub fn note_if_field(&mut self, shape: Option<Shape>, word: &Name) {
        if shape.as_ref().is_some_and(|shape| !matches!(shape.find(word), Lookup::Missing)) {
            self.field(&ColumnRef::Name(word.clone()), shape.as_ref());
        }
    }
}
