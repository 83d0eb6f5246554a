//! The least and the greatest of some strings, for a file's statistics.

use crate::batch::{Slot, compare_bytes};

/// Strings order by their bytes. `None` if there are none.
pub fn min_and_max_of<'a>(data: &'a [u8], slots: &[Slot]) -> Option<[&'a [u8]; 2]> {
    let mut min = *slots.first()?;
    let mut max = min;

    for &slot in slots {
        if compare_bytes(data, slot, data, min).is_lt() {
            min = slot;
        } else if compare_bytes(data, slot, data, max).is_gt() {
            max = slot;
        }
    }
    Some([&data[min.range()], &data[max.range()]])
}
