//! Tells a file's format from its first bytes.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indexmap::IndexMap;
use quick_xml::events::Event;

use super::{Survey, give, logs, refuse};
use crate::storage::formats::unknown_option;
use crate::storage::text::advice::loader_for;
use crate::storage::{Codec, InputFile, decoded, shown};
use crate::types::{Field, Schema, Type};

const HEAD_BYTES: u64 = 16 << 10;
/// An XML file may have a long preface before its rows.
const XML_HEAD_BYTES: u64 = 1 << 20;
/// Text may have a stray zero byte, but not one in this many.
const BYTES_FOR_EACH_ZERO: usize = 100;
const MOST_STRAY_ZEROS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Delimited,
    Lines,
    Json,
    Xml,
    CommonLog,
    CombinedLog,
    Parquet,
    Orc,
    Avro,
    Sequence,
    Binary,
}

/// A format's first name is the one that is shown.
const NAMES: [(&str, Format); 14] = [
    ("csv", Format::Delimited),
    ("tsv", Format::Delimited),
    ("lines", Format::Lines),
    ("json", Format::Json),
    ("jsonl", Format::Json),
    ("ndjson", Format::Json),
    ("xml", Format::Xml),
    ("common-log", Format::CommonLog),
    ("combined-log", Format::CombinedLog),
    ("parquet", Format::Parquet),
    ("orc", Format::Orc),
    ("avro", Format::Avro),
    ("sequence", Format::Sequence),
    ("bin", Format::Binary),
];

impl Format {
    pub fn named(name: &str) -> Result<Format> {
        match NAMES.iter().find(|(own, _)| *own == name) {
            Some(&(_, format)) => Ok(format),
            None => bail!(unknown_option("`-format`", name, &NAMES.map(|(name, _)| name))),
        }
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }
}

/// The suffix in lower case, before any for compression.
pub fn suffix(file: &InputFile) -> String {
    let is_compressed = Codec::of_name(&file.path) != Codec::Plain;
    let name = if is_compressed { file.path.file_stem() } else { file.path.file_name() };
    let suffix = name.and_then(|name| Path::new(name).extension());
    suffix.map(|suffix| suffix.to_string_lossy().to_lowercase()).unwrap_or_default()
}

/// Whether it is named as Hadoop and Pig name their output, which seldom has a header.
pub fn is_part_file(file: &InputFile) -> bool {
    file.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"))
}

fn head_of(file: &InputFile, bytes: u64) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(decoded(file)?);
        let mut head = Vec::new();
        text.take(bytes).read_to_end(&mut head)?;
        Ok(head)
    };
    read().with_context(|| file.cannot_read())
}

pub fn guess(file: &InputFile) -> Result<Format> {
    let head = head_of(file, HEAD_BYTES)?;
    let name = shown(&file.path);

    match loader_for(&head) {
        None => {}
        Some("ParquetLoader") => return Ok(Format::Parquet),
        Some("OrcStorage") => return Ok(Format::Orc),
        Some("AvroStorage") => return Ok(Format::Avro),
        Some("SequenceFileLoader") => return Ok(Format::Sequence),
        Some("BinStorage") => return Ok(Format::Binary),
        Some(other) => {
            return refuse(format!("{name} does not say what its columns are"), format!("load it `USING {other}`"));
        }
    }

    let zeros = memchr::memchr_iter(0, &head).count();
    if zeros > MOST_STRAY_ZEROS && zeros * BYTES_FOR_EACH_ZERO > head.len() {
        let message = format!("{name} is not text, and not in a binary format that is known here");
        return refuse(message, "save it as CSV, in UTF-8".to_owned());
    }
    Ok(text_format(&head, &suffix(file)))
}

fn text_format(head: &[u8], suffix: &str) -> Format {
    let text = head.trim_ascii_start();
    let second = text.get(1..).unwrap_or_default().trim_ascii_start().first();

    match (text.first(), second) {
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')) => Format::Json,
        _ if matches!(suffix, "json" | "jsonl" | "ndjson") => Format::Json,
        _ if text.starts_with(b"<?xml") || suffix == "xml" => Format::Xml,
        _ => logs::format_of(text).unwrap_or(Format::Delimited),
    }
}

/// Takes the outermost element that repeats for a row.
pub fn guess_element(survey: &mut Survey) -> Result<Schema> {
    if survey.options.element.is_none() {
        let file = &survey.files[0];
        let Some(element) = repeated_element(&head_of(file, XML_HEAD_BYTES)?) else {
            let message =
                format!("no element repeats at the start of {}, so its rows are not known", shown(&file.path));
            return refuse(message, format!("{}, with the name of the element", give("-element NAME")));
        };
        survey.options.element = Some(element);
    }
    Ok([Field::named("xml", Type::Chararray)].into())
}

fn repeated_element(head: &[u8]) -> Option<String> {
    let mut reader = quick_xml::Reader::from_reader(head);
    let mut counts: IndexMap<(usize, String), usize> = IndexMap::new();
    let mut depth = 0_usize;

    // The head may stop anywhere, so an error is only its end.
    while let Ok(event) = reader.read_event() {
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            let name = String::from_utf8_lossy(tag.name().as_ref().as_ref()).into_owned();
            *counts.entry((depth, name)).or_default() += 1;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => break,
            _ => {}
        }
    }

    let repeated = counts.into_iter().filter(|&(_, count)| count > 1);
    repeated.min_by_key(|&((depth, _), count)| (depth, std::cmp::Reverse(count))).map(|((_, name), _)| name)
}
