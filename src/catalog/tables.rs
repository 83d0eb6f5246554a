//! Finding, creating, renaming and dropping a warehouse's tables.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail, ensure};

use super::{Table, TableName, Warehouse, checked_name, location_under};
use crate::storage::{Entry, is_hidden, shown};
use crate::syntax::{Diagnostic, Span};
use crate::types::Type;

impl Warehouse<'_> {
    /// The names of a database's tables, in order.
    pub fn tables(&self, database: &str) -> Result<Vec<String>> {
        let database = self.database(database)?;
        let mut names = self.catalog.tables(&database.name)?;
        names.sort();
        Ok(names)
    }

    pub fn find_table(&self, name: &TableName) -> Result<Option<Table>> {
        self.catalog.table(name)
    }

    /// As `find_table`, but one that is missing is an error.
    pub fn table(&self, name: &TableName) -> Result<Table> {
        if let Some(table) = self.catalog.table(name)? {
            return Ok(table);
        }

        if let Some(tree) = &self.places.scratch {
            tree.has_lacked_table.store(true, Ordering::Relaxed);
        }

        let known = self.tables(&name.database)?;
        let error = Diagnostic::new(Span::default(), format!("there is no table named `{name}`"));
        bail!(error.suggest(&name.table, known.iter().map(String::as_str)))
    }

    /// Where a table is if it has no LOCATION: under its own name in its database's folder.
    fn usual_location(&self, name: &TableName) -> Result<String> {
        let database = self.database(&name.database)?;
        Ok(location_under(&database.location, &name.table))
    }

    /// Checks a table that is to be created, and gives it the usual location if it has none.
    pub fn draft(&self, mut table: Table) -> Result<Table> {
        ensure!(self.catalog.table(&table.name)?.is_none(), "the table `{}` already exists", table.name);
        check_columns(&table)?;

        // This also checks that the database exists.
        let usual = self.usual_location(&table.name)?;
        if !table.files.location.is_empty() {
            return Ok(table);
        }
        table.files.location = usual;

        // A managed table would take such files for its own, and delete them when it is dropped.
        let folder = self.folder(&table.files.location)?;
        if !table.is_external && !self.is_planned() && self.entries(&folder)?.iter().any(may_hold_rows) {
            let error = Diagnostic::new(Span::default(), format!("{} already holds files", shown(&folder)));
            bail!(error.help("to make a table of them, add EXTERNAL or name the folder with LOCATION"));
        }
        Ok(table)
    }

    pub fn create_table(&self, draft: &Table) -> Result<()> {
        self.make_folder(&draft.files.location)?;
        self.catalog.add_table(draft)
    }

    pub fn alter_table(&self, table: &Table) -> Result<()> {
        check_columns(table)?;
        self.catalog.alter_table(&table.name, table)
    }

    /// A managed table in its usual folder takes the folder along.
    pub fn rename_table(&self, table: &Table, name: TableName) -> Result<()> {
        ensure!(self.catalog.table(&name)?.is_none(), "the table `{name}` already exists");
        // A job's journals know one another by their tables' names.
        self.finish_commits(table)?;

        let new_location = self.usual_location(&name)?;
        let mut renamed = Table { name, ..table.clone() };

        let is_ours_to_move = !table.is_external && !self.catalog.moves_renamed_tables();
        if is_ours_to_move && table.files.location == self.usual_location(&table.name)? {
            renamed.files.location = new_location;
            return self.move_table(table, &renamed);
        }
        self.catalog.alter_table(&table.name, &renamed)
    }

    /// Moves a table's folder to the location of `renamed`, and tells the catalog where it and its partitions now are.
    fn move_table(&self, table: &Table, renamed: &Table) -> Result<()> {
        let old_location = &table.files.location;
        let new_location = &renamed.files.location;
        let from = self.folder(old_location)?;
        let to = self.folder(new_location)?;
        let partitions = self.partitions(table)?;

        let system = self.places.file_system(&from)?;
        self.make_folder(old_location)?;
        system.rename(&from, &to).with_context(|| format!("cannot move {} to {}", shown(&from), shown(&to)))?;

        if let Err(error) = self.catalog.alter_table(&table.name, renamed) {
            let _ = system.rename(&to, &from);
            return Err(error);
        }

        let old_prefix = format!("{old_location}/");
        for mut partition in partitions {
            if !partition.is_whole_table()
                && let Some(within) = partition.files.location.strip_prefix(&old_prefix)
            {
                partition.files.location = format!("{new_location}/{within}");
                self.catalog.alter_partition(&renamed.name, &partition)?;
            }
        }
        Ok(())
    }

    /// A managed table's files are deleted, and an external one's stay.
    pub fn drop_table(&self, table: &Table) -> Result<()> {
        // Other tables' journals may hang on one here. A table whose journal is damaged can still be dropped.
        let _ = self.finish_commits(table);

        let mut folders = Vec::new();
        if !table.is_external {
            for partition in self.catalog.partitions(&table.name)? {
                folders.push(self.folder_to_delete(&partition.files.location)?);
            }
            folders.push(self.folder_to_delete(&table.files.location)?);
        }

        self.catalog.drop_table(&table.name)?;
        folders.iter().try_for_each(|folder| self.delete_folder(folder))
    }

    /// The folder of a managed table or partition that is being dropped. Fails if it must not be deleted.
    pub(super) fn folder_to_delete(&self, location: &str) -> Result<PathBuf> {
        let with_help = |error| {
            let error = Diagnostic::from_error(error, Span::default());
            error.help("to keep the files, first SET TBLPROPERTIES ('EXTERNAL'='TRUE')")
        };

        let folder = self.folder(location).map_err(with_help)?;
        self.check_expendable(&folder).map_err(with_help)?;
        Ok(folder)
    }
}

/// Hidden files hold no rows, but a partition's folder may look hidden, as `_day=1` does.
fn may_hold_rows(entry: &Entry) -> bool {
    let is_partition = entry.path.file_name().is_some_and(|name| name.as_bytes().contains(&b'='));
    is_partition || !is_hidden(&entry.path)
}

/// Checks the names and types of a table's columns, and that its buckets name some of them.
fn check_columns(table: &Table) -> Result<()> {
    let file_columns = &table.files.columns;
    ensure!(!file_columns.is_empty(), "a table needs a column that is not a partition column");

    let mut names = HashSet::new();
    for (at, (name, ty)) in table.typed_columns()?.into_iter().enumerate() {
        checked_name(&name)?;
        ensure!(names.insert(name.clone()), "two columns would be named `{name}`");

        let pig_type = ty.to_pig();
        let is_partition_column = at >= file_columns.len();
        ensure!(pig_type != Type::Null, "the column `{name}` needs a type: CAST its NULL");
        ensure!(
            !(is_partition_column && pig_type.is_complex()),
            "a table cannot be partitioned by `{name}`, which is {ty}"
        );
    }

    if let Some(buckets) = &table.files.buckets {
        let sort_columns = buckets.sorted_by.iter().map(|(name, _)| name);
        for name in buckets.columns.iter().chain(sort_columns) {
            ensure!(file_columns.iter().any(|column| column.name == *name), "the buckets need a column named `{name}`");
        }
    }
    Ok(())
}
