//! How a statement finds the tables that it names.

use anyhow::Result;

use super::{Draft, Drafts};
use crate::catalog::{PartitionSpec, Table, TableName, Warehouse};
use crate::storage::Places;
use crate::syntax::Located;
use crate::syntax::sql::ast::{self, PartitionClause, Quoted};

pub struct Catalog<'a> {
    pub warehouse: Warehouse<'a>,
    pub places: &'a Places,
    /// That of the tables whose names have none.
    pub database: &'a str,
    pub drafts: &'a Drafts,
}

/// `database` is that of a name which has none.
pub fn table_name(written: &ast::TableName, database: &str) -> Result<TableName> {
    let text = match &written.database {
        Some(database) => format!("{database}.{}", written.table),
        None => written.table.clone(),
    };
    TableName::parse(&text, database).at(written.span)
}

impl Catalog<'_> {
    pub fn table_name(&self, written: &ast::TableName) -> Result<TableName> {
        table_name(written, self.database)
    }

    pub fn table(&self, written: &ast::TableName) -> Result<Table> {
        self.drafts.table(&self.table_name(written)?, &self.warehouse).at(written.span)
    }

    pub fn has_table(&self, written: &ast::TableName) -> Result<bool> {
        let name = self.table_name(written)?;
        match self.drafts.get(&name) {
            Some(draft) => Ok(!matches!(draft, Draft::Absent)),
            None => Ok(self.warehouse.find_table(&name)?.is_some()),
        }
    }

    /// A LOCATION as the catalog keeps it.
    pub fn location(&self, written: Option<&Quoted>) -> Result<Option<String>> {
        written.map(|written| self.warehouse.location(&written.text).at(written.span)).transpose()
    }
}

pub fn partition_spec(table: &Table, clause: &PartitionClause) -> Result<PartitionSpec> {
    table.partition_spec(&clause.columns).at(clause.span)
}
