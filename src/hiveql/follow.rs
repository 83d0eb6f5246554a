//! Follows what a statement would do to the tables, in a script that is only checked.

use anyhow::Result;

use super::{Environment, Interpreter, Parsed};
use crate::catalog::Access;
use crate::logical::Plan;
use crate::syntax::Located;
use crate::syntax::sql::ast::{Alteration, Change, CreateTable, Statement};

impl Interpreter {
    /// Makes the statement's change in the planned catalog of `environment`, which has no files.
    ///
    /// It fails only for a table that cannot be created, since each later use of that would seem to be a mistake.
    pub fn follow(&mut self, parsed: &Parsed, environment: Environment) -> Result<()> {
        assert!(environment.places.planned_catalog.is_some(), "the real catalog must not change");

        match &parsed.statement {
            Statement::Change(Change::CreateTable(create)) => {
                return self.follow_create(create, parsed, environment).at(parsed.span);
            }
            Statement::Change(change) if changes_names_or_columns(change) => {
                drop(self.interpret(parsed, &mut Plan::default(), environment));
            }
            Statement::Use(_) => drop(self.interpret(parsed, &mut Plan::default(), environment)),
            _ => {}
        }
        Ok(())
    }

    /// As `follow`, but a query with a mistake fails too.
    pub fn check_and_follow(&mut self, parsed: &Parsed, environment: Environment) -> Result<()> {
        if matches!(parsed.statement, Statement::Job(_) | Statement::Explain { .. }) {
            self.bind(parsed, &mut Plan::default(), environment)?;
        }
        self.follow(parsed, environment)
    }

    fn follow_create(&self, create: &CreateTable, parsed: &Parsed, environment: Environment) -> Result<()> {
        let catalog = self.catalog(environment.places, Access::Read)?;
        // An earlier run may have left it.
        if catalog.has_table(&create.name)? {
            return Ok(());
        }

        let mut plan = Plan::default();
        let Some(job) = self.bind(parsed, &mut plan, environment)? else {
            return super::create::create_table(&catalog, create);
        };

        let mut writes = job.outputs.iter().filter_map(|&id| plan.store(id)?.table.as_ref());
        writes.try_for_each(|write| catalog.warehouse.create_table(&write.table))
    }
}

fn changes_names_or_columns(change: &Change) -> bool {
    match change {
        Change::CreateDatabase(..) | Change::DropDatabase { .. } | Change::DropTable(..) => true,
        Change::AlterTable(_, alteration) => matches!(alteration, Alteration::Rename(_) | Alteration::Columns { .. }),
        _ => false,
    }
}
