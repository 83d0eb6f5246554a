//! The tables that a statement can name: those of the catalog, and those that the script has made by then.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::bind::sql::{Draft, table_name};
use crate::catalog::{self, Access, Warehouse};
use crate::hiveql::Interpreter;
use crate::storage::Places;
use crate::syntax::Span;
use crate::syntax::sql::ast::TableName;
use crate::tools::analysis::Kind;
use crate::types::hive_type::HiveType;

/// Anything that has columns.
#[derive(Clone)]
pub struct Table {
    pub name: String,
    /// `Kind::Table`, or `Kind::Alias` for a name that only the statement has.
    pub kind: Kind,
    pub definition: Option<Span>,
    /// `None` if they are not known.
    pub columns: Option<Rc<[Column]>>,
}

#[derive(Clone, Default)]
pub struct Column {
    pub name: String,
    pub ty: Option<HiveType>,
    pub comment: Option<Rc<str>>,
    pub definition: Option<Span>,
    /// For one that a SELECT gives, which of its columns it is.
    pub computed: Option<(Rc<Select>, Ordinal)>,
}

pub struct Select {
    pub span: Span,
    /// The queries of WITH that it can read.
    pub named_queries: Vec<Span>,
}

#[derive(Clone, Copy)]
pub enum Ordinal {
    FromStart(usize),
    /// For an item after a `*`, which has fewer columns than its tables if they are joined by USING.
    FromEnd(usize),
}

impl Ordinal {
    pub fn among<T>(self, all: &[T]) -> Option<&T> {
        match self {
            Ordinal::FromStart(count) => all.get(count),
            Ordinal::FromEnd(count) => all.iter().nth_back(count),
        }
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.as_ref()?.iter().find(|column| column.name == name)
    }
}

impl Column {
    pub fn named(name: &str) -> Column {
        Column { name: name.to_owned(), ..Column::default() }
    }
}

/// What each CREATE TABLE or RENAME shows of its table, with the statement's place, by the table's full name.
#[derive(Default)]
pub struct Creations(HashMap<String, Vec<(Span, Table)>>);

impl Creations {
    pub fn add(&mut self, created: Option<(&TableName, Table)>, state: &Interpreter, statement: Span) {
        if let Some((written, table)) = created
            && let Ok(name) = table_name(written, &state.database)
        {
            self.0.entry(name.to_string()).or_default().push((statement, table));
        }
    }

    fn latest_before(&self, name: &str, place: Span) -> Option<&Table> {
        self.0.get(name)?.iter().rfind(|(statement, _)| *statement < place).map(|(_, table)| table)
    }
}

pub struct Tables<'a> {
    /// `None` if the catalog cannot be read, as a metastore cannot.
    warehouse: Option<Warehouse<'a>>,
    found: RefCell<HashMap<String, Option<Table>>>,
}

impl<'a> Tables<'a> {
    pub fn new(places: &'a Places) -> Tables<'a> {
        Tables { warehouse: Warehouse::open(places, Access::Read).ok(), found: RefCell::default() }
    }

    /// For when a statement may have changed a table.
    pub fn forget_found(&mut self) {
        self.found.get_mut().clear();
    }

    /// The table as a statement at `place` would find it.
    pub fn find(&self, written: &TableName, state: &Interpreter, creations: &Creations, place: Span) -> Option<Table> {
        let name = table_name(written, &state.database).ok()?;

        let look_up = |full_name: &String| {
            let created = creations.latest_before(full_name, place);
            match state.drafts.look_up(&name, self.warehouse.as_ref()) {
                Draft::Table(table) => Some(described(&table, created)),
                Draft::Unknown => created.cloned(),
                Draft::Absent => None,
            }
        };
        self.found.borrow_mut().entry(name.to_string()).or_insert_with_key(look_up).clone()
    }

    /// Those of a database, in order.
    pub fn names(&self, database: &str, state: &Interpreter) -> Vec<String> {
        let mut names = self.warehouse.as_ref().and_then(|own| own.tables(database).ok()).unwrap_or_default();
        names.retain(|table| {
            state.drafts.get(&catalog::TableName { database: database.to_owned(), table: table.clone() }).is_none()
        });

        let made = state.drafts.made().filter_map(|full| full.strip_prefix(database)?.strip_prefix('.'));
        names.extend(made.map(str::to_owned));
        names.sort();
        names
    }

    pub fn databases(&self) -> Vec<String> {
        self.warehouse.as_ref().and_then(|own| own.databases().ok()).unwrap_or_default()
    }
}

/// The catalog's columns, with the places at which the script has named them.
fn described(table: &catalog::Table, created: Option<&Table>) -> Table {
    let column = |own: &catalog::Column| Column {
        name: own.name.clone(),
        ty: HiveType::parse(&own.ty).ok(),
        comment: own.comment.as_deref().map(Rc::from),
        definition: created.and_then(|created| created.column(&own.name)?.definition),
        computed: None,
    };

    Table {
        name: table.name.to_string(),
        kind: Kind::Table,
        definition: created.and_then(|created| created.definition),
        columns: Some(table.columns().map(column).collect()),
    }
}
