//! Notes what each name in a statement of HiveQL stands for. `queries` and `expressions` do that within a query.

mod expressions;
mod queries;

use std::rc::Rc;

use super::tables::{Column, Table};
use crate::syntax::sql::ast::{
    self, Alteration, Change, ColumnChange, CreateTable, Describe, InsertTarget, Job, JobBody, NameList, Show,
    Statement, TableName,
};
use crate::syntax::sql::significant_tokens;
use crate::syntax::{Sources, Span};
use crate::tools::analysis::index::{Index, Kind, Subject};

const OUTLIVES_SCRIPT: &str = "it is kept in the catalog, where other scripts may use it";
const NAMES_COLUMN: &str = "the names of columns are a part of a query's result";

pub struct Walker<'a> {
    sources: &'a Sources,
    index: &'a mut Index,
    find_table: &'a dyn Fn(&TableName) -> Option<Table>,
    /// The queries of WITH, each with its place, innermost last.
    named_queries: Vec<(Span, Table)>,
    /// The FROM that comes before several INSERTs.
    shared_sources: Vec<Table>,
    /// The tables whose columns could have been written in place of the `CURSOR`, if that has been met.
    pub in_sight: Vec<Table>,
}

impl<'a> Walker<'a> {
    pub fn new(
        sources: &'a Sources,
        index: &'a mut Index,
        find_table: &'a dyn Fn(&TableName) -> Option<Table>,
    ) -> Walker<'a> {
        Walker {
            sources,
            index,
            find_table,
            named_queries: Vec::new(),
            shared_sources: Vec::new(),
            in_sight: Vec::new(),
        }
    }

    /// Returns the table that it makes, if it makes one.
    pub fn statement<'s>(&mut self, statement: &'s Statement) -> Option<(&'s TableName, Table)> {
        match statement {
            Statement::Job(job) | Statement::Explain { job, .. } => self.job(job),
            Statement::Change(Change::CreateTable(create)) => return Some((&create.name, self.create(create))),
            Statement::Change(Change::AlterTable(name, alteration)) => return self.alter(name, alteration),
            Statement::Change(Change::LoadData(load)) => drop(self.table(&load.table)),
            Statement::Change(Change::DropTable(name, _) | Change::Truncate(name, _) | Change::Repair(name, _))
            | Statement::Describe(Describe::Table { name, .. } | Describe::Column(name, _))
            | Statement::Show(
                Show::Partitions(name, _) | Show::CreateTable(name) | Show::Columns(name) | Show::Properties(name, _),
            ) => drop(self.table(name)),
            _ => {}
        }
        None
    }

    fn job(&mut self, job: &Job) {
        self.define(&job.with);

        match &job.body {
            JobBody::Query(query) => drop(self.query(query, None)),
            JobBody::Inserts(from, inserts) => {
                if let Some(from) = from {
                    self.shared_sources = self.from(from, None);
                }
                for insert in inserts {
                    if let InsertTarget::Table(written) = &insert.target {
                        let target = self.table(&written.table);
                        self.note_listed(written.columns.as_ref(), &target);
                    }
                    self.query(&insert.query, None);
                }
            }
        }
    }

    fn create(&mut self, create: &CreateTable) -> Table {
        let partitions = create.partitioned_by.iter().flat_map(|(columns, _)| columns);
        let listed: Vec<Column> = create.columns.iter().chain(partitions).map(|column| self.declared(column)).collect();

        let columns = match (&create.like, &create.query) {
            (Some(model), _) => self.table(model).columns,
            (_, Some(query)) => self.query(query, None),
            (None, None) => Some(listed.into()),
        };
        self.created(&create.name, columns)
    }

    fn alter<'s>(&mut self, name: &TableName, alteration: &'s Alteration) -> Option<(&'s TableName, Table)> {
        let table = self.table(name);

        match alteration {
            Alteration::Rename(new_name) => return Some((new_name, self.created(new_name, table.columns))),
            Alteration::Columns { change: ColumnChange::Add(columns) | ColumnChange::Replace(columns), .. } => {
                columns.iter().for_each(|column| drop(self.declared(column)));
            }
            _ => {}
        }
        None
    }

    fn created(&mut self, name: &TableName, columns: Option<Rc<[Column]>>) -> Table {
        let span = self.last_name_of(name);
        self.index.forbid_renaming(span, OUTLIVES_SCRIPT);

        let table = Table { name: name.table.clone(), kind: Kind::Table, definition: Some(span), columns };
        self.note_table(span, &name.table, &table);
        table
    }

    fn declared(&mut self, written: &ast::Column) -> Column {
        let comment = written.comment.as_deref().map(Rc::from);
        self.index.forbid_renaming(written.name.span, OUTLIVES_SCRIPT);
        self.named_column(
            Column { ty: Some(written.ty.clone()), comment, ..Column::default() },
            &written.name.text,
            written.name.span,
        )
    }

    /// The column under a name that it is given at `span`.
    fn named_column(&mut self, column: Column, name: &str, span: Span) -> Column {
        let column = Column { name: name.to_owned(), definition: Some(span), ..column };
        self.index.forbid_renaming(span, NAMES_COLUMN);
        self.note_column(span, &column);
        column
    }

    /// A table of the catalog. One that is not there has no known columns.
    fn table(&mut self, name: &TableName) -> Table {
        let unknown = || Table { name: name.table.clone(), kind: Kind::Table, definition: None, columns: None };
        let table = (self.find_table)(name).unwrap_or_else(unknown);

        self.note_table(self.last_name_of(name), &name.table, &table);
        table
    }

    /// Where `table` is in `database.table`.
    fn last_name_of(&self, name: &TableName) -> Span {
        let last = significant_tokens(self.sources.text_of(name.span)).last();
        last.map_or(name.span, |last| name.span.part(last))
    }

    /// Each name of the list, with its place.
    fn listed<'l>(&self, list: &'l NameList) -> Vec<(&'l str, Span)> {
        let text = self.sources.text_of(list.span);
        let mut words = significant_tokens(text);

        let placed = |name: &'l String| {
            let word = words.find(|word| text[word.clone()].trim_matches('`').eq_ignore_ascii_case(name));
            (name.as_str(), word.map_or(Span::default(), |word| list.span.part(word)))
        };
        list.names.iter().map(placed).collect()
    }

    fn note_listed(&mut self, list: Option<&NameList>, table: &Table) {
        for (name, span) in list.map(|list| self.listed(list)).unwrap_or_default() {
            if let Some(column) = table.column(name) {
                self.note_column(span, column);
            }
        }
    }

    fn note_table(&mut self, span: Span, name: &str, table: &Table) {
        self.note(span, name, table.kind, table.definition, Subject::Table(table.clone()));
    }

    fn note_column(&mut self, span: Span, column: &Column) {
        self.note(span, &column.name, Kind::Field, column.definition, Subject::Column(column.clone()));
    }

    /// `span` is of other text where a variable stands for the name.
    fn note(&mut self, span: Span, name: &str, kind: Kind, definition: Option<Span>, subject: Subject) {
        if self.sources.text_of(span).trim_matches('`').eq_ignore_ascii_case(name) {
            self.index.add(span, kind, definition, subject);
        } else if let Some(definition) = definition {
            self.index.forbid_renaming(definition, "a variable stands for it somewhere, or is part of it");
        }
    }
}
