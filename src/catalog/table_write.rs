//! New files on their way into a table, and the hidden folder of the table's in which they are staged.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::journal::{JOURNAL, Member, STAGED_FOLDER, STAGING_PREFIX};
use super::{PartitionSpec, Table};
use crate::storage::Places;

/// Follows the partition columns in the rows of a bucketed table, and in the staged folders' names.
pub const BUCKET_FIELD: &str = "pig_bucket";
/// The table's property that says which of Hive's two hashes picks a row's bucket.
pub const BUCKETING_VERSION: &str = "bucketing_version";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableWrite {
    pub table: Table,
    /// The table is created with its rows.
    pub is_new: bool,
    pub partition: PartitionSpec,
    pub mode: WriteMode,
    /// Files keep their own names where they can, as those of LOAD DATA do.
    pub keeps_names: bool,
    pub(super) staging: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WriteMode {
    Append,
    /// What was in the partitions that are written goes.
    Overwrite,
    /// Every partition that matches is emptied.
    Truncate,
}

impl TableWrite {
    pub fn new(table: Table, partition: PartitionSpec, mode: WriteMode, places: &Places) -> Result<TableWrite> {
        let name = format!("{STAGING_PREFIX}{:016x}", std::hash::RandomState::new().hash_one(0));
        let staging = places.data_path(&table.files.location)?.join(name);
        Ok(TableWrite { table, is_new: false, partition, mode, keeps_names: false, staging })
    }

    /// Where the new files go first, in folders named as the partitions are.
    pub fn staged(&self) -> PathBuf {
        self.staging.join(STAGED_FOLDER)
    }

    pub fn table_folder(&self) -> &Path {
        self.staging.parent().unwrap_or(&self.staging)
    }

    /// Removes what a failed job left, unless a journal there still has to be carried out.
    pub fn abandon(&self, places: &Places) -> Result<()> {
        let system = places.file_system(&self.staging)?;
        if system.status(&self.staging)?.is_some() && system.status(&self.staging.join(JOURNAL))?.is_none() {
            system.delete(&self.staging)?;
        }
        Ok(())
    }

    /// How the job's other journals refer to this write's.
    pub(super) fn member(&self) -> Member {
        Member { table: self.table.name.clone(), id: self.id().to_owned() }
    }

    /// What tells this write's staging folder from any other.
    pub(super) fn id(&self) -> &str {
        super::journal::id_of(&self.staging).unwrap_or_default()
    }

    /// A name for a staged file that is not among `taken`. Hive finds a bucket by the start of its files' names.
    pub(super) fn free_name(&self, file: &Path, taken: &mut HashSet<PathBuf>) -> PathBuf {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
        let stem = match self.bucket_of(file) {
            Some(bucket) => format!("{bucket:0>6}_0"),
            None if self.keeps_names => stem.to_owned(),
            None => format!("{stem}-{}", self.id()),
        };

        let copies = (1..).map(|copy| format!("{stem}_copy_{copy}{ending}"));
        let mut names = std::iter::once(format!("{stem}{ending}")).chain(copies).map(PathBuf::from);
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    }

    /// The number of the bucket that a staged file is for, which its folder's name tells.
    fn bucket_of<'f>(&self, file: &'f Path) -> Option<&'f str> {
        self.table.files.buckets.as_ref()?;
        let folder_name = file.parent()?.file_name()?.to_str()?;
        folder_name.strip_prefix(BUCKET_FIELD)?.strip_prefix('=')
    }
}
