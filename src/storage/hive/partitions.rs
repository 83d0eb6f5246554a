//! Folders named `key=value`, which hold the rows that have that value.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use bytes::Bytes;

use super::spellings::Spellings;
use crate::batch::{Batch, Column};
use crate::storage::{
    Emit, Folders, Framing, InputFile, Loader, Location, Part, PartWriter, Parts, Request, Split, Storer, Subfolder,
    Target,
};
use crate::types::hive_text::NULL_PARTITION;
use crate::types::{Field, Schema, Type, Value, iso8601};

/// The key that HiveColumnarLoader's range of days applies to.
const DAY_KEY: &str = "daydate";
const ESCAPED_SIGNS: &str = "\"#%'*/:=?\\{[]^";

/// Writes `%2F` and the like for what Hive keeps out of folders' names, and for bytes that are not UTF-8.
pub fn escape_partition_value(text: &[u8]) -> String {
    let escaped = |byte: u8| format!("%{byte:02X}");

    let mut name = String::new();
    for chunk in text.utf8_chunks() {
        for letter in chunk.valid().chars() {
            if letter.is_ascii_control() || ESCAPED_SIGNS.contains(letter) {
                name += &escaped(letter as u8);
            } else {
                name.push(letter);
            }
        }
        name.extend(chunk.invalid().iter().copied().map(escaped));
    }
    name
}

/// A `%` without two hexadecimal digits after it stands for itself.
pub fn unescape_partition_value(name: &str) -> Vec<u8> {
    let mut stretches = name.split('%');
    let mut text = stretches.next().unwrap_or_default().as_bytes().to_vec();

    for stretch in stretches {
        let escaped = stretch.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (byte, rest) = match escaped {
            Some(byte) => (byte, &stretch[2..]),
            None => (b'%', stretch),
        };
        text.push(byte);
        text.extend_from_slice(rest.as_bytes());
    }
    text
}

/// The folder's name, `key=value`.
fn partition_name(key: &str, value: &Value) -> String {
    let mut text = Vec::new();
    match *value {
        Value::DateTime(moment) => iso8601::write_timestamp(moment, moment.millis_of_day() != 0, &mut text),
        _ => value.write_text(&mut text),
    }

    let value = if text.is_empty() { NULL_PARTITION.to_owned() } else { escape_partition_value(&text) };
    format!("{}={value}", escape_partition_value(key.as_bytes()))
}

/// The keys and values in the folders above a file, outermost first.
pub fn partitions_of(file: &Path) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    file.parent().unwrap_or(file).iter().filter_map(|folder| folder.to_str()?.split_once('='))
}

/// The value of the innermost folder above `file` that has this key.
pub fn partition_value(file: &Path, key: &str) -> Option<Value> {
    let is_key = |name: &str| unescape_partition_value(name).eq_ignore_ascii_case(key.as_bytes());
    let (_, value) = partitions_of(file).rfind(|(name, _)| is_key(name))?;
    Some(if value == NULL_PARTITION { Value::Null } else { Value::text(unescape_partition_value(value)) })
}

/// Puts the partitions' values after the fields of the files.
pub struct PartitionedLoader {
    pub files: Box<dyn Loader>,
    pub schema: Schema,
    pub spellings: Option<Spellings>,
    /// `None` leaves it to the first file's path.
    pub keys: Option<Vec<String>>,
    /// Only the partitions whose `DAY_KEY` is in this range are read.
    pub days: Option<RangeInclusive<String>>,
}

impl PartitionedLoader {
    fn partition_keys(&self, location: &Location) -> Result<Vec<String>> {
        if let Some(keys) = &self.keys {
            return Ok(keys.clone());
        }

        let files = location.files_so_far()?;
        let Some(first) = files.first() else { return Ok(Vec::new()) };
        Ok(partitions_of(&first.path).map(|(key, _)| key.to_owned()).collect())
    }
}

impl Loader for PartitionedLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        let keys = self.partition_keys(location)?.into_iter().map(|key| Field::named(key, Type::Chararray));
        Ok(Some(self.schema.iter().cloned().chain(keys).collect()))
    }

    fn prepare(&self, location: &Location, request: &mut Request) -> Result<()> {
        self.files.prepare(location, request)
    }

    fn is_compact(&self) -> bool {
        self.files.is_compact()
    }

    fn can_skip(&self) -> bool {
        self.files.can_skip()
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        self.files.row_count(file)
    }

    fn splits(&self, mut files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        if let Some(days) = &self.days {
            let day_of = |file: &InputFile| partition_value(&file.path, DAY_KEY).unwrap_or_default().to_string();
            files.retain(|file| days.contains(&day_of(file)));
        }

        splits_by_partition(&*self.files, &files, request)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let keys = request.data_schema.iter().flat_map(|schema| schema.names().skip(self.schema.len()));
        let mut parts = self.files.open(split, request)?;
        if let Some(spellings) = &self.spellings {
            parts = with_rows_changed(parts, move |rows| spellings.respell(&rows));
        }
        Ok(with_partition_values(parts, split, keys, self.schema.len()))
    }
}

/// Splits of which none has files of two partitions.
pub fn splits_by_partition(loader: &dyn Loader, files: &[InputFile], request: &Request) -> Result<Vec<Split>> {
    let mut splits = Vec::new();
    for partition in files.chunk_by(|a, b| partitions_of(&a.path).eq(partitions_of(&b.path))) {
        splits.extend(loader.splits(partition.to_vec(), request)?);
    }
    Ok(splits)
}

/// Puts the values of these keys after the files' own fields, of which there are `width`, in every row of such a split.
pub fn with_partition_values<'a, 'k>(
    parts: Parts<'a>,
    split: &Split,
    keys: impl Iterator<Item = &'k str>,
    width: usize,
) -> Parts<'a> {
    let value_of = |key: &str| {
        let (first_file, _) = split.ranges()[0];
        partition_value(&first_file.path, key).unwrap_or_default()
    };
    let values: Vec<Value> = keys.map(value_of).collect();

    with_rows_changed(parts, move |rows| {
        let len = rows.len();
        let mut columns = rows.resized(width).into_columns();
        columns.extend(values.iter().map(|value| Column::constant(value, len)));
        Batch::new(len, columns)
    })
}

fn with_rows_changed<'a>(parts: Parts<'a>, change: impl Fn(Batch) -> Batch + Clone + Send + 'a) -> Parts<'a> {
    Box::new(parts.map(move |part| {
        let part = part?;
        let change = change.clone();
        Ok(Box::new(move |emit: Emit| part(&mut |rows, chunk| emit(change(rows), chunk))) as Part<'a>)
    }))
}

/// Sends rows to partitions by their last fields.
pub struct PartitionedStorer {
    files: Box<dyn Storer>,
    folders: Folders,
}

impl PartitionedStorer {
    /// The files have `width` fields.
    pub fn new(files: Box<dyn Storer>, width: usize, keys: Vec<String>) -> PartitionedStorer {
        let key_fields = (width..width + keys.len()).collect();
        let subfolder = move |values: &Batch| {
            let path = keys.iter().zip(values.row(0)).map(|(key, value)| partition_name(key, &value)).collect();
            Ok(Subfolder { path, prefix: None })
        };

        let folders = Folders { keys: key_fields, removes_keys: true, name: Box::new(subfolder) };
        PartitionedStorer { files, folders }
    }
}

impl Storer for PartitionedStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.files.start(target)
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        self.files.write(rows, out)
    }

    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        self.files.join(files, out)
    }

    fn folders(&self) -> Option<&Folders> {
        Some(&self.folders)
    }
}
