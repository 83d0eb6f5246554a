//! Strings as slots in one shared buffer, so that fields, substrings and tokens of the input are never copied.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_buffer::{Buffer, ScalarBuffer};

use super::column::gather;
use super::key_cells::{MASKS, SHORT_BYTES};

/// A string up to this long is copied at this fixed size.
pub const COPY_BYTES: usize = 32;
const LEN_BITS: u32 = 30;
const MAX_VALUE_BYTES: usize = (1 << LEN_BITS) - 1;

/// A start and a length in one word.
#[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Slot(u64);

impl Slot {
    #[inline(always)]
    pub fn new(start: usize, len: usize) -> Slot {
        debug_assert!(len <= MAX_VALUE_BYTES);
        Slot((start as u64) << LEN_BITS | len as u64)
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0 >> LEN_BITS) as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0 as usize & MAX_VALUE_BYTES
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    /// The slot of `part`, which must lie in `data`.
    #[inline(always)]
    pub fn within(data: &[u8], part: &[u8]) -> Slot {
        Slot::new(part.as_ptr() as usize - data.as_ptr() as usize, part.len())
    }

    /// The slots of strings that follow one another from `start`.
    pub(super) fn end_to_end(mut start: usize, lengths: &[u8]) -> Vec<Slot> {
        let slot = |&len: &u8| {
            let slot = Slot::new(start, len.into());
            start += usize::from(len);
            slot
        };
        lengths.iter().map(slot).collect()
    }

    pub(super) fn share(slots: Vec<Slot>) -> ScalarBuffer<u64> {
        bytemuck::cast_vec::<Slot, u64>(slots).into()
    }
}

#[derive(Clone)]
pub struct Strings {
    data: Buffer,
    slots: ScalarBuffer<u64>,
}

/// Appends `data[slot]`. A short string is copied at a fixed size and cut back, which beats a call to memcpy.
#[inline(always)]
pub fn append_bytes(data: &[u8], slot: Slot, out: &mut Vec<u8>) {
    let end = out.len() + slot.len();
    match data.get(slot.start()..).and_then(<[u8]>::first_chunk::<COPY_BYTES>) {
        Some(padded) if slot.len() <= COPY_BYTES => {
            out.extend_from_slice(padded);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&data[slot.range()]),
    }
}

/// As `append_bytes`, at `out[at..]`, which must have `COPY_BYTES` to spare.
#[inline(always)]
pub fn copy_bytes(data: &[u8], slot: Slot, out: &mut [u8], at: usize) {
    #[inline(never)]
    fn copy_exactly(bytes: &[u8], out: &mut [u8]) {
        out[..bytes.len()].copy_from_slice(bytes);
    }
    match data.get(slot.start()..slot.start() + COPY_BYTES) {
        Some(padded) if slot.len() <= COPY_BYTES => out[at..at + COPY_BYTES].copy_from_slice(padded),
        _ => copy_exactly(&data[slot.range()], &mut out[at..]),
    }
}

/// Orders two strings. Most differ in their first fifteen bytes, or end there, and need no call to memcmp.
#[inline(always)]
pub fn compare_bytes(left_data: &[u8], left: Slot, right_data: &[u8], right: Slot) -> Ordering {
    match (head(left_data, left), head(right_data, right)) {
        (Some(a), Some(b)) if left.len().min(right.len()) <= SHORT_BYTES || a >> 8 != b >> 8 => a.cmp(&b),
        _ => left_data[left.range()].cmp(&right_data[right.range()]),
    }
}

/// The first fifteen bytes and then the length, up to sixteen.
#[inline(always)]
pub fn head(data: &[u8], slot: Slot) -> Option<u128> {
    let bytes = u128::from_le_bytes(*data.get(slot.start()..slot.start() + 16)?.first_chunk()?);
    Some((bytes & MASKS[slot.len().min(SHORT_BYTES)]).swap_bytes() | slot.len().min(16) as u128)
}

impl Strings {
    pub fn new(data: Buffer, slots: Vec<Slot>) -> Strings {
        Strings { data, slots: Slot::share(slots) }
    }

    pub fn build(len: usize, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Strings {
        let mut builder = StringsBuilder::with_capacity(len, len * 16);
        for row in 0..len {
            write(row, &mut builder.data);
            builder.end_value();
        }
        builder.finish()
    }

    /// Other slots in the same bytes.
    pub fn with_slots(&self, slots: Vec<Slot>) -> Strings {
        Strings::new(self.data.clone(), slots)
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        bytemuck::cast_slice(&self.slots)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.data()[self.slots()[row].range()]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let data = self.data();
        self.slots().iter().map(move |slot| &data[slot.range()])
    }

    pub fn byte_count(&self) -> usize {
        self.slots().iter().map(|slot| slot.len()).sum()
    }

    pub fn take(&self, rows: &[u32]) -> Strings {
        Strings { data: self.data.clone(), slots: gather(&self.slots, rows).into() }
    }

    pub fn slice(&self, rows: Range<usize>) -> Strings {
        Strings { data: self.data.clone(), slots: self.slots.slice(rows.start, rows.len()) }
    }

    /// The same strings, in order in memory and holding on to no more of it than they need.
    pub fn compact(&self) -> Strings {
        let needed = self.byte_count();
        let is_tight = self.data.capacity() <= needed + needed / 8 + 64 && self.dense_extent().is_ok();
        if is_tight || self.data.capacity() <= needed / 2 { self.clone() } else { Strings::copy_of(&[self]) }
    }

    pub fn concat(parts: &[&Strings]) -> Strings {
        match parts.first() {
            Some(first) if parts.iter().all(|part| part.data.ptr_eq(&first.data)) => {
                first.with_slots(parts.iter().map(|part| part.slots()).collect::<Vec<_>>().concat())
            }
            _ => Strings::copy_of(parts),
        }
    }

    /// The bytes from the first string to the last, if they are in order and no other bytes lie between. If not, the
    /// bytes in all the strings.
    fn dense_extent(&self) -> Result<Range<usize>, usize> {
        let (slots, total) = (self.slots(), self.byte_count());
        let (Some(first), Some(last)) = (slots.first(), slots.last()) else { return Ok(0..0) };
        let is_in_order = || {
            slots.windows(2).fold(true, |is_in_order, pair| {
                is_in_order & (pair[0] == pair[1] || pair[0].range().end == pair[1].start())
            })
        };
        let extent = first.start()..last.range().end;
        if extent.len() <= total && is_in_order() { Ok(extent) } else { Err(total) }
    }

    /// Short strings that lie end to end need only their lengths, an eighth of the size of their slots.
    pub(super) fn short_lengths(&self) -> Option<Vec<u8>> {
        let slots = self.slots();
        let gap = |(slot, next): (&Slot, &Slot)| slot.range().end ^ next.start();
        let gaps = slots.iter().zip(slots.get(1..)?).map(gap).fold(0, |gaps, gap| gaps | gap);
        let is_short = slots.iter().fold(0, |lengths, slot| lengths | slot.len()) <= u8::MAX.into();
        (gaps == 0 && is_short).then(|| slots.iter().map(|slot| slot.len() as u8).collect())
    }

    pub(super) fn copy_of(parts: &[&Strings]) -> Strings {
        let (mut data, slots) = Strings::packed(parts);
        data.extend([0; COPY_BYTES]);
        Strings::new(Buffer::from_vec(data), slots)
    }

    /// The strings end to end in new bytes.
    pub fn packed(parts: &[&Strings]) -> (Vec<u8>, Vec<Slot>) {
        let extents: Vec<_> = parts.iter().map(|part| part.dense_extent()).collect();
        let bytes = extents.iter().map(|extent| extent.as_ref().map_or_else(|&total| total, Range::len)).sum::<usize>();
        let mut data = Vec::with_capacity(bytes + COPY_BYTES);
        let mut slots = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
        for (part, extent) in parts.iter().zip(extents) {
            let (source, base) = (part.data(), data.len());
            match extent {
                Ok(extent) => {
                    let moved = |slot: &Slot| Slot::new(slot.start() - extent.start + base, slot.len());
                    slots.extend(part.slots().iter().map(moved));
                    data.extend_from_slice(&source[extent]);
                }
                Err(total) => {
                    let (first, mut end) = (slots.len(), base);
                    slots.extend_from_slice(part.slots());
                    data.resize(base + total + COPY_BYTES, 0);
                    let out = &mut data[..];
                    for slot in &mut slots[first..] {
                        copy_bytes(source, *slot, out, end);
                        (*slot, end) = (Slot::new(end, slot.len()), end + slot.len());
                    }
                    data.truncate(end);
                }
            }
        }
        (data, slots)
    }
}

#[derive(Default)]
pub struct StringsBuilder {
    /// Append a value's bytes here, then call `end_value`.
    pub data: Vec<u8>,
    slots: Vec<Slot>,
    value_start: usize,
}

impl StringsBuilder {
    pub fn with_capacity(values: usize, bytes: usize) -> StringsBuilder {
        StringsBuilder {
            data: Vec::with_capacity(bytes + COPY_BYTES),
            slots: Vec::with_capacity(values),
            value_start: 0,
        }
    }

    #[inline]
    pub fn end_value(&mut self) {
        let len = self.data.len() - self.value_start;
        if len > MAX_VALUE_BYTES {
            super::limits::refuse_value();
        }
        self.slots.push(Slot::new(self.value_start, len));
        self.value_start = self.data.len();
    }

    pub fn finish(mut self) -> Strings {
        // Short strings are read at a fixed size where the buffer goes on for long enough.
        self.data.extend([0; COPY_BYTES]);
        Strings::new(Buffer::from_vec(self.data), self.slots)
    }
}
