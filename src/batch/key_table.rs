//! A hash table that numbers distinct keys in the order that it first sees them.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::column::gather;
use super::key_cells::{self, Cell, SHORT_BYTES, cell_pair, hash_bytes};
use super::key_index::Index;
use super::repeats::Repeats;
use super::{Column, NO_ROW, Slot};

/// Rows are looked up in blocks whose cells stay in the cache.
const BLOCK_ROWS: usize = 1024;
const PAIR_BYTES: usize = 2 * SHORT_BYTES;
/// Set in the number of a value that is too long for a pair of cells, so that it differs from every pair's.
const LONGER_THAN_PAIR: u64 = 1 << 63;
/// The number of a long value that the table lacks. No key in the table has it.
const UNKNOWN: u64 = u64::MAX;

pub struct KeyTable {
    index: Index,
    long_values: LongValues,
}

/// The values that do not fit in a cell. Those that fit in two are in `pairs`.
struct LongValues {
    pairs: Index,
    seed: u64,
    /// The longer ones, which are numbered by their place here.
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
            index: Index::new(seed, keys),
            long_values: LongValues { pairs: Index::new(seed, 0), seed, bytes: Vec::new(), known: HashTable::new() },
        }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn memory_size(&self) -> usize {
        let LongValues { pairs, bytes, known, .. } = &self.long_values;
        // The hash table has a control byte beside each slot.
        let known_bytes = known.capacity() * (size_of::<Slot>() + 1);
        self.index.memory_size() + pairs.memory_size() + bytes.capacity() + known_bytes
    }

    /// Returns the number of each row's key, and the rows that brought a new one.
    pub fn insert(&mut self, len: usize, columns: &[Column]) -> (Vec<u32>, Vec<u32>) {
        let Some(Repeats { classes, first_rows }) = Repeats::find(len, columns) else {
            return self.insert_each(len, columns);
        };

        let (numbers, new_classes) = self.insert_each(first_rows.len(), &take_rows(columns, &first_rows));
        (gather(&numbers, &classes), gather(&first_rows, &new_classes))
    }

    fn insert_each(&mut self, len: usize, columns: &[Column]) -> (Vec<u32>, Vec<u32>) {
        let mut numbers = vec![0; len];
        let mut new_rows = Vec::new();
        let mut cells = Vec::new();

        for (first, numbers) in (0..).step_by(BLOCK_ROWS).zip(numbers.chunks_mut(BLOCK_ROWS)) {
            let columns = block_of(columns, first, numbers.len());
            key_cells::fill(numbers.len(), &columns, &mut cells, |data, slots| self.long_values.insert(data, slots));
            self.index.insert(columns.len(), &cells, numbers, first, &mut new_rows);
        }
        (numbers, new_rows)
    }

    /// The number of each row's key, or `NO_ROW`.
    pub fn find(&self, len: usize, columns: &[Column]) -> Vec<u32> {
        let Some(Repeats { classes, first_rows }) = Repeats::find(len, columns) else {
            return self.find_each(len, columns);
        };

        let numbers = self.find_each(first_rows.len(), &take_rows(columns, &first_rows));
        gather(&numbers, &classes)
    }

    fn find_each(&self, len: usize, columns: &[Column]) -> Vec<u32> {
        let mut numbers = vec![NO_ROW; len];
        let mut cells = Vec::new();

        for (first, numbers) in (0..).step_by(BLOCK_ROWS).zip(numbers.chunks_mut(BLOCK_ROWS)) {
            let columns = block_of(columns, first, numbers.len());
            key_cells::fill(numbers.len(), &columns, &mut cells, |data, slots| self.long_values.find(data, slots));
            self.index.find(columns.len(), &cells, numbers);
        }
        numbers
    }
}

fn take_rows(columns: &[Column], rows: &[u32]) -> Vec<Column> {
    columns.iter().map(|column| column.take(rows)).collect()
}

fn block_of(columns: &[Column], first: usize, len: usize) -> Vec<Column> {
    columns.iter().map(|column| column.slice(first..first + len)).collect()
}

/// Numbers the values that fit in two cells all at once, and each of the others apart from those.
fn number_long_values(
    data: &[u8],
    slots: &[Slot],
    number_pairs: impl FnOnce(&[Cell], &mut [u32]),
    mut number_longer: impl FnMut(&[u8]) -> u64,
) -> Vec<u64> {
    let mut pairs = Vec::with_capacity(slots.len());
    pairs.extend(slots.iter().filter(|slot| slot.len() <= PAIR_BYTES).map(|&slot| cell_pair(data, slot)));
    let mut pair_numbers = vec![0; pairs.len()];
    number_pairs(pairs.as_flattened(), &mut pair_numbers);

    let mut pair_numbers = pair_numbers.into_iter();
    let number = |slot: &Slot| match slot.len() {
        ..=PAIR_BYTES => pair_numbers.next().map_or(0, u64::from),
        _ => number_longer(&data[slot.range()]) | LONGER_THAN_PAIR,
    };
    slots.iter().map(number).collect()
}

impl LongValues {
    fn find(&self, data: &[u8], slots: &[Slot]) -> Vec<u64> {
        let find_longer = |value: &[u8]| {
            let found = self.known.find(hash_bytes(self.seed, value), |slot| &self.bytes[slot.range()] == value);
            found.map_or(UNKNOWN, |slot| slot.start() as u64)
        };
        number_long_values(data, slots, |cells, numbers| self.pairs.find(2, cells, numbers), find_longer)
    }

    fn insert(&mut self, data: &[u8], slots: &[Slot]) -> Vec<u64> {
        let LongValues { pairs, seed, bytes, known } = self;
        let insert_longer = |value: &[u8]| {
            let entry = known.entry(
                hash_bytes(*seed, value),
                |slot| &bytes[slot.range()] == value,
                |slot| hash_bytes(*seed, &bytes[slot.range()]),
            );

            let add = || {
                let slot = Slot::new(bytes.len(), value.len());
                bytes.extend_from_slice(value);
                slot
            };
            entry.or_insert_with(add).get().start() as u64
        };
        number_long_values(
            data,
            slots,
            |cells, numbers| pairs.insert(2, cells, numbers, 0, &mut Vec::new()),
            insert_longer,
        )
    }
}
