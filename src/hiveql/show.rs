//! SHOW and DESCRIBE. Their lines have tabs between fields, as rows do.

use anyhow::{Context, Result};

use super::Scene;
use super::alter::partition_spec;
use super::lower::function_names;
use super::lower::quoted;
use super::parser::{Node, Rule};
use crate::catalog::{Column, Files, Properties, Table};
use crate::functions::hive::is_like;
use crate::syntax::Located;

/// `|` parts the choices, and `*` or `%` is any text.
fn matches(pattern: &str, name: &str) -> bool {
    let choices = pattern.to_lowercase().replace('_', "\\_").replace('*', "%");
    choices.split('|').any(|choice| is_like(name.as_bytes(), choice.trim().as_bytes()))
}

fn listed(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {})", items.collect::<Vec<_>>().join(",\n  "))
}

pub fn create_statement(table: &Table) -> String {
    let comment = |comment: Option<&String>| comment.map_or(String::new(), |text| format!(" COMMENT {}", quoted(text)));
    let columns = |columns: &[Column]| {
        listed(columns.iter().map(|own| format!("`{}` {}{}", own.name, own.ty, comment(own.comment.as_ref()))))
    };
    let properties =
        |all: &Properties| listed(all.iter().map(|(key, value)| format!("{}={}", quoted(key), quoted(value))));
    let (Files { format, buckets, .. }, mut own) = (&table.files, table.properties.clone());
    own.retain(|key, _| !["comment", "EXTERNAL"].contains(&key.as_str()));
    let clustered = buckets.as_ref().map(|buckets| {
        let sorted = Vec::from_iter(
            buckets
                .sorted_by
                .iter()
                .map(|(name, descends)| format!("`{name}`{}", if *descends { " DESC" } else { "" })),
        );
        let sorted = if sorted.is_empty() { String::new() } else { format!(" SORTED BY ({})", sorted.join(", ")) };
        format!("CLUSTERED BY (`{}`){sorted} INTO {} BUCKETS", buckets.columns.join("`, `"), buckets.count)
    });
    let kind = if table.is_external { "EXTERNAL " } else { "" };
    let (name, remark) =
        (format!("`{}`.`{}`", table.name.database, table.name.table), comment(table.properties.get("comment")));
    let clauses = [
        Some(format!("CREATE {kind}TABLE {name} {}{remark}", columns(&table.files.columns))),
        (!table.partition_columns.is_empty()).then(|| format!("PARTITIONED BY {}", columns(&table.partition_columns))),
        clustered,
        Some(format!("ROW FORMAT SERDE {}", quoted(&format.serde))),
        (!format.properties.is_empty()).then(|| format!("WITH SERDEPROPERTIES {}", properties(&format.properties))),
        Some(format!("STORED AS INPUTFORMAT {}\nOUTPUTFORMAT {}", quoted(&format.input), quoted(&format.output))),
        Some(format!("LOCATION {}", quoted(&table.files.location))),
        (!own.is_empty()).then(|| format!("TBLPROPERTIES {}", properties(&own))),
    ];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn column_line(column: &Column) -> String {
    format!("{}\t{}\t{}", column.name, column.ty, column.comment.as_deref().unwrap_or_default()).trim_end().to_owned()
}

fn property_lines(properties: &Properties) -> impl Iterator<Item = String> {
    let visible =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.to_string() };
    properties.iter().map(move |(key, value)| format!("{key}\t{}", value.chars().map(visible).collect::<String>()))
}

impl Scene<'_> {
    pub fn show(&self, node: &Node) -> Result<Vec<String>> {
        let mut names = match node.children().nth(1).map(|word| word.rule()) {
            Some(Rule::DATABASES) => self.warehouse.databases()?,
            Some(Rule::FUNCTIONS) => function_names(),
            Some(Rule::TABLES) => {
                self.warehouse.tables(&node.find(Rule::name).map_or(self.database.to_owned(), |name| name.name()))?
            }
            _ => return self.show_of_table(node, &self.table(node)?),
        };
        names.retain(|name| !node.has(Rule::string) || matches(&node.string(), name));
        Ok(names)
    }

    fn show_of_table(&self, node: &Node, table: &Table) -> Result<Vec<String>> {
        Ok(if node.has(Rule::PARTITIONS) {
            anyhow::ensure!(!table.partition_columns.is_empty(), "`{}` is not partitioned", table.name);
            let (wanted, all) = (partition_spec(table, node)?, self.warehouse.partitions(table)?);
            all.iter().filter(|own| wanted.matches(&own.values)).map(|own| table.partition_name(&own.values)).collect()
        } else if node.has(Rule::CREATE) {
            vec![create_statement(table)]
        } else if node.has(Rule::COLUMNS) {
            table.columns().map(|column| column.name.clone()).collect()
        } else if node.has(Rule::string) {
            vec![table.properties.get(&node.string()).context("the table has no such property")?.clone()]
        } else {
            property_lines(&table.properties).collect()
        })
    }

    fn describe_database(&self, node: &Node) -> Result<String> {
        let database = self.warehouse.database(&node.one(Rule::name).name()).at(node.one(Rule::name).span())?;
        let kind = if database.is_owned_by_role { "ROLE" } else { "USER" };
        let properties = Vec::from_iter(database.properties.iter().map(|(key, value)| format!("{key}={value}")));
        let properties =
            (node.has(Rule::EXTENDED) && !properties.is_empty()).then(|| format!("{{{}}}", properties.join(", ")));
        let facts = [
            database.name,
            database.comment.unwrap_or_default(),
            database.location,
            database.owner.unwrap_or_default(),
            kind.into(),
        ];
        Ok(Vec::from_iter(facts.into_iter().chain(properties)).join("\t"))
    }

    pub fn describe(&self, node: &Node) -> Result<Vec<String>> {
        if node.has(Rule::DATABASE) {
            return Ok(vec![self.describe_database(node)?]);
        }
        let table = self.table(node)?;
        if let Some(name) = node.find(Rule::name) {
            let column = table.columns().find(|column| column.name == name.name());
            return Ok(vec![column_line(column.ok_or_else(|| name.error("the table has no such column"))?)]);
        }
        let mut lines: Vec<String> = table.columns().map(column_line).collect();
        let mut section = |title: &str, own: Vec<String>| {
            if !own.is_empty() {
                lines.extend([String::new(), format!("# {title}")].into_iter().chain(own));
            }
        };
        section("Partition Information", table.partition_columns.iter().map(column_line).collect());
        let files = if node.has(Rule::partition) { self.partition(&table, node)?.files } else { table.files.clone() };
        if node.has(Rule::EXTENDED) || node.has(Rule::FORMATTED) {
            let buckets = files
                .buckets
                .iter()
                .flat_map(|own| [("Num Buckets", own.count.to_string()), ("Bucket Columns", own.columns.join(", "))]);
            let facts = [
                ("Database", table.name.database.clone()),
                ("Owner", table.owner.clone().unwrap_or_default()),
                ("CreateTime", jiff::Timestamp::from_second(table.created)?.to_string()),
                ("Table Type", if table.is_external { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" }.to_owned()),
                ("Location", files.location),
                ("SerDe Library", files.format.serde),
                ("InputFormat", files.format.input),
                ("OutputFormat", files.format.output),
            ];
            section(
                "Detailed Table Information",
                facts.into_iter().chain(buckets).map(|(name, value)| format!("{name}:\t{value}")).collect(),
            );
            section("Table Parameters", property_lines(&table.properties).collect());
            section("Storage Desc Params", property_lines(&files.format.properties).collect());
        }
        Ok(lines)
    }
}
