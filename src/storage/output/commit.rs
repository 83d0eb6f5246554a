//! The hidden folder in which an output is made, and giving it the output's name.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::storage::places::exchange;
use crate::storage::{Entry, FileSystem, Places, is_hidden, is_remote, is_root, shown, unique_name};
use crate::syntax::{Diagnostic, Span};

const PARALLEL_REQUESTS: usize = 16;

/// Dropping it removes what a failed run wrote.
pub struct Staging {
    target: PathBuf,
    overwrites: bool,
    places: Places,
    pub system: Arc<dyn FileSystem>,
    /// Holds the pieces and then the parts. For a local output it is on the same disk, and becomes the target.
    local: TempDir,
    /// The copy of `local` on the target's file system, if that is another.
    remote: Option<PathBuf>,
    attempts: Option<PathBuf>,
}

impl Staging {
    pub fn create(target: &Path, overwrites: bool, places: &Places) -> Result<Staging> {
        let system = places.file_system(target)?;
        refuse_existing(&*system, target, overwrites)?;
        ensure!(!is_root(target), "the output has no parent folder");
        let parent = if is_remote(target) {
            let chosen = places.config.get("pig.temp.dir").map(PathBuf::from).filter(|folder| folder.is_dir());
            chosen.unwrap_or_else(std::env::temp_dir)
        } else {
            target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(target).to_owned()
        };
        let mut builder = tempfile::Builder::new();
        if is_remote(target) {
            // Others may list the temporary folder.
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        }
        let local = builder.prefix("._temporary-").tempdir_in(&parent);
        let local = local.with_context(|| format!("cannot write in {}", shown(&parent)))?;
        Ok(Staging {
            target: target.to_owned(),
            overwrites,
            places: places.clone(),
            system,
            local,
            remote: None,
            attempts: None,
        })
    }

    pub fn local_folder(&self) -> &Path {
        self.local.path()
    }

    /// The folder that is to become the target.
    pub fn staged(&mut self) -> PathBuf {
        match is_remote(&self.target) {
            true => self.remote.get_or_insert_with(|| self.target.with_file_name(unique_name())).clone(),
            false => self.local.path().to_owned(),
        }
    }

    pub fn attempts_folder(&mut self) -> Result<PathBuf> {
        let beside = self.staged().with_file_name(unique_name());
        let folder = self.attempts.get_or_insert(beside).clone();
        self.system.make_folder(&folder).map(|()| folder)
    }

    /// Leaves the staged folder under its hidden name, and returns that.
    pub fn keep(mut self) -> PathBuf {
        let staged = self.staged();
        self.local.disable_cleanup(self.remote.take().is_none());
        staged
    }

    /// Gets the finished files to the target's file system.
    pub fn upload(&mut self) -> Result<()> {
        let (staged, local) = (self.staged(), self.local.path());
        if staged == local {
            return Ok(());
        }
        let mut files = self.places.file_system(local)?.tree(Entry {
            path: local.to_owned(),
            is_folder: true,
            ..Entry::default()
        })?;
        files.retain(|file| !file.is_folder);
        side_by_side(&files, |file| {
            self.system.send(&|| Ok(Box::new(File::open(&file.path)?)), &staged.join(file.path.strip_prefix(local)?))
        })
    }

    pub fn commit(mut self) -> Result<()> {
        let (system, target) = (&*self.system, &self.target);
        let exists = refuse_existing(system, target, self.overwrites)?;
        let staged = self.remote.as_deref().unwrap_or(self.local.path());
        if exists && self.remote.is_none() && exchange(staged, target) {
            // The old output goes only once the new one's name is on the disk.
            File::open(target.parent().unwrap_or(target))?.sync_all()?;
            return system.delete(staged).with_context(|| format!("cannot remove the old output, {}", shown(staged)));
        }
        let replaced = exists.then(|| target.with_file_name(unique_name()));
        let cannot_create = || format!("cannot create {}", shown(target));
        replaced.iter().try_for_each(|replaced| system.rename(target, replaced)).with_context(cannot_create)?;
        if let Err(error) = system.rename(staged, target) {
            match replaced {
                Some(replaced) if system.rename(&replaced, target).is_err() => {
                    bail!("{}: {error}; what it held before is kept in {}", cannot_create(), shown(&replaced))
                }
                Some(_) => {}
                // Another run has got there first.
                None => drop(refuse_existing(system, target, false)?),
            }
            return Err(error).with_context(cannot_create);
        }
        self.local.disable_cleanup(self.remote.take().is_none());
        replaced.iter().try_for_each(|replaced| system.delete(replaced))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // The failure that led here is the one to report.
        self.remote.iter().chain(&self.attempts).for_each(|folder| drop(self.system.delete(folder)));
    }
}

/// For requests that mostly wait, and so have threads of their own.
pub fn side_by_side<T: Sync>(items: &[T], request: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_REQUESTS).build()?;
    threads.install(|| items.par_iter().try_for_each(&request))
}

/// Returns whether there is something to replace.
fn refuse_existing(system: &dyn FileSystem, target: &Path, overwrites: bool) -> Result<bool> {
    let status = system.status(target).with_context(|| format!("cannot write {}", shown(target)))?;
    let Some(found) = status else { return Ok(false) };
    let error = Diagnostic::new(Span::default(), format!("the output `{}` already exists", shown(target)));
    // Only what a STORE could have made is replaced, so a slip in a path cannot remove a tree of other files.
    let is_part = |Entry { path, .. }: &Entry| {
        is_hidden(path) || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part"))
    };
    let holds_only_parts = || found.is_folder && system.list(target).is_ok_and(|entries| entries.iter().all(is_part));
    match overwrites {
        true if !found.is_folder || holds_only_parts() => Ok(true),
        false if !holds_only_parts() => bail!(error.help("store to a folder that does not exist yet")),
        true => bail!(error.note("`-overwrite` replaces only a folder of part files, and this one holds others")),
        false => bail!(error.help(format!("store somewhere else, or remove it first with `rmf {}`", shown(target)))),
    }
}
