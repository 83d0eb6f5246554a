//! What one student's script may use, and the watch that its process keeps on itself.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgMatches;
use serde::{Deserialize, Serialize};

use crate::api::parse_size;

const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// What a file or a folder counts for at least, so that many empty ones have a limit too.
const BLOCK_BYTES: u64 = 4096;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    /// Of the rows and messages that one test gives.
    pub output_bytes: u64,
}

/// A limit that a process has found itself to have passed. Its number is the exit code with which the process ends.
#[derive(Clone, Copy)]
pub enum Excess {
    Memory = 71,
    Disk = 72,
    Output = 73,
}

impl Excess {
    pub fn of_exit_code(code: i32) -> Option<Excess> {
        [Excess::Memory, Excess::Disk, Excess::Output].into_iter().find(|&excess| excess as i32 == code)
    }

    pub fn end_process(self) -> ! {
        std::process::exit(self as i32)
    }
}

impl Limits {
    pub fn from_options(options: &ArgMatches) -> Result<Limits> {
        let text = |name: &str| options.get_one::<String>(name).map_or("", String::as_str);
        let size = |name: &str| {
            let bytes = parse_size(text(name)).filter(|&bytes| bytes > 0);
            bytes.with_context(|| format!("--{name} takes a size such as 256MB, and `{}` is not one", text(name)))
        };

        let seconds = text("time-limit").parse::<f64>().ok().filter(|&seconds| seconds > 0.0 && seconds <= MAX_SECONDS);
        let seconds =
            seconds.with_context(|| format!("--time-limit takes a number of seconds, up to {MAX_SECONDS}"))?;

        Ok(Limits {
            time: Duration::from_secs_f64(seconds),
            memory_bytes: size("memory-limit")?,
            disk_bytes: size("disk-limit")?,
            output_bytes: size("output-limit")?,
        })
    }

    pub fn describe_timeout(&self) -> String {
        format!("stopped at the time limit of {} s", self.time.as_secs_f64())
    }

    pub fn describe(&self, excess: Excess) -> String {
        let (what, bytes) = match excess {
            Excess::Memory => ("memory", self.memory_bytes),
            Excess::Disk => ("disk", self.disk_bytes),
            Excess::Output => ("output", self.output_bytes),
        };

        let units = [("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)];
        let (unit, size) = units.into_iter().find(|(_, size)| bytes % size == 0).unwrap_or(("bytes", 1));
        format!("stopped at the {what} limit of {} {unit}", bytes / size)
    }

    /// From now on, this process ends once it has used too much memory or disk, or has lost its parent.
    pub fn watch(&self, scratch: PathBuf) {
        let limits = self.clone();
        let parent = parent_id();

        std::thread::spawn(move || {
            while parent_id() == parent {
                std::thread::sleep(WATCH_INTERVAL);
                limits.enforce(&scratch);
            }
            // Nobody is left to enforce the limit on time.
            std::process::exit(1)
        });
    }

    pub fn enforce(&self, scratch: &Path) {
        if peak_memory_bytes() > self.memory_bytes {
            Excess::Memory.end_process();
        }

        // A folder that cannot be measured, as one that is nested too deep, may hold anything.
        let stored = bytes_under(scratch).unwrap_or(u64::MAX);
        if stored.saturating_add(unnamed_file_bytes()) > self.disk_bytes {
            Excess::Disk.end_process();
        }
    }
}

/// The most that this process has had resident. A limit on address space would count what the allocator only reserves.
fn peak_memory_bytes() -> u64 {
    // On Linux, `getrusage` would also count what the parent had.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| parse_size(line.strip_prefix("VmHWM:")?)) {
        return peak;
    }

    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    usage.ru_maxrss as u64 * unit
}

fn bytes_under(path: &Path) -> std::io::Result<u64> {
    let measure = || {
        let metadata = path.symlink_metadata()?;
        let mut bytes = metadata.len().max(BLOCK_BYTES);

        if metadata.is_dir() {
            for entry in std::fs::read_dir(path)? {
                bytes += bytes_under(&entry?.path())?;
            }
        }
        Ok::<u64, std::io::Error>(bytes)
    };

    match measure() {
        // The script has just moved or removed it.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(0),
        outcome => outcome,
    }
}

/// Rows spill to files that are open and have no name. The standard streams are such files too, but are the grader's.
fn unnamed_file_bytes() -> u64 {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let own = open.filter(|entry| !["0", "1", "2"].iter().any(|stream| entry.file_name() == *stream));

    let files = own.filter_map(|entry| entry.path().metadata().ok());
    files.filter(|file| file.is_file() && file.nlink() == 0).map(|file| file.len()).sum()
}
