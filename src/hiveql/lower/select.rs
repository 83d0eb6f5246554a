//! WITH, UNION, SELECT, ORDER BY and LIMIT.

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};

use super::aggregates::{Grouping, calls_aggregate};
use super::calls::is_among;
use super::casts::{cast, common_type};
use super::expressions::Scope;
use super::joins::conjuncts;
use super::operators::comparison;
use super::relation::Relation;
use super::sources::rename;
use super::sql::Sql;
use super::{Lowering, table_functions};
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::Located;

type Items = Vec<(String, Sql)>;

/// Rows in order also satisfy DISTRIBUTE BY and SORT BY.
fn sort_keys<'n>(query: &Node<'n>) -> Vec<Node<'n>> {
    [Rule::order_by, Rule::distribute_by, Rule::sort_by]
        .iter()
        .filter_map(|&clause| query.find(clause))
        .flat_map(|clause| clause.all(Rule::sort_key))
        .collect()
}

/// The item that a number in GROUP BY or ORDER BY stands for.
fn ordinal(key: &Node, count: usize) -> Result<Option<usize>> {
    let Ok(number) = key.core().as_str().parse::<usize>() else { return Ok(None) };
    ensure!((1..=count).contains(&number), key.error(format!("the items are numbered from 1 to {count}")));
    Ok(Some(number - 1))
}

fn item_name(item: &Node, number: usize) -> String {
    let value = item.first().core();
    let last = value.children().next_back().filter(|last| last.rule() == Rule::member && !value.has(Rule::sign));
    let own = last.map(|member| member.one(Rule::word)).or(Some(value).filter(|value| value.rule() == Rule::name));
    item.find(Rule::word).or(item.find(Rule::name)).or(own).map_or(format!("_c{number}"), |name| name.name())
}

impl Lowering<'_> {
    /// Defines the queries of the node's WITH, if it has one.
    pub fn with(&mut self, node: &Node) -> Result<()> {
        for named in node.all(Rule::with).flat_map(|with| with.all(Rule::named_query)) {
            let mut rows = self.query(&named.one(Rule::query))?;
            rename(&mut rows, &named)?;
            self.named_queries.push((named.first().name(), rows));
        }
        Ok(())
    }

    pub fn query(&mut self, node: &Node) -> Result<Relation> {
        let (outer_names, keys) = (self.named_queries.len(), sort_keys(node));
        self.with(node)?;
        let is_plain = |select: &Node| !node.has(Rule::union) && !select.has(Rule::transform);
        let mut rows = match node.find(Rule::select).filter(is_plain) {
            Some(select) => self.select(&select, &keys)?,
            None => {
                let rows = self.union(node)?;
                let order = self.order(&keys, &rows.items(), Scope::of(&rows.columns))?;
                self.sorted(&rows, rows.items(), order)
            }
        };
        self.named_queries.truncate(outer_names);
        if let Some(limit) = node.find(Rule::limit) {
            let counts =
                limit.all(Rule::count).map(|count| count.count().map(u64::from)).collect::<Result<Vec<u64>>>()?;
            let total = counts.iter().sum::<u64>().min(i32::MAX as u64);
            rows = self.derive("limited", "LIMIT", &rows, &total.to_string());
            if let [skipped, _] = counts[..] {
                let numbered = self.numbered(&rows);
                let rest = self.filter(numbered.clone(), vec![comparison(numbered.value(0), ">", Sql::int(skipped))?]);
                rows = self.generate("rest", &rest, rest.items().split_off(1));
            }
        }
        Ok(rows)
    }

    fn term(&mut self, holder: &Node) -> Result<Relation> {
        match (holder.find(Rule::select), holder.find(Rule::values)) {
            (Some(select), _) => self.select(&select, &[]),
            (_, Some(values)) => self.values(&values),
            _ => self.query(&holder.one(Rule::query)),
        }
    }

    /// Those before the last UNION without ALL lose their repeats together.
    fn union(&mut self, query: &Node) -> Result<Relation> {
        let mut terms = vec![self.term(query)?];
        let last_distinct = query.all(Rule::union).rfind(|union| !union.has(Rule::ALL)).map(|union| union.span());
        for union in query.all(Rule::union) {
            let term = self.term(&union)?;
            let (first, own) = (terms[0].columns.len(), term.columns.len());
            ensure!(
                first == own,
                union.error(format!("the query before UNION has {first} columns, and this one has {own}"))
            );
            terms.push(term);
            if Some(union.span()) == last_distinct {
                let all = self.union_all(terms).at(union.span())?;
                terms = vec![self.distinct(&all)];
            }
        }
        self.union_all(terms).at(query.span())
    }

    fn union_all(&mut self, terms: Vec<Relation>) -> Result<Relation> {
        let [first, _, ..] = &terms[..] else { return Ok(terms[0].clone()) };
        let common = |at: usize| {
            common_type(terms.iter().map(|term| &term.columns[at].ty))
                .with_context(|| format!("in column {} of the UNION", at + 1))
        };
        let (types, mut parts) = ((0..first.columns.len()).map(common).collect::<Result<Vec<_>>>()?, Vec::new());
        for term in &terms {
            let item = |(at, ty): (usize, _)| Ok((first.columns[at].name.clone(), cast(term.value(at), ty)?));
            parts.push(self.generate("part", term, types.iter().enumerate().map(item).collect::<Result<_>>()?));
        }
        let aliases = Vec::from_iter(parts.iter().map(|part| part.alias.as_str())).join(", ");
        Ok(Relation { alias: self.assign("united", format!("UNION {aliases}")), columns: parts.swap_remove(0).columns })
    }

    /// The rows that FROM and WHERE give.
    fn input(&mut self, select: &Node) -> Result<Relation> {
        let clause = select.find(Rule::where_clause);
        let mut conditions = clause.as_ref().map_or(Vec::new(), |clause| conjuncts(&clause.one(Rule::expression)));
        ensure!(select.all(Rule::from).count() < 2, select.error("a SELECT can have only one FROM"));
        let mut rows = match (select.find(Rule::from), self.shared_source.clone()) {
            (Some(from), _) => self.from(&from, &mut conditions)?,
            (None, shared) => shared.unwrap_or_else(|| self.one_row()),
        };
        for view in select.all(Rule::lateral_view) {
            rows = self.lateral_view(&rows, &view).at(view.span())?;
        }
        let mut plain = Vec::new();
        for condition in &conditions {
            self.span = condition.span();
            match self.filter_by_subquery(&rows, condition)? {
                Some(kept) => rows = kept,
                None => plain.push(self.condition(condition, Scope::of(&rows.columns))?),
            }
        }
        self.span = clause.map_or(self.span, |clause| clause.span());
        Ok(self.filter(rows, plain))
    }

    fn items<'n>(&mut self, nodes: &[Node<'n>], scope: Scope) -> Result<(Items, Vec<Node<'n>>)> {
        let (mut items, mut places) = (Vec::new(), Vec::new());
        for node in nodes {
            if let Some(star) = node.find(Rule::star) {
                let table = star.find(Rule::name).map(|name| name.name());
                let own = scope
                    .columns
                    .iter()
                    .enumerate()
                    .filter(|(_, column)| table.as_ref().map_or(!column.is_hidden, |table| column.table == *table));
                items.extend(
                    own.map(|(at, column)| (column.name.clone(), scope.grouped(Sql::column(at, column.ty.clone())))),
                );
                ensure!(items.len() > places.len(), star.error("there is no such table in FROM"));
            } else {
                ensure!(!node.has(Rule::names), node.error("only a function that gives rows can name several columns"));
                items.push((item_name(node, items.len()), self.expression(&node.first(), scope)?));
            }
            places.resize(items.len(), node.clone());
        }
        Ok((items, places))
    }

    fn grouping(&mut self, select: &Node, items: &[Node], rows: &Relation) -> Result<RefCell<Grouping>> {
        let (grouping, scope, mut keys) =
            (RefCell::new(Grouping::new(rows.clone())), Scope::of(&rows.columns), Vec::new());
        for key in select.all(Rule::group_by).flat_map(|clause| clause.all(Rule::expression)) {
            let is_alias = |at: &usize| {
                item_name(&items[*at], *at) == key.name()
                    && scope.find(None, &key.name()).is_ok_and(|found| found.is_none())
            };
            let item = ordinal(&key, items.len())?.or((0..items.len()).find(is_alias));
            let key = item.and_then(|at| items[at].find(Rule::expression)).unwrap_or(key);
            keys.push((self.expression(&key, scope)?, key));
        }
        // A key that is a part of another is known first.
        keys.sort_by_key(|(value, _)| if value.as_column().is_some() { 0 } else { value.text.len() });
        for (value, key) in keys {
            let as_held = self.expression(&key, Scope { grouping: Some(&grouping), ..scope })?;
            grouping.borrow_mut().add_key(as_held, value);
        }
        Ok(grouping)
    }

    fn select(&mut self, node: &Node, keys: &[Node]) -> Result<Relation> {
        let (mut rows, transform) = (self.input(node)?, node.find(Rule::transform));
        let item_nodes: Vec<Node> = transform.as_ref().unwrap_or(node).all(Rule::item).collect();
        let gives_rows =
            |value: &Node| value.rule() == Rule::call && is_among(&value.first().name(), table_functions::NAMES);
        if let ([item], true) = (&item_nodes[..], gives_rows(&item_nodes[0].first().core())) {
            let viewed =
                self.table_function(&rows, &item.first().core(), item.find(Rule::names), false).at(item.span())?;
            let mut items = viewed.items().split_off(rows.columns.len());
            if let ([only], Some(alias)) = (&mut items[..], item.find(Rule::word).or(item.find(Rule::name))) {
                only.0 = alias.name();
            }
            ensure!(
                !node.has(Rule::group_by) && !node.has(Rule::having),
                "to group what a function gives, use LATERAL VIEW"
            );
            let order = self.order(keys, &items, Scope::of(&viewed.columns))?;
            return self.finish_select(node, &viewed, items, order, keys);
        }
        let is_grouped = node.has(Rule::group_by) || node.has(Rule::having) || item_nodes.iter().any(calls_aggregate);
        let (columns, grouping) =
            (rows.columns.clone(), is_grouped.then(|| self.grouping(node, &item_nodes, &rows)).transpose()?);
        let scope = Scope { grouping: grouping.as_ref(), ..Scope::of(&columns) };
        let (mut items, places) = self.items(&item_nodes, scope)?;
        let having = node.find(Rule::having).map(|clause| clause.one(Rule::expression));
        let condition =
            having.as_ref().map(|having| self.condition(having, Scope { items: &items, ..scope })).transpose()?;
        let mut order = self.order(keys, &items, scope)?;
        self.span = node.span();
        if let Some(grouping) = grouping.map(RefCell::into_inner) {
            items
                .iter_mut()
                .zip(&places)
                .try_for_each(|((_, value), place)| grouping.finished(value, place).map(|done| *value = done))?;
            order.iter_mut().try_for_each(|(value, _)| grouping.finished(value, &keys[0]).map(|done| *value = done))?;
            let condition =
                condition.zip(having).map(|(condition, place)| grouping.finished(&condition, &place)).transpose()?;
            let totals = self.group(&grouping);
            rows = self.filter(totals, Vec::from_iter(condition));
        }
        let rows = self.finish_select(node, &rows, items, order, keys)?;
        transform.map_or(Ok(rows.clone()), |transform| self.transform(&rows, &transform))
    }

    fn finish_select(
        &mut self,
        node: &Node,
        rows: &Relation,
        items: Items,
        mut order: Vec<(Sql, bool)>,
        keys: &[Node],
    ) -> Result<Relation> {
        if !node.has(Rule::DISTINCT) {
            return Ok(self.sorted(rows, items, order));
        }
        let selected = self.project("selected", rows, items.clone());
        let unique = self.distinct(&selected);
        for (key, _) in &mut order {
            let tests = items.iter().enumerate().flat_map(|(at, (_, item))| {
                [(item.text.clone(), unique.value(at)), (item.is_null(false).text, unique.value(at).is_null(false))]
            });
            let Some((_, own)) = tests.into_iter().find(|(text, _)| *text == key.text) else {
                bail!(keys[0].error("after SELECT DISTINCT, rows can be ordered only by what is selected"));
            };
            *key = own;
        }
        Ok(self.sorted(&unique, unique.items(), order))
    }

    /// Each key, and whether it descends. A null is the least value, as in Pig, unless NULLS says otherwise.
    fn order(&mut self, keys: &[Node], items: &Items, scope: Scope) -> Result<Vec<(Sql, bool)>> {
        let mut order = Vec::new();
        for key in keys {
            let (written, descends) = (key.first(), key.has(Rule::DESC));
            let item = ordinal(&written, items.len())?.or(items.iter().position(|(name, _)| *name == written.name()));
            let value =
                item.map_or_else(|| self.expression(&written, Scope { items, ..scope }), |at| Ok(items[at].1.clone()))?;
            order.extend(
                key.has(if descends { Rule::FIRST } else { Rule::LAST }).then(|| (value.is_null(false), descends)),
            );
            order.push((value, descends));
        }
        Ok(order)
    }

    /// The items of `rows`, in order. Pig orders by fields, so other keys are added for the while.
    fn sorted(&mut self, rows: &Relation, mut items: Items, order: Vec<(Sql, bool)>) -> Relation {
        let count = items.len();
        let place = |(key, descends): (Sql, bool)| {
            let at = items.iter().position(|(_, item)| item.text == key.text).unwrap_or(items.len());
            items.extend((at == items.len()).then(|| ("sort_key".to_owned(), key)));
            (at, if descends { " DESC" } else { "" })
        };
        let order: Vec<(usize, &str)> = order.into_iter().map(place).collect();
        let selected = self.project("selected", rows, items);
        if order.is_empty() {
            return selected;
        }
        let references = selected.references();
        let keys = Vec::from_iter(order.iter().map(|(at, direction)| format!("{}{direction}", references[*at])));
        let ordered = self.derive("ordered", "ORDER", &selected, &format!("BY {}", keys.join(", ")));
        self.project("trimmed", &ordered, ordered.items()[..count].to_vec())
    }
}
