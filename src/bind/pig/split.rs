//! SPLIT, which filters a relation once for each branch, and assigns the results itself.

use anyhow::{Result, bail};

use super::Planner;
use super::scope::Scope;
use crate::expr::{Expr, Op};
use crate::syntax::pig::ast::{self, Name, Otherwise};
use crate::syntax::{Diagnostic, Span};

impl Planner<'_> {
    pub fn split(
        &mut self,
        input: &ast::Relation,
        branches: &[(Name, ast::Expr)],
        otherwise: Option<&Otherwise>,
        span: Span,
    ) -> Result<()> {
        if branches.len() + usize::from(otherwise.is_some()) < 2 {
            let error = Diagnostic::new(span, "SPLIT needs at least two branches");
            bail!(error.help("add `, rest OTHERWISE`, or use FILTER"));
        }

        let input = self.relation(input)?;
        let scope = Scope::of(&input);
        let mut aliases: Vec<&Name> = branches.iter().map(|(alias, _)| alias).collect();
        let mut conditions = scope.gather(branches.iter().map(|(_, condition)| self.condition(condition, &scope)))?;

        if let Some(otherwise) = otherwise {
            let is_taken = Expr::boolean(Op::Or, conditions.clone());
            let mut is_left = is_taken.clone().negated();
            if otherwise.takes_nulls {
                is_left = Expr::or(vec![is_left, is_taken.null_test()]);
            }

            aliases.push(&otherwise.alias);
            conditions.push(is_left);
        }

        for (alias, condition) in aliases.into_iter().zip(conditions) {
            let branch = self.filter(&input, condition, span);
            self.assign(Some(alias), branch)?;
        }
        Ok(())
    }
}
