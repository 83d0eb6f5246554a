//! Turns the condition on a LOAD's rows into a predicate for its loader, once the scalars in it are known.

use crate::exec::context::Context;
use crate::expr::{Evaluator, Expr, Op};
use crate::locking::lock;
use crate::storage::{Operand, Predicate, Test};
use crate::syntax::pig::ast::Comparison;
use crate::types::Value;

/// A predicate that holds wherever `condition` is true.
pub fn predicate_of(condition: &Expr, context: &Context) -> Predicate {
    // The evaluator's warnings are dropped with it, since the plan computes the same expressions again.
    Translator { context, evaluator: context.evaluator() }.where_it_is(true, condition)
}

struct Translator<'a> {
    context: &'a Context<'a>,
    evaluator: Evaluator<'a>,
}

impl Translator<'_> {
    /// A predicate that holds wherever `condition` has the value `truth`.
    fn where_it_is(&mut self, truth: bool, condition: &Expr) -> Predicate {
        match (&condition.op, &condition.args[..]) {
            (Op::And | Op::Or, terms) => {
                let terms = terms.iter().map(|term| self.where_it_is(truth, term)).collect();
                let needs_all = (condition.op == Op::And) == truth;
                if needs_all { Predicate::and(terms) } else { Predicate::or(terms) }
            }
            (Op::Not, [inner]) => self.where_it_is(!truth, inner),
            (&Op::Compare(comparison), [left, right]) => {
                let comparison = if truth { comparison } else { comparison.opposite() };
                let as_written = self.comparison(left, comparison, right);
                as_written.or_else(|| self.comparison(right, mirrored(comparison), left)).unwrap_or_default()
            }
            (Op::IsAmong(constants, _), [value]) if truth && let Some(operand) = operand(value) => {
                let mut choices: Vec<Value> = constants.iter().map(|constant| constant.0.clone()).collect();
                choices.sort();
                Predicate::Test(operand, Test::Among(choices))
            }
            _ => Predicate::Always,
        }
    }

    /// `None` unless `left` is a field and `right` a constant.
    fn comparison(&mut self, left: &Expr, comparison: Comparison, right: &Expr) -> Option<Predicate> {
        let operand = operand(left)?;

        Some(match self.constant(right)? {
            Value::Null => Predicate::Never,
            constant => Predicate::Test(operand, Test::Compare(comparison, constant)),
        })
    }

    /// The value that an expression has in every row, if that can be known now. A failure is left to the plan.
    fn constant(&mut self, expr: &Expr) -> Option<Value> {
        let mut is_known = !expr.reads_row() && !expr.is_volatile();
        expr.walk(&mut |inner| {
            is_known &= match inner.op {
                Op::Scalar(node) => lock(&self.context.scalars).contains_key(&node),
                _ => !inner.function().is_some_and(|function| function.is_foreign),
            };
        });

        if is_known { self.evaluator.evaluate_once(expr).ok() } else { None }
    }
}

fn operand(expr: &Expr) -> Option<Operand> {
    match &expr.op {
        &Op::Field(field) => Some(Operand { field, casts: Vec::new(), column_type: None }),
        Op::Cast(to, note) => {
            let mut inner = operand(&expr.args[0])?;
            inner.casts.push(to.clone());
            inner.column_type = inner.column_type.or_else(|| note.column_type.as_deref().cloned());
            Some(inner)
        }
        _ => None,
    }
}

/// The comparison that says the same with its sides swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal | Comparison::NotEqual => comparison,
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
    }
}
