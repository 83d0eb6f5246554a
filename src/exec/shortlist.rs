//! Drops the rows that cannot be among the first few of their group, judging by those that this worker has seen.

use std::collections::BinaryHeap;

use anyhow::Result;

use super::memory::Memory;
use super::{Emit, Position, Step};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Batch, KeyTable};
use crate::expr::{Evaluator, Expr, SortKey};

/// What a kept key costs besides its bytes.
const ENTRY_BYTES: usize = 64;

pub struct Shortlist<'a> {
    keys: &'a [Expr],
    order: &'a [SortKey],
    count: usize,
    byte_limit: usize,
    position: Position,
    lists: Lists,
    /// Set when nearly every row makes its list, so that keeping lists is not worth the time.
    lets_all_pass: bool,
}

#[derive(Default)]
struct Lists {
    groups: KeyTable,
    /// Each group's best keys, the worst on top, with the numbers of their rows.
    best: Vec<BinaryHeap<(Vec<u8>, u64)>>,
    /// The first bytes of the key that a row must beat, in one place for the cache's sake.
    bars: Vec<u128>,
    bytes: usize,
    rows_seen: u64,
    rows_passed: u64,
}

impl<'a> Shortlist<'a> {
    pub fn new(keys: &'a [Expr], order: &'a [SortKey], count: usize, memory: &Memory) -> Shortlist<'a> {
        let byte_limit = (2 * memory.unit_bytes).min(64 << 20);
        Shortlist {
            keys,
            order,
            count,
            byte_limit,
            position: Position::default(),
            lists: Lists::default(),
            lets_all_pass: false,
        }
    }
}

impl Step for Shortlist<'_> {
    fn start_task(&mut self, position: Position) -> bool {
        // A tie goes to the earlier row, which is the one seen first only while tasks come in order.
        if position < self.position {
            self.lists = Lists::default();
        }
        self.position = position;
        true
    }

    fn push(&mut self, rows: Batch, evaluator: &mut Evaluator, emit: Emit) -> Result<bool> {
        if self.lets_all_pass {
            return emit(evaluator, rows);
        }
        let lists = &mut self.lists;
        let (groups, _) = lists.groups.insert(rows.len(), &evaluator.evaluate_all(self.keys, &rows)?);
        let keys = evaluator.sort_keys(self.order, &rows)?;
        lists.best.resize_with(lists.groups.len(), BinaryHeap::new);
        lists.bars.resize(lists.groups.len(), u128::MAX);
        let (first, mut is_listed) = (lists.rows_seen, vec![false; rows.len()]);
        for (row, &group) in groups.iter().enumerate() {
            if keys.window(row, 0) > lists.bars[group as usize] {
                continue;
            }
            let (best, key) = (&mut lists.best[group as usize], keys.get(row));
            if best.len() < self.count {
                best.reserve_exact(self.count.min(4).saturating_sub(best.len()));
                best.push((key.to_vec(), first + row as u64));
                lists.bytes += ENTRY_BYTES + key.len();
            } else if let Some(mut worst) = best.peek_mut().filter(|worst| key < &worst.0[..]) {
                if let Some(displaced) = std::mem::replace(&mut worst.1, first + row as u64).checked_sub(first) {
                    is_listed[displaced as usize] = false;
                }
                key.clone_into(&mut worst.0);
            } else {
                continue;
            }
            is_listed[row] = true;
            if let Some((worst, _)) = best.peek().filter(|_| best.len() == self.count) {
                lists.bars[group as usize] = SortKeys::head(worst);
            }
        }
        let listed = rows.filter(&arrow_buffer::BooleanBuffer::collect_bool(rows.len(), |row| is_listed[row]));
        lists.rows_seen += rows.len() as u64;
        lists.rows_passed += listed.len() as u64;
        let is_full = lists.bytes + lists.groups.memory_size() > self.byte_limit;
        self.lets_all_pass = (is_full || lists.groups.len() > 1 << 17) && lists.rows_passed * 4 > lists.rows_seen * 3;
        if is_full || self.lets_all_pass {
            self.lists = Lists::default();
        }
        emit(evaluator, listed)
    }
}
