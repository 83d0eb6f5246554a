//! Which lessons of a course a user has solved, kept from one sitting to the next.
//!
//! Each course has a folder under the user's state folder, with an empty file for each lesson that is solved. So two
//! prompts can be open at once, and there is nothing that could be left half written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::Lesson;

/// Of the hash that tells apart folders of lessons that have the same name.
const HASH_BYTES: usize = 8;

pub struct Progress {
    /// `None` if the user has no home.
    folder: Option<PathBuf>,
}

impl Progress {
    /// `lessons` is a teacher's folder, or `None` for the built-in course.
    pub fn of_course(lessons: Option<&Path>) -> Result<Progress> {
        let course = match lessons {
            Some(folder) => {
                let hash = Sha256::digest(folder.canonicalize()?.as_os_str().as_encoded_bytes());
                hash[..HASH_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
            }
            None => "built-in".to_owned(),
        };
        Ok(Progress { folder: state_folder().map(|state| state.join("pig/lessons").join(course)) })
    }

    pub fn is_solved(&self, lesson: &Lesson) -> bool {
        self.folder.as_ref().is_some_and(|folder| mark_in(folder, lesson).exists())
    }

    pub fn note_solved(&self, lesson: &Lesson) -> Result<()> {
        let folder = self.folder.as_ref().context("there is no home folder")?;
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(mark_in(folder, lesson), ""));
        written.with_context(|| format!("cannot write to {}", folder.display()))
    }

    pub fn forget(&self) -> Result<()> {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.exists()) else { return Ok(()) };
        std::fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))
    }
}

/// A lesson is known by its file's name, so a teacher may add others around it.
fn mark_in(folder: &Path, lesson: &Lesson) -> PathBuf {
    folder.join(Path::new(&lesson.file).file_name().unwrap_or_default())
}

/// As the XDG Base Directory Specification has it.
fn state_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(".local/state")))
}
