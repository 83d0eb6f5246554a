//! The plan of the `chart` command: which fields are drawn, as what, and the rows that the drawing needs.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::summary::Aggregates;
use super::typing::cast_to;
use super::{Named, Planner, Relation};
use crate::expr::{Expr, SortKey};
use crate::logical::Operator;
use crate::syntax::pig::ast::ColumnRef;
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Its rows are a label and a double.
    Bars,
    /// Its rows are two doubles.
    Line,
    /// Its rows are one double.
    Histogram,
}

pub struct Chart {
    pub kind: Kind,
    /// A datetime that is drawn along an axis is there as its milliseconds.
    pub rows: Relation,
    /// The field that the chart runs along.
    pub along: Field,
    /// The field whose size is drawn. Without one, it is the number of rows.
    pub measured: Option<Field>,
}

/// Whether the type's values have distances between them.
fn is_scale(ty: &Type) -> bool {
    ty.is_numeric() || *ty == Type::DateTime
}

/// The places of the fields to draw when none is named: the first, and the last number after it.
fn usual_fields(input: &Relation, span: Span) -> Result<Vec<usize>> {
    let Some(schema) = &input.schema else {
        let error = Diagnostic::new(span, "this relation has no schema, so it is not known which fields to draw");
        bail!(error.help("give their positions, as in `chart rows $0 $1`"));
    };

    let last_that = |test: fn(&Type) -> bool| (1..schema.len()).rfind(|&at| test(&schema[at].ty));
    let measured = last_that(Type::is_numeric).or_else(|| last_that(Type::is_untyped));
    Ok(std::iter::once(0).chain(measured).collect())
}

impl Planner<'_> {
    /// `written` are no more than two fields. Without a `kind`, their types choose one.
    pub fn chart(&mut self, input: &Relation, written: &[ColumnRef], kind: Option<Kind>, span: Span) -> Result<Chart> {
        let scope = Scope::of(input);
        let mut places = scope.gather(written.iter().map(|column| self.index_of(column, &scope)))?;
        if places.is_empty() {
            places = usual_fields(input, span)?;
            if kind == Some(Kind::Histogram) {
                places.drain(..places.len() - 1);
            }
        }

        let field = |(number, at): (usize, usize)| {
            let value = scope.value(at, written.get(number).map_or(span, ColumnRef::span));
            Named { name: value.name.or_else(|| Some(format!("${at}"))), ..value }
        };
        let fields: Vec<Named> = places.into_iter().enumerate().map(field).collect();
        let (along, measured) = (&fields[0], fields.get(1));

        let kind = kind.unwrap_or(match measured {
            _ if !is_scale(along.ty()) => Kind::Bars,
            Some(_) => Kind::Line,
            None => Kind::Histogram,
        });
        let rows = self.rows_to_draw(input, kind, along, measured, span)?;
        Ok(Chart { kind, rows, along: along.field(), measured: measured.map(Named::field) })
    }

    fn rows_to_draw(
        &mut self,
        input: &Relation,
        kind: Kind,
        along: &Named,
        measured: Option<&Named>,
        span: Span,
    ) -> Result<Relation> {
        let values = match (kind, measured) {
            (Kind::Bars, Some(measured)) => vec![along.clone(), number(measured)?],
            (Kind::Line, Some(measured)) => vec![self.on_scale(along)?, number(measured)?],
            (Kind::Histogram, None) => vec![self.on_scale(along)?],
            (Kind::Bars, None) => return self.commonest(input, along, span),
            (Kind::Line, None) => {
                let error = Diagnostic::new(span, "a line needs two fields");
                bail!(error.help("name the one that runs across and then a number, as in `chart sales day total`"))
            }
            (Kind::Histogram, Some(second)) => bail!(Diagnostic::new(second.expr.span, "a histogram takes one field")),
        };
        Ok(self.project(input, values, span))
    }

    fn on_scale(&mut self, value: &Named) -> Result<Named> {
        if *value.ty() != Type::DateTime {
            return number(value);
        }
        number(&self.builtin_call("ToMilliSeconds", vec![value.clone()], value.expr.span)?)
    }

    /// Each value with its number of rows, the commonest first.
    fn commonest(&mut self, input: &Relation, value: &Named, span: Span) -> Result<Relation> {
        let mut aggregates = Aggregates::default();
        aggregates.add("COUNT_STAR", Vec::new(), &Expr::null())?;
        let counted = self.aggregate(input, vec![value.expr.clone()], aggregates, span);

        // Untyped labels only break ties, which is no reason to warn of their order.
        let [label, count] = [0, 1].map(|at| Scope::of(&counted).value(at, span));
        let label = if label.ty().is_untyped() { cast_to(label, &Type::Chararray) } else { label };
        let bars = self.project(&counted, vec![label, number(&count)?], span);

        let key =
            |at: usize, is_descending: bool| SortKey { value: Scope::of(&bars).value(at, span).expr, is_descending };
        Ok(self.same_fields(Operator::Order(vec![key(1, true), key(0, false)]), &bars, span))
    }
}

fn number(value: &Named) -> Result<Named> {
    if !value.ty().is_numeric() && !value.ty().is_untyped() {
        let name = value.name.as_deref().unwrap_or_default();
        let message = format!("the chart needs a number here, and `{name}` is {}", value.ty().described());
        bail!(Diagnostic::new(value.expr.span, message).help("name another field, or cast this one in a FOREACH"));
    }
    Ok(cast_to(value.clone(), &Type::Double))
}
