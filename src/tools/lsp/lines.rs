//! Between the protocol's positions and places in a text, which are counted in bytes.

use std::ops::Range;

use lsp_types::Position;

/// The unit in which a position counts along its line.
#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Encoding::Utf8 => "utf-8",
            Encoding::Utf16 => "utf-16",
            Encoding::Utf32 => "utf-32",
        }
    }

    pub fn named(name: &str) -> Option<Encoding> {
        [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32].into_iter().find(|encoding| encoding.name() == name)
    }

    fn units_of(self, letter: char) -> usize {
        match self {
            Encoding::Utf8 => letter.len_utf8(),
            Encoding::Utf16 => letter.len_utf16(),
            Encoding::Utf32 => 1,
        }
    }
}

pub struct Lines {
    /// Each line without its ending, which may be LF, CRLF or CR. There is at least one.
    lines: Vec<Range<usize>>,
    /// The characters outside ASCII, in order.
    wide: Vec<WideCharacter>,
}

struct WideCharacter {
    bytes: Range<usize>,
    /// The number of units from the start of the text to its end.
    units_to_end: usize,
}

impl Lines {
    pub fn new(text: &str, encoding: Encoding) -> Lines {
        let mut lines = Vec::new();
        let mut start = 0;
        for at in memchr::memchr2_iter(b'\r', b'\n', text.as_bytes()) {
            let ends_crlf = text[..=at].ends_with("\r\n");
            if !ends_crlf {
                lines.push(start..at);
            }
            start = at + 1;
        }
        lines.push(start..text.len());

        let mut wide = Vec::new();
        if !text.is_ascii() {
            let mut units_to_end = 0;
            for (at, letter) in text.char_indices() {
                units_to_end += encoding.units_of(letter);
                if !letter.is_ascii() {
                    wide.push(WideCharacter { bytes: at..at + letter.len_utf8(), units_to_end });
                }
            }
        }
        Lines { lines, wide }
    }

    fn units_before(&self, offset: usize) -> usize {
        let passed = self.wide.partition_point(|wide| wide.bytes.end <= offset);
        self.wide[..passed].last().map_or(offset, |last| last.units_to_end + offset - last.bytes.end)
    }

    fn line_of(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.start <= offset) - 1
    }

    pub fn position(&self, offset: usize) -> Position {
        let number = self.line_of(offset);
        let line = &self.lines[number];

        let character = self.units_before(offset.min(line.end)) - self.units_before(line.start);
        Position { line: number as u32, character: character as u32 }
    }

    pub fn range(&self, bytes: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    /// A position past the end of its line or of the text is that end. One within a character is its start.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.lines.get(position.line as usize) else { return self.lines[self.lines.len() - 1].end };
        let units = self.units_before(line.start) + position.character as usize;

        let (passed, ahead) = self.wide.split_at(self.wide.partition_point(|wide| wide.units_to_end <= units));
        let offset = passed.last().map_or(units, |last| last.bytes.end + units - last.units_to_end);
        ahead.first().map_or(offset, |next| offset.min(next.bytes.start)).min(line.end)
    }

    /// The parts of a range that are each on one line, without the empty ones.
    pub fn split(&self, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let lines = self.lines[self.line_of(bytes.start)..].iter().take_while(move |line| line.start < bytes.end);
        let parts = lines.map(move |line| line.start.max(bytes.start)..line.end.min(bytes.end));
        parts.filter(|part| !part.is_empty())
    }
}
