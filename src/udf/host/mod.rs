//! What stays in the Python program that drives a session, its host: its DataFrames, and the functions that it defines.
//!
//! A job's threads ask for these through lanes. Each lane is served by a thread of the host.

mod batch_calls;
mod frames;

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering;
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
pub(super) use batch_calls::bound_for_batches;
pub use frames::Frame;

use super::python::{Hosted, Script};
use super::workers::Worker;
use super::{Counts, Language, Scripted, Udfs, wire};
use crate::locking::lock;
use crate::syntax::{Diagnostic, Span};
use crate::types::Value;

pub struct Lane {
    pub worker: Worker,
    /// A file in memory that both processes have open. An Arrow stream crosses in it at a third of a socket's cost.
    parcel: File,
}

impl Lane {
    fn put_parcel(&self, stream: &[u8]) -> Result<Value> {
        self.parcel.write_all_at(stream, 0).context("cannot pass rows to Python")?;
        Ok(Value::Long(stream.len() as i64))
    }

    /// `size` is from the host's reply.
    fn take_parcel(&self, size: Option<&Value>) -> Result<Vec<u8>> {
        let size = size.and_then(Value::as_long).context(wire::DAMAGED)? as usize;

        // The host has left the file's position at its start.
        let mut stream = Vec::with_capacity(size);
        (&self.parcel).take(size as u64).read_to_end(&mut stream)?;
        ensure!(stream.len() == size, wire::DAMAGED);
        Ok(stream)
    }
}

/// A thread takes a lane for one request, so there may be fewer lanes than threads.
#[derive(Default)]
pub(super) struct Lanes {
    state: Mutex<LaneState>,
    is_changed: Condvar,
}

#[derive(Default)]
struct LaneState {
    idle: Vec<Lane>,
    taken: usize,
    counts: Counts,
}

impl Lanes {
    fn take(&self) -> Result<Lane> {
        let must_wait = |state: &mut LaneState| state.idle.is_empty() && state.taken > 0;
        let mut state =
            self.is_changed.wait_while(lock(&self.state), must_wait).unwrap_or_else(PoisonError::into_inner);

        let Some(lane) = state.idle.pop() else {
            let error = Diagnostic::new(Span::default(), "the Python program that defined it cannot be reached");
            bail!(error.help("for Spark's tasks, put the function in a file of its own, and REGISTER that"));
        };
        state.taken += 1;
        Ok(lane)
    }

    fn give_back(&self, mut lane: Lane) {
        let mut state = lock(&self.state);
        state.taken -= 1;
        state.counts.absorb(std::mem::take(&mut lane.worker.counts));

        if !lane.worker.is_broken() {
            state.idle.push(lane);
        }
        self.is_changed.notify_all();
    }

    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut lock(&self.state).counts)
    }

    pub fn end_pass(&self) -> Result<()> {
        lock(&self.state).idle.iter_mut().try_for_each(|lane| lane.worker.end_pass())
    }
}

impl Udfs {
    /// Replaces the lanes with these, each a socket and a parcel. No job may be running.
    pub fn set_lanes(&self, ends: Vec<(UnixStream, File)>) -> Result<()> {
        let mut lanes = Vec::new();
        for (socket, parcel) in ends {
            lanes.push(Lane { worker: Worker::of_host(socket, &self.0.is_cancelled)?, parcel });
        }

        lock(&self.0.lanes.state).idle = lanes;
        Ok(())
    }

    /// Lets scripts call the function that the host knows by `number`.
    pub fn register_hosted(&self, name: &str, number: u32, takes_batches: bool) {
        let hosted = Some(if takes_batches { Hosted::ByBatches } else { Hosted::ByRows });
        let script = Script { path: String::new(), version: number, is_python2: false, hosted };
        debug_assert!(script.language() == Language::Host);

        lock(&self.0.registered).functions.insert(name.to_owned(), Scripted::Python(script, name.to_owned()));
    }

    pub fn has_host_functions(&self) -> bool {
        let is_hosted = |function: &Scripted| matches!(function, Scripted::Python(Script { hosted: Some(_), .. }, _));
        lock(&self.0.registered).functions.values().any(is_hosted)
    }

    pub(super) fn with_lane<T>(&self, work: impl FnOnce(&mut Lane) -> Result<T>) -> Result<T> {
        let outcome = self.0.lanes.take().and_then(|mut lane| {
            let outcome = work(&mut lane);
            self.0.lanes.give_back(lane);
            outcome
        });

        ensure!(!self.0.is_cancelled.load(Ordering::Relaxed), "the job was interrupted, and stored nothing");
        outcome
    }
}
