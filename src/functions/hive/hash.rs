//! The hashes of Hive's two bucketing versions. A date must be given as its number of days.

use anyhow::{Result, bail};

use crate::functions::registry::Builtins;
use crate::functions::{ANY, Overload};
use crate::types::{Type, Value};

const MURMUR_SEED: u32 = 104_729;

pub fn register(functions: &mut Builtins) {
    let hash = Overload::by_value(vec![("values", ANY)], Type::Int, |values, _| hash_all(&values).map(Value::Int));
    functions.add_hive("hash", [hash.variadic().can_fail()]);

    let bucket =
        Overload::by_value(vec![("count", Type::Int), ("values", ANY)], Type::Int, |values, _| bucket(&values));
    functions.add_hive("bucket", [bucket.variadic().can_fail()]);

    let second_hash =
        Overload::by_value(vec![("value", ANY)], Type::Int, |values, _| murmur_of(&values[0]).map(Value::Int));
    functions.add_hive("murmur", [second_hash.can_fail()]);
    functions.add_hive(
        "murmur_of_smallint",
        [typed!((number: i32) -> i32 { Some(murmur3(&(number as i16).to_be_bytes())) })],
    );
}

/// The bucket for a key, given the number of buckets and then the key's values.
fn bucket(arguments: &[Value]) -> Result<Value> {
    let Value::Int(count @ 1..) = arguments[0] else { bail!("there must be at least one bucket") };

    let without_sign = hash_all(&arguments[1..])? & i32::MAX;
    Ok(Value::Int(without_sign % count))
}

fn hash_all(values: &[Value]) -> Result<i32> {
    let mut hash = 0;
    for value in values {
        hash = extended(hash, hash_one(value)?);
    }
    Ok(hash)
}

pub fn hash_one(value: &Value) -> Result<i32> {
    let halves_folded = |bits: u64| (bits ^ (bits >> 32)) as i32;

    Ok(match value {
        Value::Null => 0,
        Value::Boolean(truth) => i32::from(*truth),
        Value::Int(number) => *number,
        Value::Long(number) => halves_folded(*number as u64),
        Value::Float(number) => number.to_bits() as i32,
        Value::Double(number) => halves_folded(number.to_bits()),
        Value::Chararray(text) => text.iter().fold(0, |hash, &byte| extended(hash, i32::from(byte as i8))),
        other => bail!("pig does not have Hive's hash of {}", other.ty().described()),
    })
}

/// The hash of a list that has one more element.
pub fn extended(hash: i32, element: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(element)
}

fn murmur_of(value: &Value) -> Result<i32> {
    Ok(match value {
        Value::Null => 0,
        Value::Int(number) => murmur3(&number.to_be_bytes()),
        Value::Long(number) => murmur3(&number.to_be_bytes()),
        // Hive takes a fraction's bits for a whole number, and hashes the fraction that is nearest to that.
        Value::Float(number) => murmur3(&(number.to_bits() as i32 as f32).to_be_bytes()),
        Value::Double(number) => murmur3(&(number.to_bits() as i64 as f64).to_be_bytes()),
        Value::Chararray(text) => murmur3(text),
        other => bail!("pig does not have Hive's hash of {}", other.ty().described()),
    })
}

/// MurmurHash3 in 32 bits. Hive's takes the bytes after the last whole word as signed, which no library's does.
fn murmur3(bytes: &[u8]) -> i32 {
    let scrambled = |word: u32| word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (words, tail) = bytes.as_chunks::<4>();

    let mut hash = MURMUR_SEED;
    for word in words {
        hash ^= scrambled(u32::from_le_bytes(*word));
        hash = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64);
    }
    hash ^= scrambled(tail.iter().zip(0..).fold(0, |word, (&byte, at)| word ^ ((byte as i8 as u32) << (8 * at))));

    hash ^= bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
    (hash ^ (hash >> 16)) as i32
}
