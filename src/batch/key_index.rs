//! The hash table under `KeyTable`: numbers keys that are all the same number of cells.
//!
//! A block of keys first goes through loops that take no branch on the data, in which nearly all that are in the table
//! find their number. The cache misses of those loops overlap. Only the other keys are then probed one by one.

use super::key_cells::{Cell, hash_cells};
use super::{NO_ROW, prefetch};
use crate::vectors::with_vectors;

const BLOCK_KEYS: usize = 256;
/// A table of up to this many buckets stays in the cache, and is kept sparser so that fewer buckets fill up.
const CACHED_BUCKETS: usize = 1 << 12;
const KEYS_PER_BUCKET: usize = 3;
const CACHED_KEYS_PER_BUCKET: usize = 1;

const LANES: usize = 6;
const TAG_BITS: usize = 10;
/// The lowest bit of each lane's tag, and the highest, which is set if the lane is taken.
const LOW_BITS: u64 = ((1 << (LANES * TAG_BITS)) - 1) / ((1 << TAG_BITS) - 1);
const TAKEN_BITS: u64 = LOW_BITS << (TAG_BITS - 1);

pub struct Index {
    seed: u64,
    len: usize,
    /// The cells of each key, in the order of their numbers.
    keys: Vec<Cell>,
    /// A key is in the first bucket from its home on that had room for it. Their number is a power of two.
    buckets: Vec<Bucket>,
}

/// A few keys' numbers, with some bits of each one's hash in a word that is searched at once. Lanes fill up in order.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Bucket {
    tags: u64,
    numbers: [u32; LANES],
}

/// The bits of a hash below those that choose its bucket, marked as taken.
#[inline(always)]
fn tag_of(hash: u64) -> u64 {
    (hash >> (32 - TAG_BITS) & ((1 << TAG_BITS) - 1)) | 1 << (TAG_BITS - 1)
}

impl Bucket {
    /// The highest bit of each lane that has this hash's tag, and perhaps of some taken lanes after the first such.
    #[inline(always)]
    fn matches(&self, hash: u64) -> u64 {
        let differences = self.tags ^ (tag_of(hash) * LOW_BITS);
        differences.wrapping_sub(LOW_BITS) & !differences & TAKEN_BITS
    }

    /// The number in the first lane of `matches`, or with none, 0.
    #[inline(always)]
    fn first_number(&self, matches: u64) -> u32 {
        let lane = (matches.trailing_zeros() as usize / TAG_BITS).min(LANES - 1);
        self.numbers[lane] * u32::from(matches != 0)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.tags >> (LANES * TAG_BITS - 1) != 0
    }

    /// The bucket must have room.
    #[inline(always)]
    fn add(&mut self, hash: u64, number: u32) {
        let lane = (self.tags & TAKEN_BITS).count_ones() as usize;
        self.tags |= tag_of(hash) << (lane * TAG_BITS);
        self.numbers[lane] = number;
    }
}

/// A literal width lets the compiler unroll the loops over a key's cells.
macro_rules! with_literal {
    ($width:ident => $body:expr) => {
        with_literal!($width => $body, 1, 2, 3)
    };
    ($width:ident => $body:expr, $($literal:literal),*) => {
        match $width {
            $($literal => {
                let $width = $literal;
                $body
            })*
            _ => $body,
        }
    };
}

/// What is known of a block's keys after a look at their homes.
struct Block {
    hashes: [u64; BLOCK_KEYS],
    /// The rows that did not find their key there.
    unsettled: [u8; BLOCK_KEYS],
}

/// What a search for a key has come to.
enum Probe {
    Found {
        number: u32,
    },
    /// The key is not in the table, and belongs in this bucket.
    Free {
        at: usize,
    },
}

/// Compares two keys without a branch.
#[inline(always)]
fn is_same(left: &[Cell], right: &[Cell]) -> bool {
    left.iter().zip(right).fold(0, |differ, (a, b)| differ | (a[0] ^ b[0]) | (a[1] ^ b[1])) == 0
}

impl Index {
    pub fn new(seed: u64, capacity: usize) -> Index {
        Index { seed, len: 0, keys: Vec::new(), buckets: vec![Bucket::default(); buckets_for(capacity)] }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory_size(&self) -> usize {
        size_of::<Cell>() * self.keys.capacity() + size_of_val(&self.buckets[..])
    }

    /// Writes each key's number, and adds to `new_rows` the rows that bring a new one, counted from `first_row`. A key
    /// has `width` cells.
    pub fn insert(
        &mut self,
        width: usize,
        cells: &[Cell],
        numbers: &mut [u32],
        first_row: usize,
        new_rows: &mut Vec<u32>,
    ) {
        let mut block = Block { hashes: [0; _], unsettled: [0; _] };

        for (first, numbers) in (0..).step_by(BLOCK_KEYS).zip(numbers.chunks_mut(BLOCK_KEYS)) {
            self.reserve(width, numbers.len());
            let cells = &cells[first * width..][..numbers.len() * width];

            with_vectors!(_vectors => with_literal!(width => {
                let count = self.look_at_homes(width, cells, numbers, &mut block, true);
                for row in block.unsettled[..count].iter().map(|&row| usize::from(row)) {
                    let key = &cells[row * width..][..width];
                    let hash = block.hashes[row];

                    numbers[row] = match self.probe(key, hash) {
                        Probe::Found { number } => number,
                        Probe::Free { at } => {
                            self.buckets[at].add(hash, self.len as u32);
                            self.keys.extend_from_slice(key);
                            self.len += 1;
                            new_rows.push((first_row + first + row) as u32);
                            self.len as u32 - 1
                        }
                    };
                }
            }));
        }
    }

    /// Writes each key's number, or `NO_ROW`.
    pub fn find(&self, width: usize, cells: &[Cell], numbers: &mut [u32]) {
        let mut block = Block { hashes: [0; _], unsettled: [0; _] };

        for (first, numbers) in (0..).step_by(BLOCK_KEYS).zip(numbers.chunks_mut(BLOCK_KEYS)) {
            let cells = &cells[first * width..][..numbers.len() * width];

            with_vectors!(_vectors => with_literal!(width => {
                let count = self.look_at_homes(width, cells, numbers, &mut block, false);
                for row in block.unsettled[..count].iter().map(|&row| usize::from(row)) {
                    numbers[row] = match self.probe(&cells[row * width..][..width], block.hashes[row]) {
                        Probe::Found { number } => number,
                        Probe::Free { .. } => NO_ROW,
                    };
                }
            }));
        }
    }

    /// Keeps the table at most half full, however many of the next `rows` are new.
    fn reserve(&mut self, width: usize, rows: usize) {
        let wanted = buckets_for(self.len + rows);
        if wanted <= self.buckets.len() {
            return;
        }

        self.buckets = vec![Bucket::default(); wanted];
        for number in 0..self.len {
            let hash = hash_cells(self.seed, &self.keys[number * width..][..width]);
            let mut at = self.home(hash);
            while self.buckets[at].is_full() {
                at = (at + 1) & (wanted - 1);
            }
            self.buckets[at].add(hash, number as u32);
        }
    }

    /// The first bucket that a key with this hash tries.
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    /// Looks for each key in its home, and returns how many rows that leaves unsettled.
    ///
    /// Unless `inserts`, a home with room and without the key's tag settles a row as `NO_ROW`.
    #[inline(always)]
    fn look_at_homes(
        &self,
        width: usize,
        cells: &[Cell],
        numbers: &mut [u32],
        block: &mut Block,
        inserts: bool,
    ) -> usize {
        let keys = &self.keys[..];
        let buckets = &self.buckets[..];
        let is_cached = buckets.len() <= CACHED_BUCKETS;

        for (row, hash) in block.hashes[..numbers.len()].iter_mut().enumerate() {
            *hash = hash_cells(self.seed, &cells[row * width..][..width]);
            if !is_cached {
                prefetch(buckets.as_ptr().wrapping_add(self.home(*hash)));
            }
        }

        // `numbers` first holds the key to compare with. That is key 0, which is in the cache, if no tag matches.
        let mut is_absent = [false; BLOCK_KEYS];
        for ((number, &hash), is_absent) in numbers.iter_mut().zip(&block.hashes).zip(&mut is_absent) {
            let bucket = &buckets[self.home(hash)];
            let matches = bucket.matches(hash);
            *number = bucket.first_number(matches);
            if !inserts {
                *is_absent = (matches == 0) & !bucket.is_full();
            }
            prefetch(keys.as_ptr().wrapping_add(*number as usize * width));
        }

        let mut count = 0;
        for (row, (number, is_absent)) in numbers.iter_mut().zip(is_absent).enumerate() {
            let found = *number as usize;
            let is_found = found < self.len && is_same(&keys[found * width..][..width], &cells[row * width..][..width]);
            *number = std::hint::select_unpredictable(is_found, *number, NO_ROW);

            // Every row is written, and one that is settled is overwritten by the next.
            block.unsettled[count % BLOCK_KEYS] = row as u8;
            count += usize::from(!is_found & !is_absent);
        }
        count
    }

    #[inline(always)]
    fn probe(&self, key: &[Cell], hash: u64) -> Probe {
        let mut at = self.home(hash);
        loop {
            let bucket = &self.buckets[at];

            let mut matches = bucket.matches(hash);
            while matches != 0 {
                let number = bucket.first_number(matches);
                if is_same(&self.keys[number as usize * key.len()..][..key.len()], key) {
                    return Probe::Found { number };
                }
                matches &= matches - 1;
            }

            if !bucket.is_full() {
                return Probe::Free { at };
            }
            at = (at + 1) & (self.buckets.len() - 1);
        }
    }
}

fn buckets_for(keys: usize) -> usize {
    let sparse = keys.div_ceil(CACHED_KEYS_PER_BUCKET).min(CACHED_BUCKETS);
    keys.div_ceil(KEYS_PER_BUCKET).max(sparse).next_power_of_two()
}
