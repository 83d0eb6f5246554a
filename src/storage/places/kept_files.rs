//! Files that a STORE is about to replace, kept for a LOAD that was written before it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Claim, InputFile, Places, is_remote, shown};
use crate::permissions::Action;

/// A hidden folder, which is removed when this is dropped.
pub struct KeptFiles {
    places: Places,
    /// The folder that holds the hidden one.
    parent: PathBuf,
    claim: Option<Claim>,
    count: usize,
}

impl KeptFiles {
    /// The folder stands beside `neighbour`, so that both are on one disk. It is made with its first file.
    pub fn beside(neighbour: &Path, places: &Places) -> KeptFiles {
        let parent = neighbour.parent().unwrap_or(neighbour).to_owned();
        KeptFiles { places: places.clone(), parent, claim: None, count: 0 }
    }

    /// Returns the file under its own name, with contents that outlast that name.
    pub fn keep(&mut self, file: &InputFile) -> Result<InputFile> {
        let system = self.places.file_system(&self.parent)?;
        let claim = self.claim.get_or_insert_with(|| Claim::new(&self.parent, &self.places));
        let own_folder = claim.path().join(self.count.to_string());
        let kept = own_folder.join(file.path.file_name().unwrap_or_default());
        self.count += 1;

        system.make_folder(&own_folder)?;
        if is_remote(&kept) || self.link(file, &kept).is_err() {
            system.send(&|| file.read(0..file.size), &kept)?;
        }

        let entry = system.status(&kept)?.with_context(|| format!("{} has gone", shown(&kept)))?;
        Ok(InputFile::new(&entry, &self.places.config).standing_for(file))
    }

    /// A second name costs nothing, where the file system has such a thing. The file could be changed through it.
    fn link(&self, file: &InputFile, name: &Path) -> Result<()> {
        let original = file.path.canonicalize()?;
        self.places.check(&original, Action::Write)?;
        Ok(std::fs::hard_link(original, name)?)
    }
}

impl Drop for KeptFiles {
    fn drop(&mut self) {
        // Nothing is lost if a hidden folder stays, and there is no one left to tell.
        if let Some(claim) = &self.claim {
            let _ = self.places.file_system(&self.parent).and_then(|system| system.delete(&claim.path()));
        }
    }
}
