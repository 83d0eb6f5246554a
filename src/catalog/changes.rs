//! Works out what a job's staged files change in its tables, and refuses what cannot be done, before anything is.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::journal::Change;
use super::{Partition, Table, TableWrite, Warehouse, WriteMode};
use crate::storage::{are_on_one_file_system, is_hidden, shown};

/// A partition's folder, as the job's writes so far would leave it.
struct FolderPlan {
    /// The files that were there before the job, unless a write has claimed them for removal.
    old: Vec<PathBuf>,
    /// The names of the old files, and those that have been given to new ones.
    taken: HashSet<PathBuf>,
    /// The number of each write that has reached the folder, and of its change there.
    writers: Vec<(usize, usize)>,
}

impl Warehouse<'_> {
    /// The changes of each write. They give one result in whatever order they are made.
    pub(super) fn changes(&self, writes: &[&TableWrite]) -> Result<Vec<Vec<Change>>> {
        let mut all: Vec<Vec<Change>> = Vec::new();
        let mut folders: HashMap<PathBuf, FolderPlan> = HashMap::new();

        for (number, write) in writes.iter().enumerate() {
            let known = if write.is_new { Vec::new() } else { self.partitions(&write.table)? };
            all.push(Vec::new());

            for (values, files) in self.staged_files(write, &known)? {
                let partition = place_of(&write.table, &known, &values);
                let folder = self.folder(&partition.files.location)?;
                let plan = match folders.entry(folder.clone()) {
                    Entry::Occupied(planned) => planned.into_mut(),
                    Entry::Vacant(unplanned) => unplanned.insert(self.folder_plan(&folder)?),
                };
                self.check_write(write, &partition, &folder, plan)?;

                let mut old = Vec::new();
                if write.mode != WriteMode::Append {
                    old = std::mem::take(&mut plan.old);
                    // The job's earlier writes here are overwritten too.
                    for (earlier_write, change) in plan.writers.drain(..) {
                        all[earlier_write][change].new.clear();
                    }
                }
                plan.writers.push((number, all[number].len()));

                let new = files.into_iter().map(|file| (file.clone(), write.free_name(&file, &mut plan.taken)));
                all[number].push(Change { values, old, new: new.collect() });
            }
        }
        Ok(all)
    }

    /// The plan for a folder that no write has reached yet.
    fn folder_plan(&self, folder: &Path) -> Result<FolderPlan> {
        let visible = self.entries(folder)?.into_iter().filter(|entry| !is_hidden(&entry.path));
        let old: Vec<PathBuf> = visible.filter_map(|entry| Some(entry.path.file_name()?.into())).collect();
        Ok(FolderPlan { taken: old.iter().cloned().collect(), old, writers: Vec::new() })
    }

    /// The partitions that are written, each with its files' paths within the staged folder.
    fn staged_files(&self, write: &TableWrite, known: &[Partition]) -> Result<BTreeMap<Vec<String>, Vec<PathBuf>>> {
        if write.mode == WriteMode::Truncate {
            let matching = known.iter().filter(|partition| write.partition.matches(&write.table, partition));
            return Ok(matching.map(|partition| (partition.values.clone(), Vec::new())).collect());
        }

        // A partition that is named is written even if no row goes there.
        let mut files = BTreeMap::from_iter(write.partition.whole().map(|values| (values, Vec::new())));

        let staged = write.staged();
        let system = self.places.file_system(&staged)?;
        let Some(root) = system.status(&staged)? else {
            bail!("the new files for `{}` have gone from {}", write.table.name, shown(&staged));
        };

        for entry in system.tree(root)? {
            // Hidden files, such as `_SUCCESS`, hold no rows. A folder's name may look hidden, as `_day=1` does.
            if entry.is_folder || entry.size == 0 || is_hidden(&entry.path) {
                continue;
            }
            let file = entry.path.strip_prefix(&staged)?;
            let values = values_in_path(&write.table, file)?;
            files.entry(values).or_default().push(file.to_owned());
        }

        // A partition that is there keeps its own spelling, and an overwrite empties each that has the values.
        let written: HashSet<Vec<String>> = files.keys().cloned().collect();
        for partition in known {
            let values = write.table.canonical_values(partition);
            if values != partition.values && written.contains(&values) {
                let is_canonical_known = known.binary_search_by(|own| own.values.cmp(&values)).is_ok();
                let moved = if is_canonical_known { None } else { files.remove(&values) };
                files.insert(partition.values.clone(), moved.unwrap_or_default());
            }
        }
        Ok(files)
    }

    /// Refuses a write to this partition that cannot or must not be made.
    fn check_write(&self, write: &TableWrite, partition: &Partition, folder: &Path, plan: &FolderPlan) -> Result<()> {
        let table = &write.table;
        let name = table.partition_name(&partition.values);
        ensure!(
            are_on_one_file_system(folder, &write.staging),
            "the partition {name} is not on its table's file system"
        );
        if write.mode != WriteMode::Append {
            return self.check_expendable(folder);
        }

        ensure!(
            partition.files.format.name()? == table.files.format.name()?,
            "the partition {name} is in another format than its table now has, so it can only be overwritten"
        );
        ensure!(
            plan.taken.is_empty() || !table.has_flag("immutable"),
            "`{}` is immutable, and {} already holds rows",
            table.name,
            shown(folder)
        );
        Ok(())
    }
}

/// The values of the partition that a staged file is for.
fn values_in_path(table: &Table, file: &Path) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for (depth, name) in file.iter().enumerate() {
        let Some(value) = table.value_of_folder(depth, &name.to_string_lossy())? else { break };
        values.push(value);
    }

    ensure!(
        values.len() == table.partition_columns.len(),
        "the new file {} is in no partition of `{}`",
        file.display(),
        table.name
    );
    Ok(values)
}

/// The partition with these values, where it is or where it would be. `known` is in order.
pub(super) fn place_of(table: &Table, known: &[Partition], values: &[String]) -> Partition {
    match known.binary_search_by(|partition| partition.values[..].cmp(values)) {
        Ok(at) => known[at].clone(),
        Err(_) => table.new_partition(values.to_vec()),
    }
}
