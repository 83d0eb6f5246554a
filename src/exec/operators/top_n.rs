//! Drops the rows that cannot be among the first few of their group, judging by those that this worker has seen.
//!
//! It lets more rows through than are wanted. The ORDER and LIMIT after it make the final choice.

use std::collections::BinaryHeap;

use anyhow::Result;
use arrow_buffer::BooleanBuffer;

use crate::batch::sort_keys::SortKeys;
use crate::batch::{Batch, KeyTable, prefetch, rows_where};
use crate::exec::emit::Emit;
use crate::exec::memory::Memory;
use crate::exec::position::Position;
use crate::exec::stage::Step;
use crate::expr::{Evaluator, Expr, SortKey};
use crate::functions::Ordered;

/// What a kept key costs besides its bytes.
const ENTRY_BYTES: usize = 64;
/// The heaps may take this many times a worker's `working_bytes`, up to `MAX_HEAPS_BYTES`.
const WORKING_SETS_FOR_HEAPS: usize = 2;
const MAX_HEAPS_BYTES: usize = 64 << 20;
/// With more groups than this, the heaps miss the cache, and are kept only if they drop enough rows.
const MANY_GROUPS: usize = 1 << 17;
/// A heap starts with room for at most this many entries.
const STARTING_ENTRIES: usize = 4;
/// The bytes of a sort key that fit in an entry's `head`.
const HEAD_BYTES: usize = size_of::<u128>();

pub struct TopN<'a> {
    group_keys: &'a [Expr],
    order: &'a [SortKey],
    count: usize,
    byte_limit: usize,
    position: Position,
    heaps: Heaps,
    /// Set when the heaps have dropped too few rows to be worth their time.
    is_bypassed: bool,
}

impl<'a> TopN<'a> {
    pub fn new(group_keys: &'a [Expr], order: &'a [SortKey], count: usize, memory: &Memory) -> TopN<'a> {
        TopN {
            group_keys,
            order,
            count,
            byte_limit: (WORKING_SETS_FOR_HEAPS * memory.working_bytes).min(MAX_HEAPS_BYTES),
            position: Position::default(),
            heaps: Heaps::default(),
            is_bypassed: false,
        }
    }

    /// Empties the heaps if they are full, and gives them up if they cost much and do little.
    fn judge_heaps(&mut self) {
        let heaps = &self.heaps;
        let is_full = heaps.bytes + heaps.groups.memory_size() > self.byte_limit;
        let is_costly = is_full || heaps.groups.len() > MANY_GROUPS;
        let keeps_most_rows = heaps.rows_kept * 4 > heaps.rows_seen * 3;

        self.is_bypassed = is_costly && keeps_most_rows;
        if is_full || self.is_bypassed {
            self.heaps = Heaps::default();
        }
    }
}

impl Step for TopN<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        // A tie goes to the earlier row, which is the one seen first only while tasks come in order.
        if position < self.position {
            self.heaps = Heaps::default();
        }

        self.position = position;
        true
    }

    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        evaluator.note_sort(self.order, &rows, Ordered::Shortlisted);
        if self.is_bypassed {
            return emit(evaluator, rows);
        }

        let (rows, group_keys) = evaluator.evaluate_surviving(self.group_keys, rows)?;
        let (groups, _) = self.heaps.groups.insert(rows.len(), &group_keys);
        let keys = evaluator.sort_keys(self.order, &rows)?;
        let is_kept = self.heaps.offer(&groups, &keys, self.count);
        let kept = rows.filter(&BooleanBuffer::collect_bool(rows.len(), |row| is_kept[row]));

        self.heaps.rows_seen += rows.len() as u64;
        self.heaps.rows_kept += kept.len() as u64;
        self.judge_heaps();

        emit(evaluator, kept)
    }
}

/// The keys of each group's best rows so far.
#[derive(Default)]
struct Heaps {
    groups: KeyTable,
    /// Each group's heap has its worst entry on top.
    best: Vec<BinaryHeap<Entry>>,
    /// For each group, the head of the key that a row must beat. They are in one place for the cache's sake.
    cutoffs: Vec<u128>,
    bytes: usize,
    rows_seen: u64,
    rows_kept: u64,
}

/// A row's sort key and number. Most keys fit in `head`, and need no memory of their own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    head: u128,
    rest: Option<Box<[u8]>>,
    row: u64,
}

impl Heaps {
    /// Returns whether each row of a batch is among the best `count` of its group.
    fn offer(&mut self, groups: &[u32], keys: &SortKeys, count: usize) -> Vec<bool> {
        self.best.resize_with(self.groups.len(), BinaryHeap::new);
        self.cutoffs.resize(self.groups.len(), u128::MAX);
        let cutoffs = &mut self.cutoffs[..];

        // Most rows are ruled out by their heads alone.
        let may_enter = |(row, &group): (usize, &u32)| keys.window(row, 0) <= cutoffs[group as usize];
        let is_candidate: Vec<bool> = groups.iter().enumerate().map(may_enter).collect();
        let candidates = rows_where(&is_candidate, |is_candidate| is_candidate);
        for &row in &candidates {
            prefetch(self.best[groups[row as usize] as usize].as_slice().as_ptr());
        }

        let first_row = self.rows_seen;
        let mut is_kept = vec![false; groups.len()];
        for row in candidates {
            let row = row as usize;
            let group = groups[row] as usize;
            let heap = &mut self.best[group];

            let key = keys.get(row);
            let rest = if key.len() > HEAD_BYTES { Some(Box::from(&key[HEAD_BYTES..])) } else { None };
            let entry = Entry { head: keys.window(row, 0), rest, row: first_row + row as u64 };

            if heap.len() < count {
                heap.reserve_exact(count.min(STARTING_ENTRIES).saturating_sub(heap.len()));
                heap.push(entry);
                self.bytes += ENTRY_BYTES + key.len();
            } else if let Some(mut worst) = heap.peek_mut()
                && entry < *worst
            {
                // A displaced row of an earlier batch has been passed on already.
                let displaced = std::mem::replace(&mut *worst, entry);
                self.bytes =
                    self.bytes + key.len().saturating_sub(HEAD_BYTES) - displaced.rest.map_or(0, |rest| rest.len());
                if displaced.row >= first_row {
                    is_kept[(displaced.row - first_row) as usize] = false;
                }
            } else {
                continue;
            }

            is_kept[row] = true;
            if heap.len() == count
                && let Some(worst) = heap.peek()
            {
                cutoffs[group] = worst.head;
            }
        }
        is_kept
    }
}
