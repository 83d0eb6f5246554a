//! `-header`: field names from a file's first line.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::advice::{self, SEPARATORS, fields_of};
use super::lines::{Records, first_chunk};
use super::quotes::quoted_stretches;
use crate::batch::{Slot, SourceChunk};
use crate::storage::{Emit, Location, Request, shown};
use crate::syntax::RESERVED_WORDS;
use crate::types::{Field, Schema, Type, number};

/// How a loader's records are written.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    pub loader: &'static str,
    pub records: &'a dyn Records,
    /// Whether a delimiter or a line end between quotes is text.
    pub has_quotes: bool,
}

impl Form<'_> {
    /// The first few records, with a space for each delimiter or line end that is text.
    fn first_records(&self, text: &[u8], delimiter: &[u8]) -> Vec<Vec<u8>> {
        let mut plain = text.to_vec();
        for quoted in quoted_stretches(text, delimiter[0]).take_while(|_| self.has_quotes) {
            let is_separator = |byte: &&mut u8| [delimiter[0], b'\n'].contains(byte);
            plain[quoted.start..quoted.end.min(text.len())]
                .iter_mut()
                .filter(is_separator)
                .for_each(|byte| *byte = b' ');
        }
        plain.split(|&byte| byte == b'\n').take(6).map(Vec::from).collect()
    }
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

/// Each is a name that a script can write, and no two are the same.
fn names(line: &[u8], delimiter: &[u8]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, heading): (usize, &[u8])| {
        let mut name = name_from(heading);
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
    fields_of(line, delimiter).enumerate().map(name).collect()
}

/// From the location's first file.
pub fn read(location: &Location, delimiter: &[u8], form: Form) -> Result<Option<Schema>> {
    let Some(file) = location.files_so_far()?.into_iter().next() else { return Ok(None) };
    let request = Request { config: location.places.config.clone(), ..Request::default() };
    let records = form.first_records(&first_chunk(&file, &request, form.records)?, delimiter);
    let (line, names) = (&records[0], names(&records[0], delimiter));
    if let (1, Some(other)) = (names.len(), SEPARATORS.into_iter().find(|separator| line.contains(separator))) {
        bail!(advice::wrong_separator(&shown(&file.path), other, delimiter, form.loader));
    }
    refuse_title(&records, delimiter, &shown(&file.path))?;
    Ok(Some(names.into_iter().map(|name| Field::named(name, Type::Bytearray)).collect()))
}

fn refuse_title(records: &[Vec<u8>], delimiter: &[u8], file: &str) -> Result<()> {
    let (header, mut lines) = (&records[0][..], records[1..].iter().map(Vec::as_slice));
    let filled = |line| fields_of(line, delimiter).filter(|cell| !cell.trim_ascii().is_empty()).count();
    ensure!(
        filled(header) > 1 || lines.all(|line| filled(line) <= filled(header).max(1)) && filled(header) > 0,
        "`-header` takes each file's first line for the names of its fields, but {file} starts with a title or an \
         empty line; remove that line, or load the file without `-header` and FILTER its first lines out"
    );
    Ok(())
}

/// Checks a file's header against its next line, and against the names that the first file gave.
pub fn compare(
    start: &SourceChunk,
    delimiter: &[u8],
    form: Form,
    request: &Request,
    tags: usize,
    emit: Emit,
) -> Result<()> {
    let (records, file) = (form.first_records(&start.text, delimiter), shown(&start.start.file));
    let header = &records[0];
    refuse_title(&records, delimiter, &file)?;
    let first_cell = fields_of(header, delimiter).next().map(unquoted).unwrap_or_default();
    ensure!(
        !first_cell.first().is_some_and(u8::is_ascii_digit) || number::parse_double(first_cell).is_none(),
        "{file} starts with a number, so its first line is taken for data, which `-header` would lose"
    );
    let Some(schema) = &request.data_schema else { return Ok(()) };
    let mut own: Vec<String> = names(header, delimiter).iter().map(|name| name.to_lowercase()).collect();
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
    advice::warn(
        start,
        "had a header unlike the first file's, and fields go by position",
        [Slot::new(0, header.len())],
        emit,
    )
}
