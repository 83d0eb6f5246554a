//! The catalog as it would be after the statements of a script that is only checked. The real one is only read.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Catalog, Database, Partition, Table, TableName};
use crate::locking::lock;
use crate::storage::CatalogChanges;

pub struct Planned {
    pub real: Box<dyn Catalog>,
    pub changes: CatalogChanges,
}

impl Planned {
    /// `None` drops it.
    fn change<T: Serialize>(&self, name: &str, facts: Option<&T>) -> Result<()> {
        let json = facts.map(serde_json::to_string).transpose()?;
        lock(&self.changes).insert(name.to_owned(), json);
        Ok(())
    }

    fn find<T: DeserializeOwned>(&self, name: &str, real: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
        let change = lock(&self.changes).get(name).cloned();
        match change {
            Some(json) => Ok(json.as_deref().map(serde_json::from_str).transpose()?),
            None => real(),
        }
    }

    /// The `real` names of databases, or with a database's `prefix` of its tables, as the changes leave them.
    fn names(&self, mut real: Vec<String>, prefix: &str) -> Vec<String> {
        for (full_name, facts) in lock(&self.changes).iter() {
            let Some(name) = full_name.strip_prefix(prefix).filter(|name| !name.contains('.')) else { continue };

            real.retain(|other| other != name);
            if facts.is_some() {
                real.push(name.to_owned());
            }
        }
        real
    }

    fn is_changed(&self, name: &str) -> bool {
        lock(&self.changes).contains_key(name)
    }
}

impl Catalog for Planned {
    fn databases(&self) -> Result<Vec<String>> {
        Ok(self.names(self.real.databases()?, ""))
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.find(name, || self.real.database(name))
    }

    fn add_database(&self, database: &Database) -> Result<()> {
        self.change(&database.name, Some(database))
    }

    fn alter_database(&self, database: &Database) -> Result<()> {
        self.add_database(database)
    }

    fn drop_database(&self, name: &str) -> Result<()> {
        self.change::<Database>(name, None)
    }

    fn tables(&self, database: &str) -> Result<Vec<String>> {
        let real = if self.real.database(database)?.is_some() { self.real.tables(database)? } else { Vec::new() };
        Ok(self.names(real, &format!("{database}.")))
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.find(&name.to_string(), || self.real.table(name))
    }

    fn add_table(&self, table: &Table) -> Result<()> {
        self.change(&table.name.to_string(), Some(table))
    }

    fn alter_table(&self, name: &TableName, table: &Table) -> Result<()> {
        self.drop_table(name)?;
        self.add_table(table)
    }

    fn drop_table(&self, name: &TableName) -> Result<()> {
        self.change::<Table>(&name.to_string(), None)
    }

    /// No folder is to be moved.
    fn moves_renamed_tables(&self) -> bool {
        true
    }

    // A check needs only a table's columns, so changes to its partitions are not followed.

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        if self.is_changed(&table.to_string()) { Ok(Vec::new()) } else { self.real.partitions(table) }
    }

    fn add_partitions(&self, _: &TableName, _: &[Partition]) -> Result<()> {
        Ok(())
    }

    fn alter_partition(&self, _: &TableName, _: &Partition) -> Result<()> {
        Ok(())
    }

    fn drop_partition(&self, _: &TableName, _: &[String]) -> Result<()> {
        Ok(())
    }
}
