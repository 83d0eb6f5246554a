//! Finds the binder for each operator, and has those of the simple ones.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::cast_to;
use super::{Named, Planner, Relation};
use crate::expr::{Expr, Item, Shape};
use crate::logical::Operator;
use crate::syntax::pig::ast::{self, Comparison, OperatorKind};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type, Value};

pub const MAX_PARALLEL: usize = 10_000;

impl Planner<'_> {
    pub(super) fn operator(&mut self, operator: &ast::Operator) -> Result<Relation> {
        let span = operator.span;
        let parts = operator.parallel.filter(|&parts| parts > 0);
        if parts > Some(MAX_PARALLEL) {
            bail!("PARALLEL may be at most {MAX_PARALLEL}");
        }

        let relation = match &operator.kind {
            OperatorKind::Load { location, using, schema } if self.assumptions.is_some() => {
                self.surveyed_load(location, using.as_ref(), schema.as_ref(), span)?
            }
            OperatorKind::Load { location, using, schema } => {
                self.load(location, using.as_ref(), schema.as_ref(), span)?
            }
            OperatorKind::Filter(input, condition) => {
                let input = self.relation(input)?;
                let condition = self.condition(condition, &Scope::of(&input))?;
                self.filter(&input, condition, span)
            }
            OperatorKind::Foreach { input, nested, items } => {
                let input = self.relation(input)?;
                self.foreach(&input, nested, items, span)?
            }
            OperatorKind::Group { inputs, hint } => self.group(inputs, hint.as_ref(), parts, span)?,
            OperatorKind::Join { inputs, keeps_unmatched, hint } => {
                self.join(inputs, *keeps_unmatched, hint.as_ref(), parts, span)?
            }
            OperatorKind::Cross(inputs) => self.cross(inputs, span)?.reduced(parts),
            OperatorKind::Cube(input, dimensions) => self.cube(input, dimensions, span)?.reduced(parts),
            OperatorKind::Union { inputs, by_name } => self.union(inputs, *by_name, span)?,
            OperatorKind::Order { using: Some(using), .. } => {
                let error = Diagnostic::new(using.span, "ORDER cannot use a comparison function");
                bail!(error.help("order by an expression, such as `LOWER(name)`"))
            }
            OperatorKind::Order { input, keys, .. } => self.order(input, keys, parts, span)?,
            OperatorKind::Rank { input, keys, is_dense } => self.rank(input, keys, *is_dense, parts, span)?,
            OperatorKind::Distinct(input) => self.distinct(input, span)?.reduced(parts),
            OperatorKind::Limit(input, count) => self.limit(input, count, span)?,
            OperatorKind::Sample(input, share) => self.sample(input, share, span)?,
            OperatorKind::Stream { input, through, schema } => self.stream(input, through, schema.as_ref(), span)?,
            OperatorKind::MapReduce => {
                let error = Diagnostic::new(span, "MAPREDUCE and NATIVE run a jar on Hadoop, and so need Hadoop");
                bail!(error.help("STORE the input, run the jar with `sh hadoop jar …`, and LOAD its output"))
            }
        };
        Ok(Relation { name: None, ..relation })
    }

    /// A number that is the same for all rows: a constant, or an expression of scalars. `what` names it in an error.
    fn fixed_number(&mut self, written: &ast::Expr, what: &str, scope: &Scope) -> Result<Named> {
        let number = self.expression(written, scope)?;

        if number.expr.reads_row() && !self.is_vague_within(written.span) {
            let error = Diagnostic::new(written.span, format!("{what} cannot depend on a field of the rows"));
            bail!(error.help("use a constant, or a field of a relation that has one row, as in `total.n / 10`"));
        }
        if !number.ty().is_numeric() && *number.ty() != Type::Bytearray {
            let message = format!("{what} must be a number, and this is {}", number.ty().described());
            bail!(Diagnostic::new(written.span, message));
        }
        Ok(number)
    }

    pub(super) fn limit_count(&mut self, written: &ast::Expr, scope: &Scope) -> Result<Expr> {
        let count = self.fixed_number(written, "a LIMIT", scope)?;

        let is_negative = count.expr.as_constant().is_some_and(|count| *count < Value::Int(0));
        if is_negative || !matches!(count.ty(), Type::Int | Type::Long | Type::Bytearray) {
            bail!(Diagnostic::new(written.span, "a LIMIT must be a whole number, and not negative"));
        }
        Ok(cast_to(count, &Type::Long).expr)
    }

    fn limit(&mut self, input: &ast::Relation, count: &ast::Expr, span: Span) -> Result<Relation> {
        let input = self.relation(input)?;
        let count = self.limit_count(count, &Scope::of(&input))?;
        let is_one = count.as_constant() == Some(&Value::Long(1));

        let mut limited = self.same_fields(Operator::Limit(count), &input, span).reduced(Some(1));
        limited.has_one_row_at_most |= is_one;
        Ok(limited)
    }

    fn sample(&mut self, input: &ast::Relation, share: &ast::Expr, span: Span) -> Result<Relation> {
        let input = self.relation(input)?;
        let share = self.fixed_number(share, "a SAMPLE's size", &Scope::of(&input))?;

        let random = self.builtin_call("RANDOM", Vec::new(), span)?;
        let is_drawn = Expr::compare(random.expr, Comparison::Less, cast_to(share, &Type::Double).expr);
        Ok(self.filter(&input, is_drawn, span))
    }

    fn distinct(&mut self, input: &ast::Relation, span: Span) -> Result<Relation> {
        let input = self.relation(input)?;
        if let Some(schema) = &input.schema {
            return Ok(self.same_fields(Operator::distinct(Expr::fields_of(schema)), &input, span));
        }

        // Rows of any widths are compared as tuples, which are then taken apart again.
        let one_tuple = Some([Field::unnamed(Type::Tuple(None))].into());
        let tuples = self.derive(Operator::distinct(vec![Expr::whole_row()]), &[&input], one_tuple, span);
        let flatten = Item { value: Expr::field(0, Type::Tuple(None)), shape: Shape::Fields(None) };
        let rows = self.derive(Operator::Foreach(vec![flatten]), &[&tuples], None, span);

        Ok(Relation { schema_loss: input.schema_loss, ..rows })
    }
}
