//! The local disk, for a session that may use only some of its folders.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::local::Local;
use super::pipes::Pipes;
use super::version::Version;
use super::{Entry, FileSystem, OpenFile};
use crate::permissions::{Action, Gate};

pub struct Confined(pub Gate, pub Pipes);

impl Confined {
    fn check_read(&self, path: &Path) -> Result<()> {
        self.0.check_path(path, Action::Read)?;
        self.1.check_allowed(path)
    }

    fn check_move(&self, from: &Path, to: &Path) -> Result<()> {
        self.0.check_path(from, Action::Write)?;
        self.0.check_path(to, Action::Write)
    }
}

impl FileSystem for Confined {
    fn status(&self, path: &Path) -> Result<Option<Entry>> {
        self.check_read(path)?;
        Local.status(path)
    }

    fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        self.0.check_path(folder, Action::Read)?;
        let mut entries = Local.entries(folder)?;

        // A link that leads out tells nothing of what it leads to.
        for link in entries.iter_mut().filter(|entry| entry.is_link) {
            if self.0.check_path(&link.path, Action::Read).is_err() {
                *link = Entry { path: link.path.clone(), is_link: true, is_special: true, ..Entry::default() };
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn OpenFile>> {
        self.check_read(path)?;
        Local.open(path)
    }

    fn open_version(&self, path: &Path, version: &Version) -> Result<Arc<dyn OpenFile>> {
        self.check_read(path)?;
        Local.open_version(path, version)
    }

    fn put(&self, contents: &mut dyn Read, path: &Path) -> Result<()> {
        self.0.check_path(path, Action::Write)?;
        Local.put(contents, path)
    }

    /// Syncing changes nothing and tells nothing, and a commit also syncs the folders above what it has written.
    fn sync(&self, path: &Path) -> Result<()> {
        Local.sync(path)
    }

    fn make_folder(&self, path: &Path) -> Result<()> {
        // A table may be laid over a folder that is there already.
        let is_there = self.status(path).is_ok_and(|found| found.is_some_and(|found| found.is_folder));
        if is_there {
            return Ok(());
        }

        self.0.check_path(path, Action::WriteWithin)?;
        Local.make_folder(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.check_move(from, to)?;
        Local.rename(from, to)
    }

    fn rename_to_new(&self, from: &Path, to: &Path) -> Result<()> {
        self.check_move(from, to)?;
        Local.rename_to_new(from, to)
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.0.check_path(path, Action::Write)?;
        Local.delete(path)
    }

    fn set_permissions(&self, path: &Path, mode: u32) -> Result<()> {
        self.0.check_path(path, Action::Write)?;
        Local.set_permissions(path, mode)
    }
}
