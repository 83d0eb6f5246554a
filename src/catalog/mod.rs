//! Hive's databases, tables and partitions: what is known of them, where that is kept, and their folders.

mod changes;
mod commit;
mod databases;
mod embedded;
mod formats;
mod journal;
mod kept;
#[cfg(feature = "metastore")]
mod metastore;
mod partition_values;
mod partitions;
mod planned;
mod table_write;
mod tables;
mod warehouse;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
pub use formats::Format;
pub use kept::KeptCatalogs;
pub use partition_values::{NULL_PARTITION, PartitionSpec};
use serde::{Deserialize, Serialize};
pub use table_write::{BUCKET_FIELD, BUCKETING_VERSION, TableWrite, WriteMode};
pub use warehouse::{Access, Warehouse};

use crate::types::Schema;
use crate::types::hive_type::HiveType;

pub const DEFAULT_DATABASE: &str = "default";
const MAX_NAME_LEN: usize = 128;

pub type Properties = BTreeMap<String, String>;

// The embedded catalog stores these as JSON, so a change to them needs a new format version or a default.

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Database {
    pub name: String,
    pub comment: Option<String>,
    pub location: String,
    pub owner: Option<String>,
    pub is_owned_by_role: bool,
    pub properties: Properties,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    pub files: Files,
    pub partition_columns: Vec<Column>,
    /// An external table's files stay when it is dropped. Any other table is called managed.
    pub is_external: bool,
    pub owner: Option<String>,
    /// When it was created, in seconds since 1970.
    pub created: i64,
    pub properties: Properties,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partition {
    /// One for each of the table's partition columns.
    pub values: Vec<String>,
    pub files: Files,
    pub properties: Properties,
}

/// Where a table's or a partition's rows are, and in what form.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Files {
    /// A URL, as in `file:/data/logs` or `hdfs://host/logs`.
    pub location: String,
    pub columns: Vec<Column>,
    pub format: Format,
    pub buckets: Option<Buckets>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// The type is kept as text, since a metastore may hold a type that we lack.
    pub ty: String,
    pub comment: Option<String>,
}

/// Rows are shared among `count` files by a hash of `columns`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buckets {
    pub count: u32,
    pub columns: Vec<String>,
    /// Each column that the files are sorted by, and whether it descends.
    pub sorted_by: Vec<(String, bool)>,
}

/// Where the facts are kept. It never touches the tables' files, but for `moves_renamed_tables`.
trait Catalog {
    fn databases(&self) -> Result<Vec<String>>;
    fn database(&self, name: &str) -> Result<Option<Database>>;
    fn add_database(&self, database: &Database) -> Result<()>;
    fn alter_database(&self, database: &Database) -> Result<()>;
    /// The database's tables must have been dropped.
    fn drop_database(&self, name: &str) -> Result<()>;

    fn tables(&self, database: &str) -> Result<Vec<String>>;
    fn table(&self, name: &TableName) -> Result<Option<Table>>;
    fn add_table(&self, table: &Table) -> Result<()>;
    /// `table` may have another name, and its partitions then follow it.
    fn alter_table(&self, name: &TableName, table: &Table) -> Result<()>;
    /// Drops the table's partitions too.
    fn drop_table(&self, name: &TableName) -> Result<()>;
    /// Whether `alter_table` itself moves the folder of a managed table that is renamed.
    fn moves_renamed_tables(&self) -> bool;

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>>;
    /// Adds all of them or none. One that is there already is left as it is.
    fn add_partitions(&self, table: &TableName, partitions: &[Partition]) -> Result<()>;
    fn alter_partition(&self, table: &TableName, partition: &Partition) -> Result<()>;
    fn drop_partition(&self, table: &TableName, values: &[String]) -> Result<()>;
}

/// Checks a name for a database, a table or a column, which may become a folder's. Gives it in small letters.
pub fn checked_name(name: &str) -> Result<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let has_good_length = (1..=MAX_NAME_LEN).contains(&name.len());
    ensure!(is_plain && has_good_length, "`{name}` must be 1 to {MAX_NAME_LEN} letters, digits and underscores");
    Ok(name.to_lowercase())
}

/// The location of `path` within the folder at `location`.
fn location_under(location: &str, path: &str) -> String {
    format!("{}/{path}", location.trim_end_matches('/'))
}

impl TableName {
    /// Reads `table` or `database.table`.
    pub fn parse(text: &str, current_database: &str) -> Result<TableName> {
        let (database, table) = text.split_once('.').unwrap_or((current_database, text));
        Ok(TableName { database: checked_name(database)?, table: checked_name(table)? })
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

impl Table {
    /// The files' columns, and then the partition columns.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.files.columns.iter().chain(&self.partition_columns)
    }

    /// The name and the type of each of `columns`. Fails if we lack one of the types.
    pub fn typed_columns(&self) -> Result<Vec<(String, HiveType)>> {
        let string_count = if self.files.format.has_only_strings() { self.files.columns.len() } else { 0 };
        let typed = |(at, column): (usize, &Column)| {
            let ty = if at < string_count { HiveType::String } else { HiveType::parse(&column.ty)? };
            Ok((column.name.clone(), ty))
        };
        self.columns().enumerate().map(typed).collect()
    }

    /// Its schema in Pig, checked against what a LOAD declares.
    pub fn schema_as(&self, declared: Option<&Schema>) -> Result<Schema> {
        let schema = HiveType::schema_of(&self.typed_columns()?);
        ensure!(
            declared.is_none_or(|own| own.len() == schema.len()),
            "AS must name all of the table's columns, which are {{{schema}}}"
        );
        Ok(schema)
    }

    /// Whether the table has this property, and it is `true`.
    pub fn has_flag(&self, key: &str) -> bool {
        self.properties.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

impl Partition {
    /// Whether it stands for a table without partition columns. The catalog does not list such a partition.
    fn is_whole_table(&self) -> bool {
        self.values.is_empty()
    }
}
