//! `fs`, and grunt's own names for its commands.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Session;
use super::commands::unquoted;
use crate::storage::{Entry, InputFile, decoded, transfer};
use crate::syntax::ast::Quoted;
use crate::syntax::{Diagnostic, Span};

/// Each `fs` command, and the options that it takes.
const FS_COMMANDS: [(&str, &[&str]); 20] = [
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
    ("-moveFromLocal", &[]),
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
            ("pwd", _) => self.print(self.places.working_folder()?.display()),
            ("cd", []) => self.places.go_home(),
            ("cd", [path, ..]) => self.places.change_folder(path),
            ("rm" | "rmf", _) => transfer::delete(&self.places, &words, name == "rmf", true).map(drop),
            ("copyfromlocal", _) => self.fs("-put", &[], &words),
            ("copytolocal", _) => self.fs("-get", &[], &words),
            _ => self.fs(&format!("-{name}"), &[], &words),
        }?;
        Ok(self.output.flush()?)
    }

    fn fs(&mut self, command: &str, options: &[&str], paths: &[&str]) -> Result<()> {
        let (places, has) = (self.places.clone(), |option: &str| options.contains(&option));
        let existing = |patterns: &[&str]| transfer::existing(&places, patterns, false);
        let tree = |root: Entry| places.file_system(&root.path)?.tree(root);
        let children = |folder: &Entry| places.file_system(&folder.path)?.list(&folder.path);
        let or_here = if paths.is_empty() { &["."] } else { paths };
        match command {
            "-ls" | "-lsr" => existing(or_here)?.into_iter().try_for_each(|found| {
                let entries = match found.is_folder && !has("-d") {
                    true if has("-R") || command == "-lsr" => tree(found)?.split_off(1),
                    true => children(&found)?,
                    false => vec![found],
                };
                entries.iter().try_for_each(|entry| self.list(entry, has("-C")))
            }),
            "-cat" | "-text" | "-tail" => transfer::files(&places, paths)?
                .iter()
                .try_for_each(|file| self.print_file(command, file).with_context(|| file.cannot_read())),
            "-mkdir" | "-touchz" => paths.iter().try_for_each(|written| {
                let path = places.data_path(written)?;
                let system = places.file_system(&path)?;
                let made = match system.status(&path)? {
                    _ if command == "-mkdir" => system.make_folder(&path),
                    Some(found) if found.is_folder || found.size > 0 => bail!("`{written}` exists, and is not empty"),
                    Some(_) => Ok(()),
                    None => system.put(&mut io::empty(), &path),
                };
                made.with_context(|| format!("cannot make {written}"))
            }),
            "-rm" | "-rmr" => {
                let deleted = transfer::delete(&places, paths, has("-f"), has("-r") || has("-R") || command == "-rmr")?;
                deleted.iter().try_for_each(|entry| self.print(format!("Deleted {}", self.written(&entry.path)?)))
            }
            "-du" => {
                for found in existing(or_here)? {
                    for entry in if has("-s") || !found.is_folder { vec![found] } else { children(&found)? } {
                        let name = self.written(&entry.path)?;
                        let size: u64 = tree(entry)?.iter().filter(|file| !file.is_folder).map(|file| file.size).sum();
                        self.print(format!("{size}  {name}"))?;
                    }
                }
                Ok(())
            }
            "-test" => {
                let Entry { is_folder, size, .. } = existing(paths)?[0];
                let tests = [("-d", is_folder), ("-f", !is_folder), ("-s", size > 0), ("-z", size == 0)];
                tests.iter().all(|&(option, passes)| passes || !has(option)).then_some(()).context("the test is false")
            }
            "-chmod" => {
                let mode = paths
                    .first()
                    .and_then(|mode| u32::from_str_radix(mode, 8).ok())
                    .context("-chmod needs a mode in octal, such as 755")?;
                for found in existing(&paths[1..])? {
                    let system = places.file_system(&found.path)?;
                    let entries = if has("-R") { tree(found)? } else { vec![found] };
                    entries
                        .iter()
                        .filter(|entry| !entry.is_link)
                        .try_for_each(|entry| system.set_permissions(&entry.path, mode))?;
                }
                Ok(())
            }
            _ => {
                let Some((target, sources)) = paths.split_last().filter(|(_, sources)| !sources.is_empty()) else {
                    bail!("this command needs a source and a destination");
                };
                let side = |is_local: bool| if is_local { places.local() } else { places.clone() };
                let from = side(matches!(command, "-put" | "-copyFromLocal" | "-moveFromLocal"));
                let target = side(matches!(command, "-get" | "-copyToLocal" | "-getmerge")).data_path(target)?;
                match command {
                    "-getmerge" => transfer::merge(&from, sources, &target, has("-nl")),
                    _ => {
                        transfer::copy(&from, sources, &target, matches!(command, "-mv" | "-moveFromLocal"), has("-f"))
                    }
                }
            }
        }
    }

    /// A path as a script would give it.
    fn written(&self, path: &Path) -> Result<String> {
        Ok(path.strip_prefix(self.places.working_folder()?).unwrap_or(path).display().to_string())
    }

    fn list(&mut self, entry: &Entry, only_name: bool) -> Result<()> {
        let (name, modified) = (self.written(&entry.path)?, jiff::Timestamp::from_millisecond(entry.modified)?);
        let modified = jiff::tz::TimeZone::system().to_datetime(modified).strftime("%Y-%m-%d %H:%M");
        let (size, slash) = if entry.is_folder { ("-".to_owned(), "/") } else { (entry.size.to_string(), "") };
        self.print(if only_name { name } else { format!("{size:>12}  {modified}  {name}{slash}") })
    }

    fn print_file(&mut self, command: &str, file: &InputFile) -> Result<()> {
        const TAIL_BYTES: u64 = 1024;
        let start = if command == "-tail" { file.size.saturating_sub(TAIL_BYTES) } else { 0 };
        let mut reader = if command == "-text" { decoded(file)? } else { file.read(start..file.size)? };
        while !self.output.is_closed && io::copy(&mut io::Read::take(&mut reader, 1 << 20), &mut self.output)? > 0 {
            self.check_cancelled()?;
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
