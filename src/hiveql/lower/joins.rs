//! Joins of every kind, on any condition, from Pig's JOIN on equal keys. IN and EXISTS are joins too.

use anyhow::{Result, bail, ensure};

use super::Lowering;
use super::aggregates::calls_aggregate;
use super::casts::comparable;
use super::expressions::Scope;
use super::operators::comparison;
use super::relation::{Column, Relation};
use super::sql::{Level, Sql};
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::Located;
use crate::types::hive_type::HiveType;

/// A join's condition, over the columns of both sides.
#[derive(Clone, Default)]
pub struct Matching {
    /// Values of the left side and of the right that must be equal.
    keys: Vec<[Sql; 2]>,
    others: Vec<Sql>,
}

/// The conditions that AND joins.
pub fn conjuncts<'n>(node: &Node<'n>) -> Vec<Node<'n>> {
    let node = node.core();
    if node.rule() == Rule::conjunction {
        node.all(Rule::negation).flat_map(|term| conjuncts(&term)).collect()
    } else {
        vec![node]
    }
}

/// The side whose columns alone the value reads.
fn side_of(value: &Sql, left_width: usize) -> Option<usize> {
    let mut sides = value.columns().map(|at| usize::from(at >= left_width));
    sides.next().filter(|first| sides.all(|side| side == *first))
}

pub fn columns_of(left: &Relation, right: &Relation) -> Vec<Column> {
    [&left.columns[..], &right.columns].concat()
}

impl Matching {
    /// Adds `left = right` or `left <=> right`. Returns whether it gives a key.
    pub fn add_equality(&mut self, left: Sql, comparator: &str, right: Sql, left_width: usize) -> Result<bool> {
        let mut pair = comparable(vec![left.clone(), right.clone()])?;
        pair.sort_by_key(|value| side_of(value, left_width));
        let is_key = pair.iter().map(|value| side_of(value, left_width)).eq([Some(0), Some(1)]);
        // A bag that holds a null is not null, and so matches another.
        let key = |value: &Sql| {
            if comparator == "<=>" { Sql::call("TOBAG", [value], HiveType::Void) } else { value.clone() }
        };
        if is_key {
            self.keys.push([key(&pair[0]), key(&pair[1])])
        } else {
            self.others.push(comparison(left, comparator, right)?)
        }
        Ok(is_key)
    }

    fn renumbered(&self, number: impl Fn(usize) -> usize) -> Matching {
        let keys = self.keys.iter().map(|pair| pair.each_ref().map(|key| key.renumbered(&number))).collect();
        Matching { keys, others: self.others.iter().map(|other| other.renumbered(&number)).collect() }
    }

    fn on_columns(left: usize, right: usize) -> Matching {
        Matching { keys: vec![[left, right].map(|at| Sql::column(at, HiveType::BigInt))], others: Vec::new() }
    }
}

impl Lowering<'_> {
    /// Adds a condition. Returns whether it gives a key.
    pub fn add_condition(
        &mut self,
        matching: &mut Matching,
        node: &Node,
        scope: Scope,
        left_width: usize,
    ) -> Result<bool> {
        let test =
            node.find(Rule::comparison).filter(|_| node.rule() == Rule::predicate && node.children().count() == 2);
        let Some(test) = test.filter(|test| ["=", "==", "<=>"].contains(&test.first().as_str())) else {
            matching.others.push(self.condition(node, scope)?);
            return Ok(false);
        };
        let (left, right) =
            (self.expression(&node.first(), scope)?, self.expression(&test.one(Rule::arithmetic), scope)?);
        matching.add_equality(left, test.first().as_str(), right, left_width).at(node.span())
    }

    /// Pig's JOIN, or with no keys its CROSS.
    fn pair(&mut self, left: &Relation, right: &Relation, keys: &[[Sql; 2]], keeps: [bool; 2]) -> Relation {
        let right = if left.alias == right.alias { &self.copy(right) } else { right };
        let [left_keys, right_keys] = [(0, 0), (1, left.columns.len())]
            .map(|(side, first)| Vec::from_iter(keys.iter().map(|pair| pair[side].renumbered(|at| at - first))));
        let kind = [["", " RIGHT OUTER"], [" LEFT OUTER", " FULL OUTER"]][usize::from(keeps[0])][usize::from(keeps[1])];
        let operator = match keys.is_empty() {
            true => format!("CROSS {}, {}", left.alias, right.alias),
            false => format!(
                "JOIN {} BY {}{kind}, {} BY {}",
                left.alias,
                left.keys(&left_keys),
                right.alias,
                right.keys(&right_keys)
            ),
        };
        let prefixed = |side: &Relation| {
            Vec::from_iter(
                side.columns
                    .iter()
                    .map(|own| Column { field: format!("{}::{}", side.alias, own.field), ..own.clone() }),
            )
        };
        Relation { alias: self.assign("joined", operator), columns: [prefixed(left), prefixed(right)].concat() }
    }

    /// Takes out the conditions on one side. Where that side's rows are kept, a row that fails them gets a null key.
    fn settle_one_sided(&mut self, sides: &mut [Relation; 2], matching: &mut Matching, keeps: [bool; 2]) {
        let width = sides[0].columns.len();
        for side in 0..2 {
            let is_own = |other: &mut Sql| side_of(other, width) == Some(side) || other.columns().next().is_none();
            let own: Vec<Sql> = matching.others.extract_if(.., is_own).collect();
            if !keeps[side] {
                sides[side] = self.filter(
                    sides[side].clone(),
                    own.iter().map(|own| own.renumbered(|at| at - side * width)).collect(),
                );
            } else if !own.is_empty() {
                matching.keys.push([Sql::int(1), Sql::int(1)]);
                matching.keys.last_mut().into_iter().for_each(|pair| {
                    pair[side] = Sql::joined(own.clone(), Level::And).choose(&Sql::int(1), &Sql::null())
                });
            }
        }
        if matching.keys.is_empty() {
            matching.keys.push([Sql::int(1), Sql::int(1)]);
        }
    }

    /// Numbers the rows of both sides, and gives the numbers of each pair that matches.
    fn matching_numbers(&mut self, sides: &mut [Relation; 2], matching: &Matching) -> Relation {
        let width = sides[0].columns.len();
        *sides = sides.each_ref().map(|side| self.numbered(side));
        let pairs = self.join(sides.clone(), matching.renumbered(|at| at + 1 + usize::from(at >= width)), [false; 2]);
        let mut numbers = self.generate(
            "matches",
            &pairs,
            vec![("left_number".into(), pairs.value(0)), ("right_number".into(), pairs.value(width + 1))],
        );
        numbers.columns.iter_mut().for_each(Column::forget);
        numbers
    }

    /// `keeps` says of each side whether its rows without a match are kept.
    pub fn join(&mut self, mut sides: [Relation; 2], mut matching: Matching, keeps: [bool; 2]) -> Relation {
        if keeps != [false; 2] {
            self.settle_one_sided(&mut sides, &mut matching, keeps);
        }
        if keeps == [false; 2] || matching.others.is_empty() {
            let pairs = self.pair(&sides[0], &sides[1], &matching.keys, keeps);
            return self.filter(pairs, matching.others);
        }
        let (numbers, width) = (self.matching_numbers(&mut sides, &matching), sides[0].columns.len());
        let left = self.pair(&sides[0], &numbers, &Matching::on_columns(0, width).keys, [keeps[0], false]);
        self.pair(&left, &sides[1], &Matching::on_columns(width + 1, width + 2).keys, keeps)
    }

    /// The left rows that have a match, or with `is_anti`, those that have none.
    pub fn semi_join(&mut self, mut sides: [Relation; 2], mut matching: Matching, is_anti: bool) -> Relation {
        let columns = sides[0].columns.clone();
        self.settle_one_sided(&mut sides, &mut matching, [is_anti, false]);
        let is_numbered = !matching.others.is_empty();
        if is_numbered {
            sides[1] = self.matching_numbers(&mut sides, &matching);
            matching = Matching::on_columns(0, sides[0].columns.len());
        }
        let ([left, right], width) = (&sides, sides[0].columns.len());
        let keys = self.generate(
            "keys",
            right,
            matching.keys.iter().map(|[_, key]| ("key".to_owned(), key.renumbered(|at| at - width))).collect(),
        );
        let keys = self.distinct(&keys);
        matching.keys.iter_mut().zip(width..).for_each(|([_, key], at)| *key = Sql::column(at, key.ty.clone()));
        let pairs = self.pair(left, &keys, &matching.keys, [is_anti, false]);
        let rows = self.filter(pairs.clone(), Vec::from_iter(is_anti.then(|| pairs.value(width).is_null(false))));
        let own = rows.items().into_iter().skip(usize::from(is_numbered)).take(columns.len()).collect();
        let Relation { alias, columns: fields } = self.generate("kept", &rows, own);
        Relation {
            alias,
            columns: columns.into_iter().zip(fields).map(|(old, new)| Column { field: new.field, ..old }).collect(),
        }
    }

    /// Keeps the rows for which `condition` holds, if it is IN with a subquery or EXISTS, or NOT of one.
    pub fn filter_by_subquery(&mut self, rows: &Relation, condition: &Node) -> Result<Option<Relation>> {
        let is_negation = condition.rule() == Rule::negation;
        let node = if is_negation { condition.one(Rule::predicate).core() } else { condition.clone() };
        let test = node.find(Rule::in_test).filter(|_| node.children().count() == 2);
        let holder = test.clone().or(Some(node.clone()).filter(|node| node.rule() == Rule::exists));
        let Some(query) = holder.as_ref().and_then(|holder| Some(holder.find(Rule::subquery)?.one(Rule::query))) else {
            return Ok(None);
        };
        let negations = condition.all(Rule::NOT).count() + test.iter().filter(|test| test.has(Rule::NOT)).count();
        let (is_anti, width) = (negations % 2 == 1, rows.columns.len());
        let (inner, mut matching, values) = self.subquery_beside(rows, &query)?;
        if test.is_none() {
            return Ok(Some(self.semi_join([rows.clone(), inner], matching, is_anti)));
        }
        ensure!(values.len() == 1, query.error("the subquery after IN must have one column"));
        let (value, mut rows) = (self.expression(&node.first(), Scope::of(&rows.columns))?, rows.clone());
        // A null on either side makes NOT IN null.
        for unknown in [&values[0], &value].into_iter().filter(|_| is_anti) {
            let others = [matching.others.clone(), vec![unknown.is_null(false)]].concat();
            rows = self.semi_join([rows, inner.clone()], Matching { others, keys: matching.keys.clone() }, true);
        }
        matching.add_equality(value, "=", values[0].clone(), width).at(node.span())?;
        Ok(Some(self.semi_join([rows, inner], matching, is_anti)))
    }

    /// A subquery's rows, the conditions that tie them to `outer`, and its items, all over the columns of both.
    fn subquery_beside(&mut self, outer: &Relation, query: &Node) -> Result<(Relation, Matching, Vec<Sql>)> {
        let (width, mut matching) = (outer.columns.len(), Matching::default());
        let before = (self.job.lines.len(), self.aliases.clone(), self.named_queries.len());
        let error = match self.query(query) {
            Ok(rows) => {
                return Ok((
                    rows.clone(),
                    matching,
                    (0..rows.columns.len()).map(|at| rows.value(at).renumbered(|at| at + width)).collect(),
                ));
            }
            Err(error) => error,
        };
        // It may have failed for naming the outer query's columns, which its WHERE may do.
        let is_plain = |select: &Node| {
            !select.has(Rule::group_by)
                && !calls_aggregate(select)
                && !select.has(Rule::transform)
                && select.has(Rule::from)
        };
        let select = query.find(Rule::select).filter(|select| query.children().count() == 1 && is_plain(select));
        // One that holds another is not tried twice, since that would double the work at each depth.
        let is_innermost = |select: &Node| !select.holds(&|part| part.rule() == Rule::subquery);
        let Some(select) = select.filter(is_innermost) else { bail!(error) };
        self.job.lines.truncate(before.0);
        self.named_queries.truncate(before.2);
        self.aliases = before.1;
        let mut conditions =
            select.find(Rule::where_clause).map_or(Vec::new(), |clause| conjuncts(&clause.one(Rule::expression)));
        let inner = self.from(&select.one(Rule::from), &mut conditions)?;
        let columns = columns_of(outer, &inner);
        let scope = Scope { inner_start: width, ..Scope::of(&columns) };
        conditions
            .iter()
            .try_for_each(|condition| self.add_condition(&mut matching, condition, scope, width).map(drop))?;
        let values = select
            .all(Rule::item)
            .filter_map(|item| item.find(Rule::expression))
            .map(|value| self.expression(&value, scope));
        Ok((inner, matching, values.collect::<Result<_>>()?))
    }
}
