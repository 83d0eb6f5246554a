//! `-header`: the names of the fields from a file's first line, and their types from a sample of the rest.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use arrow_buffer::Buffer;

use super::inference::Inference;
use crate::batch::{Slot, SourceChunk};
use crate::storage::text::advice::{self, FIX_MARK, SEPARATORS};
use crate::storage::text::scan::lines::{Lines, Records, first_chunk, lines_of};
use crate::storage::text::scan::sample::{Place, Sampler, Stretch};
use crate::storage::{Emit, InputFile, Location, Request, shown};
use crate::syntax::pig::RESERVED_WORDS;
use crate::types::{Field, Schema, number};

/// Enough rows to tell a header from a title.
const ROWS_COMPARED: usize = 6;

/// Takes a row's values, and gives false when it wants no more rows.
pub type VisitRow<'a> = &'a mut dyn FnMut(&[&[u8]]) -> bool;

/// A format whose records are fields with a delimiter between them.
pub trait Dialect {
    fn records(&self) -> &dyn Records;

    fn delimiter(&self) -> char;

    /// The loader as a script would call it, with this delimiter and perhaps `-header` added.
    fn call_with(&self, delimiter: char, adds_header: bool) -> String;

    /// Cuts text into rows one at a time, which is quick enough for a sample.
    fn each_row(&self, stretch: Stretch, request: &Request, visit: VisitRow);
}

pub fn is_blank(row: &[&[u8]]) -> bool {
    matches!(row, [only] if only.trim_ascii().is_empty())
}

pub fn unquoted(cell: &[u8]) -> &[u8] {
    let cell = cell.trim_ascii();
    cell.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(cell)
}

/// The words of a heading, with `_` between them.
pub fn name_from(heading: &[u8]) -> String {
    let words = heading.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').filter(|word| !word.is_empty());
    String::from_utf8_lossy(&words.collect::<Vec<_>>().join(&b'_')).into_owned()
}

/// The fields' names for these headings. Each is one that a script can write, and no two are the same.
pub fn names<Heading: AsRef<[u8]>>(headings: &[Heading]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, heading): (usize, &Heading)| {
        let mut name = name_from(heading.as_ref());
        if name.is_empty() {
            name = format!("f{index}");
        } else if !name.starts_with(char::is_alphabetic) {
            name.insert(0, 'f');
        } else if RESERVED_WORDS.iter().any(|word| word.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }

        while !taken.insert(name.clone()) {
            name += &format!("_{index}");
        }
        name
    };
    headings.iter().enumerate().map(name).collect()
}

/// The start of a file.
pub struct Header {
    pub headings: Vec<Vec<u8>>,
    /// The number of records that the header and the blank lines before it take up.
    pub record_count: usize,
    next_rows: Vec<Vec<Vec<u8>>>,
}

impl Header {
    /// It has no headings if all the lines are blank.
    pub fn of(text: &Buffer, dialect: &dyn Dialect, request: &Request) -> Header {
        let mut header = Header { headings: Vec::new(), record_count: 0, next_rows: Vec::new() };

        dialect.each_row(Stretch { text: text.clone(), place: Place::FileStart }, request, &mut |row| {
            let owned = row.iter().map(|cell| cell.to_vec()).collect();
            if !header.headings.is_empty() {
                header.next_rows.push(owned);
                return header.next_rows.len() < ROWS_COMPARED;
            }
            header.record_count += 1;
            if !is_blank(row) {
                header.headings = owned;
            }
            true
        });
        header
    }

    /// A header that has been found already, and ends after this many lines.
    pub fn of_headings(headings: Vec<Vec<u8>>, lines: usize) -> Header {
        Header { headings, record_count: lines, next_rows: Vec::new() }
    }

    /// Fails if the first line is empty, or has one cell where later rows have more.
    fn refuse_title(&self, file: &str) -> Result<()> {
        let filled = |row: &Vec<Vec<u8>>| row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
        let is_title = match filled(&self.headings) {
            0 => true,
            1 => self.next_rows.iter().any(|row| filled(row) > 1) && !self.is_beside_row_names(),
            _ => false,
        };
        ensure!(
            !is_title,
            "`-header` takes each file's first line for the names of its fields, but {file} starts with a title or an \
             empty row; remove that line, or load the file without `-header` and FILTER its first lines out"
        );
        Ok(())
    }

    /// R and pandas write `,price` over a table of one column, whose rows they number.
    fn is_beside_row_names(&self) -> bool {
        matches!(&self.headings[..], [first, _] if first.is_empty())
    }

    /// Checks that this is a header, and that it has the names that the first file gave.
    pub fn check(&self, start: &SourceChunk, request: &Request, tags: usize, emit: Emit) -> Result<()> {
        let Some(first_heading) = self.headings.first().map(|heading| unquoted(heading)) else { return Ok(()) };
        let file = shown(&start.start.file);

        self.refuse_title(&file)?;
        ensure!(
            !first_heading.first().is_some_and(u8::is_ascii_digit) || number::parse_double(first_heading).is_none(),
            "{file} starts with a number, so its first line is taken for data, which `-header` would lose"
        );

        let Some(schema) = &request.data_schema else { return Ok(()) };
        let mut own = lowercase(&names(&self.headings));
        let mut first: Vec<String> = schema.names().skip(tags).map(str::to_lowercase).collect();
        if own == first {
            return Ok(());
        }

        own.sort();
        first.sort();
        ensure!(
            own != first,
            "{file} has its columns in another order than the first file; LOAD it by itself, and UNION ONSCHEMA"
        );
        let problem = format!(
            "had a header unlike the first file's, and fields go by position{FIX_MARK}\
             to have them go by name, LOAD that file by itself, and UNION ONSCHEMA"
        );
        advice::remark(start, &problem, self.line_in(start), emit)
    }

    /// Warns if AS has one of the header's names in another place. AS goes by position, whatever the header says.
    pub fn note_order(&self, start: &SourceChunk, request: &Request, tags: usize, emit: Emit) -> Result<()> {
        let Some(declared) = &request.declared else { return Ok(()) };
        let headings: Vec<String> = self.headings.iter().map(|heading| name_from(heading)).collect();
        let is_elsewhere = |(at, field): (usize, &Field)| {
            let is_named =
                |heading: &String| field.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(heading));
            !headings.get(at).is_some_and(is_named) && headings.iter().any(is_named)
        };
        if !declared.iter().skip(tags).enumerate().any(is_elsewhere) {
            return Ok(());
        }

        let problem = format!(
            "was a header with the fields in another order{FIX_MARK}AS goes by position, so name them as the file does"
        );
        advice::remark(start, &problem, self.line_in(start), emit)
    }

    fn line_in(&self, start: &SourceChunk) -> Option<Slot> {
        let line = lines_of(&start.text).nth(self.record_count.checked_sub(1)?)?;
        Some(Slot::within(&start.text, line))
    }
}

/// The fields of the location's files, or `None` if it has none yet.
pub fn read(location: &Location, dialect: &dyn Dialect) -> Result<Option<Schema>> {
    let config = location.places.config.clone();
    let record_delimiter = config.get("textinputformat.record.delimiter").map(Vec::from);
    let request = Request { config, record_delimiter, ..Request::default() };

    let files = location.files_so_far()?;
    let Some((file, header)) = first_header(&files, dialect, &request)? else { return Ok(None) };

    if let [only] = &header.headings[..] {
        let is_other = |separator: &u8| only.contains(separator) && char::from(*separator) != dialect.delimiter();
        if let Some(other) = SEPARATORS.into_iter().find(is_other) {
            bail!(advice::wrong_separator(&shown(&file.path), other, dialect));
        }
    }
    header.refuse_title(&shown(&file.path))?;

    let names = names(&header.headings);
    let inference = infer_types(&files, &names, dialect, &request)?;
    let fields = names.into_iter().zip(inference.types());
    Ok(Some(fields.map(|(name, ty)| Field::named(name, ty)).collect()))
}

fn first_header<'a>(
    files: &'a [InputFile],
    dialect: &dyn Dialect,
    request: &Request,
) -> Result<Option<(&'a InputFile, Header)>> {
    for file in files {
        let header = Header::of(&first_chunk(file, request, dialect.records())?, dialect, request);
        if !header.headings.is_empty() {
            return Ok(Some((file, header)));
        }
    }
    Ok(None)
}

/// A file with another header is left out, since its fields may be others.
fn infer_types(files: &[InputFile], wanted: &[String], dialect: &dyn Dialect, request: &Request) -> Result<Inference> {
    let mut inference = Inference::new(wanted.len(), request.config.null_markers());
    let mut has_same_header = true;

    Sampler { request, records: dialect.records(), seekable: &Lines }.spread(files, &mut |stretch| {
        let place = stretch.place;
        let mut awaits_header = place == Place::FileStart;

        dialect.each_row(stretch, request, &mut |row| {
            if is_blank(row) {
                return true;
            }
            // The fields of a wider row have shifted, and a narrower one may be a piece of a record.
            let has_its_fields = row.len() == wanted.len() || row.len() < wanted.len() && place != Place::Anywhere;

            if std::mem::take(&mut awaits_header) {
                has_same_header = lowercase(&names(row)) == lowercase(wanted);
            } else if has_same_header && has_its_fields {
                inference.add_row(row);
            }
            has_same_header
        });
        true
    })?;
    Ok(inference)
}

fn lowercase(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.to_lowercase()).collect()
}
