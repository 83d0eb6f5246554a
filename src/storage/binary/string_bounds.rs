//! The least and the greatest of some strings, for a file's statistics.

use crate::batch::{Slot, order_against};

/// Strings order by their bytes. `None` if there are none.
pub fn min_and_max_of<'a>(data: &'a [u8], slots: &[Slot]) -> Option<[&'a [u8]; 2]> {
    let mut min = *slots.first()?;
    let mut max = min;
    let mut against_min = order_against(data, min);
    let mut against_max = order_against(data, max);

    for &slot in slots {
        if against_min(data, slot).is_lt() {
            min = slot;
            against_min = order_against(data, min);
        } else if against_max(data, slot).is_gt() {
            max = slot;
            against_max = order_against(data, max);
        }
    }
    Some([&data[min.range()], &data[max.range()]])
}

/// A string itself, or a shorter one that lies beyond it.
pub struct Bound {
    pub text: String,
    pub is_exact: bool,
}

/// `min` is UTF-8. The bound has at most `most_bytes`.
pub fn lower_bound(min: &[u8], most_bytes: usize) -> Bound {
    let whole = String::from_utf8_lossy(min);
    Bound { text: whole[..whole.floor_char_boundary(most_bytes)].to_owned(), is_exact: whole.len() <= most_bytes }
}

/// `max` is UTF-8. A long one is cut, and its last letter that can be is raised.
pub fn upper_bound(max: &[u8], most_bytes: usize) -> Bound {
    let start = lower_bound(max, most_bytes);
    let raised = start.text.char_indices().rev().find_map(|(at, letter)| Some((at, (letter..=char::MAX).nth(1)?)));

    match raised {
        Some((at, letter)) if !start.is_exact => Bound { text: format!("{}{letter}", &start.text[..at]), ..start },
        _ => Bound { text: String::from_utf8_lossy(max).into_owned(), is_exact: true },
    }
}
