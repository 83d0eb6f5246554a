//! The hash table under `KeyTable`: numbers keys that are all the same number of words.
//!
//! A block of keys first goes through loops that take no branch on the data, in which nearly all that are in the table
//! find their number. The cache misses of those loops overlap. Only the other keys are then probed one by one.

use super::key_cells::{Cell, hash_words};
use super::{NO_ROW, prefetch};
use crate::vectors::{Vectors, with_vectors};

const BLOCK_KEYS: usize = 256;
/// A table of up to this many buckets stays in the cache, and is kept sparser so that fewer buckets fill up.
const CACHED_BUCKETS: usize = 1 << 12;
const CACHED_KEY_BYTES: usize = 512 << 10;
const KEYS_PER_BUCKET: usize = 3;
/// A table that was made for a number of keys grows only at this load, since the number is a guess.
const MOST_KEYS_PER_BUCKET: usize = 4;
const CACHED_KEYS_PER_BUCKET: usize = 1;

const LANES: usize = 6;
const TAG_BITS: usize = 10;
/// The lowest bit of each lane's tag, and the highest, which is set if the lane is taken.
const LOW_BITS: u64 = ((1 << (LANES * TAG_BITS)) - 1) / ((1 << TAG_BITS) - 1);
const TAKEN_BITS: u64 = LOW_BITS << (TAG_BITS - 1);
const LAST_TAKEN_BIT: u64 = 1 << (LANES * TAG_BITS - 1);

pub struct Index {
    seed: u64,
    len: usize,
    /// The number of keys to make room for, once their width is known.
    likely_len: usize,
    /// The words of each key, in the order of their numbers.
    keys: Vec<u64>,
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

/// The highest bits of a hash, marked as taken. Those below them choose its bucket.
#[inline(always)]
fn tag_of(hash: u64) -> u64 {
    hash >> (64 - TAG_BITS) | 1 << (TAG_BITS - 1)
}

/// The first lane that has any of these bits, or else the last.
#[inline(always)]
fn first_lane(bits: u64) -> usize {
    (bits | LAST_TAKEN_BIT).trailing_zeros() as usize / TAG_BITS
}

impl Bucket {
    /// The highest bit of each lane that has this hash's tag, and perhaps of some taken lanes after the first such.
    #[inline(always)]
    fn matches(&self, hash: u64) -> u64 {
        let differences = self.tags ^ (tag_of(hash) * LOW_BITS);
        differences.wrapping_sub(LOW_BITS) & !differences & TAKEN_BITS
    }

    /// The number in the first lane of `matches`, or with none, that in the last lane, which is most often 0.
    #[inline(always)]
    fn first_number(&self, matches: u64) -> u32 {
        self.numbers[first_lane(matches)]
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.tags & LAST_TAKEN_BIT != 0
    }

    /// The bucket must have room.
    #[inline(always)]
    fn add(&mut self, hash: u64, number: u32) {
        let lane = first_lane(!self.tags & TAKEN_BITS);
        self.tags |= tag_of(hash) << (lane * TAG_BITS);
        self.numbers[lane] = number;
    }
}

/// A literal width lets the compiler unroll the loops over a key's words.
macro_rules! with_literal {
    ($width:ident => $body:expr) => {
        with_literal!($width => $body, 1, 2, 3, 4)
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
    /// 1 for each row that did not find its key there, and 0 for any other.
    is_unsettled: [u8; BLOCK_KEYS],
}

impl Block {
    /// Visits the unsettled ones among the first `len` rows, in order.
    #[inline(always)]
    fn for_each_unsettled(&mut self, len: usize, vectors: impl Vectors, mut visit: impl FnMut(usize, u64)) {
        self.is_unsettled[len..].fill(0);

        for (first, flags) in (0..).step_by(64).zip(self.is_unsettled.as_chunks().0) {
            let mut rows = vectors.mask(flags, 1);
            while rows != 0 {
                let row = first + rows.trailing_zeros() as usize;
                visit(row, self.hashes[row]);
                rows &= rows - 1;
            }
        }
    }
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
fn is_same(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).fold(0, |differ, (a, b)| differ | (a ^ b)) == 0
}

impl Index {
    pub fn new(seed: u64, capacity: usize) -> Index {
        Index {
            seed,
            len: 0,
            likely_len: capacity,
            keys: Vec::new(),
            buckets: vec![Bucket::default(); buckets_for(capacity)],
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory_size(&self) -> usize {
        size_of::<u64>() * self.keys.capacity() + size_of_val(&self.buckets[..])
    }

    /// Writes each key's number, and adds to `new_rows` the rows that bring a new one, counted from `first_row`. A key
    /// has `width` words, and at least one.
    pub fn insert(
        &mut self,
        width: usize,
        words: &[u64],
        numbers: &mut [u32],
        first_row: usize,
        new_rows: &mut Vec<u32>,
    ) {
        let mut block = Block { hashes: [0; _], is_unsettled: [0; _] };
        let blocks = words.chunks(BLOCK_KEYS * width).zip(numbers.chunks_mut(BLOCK_KEYS));

        with_vectors!(vectors => for ((words, numbers), first) in blocks.zip((first_row..).step_by(BLOCK_KEYS)) {
            self.reserve(width, numbers.len());

            with_literal!(width => {
                self.look_at_homes(width, words, numbers, &mut block, true);
                block.for_each_unsettled(numbers.len(), vectors, #[inline(always)] |row, hash| {
                    let key = &words[row * width..(row + 1) * width];
                    numbers[row] = match self.probe(key, hash) {
                        Probe::Found { number } => number,
                        Probe::Free { at } => {
                            self.buckets[at].add(hash, self.len as u32);
                            self.keys.extend_from_slice(key);
                            self.len += 1;
                            new_rows.push((first + row) as u32);
                            self.len as u32 - 1
                        }
                    };
                });
            });
        });
    }

    /// Writes each key's number, or `NO_ROW`.
    pub fn find(&self, width: usize, words: &[u64], numbers: &mut [u32]) {
        let mut block = Block { hashes: [0; _], is_unsettled: [0; _] };
        let blocks = words.chunks(BLOCK_KEYS * width).zip(numbers.chunks_mut(BLOCK_KEYS));

        with_vectors!(vectors => for (words, numbers) in blocks {
            with_literal!(width => {
                self.look_at_homes(width, words, numbers, &mut block, false);
                block.for_each_unsettled(numbers.len(), vectors, #[inline(always)] |row, hash| {
                    numbers[row] = match self.probe(&words[row * width..(row + 1) * width], hash) {
                        Probe::Found { number } => number,
                        Probe::Free { .. } => NO_ROW,
                    };
                });
            });
        });
    }

    /// Makes room, however many of the next `rows` are new.
    fn reserve(&mut self, width: usize, rows: usize) {
        let keys = self.len + rows;
        let wanted = buckets_for(keys);
        let is_crowded = self.buckets.len() < CACHED_BUCKETS || keys > self.buckets.len() * MOST_KEYS_PER_BUCKET;
        if wanted > self.buckets.len() && is_crowded {
            self.rebuild(width, wanted);
        }

        self.keys.reserve((std::mem::take(&mut self.likely_len) + rows) * width);
    }

    /// Puts a cell in place of the word at `offset` in each key, which has `width` words so far.
    pub fn widen(&mut self, width: usize, offset: usize, cell_of: impl Fn(u64) -> Cell) {
        if self.len == 0 {
            return;
        }

        let mut keys = Vec::with_capacity(self.len * (width + 1));
        for key in self.keys.chunks_exact(width) {
            keys.extend_from_slice(&key[..offset]);
            keys.extend(cell_of(key[offset]));
            keys.extend_from_slice(&key[offset + 1..]);
        }
        self.keys = keys;
        self.rebuild(width + 1, self.buckets.len());
    }

    fn rebuild(&mut self, width: usize, bucket_count: usize) {
        self.buckets = vec![Bucket::default(); bucket_count];
        for number in 0..self.len {
            let hash = hash_words(self.seed, &self.keys[number * width..][..width]);
            let mut at = home_among(self.buckets.len(), hash);
            while self.buckets[at].is_full() {
                at = (at + 1) & (bucket_count - 1);
            }
            self.buckets[at].add(hash, number as u32);
        }
    }

    /// Looks for each key in its home. Unless `inserts`, a home with room and without the key's tag settles a row as
    /// `NO_ROW`.
    #[inline(always)]
    fn look_at_homes(&self, width: usize, words: &[u64], numbers: &mut [u32], block: &mut Block, inserts: bool) {
        let keys = &self.keys[..];
        let buckets = &self.buckets[..];
        assert!(!buckets.is_empty());
        let home = |hash: u64| &buckets[home_among(buckets.len(), hash)];
        let hashes = &mut block.hashes[..numbers.len()];

        for (hash, key) in hashes.iter_mut().zip(words.chunks_exact(width)) {
            *hash = hash_words(self.seed, key);
        }

        if buckets.len() > CACHED_BUCKETS {
            hashes.iter().for_each(|&hash| prefetch(home(hash)));
        }
        if size_of_val(keys) > CACHED_KEY_BYTES {
            for &hash in &*hashes {
                let bucket = home(hash);
                prefetch(keys.as_ptr().wrapping_add(bucket.first_number(bucket.matches(hash)) as usize * width));
            }
        }

        let rows = words.chunks_exact(width).zip(&*hashes).zip(numbers).zip(&mut block.is_unsettled);
        for (((key, &hash), number), is_unsettled) in rows {
            let bucket = home(hash);
            let matches = bucket.matches(hash);
            let candidate = bucket.first_number(matches);

            let start = candidate as usize * width;
            let is_found = keys.get(start..start + width).is_some_and(|known| is_same(known, key));
            if inserts {
                *number = candidate;
                *is_unsettled = u8::from(!is_found);
            } else {
                *number = std::hint::select_unpredictable(is_found, candidate, NO_ROW);
                *is_unsettled = u8::from(!is_found & ((matches != 0) | bucket.is_full()));
            }
        }
    }

    #[inline(always)]
    fn probe(&self, key: &[u64], hash: u64) -> Probe {
        let mut at = home_among(self.buckets.len(), hash);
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

/// The first bucket that a key with this hash tries, out of `count`.
#[inline(always)]
fn home_among(count: usize, hash: u64) -> usize {
    (hash >> (32 - TAG_BITS)) as usize & (count - 1)
}

fn buckets_for(keys: usize) -> usize {
    let sparse = keys.div_ceil(CACHED_KEYS_PER_BUCKET).min(CACHED_BUCKETS);
    keys.div_ceil(KEYS_PER_BUCKET).max(sparse).next_power_of_two()
}
