//! Rows that wait, in less memory: integers as small offsets from a base, and a byte for each short string's slot.
//!
//! Fresh memory costs more time than packing does.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::{Batch, Column, Data, Primitive, Slot, Strings};

/// Where a string starts is kept for one row in this many.
const ROWS_PER_START: usize = 64;

pub struct Packed {
    /// With nulls in place of the columns in `narrow`.
    whole: Batch,
    narrow: Vec<Option<(Narrow, Option<NullBuffer>)>>,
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
        let narrow: Vec<_> =
            rows.columns().iter().map(|column| Some((Narrow::of(&column.data)?, column.nulls.clone()))).collect();
        let kept = |(column, narrow): (&Column, &Option<_>)| match narrow {
            Some(_) => Column::null(rows.len()),
            None => column.clone(),
        };
        Packed { whole: rows.with_columns(rows.columns().iter().zip(&narrow).map(kept).collect()), narrow }
    }

    pub fn memory_size(&self) -> usize {
        self.whole.memory_size() + self.narrow.iter().flatten().map(|(narrow, _)| narrow.memory_size()).sum::<usize>()
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let mut slice = self.whole.slice(rows.clone());
        for (column, narrow) in slice.columns_mut().iter_mut().zip(&self.narrow) {
            let Some((narrow, nulls)) = narrow else { continue };
            let nulls = nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
            *column = Column::new(narrow.slice(rows.clone()), nulls);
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

struct Offsets {
    base: i64,
    width: Width,
}

enum Width {
    Two(Vec<u16>),
    Four(Vec<u32>),
}

impl Offsets {
    fn of<T: Copy + Into<i64>>(values: &[T]) -> Option<Offsets> {
        // Offsets from zero, or else around the first value, need no search for the least.
        let bits_from = |base: i64| values.iter().fold(0, |bits, &value| bits | value.into().wrapping_sub(base) as u64);
        let around_first = (*values.first()?).into().wrapping_sub(1 << 31);
        let (base, bits) =
            [0, around_first].into_iter().map(|base| (base, bits_from(base))).find(|&(_, bits)| bits >> 32 == 0)?;
        let offsets = values.iter().map(|&value| value.into().wrapping_sub(base));
        let width = match bits >> 16 {
            0 => Width::Two(offsets.map(|offset| offset as u16).collect()),
            _ if size_of::<T>() > 4 => Width::Four(offsets.map(|offset| offset as u32).collect()),
            _ => return None,
        };
        Some(Offsets { base, width })
    }

    fn slice<T: Primitive>(&self, rows: Range<usize>, convert: impl Fn(i64) -> T) -> Data {
        let value = |offset: i64| convert(self.base.wrapping_add(offset));
        T::wrap(match &self.width {
            Width::Two(offsets) => offsets[rows].iter().map(|&offset| value(offset.into())).collect::<Vec<T>>().into(),
            Width::Four(offsets) => offsets[rows].iter().map(|&offset| value(offset.into())).collect::<Vec<T>>().into(),
        })
    }
}

struct ShortStrings {
    /// With no slots.
    bytes: Strings,
    lengths: Vec<u8>,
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
        let known = rows.start / ROWS_PER_START;
        let skipped: usize = self.lengths[known * ROWS_PER_START..rows.start].iter().map(|&len| usize::from(len)).sum();
        let start = self.starts.get(known).map_or(0, |start| start + skipped);
        self.bytes.with_slots(Slot::end_to_end(start, &self.lengths[rows]))
    }
}
