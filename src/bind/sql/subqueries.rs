//! Subqueries. IN and EXISTS are semi and anti joins where they are conditions of a WHERE. Elsewhere they are worked out
//! from totals of the subquery's rows, as is a value that depends on the outer row. Any other value is a scalar.

use anyhow::{Result, bail, ensure};

use super::Binder;
use super::correlation::{Attached, Matches};
use super::functions::new_struct;
use super::grouping::{Grouping, Total, check_grouped};
use super::joins::Condition;
use super::operators::{compare, subscript};
use super::relation::{Column, Relation, Rows};
use super::scope::Scope;
use super::select::{BoundSelect, table_function_of};
use super::typed::Typed;
use crate::expr::{Expr, Op};
use crate::logical::{JoinKind, Operator};
use crate::syntax::sql::ast::{self, Comparator, Comparison, ExprKind, Query, Term};
use crate::syntax::{Diagnostic, Located, Mistakes, Span};
use crate::types::hive_type::HiveType::{self, Array, BigInt};
use crate::types::{Type, Value};

/// `[NOT] EXISTS (…)` or `x [NOT] IN (…)`, as one of the conditions of a WHERE.
pub struct SubqueryTest {
    matches: Matches,
    compared: Option<Compared>,
    is_negated: bool,
    span: Span,
}

/// What a subquery makes of one of the conditions of a WHERE.
pub enum Conjunct {
    Join(Box<SubqueryTest>),
    Condition(Box<Condition>),
}

/// What is on the left of IN or ANY, and the subquery's item.
struct Compared {
    value: Typed,
    comparison: Comparison,
    item: Typed,
}

struct Subquery {
    rows: SubqueryRows,
    items: Vec<Typed>,
}

enum SubqueryRows {
    Many {
        matches: Box<Matches>,
        is_correlated: bool,
        is_distinct: bool,
    },
    /// It has aggregates and no GROUP BY, so it gives one row, or none where HAVING is not true. Its items read totals that
    /// have been attached to the outer rows.
    AtMostOne {
        exists: Typed,
    },
}

impl Compared {
    fn condition(&self) -> Result<Condition> {
        let (value, item) = (self.value.clone(), self.item.clone());
        match self.comparison {
            Comparison::Equal => Condition::equality(value, Comparator::Plain(Comparison::Equal), item),
            other => Ok(Condition::plain(compare(value, Comparator::Plain(other), item)?.expr)),
        }
    }
}

impl Binder<'_> {
    pub(super) fn scalar_subquery(&mut self, query: &Query, span: Span, scope: Scope) -> Result<Typed> {
        let Subquery { rows, mut items } = self.subquery(query, scope, false)?;
        ensure!(items.len() == 1, "a subquery that stands for a value must have one column");
        let item = items.remove(0);

        match rows {
            SubqueryRows::Many { matches, is_correlated: false, .. } => {
                self.span = span;
                let node =
                    self.add("scalar_subquery", Operator::Scalar { is_subquery: true }, vec![matches.input.rows.node]);
                let row = Expr::new(Op::Scalar(node), [], Type::Tuple(self.plan.nodes[node].schema.clone()));
                Ok(Typed::new(row.member(0), item.ty))
            }
            SubqueryRows::AtMostOne { exists } if exists.as_literal().is_some() => Ok(item),
            SubqueryRows::AtMostOne { exists } => exists.choose(item, Typed::null()),
            SubqueryRows::Many { matches, is_distinct, .. } => {
                // In a struct, a null is collected too.
                let ty = item.ty.clone();
                let row = new_struct(vec![item]);
                let array = Array(row.ty.clone().into());
                let [rows] = self.attach_totals(
                    *matches,
                    [(Total { is_distinct, ..Total::of(None, Some(row), span) }, array)],
                    scope,
                )?;

                let place =
                    Typed::call("hive.only_place", [Typed::call("SIZE", [rows.clone()], BigInt)?], HiveType::Int)?;
                Ok(Typed::new(subscript(rows, place)?.expr.member(0), ty))
            }
        }
    }

    /// EXISTS, IN or ANY, where it gives a value.
    pub(super) fn subquery_truth(&mut self, test: &ast::Expr, scope: Scope) -> Result<Typed> {
        let (rows, compared) = self.tested_subquery(test, scope)?;
        let matches = match rows {
            SubqueryRows::Many { matches, .. } => *matches,
            SubqueryRows::AtMostOne { exists } => return truth_for_one_row(exists, compared),
        };
        let count = |function, argument| (Total::of(Some(function), argument, test.span), BigInt);
        let exceeds = |count, other| anyhow::Ok(compare(count, Comparator::Plain(Comparison::Greater), other)?.expr);

        let mut hits = matches.clone();
        hits.conditions.extend(compared.as_ref().map(Compared::condition).transpose()?);
        let [hit_count] = self.attach_totals(hits, [count("COUNT_STAR", None)], scope)?;
        let has_hit = Typed::boolean(exceeds(hit_count, Typed::bigint(0))?);
        let Some(Compared { value, item, .. }) = compared else { return Ok(has_hit) };

        // Without a hit it is null, if it has met any row and either value was null.
        let [rows, items] =
            self.attach_totals(matches, [count("COUNT_STAR", None), count("COUNT", Some(item))], scope)?;
        let lacks_value = Expr::and(vec![value.is_null().expr, exceeds(rows.clone(), Typed::bigint(0))?]);
        let is_unknown = Expr::or(vec![exceeds(rows, items)?, lacks_value]);

        let is_known = Expr::or(vec![has_hit.expr.clone(), is_unknown.negated()]);
        Typed::boolean(is_known).choose(has_hit, Typed::null())
    }

    /// `None` if the condition is of another kind.
    pub(super) fn subquery_conjunct(&mut self, condition: &ast::Expr, scope: Scope) -> Result<Option<Conjunct>> {
        let mut test = condition;
        let mut is_negated = false;
        while let ExprKind::Not(operand) = &test.kind {
            test = operand;
            is_negated = !is_negated;
        }
        if !matches!(test.kind, ExprKind::Exists(_) | ExprKind::AnyOfQuery(..)) {
            return Ok(None);
        }

        let span = condition.span;
        let (rows, compared) = self.tested_subquery(test, scope).at(span)?;
        Ok(Some(match rows {
            SubqueryRows::Many { matches, .. } => {
                Conjunct::Join(SubqueryTest { matches: *matches, compared, is_negated, span }.into())
            }
            SubqueryRows::AtMostOne { exists } => {
                let truth = truth_for_one_row(exists, compared).at(span)?;
                Conjunct::Condition(Condition::plain(if is_negated { truth.not() } else { truth }.at(span).expr).into())
            }
        }))
    }

    /// Keeps the rows for which the test is true.
    pub(super) fn apply_subquery_test(&mut self, mut rows: Rows, test: SubqueryTest) -> Result<Rows> {
        let SubqueryTest { matches, compared, is_negated, span } = test;
        self.span = span;
        let (inner, mut conditions) = self.rows_to_join(&rows, matches)?;

        if let Some(compared) = compared {
            // NOT IN is null, and so drops the row, if it meets any row of the subquery and either value is null.
            if is_negated {
                for unknown in [&compared.item, &compared.value] {
                    let conditions = [conditions.clone(), vec![Condition::plain(unknown.is_null().expr)]].concat();
                    rows = self.join([rows, inner.clone()], JoinKind::Anti, conditions)?;
                }
            }
            conditions.push(compared.condition().at(span)?);
        }

        self.join([rows, inner], if is_negated { JoinKind::Anti } else { JoinKind::Semi }, conditions)
    }

    fn tested_subquery(&mut self, test: &ast::Expr, scope: Scope) -> Result<(SubqueryRows, Option<Compared>)> {
        let (written, comparison, query) = match &test.kind {
            ExprKind::AnyOfQuery(written, comparison, query) => (written, *comparison, query),
            ExprKind::Exists(query) => return Ok((self.subquery(query, scope, true)?.rows, None)),
            _ => unreachable!("the callers have matched these"),
        };

        // It becomes a join with the rows of its own query, so it cannot reach further out.
        let value = self.expression(written, Scope { outer_columns: &[], ..scope });
        let (value, mut subquery) = Mistakes::both(value, self.subquery(query, scope, false))?;
        ensure!(subquery.items.len() == 1, Diagnostic::new(query.span, "the subquery after IN must have one column"));
        if scope.grouping.is_some() {
            check_grouped(&value.expr, scope.columns)?;
        }

        Ok((subquery.rows, Some(Compared { value, comparison, item: subquery.items.remove(0) })))
    }

    /// For `is_of_exists`, only whether there are rows matters.
    fn subquery(&mut self, query: &Query, scope: Scope, is_of_exists: bool) -> Result<Subquery> {
        let select = match &query.first {
            Term::Select(select) if query.set_operations.is_empty() => select,
            _ => return self.query(query).map(uncorrelated),
        };
        if select.transform.is_some() || table_function_of(select).is_some() {
            return self.query(query).map(uncorrelated);
        }

        let outer_columns = scope.columns_for_subquery();
        let bound =
            self.with_named_queries(&query.with, |binder| binder.bind_select(select, &query.order, &outer_columns))?;
        if !bound.reads_any(&outer_columns) {
            let result = self.plan_select(bound)?;
            return Ok(uncorrelated(self.limited(result, query)));
        }

        let limit_matters =
            query.limit.as_ref().is_some_and(|own| !is_of_exists || own.count == 0 || own.offset.is_some());
        if limit_matters {
            let error = Diagnostic::new(query.span, "a subquery that reads the outer row cannot have a LIMIT");
            bail!(error.help("use min or max, or join a query that keeps the rows whose row_number() is 1"));
        }
        self.correlated(bound, &outer_columns, scope).at(query.span)
    }

    fn correlated(&mut self, bound: BoundSelect, outer_columns: &[Column], scope: Scope) -> Result<Subquery> {
        let BoundSelect { select, sources, mut clause, selection } = bound;
        let is_plain = selection.windows.is_empty() && select.qualify.is_none() && select.grouping_sets.is_none();
        ensure!(
            is_plain && selection.attached.is_empty(),
            "a subquery that reads the outer row can have no window and no grouping sets, and can read its own subqueries \
             only in its WHERE; join it instead"
        );

        let is_correlated = |condition: &mut Condition| reads_any(&condition.expr, outer_columns);
        let correlation = clause.conditions.extract_if(.., is_correlated).collect();
        let input = self.filtered(sources, clause)?;

        let mut matches = Matches { input, correlation, groups: None, conditions: Vec::new() };
        let items = selection.items.into_iter().map(|(_, value)| value).collect();

        let rows = match selection.grouping {
            Some(totals) if select.group_by.is_empty() => {
                attach_later(matches, totals, select.span, scope)?;
                let always = Typed::boolean(Expr::constant(Value::Boolean(true)));
                let exists = selection.having.map_or(Ok(always), Typed::false_if_null)?;
                SubqueryRows::AtMostOne { exists }
            }
            groups => {
                matches.groups = groups;
                matches.conditions.extend(selection.having.map(|having| Condition::plain(having.expr)));
                SubqueryRows::Many { matches: matches.into(), is_correlated: true, is_distinct: select.is_distinct }
            }
        };
        Ok(Subquery { rows, items })
    }

    /// The columns that the outer rows will have for these totals of their matches.
    fn attach_totals<const N: usize>(
        &mut self,
        matches: Matches,
        wanted: [(Total, HiveType); N],
        scope: Scope,
    ) -> Result<[Typed; N]> {
        let span = wanted[0].0.span;
        let mut totals = Grouping::default();
        let columns = wanted.map(|(total, ty)| self.total(&mut totals.totals, total, ty));

        attach_later(matches, totals, span, scope)?;
        Ok(columns)
    }
}

fn attach_later(matches: Matches, totals: Grouping, span: Span, scope: Scope) -> Result<()> {
    let Some(attached) = scope.attached else {
        let error =
            Diagnostic::new(span, "this kind of subquery can only be in SELECT, WHERE, HAVING, QUALIFY or ORDER BY");
        bail!(error.help("compute it in a query in FROM, or test it in WHERE"));
    };

    attached.borrow_mut().push(Attached { matches, totals, is_after_grouping: scope.grouping.is_some(), span });
    Ok(())
}

pub fn reads_any(expr: &Expr, columns: &[Column]) -> bool {
    expr.fields().into_iter().any(|id| columns.iter().any(|column| column.id == id))
}

fn uncorrelated(input: Relation) -> Subquery {
    let items = input.columns.iter().map(Column::value).collect();
    let matches = Matches { input, correlation: Vec::new(), groups: None, conditions: Vec::new() };
    Subquery { rows: SubqueryRows::Many { matches: matches.into(), is_correlated: false, is_distinct: false }, items }
}

fn truth_for_one_row(exists: Typed, compared: Option<Compared>) -> Result<Typed> {
    let Some(compared) = compared else { return Ok(exists) };
    Ok(Typed::boolean(Expr::and(vec![exists.expr, compared.condition()?.expr])))
}
