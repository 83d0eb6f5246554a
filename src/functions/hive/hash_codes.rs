//! What SQL's `hash` makes of the values that are not keys of buckets: decimals, timestamps, bytes and nested values.

use anyhow::Result;
use bigdecimal::Signed;

use super::hash::{extended, hash_one};
use crate::functions::registry::Builtins;
use crate::types::calendar::MILLIS_PER_SECOND;
use crate::types::{BigDecimal, DateTime, Value};

const NANOS_PER_MILLI: i64 = 1_000_000;
const BITS_FOR_NANOS: u32 = 30;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("hash_code", [typed!((value: Value) -> i32 { Some(hash_code(&value)?) }).can_fail()]);
}

fn hash_code(value: &Value) -> Result<i32> {
    let of_row = |values: &[Value]| values.iter().try_fold(0, |hash, value| Ok(extended(hash, hash_code(value)?)));

    match value {
        Value::BigDecimal(number) => Ok(of_decimal(number)),
        Value::DateTime(moment) => of_timestamp(*moment),
        Value::Bytearray(bytes) => Ok(bytes.iter().fold(1, |hash, byte| extended(hash, byte.cast_signed().into()))),
        Value::Tuple(fields) => of_row(fields),
        Value::Bag(elements) => elements.iter().try_fold(0, |hash, element| Ok(extended(hash, of_row(element)?))),
        Value::Map(entries) => entries.iter().try_fold(0i32, |hash, (key, value)| {
            Ok(hash.wrapping_add(hash_one(&Value::text(&key[..]))? ^ hash_code(value)?))
        }),
        simple => hash_one(simple),
    }
}

/// That of Java's BigDecimal, without zeros at the end of the fraction.
fn of_decimal(number: &BigDecimal) -> i32 {
    let scale = number.normalized().fractional_digit_count().max(0);
    let (digits, _) = number.with_scale(scale).into_bigint_and_scale();

    let of_magnitude = digits.iter_u32_digits().rev().fold(0, |hash, word| extended(hash, word.cast_signed()));
    extended(if digits.is_negative() { of_magnitude.wrapping_neg() } else { of_magnitude }, scale as i32)
}

fn of_timestamp(moment: DateTime) -> Result<i32> {
    let millis = moment.local_millis();
    let nanos = millis.rem_euclid(MILLIS_PER_SECOND) * NANOS_PER_MILLI;
    hash_one(&Value::Long(millis.div_euclid(MILLIS_PER_SECOND) << BITS_FOR_NANOS | nanos))
}
