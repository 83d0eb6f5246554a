//! The formats of one file, and the options that AutoStorage has as a storer.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::storage::formats::unknown_option;
use crate::storage::{Codec, OVERWRITE_OPTION, is_standard_output, parse_delimiter, shown};
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};

const FORMAT_OPTION: &str = "-format";
const OPTIONS: [&str; 6] = [FORMAT_OPTION, "-delimiter", "-header", "-noheader", "-spreadsheet", OVERWRITE_OPTION];

/// Each is a suffix too. Where a format has two, the first is its usual one.
const FORMATS: [(&str, FileFormat); 8] = [
    ("csv", FileFormat::Csv),
    ("tsv", FileFormat::Tsv),
    ("json", FileFormat::Json),
    ("jsonl", FileFormat::JsonLines),
    ("ndjson", FileFormat::JsonLines),
    ("parquet", FileFormat::Parquet),
    ("orc", FileFormat::Orc),
    ("avro", FileFormat::Avro),
];

#[derive(Clone, Copy, PartialEq)]
pub enum FileFormat {
    Csv,
    Tsv,
    /// One array of objects.
    Json,
    /// An object on each line.
    JsonLines,
    Parquet,
    Orc,
    Avro,
}

impl FileFormat {
    fn named(name: &str) -> Option<FileFormat> {
        FORMATS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, format)| *format)
    }

    pub(super) fn name(self) -> &'static str {
        FORMATS.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }

    /// By the suffix, or the one before that of a codec.
    pub fn of_name(path: &Path) -> Option<FileFormat> {
        let unpacked = if Codec::of_name(path) == Codec::Plain { path } else { Path::new(path.file_stem()?) };
        FileFormat::named(unpacked.extension()?.to_str()?)
    }

    /// The format of an output for which no option gives one.
    pub fn for_output(path: &Path) -> Result<FileFormat> {
        if is_standard_output(path) {
            return Ok(FileFormat::Csv);
        }
        if let Some(format) = FileFormat::of_name(path) {
            return Ok(format);
        }

        let error =
            Diagnostic::new(Span::default(), format!("the name `{}` does not say which format to write", shown(path)));
        bail!(
            error
                .note(format!(
                    "the suffixes are {}; after that of a text format may come `.gz`, `.bz2` or `.zst`",
                    listed(".")
                ))
                .help("end the name with one of them, or name the format, as in `AutoStorage('-format csv')`")
        )
    }

    /// Whether AutoStorage's arguments name a format.
    pub fn is_given(spec: &FunctionSpec) -> bool {
        words(&spec.arguments).any(|word| word == FORMAT_OPTION)
    }

    pub fn as_option(self) -> String {
        format!("{FORMAT_OPTION} {}", self.name())
    }
}

fn listed(prefix: &str) -> String {
    FORMATS.map(|(name, _)| format!("`{prefix}{name}`")).join(", ")
}

/// A tab is no space between words, since it may be the delimiter.
fn words(arguments: &[String]) -> impl Iterator<Item = &str> {
    arguments.iter().flat_map(|argument| argument.split([' ', '\n'])).filter(|word| !word.is_empty())
}

pub struct Options {
    pub format: FileFormat,
    pub delimiter: Option<u8>,
    /// By default there is a header if there is a schema.
    pub has_header: Option<bool>,
    pub is_for_spreadsheet: bool,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Options> {
        let mut format = None;
        let mut delimiter = None;
        let mut has_header = None;
        let mut is_for_spreadsheet = false;
        let mut option_for_csv = None;

        let mut words = words(arguments);
        while let Some(option) = words.next() {
            match option {
                FORMAT_OPTION => {
                    let named = words.next().and_then(FileFormat::named);
                    format = Some(named.with_context(|| format!("`{FORMAT_OPTION}` needs one of {}", listed("")))?);
                    continue;
                }
                "-delimiter" => delimiter = Some(delimiter_named(words.next())?),
                "-header" => has_header = Some(true),
                "-noheader" => has_header = Some(false),
                "-spreadsheet" => is_for_spreadsheet = true,
                _ => bail!(unknown_option("AutoStorage, in a STORE,", option, &OPTIONS)),
            }
            option_for_csv = Some(option);
        }

        let format = format.with_context(|| format!("AutoStorage needs `{FORMAT_OPTION}` here"))?;
        if let Some(option) = option_for_csv {
            let is_delimited = matches!(format, FileFormat::Csv | FileFormat::Tsv);
            ensure!(is_delimited, "`{option}` is for csv and tsv, and this file is {}", format.name());
        }
        Ok(Options { format, delimiter, has_header, is_for_spreadsheet })
    }
}

fn delimiter_named(word: Option<&str>) -> Result<u8> {
    let letter = match word {
        Some("tab") => Some('\t'),
        Some("space") => Some(' '),
        word => word.and_then(|word| parse_delimiter(word).ok()),
    };

    let usable = letter.filter(|letter| letter.is_ascii() && !matches!(letter, '"' | '\r' | '\n'));
    let usable =
        usable.context("`-delimiter` needs `tab`, `space`, or one ASCII character that is no quote or line end")?;
    Ok(usable as u8)
}
