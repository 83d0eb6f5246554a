//! How rows are passed from one operator to the next.

use anyhow::Result;

use crate::batch::Batch;
use crate::expr::Evaluator;

/// Takes a batch, and returns whether it wants more from this task. A function that is given an `Emit` and returns a
/// `bool` passes that answer on.
pub type Emit<'a> = &'a mut dyn FnMut(&mut Evaluator, Batch) -> Result<bool>;

/// Gives `rows` to `emit` in even batches of about the usual size, since a small last one costs as much to set up.
pub fn emit_in_batches(rows: &Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
    let usual_rows = evaluator.host.batch_rows();
    let batch_count = ((rows.len() + usual_rows / 2) / usual_rows).max(1);
    let batch_rows = rows.len().div_ceil(batch_count).max(1);

    emit_each(rows.chunks(batch_rows), evaluator, emit)
}

/// Gives each batch to `emit`, until that wants no more.
pub fn emit_each(batches: impl IntoIterator<Item = Batch>, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
    for batch in batches {
        if !emit(evaluator, batch)? {
            return Ok(false);
        }
    }
    Ok(true)
}
