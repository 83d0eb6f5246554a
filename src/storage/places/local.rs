//! The local disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::version::{ListedFile, LocalVersion, Version};
use super::{Entry, FileSystem, OpenFile};

const COPY_BYTES: usize = 256 << 10;

pub struct Local;

impl OpenFile for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

fn entry(path: PathBuf, own: fs::Metadata) -> Entry {
    let is_link = own.is_symlink();
    let found = if is_link { path.metadata().unwrap_or(own) } else { own };
    let is_folder = found.is_dir();
    let is_special = !is_folder && !found.is_file();

    let modified = found.mtime().saturating_mul(1000);
    let version = if is_special { Version::Unknown } else { Version::Local(LocalVersion::of(&found)) };
    Entry { path, size: found.len(), is_folder, is_link, is_special, modified, version }
}

fn make_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().context("the path has no folder")?;
    Local.make_folder(parent)?;
    Ok(parent)
}

/// Whether the error proves that nothing is at a path. A failing disk proves no such thing.
fn means_absent(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput)
}

impl FileSystem for Local {
    fn status(&self, path: &Path) -> Result<Option<Entry>> {
        match path.symlink_metadata() {
            Ok(own) => Ok(Some(entry(path.to_owned(), own))),
            Err(error) if means_absent(&error) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for child in fs::read_dir(folder)? {
            let child = child?;
            match child.metadata() {
                Ok(own) => entries.push(entry(child.path(), own)),
                // Another program has just removed it.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn OpenFile>> {
        Ok(Arc::new(File::open(path)?))
    }

    fn open_version(&self, path: &Path, version: &Version) -> Result<Arc<dyn OpenFile>> {
        match version {
            Version::Local(listed) => Ok(Arc::new(ListedFile { file: File::open(path)?, listed: *listed })),
            _ => self.open(path),
        }
    }

    fn put(&self, contents: &mut dyn Read, path: &Path) -> Result<()> {
        let folder = make_parent(path)?;
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;

        io::copy(&mut io::BufReader::with_capacity(COPY_BYTES, contents), file.as_file_mut())?;
        file.as_file().sync_all()?;

        file.persist(path)?;
        self.sync(folder)
    }

    fn sync(&self, path: &Path) -> Result<()> {
        use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

        match File::open(path).and_then(|file| file.sync_all()) {
            // Some network file systems cannot sync a folder, and one that may only be written to cannot be opened.
            Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) && path.is_dir() => {
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    fn make_folder(&self, path: &Path) -> Result<()> {
        Ok(fs::create_dir_all(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        make_parent(to)?;
        Ok(fs::rename(from, to)?)
    }

    /// A link is never made over a file. Some file systems have no links.
    fn rename_to_new(&self, from: &Path, to: &Path) -> Result<()> {
        make_parent(to)?;
        match fs::hard_link(from, to) {
            // The file has its new name, whatever becomes of the old one.
            Ok(()) => drop(fs::remove_file(from)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(error.into()),
            Err(_) => fs::rename(from, to)?,
        }
        Ok(())
    }

    fn delete(&self, path: &Path) -> Result<()> {
        Ok(if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?)
    }

    fn set_permissions(&self, path: &Path, mode: u32) -> Result<()> {
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
    }
}

/// Swaps two local paths at a stroke. Returns false where the system cannot.
pub fn exchange(left: &Path, right: &Path) -> bool {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        renameat_with(CWD, left, CWD, right, RenameFlags::EXCHANGE).is_ok()
    }
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    false
}
