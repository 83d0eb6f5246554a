//! What the local disk, HDFS and S3 have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::config::{Config, Settings};
use super::confined::Confined;
use super::local::Local;
use super::version::Version;
use super::{shown, url_parts};
use crate::locking::lock;

/// In a folder on a file system that cannot rename one at a stroke, says that its files are still arriving.
pub const INCOMPLETE_MARK: &str = "_INCOMPLETE";

const MAX_RESENDS: u32 = 6;
/// Each pause before a file is sent again is twice the last.
const FIRST_PAUSE: Duration = Duration::from_millis(400);

/// A server's refusal that may pass, with its message.
#[derive(Debug)]
pub struct Busy(pub String);

impl std::fmt::Display for Busy {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Busy {}

/// A file or a folder. A link is described by what it leads to.
#[derive(Clone, Default)]
pub struct Entry {
    pub path: PathBuf,
    pub size: u64,
    pub is_folder: bool,
    pub is_link: bool,
    /// A pipe, a device, or a link that leads nowhere.
    pub is_special: bool,
    /// In milliseconds since 1970.
    pub modified: i64,
    pub version: Version,
}

pub trait OpenFile: Send + Sync {
    /// Fills `buffer`. The file's ending before that is an error.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

pub trait FileSystem: Send + Sync {
    /// `None` if nothing is there.
    fn status(&self, path: &Path) -> Result<Option<Entry>>;

    /// In any order.
    fn entries(&self, folder: &Path) -> Result<Vec<Entry>>;

    fn open(&self, path: &Path) -> Result<Arc<dyn OpenFile>>;

    /// As `open`, but opening or reading fails if the file is no longer of this version.
    fn open_version(&self, path: &Path, version: &Version) -> Result<Arc<dyn OpenFile>>;

    /// Makes or replaces a file, and the folders above it. The file appears whole, and its contents are on the disk.
    fn put(&self, contents: &mut dyn Read, path: &Path) -> Result<()>;

    /// Gets a file's contents, or the names in a folder, onto the disk. A server has done so before it answers.
    fn sync(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    /// Gets the names that lead to each of `folders` onto the disk, from `top` down.
    fn sync_folders(&self, folders: &[PathBuf], top: &Path) -> Result<()> {
        let mut all = BTreeSet::new();
        for folder in folders {
            all.insert(folder.as_path());
            all.extend(folder.ancestors().take_while(|above| above.starts_with(top)));
        }
        all.into_iter()
            .try_for_each(|folder| self.sync(folder).with_context(|| format!("cannot sync {}", shown(folder))))
    }

    /// With those above it.
    fn make_folder(&self, path: &Path) -> Result<()>;

    /// Makes the folders above `to`. It never replaces a folder that holds anything.
    fn rename(&self, from: &Path, to: &Path) -> Result<()>;

    /// As `rename`, for a file. Where the file system can make sure of it, this never replaces another file.
    fn rename_to_new(&self, from: &Path, to: &Path) -> Result<()> {
        self.rename(from, to)
    }

    /// With all that it holds. Links are not followed.
    fn delete(&self, path: &Path) -> Result<()>;

    fn set_permissions(&self, path: &Path, mode: u32) -> Result<()>;

    /// As `put`, from what `open` gives. A busy HDFS refuses a block until it has heard of those before it, and since
    /// hdfs-native does not ask again, the file is then sent anew.
    fn send(&self, open: &dyn Fn() -> Result<Box<dyn Read + Send>>, path: &Path) -> Result<()> {
        for attempt in 0..MAX_RESENDS {
            match self.put(&mut open()?, path) {
                Err(error) if error.is::<Busy>() => std::thread::sleep(FIRST_PAUSE * (1 << attempt)),
                outcome => return outcome,
            }
        }
        self.put(&mut open()?, path)
    }

    /// What a folder holds, in order of name.
    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let mut entries = self.entries(folder).with_context(|| format!("cannot list {}", shown(folder)))?;
        entries.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(entries)
    }

    /// `root` and all that is under it, parents first. Links under it are not followed.
    fn tree(&self, root: Entry) -> Result<Vec<Entry>> {
        let children = if root.is_folder { self.list(&root.path)? } else { Vec::new() };
        let mut entries = vec![root];
        for child in children {
            entries.extend(if child.is_link { vec![child] } else { self.tree(child)? });
        }
        Ok(entries)
    }
}

/// The file system that a path is on, as far as the session may use it.
pub fn of(path: &Path, config: &Config) -> Result<Arc<dyn FileSystem>> {
    match url_parts(path) {
        Some((root, _)) => connection(root, config),
        None if config.gate.confines_paths() => Ok(Arc::new(Confined(config.gate.clone(), config.pipes.clone()))),
        None => Ok(Arc::new(Local)),
    }
}

/// A connection is made once for each root and set of keys.
fn connection(root: &str, config: &Config) -> Result<Arc<dyn FileSystem>> {
    type Connections = BTreeMap<(String, Settings), Arc<dyn FileSystem>>;
    static CONNECTIONS: Mutex<Connections> = Mutex::new(BTreeMap::new());

    config.gate.check_network(root)?;
    let key = (root.to_owned(), config.for_file_systems()?);

    let mut connections = lock(&CONNECTIONS);
    if !connections.contains_key(&key) {
        let connection = connect(root, &key.1).with_context(|| format!("cannot connect to {root}"))?;
        connections.insert(key.clone(), connection);
    }
    Ok(connections[&key].clone())
}

#[cfg_attr(not(any(feature = "hdfs", feature = "s3")), allow(unused_variables))]
fn connect(root: &str, settings: &Settings) -> Result<Arc<dyn FileSystem>> {
    match root.split_once("://").unwrap_or_default().0 {
        #[cfg(feature = "hdfs")]
        scheme if super::HDFS_SCHEMES.contains(&scheme) => Ok(Arc::new(super::hdfs::Hdfs::connect(root, settings)?)),
        #[cfg(feature = "s3")]
        scheme if super::S3_SCHEMES.contains(&scheme) => Ok(Arc::new(super::s3::S3::connect(root, settings)?)),
        scheme => bail!("this build of pig has no support for {scheme}"),
    }
}
