//! ORC's Bloom filters. Each group of rows has one for a column, and every reader must hash values alike.

use std::f64::consts::LN_2;

use orc_rust::proto;

const WORD_BITS: usize = 64;
const MURMUR_SEED: u64 = 104_729;
/// More hashes than this would be no use to any writer.
const MAX_HASHES: u32 = 1000;

/// An empty filter for this many values, of which others pass with this probability.
pub fn new(value_count: usize, false_positives: f64) -> proto::BloomFilter {
    let bits_per_value = -false_positives.ln() / (LN_2 * LN_2);
    let bit_count = ((value_count as f64 * bits_per_value) as usize).max(1).next_multiple_of(WORD_BITS);
    let hash_count = ((bits_per_value * LN_2).round() as u32).clamp(1, MAX_HASHES);

    let bits = vec![0; bit_count / 8];
    proto::BloomFilter { num_hash_functions: Some(hash_count), bitset: Vec::new(), utf8bitset: Some(bits) }
}

/// `filter` is from `new`.
pub fn insert(filter: &mut proto::BloomFilter, hash: u64) {
    let hash_count = filter.num_hash_functions();
    let bits = filter.utf8bitset.get_or_insert_default();

    for bit in bits_of(hash, hash_count, bits.len() * 8) {
        bits[bit / 8] |= 1 << (bit % 8);
    }
}

pub fn may_contain(filter: &proto::BloomFilter, hash: u64) -> bool {
    let bits = filter.utf8bitset();
    if bits.is_empty() || filter.num_hash_functions() > MAX_HASHES {
        return true;
    }

    bits_of(hash, filter.num_hash_functions(), bits.len() * 8).all(|bit| bits[bit / 8] & (1 << (bit % 8)) != 0)
}

/// The bits that stand for a value. They are steps of its hash's high half, from the low half.
fn bits_of(hash: u64, hash_count: u32, bit_count: usize) -> impl Iterator<Item = usize> {
    let (start, step) = (hash as i32, (hash >> 32) as i32);

    (1..=hash_count as i32).map(move |steps| {
        let combined = start.wrapping_add(step.wrapping_mul(steps));
        (if combined < 0 { !combined } else { combined }) as usize % bit_count
    })
}

/// Thomas Wang's hash, with shifts that keep the sign.
pub fn hash_whole(number: i64) -> u64 {
    let mut hash = (!number).wrapping_add(number << 21);
    hash = (hash ^ (hash >> 24)).wrapping_mul(265);
    hash = (hash ^ (hash >> 14)).wrapping_mul(21);
    hash ^= hash >> 28;
    hash.wrapping_add(hash << 31) as u64
}

/// A float is widened first. Java gives every NaN the same bits.
pub fn hash_real(number: f64) -> u64 {
    hash_whole(if number.is_nan() { f64::NAN } else { number }.to_bits() as i64)
}

/// The first half of MurmurHash3's 128-bit state, run over every word.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let scrambled = |word: [u8; 8]| {
        u64::from_le_bytes(word).wrapping_mul(0x87C3_7B91_1142_53D5).rotate_left(31).wrapping_mul(0x4CF5_AD43_2745_937F)
    };
    let (words, rest) = bytes.as_chunks();

    let mut hash = MURMUR_SEED;
    for &word in words {
        hash = (hash ^ scrambled(word)).rotate_left(27).wrapping_mul(5).wrapping_add(0x52DC_E729);
    }

    let mut last_word = [0; 8];
    last_word[..rest.len()].copy_from_slice(rest);
    hash ^= scrambled(last_word) ^ bytes.len() as u64;

    for factor in [0xFF51_AFD7_ED55_8CCD, 0xC4CE_B9FE_1A85_EC53] {
        hash = (hash ^ (hash >> 33)).wrapping_mul(factor);
    }
    hash ^ (hash >> 33)
}
