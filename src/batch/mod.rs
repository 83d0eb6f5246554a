//! Columns, bags, row keys, and their encoding as bytes.

#[macro_use]
mod column;
mod bags;
mod chunk_lines;
pub mod codec;
mod concat;
mod decimals;
pub mod key_cells;
mod key_index;
mod key_table;
mod key_words;
pub mod limits;
mod need;
mod null_markers;
mod number_text;
mod origin;
mod packed;
mod partition;
mod repeats;
mod rows;
mod shared;
mod sort_entries;
pub mod sort_keys;
mod strings;
pub mod text;
mod values;
mod warning_kind;

use arrow_buffer::{BooleanBuffer, NullBuffer, NullBufferBuilder};
pub use bags::{Bags, LargeBag, Pieces, groups_of_rows};
pub use chunk_lines::{ChunkLines, LinePlace};
pub use column::{Column, Data, Primitive};
pub use decimals::Decimals;
pub use key_cells::SHORT_BYTES;
pub use key_table::KeyTable;
pub use need::Need;
pub use null_markers::NullMarkers;
pub use origin::{ChunkWarning, Origin, SourceChunk};
pub use packed::Packed;
pub use partition::Partitioning;
pub use rows::Batch;
pub use strings::{
    COPY_BYTES, Slot, Strings, StringsBuilder, append_bytes, compare_bytes, copy_bytes, head, order_against, word_at,
};
pub use warning_kind::WarningKind;

use crate::vectors::{Vectors, with_vectors};

/// In a list of row numbers, stands for a row of nulls.
pub const NO_ROW: u32 = u32::MAX;

/// The nulls of a column of `len` in which just these rows are null.
pub fn nulls_at(len: usize, rows: impl IntoIterator<Item = usize>) -> Option<NullBuffer> {
    let mut present = NullBufferBuilder::new_with_len(len);
    rows.into_iter().for_each(|row| present.set_bit(row, false));
    present.finish()
}

/// Asks for a cache line ahead of its use.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing that a program can see, whatever the address, and every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(value.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = value;
}

/// The numbers of the values that pass `test`, found without a branch for each.
#[inline(always)]
pub fn rows_where<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Vec<u32> {
    let mut rows = vec![0; values.len()];
    let mut count = 0;

    // Every row is written, and one that fails is overwritten by the next.
    for (row, &value) in values.iter().enumerate() {
        rows[count] = row as u32;
        count += usize::from(test(value));
    }

    rows.truncate(count);
    rows
}

/// The numbers of the rows whose bits are set.
pub fn set_rows(bits: &BooleanBuffer) -> Vec<u32> {
    let count = bits.count_set_bits();
    let mut rows = vec![0; count + 64];
    let mut written = 0;

    with_vectors!(vectors => for (word, first_row) in bits.bit_chunks().iter_padded().zip((0..).step_by(64)) {
        vectors.write_places(word, first_row, rows[written..].first_chunk_mut().expect("there is room for a word's"));
        written += word.count_ones() as usize;
    });
    rows.truncate(count);
    rows
}

/// Orders row numbers by group, keeping each group's rows in order. Returns where each group starts, and the rows.
pub fn rows_by_group(groups: &[u32], group_count: usize) -> (Vec<u32>, Vec<u32>) {
    // A group's size is counted two places on, so that summing leaves its start one place on.
    let mut starts = vec![0u32; group_count + 2];
    for &group in groups {
        starts[group as usize + 2] += 1;
    }
    for group in 2..starts.len() {
        starts[group] += starts[group - 1];
    }

    // Filling a group moves that entry to the group's end, which is the start of the next.
    let mut rows = vec![0u32; groups.len()];
    for (row, &group) in groups.iter().enumerate() {
        let next = &mut starts[group as usize + 1];
        rows[*next as usize] = row as u32;
        *next += 1;
    }

    starts.pop();
    (starts, rows)
}
