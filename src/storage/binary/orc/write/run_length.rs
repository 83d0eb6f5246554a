//! ORC's run-length encodings, in their first version.
//!
//! Values come in runs and in stretches of literals, each after a control byte. From 0 to 127, that is a run's length
//! less three, and the run's first value follows. From -1 to -128, it is the negated number of literals that follow. A
//! run of bytes repeats one byte. A run of integers has a delta of one byte, which comes before its first value.

use arrow_buffer::BooleanBuffer;

use crate::storage::binary::cursor::{write_avro_long, write_varint};
use crate::storage::binary::orc::SHORTEST_RUN;

const LONGEST_RUN: usize = 130;
const MOST_LITERALS: usize = 128;

pub fn bytes(values: &[u8], out: &mut Vec<u8>) {
    let no_delta = |from, to| (from == to).then_some([]);
    encode(values, no_delta, |byte, out| out.push(byte), out)
}

/// Eight values make a byte, with the first in its highest bit.
pub fn bits_as_bytes(values: &BooleanBuffer) -> Vec<u8> {
    let lowest_first = values.sliced();
    let lowest_first = &lowest_first[..values.len().div_ceil(8)];
    lowest_first.iter().map(|byte| byte.reverse_bits()).collect()
}

/// Each number is a zigzag varint, as Avro's are.
pub fn signed(values: &[i64], out: &mut Vec<u8>) {
    encode(values, integer_delta, write_avro_long, out)
}

pub fn unsigned(values: &[i64], out: &mut Vec<u8>) {
    encode(values, integer_delta, |number, out| write_varint(number as u128, out), out)
}

fn integer_delta(from: i64, to: i64) -> Option<[u8; 1]> {
    let delta = i8::try_from(to.checked_sub(from)?).ok()?;
    Some(delta.to_le_bytes())
}

/// `delta_of` gives the bytes that stand for the step from one value to the next, or `None` if no run can have that
/// step. `write` writes one value.
fn encode<T: Copy, const DELTA_BYTES: usize>(
    values: &[T],
    delta_of: impl Fn(T, T) -> Option<[u8; DELTA_BYTES]>,
    write: impl Fn(T, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    let mut first_literal = 0;
    let mut at = 0;

    while at + SHORTEST_RUN <= values.len() {
        let Some((len, delta)) = run_at_start(&values[at..], &delta_of) else {
            at += 1;
            continue;
        };

        write_literals(&values[first_literal..at], &write, out);
        out.push((len - SHORTEST_RUN) as u8);
        out.extend(delta);
        write(values[at], out);

        at += len;
        first_literal = at;
    }

    write_literals(&values[first_literal..], &write, out);
}

/// The length and the delta of the run with which `values` start, if they do. There are at least two of them.
#[inline(always)]
fn run_at_start<T: Copy, Delta: Copy + PartialEq>(
    values: &[T],
    delta_of: impl Fn(T, T) -> Option<Delta>,
) -> Option<(usize, Delta)> {
    let delta = delta_of(values[0], values[1])?;

    let later_pairs = values[1..].windows(2).take(LONGEST_RUN - 2);
    let len = 2 + later_pairs.take_while(|pair| delta_of(pair[0], pair[1]) == Some(delta)).count();
    (len >= SHORTEST_RUN).then_some((len, delta))
}

fn write_literals<T: Copy>(literals: &[T], write: impl Fn(T, &mut Vec<u8>), out: &mut Vec<u8>) {
    for stretch in literals.chunks(MOST_LITERALS) {
        out.push((stretch.len() as u8).wrapping_neg());
        for &value in stretch {
            write(value, out);
        }
    }
}
