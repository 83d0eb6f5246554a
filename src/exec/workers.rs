//! The threads, which take tasks in order until none is left or one fails.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::memory::affordable_workers;
use super::position::Position;
use super::settings::Settings;
use super::shared::{RunningJob, Shared};
use crate::locking::lock;

/// Rows are pushed through a chain of operators by recursion. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// Threads that are started when they are first needed, since a small job has one task.
pub struct Pool {
    threads: usize,
    started: OnceLock<ThreadPool>,
}

impl Pool {
    pub fn new(threads: usize) -> Pool {
        Pool { threads, started: OnceLock::new() }
    }

    fn started(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.started.get() {
            return Ok(pool);
        }

        let builder = ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_BYTES);
        let pool = builder.build().context("cannot start threads")?;
        Ok(self.started.get_or_init(|| pool))
    }
}

/// One job's use of a pool.
pub struct Workers {
    /// The most that the job uses at once.
    pub threads: usize,
    is_small_job: bool,
    job: RunningJob,
}

/// How much stack some work needs.
#[derive(PartialEq)]
pub enum Stack {
    /// The calling thread may do the work itself.
    Ordinary,
    Large,
}

impl Workers {
    pub fn new(settings: &Settings, is_small_job: bool) -> Workers {
        let threads = affordable_workers(settings);
        let shared = settings.shared.clone().unwrap_or_else(|| Shared::new(threads, settings.memory_limit));
        Workers { threads, is_small_job, job: RunningJob::start(shared) }
    }

    /// Runs `work` on up to `wanted_threads` threads at once, which share one queue.
    pub fn run(&self, wanted_threads: usize, stack: Stack, work: impl Fn(&TaskQueue) + Sync) -> Result<()> {
        let queue = TaskQueue::default();
        let threads = wanted_threads.min(self.threads).max(1);

        if stack == Stack::Ordinary && self.stays_on_calling_thread(threads) {
            work(&queue);
        } else {
            // The calling thread only waits, and the work of several jobs starts in the order in which it came.
            self.job.0.pool.started()?.in_place_scope(|scope| {
                for _ in 0..threads {
                    scope.spawn(|_| work(&queue));
                }
            });
        }

        queue.outcome()
    }

    /// Runs `task` for each number below `count`.
    pub fn for_each(&self, count: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
        self.run(count, Stack::Ordinary, |queue| {
            while let Some(number) = queue.claim(count) {
                queue.report(Position::of_task(number), task(number));
            }
        })
    }

    /// Beside other jobs, a small one does not wait for the pool. Any other does, even for one thread, because the
    /// memory is shared out among the pool's threads.
    fn stays_on_calling_thread(&self, threads: usize) -> bool {
        if self.job.is_alone() { threads == 1 } else { self.is_small_job }
    }
}

/// Hands out the numbers of tasks, in order, and takes their outcomes.
#[derive(Default)]
pub struct TaskQueue {
    next: AtomicUsize,
    has_failed: AtomicBool,
    /// Of several failures, the one that comes first in the input is kept, so that the message never depends on timing.
    failure: Mutex<Option<(Position, anyhow::Error)>>,
}

impl TaskQueue {
    /// Takes the next of `count` tasks, unless one has failed.
    pub fn claim(&self, count: usize) -> Option<usize> {
        let task = self.next.fetch_add(1, Ordering::Relaxed);
        (task < count && !self.has_failed()).then_some(task)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn report(&self, position: Position, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        self.has_failed.store(true, Ordering::Relaxed);

        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| position < *earliest) {
            *failure = Some((position, error));
        }
    }

    fn outcome(&self) -> Result<()> {
        match lock(&self.failure).take() {
            Some((_, error)) => Err(error),
            None => Ok(()),
        }
    }
}
