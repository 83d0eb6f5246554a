//! SQL's functions of text, which count code points from one.

use anyhow::{Result, ensure};
use memchr::memmem;

use crate::functions::java::utf16::{is_ascii, letter_len};
use crate::functions::registry::Builtins;
use crate::functions::typed::{Slice, Text};

const LONGEST_RESULT: usize = 1 << 28;
const TOO_LONG: &str = "the result would be longer than the limit of 256 MB";

pub fn register(functions: &mut Builtins) {
    register_measures(functions);
    register_slices(functions);
    register_rewrites(functions);
}

/// The functions that give a number.
fn register_measures(functions: &mut Builtins) {
    functions.add_hive("length", [typed!((text: Text) -> i32 { Some(length(text) as i32) })]);
    functions.add_hive(
        "ascii",
        [typed!((text: Text) -> i32 { Some(text.first().map_or(0, |byte| byte.cast_signed().into())) })],
    );
    functions.add_hive("find_in_set", [typed!((search: Text, list: Text) -> i32 { Some(find_in_set(search, list)) })]);
    functions.add_hive("levenshtein", [typed!((left: Text, right: Text) -> i32 { Some(levenshtein(left, right)) })]);
    functions.add_hive(
        "locate",
        [typed!((search: Text, text: Text, position: i32) -> i32 { Some(locate(search, text, position)) })],
    );
}

/// The functions that give a part of the text.
fn register_slices(functions: &mut Builtins) {
    functions.add_hive(
        "substr",
        [
            typed!((text: Text, position: i32) -> Slice { Some(substr(text, position, i32::MAX)) }),
            typed!((text: Text, position: i32, len: i32) -> Slice { Some(substr(text, position, len)) }),
        ],
    );
    let sub_bytes = typed!((bytes: Text, position: i32, len: i32) -> Slice {
        let rest = start_of(position, || bytes.len()).and_then(|start| bytes.get(start..)).unwrap_or(&bytes[..0]);
        Some(&rest[..rest.len().min(len.max(0) as usize)])
    });
    functions.add_hive("sub_bytes", [sub_bytes]);

    functions.add_hive("ltrim", [typed!((text: Text, letters: Text) -> Slice { Some(trim_start(text, letters)) })]);
    functions.add_hive("rtrim", [typed!((text: Text, letters: Text) -> Slice { Some(trim_end(text, letters)) })]);
    functions.add_hive(
        "substring_index",
        [typed!((text: Text, delimiter: Text, count: i32) -> Slice { Some(substring_index(text, delimiter, count)) })],
    );
}

/// The functions that give a new text.
fn register_rewrites(functions: &mut Builtins) {
    for (name, side) in [("lpad", Side::Left), ("rpad", Side::Right)] {
        let padded = typed!([call, out] (text: Text, len: i32, pad: Text) -> Text {
            if pad.is_empty() { None } else { Some(write_padded(text, len, pad, side, &mut out.data)?) }
        });
        functions.add_hive(name, [padded.can_fail()]);
    }

    let repeated = typed!((text: Text, count: i32) -> writes(out) { repeat(text, count, out)? });
    functions.add_hive("repeat", [repeated.can_fail()]);

    functions.add_hive("reverse", [typed!((text: Text) -> writes(out) { reverse(text, out) })]);
    functions.add_hive("initcap", [typed!((text: Text) -> writes(out) { capitalize_words(text, out) })]);
    functions.add_hive("soundex", [typed!([call, out] (text: Text) -> Text { write_soundex(text, &mut out.data) })]);
    functions.add_hive("chr", [typed!((code: i64) -> writes(out) { write_latin1_letter(code, out) })]);

    let replaced = typed!((text: Text, search: Text, replacement: Text) -> writes(out) {
        replace(text, search, replacement, out)
    });
    functions.add_hive("replace", [replaced]);

    let translated = typed!((text: Text, from: Text, to: Text) -> writes(out) { translate(text, from, to, out) });
    functions.add_hive("translate", [translated]);
}

/// The bytes of each letter in turn.
fn letters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || if text.is_empty() { None } else { text.split_off(..letter_len(text)) })
}

fn length(text: &[u8]) -> usize {
    if is_ascii(text) { text.len() } else { letters(text).count() }
}

/// The number of bytes in the first `count` letters, or in all if there are fewer.
fn offset(text: &[u8], count: usize) -> usize {
    let end = count.min(text.len());
    if is_ascii(&text[..end]) { end } else { letters(text).take(count).map(<[u8]>::len).sum() }
}

/// The position of `search` in a list with commas, or zero.
fn find_in_set(search: &[u8], list: &[u8]) -> i32 {
    let place = list.split(|&byte| byte == b',').position(|item| item == search);
    place.map_or(0, |at| at as i32 + 1)
}

fn levenshtein(left: &[u8], right: &[u8]) -> i32 {
    strsim::levenshtein(&String::from_utf8_lossy(left), &String::from_utf8_lossy(right)) as i32
}

/// The first position of `search` from `position` on, or zero.
fn locate(search: &[u8], text: &[u8], position: i32) -> i32 {
    if position <= 0 || (search.is_empty() && position as usize > length(text) + 1) {
        return 0;
    }

    let from = offset(text, position as usize - 1);
    match memmem::find(&text[from..], search) {
        Some(at) => length(&text[..from + at]) as i32 + 1,
        None => 0,
    }
}

/// The place, counted from 0, of a position. A negative position counts from the end, and zero is the same as one.
/// `None` if that is before the start.
#[inline]
fn start_of(position: i32, len: impl FnOnce() -> usize) -> Option<usize> {
    if position < 0 { len().checked_sub(position.unsigned_abs() as usize) } else { Some(position.max(1) as usize - 1) }
}

/// Up to `len` letters from a position on.
#[inline]
fn substr(text: &[u8], position: i32, len: i32) -> &[u8] {
    let Some(start) = start_of(position, || length(text)) else { return &text[..0] };

    let rest = &text[offset(text, start)..];
    &rest[..offset(rest, len.max(0) as usize)]
}

/// The text before delimiter number `count`. A negative count goes from the end, and gives the text after it.
fn substring_index<'t>(text: &'t [u8], delimiter: &[u8], count: i32) -> &'t [u8] {
    if count == 0 || delimiter.is_empty() {
        return &text[..0];
    }

    let skipped = count.unsigned_abs() as usize - 1;
    if count > 0 {
        let end = memmem::find_iter(text, delimiter).nth(skipped).unwrap_or(text.len());
        &text[..end]
    } else {
        let start = memmem::rfind_iter(text, delimiter).nth(skipped).map_or(0, |at| at + delimiter.len());
        &text[start..]
    }
}

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

/// Appends the text with a length of `len` letters: cut short, or filled up on one side by repeating `pad`.
fn write_padded(text: &[u8], len: i32, pad: &[u8], side: Side, out: &mut Vec<u8>) -> Result<()> {
    let len = len.max(0) as usize;
    ensure!(len <= LONGEST_RESULT, TOO_LONG);

    let text = &text[..offset(text, len)];
    let padding = letters(pad).cycle().take(len - length(text)).flatten();
    match side {
        Side::Left => {
            out.extend(padding);
            out.extend(text);
        }
        Side::Right => {
            out.extend(text);
            out.extend(padding);
        }
    }
    Ok(())
}

fn repeat(text: &[u8], count: i32, out: &mut Vec<u8>) -> Result<()> {
    let count = count.max(0) as usize;
    ensure!(text.len() * count <= LONGEST_RESULT, TOO_LONG);

    out.extend(text.repeat(count));
    Ok(())
}

fn reverse(text: &[u8], out: &mut Vec<u8>) {
    let letters: Vec<&[u8]> = letters(text).collect();
    out.extend(letters.into_iter().rev().flatten());
}

/// Puts the first letter and each letter after white space in upper case, and the others in lower case.
fn capitalize_words(text: &[u8], out: &mut Vec<u8>) {
    for word in String::from_utf8_lossy(text).to_lowercase().split_inclusive(char::is_whitespace) {
        let first_len = word.chars().next().map_or(0, char::len_utf8);
        let (first, rest) = word.split_at(first_len);
        out.extend(first.to_uppercase().bytes().chain(rest.bytes()));
    }
}

/// Appends the letter whose code is the lowest byte of `code`, or nothing for a negative code.
fn write_latin1_letter(code: i64, out: &mut Vec<u8>) {
    if code >= 0 {
        out.extend(char::from(code as u8).encode_utf8(&mut [0; 2]).bytes());
    }
}

/// Replaces each `search`, which is plain text. An empty one is found on both sides of each letter.
fn replace(text: &[u8], search: &[u8], replacement: &[u8], out: &mut Vec<u8>) {
    if search.is_empty() {
        out.extend(letters(text).flat_map(|letter| replacement.iter().chain(letter)));
        return out.extend(replacement);
    }

    let mut copied = 0;
    for at in memmem::find_iter(text, search) {
        out.extend(text[copied..at].iter().chain(replacement));
        copied = at + search.len();
    }
    out.extend(&text[copied..]);
}

/// The text without those of its first letters that are among `unwanted`.
fn trim_start<'t>(text: &'t [u8], unwanted: &[u8]) -> &'t [u8] {
    let trimmed = letters(text).take_while(|&letter| letters(unwanted).any(|own| own == letter));
    &text[trimmed.map(<[u8]>::len).sum()..]
}

fn trim_end<'t>(mut text: &'t [u8], unwanted: &[u8]) -> &'t [u8] {
    while let Some(rest) = letters(unwanted).find_map(|letter| text.strip_suffix(letter)) {
        text = rest;
    }
    text
}

/// American Soundex: the first letter, and a digit for each of the next three sounds. `None` for a letter outside ASCII.
fn write_soundex(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    /// For each letter from A. A vowel parts two equal sounds, and an H or a W does not.
    const SOUNDS: &[u8; 26] = b"0123012-02245501262301-202";
    const LEN: usize = 4;

    let letters = String::from_utf8_lossy(text).to_uppercase().replace(|letter: char| !letter.is_alphabetic(), "");
    if !letters.is_ascii() {
        return None;
    }
    let Some(first) = letters.bytes().next() else { return Some(()) };

    let mut sounds = Vec::from_iter(letters.bytes().map(|letter| SOUNDS[usize::from(letter - b'A')]));
    let first_sound = sounds.remove(0);
    sounds.retain(|&sound| sound != b'-');
    sounds.insert(0, first_sound);
    sounds.dedup();

    let digits = sounds[1..].iter().copied().filter(|&sound| sound != b'0');
    out.extend(std::iter::once(first).chain(digits).chain(std::iter::repeat(b'0')).take(LEN));
    Some(())
}

/// Changes each letter that is in `from` to the one at the same place in `to`, or drops it if `to` is too short.
fn translate(text: &[u8], from: &[u8], to: &[u8], out: &mut Vec<u8>) {
    for letter in letters(text) {
        match letters(from).position(|known| known == letter) {
            Some(at) => out.extend(letters(to).nth(at).unwrap_or_default()),
            None => out.extend(letter),
        }
    }
}
