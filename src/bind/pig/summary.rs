//! The plan of the `summary` command: one pass over a relation, with a few aggregates for each field.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::cast_to;
use super::{Named, Planner, Relation};
use crate::bind::native_call;
use crate::expr::{Expr, Function, Op};
use crate::functions::distinct_count;
use crate::logical::{AggregateInput, Operator};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type};

pub struct Summary {
    /// It has one row, which starts with the number of rows. For an empty input it has none.
    pub totals: Relation,
    pub fields: Vec<FieldTotals>,
}

/// Where a field's figures are in the row of totals. Not every type has each of them.
pub struct FieldTotals {
    pub field: Field,
    /// The number of values that are not null.
    pub present: usize,
    pub distinct: Option<usize>,
    pub least: Option<usize>,
    pub greatest: Option<usize>,
    pub mean: Option<usize>,
}

/// The aggregates of a node that has no GROUP before it.
#[derive(Default)]
pub(super) struct Aggregates(pub Vec<(Function, Expr)>);

impl Aggregates {
    /// Adds an aggregate of one value for each row, and returns its place.
    pub fn add(&mut self, name: &str, options: Vec<String>, value: &Expr) -> Result<usize> {
        let bag = Expr::null_of(Type::bag_of(Some([Field::unnamed(value.ty.clone())].into())));
        let Op::Aggregate(function, of_tuple) = native_call(name, options, vec![bag])?.op else {
            unreachable!("{name} is an aggregate");
        };

        let of_row = of_tuple.over(&|_| Some(value.clone())).expect("an aggregate reads a tuple's first field");
        self.0.push((function, of_row));
        Ok(self.0.len() - 1)
    }

    fn add_field(&mut self, value: Named, kept_hashes: usize) -> Result<FieldTotals> {
        let field = value.field();
        let present = self.add("COUNT", Vec::new(), &value.expr)?;
        let mut totals = FieldTotals { field, present, distinct: None, least: None, greatest: None, mean: None };
        if value.ty().is_complex() {
            return Ok(totals);
        }

        let converted = |ty: Type| cast_to(value.clone(), &ty).expr;
        let is_ordered = value.ty().is_numeric() || *value.ty() == Type::DateTime;
        let ordered = if is_ordered { value.expr.clone() } else { converted(Type::Chararray) };
        totals.least = Some(self.add("MIN", Vec::new(), &ordered)?);
        totals.greatest = Some(self.add("MAX", Vec::new(), &ordered)?);

        let hashed = match value.ty() {
            Type::Int | Type::Long | Type::Float | Type::Double => value.expr.clone(),
            Type::DateTime => native_call("ToMilliSeconds", Vec::new(), vec![value.expr.clone()])?,
            _ => converted(Type::Chararray),
        };
        totals.distinct = Some(self.add(distinct_count::NAME, vec![kept_hashes.to_string()], &hashed)?);

        // A sum of longs, such as ids or times, could wrap.
        if value.ty().is_numeric() {
            totals.mean = Some(self.add("AVG", Vec::new(), &converted(Type::Double))?);
        }
        Ok(totals)
    }
}

impl Planner<'_> {
    /// A count of distinct values is exact if it is below `kept_hashes`.
    pub fn summary(&mut self, input: &Relation, kept_hashes: usize, span: Span) -> Result<Summary> {
        let Some(width) = input.width() else {
            let error = Diagnostic::new(span, "this relation has no schema, so its fields are not known");
            bail!(error.help("name them with AS, or LOAD the file `USING AutoStorage()`"));
        };

        let mut aggregates = Aggregates::default();
        aggregates.add("COUNT_STAR", Vec::new(), &Expr::null())?;
        let values = (0..width).map(|at| Scope::of(input).value(at, span));
        let fields = values.map(|value| aggregates.add_field(value, kept_hashes)).collect::<Result<_>>()?;

        Ok(Summary { totals: self.aggregate(input, Vec::new(), aggregates, span), fields })
    }

    /// A row for each key, with the aggregates after it.
    pub(super) fn aggregate(
        &mut self,
        input: &Relation,
        keys: Vec<Expr>,
        aggregates: Aggregates,
        span: Span,
    ) -> Relation {
        let inputs = vec![AggregateInput { aggregates: aggregates.0, ..AggregateInput::by(keys, None) }];
        let operator = Operator::Aggregate { inputs, is_sorted: false };

        let schema = self.plan.schema_of(&operator, &[input.node]);
        self.derive(operator, &[input], schema, span)
    }
}
