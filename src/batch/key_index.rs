//! The hash table under `KeyTable`: numbers keys that are all the same number of cells.
//!
//! A block of keys first goes through loops that take no branch on the data, in which most find their number in their
//! first slot. The cache misses of those loops overlap. Only the other keys are then probed one by one.

use super::key_cells::{Cell, hash_cells};
use super::{NO_ROW, prefetch};

const BLOCK_KEYS: usize = 256;
/// A table of up to this many slots stays in the cache, and is kept sparser so that fewer keys collide.
const CACHED_SLOTS: usize = 1 << 14;

pub struct Index {
    seed: u64,
    len: usize,
    /// The cells of each key, in the order of their numbers.
    keys: Vec<Cell>,
    /// The high half of a key's hash beside its number plus one; zero when free. Probed linearly.
    slots: Vec<u64>,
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

/// What is known of a block's keys after a look at their first slots.
struct Block {
    hashes: [u32; BLOCK_KEYS],
    /// The rows that did not find their key there.
    unsettled: [u8; BLOCK_KEYS],
}

#[inline(always)]
fn is_same(left: &[Cell], right: &[Cell]) -> bool {
    left.iter().zip(right).fold(0, |differ, (a, b)| differ | (a[0] ^ b[0]) | (a[1] ^ b[1])) == 0
}

impl Index {
    pub fn new(seed: u64, capacity: usize) -> Index {
        let mut index = Index { seed, len: 0, keys: Vec::new(), slots: Vec::new() };
        index.reserve(capacity);
        index
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory_size(&self) -> usize {
        size_of::<Cell>() * self.keys.capacity() + size_of::<u64>() * self.slots.len()
    }

    /// Writes each key's number, and calls `is_new` with the rows that bring a new one.
    pub fn insert(&mut self, width: usize, cells: &[Cell], numbers: &mut [u32], mut is_new: impl FnMut(usize)) {
        let mut block = Block { hashes: [0; _], unsettled: [0; _] };
        for (first, numbers) in (0..).step_by(BLOCK_KEYS).zip(numbers.chunks_mut(BLOCK_KEYS)) {
            self.reserve(numbers.len());
            let cells = &cells[first * width..][..numbers.len() * width];
            with_literal!(width => {
                let count = self.look_once(width, cells, numbers, &mut block, true);
                for row in block.unsettled[..count].iter().map(|&row| usize::from(row)) {
                    let (key, hash) = (&cells[row * width..][..width], block.hashes[row]);
                    numbers[row] = self.probe(key, hash).unwrap_or_else(|free| {
                        self.len += 1;
                        self.slots[free] = u64::from(hash) << 32 | self.len as u64;
                        self.keys.extend_from_slice(key);
                        is_new(first + row);
                        self.len as u32 - 1
                    });
                }
            });
        }
    }

    /// Writes each key's number, or `NO_ROW`.
    pub fn find(&self, width: usize, cells: &[Cell], numbers: &mut [u32]) {
        let mut block = Block { hashes: [0; _], unsettled: [0; _] };
        for (first, numbers) in (0..).step_by(BLOCK_KEYS).zip(numbers.chunks_mut(BLOCK_KEYS)) {
            let cells = &cells[first * width..][..numbers.len() * width];
            with_literal!(width => {
                let count = self.look_once(width, cells, numbers, &mut block, false);
                for row in block.unsettled[..count].iter().map(|&row| usize::from(row)) {
                    numbers[row] = self.probe(&cells[row * width..][..width], block.hashes[row]).unwrap_or(NO_ROW);
                }
            });
        }
    }

    /// Keeps the table at most half full, however many of the next `rows` are new.
    fn reserve(&mut self, rows: usize) {
        let keys = (self.len + rows).max(2);
        let wanted = (keys * 2).max((keys * 8).min(CACHED_SLOTS)).next_power_of_two();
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

    /// Returns how many rows are unsettled. Unless `inserts`, a free slot settles a row as `NO_ROW`.
    #[inline(always)]
    fn look_once(&self, width: usize, cells: &[Cell], numbers: &mut [u32], block: &mut Block, inserts: bool) -> usize {
        let (keys, slots) = (&self.keys[..], &self.slots[..]);
        let is_cached = slots.len() <= CACHED_SLOTS;
        for (row, hash) in block.hashes[..numbers.len()].iter_mut().enumerate() {
            *hash = (hash_cells(self.seed, &cells[row * width..][..width]) >> 32) as u32;
            if !is_cached {
                prefetch(slots.as_ptr().wrapping_add(self.home(*hash)));
            }
        }
        // A slot with another hash points at key 0, which is in the cache.
        let candidate = |hash: u32| {
            let slot = slots[self.home(hash)];
            (slot, (slot as u32).saturating_sub(1) * u32::from((slot >> 32) as u32 == hash))
        };
        for &hash in &block.hashes[..if is_cached { 0 } else { numbers.len() }] {
            prefetch(keys.as_ptr().wrapping_add(candidate(hash).1 as usize * width));
        }
        let mut count = 0;
        for (row, (number, &hash)) in numbers.iter_mut().zip(&block.hashes).enumerate() {
            let (slot, found) = candidate(hash);
            let known = keys.get(found as usize * width..(found as usize + 1) * width);
            let is_found = (slot != 0) & known.is_some_and(|known| is_same(known, &cells[row * width..][..width]));
            *number = std::hint::select_unpredictable(is_found, found, NO_ROW);
            block.unsettled[count % BLOCK_KEYS] = row as u8;
            count += usize::from(!is_found & (inserts | (slot != 0)));
        }
        count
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
            let number = slot as u32 - 1;
            if (slot >> 32) as u32 == hash && is_same(&self.keys[number as usize * key.len()..][..key.len()], key) {
                return Ok(number);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }
}
