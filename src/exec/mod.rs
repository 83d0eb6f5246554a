//! Runs a plan: a file for each operator, and the scheduling, shuffle and memory budget that they share.

mod aggregate;
mod engine;
mod group;
mod java_storage;
mod join;
mod join_table;
mod limit;
mod load;
mod memory;
mod meter;
mod order;
mod pass;
mod rank;
mod rows;
mod shortlist;
mod shuffle;
mod store;
mod stream;
mod units;
mod workers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use anyhow::Result;
pub use engine::{Outcome, run};
pub use load::find_inputs;
pub use memory::default_memory_limit;

use crate::batch::Batch;
use crate::expr::Evaluator;
use crate::types::Zone;

/// What a run depends on besides its plan.
#[derive(Clone)]
pub struct Settings {
    pub threads: usize,
    pub memory_limit: usize,
    pub batch_rows: usize,
    /// `None` leaves it to the size of the input.
    pub split_bytes: Option<u64>,
    pub spill_folder: PathBuf,
    pub folder: Arc<Path>,
    pub zone: Zone,
    pub monitor: Arc<Monitor>,
}

/// How another thread watches a run, and stops it.
#[derive(Default)]
pub struct Monitor {
    pub is_cancelled: Arc<AtomicBool>,
    pub tasks_done: AtomicU64,
    pub task_count: AtomicU64,
}

/// A task's place in the order of rows. It depends on the input alone, not on which thread runs the task or when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    pass: u32,
    split: u32,
    part: u32,
}

/// Takes a batch. It gives false when it wants no more from this task.
type Emit<'a> = &'a mut dyn FnMut(&mut Evaluator, Batch) -> Result<bool>;

/// One worker's end of an edge of the plan. It lives for a whole pass.
trait Step {
    /// Returns false if it wants nothing from this task.
    fn start_task(&mut self, _position: Position) -> bool {
        true
    }

    /// A sink keeps the rows, and any other step passes its own on to `emit`.
    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool>;

    fn end_task(&mut self) -> Result<()> {
        Ok(())
    }

    fn end_pass(&mut self) -> Result<()> {
        Ok(())
    }
}

/// An operator that takes in all of its input before it gives any rows.
trait Stage: Sync {
    fn sink(&self, input: usize) -> Result<Box<dyn Step + '_>>;

    /// Runs once all inputs are in, and returns the number of tasks that give the rows.
    fn prepare(&mut self, engine: &engine::Engine) -> Result<usize>;

    /// Gives one task's rows. It may be asked again, and must then give the same.
    fn read(&self, task: usize, evaluator: &mut Evaluator, emit: Emit) -> Result<()>;

    /// Runs once the whole plan has succeeded. A STORE through a Java class gives its place and its number of rows.
    fn commit(&mut self) -> Result<Option<(PathBuf, u64)>> {
        Ok(None)
    }
}

/// Gives `rows` to `emit` in batches of the usual size.
fn emit_in_batches(rows: &Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
    for batch in rows.chunks(evaluator.host.batch_rows()) {
        if !emit(evaluator, batch)? {
            return Ok(false);
        }
    }
    Ok(true)
}
