//! RegexSerDe: the groups of a pattern are a line's columns. Unlike in MyRegExLoader, the pattern must match all of a
//! line, and one that it does not match is a row of nulls.

use anyhow::{Context, Result, ensure};

use super::Table;
use super::text_files::{TextFiles, rows_of_slices};
use crate::batch::{Column, Data, Slot};
use crate::functions::Patterns;
use crate::storage::column_type::Columns;
use crate::storage::text::advice;
use crate::storage::text::scan::lines::{self, Chunk, ChunkParser};
use crate::storage::{Emit, InputFile, Loader, Location, Parts, Request, Split};
use crate::types::hive_type::HiveType;

const PATTERN_KEY: &str = "input.regex";

pub struct RegexRows {
    files: TextFiles,
    columns: Columns,
    pattern: String,
}

impl RegexRows {
    pub(super) fn of(table: &Table) -> Result<RegexRows> {
        let written = table.given(PATTERN_KEY).with_context(|| format!("RegexSerDe needs `{PATTERN_KEY}`"))?;
        let flags = if table.has_flag("input.regex.case.insensitive") { "si" } else { "s" };
        let pattern = format!("(?{flags}){written}");

        // Group 0 is the whole match, and is not a column.
        let group_count = Patterns::whole(true).get(pattern.as_bytes())?.group_count() - 1;
        let width = table.columns.len();
        ensure!(group_count == width, "`{PATTERN_KEY}` has {group_count} groups, and the table has {width} columns");

        for (name, ty) in &table.columns {
            ensure!(!ty.to_pig().is_complex(), "RegexSerDe cannot read `{name}`, which is {ty}");
        }
        Ok(RegexRows { files: TextFiles::of(table)?, columns: table.columns.clone(), pattern })
    }
}

impl Loader for RegexRows {
    fn prepare(&self, _location: &Location, request: &mut Request) -> Result<()> {
        self.files.prepare(request)
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &self.files)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, &self.files, move || LineMatcher { table: self, request })
    }
}

struct LineMatcher<'a> {
    table: &'a RegexRows,
    request: &'a Request,
}

impl ChunkParser for LineMatcher<'_> {
    fn parse(&mut self, Chunk { source, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let RegexRows { files, columns, pattern } = self.table;
        let mut patterns = Patterns::whole(true);
        let pattern = patterns.get(pattern.as_bytes())?;

        let mut fields = vec![Vec::new(); columns.len()];
        let mut unmatched = Vec::new();
        for line in files.rows_of(&source, is_file_start, self.request) {
            let is_match = pattern.find(line).with_context(|| advice::place_of(&source, line))?.is_some();
            if !is_match {
                unmatched.push(Slot::within(&source.text, line));
            }

            for (field, group) in fields.iter_mut().zip(1..) {
                let value = if is_match { pattern.group(line, group) } else { None };
                field.push(value.map(|value| Slot::within(&source.text, value)));
            }
        }
        advice::warn(&source, "gave nulls because the line does not match the table's pattern", unmatched, emit)?;

        let rows = rows_of_slices(&source.text, fields);
        let converted = rows.columns().iter().zip(columns).map(|(texts, (_, ty))| converted(texts, ty)).collect();
        emit(rows.with_columns(converted), Some(&source))
    }
}

/// The plan's cast does the rest. To this SerDe, any text but `true` is false.
fn converted(column: &Column, ty: &HiveType) -> Column {
    let texts = column.strings();
    let data = match ty {
        HiveType::Boolean => Data::Boolean(texts.iter().map(|text| text.eq_ignore_ascii_case(b"true")).collect()),
        HiveType::Binary => Data::Bytearray(texts),
        _ => return column.clone(),
    };
    Column::new(data, column.nulls.clone())
}
