//! A hash table that numbers distinct keys in the order that it first sees them.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::column::gather;
use super::key_cells::{Cell, SHORT_BYTES, cell_pair, hash_bytes};
use super::key_index::Index;
use super::key_words::{Lane, Packing};
use super::repeats::Repeats;
use super::{Column, NO_ROW, Slot};

/// Rows are looked up in blocks whose words stay in the cache.
const BLOCK_ROWS: usize = 1024;
const PAIR_WORDS: usize = size_of::<[Cell; 2]>() / size_of::<u64>();
const PAIR_BYTES: usize = 2 * SHORT_BYTES;
/// Set in the number of a value that is too long for a pair of cells, so that it differs from every pair's.
const LONGER_THAN_PAIR: u64 = 1 << 63;
/// The number of a long value that the table lacks. No key in the table has it.
const UNKNOWN: u64 = u64::MAX;

pub struct KeyTable {
    index: Index,
    /// For each column, once there have been any rows.
    packings: Vec<Packing>,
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
            packings: Vec::new(),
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
        if self.index.len() == 0 {
            self.packings = columns.iter().map(|column| Packing::for_kind(&column.data)).collect();
        }

        let mut numbers = vec![0; len];
        let mut new_rows = Vec::new();
        let mut words = Vec::new();
        for (first, numbers) in (0..).step_by(BLOCK_ROWS).zip(numbers.chunks_mut(BLOCK_ROWS)) {
            let columns = block_of(columns, first, numbers.len());
            while let Some(narrow) = self.pack_to_insert(numbers.len(), &columns, &mut words) {
                self.widen(narrow);
            }
            self.index.insert(self.width(), &words, numbers, first, &mut new_rows);
        }
        (numbers, new_rows)
    }

    /// The number of words in a key. One without columns is a single zero.
    fn width(&self) -> usize {
        self.offset_of(self.packings.len()).max(1)
    }

    fn offset_of(&self, column: usize) -> usize {
        self.packings[..column].iter().map(|packing| packing.words()).sum()
    }

    /// Writes the rows' words, or stops at a column that needs more of them, and returns its number.
    fn pack_to_insert(&mut self, len: usize, columns: &[Column], words: &mut Vec<u64>) -> Option<usize> {
        let stride = self.width();
        words.resize(len * stride, 0);

        (0..columns.len()).find(|&at| {
            let lane = Lane { words, stride, offset: self.offset_of(at) };
            let misfits =
                self.packings[at].fill(&columns[at], lane, |data, slots| self.long_values.insert(data, slots));
            !misfits.is_empty()
        })
    }

    fn widen(&mut self, column: usize) {
        let narrow = self.packings[column];
        self.index.widen(self.width(), self.offset_of(column), |word| narrow.cell_of(word));
        self.packings[column] = Packing::Cell;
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
        if self.index.len() == 0 {
            return numbers;
        }

        let stride = self.width();
        let mut words = Vec::new();
        for (first, numbers) in (0..).step_by(BLOCK_ROWS).zip(numbers.chunks_mut(BLOCK_ROWS)) {
            words.resize(numbers.len() * stride, 0);

            // No key in the table has a value that does not fit.
            let mut misfits = Vec::new();
            for (at, column) in block_of(columns, first, numbers.len()).iter().enumerate() {
                let lane = Lane { words: &mut words, stride, offset: self.offset_of(at) };
                misfits.extend(self.packings[at].fill(column, lane, |data, slots| self.long_values.find(data, slots)));
            }

            self.index.find(stride, &words, numbers);
            misfits.into_iter().for_each(|row| numbers[row as usize] = NO_ROW);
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
    number_pairs: impl FnOnce(&[u64], &mut [u32]),
    mut number_longer: impl FnMut(&[u8]) -> u64,
) -> Vec<u64> {
    let mut pairs = Vec::with_capacity(slots.len());
    pairs.extend(slots.iter().filter(|slot| slot.len() <= PAIR_BYTES).map(|&slot| cell_pair(data, slot)));
    let mut pair_numbers = vec![0; pairs.len()];
    number_pairs(pairs.as_flattened().as_flattened(), &mut pair_numbers);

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
        number_long_values(data, slots, |words, numbers| self.pairs.find(PAIR_WORDS, words, numbers), find_longer)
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
            |words, numbers| pairs.insert(PAIR_WORDS, words, numbers, 0, &mut Vec::new()),
            insert_longer,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::Batch;
    use crate::types::{BigDecimal, Value};

    /// The first kinds fit in a word. Later batches draw from more of them, so that tables have to widen.
    fn random_value(rng: &mut fastrand::Rng, kind: usize) -> Value {
        let text =
            |rng: &mut fastrand::Rng, lengths| Value::text(vec![rng.choice(*b"\0a\xFF").unwrap(); rng.usize(lengths)]);
        match kind {
            0 => Value::Int(rng.i32(-3..30)),
            1 => text(rng, 0..8),
            2 => Value::Null,
            3 => Value::Long(rng.i64(-3..30)),
            4 => text(rng, 6..34),
            5 => BigDecimal::new(
                (rng.i128(-2..3) * 10i128.pow(rng.choice([0, 1, 25]).unwrap())).into(),
                rng.choice([-1, 0, 1, 25, 40]).unwrap(),
            )
            .into(),
            _ => Value::Tuple((0..rng.usize(1..3)).map(|kind| random_value(rng, kind)).collect()),
        }
    }

    fn random_rows(rng: &mut fastrand::Rng, width: usize, kinds: usize) -> Vec<Vec<Value>> {
        let choices: Vec<[usize; 2]> = (0..width).map(|_| [rng.usize(..kinds), rng.usize(..kinds)]).collect();
        let mixed = usize::from(rng.bool());

        let row = |rng: &mut fastrand::Rng| {
            let value = |kinds: &[usize; 2]| {
                let kind = kinds[rng.usize(..=mixed)];
                random_value(rng, kind)
            };
            choices.iter().map(value).collect()
        };
        (0..rng.choice([1, 3, 40, 1100]).unwrap()).map(|_| row(rng)).collect()
    }

    #[test]
    fn keys_are_numbered_as_they_first_come_whatever_kinds_their_columns_have() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..150 {
            let width = rng.usize(1..4);
            let mut table = KeyTable::default();
            let mut known = std::collections::BTreeMap::new();

            for kinds in [2, 3, 7, 7] {
                let rows = random_rows(&mut rng, width, kinds);
                let batch = Batch::from_rows(rows.clone());

                let found: Vec<u32> = rows.iter().map(|row| known.get(row).copied().unwrap_or(NO_ROW)).collect();
                assert_eq!(table.find(rows.len(), batch.columns()), found);

                let number_of = |row: &Vec<Value>| {
                    let next = known.len() as u32;
                    *known.entry(row.clone()).or_insert(next)
                };
                let numbers: Vec<u32> = rows.iter().map(number_of).collect();
                assert_eq!(table.insert(rows.len(), batch.columns()).0, numbers);
            }
        }
    }
}
