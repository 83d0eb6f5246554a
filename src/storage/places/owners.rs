//! Tells whether the run that made a hidden folder is surely dead.
//!
//! An owner locks one byte of a local folder, and the kernel lets go of that however the process ends. The lock is on
//! the folder itself, so it needs no file, and other containers see it too. Other machines may not. So an owner's name
//! also says where its lock can be seen, and no one else judges it:
//!
//! ```text
//! 5f0c1e9a_8d41b7c2a6e3f950_03c9d2e7b1a4
//! machine  boot and folder  byte
//! ```

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use md5::{Digest, Md5};

use crate::storage::unique_number;

const MACHINE_DIGITS: usize = 8;
const SCOPE_DIGITS: usize = 16;
const BYTE_DIGITS: usize = 12;

/// An open folder. Dropping it lets go of its locks.
pub struct LockFolder {
    folder: File,
    /// The same for all who share locks on the folder: those on one running kernel and one mounted file system.
    scope: String,
    /// `None` if the machine has no identity that outlasts a restart.
    machine: Option<String>,
}

impl LockFolder {
    /// `None` on a system other than Linux, and for a folder that cannot be read.
    pub fn open(path: &Path) -> Option<LockFolder> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let folder = File::open(path).ok()?;
        let found = folder.metadata().ok()?;

        let scope = digest(&format!("{boot} {} {}", found.dev(), found.ino()), SCOPE_DIGITS);
        Some(LockFolder { folder, scope, machine: machine() })
    }

    /// Takes a lock, and returns the name that tells of it.
    pub fn become_owner(&self) -> Option<String> {
        let byte = unique_number() % (1 << (4 * BYTE_DIGITS));
        let machine = self.machine.as_deref().unwrap_or("0");

        system::lock(&self.folder, byte).then(|| format!("{machine}_{}_{byte:0BYTE_DIGITS$x}", self.scope))
    }

    /// `name` starts with what `become_owner` gave, or is anything else. `leftover` describes what has that name.
    pub fn is_dead(&self, name: &str, leftover: &Metadata) -> bool {
        let [machine, scope, byte, ..] = name.split('_').collect::<Vec<_>>()[..] else { return false };
        let Ok(byte) = u64::from_str_radix(byte, 16) else { return false };

        if scope == self.scope {
            return system::is_free(&self.folder, byte);
        }

        // Clones of one machine have its identity, and could share a disk on the network.
        let is_from_this_machine = self.machine.as_deref() == Some(machine) && system::is_local_disk(&self.folder);
        is_from_this_machine && boot_time().is_some_and(|boot_time| leftover.mtime() < boot_time)
    }
}

fn digest(text: &str, digits: usize) -> String {
    format!("{:032x}", u128::from_le_bytes(Md5::digest(text).into()))[..digits].to_owned()
}

fn machine() -> Option<String> {
    let id = fs::read_to_string("/etc/machine-id").ok().filter(|id| !id.trim().is_empty())?;
    Some(digest(&format!("{id} {:?}", rustix::system::uname().nodename()), MACHINE_DIGITS))
}

/// In seconds since 1970.
fn boot_time() -> Option<i64> {
    let statistics = fs::read_to_string("/proc/stat").ok()?;
    statistics.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok())
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    /// The magic numbers of ext4, XFS, Btrfs, F2FS and ZFS.
    const LOCAL_DISKS: [u32; 5] = [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1];

    /// These locks belong to an open file, not to a process, so two sessions of one program see each other's.
    fn request(folder: &File, command: libc::c_int, kind: libc::c_int, byte: u64) -> Option<libc::c_int> {
        // SAFETY: all zeros is a valid `flock`.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        range.l_type = kind as libc::c_short;
        range.l_start = libc::off_t::try_from(byte).ok()?;
        range.l_len = 1;

        // SAFETY: the descriptor is open, and the call uses only the `flock` that it is given.
        let status = unsafe { libc::fcntl(folder.as_raw_fd(), command, &raw mut range) };
        (status == 0).then_some(range.l_type.into())
    }

    /// A folder cannot be opened for writing, so it can only have a reader's lock.
    pub fn lock(folder: &File, byte: u64) -> bool {
        request(folder, libc::F_OFD_SETLK, libc::F_RDLCK, byte).is_some()
    }

    pub fn is_free(folder: &File, byte: u64) -> bool {
        request(folder, libc::F_OFD_GETLK, libc::F_WRLCK, byte) == Some(libc::F_UNLCK)
    }

    pub fn is_local_disk(folder: &File) -> bool {
        rustix::fs::fstatfs(folder).is_ok_and(|found| LOCAL_DISKS.contains(&(found.f_type as u32)))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;

    pub fn lock(_folder: &File, _byte: u64) -> bool {
        false
    }

    pub fn is_free(_folder: &File, _byte: u64) -> bool {
        false
    }

    pub fn is_local_disk(_folder: &File) -> bool {
        false
    }
}
