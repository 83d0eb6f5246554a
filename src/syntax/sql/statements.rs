//! From the parse tree to statements.

use anyhow::{Result, ensure};

use super::ast::{
    Alteration, Buckets, Change, Column, ColumnChange, ColumnPlace, CreateTable, DatabaseSettings, Delimiter,
    DelimiterKind, Describe, FileFormat, FileSettings, IfExists, IfMissing, InsertTarget, Listing, LoadData,
    NewPartition, Owner, PartitionBound, PartitionClause, PartitionRange, Properties, Quoted, Repair, RowFormat, Show,
    Statement, TargetDirectory, TargetTable,
};
use super::expressions::comparator;
use super::parser::Rule;
use super::queries::{job, query};
use super::tree::Node;
use crate::syntax::Span;

const MAX_BUCKETS: u32 = 100_000;

pub(super) fn statement(node: &Node) -> Result<Statement> {
    Ok(match node.rule() {
        Rule::job => Statement::Job(job(node)?),
        Rule::explain => Statement::Explain { job: job(&node.one(Rule::job))?, is_analyzed: node.has(Rule::ANALYZE) },
        Rule::show => Statement::Show(show(node)),
        Rule::describe => Statement::Describe(describe(node)),
        Rule::use_database => Statement::Use(node.one(Rule::name).name()),
        Rule::set => Statement::Set(node.one(Rule::setting).as_str().to_owned()),
        Rule::add_file => {
            let path = |path: Node| Quoted::new(path.as_str().trim_matches(['\'', '"']), path.span());
            Statement::AddFiles(node.all(Rule::path).map(path).collect())
        }
        Rule::reset => Statement::Reset(node.all(Rule::path).map(|key| key.as_str().to_owned()).collect()),
        Rule::quit => Statement::Quit,
        _ => Statement::Change(change(node)?),
    })
}

fn change(node: &Node) -> Result<Change> {
    Ok(match node.rule() {
        Rule::create_database => Change::CreateDatabase(database_settings(node), if_exists(node)),
        Rule::alter_database => Change::AlterDatabase(database_settings(node)),
        Rule::drop_database => {
            let name = node.one(Rule::name).name();
            Change::DropDatabase { name, if_missing: if_missing(node), cascades: node.has(Rule::CASCADE) }
        }
        Rule::create_table => Change::CreateTable(create_table(node)?.into()),
        Rule::alter_table => Change::AlterTable(node.table_name(), alteration(node)?),
        Rule::drop_table => Change::DropTable(node.table_name(), if_missing(node)),
        Rule::truncate => Change::Truncate(node.table_name(), partition_clause(node)),
        Rule::repair => Change::Repair(node.table_name(), repair(node)),
        _ => Change::LoadData(LoadData {
            source: node.quoted(),
            is_local: node.has(Rule::LOCAL),
            overwrites: node.has(Rule::OVERWRITE),
            table: node.table_name(),
            partition: partition_clause(node),
        }),
    })
}

// Each of the next six reads a clause among a node's children, which may be left out.

fn if_exists(node: &Node) -> IfExists {
    if node.has(Rule::if_not_exists) { IfExists::Skip } else { IfExists::Fail }
}

fn if_missing(node: &Node) -> IfMissing {
    if node.has(Rule::if_exists) { IfMissing::Skip } else { IfMissing::Fail }
}

fn comment(node: &Node) -> Option<String> {
    node.find(Rule::comment).map(|comment| comment.string())
}

fn location(node: &Node) -> Option<Quoted> {
    node.find(Rule::location).map(|location| location.quoted())
}

fn properties(node: &Node) -> Properties {
    let pairs = node.all(Rule::properties).flat_map(|list| list.all(Rule::property));
    pairs.map(|pair| (pair.first().string(), pair.last().string())).collect()
}

fn partition_clause(node: &Node) -> PartitionClause {
    let Some(clause) = node.find(Rule::partition) else { return PartitionClause::default() };

    let column = |own: Node| (own.first().name().text, own.has(Rule::equals).then(|| partition_value(&own)));
    PartitionClause { columns: clause.all(Rule::partition_value).map(column).collect(), span: clause.span() }
}

/// The value that ends `year=1987` or `city > 'Oslo'`.
fn partition_value(node: &Node) -> String {
    let value = node.last();
    if value.rule() == Rule::string { value.string() } else { value.name().text }
}

pub(super) fn insert_target(insert: &Node) -> InsertTarget {
    match insert.find(Rule::directory) {
        Some(node) => InsertTarget::Directory(TargetDirectory {
            path: node.quoted(),
            is_local: node.has(Rule::LOCAL),
            row_format: row_format_clause(&node),
            stored_as: stored_as_clause(&node),
        }),
        None => InsertTarget::Table(TargetTable {
            table: insert.table_name(),
            partition: partition_clause(insert),
            overwrites: insert.has(Rule::OVERWRITE),
            if_not_exists: insert.has(Rule::if_not_exists),
            columns: insert.optional_name_list(),
        }),
    }
}

fn row_format_clause(node: &Node) -> Option<(RowFormat, Span)> {
    node.find(Rule::row_format).map(|clause| (row_format(&clause), clause.span()))
}

fn stored_as_clause(node: &Node) -> Option<(FileFormat, Span)> {
    node.find(Rule::stored_as).map(|clause| file_format(&clause.one(Rule::file_format)))
}

fn database_settings(node: &Node) -> DatabaseSettings {
    let owner = |owner: Node| Owner {
        // An owner's name keeps its capitals.
        name: owner.one(Rule::name).as_str().trim_matches('`').to_owned(),
        is_role: owner.has(Rule::ROLE),
    };

    DatabaseSettings {
        name: node.one(Rule::name).name(),
        comment: comment(node),
        location: location(node),
        owner: node.find(Rule::owner).map(owner),
        properties: properties(node),
    }
}

fn create_table(node: &Node) -> Result<CreateTable> {
    Ok(CreateTable {
        name: node.table_name(),
        is_external: node.has(Rule::EXTERNAL),
        if_exists: if_exists(node),
        like: node.find(Rule::like_table).map(|like| like.table_name()),
        columns: columns(node)?,
        comment: comment(node),
        partitioned_by: node.optional(Rule::partitioned_by, |clause| Ok((columns(clause)?, clause.span())))?,
        buckets: node.optional(Rule::clustered_by, buckets)?,
        row_format: row_format_clause(node),
        stored_as: stored_as_clause(node),
        location: location(node),
        properties: properties(node),
        query: node.optional(Rule::query, query)?,
    })
}

fn column(node: &Node) -> Result<Column> {
    Ok(Column { name: node.first().name(), ty: node.one(Rule::data_type).data_type()?, comment: comment(node) })
}

fn columns(node: &Node) -> Result<Vec<Column>> {
    node.find(Rule::columns).map_or(Ok(Vec::new()), |list| list.each(Rule::column, column))
}

fn buckets(node: &Node) -> Result<Buckets> {
    let written = node.one(Rule::count);
    let count = written.count()?;
    ensure!((1..=MAX_BUCKETS).contains(&count), written.error(format!("a table can have 1 to {MAX_BUCKETS} buckets")));

    let sorted_by = node.all(Rule::sorted_column).map(|own| (own.first().name().text, own.has(Rule::DESC))).collect();
    Ok(Buckets { count, columns: node.one(Rule::names).name_list().names, sorted_by })
}

fn row_format(node: &Node) -> RowFormat {
    if node.has(Rule::SERDE) {
        return RowFormat::Serde { class: node.string(), properties: properties(node) };
    }

    let delimiter = |delimiter: Node| {
        let kind = match delimiter.first().rule() {
            Rule::FIELDS => DelimiterKind::Fields,
            Rule::COLLECTION => DelimiterKind::CollectionItems,
            Rule::MAP => DelimiterKind::MapKeys,
            Rule::ESCAPED => DelimiterKind::Escape,
            Rule::NULL => DelimiterKind::Null,
            _ => DelimiterKind::Lines,
        };
        Delimiter { kind, text: delimiter.string(), span: delimiter.span() }
    };
    RowFormat::Delimited(node.all(Rule::delimiter).map(delimiter).collect())
}

fn file_format(node: &Node) -> (FileFormat, Span) {
    let format = match node.optional_name() {
        Some(name) => FileFormat::Named(name.text),
        None => FileFormat::Classes { input: node.string(), output: node.last().string() },
    };
    (format, node.span())
}

fn alteration(statement: &Node) -> Result<Alteration> {
    let node = &statement.last();

    Ok(match node.rule() {
        Rule::rename_table => Alteration::Rename(node.table_name()),
        Rule::add_partitions => {
            let partition = |own: Node| NewPartition {
                partition: partition_clause(&own),
                location: location(&own),
                span: own.span(),
            };
            Alteration::AddPartitions(node.all(Rule::new_partition).map(partition).collect(), if_exists(node))
        }
        Rule::drop_partitions => {
            Alteration::DropPartitions(node.all(Rule::partition_range).map(partition_range).collect(), if_missing(node))
        }
        Rule::PARTITIONS => Alteration::RecoverPartitions,
        Rule::rename_partition => {
            Alteration::RenamePartition { old: partition_clause(statement), new: partition_clause(node) }
        }
        Rule::set_files => {
            let format = node.find(Rule::file_format).as_ref().map(file_format);
            let serde = node.find(Rule::serde);
            let settings = FileSettings {
                location: location(node),
                format,
                serde: serde.as_ref().map(Node::quoted),
                serde_properties: properties(serde.as_ref().unwrap_or(node)),
            };
            Alteration::SetFiles(partition_clause(statement), settings)
        }
        Rule::set_properties => Alteration::SetProperties(properties(node)),
        Rule::unset_properties => {
            Alteration::UnsetProperties(node.all(Rule::string).map(|key| key.quoted()).collect(), if_missing(node))
        }
        _ => Alteration::Columns { change: column_change(node)?, cascades: node.has(Rule::CASCADE) },
    })
}

fn partition_range(node: Node) -> PartitionRange {
    let bound = |bound: Node| PartitionBound {
        column: bound.first().name().text,
        comparator: comparator(&bound.one(Rule::comparator)),
        value: partition_value(&bound),
        span: bound.span(),
    };
    PartitionRange { bounds: node.all(Rule::partition_bound).map(bound).collect(), span: node.span() }
}

fn column_change(node: &Node) -> Result<ColumnChange> {
    if node.has(Rule::ADD) {
        return Ok(ColumnChange::Add(columns(node)?));
    }
    if node.has(Rule::REPLACE) {
        return Ok(ColumnChange::Replace(columns(node)?));
    }

    let place = match node.find(Rule::after) {
        Some(after) => ColumnPlace::After(after.last().name()),
        None if node.has(Rule::FIRST) => ColumnPlace::First,
        None => ColumnPlace::Same,
    };
    Ok(ColumnChange::Change { old: node.one(Rule::name).name(), new: column(&node.one(Rule::column))?, place })
}

fn repair(node: &Node) -> Repair {
    let changes_catalog = node.has(Rule::REPAIR);
    let only_drops = node.has(Rule::DROP_WORD);

    let looks_for_lost = !changes_catalog || only_drops || node.has(Rule::SYNC);
    Repair { changes_catalog, looks_for_new: !only_drops, looks_for_lost }
}

fn show(node: &Node) -> Show {
    let text = node.find(Rule::string).map(|text| text.string());

    match node.children().nth(1).map(|word| word.rule()) {
        Some(Rule::DATABASES) => Show::Names(Listing::Databases, text),
        Some(Rule::FUNCTIONS) => Show::Names(Listing::Functions, text),
        Some(Rule::TABLES) => Show::Names(Listing::Tables(node.optional_name()), text),
        Some(Rule::PARTITIONS) => Show::Partitions(node.table_name(), partition_clause(node)),
        Some(Rule::CREATE) => Show::CreateTable(node.table_name()),
        Some(Rule::COLUMNS) => Show::Columns(node.table_name()),
        _ => Show::Properties(node.table_name(), text),
    }
}

fn describe(node: &Node) -> Describe {
    let is_extended = node.has(Rule::EXTENDED) || node.has(Rule::FORMATTED);

    match node.optional_name() {
        Some(name) if node.has(Rule::DATABASE) => Describe::Database { name, is_extended },
        Some(column) => Describe::Column(node.table_name(), column),
        None => Describe::Table { name: node.table_name(), partition: partition_clause(node), is_extended },
    }
}
