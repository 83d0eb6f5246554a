//! CREATE and DROP, of databases and tables.

use anyhow::{Result, bail, ensure};

use super::Scene;
use super::parser::{Node, Rule};
use crate::catalog::{Buckets, Column, Database, Format, Properties, Table, checked_name};
use crate::syntax::Located;
use crate::types::hive_type::HiveType;

fn user() -> Option<String> {
    ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok())
}

/// Those in the node's `properties` parts.
pub fn properties(node: &Node) -> Properties {
    let pairs = node.all(Rule::properties).flat_map(|all| all.all(Rule::property));
    pairs.filter_map(|pair| Some((pair.string(), pair.all(Rule::string).next_back()?.string()))).collect()
}

pub fn data_type(node: &Node) -> Result<HiveType> {
    HiveType::parse(node.as_str()).at(node.span())
}

pub fn column(node: &Node) -> Result<Column> {
    let (name, ty) =
        (checked_name(&node.first().name()).at(node.first().span())?, data_type(&node.one(Rule::data_type))?);
    Ok(Column { name, ty: ty.to_string(), comment: node.find(Rule::comment).map(|comment| comment.string()) })
}

pub fn columns(node: &Node) -> Result<Vec<Column>> {
    node.all(Rule::columns).flat_map(|all| all.all(Rule::column)).map(|own| column(&own)).collect()
}

pub fn file_format(node: &Node) -> Result<Format> {
    let classes: Vec<String> = node.all(Rule::string).map(|class| class.string()).collect();
    match &classes[..] {
        [input, output] => Format::of_classes(input, output),
        _ => Format::stored_as(&node.first().name()),
    }
    .at(node.span())
}

fn apply_row_format(node: &Node, format: &mut Format) -> Result<()> {
    if node.has(Rule::SERDE) {
        (format.serde, format.properties) = (node.string(), properties(node));
        return Ok(());
    }
    format.delimit()?;
    for delimiter in node.all(Rule::delimiter) {
        let keys: &[&str] = match delimiter.first().rule() {
            Rule::FIELDS => &["field.delim", "serialization.format"],
            // Hive misspelt this key until version 3.
            Rule::COLLECTION => &["collection.delim", "colelction.delim"],
            Rule::MAP => &["mapkey.delim"],
            Rule::ESCAPED => &["escape.delim"],
            Rule::NULL => &["serialization.null.format"],
            _ => &["line.delim"],
        };
        let text = delimiter.string();
        ensure!(keys[0] != "line.delim" || text == "\n", delimiter.error("lines can end only with '\\n'"));
        let is_one_byte = text.len() == 1 || text.parse::<i8>().is_ok() || delimiter.first().rule() == Rule::NULL;
        ensure!(is_one_byte, delimiter.error("a delimiter must be one ASCII character, such as ',' or '\\001'"));
        format.properties.extend(keys.iter().map(|&key| (key.to_owned(), text.clone())));
    }
    Ok(())
}

fn buckets(node: &Node) -> Result<Buckets> {
    let count = node.one(Rule::count).count()?;
    ensure!((1..=100_000).contains(&count), node.one(Rule::count).error("a table can have 1 to 100000 buckets"));
    let sorted_by = node.all(Rule::sorted_column).map(|own| (own.first().name(), own.has(Rule::DESC))).collect();
    Ok(Buckets { count, columns: node.one(Rule::names).names(), sorted_by })
}

/// Sets TBLPROPERTIES, one of which says whether the table is external.
pub fn set_properties(table: &mut Table, properties: Properties) -> Result<()> {
    table.properties.extend(properties);
    table.is_external = table.has_flag("EXTERNAL");
    ensure!(!table.has_flag("transactional"), "pig does not have transactions");
    Ok(())
}

impl Scene<'_> {
    pub fn location(&self, node: &Node) -> Result<Option<String>> {
        node.find(Rule::location).map(|own| self.warehouse.location(&own.string()).at(own.span())).transpose()
    }

    pub fn create_database(&self, node: &Node) -> Result<()> {
        let name = checked_name(&node.one(Rule::name).name())?;
        if node.has(Rule::if_not_exists) && self.warehouse.find_database(&name)?.is_some() {
            return Ok(());
        }
        self.warehouse.create_database(Database {
            name,
            comment: node.find(Rule::comment).map(|comment| comment.string()),
            location: self.location(node)?.unwrap_or_default(),
            owner: user(),
            is_owned_by_role: false,
            properties: properties(node),
        })
    }

    pub fn drop_database(&self, node: &Node) -> Result<()> {
        let name = node.one(Rule::name);
        if node.has(Rule::if_exists) && self.warehouse.find_database(&name.name())?.is_none() {
            return Ok(());
        }
        self.warehouse.drop_database(&self.warehouse.database(&name.name()).at(name.span())?, node.has(Rule::CASCADE))
    }

    fn exists(&self, node: &Node) -> Result<bool> {
        Ok(self.warehouse.find_table(&self.table_name(&node.one(Rule::table_name))?)?.is_some())
    }

    pub fn is_there_already(&self, create: &Node) -> Result<bool> {
        Ok(create.has(Rule::if_not_exists) && self.exists(create)?)
    }

    /// The table that CREATE TABLE describes. `selected` are the columns of its query, if it has one.
    pub fn draft(&self, node: &Node, selected: Option<Vec<Column>>) -> Result<Table> {
        let mut table = Table { owner: user(), created: jiff::Timestamp::now().as_second(), ..Table::default() };
        (table.name, table.files.format) =
            (self.table_name(&node.one(Rule::table_name))?, Format::stored_as("textfile")?);
        table.files.columns = columns(node)?;
        if let Some(model) = node.find(Rule::like_table).map(|like| self.table(&like)).transpose()? {
            (table.files, table.partition_columns) = (model.files, model.partition_columns);
        }
        if let Some(selected) = selected {
            ensure!(
                table.files.columns.is_empty(),
                "a table that is created from a query takes its columns from the query"
            );
            table.files.columns = selected;
        }
        if let Some(by) = node.find(Rule::partitioned_by) {
            table.partition_columns = columns(&by)?;
            let is_partition = |column: &Column| table.partition_columns.iter().any(|own| own.name == column.name);
            if let Some(twice) =
                table.files.columns.iter().find(|column| is_partition(column)).filter(|_| !node.has(Rule::query))
            {
                let error = by.error(format!("`{}` is both a column and a partition column", twice.name));
                bail!(error.help("list it only after PARTITIONED BY: its values are kept in folders' names"));
            }
            table.files.columns.retain(|column| !is_partition(column));
        }
        if let Some(stored_as) = node.find(Rule::stored_as) {
            table.files.format = file_format(&stored_as.one(Rule::file_format))?;
        }
        if let Some(row_format) = node.find(Rule::row_format) {
            apply_row_format(&row_format, &mut table.files.format).at(row_format.span())?;
        }
        table.files.format.name()?;
        table.files.buckets = node.find(Rule::clustered_by).map(|by| buckets(&by)).transpose()?.or(table.files.buckets);
        table.files.location = self.location(node)?.unwrap_or_default();
        let implied = [
            node.find(Rule::comment).map(|comment| ("comment", comment.string())),
            node.has(Rule::EXTERNAL).then(|| ("EXTERNAL", "TRUE".to_owned())),
            table.files.buckets.as_ref().map(|_| ("bucketing_version", "1".to_owned())),
        ];
        table.properties.extend(implied.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)));
        set_properties(&mut table, properties(node))?;
        self.warehouse.draft(table)
    }

    pub fn create_table(&self, node: &Node) -> Result<()> {
        if self.is_there_already(node)? { Ok(()) } else { self.warehouse.create_table(&self.draft(node, None)?) }
    }

    pub fn drop_table(&self, node: &Node) -> Result<()> {
        if node.has(Rule::if_exists) && !self.exists(node)? {
            Ok(())
        } else {
            self.warehouse.drop_table(&self.table(node)?)
        }
    }
}
