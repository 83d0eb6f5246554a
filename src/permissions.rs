//! What a session's scripts may do, and the gate at which that is enforced.
//!
//! Every process that a script asks for is made by [`Gate::command`], and every path that it names is judged by
//! [`Gate::check_path`].

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::locking::lock;

/// What a command in backticks gives when a script is only planned, and may not run it.
pub const STAND_IN_OUTPUT: &str = "0";

/// What the scripts of a [`Session`](crate::Session) may do. The default is everything.
///
/// A command, or a function in Python or Java, can do whatever the process can. So folders confine only a session that
/// may run neither.
///
/// ```
/// use tamworth::{Permissions, Session};
///
/// let mut session = Session::new();
/// session.set_permissions(Permissions::none().allow_reading("examples")?);
///
/// session.run("bids = LOAD 'examples/bids';")?;
/// assert!(session.run("STORE bids INTO 'examples/copy';").is_err());
/// assert!(session.run("sh date").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    runs_commands: bool,
    loads_code: bool,
    reads_environment: bool,
    uses_network: bool,
    uses_standard_streams: bool,
    readable: Folders,
    writable: Folders,
}

/// A part of the local disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Folders {
    All,
    /// Their links are resolved.
    Only(Vec<PathBuf>),
}

impl Folders {
    fn add(&mut self, folder: PathBuf) {
        if let Folders::Only(folders) = self {
            folders.push(folder);
        }
    }

    /// Whether the path leads to one of the folders, or to something in one.
    fn hold(&self, path: &Path) -> bool {
        let Folders::Only(folders) = self else { return true };
        destination(path).is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder)))
    }
}

/// Where a path leads once its links are followed. `None` if that is not sure, as with a link to nothing.
fn destination(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|start| start.symlink_metadata().is_ok())?;
    let missing = path.strip_prefix(existing).ok()?;
    if missing.components().any(|step| step == Component::ParentDir) {
        return None;
    }

    Some(existing.canonicalize().ok()?.join(missing))
}

impl Default for Permissions {
    fn default() -> Permissions {
        Permissions::all()
    }
}

impl Permissions {
    /// Whatever the process may do.
    pub fn all() -> Permissions {
        Permissions {
            runs_commands: true,
            loads_code: true,
            reads_environment: true,
            uses_network: true,
            uses_standard_streams: true,
            readable: Folders::All,
            writable: Folders::All,
        }
    }

    /// Nothing outside the session itself.
    pub fn none() -> Permissions {
        Permissions {
            runs_commands: false,
            loads_code: false,
            reads_environment: false,
            uses_network: false,
            uses_standard_streams: false,
            readable: Folders::Only(Vec::new()),
            writable: Folders::Only(Vec::new()),
        }
    }

    /// Whether `sh`, STREAM, TRANSFORM and parameters in backticks may run their commands.
    pub fn allow_commands(self, runs_commands: bool) -> Permissions {
        Permissions { runs_commands, ..self }
    }

    /// Whether functions, loaders and storers in Python or Java may be loaded.
    pub fn allow_code(self, loads_code: bool) -> Permissions {
        Permissions { loads_code, ..self }
    }

    /// Whether HiveQL may read `${env:NAME}`, and whether commands and code are given any variable but `PATH`.
    pub fn allow_environment(self, reads_environment: bool) -> Permissions {
        Permissions { reads_environment, ..self }
    }

    /// Whether HDFS, S3 and Hive metastores may be read and written, on any host and with the process's own keys.
    pub fn allow_network(self, uses_network: bool) -> Permissions {
        Permissions { uses_network, ..self }
    }

    /// Whether `LOAD '-'` may read the process's standard input, and `STORE … INTO '-'` write to its standard output.
    pub fn allow_standard_streams(self, uses_standard_streams: bool) -> Permissions {
        Permissions { uses_standard_streams, ..self }
    }

    /// Adds a local folder to those that may be read. It fails if the folder does not exist.
    pub fn allow_reading(mut self, folder: impl AsRef<Path>) -> io::Result<Permissions> {
        self.readable.add(folder.as_ref().canonicalize()?);
        Ok(self)
    }

    /// Adds a local folder whose contents may be read, made, replaced and deleted. It fails if the folder does not exist.
    pub fn allow_writing(mut self, folder: impl AsRef<Path>) -> io::Result<Permissions> {
        self.writable.add(folder.as_ref().canonicalize()?);
        self.allow_reading(folder)
    }

    /// Takes away all writing to the local disk.
    pub fn read_only(self) -> Permissions {
        Permissions { writable: Folders::Only(Vec::new()), ..self }
    }

    pub(crate) fn loads_code(&self) -> bool {
        self.loads_code
    }

    /// What is left of these for checking a script, which runs nothing.
    pub(crate) fn for_checking(self) -> Permissions {
        self.allow_commands(false).allow_code(false).read_only()
    }

    fn allows(&self, path: &Path, action: Action) -> bool {
        match action {
            Action::Read => self.readable.hold(path),
            Action::WriteWithin => self.writable.hold(path),
            // Deleting a link changes the folder that it is in, and writing through it changes where it leads.
            Action::Write => self.writable.hold(path) && self.writable.hold(path.parent().unwrap_or(path)),
        }
    }
}

/// What is about to be done to a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Read,
    /// It is made, replaced, moved or deleted.
    Write,
    /// It is a folder that gets new contents.
    WriteWithin,
}

/// Why a process is started.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// It runs a command line that the script gives.
    Command,
    /// It loads the user's Python or Java.
    Code,
    /// It is pig's own, and only parses the user's code.
    Parsing,
}

/// Enforces one session's permissions. Clones share them, so a change also applies to what has been planned already.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gate(Arc<Mutex<Policy>>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    pub permissions: Permissions,
    /// Set while a script is only planned. A forbidden command in backticks is then listed here, and is no error.
    pub skipped_backticks: Option<Vec<String>>,
}

impl Policy {
    pub fn for_planning(permissions: Permissions) -> Policy {
        Policy { permissions, skipped_backticks: Some(Vec::new()) }
    }
}

impl Gate {
    pub fn policy(&self) -> Policy {
        lock(&self.0).clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        *lock(&self.0) = policy;
    }

    pub fn permissions(&self) -> Permissions {
        lock(&self.0).permissions.clone()
    }

    /// Whether a script is being checked or traced, and not run.
    pub fn only_plans(&self) -> bool {
        lock(&self.0).skipped_backticks.is_some()
    }

    pub fn has_skipped_backticks(&self) -> bool {
        lock(&self.0).skipped_backticks.as_ref().is_some_and(|skipped| !skipped.is_empty())
    }

    pub fn allows(&self, purpose: Purpose) -> bool {
        self.check_process(purpose).is_ok()
    }

    pub fn check_process(&self, purpose: Purpose) -> Result<()> {
        let permissions = &lock(&self.0).permissions;
        match purpose {
            Purpose::Command => ensure!(permissions.runs_commands, "this session may not run commands"),
            Purpose::Code => ensure!(permissions.loads_code, "this session may not load code in Python or Java"),
            Purpose::Parsing => {}
        }
        Ok(())
    }

    /// The command for a process that the session may start.
    pub fn command(&self, purpose: Purpose, program: impl AsRef<OsStr>) -> Result<Command> {
        self.check_process(purpose)?;

        let mut command = Command::new(program);
        if !lock(&self.0).permissions.reads_environment {
            command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        }
        Ok(command)
    }

    pub fn shell_command(&self, line: &str) -> Result<Command> {
        let mut command = self.command(Purpose::Command, "bash")?;
        command.args(["-c", line]);
        Ok(command)
    }

    /// The value of a parameter in backticks.
    pub fn output_of(&self, line: &str) -> Result<String> {
        if !self.allows(Purpose::Command)
            && let Some(skipped) = &mut lock(&self.0).skipped_backticks
        {
            skipped.push(line.to_owned());
            return Ok(STAND_IN_OUTPUT.to_owned());
        }

        let output = self.shell_command(line)?.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot run `{line}`"))?;
        ensure!(output.status.success(), "the command `{line}` failed ({})", output.status);

        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// A variable of the environment that a script asks for.
    pub fn variable(&self, name: &str) -> Result<Option<String>> {
        ensure!(lock(&self.0).permissions.reads_environment, "this session may not read the environment");
        Ok(std::env::var(name).ok())
    }

    pub fn check_network(&self, address: &str) -> Result<()> {
        ensure!(lock(&self.0).permissions.uses_network, "this session may not reach other hosts, such as {address}");
        Ok(())
    }

    /// `deed` completes "this session may not".
    pub fn check_standard_streams(&self, deed: &str) -> Result<()> {
        ensure!(lock(&self.0).permissions.uses_standard_streams, "this session may not {deed}");
        Ok(())
    }

    /// Whether some local path is forbidden.
    pub fn confines_paths(&self) -> bool {
        let permissions = &lock(&self.0).permissions;
        permissions.readable != Folders::All || permissions.writable != Folders::All
    }

    /// For an absolute path on the local disk. The refusal does not tell whether anything is there.
    pub fn check_path(&self, path: &Path, action: Action) -> Result<()> {
        let verb = if action == Action::Read { "read" } else { "write" };
        ensure!(self.permissions().allows(path, action), "this session may not {verb} {}", path.display());
        Ok(())
    }

    /// The first of `candidates` that is a file. One that may not be read is refused, unless a later one is found.
    pub fn find_file(&self, candidates: impl IntoIterator<Item = PathBuf>) -> Result<Option<PathBuf>> {
        let mut refusal = None;
        for path in candidates {
            match self.check_path(&path, Action::Read) {
                Ok(()) if path.is_file() => return Ok(Some(path)),
                Ok(()) => {}
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        refusal.map_or(Ok(None), Err)
    }
}
