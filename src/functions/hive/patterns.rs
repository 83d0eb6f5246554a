//! LIKE, RLIKE and `regexp_extract`.

use anyhow::{Result, ensure};

use crate::functions::java::regex::{Pattern, Patterns};
use crate::functions::java::utf16::letter_len;
use crate::functions::registry::Builtins;
use crate::functions::typed::{Slice, Text};

pub fn register(functions: &mut Builtins) {
    functions.add_hive("like", [typed!((text: Text, pattern: Text) -> bool { Some(is_like(text, pattern)) })]);

    let rlike = typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text) -> bool {
        Some(!pattern.is_empty() && patterns.get(pattern)?.find(text)?.is_some())
    });
    functions.add_hive("rlike", [rlike.can_fail()]);

    let extract = typed!([call, out; let mut patterns = Patterns::whole(false)]
        (text: Text, pattern: Text, group: i32) -> Slice { extract(text, patterns.get(pattern)?, group)? }
    );
    functions.add_hive("regexp_extract", [extract.can_fail()]);
}

/// A group of the first match, or the empty text if there is none. A group that is not in the match is null.
#[inline]
fn extract<'t>(text: &'t [u8], pattern: &mut Pattern, group: i32) -> Result<Option<&'t [u8]>> {
    ensure!((group as usize) < pattern.group_count(), "the pattern has no group {group}");

    Ok(match pattern.find(text)? {
        Some(_) => pattern.group(text, group as usize),
        None => Some(&text[..0]),
    })
}

/// SQL's LIKE. `%` is any text, `_` is any letter, and a backslash makes either stand for itself.
pub fn is_like(mut text: &[u8], mut pattern: &[u8]) -> bool {
    // The text and the pattern that came after the last `%`.
    let mut after_wildcard: Option<(&[u8], &[u8])> = None;

    loop {
        match (pattern, text.first()) {
            ([b'%'], _) | ([], None) => return true,
            ([b'%', rest @ ..], _) => {
                pattern = rest;
                after_wildcard = Some((text, pattern));
            }
            ([b'_', rest @ ..], Some(_)) => {
                text = &text[letter_len(text)..];
                pattern = rest;
            }
            ([b'\\', byte @ (b'%' | b'_'), rest @ ..], Some(next)) if byte == next => {
                text = &text[1..];
                pattern = rest;
            }
            // A backslash before anything else stands for itself.
            ([byte, rest @ ..], Some(next)) if byte == next && !matches!(pattern, [b'\\', b'%' | b'_', ..]) => {
                text = &text[1..];
                pattern = rest;
            }
            // After a mismatch, the last `%` takes more of the text.
            _ => {
                let Some((tried, rest)) = after_wildcard else { return false };
                let Some(untried) = next_attempt(tried, rest) else { return false };
                text = untried;
                pattern = rest;
                after_wildcard = Some((text, pattern));
            }
        }
    }
}

/// The text from the next place at which `pattern` may match, which is at least one letter on.
#[inline]
fn next_attempt<'t>(tried: &'t [u8], pattern: &[u8]) -> Option<&'t [u8]> {
    if tried.is_empty() {
        return None;
    }

    let text = &tried[letter_len(tried)..];
    match pattern.first() {
        None | Some(b'%' | b'_' | b'\\') => Some(text),
        Some(&plain) => Some(&text[memchr::memchr(plain, text)?..]),
    }
}
