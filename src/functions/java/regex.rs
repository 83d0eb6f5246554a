//! Java's regular expressions, run on PCRE2.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail};
use memchr::memmem::Finder;
use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};

use super::regex_syntax;
use super::utf16;

const MAX_CACHED: usize = 1000;
const JIT_STACK_BYTES: usize = 16 << 20;

thread_local! {
    /// By source, and by whether a match must be the whole text.
    static COMPILED: RefCell<HashMap<(Vec<u8>, bool), Pattern>> = RefCell::default();
}

/// Lends out compiled patterns. The last one used is at hand without a lookup.
pub struct Patterns {
    is_whole: bool,
    current: Option<(Vec<u8>, Pattern)>,
}

impl Patterns {
    pub fn whole(is_whole: bool) -> Patterns {
        Patterns { is_whole, current: None }
    }

    #[inline]
    pub fn get(&mut self, source: &[u8]) -> Result<&mut Pattern> {
        if self.current.as_ref().is_none_or(|(current, _)| current != source) {
            self.give_back();
            let key = (source.to_vec(), self.is_whole);
            let cached = COMPILED.with_borrow_mut(|compiled| compiled.remove(&key));
            self.current = Some((key.0, cached.map_or_else(|| Pattern::compile(source, self.is_whole), Ok)?));
        }
        Ok(&mut self.current.as_mut().expect("set above").1)
    }

    fn give_back(&mut self) {
        let Some((source, pattern)) = self.current.take() else { return };
        COMPILED.with_borrow_mut(|compiled| {
            if compiled.len() >= MAX_CACHED {
                compiled.clear();
            }
            compiled.insert((source, self.is_whole), pattern);
        });
    }
}

impl Drop for Patterns {
    fn drop(&mut self) {
        self.give_back();
    }
}

/// The library's limit on steps was reached. Java would go on, so no result would be Pig's.
#[derive(Debug)]
pub struct GaveUp;

impl std::fmt::Display for GaveUp {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the regular expression backtracks too much on this text")
    }
}

struct Program {
    regex: Regex,
    groups: CaptureLocations,
}

impl Program {
    fn new(pattern: &str, is_unicode: bool) -> Result<Program, pcre2::Error> {
        let mut builder = RegexBuilder::new();
        let regex =
            builder.utf(is_unicode).jit_if_available(true).max_jit_stack_size(Some(JIT_STACK_BYTES)).build(pattern)?;
        Ok(Program { groups: regex.capture_locations(), regex })
    }
}

pub struct Pattern {
    unicode: Program,
    /// The same pattern without decoding, for ASCII text.
    ascii: Option<Program>,
    used_ascii: bool,
    /// Set for a pattern that is only text to look for.
    literal: Option<Finder<'static>>,
    /// Set for a pattern for the whole text that is only texts with `.*` between them.
    texts: Option<Vec<Finder<'static>>>,
}

impl Pattern {
    fn compile(source: &[u8], is_whole: bool) -> Result<Pattern> {
        let source = String::from_utf8_lossy(source);
        let malformed = |cause: &str| anyhow!("'{source}' is not a regular expression: {cause}");
        let translate = |is_unicode| regex_syntax::translate(&source, is_whole, is_unicode).map_err(malformed);
        let unicode = Program::new(&translate(true)?, true);
        let unicode = unicode.map_err(|error| malformed(error.to_string().rsplit(": ").next().unwrap_or_default()))?;
        let ascii = if source.is_ascii() { Program::new(&translate(false)?, false).ok() } else { None };
        let finder = |text: String| Finder::new(&text).into_owned();
        let literal = regex_syntax::literal(&source).filter(|text| !is_whole && !text.is_empty()).map(finder);
        let texts = regex_syntax::texts_between_wildcards(&source).filter(|_| is_whole);
        let texts = texts.map(|texts| texts.into_iter().map(finder).collect());
        Ok(Pattern { unicode, ascii, used_ascii: false, literal, texts })
    }

    fn program(&self) -> &Program {
        self.ascii.as_ref().filter(|_| self.used_ascii).unwrap_or(&self.unicode)
    }

    #[inline]
    pub fn is_match<'t>(&mut self, text: &'t [u8]) -> Result<bool> {
        let is_possible = match self.texts.as_deref() {
            Some([only]) => return Ok(text == only.needle()),
            Some([first, middle @ .., last]) => {
                let inner = if first.needle().is_empty() { Some(text) } else { text.strip_prefix(first.needle()) };
                let inner = if last.needle().is_empty() {
                    inner
                } else {
                    inner.and_then(|inner| inner.strip_suffix(last.needle()))
                };
                let after = |rest: &'t [u8], next: &Finder| Some(&rest[next.find(rest)? + next.needle().len()..]);
                inner.and_then(|inner| middle.iter().try_fold(inner, after)).is_some()
            }
            _ => return Ok(self.find_at(text, 0)?.is_some()),
        };
        // `.` does not match a line end.
        Ok(is_possible && (memchr::memchr2(b'\n', b'\r', text).is_none() || self.find_at(text, 0)?.is_some()))
    }

    /// Finds the first match from `start` on. A later `start` must go with the same text as the call before.
    #[inline]
    pub fn find_at(&mut self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        if start == 0 {
            self.used_ascii = utf16::is_ascii(text);
        }
        let program = self.ascii.as_mut().filter(|_| self.used_ascii).unwrap_or(&mut self.unicode);
        match program.regex.captures_read_at(&mut program.groups, text, start) {
            Ok(found) => Ok(found.map(|found| found.start()..found.end())),
            Err(_) => bail!(GaveUp),
        }
    }

    /// With the whole match, which is group 0.
    pub fn group_count(&self) -> usize {
        self.unicode.groups.len()
    }

    /// A group of the last match.
    #[inline]
    pub fn group<'t>(&self, text: &'t [u8], group: usize) -> Option<&'t [u8]> {
        let groups = &self.program().groups;
        let (start, end) = groups.get(group.min(groups.len()))?;
        text.get(start..end)
    }

    /// Calls `visit` with each match, until it gives false. A match of plain text sets no groups.
    #[inline]
    pub fn for_each_match(&mut self, text: &[u8], mut visit: impl FnMut(&Pattern, Range<usize>) -> bool) -> Result<()> {
        let mut start = 0;
        while start <= text.len() {
            let found = match &self.literal {
                Some(finder) => finder.find(&text[start..]).map(|at| start + at..start + at + finder.needle().len()),
                _ => self.find_at(text, start)?,
            };
            let Some(found) = found.filter(|found| visit(self, found.clone())) else { break };
            let rest = &text[found.end..];
            start = found.end
                + if !found.is_empty() {
                    0
                } else if rest.is_empty() {
                    1
                } else {
                    utf16::letter_len(rest)
                };
        }
        Ok(())
    }

    pub fn replace_all(&mut self, text: &[u8], replacement: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (mut copied, mut outcome) = (0, Ok(()));
        self.for_each_match(text, |pattern, found| {
            out.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            outcome = pattern.expand(text, found, replacement, out);
            outcome.is_ok()
        })?;
        out.extend_from_slice(&text[copied..]);
        outcome
    }

    fn expand(&self, text: &[u8], found: Range<usize>, mut replacement: &[u8], out: &mut Vec<u8>) -> Result<()> {
        while let Some(&byte) = replacement.split_off_first() {
            match byte {
                b'\\' => out.push(*replacement.split_off_first().context("the replacement ends with a backslash")?),
                b'$' => {
                    let group = self
                        .group_named(&mut replacement)
                        .context("the replacement names a group that the pattern lacks")?;
                    out.extend_from_slice(if group == 0 {
                        &text[found.clone()]
                    } else {
                        self.group(text, group).unwrap_or_default()
                    });
                }
                _ => out.push(byte),
            }
        }
        Ok(())
    }

    /// Reads what follows a `$`. A number takes as many digits as still name a group.
    fn group_named(&self, replacement: &mut &[u8]) -> Option<usize> {
        if let Some(rest) = replacement.strip_prefix(b"{") {
            let (name, rest) = rest.split_at(memchr::memchr(b'}', rest)?);
            *replacement = &rest[1..];
            return self
                .unicode
                .regex
                .capture_names()
                .iter()
                .position(|known| known.as_ref().is_some_and(|known| known.as_bytes() == name));
        }
        let mut group = None;
        while let Some(digit @ b'0'..=b'9') = replacement.first() {
            let longer = group.unwrap_or(0) * 10 + usize::from(digit - b'0');
            if longer >= self.group_count() {
                break;
            }
            (group, *replacement) = (Some(longer), &replacement[1..]);
        }
        group
    }
}
