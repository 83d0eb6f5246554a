//! Sorts any number of rows: holds them and samples their keys, divides them into ranges of keys, and sorts each range
//! by itself, so that nothing is merged.
//!
//! Rows with equal keys stay in the order of the input.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::buffer::{Shuffle, ShuffleWriter};
use super::coalesce::coalesce;
use super::key_ranges::KeyRanges;
use super::run::RunShare;
use crate::batch::{Batch, LargeBag, Need};
use crate::exec::coordination::order::{Abbreviation, Key, Sampler, Samples, holds_one_key};
use crate::exec::emit::{Emit, emit_in_batches};
use crate::exec::memory::Memory;
use crate::exec::position::Position;
use crate::exec::workers::Workers;
use crate::expr::{Evaluator, SortKey};
use crate::functions::Ordered;
use crate::locking::lock;

/// A range of this size is sorted within the cache.
const RANGE_BYTES: usize = 1 << 20;
const MIN_FAN_OUT: usize = 64;
const MAX_FAN_OUT: usize = 1024;
/// Reading back less of a run than this at a time costs more than dividing its rows twice.
const MIN_SLICE_BYTES: usize = 4 << 10;
/// A range may take this many times a worker's `working_bytes` before it is divided again.
const WORKING_SETS_PER_RANGE: usize = 2;
const USUAL_TASK_COUNT: usize = 32;
const MAX_TASK_BYTES: usize = 8 << 20;
/// The workers keep this many samples between them, unless that leaves each with too few.
const MAX_SAMPLES: usize = 1 << 15;
const MIN_SAMPLES_PER_WORKER: usize = 1024;

/// What a sort needs from the run that it is part of.
pub trait SortHost: Sync {
    fn memory(&self) -> &Arc<Memory>;
    fn workers(&self) -> &Workers;
    fn evaluator(&self) -> Evaluator<'_>;
    fn check_cancelled(&self) -> Result<()>;
}

/// Sorts a bag that does not fit in memory.
pub fn sort_bag(host: &dyn SortHost, bag: &LargeBag, order: &[SortKey]) -> Result<LargeBag> {
    let sorter = Sorter::new(host, order);
    let ranges = sorter.divide_pieces(bag.pieces())?;
    let tasks = ranges.tasks();

    let sorted = Shuffle::new(1, host.memory());
    host.workers().for_each(tasks.len(), |task| {
        let mut writer = sorted.writer_at(Position::of_task(task));
        sorter.emit_sorted(&ranges, tasks[task].clone(), &mut host.evaluator(), &mut |_, rows| {
            writer.append(&rows)?;
            Ok(true)
        })?;
        writer.flush()
    })?;
    Ok(sorted)
}

/// Rows partitioned by ranges of keys. The ranges are in order, and the rows within each are not.
pub struct Ranges {
    rows: Arc<Shuffle>,
    /// The first key of each partition but the first.
    boundaries: Vec<Key>,
}

impl Ranges {
    /// The partitions that each task is to sort.
    pub fn tasks(&self) -> Vec<Range<usize>> {
        let total_bytes = self.rows.byte_count(&self.rows.all());
        let task_bytes = (total_bytes / USUAL_TASK_COUNT).clamp(RANGE_BYTES, MAX_TASK_BYTES);

        coalesce(self.rows.all(), task_bytes, |partition| self.rows.partition_bytes(partition))
    }

    /// The abbreviated key that all rows of these partitions have, if they can have no other.
    fn only_key(&self, partitions: &Range<usize>) -> Option<&Key> {
        let start = self.boundaries.get(partitions.start.checked_sub(1)?)?;
        let end = self.boundaries.get(partitions.start)?;

        (partitions.len() == 1 && holds_one_key(start, end)).then_some(start)
    }
}

pub struct Sorter<'a> {
    host: &'a dyn SortHost,
    order: &'a [SortKey],
    abbreviation: Abbreviation,
    unsorted: Arc<Shuffle>,
    samples: Mutex<Samples>,
}

impl<'a> Sorter<'a> {
    pub fn new(host: &'a dyn SortHost, order: &'a [SortKey]) -> Sorter<'a> {
        let unsorted = Shuffle::new(1, host.memory());
        Sorter { host, order, abbreviation: Abbreviation::Start, unsorted, samples: Mutex::default() }
    }

    /// The writer keeps only the fields that are in `need`.
    pub fn writer<'s>(&'s self, need: &'s Need) -> SortWriter<'s> {
        let most_samples = (MAX_SAMPLES / self.host.workers().threads).max(MIN_SAMPLES_PER_WORKER);
        let mut sampler = Sampler::every(1);
        sampler.abbreviation = self.abbreviation.clone();

        SortWriter { sorter: self, need, rows: self.unsorted.writer(), sampler, most_samples }
    }

    /// Runs once all writers have finished.
    pub fn divide(&self) -> Result<Ranges> {
        let total_bytes = self.unsorted.arrived_bytes();
        if total_bytes <= self.range_bytes() {
            return Ok(Ranges { rows: self.unsorted.clone(), boundaries: Vec::new() });
        }

        // A run is no larger than `working_bytes`, and has a slice for each range.
        let most_ranges = (self.host.memory().working_bytes / MIN_SLICE_BYTES).clamp(MIN_FAN_OUT, MAX_FAN_OUT);
        let range_count = (total_bytes / self.range_bytes()).clamp(2, most_ranges);

        let samples = std::mem::take(&mut *lock(&self.samples));
        let mut key_ranges = KeyRanges::new(self.order, samples.cut_between_keys(range_count));
        key_ranges.abbreviation = self.abbreviation.clone();
        let divided = Shuffle::new(key_ranges.count(), self.host.memory());

        let runs = self.unsorted.take_runs();
        let task_count = runs.len();
        let shares = RunShare::divide(runs, task_count);
        self.host.workers().for_each(task_count, |task| {
            self.host.check_cancelled()?;

            let mut writer = divided.writer_at(Position::of_task(task));
            for rows in shares[task].take_rows() {
                key_ranges.push(&mut writer, &rows?, &mut self.host.evaluator())?;
            }
            writer.flush()
        })?;

        Ok(Ranges { rows: divided, boundaries: key_ranges.boundaries })
    }

    /// Takes in all of the rows on this thread, and divides them.
    fn divide_pieces(&self, pieces: impl Iterator<Item = Result<Batch>>) -> Result<Ranges> {
        let mut writer = self.writer(&Need::All);
        let mut evaluator = self.host.evaluator();
        for piece in pieces {
            self.host.check_cancelled()?;
            writer.push(piece?, &mut evaluator)?;
        }
        writer.rows.flush()?;
        writer.hand_in_samples();

        self.divide()
    }

    /// Gives the rows of some partitions of `ranges`, in order.
    pub fn emit_sorted(
        &self,
        ranges: &Ranges,
        partitions: Range<usize>,
        evaluator: &mut Evaluator,
        emit: Emit,
    ) -> Result<bool> {
        let rows = &ranges.rows;

        for partitions in coalesce(partitions, self.range_bytes(), |partition| rows.partition_bytes(partition)) {
            let only_key = ranges.only_key(&partitions);

            let wants_more = if only_key.is_some_and(|key| !Abbreviation::is_ambiguous(key)) {
                emit_as_they_are(rows.slices(partitions), evaluator, emit)?
            } else if let Some(range) = self.read_if_small(rows, &partitions)? {
                self.sort_in_memory(&range, evaluator, emit)?
            } else {
                let abbreviation = match only_key {
                    Some(_) => Abbreviation::RelativeTo(self.middle_key(rows, &partitions, evaluator)?),
                    None => self.abbreviation.clone(),
                };
                let sorter = Sorter { abbreviation, ..Sorter::new(self.host, self.order) };
                let finer = sorter.divide_pieces(rows.slices(partitions))?;
                sorter.emit_sorted(&finer, finer.rows.all(), evaluator, emit)?
            };
            if !wants_more {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The rows of some partitions, if they can be sorted in memory.
    fn read_if_small(&self, rows: &Shuffle, partitions: &Range<usize>) -> Result<Option<Batch>> {
        let limit = WORKING_SETS_PER_RANGE * self.host.memory().working_bytes;
        if rows.byte_count(partitions) > limit && rows.row_count(partitions) > 1 {
            return Ok(None);
        }

        // That estimate is far too low for a range that has the few long rows among many short ones.
        Batch::concat_within(rows.slices(partitions.clone()), 2 * limit)
    }

    /// The whole key of the middle row of some partitions, which in rows that are nearly in order is near the median.
    fn middle_key(&self, rows: &Shuffle, partitions: &Range<usize>, evaluator: &mut Evaluator) -> Result<Key> {
        let mut row = rows.row_count(partitions) / 2;

        for slice in rows.slices(partitions.clone()) {
            let slice = slice?;
            if row < slice.len() {
                return Ok(evaluator.sort_keys(self.order, &slice.slice(row..row + 1))?.get(0).to_vec());
            }
            row -= slice.len();
        }
        unreachable!("a range that is divided again has rows")
    }

    fn sort_in_memory(&self, rows: &Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        let sorted = evaluator.sort_keys(self.order, rows)?.sorted_rows();

        for batch in sorted.chunks(evaluator.host.batch_rows()) {
            // The strings lie scattered. A tight copy overlaps its cache misses, which later steps cannot.
            if !emit(evaluator, rows.take(batch).compact())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn range_bytes(&self) -> usize {
        RANGE_BYTES.min(self.host.memory().working_bytes)
    }
}

fn emit_as_they_are(
    slices: impl Iterator<Item = Result<Batch>>,
    evaluator: &mut Evaluator,
    emit: Emit,
) -> Result<bool> {
    for rows in slices {
        if !emit_in_batches(&rows?, evaluator, emit)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// One worker's way into a `Sorter`.
pub struct SortWriter<'a> {
    sorter: &'a Sorter<'a>,
    need: &'a Need,
    pub rows: ShuffleWriter,
    sampler: Sampler,
    most_samples: usize,
}

impl SortWriter<'_> {
    pub fn push(&mut self, rows: Batch, evaluator: &mut Evaluator) -> Result<()> {
        evaluator.note_sort(self.sorter.order, &rows, Ordered::Sorted);
        let rows = self.need.prune(&rows);

        self.sampler.add(&rows, self.sorter.order, evaluator)?;
        self.sampler.thin_to(self.most_samples);

        self.rows.append(&rows)
    }

    /// Runs after the last rows.
    pub fn hand_in_samples(&mut self) {
        lock(&self.sorter.samples).add(self.sampler.keys.drain(..), self.sampler.stride, 0);
    }
}
