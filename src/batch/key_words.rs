//! Keys in as few words as their values allow, for a hash table.
//!
//! A column takes one word for as long as all of its values fit in one, and otherwise the two words of a cell.

use super::key_cells::{self, Cell, INTEGER_MARK, NULL_CELL};
use super::{Column, Data, Slot, Strings, rows_where};

/// A string's word ends with its length, as its cell does.
const LENGTH_SHIFT: u32 = 56;
const WORD_STRING_BYTES: usize = 7;
const NULL_WORD: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    /// Ints and longs that are not null.
    Integer,
    /// Strings of up to seven bytes, and nulls.
    Text,
    Cell,
}

/// Where one column's words are among those of some rows.
pub struct Lane<'a> {
    pub words: &'a mut [u64],
    /// The number of words in a row.
    pub stride: usize,
    pub offset: usize,
}

impl Lane<'_> {
    /// The column's `N` words in each row.
    #[inline(always)]
    pub fn rows<const N: usize>(&mut self) -> impl Iterator<Item = &mut [u64; N]> {
        let offset = self.offset;
        assert!(offset + N <= self.stride);
        self.words
            .chunks_exact_mut(self.stride)
            .map(move |row| row[offset..].first_chunk_mut().expect("asserted above"))
    }

    #[inline(always)]
    pub fn row<const N: usize>(&mut self, row: usize) -> &mut [u64; N] {
        self.words[row * self.stride + self.offset..].first_chunk_mut().expect("the row has the column's words")
    }
}

impl Packing {
    /// The narrowest that is likely to do for a column of this kind.
    pub fn for_kind(data: &Data) -> Packing {
        match data {
            Data::Int(_) | Data::Long(_) => Packing::Integer,
            Data::Bytearray(_) | Data::Chararray(_) | Data::Null(_) => Packing::Text,
            _ => Packing::Cell,
        }
    }

    pub fn words(self) -> usize {
        if self == Packing::Cell { 2 } else { 1 }
    }

    /// Writes the column's words, and returns the rows whose values do not fit.
    ///
    /// `numbers_for` is as `key_cells::fill` takes it.
    pub fn fill(
        self,
        column: &Column,
        mut lane: Lane,
        numbers_for: impl FnMut(&[u8], &[Slot]) -> Vec<u64>,
    ) -> Vec<u32> {
        let null_rows = || column.nulls.iter().flat_map(|nulls| Vec::from_iter((!nulls.inner()).set_indices_u32()));

        match (self, &column.data) {
            (Packing::Cell, _) => {
                key_cells::fill(column, lane, numbers_for);
                Vec::new()
            }
            (Packing::Integer, Data::Int(values)) => {
                lane.rows().zip(values).for_each(|(out, &value)| *out = [i64::from(value) as u64]);
                null_rows().collect()
            }
            (Packing::Integer, Data::Long(values)) => {
                lane.rows().zip(values).for_each(|(out, &value)| *out = [value as u64]);
                null_rows().collect()
            }
            (Packing::Text, Data::Bytearray(strings) | Data::Chararray(strings)) => {
                let mut long_rows = fill_text(strings, &mut lane);
                null_rows().for_each(|row| *lane.row(row as usize) = [NULL_WORD]);
                long_rows.retain(|&row| !column.is_null(row as usize));
                long_rows
            }
            (Packing::Text, Data::Null(_)) => {
                lane.rows().for_each(|out| *out = [NULL_WORD]);
                Vec::new()
            }
            _ => self.fill_from_cells(column, lane),
        }
    }

    /// The slower way, for a column of another kind than the packing was chosen for.
    fn fill_from_cells(self, column: &Column, mut lane: Lane) -> Vec<u32> {
        // A value that needs a number fits in no word, so any number will do.
        let cells = key_cells::of(column, |_, slots| vec![0; slots.len()]);

        let mut misfits = Vec::new();
        for ((out, cell), row) in lane.rows().zip(cells).zip(0..) {
            match self.word_of(cell) {
                Some(word) => *out = [word],
                None => misfits.push(row),
            }
        }
        misfits
    }

    fn word_of(self, cell: Cell) -> Option<u64> {
        let [low, high] = cell;
        match self {
            Packing::Integer => (high == INTEGER_MARK).then_some(low),
            Packing::Text if cell == NULL_CELL => Some(NULL_WORD),
            Packing::Text => (high >> LENGTH_SHIFT <= WORD_STRING_BYTES as u64).then_some(low | high),
            Packing::Cell => None,
        }
    }

    /// The cell of the value that has this one word.
    pub fn cell_of(self, word: u64) -> Cell {
        let bytes = word & ((1 << LENGTH_SHIFT) - 1);
        match self {
            Packing::Text if word == NULL_WORD => NULL_CELL,
            Packing::Text => [bytes, word - bytes],
            Packing::Integer | Packing::Cell => [word, INTEGER_MARK],
        }
    }
}

/// Returns the rows that are too long.
fn fill_text(strings: &Strings, lane: &mut Lane) -> Vec<u32> {
    if key_cells::fill_short_strings::<1>(strings, lane) {
        return Vec::new();
    }
    rows_where(strings.slots(), |slot| slot.len() > WORD_STRING_BYTES)
}
