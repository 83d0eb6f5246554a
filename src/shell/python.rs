//! The two ways in which Python drives a session: `pig driver.py`, and the process that `import tamworth` starts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use rustix::io::{FdFlags, fcntl_setfd};

use super::arguments::DRIVER_ARGUMENT;
use super::{INTERRUPTED, SUCCESS, failure_code, script_name, values};
use crate::Session;
use crate::api::Mode;
use crate::bridge::{self, Ending};
use crate::permissions::Purpose;
use crate::storage::take_standard_input;

/// Apache Pig's other languages for drivers, by the names that `-embedded` takes and their suffixes.
const OTHER_LANGUAGES: [(&str, &str); 3] = [("javascript", "js"), ("jruby", "rb"), ("groovy", "groovy")];
const LONGEST_FIRST_LINE: u64 = 256;

pub struct Driver {
    pub path: PathBuf,
    /// `sys.argv`.
    arguments: Vec<String>,
}

impl Driver {
    /// `None` if the command line names no driver.
    pub fn from_arguments(arguments: &ArgMatches) -> Result<Option<Driver>> {
        let language = values(arguments, "embedded").next().map(str::to_lowercase);
        let Some(script) = script_name(arguments).filter(|&script| script != "-") else {
            ensure!(language.is_none(), "-embedded needs a script in a file");
            return Ok(None);
        };

        let suffix = Path::new(script).extension().unwrap_or_default();
        let is_meant = |&&(name, own_suffix): &&(&str, &str)| match &language {
            Some(language) => language == name || language == own_suffix,
            None => suffix == own_suffix,
        };
        if let Some((name, _)) = OTHER_LANGUAGES.iter().find(is_meant) {
            bail!("pig runs drivers in Python, and not in {name}; a script can still REGISTER functions in it");
        }

        match language.as_deref() {
            None if !is_driver(Path::new(script)) => return Ok(None),
            None | Some("jython" | "python") => {}
            Some(other) => bail!("there is no language for drivers named `{other}`; use `jython` or `python`"),
        }
        std::fs::metadata(script).with_context(|| format!("cannot read {script}"))?;

        // After `-f`, Apache Pig leaves the script's name out, and drivers that are started so count on that.
        let mut argv: Vec<String> = values(arguments, DRIVER_ARGUMENT).map(str::to_owned).collect();
        if argv.is_empty() || !arguments.contains_id("file") {
            argv.insert(0, script.to_owned());
        }
        Ok(Some(Driver { path: script.into(), arguments: argv }))
    }

    /// Returns the exit code.
    pub fn run(&self, session: &mut Session) -> Result<u8> {
        let (socket, theirs) = UnixStream::pair()?;
        let is_check = session.mode() == Mode::Check;

        let mut command =
            session.python_command("pig_driver", if is_check { Purpose::Parsing } else { Purpose::Code })?;
        command.arg(if is_check { "check" } else { "run" }).arg(theirs.as_raw_fd().to_string());
        command.arg(&self.path).args(&self.arguments);

        // The driver keeps standard input, so it gets the socket under another number.
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let program = command.get_program().display().to_string();
        let mut driver =
            command.spawn().with_context(|| format!("a driver needs Python 3, and `{program}` cannot start"))?;
        drop(theirs);

        let ending = bridge::serve_driver(session, socket);
        let Ok(Ending::Closed { failed_pipelines }) = ending else {
            driver.kill().and_then(|()| driver.wait())?;
            return ending.map(|_| INTERRUPTED);
        };

        let status = driver.wait()?;
        Ok(match status.code() {
            Some(0) if failed_pipelines > 0 => failure_code(session),
            Some(code) => code as u8,
            None => bail!("the driver was ended ({status})"),
        })
    }
}

/// Whether the file's suffix or its first line says that it is Python.
pub fn is_driver(path: &Path) -> bool {
    if path.extension().is_some_and(|suffix| suffix == "py") {
        return true;
    }

    // What is read of a pipe would be lost.
    let Some(Ok(file)) = path.is_file().then(|| File::open(path)) else { return false };
    let mut line = String::new();
    let _ = BufReader::new(file.take(LONGEST_FIRST_LINE)).read_line(&mut line);

    line.trim_start_matches('\u{feff}').starts_with("#!") && (line.contains("python") || line.contains("jython"))
}

/// The module's socket is standard input. Returns the exit code.
pub fn serve_module(session: &mut Session) -> Result<u8> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A script's commands must not read the module's requests.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    take_standard_input("standard input belongs to the Python program; read it there, and register a frame")?;

    Ok(match bridge::serve_module(session, socket)? {
        Ending::Closed { .. } => SUCCESS,
        Ending::Signalled => INTERRUPTED,
    })
}
