//! Statements, most of which act on the catalog.

use super::{Comparator, Job, JobBody, Name, Query, Quoted, TableName};
use crate::syntax::Span;
use crate::types::hive_type::HiveType;

#[derive(Debug)]
pub enum Statement {
    Job(Job),
    /// EXPLAIN ANALYZE runs the plan; plain EXPLAIN does not.
    Explain {
        job: Job,
        is_analyzed: bool,
    },
    Change(Change),
    Show(Show),
    Describe(Describe),
    Use(Name),
    /// All that follows SET.
    Set(String),
    /// The keys that are listed.
    Reset(Vec<String>),
    AddFiles(Vec<Quoted>),
    Quit,
}

/// A statement that changes the catalog, or a table's files.
#[derive(Debug)]
pub enum Change {
    CreateDatabase(DatabaseSettings, IfExists),
    AlterDatabase(DatabaseSettings),
    DropDatabase { name: Name, if_missing: IfMissing, cascades: bool },
    CreateTable(Box<CreateTable>),
    AlterTable(TableName, Alteration),
    DropTable(TableName, IfMissing),
    Truncate(TableName, PartitionClause),
    Repair(TableName, Repair),
    LoadData(LoadData),
}

/// IF NOT EXISTS makes it `Skip`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfExists {
    Fail,
    Skip,
}

/// IF EXISTS makes it `Skip`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfMissing {
    Fail,
    Skip,
}

pub type Properties = Vec<(String, String)>;

#[derive(Debug)]
pub struct DatabaseSettings {
    pub name: Name,
    pub comment: Option<String>,
    pub location: Option<Quoted>,
    pub owner: Option<Owner>,
    pub properties: Properties,
}

#[derive(Debug)]
pub struct Owner {
    pub name: String,
    pub is_role: bool,
}

#[derive(Debug)]
pub struct CreateTable {
    pub name: TableName,
    pub is_external: bool,
    pub if_exists: IfExists,
    pub like: Option<TableName>,
    pub columns: Vec<Column>,
    pub comment: Option<String>,
    pub partitioned_by: Option<(Vec<Column>, Span)>,
    pub buckets: Option<Buckets>,
    pub row_format: Option<(RowFormat, Span)>,
    pub stored_as: Option<(FileFormat, Span)>,
    pub location: Option<Quoted>,
    pub properties: Properties,
    pub query: Option<Query>,
}

#[derive(Debug)]
pub struct Column {
    pub name: Name,
    pub ty: HiveType,
    pub comment: Option<String>,
}

#[derive(Debug)]
pub struct Buckets {
    pub count: u32,
    pub columns: Vec<String>,
    /// Each column, and whether it descends.
    pub sorted_by: Vec<(String, bool)>,
}

#[derive(Debug)]
pub enum RowFormat {
    Delimited(Vec<Delimiter>),
    Serde { class: String, properties: Properties },
}

#[derive(Debug)]
pub struct Delimiter {
    pub kind: DelimiterKind,
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DelimiterKind {
    Fields,
    CollectionItems,
    MapKeys,
    Lines,
    Escape,
    Null,
}

#[derive(Debug)]
pub enum FileFormat {
    Named(String),
    Classes { input: String, output: String },
}

/// `PARTITION (year=1987, city)`. It has no columns where it is left out.
#[derive(Debug, Default)]
pub struct PartitionClause {
    pub columns: Vec<(String, Option<String>)>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Alteration {
    Rename(TableName),
    AddPartitions(Vec<NewPartition>, IfExists),
    DropPartitions(Vec<PartitionRange>, IfMissing),
    RecoverPartitions,
    RenamePartition {
        old: PartitionClause,
        new: PartitionClause,
    },
    /// Of one partition, or else of the table.
    SetFiles(PartitionClause, FileSettings),
    SetProperties(Properties),
    UnsetProperties(Vec<Quoted>, IfMissing),
    /// CASCADE changes the partitions' columns too.
    Columns {
        change: ColumnChange,
        cascades: bool,
    },
}

#[derive(Debug)]
pub struct NewPartition {
    pub partition: PartitionClause,
    pub location: Option<Quoted>,
    pub span: Span,
}

/// The partitions that are within all of the bounds.
#[derive(Debug)]
pub struct PartitionRange {
    pub bounds: Vec<PartitionBound>,
    pub span: Span,
}

/// As in `year < 2000`.
#[derive(Debug)]
pub struct PartitionBound {
    pub column: String,
    pub comparator: Comparator,
    pub value: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct FileSettings {
    pub location: Option<Quoted>,
    pub format: Option<(FileFormat, Span)>,
    pub serde: Option<Quoted>,
    pub serde_properties: Properties,
}

#[derive(Debug)]
pub enum ColumnChange {
    Add(Vec<Column>),
    Replace(Vec<Column>),
    Change { old: Name, new: Column, place: ColumnPlace },
}

#[derive(Debug)]
pub enum ColumnPlace {
    Same,
    First,
    After(Name),
}

/// MSCK.
#[derive(Debug)]
pub struct Repair {
    /// Without REPAIR, it only says what differs.
    pub changes_catalog: bool,
    pub looks_for_new: bool,
    pub looks_for_lost: bool,
}

#[derive(Debug)]
pub struct LoadData {
    pub source: Quoted,
    pub is_local: bool,
    pub overwrites: bool,
    pub table: TableName,
    pub partition: PartitionClause,
}

#[derive(Debug)]
pub enum Show {
    /// The names of some things, or those that fit a pattern.
    Names(Listing, Option<String>),
    Partitions(TableName, PartitionClause),
    CreateTable(TableName),
    Columns(TableName),
    /// All of the table's, or the value of one.
    Properties(TableName, Option<String>),
}

#[derive(Debug)]
pub enum Listing {
    Databases,
    Functions,
    /// Those of a database, or else of the current one.
    Tables(Option<Name>),
}

#[derive(Debug)]
pub enum Describe {
    Database { name: Name, is_extended: bool },
    Table { name: TableName, partition: PartitionClause, is_extended: bool },
    Column(TableName, Name),
}

impl Statement {
    /// Whether it may delete or replace something that was stored.
    pub fn is_destructive(&self) -> bool {
        match self {
            Statement::Job(Job { body: JobBody::Inserts(_, inserts), .. }) => {
                inserts.iter().any(|own| own.overwrites())
            }
            Statement::Change(change) => !matches!(change, Change::CreateDatabase(..) | Change::CreateTable(_)),
            _ => false,
        }
    }
}
