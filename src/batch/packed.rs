//! Rows that wait, in less memory: integers as small offsets from a base, and a byte for each short string's slot.
//!
//! Fresh memory costs more time than packing does.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::{Batch, Column, Data, Primitive, Strings};

/// Where a string starts is kept for one row in this many.
const ROWS_PER_START: usize = 64;

pub struct Packed {
    /// With nulls in place of the columns in `narrow`.
    whole: Batch,
    /// For each column, its smaller form if it has one.
    narrow: Vec<Option<NarrowColumn>>,
}

struct NarrowColumn {
    values: Narrow,
    nulls: Option<NullBuffer>,
}

enum Narrow {
    Int(Offsets),
    Long(Offsets),
    Bytearray(ShortStrings),
    Chararray(ShortStrings),
    Tuple(Packed),
}

impl Packed {
    /// `rows` should be compact, since only strings that lie end to end are packed.
    pub fn new(rows: &Batch) -> Packed {
        let mut whole = rows.clone();
        let mut narrow = Vec::with_capacity(rows.columns().len());

        for column in whole.columns_mut() {
            let narrowed = Narrow::of(&column.data).map(|values| NarrowColumn { values, nulls: column.nulls.clone() });
            if narrowed.is_some() {
                *column = Column::null(rows.len());
            }
            narrow.push(narrowed);
        }
        Packed { whole, narrow }
    }

    pub fn memory_size(&self) -> usize {
        let narrow_bytes: usize = self.narrow.iter().flatten().map(|column| column.values.memory_size()).sum();
        self.whole.memory_size() + narrow_bytes
    }

    /// Unpacks some of the rows.
    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let mut slice = self.whole.slice(rows.clone());
        for (column, narrow) in slice.columns_mut().iter_mut().zip(&self.narrow) {
            let Some(NarrowColumn { values, nulls }) = narrow else { continue };
            let nulls = nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
            *column = Column::new(values.slice(rows.clone()), nulls);
        }
        slice
    }
}

impl Narrow {
    fn of(data: &Data) -> Option<Narrow> {
        match data {
            Data::Int(values) => Offsets::of(values).map(Narrow::Int),
            Data::Long(values) => Offsets::of(values).map(Narrow::Long),
            Data::Bytearray(strings) => ShortStrings::of(strings).map(Narrow::Bytearray),
            Data::Chararray(strings) => ShortStrings::of(strings).map(Narrow::Chararray),
            Data::Tuple(fields) => Some(Narrow::Tuple(Packed::new(fields))),
            _ => None,
        }
    }

    fn memory_size(&self) -> usize {
        match self {
            Narrow::Int(offsets) | Narrow::Long(offsets) => match &offsets.width {
                Width::Two(offsets) => size_of_val(&offsets[..]),
                Width::Four(offsets) => size_of_val(&offsets[..]),
            },
            Narrow::Bytearray(strings) | Narrow::Chararray(strings) => {
                strings.bytes.data().len() + strings.lengths.len() + size_of_val(&strings.starts[..])
            }
            Narrow::Tuple(fields) => fields.memory_size(),
        }
    }

    fn slice(&self, rows: Range<usize>) -> Data {
        match self {
            Narrow::Int(offsets) => offsets.slice(rows, |value| value as i32),
            Narrow::Long(offsets) => offsets.slice(rows, |value| value),
            Narrow::Bytearray(strings) => Data::Bytearray(strings.slice(rows)),
            Narrow::Chararray(strings) => Data::Chararray(strings.slice(rows)),
            Narrow::Tuple(fields) => Data::Tuple(fields.slice(rows)),
        }
    }
}

/// Integers as their distances above a base, in two bytes or four.
struct Offsets {
    base: i64,
    width: Width,
}

enum Width {
    Two(Vec<u16>),
    Four(Vec<u32>),
}

impl Offsets {
    /// `None` if the offsets would be no smaller than the values.
    fn of<T: Copy + Into<i64>>(values: &[T]) -> Option<Offsets> {
        let first: i64 = (*values.first()?).into();
        let bits_from = |base: i64| values.iter().fold(0, |bits, &value| bits | value.into().wrapping_sub(base) as u64);

        // Offsets from zero, or else around the first value, need no search for the least.
        let mut base = 0;
        let mut bits = bits_from(base);
        if bits > u32::MAX.into() {
            base = first.wrapping_sub(1 << 31);
            bits = bits_from(base);
        }

        let offsets = values.iter().map(|&value| value.into().wrapping_sub(base));
        let width = if bits <= u16::MAX.into() {
            Width::Two(offsets.map(|offset| offset as u16).collect())
        } else if bits <= u32::MAX.into() && size_of::<T>() > size_of::<u32>() {
            Width::Four(offsets.map(|offset| offset as u32).collect())
        } else {
            return None;
        };
        Some(Offsets { base, width })
    }

    fn slice<T: Primitive>(&self, rows: Range<usize>, convert: impl Fn(i64) -> T) -> Data {
        let value = |offset: i64| convert(self.base.wrapping_add(offset));
        let values: Vec<T> = match &self.width {
            Width::Two(offsets) => offsets[rows].iter().map(|&offset| value(offset.into())).collect(),
            Width::Four(offsets) => offsets[rows].iter().map(|&offset| value(offset.into())).collect(),
        };
        T::wrap(values.into())
    }
}

/// Strings of under 256 bytes that lie end to end.
struct ShortStrings {
    /// With no slots.
    bytes: Strings,
    lengths: Vec<u8>,
    /// Where the first string of each `ROWS_PER_START` starts.
    starts: Vec<usize>,
}

impl ShortStrings {
    fn of(strings: &Strings) -> Option<ShortStrings> {
        Some(ShortStrings {
            lengths: strings.short_lengths()?,
            starts: strings.slots().iter().step_by(ROWS_PER_START).map(|slot| slot.start()).collect(),
            bytes: strings.with_slots(Vec::new()),
        })
    }

    fn slice(&self, rows: Range<usize>) -> Strings {
        let block = rows.start / ROWS_PER_START;
        let lengths_before = &self.lengths[block * ROWS_PER_START..rows.start];
        let skipped: usize = lengths_before.iter().map(|&len| usize::from(len)).sum();

        let start = self.starts.get(block).map_or(0, |start| start + skipped);
        self.bytes.with_lengths(start, &self.lengths[rows])
    }
}
