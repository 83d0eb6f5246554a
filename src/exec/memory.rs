//! The one memory budget, and the files that rows spill to past it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use anyhow::{Context, Result};

use super::settings::Settings;

/// The machine is taken to have this much memory if it does not say.
const ASSUMED_INSTALLED_BYTES: usize = 1 << 30;
/// A thread's share of the budget is this many times the input that it takes at once.
const WORKING_SETS_PER_THREAD: usize = 16;
const MAX_WORKING_BYTES: usize = 256 << 20;
/// A batch is allowed a worker's `working_bytes`, within these bounds.
const MIN_BATCH_BYTES: usize = 256 << 10;
const MAX_BATCH_BYTES: usize = 16 << 20;
/// A worker has buffers of its own whatever the limit, and with a smaller share than this would spill in tiny blocks.
const MIN_BYTES_PER_WORKER: usize = 16 << 20;
/// This many workers may run under any limit.
const ALWAYS_AFFORDED_WORKERS: usize = 4;

/// How many workers a job runs at once: as many as it has threads, or fewer if its memory limit cannot feed them all.
pub fn affordable_workers(settings: &Settings) -> usize {
    let affordable = (settings.memory_limit / MIN_BYTES_PER_WORKER).max(ALWAYS_AFFORDED_WORKERS);
    settings.threads.min(affordable)
}

/// Half of what the machine has, or its cgroup allows.
pub fn default_memory_limit() -> usize {
    // SAFETY: `sysconf` takes no pointers and has no preconditions.
    let installed = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
    let installed = usize::try_from(installed).unwrap_or(ASSUMED_INSTALLED_BYTES);

    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = limit_files(&groups).filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());

    limits.fold(installed, usize::min) / 2
}

/// Where the limits of the process's cgroups and of their parents are, in either version of cgroups.
fn limit_files(groups: &str) -> impl Iterator<Item = String> {
    let memory_groups = groups.lines().filter_map(|line| {
        let (_hierarchy, rest) = line.split_once(':')?;
        match rest.split_once(':')? {
            ("", group) => Some(("", group, "memory.max")),
            ("memory", group) => Some(("/memory", group, "memory.limit_in_bytes")),
            _ => None,
        }
    });

    memory_groups.flat_map(|(mount, group, file)| {
        Path::new(group).ancestors().map(move |group| format!("/sys/fs/cgroup{mount}{}", group.join(file).display()))
    })
}

/// Half of a memory limit is for rows that wait in shuffles. The rest is for what the workers have in hand.
pub struct Budget {
    held: AtomicUsize,
    most_held: usize,
}

impl Budget {
    pub fn within(memory_limit: usize) -> Budget {
        Budget { held: AtomicUsize::new(0), most_held: memory_limit / 2 }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.load(Ordering::Relaxed)
    }

    /// Returns false, and takes nothing, if there is no room.
    fn take(&self, bytes: usize) -> bool {
        let grow = |held: usize| (held + bytes <= self.most_held).then_some(held + bytes);
        self.held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grow).is_ok()
    }

    fn give_back(&self, bytes: usize) {
        self.held.fetch_sub(bytes, Ordering::Relaxed);
    }
}

/// One job's memory.
pub struct Memory {
    own: Budget,
    /// What the job holds also counts against the budget that it shares with other jobs.
    shared: Option<Arc<Budget>>,
    /// The most input that a worker takes into memory at once. Its tables and copies come to a few times this.
    pub working_bytes: usize,
    spill_folder: PathBuf,
    spilled_bytes: AtomicU64,
}

impl Memory {
    pub fn new(settings: &Settings) -> Arc<Memory> {
        // The job may use few of a shared pool's threads, while other jobs use the rest.
        let shared_bytes = settings.shared.as_ref().map_or(usize::MAX, |shared| shared.memory_limit / shared.threads);
        Memory::with_share(settings, shared_bytes.min(settings.memory_limit / affordable_workers(settings)))
    }

    pub fn with_share(settings: &Settings, bytes_per_thread: usize) -> Arc<Memory> {
        Arc::new(Memory {
            own: Budget::within(settings.memory_limit),
            shared: settings.shared.as_ref().map(|shared| shared.budget.clone()),
            working_bytes: (bytes_per_thread / WORKING_SETS_PER_THREAD).clamp(1, MAX_WORKING_BYTES),
            spill_folder: settings.spill_folder.clone(),
            spilled_bytes: AtomicU64::new(0),
        })
    }

    /// About the most that a batch of several rows is to take, once each row has its own copy of what they share.
    pub fn batch_bytes(&self) -> usize {
        self.working_bytes.clamp(MIN_BATCH_BYTES, MAX_BATCH_BYTES)
    }

    /// Returns `None` if the budget has no room. It never waits, so jobs cannot block one another.
    pub fn reserve(self: &Arc<Memory>, bytes: usize) -> Option<Reservation> {
        if !self.own.take(bytes) {
            return None;
        }
        if self.shared.as_ref().is_some_and(|shared| !shared.take(bytes)) {
            self.own.give_back(bytes);
            return None;
        }

        Some(Reservation { memory: self.clone(), bytes })
    }

    /// The file has no name, so only this process can open it, and it is gone however the process ends.
    pub fn spill_file(&self) -> Result<SpillFile> {
        let file = tempfile::tempfile_in(&self.spill_folder).with_context(|| self.cannot_spill())?;
        Ok(SpillFile { file, end: AtomicU64::new(0) })
    }

    /// Adds `bytes` to the end of `file`, and returns where they start.
    pub fn spill(&self, file: &SpillFile, bytes: &[u8]) -> Result<u64> {
        let start = file.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        file.file.write_all_at(bytes, start).with_context(|| self.cannot_spill())?;

        self.spilled_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(start)
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes.load(Ordering::Relaxed)
    }

    fn cannot_spill(&self) -> String {
        format!(
            "the job is over its memory limit and cannot spill to {}; SET pig.temp.dir to a folder with room",
            self.spill_folder.display()
        )
    }
}

/// A share of the budget, given back when dropped.
pub struct Reservation {
    memory: Arc<Memory>,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.own.give_back(self.bytes);
        if let Some(shared) = &self.memory.shared {
            shared.give_back(self.bytes);
        }
    }
}

/// Several threads may write to it and read from it at once.
pub struct SpillFile {
    file: File,
    end: AtomicU64,
}

impl SpillFile {
    pub fn read(&self, start: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.file.read_exact_at(&mut bytes, start).context("cannot read spilled rows back")?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_may_be_on_any_enclosing_cgroup() {
        let files: Vec<String> = super::limit_files("5:cpu:/a\n4:memory:/yarn/task\n0::/user\n").collect();
        let expected = [
            "/sys/fs/cgroup/memory/yarn/task/memory.limit_in_bytes",
            "/sys/fs/cgroup/memory/yarn/memory.limit_in_bytes",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes",
            "/sys/fs/cgroup/user/memory.max",
            "/sys/fs/cgroup/memory.max",
        ];
        assert_eq!(files, expected);
    }
}
