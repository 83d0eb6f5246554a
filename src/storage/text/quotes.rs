//! Tells which bytes of CSV lie between quotes, 64 at a time.
//!
//! Counting quotes tells that only while each stands at a field's edge or is doubled. Other text is irregular, and is
//! left to the csv crate.

use std::ops::Range;

use super::vectors::{Vectors, padded_blocks, with_vectors};

pub struct Quotes {
    /// Of the last block, in the lowest bit: whether its last byte was within quotes, might come before an opening
    /// quote, and was a closing one.
    inside: u64,
    allows_opening: u64,
    closed: u64,
    irregular: u64,
    doubled: u64,
}

impl Quotes {
    pub fn new() -> Quotes {
        Quotes { inside: 0, allows_opening: 1, closed: 0, irregular: 0, doubled: 0 }
    }

    /// `edges` marks the block's delimiters and line ends. Returns the bits of the bytes within quotes.
    #[inline(always)]
    pub fn step(&mut self, block: &[u8; 64], edges: u64, vectors: impl Vectors) -> u64 {
        let quotes = vectors.mask(block, b'"');
        let inside = vectors.running_parity(quotes) ^ self.inside.wrapping_neg();
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let (after_edge, after_closing) = ((edges | closing) << 1 | self.allows_opening, closing << 1 | self.closed);
        self.irregular |= opening & !after_edge | after_closing & !(edges | quotes);
        self.doubled |= after_closing & quotes;
        (self.inside, self.allows_opening, self.closed) = (inside >> 63, (edges | closing) >> 63, closing >> 63);
        inside
    }

    /// Whether the text so far is regular, and does not stop within quotes.
    pub fn is_regular(&self) -> bool {
        self.irregular | self.inside == 0
    }

    pub fn has_doubled(&self) -> bool {
        self.doubled != 0
    }
}

/// The length of the whole records in `lines`, which ends with a line end.
pub fn whole_records_len(lines: &[u8], delimiter: u8) -> usize {
    let is_edge = |byte: u8| [delimiter, b'\n', b'\r'].contains(&byte);
    // A quote between text and an edge ends a field, whatever came before it.
    let ends_field = |&at: &usize| at > 0 && is_edge(lines[at + 1]) && !is_edge(lines[at - 1]) && lines[at - 1] != b'"';
    let late_start = memchr::memrchr_iter(b'"', lines).find(ends_field).map_or(0, |at| at + 1);
    match scanned_records_len(&lines[late_start..], delimiter) {
        0 if late_start > 0 => scanned_records_len(lines, delimiter),
        len => late_start + len,
    }
}

/// As `whole_records_len`, by going through all of `lines`, which starts outside quotes.
fn scanned_records_len(lines: &[u8], delimiter: u8) -> usize {
    let (blocks, last) = padded_blocks(lines, delimiter);
    let mut quotes = Quotes::new();
    // The last block that ends a record, and the ends in it.
    let mut latest = (0, 0);
    with_vectors!(vectors => for (at, block) in blocks.iter().chain([&last]).enumerate() {
        let line_ends = vectors.mask(block, b'\n') | vectors.mask(block, b'\r');
        let record_ends = line_ends & !quotes.step(block, line_ends | vectors.mask(block, delimiter), vectors);
        latest = std::hint::select_unpredictable(record_ends != 0, (at, record_ends), latest);
    });
    if quotes.irregular == 0 {
        return latest.0 * 64 + 64 - latest.1.leading_zeros() as usize;
    }
    let before_line = |at: usize| memchr::memrchr2(b'\n', b'\r', &lines[..at]).map_or(0, |end| end + 1);
    let stretches: Vec<_> = quoted_stretches(lines, delimiter).collect();
    stretches.iter().rfold(lines.len(), |len, quoted| {
        if quoted.start < len && len < quoted.end { before_line(quoted.start) } else { len }
    })
}

/// From each opening quote to just past its closing one, or past the text if there is none. A quote inside a field is
/// text.
pub fn quoted_stretches(text: &[u8], delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let mut quotes = memchr::memchr_iter(b'"', text);
    std::iter::from_fn(move || {
        let start = quotes.find(|&at| at == 0 || [delimiter, b'\n', b'\r'].contains(&text[at - 1]))?;
        while let Some(at) = quotes.next() {
            if text.get(at + 1) != Some(&b'"') {
                return Some(start..at + 1);
            }
            quotes.next();
        }
        Some(start..text.len() + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starting_late_finds_the_same_last_record() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut lines: Vec<u8> = (0..random.usize(..24)).map(|_| b"aa\"\",\n\r"[random.usize(..7)]).collect();
            lines.push(b'\n');
            assert_eq!(whole_records_len(&lines, b','), scanned_records_len(&lines, b','), "{}", lines.escape_ascii());
        }
    }
}
