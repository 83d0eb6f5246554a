//! Finds the column that a name stands for.

use std::cell::RefCell;

use anyhow::{Result, bail};

use super::correlation::Attached;
use super::grouping::Grouping;
use super::grouping_sets::ID_NAME;
use super::relation::{Column, Output};
use super::typed::Typed;
use super::windows::WindowScope;
use crate::syntax::sql::ast::Name;
use crate::syntax::{Diagnostic, Located};

/// What an expression can read.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub columns: &'a [Column],
    /// In a subquery, those of the query around it, which its own hide.
    pub outer_columns: &'a [Column],
    /// Present where aggregates may be called.
    pub grouping: Option<&'a RefCell<Grouping>>,
    /// The items of the SELECT, for HAVING and ORDER BY.
    pub items: &'a [Output],
    /// Present where window functions may be called.
    pub windows: Option<WindowScope<'a>>,
    /// Present where a subquery may have the rows gain columns.
    pub attached: Option<&'a RefCell<Vec<Attached>>>,
}

impl<'a> Scope<'a> {
    pub fn of(columns: &'a [Column]) -> Scope<'a> {
        Scope { columns, ..Scope::default() }
    }

    /// After GROUP BY, an expression that is a key stands for that key.
    pub fn grouped(&self, value: Typed) -> Typed {
        self.grouping.and_then(|grouping| grouping.borrow().key_for(&value)).unwrap_or(value)
    }

    /// What a subquery here can read of the outer row. After GROUP BY, that is the columns that are keys.
    pub fn columns_for_subquery(&self) -> Vec<Column> {
        let Some(grouping) = self.grouping else { return self.columns.to_vec() };

        let as_key = |column: &Column| {
            let id = grouping.borrow().key_for(&column.value())?.expr.as_field()?;
            Some(Column { id, ..column.clone() })
        };
        self.columns.iter().filter_map(as_key).collect()
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &'a Column> + use<'a> {
        self.outer_columns.iter().chain(self.columns)
    }

    pub fn item(&self, name: &str) -> Option<Typed> {
        self.items.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone())
    }

    /// Fails if several columns have the name.
    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<&'a Column>> {
        for columns in [self.columns, self.outer_columns] {
            let found: Vec<&Column> = visible(columns, table).filter(|column| column.name == name).collect();

            match found[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                _ => {
                    let choices = Vec::from_iter(found.iter().map(|column| format!("{}.{name}", column.table)));
                    bail!("`{name}` could be more than one column: {}", choices.join(" or "));
                }
            }
        }
        Ok(None)
    }

    /// What `name` or `table.name` stands for.
    pub fn resolve(&self, table: Option<&str>, name: &Name) -> Result<Typed> {
        let column = self.find(table, &name.text).at(name.span)?.map(Column::value);
        let item = if table.is_none() { self.item(&name.text) } else { None };

        // A column comes before an item of its name, unless it has many values in a group.
        let found = match self.grouping {
            Some(grouping) if name.text == ID_NAME && column.is_none() => Some(grouping.borrow().set_id()),
            Some(grouping) => column.as_ref().and_then(|own| grouping.borrow().key_for(own)).or(item).or(column),
            None => column.or(item),
        };
        Ok(found.ok_or_else(|| self.missing_column(table, name))?)
    }

    fn missing_column(&self, table: Option<&str>, name: &Name) -> Diagnostic {
        let error = Diagnostic::new(name.span, format!("there is no column named `{}`", name.text));
        let columns = visible(self.outer_columns, table).chain(visible(self.columns, table));
        let names: Vec<&str> = columns.map(|column| column.name.as_str()).collect();

        if names.is_empty() {
            return error;
        }
        error.note(format!("the columns are {}", names.join(", "))).suggest(&name.text, names)
    }
}

/// The columns that `table.*` stands for, or without a table, `*`.
pub fn visible<'c>(columns: &'c [Column], table: Option<&str>) -> impl Iterator<Item = &'c Column> {
    columns.iter().filter(move |column| table.map_or(!column.is_hidden, |table| column.table == table))
}
