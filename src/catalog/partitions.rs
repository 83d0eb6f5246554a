//! Partitions' values, and their folders' names.

use anyhow::{Context, Result, bail, ensure};

use super::{Column, Partition, Table};
use crate::storage::{escape_partition_value, unescape_partition_value};
use crate::syntax::{Diagnostic, Span};
use crate::types::hive_type::HiveType;

pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// A value, or none, for each of a table's partition columns.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct PartitionSpec(pub Vec<Option<String>>);

impl PartitionSpec {
    pub fn matches(&self, values: &[String]) -> bool {
        self.0.iter().zip(values).all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| wanted == value))
    }

    /// The values, if it names one partition.
    pub fn whole(&self) -> Option<Vec<String>> {
        self.0.iter().cloned().collect()
    }
}

/// The one way to write the value, so that `07` and `7` are one partition.
fn canonical(column: &Column, text: &str) -> Result<String> {
    let value = match HiveType::parse(&column.ty)? {
        _ if text.is_empty() || text == NULL_PARTITION => Some(NULL_PARTITION.to_owned()),
        HiveType::TinyInt => text.parse::<i8>().ok().map(|number| number.to_string()),
        HiveType::SmallInt => text.parse::<i16>().ok().map(|number| number.to_string()),
        HiveType::Int => text.parse::<i32>().ok().map(|number| number.to_string()),
        HiveType::BigInt => text.parse::<i64>().ok().map(|number| number.to_string()),
        HiveType::Boolean => text.to_lowercase().parse::<bool>().ok().map(|truth| truth.to_string()),
        HiveType::Date => jiff::civil::Date::strptime("%Y-%m-%d", text).ok().map(|date| date.to_string()),
        _ => Some(text.to_owned()),
    };
    value.with_context(|| format!("the partition column `{}` is {}, and '{text}' is not", column.name, column.ty))
}

impl Table {
    pub fn partition_spec(&self, given: &[(String, Option<String>)]) -> Result<PartitionSpec> {
        let mut values = vec![None; self.partition_columns.len()];
        for (name, value) in given {
            let names = || self.partition_columns.iter().map(|column| column.name.as_str());
            let Some(at) = names().position(|known| known.eq_ignore_ascii_case(name)) else {
                let error = Diagnostic::new(Span::default(), format!("`{}` is not partitioned by `{name}`", self.name));
                bail!(
                    error
                        .note(format!("its partition columns are ({})", Vec::from_iter(names()).join(", ")))
                        .suggest(name, names())
                );
            };
            ensure!(values[at].is_none(), "`{name}` is given twice");
            values[at] = value.as_ref().map(|value| canonical(&self.partition_columns[at], value)).transpose()?;
        }
        Ok(PartitionSpec(values))
    }

    /// `year=2020/city=Oslo`.
    pub fn partition_name(&self, values: &[String]) -> String {
        let step = |(column, value): (&Column, &String)| {
            format!("{}={}", column.name, escape_partition_value(value.as_bytes()))
        };
        self.partition_columns.iter().zip(values).map(step).collect::<Vec<_>>().join("/")
    }

    /// The value that a folder stands for, if its name is that of the partition column at `depth`.
    pub(super) fn value_of_folder(&self, depth: usize, folder: &str) -> Option<Result<String>> {
        let (column, (key, value)) = (self.partition_columns.get(depth)?, folder.split_once('=')?);
        let value = String::from_utf8(unescape_partition_value(value)).context("a partition's value must be UTF-8");
        key.eq_ignore_ascii_case(&column.name).then(|| canonical(column, &value?))
    }

    /// A partition in its usual folder. With no values, it stands for the whole of a table that has none.
    pub fn new_partition(&self, values: Vec<String>) -> Partition {
        let mut files = self.files.clone();
        if !values.is_empty() {
            files.location = format!("{}/{}", files.location.trim_end_matches('/'), self.partition_name(&values));
        }
        Partition { values, files, properties: Default::default() }
    }
}
