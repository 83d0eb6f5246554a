//! Standard input and named pipes, which give each byte only once.
//!
//! A session opens each pipe once, and every LOAD of it gets the same bytes. What is read is kept for the next reader,
//! unless there is sure to be none. So the planner can look at a pipe's start as it does at a file's.

mod feed;
mod pipe;

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use feed::Feed;
pub use pipe::{Pipe, PipeReader};

use super::version::LocalVersion;
use super::{Config, InputFile, shown};
use crate::locking::lock;
use crate::permissions::Action;
use crate::syntax::{Diagnostic, Span};

/// What a LOAD or a STORE has in place of a path, for standard input or standard output.
pub const STANDARD_STREAM: &str = "-";
/// Stands for standard input as a path. No resolved path is like it, since those are absolute or have a scheme.
pub const STANDARD_INPUT: &str = "<stdin>";

/// Why standard input cannot be read any more. A second reader would get only the bytes that the first had left.
static STANDARD_INPUT_REFUSAL: OnceLock<&str> = OnceLock::new();

/// Claims standard input for one reader. Any later one fails with `refusal`.
pub fn take_standard_input(refusal: &'static str) -> Result<()> {
    let mut is_first = false;
    let earlier = STANDARD_INPUT_REFUSAL.get_or_init(|| {
        is_first = true;
        refusal
    });

    ensure!(is_first, "{earlier}");
    Ok(())
}

/// The pipes that one session has opened. Clones share them.
#[derive(Clone, Default)]
pub struct Pipes {
    opened: Arc<Mutex<Vec<(Source, Pipe)>>>,
    /// Ends the wait for a writer that has stalled.
    pub is_cancelled: Arc<AtomicBool>,
    /// The script has been read from standard input, which therefore has no rows left.
    pub is_script_on_standard_input: bool,
    /// No pipe or device is opened, since that could wait for ever, and would take bytes from their real reader.
    pub are_refused: bool,
}

enum Source {
    StandardInput,
    Named { device: u64, version: LocalVersion },
}

impl Source {
    /// `None` for what is neither a pipe nor standard input.
    fn at(path: &Path) -> io::Result<Option<Source>> {
        if path == Path::new(STANDARD_INPUT) {
            return Ok(Some(Source::StandardInput));
        }

        let found = path.metadata()?;
        let is_pipe = found.file_type().is_fifo();
        // Standard input may also be a socket or a device.
        if path == Path::new("/dev/stdin") || is_pipe && is_standard_input(&found) {
            return Ok(Some(Source::StandardInput));
        }
        Ok(is_pipe.then(|| Source::Named { device: found.dev(), version: LocalVersion::of(&found) }))
    }

    fn is(&self, other: &Source) -> bool {
        match (self, other) {
            (Source::StandardInput, Source::StandardInput) => true,
            (Source::Named { device, version }, Source::Named { device: other_device, version: other }) => {
                device == other_device && version.has_same_inode(other)
            }
            _ => false,
        }
    }
}

fn is_standard_input(found: &Metadata) -> bool {
    let own = io::stdin().as_fd().try_clone_to_owned().and_then(|input| File::from(input).metadata());
    own.is_ok_and(|own| own.dev() == found.dev() && own.ino() == found.ino())
}

/// Refuses a session that may not read the pipe at `path`.
pub fn check_permission(path: &Path, config: &Config) -> Result<()> {
    if path == Path::new(STANDARD_INPUT) {
        return config.gate.check_standard_streams("read standard input");
    }
    config.gate.check_path(path, Action::Read)
}

impl Pipes {
    /// Fails if pipes are refused, and the path leads to or through what is neither a file nor a folder.
    pub(super) fn check_allowed(&self, path: &Path) -> Result<()> {
        if self.are_refused
            && let Some(found) = path.ancestors().find_map(|start| start.metadata().ok())
        {
            ensure!(found.is_file() || found.is_dir(), "{} is a pipe or a device, so it is not read", shown(path));
        }
        Ok(())
    }

    /// The pipe at `path` as a file to read, or `None` if something else is there.
    pub(super) fn input_at(&self, path: &Path, config: &Config) -> Result<Option<InputFile>> {
        check_permission(path, config)?;
        let Some(source) = Source::at(path).with_context(|| format!("cannot read {}", shown(path)))? else {
            return Ok(None);
        };

        let path = if matches!(source, Source::StandardInput) { Path::new(STANDARD_INPUT) } else { path };
        check_permission(path, config)?;

        let pipe = self.open(source, path)?;
        InputFile::of_pipe(path, pipe, config).map(Some)
    }

    fn open(&self, source: Source, path: &Path) -> Result<Pipe> {
        let mut opened = lock(&self.opened);
        if let Some((_, pipe)) = opened.iter().find(|(known, _)| known.is(&source)) {
            return Ok(pipe.clone());
        }

        let is_cancelled = self.is_cancelled.clone();
        let feed = match source {
            Source::StandardInput => {
                self.take_standard_input()?;
                Feed::start(|| Ok(Box::new(io::stdin())), is_cancelled)?
            }
            Source::Named { .. } => {
                let path = path.to_owned();
                Feed::start(move || Ok(Box::new(File::open(path)?) as Box<dyn Read>), is_cancelled)?
            }
        };

        let pipe = Pipe::new(feed);
        opened.push((source, pipe.clone()));
        Ok(pipe)
    }

    fn take_standard_input(&self) -> Result<()> {
        let refusal = |message: &str| {
            Diagnostic::new(Span::default(), message)
                .help("give the script as a file or with -e, and pipe the rows in, as in `cat rows | pig script.pig`")
        };
        if self.is_script_on_standard_input {
            bail!(refusal("standard input holds the script, so it cannot also hold rows"));
        }
        if io::stdin().is_terminal() {
            bail!(refusal("standard input is a terminal, so there are no rows to load from it"));
        }

        take_standard_input("another session has read standard input already")
    }

    /// Says whether any job after the present one may read the pipes. If none will, they need not keep their bytes.
    pub fn expect_later_jobs(&self, may_come: bool) {
        for (_, pipe) in lock(&self.opened).iter() {
            pipe.expect_later_jobs(may_come);
        }
    }
}
