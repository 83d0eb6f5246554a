//! The user's cache, which keeps the workers compiled.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A folder of ours under one of the user's base folders.
pub fn user_folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(usual)))?.join("tamworth"))
}

pub fn folder() -> Result<PathBuf> {
    let folder = user_folder("XDG_CACHE_HOME", ".cache").context("there is no home folder")?;
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}

/// An entry is named after all that it depends on.
pub fn name(kind: &str, inputs: impl Hash) -> String {
    format!("{kind}-{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs))
}

/// A private folder in `parent` that holds these names and texts.
pub fn staged(parent: &Path, files: &[(&str, &str)]) -> Result<TempDir> {
    let staging = super::private_folder(parent)?;
    files.iter().try_for_each(|(name, text)| fs::write(staging.path().join(name), text))?;
    Ok(staging)
}
