//! GROUP BY: a FOREACH of what the keys and the aggregates read, a GROUP, and a FOREACH of the keys and the totals.

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};

use super::Binder;
use super::casts::as_key;
use super::grouping_sets::{GroupingSets, ID_NAME, MAX_KEYS};
use super::relation::{Column, Output, Relation, Rows};
use super::scope::Scope;
use super::typed::Typed;
use crate::bind::calls::native_call;
use crate::expr::{Expr, Item, Nested, Op, Shape};
use crate::logical::{NodeId, Operator};
use crate::syntax::sql::ast;
use crate::syntax::{Diagnostic, Mistakes, Span};
use crate::types::hive_type::HiveType;
use crate::types::{Type, Value};

/// The keys of a SELECT, and the aggregates that it has been found to call. Each of them is a column of the groups.
#[derive(Clone, Default)]
pub struct Grouping {
    pub keys: Vec<Key>,
    pub totals: Vec<(Total, Column)>,
    pub sets: Option<GroupingSets>,
}

#[derive(Clone)]
pub struct Key {
    /// Over the rows before they are grouped.
    value: Typed,
    /// The key as a larger expression would hold it, with the smaller keys within it already replaced.
    as_held: Expr,
    pub column: Column,
    /// Where it is in GROUP BY.
    number: usize,
}

/// One value for each group.
#[derive(Clone)]
pub struct Total {
    /// Our own function of a bag. Without one, the total is an array of the values that are not null.
    pub function: Option<&'static str>,
    /// What the bag has for each row. `None` stands for the rows themselves.
    pub argument: Option<Typed>,
    pub is_distinct: bool,
    /// A constant that the function takes after the bag.
    pub option: Option<Expr>,
    pub span: Span,
}

impl Total {
    pub fn of(function: Option<&'static str>, argument: Option<Typed>, span: Span) -> Total {
        Total { function, argument, is_distinct: false, option: None, span }
    }

    fn computes_same_as(&self, other: &Total) -> bool {
        let [ours, theirs] = [self, other].map(|total| total.argument.as_ref().map(|value| (&value.expr, &value.ty)));
        ours == theirs
            && (self.function, self.is_distinct, &self.option) == (other.function, other.is_distinct, &other.option)
    }
}

impl Grouping {
    /// What its totals read of each row.
    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.totals.iter().filter_map(|(total, _)| Some(&total.argument.as_ref()?.expr))
    }

    /// The key that `value` is, if it is one.
    pub fn key_for(&self, value: &Typed) -> Option<Typed> {
        let key = self.keys.iter().find(|key| key.as_held == value.expr && key.as_held.reads_row())?;
        Some(key.column.value().with_type(value.ty.clone()))
    }
}

impl Binder<'_> {
    /// `written` are the expressions of GROUP BY, over `columns`. `sets` have places among those.
    pub(super) fn grouping(
        &mut self,
        written: &[&ast::Expr],
        sets: Option<&[Vec<usize>]>,
        columns: &[Column],
    ) -> Result<RefCell<Grouping>> {
        let grouping = RefCell::<Grouping>::default();
        let values = Mistakes::gather(written.iter().map(|key| self.expression(key, Scope::of(columns))))?;

        // A key that is a part of another must be known first.
        let mut numbered: Vec<(usize, Typed)> = values.iter().cloned().enumerate().collect();
        numbered.sort_by_cached_key(|(_, value)| value.expr.size());

        for (number, value) in numbered {
            if grouping.borrow().keys.iter().any(|key| key.value.expr == value.expr) {
                continue;
            }

            let as_held =
                self.expression(written[number], Scope { grouping: Some(&grouping), ..Scope::of(columns) })?.expr;
            let column = self.new_column(name_for(&value, columns, "key"), value.ty.clone());
            grouping.borrow_mut().keys.push(Key { value, as_held, column, number });
        }

        let mut grouping = grouping.into_inner();
        grouping.keys.sort_by_key(|key| key.number);

        if let Some(sets) = sets {
            ensure!(grouping.keys.len() <= MAX_KEYS, "grouping sets can have at most {MAX_KEYS} keys");
            let place_of = |&number: &usize| grouping.keys.iter().position(|key| key.value.expr == values[number].expr);
            let sets = sets.iter().map(|set| set.iter().filter_map(place_of).collect()).collect();
            grouping.sets = Some(GroupingSets { sets, id: self.new_column(ID_NAME, HiveType::BigInt) });
        }
        Ok(grouping.into())
    }

    /// Groups by one more value, which no expression names. Returns its column of the groups.
    pub(super) fn add_key(&mut self, grouping: &mut Grouping, value: Typed) -> Typed {
        let column = self.new_column("key", value.ty.clone());
        let number = grouping.keys.len();

        grouping.keys.push(Key { as_held: value.expr.clone(), value, column: column.clone(), number });
        column.value()
    }

    /// The column that has this total. It is added to `totals` if it is new.
    pub(super) fn total(&mut self, totals: &mut Vec<(Total, Column)>, total: Total, ty: HiveType) -> Typed {
        if let Some((_, column)) = totals.iter().find(|(known, _)| known.computes_same_as(&total)) {
            return column.value().with_type(ty);
        }

        let name = total.function.unwrap_or("collected").trim_start_matches("hive.").trim_end_matches("_STAR");
        let column = self.new_column(&name.to_lowercase(), ty);
        totals.push((total, column.clone()));
        column.value()
    }

    /// A row for each group, with its keys and its totals.
    pub(super) fn group(&mut self, input: Relation, mut grouping: Grouping) -> Result<Rows> {
        if let Some(sets) = grouping.sets.take() {
            return self.group_by_sets(&input, &grouping, sets);
        }

        let key_count = grouping.keys.len();
        let (read, argument_places) = values_to_read(&grouping, &input.columns)?;
        let rows = if read.is_empty() { input.rows } else { self.generate("rows", &input.rows, read).rows };

        let grouped = self.add_group(&rows, key_count);
        let [key, bag] = [0, 1].map(|index| self.plan.nodes[grouped].field(index));
        let mut columns: Vec<Column> = grouping.keys.into_iter().map(|key| key.column).collect();

        let mut items = Vec::new();
        if key_count > 1 {
            items.push(Item { value: key, shape: Shape::Fields(Some(key_count)) });
        } else if key_count == 1 {
            items.push(Item::single(key));
        } else if grouping.totals.is_empty() {
            // A row needs some field.
            items.push(Item::single(key));
            columns.push(self.new_column("key", HiveType::String));
        }

        for ((total, column), place) in grouping.totals.into_iter().zip(argument_places) {
            items.push(Item::single(total_of(&bag, place, total, &column.ty)?));
            columns.push(column);
        }

        let node = self.add("totals", Operator::Foreach(items), vec![grouped]);
        self.name_fields(node, &columns);
        Ok(Relation::new(node, columns).rows)
    }

    /// Groups the rows by their first fields.
    fn add_group(&mut self, rows: &Rows, key_count: usize) -> NodeId {
        let keys: Vec<Expr> = (0..key_count).map(|index| self.plan.nodes[rows.node].field(index)).collect();
        if !keys.is_empty() {
            return self.add("grouped", Operator::Group { keys: vec![keys], is_sorted: false }, vec![rows.node]);
        }

        // Without any rows there would be no group, and SQL gives one row even then.
        let inputs = vec![rows.node, self.one_row().rows.node];
        let all = vec![Expr::constant(Value::text("all"))];
        self.add("grouped", Operator::Group { keys: vec![all; 2], is_sorted: false }, inputs)
    }
}

/// The name of the column that the value is, if it is one.
fn name_for<'n>(value: &Typed, columns: &'n [Column], otherwise: &'n str) -> &'n str {
    let column = columns.iter().find(|column| Some(column.id) == value.expr.as_field());
    column.map_or(otherwise, |column| &column.name)
}

/// The keys and then the totals' arguments, each once. Also returns where among them each total's argument is.
fn values_to_read(grouping: &Grouping, columns: &[Column]) -> Result<(Vec<Output>, Vec<Option<usize>>)> {
    let mut read = Vec::new();
    for key in &grouping.keys {
        read.push((key.column.name.clone(), as_key(key.value.clone())?));
    }

    let mut place_of = |value: &Typed| {
        read.iter().position(|(_, known)| known.expr == value.expr && known.ty == value.ty).unwrap_or_else(|| {
            read.push((name_for(value, columns, "value").to_owned(), value.clone()));
            read.len() - 1
        })
    };
    let places = grouping.totals.iter().map(|(total, _)| total.argument.as_ref().map(&mut place_of)).collect();
    Ok((read, places))
}

/// `place` is where the total's argument is in the bag's tuples.
pub fn total_of(bag: &Expr, place: Option<usize>, total: Total, ty: &HiveType) -> Result<Expr> {
    let values = place.map_or_else(|| bag.clone(), |place| bag.clone().project(vec![place]));
    let span = total.span;
    Ok(Typed::new(total_of_values(values, total)?, ty.clone()).at(span).expr)
}

fn total_of_values(mut values: Expr, total: Total) -> Result<Expr> {
    let value = Expr::field_of(values.ty.inner_schema(), 0);

    if total.function.is_none() {
        values = values.nested(Nested::Filter(value.clone().null_test().negated().into()));
    }
    if total.is_distinct {
        values = values.nested(Nested::Distinct);
    }

    match (total.function, value.ty.inner_schema()) {
        (Some(function), _) => native_call(function, Vec::new(), std::iter::once(values).chain(total.option).collect()),
        // An array's structs are the tuples of its bag.
        (None, Some(fields)) if matches!(value.ty, Type::Tuple(_)) => {
            let ty = Type::bag_of(Some(fields.clone()));
            let flatten = Item { shape: Shape::Fields(Some(fields.len())), value };
            Ok(Expr::new(Op::Nested(Nested::Generate(vec![flatten])), [values], ty))
        }
        (None, _) => Ok(values),
    }
}

/// Fails if an expression that is computed for each group reads one of `columns`, those of the rows.
pub fn check_grouped(expr: &Expr, columns: &[Column]) -> Result<()> {
    let Some(column) = columns.iter().find(|column| Some(column.id) == expr.as_field()) else {
        return expr.args.iter().try_for_each(|arg| check_grouped(arg, columns));
    };

    let name = &column.name;
    let error = Diagnostic::new(expr.span, format!("`{name}` is not in GROUP BY, so a group has many values of it"));
    bail!(error.help(format!("group by it too, or aggregate it, as in max({name})")))
}
