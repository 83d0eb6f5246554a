//! Gets finished files onto the disk while the job goes on, so that little is left to wait for at the end.

use crate::locking::lock;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::thread::{Builder, JoinHandle};

/// The thread is started with the first file.
#[derive(Default)]
pub struct Syncer(Mutex<Option<Running>>);

struct Running {
    paths: Sender<PathBuf>,
    thread: JoinHandle<io::Result<()>>,
}

impl Syncer {
    pub fn add(&self, file: &File, path: &Path) -> io::Result<()> {
        start_writeback(file);
        let mut running = lock(&self.0);
        if running.is_none() {
            let (paths, queue) = channel();
            let thread =
                Builder::new().spawn(|| queue.into_iter().try_for_each(|path| File::open(path)?.sync_data()))?;
            *running = Some(Running { paths, thread });
        }
        // The thread takes no more only after an error, which `wait` reports.
        running.iter().for_each(|running| drop(running.paths.send(path.to_owned())));
        Ok(())
    }

    pub fn wait(&self) -> io::Result<()> {
        let Some(Running { paths, thread }) = lock(&self.0).take() else {
            return Ok(());
        };
        drop(paths);
        thread.join().expect("waiting for a file does not panic")
    }
}

fn start_writeback(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointers, and the descriptor is open.
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
    let _ = file;
}
