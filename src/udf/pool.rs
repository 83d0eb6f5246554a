//! The workers of one language, which threads take as they need them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use anyhow::{Result, ensure};

use super::Counts;
use super::workers::Worker;
use crate::locking::lock;

/// A thread keeps its worker until the pass ends, so a function that keeps state sees a task's rows in order.
#[derive(Default)]
pub struct Pool {
    taken: Mutex<HashMap<ThreadId, Worker>>,
    idle: Mutex<Vec<Worker>>,
    has_started: AtomicBool,
    counts: Mutex<Counts>,
}

impl Pool {
    /// Starts the first two workers side by side, so that a job's second thread finds one ready.
    pub fn start_pair(&self, start: impl Fn() -> Result<Worker> + Sync) -> Result<()> {
        if self.has_started.swap(true, Ordering::Relaxed) {
            return Ok(());
        }

        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || start().map(|second| lock(&self.idle).push(second)))?;
            start().map(|first| lock(&self.idle).push(first))
        })
    }

    /// Runs `work` on this thread's worker. `start` is called if there is none to take.
    pub fn with<T>(
        &self,
        is_cancelled: &AtomicBool,
        start: impl FnOnce() -> Result<Worker>,
        work: impl FnOnce(&mut Worker) -> Result<T>,
    ) -> Result<T> {
        let thread = thread::current().id();
        let own = lock(&self.taken).remove(&thread).filter(|worker| !worker.was_interrupted());
        let mut worker = match own.or_else(|| self.take_idle()) {
            Some(worker) => worker,
            None => start()?,
        };

        let outcome = work(&mut worker);
        self.gather_counts(&mut worker);
        if !worker.is_broken() {
            lock(&self.taken).insert(thread, worker);
        }

        ensure!(!is_cancelled.load(Ordering::Relaxed), "the job was interrupted, and stored nothing");
        outcome
    }

    fn gather_counts(&self, worker: &mut Worker) {
        lock(&self.counts).absorb(std::mem::take(&mut worker.counts));
    }

    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut lock(&self.counts))
    }

    fn take_idle(&self) -> Option<Worker> {
        loop {
            let mut worker = lock(&self.idle).pop()?;
            if worker.is_alive() {
                return Some(worker);
            }
        }
    }

    /// Lets every instance finish, and frees the workers for other threads.
    pub fn end_pass(&self) -> Result<()> {
        let mut outcome = Ok(());
        for mut worker in std::mem::take(&mut *lock(&self.taken)).into_values() {
            outcome = outcome.and(worker.end_pass());
            self.gather_counts(&mut worker);
            if !worker.is_broken() {
                lock(&self.idle).push(worker);
            }
        }
        outcome
    }

    /// Ends the workers side by side.
    pub fn clear(&self) {
        self.has_started.store(false, Ordering::Relaxed);

        let mut workers = std::mem::take(&mut *lock(&self.idle));
        workers.extend(std::mem::take(&mut *lock(&self.taken)).into_values());

        // Dropping a worker waits for it, so all are told first.
        for worker in &workers {
            let _ = worker.ask_to_exit();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.clear();
    }
}
