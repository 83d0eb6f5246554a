//! From the parse tree to queries.

use anyhow::{Result, ensure};

use super::ast::{
    From, FromStep, Insert, Item, Job, JobBody, Join, JoinKind, LateralView, Limit, NamedQuery, Query, Sample, Select,
    SetOperation, SetOperator, SortKey, Source, SourceKind, Term, Transform, Values,
};
use super::expressions::{call, expression, expression_in, expressions};
use super::grouping::{GroupBy, group_by};
use super::parser::Rule;
use super::statements::insert_target;
use super::tree::Node;
use super::windows::named_windows;
use crate::syntax::Mistakes;
use crate::types::hive_type::HiveType;

pub(super) fn job(node: &Node) -> Result<Job> {
    let with = with(node)?;
    let body = match node.optional(Rule::query, query)? {
        Some(query) => JobBody::Query(query),
        None => JobBody::Inserts(node.optional(Rule::from, from)?, node.each(Rule::insert, insert)?),
    };
    Ok(Job { with, body })
}

fn insert(node: &Node) -> Result<Insert> {
    Ok(Insert { target: insert_target(node), query: query(&node.one(Rule::query))? })
}

/// The queries of the WITH among the node's children, if there is one.
fn with(node: &Node) -> Result<Vec<NamedQuery>> {
    let Some(with) = node.find(Rule::with) else { return Ok(Vec::new()) };

    with.each(Rule::named_query, |named| {
        let query = query(&named.one(Rule::query))?;
        Ok(NamedQuery { name: named.first().name(), columns: named.optional_name_list(), query })
    })
}

pub(super) fn query(node: &Node) -> Result<Query> {
    let is_order = |clause: &Node| matches!(clause.rule(), Rule::order_by | Rule::distribute_by | Rule::sort_by);
    let sort_keys = node.children().filter(is_order).flat_map(|clause| clause.all(Rule::sort_key));

    Ok(Query {
        with: with(node)?,
        first: term(node)?,
        set_operations: node.each(Rule::set_operation, set_operation)?,
        order: Mistakes::gather(sort_keys.map(|key| sort_key(&key)))?,
        limit: node.optional(Rule::limit, limit)?,
        span: node.span(),
    })
}

fn set_operation(node: &Node) -> Result<SetOperation> {
    let operator = match node.first().rule() {
        Rule::INTERSECT => SetOperator::Intersect,
        Rule::EXCEPT => SetOperator::Except,
        _ => SetOperator::Union,
    };
    Ok(SetOperation { operator, keeps_repeats: node.has(Rule::ALL), term: term(node)?, span: node.span() })
}

/// The term among the node's children.
fn term(node: &Node) -> Result<Term> {
    if let Some(select) = node.optional(Rule::select, select)? {
        return Ok(Term::Select(select.into()));
    }
    if let Some(values) = node.optional(Rule::values, values)? {
        return Ok(Term::Values(values));
    }
    Ok(Term::Query(query(&node.one(Rule::query))?.into()))
}

pub(super) fn sort_key(node: &Node) -> Result<SortKey> {
    let is_descending = node.has(Rule::DESC);
    let is_null_greatest = node.has(Rule::NULLS).then(|| node.has(Rule::FIRST) == is_descending);
    Ok(SortKey { value: expression_in(node)?, is_descending, is_null_greatest })
}

fn limit(node: &Node) -> Result<Limit> {
    let mut counts = node.each(Rule::count, Node::count)?;
    if node.has(Rule::OFFSET) {
        counts.reverse();
    }

    let count = counts.pop().expect("the grammar requires a count");
    Ok(Limit { offset: counts.pop(), count })
}

fn values(node: &Node) -> Result<Values> {
    Ok(Values { rows: node.each(Rule::row, |row| Ok((expressions(row)?, row.span())))?, span: node.span() })
}

fn select(node: &Node) -> Result<Select> {
    ensure!(node.all(Rule::from).count() < 2, node.error("a SELECT can have only one FROM"));
    let holder_of_items = node.find(Rule::transform).unwrap_or_else(|| node.clone());
    let GroupBy { keys, sets } = node.optional(Rule::group_by, group_by)?.unwrap_or_default();

    Ok(Select {
        is_distinct: node.has(Rule::DISTINCT),
        items: holder_of_items.each(Rule::item, item)?,
        transform: node.optional(Rule::transform, transform)?,
        from: node.optional(Rule::from, from)?,
        views: node.each(Rule::lateral_view, lateral_view)?,
        condition: node.optional(Rule::where_clause, expression_in)?,
        group_by: keys,
        grouping_sets: sets,
        having: node.optional(Rule::having, expression_in)?,
        windows: named_windows(node)?,
        qualify: node.optional(Rule::qualify, expression_in)?,
        span: node.span(),
    })
}

fn item(node: &Node) -> Result<Item> {
    if let Some(star) = node.find(Rule::star) {
        return Ok(Item::Star(star.optional_name(), star.span()));
    }

    let alias = node.find(Rule::word).or_else(|| node.find(Rule::name)).map(|alias| alias.name());
    Ok(Item::Value { value: expression_in(node)?, alias, columns: node.optional_name_list() })
}

fn transform(node: &Node) -> Result<Transform> {
    let output = |output: &Node| {
        let ty = output.optional(Rule::data_type, Node::data_type)?;
        Ok((output.first().name().text, ty.unwrap_or(HiveType::String)))
    };
    Ok(Transform { command: node.quoted(), outputs: node.each(Rule::output, output)?, span: node.span() })
}

fn from(node: &Node) -> Result<From> {
    let step = |step: Node| match step.rule() {
        Rule::join => Some(join(&step).map(|join| FromStep::Join(join.into()))),
        Rule::lateral_view => Some(lateral_view(&step).map(FromStep::View)),
        _ => None,
    };
    Ok(From { first: source(&node.one(Rule::source))?, steps: Mistakes::gather(node.children().filter_map(step))? })
}

fn source(node: &Node) -> Result<Source> {
    let kind = match node.first().rule() {
        Rule::table_name => SourceKind::Named(node.table_name()),
        Rule::values => SourceKind::Values(values(&node.first())?),
        _ => SourceKind::Query(query(&node.one(Rule::query))?.into()),
    };

    let alias = node.find(Rule::alias);
    Ok(Source {
        kind,
        alias: alias.as_ref().and_then(Node::optional_name),
        columns: alias.as_ref().and_then(Node::optional_name_list),
        sample: node.optional(Rule::sample, |own| Ok((sample(own)?, own.span())))?,
        span: node.span(),
    })
}

fn sample(node: &Node) -> Result<Sample> {
    if let [number, count] = node.each(Rule::count, Node::count)?[..] {
        ensure!((1..=count).contains(&number), node.error(format!("buckets are numbered from 1 to {count}")));
        return Ok(Sample::Bucket { number, count, keys: expressions(node)? });
    }

    let size = node.one(Rule::number);
    if node.has(Rule::ROWS) {
        return Ok(Sample::Rows(size.count()?));
    }

    let percent = size.as_str().parse().ok().filter(|percent| *percent <= 100.0);
    Ok(Sample::Percent(percent.ok_or_else(|| node.error("a sample is at most 100 PERCENT"))?))
}

fn join(node: &Node) -> Result<Join> {
    // LEFT may also stand before SEMI and ANTI.
    const KINDS: [(Rule, JoinKind); 5] = [
        (Rule::SEMI, JoinKind::Semi),
        (Rule::ANTI, JoinKind::Anti),
        (Rule::LEFT, JoinKind::Left),
        (Rule::RIGHT, JoinKind::Right),
        (Rule::FULL, JoinKind::Full),
    ];

    Ok(Join {
        kind: KINDS.into_iter().find(|(word, _)| node.has(*word)).map_or(JoinKind::Inner, |(_, kind)| kind),
        source: source(&node.one(Rule::source))?,
        on: node.optional(Rule::expression, expression)?,
        using: node.optional_name_list().map_or(Vec::new(), |list| list.names),
        span: node.span(),
    })
}

fn lateral_view(node: &Node) -> Result<LateralView> {
    Ok(LateralView {
        is_outer: node.has(Rule::OUTER),
        call: call(&node.one(Rule::call))?,
        name: node.one(Rule::name).name(),
        columns: node.find(Rule::view_columns).map(|list| list.name_list()),
    })
}
