//! Finds every field and line end in a chunk, 64 bytes at a time.

use std::ops::Range;

use crate::batch::Slot;

#[derive(Default)]
pub struct Separators {
    /// Where each separator starts, after one that stands before the chunk. Only a first part is in use.
    marks: Vec<u32>,
    /// For each line, the mark before its first field; and one more for the end.
    lines: Vec<u32>,
    line_count: usize,
    field_gap: u32,
    line_gap: u32,
}

impl Separators {
    /// `text` must end with `line_end`.
    pub fn find(&mut self, text: &[u8], field_end: &[u8], line_end: &[u8]) {
        (self.field_gap, self.line_gap) = (field_end.len() as u32, line_end.len() as u32);
        self.marks.resize(self.marks.len().max(1), 0);
        self.lines.resize(self.lines.len().max(1), 0);
        self.marks[0] = self.line_gap.wrapping_neg();
        let (&[field_end], &[line_end]) = (field_end, line_end) else {
            return self.find_long(text, field_end, line_end);
        };
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { self.find_with_avx2(text, field_end, line_end) };
        }
        self.find_bytes(text, field_end, line_end, portable_mask);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn find_with_avx2(&mut self, text: &[u8], field_end: u8, line_end: u8) {
        use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_set1_epi8};
        self.find_bytes(text, field_end, line_end, |block, byte| {
            let [low, high]: [__m256i; 2] = bytemuck::cast(*block);
            let mask =
                |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8))) as u32);
            mask(low) | mask(high) << 32
        });
    }

    #[inline(always)]
    fn find_bytes(&mut self, text: &[u8], field_end: u8, line_end: u8, mask: impl Fn(&[u8; 64], u8) -> u64) {
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let (mut marks, mut lines) = (1, 1);
        for index in 0..=blocks.len() {
            let (block, in_text) = blocks.get(index).map_or((&last, (1 << rest.len()) - 1), |block| (block, u64::MAX));
            let line_ends = mask(block, line_end) & in_text;
            let all = mask(block, field_end) & in_text | line_ends;
            let mark_number = |bits: u64| marks as u32 + (all & !bits & bits.wrapping_sub(1)).count_ones();
            lines += write_bits::<2>(&mut self.lines, lines, line_ends, mark_number);
            marks += write_bits::<8>(&mut self.marks, marks, all, |bits| index as u32 * 64 + bits.trailing_zeros());
        }
        self.line_count = lines - 1;
    }

    fn find_long(&mut self, text: &[u8], field_end: &[u8], line_end: &[u8]) {
        self.marks.truncate(1);
        self.lines.truncate(1);
        let (mut start, fields) = (0, memchr::memmem::Finder::new(field_end));
        for end in memchr::memmem::find_iter(text, line_end) {
            self.marks.extend(fields.find_iter(&text[start..end]).map(|at| (start + at) as u32).chain([end as u32]));
            self.lines.push(self.marks.len() as u32 - 1);
            start = end + line_end.len();
        }
        self.line_count = self.lines.len() - 1;
    }

    pub fn line_count(&self) -> usize {
        self.line_count
    }

    /// The number of fields in each of these lines.
    pub fn widths(&self, lines: Range<usize>) -> impl ExactSizeIterator<Item = u32> + Clone {
        self.lines[lines.start..=lines.end].windows(2).map(|line| line[1] - line[0])
    }

    /// Field `index` of each of these lines; empty where a line has none.
    pub fn field(&self, lines: Range<usize>, index: usize) -> Vec<Slot> {
        let gap = if index == 0 { self.line_gap } else { self.field_gap };
        let slot = |line: &[u32]| {
            let before = line[0] as usize + index;
            if before >= line[1] as usize {
                return Slot::default();
            }
            let (end, start) = (self.marks[before + 1], self.marks[before].wrapping_add(gap));
            Slot::new(start as usize, (end - start) as usize)
        };
        self.lines[lines.start..=lines.end].windows(2).map(slot).collect()
    }
}

/// Writes `number` of each set bit at `out[at..]`, and returns how many there are. It writes `STEP` at a time, past
/// the last if need be, so that the usual block takes no branch that depends on its contents.
#[inline(always)]
fn write_bits<const STEP: usize>(out: &mut Vec<u32>, at: usize, mut bits: u64, number: impl Fn(u64) -> u32) -> usize {
    if out.len() < at + 64 {
        out.resize(at * 2 + 64, 0);
    }
    let count = bits.count_ones() as usize;
    for step in out[at..at + 64].as_chunks_mut::<STEP>().0 {
        for slot in step {
            *slot = number(bits);
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

/// Compares eight bytes at a time in ordinary registers.
fn portable_mask(block: &[u8; 64], byte: u8) -> u64 {
    const LOW_BITS: u64 = 0x7F7F_7F7F_7F7F_7F7F;
    block.as_chunks::<8>().0.iter().rev().fold(0, |mask, word| {
        let different = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
        let equal = !(((different & LOW_BITS) + LOW_BITS) | different | LOW_BITS);
        mask << 8 | (equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_searching_finds_what_split_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut text: Vec<u8> = (0..random.usize(..400)).map(|_| b"ab\t\t\n\x89\0"[random.usize(..7)]).collect();
            text.push(b'\n');
            let lines: Vec<Vec<&[u8]>> = text[..text.len() - 1]
                .split(|&byte| byte == b'\n')
                .map(|line| line.split(|&byte| byte == b'\t').collect())
                .collect();
            let mut found = Separators::default();
            for way in 0..3 {
                match way {
                    0 => found.find(&text, b"\t", b"\n"),
                    1 => found.find_bytes(&text, b'\t', b'\n', portable_mask),
                    _ => found.find_long(&text, b"\t", b"\n"),
                }
                assert!(found.widths(0..found.line_count()).eq(lines.iter().map(|line| line.len() as u32)));
                for index in 0..4 {
                    let fields = found.field(0..lines.len(), index).into_iter().map(|slot| &text[slot.range()]);
                    assert!(fields.eq(lines.iter().map(|line| line.get(index).copied().unwrap_or_default())));
                }
            }
        }
    }
}
