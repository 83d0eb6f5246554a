//! Where messages go: to standard error, which `--quiet` holds back, and to the log of `-l`.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::api::Record;
use crate::locking::lock;
use crate::syntax::without_secrets;

const ESCAPE: char = '\x1B';

static LOG: Mutex<Option<File>> = Mutex::new(None);

/// Standard error may be closed, and that is no reason to stop.
pub fn say(message: impl std::fmt::Display) {
    let message = message.to_string();
    let _ = writeln!(io::stderr(), "{message}");
    log(&message);
}

/// A folder gets a new file.
pub fn open_log(path: &Path) -> Result<()> {
    let mut path = path.to_owned();
    if path.is_dir() {
        path.push(format!("pig_{}.log", jiff::Timestamp::now().as_millisecond()));
    }

    let file = File::options().create(true).append(true).open(&path);
    *lock(&LOG) = Some(file.with_context(|| format!("cannot write {}", path.display()))?);
    Ok(())
}

/// Adds a message to the log, if there is one, with the time before each of its lines.
pub fn log(message: &str) {
    let mut log = lock(&LOG);
    let Some(file) = &mut *log else { return };

    let time = Record::now();
    let plain = without_secrets(&without_colours(message));
    let lines: String = plain.lines().map(|line| format!("{time} {line}\n")).collect();

    // One write, so that runs which share a log do not cut into one another's messages.
    if let Err(cause) = file.write_all(lines.as_bytes()) {
        *log = None;
        let _ = writeln!(io::stderr(), "warning: cannot write the log: {cause}");
    }
}

/// Each change of colour runs from an escape to an `m`.
fn without_colours(message: &str) -> String {
    let mut parts = message.split(ESCAPE);
    let first = parts.next().unwrap_or_default();
    std::iter::once(first).chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest))).collect()
}

/// A session's messages, each of which is said once its last line has ended.
#[derive(Default)]
pub struct SessionMessages(Vec<u8>);

impl Write for SessionMessages {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        if let Some(message) = self.0.strip_suffix(b"\n") {
            say(String::from_utf8_lossy(message));
            self.0.clear();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard error goes to an unnamed file, and so does that of the commands and functions that the script starts.
pub struct HeldErrors {
    held: File,
    original: OwnedFd,
}

impl HeldErrors {
    pub fn start() -> Result<HeldErrors> {
        let held = tempfile::tempfile().context("--quiet needs a temporary file, and none can be made")?;
        let original = io::stderr().as_fd().try_clone_to_owned()?;

        send_errors_to(held.as_fd())?;
        Ok(HeldErrors { held, original })
    }

    /// Prints all that has been held back.
    pub fn release(mut self) -> io::Result<()> {
        send_errors_to(self.original.as_fd())?;

        self.held.rewind()?;
        io::copy(&mut self.held, &mut io::stderr()).map(drop)
    }
}

fn send_errors_to(file: BorrowedFd) -> io::Result<()> {
    // SAFETY: both descriptors are open, and standard error stays so.
    let outcome = unsafe { libc::dup2(file.as_raw_fd(), libc::STDERR_FILENO) };
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
