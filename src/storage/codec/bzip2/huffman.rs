//! Codes a block's symbols. There are up to six Huffman tables, and each group of fifty symbols selects one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bits::Bits;

const GROUP_SYMBOLS: usize = 50;
const MIN_TABLES: usize = 2;
const MAX_TABLES: usize = 6;
/// A table takes room, so a block has one for this many symbols.
const SYMBOLS_PER_TABLE: usize = 600;
/// Groups choose their tables, and the tables are fitted to their groups, this many times.
const ROUNDS: usize = 4;
/// The format allows 20, but some readers were only ever given this.
const MAX_CODE_BITS: u16 = 17;

/// The length of one symbol's code in each table. The spare places let a group's costs be added as one vector.
type Lengths = [u16; 8];

/// Every symbol is below `alphabet`.
pub fn write_coded(symbols: &[u16], alphabet: usize, out: &mut Bits) {
    let table_count = (symbols.len() / SYMBOLS_PER_TABLE).clamp(MIN_TABLES, MAX_TABLES);
    let mut lengths = first_lengths(symbols, alphabet, table_count);
    let mut selectors = Vec::new();

    for _ in 0..ROUNDS {
        selectors = symbols.chunks(GROUP_SYMBOLS).map(|group| cheapest_table(group, &lengths, table_count)).collect();
        fit_tables(symbols, &selectors, table_count, &mut lengths);
    }

    out.push(table_count as u32, 3);
    write_selectors(&selectors, out);

    let mut tables = Vec::new();
    for table in 0..table_count {
        let own_lengths: Vec<u16> = lengths.iter().map(|lengths| lengths[table]).collect();
        write_lengths(&own_lengths, out);
        tables.push(canonical_codes(&own_lengths));
    }

    for (group, &table) in symbols.chunks(GROUP_SYMBOLS).zip(&selectors) {
        let codes = &tables[table];
        for &symbol in group {
            let Code { bits, len } = codes[usize::from(symbol)];
            out.push(bits, len.into());
        }
    }
}

/// Each table starts out favouring a stretch of the alphabet that has an even share of the symbols.
fn first_lengths(symbols: &[u16], alphabet: usize, table_count: usize) -> Vec<Lengths> {
    let mut counts = vec![0; alphabet];
    symbols.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);

    let mut lengths = vec![[1; 8]; alphabet];
    let mut unclaimed = lengths.iter_mut().zip(counts);
    let mut left = symbols.len();
    for table in 0..table_count {
        let left_for_others = left - left / (table_count - table);
        while left > left_for_others
            && let Some((own_lengths, count)) = unclaimed.next()
        {
            own_lengths[table] = 0;
            left -= count;
        }
    }
    lengths
}

#[inline(always)]
fn cheapest_table(group: &[u16], lengths: &[Lengths], table_count: usize) -> usize {
    let mut costs = Lengths::default();
    for &symbol in group {
        let own = lengths[usize::from(symbol)];
        costs = std::array::from_fn(|table| costs[table] + own[table]);
    }
    (0..table_count).min_by_key(|&table| costs[table]).unwrap_or(0)
}

/// Gives each table the best lengths for the groups that select it.
fn fit_tables(symbols: &[u16], selectors: &[usize], table_count: usize, lengths: &mut [Lengths]) {
    let mut counts = vec![vec![0; lengths.len()]; table_count];
    for (group, &table) in symbols.chunks(GROUP_SYMBOLS).zip(selectors) {
        let counts = &mut counts[table][..];
        group.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
    }

    for (table, counts) in counts.iter().enumerate() {
        for (lengths, len) in lengths.iter_mut().zip(limited_lengths(counts)) {
            lengths[table] = len;
        }
    }
}

/// Every symbol has a code. The counts are flattened until none is too long.
fn limited_lengths(counts: &[u32]) -> Vec<u16> {
    let mut weights: Vec<u32> = counts.iter().map(|&count| count.max(1)).collect();
    loop {
        let lengths = huffman_lengths(&weights);
        if lengths.iter().all(|&len| len <= MAX_CODE_BITS) {
            return lengths;
        }
        weights.iter_mut().for_each(|weight| *weight = 1 + *weight / 2);
    }
}

/// The depth of each leaf in the tree that joins the two lightest nodes again and again.
fn huffman_lengths(weights: &[u32]) -> Vec<u16> {
    let node_count = 2 * weights.len() - 1;
    let mut lightest: BinaryHeap<_> = weights.iter().copied().zip(0..).map(Reverse).collect();
    let mut parents = vec![0; node_count];

    for parent in weights.len()..node_count {
        let mut total = 0;
        for Reverse((weight, node)) in [lightest.pop(), lightest.pop()].into_iter().flatten() {
            parents[node] = parent;
            total += weight;
        }
        lightest.push(Reverse((total, parent)));
    }

    // A node comes before its parent, and the root is last.
    let mut depths = vec![0; node_count];
    for node in (0..node_count - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    depths.truncate(weights.len());
    depths
}

#[derive(Clone, Copy, Default)]
struct Code {
    bits: u32,
    len: u16,
}

/// Codes count up, from the shortest to the longest, and among equally long ones in the order of their symbols.
fn canonical_codes(lengths: &[u16]) -> Vec<Code> {
    let mut codes = vec![Code::default(); lengths.len()];
    let mut bits = 0;

    for len in 1..=MAX_CODE_BITS {
        for (code, _) in codes.iter_mut().zip(lengths).filter(|(_, own_len)| **own_len == len) {
            *code = Code { bits, len };
            bits += 1;
        }
        bits <<= 1;
    }
    codes
}

/// Their number, and then each as its table's place among those most recently selected, in unary.
fn write_selectors(selectors: &[usize], out: &mut Bits) {
    out.push(selectors.len() as u32, 15);

    let mut recent: [usize; MAX_TABLES] = std::array::from_fn(|table| table);
    for table in selectors {
        let place = recent.iter().take_while(|&known| known != table).count();
        recent[..=place].rotate_right(1);
        out.push(((1 << place) - 1) << 1, place + 1);
    }
}

/// The first length, and then the steps from each to the next.
fn write_lengths(lengths: &[u16], out: &mut Bits) {
    const UP: u32 = 0b10;
    const DOWN: u32 = 0b11;

    let mut current = lengths[0];
    out.push(current.into(), 5);
    for &len in lengths {
        for _ in 0..len.abs_diff(current) {
            out.push(if len > current { UP } else { DOWN }, 2);
        }
        out.push(0, 1);
        current = len;
    }
}
