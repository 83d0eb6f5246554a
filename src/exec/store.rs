//! STORE: each task writes a piece, and the pieces become part files in the order of the tasks.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use super::engine::Engine;
use super::workers::lock;
use super::{Emit, Position, Stage, Step};
use crate::batch::Batch;
use crate::expr::Evaluator;
use crate::plan::{Layout, Store};
use crate::storage::{self, Output, PartWriter, Piece, Storer, shown};

pub struct StoreStage<'a> {
    store: &'a Store,
    storer: Arc<dyn Storer>,
    output: Output,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    pieces: Vec<(Position, Piece)>,
    rows: u64,
}

impl<'a> StoreStage<'a> {
    pub fn new(store: &'a Store) -> Result<StoreStage<'a>> {
        let storer = storage::storer(&store.storer, store.schema.as_ref())?;
        let output = Output::create(&store.path, store.codec, storer.overwrites())?;
        Ok(StoreStage { store, storer, output, written: Mutex::default() })
    }

    fn part_count(&self) -> Option<usize> {
        if let Layout::Reduced(count) = self.store.layout { count } else { None }
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", shown(&self.store.path))
    }

    /// Returns the folder, and the number of rows in it.
    pub fn commit(self) -> Result<(PathBuf, u64)> {
        self.output.commit()?;
        Ok((self.store.path.clone(), lock(&self.written).rows))
    }
}

impl Stage for StoreStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        Ok(Box::new(Sink { stage: self, position: Position::default(), writer: None, rows: 0 }))
    }

    fn prepare(&mut self, _engine: &Engine) -> Result<usize> {
        let mut pieces = std::mem::take(&mut lock(&self.written).pieces);
        pieces.sort_by_key(|(position, _)| *position);
        let prefix = if self.store.layout == Layout::Mapped { "part-m" } else { "part-r" };
        let pieces = pieces.into_iter().map(|(_, piece)| piece).collect();
        self.output
            .assemble(pieces, prefix, self.part_count(), &self.storer.side_files())
            .with_context(|| self.cannot_write())?;
        Ok(0)
    }

    fn read(&self, _task: usize, _evaluator: &mut Evaluator, _emit: Emit) -> Result<()> {
        unreachable!("a STORE has no tasks")
    }
}

struct Sink<'a> {
    stage: &'a StoreStage<'a>,
    position: Position,
    writer: Option<PartWriter<'a>>,
    rows: u64,
}

impl Sink<'_> {
    fn write(&mut self, rows: &Batch) -> Result<()> {
        self.rows += rows.len() as u64;
        let writer = self.writer.get_or_insert_with(|| self.stage.output.writer());
        self.stage.storer.write(rows, writer).with_context(|| self.stage.cannot_write())
    }
}

impl Step for Sink<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        self.position = position;
        true
    }

    fn push(&mut self, rows: Batch, _evaluator: &mut Evaluator, _emit: Emit) -> Result<bool> {
        // Pieces are shared out whole, so a small result is cut up to give each of several parts some rows.
        let Some(parts) =
            self.stage.part_count().filter(|&parts| parts > 1 && lock(&self.stage.written).pieces.len() < 4 * parts)
        else {
            return self.write(&rows).map(|()| true);
        };
        for share in rows.chunks(rows.len().div_ceil(parts)) {
            self.write(&share)?;
            self.end_task()?;
        }
        Ok(true)
    }

    fn end_task(&mut self) -> Result<()> {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        let piece = writer.finish().with_context(|| self.stage.cannot_write())?;
        let mut written = lock(&self.stage.written);
        written.pieces.push((self.position, piece));
        written.rows += std::mem::take(&mut self.rows);
        Ok(())
    }
}
