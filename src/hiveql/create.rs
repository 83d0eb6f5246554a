//! CREATE and DROP, of databases and tables.

use anyhow::{Result, bail, ensure};

use crate::bind::sql::{Catalog, set_format};
use crate::catalog::{BUCKETING_VERSION, Buckets, Column, Database, Format, Table, checked_name};
use crate::syntax::sql::ast::{self, CreateTable, DatabaseSettings, IfExists, IfMissing, Name};
use crate::syntax::{Diagnostic, Located, Mistakes};

const IGNORES_MISSING_KEY: &str = "hive.exec.drop.ignorenonexistent";

fn user() -> Option<String> {
    ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok())
}

pub fn create_database(catalog: &Catalog, settings: &DatabaseSettings, if_exists: IfExists) -> Result<()> {
    let name = checked_name(&settings.name.text)?;
    if if_exists == IfExists::Skip && catalog.warehouse.find_database(&name)?.is_some() {
        return Ok(());
    }

    catalog.warehouse.create_database(Database {
        name,
        comment: settings.comment.clone(),
        location: catalog.location(settings.location.as_ref())?.unwrap_or_default(),
        owner: user(),
        is_owned_by_role: false,
        properties: settings.properties.iter().cloned().collect(),
    })
}

pub fn drop_database(catalog: &Catalog, name: &Name, if_missing: IfMissing, cascades: bool) -> Result<()> {
    if if_missing == IfMissing::Skip && catalog.warehouse.find_database(&name.text)?.is_none() {
        return Ok(());
    }
    catalog.warehouse.drop_database(&catalog.warehouse.database(&name.text).at(name.span)?, cascades)
}

pub fn create_table(catalog: &Catalog, create: &CreateTable) -> Result<()> {
    if is_skipped(catalog, create)? {
        return Ok(());
    }
    catalog.warehouse.create_table(&draft(catalog, create, None)?)
}

pub fn drop_table(catalog: &Catalog, name: &ast::TableName, if_missing: IfMissing) -> Result<()> {
    if drops_only_if_there(catalog, if_missing) && !catalog.has_table(name)? {
        return Ok(());
    }
    catalog.warehouse.drop_table(&catalog.table(name)?)
}

/// A table or a partition that is missing needs no IF EXISTS, unless a setting says so.
pub fn drops_only_if_there(catalog: &Catalog, if_missing: IfMissing) -> bool {
    let setting = catalog.places.config.get(IGNORES_MISSING_KEY);
    if_missing == IfMissing::Skip || !setting.is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

/// Whether the table is there already, and IF NOT EXISTS allows for that.
pub fn is_skipped(catalog: &Catalog, create: &CreateTable) -> Result<bool> {
    Ok(create.if_exists == IfExists::Skip && catalog.has_table(&create.name)?)
}

/// As `described`, once the warehouse has checked the table and given it a place.
pub fn draft(catalog: &Catalog, create: &CreateTable, selected: Option<Vec<Column>>) -> Result<Table> {
    catalog.warehouse.draft(described(catalog, create, selected)?)
}

/// The table that CREATE TABLE describes. `selected` are the columns of its query, if it has one.
pub fn described(catalog: &Catalog, create: &CreateTable, selected: Option<Vec<Column>>) -> Result<Table> {
    let name = catalog.table_name(&create.name)?;
    let mut table = Table { name, owner: user(), created: jiff::Timestamp::now().as_second(), ..Table::default() };
    table.files.format = Format::stored_as("textfile")?;
    table.files.columns = columns(&create.columns)?;

    if let Some(model) = &create.like {
        let model = catalog.table(model)?;
        table.files = model.files;
        table.partition_columns = model.partition_columns;
    }
    if let Some(selected) = selected {
        ensure!(
            table.files.columns.is_empty(),
            "a table that is created from a query takes its columns from the query"
        );
        table.files.columns = selected;
    }

    set_partition_columns(&mut table, create)?;
    set_format(&mut table.files.format, create.stored_as.as_ref(), create.row_format.as_ref())?;
    table.files.location = catalog.location(create.location.as_ref())?.unwrap_or_default();
    if let Some(ast::Buckets { count, columns, sorted_by }) = &create.buckets {
        table.files.buckets = Some(Buckets { count: *count, columns: columns.clone(), sorted_by: sorted_by.clone() });
    }

    // Hive keeps these clauses as properties.
    if let Some(comment) = &create.comment {
        table.properties.insert("comment".to_owned(), comment.clone());
    }
    if create.is_external {
        table.properties.insert("EXTERNAL".to_owned(), "TRUE".to_owned());
    }
    if table.files.buckets.is_some() {
        table.properties.insert(BUCKETING_VERSION.to_owned(), "2".to_owned());
    }

    set_properties(&mut table, &create.properties)?;
    Ok(table)
}

pub fn column(written: &ast::Column) -> Result<Column> {
    let name = checked_name(&written.name.text).at(written.name.span)?;
    Ok(Column { name, ty: written.ty.to_string(), comment: written.comment.clone() })
}

pub fn columns(written: &[ast::Column]) -> Result<Vec<Column>> {
    Mistakes::gather(written.iter().map(column))
}

/// A query's columns may be among the partition columns. Those that are listed may not.
fn set_partition_columns(table: &mut Table, create: &CreateTable) -> Result<()> {
    let Some((written, span)) = &create.partitioned_by else { return Ok(()) };
    table.partition_columns = columns(written)?;
    let is_partition = |column: &Column| table.partition_columns.iter().any(|own| own.name == column.name);

    if create.query.is_none()
        && let Some(twice) = table.files.columns.iter().find(|column| is_partition(column))
    {
        let error = Diagnostic::new(*span, format!("`{}` is both a column and a partition column", twice.name));
        bail!(error.help("list it only after PARTITIONED BY: its values are kept in folders' names"));
    }

    table.files.columns.retain(|column| !is_partition(column));
    Ok(())
}

/// Sets TBLPROPERTIES, one of which says whether the table is external.
pub fn set_properties(table: &mut Table, properties: &[(String, String)]) -> Result<()> {
    table.properties.extend(properties.iter().cloned());
    table.is_external = table.has_flag("EXTERNAL");

    ensure!(!table.has_flag("transactional"), "pig does not have transactions");
    let version = table.properties.get(BUCKETING_VERSION);
    ensure!(version.is_none_or(|version| version == "1" || version == "2"), "`{BUCKETING_VERSION}` must be 1 or 2");
    Ok(())
}
