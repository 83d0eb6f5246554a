//! What a block goes through before it is coded: its rotations are sorted, and their last bytes are moved to front.

use std::cmp::Ordering;
use std::io;

use libsais::SuffixArrayConstruction;

/// The Burrows-Wheeler transform of a block.
pub struct Sorted {
    /// The last byte of each rotation, in the order of the rotations.
    pub last_bytes: Vec<u8>,
    /// The place of the block itself in that order.
    pub origin: usize,
}

/// The library sorts suffixes. Those of a text that is its own least rotation are in the order of its rotations, so
/// `block` is first turned to be that. It must not be empty.
pub fn sort_rotations(block: &mut [u8]) -> io::Result<Sorted> {
    let len = block.len();
    let turn = least_rotation(block);
    block.rotate_left(turn);

    let sorting = SuffixArrayConstruction::for_text(&*block).in_owned_buffer32().single_threaded();
    let sorted = sorting.run().map_err(|error| io::Error::other(format!("cannot sort a bzip2 block: {error}")))?;
    let starts = sorted.suffix_array();

    let byte_before = |&start: &i32| block[(start as usize).checked_sub(1).unwrap_or(len - 1)];
    let first_start = ((len - turn) % len) as i32;
    Ok(Sorted {
        last_bytes: starts.iter().map(byte_before).collect(),
        origin: starts.iter().position(|&start| start == first_start).expect("every suffix is in the array"),
    })
}

/// Where the least rotation starts, in linear time. Two starts are compared, and the greater one is given up together
/// with all those that were passed on the way.
fn least_rotation(text: &[u8]) -> usize {
    let len = text.len();
    let byte_at = |at: usize| text[if at < len { at } else { at - len }];

    let mut best = 0;
    let mut rival = 1;
    let mut shared = 0;
    while rival < len && shared < len {
        match byte_at(best + shared).cmp(&byte_at(rival + shared)) {
            Ordering::Equal => {
                shared += 1;
                continue;
            }
            Ordering::Less => rival += shared + 1,
            Ordering::Greater => {
                best = rival.max(best + shared + 1);
                rival = best + 1;
            }
        }
        shared = 0;
    }
    best
}

/// A block as the symbols that are coded. 0 and 1 are digits of the length of a run of the front byte, and any other is
/// one more than a byte's place in the list. The symbol after all of those ends the block.
pub struct Symbols {
    pub symbols: Vec<u16>,
    /// The number of different symbols that the block could have.
    pub alphabet: usize,
    /// Which bytes the block has.
    pub is_used: [bool; 256],
}

pub fn move_to_front(bytes: &[u8]) -> Symbols {
    let mut is_used = [false; 256];
    bytes.iter().for_each(|&byte| is_used[usize::from(byte)] = true);
    let used: Vec<u8> = (0..=u8::MAX).filter(|&byte| is_used[usize::from(byte)]).collect();

    let mut list = RecentBytes::new(&used);
    let mut symbols = Vec::with_capacity(bytes.len() + 1);
    for run in bytes.chunk_by(|a, b| a == b) {
        // Only the block's first byte can be at the front already.
        let place = list.bring_to_front(run[0]);
        if place > 0 {
            symbols.push(place as u16 + 1);
        }

        // The length is written in base 2 with the digits 1 and 2, the lowest first.
        let mut repeats = run.len() - usize::from(place > 0);
        while repeats > 0 {
            symbols.push((repeats - 1) as u16 & 1);
            repeats = (repeats - 1) / 2;
        }
    }

    symbols.push(used.len() as u16 + 1);
    Symbols { symbols, alphabet: used.len() + 2, is_used }
}

/// Bytes, the most recently used first. Nearly all are found among the first sixteen, which are one number.
struct RecentBytes {
    front: u128,
    rest: Vec<u8>,
}

impl RecentBytes {
    fn new(bytes: &[u8]) -> RecentBytes {
        let front = u128::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        RecentBytes { front, rest: bytes.get(size_of::<u128>()..).unwrap_or_default().to_vec() }
    }

    /// Returns the place that the byte had.
    #[inline(always)]
    fn bring_to_front(&mut self, byte: u8) -> usize {
        const ONES: u128 = u128::from_ne_bytes([0x01; 16]);
        const HIGH_BITS: u128 = u128::from_ne_bytes([0x80; 16]);

        // The byte becomes a zero, and the first zero is the first to gain a high bit by losing one.
        let differences = self.front ^ u128::from_ne_bytes([byte; 16]);
        let marks = differences.wrapping_sub(ONES) & !differences & HIGH_BITS;
        let moved_back = self.front << 8 | u128::from(byte);

        if marks != 0 {
            let up_to_byte = marks ^ (marks - 1);
            self.front = (moved_back & up_to_byte) | (self.front & !up_to_byte);
            return marks.trailing_zeros() as usize / 8;
        }

        let place = memchr::memchr(byte, &self.rest).expect("the list has every byte of the block");
        self.rest.copy_within(..place, 1);
        self.rest[0] = self.front.to_le_bytes()[15];
        self.front = moved_back;
        size_of::<u128>() + place
    }
}
