//! The tables of a script that is only checked. They lie over the catalog, which stays as it is.

use std::sync::Arc;

use anyhow::{Result, bail};
use rpds::RedBlackTreeMapSync;

use crate::catalog::{Table, TableName, Warehouse};
use crate::syntax::{Need, NeedKind, Span, closest_name};

/// What the statements so far would have made of a table.
#[derive(Clone)]
pub enum Draft {
    Table(Arc<Table>),
    /// It would be there, with columns that cannot be told.
    Unknown,
    Absent,
}

#[derive(Clone, Default)]
pub struct Drafts {
    /// By their full names.
    tables: RedBlackTreeMapSync<String, Draft>,
    /// Those whose CREATE has been refused, so that a call of one is no new mistake.
    pub functions: Vec<String>,
}

impl Drafts {
    pub fn get(&self, name: &TableName) -> Option<&Draft> {
        self.tables.get(&name.to_string())
    }

    pub fn set(&mut self, name: &TableName, draft: Draft) {
        self.tables.insert_mut(name.to_string(), draft);
    }

    /// Fails unless the table's columns are known.
    pub fn table(&self, name: &TableName, warehouse: &Warehouse) -> Result<Table> {
        match self.get(name) {
            Some(Draft::Table(table)) => Ok(Table::clone(table)),
            Some(Draft::Unknown | Draft::Absent) => bail!("there is no table named `{name}`"),
            None => warehouse.table(name),
        }
    }

    /// The table as it would be by now. A catalog that cannot be read has no tables.
    pub fn look_up(&self, name: &TableName, warehouse: Option<&Warehouse>) -> Draft {
        let in_catalog = || Some(Draft::Table(warehouse?.find_table(name).ok()??.into()));
        self.get(name).cloned().or_else(in_catalog).unwrap_or(Draft::Absent)
    }

    /// The names of the tables that the script would leave.
    pub fn made(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().filter(|(_, draft)| !matches!(draft, Draft::Absent)).map(|(name, _)| name.as_str())
    }

    pub fn need_of(&self, name: &TableName, span: Span) -> Need {
        let own_names = self.made().filter_map(|full| full.rsplit('.').next()).filter(|own| *own != name.table);
        let remark = closest_name(&name.table, own_names).map(|like| format!("the script makes `{like}`"));
        Need { remark, ..Need::new(NeedKind::Table, name.to_string(), span) }
    }
}
