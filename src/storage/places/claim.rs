//! Hidden names for work that is not whole yet, and the removal of what killed runs have left under such names.
//!
//! Each name tells of a lock that its owner holds: one byte of the local folder that the name is in, or for a name on
//! HDFS or S3, of the temporary folder. So whatever has such a name must be of no worth once its owner has died.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::owners::LockFolder;
use super::{Places, are_on_one_file_system, is_remote};
use crate::storage::{TEMPORARY_PREFIX, unique_name};

/// The search for leftovers ends after this many names, so that a STORE into a huge folder is not held up.
const MOST_NAMES_SEARCHED: usize = 50_000;
/// Ends the name of the local file that says in which remote folder an owner has its names.
const NOTE_SUFFIX: &str = "_remote";

/// The right to some hidden names in one folder. It must outlive what has those names.
pub struct Claim {
    folder: PathBuf,
    /// `folder`, or the temporary folder if that is remote.
    local_folder: PathBuf,
    name: String,
    /// `None` where no lock can be had. Nothing is then ever taken for a leftover of this claim.
    lock: Option<LockFolder>,
}

impl Claim {
    /// Also removes what dead owners have left in the folder.
    pub fn new(folder: &Path, places: &Places) -> Claim {
        let local_folder = if is_remote(folder) { places.config.temporary_folder() } else { folder.to_owned() };
        let locked = LockFolder::open(&local_folder).and_then(|lock| Some((lock.become_owner()?, lock)));
        let (name, lock) = match locked {
            Some((owner, lock)) => (format!("{TEMPORARY_PREFIX}{owner}"), Some(lock)),
            None => (unique_name(), None),
        };

        let claim = Claim { folder: folder.to_owned(), local_folder, name, lock };
        claim.remove_leftovers(places);

        if let Some(note) = claim.note_path() {
            // Without the note, a leftover only stays where it is.
            let _ = fs::write(note, folder.as_os_str().as_encoded_bytes());
        }
        claim
    }

    /// The claim's main name.
    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    /// Another of its names. `purpose` is one word.
    pub fn path_for(&self, purpose: &str) -> PathBuf {
        self.folder.join(format!("{}_{purpose}", self.name))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A folder on the local disk in which the claim's name holds too.
    pub fn local_folder(&self) -> &Path {
        &self.local_folder
    }

    fn note_path(&self) -> Option<PathBuf> {
        let has_note = is_remote(&self.folder) && self.lock.is_some();
        has_note.then(|| self.local_folder.join(format!("{}{NOTE_SUFFIX}", self.name)))
    }

    /// What cannot be removed is no reason to fail the job, and a later run tries again.
    fn remove_leftovers(&self, places: &Places) {
        // The files of Spark's tasks outlive their processes, within a hidden folder that the driver owns.
        let is_within_a_claim = name_of(&self.local_folder).starts_with(TEMPORARY_PREFIX);
        let Some(lock) = self.lock.as_ref().filter(|_| !is_within_a_claim) else { return };
        let Ok(entries) = fs::read_dir(&self.local_folder) else { return };

        // SAFETY: the call takes nothing, and cannot fail.
        let user = unsafe { libc::geteuid() };

        for entry in entries.take(MOST_NAMES_SEARCHED).flatten() {
            let name = entry.file_name();
            let Some(owner) = name.to_str().and_then(|name| name.strip_prefix(TEMPORARY_PREFIX)) else { continue };

            if entry.metadata().is_ok_and(|found| found.uid() == user && lock.is_dead(owner, &found)) {
                let _ = self.remove(&entry.path(), places);
            }
        }
    }

    fn remove(&self, leftover: &Path, places: &Places) -> Result<()> {
        if let Some(name) = name_of(leftover).strip_suffix(NOTE_SUFFIX) {
            // Only a server that this script writes to is asked. The note stays for a run that writes to the other.
            let folder = PathBuf::from(fs::read_to_string(leftover)?);
            if !is_remote(&folder) || !are_on_one_file_system(&folder, &self.folder) {
                return Ok(());
            }
            remove_remote(&folder, name, places)?;
        }
        places.file_system(leftover)?.delete(leftover)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(note) = self.note_path() {
            let _ = fs::remove_file(note);
        }
    }
}

/// Removes all that has one of the names of a dead owner's claim.
fn remove_remote(folder: &Path, claim_name: &str, places: &Places) -> Result<()> {
    let system = places.file_system(folder)?;
    if system.status(folder)?.is_none() {
        return Ok(());
    }

    let mut leftovers = system.list(folder)?.into_iter().filter(|entry| name_of(&entry.path).starts_with(claim_name));
    leftovers.try_for_each(|entry| system.delete(&entry.path))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
