//! From the location in a script to the files that it stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::table_formats::FoldersAbove;
use super::transfer::real;
use super::{InputFile, Pattern, Places, STANDARD_STREAM};
use crate::syntax::{Diagnostic, Span};

fn split_outside_braces(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    };
    text.split(is_separator).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub written: String,
    /// For the paths among a loader's options.
    pub places: Places,
    patterns: Vec<Pattern>,
    may_miss: bool,
    /// The files as they were before a later STORE changed what the patterns match.
    pinned: Option<Vec<InputFile>>,
}

impl Location {
    pub(super) fn new(text: &str, places: &Places) -> Result<Location> {
        let patterns = split_outside_braces(text).into_iter().map(|written| match written.trim() {
            STANDARD_STREAM => Ok(Pattern::of_standard_input(written, &places.config)),
            written => places.pattern_to_read(written),
        });
        Ok(Location {
            written: text.to_owned(),
            places: places.clone(),
            patterns: patterns.collect::<Result<_>>()?,
            may_miss: false,
            pinned: None,
        })
    }

    /// Of paths that are resolved already, and have no wildcards. Those that do not exist hold no files.
    pub fn of_paths(written: &str, paths: Vec<PathBuf>, places: &Places) -> Location {
        let patterns = paths.into_iter().map(|path| Pattern::new(written, path, "", &places.config)).collect();
        Location { written: written.to_owned(), places: places.clone(), patterns, may_miss: true, pinned: None }
    }

    /// The file of this name in the first folder that the location matches, or beside its first file. A pipe has none.
    pub fn side_file(&self, name: &str) -> Result<Option<InputFile>> {
        let matches = self.patterns.first().map(|pattern| pattern.entries(false)).transpose()?;
        let Some(first) = matches.into_iter().flatten().next().filter(|first| !first.is_special) else {
            return Ok(None);
        };
        let path = if first.is_folder { first.path.join(name) } else { first.path.with_file_name(name) };

        let found = self.places.file_system(&path)?.status(&path)?.filter(|entry| !entry.is_folder);
        Ok(found.map(|entry| InputFile::new(&entry, &self.places.config)))
    }

    /// Every file to read, in order. Each pattern must match something.
    pub fn files(&self) -> Result<Vec<InputFile>> {
        let mut files = self.find_files(self.may_miss)?;
        InputFile::note_tails(&mut files);
        Ok(files)
    }

    /// Whether some pattern matches nothing yet, so that `files` would fail.
    pub fn is_missing(&self) -> Result<bool> {
        if self.may_miss || self.is_pinned() {
            return Ok(false);
        }
        for pattern in &self.patterns {
            if pattern.entries(false)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files that hold anything. While a script is planned, its input need not exist yet.
    pub fn files_so_far(&self) -> Result<Vec<InputFile>> {
        Ok(self.find_files(true)?.into_iter().filter(|file| file.size > 0).collect())
    }

    /// A warning, if some or all of what was written gave none of `files`. The paths of a table may well be empty.
    pub fn check_matches(&self, files: &[InputFile], span: Span) -> Result<Option<Diagnostic>> {
        if self.may_miss || self.is_pinned() {
            return Ok(None);
        }
        if files.is_empty() {
            let warning =
                Diagnostic::new(span, format!("the input `{}` holds no files, so it has no rows", self.written));
            return Ok(Some(
                warning.help("check the path; a folder's files whose names start with `_` or `.` are not read"),
            ));
        }

        let mut unmatched = Vec::new();
        for pattern in &self.patterns {
            unmatched.extend(pattern.unmatched_choices()?);
        }
        let message = match &unmatched[..] {
            [] => return Ok(None),
            [only] => format!("the choice `{only}` in this path matches nothing"),
            [first, ..] => {
                format!("{} choices in this path match nothing, and the first is `{first}`", unmatched.len())
            }
        };
        Ok(Some(Diagnostic::new(span, message).help("check that its files have arrived, or take it out of the braces")))
    }

    /// From now on the location stands for these files, whatever else comes to match it.
    pub fn pin(&mut self, files: Vec<InputFile>) {
        self.pinned = Some(files);
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    fn find_files(&self, may_miss: bool) -> Result<Vec<InputFile>> {
        if let Some(pinned) = &self.pinned {
            return Ok(pinned.clone());
        }

        let mut files = Vec::new();
        let mut folders_above = FoldersAbove::default();
        for pattern in &self.patterns {
            pattern.add_files(may_miss, &mut folders_above, &mut files)?;
        }
        Ok(files)
    }

    /// Whether what is stored at any of `outputs` could be among the files. Links in `outputs` are resolved already.
    pub fn may_include<'o>(&self, outputs: impl IntoIterator<Item = &'o PathBuf>) -> bool {
        let outputs: Vec<&PathBuf> = outputs.into_iter().collect();
        !outputs.is_empty() && self.patterns.iter().any(|pattern| pattern.may_include(&outputs))
    }

    /// As `may_include`, without a look at each of the outputs.
    pub fn may_include_one_of(&self, outputs: &BTreeSet<PathBuf>) -> bool {
        self.patterns.iter().any(|pattern| {
            let start = real(&pattern.fixed_start().0);
            pattern.may_include(&Vec::from_iter(overlapping(outputs, &start)))
        })
    }

    /// Whether nothing is left of some pattern once `removed` has gone.
    pub fn depends_on(&self, removed: &Path) -> bool {
        self.patterns.iter().any(|pattern| real(&pattern.fixed_start().0).starts_with(removed))
    }
}

/// Whether one path is the other, or holds it.
pub fn overlap(left: &Path, right: &Path) -> bool {
    left.starts_with(right) || right.starts_with(left)
}

/// Those of `paths` that `overlap` with `path`.
pub fn overlapping<'a>(paths: &'a BTreeSet<PathBuf>, path: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
    let holders = path.ancestors().skip(1).filter_map(|holder| paths.get(holder));

    // Paths are ordered by their steps, so those within a folder come right after it.
    let later = paths.range(path.to_owned()..);
    holders.chain(later.take_while(move |other| other.starts_with(path)))
}
