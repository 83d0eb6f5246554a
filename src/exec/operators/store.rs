//! STORE: tasks write side by side, and the output has their rows in the order of the tasks.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result};

use crate::batch::Batch;
use crate::exec::context::Context;
use crate::exec::emit::Emit;
use crate::exec::outcome::Outcome;
use crate::exec::position::Position;
use crate::exec::settings::Monitor;
use crate::exec::stage::{Stage, Step};
use crate::expr::Evaluator;
use crate::locking::lock;
use crate::logical::{Layout, Store};
use crate::storage::{self, Attempt, Output, Piece, Storer, Subfolder, Target, TaskWriter, shown};
use crate::syntax::Span;

/// With PARALLEL, batches are cut up until there are this many pieces for each part file.
const MIN_PIECES_PER_PART: usize = 4;

pub struct StoreStage<'a> {
    store: &'a Store,
    output: Output,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    pieces: Vec<(Position, (Subfolder, Piece))>,
    rows: u64,
}

impl<'a> StoreStage<'a> {
    pub fn new(store: &'a Store, working_bytes: usize) -> Result<StoreStage<'a>> {
        StoreStage::with(store, working_bytes, |storer, target| {
            Output::create(&store.path, storer, target, store.overwrites)
        })
    }

    fn with(
        store: &'a Store,
        working_bytes: usize,
        create: impl FnOnce(Box<dyn Storer>, &Target) -> Result<Output>,
    ) -> Result<StoreStage<'a>> {
        let storer = storage::storer(&store.storer, store.schema.as_ref())?;
        let zone = store.places.config.zone();
        let target = Target { places: &store.places, codec: store.codec, zone, working_bytes };

        Ok(StoreStage { store, output: create(storer, &target)?, written: Mutex::default() })
    }

    /// Has the stage stop between its files once the job is cancelled.
    pub fn watching(mut self, monitor: &Arc<Monitor>) -> StoreStage<'a> {
        let monitor = monitor.clone();
        self.output.stop_when_failing(move || monitor.check_cancelled());
        self
    }

    /// The number of part files, if the script sets it.
    fn part_count(&self) -> Option<usize> {
        match self.store.layout {
            Layout::Reduced(count) if self.output.has_parts() => count,
            _ => None,
        }
    }

    /// It is false once the reader of standard output has left, as `head` does.
    fn wants_rows(&self) -> bool {
        !(storage::is_standard_output_closed() && storage::is_standard_output(&self.store.path))
    }

    fn prefix(&self) -> &'static str {
        if self.store.layout == Layout::Mapped { "part-m" } else { "part-r" }
    }

    /// The pieces, in the order of their rows.
    fn take_pieces(&self) -> Vec<(Subfolder, Piece)> {
        let mut pieces = std::mem::take(&mut lock(&self.written).pieces);
        pieces.sort_by_key(|(position, _)| *position);
        pieces.into_iter().map(|(_, piece)| piece).collect()
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", shown(&self.store.path))
    }

    /// Gives the output its name, and adds it to the job's outcome.
    pub fn publish(self, outcome: &mut Outcome) -> Result<()> {
        let published = self.output.publish()?;
        outcome.stored.push((self.store.path.clone(), lock(&self.written).rows));

        let Some(published) = published else { return Ok(()) };
        // A table's staged files belong to its own commit from here on.
        if self.store.table.is_some() {
            return published.confirm();
        }
        outcome.published.push(published);
        Ok(())
    }
}

/// For tasks in other processes. Each writes whole files, and the driver moves those that count into the output.
impl<'a> StoreStage<'a> {
    pub fn attempts_folder(&mut self) -> Result<PathBuf> {
        self.output.attempts_folder().with_context(|| self.cannot_write())
    }

    pub fn for_attempt(store: &'a Store, attempts_folder: &Path, working_bytes: usize) -> Result<StoreStage<'a>> {
        StoreStage::with(store, working_bytes, |storer, target| Output::for_attempt(attempts_folder, storer, target))
    }

    /// A task calls this in place of `prepare` and `publish`.
    pub fn finish_attempt(self) -> Result<Attempt> {
        let pieces = self.take_pieces();
        let part_count = self.part_count().unwrap_or(1);
        let row_count = lock(&self.written).rows;

        let cannot_write = self.cannot_write();
        self.output.finish_attempt(pieces, part_count, row_count).context(cannot_write)
    }

    /// The driver calls this in place of `prepare`. The attempts are in the order of their rows.
    pub fn adopt(&mut self, attempts: Vec<Attempt>) -> Result<()> {
        lock(&self.written).rows = attempts.iter().map(|attempt| attempt.rows).sum();

        let prefix = self.prefix();
        self.output.adopt(attempts, prefix, &self.store.places).with_context(|| self.cannot_write())
    }
}

impl Stage for StoreStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        Ok(Box::new(Sink {
            stage: self,
            position: Position::default(),
            writer: TaskWriter::new(&self.output),
            rows: 0,
        }))
    }

    fn prepare(&mut self, _context: &Context) -> Result<usize> {
        let pieces = self.take_pieces();
        let prefix = self.prefix();
        let part_count = self.part_count();

        self.output.assemble(pieces, prefix, part_count).with_context(|| self.cannot_write())?;
        Ok(0)
    }

    fn read(&self, _task: usize, _evaluator: &mut Evaluator, _emit: Emit) -> Result<()> {
        unreachable!("a STORE has no tasks")
    }
}

struct Sink<'a> {
    stage: &'a StoreStage<'a>,
    position: Position,
    writer: TaskWriter<'a>,
    rows: u64,
}

impl Sink<'_> {
    /// Pieces are shared out whole, so a small result is cut up to give each of several part files some rows. Returns
    /// the number of pieces to cut a batch into, while that is needed.
    fn pieces_per_batch(&self) -> Option<usize> {
        let parts = self.stage.part_count()?;
        let needs_more_pieces = parts > 1 && lock(&self.stage.written).pieces.len() < MIN_PIECES_PER_PART * parts;
        needs_more_pieces.then_some(parts)
    }

    fn write(&mut self, rows: &Batch, evaluator: &mut Evaluator) -> Result<()> {
        self.rows += rows.len() as u64;
        self.writer.write(rows).with_context(|| self.stage.cannot_write())?;
        self.report(evaluator);
        Ok(())
    }
}

impl Step for Sink<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        self.position = position;
        self.writer.start_task([position.pass, position.split, position.part]);
        self.stage.wants_rows()
    }

    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, _emit: Emit) -> Result<bool> {
        let Some(piece_count) = self.pieces_per_batch() else {
            self.write(&rows, evaluator)?;
            return Ok(self.stage.wants_rows());
        };

        for share in rows.chunks(rows.len().div_ceil(piece_count)) {
            self.write(&share, evaluator)?;
            self.end_task()?;
        }
        Ok(true)
    }

    fn report(&mut self, evaluator: &mut Evaluator) {
        for (problem, example, count) in self.writer.warnings.drain(..) {
            let problem = || format!("for {} {problem}", shown(&self.stage.store.path));
            evaluator.task.warn(Span::default(), problem, &example, count);
        }
    }

    fn end_task(&mut self) -> Result<()> {
        let pieces = self.writer.finish().with_context(|| self.stage.cannot_write())?;

        let mut written = lock(&self.stage.written);
        written.pieces.extend(pieces.into_iter().map(|piece| (self.position, piece)));
        written.rows += std::mem::take(&mut self.rows);
        Ok(())
    }
}
