//! Partitions' values, and their folders' names.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::{Column, Files, Partition, Properties, Table, location_under};
use crate::storage::{escape_partition_value, unescape_partition_value};
use crate::syntax::{Diagnostic, Span};
pub use crate::types::hive_text::NULL_PARTITION;
use crate::types::hive_type::HiveType;
use crate::types::{Value, hive_text, number};

/// A value, or none, for each of a table's partition columns.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct PartitionSpec(pub Vec<Option<String>>);

impl PartitionSpec {
    /// Whether a partition of the table has each value that is given.
    pub fn matches(&self, table: &Table, partition: &Partition) -> bool {
        let mut pairs = self.0.iter().zip(table.canonical_values(partition));
        pairs.all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| *wanted == value))
    }

    /// The values, if it names one partition.
    pub fn whole(&self) -> Option<Vec<String>> {
        self.0.iter().cloned().collect()
    }
}

/// The one way to write the value, so that `07` and `7` are one partition.
fn canonical(column: &Column, text: &str) -> Result<String> {
    let ty = HiveType::parse(&column.ty)?;
    if text.is_empty() || text == NULL_PARTITION {
        return Ok(NULL_PARTITION.to_owned());
    }

    let value = match ty {
        HiveType::TinyInt => respelled::<i8>(text),
        HiveType::SmallInt => respelled::<i16>(text),
        HiveType::Int => respelled::<i32>(text),
        HiveType::BigInt => respelled::<i64>(text),
        HiveType::Boolean => respelled::<bool>(&text.to_lowercase()),
        HiveType::Date => jiff::civil::Date::strptime("%Y-%m-%d", text).ok().map(|date| date.to_string()),
        HiveType::Float => number::parse_float(text.as_bytes()).map(|number| Value::Float(number).to_string()),
        HiveType::Double => number::parse_double(text.as_bytes()).map(|number| Value::Double(number).to_string()),
        HiveType::Decimal(precision, scale) => number::parse_big_decimal(text.as_bytes())
            .and_then(|number| hive_text::fitted_decimal(&number, precision, scale))
            .map(|number| number.normalized().to_plain_string()),
        HiveType::Timestamp => Some(canonical_timestamp(text)),
        HiveType::Varchar(_) => String::from_utf8(hive_text::fitted_text(text.as_bytes(), &ty).to_vec()).ok(),
        HiveType::Char(len) => {
            let mut padded = Vec::new();
            hive_text::write_padded(hive_text::fitted_text(text.as_bytes(), &ty), len, &mut padded);
            String::from_utf8(padded).ok()
        }
        _ => Some(text.to_owned()),
    };
    value.with_context(|| format!("the partition column `{}` is {}, and '{text}' is not", column.name, column.ty))
}

/// It works on the text, since a timestamp would lose the digits after the milliseconds.
fn canonical_timestamp(text: &str) -> String {
    match text.parse::<jiff::civil::DateTime>() {
        Ok(moment) => format!("{} {}", moment.date(), moment.time()),
        Err(_) => text.to_owned(),
    }
}

/// Reads the text as a `T`, and writes it again.
fn respelled<T: FromStr + ToString>(text: &str) -> Option<String> {
    Some(text.parse::<T>().ok()?.to_string())
}

impl Table {
    /// Reads what a PARTITION clause gives: partition columns in any order, each perhaps with a value.
    pub fn partition_spec(&self, given: &[(String, Option<String>)]) -> Result<PartitionSpec> {
        let mut values = vec![None; self.partition_columns.len()];

        for (name, value) in given {
            let at = self.partition_column_named(name)?;
            ensure!(values[at].is_none(), "`{name}` is given twice");

            if let Some(value) = value {
                values[at] = Some(canonical(&self.partition_columns[at], value)?);
            }
        }
        Ok(PartitionSpec(values))
    }

    /// A partition's values as a PARTITION clause would give them. The catalog may spell them otherwise, as `1.50`.
    pub fn canonical_values(&self, partition: &Partition) -> Vec<String> {
        let pairs = self.partition_columns.iter().zip(&partition.values);
        pairs.map(|(column, value)| canonical(column, value).unwrap_or_else(|_| value.clone())).collect()
    }

    /// The column's place among the partition columns.
    fn partition_column_named(&self, name: &str) -> Result<usize> {
        let names: Vec<&str> = self.partition_columns.iter().map(|column| column.name.as_str()).collect();
        if let Some(at) = names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            return Ok(at);
        }

        let error = Diagnostic::new(Span::default(), format!("`{}` is not partitioned by `{name}`", self.name));
        bail!(error.note(format!("its partition columns are ({})", names.join(", "))).suggest(name, names))
    }

    /// A partition's name, such as `year=2020/city=Oslo`, which is also its usual path within the table's folder.
    pub fn partition_name(&self, values: &[String]) -> String {
        let mut steps = Vec::new();
        for (column, value) in self.partition_columns.iter().zip(values) {
            steps.push(format!("{}={}", column.name, escape_partition_value(value.as_bytes())));
        }
        steps.join("/")
    }

    /// The value that a folder stands for, if it is named for the partition column at `depth`.
    pub(super) fn value_of_folder(&self, depth: usize, folder_name: &str) -> Result<Option<String>> {
        let Some(column) = self.partition_columns.get(depth) else { return Ok(None) };
        let Some((key, escaped)) = folder_name.split_once('=') else { return Ok(None) };
        if !key.eq_ignore_ascii_case(&column.name) {
            return Ok(None);
        }

        let value =
            String::from_utf8(unescape_partition_value(escaped)).context("a partition's value must be UTF-8")?;
        canonical(column, &value).map(Some)
    }

    /// Where the partition with these values is if it has no LOCATION.
    pub(super) fn usual_location_of(&self, values: &[String]) -> String {
        if values.is_empty() {
            return self.files.location.clone();
        }
        location_under(&self.files.location, &self.partition_name(values))
    }

    /// A partition in its usual folder. With no values, it stands for the whole of a table that has none.
    pub fn new_partition(&self, values: Vec<String>) -> Partition {
        let files = Files { location: self.usual_location_of(&values), ..self.files.clone() };
        Partition { values, files, properties: Properties::new() }
    }
}
