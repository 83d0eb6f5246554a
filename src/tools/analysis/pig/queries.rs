//! The names in HiveQL that is within Pig Latin, where an alias is a table.

use std::cell::RefCell;

use super::shapes::Relation;
use super::walker::Walker;
use crate::syntax::pig::ast::{Name, Quoted};
use crate::syntax::sql::ast::TableName;
use crate::syntax::{Span, Text, sql as syntax};
use crate::tools::analysis::index::Kind;
use crate::tools::analysis::sql::{self, Column, Table};

fn as_table(alias: &str, definition: Option<Span>, relation: &Relation) -> Table {
    let columns = relation.shape.as_ref().map(|shape| {
        let schema = shape.schema.without_prefixes();
        schema.names().map(|name| Column::named(&name.replace("::", "_").to_lowercase())).collect()
    });
    Table { name: alias.to_owned(), kind: Kind::Alias, definition, columns }
}

pub fn tables_of(aliases: impl IntoIterator<Item = (String, Relation)>) -> Vec<Table> {
    aliases.into_iter().map(|(alias, relation)| as_table(&alias, None, &relation)).collect()
}

impl Walker<'_> {
    /// `words` are the query's tokens, as the aliases of a macro that they may be.
    pub fn query(&mut self, written: &Quoted, words: &[Name]) {
        let is_as_written = self.sources.text_of(written.span) == written.text;
        let Ok(statement) = syntax::parse(&Text::at(&written.text, written.span, !is_as_written)) else { return };

        let aliases = &self.aliases;
        let read = RefCell::new(Vec::new());
        let find = |name: &TableName| {
            let own = words.iter().find(|word| word.text == name.spelling).and_then(|word| aliases.get(word.alias()));
            let in_other_case =
                || aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(&name.table)).map(|(_, own)| own);
            let alias = own
                .or_else(|| aliases.get(&name.spelling))
                .or_else(in_other_case)
                .filter(|_| name.database.is_none())?;

            read.borrow_mut().push(alias.clone());
            Some(as_table(&name.spelling, alias.definition, &alias.relation))
        };
        sql::Walker::new(self.sources, self.index, &find).statement(&statement);

        for alias in read.into_inner() {
            self.keep_names_of(&alias.relation, "a query in HiveQL may read a column by this name");
            if let Some(definition) = alias.definition.filter(|_| !self.is_checked()) {
                self.index
                    .forbid_renaming(definition, "a query reads it, in which a table of the new name would hide it");
            }
        }
    }
}
