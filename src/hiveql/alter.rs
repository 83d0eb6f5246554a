//! ALTER, of databases, tables and partitions, and MSCK REPAIR.

use anyhow::{Context, Result, bail, ensure};

use super::create::{column, columns, drops_only_if_there, set_properties};
use crate::bind::sql::{Catalog, file_format, partition_spec};
use crate::catalog::{Column, Files, NULL_PARTITION, Partition, Table};
use crate::syntax::sql::ast::{
    Alteration, ColumnChange, ColumnPlace, Comparator, Comparison, DatabaseSettings, FileSettings, IfExists, IfMissing,
    Name, NewPartition, PartitionBound, PartitionClause, PartitionRange, Repair,
};
use crate::syntax::{Diagnostic, Located};
use crate::types::BigDecimal;
use crate::types::hive_type::HiveType;

/// The values of a clause that must give one to every partition column.
pub fn whole_partition(table: &Table, clause: &PartitionClause) -> Result<Vec<String>> {
    partition_spec(table, clause)?.whole().with_context(|| {
        let example = Vec::from_iter(table.partition_columns.iter().map(|column| format!("{}=…", column.name)));
        format!("one partition must be named here: PARTITION ({})", example.join(", "))
    })
}

pub fn find_partition(catalog: &Catalog, table: &Table, clause: &PartitionClause) -> Result<Partition> {
    let values = whole_partition(table, clause)?;
    let found =
        catalog.warehouse.partitions(table)?.into_iter().find(|partition| table.canonical_values(partition) == values);
    found.with_context(|| format!("`{}` has no partition {}", table.name, table.partition_name(&values)))
}

pub fn alter_database(catalog: &Catalog, settings: &DatabaseSettings) -> Result<()> {
    let mut database = catalog.warehouse.database(&settings.name.text).at(settings.name.span)?;

    database.properties.extend(settings.properties.iter().cloned());
    if let Some(location) = catalog.location(settings.location.as_ref())? {
        database.location = location;
    }
    if let Some(owner) = &settings.owner {
        database.owner = Some(owner.name.clone());
        database.is_owned_by_role = owner.is_role;
    }

    catalog.warehouse.alter_database(&database)
}

pub fn alter_table(catalog: &Catalog, mut table: Table, alteration: &Alteration) -> Result<()> {
    let warehouse = &catalog.warehouse;

    match alteration {
        Alteration::Rename(name) => warehouse.rename_table(&table, catalog.table_name(name)?),
        Alteration::AddPartitions(written, if_exists) => add_partitions(catalog, &table, written, *if_exists),
        Alteration::DropPartitions(ranges, if_missing) => drop_partitions(catalog, &table, ranges, *if_missing),
        Alteration::RecoverPartitions => warehouse.add_partitions(&table, &warehouse.unlisted_partitions(&table)?),
        Alteration::RenamePartition { old, new } => {
            warehouse.rename_partition(&table, &find_partition(catalog, &table, old)?, whole_partition(&table, new)?)
        }
        Alteration::SetFiles(clause, settings) if clause.columns.is_empty() => {
            set_files(catalog, &mut table.files, settings)?;
            warehouse.alter_table(&table)
        }
        Alteration::SetFiles(clause, settings) => {
            let mut partition = find_partition(catalog, &table, clause)?;
            set_files(catalog, &mut partition.files, settings)?;
            warehouse.alter_partition(&table, &partition)
        }
        Alteration::SetProperties(properties) => {
            set_properties(&mut table, properties)?;
            warehouse.alter_table(&table)
        }
        Alteration::UnsetProperties(keys, if_missing) => {
            for key in keys {
                let was_there = table.properties.remove(&key.text).is_some();
                ensure!(
                    was_there || *if_missing == IfMissing::Skip,
                    Diagnostic::new(key.span, "the table has no such property")
                );
            }
            set_properties(&mut table, &[])?;
            warehouse.alter_table(&table)
        }
        Alteration::Columns { change, cascades } => alter_columns(catalog, table, change, *cascades),
    }
}

fn set_files(catalog: &Catalog, files: &mut Files, settings: &FileSettings) -> Result<()> {
    if let Some(location) = catalog.location(settings.location.as_ref())? {
        files.location = location;
    }

    // A new format keeps the properties of the old one's SerDe.
    let mut properties = std::mem::take(&mut files.format.properties);
    if let Some(format) = &settings.format {
        files.format = file_format(format)?;
    }
    if let Some(serde) = &settings.serde {
        files.format.serde.clone_from(&serde.text);
        files.format.name().at(serde.span)?;
    }
    properties.extend(settings.serde_properties.iter().cloned());
    files.format.properties = properties;
    Ok(())
}

/// Only the catalog changes: the files are read by the new columns.
fn alter_columns(catalog: &Catalog, mut table: Table, change: &ColumnChange, cascades: bool) -> Result<()> {
    change_columns(&mut table.files.columns, change)?;
    // Spark prefers its own copy of the columns, which would now be out of date.
    table.properties.retain(|key, _| !key.starts_with("spark.sql.sources.schema"));
    catalog.warehouse.alter_table(&table)?;

    if cascades && !table.partition_columns.is_empty() {
        for mut partition in catalog.warehouse.partitions(&table)? {
            partition.files.columns = table.files.columns.clone();
            catalog.warehouse.alter_partition(&table, &partition)?;
        }
    }
    Ok(())
}

pub fn change_columns(all: &mut Vec<Column>, change: &ColumnChange) -> Result<()> {
    match change {
        ColumnChange::Add(new) => all.extend(columns(new)?),
        ColumnChange::Replace(new) => *all = columns(new)?,
        ColumnChange::Change { old, new, place } => {
            let old_place = place_of(all, old)?;
            all.remove(old_place);

            let new_place = match place {
                ColumnPlace::Same => old_place,
                ColumnPlace::First => 0,
                ColumnPlace::After(other) => place_of(all, other)? + 1,
            };
            all.insert(new_place, column(new)?);
        }
    }
    Ok(())
}

fn place_of(columns: &[Column], name: &Name) -> Result<usize> {
    if let Some(place) = columns.iter().position(|column| column.name == name.text) {
        return Ok(place);
    }

    let error = Diagnostic::new(name.span, format!("there is no column named `{}`", name.text));
    bail!(error.suggest(&name.text, columns.iter().map(|column| column.name.as_str())))
}

fn add_partitions(catalog: &Catalog, table: &Table, written: &[NewPartition], if_exists: IfExists) -> Result<()> {
    let known = catalog.warehouse.partitions(table)?;
    let mut added = Vec::new();

    for NewPartition { partition, location, span } in written {
        let mut partition = table.new_partition(whole_partition(table, partition).at(*span)?);
        if let Some(location) = catalog.location(location.as_ref())? {
            partition.files.location = location;
        }

        if !known.iter().chain(&added).any(|other| table.canonical_values(other) == partition.values) {
            added.push(partition);
        } else if if_exists == IfExists::Fail {
            let name = table.partition_name(&partition.values);
            bail!(Diagnostic::new(*span, format!("the partition {name} already exists")));
        }
    }
    catalog.warehouse.add_partitions(table, &added)
}

/// Drops nothing unless every range is right.
fn drop_partitions(catalog: &Catalog, table: &Table, ranges: &[PartitionRange], if_missing: IfMissing) -> Result<()> {
    let known = catalog.warehouse.partitions(table)?;
    let mut is_dropped = vec![false; known.len()];

    for range in ranges {
        let mut is_found = false;
        for (partition, is_dropped) in known.iter().zip(&mut is_dropped) {
            let tests: Vec<bool> =
                range.bounds.iter().map(|bound| is_within(table, partition, bound)).collect::<Result<_>>()?;
            if !tests.contains(&false) {
                *is_dropped = true;
                is_found = true;
            }
        }

        if !is_found && !drops_only_if_there(catalog, if_missing) {
            bail!(Diagnostic::new(range.span, format!("`{}` has no such partition", table.name)));
        }
    }

    for (partition, is_dropped) in known.iter().zip(is_dropped) {
        if is_dropped {
            catalog.warehouse.drop_partition(table, partition)?;
        }
    }
    Ok(())
}

fn is_within(table: &Table, partition: &Partition, bound: &PartitionBound) -> Result<bool> {
    // The table finds the column, and writes the limit as it writes the column's values.
    let spec = table.partition_spec(&[(bound.column.clone(), Some(bound.value.clone()))]).at(bound.span)?;
    let given = spec.0.iter().enumerate().find_map(|(column, limit)| Some((column, limit.as_ref()?)));
    let (column, limit) = given.context("a value is missing")?;

    let value = &table.canonical_values(partition)[column];
    let is_numeric = HiveType::parse(&table.partition_columns[column].ty)?.to_pig().is_numeric();
    let order = match (value.parse::<BigDecimal>(), limit.parse::<BigDecimal>()) {
        (Ok(value), Ok(limit)) if is_numeric => value.cmp(&limit),
        _ => value.cmp(limit),
    };

    Ok(match bound.comparator {
        _ if order.is_ne() && value == NULL_PARTITION => false,
        Comparator::NullSafeEqual | Comparator::Plain(Comparison::Equal) => order.is_eq(),
        Comparator::Plain(Comparison::NotEqual) => order.is_ne(),
        Comparator::Plain(Comparison::Less) => order.is_lt(),
        Comparator::Plain(Comparison::LessOrEqual) => order.is_le(),
        Comparator::Plain(Comparison::Greater) => order.is_gt(),
        Comparator::Plain(Comparison::GreaterOrEqual) => order.is_ge(),
    })
}

/// Returns a line for each partition in which the catalog and the folders differ.
pub fn repair(catalog: &Catalog, table: &Table, repair: &Repair) -> Result<Vec<String>> {
    let warehouse = &catalog.warehouse;
    let mut lines = Vec::new();
    let mut report = |done: &str, found: &str, partition: &Partition| {
        let words = if repair.changes_catalog { done } else { found };
        lines.push(format!("{words} {}", table.partition_name(&partition.values)));
    };

    if repair.looks_for_new {
        let new = warehouse.unlisted_partitions(table)?;
        new.iter().for_each(|partition| report("added", "not in the catalog:", partition));
        if repair.changes_catalog {
            warehouse.add_partitions(table, &new)?;
        }
    }

    if repair.looks_for_lost && !table.partition_columns.is_empty() {
        for partition in warehouse.partitions(table)? {
            if warehouse.has_folder(&partition)? {
                continue;
            }

            report("dropped", "has no folder:", &partition);
            if repair.changes_catalog {
                warehouse.drop_partition(table, &partition)?;
            }
        }
    }
    Ok(lines)
}
