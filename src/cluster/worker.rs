//! The process that a Spark task starts. Its standard input is a socket, which carries both ways.

use std::io::{BufReader, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::frames;
use super::shipping::Shipment;
use crate::exec::remote::{Inbox, Round, Task};
use crate::functions::Registry;
use crate::storage::without_secrets;
use crate::syntax::{Diagnostic, Span};
use crate::udf::Udfs;

/// It is followed by the folder that has the shipped files.
pub const TASK_OPTION: &str = "--spark-task";
const BUFFER_BYTES: usize = 64 << 10;

/// A failure of the task itself goes down the socket.
pub fn serve_task(shipped: &Path) -> Result<()> {
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, socket.try_clone()?);
    if let Err(error) = run(BufReader::with_capacity(BUFFER_BYTES, socket), &mut out, shipped) {
        // Spark's logs get to see it.
        let mut error = Diagnostic::from_error(error, Span::default());
        let texts = [&mut error.message].into_iter().chain(&mut error.notes).chain(&mut error.help);
        texts.for_each(|text| *text = without_secrets(text));
        let _ = writeln!(std::io::stderr(), "error: {error}");
        frames::write(&mut out, frames::TASK_FAILED, &postcard::to_stdvec(&error)?)?;
    }
    Ok(out.flush()?)
}

fn run(mut socket: BufReader<UnixStream>, out: &mut impl Write, shipped: &Path) -> Result<()> {
    let (job, registered) = Shipment::unpack(&frames::read(&mut socket)?.1, shipped)?;
    let (number, round) = frames::read(&mut socket)?;
    let round: Round = postcard::from_bytes(&round)?;
    let input = postcard::from_bytes(&frames::read(&mut socket)?.1)?;
    let (mut blocks, mut side_blocks) = (Inbox::new(&job.settings), Inbox::new(&job.settings));
    loop {
        match frames::read(&mut socket)? {
            (frames::END, _) => break,
            (frames::SIDE, block) => side_blocks.add(block, None)?,
            (_, block) => blocks.add(block, Some(round.source))?,
        }
    }
    let is_cancelled = job.settings.monitor.is_cancelled.clone();
    let mut registry = Registry::default();
    registry.add(Udfs::new(registered, is_cancelled.clone()));
    // Nothing more comes, so the read ends only when Spark has given the task up.
    std::thread::Builder::new().spawn(move || {
        let _ = socket.read(&mut [0]);
        is_cancelled.store(true, Ordering::Relaxed);
    })?;
    let task = Task { job, round, number: number as u32, input, blocks, side_blocks };
    let report = task.run(&registry, &mut |partition, block| Ok(frames::write(out, partition as i32, block)?))?;
    Ok(frames::write(out, frames::REPORT, &postcard::to_stdvec(&report)?)?)
}
