//! SHOW and DESCRIBE. Their lines have tabs between fields, as rows do.

use anyhow::{Context, Result, ensure};

use super::alter::find_partition;
use crate::bind::sql::{Catalog, function_names, partition_spec};
use crate::catalog::{Buckets, Column, Database, Files, Properties, Table};
use crate::functions::hive::is_like;
use crate::syntax::sql::ast::{Describe, Listing, Show};
use crate::syntax::{Diagnostic, Located};
use crate::unparse::quoted;

pub fn show(catalog: &Catalog, what: &Show) -> Result<Vec<String>> {
    Ok(match what {
        Show::Names(listing, pattern) => {
            let mut names = match listing {
                Listing::Databases => catalog.warehouse.databases()?,
                Listing::Functions => function_names(),
                Listing::Tables(Some(database)) => catalog.warehouse.tables(&database.text)?,
                Listing::Tables(None) => catalog.warehouse.tables(catalog.database)?,
            };
            names.retain(|name| pattern.as_ref().is_none_or(|pattern| fits(name, pattern)));
            names
        }
        Show::Partitions(name, clause) => {
            let table = catalog.table(name)?;
            ensure!(!table.partition_columns.is_empty(), "`{}` is not partitioned", table.name);

            let wanted = partition_spec(&table, clause)?;
            let all = catalog.warehouse.partitions(&table)?;
            all.iter().filter(|own| wanted.matches(&table, own)).map(|own| table.partition_name(&own.values)).collect()
        }
        Show::CreateTable(name) => vec![create_statement(&catalog.table(name)?)],
        Show::Columns(name) => catalog.table(name)?.columns().map(|column| column.name.clone()).collect(),
        Show::Properties(name, None) => property_lines(&catalog.table(name)?.properties),
        Show::Properties(name, Some(key)) => {
            vec![catalog.table(name)?.properties.remove(key).context("the table has no such property")?]
        }
    })
}

/// In a pattern, `|` parts the choices, and `*` or `%` is any text.
fn fits(name: &str, pattern: &str) -> bool {
    let choices = pattern.to_lowercase().replace('_', "\\_").replace('*', "%");
    choices.split('|').any(|choice| is_like(name.as_bytes(), choice.trim().as_bytes()))
}

/// The statement that would create the table as it is.
pub fn create_statement(table: &Table) -> String {
    let Files { format, buckets, columns, location } = &table.files;
    let kind = if table.is_external { "EXTERNAL " } else { "" };
    let name = format!("`{}`.`{}`", table.name.database, table.name.table);
    let comment = comment_clause(table.properties.get("comment"));
    let mut clauses = vec![format!("CREATE {kind}TABLE {name} {}{comment}", column_list(columns))];

    if !table.partition_columns.is_empty() {
        clauses.push(format!("PARTITIONED BY {}", column_list(&table.partition_columns)));
    }
    clauses.extend(buckets.as_ref().map(bucket_clause));

    clauses.push(format!("ROW FORMAT SERDE {}", quoted(&format.serde)));
    if !format.properties.is_empty() {
        clauses.push(format!("WITH SERDEPROPERTIES {}", property_list(&format.properties)));
    }
    clauses.push(format!("STORED AS INPUTFORMAT {}\nOUTPUTFORMAT {}", quoted(&format.input), quoted(&format.output)));
    clauses.push(format!("LOCATION {}", quoted(location)));

    // These two have clauses of their own.
    let mut properties = table.properties.clone();
    properties.retain(|key, _| key != "comment" && key != "EXTERNAL");
    if !properties.is_empty() {
        clauses.push(format!("TBLPROPERTIES {}", property_list(&properties)));
    }
    clauses.join("\n")
}

fn comment_clause(comment: Option<&String>) -> String {
    comment.map_or(String::new(), |text| format!(" COMMENT {}", quoted(text)))
}

fn bracketed_lines(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {})", items.collect::<Vec<_>>().join(",\n  "))
}

fn column_list(columns: &[Column]) -> String {
    bracketed_lines(
        columns.iter().map(|own| format!("`{}` {}{}", own.name, own.ty, comment_clause(own.comment.as_ref()))),
    )
}

fn property_list(properties: &Properties) -> String {
    bracketed_lines(properties.iter().map(|(key, value)| format!("{}={}", quoted(key), quoted(value))))
}

fn bucket_clause(buckets: &Buckets) -> String {
    let mut clause = format!("CLUSTERED BY (`{}`)", buckets.columns.join("`, `"));

    if !buckets.sorted_by.is_empty() {
        let key = |(name, descends): &(String, bool)| format!("`{name}`{}", if *descends { " DESC" } else { "" });
        clause += &format!(" SORTED BY ({})", Vec::from_iter(buckets.sorted_by.iter().map(key)).join(", "));
    }
    format!("{clause} INTO {} BUCKETS", buckets.count)
}

pub fn describe(catalog: &Catalog, what: &Describe) -> Result<Vec<String>> {
    match what {
        Describe::Database { name, is_extended } => {
            Ok(vec![database_line(catalog.warehouse.database(&name.text).at(name.span)?, *is_extended)])
        }
        Describe::Column(table, name) => {
            let line = catalog.table(table)?.columns().find(|column| column.name == name.text).map(column_line);
            Ok(vec![line.ok_or_else(|| Diagnostic::new(name.span, "the table has no such column"))?])
        }
        Describe::Table { name, partition, is_extended } => {
            let table = catalog.table(name)?;
            let is_of_partition = !partition.columns.is_empty();
            let files =
                if is_of_partition { find_partition(catalog, &table, partition)?.files } else { table.files.clone() };

            let mut lines: Vec<String> = table.columns().map(column_line).collect();
            lines.extend(section("Partition Information", table.partition_columns.iter().map(column_line).collect()));
            if *is_extended {
                lines.extend(section("Detailed Table Information", detail_lines(&table, &files)?));
                lines.extend(section("Table Parameters", property_lines(&table.properties)));
                lines.extend(section("Storage Desc Params", property_lines(&files.format.properties)));
            }
            Ok(lines)
        }
    }
}

/// The lines under their title, or nothing if there are none.
fn section(title: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() { lines } else { [vec![String::new(), format!("# {title}")], lines].concat() }
}

fn database_line(database: Database, is_extended: bool) -> String {
    let kind_of_owner = if database.is_owned_by_role { "ROLE" } else { "USER" };
    let mut fields = vec![
        database.name,
        database.comment.unwrap_or_default(),
        database.location,
        database.owner.unwrap_or_default(),
        kind_of_owner.to_owned(),
    ];

    if is_extended && !database.properties.is_empty() {
        let properties = Vec::from_iter(database.properties.iter().map(|(key, value)| format!("{key}={value}")));
        fields.push(format!("{{{}}}", properties.join(", ")));
    }
    fields.join("\t")
}

fn column_line(column: &Column) -> String {
    format!("{}\t{}\t{}", column.name, column.ty, column.comment.as_deref().unwrap_or_default()).trim_end().to_owned()
}

fn detail_lines(table: &Table, files: &Files) -> Result<Vec<String>> {
    let mut facts = vec![
        ("Database", table.name.database.clone()),
        ("Owner", table.owner.clone().unwrap_or_default()),
        ("CreateTime", jiff::Timestamp::from_second(table.created)?.to_string()),
        ("Table Type", if table.is_external { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" }.to_owned()),
        ("Location", files.location.clone()),
        ("SerDe Library", files.format.serde.clone()),
        ("InputFormat", files.format.input.clone()),
        ("OutputFormat", files.format.output.clone()),
    ];
    if let Some(buckets) = &files.buckets {
        facts.extend([("Num Buckets", buckets.count.to_string()), ("Bucket Columns", buckets.columns.join(", "))]);
    }

    Ok(facts.into_iter().map(|(name, value)| format!("{name}:\t{value}")).collect())
}

/// A delimiter is often a control character, which is shown as its escape.
fn property_lines(properties: &Properties) -> Vec<String> {
    let visible =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.to_string() };
    properties.iter().map(|(key, value)| format!("{key}\t{}", value.chars().map(visible).collect::<String>())).collect()
}
