//! FILTER, FOREACH, UNION and rows that the plan holds, which keep nothing from one batch to the next.

use anyhow::Result;

use crate::batch::{Batch, Need};
use crate::exec::context::Context;
use crate::exec::emit::{Emit, emit_each, emit_in_batches};
use crate::exec::stage::{Stage, Step};
use crate::expr::{Evaluator, Expr, Item};

/// It drops the fields that are not in `need` first, so that only the others are copied.
pub struct Filter<'a> {
    condition: &'a Expr,
    need: &'a Need,
    bulky_parts: Vec<&'a Expr>,
}

impl<'a> Filter<'a> {
    pub fn new(condition: &'a Expr, need: &'a Need) -> Filter<'a> {
        Filter { condition, need, bulky_parts: condition.bulky_parts() }
    }
}

impl Step for Filter<'_> {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        emit_each(evaluator.slices_for(&self.bulky_parts, rows), evaluator, &mut |evaluator, rows| {
            let matching = evaluator.matching(self.condition, &rows)?;
            emit(evaluator, self.need.prune(&rows).traced_to(&rows, None).filter(&matching))
        })
    }
}

pub struct Foreach<'a> {
    items: &'a [Item],
    bulky_parts: Vec<&'a Expr>,
}

impl<'a> Foreach<'a> {
    pub fn new(items: &'a [Item]) -> Foreach<'a> {
        Foreach { items, bulky_parts: items.iter().flat_map(|item| item.value.bulky_parts()).collect() }
    }
}

impl Step for Foreach<'_> {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        emit_each(evaluator.slices_for(&self.bulky_parts, rows), evaluator, &mut |evaluator, rows| {
            evaluator.generate(self.items, &rows, &mut |evaluator, made, inputs| {
                emit(evaluator, made.traced_to(&rows, inputs))
            })
        })
    }
}

pub struct Union;

impl Step for Union {
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        emit(evaluator, rows)
    }
}

/// Rows that are part of the plan.
pub struct Given<'a>(pub &'a Batch);

impl Stage for Given<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        unreachable!("given rows have no input")
    }

    fn prepare(&mut self, _context: &Context) -> Result<usize> {
        Ok(1)
    }

    fn read(&self, _task: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()> {
        emit_in_batches(self.0, evaluator, emit)?;
        Ok(())
    }
}
