//! An output that has its name, and can still be taken back if another output of its job fails.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::storage::places::Claim;
use crate::storage::{FileSystem, is_remote, shown};

/// Dropping it without `confirm` puts back what was there before.
pub struct Published {
    pub(super) system: Arc<dyn FileSystem>,
    pub(super) target: PathBuf,
    /// The hidden name of the output that this one replaces.
    pub(super) replaced: Option<PathBuf>,
    pub(super) is_confirmed: bool,
    pub(super) claim: Arc<Claim>,
}

impl Published {
    /// The whole job has succeeded, so the old output can go.
    pub fn confirm(mut self) -> Result<()> {
        self.is_confirmed = true;
        let Some(replaced) = &self.replaced else { return Ok(()) };

        // The old output goes only once the new one's name is on the disk.
        let cannot_remove = || format!("cannot remove the old output, {}", shown(replaced));
        if let Some(folder) = self.target.parent() {
            self.system.sync(folder).with_context(cannot_remove)?;
        }

        // Deleting takes a while. If the run is killed meanwhile, a later one removes what is left under this name.
        let discarded = self.claim.path_for("discarded");
        let is_moved = !is_remote(replaced) && self.system.rename(replaced, &discarded).is_ok();
        self.system.delete(if is_moved { &discarded } else { replaced }).with_context(cannot_remove)
    }

    fn take_back(&self) -> Result<()> {
        let withdrawn = self.claim.path_for("withdrawn");
        self.system.rename(&self.target, &withdrawn)?;
        if let Some(replaced) = &self.replaced {
            self.system.rename(replaced, &self.target)?;
        }
        self.system.delete(&withdrawn)
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        if !self.is_confirmed {
            // The failure that led here is the one to report. Whatever happens, the old output is not deleted.
            let _ = self.take_back();
        }
    }
}
