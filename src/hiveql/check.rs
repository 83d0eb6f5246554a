//! Finds the mistakes in statements whose turn has not come, and runs none of them.
//!
//! What an earlier statement would do to the catalog is not known, so a query that names a table which one of those
//! creates, alters or drops is only parsed.

use std::collections::HashSet;

use anyhow::Result;

use super::variables::has_variables;
use super::{Environment, Interpreter, Parsed};
use crate::bind::sql::Binder;
use crate::catalog::Access;
use crate::logical::Plan;
use crate::syntax::sql::ast::{Alteration, Change, Query, Statement};
use crate::syntax::{Located, Mistakes, Text, sql};

/// The settings that say which catalog there is.
const CATALOG_SETTINGS: &str = "hive.metastore";

/// Parses a statement ahead of its turn. One with variables cannot be read yet.
pub fn check_syntax(statement: &Text) -> Result<()> {
    if has_variables(statement) || statement.as_str().trim().is_empty() {
        return Ok(());
    }
    sql::parse(statement).map(drop).at(statement.span(0..statement.as_str().len()))
}

struct Checker<'a> {
    /// A copy, in which USE takes effect.
    interpreter: Interpreter,
    environment: Environment<'a>,
    /// The tables that the statements so far may have changed. `None` if any may have been.
    changed_tables: Option<HashSet<String>>,
}

impl Interpreter {
    /// Fails with every mistake that can be told of these statements, were they to run next.
    pub fn check(&self, statements: &[Text], environment: Environment) -> Result<()> {
        Checker::new(self, environment).check_all(statements)
    }

    /// As `check`, for the statements after one that has failed.
    pub fn check_after(&self, failed: &Text, statements: &[Text], environment: Environment) -> Result<()> {
        let mut checker = Checker::new(self, environment);
        // Its own mistakes are known, and only what it would have changed matters.
        drop(checker.check(failed));
        checker.check_all(statements)
    }
}

impl<'a> Checker<'a> {
    fn new(interpreter: &Interpreter, environment: Environment<'a>) -> Checker<'a> {
        Checker { interpreter: interpreter.clone(), environment, changed_tables: Some(HashSet::new()) }
    }

    fn check_all(&mut self, statements: &[Text]) -> Result<()> {
        Mistakes::gather(statements.iter().map(|statement| self.check(statement))).map(drop)
    }

    fn check(&mut self, written: &Text) -> Result<()> {
        if has_variables(written) {
            self.note_unread(written);
            return Ok(());
        }

        let parsed = self.interpreter.parse(written, self.environment.places);
        let parsed = parsed.inspect_err(|_| self.note_unread(written))?;

        let outcome = self.check_names(&parsed);

        self.note_changes(&parsed.statement);
        outcome.at(parsed.span)
    }

    fn check_names(&mut self, parsed: &Parsed) -> Result<()> {
        let Some(changed) = &self.changed_tables else { return Ok(()) };
        let mut changed_names = words(&parsed.text).filter(|word| changed.contains(word));

        // After `DROP TABLE t`, the query of `CREATE TABLE t AS …` can still be checked, if it does not read `t` too.
        if let Statement::Change(Change::CreateTable(create)) = &parsed.statement
            && let Some(query) = &create.query
            && changed.contains(&create.name.table)
        {
            let reads_changed_table = changed_names.nth(1).is_some();
            return if reads_changed_table { Ok(()) } else { self.check_query(query, parsed) };
        }
        if changed_names.next().is_some() {
            return Ok(());
        }

        let mut plan = Plan::default();

        if let Statement::Use(_) = parsed.statement {
            let outcome = self.interpreter.interpret(parsed, &mut plan, self.environment);
            return outcome.map(drop).inspect_err(|_| self.changed_tables = None);
        }
        self.interpreter.bind(parsed, &mut plan, self.environment).map(drop)
    }

    fn check_query(&self, query: &Query, parsed: &Parsed) -> Result<()> {
        let Environment { places, registry, .. } = self.environment;
        let catalog = self.interpreter.catalog(places, Access::Read)?;
        Binder::new(&mut Plan::default(), &catalog, registry, &self.interpreter.files, parsed.span).check(query)
    }

    fn note_changes(&mut self, statement: &Statement) {
        let names = match statement {
            Statement::Change(Change::CreateTable(create)) => vec![&create.name],
            Statement::Change(Change::AlterTable(old, Alteration::Rename(new))) => vec![old, new],
            Statement::Change(Change::AlterTable(name, _) | Change::DropTable(name, _)) => vec![name],
            Statement::Change(Change::CreateDatabase(..) | Change::AlterDatabase(_) | Change::DropDatabase { .. }) => {
                return self.changed_tables = None;
            }
            Statement::Set(setting) if setting.contains(CATALOG_SETTINGS) => return self.changed_tables = None,
            Statement::Reset(_) => return self.changed_tables = None,
            // A table that happens to have the database's name keeps USE from being followed.
            Statement::Use(name) if name.text != self.interpreter.database => return self.changed_tables = None,
            _ => Vec::new(),
        };

        if let Some(changed) = &mut self.changed_tables {
            changed.extend(names.into_iter().map(|name| name.table.clone()));
        }
    }

    /// A statement that cannot be read may have been meant to change anything, unless it starts as a query does.
    fn note_unread(&mut self, written: &Text) {
        let first = words(written).next().unwrap_or_default();
        if !["select", "with", "from", "insert", "show", "describe", "desc", "explain"].contains(&first.as_str()) {
            self.changed_tables = None;
        }
    }
}

/// The statement's tokens, as they would be if they were names.
fn words(statement: &Text) -> impl Iterator<Item = String> {
    let text = statement.as_str();
    sql::significant_tokens(text).map(|token| text[token].trim_matches('`').to_lowercase())
}
