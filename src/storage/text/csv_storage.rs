//! CSVExcelStorage's options, and writing quoted CSV.

use anyhow::{Result, ensure};

use super::csv_loader::CsvLoader;
use super::parse_delimiter;
use crate::batch::{Batch, Column, Data, text};
use crate::storage::formats::unknown_option;
use crate::storage::{Framing, PartWriter, Storer, Target};
use crate::types::{Schema, Value};

/// Stands in place of all of Piggybank's options, and does what it does for PigStorage.
const HEADER_OPTION: &str = "-header";
/// The words that each argument after the delimiter may be, with the default first.
const CHOICES: [&[&str]; 3] = [
    &["YES_MULTILINE", "NO_MULTILINE"],
    &["NOCHANGE", "UNIX", "WINDOWS"],
    &["DEFAULT", "READ_INPUT_HEADER", "SKIP_INPUT_HEADER", "WRITE_OUTPUT_HEADER", "SKIP_OUTPUT_HEADER"],
];
/// Few enough that writing them a second time costs little.
const TRIAL_ROWS: usize = 256;

pub struct CsvStorage {
    pub loader: CsvLoader,
    /// What line ends within a field become.
    line_end: Option<&'static [u8]>,
    header: Option<Schema>,
}

impl CsvStorage {
    pub fn new(arguments: &[String], schema: Option<&Schema>) -> Result<CsvStorage> {
        ensure!(arguments.len() <= 4, "CSVExcelStorage takes a delimiter and up to three options");
        let delimiter = arguments.first().map_or(Ok(','), |text| parse_delimiter(text))?;
        ensure!(
            delimiter.is_ascii() && !"\"\r\n".contains(delimiter),
            "CSV cannot have {delimiter:?} as its delimiter"
        );
        let has_header = arguments.get(1..).is_some_and(|options| options == [HEADER_OPTION]);
        let choice = |index: usize| {
            let Some(word) = arguments.get(index + 1).filter(|_| !has_header) else { return Ok(CHOICES[index][0]) };
            let found = CHOICES[index].iter().find(|known| known.eq_ignore_ascii_case(word));
            let role = format!("CSVExcelStorage's {} argument", ["second", "third", "fourth"][index]);
            found.copied().ok_or_else(|| unknown_option(&role, word, CHOICES[index]))
        };
        let (multiline, line_end, header) = (choice(0)?, choice(1)?, choice(2)?);
        let loader = CsvLoader {
            delimiter: delimiter as u8,
            is_multiline: multiline == "YES_MULTILINE",
            skips_header: has_header || header == "SKIP_INPUT_HEADER",
            names_fields: has_header,
            drops_empty_last_field: false,
        };
        let line_end = match line_end {
            "UNIX" => Some(&b"\n"[..]),
            "WINDOWS" => Some(&b"\r\n"[..]),
            _ => None,
        };
        Ok(CsvStorage {
            loader,
            line_end,
            header: schema.filter(|_| has_header || header == "WRITE_OUTPUT_HEADER").cloned(),
        })
    }

    /// Rows are written without a look at each value, until some need quotes.
    fn write_rows(&self, rows: &Batch, out: &mut Vec<u8>) {
        let mut is_plain = self.line_end.is_none_or(|end| end == b"\n");
        for rows in rows.chunks(TRIAL_ROWS) {
            is_plain = is_plain && text::try_write_lines(&rows, self.loader.delimiter, Some(b'"'), b"", out);
            if !is_plain {
                self.write_quoting(&rows, out);
            }
        }
    }

    fn write_quoting(&self, rows: &Batch, out: &mut Vec<u8>) {
        let delimiter = self.loader.delimiter;
        let is_special = |byte: u8| (byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        let is_safe = |column: &Column| {
            matches!(column.data, Data::Int(_) | Data::Long(_) | Data::Double(_)) && b",;|\t".contains(&delimiter)
        };
        let columns: Vec<_> = rows.columns().iter().map(|column| (text::Cells::of(column), is_safe(column))).collect();
        for row in 0..rows.len() {
            for (at, (cells, is_safe)) in columns[..rows.width_of(row)].iter().enumerate() {
                if at > 0 {
                    out.push(delimiter);
                }
                let start = out.len();
                cells.write(row, out);
                if !is_safe && out[start..].iter().fold(false, |any, &byte| any | is_special(byte)) {
                    let field = out.split_off(start);
                    self.write_quoted(&field, out);
                }
            }
            out.extend_from_slice(self.line_end.unwrap_or(b"\n"));
        }
    }

    fn write_quoted(&self, field: &[u8], out: &mut Vec<u8>) {
        out.push(b'"');
        for (at, &byte) in field.iter().enumerate() {
            match (byte, self.line_end) {
                (b'"', _) => out.extend_from_slice(b"\"\""),
                (b'\r', Some(_)) if field.get(at + 1) == Some(&b'\n') => {}
                (b'\n', Some(line_end)) => out.extend_from_slice(line_end),
                _ => out.push(byte),
            }
        }
        out.push(b'"');
    }
}

impl Storer for CsvStorage {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let mut header = Vec::new();
        if let Some(schema) = &self.header {
            self.write_rows(
                &Batch::from_rows(vec![schema.fully_named().names().map(Value::text).collect()]),
                &mut header,
            );
        }
        Ok(Framing { header, codec: target.codec, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        self.write_rows(&*rows.in_memory()?, &mut out.buffer);
        Ok(())
    }
}
