//! Window functions. Those with the same PARTITION BY and ORDER BY share a GROUP, whose bags are sorted and flattened again
//! beside their results. So a partition spills, and moves between Spark's tasks, as any bag does.

use std::cell::RefCell;
use std::collections::HashSet;

use anyhow::Result;

use super::Binder;
use super::grouping::{Total, total_of};
use super::relation::{Column, ColumnId, Relation, Rows};
use super::typed::Typed;
use crate::bind::calls::native_call;
use crate::expr::{Expr, Item, Nested, Shape, SortKey};
use crate::logical::Operator;
use crate::syntax::sql::ast::{Frame, Name, Window};
use crate::types::Value;
use crate::types::hive_type::HiveType;

const STITCH: &str = "org.apache.pig.piggybank.evaluation.Stitch";

/// The windows that a SELECT's calls have been found to use.
#[derive(Default)]
pub struct Windows(Vec<SharedWindow>);

/// What a scope has where window functions may be called.
#[derive(Clone, Copy)]
pub struct WindowScope<'a> {
    pub found: &'a RefCell<Windows>,
    /// The WINDOW clause.
    pub named: &'a [(Name, Window)],
}

/// How rows are partitioned and sorted.
#[derive(Clone, PartialEq)]
pub struct Arrangement {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
}

struct SharedWindow {
    arrangement: Arrangement,
    /// The functions that give each row a result of its own.
    framed: Vec<(Framed, Column)>,
    /// The aggregates of whole partitions.
    totals: Vec<(Total, Column)>,
}

/// A call of `hive.window`, which describes these.
#[derive(PartialEq)]
pub struct Framed {
    pub function: &'static str,
    pub value: Expr,
    pub frame: Frame,
    pub limits: Vec<Expr>,
    pub tile_count: i64,
}

impl Windows {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn gives(&self, id: ColumnId) -> bool {
        let is_in = |window: &SharedWindow| {
            let framed = window.framed.iter().map(|(_, column)| column);
            framed.chain(window.totals.iter().map(|(_, column)| column)).any(|column| column.id == id)
        };
        self.0.iter().any(is_in)
    }

    /// All that they compute from the rows.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.0.iter().flat_map(SharedWindow::exprs)
    }

    fn with(&mut self, arrangement: &Arrangement) -> &mut SharedWindow {
        let place = self.0.iter().position(|window| window.arrangement == *arrangement).unwrap_or_else(|| {
            self.0.push(SharedWindow { arrangement: arrangement.clone(), framed: Vec::new(), totals: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }
}

impl SharedWindow {
    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let keys = self.arrangement.partition.iter().chain(self.arrangement.order.iter().map(|key| &key.value));
        let framed = self.framed.iter().flat_map(|(call, _)| std::iter::once(&call.value).chain(&call.limits));
        let arguments = self.totals.iter().filter_map(|(total, _)| Some(&total.argument.as_ref()?.expr));
        keys.chain(framed).chain(arguments)
    }
}

impl Binder<'_> {
    /// The column that has this call's results.
    pub(super) fn framed(&mut self, windows: &mut Windows, over: &Arrangement, call: Framed, ty: HiveType) -> Typed {
        let known = &mut windows.with(over).framed;
        if let Some((_, column)) = known.iter().find(|(own, column)| *own == call && column.ty == ty) {
            return column.value();
        }

        let column = self.new_column(call.function, ty);
        known.push((call, column.clone()));
        column.value()
    }

    /// The column that has this total of each row's partition.
    pub(super) fn partition_total(
        &mut self,
        windows: &mut Windows,
        over: &Arrangement,
        total: Total,
        ty: HiveType,
    ) -> Typed {
        self.total(&mut windows.with(over).totals, total, ty)
    }

    /// The rows with the windows' results. Of their own fields, only those in `needed` are sure to stay.
    pub(super) fn add_windows(
        &mut self,
        mut rows: Rows,
        mut windows: Windows,
        needed: &HashSet<ColumnId>,
    ) -> Result<Rows> {
        while let Some(window) = windows.0.pop() {
            let mut kept = needed.clone();
            kept.extend(windows.exprs().flat_map(Expr::fields));
            rows = self.add_window(&rows, window, &kept)?;
        }
        Ok(rows)
    }

    fn add_window(&mut self, rows: &Rows, window: SharedWindow, needed: &HashSet<ColumnId>) -> Result<Rows> {
        // A tuple needs some field.
        let mut kept: Vec<ColumnId> = rows.fields.iter().copied().filter(|column| needed.contains(column)).collect();
        if kept.is_empty() {
            kept.push(rows.fields[0]);
        }

        let mut fields: Vec<Expr> = kept.iter().map(|&column| self.columns[column].value().expr).collect();
        for expr in window.exprs() {
            if !fields.iter().any(|known| is_same(known, expr)) {
                fields.push(expr.clone());
            }
        }
        let place_of = |expr: &Expr| fields.iter().position(|known| is_same(known, expr)).expect("it was added above");
        let as_field = |expr: &Expr| Expr::field(place_of(expr), expr.ty.clone());

        let Arrangement { partition, order } = &window.arrangement;
        let mut keys: Vec<Expr> = partition.iter().map(as_field).collect();
        if keys.is_empty() {
            keys.push(Expr::constant(Value::text("all")));
        }
        let input =
            self.add("rows", Operator::project(fields.iter().map(|expr| rows.place(expr.clone()))), vec![rows.node]);
        let grouped = self.add("partitions", Operator::Group { keys: vec![keys], is_sorted: false }, vec![input]);

        let bag = self.plan.nodes[grouped].field(1);
        let sort_keys: Vec<SortKey> = order.iter().map(|key| SortKey { value: as_field(&key.value), ..*key }).collect();
        let sorted = if order.is_empty() { bag.clone() } else { bag.clone().nested(Nested::Order(sort_keys)) };

        let mut bags = vec![sorted.clone().project((0..kept.len()).collect())];
        for (call, _) in &window.framed {
            let read = std::iter::once(&call.value).chain(order.iter().map(|key| &key.value)).chain(&call.limits);
            bags.push(native_call(
                "hive.window",
                call.options(order),
                vec![sorted.clone().project(read.map(place_of).collect())],
            )?);
        }
        let shape = Shape::Rows(Some(kept.len() + window.framed.len()));
        let value = if bags.len() == 1 { bags.remove(0) } else { native_call(STITCH, Vec::new(), bags)? };

        let mut items = vec![Item { value, shape }];
        let mut columns: Vec<Column> = kept.iter().map(|&column| self.columns[column].clone()).collect();
        columns.extend(window.framed.into_iter().map(|(_, column)| column));
        for (total, column) in window.totals {
            let place = total.argument.as_ref().map(|argument| place_of(&argument.expr));
            items.push(Item::single(total_of(&bag, place, total, &column.ty)?));
            columns.push(column);
        }

        let node = self.add("windowed", Operator::Foreach(items), vec![grouped]);
        self.name_fields(node, &columns);
        Ok(Relation::new(node, columns).rows)
    }
}

/// Nulls of different types are equal as expressions.
fn is_same(first: &Expr, second: &Expr) -> bool {
    first == second && first.ty == second.ty
}

impl Framed {
    fn options(&self, order: &[SortKey]) -> Vec<String> {
        let unit = if self.frame.is_range { "range" } else { "rows" };
        let [first, last] = self.frame.edges.map(|edge| edge.map_or(String::new(), |distance| distance.to_string()));
        let directions = order.iter().map(|key| if key.is_descending { '-' } else { '+' }).collect();

        vec![self.function.to_owned(), unit.to_owned(), first, last, directions, self.tile_count.to_string()]
    }
}
