//! Puts new files in a table, all or nothing.
//!
//! They are first written under a hidden folder of the table's. A journal there then lists every move, so if the
//! process dies among them, whoever next uses the table makes the rest.

use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Partition, PartitionSpec, Properties, Table, Warehouse};
use crate::storage::{Places, are_on_one_file_system, is_hidden, shown};

/// Follows the partition columns in the rows of a bucketed table, and in the staged folders' names.
pub const BUCKET_FIELD: &str = "pig_bucket";
const STAGING_PREFIX: &str = ".pig-commit-";
const JOURNAL: &str = "journal.json";
/// Hive and Spark answer some queries from these.
const STATISTICS: [&str; 6] =
    ["COLUMN_STATS_ACCURATE", "numRows", "numFiles", "rawDataSize", "totalSize", "spark.sql.statistics"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableWrite {
    pub table: Table,
    /// The table is created with its rows.
    pub is_new: bool,
    pub partition: PartitionSpec,
    /// What was in the partitions that are written goes.
    pub overwrites: bool,
    /// Files keep their own names where they can, as those of LOAD DATA do.
    pub keeps_names: bool,
    staging: PathBuf,
}

/// What happens to one partition.
#[derive(Default, Serialize, Deserialize)]
struct Change {
    values: Vec<String>,
    /// The names that leave its folder.
    old: Vec<PathBuf>,
    /// Each staged file, and its name in the folder. No name is among the old, so a move can be tried twice.
    new: Vec<(PathBuf, PathBuf)>,
}

impl TableWrite {
    pub fn new(table: Table, partition: PartitionSpec, places: &Places) -> Result<TableWrite> {
        let name = format!("{STAGING_PREFIX}{:016x}", std::hash::RandomState::new().hash_one(0));
        let staging = places.data_path(&table.files.location)?.join(name);
        Ok(TableWrite { table, is_new: false, partition, overwrites: false, keeps_names: false, staging })
    }

    /// Where the new files go first, in folders named as the partitions are.
    pub fn staged(&self) -> PathBuf {
        self.staging.join("new")
    }

    /// Removes what a failed job left, unless a journal there still has to be carried out.
    pub fn abandon(&self, places: &Places) -> Result<()> {
        let system = places.file_system(&self.staging)?;
        if system.status(&self.staging)?.is_some() && system.status(&self.staging.join(JOURNAL))?.is_none() {
            system.delete(&self.staging)?;
        }
        Ok(())
    }

    /// A name for a staged file that is not among `taken`. Hive finds a bucket by the start of its files' names.
    fn free_name(&self, file: &Path, bucket: Option<&str>, taken: &mut HashSet<PathBuf>) -> PathBuf {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
        let run = &self.staging.file_name().unwrap_or_default().to_string_lossy()[STAGING_PREFIX.len()..];
        let stem = match bucket {
            Some(bucket) => format!("{bucket:0>6}_0"),
            None if self.keeps_names => stem.to_owned(),
            None => format!("{stem}-{run}"),
        };
        let copies = (1..).map(|copy| format!("{stem}_copy_{copy}{ending}"));
        std::iter::once(format!("{stem}{ending}"))
            .chain(copies)
            .map(PathBuf::from)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    }
}

fn without_statistics(properties: &Properties) -> Option<Properties> {
    let mut rest = properties.clone();
    rest.retain(|key, _| !STATISTICS.iter().any(|start| key.starts_with(start)));
    (rest.len() < properties.len()).then_some(rest)
}

impl Warehouse<'_> {
    /// Returns the number of partitions that were written.
    pub fn commit(&self, write: &TableWrite) -> Result<usize> {
        let table = if write.is_new { self.draft(write.table.clone()) } else { self.table(&write.table.name) }?;
        let is_same =
            table.files.location == write.table.files.location && table.files.format == write.table.files.format;
        ensure!(
            is_same && table.columns().eq(write.table.columns()),
            "`{}` was altered while it was written",
            table.name
        );
        let known = if write.is_new { Vec::new() } else { self.partitions(&table)? };
        let changes = self.changes(write, &known)?;
        let (system, journal) = (self.places.file_system(&write.staging)?, write.staging.join(JOURNAL));
        system.put(&mut &serde_json::to_vec(&changes)?[..], &journal)?;
        let mut made = Vec::new();
        let created = if write.is_new { self.create_table(&table) } else { Ok(()) };
        let is_created = write.is_new && created.is_ok();
        if let Err(error) = created.and_then(|()| self.carry_out(&table, &write.staging, &changes, &mut made)) {
            // If a move cannot be undone, the journal stays, and the change is finished later instead.
            let undone = made.iter().rev().try_for_each(|(from, to)| system.rename(to, from));
            if undone.and_then(|()| system.delete(&journal)).is_ok() && is_created {
                self.catalog.drop_table(&table.name)?;
            }
            return Err(error.context(format!("cannot store into `{}`", table.name)));
        }
        self.clean_up(&write.staging).map(|()| changes.len())
    }

    fn changes(&self, write: &TableWrite, known: &[Partition]) -> Result<Vec<Change>> {
        let (table, staged, system) = (&write.table, write.staged(), self.places.file_system(&write.staging)?);
        // A partition that is named is written even if no row goes there.
        let mut files: BTreeMap<Vec<String>, Vec<PathBuf>> =
            write.partition.whole().map(|values| (values, Vec::new())).into_iter().collect();
        for entry in system.status(&staged)?.map(|root| system.tree(root)).transpose()?.unwrap_or_default() {
            let file = entry.path.strip_prefix(&staged)?;
            if !entry.is_folder && entry.size > 0 && !file.ancestors().any(is_hidden) {
                let folders = file
                    .iter()
                    .zip(0..)
                    .map_while(|(name, depth)| table.value_of_folder(depth, &name.to_string_lossy()));
                let values = folders.collect::<Result<Vec<String>>>()?;
                // Without any rows, a format may still write a file of its header.
                if values.len() == table.partition_columns.len() {
                    files.entry(values).or_default().push(file.to_owned());
                }
            }
        }
        let change = |(values, files): (Vec<String>, Vec<PathBuf>)| {
            let partition = place_of(table, known, &values);
            let (folder, name) = (self.folder(&partition.files.location)?, table.partition_name(&values));
            ensure!(are_on_one_file_system(&folder, &staged), "the partition {name} is not on its table's file system");
            ensure!(
                write.overwrites || partition.files.format.name()? == table.files.format.name()?,
                "the partition {name} is in another format than its table now has, so it can only be overwritten"
            );
            let entries = self.entries(&folder)?.into_iter().filter(|entry| !is_hidden(&entry.path));
            let mut taken: HashSet<PathBuf> =
                entries.filter_map(|entry| Some(entry.path.file_name()?.into())).collect();
            ensure!(
                write.overwrites || taken.is_empty() || !table.has_flag("immutable"),
                "`{}` is immutable, and {} already holds rows",
                table.name,
                shown(&folder)
            );
            let old = if write.overwrites {
                self.check_expendable(&folder).map(|()| Vec::from_iter(taken.clone()))?
            } else {
                Vec::new()
            };
            let named = |file: PathBuf| {
                let last = file.parent().and_then(Path::file_name).and_then(|name| name.to_str());
                let bucket = last
                    .and_then(|name| name.strip_prefix(BUCKET_FIELD)?.strip_prefix('='))
                    .filter(|_| table.files.buckets.is_some());
                let name = write.free_name(&file, bucket, &mut taken);
                (file, name)
            };
            Ok(Change { values, old, new: files.into_iter().map(named).collect() })
        };
        files.into_iter().map(change).collect()
    }

    /// Makes the moves that are still to be made, listing them in `made`, and then tells the catalog.
    fn carry_out(
        &self,
        table: &Table,
        staging: &Path,
        changes: &[Change],
        made: &mut Vec<(PathBuf, PathBuf)>,
    ) -> Result<()> {
        let (system, known) = (self.places.file_system(staging)?, self.known_partitions(table)?);
        let partitions: Vec<Partition> = changes.iter().map(|change| place_of(table, &known, &change.values)).collect();
        for ((change, partition), number) in changes.iter().zip(&partitions).zip(0..) {
            let paths = change.old.iter().chain(change.new.iter().flat_map(|(file, name)| [file, name]));
            let is_inside = paths.flat_map(|path| path.components()).all(|step| matches!(step, Component::Normal(_)));
            ensure!(
                is_inside && change.values.len() == table.partition_columns.len(),
                "{} is damaged",
                shown(&staging.join(JOURNAL))
            );
            let folder = self.folder(&partition.files.location)?;
            let old =
                change.old.iter().map(|name| (folder.join(name), staging.join(format!("old-{number}")).join(name)));
            let new = change.new.iter().map(|(file, name)| (staging.join("new").join(file), folder.join(name)));
            for (from, to) in old.chain(new) {
                match system.rename(&from, &to) {
                    Ok(()) => made.push((from, to)),
                    Err(_) if system.status(&from)?.is_none() => {}
                    Err(error) => return Err(error.context(format!("cannot move {} to {}", shown(&from), shown(&to)))),
                }
            }
        }
        if let Some(properties) = without_statistics(&table.properties) {
            self.catalog.alter_table(&table.name, &Table { properties, ..table.clone() })?;
        }
        let is_known = |own: &Partition| known.binary_search_by(|known| known.values.cmp(&own.values)).is_ok();
        let (old, new): (Vec<Partition>, Vec<Partition>) = partitions.into_iter().partition(is_known);
        for mut partition in old.into_iter().filter(|partition| !partition.values.is_empty()) {
            let properties = without_statistics(&partition.properties);
            if properties.is_some() || partition.files.format != table.files.format {
                (partition.properties, partition.files.format) =
                    (properties.unwrap_or(partition.properties), table.files.format.clone());
                self.catalog.alter_partition(&table.name, &partition)?;
            }
        }
        self.add_partitions(table, &new)
    }

    fn clean_up(&self, staging: &Path) -> Result<()> {
        let system = self.places.file_system(staging)?;
        // Another reader may be at the same work.
        let delete =
            |path: &Path| system.delete(path).or_else(|error| system.status(path)?.map_or(Ok(()), |_| Err(error)));
        delete(&staging.join(JOURNAL)).and_then(|()| delete(staging))
    }

    pub(super) fn finish_commits(&self, table: &Table) -> Result<()> {
        for entry in self.entries(&self.folder(&table.files.location)?)? {
            let is_staging =
                entry.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGING_PREFIX));
            let system = self.places.file_system(&entry.path)?;
            let Some(journal) = is_staging.then(|| system.status(&entry.path.join(JOURNAL))).transpose()?.flatten()
            else {
                continue;
            };
            let mut text = vec![0; journal.size as usize];
            system.open(&journal.path)?.read_at(&mut text, 0)?;
            let changes: Vec<Change> =
                serde_json::from_slice(&text).with_context(|| format!("{} is damaged", shown(&journal.path)))?;
            self.carry_out(table, &entry.path, &changes, &mut Vec::new())
                .with_context(|| format!("cannot finish an interrupted store into `{}`", table.name))?;
            self.clean_up(&entry.path)?;
        }
        Ok(())
    }
}

/// The partition with these values, where it is or where it would be. `known` is in order.
fn place_of(table: &Table, known: &[Partition], values: &[String]) -> Partition {
    let found = known.binary_search_by(|partition| partition.values[..].cmp(values));
    found.map_or_else(|_| table.new_partition(values.to_vec()), |at| known[at].clone())
}
