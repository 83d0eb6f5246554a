//! From the location in a script to the files that it stands for.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::shown;
use crate::syntax::{Diagnostic, Span};

const MAX_ALTERNATIVES: usize = 100_000;
const WILDCARDS: [char; 3] = ['*', '?', '['];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    pub path: Arc<Path>,
    pub size: u64,
}

/// What paths in a script are relative to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Places {
    pub folder: PathBuf,
    /// A path that starts with one of these prefixes is under the local folder beside it.
    pub mapped: Vec<(String, PathBuf)>,
}

impl Places {
    #[allow(dead_code)]
    pub fn new(folder: PathBuf, _config: super::Config) -> Places {
        Places { folder, mapped: Vec::new() }
    }

    /// The place of a STORE.
    #[allow(dead_code)]
    pub fn data_path(&self, text: &str) -> Result<PathBuf> {
        self.path(text)
    }

    /// The folder that `text` starts from, and the rest of it.
    fn anchor<'t>(&self, text: &'t str) -> Result<(PathBuf, &'t str)> {
        let without_host = |text: &'t str| {
            text.split_once("://").map_or(text, |(_, rest)| &rest[rest.find('/').unwrap_or(rest.len())..])
        };
        let mapped = self.mapped.iter().filter_map(|(prefix, folder)| {
            let prefix = prefix.trim_end_matches('/');
            let rest = text
                .strip_prefix(prefix)
                .or_else(|| without_host(text).strip_prefix(prefix).filter(|_| text.starts_with("hdfs:")))?;
            (rest.is_empty() || rest.starts_with('/')).then(|| (folder.clone(), rest.trim_start_matches('/')))
        });
        if let Some(longest) = mapped.min_by_key(|(_, rest)| rest.len()) {
            return Ok(longest);
        }
        if let Some(path) = text.strip_prefix("file:") {
            return Ok((self.folder.clone(), if path.starts_with("//") { without_host(text) } else { path }));
        }
        if let Some((scheme, _)) =
            text.split_once("://").filter(|(scheme, _)| scheme.chars().all(char::is_alphanumeric))
        {
            let error =
                Diagnostic::new(Span::default(), format!("only local files can be used, and `{text}` is on {scheme}"));
            bail!(error.help(format!("run it on a local copy with `--map-path {scheme}://HOST/FOLDER=./data`")));
        }
        Ok((self.folder.clone(), text))
    }

    /// One path, with no wildcards.
    pub fn path(&self, text: &str) -> Result<PathBuf> {
        Ok(self.pattern(text)?.literal())
    }

    /// Paths with commas between them, which may hold Hadoop's wildcards.
    pub fn location(&self, text: &str) -> Result<Location> {
        let patterns = split_outside_braces(text).into_iter().map(|written| self.pattern(written.trim()));
        Ok(Location { written: text.to_owned(), patterns: patterns.collect::<Result<_>>()? })
    }

    pub fn pattern(&self, text: &str) -> Result<Pattern> {
        ensure!(!text.is_empty(), "the path is empty");
        let (folder, rest) = self.anchor(text)?;
        Ok(Pattern { written: text.to_owned(), folder, rest: rest.to_owned() })
    }
}

/// Resolves `.` and `..` by the text alone, as Hadoop does.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

/// Hadoop's rule, which keeps `_SUCCESS` and checksums out of the data.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'_' | b'.', ..]))
}

fn split_outside_braces(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    };
    text.split(is_separator).collect()
}

fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        let innermost = pattern.find('}').and_then(|end| Some((pattern[..end].rfind('{')?, end)));
        match innermost {
            Some((start, end)) => {
                open.extend(
                    pattern[start + 1..end]
                        .rsplit(',')
                        .map(|choice| [&pattern[..start], choice, &pattern[end + 1..]].concat()),
                );
            }
            None => done.push(pattern),
        }
        ensure!(
            open.len() + done.len() <= MAX_ALTERNATIVES,
            "the braces in this path make over {MAX_ALTERNATIVES} paths"
        );
    }
    Ok(done)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub written: String,
    patterns: Vec<Pattern>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    written: String,
    folder: PathBuf,
    rest: String,
}

impl Pattern {
    fn literal(&self) -> PathBuf {
        normalized(&self.folder.join(&self.rest))
    }

    /// A path that exists as it is written is not read as a pattern.
    pub fn matches(&self, keeps_hidden: bool) -> Result<Vec<PathBuf>> {
        let literal = self.literal();
        if literal.symlink_metadata().is_ok() {
            return Ok(vec![literal]);
        }
        let mut all = Vec::new();
        for pattern in expand_braces(&self.rest)? {
            let mut paths = vec![self.folder.clone()];
            for step in Path::new(&pattern).components().map(|step| step.as_os_str().to_string_lossy()) {
                if !step.contains(WILDCARDS) {
                    paths.iter_mut().for_each(|path| path.push(step.replace('\\', "")));
                    continue;
                }
                let glob = globset::Glob::new(&step.replace("**", "*"))?.compile_matcher();
                let children = paths
                    .iter()
                    .filter(|path| path.is_dir())
                    .map(|folder| children(folder))
                    .collect::<Result<Vec<_>>>()?;
                let is_match = |path: &PathBuf| {
                    path.file_name().is_some_and(|name| glob.is_match(name)) && (keeps_hidden || !is_hidden(path))
                };
                paths = children.into_iter().flatten().filter(is_match).collect();
            }
            all.extend(paths.iter().map(|path| normalized(path)).filter(|path| path.exists()));
        }
        all.sort();
        all.dedup();
        Ok(all)
    }
}

pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.with_context(|| format!("cannot list {}", shown(folder)))?;
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

fn collect_files(path: PathBuf, files: &mut Vec<InputFile>) -> Result<()> {
    let metadata = path.metadata().with_context(|| format!("cannot read {}", shown(&path)))?;
    if metadata.is_dir() {
        return children(&path)?
            .into_iter()
            .filter(|child| !is_hidden(child))
            .try_for_each(|child| collect_files(child, files));
    }
    ensure!(
        metadata.is_file(),
        "{} is a pipe or a device; save it to a file, since input may be read twice",
        shown(&path)
    );
    files.push(InputFile { path: path.into(), size: metadata.len() });
    Ok(())
}

impl Location {
    /// The first file or folder that the first pattern matches.
    pub fn first_match(&self) -> Result<Option<PathBuf>> {
        Ok(self.patterns[0].matches(false)?.into_iter().next())
    }

    /// Every file to read, in order. Each pattern must match something.
    pub fn files(&self) -> Result<Vec<InputFile>> {
        let mut files = Vec::new();
        for pattern in &self.patterns {
            let matches = pattern.matches(false)?;
            if matches.is_empty() {
                bail!(missing(pattern));
            }
            matches.into_iter().try_for_each(|path| collect_files(path, &mut files))?;
        }
        Ok(files)
    }

    /// Whether what is stored at `output` could be among the files.
    pub fn may_include(&self, output: &Path) -> bool {
        self.patterns.iter().any(|pattern| {
            let steps = Path::new(&pattern.rest).components();
            let fixed: PathBuf =
                steps.take_while(|step| !step.as_os_str().to_string_lossy().contains(['*', '?', '[', '{'])).collect();
            let fixed = normalized(&pattern.folder.join(fixed));
            fixed.starts_with(output) || output.starts_with(fixed)
        })
    }
}

fn missing(pattern: &Pattern) -> Diagnostic {
    let problem = if pattern.rest.contains(WILDCARDS) { "matches no file" } else { "does not exist" };
    let path = pattern.literal();
    let error = Diagnostic::new(Span::default(), format!("the input `{}` {problem}", pattern.written));
    let error = error.note(format!("looked for {}", path.display()));
    let siblings = path.parent().and_then(|parent| children(parent).ok()).unwrap_or_default();
    let name = |path: &'_ Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    error.suggest(&name(&path), siblings.iter().map(|path| name(path)).collect::<Vec<_>>().iter().map(String::as_str))
}
