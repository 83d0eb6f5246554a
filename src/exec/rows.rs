//! FILTER, FOREACH and UNION, which keep nothing from one batch to the next.

use anyhow::Result;

use super::{Emit, Step};
use crate::batch::{Batch, Need};
use crate::expr::{Evaluator, Expr, Item};

pub struct Filter<'a> {
    pub condition: &'a Expr,
    pub need: &'a Need,
}

impl Step for Filter<'_> {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        let matching = evaluator.matching(self.condition, &rows)?;
        emit(evaluator, self.need.prune(&rows).filter(&matching))
    }
}

pub struct Foreach<'a>(pub &'a [Item]);

impl Step for Foreach<'_> {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        evaluator.generate(self.0, &rows, &mut |evaluator, rows, _| emit(evaluator, rows))
    }
}

pub struct Union;

impl Step for Union {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        emit(evaluator, rows)
    }
}
