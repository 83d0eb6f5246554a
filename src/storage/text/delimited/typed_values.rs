//! Reads a field's text as the numbers or booleans that a sample of it had.

use std::cell::Cell;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::inference::{Look, is_plain_number};
use crate::batch::{Column, Data, Slot, Strings};
use crate::expr::parse_plain_but_for_codes;
use crate::types::number;

/// The row of a value that does not fit its field's type.
pub type Misfit = usize;

/// Empty text and the words for null are nulls. A field that AS has typed is not strict: its values stay text, and what
/// does not fit is left for the cast to warn of.
pub fn read(values: &Strings, look: Look, is_strict: bool) -> Result<Column, Misfit> {
    if is_strict && let Some(numbers) = usual_numbers(values, look) {
        return Ok(numbers);
    }

    let text = values.data();
    let mut slots = values.slots().to_vec();
    for (row, slot) in slots.iter_mut().enumerate() {
        if look.is_number() && is_plain_number(text, *slot, look == Look::Double) {
            continue;
        }
        let value = number::trim(&text[slot.range()]);
        match Look::of(value) {
            Look::Missing => *slot = Slot::default(),
            own if is_strict && look.joined(own) != look => return Err(row),
            _ => *slot = Slot::within(text, value),
        }
    }

    let present = BooleanBuffer::collect_bool(slots.len(), |row| !slots[row].is_empty());
    Ok(Column::new(Data::Bytearray(values.with_slots(slots)), Some(NullBuffer::new(present))))
}

/// Checks and converts in one pass. It gives `None` if a value may not fit.
fn usual_numbers(values: &Strings, look: Look) -> Option<Column> {
    let is_doubtful = Cell::new(false);
    let is_present = |text: &[u8]| {
        let own = Look::of(text);
        is_doubtful.set(is_doubtful.get() || look.joined(own) != look);
        own != Look::Missing
    };

    let numbers = match look {
        Look::Long => parse_plain_but_for_codes(values, |text| is_present(text).then(|| number::parse_long(text))?),
        Look::Double => parse_plain_but_for_codes(values, |text| match number::parse_double(text) {
            // Only a point makes it sure that no digits of an identifier are lost.
            Some(number)
                if text.contains(&b'.')
                    && text[text.len() - 1].is_ascii_digit()
                    && !matches!(text, [b'0', b'0'..=b'9', ..]) =>
            {
                Some(number)
            }
            number => is_present(text).then_some(number)?,
        }),
        _ => return None,
    };
    (!is_doubtful.get()).then_some(numbers)
}

/// Empties the values that stand for null.
pub fn without_markers(values: &Strings, is_marker: impl Fn(&[u8]) -> bool) -> Strings {
    let kept =
        |&slot: &Slot| if is_marker(number::trim(&values.data()[slot.range()])) { Slot::default() } else { slot };
    values.with_slots(values.slots().iter().map(kept).collect())
}
