//! ALTER, of databases, tables and partitions, and MSCK REPAIR.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};

use super::Scene;
use super::create::{column, columns, file_format, properties, set_properties};
use super::parser::{Node, Rule};
use crate::catalog::{Files, NULL_PARTITION, Partition, PartitionSpec, Table};
use crate::syntax::Located;
use crate::types::hive_type::HiveType;

/// `name` and `name = value`.
fn name_and_value(node: &Node) -> (String, Option<String>) {
    let value = node
        .children()
        .skip(1)
        .last()
        .map(|last| if last.rule() == Rule::string { last.string() } else { last.name() });
    (node.first().name(), value)
}

/// What the node's PARTITION clause gives, if it has one.
pub fn partition_spec(table: &Table, node: &Node) -> Result<PartitionSpec> {
    let clause = node.find(Rule::partition);
    let given: Vec<_> =
        clause.iter().flat_map(|own| own.all(Rule::partition_value)).map(|own| name_and_value(&own)).collect();
    table.partition_spec(&given).at(clause.as_ref().unwrap_or(node).span())
}

pub fn whole_partition(table: &Table, node: &Node) -> Result<Vec<String>> {
    let example =
        || Vec::from_iter(table.partition_columns.iter().map(|column| format!("{}=…", column.name))).join(", ");
    partition_spec(table, node)?
        .whole()
        .with_context(|| format!("one partition must be named here: PARTITION ({})", example()))
}

/// Whether a partition is within `year < 2000` or the like.
fn is_within(table: &Table, partition: &Partition, bound: &Node) -> Result<bool> {
    let spec = table.partition_spec(&[name_and_value(bound)]).at(bound.span())?;
    let (at, limit) =
        spec.0.iter().enumerate().find_map(|(at, value)| Some((at, value.as_ref()?))).context("a value is missing")?;
    let (value, comparator) = (&partition.values[at], bound.one(Rule::comparator).as_str());
    let is_numeric = HiveType::parse(&table.partition_columns[at].ty)?.to_pig().is_numeric();
    let numbers = value.parse::<crate::types::BigDecimal>().ok().zip(limit.parse().ok()).filter(|_| is_numeric);
    Ok(match numbers.map_or(value.cmp(limit), |(value, limit)| value.cmp(&limit)) {
        Ordering::Equal => comparator.contains('=') && comparator != "!=",
        _ if value == NULL_PARTITION || comparator == "<=>" => false,
        Ordering::Less => comparator.contains(['<', '!']),
        Ordering::Greater => comparator.contains(['>', '!']),
    })
}

impl Scene<'_> {
    pub fn alter_database(&self, node: &Node) -> Result<()> {
        let mut database = self.warehouse.database(&node.one(Rule::name).name()).at(node.one(Rule::name).span())?;
        database.properties.extend(properties(node));
        database.location = self.location(node)?.unwrap_or(database.location);
        if let Some(owner) = node.find(Rule::owner) {
            database.owner = Some(owner.one(Rule::name).as_str().trim_matches('`').to_owned());
            database.is_owned_by_role = owner.has(Rule::ROLE);
        }
        self.warehouse.alter_database(&database)
    }

    pub fn partition(&self, table: &Table, node: &Node) -> Result<Partition> {
        let values = whole_partition(table, node)?;
        let found = self.warehouse.partitions(table)?.into_iter().find(|partition| partition.values == values);
        found.with_context(|| format!("`{}` has no partition {}", table.name, table.partition_name(&values)))
    }

    pub fn alter_table(&self, node: &Node) -> Result<()> {
        let (mut table, change) = (self.table(node)?, node.children().next_back().expect("the grammar requires one"));
        match change.rule() {
            Rule::rename_table => {
                return self.warehouse.rename_table(&table, self.table_name(&change.one(Rule::table_name))?);
            }
            Rule::add_partitions => return self.add_partitions(&table, &change),
            Rule::drop_partitions => return self.drop_partitions(&table, &change),
            Rule::PARTITIONS => {
                return self.warehouse.add_partitions(&table, &self.warehouse.unlisted_partitions(&table)?);
            }
            Rule::rename_partition => {
                return self.warehouse.rename_partition(
                    &table,
                    &self.partition(&table, node)?,
                    whole_partition(&table, &change)?,
                );
            }
            Rule::set_files if node.has(Rule::partition) => {
                let mut partition = self.partition(&table, node)?;
                self.set_files(&mut partition.files, &change)?;
                return self.warehouse.alter_partition(&table, &partition);
            }
            Rule::set_files => self.set_files(&mut table.files, &change)?,
            Rule::set_properties => set_properties(&mut table, properties(&change))?,
            Rule::unset_properties => {
                for key in change.all(Rule::string) {
                    let is_removed = table.properties.remove(&key.string()).is_some();
                    ensure!(is_removed || change.has(Rule::if_exists), key.error("the table has no such property"));
                }
                set_properties(&mut table, Default::default())?;
            }
            _ => return self.change_columns(table, &change),
        }
        self.warehouse.alter_table(&table)
    }

    fn set_files(&self, files: &mut Files, change: &Node) -> Result<()> {
        files.location = self.location(change)?.unwrap_or(files.location.clone());
        let mut kept = std::mem::take(&mut files.format.properties);
        if let Some(format) = change.find(Rule::file_format) {
            files.format = file_format(&format)?;
        }
        kept.extend(properties(change));
        files.format.properties = kept;
        Ok(())
    }

    /// Only the catalog changes: the files are read by the new columns.
    fn change_columns(&self, mut table: Table, change: &Node) -> Result<()> {
        let own = &mut table.files.columns;
        let place = |own: &[crate::catalog::Column], name: Node| {
            own.iter().position(|column| column.name == name.name()).ok_or_else(|| {
                name.error(format!("there is no column named `{}`", name.name()))
                    .suggest(&name.name(), own.iter().map(|column| &*column.name))
            })
        };
        if change.rule() == Rule::change_column {
            let old = place(own, change.one(Rule::name))?;
            own.remove(old);
            let after = change.find(Rule::after).map(|after| place(own, after.one(Rule::name))).transpose()?;
            own.insert(
                after.map_or(if change.has(Rule::FIRST) { 0 } else { old }, |after| after + 1),
                column(&change.one(Rule::column))?,
            );
        } else {
            own.retain(|_| change.has(Rule::ADD));
            own.extend(columns(change)?);
        }
        // Spark prefers its own copy of the columns, which would now be out of date.
        table.properties.retain(|key, _| !key.starts_with("spark.sql.sources.schema"));
        self.warehouse.alter_table(&table)?;
        for mut partition in self
            .warehouse
            .partitions(&table)?
            .into_iter()
            .filter(|own| change.has(Rule::CASCADE) && !own.values.is_empty())
        {
            partition.files.columns = table.files.columns.clone();
            self.warehouse.alter_partition(&table, &partition)?;
        }
        Ok(())
    }

    fn add_partitions(&self, table: &Table, change: &Node) -> Result<()> {
        let (known, mut new) = (self.warehouse.partitions(table)?, Vec::new());
        for node in change.all(Rule::new_partition) {
            let mut partition = table.new_partition(whole_partition(table, &node).at(node.span())?);
            partition.files.location = self.location(&node)?.unwrap_or(partition.files.location);
            if !known.iter().chain(&new).any(|known| known.values == partition.values) {
                new.push(partition);
            } else if !change.has(Rule::if_not_exists) {
                bail!(node.error(format!("the partition {} already exists", table.partition_name(&partition.values))));
            }
        }
        self.warehouse.add_partitions(table, &new)
    }

    fn drop_partitions(&self, table: &Table, change: &Node) -> Result<()> {
        let known = self.warehouse.partitions(table)?;
        let mut is_dropped = vec![false; known.len()];
        for range in change.all(Rule::partition_range) {
            let mut is_found = change.has(Rule::if_exists);
            for (partition, is_dropped) in known.iter().zip(&mut is_dropped) {
                let tests = range.all(Rule::partition_bound).map(|bound| is_within(table, partition, &bound));
                if !tests.collect::<Result<Vec<bool>>>()?.contains(&false) {
                    (*is_dropped, is_found) = (true, true);
                }
            }
            ensure!(is_found, range.error(format!("`{}` has no such partition", table.name)));
        }
        known
            .iter()
            .zip(is_dropped)
            .filter(|own| own.1)
            .try_for_each(|(partition, _)| self.warehouse.drop_partition(table, partition))
    }

    /// Without REPAIR, it only says what differs.
    pub fn repair(&self, node: &Node) -> Result<Vec<String>> {
        let (table, repairs) = (self.table(node)?, node.has(Rule::REPAIR));
        let line = |done: &str, found: &str, partition: &Partition| {
            format!("{} {}", if repairs { done } else { found }, table.partition_name(&partition.values))
        };
        let new = if node.has(Rule::DROP_WORD) { Vec::new() } else { self.warehouse.unlisted_partitions(&table)? };
        let mut lines: Vec<String> =
            new.iter().map(|partition| line("added", "not in the catalog:", partition)).collect();
        self.warehouse.add_partitions(&table, if repairs { &new } else { &[] })?;
        let looks_for_lost = !repairs || node.has(Rule::DROP_WORD) || node.has(Rule::SYNC);
        for partition in
            self.warehouse.partitions(&table)?.iter().filter(|own| looks_for_lost && !own.values.is_empty())
        {
            if !self.warehouse.has_folder(partition)? {
                lines.push(line("dropped", "has no folder:", partition));
                repairs.then(|| self.warehouse.drop_partition(&table, partition)).transpose()?;
            }
        }
        Ok(lines)
    }
}
