//! Whether a JOIN's first input becomes one table that the other input streams past.

use crate::logical::Join;

/// A table of more rows than this takes long to build on one thread, and misses the cache on every lookup.
const MAX_BROADCAST_ROWS: usize = 1 << 20;
/// What a row costs in a table, besides its fields.
const TABLE_ROW_BYTES: usize = 48;

/// Whether the first input is to be broadcast at any size that fits in memory.
pub fn insists_on_broadcast(join: &Join) -> bool {
    join.is_replicated || !join.has_keys()
}

/// The memory for a table of the first input, or `None` if both inputs are to be shuffled whatever the budget.
pub fn broadcast_bytes(join: &Join, rows: usize, bytes: usize) -> Option<usize> {
    // Which of the table's rows have a match is known only once all of the other input has been seen.
    if join.kind.gives_lone_rows(join.build) {
        return None;
    }
    // A shuffle would read all of the other input before it gave the few rows that a LIMIT wants.
    if rows > MAX_BROADCAST_ROWS && !insists_on_broadcast(join) && !join.is_limited {
        return None;
    }

    Some(bytes + rows * TABLE_ROW_BYTES)
}
