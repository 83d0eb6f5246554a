//! Gets finished files onto the disk while the job goes on, so that little is left to wait for at the end.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::thread::{Builder, JoinHandle};

use crate::locking::lock;

/// The thread is started with the first file.
#[derive(Default)]
pub struct Syncer(Mutex<Option<Running>>);

struct Running {
    paths: Sender<PathBuf>,
    thread: JoinHandle<io::Result<()>>,
}

impl Running {
    fn start() -> io::Result<Running> {
        let (paths, queue) = channel();
        let sync_all = || queue.into_iter().try_for_each(|path| File::open(path)?.sync_data());
        Ok(Running { paths, thread: Builder::new().spawn(sync_all)? })
    }
}

impl Syncer {
    pub fn add(&self, file: &File, path: &Path) -> io::Result<()> {
        start_writeback(file);

        let mut running = lock(&self.0);
        let running = match &mut *running {
            Some(running) => running,
            none => none.insert(Running::start()?),
        };

        // The thread takes no more only after an error, which `wait` reports.
        let _ = running.paths.send(path.to_owned());
        Ok(())
    }

    pub fn wait(&self) -> io::Result<()> {
        let Some(Running { paths, thread }) = lock(&self.0).take() else {
            return Ok(());
        };

        // The thread ends when it has no more paths to wait for.
        drop(paths);
        thread.join().expect("waiting for a file does not panic")
    }
}

/// Has the kernel begin to write the file out, and does not wait.
pub fn start_writeback(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointers, and the descriptor is open.
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
    let _ = file;
}
