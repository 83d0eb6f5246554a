//! The catalog that needs no set-up: an SQLite file in the warehouse folder, with a JSON document in each row.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Catalog, DEFAULT_DATABASE, Database, Partition, Table, TableName};

pub const FILE_NAME: &str = "catalog.sqlite";
/// It is kept as SQLite's `user_version`, which is 0 in a new file.
const FORMAT_VERSION: u32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Stands for the warehouse folder in a location under it, so that the folder can be moved or copied.
const HERE: &str = "warehouse:";

const TABLES: &str = "
    CREATE TABLE databases (name TEXT PRIMARY KEY, facts TEXT NOT NULL);
    CREATE TABLE tables (
        database TEXT REFERENCES databases, name TEXT, facts TEXT NOT NULL, PRIMARY KEY (database, name));
    CREATE TABLE partitions (
        database TEXT, owner TEXT, keys TEXT, facts TEXT NOT NULL, PRIMARY KEY (database, owner, keys),
        FOREIGN KEY (database, owner) REFERENCES tables ON DELETE CASCADE ON UPDATE CASCADE);";

#[derive(Clone)]
pub struct Embedded {
    connection: Rc<Connection>,
    /// The warehouse folder's URL.
    root: String,
}

/// What a row's `facts` hold.
trait Stored: Clone + Serialize + DeserializeOwned {
    fn location(&mut self) -> &mut String;
}

impl Stored for Database {
    fn location(&mut self) -> &mut String {
        &mut self.location
    }
}

impl Stored for Table {
    fn location(&mut self) -> &mut String {
        &mut self.files.location
    }
}

impl Stored for Partition {
    fn location(&mut self) -> &mut String {
        &mut self.files.location
    }
}

/// A partition's values as one text, for the column `keys`.
fn keys(values: &[String]) -> String {
    serde_json::Value::from(values).to_string()
}

impl Embedded {
    /// Unless `may_write`, a catalog that is not there yet is an empty one in memory.
    pub fn open(folder: &Path, root: String, may_write: bool) -> Result<Embedded> {
        let file = folder.join(FILE_NAME);
        Embedded::open_file(&file, root, may_write)
            .with_context(|| format!("cannot open the catalog {}", file.display()))
    }

    fn open_file(file: &Path, root: String, may_write: bool) -> Result<Embedded> {
        let is_on_disk = may_write || file.try_exists()?;
        let connection = if is_on_disk { Connection::open(file)? } else { Connection::open_in_memory()? };
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.pragma_update(None, "foreign_keys", true)?;

        let catalog = Embedded { connection: Rc::new(connection), root };
        if catalog.version()? == 0 {
            catalog.create()?;
        }

        let version = catalog.version()?;
        ensure!(version == FORMAT_VERSION, "its format is version {version}, which needs a later pig");
        Ok(catalog)
    }

    fn version(&self) -> Result<u32> {
        Ok(self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    /// Makes SQLite's tables and the default database.
    fn create(&self) -> Result<()> {
        self.connection.execute_batch("BEGIN IMMEDIATE")?;

        // Another process may have got there first.
        if self.version()? == 0 {
            self.connection.execute_batch(TABLES)?;
            self.add_database(&Database {
                name: DEFAULT_DATABASE.to_owned(),
                comment: Some("Default Hive database".to_owned()),
                location: self.root.clone(),
                owner: Some("public".to_owned()),
                is_owned_by_role: true,
                ..Database::default()
            })?;
            self.connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }

        Ok(self.connection.execute_batch("COMMIT")?)
    }

    fn encode(&self, facts: &impl Stored) -> Result<String> {
        let mut facts = facts.clone();
        let location = facts.location();

        if let Some(within) = location.strip_prefix(&self.root)
            && (within.is_empty() || within.starts_with('/'))
        {
            *location = format!("{HERE}{within}");
        }
        Ok(serde_json::to_string(&facts)?)
    }

    fn decode<T: Stored>(&self, json: &str) -> Result<T> {
        let mut facts: T = serde_json::from_str(json).context("the catalog is damaged")?;
        let location = facts.location();

        if let Some(within) = location.strip_prefix(HERE) {
            *location = format!("{}{within}", self.root);
        }
        Ok(facts)
    }

    /// Runs a query that selects one column of text.
    fn texts(&self, query: &str, values: impl Params) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare(query)?;
        let rows = statement.query_map(values, |row| row.get(0))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Runs a query that selects `facts`, and decodes them.
    fn facts<T: Stored>(&self, query: &str, values: impl Params) -> Result<Vec<T>> {
        self.texts(query, values)?.iter().map(|json| self.decode(json)).collect()
    }

    fn change(&self, statement: &str, values: impl Params) -> Result<()> {
        self.connection.execute(statement, values).context("cannot change the catalog")?;
        Ok(())
    }
}

impl Catalog for Embedded {
    fn databases(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM databases", [])
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.facts("SELECT facts FROM databases WHERE name = ?", [name])?.pop())
    }

    fn add_database(&self, database: &Database) -> Result<()> {
        self.change("INSERT INTO databases VALUES (?, ?)", [&database.name, &self.encode(database)?])
    }

    fn alter_database(&self, database: &Database) -> Result<()> {
        self.change("UPDATE databases SET facts = ? WHERE name = ?", [&self.encode(database)?, &database.name])
    }

    fn drop_database(&self, name: &str) -> Result<()> {
        self.change("DELETE FROM databases WHERE name = ?", [name])
    }

    fn tables(&self, database: &str) -> Result<Vec<String>> {
        self.texts("SELECT name FROM tables WHERE database = ?", [database])
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        Ok(self.facts("SELECT facts FROM tables WHERE database = ? AND name = ?", [&name.database, &name.table])?.pop())
    }

    fn add_table(&self, table: &Table) -> Result<()> {
        self.change(
            "INSERT INTO tables VALUES (?, ?, ?)",
            [&table.name.database, &table.name.table, &self.encode(table)?],
        )
    }

    fn alter_table(&self, name: &TableName, table: &Table) -> Result<()> {
        self.change(
            "UPDATE tables SET database = ?, name = ?, facts = ? WHERE database = ? AND name = ?",
            [&table.name.database, &table.name.table, &self.encode(table)?, &name.database, &name.table],
        )
    }

    fn drop_table(&self, name: &TableName) -> Result<()> {
        self.change("DELETE FROM tables WHERE database = ? AND name = ?", [&name.database, &name.table])
    }

    fn moves_renamed_tables(&self) -> bool {
        false
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.facts("SELECT facts FROM partitions WHERE database = ? AND owner = ?", [&table.database, &table.table])
    }

    fn add_partitions(&self, table: &TableName, partitions: &[Partition]) -> Result<()> {
        let transaction = self.connection.unchecked_transaction()?;
        for partition in partitions {
            let row = params![table.database, table.table, keys(&partition.values), self.encode(partition)?];
            self.change("INSERT OR IGNORE INTO partitions VALUES (?, ?, ?, ?)", row)?;
        }
        Ok(transaction.commit()?)
    }

    fn alter_partition(&self, table: &TableName, partition: &Partition) -> Result<()> {
        self.change(
            "UPDATE partitions SET facts = ? WHERE database = ? AND owner = ? AND keys = ?",
            [&self.encode(partition)?, &table.database, &table.table, &keys(&partition.values)],
        )
    }

    fn drop_partition(&self, table: &TableName, values: &[String]) -> Result<()> {
        self.change(
            "DELETE FROM partitions WHERE database = ? AND owner = ? AND keys = ?",
            [&table.database, &table.table, &keys(values)],
        )
    }
}
