//! SQL's functions of text, which count code points from one.

use anyhow::ensure;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use sha2::Digest;

use crate::functions::Overload;
use crate::functions::java::regex::Patterns;
use crate::functions::java::utf16::{is_ascii, letter_len};
use crate::functions::registry::Builtins;
use crate::functions::typed::{Slice, Text};
use crate::types::{Type, Value};

const LONGEST_RESULT: usize = 1 << 28;
const TOO_LONG: &str = "the result would be longer than the limit of 256 MB";

fn letters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || text.split_off(..Some(text).filter(|rest| !rest.is_empty()).map(letter_len)?))
}

fn length(text: &[u8]) -> usize {
    if is_ascii(text) { text.len() } else { letters(text).count() }
}

/// The offset of a letter, or the end.
fn offset(text: &[u8], letter: usize) -> usize {
    let end = letter.min(text.len());
    if is_ascii(&text[..end]) { end } else { letters(text).take(letter).map(<[u8]>::len).sum() }
}

#[inline]
fn substr(text: &[u8], position: i32, len: i32) -> &[u8] {
    let start = if position < 0 { length(text) as i64 + i64::from(position) } else { i64::from(position.max(1)) - 1 };
    let rest = &text[offset(text, start.max(0) as usize)..];
    &rest[..offset(rest, (i64::from(len) + start.min(0)).max(0) as usize)]
}

fn locate(text: &[u8], search: &[u8], position: i32) -> i32 {
    let from = offset(text, position.max(1) as usize - 1);
    memmem::find(&text[from..], search).filter(|_| position > 0).map_or(0, |at| length(&text[..from + at]) as i32 + 1)
}

/// `%` is any text, `_` is any letter, and a backslash makes either stand for itself.
pub fn is_like(mut text: &[u8], mut pattern: &[u8]) -> bool {
    // Where to try again after a mismatch: the last `%` takes one more letter.
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        match (pattern, text.first()) {
            ([b'%'], _) | ([], None) => return true,
            ([b'%', rest @ ..], _) => (pattern, retry) = (rest, Some((text, rest))),
            ([b'_', rest @ ..], Some(_)) => (text, pattern) = (&text[letter_len(text)..], rest),
            ([b'\\', byte, rest @ ..], Some(next)) if byte == next => (text, pattern) = (&text[1..], rest),
            ([byte, rest @ ..], Some(next)) if byte == next && (*byte != b'\\' || rest.is_empty()) => {
                (text, pattern) = (&text[1..], rest)
            }
            _ => {
                let Some((from @ [_, ..], rest)) = retry else { return false };
                let from = &from[letter_len(from)..];
                let plain = rest.first().filter(|byte| !b"%_\\".contains(byte));
                let Some(skipped) = plain.map_or(Some(0), |&byte| memchr::memchr(byte, from)) else { return false };
                (text, pattern, retry) = (&from[skipped..], rest, Some((&from[skipped..], rest)));
            }
        }
    }
}

fn substring_index<'t>(text: &'t [u8], delimiter: &[u8], count: i32) -> &'t [u8] {
    let skipped = (count.unsigned_abs() as usize).saturating_sub(1);
    match count {
        _ if count == 0 || delimiter.is_empty() => &text[..0],
        1.. => &text[..memmem::find_iter(text, delimiter).nth(skipped).unwrap_or(text.len())],
        _ => &text[memmem::rfind_iter(text, delimiter).nth(skipped).map_or(0, |at| at + delimiter.len())..],
    }
}

fn write_hex(bytes: &[u8], digits: &[u8; 16], out: &mut Vec<u8>) -> Option<()> {
    out.extend(bytes.iter().flat_map(|byte| [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]));
    Some(())
}

fn digest<D: Digest>(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    write_hex(&D::digest(text), b"0123456789abcdef", out)
}

pub fn register(functions: &mut Builtins) {
    functions.add_hive("length", [typed!((text: Text) -> i32 { Some(length(text) as i32) })]);
    functions.add_hive(
        "substr",
        [
            typed!((text: Text, position: i32) -> Slice { Some(substr(text, position, i32::MAX)) }),
            typed!((text: Text, position: i32, len: i32) -> Slice { Some(substr(text, position, len)) }),
        ],
    );
    functions.add_hive(
        "locate",
        [typed!((search: Text, text: Text, position: i32) -> i32 { Some(locate(text, search, position)) })],
    );
    functions.add_hive("like", [typed!((text: Text, pattern: Text) -> bool { Some(is_like(text, pattern)) })]);
    functions.add_hive(
        "rlike",
        [typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text) -> bool {
            Some(patterns.get(pattern)?.find(text)?.is_some())
        })
        .can_fail()],
    );
    functions.add_hive("regexp_extract", [typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text, group: i32) -> Slice {
        let pattern = patterns.get(pattern)?;
        ensure!((group as usize) < pattern.group_count(), "the pattern has no group {group}");
        Some(pattern.find(text)?.and_then(|_| pattern.group(text, group as usize)).unwrap_or(&text[..0]))
    }).can_fail()]);
    functions.add_hive(
        "substring_index",
        [typed!((text: Text, delimiter: Text, count: i32) -> Slice { Some(substring_index(text, delimiter, count)) })],
    );
    for (name, is_left) in [("lpad", true), ("rpad", false)] {
        functions.add_hive(
            name,
            [typed!([call, out] (text: Text, len: i32, pad: Text) -> Text {
                let len = len.max(0) as usize;
                ensure!(len <= LONGEST_RESULT, TOO_LONG);
                let text = &text[..offset(text, len)];
                out.data.extend(if is_left { &[][..] } else { text });
                out.data.extend(letters(pad).cycle().take(len - length(text)).flatten());
                out.data.extend(if is_left { text } else { &[] });
                Some(())
            })
            .can_fail()],
        );
    }
    functions.add_hive(
        "repeat",
        [typed!([call, out] (text: Text, count: i32) -> Text {
            ensure!(text.len() * count.max(0) as usize <= LONGEST_RESULT, TOO_LONG);
            out.data.extend(text.repeat(count.max(0) as usize));
            Some(())
        })
        .can_fail()],
    );
    functions.add_hive(
        "reverse",
        [typed!([call, out] (text: Text) -> Text {
            out.data.extend(Vec::from_iter(letters(text)).into_iter().rev().flatten());
            Some(())
        })],
    );
    functions.add_hive(
        "replace",
        [typed!([call, out] (text: Text, search: Text, replacement: Text) -> Text {
            let mut copied = 0;
            for at in memmem::find_iter(text, search).take_while(|_| !search.is_empty()) {
                out.data.extend(text[copied..at].iter().chain(replacement));
                copied = at + search.len();
            }
            out.data.extend(&text[copied..]);
            Some(())
        })],
    );
    functions.add_hive("translate", [typed!([call, out] (text: Text, from: Text, to: Text) -> Text {
        let changed = |letter| letters(from).position(|own| own == letter).map_or(Some(letter), |at| letters(to).nth(at));
        out.data.extend(letters(text).filter_map(changed).flatten());
        Some(())
    })]);
    functions.add_hive(
        "initcap",
        [typed!([call, out] (text: Text) -> Text {
            for word in String::from_utf8_lossy(text).to_lowercase().split_inclusive(' ') {
                let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
                out.data.extend(first.to_uppercase().bytes().chain(rest.bytes()));
            }
            Some(())
        })],
    );
    functions.add_hive(
        "ascii",
        [typed!((text: Text) -> i32 {
            Some(String::from_utf8_lossy(&text[..offset(text, 1)]).chars().next().map_or(0, |letter| letter as i32))
        })],
    );
    functions.add_hive(
        "chr",
        [typed!([call, out] (code: i64) -> Text {
            out.data.extend(char::from(code as u8).to_string().bytes().filter(|_| code >= 0));
            Some(())
        })],
    );
    functions.add_hive(
        "find_in_set",
        [typed!((search: Text, list: Text) -> i32 {
            Some(list.split(|&byte| byte == b',').position(|own| own == search).map_or(0, |at| at as i32 + 1))
        })],
    );
    functions.add_hive(
        "levenshtein",
        [typed!((left: Text, right: Text) -> i32 {
            Some(strsim::levenshtein(&String::from_utf8_lossy(left), &String::from_utf8_lossy(right)) as i32)
        })],
    );
    functions.add_hive(
        "hex",
        [typed!([call, out] (text: Text) -> Text { write_hex(text, b"0123456789ABCDEF", &mut out.data) })],
    );
    functions.add_hive(
        "base64",
        [typed!([call, out] (text: Text) -> Text {
            out.data.extend(STANDARD.encode(text).bytes());
            Some(())
        })],
    );
    functions.add_hive(
        "unbase64",
        [typed!([call, out] (text: Text) -> Text { STANDARD.decode_vec(text, &mut out.data).ok() })],
    );
    functions.add_hive(
        "binary",
        [Overload::by_value(vec![("text", Type::Chararray)], Type::Bytearray, |values, _| {
            Ok(values[0].as_bytes().map_or(Value::Null, |bytes| Value::Bytearray(bytes.to_vec())))
        })],
    );
    functions.add_hive(
        "crc32",
        [typed!((text: Text) -> i64 {
            let mut crc = flate2::Crc::new();
            crc.update(text);
            Some(crc.sum().into())
        })],
    );
    functions.add_hive("md5", [typed!([call, out] (text: Text) -> Text { digest::<md5::Md5>(text, &mut out.data) })]);
    functions
        .add_hive("sha1", [typed!([call, out] (text: Text) -> Text { digest::<sha1::Sha1>(text, &mut out.data) })]);
    functions.add_hive(
        "sha2",
        [typed!([call, out] (text: Text, bits: i32) -> Text {
            match bits {
                224 => digest::<sha2::Sha224>(text, &mut out.data),
                0 | 256 => digest::<sha2::Sha256>(text, &mut out.data),
                384 => digest::<sha2::Sha384>(text, &mut out.data),
                512 => digest::<sha2::Sha512>(text, &mut out.data),
                _ => None,
            }
        })],
    );
}
