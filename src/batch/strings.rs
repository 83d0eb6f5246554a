//! Strings as slots in one shared buffer, so that fields, substrings and tokens of the input are never copied.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_buffer::{Buffer, ScalarBuffer};

use super::column::gather;
use super::key_cells::{MASKS, SHORT_BYTES};

/// A string up to this long is copied at this fixed size.
pub const COPY_BYTES: usize = 32;
/// A guess at a string's length, for the first size of a buffer.
const USUAL_BYTES: usize = 16;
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
    /// Each string is known to start where the one before it ends, so the slots need not be looked through.
    is_end_to_end: bool,
}

/// How strings lie in their buffer.
enum Layout {
    /// In order, in this range, with no other bytes between them.
    Dense(Range<usize>),
    /// Anywhere. They have this many bytes in all.
    Scattered(usize),
}

impl Layout {
    fn bytes_to_copy(&self) -> usize {
        match self {
            Layout::Dense(extent) => extent.len(),
            Layout::Scattered(total) => *total,
        }
    }
}

/// Eight bytes, with the first in the lowest place.
#[inline(always)]
pub fn word_at(data: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*data.get(at..at + 8)?.first_chunk()?))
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
    order_against(right_data, right)(left_data, left)
}

/// A function that orders any string against this one, which it reads only once.
#[inline(always)]
pub fn order_against(right_data: &[u8], right: Slot) -> impl Fn(&[u8], Slot) -> Ordering {
    let right_head = head(right_data, right);

    #[inline(always)]
    move |left_data: &[u8], left: Slot| match (head(left_data, left), right_head) {
        (Some(a), Some(b)) if left.len().min(right.len()) <= SHORT_BYTES || a >> 8 != b >> 8 => a.cmp(&b),
        _ => left_data[left.range()].cmp(&right_data[right.range()]),
    }
}

/// The first fifteen bytes and then the length, up to sixteen, as a number that orders as the string does.
///
/// `None` if the buffer ends too soon for one read.
#[inline(always)]
pub fn head(data: &[u8], slot: Slot) -> Option<u128> {
    let padded = u128::from_le_bytes(*data.get(slot.start()..slot.start() + 16)?.first_chunk()?);
    let bytes = padded & MASKS[slot.len().min(SHORT_BYTES)];
    Some(bytes.swap_bytes() | slot.len().min(SHORT_BYTES + 1) as u128)
}

impl Strings {
    pub fn new(data: Buffer, slots: Vec<Slot>) -> Strings {
        Strings { data, slots: Slot::share(slots), is_end_to_end: false }
    }

    /// Each slot must start where the one before it ends.
    pub(super) fn end_to_end(data: Vec<u8>, slots: Vec<Slot>) -> Strings {
        Strings { is_end_to_end: true, ..Strings::new(Buffer::from_vec(data), slots) }
    }

    /// Strings of these lengths that follow one another from `start`, in the same bytes.
    pub(super) fn with_lengths(&self, start: usize, lengths: &[u8]) -> Strings {
        Strings { is_end_to_end: true, ..self.with_slots(Slot::end_to_end(start, lengths)) }
    }

    /// `write` appends each row's bytes in turn.
    pub fn build(len: usize, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Strings {
        let mut builder = StringsBuilder::with_capacity(len, len * USUAL_BYTES);
        for row in 0..len {
            write(row, &mut builder.data);
            builder.end_value();
        }
        builder.finish()
    }

    /// The slot that every row has, as the rows of a constant do.
    pub fn only_slot(&self) -> Option<Slot> {
        let (&first, others) = self.slots().split_first()?;
        // The last slot rules out most columns at once. The loop has no early exit, so that it can be vectorized.
        let is_only = others.last() == Some(&first) && others.iter().fold(true, |all, &slot| all & (slot == first));
        is_only.then_some(first)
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
        if self.is_end_to_end { self.extent().len() } else { self.slots().iter().map(|slot| slot.len()).sum() }
    }

    /// From the first string's start to the last one's end.
    fn extent(&self) -> Range<usize> {
        let slots = self.slots();
        slots.first().zip(slots.last()).map_or(0..0, |(first, last)| first.start()..last.range().end)
    }

    pub fn take(&self, rows: &[u32]) -> Strings {
        Strings { data: self.data.clone(), slots: gather(&self.slots, rows).into(), is_end_to_end: false }
    }

    pub fn slice(&self, rows: Range<usize>) -> Strings {
        Strings { data: self.data.clone(), slots: self.slots.slice(rows.start, rows.len()), ..*self }
    }

    /// The same strings, in order in memory and holding on to no more of it than they need.
    pub fn compact(&self) -> Strings {
        let layout = self.layout();
        let needed = if let Layout::Scattered(total) = layout { total } else { self.byte_count() };
        let held = self.data.capacity();

        // Up to an eighth of waste, besides the padding, is not worth a copy.
        let is_tight = held <= needed + needed / 8 + 2 * COPY_BYTES && matches!(layout, Layout::Dense(_));
        // Where many rows share a few strings, a copy would be larger than the buffer.
        let is_shared = held <= needed / 2;

        if is_tight || is_shared { self.clone() } else { Strings::copy_by(&[self], vec![layout]) }
    }

    /// Copies no bytes if all the parts have one buffer.
    pub fn concat(parts: &[&Strings]) -> Strings {
        if let Some(first) = parts.first()
            && parts.iter().all(|part| part.data.ptr_eq(&first.data))
        {
            let slots: Vec<&[Slot]> = parts.iter().map(|part| part.slots()).collect();
            return first.with_slots(slots.concat());
        }
        Strings::copy_of(parts)
    }

    /// A slot that repeats the one before it does not count as out of order.
    fn layout(&self) -> Layout {
        let follows = |pair: &[Slot]| pair[0] == pair[1] || pair[0].range().end == pair[1].start();
        if self.is_end_to_end || self.slots().windows(2).all(follows) {
            Layout::Dense(self.extent())
        } else {
            Layout::Scattered(self.byte_count())
        }
    }

    /// Short strings that lie end to end need only their lengths, an eighth of the size of their slots.
    pub(super) fn short_lengths(&self) -> Option<Vec<u8>> {
        let slots = self.slots();

        // Bits are gathered from all the slots, since loops without a branch are compiled to vector instructions.
        let gap = |(slot, next): (&Slot, &Slot)| slot.range().end ^ next.start();
        let next_slots = slots.get(1..)?;
        let has_gaps =
            !self.is_end_to_end && slots.iter().zip(next_slots).map(gap).fold(0, |bits, gap| bits | gap) != 0;
        let length_bits = slots.iter().fold(0, |bits, slot| bits | slot.len());
        if has_gaps || length_bits > u8::MAX.into() {
            return None;
        }

        Some(slots.iter().map(|slot| slot.len() as u8).collect())
    }

    pub(super) fn copy_of(parts: &[&Strings]) -> Strings {
        Strings::copy_by(parts, parts.iter().map(|part| part.layout()).collect())
    }

    /// The strings in order, in new bytes.
    fn copy_by(parts: &[&Strings], layouts: Vec<Layout>) -> Strings {
        // A dense part keeps the slots that it repeats.
        let has_no_repeats =
            |(part, layout): (&&Strings, &Layout)| part.is_end_to_end || matches!(layout, Layout::Scattered(_));
        let is_end_to_end = parts.iter().zip(&layouts).all(has_no_repeats);

        let (mut data, slots) = Strings::packed_by(parts, layouts);
        data.extend([0; COPY_BYTES]);
        Strings { is_end_to_end, ..Strings::new(Buffer::from_vec(data), slots) }
    }

    /// The strings end to end in new bytes.
    pub fn packed(parts: &[&Strings]) -> (Vec<u8>, Vec<Slot>) {
        Strings::packed_by(parts, parts.iter().map(|part| part.layout()).collect())
    }

    fn packed_by(parts: &[&Strings], layouts: Vec<Layout>) -> (Vec<u8>, Vec<Slot>) {
        let bytes: usize = layouts.iter().map(Layout::bytes_to_copy).sum();
        let mut data = Vec::with_capacity(bytes + COPY_BYTES);
        let mut slots = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());

        for (part, layout) in parts.iter().zip(layouts) {
            match layout {
                Layout::Dense(extent) => part.append_dense(extent, &mut data, &mut slots),
                Layout::Scattered(total) => part.append_scattered(total, &mut data, &mut slots),
            }
        }
        (data, slots)
    }

    fn append_dense(&self, extent: Range<usize>, data: &mut Vec<u8>, slots: &mut Vec<Slot>) {
        let base = data.len();
        let moved = |slot: &Slot| Slot::new(slot.start() - extent.start + base, slot.len());
        slots.extend(self.slots().iter().map(moved));
        data.extend_from_slice(&self.data()[extent]);
    }

    fn append_scattered(&self, total: usize, data: &mut Vec<u8>, slots: &mut Vec<Slot>) {
        let first = slots.len();
        slots.extend_from_slice(self.slots());

        let mut end = data.len();
        data.resize(end + total + COPY_BYTES, 0);

        let source = self.data();
        let out = &mut data[..];
        for slot in &mut slots[first..] {
            copy_bytes(source, *slot, out, end);
            *slot = Slot::new(end, slot.len());
            end += slot.len();
        }
        data.truncate(end);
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
        Strings::end_to_end(self.data, self.slots)
    }
}
