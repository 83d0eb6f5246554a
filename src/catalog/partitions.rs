//! Listing, adding, renaming and dropping the partitions of a warehouse's tables.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Partition, Table, Warehouse};
use crate::storage::{shown, url_of};

/// A folder under a table's, and the partition values that its path stands for.
struct PartitionFolder {
    path: PathBuf,
    values: Vec<String>,
}

impl Warehouse<'_> {
    /// A table's partitions, in the order of their values. A table without partition columns has one, with no values.
    pub fn partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        self.finish_commits(table)?;
        self.known_partitions(table)
    }

    /// As `partitions`, but it does not first finish the commits that were interrupted.
    pub(super) fn known_partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        if table.partition_columns.is_empty() {
            return Ok(vec![table.new_partition(Vec::new())]);
        }

        let mut partitions = self.catalog.partitions(&table.name)?;
        partitions.sort_by(|a, b| a.values.cmp(&b.values));
        Ok(partitions)
    }

    pub fn add_partitions(&self, table: &Table, partitions: &[Partition]) -> Result<()> {
        for partition in partitions {
            self.make_folder(&partition.files.location)?;
        }
        self.register_partitions(table, partitions)
    }

    /// Adds partitions whose folders are there already.
    pub(super) fn register_partitions(&self, table: &Table, partitions: &[Partition]) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        self.catalog.add_partitions(&table.name, partitions)
    }

    pub fn alter_partition(&self, table: &Table, partition: &Partition) -> Result<()> {
        self.catalog.alter_partition(&table.name, partition)
    }

    /// In a managed table, a partition in its usual folder takes the folder along.
    pub fn rename_partition(&self, table: &Table, old: &Partition, values: Vec<String>) -> Result<()> {
        let is_taken = self.partitions(table)?.iter().any(|partition| table.canonical_values(partition) == values);
        ensure!(!is_taken, "the partition {} already exists", table.partition_name(&values));

        let mut new = Partition { values, ..old.clone() };
        if !table.is_external && old.files.location == table.usual_location_of(&old.values) {
            new.files.location = table.usual_location_of(&new.values);
        }

        let from = self.folder(&old.files.location)?;
        let to = self.folder(&new.files.location)?;
        let moves = from != to;
        ensure!(!moves || self.entries(&to)?.is_empty(), "{} already holds files", shown(&to));

        // Both are listed while the folder moves, so that a crash leaves no rows out of the table.
        self.catalog.add_partitions(&table.name, std::slice::from_ref(&new))?;
        if moves
            && self.has_folder(old)?
            && let Err(error) = self.move_over_empty(&from, &to)
        {
            let _ = self.catalog.drop_partition(&table.name, &new.values);
            return Err(error);
        }
        self.catalog.drop_partition(&table.name, &old.values)
    }

    /// Moves a folder to where there is nothing, or an empty folder.
    fn move_over_empty(&self, from: &Path, to: &Path) -> Result<()> {
        self.delete_folder(to)?;
        self.places.file_system(from)?.rename(from, to)
    }

    /// In a managed table, its folder is deleted, and so are those above it that this leaves empty.
    pub fn drop_partition(&self, table: &Table, partition: &Partition) -> Result<()> {
        let own_folder = if table.is_external { None } else { Some(self.folder_to_delete(&partition.files.location)?) };
        let root = self.folder(&table.files.location)?;
        self.catalog.drop_partition(&table.name, &partition.values)?;

        let Some(folder) = own_folder else { return Ok(()) };
        self.delete_folder(&folder)?;

        let is_within_table = |parent: &&Path| parent.starts_with(&root) && *parent != root;
        for parent in folder.ancestors().skip(1).take_while(is_within_table) {
            if self.entries(parent)?.is_empty() {
                self.delete_folder(parent)?;
            }
        }
        Ok(())
    }

    /// The partitions that have a folder under the table's, and that the catalog lacks.
    pub fn unlisted_partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        let mut folders = vec![PartitionFolder { path: self.folder(&table.files.location)?, values: Vec::new() }];
        for _ in &table.partition_columns {
            for parent in std::mem::take(&mut folders) {
                folders.extend(self.folders_of_next_column(table, &parent)?);
            }
        }

        // Two folders may spell one value, as `day=7` and `day=07` do, and the first is taken.
        let mut seen: HashSet<Vec<String>> =
            self.partitions(table)?.iter().map(|known| table.canonical_values(known)).collect();
        let mut unlisted = Vec::new();
        for PartitionFolder { path, values } in folders {
            if seen.insert(values.clone()) {
                let mut partition = table.new_partition(values);
                partition.files.location = url_of(&path);
                unlisted.push(partition);
            }
        }
        Ok(unlisted)
    }

    /// The folders in `parent` that are named for the first partition column of which it has no value.
    fn folders_of_next_column(&self, table: &Table, parent: &PartitionFolder) -> Result<Vec<PartitionFolder>> {
        let mut folders = Vec::new();

        for entry in self.entries(&parent.path)?.into_iter().filter(|entry| entry.is_folder) {
            let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
            let value = table.value_of_folder(parent.values.len(), &name);
            let value = value.with_context(|| format!("{} cannot be a partition", shown(&entry.path)))?;

            if let Some(value) = value {
                let mut values = parent.values.clone();
                values.push(value);
                folders.push(PartitionFolder { path: entry.path, values });
            }
        }
        Ok(folders)
    }

    pub fn has_folder(&self, partition: &Partition) -> Result<bool> {
        let folder = self.folder(&partition.files.location)?;
        Ok(self.places.file_system(&folder)?.status(&folder)?.is_some())
    }
}
