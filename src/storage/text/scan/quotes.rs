//! Tells which bytes of CSV lie between quotes, 64 at a time.
//!
//! Counting quotes tells that only while each stands at a field's edge or is doubled. Other text is irregular, and is
//! left to `csv::records`.

use crate::vectors::{Vectors, padded_blocks, with_vectors};

/// The state of a scan. Its flags are `u64`s, so that they combine with a block's masks without a branch.
pub struct Quotes {
    /// 1 if the last block's last byte was within quotes.
    inside: u64,
    /// 1 if an opening quote may follow that byte.
    allows_opening: u64,
    /// 1 if that byte was a closing quote.
    closed: u64,
    /// Not 0 once a quote has been seen that is neither at a field's edge nor doubled.
    irregular: u64,
    /// Not 0 once a doubled quote has been seen.
    doubled: u64,
    /// Whether a line end lies between quotes.
    pub spans_lines: bool,
}

impl Quotes {
    pub fn new() -> Quotes {
        Quotes { inside: 0, allows_opening: 1, closed: 0, irregular: 0, doubled: 0, spans_lines: false }
    }

    /// `edges` marks the block's delimiters and line ends. Returns the bits of the bytes within quotes.
    #[inline(always)]
    pub fn step(&mut self, block: &[u8; 64], edges: u64, vectors: impl Vectors) -> u64 {
        let quotes = vectors.mask(block, b'"');
        let inside = vectors.running_parity(quotes) ^ self.inside.wrapping_neg();
        let opening = quotes & inside;
        let closing = quotes & !inside;

        // A doubled quote counts as a closing one with an opening one right after it.
        let allows_opening = edges | closing;
        let may_open = allows_opening << 1 | self.allows_opening;
        let after_closing = closing << 1 | self.closed;
        self.irregular |= (opening & !may_open) | (after_closing & !(edges | quotes));
        self.doubled |= after_closing & quotes;

        self.inside = inside >> 63;
        self.allows_opening = allows_opening >> 63;
        self.closed = closing >> 63;
        inside
    }

    /// Whether the text so far is regular, and does not stop within quotes.
    pub fn is_regular(&self) -> bool {
        self.irregular == 0 && self.inside == 0
    }

    pub fn has_doubled(&self) -> bool {
        self.doubled != 0
    }
}

/// The length of the whole records in `lines`, which ends with a line end. `None` if that takes more than counting.
pub fn whole_records_len(lines: &[u8], delimiter: u8) -> Option<usize> {
    // The text after a quote that surely closes starts outside quotes, so what comes before need not be scanned.
    if let Some(quote) = memchr::memrchr_iter(b'"', lines).find(|&at| surely_closes(lines, at, delimiter))
        && let Some(len) = scanned_records_len(&lines[quote + 1..], delimiter)
    {
        return Some(quote + 1 + len);
    }
    scanned_records_len(lines, delimiter)
}

/// A quote between text and an edge ends a field, whatever came before it.
pub fn surely_closes(lines: &[u8], quote: usize, delimiter: u8) -> bool {
    let is_edge = |byte: u8| [delimiter, b'\n', b'\r'].contains(&byte);
    let is_text = |byte: u8| !is_edge(byte) && !b"\"\\ \t".contains(&byte);
    quote > 0 && is_text(lines[quote - 1]) && is_edge(lines[quote + 1])
}

/// As `whole_records_len`, by going through all of `lines`, which starts outside quotes.
fn scanned_records_len(lines: &[u8], delimiter: u8) -> Option<usize> {
    let (blocks, last) = padded_blocks(lines, delimiter);
    let mut quotes = Quotes::new();

    // The last block that ends a record, and the ends in it.
    let mut latest = (0, 0);
    with_vectors!(vectors => for (at, block) in blocks.iter().chain([&last]).enumerate() {
        let line_ends = vectors.mask(block, b'\n') | vectors.mask(block, b'\r');
        let inside = quotes.step(block, line_ends | vectors.mask(block, delimiter), vectors);
        let record_ends = line_ends & !inside;
        latest = std::hint::select_unpredictable(record_ends != 0, (at, record_ends), latest);
    });

    let (block, record_ends) = latest;
    if quotes.irregular != 0 || record_ends == 0 {
        return None;
    }
    Some((block + 1) * 64 - record_ends.leading_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starting_late_finds_the_same_last_record() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let letters = (0..random.usize(..24)).map(|_| b"aa\"\",\n\r"[random.usize(..7)]);
            let lines: Vec<u8> = letters.chain([b'\n']).collect();
            if let Some(len) = scanned_records_len(&lines, b',') {
                assert_eq!(whole_records_len(&lines, b','), Some(len), "{}", lines.escape_ascii());
            }
        }
    }
}
