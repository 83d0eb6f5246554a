//! The six comparisons. The caller adds the nulls.

use std::cmp::Ordering;

use arrow_buffer::{BooleanBuffer, Buffer};

use crate::batch::{Column, Data, Strings, compare_bytes, order_against};
use crate::syntax::pig::ast::Comparison;
use crate::types::{DateTime, compare_doubles};
use crate::vectors::{Vectors, with_vectors};

/// A buffer up to this long is checked for ASCII whole, rather than row by row.
const SHORT_BUFFER_BYTES: usize = 256;

/// Compares two columns row by row. The result for a row with a null means nothing.
pub fn apply(operator: Comparison, left: &Column, right: &Column) -> BooleanBuffer {
    let len = left.len();
    match (&left.data, &right.data) {
        (Data::Null(_), _) | (_, Data::Null(_)) => BooleanBuffer::new_unset(len),
        (Data::Int(a), Data::Int(b)) => in_pairs(operator, a, b, |a, b| a.cmp(&b)),
        (Data::Long(a), Data::Long(b)) => in_pairs(operator, a, b, |a, b| a.cmp(&b)),
        (Data::Float(a), Data::Float(b)) => in_pairs(operator, a, b, |a, b| compare_doubles(a.into(), b.into())),
        (Data::Double(a), Data::Double(b)) => in_pairs(operator, a, b, compare_doubles),
        (Data::DateTime(a), Data::DateTime(b)) => {
            in_pairs(operator, a, b, |a, b| DateTime::unpack(a).millis.cmp(&DateTime::unpack(b).millis))
        }
        (Data::Decimal(a), Data::Decimal(b)) => {
            let orders: Vec<Ordering> = a.iter().zip(b.iter()).map(|(a, b)| a.compare(b)).collect();
            in_pairs(operator, &orders, &orders, |order, _| order)
        }
        (Data::Chararray(a), Data::Chararray(b)) if !operator.is_equality() && may_differ_in_utf16(a, b) => {
            by_row(operator, len, |row| compare_as_utf16(a.get(row), b.get(row)))
        }
        (Data::Chararray(a) | Data::Bytearray(a), Data::Chararray(b) | Data::Bytearray(b)) => as_bytes(operator, a, b),
        _ => by_row(operator, len, |row| left.value(row).cmp(&right.value(row))),
    }
}

fn as_bytes(operator: Comparison, left: &Strings, right: &Strings) -> BooleanBuffer {
    let left_data = left.data();
    let right_data = right.data();

    if let Some(constant) = right.only_slot() {
        let order = order_against(right_data, constant);
        return in_pairs(
            operator,
            left.slots(),
            right.slots(),
            #[inline(always)]
            |slot, _| order(left_data, slot),
        );
    }
    in_pairs(
        operator,
        left.slots(),
        right.slots(),
        #[inline(always)]
        |a, b| compare_bytes(left_data, a, right_data, b),
    )
}

/// Bytes and UTF-16 give the same order unless both sides go beyond ASCII. The right is most often a short constant.
fn may_differ_in_utf16(left: &Strings, right: &Strings) -> bool {
    !is_ascii(right) && !is_ascii(left)
}

fn is_ascii(strings: &Strings) -> bool {
    let buffer = strings.data();
    if buffer.len() <= SHORT_BUFFER_BYTES && buffer.is_ascii() {
        return true;
    }
    strings.iter().all(<[u8]>::is_ascii)
}

/// Java compares UTF-16 units, in which U+E000 to U+FFFF come after all the letters beyond them.
fn compare_as_utf16(left: &[u8], right: &[u8]) -> Ordering {
    // In UTF-8, just those letters start with these two bytes.
    let rank = |&byte: &u8| if matches!(byte, 0xEE | 0xEF) { u16::from(byte) + 0x100 } else { u16::from(byte) };
    left.iter().map(rank).cmp(right.iter().map(rank))
}

/// Applies the operator to each pair of items. It and its opposite share a loop, so each type needs only three.
#[inline(always)]
fn in_pairs<T: Copy>(operator: Comparison, left: &[T], right: &[T], order: impl Fn(T, T) -> Ordering) -> BooleanBuffer {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};

    match operator {
        Equal | NotEqual => test_pairs(left, right, operator == NotEqual, |a, b| order(a, b).is_eq()),
        Less | GreaterOrEqual => test_pairs(left, right, operator == GreaterOrEqual, |a, b| order(a, b).is_lt()),
        Greater | LessOrEqual => test_pairs(left, right, operator == LessOrEqual, |a, b| order(a, b).is_gt()),
    }
}

/// A bit for each pair, which is set if it passes the test, or with `is_inverted` if it fails.
#[inline(always)]
fn test_pairs<T: Copy>(left: &[T], right: &[T], is_inverted: bool, test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut words = vec![0u64; left.len().div_ceil(64)];

    // A byte for each row lets the compiler test many at once.
    let mut bytes = [0; 64];
    with_vectors!(vectors => for (word, (left, right)) in words.iter_mut().zip(left.chunks(64).zip(right.chunks(64))) {
        for (byte, (&left, &right)) in bytes.iter_mut().zip(left.iter().zip(right)) {
            *byte = u8::from(test(left, right) != is_inverted);
        }
        *word = vectors.mask(&bytes, 1).to_le();
    });
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

/// As `in_pairs`, where `order` compares the two sides of the row whose number it is given.
fn by_row(operator: Comparison, len: usize, order: impl Fn(usize) -> Ordering) -> BooleanBuffer {
    let rows: Vec<usize> = (0..len).collect();
    in_pairs(operator, &rows, &rows, |row, _| order(row))
}
