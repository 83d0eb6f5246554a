//! Puts a job's new files in its tables, all or nothing.
//!
//! The files are first staged under a hidden folder of each table's. A journal there then lists every move. A commit
//! that fails undoes what it has done, and one whose process dies is finished by whoever next uses the table.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::changes::place_of;
use super::journal::{self, JOURNAL, Journal, Member, STAGED_FOLDER, STAGING_PREFIX};
use super::{Partition, Properties, Table, TableName, TableWrite, Warehouse};
use crate::storage::{FileSystem, shown};

/// How the properties that hold statistics start. Hive and Spark answer some queries from them, so a write drops them.
const STATISTICS: [&str; 6] =
    ["COLUMN_STATS_ACCURATE", "numRows", "numFiles", "rawDataSize", "totalSize", "spark.sql.statistics"];
/// The property that ties a new table to the journal that fills it, until that is done.
const CREATED_BY: &str = "pig.commit";

/// One table's part of a commit.
struct TableCommit {
    table: Table,
    staging: PathBuf,
    journal: Journal,
}

/// A step that has been taken, with what it takes to undo it.
enum Step {
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    CreatedTable(TableName),
    AddedPartition(TableName, Vec<String>),
    /// Holds the partition as it was.
    AlteredPartition(TableName, Box<Partition>),
}

impl Warehouse<'_> {
    pub fn commit(&self, writes: &[&TableWrite]) -> Result<()> {
        let commits = self.prepare(writes)?;

        let mut steps = Vec::new();
        if let Err(error) = self.carry_out_all(&commits, &mut steps) {
            return Err(match self.roll_back(&commits, &steps) {
                Ok(()) => error,
                Err(_) => error.context("the change is half made, and whoever next uses the table will finish it"),
            });
        }

        // The tables are right from here on, and the next reader cleans up whatever this leaves.
        let _ = commits.iter().rev().try_for_each(|commit| self.clean_up(&commit.staging));
        Ok(())
    }

    /// Works out each table's journal. The first write's is the leader.
    fn prepare(&self, writes: &[&TableWrite]) -> Result<Vec<TableCommit>> {
        let tables = writes.iter().map(|write| self.table_as_planned(write)).collect::<Result<Vec<Table>>>()?;

        let mut commits = Vec::new();
        for ((write, table), changes) in writes.iter().zip(tables).zip(self.changes(writes)?) {
            let mut journal = Journal { changes, creates_table: write.is_new, ..Journal::default() };
            if commits.is_empty() {
                journal.followers = writes[1..].iter().map(|follower| follower.member()).collect();
            } else {
                journal.leader = Some(writes[0].member());
            }
            commits.push(TableCommit { table, staging: write.staging.clone(), journal });
        }
        Ok(commits)
    }

    /// The table as it is now, unless it has changed in a way that the staged files do not fit.
    fn table_as_planned(&self, write: &TableWrite) -> Result<Table> {
        let planned = &write.table;
        if write.is_new {
            let mut table = self.draft(planned.clone())?;
            table.properties.insert(CREATED_BY.to_owned(), write.id().to_owned());
            return Ok(table);
        }

        let table = self.table(&planned.name)?;
        let is_same = table.files.location == planned.files.location
            && table.files.format == planned.files.format
            && table.columns().eq(planned.columns());
        ensure!(is_same, "`{}` was altered while it was written", table.name);
        Ok(table)
    }

    /// Writes the journals and carries them out, noting in `steps` what would have to be undone.
    fn carry_out_all(&self, commits: &[TableCommit], steps: &mut Vec<Step>) -> Result<()> {
        let cannot_store = |commit: &TableCommit| format!("cannot store into `{}`", commit.table.name);

        // The leader's journal is the last, since it makes them all count.
        for commit in commits.iter().rev() {
            self.write_journal(commit).with_context(|| cannot_store(commit))?;
        }

        for commit in commits {
            if commit.journal.creates_table {
                self.create_table(&commit.table).with_context(|| cannot_store(commit))?;
                steps.push(Step::CreatedTable(commit.table.name.clone()));
            }
            self.carry_out(commit, steps).with_context(|| cannot_store(commit))?;
        }
        Ok(())
    }

    /// Syncs the staged files' folders first, since they must be found after a power cut if the journal is.
    fn write_journal(&self, commit: &TableCommit) -> Result<()> {
        let system = self.places.file_system(&commit.staging)?;
        system.make_folder(&commit.staging)?;

        let staged = commit.staging.join(STAGED_FOLDER);
        let files = commit.journal.changes.iter().flat_map(|change| &change.new);
        let mut folders: Vec<PathBuf> =
            files.filter_map(|(file, _)| Some(staged.join(file).parent()?.into())).collect();
        folders.push(commit.staging.clone());
        system.sync_folders(&folders, &self.folder(&commit.table.files.location)?)?;

        commit.journal.write(&commit.staging, self.places)
    }

    /// Makes the moves that are still to be made, and then tells the catalog.
    fn carry_out(&self, commit: &TableCommit, steps: &mut Vec<Step>) -> Result<()> {
        let TableCommit { table, staging, journal } = commit;
        let system = self.places.file_system(staging)?;
        let known = self.known_partitions(table)?;

        let mut partitions = Vec::new();
        let mut folders = Vec::new();
        for (number, change) in journal.changes.iter().enumerate() {
            let partition = place_of(table, &known, &change.values);
            let folder = self.folder(&partition.files.location)?;
            system.make_folder(&folder).with_context(|| format!("cannot make {}", shown(&folder)))?;

            for name in &change.old {
                let to = staging.join(format!("old-{number}")).join(name);
                move_once(&*system, folder.join(name), to, steps)?;
            }
            for (file, name) in &change.new {
                let to = folder.join(name);
                let is_moved = move_once(&*system, staging.join(STAGED_FOLDER).join(file), to.clone(), steps)?;
                ensure!(is_moved, "the new file {} has gone", shown(&to));
            }

            partitions.push(partition);
            folders.push(folder);
        }

        system.sync_folders(&folders, &self.folder(&table.files.location)?)?;
        self.record(table, &known, partitions, steps)
    }

    /// Tells the catalog that these partitions have been written.
    fn record(&self, table: &Table, known: &[Partition], written: Vec<Partition>, steps: &mut Vec<Step>) -> Result<()> {
        let is_known = |own: &Partition| known.binary_search_by(|known| known.values.cmp(&own.values)).is_ok();
        let (old, new): (Vec<Partition>, Vec<Partition>) = written.into_iter().partition(is_known);

        for before in old.into_iter().filter(|partition| !partition.is_whole_table()) {
            let mut after = before.clone();
            after.properties = without_statistics(&before.properties);
            after.files.format = table.files.format.clone();

            if after.properties != before.properties || after.files.format != before.files.format {
                self.catalog.alter_partition(&table.name, &after)?;
                steps.push(Step::AlteredPartition(table.name.clone(), Box::new(before)));
            }
        }

        self.register_partitions(table, &new)?;
        steps.extend(new.into_iter().map(|partition| Step::AddedPartition(table.name.clone(), partition.values)));

        let mut properties = without_statistics(&table.properties);
        properties.remove(CREATED_BY);
        if properties != table.properties {
            self.catalog.alter_table(&table.name, &Table { properties, ..table.clone() })?;
        }
        Ok(())
    }

    /// Undoes the steps. If one cannot be undone, the journals stay, and the change is finished later instead.
    fn roll_back(&self, commits: &[TableCommit], steps: &[Step]) -> Result<()> {
        for step in steps.iter().rev() {
            match step {
                Step::Moved { from, to } => self.places.file_system(from)?.rename(to, from)?,
                Step::CreatedTable(table) => self.catalog.drop_table(table)?,
                Step::AddedPartition(table, values) => self.catalog.drop_partition(table, values)?,
                Step::AlteredPartition(table, before) => self.catalog.alter_partition(table, before)?,
            }
        }

        // The leader's journal goes first, and then the others no longer count.
        commits.iter().try_for_each(|commit| self.delete_if_there(&commit.staging.join(JOURNAL)))
    }

    fn clean_up(&self, staging: &Path) -> Result<()> {
        self.delete_if_there(&staging.join(JOURNAL))?;
        // A journal that came back after a power cut would be carried out over later commits.
        self.places.file_system(staging)?.sync(staging)?;
        self.delete_if_there(staging)
    }

    fn delete_if_there(&self, path: &Path) -> Result<()> {
        let system = self.places.file_system(path)?;
        match system.delete(path) {
            Err(error) if system.status(path)?.is_some() => Err(error),
            _ => Ok(()),
        }
    }

    /// Carries out the journals that dead processes have left in a table.
    pub(super) fn finish_commits(&self, table: &Table) -> Result<()> {
        if self.is_planned() {
            return Ok(());
        }

        for entry in self.entries(&self.folder(&table.files.location)?)? {
            let Some(id) = journal::id_of(&entry.path) else { continue };
            let Some(journal) = Journal::read(&entry.path, table, self.places)? else { continue };
            if !self.counts(&journal, id, table)? {
                continue;
            }

            let commit = TableCommit { table: table.clone(), staging: entry.path, journal };
            self.finish(&commit)
                .with_context(|| format!("cannot finish an interrupted store into `{}`", table.name))?;
        }
        Ok(())
    }

    /// Whether the journal's job had got far enough to be finished.
    fn counts(&self, journal: &Journal, id: &str, table: &Table) -> Result<bool> {
        if journal.creates_table {
            return Ok(table.properties.get(CREATED_BY).is_some_and(|creator| creator == id));
        }
        match &journal.leader {
            Some(leader) => Ok(self.commit_of(leader)?.is_some()),
            None => Ok(true),
        }
    }

    /// Carries out one journal that its own process did not finish.
    fn finish(&self, commit: &TableCommit) -> Result<()> {
        // The other tables' journals must still count when this one has gone.
        for member in &commit.journal.followers {
            if let Some(mut follower) = self.commit_of(member)? {
                follower.journal.leader = None;
                follower.journal.write(&follower.staging, self.places)?;
            }
        }

        self.carry_out(commit, &mut Vec::new())?;
        match self.clean_up(&commit.staging) {
            // Another reader may have been at the same work.
            Err(error) if self.places.file_system(&commit.staging)?.status(&commit.staging)?.is_some() => Err(error),
            _ => Ok(()),
        }
    }

    /// Another table's part of the same job, if its journal is still there.
    fn commit_of(&self, member: &Member) -> Result<Option<TableCommit>> {
        let Some(table) = self.find_table(&member.table)? else { return Ok(None) };
        let staging = self.folder(&table.files.location)?.join(format!("{STAGING_PREFIX}{}", member.id));
        let journal = Journal::read(&staging, &table, self.places)?;
        Ok(journal.map(|journal| TableCommit { table, staging, journal }))
    }
}

/// Makes a move that an earlier try may have made. Returns false if the file is at neither place.
fn move_once(system: &dyn FileSystem, from: PathBuf, to: PathBuf, steps: &mut Vec<Step>) -> Result<bool> {
    if let Err(error) = system.rename(&from, &to) {
        if !matches!(system.status(&from), Ok(None)) {
            return Err(error.context(format!("cannot move {} to {}", shown(&from), shown(&to))));
        }
        if system.status(&to)?.is_none() {
            return Ok(false);
        }
    }

    steps.push(Step::Moved { from, to });
    Ok(true)
}

fn without_statistics(properties: &Properties) -> Properties {
    let mut rest = properties.clone();
    rest.retain(|key, _| !STATISTICS.iter().any(|start| key.starts_with(start)));
    rest
}
