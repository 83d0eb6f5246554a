//! Some rows of one task, ordered by partition.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::batch::{Batch, Packed, codec};
use crate::exec::memory::{Reservation, SpillFile};
use crate::exec::position::Position;
use crate::locking::lock;

/// A run is never empty.
pub struct Run {
    pub(super) position: Position,
    /// The first row of each partition, and then the number of rows.
    pub(super) starts: Vec<u32>,
    /// The size of the rows once they are read.
    pub(super) bytes: usize,
    pub(super) rows: Stored,
}

pub(super) enum Stored {
    Held {
        rows: Packed,
        _reservation: Reservation,
    },
    /// Each partition is a block of its own, or else all are one. `offsets` has where they start, and where the last ends.
    Spilled {
        file: Arc<SpillFile>,
        offsets: Vec<u64>,
    },
}

impl Run {
    pub fn len(&self) -> usize {
        self.starts[self.partition_count()] as usize
    }

    fn partition_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn rows_in(&self, partitions: &Range<usize>) -> Range<usize> {
        self.starts[partitions.start] as usize..self.starts[partitions.end] as usize
    }

    pub fn read_all(&self) -> Result<Batch> {
        self.read(&(0..self.partition_count()))
    }

    pub(super) fn read(&self, partitions: &Range<usize>) -> Result<Batch> {
        match &self.rows {
            Stored::Held { rows, .. } => Ok(rows.slice(self.rows_in(partitions))),
            Stored::Spilled { file, offsets } if offsets.len() < self.starts.len() => {
                let all = decode_blocks(&file.read(offsets[0], (offsets[1] - offsets[0]) as usize)?)?;
                Ok(all.slice(self.rows_in(partitions)).compact())
            }
            Stored::Spilled { file, offsets } => {
                let start = offsets[partitions.start];
                let len = offsets[partitions.end] - start;
                decode_blocks(&file.read(start, len as usize)?)
            }
        }
    }
}

fn decode_blocks(mut bytes: &[u8]) -> Result<Batch> {
    let mut blocks = Vec::new();
    while !bytes.is_empty() {
        blocks.push(codec::decode(&mut bytes)?);
    }
    Ok(Batch::concat(&blocks))
}

/// Runs that one thread is to read once, and to free as it goes.
pub struct RunShare(Mutex<Vec<Run>>);

impl RunShare {
    /// Divides `runs` into `count` even shares, in order.
    pub fn divide(mut runs: Vec<Run>, count: usize) -> Vec<RunShare> {
        let mut shares = Vec::with_capacity(count);

        for shares_left in (1..=count).rev() {
            let len = runs.len().div_ceil(shares_left);
            shares.push(RunShare(Mutex::new(runs.drain(..len).collect())));
        }
        shares
    }

    pub fn take_rows(&self) -> impl Iterator<Item = Result<Batch>> + use<> {
        let runs = std::mem::take(&mut *lock(&self.0));
        runs.into_iter().map(|run| run.read_all())
    }
}
