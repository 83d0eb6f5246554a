//! Marks every field and line end in a chunk with a bit, 64 bytes at a time. Only the fields that a job reads are
//! then found, by counting bits from the start of each line. A processor that can list a block's bits at once does that
//! instead.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::quotes::Quotes;
use crate::batch::Slot;
use crate::vectors::{Portable, Vectors, padded_blocks, with_vectors};

/// The bits that one read at any byte is sure to give.
const WINDOW_BITS: usize = 56;
/// Room for line ends is made for this many blocks at a time, as if each of their bytes were one.
const BLOCKS_AT_A_TIME: usize = 64;
/// Of lines with more fields than this, a job seldom reads enough to pay for listing them all.
const MAX_GRID_WIDTH: usize = 32;

/// Where a chunk's fields and lines end. Its buffers are used again for the next chunk.
#[derive(Default)]
pub struct Separators {
    /// A bit where each separator starts. All are set past the text, so that every search ends.
    marks: Vec<[u8; 8]>,
    /// Where each line ends, after an end that stands before the chunk. Only a first part is in use.
    ends: Vec<u32>,
    line_count: usize,
    /// The length of what separates two fields.
    field_gap: u32,
    /// The length of what separates two lines.
    line_gap: u32,
}

/// A line of the chunk that has not the usual number of fields.
#[derive(Clone, Copy)]
pub struct OddLine {
    pub line: usize,
    pub width: usize,
}

/// Goes through the fields of some lines, from left to right.
pub struct Fields<'a> {
    separators: &'a Separators,
    ends: &'a [u32],
    grid: Option<Grid>,
    /// Without a grid, where field number `next` starts in each line. It is past the end of a line that lacks it.
    starts: Vec<u32>,
    next: usize,
}

/// The place of every separator in some lines that all have one width, after that of the end before them.
struct Grid {
    places: Vec<u32>,
    width: usize,
}

impl Separators {
    /// `text` must end with `line_end`.
    pub fn find(&mut self, text: &[u8], field_end: &[u8], line_end: &[u8]) {
        self.start(text, field_end.len(), line_end.len());
        match (field_end, line_end) {
            (&[field_end], &[line_end]) => {
                with_vectors!(vectors => self.find_bytes(text, field_end, line_end, vectors))
            }
            _ => self.find_long(text, field_end, line_end),
        }
        self.finish(text);
    }

    /// As `find`, but for the separators between quotes. They are right only if the result is regular.
    pub fn find_outside_quotes(&mut self, text: &[u8], field_end: u8) -> Quotes {
        let mut quotes = Quotes::new();
        let mut quoted_line_ends = 0;

        self.start(text, 1, 1);
        with_vectors!(vectors => self.find_marked(text, other_than(b'\n'), #[inline(always)] |block| {
            let field_ends = vectors.mask(block, field_end);
            let line_ends = vectors.mask(block, b'\n');
            let outside = !quotes.step(block, field_ends | line_ends, vectors);
            quoted_line_ends |= line_ends & !outside;
            (field_ends & outside, line_ends & outside)
        }));
        self.finish(text);

        quotes.spans_lines = quoted_line_ends != 0;
        quotes
    }

    fn start(&mut self, text: &[u8], field_gap: usize, line_gap: usize) {
        self.field_gap = field_gap as u32;
        self.line_gap = line_gap as u32;

        // One word is for the last, partial block, and two more let a window start past the text.
        self.marks.resize(text.len() / 64 + 3, [0; 8]);

        // The end before the chunk is placed so that the first line starts at 0.
        self.ends.resize(self.ends.len().max(1), 0);
        self.ends[0] = self.line_gap.wrapping_neg();
    }

    fn finish(&mut self, text: &[u8]) {
        self.marks.as_flattened_mut()[text.len().div_ceil(8)..].fill(u8::MAX);
    }

    #[inline(always)]
    fn find_bytes(&mut self, text: &[u8], field_end: u8, line_end: u8, vectors: impl Vectors) {
        self.find_marked(
            text,
            other_than(line_end),
            #[inline(always)]
            |block| (vectors.mask(block, field_end), vectors.mask(block, line_end)),
        );
    }

    /// `masks` gives a block's field ends and line ends. The last block is filled up with `padding`.
    #[inline(always)]
    fn find_marked(&mut self, text: &[u8], padding: u8, mut masks: impl FnMut(&[u8; 64]) -> (u64, u64)) {
        let (blocks, last) = padded_blocks(text, padding);
        let mut first_block = 0;
        let mut end_count = 1;

        for blocks in blocks.chunks(BLOCKS_AT_A_TIME).chain([std::slice::from_ref(&last)]) {
            let room = end_count + blocks.len() * 64 + 2;
            self.ends.resize(self.ends.len().max(room), 0);
            let ends = &mut self.ends[..];

            let block_starts = (first_block as u32 * 64..).step_by(64);
            for ((block, marks), block_start) in blocks.iter().zip(&mut self.marks[first_block..]).zip(block_starts) {
                let (field_ends, line_ends) = masks(block);
                *marks = (field_ends | line_ends).to_le_bytes();

                // A block has few line ends, and those are written sooner one by one.
                let at = end_count;
                end_count += line_ends.count_ones() as usize;
                write_places(line_ends, block_start, ends, at, Portable);
            }
            first_block += blocks.len();
        }
        self.line_count = end_count - 1;
    }

    /// For separators of several bytes.
    fn find_long(&mut self, text: &[u8], field_end: &[u8], line_end: &[u8]) {
        self.marks.fill([0; 8]);
        self.ends.truncate(1);
        let marks = self.marks.as_flattened_mut();
        let field_finder = memchr::memmem::Finder::new(field_end);

        let mut start = 0;
        for end in memchr::memmem::find_iter(text, line_end) {
            let separators = field_finder.find_iter(&text[start..end]).map(|at| start + at).chain([end]);
            separators.for_each(|at| marks[at / 8] |= 1 << (at % 8));

            self.ends.push(end as u32);
            start = end + line_end.len();
        }
        self.line_count = self.ends.len() - 1;
    }

    pub fn line_count(&self) -> usize {
        self.line_count
    }

    /// The bytes of each of these lines.
    pub fn lines(&self, lines: Range<usize>) -> impl ExactSizeIterator<Item = Slot> + Clone {
        self.ends[lines.start..=lines.end].windows(2).map(|ends| {
            let start = ends[0].wrapping_add(self.line_gap);
            Slot::new(start as usize, (ends[1] - start) as usize)
        })
    }

    /// The number of fields in each of these lines.
    pub fn widths(&self, lines: Range<usize>) -> impl ExactSizeIterator<Item = u32> + Clone {
        self.lines(lines).map(|line| {
            let marks_at = |at: usize| {
                let len = (line.range().end - at).min(WINDOW_BITS);
                (window(self.marks.as_flattened(), at) & ((1 << len) - 1)).count_ones()
            };
            1 + line.range().step_by(WINDOW_BITS).map(marks_at).sum::<u32>()
        })
    }

    /// The number of fields in all of these lines together. It costs much less than their `widths` do.
    pub fn field_count(&self, lines: Range<usize>) -> usize {
        with_vectors!(_vectors => self.count_marks(lines))
    }

    /// Those of these lines that do not have `width` fields.
    pub fn other_widths(&self, lines: Range<usize>, width: usize) -> Vec<OddLine> {
        let mut odd = Vec::new();
        if lines.is_empty() || with_vectors!(_vectors => self.all_have_width(lines.clone(), width)) {
            return odd;
        }
        with_vectors!(_vectors => for line in lines {
            let own = self.count_marks(line..line + 1);
            if own != width {
                odd.push(OddLine { line, width: own });
            }
        });
        odd
    }

    /// The marks up to each line's end then grow by `width` a line, which is told without a branch for any.
    #[inline(always)]
    fn all_have_width(&self, lines: Range<usize>, width: usize) -> bool {
        let ends = &self.ends[lines.start + 1..=lines.end];
        let first_word = ends[0] as usize / 64;
        let words = &self.marks[first_word..=ends[ends.len() - 1] as usize / 64];

        let mut marks_before = vec![0; words.len()];
        let mut count = 0;
        for (before, word) in marks_before.iter_mut().zip(words) {
            *before = count;
            count += u64::from_le_bytes(*word).count_ones();
        }
        let rank = |end: u32| {
            let at = end as usize / 64 - first_word;
            marks_before[at] + (u64::from_le_bytes(words[at]) << (63 - end % 64)).count_ones()
        };

        let mut expected = rank(ends[0]);
        let mut differences = 0;
        for &end in ends {
            differences |= rank(end) ^ expected;
            expected = expected.wrapping_add(width as u32);
        }
        differences == 0 && self.count_marks(lines.start..lines.start + 1) == width
    }

    /// There must be at least one line.
    #[inline(always)]
    fn count_marks(&self, lines: Range<usize>) -> usize {
        let first = self.ends[lines.start].wrapping_add(self.line_gap) as usize;
        let last = self.ends[lines.end] as usize;
        let word = |at: usize| u64::from_le_bytes(self.marks[at / 64]);

        let mut count = 0;
        for marks in &self.marks[first / 64..=last / 64] {
            count += u64::from_le_bytes(*marks).count_ones();
        }

        let before = word(first) & ((1 << (first % 64)) - 1);
        let after = word(last) >> (last % 64) >> 1;
        (count - before.count_ones() - after.count_ones()) as usize
    }

    pub fn fields(&self, lines: Range<usize>) -> Fields<'_> {
        let grid = with_vectors!(vectors => self.grid(lines.clone(), vectors));
        self.fields_by(lines, grid)
    }

    fn fields_by(&self, lines: Range<usize>, grid: Option<Grid>) -> Fields<'_> {
        let ends = &self.ends[lines.start + 1..=lines.end];
        let starts =
            if grid.is_some() { Vec::new() } else { self.lines(lines).map(|line| line.start() as u32).collect() };
        Fields { separators: self, ends, grid, starts, next: 0 }
    }

    /// `None` if the lines differ in width, or if it is quicker to find only the fields that are read.
    #[inline(always)]
    fn grid(&self, lines: Range<usize>, vectors: impl Vectors) -> Option<Grid> {
        if !vectors.lists_places_at_once() || lines.is_empty() || self.field_gap != self.line_gap {
            return None;
        }
        let first = self.ends[lines.start].wrapping_add(self.line_gap) as usize;
        let last = self.ends[lines.end] as usize;
        let width = self.count_marks(lines.start..lines.start + 1);
        if width > MAX_GRID_WIDTH || self.count_marks(lines.clone()) != width * lines.len() {
            return None;
        }

        // There is room for the marks past the last line in its block, and for what is written past those.
        let mut places = vec![0; 1 + width * lines.len() + 64];
        places[0] = self.ends[lines.start];
        let mut count = 1;
        let mut wanted = u64::MAX << (first % 64);
        for (marks, block) in self.marks[first / 64..=last / 64].iter().zip(first as u32 / 64..) {
            let marks = u64::from_le_bytes(*marks) & wanted;
            write_places(marks, block * 64, &mut places, count, vectors);
            count += marks.count_ones() as usize;
            wanted = u64::MAX;
        }
        places.truncate(1 + width * lines.len());

        let last_places = places[1..].chunks_exact(width).map(|line| line[width - 1]);
        let differences =
            last_places.zip(&self.ends[lines.start + 1..]).fold(0, |bits, (place, end)| bits | (place ^ end));
        (differences == 0).then_some(Grid { places, width })
    }
}

/// Which of these fields are not empty, unless all are.
pub fn filled(slots: &[Slot]) -> Option<NullBuffer> {
    // Only a length of 0 gives a negative number. A test without a branch is compiled to vector instructions.
    let has_empty = slots.iter().fold(0, |signs, slot| signs | (slot.len() as i64 - 1)) < 0;
    has_empty.then(|| NullBuffer::new(BooleanBuffer::collect_bool(slots.len(), |row| !slots[row].is_empty())))
}

/// A byte to pad a block with, which must not be taken for `line_end`.
fn other_than(line_end: u8) -> u8 {
    line_end ^ 1
}

/// Writes the place of each set bit, counted from `base`, into `places` from `at` on. It must have room for 64.
#[inline(always)]
fn write_places(bits: u64, base: u32, places: &mut [u32], at: usize, vectors: impl Vectors) {
    vectors.write_places(bits, base, places[at..].first_chunk_mut().expect("the caller has made room"));
}

/// The marks from `at` on, of which at least `WINDOW_BITS` are there.
#[inline(always)]
fn window(marks: &[u8], at: usize) -> u64 {
    let bytes = marks.get(at / 8..at / 8 + 8).and_then(<[u8]>::first_chunk);
    bytes.map_or(u64::MAX, |word| u64::from_le_bytes(*word)) >> (at % 8)
}

/// The separator that has `rank` others between `at` and itself, or else some place past `end`.
#[inline(always)]
fn separator(marks: &[u8], mut at: u32, mut rank: u32, end: u32, vectors: impl Vectors) -> u32 {
    loop {
        let bits = window(marks, at as usize);
        if bits.count_ones() > rank {
            return at + vectors.select(bits, rank).trailing_zeros();
        }

        at = at / 8 * 8 + 64;
        rank -= bits.count_ones();
        if at > end {
            return at;
        }
    }
}

impl Grid {
    /// `gap` is the length of a separator.
    fn field(&self, index: usize, gap: u32) -> Vec<Slot> {
        if index >= self.width {
            return vec![Slot::default(); (self.places.len() - 1) / self.width];
        }

        // The places before and after each field are copied as one, and then all are made slots by vector instructions.
        let pair_of = |places: &[u32]| bytemuck::cast::<[u32; 2], Slot>([places[0], places[1]]);
        let mut slots = vec![Slot::default(); (self.places.len() - 1) / self.width];
        for (slot, line) in slots.iter_mut().zip(0..) {
            let before = line * self.width + index;
            *slot = pair_of(&self.places[before..before + 2]);
        }

        with_vectors!(_vectors => for slot in &mut slots {
            let [before, end]: [u32; 2] = bytemuck::cast(*slot);
            let start = before.wrapping_add(gap);
            *slot = Slot::new(start as usize, (end - start) as usize);
        });
        slots
    }
}

impl Fields<'_> {
    /// Field `index` of each line; empty where a line has none. Each call must ask for a later field.
    pub fn take(&mut self, index: usize) -> Vec<Slot> {
        if let Some(grid) = &self.grid {
            return grid.field(index, self.separators.field_gap);
        }

        let skipped = u32::try_from(index - self.next).unwrap_or(u32::MAX);
        self.next = index + 1;
        with_vectors!(vectors => self.take_after(skipped, vectors))
    }

    #[inline(always)]
    fn take_after(&mut self, skipped: u32, vectors: impl Vectors) -> Vec<Slot> {
        let marks = self.separators.marks.as_flattened();
        let gap = self.separators.field_gap;

        if skipped > 0 {
            for (start, &line_end) in self.starts.iter_mut().zip(self.ends) {
                *start = separator(marks, *start, skipped - 1, line_end, vectors) + gap;
            }
        }

        let mut slots = vec![Slot::default(); self.starts.len()];
        for ((slot, next), &line_end) in slots.iter_mut().zip(&mut self.starts).zip(self.ends) {
            let start = *next;
            // Most fields end within the first window.
            let bits = window(marks, start as usize);
            let len =
                if bits != 0 { bits.trailing_zeros() } else { separator(marks, start, 0, line_end, vectors) - start };

            if start <= line_end {
                *slot = Slot::new(start as usize, len as usize);
                *next = start + len + gap;
            }
        }
        slots
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_one_width_give_their_fields_and_so_do_those_whose_widths_only_add_up() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let width = random.usize(1..40);
            let longest = random.choice([1, 3, 90]).unwrap();
            let line_count = random.usize(1..30);
            let mut field = |_| vec![b'a'; random.usize(..longest)];
            let mut lines: Vec<Vec<Vec<u8>>> = (0..line_count).map(|_| (0..width).map(&mut field).collect()).collect();
            if line_count > 3 && width > 1 && random.u32(..4) == 0 {
                let moved = lines[2].remove(0);
                lines[3].push(moved);
            }

            let text: Vec<u8> = lines.iter().flat_map(|line| [line.join(&b'\t'), vec![b'\n']].concat()).collect();
            let mut found = Separators::default();
            found.find(&text, b"\t", b"\n");

            let first = random.usize(..line_count.min(3));
            let wanted_lines = first..random.usize(first + 1..=line_count);
            let odd_lines = wanted_lines.clone().filter(|&line| lines[line].len() != width);
            assert!(found.other_widths(wanted_lines.clone(), width).iter().map(|odd| odd.line).eq(odd_lines));

            let mut fields = found.fields(wanted_lines.clone());
            for index in (0..width + 2).step_by(random.usize(1..4)) {
                let wanted =
                    lines[wanted_lines.clone()].iter().map(|line| line.get(index).map_or(&[][..], Vec::as_slice));
                assert!(fields.take(index).into_iter().map(|slot| &text[slot.range()]).eq(wanted));
            }
        }
    }

    #[test]
    fn every_way_of_searching_finds_what_split_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let letters =
                [&b"\n\x89\0"[..], &vec![b'\t'; random.usize(..40)], &vec![b'a'; random.usize(..200)]].concat();
            let mut text: Vec<u8> = (0..random.usize(..900)).map(|_| letters[random.usize(..letters.len())]).collect();
            text.extend(b"\n");
            let lines: Vec<Vec<&[u8]>> = text[..text.len() - 1]
                .split(|&byte| byte == b'\n')
                .map(|line| line.split(|&byte| byte == b'\t').collect())
                .collect();

            let mut found = Separators::default();
            for way in 0..3 {
                match way {
                    0 => found.find(&text, b"\t", b"\n"),
                    1 => found.find_bytes(&text, b'\t', b'\n', Portable),
                    _ => found.find_long(&text, b"\t", b"\n"),
                }

                assert!(found.widths(0..found.line_count()).eq(lines.iter().map(|line| line.len() as u32)));
                assert_eq!(found.field_count(0..lines.len()), lines.iter().map(Vec::len).sum::<usize>());
                assert!(
                    found.other_widths(0..lines.len(), 0).iter().map(|odd| odd.width).eq(lines.iter().map(Vec::len))
                );

                let mut fields =
                    if way == 0 { found.fields(0..lines.len()) } else { found.fields_by(0..lines.len(), None) };
                let mut index = 0;
                while index < 30 {
                    let skipped = random.usize(..1 << (index % 5));
                    index += skipped;
                    let slots = if way == 0 { fields.take(index) } else { fields.take_after(skipped as u32, Portable) };
                    let wanted = lines.iter().map(|line| line.get(index).copied().unwrap_or_default());
                    assert!(slots.into_iter().map(|slot| &text[slot.range()]).eq(wanted));
                    index += 1;
                }
            }
        }
    }
}
