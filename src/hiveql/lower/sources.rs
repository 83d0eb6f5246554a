//! FROM: tables, subqueries, VALUES, TABLESAMPLE, and the joins between them.

use anyhow::{Context, Result, bail, ensure};

use super::Lowering;
use super::calls::{call, hashable};
use super::casts::unified;
use super::expressions::Scope;
use super::joins::{Matching, columns_of, conjuncts};
use super::operators::comparison;
use super::relation::{Column, Relation, listed};
use super::sql::{Sql, pig_type, quoted};
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::Located;
use crate::types::hive_type::HiveType;

/// Gives the columns the names that the node lists, if it does.
pub fn rename(rows: &mut Relation, node: &Node) -> Result<()> {
    let Some(list) = node.find(Rule::names) else { return Ok(()) };
    ensure!(
        list.names().len() == rows.columns.len(),
        list.error(format!("there are {} columns to name", rows.columns.len()))
    );
    rows.columns.iter_mut().zip(list.names()).for_each(|(column, name)| column.name = name);
    Ok(())
}

impl Lowering<'_> {
    /// `conditions` are those of WHERE. An equality among them becomes an inner join's key, and is then taken out.
    pub fn from(&mut self, node: &Node, conditions: &mut Vec<Node>) -> Result<Relation> {
        let mut rows = self.source(&node.one(Rule::source))?;
        let pads_later = node.all(Rule::join).any(|join| join.has(Rule::RIGHT) || join.has(Rule::FULL));
        for part in node.children().skip(2) {
            rows = match part.rule() {
                Rule::join if pads_later => self.join_source(rows, &part, &mut conditions.clone()),
                Rule::join => self.join_source(rows, &part, conditions),
                _ => self.lateral_view(&rows, &part),
            }
            .at(part.span())?;
        }
        Ok(rows)
    }

    fn join_source(&mut self, left: Relation, node: &Node, conditions: &mut Vec<Node>) -> Result<Relation> {
        let right = self.source(&node.one(Rule::source))?;
        let table = &right.columns[0].table;
        if !table.is_empty() && left.columns.iter().any(|column| column.table == *table) {
            bail!(
                node.one(Rule::source)
                    .error(format!("two tables here are named `{table}`"))
                    .help("give each an alias of its own")
            );
        }
        let (columns, width, mut matching) = (columns_of(&left, &right), left.columns.len(), Matching::default());
        let (scope, using) = (Scope::of(&columns), node.find(Rule::names).map_or(Vec::new(), |list| list.names()));
        for condition in node.find(Rule::expression).iter().flat_map(conjuncts) {
            self.add_condition(&mut matching, &condition, scope, width)?;
        }
        for name in &using {
            let [own, other] = [&left, &right].map(|side| {
                Scope::of(&side.columns)
                    .find(None, name)?
                    .with_context(|| format!("both sides need a column named `{name}`"))
            });
            matching.add_equality(own?, "=", other?.renumbered(|at| at + width), width)?;
        }
        self.span = node.span();
        if node.has(Rule::SEMI) || node.has(Rule::ANTI) {
            return Ok(self.semi_join([left, right], matching, node.has(Rule::ANTI)));
        }
        let keeps = [Rule::LEFT, Rule::RIGHT].map(|side| node.has(side) || node.has(Rule::FULL));
        conditions.retain(|condition| {
            // One that names a table further on fails here, and waits for that table.
            let (mut tried, is_plain) = (matching.clone(), !condition.holds(&|part| part.rule() == Rule::subquery));
            let is_key = keeps == [false; 2]
                && is_plain
                && self.add_condition(&mut tried, condition, scope, width).is_ok_and(|is_key| is_key);
            matching = if is_key { tried } else { matching.clone() };
            !is_key
        });
        let joined = self.join([left, right], matching, keeps);
        if using.is_empty() { Ok(joined) } else { self.merge_columns(&joined, &using) }
    }

    /// After USING, each of its columns comes once, and first.
    fn merge_columns(&mut self, joined: &Relation, names: &[String]) -> Result<Relation> {
        let is_merged = |column: &Column, name: &String| column.name == *name && !column.is_hidden;
        let merged = |name: &String| {
            let both =
                (0..joined.columns.len()).filter(|&at| is_merged(&joined.columns[at], name)).map(|at| joined.value(at));
            Ok((name.clone(), call("coalesce", both.collect())?))
        };
        let mut rows = self.generate(
            "merged",
            joined,
            [names.iter().map(merged).collect::<Result<_>>()?, joined.items()].concat(),
        );
        for (new, old) in rows.columns[names.len()..].iter_mut().zip(&joined.columns) {
            (new.table, new.is_hidden) =
                (old.table.clone(), old.is_hidden || names.iter().any(|name| is_merged(old, name)));
        }
        Ok(rows)
    }

    fn source(&mut self, node: &Node) -> Result<Relation> {
        let (written, alias) = (node.find(Rule::table_name), node.find(Rule::alias));
        let own_name = written.as_ref().and_then(|written| written.names().pop());
        let name = alias.as_ref().map(|alias| alias.one(Rule::name).name()).or(own_name).unwrap_or_default();
        let named_query = self
            .named_queries
            .iter()
            .rev()
            .find(|(own, _)| written.as_ref().is_some_and(|written| written.names() == [own.clone()]));
        let (mut rows, mut bucket_columns) = (named_query.map(|(_, rows)| rows.clone()), Vec::new());
        if rows.is_none() && written.is_some() {
            let table = self.scene.table(node)?;
            let columns = table
                .typed_columns()
                .at(node.span())?
                .into_iter()
                .map(|(name, ty)| Column::new(&name, name.clone(), ty));
            self.span = node.span();
            let alias = self.assign(&name, format!("LOAD {} USING HCatLoader()", quoted(&table.name.to_string())));
            (rows, bucket_columns) = (
                Some(Relation { alias, columns: columns.collect() }),
                table.files.buckets.map_or(Vec::new(), |own| own.columns),
            );
        }
        let mut rows = match (rows, node.find(Rule::query)) {
            (Some(rows), _) => rows,
            (_, Some(query)) => self.query(&query)?,
            _ => self.values(&node.one(Rule::values))?,
        };
        rows.columns.iter_mut().for_each(|column| column.table = name.clone());
        alias.iter().try_for_each(|alias| rename(&mut rows, alias))?;
        node.find(Rule::sample)
            .map_or(Ok(rows.clone()), |sample| self.sample(rows, &sample, &bucket_columns).at(sample.span()))
    }

    fn sample(&mut self, rows: Relation, node: &Node, bucket_columns: &[String]) -> Result<Relation> {
        if node.has(Rule::ROWS) {
            return Ok(self.derive("sampled", "LIMIT", &rows, &node.one(Rule::number).count()?.to_string()));
        }
        if let Some(percent) = node.find(Rule::number) {
            let percent = percent
                .as_str()
                .parse::<f64>()
                .ok()
                .filter(|percent| *percent <= 100.0)
                .context("a sample is at most 100 PERCENT")?;
            return Ok(self.derive("sampled", "SAMPLE", &rows, &format!("{:?}", percent / 100.0)));
        }
        let [bucket, count] = [0, 1].map(|at| node.all(Rule::count).nth(at).map_or(Ok(0), |count| count.count()));
        let (bucket, count, scope) = (bucket?, count?, Scope::of(&rows.columns));
        ensure!((1..=count).contains(&bucket), "buckets are numbered from 1 to {count}");
        let mut keys = self.expressions(node, scope)?;
        for name in bucket_columns.iter().filter(|_| !node.has(Rule::ON)) {
            keys.extend(scope.find(None, name)?);
        }
        ensure!(!keys.is_empty(), "the table has no buckets, so say what to hash: ON column, or ON rand()");
        let own = Sql::call("hive.bucket", &[vec![Sql::int(count)], hashable(&keys)].concat(), HiveType::Int);
        Ok(self.filter(rows, vec![comparison(own, "=", Sql::int(bucket - 1))?]))
    }

    pub fn values(&mut self, node: &Node) -> Result<Relation> {
        let rows =
            node.all(Rule::row).map(|row| self.expressions(&row, Scope::default())).collect::<Result<Vec<_>>>()?;
        if let Some((row, _)) = node.all(Rule::row).zip(&rows).find(|(_, row)| row.len() != rows[0].len()) {
            bail!(row.error(format!("the first row has {} values, and this one does not", rows[0].len())));
        }
        let column = |at: usize| {
            unified(rows.iter().map(|row| row[at].clone()).collect()).with_context(|| format!("in column {}", at + 1))
        };
        let values = (0..rows[0].len()).map(column).collect::<Result<Vec<_>>>().at(node.span())?;
        let columns = Vec::from_iter(
            values
                .iter()
                .zip(1..)
                .map(|(own, number)| Column::new(&format!("col{number}"), format!("col{number}"), own[0].ty.clone())),
        );
        let tuples =
            (0..rows.len()).map(|row| Sql::call("TOTUPLE", values.iter().map(|own| &own[row]), HiveType::Void).text);
        let fields =
            Vec::from_iter(columns.iter().map(|column| format!("{}:{}", column.field, pig_type(&column.ty.to_pig()))));
        let start = format!("FOREACH {} GENERATE FLATTEN(TOBAG(", self.one_row().alias);
        Ok(Relation {
            alias: self.assign("given", format!("{})) AS ({})", listed(start, tuples.collect()), fields.join(", "))),
            columns,
        })
    }
}
