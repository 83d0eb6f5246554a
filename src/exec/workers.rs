//! The threads, which take tasks in order until none is left or one fails.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};

use super::Position;
use crate::locking::lock;

/// Rows are pushed through a chain of operators by recursion. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

pub struct Workers {
    pub threads: usize,
    /// Started when first needed, since a small job has one task.
    pool: OnceLock<rayon::ThreadPool>,
}

/// What the workers of one pass share.
#[derive(Default)]
pub struct Board {
    next: AtomicUsize,
    has_failed: AtomicBool,
    /// Of several failures, the one that comes first in the input.
    failure: Mutex<Option<(Position, anyhow::Error)>>,
}

impl Board {
    /// The next of `count` tasks.
    pub fn claim(&self, count: usize) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < count && !self.has_failed())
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
}

impl Workers {
    pub fn new(threads: usize) -> Workers {
        Workers { threads, pool: OnceLock::new() }
    }

    /// Runs `work` on up to `wanted` threads at once. With `is_deep`, it needs a large stack.
    pub fn run(&self, wanted: usize, is_deep: bool, work: impl Fn(&Board) + Sync) -> Result<()> {
        let (board, count) = (Board::default(), wanted.min(self.threads));
        if count <= 1 && !is_deep {
            work(&board);
        } else {
            self.pool()?.scope(|scope| (0..count.max(1)).for_each(|_| scope.spawn(|_| work(&board))));
        }
        lock(&board.failure).take().map_or(Ok(()), |(_, error)| Err(error))
    }

    pub fn for_each(&self, count: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
        self.run(count, false, |board| {
            while let Some(index) = board.claim(count) {
                board.report(Position { split: index as u32, ..Position::default() }, task(index));
            }
        })
    }

    fn pool(&self) -> Result<&rayon::ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .stack_size(STACK_BYTES)
            .build()
            .context("cannot start threads")?;
        Ok(self.pool.get_or_init(|| pool))
    }
}
