//! An output that is the process's standard output.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};

use super::{Encoding, Sequence};
use crate::storage::Target;

/// Stands for standard output as a path. No resolved path is like it, since those are absolute or have a scheme.
pub const STANDARD_OUTPUT: &str = "<stdout>";

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

pub fn is_standard_output(path: &Path) -> bool {
    path.as_os_str() == STANDARD_OUTPUT
}

/// Whether a STORE has found that the reader has left, as `head` does.
pub fn is_standard_output_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

pub(super) fn open(Encoding { storer, framing, .. }: &Encoding, target: &Target) -> Result<Sequence> {
    let config = &target.places.config;
    config.gate.check_standard_streams("write to standard output")?;

    ensure!(!framing.writes_files, "Parquet and ORC cannot be written to standard output; store them in a file");
    ensure!(
        storer.folders().is_none(),
        "this storer makes a folder for each key, so it cannot write to standard output"
    );
    ensure!(!storer.needs_side_files(), "standard output has no place for the files of `-schema`; use `-header`");

    Sequence::new(Box::new(UntilClosed), framing, target.working_bytes, &config.temporary_folder())
}

/// Drops what comes after the reader has left. That is no failure, and the job's other outputs are still stored.
struct UntilClosed;

impl Write for UntilClosed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        match out.write_all(bytes).and_then(|()| out.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => IS_CLOSED.store(true, Ordering::Relaxed),
            outcome => outcome?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
