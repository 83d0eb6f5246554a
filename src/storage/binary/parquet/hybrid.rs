//! Parquet's hybrid of run-length encoding and bit packing, in which pages have their levels and dictionary keys.
//!
//! Each stretch starts with a varint. An even one is twice the length of a run, whose value follows. An odd one is one
//! more than twice the number of packed groups that follow.

use crate::storage::binary::cursor::write_varint;

const GROUP_LEN: usize = 8;

/// Each value fits in `width` bits.
pub fn encode(values: &[u32], width: usize, out: &mut Vec<u8>) {
    let (groups, rest) = values.as_chunks::<GROUP_LEN>();
    let mut first_packed = 0;
    let mut at = 0;

    while at < groups.len() {
        let value = groups[at][0];
        let run_groups = groups[at..].iter().take_while(|&&group| group == [value; GROUP_LEN]).count();
        if run_groups == 0 {
            at += 1;
            continue;
        }

        write_packed(&groups[first_packed..at], width, out);
        write_run(value, run_groups * GROUP_LEN, width, out);
        at += run_groups;
        first_packed = at;
    }

    write_packed(&groups[first_packed..], width, out);
    rest.iter().for_each(|&value| write_run(value, 1, width, out));
}

pub fn write_run(value: u32, len: usize, width: usize, out: &mut Vec<u8>) {
    write_varint((len as u128) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// The first value has the lowest bits.
fn write_packed(groups: &[[u32; GROUP_LEN]], width: usize, out: &mut Vec<u8>) {
    if groups.is_empty() {
        return;
    }
    write_varint((groups.len() as u128) << 1 | 1, out);

    let mut bits = 0_u64;
    let mut bit_count = 0;
    for &value in groups.as_flattened() {
        bits |= u64::from(value) << bit_count;
        bit_count += width;

        if bit_count >= 32 {
            out.extend_from_slice(&(bits as u32).to_le_bytes());
            bits >>= 32;
            bit_count -= 32;
        }
    }
    out.extend_from_slice(&bits.to_le_bytes()[..bit_count / 8]);
}
