//! Finds the field that a name or a position stands for.

use anyhow::{Result, bail};

use super::{Named, Planner, Relation};
use crate::expr::{Expr, Op};
use crate::syntax::pig::ast::{ColumnRef, Name};
use crate::syntax::{Diagnostic, Mistakes, Span};
use crate::types::{Field, Lookup, Schema, Type};

/// The fields that an expression can read.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub schema: Option<&'a Schema>,
    /// The name of what has those fields, for messages.
    pub owner: Option<&'a str>,
    pub schema_loss: Option<(Span, &'static str)>,
    /// In a check, that there is no schema may be no mistake.
    pub is_vague: bool,
    /// The aliases of a FOREACH block, which hide fields.
    pub locals: &'a [(String, Named)],
    /// The scope around an operator in a FOREACH block, whose fields it cannot read.
    pub outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub const EMPTY: Scope<'static> =
        Scope { schema: None, owner: None, schema_loss: None, is_vague: false, locals: &[], outer: None };

    pub fn of(relation: &'a Relation) -> Scope<'a> {
        Scope {
            schema: relation.schema.as_ref(),
            owner: relation.name.as_deref(),
            schema_loss: relation.schema_loss,
            is_vague: relation.is_vague,
            ..Scope::EMPTY
        }
    }

    /// The fields of a tuple, or of a bag's tuples.
    pub fn inside(value: &'a Named) -> Scope<'a> {
        Scope { schema: value.ty().inner_schema(), owner: value.name.as_deref(), ..Scope::EMPTY }
    }

    pub fn field(&self, index: usize) -> Field {
        self.schema.and_then(|schema| schema.get(index).cloned()).unwrap_or(Field::unnamed(Type::Bytearray))
    }

    /// The value of a field, as it is read at `span`.
    pub fn value(&self, index: usize, span: Span) -> Named {
        let Field { name, ty } = self.field(index);
        Named { expr: Expr::field(index, ty).at(span), name }
    }

    pub fn lookup(&self, name: &Name) -> Lookup {
        let find = |name: &str| self.schema.map_or(Lookup::Missing, |schema| schema.find(name));
        match name.masked.as_deref().map(find) {
            None | Some(Lookup::Missing) => find(&name.text),
            Some(found) => found,
        }
    }

    /// What an alias of the FOREACH block stands for.
    pub fn local(&self, name: &Name) -> Option<&'a Named> {
        let latest_among = |locals: &'a [(String, Named)]| {
            locals.iter().rev().find(|(local, _)| *local == name.text).map(|(_, value)| value)
        };
        if let Some(own) = latest_among(self.locals) {
            return Some(own);
        }

        // An operator in the block cannot read the row around its bag, and the bag's fields hide the aliases.
        let outer = latest_among(self.outer?.locals)?;
        (!outer.expr.reads_row() && !self.has_field(name)).then_some(outer)
    }

    pub fn has_field(&self, name: &Name) -> bool {
        !matches!(self.lookup(name), Lookup::Missing)
    }

    /// Every value, or the mistakes in all of them. Without a schema, the first says what is wrong with the others.
    pub fn gather<T>(&self, outcomes: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        if self.schema.is_some() || self.is_vague { Mistakes::gather(outcomes) } else { outcomes.into_iter().collect() }
    }

    fn owner(&self) -> String {
        self.owner.map_or("the input".to_owned(), |owner| format!("`{owner}`"))
    }

    fn with_schema_note(&self, error: Diagnostic) -> Diagnostic {
        match self.schema {
            Some(schema) => error.note(format!("{} is {{{schema}}}", self.owner())),
            None => error,
        }
    }
}

impl Planner<'_> {
    pub(super) fn index_of(&self, column: &ColumnRef, scope: &Scope) -> Result<usize> {
        self.find_column(column, scope).inspect_err(|_| self.note_missing_column(column, scope))
    }

    fn find_column(&self, column: &ColumnRef, scope: &Scope) -> Result<usize> {
        match column {
            &ColumnRef::Position(index, span) => match scope.schema {
                Some(schema) if index >= schema.len() => {
                    let message = format!("there is no ${index}: {} has {} fields", scope.owner(), schema.len());
                    bail!(scope.with_schema_note(Diagnostic::new(span, message)).help("positions count from $0"))
                }
                _ => Ok(index),
            },
            ColumnRef::Name(name) => match scope.lookup(name) {
                Lookup::Found(index) => Ok(index),
                Lookup::Missing => bail!(self.missing_field(name, scope)),
                Lookup::Ambiguous(places) => {
                    let message = format!("`{}` could be more than one field of {}", name.text, scope.owner());
                    let choices = places.iter().map(|&at| format!("`{}`", scope.field(at).name.unwrap_or_default()));
                    bail!(Diagnostic::new(name.span, message).help(format!("write {}", Expr::list(choices, " or "))))
                }
            },
        }
    }

    /// The error for a name that is no field, with help for the likeliest cause.
    fn missing_field(&self, name: &Name, scope: &Scope) -> Diagnostic {
        let text = &name.text;
        let error = Diagnostic::new(name.span, format!("there is no field named `{text}` in {}", scope.owner()));
        let error = scope.with_schema_note(error);

        if scope.outer.is_some_and(|outer| outer.local(name).is_some() || outer.has_field(name)) {
            return error.help(format!(
                "an operator in a FOREACH block sees only its bag's fields; FLATTEN the bag beside `{text}`, and use a statement of its own"
            ));
        }
        let Some(schema) = scope.schema else { return self.name_without_schema(name, scope) };

        let holds_it =
            |field: &&Field| field.ty.inner_schema().is_some_and(|inner| !matches!(inner.find(text), Lookup::Missing));
        match schema.iter().find(holds_it).and_then(|field| field.name.as_deref()) {
            Some(holder) if holder != "group" && schema[0].name.as_deref() == Some("group") => error.help(format!(
                "after GROUP, the key is `group`, and `{holder}.{text}` is a bag of each group's values"
            )),
            Some(holder) => error.help(format!("it is inside `{holder}`: write `{holder}.{text}`")),
            None if self.find_relation(name).is_some() => {
                error.help(format!("`{text}` is a relation; to aggregate it, GROUP it first: `g = GROUP {text} ALL;`"))
            }
            None => {
                let short_names = schema.names().filter_map(|full| full.rsplit("::").next());
                let locals = scope.locals.iter().map(|(name, _)| name.as_str());
                error.suggest(text, schema.names().chain(short_names).chain(locals))
            }
        }
    }

    fn name_without_schema(&self, name: &Name, scope: &Scope) -> Diagnostic {
        let message = format!("{} has no schema, so it has no field named `{}`", scope.owner(), name.text);
        let mut error = Diagnostic::new(name.span, message);

        if let Some((span, how)) = scope.schema_loss
            && let Some(place) = self.sources.file_and_line(span)
        {
            error = error.note(format!("at {place}, {how}"));
        }
        error.help("name the fields with AS, or use positions such as $0")
    }

    /// The fields in `first .. last`. Where their number is not known, they are one tuple.
    pub(super) fn range(
        &self,
        first: Option<&ColumnRef>,
        last: Option<&ColumnRef>,
        span: Span,
        scope: &Scope,
    ) -> Result<Vec<Named>> {
        let start = first.map_or(Ok(0), |first| self.index_of(first, scope))?;
        let end = match (last, scope.schema) {
            (Some(last), _) => self.index_of(last, scope)? + 1,
            (None, Some(schema)) => schema.len(),
            (None, None) => {
                return Ok(vec![Named::unnamed(Expr::new(Op::FieldsFrom(start), [], Type::Tuple(None)).at(span))]);
            }
        };

        if end <= start {
            bail!(scope.with_schema_note(Diagnostic::new(span, "this range runs backwards")));
        }
        Ok((start..end).map(|index| scope.value(index, span)).collect())
    }
}
