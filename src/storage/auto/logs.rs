//! Apache's access logs, with names and types for their fields.

use anyhow::Result;

use super::format::Format;
use super::refuse;
use super::values::FieldReader;
use crate::batch::{Batch, SourceChunk};
use crate::storage::Request;
use crate::storage::text::advice::place_of;
use crate::storage::text::other::regex_loader::RegexLoader;
use crate::storage::text::scan::lines::lines_of;
use crate::types::{Field, Schema, Type};

const FIELDS: [(&str, Type); 11] = [
    ("host", Type::Chararray),
    ("identity", Type::Chararray),
    ("user", Type::Chararray),
    ("time", Type::DateTime),
    ("method", Type::Chararray),
    ("path", Type::Chararray),
    ("protocol", Type::Chararray),
    ("status", Type::Long),
    ("bytes", Type::Long),
    ("referrer", Type::Chararray),
    ("agent", Type::Chararray),
];
/// The common format has no referrer and no agent.
const COMMON_WIDTH: usize = 9;
const TIME_PATTERN: &str = "dd/MMM/yyyy:HH:mm:ss Z";
const LINES_TRIED: usize = 20;

pub fn loader(format: Format) -> RegexLoader {
    if format == Format::CommonLog { RegexLoader::common_log() } else { RegexLoader::combined_log() }
}

/// The format that most of the first lines are in, if they are a log's.
pub fn format_of(head: &[u8]) -> Option<Format> {
    let text = [head.trim_ascii_end(), b"\n"].concat();
    let lines: Vec<&[u8]> = lines_of(&text).filter(|line| !line.trim_ascii().is_empty()).take(LINES_TRIED).collect();

    // Compiling the patterns takes longer than a small file does to read.
    memchr::memmem::find(&text, b"] \"")?;
    let fits = |&format: &Format| loader(format).count_matching(&lines) * 2 > lines.len();
    [Format::CombinedLog, Format::CommonLog].into_iter().find(fits)
}

pub fn schema(format: Format) -> Schema {
    let width = if format == Format::CommonLog { COMMON_WIDTH } else { FIELDS.len() };
    FIELDS.into_iter().take(width).map(|(name, ty)| Field::named(name, ty)).collect()
}

/// Reads times, and makes a null of each `-`.
pub fn typed(rows: Batch, source: &SourceChunk, request: &Request) -> Result<Batch> {
    let len = rows.len();
    let mut columns = Vec::new();

    for (index, column) in rows.into_columns().into_iter().enumerate() {
        let mut reader = FieldReader::of_field(index, request);
        reader.nulls.push(b"-".to_vec());
        reader.set_date_pattern(TIME_PATTERN)?;

        columns.push(match reader.read(&column) {
            Ok(typed) => typed,
            Err(row) => {
                let values = column.strings();
                let message = reader.misfit(values.get(row), &place_of(source, values.get(row)));
                return refuse(message, format!("give `{}` the type chararray in AS", reader.name));
            }
        });
    }
    Ok(Batch::new(len, columns))
}
