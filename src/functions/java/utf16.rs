//! Positions in text as Java counts them: in UTF-16 units. A byte that is not UTF-8 counts as one.

/// The bytes in the first letter of `text`, which is not empty.
pub fn letter_len(text: &[u8]) -> usize {
    let len = (text[0].leading_ones() as usize).clamp(1, 4);
    if len > 1 && text.get(..len).is_some_and(|letter| str::from_utf8(letter).is_ok()) { len } else { 1 }
}

/// As the standard library's, which takes a short text byte by byte.
#[inline(always)]
pub fn is_ascii(text: &[u8]) -> bool {
    let Some(last) = text.last_chunk::<8>() else { return text.iter().fold(0, |bits, byte| bits | byte) < 0x80 };
    let bits = |word: &[u8; 8]| u64::from_ne_bytes(*word);
    let all = match text.len() {
        ..=16 => text.first_chunk().map_or(0, bits),
        _ => text.as_chunks().0.iter().fold(0, |all, word| all | bits(word)),
    };
    (all | bits(last)) & 0x8080_8080_8080_8080 == 0
}

#[inline]
pub fn len(text: &[u8]) -> usize {
    if is_ascii(text) {
        return text.len();
    }
    text.utf8_chunks().map(|chunk| chunk.valid().encode_utf16().count() + chunk.invalid().len()).sum()
}

/// Where unit `index` starts, or `None` past the end. The middle of a letter moves to its end.
pub fn byte_offset(text: &[u8], index: usize) -> Option<usize> {
    let (mut at, mut units) = (0, 0);
    while units < index {
        let len = letter_len(text.get(at..).filter(|rest| !rest.is_empty())?);
        (at, units) = (at + len, units + 1 + len / 4);
    }
    Some(at)
}
