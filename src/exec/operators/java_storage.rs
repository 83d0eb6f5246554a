//! LOAD and STORE through the user's Java classes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::shuffle_sink::gathering_sink;
use crate::batch::Batch;
use crate::exec::context::Context;
use crate::exec::emit::Emit;
use crate::exec::shuffle::buffer::Shuffle;
use crate::exec::shuffle::run::{Run, RunShare};
use crate::exec::stage::{Stage, Step};
use crate::expr::{Evaluator, Host};
use crate::functions::Registry;
use crate::logical::{Layout, Load, Store};
use crate::storage::{self, InputFile, Loader, Part, Parts, Request, Split, Staging, is_remote};
use crate::udf::{JavaStorage, Overwrite, StoreStep, Udfs};

/// Rows that take this much memory make one part.
const PART_BYTES: usize = 64 << 20;

fn udfs(registry: &Registry) -> Result<&Udfs> {
    registry.resolver().context("no Java classes are registered")
}

/// The loader of any LOAD, whether it is built in, a Java class or that of a DataFrame.
pub fn loader(load: &Load, registry: &Registry) -> Result<Arc<dyn Loader>> {
    if let Some(frame) = load.frame {
        return Ok(frame.loader(udfs(registry)?));
    }

    match &load.java {
        Some(storage) => Ok(Arc::new(JavaLoader { storage: storage.clone(), udfs: udfs(registry)?.clone() })),
        None => storage::loader(&load.loader),
    }
}

struct JavaLoader {
    storage: JavaStorage,
    udfs: Udfs,
}

impl Loader for JavaLoader {
    fn splits(&self, _files: Vec<InputFile>, _request: &Request) -> Result<Vec<Split>> {
        unreachable!("its class finds its own input")
    }

    fn open<'a>(&'a self, split: &'a Split, _request: &'a Request) -> Result<Parts<'a>> {
        let Split::Opaque(split) = split else { unreachable!("its class made the splits") };
        let part: Part = Box::new(move |emit| self.storage.read(&self.udfs, split, &mut |rows| emit(rows, None)));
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
    /// Where the class writes, if its output is to replace another.
    staging: Option<Staging>,
    /// The class makes no folder, and its location happens to name a file that is none of its own.
    has_foreign_location: bool,
}

impl<'a> JavaOutput<'a> {
    pub fn new(store: &'a Store, storage: &JavaStorage, udfs: &Udfs) -> Result<JavaOutput<'a>> {
        let mut staging = match storage.overwrite() {
            Overwrite::Asked => Some(Staging::create(&store.path, true, &store.places)?),
            // What we would not replace is left to the class, which deletes it before it writes.
            Overwrite::ByClass if storage.makes_folder() => Staging::create(&store.path, true, &store.places).ok(),
            _ => None,
        };

        let mut storage = storage.clone();
        if let Some(staging) = &mut staging {
            // Hadoop's formats make the folder themselves, and refuse one that is there.
            fs::remove_dir(staging.local_folder())?;
            storage.redirect(&staging.staged());
        }
        storage.take_step(udfs, StoreStep::Check)?;

        let status = || store.places.file_system(&store.path)?.status(&store.path);
        let has_foreign_location = !storage.makes_folder() && matches!(status(), Ok(Some(_)));
        let udfs = udfs.clone();
        Ok(JavaOutput { store, storage, udfs, row_count: 0, is_open: false, staging, has_foreign_location })
    }

    /// Returns what writes the parts.
    pub fn start(&mut self, row_count: u64) -> Result<JavaStorage> {
        self.storage.take_step(&self.udfs, StoreStep::Start)?;
        self.row_count = row_count;
        self.is_open = true;

        Ok(self.storage.clone())
    }

    pub fn commit(&mut self) -> Result<(PathBuf, u64)> {
        self.storage.take_step(&self.udfs, StoreStep::Commit)?;
        self.is_open = false;

        if let Some(staging) = self.staging.take() {
            if !is_remote(&self.store.path) {
                sync_tree(staging.local_folder()).context("cannot get the new output onto the disk")?;
            }
            staging.publish()?.confirm()?;
        }
        Ok((self.store.path.clone(), self.row_count))
    }
}

impl Drop for JavaOutput<'_> {
    fn drop(&mut self) {
        if !self.is_open {
            return;
        }

        let step = if self.has_foreign_location { StoreStep::AbortWithoutCleanup } else { StoreStep::Abort };
        let is_aborted = self.storage.take_step(&self.udfs, step).is_ok();
        // After an interrupt no worker runs, so Hadoop's folder for unfinished files is removed here.
        if !is_aborted && self.staging.is_none() && self.storage.makes_folder() {
            let folder = &self.store.path;
            if fs::remove_dir_all(folder.join("_temporary")).is_ok() {
                let _ = fs::remove_dir(folder);
            }
        }
    }
}

/// Hadoop does not sync what it writes.
fn sync_tree(path: &Path) -> std::io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            sync_tree(&entry?.path())?;
        }
    }
    File::open(path)?.sync_all()
}

/// Has the class that `JavaOutput::start` returned write one part file.
pub fn write_part(
    context: &Context,
    store: &Store,
    storage: &JavaStorage,
    part: usize,
    rows: impl Iterator<Item = Result<Batch>>,
) -> Result<()> {
    let is_reduced = store.layout != Layout::Mapped;
    storage.write(udfs(context.registry())?, part, is_reduced, rows)
}

/// It gathers the rows first, so that a small result is one file however many tasks made it.
pub struct JavaStoreStage<'a> {
    output: JavaOutput<'a>,
    rows: Arc<Shuffle>,
}

impl<'a> JavaStoreStage<'a> {
    pub fn new(store: &'a Store, storage: &JavaStorage, context: &Context) -> Result<JavaStoreStage<'a>> {
        let output = JavaOutput::new(store, storage, udfs(context.registry())?)?;
        Ok(JavaStoreStage { output, rows: context.buffer() })
    }
}

impl Stage for JavaStoreStage<'_> {
    fn sink(&self, _input: usize) -> Result<Box<dyn Step + '_>> {
        Ok(gathering_sink(&self.rows))
    }

    fn prepare(&mut self, context: &Context) -> Result<usize> {
        let store = self.output.store;
        let part_count = match store.layout {
            Layout::Reduced(Some(count)) => count,
            _ => self.rows.arrived_bytes().div_ceil(PART_BYTES).max(1),
        };

        let runs = self.rows.take_runs();
        let row_count: usize = runs.iter().map(Run::len).sum();
        let parts = RunShare::divide(runs, part_count);

        let storage = self.output.start(row_count as u64)?;
        context
            .workers
            .for_each(part_count, |part| write_part(context, store, &storage, part, parts[part].take_rows()))?;
        Ok(0)
    }

    fn read(&self, _task: usize, _evaluator: &mut Evaluator, _emit: Emit) -> Result<()> {
        unreachable!("a STORE has no tasks")
    }

    fn commit(&mut self) -> Result<Option<(PathBuf, u64)>> {
        self.output.commit().map(Some)
    }
}
