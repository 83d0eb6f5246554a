//! Finds each student's scripts. A submission is one script, or a folder of them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::shell::folders::{files_under, visible_entries};
use crate::syntax::read_text_file;
use crate::tools::format::Language;

/// Of all the scripts of one submission.
const MAX_SUBMISSION_BYTES: u64 = 1 << 20;
/// Leaves room for an ending in the name of the file of feedback.
const MAX_NAME_BYTES: usize = 200;

pub struct Submission {
    /// No other has the same, in any case.
    pub name: String,
    path: PathBuf,
}

/// The path of each script within its submission, and its text.
pub struct Scripts(pub Vec<(String, String)>);

/// Each thing in the folder is a student's, but for one that is or holds any of `others`, whose links are resolved.
pub fn in_folder(folder: &Path, others: &[&Path]) -> Result<Vec<Submission>> {
    let mut submissions = Vec::new();
    let mut taken = HashSet::new();

    for entry in visible_entries(folder)? {
        let path = entry.path();
        let resolved = folder.canonicalize()?.join(entry.file_name());
        if others.iter().any(|other| other.starts_with(&resolved)) {
            continue;
        }

        let is_script = !entry.file_type()?.is_dir() && Language::of_file(&path).is_some();
        let name = if is_script { path.file_stem() } else { path.file_name() }.unwrap_or_default().to_string_lossy();
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];

        let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name} ({number})")));
        let name = names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
        submissions.push(Submission { name, path });
    }

    ensure!(!submissions.is_empty(), "there is no submission in {}", folder.display());
    Ok(submissions)
}

impl Submission {
    /// A link is never followed, since it could lead to the solution or to another's work.
    pub fn scripts(&self) -> Result<Scripts> {
        let kind = self.path.symlink_metadata()?.file_type();
        ensure!(!kind.is_symlink(), "the submission is a link, which is not followed");

        let (folder, mut files) = if kind.is_dir() {
            (self.path.as_path(), files_under(&self.path)?)
        } else {
            (self.path.parent().unwrap_or(&self.path), vec![self.path.clone()])
        };
        files.retain(|file| Language::of_file(file).is_some() && file.is_file() && !file.is_symlink());
        ensure!(!files.is_empty(), "the submission has no script; a script's name ends in .pig, .hql, .sql or .q");

        let mut scripts = Vec::new();
        let mut bytes = 0;
        for file in files {
            bytes += file.metadata()?.len().max(1);
            ensure!(bytes <= MAX_SUBMISSION_BYTES, "the submission's scripts are over the limit of 1 MB");
            scripts.push((file.strip_prefix(folder)?.to_string_lossy().into_owned(), read_text_file(&file)?));
        }
        Ok(Scripts(scripts))
    }
}

impl Scripts {
    /// The script for an exercise: the one with its file's name, or else the only one that is for no exercise.
    pub fn main_script(&self, wanted: Option<&str>, exercises: &[&str]) -> Result<&str> {
        let paths = || self.0.iter().map(|(path, _)| path.as_str());
        let has_name =
            |path: &str, name: &str| Path::new(path).file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));

        let named = paths().filter(|path| wanted.is_some_and(|name| has_name(path, name)));
        if let Some(nearest) = named.min_by_key(|path| path.len()) {
            return Ok(nearest);
        }

        match (&Vec::from_iter(paths())[..], wanted) {
            ([only], None) => Ok(only),
            ([only], _) if !exercises.iter().any(|name| has_name(only, name)) => Ok(only),
            (_, Some(name)) => bail!("the submission has no {name}"),
            (_, None) => bail!("the submission has several scripts, and the tests have no `script` line to name one"),
        }
    }
}
