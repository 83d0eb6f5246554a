//! The one memory budget, and the files that rows spill to past it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use anyhow::{Context, Result};

use super::Settings;

/// Half of what the machine has, or its cgroup allows.
pub fn default_memory_limit() -> usize {
    // SAFETY: `sysconf` takes no pointers and has no preconditions.
    let installed = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = limit_files(&groups).filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.fold(usize::try_from(installed).unwrap_or(1 << 30), usize::min) / 2
}

/// Where the limits of the process's cgroups and of their parents are, in either version of cgroups.
fn limit_files(groups: &str) -> impl Iterator<Item = String> {
    let own = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
        ("", group) => Some(("", group, "memory.max")),
        ("memory", group) => Some(("/memory", group, "memory.limit_in_bytes")),
        _ => None,
    });
    own.flat_map(|(mount, group, file)| {
        Path::new(group).ancestors().map(move |group| format!("/sys/fs/cgroup{mount}{}", group.join(file).display()))
    })
}

/// Half of the budget is for rows that wait in shuffles. The rest is for what the workers have in hand.
pub struct Memory {
    held: AtomicUsize,
    held_limit: usize,
    /// The most input that a worker takes into memory at once. Its tables and copies come to a few times this.
    pub unit_bytes: usize,
    spill_folder: PathBuf,
    pub spilled_bytes: AtomicU64,
}

/// A share of the budget, given back when dropped.
pub struct Reservation(Arc<Memory>, usize);

impl Memory {
    pub fn new(settings: &Settings) -> Arc<Memory> {
        Arc::new(Memory {
            held: AtomicUsize::new(0),
            held_limit: settings.memory_limit / 2,
            unit_bytes: (settings.memory_limit / settings.threads / 16).clamp(1, 256 << 20),
            spill_folder: settings.spill_folder.clone(),
            spilled_bytes: AtomicU64::new(0),
        })
    }

    pub fn reserve(self: &Arc<Memory>, bytes: usize) -> Option<Reservation> {
        let grow = |held: usize| Some(held + bytes).filter(|&total| total <= self.held_limit);
        self.held
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, grow)
            .ok()
            .map(|_| Reservation(self.clone(), bytes))
    }

    /// The file has no name, so only this process can open it, and it is gone however the process ends.
    pub fn spill_file(&self) -> Result<SpillFile> {
        let file = tempfile::tempfile_in(&self.spill_folder).with_context(|| self.cannot_spill())?;
        Ok(SpillFile { file, end: AtomicU64::new(0) })
    }

    pub fn cannot_spill(&self) -> String {
        format!(
            "the job is over its memory limit and cannot spill to {}; SET pig.temp.dir to a folder with room",
            self.spill_folder.display()
        )
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.held.fetch_sub(self.1, Ordering::Relaxed);
    }
}

pub struct SpillFile {
    file: File,
    end: AtomicU64,
}

impl SpillFile {
    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> std::io::Result<u64> {
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, start).map(|()| start)
    }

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
