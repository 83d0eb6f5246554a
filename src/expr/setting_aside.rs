//! In a job that keeps rejects, a function that fails on a row sets that row aside, and the others go on.
//!
//! The row gets a null from that function, and is given to no other that can fail. Whoever asked for the values then
//! drops it. The user's code still sees each row once.

use std::cell::Cell;

use anyhow::Result;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::evaluate::CallFailure;
use super::selection::Selection;
use super::{Evaluator, Expr, Function, Rejects, merge};
use crate::batch::{Batch, Column, WarningKind};
use crate::functions::{Effect, Warning};

/// Some places of a selection, and a function's result for each.
type Results = (Vec<u32>, Column);

impl Evaluator<'_> {
    /// From now on, the rows that lose a value or make a function fail are noted in `rejects`.
    pub fn keep_rejects(&mut self) {
        self.rejects = Some(Rejects::default());
        self.task.losses = Some(Vec::new());
    }

    /// The values, which may be large bags. If any rows were set aside, also tells which were not.
    pub(super) fn evaluate_leniently<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        rows: &Batch,
    ) -> Result<(Batch, Option<BooleanBuffer>)> {
        if self.rejects.is_none() {
            return Ok((Batch::new(rows.len(), self.evaluate_lazily(exprs, rows)?), None));
        }

        let failed = vec![Cell::new(false); rows.len()];
        let values = self.columns(exprs, Selection { failed: Some(&failed), ..Selection::all(rows) })?;

        let has_failures = failed.iter().any(Cell::get);
        let survivors = has_failures.then(|| BooleanBuffer::collect_bool(rows.len(), |row| !failed[row].get()));
        Ok((Batch::new(rows.len(), values), survivors))
    }

    /// The rows that were not set aside, and their values.
    pub fn evaluate_surviving<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        rows: Batch,
    ) -> Result<(Batch, Vec<Column>)> {
        let (values, survivors) = self.evaluate_leniently(exprs, &rows)?;
        let (rows, values) = match survivors {
            Some(survivors) => (rows.filter(&survivors), values.filter(&survivors)),
            None => (rows, values),
        };

        let values = values.into_columns().into_iter().map(Column::in_memory).collect::<Result<_>>()?;
        Ok((rows, values))
    }

    /// A row that is set aside gives null, which a condition and an aggregate both pass over.
    pub fn evaluate_or_null(&mut self, expr: &Expr, rows: &Batch) -> Result<Column> {
        let (values, survivors) = self.evaluate_leniently([expr], rows)?;
        values.into_columns().remove(0).with_nulls(survivors.map(NullBuffer::new).as_ref()).in_memory()
    }

    /// Evaluates `expr` over `rows`, which stand for those of the selection one by one.
    pub(super) fn evaluate_for(&mut self, selection: Selection, expr: &Expr, rows: Batch) -> Result<Column> {
        let rows = rows.traced_to(selection.batch, selection.rows);
        let Some(outer) = selection.failed else { return self.evaluate(expr, &rows) };

        let failed: Vec<Cell<bool>> = (0..rows.len()).map(|place| outer[selection.row_at(place)].clone()).collect();
        let mut values = self.columns([expr], Selection { failed: Some(&failed), ..Selection::all(&rows) })?;

        for (place, has_failed) in failed.iter().enumerate() {
            outer[selection.row_at(place)].set(has_failed.get());
        }
        values.remove(0).in_memory()
    }

    /// Notes the rows of the values that the last operation on the selection has lost.
    pub(super) fn reject_losses(&mut self, selection: Selection) {
        let (Some(rejects), Some(losses)) = (&mut self.rejects, &mut self.task.losses) else { return };

        for loss in losses.drain(..) {
            match loss.row.filter(|&place| place < selection.len()) {
                Some(place) => drop(rejects.add_row(selection.batch, selection.row_at(place), loss.reason, false)),
                None => rejects.add_value(loss.address, loss.reason),
            }
        }
    }

    pub(super) fn call_or_set_aside(
        &mut self,
        function: &Function,
        expr: &Expr,
        arguments: &[Column],
        selection: Selection,
    ) -> Result<Column> {
        let Some(failed) = selection.failed else { return self.call(function, expr, arguments, selection) };
        if function.effect == Effect::Pure {
            return self.call(function, expr, arguments, selection);
        }

        let is_open = |&place: &u32| !failed[selection.row_at(place as usize)].get();
        let open: Vec<u32> = (0..selection.len() as u32).filter(is_open).collect();
        if open.is_empty() {
            return Ok(Column::null(selection.len()));
        }
        *self.task.warnings.called_rows.entry(expr.span).or_default() += open.len() as u64;

        // An ASSERT is there to end the job, and a failure on a large bag may as well be one of the disk.
        let has_large_bag = arguments.iter().any(|argument| argument.large_bag().is_some());
        let site = Site { function, expr, arguments, selection };
        let parts = if function.effect == Effect::CanFail && !has_large_bag {
            self.call_around_failures(site, open)?
        } else {
            vec![self.call_once(site, open)?]
        };
        Ok(merge(selection.len(), parts))
    }

    /// The user's code goes on after an exception by itself, and tells of the rows afterwards.
    fn call_once(&mut self, site: Site, places: Vec<u32>) -> Result<Results> {
        let rows = site.selection.rows_at(&places);
        let selection = Selection { rows: Some(&rows), ..site.selection };

        self.task.exceptions = Some(Vec::new());
        let results = self.call(site.function, site.expr, &site.arguments_at(&places), selection);
        let exceptions = self.task.exceptions.take().unwrap_or_default();
        let results = results?;

        self.reject_losses(selection);
        for (at, exception) in exceptions {
            self.set_aside(site, places[at], exception);
        }
        Ok((places, results))
    }

    /// A builtin stops at its first failure, so it is called again for the rows before that one, and for those after.
    fn call_around_failures(&mut self, site: Site, places: Vec<u32>) -> Result<Vec<Results>> {
        let arguments = site.arguments_at(&places);
        let rows = site.selection.rows_at(&places);
        let mut parts = Vec::new();

        // The next one to try is last.
        let mut stretches = Vec::new();
        stretches.push(0..places.len());
        while let Some(stretch) = stretches.pop() {
            self.host.check_cancelled()?;
            let own: Vec<Column> = arguments.iter().map(|argument| argument.slice(stretch.clone())).collect();
            let selection = Selection { rows: Some(&rows[stretch.clone()]), ..site.selection };

            match self.call_on_trial(site, &own, selection) {
                Ok(results) => parts.push((places[stretch].to_vec(), results)),
                Err(failure) if stretch.len() == 1 => {
                    self.set_aside(site, places[stretch.start], format!("{:#}", failure.error));
                }
                Err(failure) => {
                    let suspect = stretch.start + failure.place.unwrap_or(stretch.len() / 2);
                    let pieces = [suspect + 1..stretch.end, suspect..suspect + 1, stretch.start..suspect];
                    stretches.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
                }
            }
        }
        Ok(parts)
    }

    /// A call that fails leaves no warnings, since its rows will be given to the function again.
    fn call_on_trial(&mut self, site: Site, arguments: &[Column], selection: Selection) -> Result<Column, CallFailure> {
        let earlier = std::mem::take(&mut self.task.warnings);
        let results = self.try_call(site.function, site.expr, arguments, selection);
        let own = std::mem::replace(&mut self.task.warnings, earlier);

        if results.is_ok() {
            self.task.warnings.absorb(own, u64::saturating_add);
            self.reject_losses(selection);
        } else {
            self.task.losses = Some(Vec::new());
        }
        results
    }

    fn set_aside(&mut self, site: Site, place: u32, cause: String) {
        let (Some(rejects), Some(failed)) = (&mut self.rejects, site.selection.failed) else { return };
        let row = site.selection.row_at(place as usize);
        failed[row].set(true);

        let name = &site.function.signature.name;
        let origin = rejects.add_row(site.selection.batch, row, format!("{name} failed: {cause}"), true);

        let problem = format!("made {name} fail, and went to the rejects");
        let warning = Warning { problem, count: 1, example: cause, origin };
        self.task.warnings.add(WarningKind::SetAside, site.expr.span, warning);
    }
}

/// A call, with its arguments for each row of the selection.
#[derive(Clone, Copy)]
struct Site<'a> {
    function: &'a Function,
    expr: &'a Expr,
    arguments: &'a [Column],
    selection: Selection<'a>,
}

impl Site<'_> {
    fn arguments_at(&self, places: &[u32]) -> Vec<Column> {
        if places.len() == self.selection.len() {
            return self.arguments.to_vec();
        }
        self.arguments.iter().map(|argument| argument.take(places)).collect()
    }
}
