//! The files of Hive's tables, for HiveFiles and for Piggybank's HiveColumnarLoader and HiveColumnarStorage.

mod delimited;
mod json_rows;
mod lazy_binary;
mod open_csv;
mod partitions;
mod regex_rows;
mod rows;
mod spellings;
mod text_files;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use delimited::Delimited;
use json_rows::JsonRows;
use open_csv::OpenCsv;
use partitions::{PartitionedLoader, PartitionedStorer};
pub use partitions::{
    escape_partition_value, partition_value, partitions_of, splits_by_partition, unescape_partition_value,
    with_partition_values,
};
use regex_rows::RegexRows;
use rows::{Container, HiveRows};
use spellings::{EXTENDED_BOOLEANS_KEY, Spellings};
use text_files::{ENCODING_KEY, TextFiles};

use super::binary::avro::{AvroLoader, AvroOptions, AvroStorer};
#[cfg(feature = "orc")]
use super::binary::orc::{OrcLoader, OrcStorer};
#[cfg(feature = "parquet")]
use super::binary::parquet::{ParquetLoader, ParquetStorer};
use super::column_type::{Columns, as_strings, columns_of, parse_columns};
use super::{Loader, Storer};
use crate::types::hive_type::HiveType;
use crate::types::{Field, Schema, Type};

const PARQUET_BY_POSITION_KEY: &str = "parquet.column.index.access";
const ORC_BY_POSITION_KEY: &str = "orc.force.positional.evolution";
/// The parameters that a session may also set, for all tables.
pub const TABLE_SETTINGS: [&str; 3] = [EXTENDED_BOOLEANS_KEY, PARQUET_BY_POSITION_KEY, ORC_BY_POSITION_KEY];

/// The formats whose files are lines of text.
const TEXT_FORMATS: [&str; 4] = ["textfile", "opencsv", "json", "regex"];

/// `HiveFiles('format', 'columns', 'key=value', …)`
struct Table<'a> {
    format: String,
    columns: Columns,
    /// The SerDe's and the table's.
    parameters: BTreeMap<&'a str, &'a str>,
}

impl<'a> Table<'a> {
    fn new(arguments: &'a [String]) -> Result<Table<'a>> {
        let [format, columns, parameters @ ..] = arguments else {
            bail!("HiveFiles takes a format and the columns, as in `HiveFiles('rcfile', 'id int, name string')`");
        };

        let parameter = |text: &'a String| text.split_once('=').with_context(|| format!("'{text}' is not KEY=VALUE"));
        let parameters = parameters.iter().map(parameter).collect::<Result<_>>()?;
        Ok(Table { format: format.to_lowercase(), columns: parse_columns(columns)?, parameters })
    }

    fn partition_keys(&self) -> Vec<String> {
        let keys = self.parameters.get("partition.by").into_iter().flat_map(|keys| keys.split(','));
        keys.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()).collect()
    }

    /// A parameter, unless it is empty.
    fn given(&self, key: &str) -> Option<&'a str> {
        self.parameters.get(key).copied().filter(|value| !value.is_empty())
    }

    fn has_flag(&self, key: &str) -> bool {
        self.given(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// A parameter that is a number, and 0 if it is not given.
    fn count(&self, key: &str) -> Result<usize> {
        let Some(text) = self.parameters.get(key) else { return Ok(0) };
        text.trim().parse().with_context(|| format!("`{key}` must be a number"))
    }

    /// The loader and storer for the formats whose rows are in Hive's own layouts.
    fn rows(&self) -> Result<HiveRows> {
        let container = match self.format.as_str() {
            "textfile" => Container::Text(TextFiles::of(self)?),
            "sequencefile" => Container::Sequence,
            "rcfile" => Container::Columnar { is_binary: false },
            "rcbinary" => Container::Columnar { is_binary: true },
            other => bail!(
                "there is no format `{other}`; the formats are textfile, sequencefile, rcfile, rcbinary, orc, parquet, \
                 avro, opencsv, json and regex"
            ),
        };
        ensure!(
            !matches!(&*self.format, "sequencefile" | "rcfile") || TextFiles::of(self)?.encoding.is_none(),
            "pig honours `{ENCODING_KEY}` only for text files"
        );

        Ok(HiveRows::new(container, self.columns.clone(), Delimited::new(&self.parameters)?))
    }

    fn avro_options(&self) -> AvroOptions {
        let given = |key| match *self.parameters.get(key)? {
            "" | "none" => None,
            value => Some(value.to_owned()),
        };
        AvroOptions::for_table(self.columns.clone(), given("avro.schema.literal"), given("avro.schema.url"))
    }

    #[cfg(feature = "arrow")]
    fn codec(&self, key: &str) -> Result<Option<super::Codec>> {
        self.parameters.get(key).map(|name| super::Codec::named(name)).transpose()
    }

    #[cfg(feature = "arrow")]
    fn properties(&self) -> super::binary::layout::TableProperties {
        self.parameters.iter().map(|(&key, &value)| (key.to_owned(), value.to_owned())).collect()
    }
}

pub fn loader(arguments: &[String]) -> Result<Arc<dyn Loader>> {
    let table = Table::new(arguments)?;
    let schema = HiveType::schema_of(&table.columns);

    let files: Box<dyn Loader> = match table.format.as_str() {
        #[cfg(feature = "orc")]
        "orc" => Box::new(OrcLoader::of_table(table.columns.clone(), table.has_flag(ORC_BY_POSITION_KEY))),
        #[cfg(feature = "parquet")]
        "parquet" => Box::new(ParquetLoader::of_table(table.columns.clone(), table.has_flag(PARQUET_BY_POSITION_KEY))),
        "avro" => Box::new(AvroLoader::new(table.avro_options())),
        "opencsv" => Box::new(OpenCsv::of(&table)?),
        "json" => Box::new(JsonRows::of(&table)?),
        "regex" => Box::new(RegexRows::of(&table)?),
        _ => Box::new(table.rows()?),
    };

    let has_spellings = matches!(&*table.format, "textfile" | "sequencefile" | "rcfile" | "json");
    let spellings = if has_spellings { Spellings::of(&table)? } else { None };
    Ok(Arc::new(PartitionedLoader { files, schema, spellings, keys: Some(table.partition_keys()), days: None }))
}

pub fn storer(arguments: &[String], relation: Option<&Schema>) -> Result<Box<dyn Storer>> {
    let table = Table::new(arguments)?;
    let keys = table.partition_keys();
    let width = table.columns.len();

    if let Some(relation) = relation {
        let wanted = width + keys.len();
        ensure!(relation.len() == wanted, "the relation has {} fields, but the table has {wanted}", relation.len());
    }
    if TEXT_FORMATS.contains(&&*table.format) {
        TextFiles::of(&table)?.check_writable()?;
    }

    let files: Box<dyn Storer> = match table.format.as_str() {
        #[cfg(feature = "orc")]
        "orc" => {
            Box::new(OrcStorer::of_columns(table.columns.clone(), table.codec("orc.compress")?, table.properties()))
        }
        #[cfg(feature = "parquet")]
        "parquet" => Box::new(ParquetStorer::of_columns(
            table.columns.clone(),
            table.codec("parquet.compression")?,
            table.properties(),
        )),
        "avro" => Box::new(AvroStorer::new(table.avro_options(), None)?),
        "opencsv" => Box::new(OpenCsv::of(&table)?),
        "json" => Box::new(JsonRows::of(&table)?),
        "regex" => bail!("RegexSerDe only reads; insert into a table of another format"),
        _ => Box::new(table.rows()?),
    };
    Ok(if keys.is_empty() { files } else { Box::new(PartitionedStorer::new(files, width, keys)) })
}

/// `HiveColumnarLoader('columns', 'first day:last day')`
pub fn columnar_loader(arguments: &[String]) -> Result<Arc<dyn Loader>> {
    let columns = arguments.first().context("HiveColumnarLoader takes the columns, such as 'id int, name string'")?;
    let mut rows = text_rc_file(parse_columns(columns)?)?;
    rows.has_arrays_as_tuples = true;

    let days = match arguments.get(1) {
        Some(days) if !days.is_empty() => Some(parse_days(days)?),
        _ => None,
    };
    Ok(Arc::new(PartitionedLoader {
        schema: rows.pig_schema(),
        files: Box::new(rows),
        spellings: None,
        keys: None,
        days,
    }))
}

fn parse_days(text: &str) -> Result<RangeInclusive<String>> {
    let (first, last) = text.split_once(':').context("the days are written as '2009-10-01:2009-10-02'")?;
    Ok(first.to_owned()..=last.to_owned())
}

/// An RCFile of text with Hive's default separators, which is what Piggybank reads and writes.
fn text_rc_file(columns: Columns) -> Result<HiveRows> {
    Ok(HiveRows::new(Container::Columnar { is_binary: false }, columns, Delimited::new(&BTreeMap::new())?))
}

/// Its columns have the relation's types.
pub fn columnar_storer(_arguments: &[String], relation: Option<&Schema>) -> Result<Box<dyn Storer>> {
    let relation = relation.context("HiveColumnarStorage needs a schema, and this relation has none")?;
    let columns = relation.iter().map(column_for).collect::<Result<_>>()?;

    // An untyped field is text, not Hive's binary, and a big number keeps its own digits.
    let is_text = |ty: &HiveType| matches!(ty, HiveType::Binary | HiveType::Decimal(..));
    Ok(Box::new(text_rc_file(as_strings(columns, &is_text))?))
}

fn column_for(field: &Field) -> Result<(String, HiveType)> {
    let name = field.name.clone().unwrap_or_default();
    if field.ty == Type::Map(None) {
        return Ok((name, HiveType::Map(HiveType::String.into(), HiveType::String.into())));
    }

    let (_, ty) = columns_of(Some(&[field.clone()].into()))?.remove(0);
    Ok((name, ty))
}
