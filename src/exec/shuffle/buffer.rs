//! Holds rows by partition.
//!
//! A worker gathers what one task gives, orders it by partition, and adds it as one run. A partition is a slice of
//! each run, and since runs are read in the order of their tasks, its rows are in the order of the input.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::run::{Run, Stored};
use crate::batch::{Batch, Packed, Partitioning, Pieces, codec};
use crate::exec::memory::{Memory, SpillFile};
use crate::exec::position::Position;
use crate::locking::lock;

const MAX_RUN_BYTES: usize = 8 << 20;
/// A run is spilled as one block if a block for each partition would make it this many times as large.
const MOST_SPILL_GROWTH: usize = 4;
/// Counted for each row, so that rows with no fields in use still fill a run.
const ROW_OVERHEAD: usize = 4;

pub struct Shuffle {
    pub partition_count: usize,
    pub memory: Arc<Memory>,
    /// Where runs arrive. The first read moves them to `ordered`.
    arriving: Mutex<Vec<Run>>,
    ordered: OnceLock<Vec<Run>>,
    /// Made when the first run spills.
    file: Mutex<Option<Arc<SpillFile>>>,
}

impl Shuffle {
    pub fn new(partition_count: usize, memory: &Arc<Memory>) -> Arc<Shuffle> {
        Arc::new(Shuffle {
            partition_count,
            memory: memory.clone(),
            arriving: Mutex::default(),
            ordered: OnceLock::new(),
            file: Mutex::default(),
        })
    }

    pub fn writer(self: &Arc<Shuffle>) -> ShuffleWriter {
        self.writer_at(Position::default())
    }

    pub fn writer_at(self: &Arc<Shuffle>, position: Position) -> ShuffleWriter {
        ShuffleWriter { shuffle: self.clone(), position, pending: Vec::new(), partitions: Vec::new(), bytes: 0 }
    }

    /// The runs, in the order of the input. Nothing may be written after this.
    pub fn runs(&self) -> &[Run] {
        self.ordered.get_or_init(|| self.take_runs())
    }

    /// As `runs`, for a reader that frees each when it is done with it.
    pub fn take_runs(&self) -> Vec<Run> {
        let mut runs = std::mem::take(&mut *lock(&self.arriving));
        runs.sort_by_key(|run| run.position);
        runs
    }

    /// Drops the runs of the tasks after this one. Nothing may have been read yet.
    pub fn drop_runs_after(&self, last: Position) {
        lock(&self.arriving).retain(|run| run.position <= last);
    }

    /// The size of the runs so far, for a reader that is about to take them.
    pub fn arrived_bytes(&self) -> usize {
        lock(&self.arriving).iter().map(|run| run.bytes).sum()
    }

    /// All of the partitions.
    pub fn all(&self) -> Range<usize> {
        0..self.partition_count
    }

    pub fn row_count(&self, partitions: &Range<usize>) -> usize {
        self.runs().iter().map(|run| run.rows_in(partitions).len()).sum()
    }

    /// An estimate, from the mean size of each run's rows.
    pub fn byte_count(&self, partitions: &Range<usize>) -> usize {
        self.runs().iter().map(|run| (run.rows_in(partitions).len() * run.bytes).div_ceil(run.len())).sum()
    }

    pub fn partition_bytes(&self, partition: usize) -> usize {
        self.byte_count(&(partition..partition + 1))
    }

    /// The rows of some partitions, a run at a time.
    pub fn slices(&self, partitions: Range<usize>) -> impl Iterator<Item = Result<Batch>> {
        let wanted = partitions.clone();
        let runs = self.runs().iter().filter(move |run| !run.rows_in(&wanted).is_empty());
        runs.map(move |run| run.read(&partitions))
    }

    /// As `slices`, joined into batches of about `block_bytes` each.
    pub fn blocks(&self, partitions: Range<usize>, block_bytes: usize) -> impl Iterator<Item = Result<Batch>> {
        let row_count = self.row_count(&partitions) as u128;
        let byte_count = self.byte_count(&partitions).max(1) as u128;
        let block_rows = (block_bytes as u128 * row_count / byte_count).max(1);

        let mut slices = self.slices(partitions);
        std::iter::from_fn(move || next_block(&mut slices, block_rows).transpose())
    }

    /// The rows of some partitions, as one batch.
    pub fn read(&self, partitions: Range<usize>) -> Result<Batch> {
        let slices: Vec<Batch> = self.slices(partitions).collect::<Result<_>>()?;
        Ok(Batch::concat(&slices))
    }

    fn spill_file(&self) -> Result<Arc<SpillFile>> {
        let mut file = lock(&self.file);
        if let Some(file) = &*file {
            return Ok(file.clone());
        }

        let made = Arc::new(self.memory.spill_file()?);
        Ok(file.insert(made).clone())
    }
}

/// Joins the next slices, until they have `block_rows` rows or run out.
fn next_block(slices: &mut impl Iterator<Item = Result<Batch>>, block_rows: u128) -> Result<Option<Batch>> {
    let mut gathered = Vec::new();
    let mut row_count = 0;

    while row_count < block_rows {
        let Some(slice) = slices.next().transpose()? else { break };
        row_count += slice.len() as u128;
        gathered.push(slice);
    }

    Ok(if gathered.is_empty() { None } else { Some(Batch::concat(&gathered)) })
}

impl Pieces for Shuffle {
    fn row_count(&self) -> usize {
        self.row_count(&self.all())
    }

    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_> {
        Box::new(self.slices(self.all()))
    }

    fn piece(&self, index: usize) -> Option<Result<Batch>> {
        self.runs().get(index).map(Run::read_all)
    }
}

/// One worker's way into a shuffle. Rows that are not flushed are lost.
pub struct ShuffleWriter {
    shuffle: Arc<Shuffle>,
    /// The task whose rows are being pushed.
    pub position: Position,
    /// The rows of the next run.
    pending: Vec<Batch>,
    /// The partition of each pending row.
    partitions: Vec<u32>,
    bytes: usize,
}

impl ShuffleWriter {
    pub fn partition_count(&self) -> usize {
        self.shuffle.partition_count
    }

    /// Adds rows to a shuffle that has one partition.
    pub fn append(&mut self, rows: &Batch) -> Result<()> {
        self.push(rows, &[])
    }

    /// Adds each row to its one of `partitions`.
    pub fn push(&mut self, rows: &Batch, partitions: &[u32]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }

        let rows = rows.in_memory()?.compact();
        self.bytes += rows.memory_size() + rows.len() * ROW_OVERHEAD;
        self.pending.push(rows);
        if self.partition_count() > 1 {
            self.partitions.extend_from_slice(partitions);
        }

        if self.bytes >= MAX_RUN_BYTES.min(self.shuffle.memory.working_bytes) {
            self.flush()?;
        }
        Ok(())
    }

    /// Ends the run.
    pub fn flush(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }

        let (rows, starts) = self.take_pending();
        let bytes = std::mem::take(&mut self.bytes);

        let packed = Packed::new(&rows);
        let stored = match self.shuffle.memory.reserve(packed.memory_size() + rows.len() * ROW_OVERHEAD) {
            Some(reservation) => Stored::Held { rows: packed, _reservation: reservation },
            None => self.spill(&rows, &starts, bytes)?,
        };

        let run = Run { position: self.position, starts, bytes, rows: stored };
        lock(&self.shuffle.arriving).push(run);
        Ok(())
    }

    /// Returns the pending rows in the order of their partitions, and where each partition starts.
    fn take_pending(&mut self) -> (Batch, Vec<u32>) {
        let rows = Batch::concat(&std::mem::take(&mut self.pending));
        if self.partition_count() <= 1 {
            let starts = vec![0, rows.len() as u32];
            return (rows, starts);
        }

        let partitioning = Partitioning::new(&self.partitions, self.partition_count());
        let run = (partitioning.apply(&rows), partitioning.starts);
        self.partitions.clear();
        run
    }

    fn spill(&self, rows: &Batch, starts: &[u32], size: usize) -> Result<Stored> {
        // A little room to spare, so that the encoding seldom has to be moved.
        let mut encoded = Vec::with_capacity(size + size / 8);
        let mut offsets = vec![0];
        for bounds in starts.windows(2) {
            let partition = bounds[0] as usize..bounds[1] as usize;
            if !partition.is_empty() {
                codec::encode(&rows.slice(partition), &mut encoded)?;
            }
            offsets.push(encoded.len() as u64);

            // Each block has its own copy of the bags that its rows share with those of others.
            if encoded.len() > MOST_SPILL_GROWTH * size.max(self.shuffle.memory.batch_bytes()) {
                encoded.clear();
                codec::encode(rows, &mut encoded)?;
                offsets = vec![0, encoded.len() as u64];
                break;
            }
        }

        let file = self.shuffle.spill_file()?;
        let start = self.shuffle.memory.spill(&file, &encoded)?;
        for offset in &mut offsets {
            *offset += start;
        }
        Ok(Stored::Spilled { file, offsets })
    }
}
