//! Queries, and the INSERTs that take their rows.

use serde::{Deserialize, Serialize};

use super::{Call, Expr, FileFormat, Name, NameList, PartitionClause, Quoted, RowFormat, TableName, Window};
use crate::syntax::Span;
use crate::types::hive_type::HiveType;

/// A statement that reads rows.
#[derive(Debug)]
pub struct Job {
    pub with: Vec<NamedQuery>,
    pub body: JobBody,
}

#[derive(Debug)]
pub enum JobBody {
    Query(Query),
    /// A FROM before the INSERTs serves each SELECT that has none.
    Inserts(Option<From>, Vec<Insert>),
}

#[derive(Debug)]
pub struct Insert {
    pub target: InsertTarget,
    pub query: Query,
}

#[derive(Debug)]
pub enum InsertTarget {
    Table(TargetTable),
    Directory(TargetDirectory),
}

#[derive(Debug)]
pub struct TargetDirectory {
    pub path: Quoted,
    pub is_local: bool,
    pub row_format: Option<(RowFormat, Span)>,
    pub stored_as: Option<(FileFormat, Span)>,
}

#[derive(Debug)]
pub struct TargetTable {
    pub table: TableName,
    pub partition: PartitionClause,
    pub overwrites: bool,
    pub if_not_exists: bool,
    pub columns: Option<NameList>,
}

impl Insert {
    pub fn overwrites(&self) -> bool {
        !matches!(self.target, InsertTarget::Table(TargetTable { overwrites: false, .. }))
    }
}

#[derive(Debug)]
pub struct NamedQuery {
    pub name: Name,
    pub columns: Option<NameList>,
    pub query: Query,
}

#[derive(Debug)]
pub struct Query {
    pub with: Vec<NamedQuery>,
    pub first: Term,
    /// They apply from left to right.
    pub set_operations: Vec<SetOperation>,
    /// Rows in order also satisfy DISTRIBUTE BY and SORT BY, so their keys are among these.
    pub order: Vec<SortKey>,
    pub limit: Option<Limit>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Term {
    Select(Box<Select>),
    Values(Values),
    Query(Box<Query>),
}

#[derive(Debug)]
pub struct SetOperation {
    pub operator: SetOperator,
    pub keeps_repeats: bool,
    pub term: Term,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug)]
pub struct SortKey {
    pub value: Expr,
    pub is_descending: bool,
    /// Set by NULLS FIRST or NULLS LAST.
    pub is_null_greatest: Option<bool>,
}

#[derive(Debug)]
pub struct Limit {
    pub offset: Option<u32>,
    pub count: u32,
}

#[derive(Debug)]
pub struct Values {
    pub rows: Vec<(Vec<Expr>, Span)>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Select {
    pub is_distinct: bool,
    pub items: Vec<Item>,
    /// The command that the items are sent through.
    pub transform: Option<Transform>,
    pub from: Option<From>,
    /// Those of a SELECT that has no FROM of its own.
    pub views: Vec<LateralView>,
    pub condition: Option<Expr>,
    /// With the keys within GROUPING SETS last, so a key may come more than once.
    pub group_by: Vec<Expr>,
    /// For each set of ROLLUP, CUBE or GROUPING SETS, where its keys are in `group_by`.
    pub grouping_sets: Option<Vec<Vec<usize>>>,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
    pub qualify: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    /// `*` or `table.*`.
    Star(Option<Name>, Span),
    Value {
        value: Expr,
        alias: Option<Name>,
        /// `AS (a, b)`, for a function that gives several columns.
        columns: Option<NameList>,
    },
}

#[derive(Debug)]
pub struct Transform {
    pub command: Quoted,
    pub outputs: Vec<(String, HiveType)>,
    pub span: Span,
}

#[derive(Debug)]
pub struct From {
    pub first: Source,
    pub steps: Vec<FromStep>,
}

#[derive(Debug)]
pub enum FromStep {
    Join(Box<Join>),
    View(LateralView),
}

#[derive(Debug)]
pub struct Source {
    pub kind: SourceKind,
    pub alias: Option<Name>,
    pub columns: Option<NameList>,
    pub sample: Option<(Sample, Span)>,
    pub span: Span,
}

#[derive(Debug)]
pub enum SourceKind {
    /// A table, or a query of WITH.
    Named(TableName),
    Query(Box<Query>),
    Values(Values),
}

#[derive(Debug)]
pub enum Sample {
    Rows(u32),
    Percent(f64),
    /// Without keys, those of the table's own buckets count. Buckets are numbered from one.
    Bucket {
        number: u32,
        count: u32,
        keys: Vec<Expr>,
    },
}

#[derive(Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub source: Source,
    pub on: Option<Expr>,
    pub using: Vec<String>,
    pub span: Span,
}

/// CROSS JOIN and a comma are inner joins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// Gives the left rows that have a match, each once.
    Semi,
    /// Gives the left rows that have no match.
    Anti,
}

#[derive(Debug)]
pub struct LateralView {
    /// A row for which the function gives none is kept, with nulls.
    pub is_outer: bool,
    pub call: Call,
    pub name: Name,
    pub columns: Option<NameList>,
}

impl SetOperator {
    pub fn word(self) -> &'static str {
        match self {
            SetOperator::Union => "UNION",
            SetOperator::Intersect => "INTERSECT",
            SetOperator::Except => "EXCEPT",
        }
    }
}

impl Item {
    pub fn value(&self) -> Option<&Expr> {
        if let Item::Value { value, .. } = self { Some(value) } else { None }
    }
}
