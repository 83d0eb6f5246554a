//! Finds the files that the paths of a command line stand for.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A path that is no folder stands for itself, and a folder for the files under it that are wanted. `kind` names those
/// for the error that there are none.
pub fn files_at(path: &Path, kind: &str, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    if !metadata.is_dir() {
        return Ok(vec![path.to_owned()]);
    }

    let mut files = files_under(path)?;
    files.retain(|file| is_wanted(file));
    ensure!(!files.is_empty(), "there is no {kind} file under {}", path.display());
    Ok(files)
}

/// In the order of their names, and without hidden ones. Links to folders are not followed, since they can form a loop.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();

    for entry in visible_entries(folder)? {
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path())?);
        } else if entry.path().is_file() {
            files.push(entry.path());
        }
    }
    Ok(files)
}

/// In the order of their names.
pub fn visible_entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;

    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(DirEntry::file_name);
    Ok(entries)
}
