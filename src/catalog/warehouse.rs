//! A catalog together with its tables' folders. Every change to either goes through here.
//!
//! This file opens it and handles folders. Its other methods are in `databases`, `tables`, `partitions` and `commit`.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Catalog;
use super::embedded::{self, Embedded};
use super::kept::kept_or;
use super::planned::Planned;
use crate::permissions::Action;
use crate::storage::{Entry, Places, read_site_file, shown, transfer::refuse_precious, url_of};

const DEFAULT_FOLDER: &str = "warehouse";
/// Where `hive-site.xml` is sought: each environment variable that names a folder, and the path within that.
const SITE_FILES: [(&str, &str); 4] = [
    ("HIVE_CONF_DIR", "hive-site.xml"),
    ("HIVE_HOME", "conf/hive-site.xml"),
    ("HADOOP_CONF_DIR", "hive-site.xml"),
    ("SPARK_HOME", "conf/hive-site.xml"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// Other processes wait while an embedded one is open, so it is kept for one step, and never while a job runs.
pub struct Warehouse<'a> {
    pub(super) catalog: Box<dyn Catalog>,
    pub(super) places: &'a Places,
    /// An embedded warehouse's folder, which is locked for as long as this is open.
    _lock: Option<File>,
}

/// A setting of the session, or else of `hive-site.xml`.
fn setting(places: &Places, key: &str) -> Result<Option<String>> {
    if let Some(value) = places.config.get(key) {
        return Ok(Some(value));
    }

    for (variable, within) in SITE_FILES {
        let Some(folder) = std::env::var_os(variable) else { continue };
        let file = Path::new(&folder).join(within);
        if file.is_file() {
            return Ok(read_site_file(&file)?.remove(key));
        }
    }
    Ok(None)
}

/// Waits until no other process is writing the warehouse, and for a write, until none is reading it either. Gives
/// `None` if the folder is not there.
fn lock_folder(folder: &Path, access: Access) -> Result<Option<File>> {
    let opened = match File::open(folder) {
        Ok(opened) => opened,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(error).with_context(|| format!("cannot open the warehouse {}", shown(folder))),
    };

    let locked = match access {
        Access::Read => opened.lock_shared(),
        Access::Write => opened.lock(),
    };
    locked.with_context(|| format!("cannot lock {}", shown(folder)))?;
    Ok(Some(opened))
}

impl<'a> Warehouse<'a> {
    /// Opens the metastore that the settings name, or else the embedded catalog. A script test has a catalog of its
    /// own, and a script that is checked sees its own changes over the real one.
    pub fn open(places: &'a Places, access: Access) -> Result<Warehouse<'a>> {
        let Some(changes) = places.planned_catalog.clone() else { return Warehouse::open_real(places, access) };

        let real = Warehouse::open_real(places, Access::Read)?;
        Ok(Warehouse { catalog: Box::new(Planned { real: real.catalog, changes }), ..real })
    }

    fn open_real(places: &'a Places, access: Access) -> Result<Warehouse<'a>> {
        if let Some(tree) = &places.scratch {
            return Warehouse::open_embedded(&tree.warehouse, places, access);
        }

        if let Some(uris) = setting(places, "hive.metastore.uris")? {
            places.config.gate.check_network(&uris)?;
            #[cfg(feature = "metastore")]
            return Ok(Warehouse {
                catalog: Box::new(super::metastore::Metastore::connect(&uris)?),
                places,
                _lock: None,
            });
            #[cfg(not(feature = "metastore"))]
            bail!("this build of pig cannot use the metastore at {uris}");
        }

        let folder = match setting(places, "hive.metastore.warehouse.dir")? {
            Some(folder) => {
                places.path(&folder).context("without `hive.metastore.uris`, the warehouse must be local")?
            }
            None => places.folder.join(DEFAULT_FOLDER),
        };
        Warehouse::open_embedded(&folder, places, access)
    }

    fn open_embedded(folder: &Path, places: &'a Places, access: Access) -> Result<Warehouse<'a>> {
        let action = if access == Access::Write { Action::Write } else { Action::Read };
        places.check(&folder.join(embedded::FILE_NAME), action)?;
        if access == Access::Write {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make the warehouse {}", shown(folder)))?;
        }

        let lock = lock_folder(folder, access)?;
        let open = || Embedded::open(folder, url_of(folder), access == Access::Write);
        let catalog = if access == Access::Write { open()? } else { kept_or(folder, open)? };
        Ok(Warehouse { catalog: Box::new(catalog), places, _lock: lock })
    }

    /// Whether its changes are only planned, so that no folder may be touched.
    pub(super) fn is_planned(&self) -> bool {
        self.places.planned_catalog.is_some()
    }

    /// The URL of what follows LOCATION.
    pub fn location(&self, written: &str) -> Result<String> {
        self.places.bring_into_scratch(written)?;
        Ok(url_of(&self.places.data_path(written)?))
    }

    /// The path that a location in the catalog stands for.
    pub fn folder(&self, location: &str) -> Result<PathBuf> {
        self.places.data_path(location)
    }

    /// What a folder holds, if it is there.
    pub(super) fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        let system = self.places.file_system(folder)?;
        match system.status(folder)? {
            Some(entry) if !entry.is_folder => {
                bail!("{} is a file, and a table's location must be a folder", shown(folder))
            }
            Some(_) => system.list(folder),
            None => Ok(Vec::new()),
        }
    }

    /// Makes the folder, if it is not there, so that it would be found after a power cut.
    pub(super) fn make_folder(&self, location: &str) -> Result<()> {
        if self.is_planned() {
            return Ok(());
        }

        let folder = self.folder(location)?;
        let system = self.places.file_system(&folder)?;
        // This refuses a file in the folder's place.
        self.entries(&folder)?;

        let cannot_make = || format!("cannot make {}", shown(&folder));
        system.make_folder(&folder).with_context(cannot_make)?;
        if let Some(parent) = folder.parent() {
            system.sync(parent).with_context(cannot_make)?;
        }
        Ok(())
    }

    /// Refuses a folder that holds something which must not go when a table is emptied or dropped.
    pub(super) fn check_expendable(&self, folder: &Path) -> Result<()> {
        refuse_precious(self.places, folder)?;

        let is_warehouse = self.entries(folder)?.iter().any(|entry| entry.path.ends_with(embedded::FILE_NAME));
        ensure!(!is_warehouse, "{} holds a catalog, so it cannot be one table's to delete", shown(folder));
        Ok(())
    }

    /// Deletes the folder and all that it holds, if it is there.
    pub(super) fn delete_folder(&self, folder: &Path) -> Result<()> {
        let system = self.places.file_system(folder)?;
        if self.is_planned() || system.status(folder)?.is_none() {
            return Ok(());
        }
        system.delete(folder).with_context(|| format!("cannot delete {}", shown(folder)))
    }
}
