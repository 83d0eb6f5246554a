//! HiveQL: checks a query's names and types by SQL's rules, and adds its nodes to the plan.
//!
//! While a query is bound, every column has an identity, and `Op::Field` holds that. So a condition can be bound before
//! it is known which node will test it. `Rows::place` turns identities into positions as each node is added.

mod aggregates;
mod aliases;
mod casts;
mod catalog;
mod correlation;
mod directories;
mod drafts;
mod expressions;
mod formats;
mod from;
mod functions;
mod grouping;
mod grouping_sets;
mod insert;
mod intervals;
mod joins;
mod literals;
mod operators;
mod query;
mod relation;
mod scope;
mod select;
mod set_operations;
mod sharing;
mod sources;
mod subqueries;
mod table_functions;
mod table_scans;
mod transform;
mod typed;
mod types;
mod window_calls;
mod windows;

use std::collections::HashMap;

pub use aliases::{Definition, Script, aliases_spelt_like};
use anyhow::Result;
pub use catalog::{Catalog, partition_spec, table_name};
pub use drafts::{Draft, Drafts};
pub use formats::{file_format, set_format};
pub use functions::function_names;
use indexmap::IndexMap;
use relation::{Column, Relation};

use super::pig;
use crate::functions::Registry;
use crate::logical::{Names, NodeId, Operator, Plan};
use crate::syntax::sql::ast::{self, JobBody};
use crate::syntax::{Diagnostic, Span};
use crate::types::hive_type::HiveType;

/// A statement that has been bound.
pub struct Job {
    /// Its STOREs, or the node that collects a SELECT's rows.
    pub outputs: Vec<NodeId>,
    /// For a SELECT, the name and the type of each column.
    pub columns: Option<Vec<(String, HiveType)>>,
    pub warnings: Vec<Diagnostic>,
}

/// Binds one statement.
pub struct Binder<'a> {
    plan: &'a mut Plan,
    catalog: &'a Catalog<'a>,
    registry: &'a Registry,
    /// From ADD FILE, for TRANSFORM.
    files: &'a [String],
    /// Those that the nodes have been given, for EXPLAIN.
    aliases: Names,
    /// Those of the script around a `sql` statement, by their aliases.
    relations: Option<&'a IndexMap<String, pig::Relation>>,
    /// For each column that is from one of those, its name with the field's capitals.
    spellings: HashMap<String, String>,
    /// The queries of WITH, innermost last.
    named_queries: Vec<(String, Relation)>,
    /// The FROM that comes before several INSERTs.
    shared_source: Option<Relation>,
    /// Each column so far, by its identity, as it was made.
    columns: Vec<Column>,
    /// The partition columns of strings, by their identities.
    partition_names: Vec<usize>,
    call_count: u32,
    /// The clause that new nodes are for.
    span: Span,
    warnings: Vec<Diagnostic>,
}

impl<'a> Binder<'a> {
    pub fn new(
        plan: &'a mut Plan,
        catalog: &'a Catalog<'a>,
        registry: &'a Registry,
        files: &'a [String],
        span: Span,
    ) -> Binder<'a> {
        Binder {
            plan,
            catalog,
            registry,
            files,
            aliases: Names::default(),
            relations: None,
            spellings: HashMap::new(),
            named_queries: Vec::new(),
            shared_source: None,
            columns: Vec::new(),
            partition_names: Vec::new(),
            call_count: 0,
            span,
            warnings: Vec::new(),
        }
    }

    /// Fails with the mistakes of a query that is not to be run.
    pub fn check(mut self, query: &ast::Query) -> Result<()> {
        self.query(query).map(drop)
    }

    pub fn job(mut self, job: &ast::Job) -> Result<Job> {
        self.define(&job.with)?;

        match &job.body {
            JobBody::Query(query) => {
                let result = self.query(query)?;
                let collector = self.plan.derive(Operator::Collect, vec![result.rows.node], query.span);
                let columns = result.columns.into_iter().map(|column| (column.name, column.ty)).collect();
                Ok(Job { outputs: vec![collector], columns: Some(columns), warnings: self.warnings })
            }
            JobBody::Inserts(from, inserts) => {
                if let Some(from) = from {
                    let sources = self.sources(from)?;
                    self.shared_source = Some(self.join_sources(sources, &mut Vec::new())?);
                }

                Ok(Job { outputs: self.inserts(inserts)?, columns: None, warnings: self.warnings })
            }
        }
    }
}
