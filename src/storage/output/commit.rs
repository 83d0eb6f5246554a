//! The hidden folder in which an output is made, and giving it the output's name.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{Published, is_standard_output};
use crate::storage::places::{Claim, exchange};
use crate::storage::{Codec, Entry, FileSystem, Places, is_hidden, is_remote, is_root, shown, unique_number};
use crate::syntax::{Diagnostic, Span};

const PARALLEL_REQUESTS: usize = 16;
/// Starts the name of an output that is being replaced. That may be its only copy, so no later run removes it.
const REPLACED_PREFIX: &str = "._replaced-";
/// So much of the output's own name follows, within the 255 bytes that a name may have.
const MOST_NAME_BYTES: usize = 200;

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
    /// Last, so that the hidden names have an owner for as long as anything has them.
    claim: Arc<Claim>,
}

/// What becomes the target.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Folder,
    File,
}

impl Staging {
    pub fn create(target: &Path, overwrites: bool, places: &Places) -> Result<Staging> {
        places.check(target, crate::permissions::Action::Write)?;
        let system = places.file_system(target)?;
        refuse_existing(&*system, target, overwrites)?;
        ensure!(!is_root(target), "the output has no parent folder");

        // A local one is staged on its own disk, so that it can be renamed.
        let mut folders_above = target.ancestors().skip(1);
        let beside = folders_above.find(|folder| is_remote(target) || folder.exists()).unwrap_or(target);
        let claim = Arc::new(Claim::new(beside, places));

        Ok(Staging {
            target: target.to_owned(),
            overwrites,
            places: places.clone(),
            system,
            local: make_local_folder(&claim, target)?,
            remote: None,
            attempts: None,
            claim,
        })
    }

    pub fn local_folder(&self) -> &Path {
        self.local.path()
    }

    fn is_local(&self) -> bool {
        !is_remote(&self.target)
    }

    /// Whether the files are to stay on the local disk. Those that are to be uploaded, and a test's, need no syncing.
    pub fn needs_sync(&self) -> bool {
        self.is_local() && self.places.scratch.is_none()
    }

    /// The folder that is to become the target.
    pub fn staged(&mut self) -> PathBuf {
        if self.is_local() {
            return self.local.path().to_owned();
        }
        self.remote.get_or_insert_with(|| self.claim.path()).clone()
    }

    pub fn attempts_path(&self) -> PathBuf {
        self.claim.path_for("attempts")
    }

    pub fn make_attempts_folder(&mut self) -> Result<PathBuf> {
        let folder = self.attempts.insert(self.attempts_path()).clone();
        self.system.make_folder(&folder)?;
        Ok(folder)
    }

    /// Leaves the staged folder under its hidden name, and returns that.
    pub fn keep(mut self) -> PathBuf {
        let staged = self.staged();
        self.give_up_staged();
        staged
    }

    /// From now on, dropping leaves the staged folder alone. The local copy of a remote one is still removed.
    fn give_up_staged(&mut self) {
        let is_local = self.remote.take().is_none();
        self.local.disable_cleanup(is_local);
    }

    /// Gets the finished files to the target's file system.
    pub fn upload(&mut self) -> Result<()> {
        let staged = self.staged();
        let local = self.local.path();
        if staged == local {
            return Ok(());
        }

        let folder = Entry { path: local.to_owned(), is_folder: true, ..Entry::default() };
        let mut files = self.places.file_system(local)?.tree(folder)?;
        files.retain(|file| !file.is_folder);

        side_by_side(&files, |file| {
            let destination = staged.join(file.path.strip_prefix(local)?);
            self.system.send(&|| Ok(Box::new(File::open(&file.path)?)), &destination)
        })
    }

    /// Gives the staged folder the target's name, and what had that name a hidden one.
    pub fn publish(mut self) -> Result<Published> {
        let staged = self.staged();
        let published = self.put_in_place(&staged, Shape::Folder)?;

        self.give_up_staged();
        Ok(published)
    }

    /// As `publish`, for one file in the staged folder.
    pub fn publish_file(mut self, name: &str) -> Result<Published> {
        let staged = self.staged().join(name);

        // A private file stays private when it is replaced. Some file systems have no permissions to set.
        if self.is_local()
            && let Ok(old) = self.target.metadata()
            && old.is_file()
        {
            let _ = fs::set_permissions(&staged, old.permissions());
        }
        self.put_in_place(&staged, Shape::File)
    }

    fn put_in_place(&self, staged: &Path, shape: Shape) -> Result<Published> {
        let exists = refuse_existing(&*self.system, &self.target, self.overwrites)?;
        let replaced = exists.then(|| replaced_path(&self.target));

        let is_swapped = match &replaced {
            Some(replaced) if self.is_local() => self.swap(staged, replaced).with_context(|| self.cannot_create())?,
            _ => false,
        };
        if !is_swapped {
            self.rename_to_target(staged, shape, replaced.as_deref())?;
        }

        Ok(Published {
            system: self.system.clone(),
            target: self.target.clone(),
            replaced,
            is_confirmed: false,
            claim: self.claim.clone(),
        })
    }

    /// Replaces the target at a stroke, and returns false where the system cannot. The new output first takes the name
    /// that the old one is to get, so that the old one never has a name that a later run would remove.
    fn swap(&self, staged: &Path, replaced: &Path) -> Result<bool> {
        self.system.rename(staged, replaced)?;
        if exchange(replaced, &self.target) {
            return Ok(true);
        }

        self.system.rename(replaced, staged).inspect_err(|_| drop(self.system.delete(replaced)))?;
        Ok(false)
    }

    /// `replaced` is where the old output is to go, if there is one.
    fn rename_to_target(&self, staged: &Path, shape: Shape, replaced: Option<&Path>) -> Result<()> {
        let Staging { system, target, .. } = self;
        let rename = |from: &Path| match shape {
            Shape::Folder => system.rename(from, target),
            Shape::File => system.rename_to_new(from, target),
        };

        if let Some(replaced) = replaced {
            system.rename(target, replaced).with_context(|| self.cannot_create())?;
        }

        let Err(error) = rename(staged) else { return Ok(()) };
        match replaced {
            Some(replaced) if rename(replaced).is_err() => {
                bail!("{}: {error}; what it held before is kept in {}", self.cannot_create(), shown(replaced))
            }
            Some(_) => {}
            // Another run has got there first.
            None => drop(refuse_existing(&**system, target, false)?),
        }
        Err(error).with_context(|| self.cannot_create())
    }

    fn cannot_create(&self) -> String {
        format!("cannot create {}", shown(&self.target))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // The failure that led here is the one to report.
        self.remote.iter().chain(&self.attempts).for_each(|folder| drop(self.system.delete(folder)));
    }
}

fn make_local_folder(claim: &Claim, target: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(claim.name()).rand_bytes(0);
    if is_remote(target) {
        // Others may list the temporary folder.
        builder.permissions(PermissionsExt::from_mode(0o700));
    }

    let parent = claim.local_folder();
    builder.tempdir_in(parent).with_context(|| format!("cannot write in {}", shown(parent)))
}

/// Such as `._replaced-5f0c1e9a8d41b7c2-totals`.
fn replaced_path(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let name = &name[..name.floor_char_boundary(MOST_NAME_BYTES)];
    target.with_file_name(format!("{REPLACED_PREFIX}{:x}-{name}", unique_number()))
}

/// For requests that mostly wait, and so have threads of their own.
pub fn side_by_side<T: Sync>(items: &[T], request: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_REQUESTS).build()?;
    threads.install(|| items.par_iter().try_for_each(&request))
}

/// Returns whether there is something to replace.
pub fn refuse_existing(system: &dyn FileSystem, target: &Path, overwrites: bool) -> Result<bool> {
    if is_standard_output(target) {
        return Ok(false);
    }

    let cannot_write = || format!("cannot write {}", shown(target));
    let Some(found) = system.status(target).with_context(cannot_write)? else { return Ok(false) };

    // Only what a STORE could have made is replaced, so a slip in a path cannot remove a tree of other files.
    let is_stored = found.is_folder && is_result_of_a_store(system, target).with_context(cannot_write)?;
    let error = Diagnostic::new(Span::default(), format!("the output `{}` already exists", shown(target)));

    // A link that leads nowhere is special too.
    if found.is_special && target.exists() {
        bail!(error.note("it is a pipe or a device").help("STORE INTO '-', and send standard output there"));
    }
    if overwrites {
        if found.is_folder && !is_stored {
            bail!(error.note("`-overwrite` replaces only a folder of part files, and this one holds others"));
        }
        return Ok(true);
    }

    if is_stored {
        bail!(error.help(
            "store somewhere else, or replace it once the new result is whole: give the storer '-overwrite' as its \
             last argument, as in `USING PigStorage('\\t', '-overwrite')`"
        ));
    }
    if !found.is_folder {
        bail!(error.help(
            "store under another name, or replace the file once the new result is whole: give the storer \
             '-overwrite' as its last argument, as in `USING AutoStorage('-overwrite')`"
        ));
    }
    bail!(error.help("store to a folder that does not exist yet"))
}

fn is_result_of_a_store(system: &dyn FileSystem, folder: &Path) -> Result<bool> {
    let entries = system.list(folder)?;
    let is_finished = entries.iter().any(|entry| entry.path.ends_with("_SUCCESS"));

    for entry in entries.into_iter().filter(|entry| !is_hidden(&entry.path)) {
        let is_own = if entry.is_folder {
            is_finished && is_folder_of_a_key(system, entry)?
        } else {
            name_of(&entry).starts_with("part")
        };
        if !is_own {
            return Ok(false);
        }
    }
    Ok(true)
}

/// MultiStorage makes a folder for each key, and starts the names of its files with the key.
fn is_folder_of_a_key(system: &dyn FileSystem, folder: Entry) -> Result<bool> {
    let name = name_of(&folder);
    // A compressed folder's name ends with its codec's suffix.
    let key = name.strip_suffix(Codec::of_name(&folder.path).suffix()).unwrap_or(&name);
    let is_named_for_key = |file: &Entry| name_of(file).strip_prefix(key).is_some_and(|rest| rest.starts_with('-'));

    Ok(system.tree(folder)?.iter().all(|entry| entry.is_folder || is_hidden(&entry.path) || is_named_for_key(entry)))
}

fn name_of(entry: &Entry) -> String {
    entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
