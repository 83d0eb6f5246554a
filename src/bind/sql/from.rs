//! FROM and WHERE.
//!
//! All of the names in FROM are bound before any join is added to the plan. WHERE is then bound with every column in
//! sight, and its equalities can still become the keys of those joins.

use std::cell::RefCell;

use anyhow::{Context, Result, bail};

use super::Binder;
use super::correlation::Attached;
use super::functions::coalesce;
use super::joins::{Condition, reads_only};
use super::relation::{Column, Extension, Relation, Rows};
use super::scope::Scope;
use super::subqueries::{Conjunct, SubqueryTest};
use crate::logical::{JoinKind, LEFT, RIGHT};
use crate::syntax::sql::ast::{self, Comparator, Comparison, FromStep, LateralView, Select};
use crate::syntax::{Diagnostic, Located, Mistakes, Span};

/// A FROM clause whose names have been bound.
pub(super) struct Sources {
    first: Rows,
    steps: Vec<Step>,
    /// All that the rest of the SELECT can name.
    pub columns: Vec<Column>,
    /// What a function in the SELECT's only item adds to the rows that WHERE leaves.
    pub after_where: Vec<Extension>,
}

enum Step {
    Join { right: Rows, kind: JoinKind, conditions: Vec<Condition>, span: Span },
    Extend(Extension, Span),
}

/// The conditions that AND joins in a WHERE.
#[derive(Default)]
pub(super) struct Where {
    pub conditions: Vec<Condition>,
    pub subquery_tests: Vec<SubqueryTest>,
    /// What the others read of subqueries.
    pub attached: Vec<Attached>,
    pub span: Span,
}

impl Sources {
    fn of(first: Relation) -> Sources {
        Sources { first: first.rows, steps: Vec::new(), columns: first.columns, after_where: Vec::new() }
    }
}

impl Binder<'_> {
    pub(super) fn sources_of(&mut self, select: &Select) -> Result<Sources> {
        let mut sources = match (&select.from, self.shared_source.clone()) {
            (Some(from), _) => self.sources(from)?,
            (None, Some(shared)) => Sources::of(shared),
            (None, None) => Sources::of(self.one_row()),
        };

        select.views.iter().try_for_each(|view| self.add_view(&mut sources, view))?;
        Ok(sources)
    }

    pub(super) fn sources(&mut self, from: &ast::From) -> Result<Sources> {
        let joined = from
            .steps
            .iter()
            .filter_map(|step| if let FromStep::Join(join) = step { Some(&join.source) } else { None });
        let written = std::iter::once(&from.first).chain(joined);
        let mut relations = Mistakes::gather(written.map(|source| self.source(source)))?.into_iter();
        let mut next_relation = || relations.next().expect("each source has been bound");

        let mut sources = Sources::of(next_relation());
        for step in &from.steps {
            match step {
                FromStep::Join(join) => self.add_join(&mut sources, next_relation(), join).at(join.span)?,
                FromStep::View(view) => self.add_view(&mut sources, view)?,
            }
        }
        Ok(sources)
    }

    fn add_view(&mut self, sources: &mut Sources, view: &LateralView) -> Result<()> {
        let generated = self.table_function(&view.call, view.columns.as_ref(), view.is_outer, &sources.columns)?;

        sources.steps.extend(generated.extensions.into_iter().map(|extension| Step::Extend(extension, view.call.span)));
        sources
            .columns
            .extend(generated.columns.into_iter().map(|column| Column { table: view.name.text.clone(), ..column }));
        Ok(())
    }

    fn add_join(&mut self, sources: &mut Sources, right: Relation, join: &ast::Join) -> Result<()> {
        let table = &right.columns[0].table;
        if !table.is_empty() && sources.columns.iter().any(|column| column.table == *table) {
            let error = Diagnostic::new(join.source.span, format!("two tables here are named `{table}`"));
            bail!(error.help("give each an alias of its own"));
        }

        let both_sides = [&sources.columns[..], &right.columns].concat();
        let terms = join.on.iter().flat_map(ast::Expr::terms);
        let mut conditions = Mistakes::gather(terms.map(|term| self.join_condition(term, Scope::of(&both_sides))))?;

        let mut used = Vec::new();
        for name in &join.using {
            let pair = [column_for_using(&sources.columns, name)?, column_for_using(&right.columns, name)?];
            conditions.push(Condition::equality(
                pair[LEFT].value(),
                Comparator::Plain(Comparison::Equal),
                pair[RIGHT].value(),
            )?);
            used.push(pair);
        }

        let kind = join.kind;
        sources.steps.push(Step::Join { right: right.rows, kind, conditions, span: join.span });
        if kind.gives_pairs() {
            sources.columns = both_sides;
            self.merge_columns(sources, &used, join.span)?;
        }
        Ok(())
    }

    /// After USING, each pair of its columns comes once, and first.
    fn merge_columns(&mut self, sources: &mut Sources, pairs: &[[Column; 2]], span: Span) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }

        let merged =
            |[left, right]: &[Column; 2]| Ok((left.name.clone(), coalesce(vec![left.value(), right.value()])?));
        let extension = self.extension("merged", pairs.iter().map(merged).collect::<Result<_>>()?);

        for column in &mut sources.columns {
            column.is_hidden |= pairs.iter().flatten().any(|used| used.id == column.id);
        }
        sources.columns.splice(0..0, extension.columns.clone());
        sources.steps.push(Step::Extend(extension, span));
        Ok(())
    }

    pub(super) fn where_clause(&mut self, written: Option<&ast::Expr>, scope: Scope) -> Result<Where> {
        let Some(written) = written else { return Ok(Where::default()) };
        let mut clause = Where { span: written.span, ..Where::default() };
        let attached = RefCell::default();
        let scope = Scope { attached: Some(&attached), ..scope };

        Mistakes::gather(written.terms().into_iter().map(|term| {
            match self.subquery_conjunct(term, scope)? {
                Some(Conjunct::Join(test)) => clause.subquery_tests.push(*test),
                Some(Conjunct::Condition(condition)) => clause.conditions.push(*condition),
                None => clause.conditions.push(self.join_condition(term, scope)?),
            }
            Ok(())
        }))?;
        Ok(Where { attached: attached.into_inner(), ..clause })
    }

    /// The rows that FROM and WHERE give.
    pub(super) fn filtered(&mut self, mut sources: Sources, mut clause: Where) -> Result<Relation> {
        let after_where = std::mem::take(&mut sources.after_where);
        let Relation { mut rows, columns } = self.join_sources(sources, &mut clause.conditions)?;

        // The fewer the rows, the less a subquery may have to work out.
        if !clause.attached.is_empty() {
            let ready = clause.conditions.extract_if(.., |condition| reads_only(&condition.expr, &rows));
            let ready = ready.map(|condition| condition.expr).collect();
            rows = self.filter(rows, ready);
        }
        for attached in clause.attached {
            rows = self.attach(rows, attached)?;
        }
        for test in clause.subquery_tests {
            rows = self.apply_subquery_test(rows, test)?;
        }

        if !clause.conditions.is_empty() {
            self.span = clause.span;
        }
        rows = self.filter(rows, clause.conditions.into_iter().map(|condition| condition.expr).collect());
        for extension in after_where {
            rows = self.extend(rows, extension);
        }
        Ok(Relation { rows, columns })
    }

    /// `conditions` are those of WHERE. An equality among them becomes an inner join's key, and is then taken out.
    pub(super) fn join_sources(&mut self, sources: Sources, conditions: &mut Vec<Condition>) -> Result<Relation> {
        let pads_left = |step: &Step| matches!(step, Step::Join { kind, .. } if kind.keeps_unmatched(RIGHT));
        let last_to_pad_left = sources.steps.iter().rposition(pads_left);
        let mut rows = sources.first;

        for (number, step) in sources.steps.into_iter().enumerate() {
            rows = match step {
                Step::Extend(extension, span) => {
                    self.span = span;
                    self.extend(rows, extension)
                }
                Step::Join { right, kind, conditions: mut own, span } => {
                    if kind == JoinKind::Inner {
                        own.extend(keys_from_where(conditions, [&rows, &right], Some(number) < last_to_pad_left));
                    }
                    self.span = span;
                    self.join([rows, right], kind, own)?
                }
            };
        }
        Ok(Relation { rows, columns: sources.columns })
    }
}

/// The conditions of WHERE that can be the keys of an inner join of these sides.
fn keys_from_where(conditions: &mut Vec<Condition>, sides: [&Rows; 2], is_padded_later: bool) -> Vec<Condition> {
    if !is_padded_later {
        return conditions.extract_if(.., |condition| condition.is_key_of(sides)).collect();
    }

    // A pair that the join drops comes back as nulls, so WHERE must keep the condition, and that must reject nulls.
    conditions.iter().filter(|condition| condition.is_key_of(sides) && condition.rejects_nulls()).cloned().collect()
}

fn column_for_using(side: &[Column], name: &str) -> Result<Column> {
    Scope::of(side).find(None, name)?.cloned().with_context(|| format!("both sides need a column named `{name}`"))
}
