//! Copying, moving and deleting, within a file system or between two.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::whole_folder::whole_listing;
use super::{
    Claim, Entry, FileSystem, InputFile, Places, are_on_one_file_system, is_hidden, is_remote, is_root, shown,
};
use crate::permissions::{Action, Gate, Policy};
use crate::syntax::{Diagnostic, Span};

/// What the patterns match. Each must match something, unless `may_miss`.
pub fn existing(places: &Places, patterns: &[&str], may_miss: bool) -> Result<Vec<Entry>> {
    ensure!(!patterns.is_empty(), "this command needs a path");
    let mut all = Vec::new();
    for pattern in patterns {
        let matches = places.pattern(pattern)?.entries(true)?;
        ensure!(may_miss || !matches.is_empty(), "`{pattern}` does not exist");
        all.extend(matches);
    }
    Ok(all)
}

/// The files that the patterns match, and the visible ones in the folders that they match.
pub fn files(places: &Places, patterns: &[&str]) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for found in existing(places, patterns, false)? {
        ensure!(!found.is_special, "{} is not a file", shown(&found.path));
        if !found.is_folder {
            files.push(found);
            continue;
        }

        let children = whole_listing(&*places.file_system(&found.path)?, &found.path)?;
        let is_shown = |child: &Entry| !child.is_folder && !child.is_special && !is_hidden(&child.path);
        files.extend(children.into_iter().filter(is_shown));
    }

    Ok(files.iter().map(|file| InputFile::new(file, &places.config)).collect())
}

/// Deletes what the patterns match, and returns it. A link is deleted, not followed.
///
/// All matches are checked before the first is deleted, but a failing disk can still stop it midway.
pub fn delete(places: &Places, patterns: &[&str], may_miss: bool, takes_folders: bool) -> Result<Vec<Entry>> {
    let mut entries = existing(places, patterns, may_miss)?;
    for Entry { path, .. } in entries.iter().filter(|entry| entry.is_folder && !entry.is_link) {
        refuse_precious(places, path)?;
        ensure!(takes_folders, "{} is a folder; add -r to delete it", shown(path));
    }
    entries.iter().try_for_each(|entry| places.check(&entry.path, Action::Write))?;

    entries.sort_by(|a, b| a.path.cmp(&b.path));
    entries.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
    for Entry { path, .. } in &entries {
        places.file_system(path)?.delete(path).with_context(|| format!("cannot delete {}", shown(path)))?;
    }
    Ok(entries)
}

/// With local links followed, as far as the path exists.
pub fn real(path: &Path) -> PathBuf {
    let mut existing = path.ancestors().filter(|_| !is_remote(path));
    let resolved = existing.find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    resolved.unwrap_or_else(|| path.to_owned())
}

/// Guards against a slip in a path, such as `rmf ../*`.
pub fn refuse_precious(places: &Places, folder: &Path) -> Result<()> {
    let folder = real(folder);
    let precious = [
        ("the working folder", Some(places.folder.clone())),
        ("the working folder", places.working_folder().ok()),
        ("the working folder", std::env::current_dir().ok()),
        ("the home folder", std::env::home_dir()),
        ("the home folder", super::url_parts(&folder).and_then(|(root, _)| super::home_on(root).ok())),
        ("everything", is_root(&folder).then(|| folder.clone())),
    ];

    let is_within = |path: &Option<PathBuf>| path.as_ref().is_some_and(|path| real(path).starts_with(&folder));
    let Some((what, _)) = precious.iter().find(|(_, path)| is_within(path)) else { return Ok(()) };

    let message =
        format!("pig will not delete or move {}, since it is or holds {what}", folder.components().as_path().display());
    let help = "if the path has a parameter in it, check that the parameter is not empty";
    bail!(Diagnostic::new(Span::default(), message).help(help))
}

pub fn copy(places: &Places, sources: &[&str], target: &Path, moves: bool, overwrites: bool) -> Result<()> {
    let sources = existing(places, sources, false)?;
    let system = places.file_system(target)?;
    let is_folder = system.status(target)?.is_some_and(|found| found.is_folder);
    ensure!(sources.len() == 1 || is_folder, "{} must be a folder, to take several files", shown(target));

    for source in sources {
        let from = source.path.clone();
        let target = if is_folder { target.join(from.file_name().unwrap_or_default()) } else { target.to_owned() };
        ensure!(overwrites || system.status(&target)?.is_none(), "{} already exists", shown(&target));
        ensure!(!real(&target).starts_with(real(&from)), "{} cannot go into itself", shown(&from));

        places.check(&target, Action::Write)?;
        if moves {
            places.check(&from, Action::Write)?;
        }
        if moves && source.is_folder {
            refuse_precious(places, &from)?;
        }

        let outcome = if moves { move_tree(places, source, &target) } else { copy_tree(places, source, &target) };
        outcome.with_context(|| format!("cannot put {} at {}", shown(&from), shown(&target)))?;
    }
    Ok(())
}

/// Copies a remote file or folder into a private folder of pig's own, for which the session needs no permission.
pub(super) fn fetch(places: &Places, source: &str, target: &Path) -> Result<()> {
    let folder = target.parent().context("the path has no folder")?;
    let permissions = places.config.gate.permissions().allow_writing(folder)?;

    let mut places = places.clone();
    places.config.gate = Gate::default();
    places.config.gate.set_policy(Policy { permissions, skipped_backticks: None });
    copy(&places, &[source], target, false, true)
}

/// The copy is made under a hidden name, so that a full disk leaves the target as it was.
fn copy_tree(places: &Places, source: Entry, target: &Path) -> Result<()> {
    let system = places.file_system(target)?;
    if is_remote(target) && !source.is_folder {
        // One file reaches a server whole anyway, and a rename would copy it again on S3.
        return copy_entries(places, source, target);
    }

    let claim = Claim::new(target.parent().unwrap_or(target), places);
    let hidden = claim.path();
    let outcome = copy_entries(places, source, &hidden).and_then(|()| publish(&*system, &hidden, target));
    if system.status(&hidden).is_ok_and(|left| left.is_some()) {
        // If that fails too, the first failure is still the one to report.
        let _ = system.delete(&hidden);
    }
    outcome
}

/// Gives a whole copy its name. A folder that is there already takes its contents, as after Hadoop's `-cp -f`.
fn publish(system: &dyn FileSystem, copy: &Path, target: &Path) -> Result<()> {
    let is_folder =
        |path: &Path| system.status(path).map(|found| found.is_some_and(|own| own.is_folder && !own.is_link));
    let takes_contents = system.status(target)?.is_some_and(|found| found.is_folder) && is_folder(copy)?;
    if !takes_contents {
        system.rename(copy, target)?;
        return target.parent().map_or(Ok(()), |folder| system.sync(folder));
    }

    let mut children = system.list(copy)?;
    children.sort_by_key(is_success_mark);
    for child in children {
        publish(system, &child.path, &target.join(child.path.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

/// It must not arrive before the data that it speaks for.
fn is_success_mark(entry: &Entry) -> bool {
    entry.path.ends_with("_SUCCESS")
}

fn copy_entries(places: &Places, source: Entry, target: &Path) -> Result<()> {
    let root = source.path.clone();
    let system = places.file_system(target)?;
    let is_local = !is_remote(&root) && !is_remote(target);

    let mut entries = places.file_system(&root)?.tree(source)?;
    entries.sort_by_key(is_success_mark);

    let mut folders = Vec::new();
    for entry in entries {
        let copy = if entry.path == root { target.to_owned() } else { target.join(entry.path.strip_prefix(&root)?) };
        let is_inner_link = entry.is_link && entry.path != root;

        if is_inner_link && is_local {
            std::os::unix::fs::symlink(entry.path.read_link()?, copy)?;
        } else if entry.is_special || is_inner_link && entry.is_folder {
            bail!("{} is not a file", shown(&entry.path));
        } else if entry.is_folder {
            system.make_folder(&copy)?;
            folders.push(copy);
        } else if is_local {
            copy.parent().map_or(Ok(()), |folder| system.make_folder(folder))?;
            std::fs::copy(&entry.path, &copy)?;
            system.sync(&copy)?;
        } else {
            system.send(&|| InputFile::new(&entry, &places.config).read(0..entry.size), &copy)?;
        }
    }
    system.sync_folders(&folders, target)
}

fn move_tree(places: &Places, source: Entry, target: &Path) -> Result<()> {
    let from = source.path.clone();
    let system = places.file_system(&from)?;

    if are_on_one_file_system(&from, target) {
        match system.rename(&from, target) {
            Err(error) if crosses_disks(&error) => {}
            outcome => return outcome,
        }
    }

    copy_tree(places, source, target)?;
    system.delete(&from)
}

fn crosses_disks(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::CrossesDevices)
}

/// The target appears whole, and may be one of the files.
pub fn merge(places: &Places, sources: &[&str], target: &Path, adds_newlines: bool) -> Result<()> {
    let separator: &[u8] = if adds_newlines { b"\n" } else { b"" };
    let mut merged = Merged { files: files(places, sources)?.into_iter(), separator, current: Box::new(io::empty()) };
    places.file_system(target)?.put(&mut merged, target).with_context(|| format!("cannot write {}", shown(target)))
}

/// Files end to end, each opened when its turn comes.
struct Merged {
    files: std::vec::IntoIter<InputFile>,
    separator: &'static [u8],
    current: Box<dyn Read>,
}

impl Read for Merged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.current.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }

            let Some(file) = self.files.next() else { return Ok(0) };
            let bytes = file.read(0..file.size).with_context(|| file.cannot_read()).map_err(io::Error::other)?;
            self.current = Box::new(bytes.chain(self.separator));
        }
    }
}
