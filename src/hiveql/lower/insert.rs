//! INSERT and CREATE TABLE AS SELECT, as a STORE with HCatStorer.

use anyhow::{Context, Result, bail, ensure};

use super::Lowering;
use super::casts::cast;
use super::relation::Relation;
use super::sql::quoted;
use crate::catalog::{Column, PartitionSpec, Table};
use crate::hiveql::alter::partition_spec;
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::Located;

impl Lowering<'_> {
    pub fn insert(&mut self, node: &Node) -> Result<()> {
        let table = self.scene.table(node)?;
        let partition = partition_spec(&table, node)?;
        if node.has(Rule::if_not_exists)
            && self
                .scene
                .warehouse
                .partitions(&table)?
                .iter()
                .any(|own| Some(&own.values) == partition.whole().as_ref())
        {
            return Ok(());
        }
        let dynamic = table
            .partition_columns
            .iter()
            .zip(&partition.0)
            .filter(|(_, value)| value.is_none())
            .map(|(column, _)| column.name.clone());
        let mut names = node
            .find(Rule::names)
            .map_or(Vec::from_iter(table.files.columns.iter().map(|own| own.name.clone())), |list| list.names());
        names.extend(Vec::from_iter(dynamic.filter(|name| !names.contains(name))));
        let rows = self.query(&node.one(Rule::query))?;
        if rows.columns.len() != names.len() {
            let error = node.one(Rule::table_name).error(format!(
                "`{}` takes {} columns here, and the query gives {}",
                table.name,
                names.len(),
                rows.columns.len()
            ));
            bail!(error.note(format!("it takes {}", names.join(", "))));
        }
        self.span = node.one(Rule::table_name).span();
        self.store(&rows, &table, &names, &partition, node.has(Rule::OVERWRITE)).at(self.span)
    }

    pub fn create_from_query(&mut self, node: &Node) -> Result<()> {
        let rows = self.query(&node.one(Rule::query))?;
        let columns =
            rows.columns.iter().map(|own| Column { name: own.name.clone(), ty: own.ty.to_string(), comment: None });
        let table = self.scene.draft(node, Some(columns.collect()))?;
        let names: Vec<String> = rows.columns.iter().map(|own| own.name.clone()).collect();
        self.span = node.one(Rule::table_name).span();
        self.store(&rows, &table, &names, &table.partition_spec(&[])?, false)?;
        self.job.new_table = Some(table);
        Ok(())
    }

    /// `names` are the table's columns that those of `rows` go into.
    fn store(
        &mut self,
        rows: &Relation,
        table: &Table,
        names: &[String],
        partition: &PartitionSpec,
        overwrites: bool,
    ) -> Result<()> {
        let (columns, mut items) = (table.typed_columns()?, Vec::new());
        for (name, at) in names.iter().zip(0..) {
            let (_, ty) = columns
                .iter()
                .find(|(own, _)| own == name)
                .with_context(|| format!("`{}` has no column `{name}`", table.name))?;
            ensure!(!names[..at].contains(name), "the column `{name}` is given twice");
            items.push((name.clone(), cast(rows.value(at), ty).with_context(|| format!("for the column `{name}`"))?));
        }
        let rows = self.generate("new_rows", rows, items);
        let escaped = |value: &str| {
            value
                .chars()
                .flat_map(|letter| "\\, '\"".contains(letter).then_some('\\').into_iter().chain([letter]))
                .collect::<String>()
        };
        let values = table
            .partition_columns
            .iter()
            .zip(&partition.0)
            .filter_map(|(own, value)| Some(format!("{}={}", own.name, escaped(value.as_ref()?))));
        let arguments = match quoted(&Vec::from_iter(values).join(",")) {
            values if overwrites => format!("{values}, '', '-overwrite'"),
            values => {
                if values == "''" {
                    String::new()
                } else {
                    values
                }
            }
        };
        self.emit(format!(
            "STORE {} INTO {} USING HCatStorer({arguments});",
            rows.alias,
            quoted(&table.name.to_string())
        ));
        Ok(())
    }
}
