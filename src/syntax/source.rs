//! The files that the user wrote, and places in them.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{ExpandedStatement, Text};

/// Of a script, before or after its parameters are filled in.
pub const MAX_SCRIPT_BYTES: usize = 32 << 20;

/// A stretch of a file in `Sources`. The default is no place at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// Counts from one.
    file: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file && last.end >= self.start { Span { end: last.end, ..self } } else { self }
    }

    /// Whether all of `inner` is within this span.
    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    /// The part of this span between two distances from its start, as far as it reaches.
    pub fn part(self, range: Range<usize>) -> Span {
        let place = |distance: usize| (self.start + distance as u32).min(self.end);
        Span { start: place(range.start), end: place(range.end), ..self }
    }

    /// Its place in its file.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub struct Sources {
    /// Names and texts, by their numbers. No number is used twice.
    files: BTreeMap<u32, (String, String)>,
    last_number: u32,
    /// The statements that macro calls in these files have given, in order.
    pub expanded: Vec<ExpandedStatement>,
}

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> Text {
        self.last_number += 1;
        self.files.insert(self.last_number, (name.to_owned(), text.to_owned()));
        let span = Span { file: self.last_number, start: 0, end: text.len() as u32 };
        Text::at(text, span, false)
    }

    /// Frees the files that none of `spans` is in. Any other span of theirs then has no place.
    pub fn retain(&mut self, spans: impl IntoIterator<Item = Span>) {
        let kept: HashSet<u32> = spans.into_iter().map(|span| span.file).collect();
        self.files.retain(|number, _| kept.contains(number));
        self.expanded.retain(|statement| statement.call.chain().all(|call| kept.contains(&call.span.file)));
    }

    /// The name and text of the span's file, and the span's place in that text.
    pub fn resolve(&self, span: Span) -> Option<(&str, &str, Range<usize>)> {
        let (name, text) = self.files.get(&span.file)?;
        Some((name, text, span.start as usize..span.end as usize))
    }

    pub fn text_of(&self, span: Span) -> &str {
        self.resolve(span).map_or("", |(_, text, range)| &text[range])
    }

    /// The span's text, with other text in place of a part of it.
    pub fn text_with(&self, span: Span, part: Span, replacement: &str) -> String {
        let before = Span { end: part.start.clamp(span.start, span.end), ..span };
        let after = Span { start: part.end.clamp(span.start, span.end), ..span };
        format!("{}{replacement}{}", self.text_of(before), self.text_of(after))
    }

    /// The span's text on one line, cut short if it is long.
    pub fn excerpt(&self, span: Span) -> String {
        shortened(&self.text_of(span).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// `script.pig:12`.
    pub fn file_and_line(&self, span: Span) -> Option<String> {
        let (name, text, range) = self.resolve(span)?;

        let line = text[..range.start].matches('\n').count() + 1;
        Some(format!("{name}:{line}"))
    }
}

/// Text that is fit for a table's cell or a sentence.
pub fn shortened(text: &str) -> String {
    const LONGEST: usize = 60;

    let mut letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let mut short: String = letters.by_ref().take(LONGEST).collect();
    if letters.next().is_some() {
        short.push('…');
    }
    short
}

/// Reads a script or settings file, with or without a byte-order mark.
pub fn read_text_file(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path).map_err(Into::into);
    file.and_then(read_text).with_context(|| format!("cannot read {}", path.display()))
}

/// As `read_text_file`, from any stream.
pub fn read_text(from: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    encoding_rs_io::DecodeReaderBytes::new(from).take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;

    ensure!(bytes.len() <= MAX_SCRIPT_BYTES, "it is larger than a script's limit of 32 MB");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
