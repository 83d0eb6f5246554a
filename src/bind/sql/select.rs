//! One SELECT: its FROM and WHERE, its groups, its windows, its items, and their order.

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};

use super::Binder;
use super::aggregates::Aggregate;
use super::casts::as_key;
use super::correlation::Attached;
use super::from::{Sources, Where};
use super::grouping::{Grouping, check_grouped};
use super::joins::reads_only;
use super::relation::{Column, Output, Relation, Rows};
use super::scope::{Scope, visible};
use super::subqueries::reads_any;
use super::table_functions::gives_rows;
use super::typed::Typed;
use super::windows::{WindowScope, Windows};
use crate::expr::{Expr, SortKey};
use crate::logical::Operator;
use crate::syntax::sql::ast::{self, Call, ExprKind, Item, Select};
use crate::syntax::{Diagnostic, Located, Mistakes};

/// With this setting, a null is the greatest value where an order does not say.
const NULLS_LAST_KEY: &str = "hive.default.nulls.last";

/// A key of ORDER BY.
pub(super) struct OrderKey<'w> {
    value: Typed,
    written: &'w ast::SortKey,
}

/// What a SELECT computes of the rows that its WHERE leaves.
#[derive(Default)]
pub(super) struct Selection<'w> {
    pub grouping: Option<Grouping>,
    pub having: Option<Typed>,
    pub windows: Windows,
    qualify: Option<Typed>,
    pub items: Vec<Output>,
    order: Vec<OrderKey<'w>>,
    /// What the others read of subqueries.
    pub attached: Vec<Attached>,
}

/// A SELECT whose names have been bound, and whose nodes are yet to be added.
pub(super) struct BoundSelect<'w> {
    pub select: &'w Select,
    pub sources: Sources,
    pub clause: Where,
    pub selection: Selection<'w>,
}

impl Selection<'_> {
    /// What it computes once the windows' results are known.
    fn last_exprs(&self) -> impl Iterator<Item = &Expr> {
        let values = self.items.iter().map(|(_, value)| value).chain(self.order.iter().map(|key| &key.value));
        values.chain(&self.qualify).map(|value| &value.expr)
    }

    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.last_exprs().chain(self.having.iter().map(|having| &having.expr)).chain(self.windows.exprs())
    }
}

impl BoundSelect<'_> {
    pub fn reads_any(&self, columns: &[Column]) -> bool {
        let conditions = self.clause.conditions.iter().map(|condition| &condition.expr);
        conditions.chain(self.selection.exprs()).any(|expr| reads_any(expr, columns))
    }
}

fn is_grouped(select: &Select) -> bool {
    let is_aggregate = |name: &str| Aggregate::named(name).is_some();
    let in_windows = select.windows.iter().flat_map(|(_, window)| window.keys());
    let has_aggregate =
        select.items.iter().filter_map(Item::value).chain(in_windows).any(|value| value.calls(&is_aggregate));

    has_aggregate || !select.group_by.is_empty() || select.grouping_sets.is_some() || select.having.is_some()
}

/// The call of `explode` or the like that is the only item of a SELECT, if it has one.
pub(super) fn table_function_of(select: &Select) -> Option<&Call> {
    let [Item::Value { value: ast::Expr { kind: ExprKind::Call(call), .. }, .. }] = &select.items[..] else {
        return None;
    };
    gives_rows(&call.name.text).then_some(call)
}

impl Binder<'_> {
    /// `order` may read the columns of FROM, and so is bound with the SELECT.
    pub(super) fn select(&mut self, select: &Select, order: &[ast::SortKey]) -> Result<Relation> {
        let bound = self.bind_select(select, order, &[])?;
        self.plan_select(bound)
    }

    pub(super) fn bind_select<'w>(
        &mut self,
        select: &'w Select,
        order: &'w [ast::SortKey],
        outer_columns: &[Column],
    ) -> Result<BoundSelect<'w>> {
        let mut sources = self.sources_of(select)?;
        let columns = sources.columns.clone();
        let scope = Scope { outer_columns, ..Scope::of(&columns) };

        let clause = self.where_clause(select.condition.as_ref(), scope);
        let selection = match table_function_of(select) {
            Some(call) => self.selection_of_rows(select, call, order, &mut sources),
            None => self.selection(select, order, scope),
        };
        let (selection, clause) = Mistakes::both(selection, clause)?;
        Ok(BoundSelect { select, sources, clause, selection })
    }

    pub(super) fn plan_select(&mut self, bound: BoundSelect) -> Result<Relation> {
        let BoundSelect { select, sources, clause, mut selection } = bound;
        let input = self.filtered(sources, clause)?;
        let rows = self.rows_to_select_from(input, &mut selection, select)?;

        let selected = if select.is_distinct {
            self.distinct_in_order(&rows, selection.items, selection.order)?
        } else {
            self.in_order(&rows, selection.items, selection.order)
        };
        match &select.transform {
            Some(transform) => self.transform(selected, transform).at(transform.span),
            None => Ok(selected),
        }
    }

    /// Groups the rows, and adds what subqueries and windows give, each as soon as what it reads is there.
    fn rows_to_select_from(&mut self, mut input: Relation, selection: &mut Selection, select: &Select) -> Result<Rows> {
        let reads_window = |own: &Attached| own.columns_read().any(|column| selection.windows.gives(column));
        let before_windows = selection.attached.iter().position(reads_window).unwrap_or(selection.attached.len());

        let mut last_attached = selection.attached.split_off(before_windows);
        let mut attached = std::mem::take(&mut selection.attached);
        if let Some(grouping) = selection.grouping.take() {
            let of_rows = |own: &mut Attached| !own.is_after_grouping;
            for own in attached.extract_if(.., of_rows).chain(last_attached.extract_if(.., of_rows)) {
                input.rows = self.attach(input.rows, own)?;
            }
            self.span = select.span;
            input.rows = self.group(input.clone(), grouping)?;
        }
        let mut rows = attached.into_iter().try_fold(input.rows, |rows, own| self.attach(rows, own))?;

        self.span = select.span;
        let having = Vec::from_iter(selection.having.take().map(|having| having.expr));
        if let Some(early) = having.iter().chain(selection.windows.exprs()).find(|expr| !reads_only(expr, &rows)) {
            let error =
                Diagnostic::new(early.span, "this is computed before the window functions, so it cannot read one");
            bail!(error.help("to filter by a window function, use QUALIFY"));
        }
        rows = self.filter(rows, having);

        let read_later = last_attached.iter().flat_map(Attached::columns_read);
        let needed = selection.last_exprs().flat_map(Expr::fields).chain(read_later).collect();
        rows = self.add_windows(rows, std::mem::take(&mut selection.windows), &needed)?;
        rows = last_attached.into_iter().try_fold(rows, |rows, own| self.attach(rows, own))?;

        self.span = select.span;
        Ok(self.filter(rows, Vec::from_iter(selection.qualify.take().map(|qualify| qualify.expr))))
    }

    fn selection<'w>(&mut self, select: &Select, order: &'w [ast::SortKey], scope: Scope) -> Result<Selection<'w>> {
        let columns = scope.columns;
        let sets = select.grouping_sets.as_deref();
        let grouping =
            if is_grouped(select) { Some(self.grouping(&group_keys(select, columns)?, sets, columns)?) } else { None };

        let (windows, attached) = (RefCell::default(), RefCell::default());
        let window_scope = WindowScope { found: &windows, named: &select.windows };
        let scope =
            Scope { grouping: grouping.as_ref(), windows: Some(window_scope), attached: Some(&attached), ..scope };

        // The other clauses may name the items, so a mistake in those would echo there.
        let items = self.items(&select.items, scope)?;
        let scope = Scope { items: &items, ..scope };
        let having = select.having.as_ref().map(|having| self.condition(having, Scope { windows: None, ..scope }));
        let qualify = select.qualify.as_ref().map(|qualify| self.condition(qualify, scope));
        let conditions = Mistakes::both(having.transpose(), qualify.transpose());
        let ((having, qualify), order) = Mistakes::both(conditions, self.order_keys(order, scope))?;

        let grouping = grouping.map(RefCell::into_inner);
        let (windows, attached) = (windows.into_inner(), attached.into_inner());
        let selection = Selection { grouping, having, windows, qualify, items, order, attached };

        if selection.grouping.is_some() {
            let mut mistakes = Mistakes::default();
            for expr in selection.exprs() {
                mistakes.check(check_grouped(expr, columns));
            }

            mistakes.drop_repeats();
            mistakes.into_result()?;
        }
        Ok(selection)
    }

    /// For a SELECT whose only item is a function that gives rows, which is added to `sources`.
    fn selection_of_rows<'w>(
        &mut self,
        select: &Select,
        call: &Call,
        order: &'w [ast::SortKey],
        sources: &mut Sources,
    ) -> Result<Selection<'w>> {
        ensure!(
            select.group_by.is_empty() && select.having.is_none() && select.qualify.is_none(),
            "to group what a function gives, use LATERAL VIEW"
        );
        let Item::Value { alias, columns: names, .. } = &select.items[0] else { unreachable!("a call is a value") };

        let generated = self.table_function(call, names.as_ref(), false, &sources.columns)?;
        let mut items: Vec<Output> = generated.columns.iter().map(Column::output).collect();
        if let ([(name, _)], Some(alias)) = (&mut items[..], alias) {
            name.clone_from(&alias.text);
        }

        let order = self.order_keys(order, Scope { items: &items, ..Scope::of(&sources.columns) })?;
        sources.after_where = generated.extensions;
        Ok(Selection { items, order, ..Selection::default() })
    }

    fn items(&mut self, written: &[Item], scope: Scope) -> Result<Vec<Output>> {
        let mut items = Vec::new();

        let outcomes = written.iter().map(|item| {
            match item {
                Item::Star(table, span) => {
                    let count_before = items.len();
                    let columns = visible(scope.columns, table.as_ref().map(|table| table.text.as_str()));
                    items.extend(columns.map(|column| (column.name.clone(), scope.grouped(column.value()).at(*span))));
                    ensure!(items.len() > count_before, Diagnostic::new(*span, "there is no such table in FROM"));
                }
                Item::Value { columns: Some(names), .. } => {
                    bail!(Diagnostic::new(names.span, "only a function that gives rows can name several columns"));
                }
                Item::Value { value, .. } => {
                    let name = name_of(item).map_or_else(|| format!("_c{}", items.len()), str::to_owned);
                    items.push((name, self.expression(value, scope)?));
                }
            }
            Ok(())
        });

        Mistakes::gather(outcomes)?;
        Ok(items)
    }

    /// A key may be the number or the name of one of the scope's items.
    pub(super) fn order_keys<'w>(&mut self, written: &'w [ast::SortKey], scope: Scope) -> Result<Vec<OrderKey<'w>>> {
        Mistakes::gather(written.iter().map(|key| {
            let by_number = ordinal(&key.value, scope.items.len())?.map(|index| scope.items[index].1.clone());
            let value = match by_number.or_else(|| scope.item(key.value.as_name()?)) {
                Some(item) => item,
                None => self.expression(&key.value, scope)?,
            };
            Ok(OrderKey { value, written: key })
        }))
    }

    /// The items of `rows`, in order. Rows are sorted by their fields, so other keys are added for the while.
    pub(super) fn in_order(&mut self, rows: &Rows, mut items: Vec<Output>, order: Vec<OrderKey>) -> Relation {
        let item_count = items.len();
        let mut place_of = |key: Typed| {
            items.iter().position(|(_, item)| item.expr == key.expr).unwrap_or_else(|| {
                items.push(("sort_key".to_owned(), key));
                items.len() - 1
            })
        };
        let order: Vec<(usize, &ast::SortKey)> =
            order.into_iter().map(|key| (place_of(key.value), key.written)).collect();

        let selected = self.project("selected", rows, items);
        if order.is_empty() {
            return selected;
        }

        let keys = order.into_iter().map(|(place, written)| (selected.columns[place].value(), written)).collect();
        let ordered = self.sorted(selected.rows.clone(), keys);
        self.project("trimmed", &ordered, selected.columns[..item_count].iter().map(Column::output).collect())
    }

    pub(super) fn is_null_greatest(&self, key: &ast::SortKey) -> bool {
        key.is_null_greatest.unwrap_or_else(|| self.catalog.places.config.is_true(NULLS_LAST_KEY))
    }

    /// Each key is a column of `rows`.
    fn sorted(&mut self, mut rows: Rows, keys: Vec<(Typed, &ast::SortKey)>) -> Rows {
        // To the engine a null is the least value, so where it is to be the greatest, a test for it is sorted first.
        let with_great_nulls = keys.iter().filter(|(_, written)| self.is_null_greatest(written));
        let null_tests = with_great_nulls.map(|(key, _)| ("is_null".to_owned(), key.is_null())).collect();
        let null_tests = self.extension("tested", null_tests);
        let mut null_test_columns = null_tests.columns.clone().into_iter();
        if !null_tests.items.is_empty() {
            rows = self.extend(rows, null_tests);
        }

        let mut order = Vec::new();
        for (key, written) in keys {
            let null_test = if self.is_null_greatest(written) { null_test_columns.next() } else { None };
            let values = null_test.map(|column| column.value()).into_iter().chain([key]);
            order.extend(values.map(|value| SortKey {
                value: value.expr.at(written.value.span),
                is_descending: written.is_descending,
            }));
        }
        self.order(rows, order)
    }

    fn distinct_in_order(&mut self, rows: &Rows, items: Vec<Output>, mut order: Vec<OrderKey>) -> Result<Relation> {
        let unique = self.distinct(rows, items.clone())?;

        for key in &mut order {
            let Some(place) = items.iter().position(|(_, item)| item.expr == key.value.expr) else {
                let message = "after SELECT DISTINCT, rows can be ordered only by what is selected";
                bail!(Diagnostic::new(key.written.value.span, message));
            };
            key.value = unique.columns[place].value();
        }
        Ok(self.in_order(&unique.rows, unique.outputs(), order))
    }

    /// The different rows of these items.
    pub(super) fn distinct(&mut self, rows: &Rows, items: Vec<Output>) -> Result<Relation> {
        let keys = items.into_iter().map(|(name, value)| Ok((name, as_key(value)?))).collect::<Result<_>>()?;
        let Relation { rows, columns } = self.project("selected", rows, keys);

        let fields: Vec<Expr> = columns.iter().map(|column| rows.place(column.value().expr)).collect();
        Ok(Relation { rows: self.pass_through("unique", Operator::distinct(fields), rows), columns })
    }
}

/// The alias of an item, or else the name of the column or the field that it is.
fn name_of(item: &Item) -> Option<&str> {
    let Item::Value { value, alias, .. } = item else { return None };

    match (alias, &value.kind) {
        (Some(name), _) | (None, ExprKind::Name(name) | ExprKind::Member(_, name)) => Some(&name.text),
        _ => None,
    }
}

/// The place of the item that a number in GROUP BY or ORDER BY stands for.
fn ordinal(key: &ast::Expr, item_count: usize) -> Result<Option<usize>> {
    let ExprKind::Number(digits) = &key.kind else { return Ok(None) };
    let Ok(number) = digits.parse::<usize>() else { return Ok(None) };

    ensure!(
        (1..=item_count).contains(&number),
        Diagnostic::new(key.span, format!("the items are numbered from 1 to {item_count}"))
    );
    Ok(Some(number - 1))
}

/// The expressions of GROUP BY. A number stands for an item, and so does an alias that no column has as its name.
fn group_keys<'w>(select: &'w Select, columns: &[Column]) -> Result<Vec<&'w ast::Expr>> {
    let by_alias = |key: &ast::Expr| {
        let name = key.as_name().filter(|name| matches!(Scope::of(columns).find(None, name), Ok(None)))?;
        select.items.iter().position(|item| name_of(item) == Some(name))
    };

    Mistakes::gather(select.group_by.iter().map(|key| {
        let item = ordinal(key, select.items.len())?.or_else(|| by_alias(key));
        Ok(item.and_then(|index| select.items[index].value()).unwrap_or(key))
    }))
}
