//! Patterns that come down to searches for plain text, which are quicker than PCRE2.

use std::ops::Range;

use memchr::memmem::Finder;

const SPECIAL_SIGNS: &str = ".$|()[]{}^?*+";

/// A pattern that is only a text to look for, such as `, ` or `\|`.
pub struct Literal(Finder<'static>);

impl Literal {
    /// `None` if the pattern is empty, or is more than plain text.
    pub fn of(pattern: &str) -> Option<Literal> {
        let finder = finder_for(pattern)?;
        if finder.needle().is_empty() { None } else { Some(Literal(finder)) }
    }

    #[inline]
    pub fn find_from(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let at = start + self.0.find(&text[start..])?;
        Some(at..at + self.0.needle().len())
    }
}

/// The plain texts of a pattern such as `.*one.*two`. That has three, of which the first is empty.
pub struct Wildcards(Vec<Finder<'static>>);

impl Wildcards {
    /// `None` if the pattern has any special sign but those of `.*`.
    pub fn of(pattern: &str) -> Option<Wildcards> {
        let finders = pattern.split(".*").map(finder_for).collect::<Option<_>>()?;
        Some(Wildcards(finders))
    }

    pub fn memory_size(&self) -> usize {
        self.0.capacity() * size_of::<Finder>()
    }

    /// Whether the whole text matches, or `None` if only the real pattern can tell.
    #[inline]
    pub fn matches(&self, text: &[u8]) -> Option<bool> {
        let has_all_texts = match &self.0[..] {
            [] => return None,
            [only] => return Some(text == only.needle()),
            [first, middle @ .., last] => {
                between(text, first.needle(), last.needle()).is_some_and(|inner| has_in_order(inner, middle))
            }
        };
        if !has_all_texts {
            return Some(false);
        }

        // `.` does not match a line end.
        let has_line_end = memchr::memchr2(b'\n', b'\r', text).is_some();
        if has_line_end { None } else { Some(true) }
    }
}

/// The text without its prefix and suffix, if it has both. An empty one costs no comparison.
#[inline]
fn between<'t>(mut text: &'t [u8], prefix: &[u8], suffix: &[u8]) -> Option<&'t [u8]> {
    if !prefix.is_empty() {
        text = text.strip_prefix(prefix)?;
    }
    if !suffix.is_empty() {
        text = text.strip_suffix(suffix)?;
    }
    Some(text)
}

/// Whether each finder finds its text after that of the one before.
#[inline]
fn has_in_order(mut text: &[u8], finders: &[Finder]) -> bool {
    for finder in finders {
        let Some(at) = finder.find(text) else { return false };
        text = &text[at + finder.needle().len()..];
    }
    true
}

/// Looks for the text that a pattern stands for, if each of its special signs is escaped.
fn finder_for(pattern: &str) -> Option<Finder<'static>> {
    let mut letters = pattern.chars();
    let mut text = String::new();

    while let Some(letter) = letters.next() {
        match letter {
            '\\' => text.push(letters.next().filter(char::is_ascii_punctuation)?),
            _ if SPECIAL_SIGNS.contains(letter) => return None,
            _ => text.push(letter),
        }
    }
    Some(Finder::new(&text).into_owned())
}
