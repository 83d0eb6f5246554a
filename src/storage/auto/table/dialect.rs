//! How a table's text is cut into cells: its delimiter and its quotes.

use anyhow::{Result, bail, ensure};
use arrow_buffer::Buffer;

use crate::storage::Request;
use crate::storage::auto::options::TableOptions;
use crate::storage::formats::unknown_option;
use crate::storage::text::csv::loader::CsvLoader;
use crate::storage::text::csv::{Multiline, was_quoted, write_quoted};
use crate::storage::text::delimited::delimiter::fields_of;
use crate::storage::text::delimited::header::Dialect as _;
use crate::storage::text::scan::lines::lines_of;
use crate::storage::text::scan::sample::Stretch;

#[derive(Clone, PartialEq)]
pub enum Delimiter {
    Byte(u8),
    /// Several bytes, such as `::`.
    Text(String),
    /// Any run of spaces and tabs.
    Spaces,
}

impl Delimiter {
    pub fn named(name: &str) -> Result<Delimiter> {
        ensure!(!name.contains(['"', '\r', '\n']), "a delimiter cannot have a quote or a line end");
        Ok(match (name, name.as_bytes()) {
            ("tab" | "\\t", _) => Delimiter::Byte(b'\t'),
            ("space", _) => Delimiter::Byte(b' '),
            ("spaces", _) => Delimiter::Spaces,
            (_, &[byte]) => Delimiter::Byte(byte),
            _ => Delimiter::Text(name.to_owned()),
        })
    }

    pub fn name(&self) -> String {
        match self {
            Delimiter::Byte(b'\t') => "tab".to_owned(),
            Delimiter::Byte(b' ') => "space".to_owned(),
            Delimiter::Byte(byte) => char::from(*byte).to_string(),
            Delimiter::Text(text) => text.clone(),
            Delimiter::Spaces => "spaces".to_owned(),
        }
    }

    /// The length of the delimiter that `text` starts with, or 0.
    fn len_at(&self, text: &[u8]) -> usize {
        match self {
            Delimiter::Byte(byte) => usize::from(text.first() == Some(byte)),
            Delimiter::Text(own) if text.starts_with(own.as_bytes()) => own.len(),
            Delimiter::Text(_) => 0,
            Delimiter::Spaces => text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// A cell in quotes is text: `""` is the empty string, and `"NA"` is not null.
    Double,
    /// Every cell is in double quotes, so that they say nothing about it.
    All,
    Single,
    /// Quotes are text.
    None,
}

const QUOTINGS: [(&str, Quoting); 4] =
    [("double", Quoting::Double), ("all", Quoting::All), ("single", Quoting::Single), ("none", Quoting::None)];

impl Quoting {
    pub fn named(name: &str) -> Result<Quoting> {
        match QUOTINGS.iter().find(|(own, _)| *own == name) {
            Some(&(_, quoting)) => Ok(quoting),
            None => bail!(unknown_option("`-quote`", name, &QUOTINGS.map(|(name, _)| name))),
        }
    }

    pub fn name(self) -> &'static str {
        QUOTINGS.iter().find(|(_, quoting)| *quoting == self).map_or("", |(name, _)| name)
    }
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub is_quoted: bool,
}

#[derive(Clone)]
pub struct Dialect {
    pub delimiter: Delimiter,
    /// `None` where a sample had no quoted cell. Any that come are read if they are whole on their line, so that threads
    /// can share the file by bytes.
    pub quoting: Option<Quoting>,
    pub is_multiline: bool,
}

impl Dialect {
    pub fn of(options: &TableOptions) -> Result<Dialect> {
        let delimiter = options.delimiter.clone().unwrap_or(Delimiter::Byte(b','));
        let is_multiline = options.is_multiline == Some(true);
        let quoting = options.quoting.or(is_multiline.then_some(Quoting::Double));
        let dialect = Dialect { delimiter, quoting, is_multiline };

        ensure!(
            !dialect.is_multiline || dialect.csv().multiline == Multiline::Always,
            "`-multiline` needs double quotes, and a delimiter of one byte"
        );
        Ok(dialect)
    }

    /// For one whose quoted fields span lines only where they must.
    pub fn new(delimiter: &Delimiter, quoting: Option<Quoting>) -> Dialect {
        Dialect { delimiter: delimiter.clone(), quoting, is_multiline: false }
    }

    /// Whether CSV's reader can take the text as it is.
    pub fn is_usual(&self) -> bool {
        matches!(self.delimiter, Delimiter::Byte(_)) && self.quoting != Some(Quoting::Single)
    }

    pub fn ignores_quotes(&self) -> bool {
        self.is_usual() && self.quoting == Some(Quoting::None)
    }

    pub fn expects_no_quotes(&self) -> bool {
        self.is_usual() && self.quoting.is_none()
    }

    /// What reads the text that `as_csv` gives.
    pub fn csv(&self) -> CsvLoader {
        let (delimiter, multiline) = match (&self.delimiter, self.quoting) {
            _ if !self.is_usual() => (b',', Multiline::Never),
            (&Delimiter::Byte(byte), Some(Quoting::Double | Quoting::All)) => {
                (byte, if self.is_multiline { Multiline::Always } else { Multiline::IfNeeded })
            }
            (&Delimiter::Byte(byte), _) => (byte, Multiline::Never),
            (Delimiter::Text(_) | Delimiter::Spaces, _) => unreachable!("these are not usual"),
        };
        CsvLoader { delimiter, multiline, skips_header: false, names_fields: false, drops_empty_last_field: false }
    }

    /// Rewrites an unusual dialect with commas and double quotes, line for line.
    pub fn as_csv(&self, text: Buffer) -> Buffer {
        if self.is_usual() {
            return text;
        }

        let mut csv = Vec::with_capacity(text.len());
        for line in lines_of(&text) {
            let mut rest = if self.delimiter == Delimiter::Spaces { line.trim_ascii() } else { line };
            loop {
                rest = &rest[self.rewrite_cell(rest, &mut csv)..];
                if rest.is_empty() {
                    break;
                }
                rest = &rest[self.delimiter.len_at(rest)..];
                csv.push(b',');
            }
            csv.push(b'\n');
        }
        Buffer::from_vec(csv)
    }

    /// Writes the cell that `line` starts with, and returns its length.
    fn rewrite_cell(&self, line: &[u8], csv: &mut Vec<u8>) -> usize {
        if let Some((value, len)) = self.quoted_cell(line) {
            write_quoted(&value, csv);
            return len;
        }

        let len = (0..line.len()).find(|&at| self.delimiter.len_at(&line[at..]) > 0).unwrap_or(line.len());
        match memchr::memchr2(b',', b'"', &line[..len]) {
            Some(_) => write_quoted(&line[..len], csv),
            None => csv.extend_from_slice(&line[..len]),
        }
        len
    }

    /// The value and the length of the cell that `line` starts with, if quotes enclose all of it.
    fn quoted_cell(&self, line: &[u8]) -> Option<(Vec<u8>, usize)> {
        let quote = match self.quoting {
            Some(Quoting::None) => return None,
            Some(Quoting::Single) => b'\'',
            _ => b'"',
        };

        let mut value = Vec::new();
        let mut rest = line.strip_prefix(&[quote])?;
        loop {
            let at = memchr::memchr(quote, rest)?;
            value.extend_from_slice(&rest[..at]);
            rest = &rest[at + 1..];

            if rest.is_empty() || self.delimiter.len_at(rest) > 0 {
                return Some((value, line.len() - rest.len()));
            }
            value.push(quote);
            rest = rest.strip_prefix(&[quote]).unwrap_or(rest);
        }
    }

    /// Cuts text into rows one at a time, until `visit` gives false. That is quick enough for a sample.
    pub fn each_row(&self, stretch: Stretch, mut visit: impl FnMut(&[Cell]) -> bool) {
        let text = self.as_csv(stretch.text);
        let csv = self.csv();

        if self.ignores_quotes() || memchr::memchr(b'"', &text).is_none() {
            let delimiter = [csv.delimiter];
            let mut row = Vec::new();
            for line in lines_of(&text) {
                row.clear();
                row.extend(fields_of(line, &delimiter).map(|text| Cell { text, is_quoted: false }));
                if !visit(&row) {
                    break;
                }
            }
            return;
        }

        csv.each_row(Stretch { text: text.clone(), place: stretch.place }, &Request::default(), &mut |row| {
            visit(&Vec::from_iter(row.iter().map(|&cell| Cell { text: cell, is_quoted: was_quoted(cell, &text) })))
        });
    }
}
