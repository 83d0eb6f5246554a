//! INSERT, and CREATE TABLE AS SELECT.

use anyhow::{Context, Result, bail, ensure};

use super::casts::cast;
use super::relation::Relation;
use super::{Binder, Job, partition_spec};
use crate::bind::tables::{self, NewRows};
use crate::catalog::{self, PartitionSpec, Table, TableWrite, WriteMode};
use crate::logical::NodeId;
use crate::syntax::sql::ast::{Insert, InsertTarget, Query, TargetTable};
use crate::syntax::{Diagnostic, Located, Mistakes, Span};

impl Binder<'_> {
    /// The STOREs of a statement's INSERTs.
    pub(super) fn inserts(&mut self, inserts: &[Insert]) -> Result<Vec<NodeId>> {
        let stores = Mistakes::gather(inserts.iter().map(|Insert { target, query }| match target {
            InsertTarget::Table(table) => self.insert(table, query),
            InsertTarget::Directory(directory) => self.overwrite_directory(directory, query).map(Some),
        }))?;

        let stores: Vec<NodeId> = stores.into_iter().flatten().collect();
        self.refuse_shared_directories(&stores)?;
        Ok(stores)
    }

    /// `None` if IF NOT EXISTS finds the partition.
    fn insert(&mut self, insert: &TargetTable, query: &Query) -> Result<Option<NodeId>> {
        let (table, result) = Mistakes::both(self.catalog.table(&insert.table), self.query(query))?;
        let partition = partition_spec(&table, &insert.partition)?;
        if insert.if_not_exists && self.has_partition(&table, &partition)? {
            return Ok(None);
        }

        let names = target_columns(&table, insert, &partition);
        if result.columns.len() != names.len() {
            let (taken, given) = (names.len(), result.columns.len());
            let message = format!("`{}` takes {taken} columns here, and the query gives {given}", table.name);
            bail!(Diagnostic::new(insert.table.span, message).note(format!("it takes {}", names.join(", "))));
        }

        let mode = if insert.overwrites { WriteMode::Overwrite } else { WriteMode::Append };
        let write = TableWrite::new(table, partition, mode, self.catalog.places)?;
        self.store(&result, &names, write, insert.table.span).map(Some).at(insert.table.span)
    }

    fn has_partition(&self, table: &Table, partition: &PartitionSpec) -> Result<bool> {
        let known = self.catalog.warehouse.partitions(table)?;
        Ok(partition.whole().is_some() && known.iter().any(|own| partition.matches(table, own)))
    }

    /// `draft` makes the new table from the query's columns. `span` is the place of its name.
    pub fn create_from_query(
        mut self,
        query: &Query,
        span: Span,
        draft: impl FnOnce(Vec<catalog::Column>) -> Result<Table>,
    ) -> Result<Job> {
        let result = self.query(query)?;
        let names: Vec<String> = result.columns.iter().map(|column| column.name.clone()).collect();
        let columns = result.columns.iter().map(|own| catalog::Column {
            name: own.name.clone(),
            ty: own.ty.to_string(),
            comment: None,
        });

        let table = draft(columns.collect())?;
        let partition = table.partition_spec(&[])?;
        let mut write = TableWrite::new(table, partition, WriteMode::Append, self.catalog.places)?;
        write.is_new = true;

        let outputs = vec![self.store(&result, &names, write, span)?];
        Ok(Job { outputs, columns: None, warnings: self.warnings })
    }

    /// `names` are the table's columns that those of `result` go into.
    fn store(&mut self, result: &Relation, names: &[String], write: TableWrite, span: Span) -> Result<NodeId> {
        let columns = write.table.typed_columns()?;
        let mut outputs = Vec::new();

        for (index, (name, given)) in names.iter().zip(&result.columns).enumerate() {
            let found = columns.iter().find(|(own, _)| own == name);
            let (_, ty) = found.with_context(|| format!("`{}` has no column `{name}`", write.table.name))?;
            ensure!(!names[..index].contains(name), "the column `{name}` is given twice");

            let value = cast(given.value(), ty).with_context(|| format!("for the column `{name}`"))?;
            outputs.push((name.clone(), value.at(span)));
        }

        let mut partition_columns = write.table.partition_columns.iter().zip(&write.partition.0);
        if let Some((column, _)) =
            partition_columns.find(|(column, value)| value.is_none() && !names.contains(&column.name))
        {
            bail!("the partition column `{}` has no value", column.name);
        }

        self.span = span;
        let node = self.generate("new_rows", &result.rows, outputs).rows.node;
        let value_for = |name: &String| Some(self.plan.nodes[node].field(names.iter().position(|own| own == name)?));
        let values = columns.iter().map(|(name, _)| value_for(name)).collect();

        let rows = NewRows { node, layout: self.layout_of(node), values };
        tables::store(self.plan, rows, write, self.catalog.places, span)
    }
}

/// The columns that are listed, or else all, and then the partition columns that PARTITION gives no value.
fn target_columns(table: &Table, insert: &TargetTable, partition: &PartitionSpec) -> Vec<String> {
    let mut names = match &insert.columns {
        Some(list) => list.names.clone(),
        None => table.files.columns.iter().map(|column| column.name.clone()).collect(),
    };

    for (column, value) in table.partition_columns.iter().zip(&partition.0) {
        if value.is_none() && !names.contains(&column.name) {
            names.push(column.name.clone());
        }
    }
    names
}
