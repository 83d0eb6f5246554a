//! Joins a subquery that reads the row of the query around it to that query's rows, so that it runs once and not for each.
//!
//! ```text
//! x > (SELECT avg(y) FROM b WHERE b.k = a.k)    =>    Filter x > avg
//!                                                       LeftJoin a.k = b.k
//!                                                         a
//!                                                         Aggregate avg(y) by b.k
//! ```
//!
//! Where the subquery does more with the outer columns than test them for equality, it is first joined to their different
//! values, and those are the keys.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;

use super::Binder;
use super::functions::coalesce;
use super::grouping::Grouping;
use super::joins::{Condition, reads_only};
use super::relation::{Column, ColumnId, Extension, Relation, Rows};
use super::typed::Typed;
use crate::expr::Item;
use crate::logical::{JoinKind, LEFT, RIGHT};
use crate::syntax::Span;
use crate::syntax::sql::ast::Comparator;

/// The rows that a subquery has for each outer row.
#[derive(Clone)]
pub struct Matches {
    pub input: Relation,
    /// The conditions of its WHERE that read outer columns.
    pub correlation: Vec<Condition>,
    /// With GROUP BY, its rows are these groups of the input.
    pub groups: Option<Grouping>,
    /// What those rows must meet too, such as HAVING.
    pub conditions: Vec<Condition>,
}

/// Totals of a subquery's rows, which each outer row gains as columns.
pub struct Attached {
    pub matches: Matches,
    /// It has no keys.
    pub totals: Grouping,
    /// The outer rows are groups.
    pub is_after_grouping: bool,
    pub span: Span,
}

impl Attached {
    /// The outer columns that it reads, among others.
    pub fn columns_read(&self) -> impl Iterator<Item = ColumnId> {
        let conditions = self.matches.correlation.iter().chain(&self.matches.conditions).map(|own| &own.expr);
        conditions.chain(self.totals.arguments()).flat_map(|expr| expr.fields())
    }
}

impl Binder<'_> {
    /// Returns rows, and the conditions on which they join those of `outer`.
    pub(super) fn rows_to_join(&mut self, outer: &Rows, matches: Matches) -> Result<(Rows, Vec<Condition>)> {
        let (rows, mut conditions) = match matches.groups {
            Some(grouping) => self.group_for_each(outer, matches.input, matches.correlation, grouping)?,
            None => (matches.input.rows, matches.correlation),
        };
        conditions.extend(matches.conditions);
        Ok((rows, conditions))
    }

    pub(super) fn attach(&mut self, outer: Rows, attached: Attached) -> Result<Rows> {
        let Attached { matches, mut totals, span, .. } = attached;
        self.span = span;

        // Over no rows, a count is zero and an array is empty, where the join would give null.
        let mut mended = Extension { alias: "counted", items: Vec::new(), columns: Vec::new() };
        for (total, column) in &mut totals.totals {
            let of_no_rows = match total.function {
                Some("COUNT" | "COUNT_STAR") => Typed::bigint(0),
                None => Typed::empty_array(column.ty.clone())?,
                Some(_) => continue,
            };
            let joined = self.new_column(&column.name, column.ty.clone());
            mended.items.push(Item::single(coalesce(vec![joined.value(), of_no_rows])?.expr));
            mended.columns.push(std::mem::replace(column, joined));
        }

        let columns = matches.input.columns.clone();
        let (rows, conditions) = self.rows_to_join(&outer, matches)?;
        let (groups, keys) = self.group_for_each(&outer, Relation { rows, columns }, conditions, totals)?;

        let rows = self.join([outer, groups], JoinKind::Left, keys)?;
        Ok(if mended.items.is_empty() { rows } else { self.extend(rows, mended) })
    }

    /// Groups the rows of `input` that meet the conditions with each row of `outer`. Returns the groups, and the equalities
    /// that find an outer row's.
    fn group_for_each(
        &mut self,
        outer: &Rows,
        mut input: Relation,
        mut conditions: Vec<Condition>,
        mut grouping: Grouping,
    ) -> Result<(Rows, Vec<Condition>)> {
        let own = conditions.extract_if(.., |condition| reads_only(&condition.expr, &input.rows));
        let own = own.map(|condition| condition.expr).collect();
        input.rows = self.filter(input.rows, own);

        let keys: Option<Vec<_>> = conditions.iter().map(|own| own.operands_for([outer, &input.rows])).collect();
        let keys = match keys.filter(|_| grouping.arguments().all(|value| reads_only(value, &input.rows))) {
            Some(keys) => keys,
            None => self.join_outer_values(outer, &mut input.rows, conditions, &mut grouping)?,
        };

        let mut equalities = Vec::new();
        for (operands, comparator) in keys {
            let key = self.add_key(&mut grouping, operands[RIGHT].clone());
            equalities.push(Condition::equality(operands[LEFT].clone(), comparator, key)?);
        }
        Ok((self.group(input, grouping)?, equalities))
    }

    /// Joins `rows` to the different values of the outer columns that the conditions and the totals read, and has the totals
    /// read those copies. Returns each outer column beside its copy.
    fn join_outer_values(
        &mut self,
        outer: &Rows,
        rows: &mut Rows,
        mut conditions: Vec<Condition>,
        grouping: &mut Grouping,
    ) -> Result<Vec<([Typed; 2], Comparator)>> {
        let exprs = conditions.iter().map(|condition| &condition.expr).chain(grouping.arguments());
        let read: IndexSet<ColumnId> = exprs.flat_map(|expr| expr.fields()).filter(|&id| outer.has(id)).collect();

        let originals: Vec<Typed> = read.iter().map(|&id| self.columns[id].value()).collect();
        let copies =
            self.distinct(outer, originals.iter().map(|value| ("outer".to_owned(), value.clone())).collect())?;

        let copy_ids: HashMap<ColumnId, ColumnId> =
            read.into_iter().zip(copies.columns.iter().map(|own| own.id)).collect();
        let mut copy_of = |id: ColumnId| copy_ids.get(&id).copied().unwrap_or(id);
        conditions.iter_mut().for_each(|condition| condition.renumber(&mut copy_of));
        for argument in grouping.totals.iter_mut().filter_map(|(total, _)| total.argument.as_mut()) {
            argument.expr.renumber(&mut copy_of);
        }

        *rows = self.join([rows.clone(), copies.rows], JoinKind::Inner, conditions)?;
        let pairs = originals.into_iter().zip(copies.columns.iter().map(Column::value));
        Ok(pairs.map(|pair| (pair.into(), Comparator::NullSafeEqual)).collect())
    }
}
