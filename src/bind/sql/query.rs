//! A whole query: its WITH, and the ORDER BY and LIMIT after its terms.

use anyhow::{Result, ensure};

use super::Binder;
use super::relation::{Column, Relation, Rows};
use super::scope::Scope;
use super::typed::Typed;
use crate::expr::Expr;
use crate::logical::Operator;
use crate::syntax::Diagnostic;
use crate::syntax::sql::ast::{Comparison, NameList, NamedQuery, Query, Term};
use crate::types::hive_type::HiveType;

/// Gives the columns the names in the list, if there is one.
pub(super) fn rename(columns: &mut [Column], list: Option<&NameList>) -> Result<()> {
    let Some(list) = list else { return Ok(()) };
    ensure!(
        list.names.len() == columns.len(),
        Diagnostic::new(list.span, format!("there are {} columns to name", columns.len()))
    );

    for (column, name) in columns.iter_mut().zip(&list.names) {
        column.name.clone_from(name);
    }
    Ok(())
}

impl Binder<'_> {
    /// Makes the queries of a WITH known by their names.
    pub(super) fn define(&mut self, with: &[NamedQuery]) -> Result<()> {
        for named in with {
            let mut result = self.query(&named.query)?;
            rename(&mut result.columns, named.columns.as_ref())?;
            self.named_queries.push((named.name.text.clone(), result));
        }
        Ok(())
    }

    /// The queries of `with` are known only within `bind`.
    pub(super) fn with_named_queries<T>(
        &mut self,
        with: &[NamedQuery],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer_name_count = self.named_queries.len();
        let result = self.define(with).and_then(|()| bind(self));
        self.named_queries.truncate(outer_name_count);
        result
    }

    pub(super) fn query(&mut self, query: &Query) -> Result<Relation> {
        let result = self.with_named_queries(&query.with, |binder| binder.ordered_terms(query))?;
        Ok(self.limited(result, query))
    }

    fn ordered_terms(&mut self, query: &Query) -> Result<Relation> {
        if let Term::Select(select) = &query.first
            && query.set_operations.is_empty()
            && select.transform.is_none()
        {
            return self.select(select, &query.order);
        }

        let united = self.set_operations(query)?;
        let items = united.outputs();
        let order = self.order_keys(&query.order, Scope { items: &items, ..Scope::of(&united.columns) })?;
        Ok(self.in_order(&united.rows, items, order))
    }

    pub(super) fn term(&mut self, term: &Term) -> Result<Relation> {
        match term {
            Term::Select(select) => self.select(select, &[]),
            Term::Values(values) => self.values(values),
            Term::Query(query) => self.query(query),
        }
    }

    pub(super) fn limited(&mut self, input: Relation, query: &Query) -> Relation {
        self.span = query.span;
        let Some(limit) = &query.limit else { return input };

        let rows = self.limit(input.rows.clone(), u64::from(limit.offset.unwrap_or(0)) + u64::from(limit.count));
        let Some(offset) = limit.offset else { return Relation { rows, ..input } };

        let number = self.new_column("number", HiveType::BigInt);
        let node = self.add("numbered", Operator::Rank { keys: Vec::new(), is_dense: false }, vec![rows.node]);
        let numbered = Rows { node, fields: std::iter::once(number.id).chain(rows.fields).collect() };

        let is_past_offset = Expr::compare(number.value().expr, Comparison::Greater, Typed::bigint(offset.into()).expr);
        let rest = self.filter(numbered, vec![is_past_offset]);
        self.generate("rest", &rest, input.outputs())
    }
}
