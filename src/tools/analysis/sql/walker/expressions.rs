//! The names in an expression of HiveQL.

use super::Walker;
use crate::syntax::sql::ast::{Call, Expr, ExprKind, Name};
use crate::tools::analysis::completion::CURSOR;
use crate::tools::analysis::index::{Kind, Subject};
use crate::tools::analysis::sql::{Column, Table};
use crate::types::hive_type::HiveType;

/// What an expression can read.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub sources: &'a [Table],
    /// In a subquery, that of the query around it.
    pub outer: Option<&'a Scope<'a>>,
    /// The items of the SELECT, for the clauses after WHERE.
    pub items: &'a [Column],
}

impl<'a> Scope<'a> {
    /// Its own come first.
    fn tables(&self) -> impl Iterator<Item = &Table> {
        std::iter::successors(Some(self), |scope| scope.outer).flat_map(|scope| scope.sources)
    }

    fn column(&self, name: &str) -> Option<&Column> {
        let item = || self.items.iter().find(|item| item.name == name);
        self.tables().find_map(|table| table.column(name)).or_else(item)
    }
}

/// The fields of a struct, as a table.
fn fields_of(holder: &Column) -> Option<Table> {
    let Some(HiveType::Struct(fields)) = &holder.ty else { return None };

    let column = |(name, ty): &(String, HiveType)| Column { ty: Some(ty.clone()), ..Column::named(name) };
    Some(Table {
        name: String::new(),
        kind: Kind::Field,
        definition: None,
        columns: Some(fields.iter().map(column).collect()),
    })
}

impl Walker<'_> {
    /// Returns the column that the expression is, if it is one.
    pub(super) fn value(&mut self, written: &Expr, scope: &Scope) -> Option<Column> {
        match &written.kind {
            ExprKind::Name(name) => {
                if name.text == CURSOR {
                    self.in_sight.extend(scope.tables().cloned());
                }
                return Some(self.column(name, scope.column(&name.text)));
            }
            ExprKind::Member(holder, name) => return Some(self.member(holder, name, scope)),
            ExprKind::Index(operands) => {
                self.value(&operands[1], scope);
                let (HiveType::Array(element) | HiveType::Map(_, element)) = self.value(&operands[0], scope)?.ty?
                else {
                    return None;
                };
                return Some(Column { ty: Some(*element), ..Column::default() });
            }
            ExprKind::Call(call) => {
                self.call(call, scope);
                return None;
            }
            ExprKind::Subquery(query) | ExprKind::Exists(query) | ExprKind::AnyOfQuery(.., query) => {
                self.query(query, Some(scope));
            }
            _ => {}
        }

        for operand in written.kind.operands() {
            self.value(operand, scope);
        }
        None
    }

    pub(super) fn call(&mut self, call: &Call, scope: &Scope) {
        let Name { text, span } = &call.name;
        self.note(*span, text, Kind::Function, None, Subject::SqlFunction(text.clone()));

        for argument in call.operands() {
            self.value(argument, scope);
        }
    }

    fn column(&mut self, name: &Name, found: Option<&Column>) -> Column {
        match found {
            Some(column) => self.note_column(name.span, column),
            None => self.note(name.span, &name.text, Kind::Field, None, Subject::Unknown),
        }
        found.cloned().unwrap_or_else(|| Column::named(&name.text))
    }

    /// `holder.name`. If `holder` is both a table and a struct, a column of the table comes first.
    fn member(&mut self, holder: &Expr, name: &Name, scope: &Scope) -> Column {
        let table = match &holder.kind {
            ExprKind::Name(first) if is_table(first, name, scope) => self.qualifier(first, scope),
            _ => self.value(holder, scope).as_ref().and_then(fields_of),
        };

        if name.text == CURSOR {
            self.in_sight.extend(table.iter().map(|table| Table { name: String::new(), ..table.clone() }));
        }
        self.column(name, table.as_ref().and_then(|table| table.column(&name.text)))
    }

    /// The table of `name.column` or `name.*`.
    pub(super) fn qualifier(&mut self, name: &Name, scope: &Scope) -> Option<Table> {
        let table = scope.tables().find(|table| table.name == name.text);

        match table {
            Some(table) => self.note_table(name.span, &name.text, table),
            None => self.note(name.span, &name.text, Kind::Alias, None, Subject::Unknown),
        }
        table.cloned()
    }
}

/// Whether `first` is a table in `first.second`. A name that is nothing at all is taken for one.
fn is_table(first: &Name, second: &Name, scope: &Scope) -> bool {
    let table = scope.tables().find(|table| table.name == first.text);

    match scope.column(&first.text) {
        None => true,
        Some(column) => table.is_some_and(|table| fields_of(column).is_none() || table.column(&second.text).is_some()),
    }
}
