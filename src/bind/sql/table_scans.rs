//! The rows of a table, as a query sees them.

use anyhow::Result;

use super::Binder;
use super::operators::equal;
use super::relation::Relation;
use super::typed::Typed;
use crate::bind::tables;
use crate::catalog::{NULL_PARTITION, Table};
use crate::expr::Expr;
use crate::types::hive_type::HiveType;

impl Binder<'_> {
    /// Where a partition column of strings has no value, it reads as the name of that partition.
    pub(super) fn scan(&mut self, table: Table, alias: &str) -> Result<Relation> {
        let data_width = table.files.columns.len();
        let columns = table.typed_columns()?.into_iter().map(|(name, ty)| self.new_column(&name, ty)).collect();
        let node = tables::scan(self.plan, table, self.catalog.places, self.span)?;
        self.make_step(node, alias);
        let stored = Relation::new(node, columns);

        let mut outputs: Vec<_> = stored.columns.iter().map(|column| (column.name.clone(), column.value())).collect();
        let named: Vec<usize> =
            (data_width..outputs.len()).filter(|&at| outputs[at].1.ty == HiveType::String).collect();
        if named.is_empty() {
            return Ok(stored);
        }
        for &at in &named {
            outputs[at].1 = Typed::call("hive.partition_name", [outputs[at].1.clone()], HiveType::String)?;
        }

        let relation = self.generate(alias, &stored.rows, outputs);
        self.partition_names.extend(named.iter().map(|&at| relation.columns[at].id));
        Ok(relation)
    }

    /// IS NULL, which also finds the partition of the rows that have no value.
    pub(super) fn null_test(&self, value: Typed) -> Result<Typed> {
        if !value.expr.as_field().is_some_and(|column| self.partition_names.contains(&column)) {
            return Ok(value.is_null());
        }

        // An outer join may have made the column null.
        let is_null = value.is_null().expr;
        Ok(Typed::boolean(Expr::or(vec![is_null, equal(value, Typed::string(NULL_PARTITION))?.expr])))
    }
}
