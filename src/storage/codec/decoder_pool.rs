//! The threads that decompress. They are not the workers, because those wait for them.

use std::io;
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::locking::lock;

/// Files that ask for as many threads share them.
static LATEST: Mutex<Option<Arc<ThreadPool>>> = Mutex::new(None);

/// `None` where only one thread is allowed, and so the reader is to decompress.
pub fn of(threads: usize) -> io::Result<Option<Arc<ThreadPool>>> {
    if threads <= 1 {
        return Ok(None);
    }

    let mut latest = lock(&LATEST);
    if latest.as_ref().is_none_or(|pool| pool.current_num_threads() != threads) {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
        *latest = Some(Arc::new(pool));
    }
    Ok(latest.clone())
}
