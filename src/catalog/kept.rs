//! Lets the statements of a check share one connection to an embedded catalog.
//!
//! To connect takes longer than to bind a query. Only the connection is kept: each use still locks the warehouse, and
//! reads what is in it by then.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::embedded::Embedded;

thread_local! {
    /// By their warehouses' folders. `None` while nothing is kept.
    static KEPT: RefCell<Option<HashMap<PathBuf, Embedded>>> = const { RefCell::new(None) };
}

/// Until this is dropped, the catalogs that its thread opens for reading stay connected.
pub struct KeptCatalogs {
    outer: Option<HashMap<PathBuf, Embedded>>,
}

impl KeptCatalogs {
    pub fn start() -> KeptCatalogs {
        KeptCatalogs { outer: KEPT.replace(Some(HashMap::new())) }
    }
}

impl Drop for KeptCatalogs {
    fn drop(&mut self) {
        KEPT.set(self.outer.take());
    }
}

pub(super) fn kept_or(folder: &Path, open: impl FnOnce() -> Result<Embedded>) -> Result<Embedded> {
    KEPT.with_borrow_mut(|kept| {
        let Some(kept) = kept else { return open() };

        if !kept.contains_key(folder) {
            kept.insert(folder.to_owned(), open()?);
        }
        Ok(kept[folder].clone())
    })
}
