//! The throw-away tree in which a script test runs.
//!
//! Every path of the script stands for one under the tree's root, so whatever it writes goes when the tree does:
//!
//! ```text
//! out                  ROOT/home/ann/job/out
//! /logs/today          ROOT/logs/today
//! hdfs://host/logs     ROOT/logs
//! s3a://bucket/logs    ROOT/bucket/logs
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Config, HDFS_SCHEMES, Pattern, Places, is_remote, shown, split_root};
use crate::permissions::Action;

/// Of one file or folder that is copied into the tree.
const MAX_COPIED_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScratchTree {
    /// Its links are resolved.
    pub root: PathBuf,
    /// Holds the tables, whatever the settings say.
    pub warehouse: PathBuf,
    /// What the tree does not have is read from its real place.
    pub shows_real_files: bool,
    /// The script has named a table that the tree's catalog does not have.
    #[serde(skip)]
    pub has_lacked_table: Arc<AtomicBool>,
}

impl ScratchTree {
    /// `folder` is the real working folder.
    pub fn new(root: &Path, folder: &Path, shows_real_files: bool) -> ScratchTree {
        let mut tree = ScratchTree { root: root.to_owned(), shows_real_files, ..ScratchTree::default() };
        tree.warehouse = tree.inside(&folder.join("warehouse"));
        tree
    }

    /// The place in the tree for an absolute path, which may be in the tree already.
    pub fn inside(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix(&self.root).or_else(|_| path.strip_prefix("/")).unwrap_or(path))
    }

    /// The real path that one in the tree stands for.
    fn outside(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or_else(|_| path.to_owned(), |rest| Path::new("/").join(rest))
    }
}

impl Places {
    /// The same places, outside any scratch tree.
    pub fn real(&self) -> Places {
        Places { scratch: None, ..self.clone() }
    }

    /// As `anchor`, in the tree.
    pub(super) fn anchor_in<'t>(&self, tree: &ScratchTree, text: &'t str) -> (PathBuf, &'t str) {
        let (folder, rest) = self.mapped_anchor(text).unwrap_or_else(|| (self.folder.clone(), text));

        let (folder, rest) = match split_root(rest) {
            Some((root, path)) => {
                let (scheme, host) = root.split_once("://").unwrap_or_default();
                let has_one_root = scheme == "file" || HDFS_SCHEMES.contains(&scheme);
                (Path::new("/").join(if has_one_root { "" } else { host }), path.trim_start_matches('/'))
            }
            None => (folder, rest.strip_prefix("file:").or(rest.strip_prefix("hdfs:")).unwrap_or(rest)),
        };

        if !rest.starts_with('/') && folder != Path::new("/") {
            return (tree.inside(&folder), rest);
        }

        // A table's location is in the tree already.
        let rest = rest.trim_start_matches('/');
        let root = tree.root.to_string_lossy();
        let within = rest.strip_prefix(root.trim_start_matches('/')).unwrap_or(rest);
        (tree.root.clone(), within.trim_start_matches('/'))
    }

    /// As `pattern`, for what is only read. One that matches nothing in a scratch tree may match real files.
    pub fn pattern_to_read(&self, text: &str) -> Result<Pattern> {
        let own = self.pattern(text)?;
        let shows_real_files = self.scratch.as_ref().is_some_and(|tree| tree.shows_real_files);
        if !shows_real_files || has_matches(&own) {
            return Ok(own);
        }

        let real = self.real().pattern(text).ok();
        Ok(real.filter(|real| is_remote(&real.literal()) || has_matches(real)).unwrap_or(own))
    }

    /// The path in the scratch tree that `text` stands for, if there is a tree, and it has something there.
    pub fn held_in_scratch(&self, text: &str) -> Option<PathBuf> {
        self.scratch.as_ref()?;
        self.pattern(text).ok().filter(has_matches).map(|pattern| pattern.literal())
    }

    /// Copies the real files that `text` matches into the scratch tree, if there is one, so that they can be changed.
    pub fn bring_into_scratch(&self, text: &str) -> Result<()> {
        let Some(tree) = &self.scratch else { return Ok(()) };

        let pattern = self.pattern_to_read(text)?;
        if is_remote(&pattern.literal()) || pattern.literal().starts_with(&tree.root) {
            return Ok(());
        }
        pattern.matches(true)?.iter().try_for_each(|real| self.copy_for_test(real, &tree.inside(real), |_| true))
    }

    /// Makes a file in the tree. It is not synced, since a class of students has hundreds, and none is kept.
    pub fn write_for_test(&self, text: &str, path: &Path) -> Result<()> {
        self.check(path, Action::Write)?;

        let written = std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, text));
        written.with_context(|| format!("cannot write {}", shown(path)))
    }

    /// Copies a real file, or the wanted ones in a real folder. A test has named it, so the script need not be allowed
    /// to read it.
    pub fn copy_for_test(&self, from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
        self.check(to, Action::WriteWithin)?;

        let system = Places::new(PathBuf::new(), Config::default()).file_system(from)?;
        let top = system.status(from)?.with_context(|| format!("{} does not exist", shown(from)))?;

        let mut entries = system.tree(top)?;
        entries.retain(|entry| !entry.is_special && (entry.path == from || is_wanted(&entry.path)));
        let bytes: u64 = entries.iter().map(|entry| entry.size).sum();
        ensure!(
            bytes <= MAX_COPIED_BYTES,
            "a test works on a copy of {}, which is over the limit of 1 GB",
            shown(from)
        );

        for entry in entries {
            let copy: PathBuf = to.components().chain(entry.path.strip_prefix(from)?.components()).collect();
            if entry.is_folder {
                std::fs::create_dir_all(&copy)?;
            } else {
                std::fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
                std::fs::copy(&entry.path, &copy).with_context(|| format!("cannot copy {}", shown(&entry.path)))?;
            }
        }
        Ok(())
    }

    /// As `change_folder`. The working folder stays a real one where it can, for the sake of IMPORT and of functions.
    pub(super) fn change_folder_in(&mut self, tree: &ScratchTree, text: &str) -> Result<()> {
        let inside = self.data_path(text)?;
        self.check(&inside, Action::Read)?;

        let real = Some(tree.outside(&inside)).filter(|real| tree.shows_real_files && real.is_dir());
        ensure!(real.is_some() || inside.is_dir(), "{} is not a folder", shown(&inside));

        self.folder = real.unwrap_or(inside);
        Ok(())
    }
}

fn has_matches(pattern: &Pattern) -> bool {
    pattern.matches(false).is_ok_and(|matches| !matches.is_empty())
}
