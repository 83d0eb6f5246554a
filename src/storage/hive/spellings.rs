//! Rewrites the booleans and timestamps that a text table may spell in other ways, so that the plan's casts read them.

use anyhow::{Context, Result};

use super::Table;
use crate::batch::{Batch, Column, Data, Strings};
use crate::functions::DatePattern;
use crate::storage::column_type::Columns;
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Zone, hive_text, iso8601};

pub const EXTENDED_BOOLEANS_KEY: &str = "hive.lazysimple.extended_boolean_literal";
pub const TIMESTAMP_FORMATS_KEY: &str = "timestamp.formats";

enum TimestampFormat {
    /// Milliseconds since 1970.
    Millis,
    Pattern(DatePattern),
}

pub struct Spellings {
    columns: Columns,
    has_extended_booleans: bool,
    timestamp_formats: Vec<TimestampFormat>,
    /// In milliseconds since 1970. It gives a year of two digits its century.
    now: i64,
}

impl Spellings {
    /// `None` if the table has only the usual ones.
    pub(super) fn of(table: &Table) -> Result<Option<Spellings>> {
        let formats = table.given(TIMESTAMP_FORMATS_KEY).map(split_at_commas).unwrap_or_default();
        let timestamp_formats: Vec<_> = formats.iter().map(|text| TimestampFormat::new(text)).collect::<Result<_>>()?;
        let has_extended_booleans = table.has_flag(EXTENDED_BOOLEANS_KEY);
        let now = jiff::Timestamp::now().as_millisecond();

        let has_any = has_extended_booleans || !timestamp_formats.is_empty();
        Ok(has_any.then(|| Spellings { columns: table.columns.clone(), has_extended_booleans, timestamp_formats, now }))
    }

    pub fn respell(&self, rows: &Batch) -> Batch {
        self.in_fields(rows, self.columns.iter().map(|(_, ty)| ty))
    }

    fn in_fields<'t>(&self, rows: &Batch, types: impl IntoIterator<Item = &'t HiveType>) -> Batch {
        let mut columns = rows.columns().to_vec();
        for (column, ty) in columns.iter_mut().zip(types) {
            if let Some(data) = self.in_values(&column.data, ty) {
                *column = Column::new(data, column.nulls.clone());
            }
        }
        rows.with_columns(columns)
    }

    /// `None` if they stay as they are.
    fn in_values(&self, values: &Data, ty: &HiveType) -> Option<Data> {
        let in_struct = |rows, fields: &Columns| self.in_fields(rows, fields.iter().map(|(_, ty)| ty));

        Some(match (values, ty) {
            (Data::Tuple(rows), HiveType::Struct(fields)) => Data::Tuple(in_struct(rows, fields)),
            (Data::Bag(bags), HiveType::Array(element)) => Data::Bag(bags.with_rows(match &**element {
                HiveType::Struct(fields) => in_struct(bags.rows(), fields),
                other => self.in_fields(bags.rows(), [other]),
            })),
            (Data::Map(maps), HiveType::Map(_, value_type)) => {
                Data::Map(maps.with_rows(self.in_fields(maps.rows(), [&HiveType::String, &**value_type])))
            }
            (Data::Bytearray(texts), HiveType::Boolean) if self.has_extended_booleans => {
                Data::Bytearray(Strings::build(texts.len(), |row, out| out.extend(usual_boolean(texts.get(row)))))
            }
            (Data::Bytearray(texts), HiveType::Timestamp) if !self.timestamp_formats.is_empty() => {
                Data::Bytearray(Strings::build(texts.len(), |row, out| self.write_timestamp(texts.get(row), out)))
            }
            _ => return None,
        })
    }

    /// The first format that fits counts. Text that fits none may still be in the usual form.
    fn write_timestamp(&self, text: &[u8], out: &mut Vec<u8>) {
        match self.timestamp_formats.iter().find_map(|format| format.read(text, self.now)) {
            Some(moment) => iso8601::write_timestamp(moment, true, out),
            None => out.extend_from_slice(text),
        }
    }
}

impl TimestampFormat {
    fn new(text: &str) -> Result<TimestampFormat> {
        if text.eq_ignore_ascii_case("millis") {
            return Ok(TimestampFormat::Millis);
        }
        let pattern = DatePattern::compile(text.as_bytes());
        Ok(TimestampFormat::Pattern(pattern.with_context(|| format!("`{TIMESTAMP_FORMATS_KEY}` has '{text}'"))?))
    }

    fn read(&self, text: &[u8], now: i64) -> Option<DateTime> {
        match self {
            TimestampFormat::Millis => DateTime::new(hive_text::whole_number(text)?, Zone::UTC),
            TimestampFormat::Pattern(pattern) => pattern.try_parse(text, Zone::UTC, now),
        }
    }
}

fn usual_boolean(text: &[u8]) -> &[u8] {
    match text {
        b"t" | b"T" | b"1" => b"true",
        b"f" | b"F" | b"0" => b"false",
        _ => text,
    }
}

/// A backslash keeps a comma within an item.
fn split_at_commas(list: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for part in list.split(',') {
        match items.last_mut().filter(|item| item.ends_with('\\')) {
            Some(item) => item.replace_range(item.len() - 1.., &format!(",{part}")),
            None => items.push(part.to_owned()),
        }
    }
    items
}
