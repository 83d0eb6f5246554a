//! One path with Hadoop's wildcards and braces, and what it matches.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::{Glob, GlobMatcher};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::file_system;
use super::pipes::STANDARD_INPUT;
use super::table_formats::{FoldersAbove, refuse_table};
use super::transfer::real;
use super::whole_folder::{check_not_replaced, whole_listing};
use super::{Config, Entry, FileSystem, InputFile, is_hidden, is_remote, is_root, normalized, shown};
use crate::permissions::Action;
use crate::syntax::{Diagnostic, Span};

const MAX_ALTERNATIVES: usize = 100_000;
const MAX_BRACES: usize = 1000;
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// One of the paths that a pattern's braces stand for.
struct Expansion {
    path: String,
    /// What was taken from each pair of braces that offers several.
    choices: Vec<String>,
}

fn expand_braces(pattern: &str) -> Result<Vec<Expansion>> {
    ensure!(pattern.matches('{').count() <= MAX_BRACES, "this path has over {MAX_BRACES} pairs of braces");
    let mut open = vec![Expansion { path: pattern.to_owned(), choices: Vec::new() }];
    let mut done = Vec::new();

    while let Some(Expansion { path, choices }) = open.pop() {
        let innermost = path.find('}').and_then(|end| Some((path[..end].rfind('{')?, end)));
        match innermost {
            Some((start, end)) => {
                let offered = &path[start + 1..end];
                for choice in offered.rsplit(',') {
                    let mut choices = choices.clone();
                    choices.extend(offered.contains(',').then(|| choice.to_owned()));
                    open.push(Expansion { path: [&path[..start], choice, &path[end + 1..]].concat(), choices });
                }
            }
            None => done.push(Expansion { path, choices }),
        }
        ensure!(
            open.len() + done.len() <= MAX_ALTERNATIVES,
            "the braces in this path make over {MAX_ALTERNATIVES} paths"
        );
    }
    Ok(done)
}

fn matcher_for(step: &str) -> Result<GlobMatcher> {
    Ok(Glob::new(&step.replace("**", "*"))?.compile_matcher())
}

/// Whether `pattern` may match `path`, something in it, or a folder above it. In doubt, it may.
fn may_overlap(pattern: &Path, path: &Path) -> bool {
    let Ok(expansions) = expand_braces(&pattern.to_string_lossy()) else { return true };
    let may_match = |(step, name): (&OsStr, &OsStr)| match step.to_string_lossy() {
        step if step.contains(WILDCARDS) => matcher_for(&step).map_or(true, |glob| glob.is_match(name)),
        step => name == step.replace('\\', "").as_str(),
    };

    expansions.iter().any(|own| own.path.contains("..") || Path::new(&own.path).iter().zip(path).all(may_match))
}

fn status(system: &dyn FileSystem, path: &Path) -> Result<Option<Entry>> {
    system.status(path).with_context(|| format!("cannot read {}", shown(path)))
}

/// Where the first steps of a pattern have led.
enum Reached {
    /// Steps without wildcards cost no request, so there may be nothing here.
    Unchecked(PathBuf),
    Listed(Entry),
}

impl Reached {
    fn path(&self) -> &Path {
        match self {
            Reached::Unchecked(path) | Reached::Listed(Entry { path, .. }) => path,
        }
    }

    fn entry(self, system: &dyn FileSystem) -> Result<Option<Entry>> {
        match self {
            Reached::Unchecked(path) => status(system, &normalized(&path)),
            Reached::Listed(entry) => Ok(Some(entry)),
        }
    }
}

fn take_step(system: &dyn FileSystem, from: Vec<Reached>, step: &str, keeps_hidden: bool) -> Result<Vec<Reached>> {
    if !step.contains(WILDCARDS) {
        let name = step.replace('\\', "");
        return Ok(from.iter().map(|place| Reached::Unchecked(place.path().join(&name))).collect());
    }

    let glob = matcher_for(step)?;
    let is_match = |Entry { path, .. }: &Entry| {
        path.file_name().is_some_and(|name| glob.is_match(name)) && (keeps_hidden || !is_hidden(path))
    };

    let mut reached = Vec::new();
    for place in from {
        let Some(Entry { path, is_folder: true, .. }) = place.entry(system)? else { continue };
        let children = if keeps_hidden { system.list(&path)? } else { whole_listing(system, &path)? };
        reached.extend(children.into_iter().filter(is_match).map(Reached::Listed));
    }
    Ok(reached)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    written: String,
    /// Where it starts. Wildcards in this have no meaning.
    folder: PathBuf,
    rest: String,
    config: Config,
}

impl Pattern {
    pub(super) fn new(written: &str, folder: PathBuf, rest: &str, config: &Config) -> Pattern {
        Pattern { written: written.to_owned(), folder, rest: rest.to_owned(), config: config.clone() }
    }

    pub(super) fn of_standard_input(written: &str, config: &Config) -> Pattern {
        Pattern::new(written, STANDARD_INPUT.into(), "", config)
    }

    pub(super) fn literal(&self) -> PathBuf {
        normalized(&self.folder.join(&self.rest))
    }

    /// The path up to its first step that has a wildcard or a choice, and the steps from there on.
    pub fn fixed_start(&self) -> (PathBuf, PathBuf) {
        let is_fixed = |step: &Component| !step.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
        let steps = || Path::new(&self.rest).components();

        let fixed: PathBuf = steps().take_while(is_fixed).collect();
        (normalized(&self.folder.join(fixed)), steps().skip_while(is_fixed).collect())
    }

    pub(super) fn may_include(&self, outputs: &[&PathBuf]) -> bool {
        let (start, rest) = self.fixed_start();
        let start = real(&start);

        outputs.iter().any(|output| match output.strip_prefix(&start) {
            Ok(below) => below.starts_with(&rest) || may_overlap(&rest, below),
            Err(_) => start.starts_with(output),
        })
    }

    pub fn matches(&self, keeps_hidden: bool) -> Result<Vec<PathBuf>> {
        Ok(self.entries(keeps_hidden)?.into_iter().map(|entry| entry.path).collect())
    }

    /// A path that exists as it is written is not read as a pattern.
    pub(super) fn entries(&self, keeps_hidden: bool) -> Result<Vec<Entry>> {
        if self.folder == Path::new(STANDARD_INPUT) {
            return Ok(vec![Entry { path: self.folder.clone(), is_special: true, ..Entry::default() }]);
        }

        let system = file_system::of(&self.folder, &self.config)?;
        if let Some(entry) = status(&*system, &self.literal())? {
            return Ok(vec![entry]);
        }

        let mut all = Vec::new();
        for expansion in expand_braces(&self.rest)? {
            let mut reached = vec![Reached::Unchecked(self.folder.clone())];
            for step in Path::new(&expansion.path).components() {
                reached = take_step(&*system, reached, &step.as_os_str().to_string_lossy(), keeps_hidden)?;
            }
            for place in reached {
                all.extend(place.entry(&*system)?);
            }
        }

        all.sort_by(|a, b| a.path.cmp(&b.path));
        all.dedup_by(|a, b| a.path == b.path);
        Ok(all)
    }

    /// Adds the files that it matches, and the visible ones at any depth in the folders that it matches.
    pub(super) fn add_files(&self, may_miss: bool, above: &mut FoldersAbove, files: &mut Vec<InputFile>) -> Result<()> {
        let matches = self.entries(false)?;
        let system = file_system::of(&self.folder, &self.config)?;
        ensure!(may_miss || !matches.is_empty(), self.missing(&*system));

        let (fixed, _) = self.fixed_start();
        for entry in &matches {
            if let Some(pipe) = self.pipe_at(entry)? {
                files.push(pipe);
                continue;
            }
            above.refuse_table(&*system, entry, &fixed)?;
            self.collect_files(entry, &*system, files)?;
        }
        Ok(())
    }

    /// A pipe is read only by its own name. One that a wildcard or a folder brings in may never get a writer.
    fn pipe_at(&self, entry: &Entry) -> Result<Option<InputFile>> {
        if !entry.is_special || entry.path != self.literal() {
            return Ok(None);
        }
        self.config.pipes.input_at(&entry.path, &self.config)
    }

    /// The choices in its braces with which it matches nothing.
    pub(super) fn unmatched_choices(&self) -> Result<Vec<String>> {
        let system = file_system::of(&self.folder, &self.config)?;
        if !self.rest.contains('{') || system.status(&self.literal())?.is_some() {
            return Ok(Vec::new());
        }

        let mut has_matched: IndexMap<String, bool> = IndexMap::new();
        for Expansion { path, choices } in expand_braces(&self.rest)? {
            let is_known = choices.iter().all(|choice| has_matched.get(choice) == Some(&true));
            let matches = is_known || !Pattern { rest: path, ..self.clone() }.entries(false)?.is_empty();
            choices.into_iter().for_each(|choice| *has_matched.entry(choice).or_default() |= matches);
        }
        Ok(has_matched.into_iter().filter(|(_, has_matched)| !has_matched).map(|(choice, _)| choice).collect())
    }

    fn collect_files(&self, entry: &Entry, system: &dyn FileSystem, files: &mut Vec<InputFile>) -> Result<()> {
        if entry.is_folder {
            let children = whole_listing(system, &entry.path)?;
            refuse_table(system, &entry.path, &children)?;
            for child in children.iter().filter(|child| !is_hidden(&child.path)) {
                self.collect_files(child, system, files)?;
            }
            return check_not_replaced(system, entry, &children);
        }

        if entry.is_special {
            self.config.gate.check_path(&entry.path, Action::Read)?;
            entry.path.metadata().with_context(|| format!("cannot read {}", shown(&entry.path)))?;
            bail!("{} is not a file; a pipe is read only by its own name, and a device never", shown(&entry.path));
        }

        files.push(InputFile::new(entry, &self.config));
        Ok(())
    }

    fn missing(&self, system: &dyn FileSystem) -> Diagnostic {
        let problem = if self.rest.contains(WILDCARDS) { "matches no file" } else { "does not exist" };
        let path = self.literal();
        let mut error = Diagnostic::new(Span::default(), format!("the input `{}` {problem}", self.written))
            .note(format!("looked for {}", path.display()));
        if is_remote(&path) && !self.written.contains("://") {
            error = error.note("with `-x local`, a path without a scheme is a local one");
        }

        let parent = path.parent().filter(|_| !is_root(&path));
        let siblings = parent.and_then(|parent| system.list(parent).ok()).unwrap_or_default();
        let name = |path: &'_ Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let names: Vec<String> = siblings.iter().map(|entry| name(&entry.path)).collect();
        error.suggest(&name(&path), names.iter().map(String::as_str))
    }
}
