//! Where files are: from the paths in a script to the local disk, HDFS or S3.
//!
//! A resolved path is absolute, or it is a URL such as `hdfs://host:8020/logs` held in a `Path`.

mod claim;
mod config;
mod confined;
mod file_system;
#[cfg(feature = "hdfs")]
mod hdfs;
mod input_file;
mod kept_files;
mod local;
mod location;
mod owners;
mod pattern;
mod pipes;
#[cfg(feature = "s3")]
mod s3;
mod scratch;
mod table_formats;
pub mod transfer;
mod version;
mod whole_folder;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
pub use claim::Claim;
pub use config::{Config, core_count, read_properties, read_site_file};
pub use file_system::{Entry, FileSystem, OpenFile};
pub use input_file::InputFile;
pub use kept_files::KeptFiles;
pub use local::exchange;
pub use location::{Location, overlap, overlapping};
pub use pattern::Pattern;
pub use pipes::{STANDARD_STREAM, take_standard_input};
pub use scratch::ScratchTree;
use serde::{Deserialize, Serialize};

use crate::permissions::Action;
use crate::syntax::{Diagnostic, Span};

const HDFS_SCHEMES: [&str; 2] = ["hdfs", "viewfs"];
const S3_SCHEMES: [&str; 3] = ["s3", "s3a", "s3n"];

/// By its full name, each database and table that a script would create or alter, as JSON, or drop.
pub type CatalogChanges = Arc<Mutex<BTreeMap<String, Option<String>>>>;

/// What paths in a script are relative to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Places {
    /// The local working folder.
    pub folder: PathBuf,
    /// Where `cd` has gone, if that is not local.
    pub remote_folder: Option<PathBuf>,
    /// A path that starts with one of these prefixes is under the local folder beside it.
    pub mapped: Vec<(String, PathBuf)>,
    pub config: Config,
    /// Keeps a path without a scheme on the local disk, whatever `fs.defaultFS` says.
    is_local: bool,
    /// Set while a script is tested.
    pub scratch: Option<ScratchTree>,
    /// Set while a script that has HiveQL is checked. Changes to the catalog then go here, and touch no file.
    #[serde(skip)]
    pub planned_catalog: Option<CatalogChanges>,
}

impl Places {
    pub fn new(folder: PathBuf, config: Config) -> Places {
        Places {
            folder,
            remote_folder: None,
            mapped: Vec::new(),
            config,
            is_local: false,
            scratch: None,
            planned_catalog: None,
        }
    }

    /// The same places, for scripts, jars and the local side of a copy.
    pub fn local(&self) -> Places {
        Places { remote_folder: None, is_local: true, ..self.clone() }
    }

    pub fn change_folder(&mut self, text: &str) -> Result<()> {
        if let Some(tree) = self.scratch.clone() {
            return self.change_folder_in(&tree, text);
        }

        let folder = self.data_path(text)?;
        let found = self.file_system(&folder)?.status(&folder)?;
        ensure!(found.is_some_and(|found| found.is_folder), "{} is not a folder", shown(&folder));

        self.is_local = !is_remote(&folder);
        if self.is_local {
            self.folder = folder;
            self.remote_folder = None;
        } else {
            self.remote_folder = Some(folder);
        }
        Ok(())
    }

    /// Goes back to the local folder where the session started.
    pub fn go_home(&mut self, home: &Path) {
        self.folder = home.to_owned();
        self.remote_folder = None;
        self.is_local = false;
    }

    /// For a path that is about to be used other than through its `FileSystem`, which does this itself.
    pub fn check(&self, path: &Path, action: Action) -> Result<()> {
        match url_parts(path) {
            Some((root, _)) => self.config.gate.check_network(root),
            None => self.config.gate.check_path(path, action).and_then(|()| self.config.pipes.check_allowed(path)),
        }
    }

    /// `hdfs://host:port`, or another root that `fs.defaultFS` names.
    fn default_root(&self) -> Result<Option<String>> {
        let settings = self.config.for_file_systems()?;
        let url = settings.get("fs.defaultFS").or(settings.get("fs.default.name"));
        Ok(url.filter(|url| !url.starts_with("file:")).and_then(|url| Some(split_root(url)?.0.to_owned())))
    }

    /// The folder that data paths start from.
    pub fn working_folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.remote_folder {
            return Ok(folder.clone());
        }

        let is_local_mode = self.config.get("exectype").is_some_and(|mode| mode.to_lowercase().ends_with("local"));
        if self.is_local || is_local_mode {
            return Ok(self.folder.clone());
        }

        match self.default_root()? {
            Some(root) => home_on(&root),
            None => Ok(self.folder.clone()),
        }
    }

    /// The folder that `text` starts from, and the rest of it.
    fn anchor<'t>(&self, text: &'t str) -> Result<(PathBuf, &'t str)> {
        if let Some(tree) = &self.scratch {
            return Ok(self.anchor_in(tree, text));
        }
        if let Some(mapped) = self.mapped_anchor(text) {
            return Ok(mapped);
        }
        if let Some(path) = text.strip_prefix("file:") {
            return Ok((self.folder.clone(), if path.starts_with("//") { without_host(text) } else { path }));
        }

        let hostless = || text.strip_prefix("hdfs:").filter(|path| path.starts_with('/')).map(|path| ("hdfs://", path));
        if let Some((root, path)) = split_root(text).or_else(hostless) {
            return Ok((self.checked_root(root)?.into(), path.trim_start_matches('/')));
        }

        let folder = self.working_folder()?;
        Ok(match url_parts(&folder) {
            Some((root, _)) if text.starts_with('/') => (root.into(), text.trim_start_matches('/')),
            _ => (folder, text),
        })
    }

    /// The local folder for the longest mapped prefix that `text` has, and the rest of it.
    fn mapped_anchor<'t>(&self, text: &'t str) -> Option<(PathBuf, &'t str)> {
        // A prefix such as `/user/etl` also stands for that folder on any HDFS.
        let on_hdfs = text.starts_with("hdfs:").then(|| without_host(text));

        let matches = self.mapped.iter().filter_map(|(prefix, folder)| {
            let prefix = prefix.trim_end_matches('/');
            let rest = text.strip_prefix(prefix).or_else(|| on_hdfs?.strip_prefix(prefix))?;
            (rest.is_empty() || rest.starts_with('/')).then(|| (folder.clone(), rest.trim_start_matches('/')))
        });
        matches.min_by_key(|(_, rest)| rest.len())
    }

    fn checked_root(&self, root: &str) -> Result<String> {
        let (scheme, host) = root.split_once("://").unwrap_or_default();
        let refusal = |message: String| {
            Diagnostic::new(Span::default(), message)
                .help(format!("or run it on a local copy with `--map-path {scheme}://HOST/FOLDER=./data`"))
        };

        if !HDFS_SCHEMES.contains(&scheme) && !S3_SCHEMES.contains(&scheme) {
            bail!(refusal(format!("files can be local, on HDFS or on S3, and this path is on {scheme}")));
        }
        ensure!(
            !host.contains('@') && (HDFS_SCHEMES.contains(&scheme) || !host.contains(':')),
            "keys cannot be given in a path; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        );

        if !host.is_empty() {
            return Ok(root.to_owned());
        }
        let default = self.default_root()?.filter(|default| default.starts_with(root) && default != root);
        Ok(default.ok_or_else(|| refusal("this path needs a host, since `fs.defaultFS` gives none".to_owned()))?)
    }

    /// One local path, with no wildcards, that the session may read.
    pub fn path(&self, text: &str) -> Result<PathBuf> {
        let path = self.local().pattern_to_read(text)?.literal();
        ensure!(!is_remote(&path), "this file must be a local one; get it with `copyToLocal`");

        self.check(&path, Action::Read)?;
        Ok(path)
    }

    /// One path on any file system, with no wildcards.
    pub fn data_path(&self, text: &str) -> Result<PathBuf> {
        Ok(self.pattern(text)?.literal())
    }

    /// Paths with commas between them, which may hold Hadoop's wildcards.
    pub fn location(&self, text: &str) -> Result<Location> {
        Location::new(text, self)
    }

    pub fn pattern(&self, text: &str) -> Result<Pattern> {
        ensure!(!text.is_empty(), "the path is empty");
        let (folder, rest) = self.anchor(text)?;
        Ok(Pattern::new(text, folder, rest, &self.config))
    }

    /// The local file that `text` names, or a copy in `folder` if it names a remote one.
    pub fn local_copy(&self, text: &str, folder: &Path) -> Result<PathBuf> {
        let path = self.real().local().data_path(text)?;
        if !is_remote(&path) {
            return self.path(text);
        }

        let copy = folder.join(path.file_name().unwrap_or_default());
        transfer::fetch(&self.real(), text, &copy).map(|()| copy)
    }

    /// The file system that a resolved path is on.
    pub fn file_system(&self, path: &Path) -> Result<Arc<dyn FileSystem>> {
        file_system::of(path, &self.config)
    }
}

fn home_on(root: &str) -> Result<PathBuf> {
    let user = ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let user = user.context("HADOOP_USER_NAME must be set, to tell the home folder on the cluster")?;
    Ok(format!("{root}/user/{user}").into())
}

/// `hdfs://host` and `/path`.
fn split_root(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| scheme.chars().all(char::is_alphanumeric))?;
    Some(url.split_at(scheme.len() + 3 + rest.find('/').unwrap_or(rest.len())))
}

fn without_host(url: &str) -> &str {
    split_root(url).map_or(url, |(_, path)| path)
}

fn url_parts(path: &Path) -> Option<(&str, &str)> {
    if path.is_absolute() { None } else { split_root(path.to_str()?) }
}

pub fn is_remote(path: &Path) -> bool {
    url_parts(path).is_some()
}

/// A resolved path as Hadoop and Hive write it.
pub fn url_of(path: &Path) -> String {
    format!("{}{}", if is_remote(path) { "" } else { "file:" }, path.display())
}

/// Whether there is nothing above the path on its file system.
pub fn is_root(path: &Path) -> bool {
    url_parts(path).map_or(path.parent().is_none(), |(_, rest)| rest.trim_matches('/').is_empty())
}

pub fn are_on_one_file_system(left: &Path, right: &Path) -> bool {
    url_parts(left).map(|(root, _)| root) == url_parts(right).map(|(root, _)| root)
}

/// Resolves `.` and `..` by the text alone, as Hadoop does.
fn normalized(path: &Path) -> PathBuf {
    let (root, path) = url_parts(path).map_or(("", path), |(root, rest)| (root, Path::new(rest)));

    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }

    [root.as_ref(), normal.as_os_str()].into_iter().collect::<std::ffi::OsString>().into()
}

/// Hadoop's rule, which keeps `_SUCCESS` and checksums out of the data.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'_' | b'.', ..]))
}

/// The path as the user would write it: from the working folder, if it is under that.
pub fn shown(path: &Path) -> String {
    let short = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    short.filter(|short| !short.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
