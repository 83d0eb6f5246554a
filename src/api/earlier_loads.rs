//! Keeps a STORE's result from the LOADs that were written before it.
//!
//! A LOAD reads nothing until its rows are needed, and reads again for each job. So before a job changes what a LOAD
//! matches, that LOAD is pinned to its present files, and those that the job would replace are kept aside.
//! Likewise a pipe keeps what a job reads of it, unless that job is the last.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Session;
use crate::catalog::{Access, Warehouse, WriteMode};
use crate::logical::{Node, NodeId, Operator, Store};
use crate::storage::{KeptFiles, shown, transfer::real};
use crate::syntax::Located;
use crate::syntax::pig::ast::{Statement, StatementKind};

pub(crate) struct EarlierLoads {
    /// Whether any statement after the present job may read a relation. It may, unless the session ends with its script.
    pub may_read_again: bool,
    /// Whether the present statement is a DUMP, and no later one may read a relation.
    pub(super) is_at_last_dump: bool,
    /// What STOREs have replaced, each with the earlier LOAD that still reads it.
    kept_files: Vec<(NodeId, KeptFiles)>,
}

impl Default for EarlierLoads {
    fn default() -> EarlierLoads {
        EarlierLoads { may_read_again: true, is_at_last_dump: false, kept_files: Vec::new() }
    }
}

impl EarlierLoads {
    pub(super) fn has_kept_files(&self) -> bool {
        !self.kept_files.is_empty()
    }

    /// Follows the plan's new numbers, and deletes the files of the LOADs that have none.
    pub(super) fn renumber(&mut self, numbers: &[Option<NodeId>]) {
        let kept_files = std::mem::take(&mut self.kept_files).into_iter();
        self.kept_files = kept_files.filter_map(|(load, files)| Some((numbers[load]?, files))).collect();
    }
}

/// What a job is about to do to files. Paths have their links resolved.
#[derive(Default)]
struct Changes {
    written: Vec<PathBuf>,
    /// Each path whose files go, and a path beside which they can be kept.
    replaced: Vec<(PathBuf, PathBuf)>,
}

/// The LOADs as they were, to put back if the job fails, and the files that they now read.
#[derive(Default)]
struct Pins {
    unpinned: Vec<(NodeId, Node)>,
    kept: Vec<(NodeId, KeptFiles)>,
}

/// Whether the statement may read the rows of a relation.
pub(super) fn may_read_rows(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Store { .. } | StatementKind::AssertRows { .. } | StatementKind::Dump(_) => true,
        StatementKind::Command { name, .. } => {
            let looks_at_rows = matches!(name.as_str(), "show" | "summary" | "chart" | "sql" | "\\d");
            looks_at_rows || matches!(name.as_str(), "run" | "explain" | "illustrate" | "\\e" | "\\i")
        }
        _ => false,
    }
}

impl Session {
    /// Runs `job`, which makes the STOREs among `outputs`.
    pub(super) fn shielding_earlier_loads<T>(
        &mut self,
        outputs: &[NodeId],
        job: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        // Before a DUMP's own job comes that of the STOREs that are waiting.
        let is_last_dump =
            self.earlier_loads.is_at_last_dump && outputs.iter().all(|&id| self.plan.store(id).is_none());
        let pipes = self.places.config.pipes.clone();
        pipes.expect_later_jobs(self.earlier_loads.may_read_again && !is_last_dump);

        let mut pins = Pins::default();
        let outcome = self.pin_loads(outputs, &mut pins).and_then(|()| job(self));
        pipes.expect_later_jobs(true);

        if outcome.is_ok() {
            self.earlier_loads.kept_files.append(&mut pins.kept);
        } else {
            pins.unpinned.into_iter().rev().for_each(|(id, node)| self.plan.nodes[id] = node);
        }
        outcome
    }

    fn pin_loads(&mut self, outputs: &[NodeId], pins: &mut Pins) -> Result<()> {
        if !self.earlier_loads.may_read_again || outputs.iter().all(|&id| self.plan.store(id).is_none()) {
            return Ok(());
        }

        // A query's own aliases end with its job.
        let named: Vec<NodeId> =
            self.outer_aliases.iter().chain([&self.aliases]).flat_map(|aliases| aliases.nodes()).collect();
        self.release_kept_files(named.iter().chain(outputs).copied());

        let loads = self.plan.loads_behind(named);
        if loads.is_empty() {
            return Ok(());
        }

        let mut changes = Changes::default();
        for store in outputs.iter().filter_map(|&id| self.plan.store(id)) {
            self.note_changes(store, &mut changes)?;
        }

        for id in loads {
            if self.plan.load(id).is_some_and(|load| load.location.may_include(&changes.written)) {
                pins.unpinned.push((id, self.plan.nodes[id].clone()));
                self.pin_load(id, &changes, pins).at(self.plan.nodes[id].span)?;
            }
        }
        Ok(())
    }

    /// Deletes the kept files that none of `readers` can reach any more.
    fn release_kept_files(&mut self, readers: impl Iterator<Item = NodeId>) {
        if self.earlier_loads.has_kept_files() {
            let in_use = self.plan.loads_behind(readers);
            self.earlier_loads.kept_files.retain(|(load, _)| in_use.contains(load));
        }
    }

    fn note_changes(&self, store: &Store, changes: &mut Changes) -> Result<()> {
        let Some(write) = &store.table else {
            changes.written.push(store.real_path.clone());
            if store.overwrites {
                changes.replaced.push((store.real_path.clone(), store.real_path.clone()));
            }
            return Ok(());
        };

        changes.written.push(real(write.table_folder()));
        if write.is_new {
            return Ok(());
        }

        let warehouse = Warehouse::open(&self.places, Access::Read)?;
        for partition in
            warehouse.partitions(&write.table)?.iter().filter(|own| write.partition.matches(&write.table, own))
        {
            let folder = real(&warehouse.folder(&partition.files.location)?);
            if write.mode != WriteMode::Append {
                changes.replaced.push((folder.clone(), write.table_folder().to_owned()));
            }
            changes.written.push(folder);
        }
        Ok(())
    }

    fn pin_load(&mut self, id: NodeId, changes: &Changes, pins: &mut Pins) -> Result<()> {
        self.expand_whole_table(id)?;

        for part in self.plan.loads_behind([id]) {
            let Operator::Load(load) = &mut self.plan.nodes[part].operator else { continue };
            // An input that does not exist yet can only be meant to be what a later statement makes.
            if load.table.is_some() || load.location.is_missing()? {
                continue;
            }

            let mut files = load.location.files()?;
            for (replaced, neighbour) in &changes.replaced {
                let mut kept = KeptFiles::beside(neighbour, &self.places);
                for file in files.iter_mut().filter(|file| file.is_within(replaced)) {
                    *file =
                        kept.keep(file).with_context(|| format!("cannot keep {} for this LOAD", shown(&file.path)))?;
                }
                pins.kept.push((part, kept));
            }

            if let Some(class) = &mut load.java {
                class.read_only(&files);
            }
            load.location.pin(files);
        }
        Ok(())
    }
}
