//! A hash table that numbers distinct keys in the order that it first sees them.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::key_cells::{self, Cell, hash_bytes, hash_cells};
use super::{Column, NO_ROW, Slot, prefetch};

/// Rows are looked up in blocks whose cells stay in the cache.
const BLOCK_ROWS: usize = 2048;
/// A table with more slots than this has outgrown the cache, and is prefetched.
const CACHED_SLOTS: usize = 1 << 14;
const LOOKAHEAD: usize = 24;

pub struct KeyTable {
    index: Index,
    long_values: LongValues,
}

struct Index {
    seed: u64,
    len: usize,
    /// The cells of each key, in the order of their numbers.
    keys: Vec<Cell>,
    /// The high half of a key's hash beside its number plus one; zero when free. Probed linearly.
    slots: Vec<u64>,
}

/// The values that do not fit in a cell. Each is numbered by its place in `bytes`.
struct LongValues {
    seed: u64,
    bytes: Vec<u8>,
    known: HashTable<Slot>,
}

impl Default for KeyTable {
    fn default() -> KeyTable {
        KeyTable::with_capacity(0)
    }
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> KeyTable {
        // A key's number does not depend on the seed, so results do not either.
        let seed = foldhash::fast::RandomState::default().hash_one(0);
        KeyTable {
            index: Index { seed, len: 0, keys: Vec::new(), slots: vec![0; (keys * 2).next_power_of_two().max(16)] },
            long_values: LongValues { seed, bytes: Vec::new(), known: HashTable::new() },
        }
    }

    pub fn len(&self) -> usize {
        self.index.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn memory_size(&self) -> usize {
        let long = &self.long_values;
        self.index.keys.capacity() * 16 + self.index.slots.len() * 8 + long.bytes.capacity() + long.known.capacity() * 9
    }

    /// Returns the number of each row's key, and the rows that brought a new one.
    pub fn insert(&mut self, len: usize, columns: &[Column]) -> (Vec<u32>, Vec<u32>) {
        let (mut numbers, mut new_rows) = (vec![0; len], Vec::new());
        let (mut cells, mut hashes) = (Vec::new(), Vec::new());
        for (block, numbers) in numbers.chunks_mut(BLOCK_ROWS).enumerate() {
            let first = block * BLOCK_ROWS;
            let columns = block_of(columns, first, numbers.len());
            key_cells::fill(numbers.len(), &columns, &mut cells, |bytes| self.long_values.insert(bytes));
            self.index.reserve(numbers.len());
            let is_new = |row: usize| new_rows.push((first + row) as u32);
            // A literal width lets the compiler unroll the loops over a key's cells.
            match columns.len() {
                1 => self.index.insert(1, &cells, &mut hashes, numbers, is_new),
                2 => self.index.insert(2, &cells, &mut hashes, numbers, is_new),
                3 => self.index.insert(3, &cells, &mut hashes, numbers, is_new),
                width => self.index.insert(width, &cells, &mut hashes, numbers, is_new),
            }
        }
        (numbers, new_rows)
    }

    /// The number of each row's key, or `NO_ROW`.
    pub fn find(&self, len: usize, columns: &[Column]) -> Vec<u32> {
        let mut numbers = vec![NO_ROW; len];
        let (mut cells, mut hashes) = (Vec::new(), Vec::new());
        for (block, numbers) in numbers.chunks_mut(BLOCK_ROWS).enumerate().filter(|_| !self.is_empty()) {
            let columns = block_of(columns, block * BLOCK_ROWS, numbers.len());
            key_cells::fill(numbers.len(), &columns, &mut cells, |bytes| self.long_values.find(bytes));
            match columns.len() {
                1 => self.index.find(1, &cells, &mut hashes, numbers),
                2 => self.index.find(2, &cells, &mut hashes, numbers),
                width => self.index.find(width, &cells, &mut hashes, numbers),
            }
        }
        numbers
    }
}

fn block_of(columns: &[Column], first: usize, len: usize) -> Vec<Column> {
    columns.iter().map(|column| column.slice(first..first + len)).collect()
}

impl Index {
    /// Keeps the table at most half full, however many of the next `rows` are new.
    fn reserve(&mut self, rows: usize) {
        let wanted = ((self.len + rows) * 2).next_power_of_two();
        if wanted <= self.slots.len() {
            return;
        }
        let old = std::mem::replace(&mut self.slots, vec![0; wanted]);
        for slot in old.into_iter().filter(|&slot| slot != 0) {
            let mut at = self.home((slot >> 32) as u32);
            while self.slots[at] != 0 {
                at = (at + 1) & (wanted - 1);
            }
            self.slots[at] = slot;
        }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn hash_all(&self, width: usize, cells: &[Cell], len: usize, hashes: &mut Vec<u32>) {
        hashes.clear();
        hashes.extend((0..len).map(|row| (hash_cells(self.seed, &cells[row * width..][..width]) >> 32) as u32));
    }

    /// Fetches the slot of a row far ahead, and the key of one half as far.
    #[inline(always)]
    fn look_ahead(&self, width: usize, hashes: &[u32], row: usize) {
        if let Some(&far) = hashes.get(row + LOOKAHEAD) {
            prefetch(&self.slots[self.home(far)]);
            let near = self.slots[self.home(hashes[row + LOOKAHEAD / 2])] as u32;
            if let Some(key) = self.keys.get((near.saturating_sub(1) as usize) * width) {
                prefetch(key);
            }
        }
    }

    /// The key's number, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, key: &[Cell], hash: u32) -> Result<u32, usize> {
        let mut at = self.home(hash);
        loop {
            let slot = self.slots[at];
            if slot == 0 {
                return Err(at);
            }
            if (slot >> 32) as u32 == hash {
                let number = slot as u32 - 1;
                let known = &self.keys[number as usize * key.len()..][..key.len()];
                if known.iter().zip(key).fold(0, |differ, (a, b)| differ | (a[0] ^ b[0]) | (a[1] ^ b[1])) == 0 {
                    return Ok(number);
                }
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn insert(
        &mut self,
        width: usize,
        cells: &[Cell],
        hashes: &mut Vec<u32>,
        numbers: &mut [u32],
        mut is_new: impl FnMut(usize),
    ) {
        self.hash_all(width, cells, numbers.len(), hashes);
        let prefetches = self.slots.len() > CACHED_SLOTS;
        for (row, (number, &hash)) in numbers.iter_mut().zip(&*hashes).enumerate() {
            if prefetches {
                self.look_ahead(width, hashes, row);
            }
            let key = &cells[row * width..][..width];
            *number = self.probe(key, hash).unwrap_or_else(|free| {
                self.len += 1;
                self.slots[free] = u64::from(hash) << 32 | self.len as u64;
                self.keys.extend_from_slice(key);
                is_new(row);
                self.len as u32 - 1
            });
        }
    }

    #[inline(always)]
    fn find(&self, width: usize, cells: &[Cell], hashes: &mut Vec<u32>, numbers: &mut [u32]) {
        self.hash_all(width, cells, numbers.len(), hashes);
        let prefetches = self.slots.len() > CACHED_SLOTS;
        for (row, (number, &hash)) in numbers.iter_mut().zip(&*hashes).enumerate() {
            if prefetches {
                self.look_ahead(width, hashes, row);
            }
            *number = self.probe(&cells[row * width..][..width], hash).unwrap_or(NO_ROW);
        }
    }
}

impl LongValues {
    fn find(&self, value: &[u8]) -> u64 {
        let found = self.known.find(hash_bytes(self.seed, value), |slot| &self.bytes[slot.range()] == value);
        found.map_or(u64::MAX, |slot| slot.start() as u64)
    }

    fn insert(&mut self, value: &[u8]) -> u64 {
        let LongValues { seed, bytes, known } = self;
        let entry = known.entry(
            hash_bytes(*seed, value),
            |slot| &bytes[slot.range()] == value,
            |slot| hash_bytes(*seed, &bytes[slot.range()]),
        );
        let add = || {
            bytes.extend_from_slice(value);
            Slot::new(bytes.len() - value.len(), value.len())
        };
        entry.or_insert_with(add).get().start() as u64
    }
}
