//! `fs`, and grunt's own names for its commands.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Session;
use super::commands::unquoted;
use crate::storage::{children, is_hidden, open_decoded, shown};
use crate::syntax::ast::Quoted;
use crate::syntax::{Diagnostic, Span};

/// Each `fs` command, and the options that it takes.
const FS_COMMANDS: [(&str, &[&str]); 19] = [
    ("-ls", &["-R", "-d", "-h", "-C"]),
    ("-lsr", &[]),
    ("-cat", &[]),
    ("-text", &[]),
    ("-mkdir", &["-p"]),
    ("-rm", &["-r", "-R", "-f", "-skipTrash"]),
    ("-rmr", &["-f", "-skipTrash"]),
    ("-cp", &["-f", "-p"]),
    ("-mv", &[]),
    ("-put", &["-f", "-p"]),
    ("-get", &["-f", "-p"]),
    ("-copyFromLocal", &["-f", "-p"]),
    ("-copyToLocal", &["-f", "-p"]),
    ("-getmerge", &["-nl"]),
    ("-touchz", &[]),
    ("-du", &["-s", "-h"]),
    ("-tail", &[]),
    ("-test", &["-e", "-d", "-f", "-s", "-z"]),
    ("-chmod", &["-R"]),
];

impl Session {
    pub(super) fn file_command(&mut self, name: &str, words: &[Quoted]) -> Result<()> {
        let words: Vec<&str> = words.iter().map(unquoted).collect();
        match (name, &words[..]) {
            ("fs", [command, rest @ ..]) => {
                let (options, paths) = rest.split_at(rest.iter().take_while(|word| word.starts_with('-')).count());
                check_options(command, options)?;
                self.fs(command, options, paths)
            }
            ("fs", []) => bail!("`fs` needs a command, such as -ls"),
            ("pwd", _) => self.print(self.places.folder.clone().display()),
            ("cd", _) => {
                let folder =
                    words.first().map_or_else(|| Ok(std::env::current_dir()?), |path| self.places.path(path))?;
                ensure!(folder.is_dir(), "{} is not a folder", shown(&folder));
                self.places.folder = folder;
                Ok(())
            }
            ("rm" | "rmf", _) => self.delete(&words, name == "rmf", true).map(drop),
            ("copyfromlocal" | "copytolocal", _) => self.fs("-cp", &[], &words),
            _ => self.fs(&format!("-{name}"), &[], &words),
        }?;
        Ok(self.output.flush()?)
    }

    /// What the patterns match. Each must match something, unless `may_miss`.
    fn existing(&self, patterns: &[&str], may_miss: bool) -> Result<Vec<PathBuf>> {
        ensure!(!patterns.is_empty(), "this command needs a path");
        let mut all = Vec::new();
        for pattern in patterns {
            let matches = self.places.pattern(pattern)?.matches(true)?;
            ensure!(may_miss || !matches.is_empty(), "`{pattern}` does not exist");
            all.extend(matches);
        }
        Ok(all)
    }

    /// The files that the patterns match, and the visible ones in the folders that they match.
    fn files(&self, patterns: &[&str]) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in self.existing(patterns, false)? {
            files.extend(if path.is_dir() {
                children(&path)?.into_iter().filter(|child| child.is_file() && !is_hidden(child)).collect()
            } else {
                vec![path]
            });
        }
        Ok(files)
    }

    fn fs(&mut self, command: &str, options: &[&str], paths: &[&str]) -> Result<()> {
        let has = |option: &str| options.contains(&option);
        let or_here = if paths.is_empty() { &["."] } else { paths };
        match command {
            "-ls" | "-lsr" => self
                .existing(or_here, false)?
                .iter()
                .try_for_each(|path| self.list(path, !has("-d"), has("-R") || command == "-lsr", has("-C"))),
            "-cat" | "-text" | "-tail" => self.files(paths)?.iter().try_for_each(|path| {
                self.print_file(command, path).with_context(|| format!("cannot read {}", shown(path)))
            }),
            "-mkdir" => paths.iter().try_for_each(|path| {
                fs::create_dir_all(self.places.path(path)?).with_context(|| format!("cannot make {path}"))
            }),
            "-touchz" => paths.iter().try_for_each(|path| {
                let file = File::options()
                    .create(true)
                    .append(true)
                    .open(self.places.path(path)?)
                    .with_context(|| format!("cannot make {path}"))?;
                (file.metadata()?.len() == 0)
                    .then_some(())
                    .with_context(|| format!("`{path}` exists, and is not empty"))
            }),
            "-rm" | "-rmr" => {
                let deleted = self.delete(paths, has("-f"), has("-r") || has("-R") || command == "-rmr")?;
                deleted.iter().try_for_each(|path| self.print(format!("Deleted {}", self.written(path))))
            }
            "-du" => {
                for path in self.existing(or_here, false)? {
                    for entry in if has("-s") || !path.is_dir() { vec![path] } else { children(&path)? } {
                        let size = tree(&entry)?
                            .iter()
                            .filter_map(|path| path.metadata().ok())
                            .filter(|file| file.is_file())
                            .map(|file| file.len())
                            .sum::<u64>();
                        self.print(format!("{size}  {}", self.written(&entry)))?;
                    }
                }
                Ok(())
            }
            "-test" => {
                let found = self.existing(paths, false)?[0].metadata()?;
                let tests = [
                    ("-d", found.is_dir()),
                    ("-f", found.is_file()),
                    ("-s", found.len() > 0),
                    ("-z", found.len() == 0),
                ];
                tests.iter().all(|&(option, passes)| passes || !has(option)).then_some(()).context("the test is false")
            }
            "-chmod" => {
                let mode = paths
                    .first()
                    .and_then(|mode| u32::from_str_radix(mode, 8).ok())
                    .context("-chmod needs a mode in octal, such as 755")?;
                for path in self.existing(&paths[1..], false)? {
                    let paths = if has("-R") { tree(&path)? } else { vec![path] };
                    paths
                        .iter()
                        .filter(|path| !path.is_symlink())
                        .try_for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(mode)))?;
                }
                Ok(())
            }
            _ => {
                let Some((target, sources)) = paths.split_last().filter(|(_, sources)| !sources.is_empty()) else {
                    bail!("this command needs a source and a destination");
                };
                let target = self.places.path(target)?;
                if command == "-getmerge" {
                    merge(&self.files(sources)?, &target, has("-nl"))
                } else {
                    self.transfer(sources, &target, command == "-mv", has("-f"))
                }
            }
        }
    }

    /// A path as a script would give it.
    fn written(&self, path: &Path) -> String {
        path.strip_prefix(&self.places.folder).unwrap_or(path).display().to_string()
    }

    fn list(&mut self, path: &Path, opens_folders: bool, is_recursive: bool, only_names: bool) -> Result<()> {
        let entries = match path.is_dir() && opens_folders {
            true if is_recursive => tree(path)?.split_off(1),
            true => children(path)?,
            false => vec![path.to_owned()],
        };
        for entry in entries {
            let (metadata, name) = (entry.symlink_metadata()?, self.written(&entry));
            let modified =
                jiff::tz::TimeZone::system().to_datetime(metadata.modified()?.try_into()?).strftime("%Y-%m-%d %H:%M");
            let (size, slash) =
                if metadata.is_dir() { ("-".to_owned(), "/") } else { (metadata.len().to_string(), "") };
            self.print(if only_names { name } else { format!("{size:>12}  {modified}  {name}{slash}") })?;
        }
        Ok(())
    }

    fn print_file(&mut self, command: &str, path: &Path) -> Result<()> {
        const TAIL_BYTES: u64 = 1024;
        let mut file = File::open(path)?;
        if command == "-tail" {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        }
        let mut reader = if command == "-text" { open_decoded(path)? } else { Box::new(file) };
        while !self.output.is_closed && io::copy(&mut io::Read::take(&mut reader, 1 << 20), &mut self.output)? > 0 {
            self.check_cancelled()?;
        }
        Ok(())
    }

    /// Nothing is deleted unless everything may be. Returns what was.
    fn delete(&self, patterns: &[&str], may_miss: bool, takes_folders: bool) -> Result<Vec<PathBuf>> {
        let mut paths = self.existing(patterns, may_miss)?;
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
        for path in paths.iter().filter(|path| is_folder(path)) {
            self.refuse_precious(path)?;
            ensure!(takes_folders, "{} is a folder; add -r to delete it", shown(path));
        }
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        for path in &paths {
            if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) }
                .with_context(|| format!("cannot delete {}", shown(path)))?;
        }
        Ok(paths)
    }

    /// Guards against a parameter that turns out empty, as in `rmf $OUT/`.
    fn refuse_precious(&self, folder: &Path) -> Result<()> {
        let real = folder.canonicalize()?;
        let precious = [
            ("the working folder", Some(self.places.folder.clone())),
            ("the working folder", std::env::current_dir().ok()),
            ("the home folder", std::env::home_dir()),
        ];
        match precious.into_iter().find(|(_, path)| {
            path.as_ref().and_then(|path| path.canonicalize().ok()).is_some_and(|path| path.starts_with(&real))
        }) {
            Some((what, _)) => bail!(
                Diagnostic::new(
                    Span::default(),
                    format!("pig will not delete or move {}, since it is or holds {what}", real.display())
                )
                .help("if the path has a parameter in it, check that the parameter is not empty")
            ),
            None => Ok(()),
        }
    }

    fn transfer(&self, sources: &[&str], target: &Path, moves: bool, overwrites: bool) -> Result<()> {
        let sources = self.existing(sources, false)?;
        ensure!(sources.len() == 1 || target.is_dir(), "{} must be a folder, to take several files", shown(target));
        for source in sources {
            let target =
                if target.is_dir() { target.join(source.file_name().unwrap_or_default()) } else { target.to_owned() };
            ensure!(overwrites || target.symlink_metadata().is_err(), "{} already exists", shown(&target));
            let real_target = target
                .canonicalize()
                .or_else(|_| target.parent().unwrap_or(&target).canonicalize())
                .unwrap_or_default();
            ensure!(!real_target.starts_with(source.canonicalize()?), "{} cannot go into itself", shown(&source));
            if moves && source.is_dir() {
                self.refuse_precious(&source)?;
            }
            let outcome = if moves { move_tree(&source, &target) } else { copy_tree(&source, &target) };
            outcome.with_context(|| format!("cannot put {} at {}", shown(&source), shown(&target)))?;
        }
        Ok(())
    }
}

fn check_options(command: &str, options: &[&str]) -> Result<()> {
    let names = || FS_COMMANDS.iter().map(|(name, _)| *name);
    let Some((_, known)) = FS_COMMANDS.iter().find(|(name, _)| *name == command) else {
        let error = Diagnostic::new(Span::default(), format!("`fs` has no command `{command}`"));
        bail!(error.note(format!("it has {}", names().collect::<Vec<_>>().join(" "))).suggest(command, names()));
    };
    match options.iter().find(|option| !known.contains(option)) {
        Some(option) if known.is_empty() => bail!("`fs {command}` takes no options, such as `{option}`"),
        Some(option) => bail!("`fs {command}` has no option `{option}`; it has {}", known.join(" ")),
        None => Ok(()),
    }
}

/// `root` and all that is under it, parents first. Links are not followed.
fn tree(root: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![root.to_owned()];
    if root.is_dir() {
        for child in children(root)? {
            paths.extend(if child.is_symlink() { vec![child] } else { tree(&child)? });
        }
    }
    Ok(paths)
}

fn copy_tree(source: &Path, target: &Path) -> Result<()> {
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    for path in tree(source)? {
        let copy: PathBuf = target.components().chain(path.strip_prefix(source)?.components()).collect();
        match path != source && path.is_symlink() {
            true => std::os::unix::fs::symlink(path.read_link()?, copy)?,
            false if path.is_dir() => fs::create_dir_all(copy)?,
            false => drop(fs::copy(&path, copy)?),
        }
    }
    Ok(())
}

fn move_tree(source: &Path, target: &Path) -> Result<()> {
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::rename(source, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_tree(source, target)?,
        outcome => return Ok(outcome?),
    }
    Ok(if source.is_dir() { fs::remove_dir_all(source) } else { fs::remove_file(source) }?)
}

/// The target appears whole, and may be one of the files.
fn merge(files: &[PathBuf], target: &Path, adds_newlines: bool) -> Result<()> {
    let folder = target.parent().context("the destination has no folder")?;
    fs::create_dir_all(folder)?;
    let mut merged = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    for file in files {
        io::copy(&mut File::open(file)?, merged.as_file_mut())?;
        merged.write_all(if adds_newlines { b"\n" } else { b"" })?;
    }
    merged.persist(target).with_context(|| format!("cannot write {}", shown(target))).map(drop)
}
