//! LOAD and STORE through the user's Java classes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::engine::Engine;
use super::shuffle::{Run, Shuffle};
use super::stream::{Gather, shared_out};
use super::{Emit, Stage, Step};
use crate::batch::Batch;
use crate::expr::{Evaluator, Host};
use crate::functions::Registry;
use crate::locking::lock;
use crate::plan::{Layout, Load, Store};
use crate::storage::{self, InputFile, Loader, Part, Parts, Request, Split};
use crate::udf::{JavaStorage, StoreStep, Udfs};

/// Rows that take this much memory make one part.
const PART_BYTES: usize = 64 << 20;

fn udfs(registry: &Registry) -> Result<&Udfs> {
    registry.resolver().context("no Java classes are registered")
}

pub fn loader(load: &Load, registry: &Registry) -> Result<Arc<dyn Loader>> {
    match &load.java {
        Some(storage) => Ok(Arc::new(JavaLoader(storage.clone(), udfs(registry)?.clone()))),
        None => storage::loader(&load.loader),
    }
}

struct JavaLoader(JavaStorage, Udfs);

impl Loader for JavaLoader {
    fn splits(&self, _files: Vec<InputFile>, _request: &Request) -> Result<Vec<Split>> {
        unreachable!("its class finds its own input")
    }

    fn open<'a>(&'a self, split: &'a Split, _request: &'a Request) -> Result<Parts<'a>> {
        let Split::Opaque(split) = split else { unreachable!("its class made the splits") };
        let part: Part = Box::new(move |emit| self.0.read(&self.1, split, &mut |rows| emit(rows, None)));
        Ok(Box::new(std::iter::once(Ok(part))))
    }
}

/// A STORE as a whole, whoever writes its parts. It is aborted if it is dropped unfinished.
pub struct JavaOutput<'a> {
    store: &'a Store,
    storage: JavaStorage,
    udfs: Udfs,
    row_count: u64,
    /// The class has made its output, and it is not whole yet.
    is_open: bool,
}

impl<'a> JavaOutput<'a> {
    pub fn new(store: &'a Store, storage: &JavaStorage, udfs: &Udfs) -> Result<JavaOutput<'a>> {
        let mut storage = storage.clone();
        storage.take_step(udfs, StoreStep::Check)?;
        Ok(JavaOutput { store, storage, udfs: udfs.clone(), row_count: 0, is_open: false })
    }

    /// Returns what writes the parts.
    pub fn start(&mut self, row_count: u64) -> Result<JavaStorage> {
        self.storage.take_step(&self.udfs, StoreStep::Start)?;
        (self.row_count, self.is_open) = (row_count, true);
        Ok(self.storage.clone())
    }

    pub fn commit(&mut self) -> Result<(PathBuf, u64)> {
        self.storage.take_step(&self.udfs, StoreStep::Commit)?;
        self.is_open = false;
        Ok((self.store.path.clone(), self.row_count))
    }
}

pub(super) fn write_part(
    engine: &Engine,
    store: &Store,
    storage: &JavaStorage,
    part: usize,
    rows: impl Iterator<Item = Result<Batch>>,
) -> Result<()> {
    storage.write(udfs(engine.registry())?, part, store.layout != Layout::Mapped, rows)
}

/// It gathers the rows first, so that a small result is one file however many tasks made it.
pub struct JavaStoreStage<'a> {
    output: JavaOutput<'a>,
    rows: Arc<Shuffle>,
}

impl<'a> JavaStoreStage<'a> {
    pub fn new(store: &'a Store, storage: &JavaStorage, engine: &Engine) -> Result<JavaStoreStage<'a>> {
        Ok(JavaStoreStage { output: JavaOutput::new(store, storage, udfs(engine.registry())?)?, rows: engine.buffer() })
    }
}

impl Stage for JavaStoreStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        Ok(Box::new(Gather(self.rows.writer())))
    }

    fn prepare(&mut self, engine: &Engine) -> Result<usize> {
        let wanted = match self.output.store.layout {
            Layout::Reduced(Some(count)) => count,
            _ => self.rows.arrived_bytes().div_ceil(PART_BYTES).max(1),
        };
        let parts = shared_out(self.rows.take_runs(), wanted);
        let row_count = parts.iter().map(|part| lock(part).iter().map(Run::len).sum::<usize>() as u64).sum();
        let storage = self.output.start(row_count)?;
        engine.workers.for_each(parts.len(), |part| {
            let rows = std::mem::take(&mut *lock(&parts[part])).into_iter().map(|run| run.read_all());
            write_part(engine, self.output.store, &storage, part, rows)
        })?;
        Ok(0)
    }

    fn read(&self, _task: usize, _evaluator: &mut Evaluator, _emit: Emit) -> Result<()> {
        unreachable!("a STORE has no tasks")
    }

    fn commit(&mut self) -> Result<Option<(PathBuf, u64)>> {
        self.output.commit().map(Some)
    }
}

impl Drop for JavaOutput<'_> {
    fn drop(&mut self) {
        // After an interrupt no worker runs, so Hadoop's folder for unfinished files is removed here.
        if self.is_open && self.storage.take_step(&self.udfs, StoreStep::Abort).is_err() {
            let _ = std::fs::remove_dir_all(self.store.path.join("_temporary"))
                .and_then(|()| std::fs::remove_dir(&self.store.path));
        }
    }
}
