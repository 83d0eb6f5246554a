//! The Bloom filter with which the optimizer drops rows before a join. Scripts have no use for these functions.
//!
//! Its size cannot be known ahead, so the keys' hashes are gathered, and the filter is made from all of them.

use std::sync::LazyLock;

use arrow_buffer::BooleanBuffer;

use super::accumulators::for_each_present;
use super::aggregates::over_bag;
use super::registry::Builtins;
use super::{ANY, Accumulator, Call, Overload, Reads};
use crate::batch::{Column, Data, Strings, key_cells};
use crate::types::Type;

/// A filter for more keys than this would miss the cache as often as the join does.
const MOST_KEYS: usize = 1 << 21;
/// Each key sets four bits of one word. About one in 200 other keys then passes.
const KEYS_PER_WORD: usize = 4;
/// Any seed will do, but for those that partition rows.
const SEED: u32 = u32::MAX;
/// The state of too many keys. It is no whole number of hashes.
const TOO_MANY: &[u8] = b"+";
/// If most of a batch's first rows pass, its others are not tested.
const TRIAL_ROWS: usize = 128;
const MOST_PASSING_IN_TRIAL: usize = TRIAL_ROWS * 9 / 10;

pub const PREFIX: &str = "join.";

pub static FUNCTIONS: LazyLock<Builtins> = LazyLock::new(|| {
    let keys = over_bag(Reads::FirstField, Type::Bytearray, |_| Ok(Box::<JoinKeys>::default()));
    let may_match = Overload::scalar(vec![("filter", ANY), ("keys", ANY)], Type::Boolean, |call| Ok(may_match(call)));

    let mut functions = Builtins::default();
    functions.add("join.keys", "A filter of the tuples.", [keys]);
    functions.add("join.may_match", "Whether the filter may have the tuple.", [may_match]);
    functions
});

/// A hash of each tuple's fields, which is equal for keys that a join takes for equal.
fn hashes_of(keys: &Column) -> Vec<u32> {
    key_cells::hashes(keys.len(), keys.as_rows().columns(), SEED)
}

/// Which of so many words a key is in, and its bits there.
#[inline(always)]
fn place_of(hash: u32, word_count: usize) -> (usize, u64) {
    let spread = u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = [58, 52, 46, 40].into_iter().fold(0, |bits, shift| bits | 1 << (spread >> shift & 63));
    (key_cells::share_of(hash, word_count) as usize, bits)
}

/// The hashes of each group's keys, or `None` once they are too many.
#[derive(Default)]
struct JoinKeys(Vec<Option<Vec<u32>>>);

impl JoinKeys {
    fn add(&mut self, group: usize, more: &[u32]) {
        match &mut self.0[group] {
            Some(hashes) if hashes.len() + more.len() <= MOST_KEYS => hashes.extend_from_slice(more),
            too_many => *too_many = None,
        }
    }

    fn results(&mut self, group_count: usize, write: impl Fn(Option<&[u32]>, &mut Vec<u8>)) -> Column {
        self.0.resize(group_count, Some(Vec::new()));
        Data::Bytearray(Strings::build(group_count, |group, out| write(self.0[group].as_deref(), out))).into()
    }
}

impl Accumulator for JoinKeys {
    fn update(&mut self, groups: &[u32], group_count: usize, keys: &Column) {
        self.0.resize(group_count, Some(Vec::new()));
        for_each_present(groups, keys, hashes_of(keys).into_iter(), |group, hash| self.add(group, &[hash]));
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.0.resize(group_count, Some(Vec::new()));
        for_each_present(groups, states, states.strings().iter(), |group, state| match state {
            TOO_MANY => self.0[group] = None,
            hashes => self.add(group, &bytemuck::pod_collect_to_vec(hashes)),
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.results(group_count, |hashes, out| out.extend(hashes.map_or(TOO_MANY, bytemuck::cast_slice)))
    }

    /// A filter of no words lets every key pass.
    fn finish(&mut self, group_count: usize) -> Column {
        self.results(group_count, |hashes, out| {
            let Some(hashes) = hashes else { return };
            let mut words = vec![0u64; hashes.len() / KEYS_PER_WORD + 1];
            for &hash in hashes {
                let (word, bits) = place_of(hash, words.len());
                words[word] |= bits;
            }
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        })
    }
}

/// False only for keys that the filter surely lacks. All rows have the same filter, which is null if there were no keys.
fn may_match(call: &Call) -> Column {
    let [filter, keys] = call.arguments else { unreachable!("the binder has counted the arguments") };
    if filter.is_all_null() {
        return Data::Boolean(BooleanBuffer::new_unset(call.len)).into();
    }

    let filter = filter.strings();
    let (words, _) = filter.get(0).as_chunks();
    let test = |keys: &Column| {
        let hashes = hashes_of(keys);
        BooleanBuffer::collect_bool(hashes.len(), |row| {
            let (word, bits) = place_of(hashes[row], words.len());
            u64::from_le_bytes(words[word]) & bits == bits
        })
    };

    let is_useless =
        words.is_empty() || test(&keys.slice(0..call.len.min(TRIAL_ROWS))).count_set_bits() > MOST_PASSING_IN_TRIAL;
    Data::Boolean(if is_useless { BooleanBuffer::new_set(call.len) } else { test(keys) }).into()
}
