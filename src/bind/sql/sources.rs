//! One source in FROM: a table, an alias, a subquery or VALUES, and its TABLESAMPLE.

use anyhow::{Context, Result, bail, ensure};

use super::Binder;
use super::casts::unified;
use super::functions::new_struct;
use super::operators::equal;
use super::query::rename;
use super::relation::{Column, Relation};
use super::scope::Scope;
use super::typed::{self, Typed};
use crate::bind::tables::Bucketing;
use crate::expr::{Expr, Item, Shape};
use crate::logical::Operator;
use crate::syntax::sql::ast::{self, Comparison, Sample, Source, SourceKind, Values};
use crate::syntax::{Diagnostic, Located, Mistakes};
use crate::types::Value;
use crate::types::hive_type::HiveType;

impl Binder<'_> {
    pub(super) fn source(&mut self, source: &Source) -> Result<Relation> {
        let own_name = if let SourceKind::Named(name) = &source.kind { name.table.as_str() } else { "" };
        let name = source.alias.as_ref().map_or(own_name, |alias| &alias.text);

        let mut bucketing = Bucketing::default();
        let mut relation = match &source.kind {
            SourceKind::Named(written) if let Some(defined) = self.named_query(written) => defined,
            SourceKind::Named(written) if let Some(relation) = self.script_relation(written)? => relation,
            SourceKind::Named(written) => {
                let table = self.catalog.table(written).map_err(|error| self.with_alias_suggestion(error, written))?;
                bucketing = Bucketing::of(&table);
                self.span = source.span;
                self.scan(table, name).at(source.span)?
            }
            SourceKind::Query(query) => self.query(query)?,
            SourceKind::Values(values) => self.values(values)?,
        };

        for column in &mut relation.columns {
            column.table = name.to_owned();
        }
        rename(&mut relation.columns, source.columns.as_ref())?;

        let Some((sample, span)) = &source.sample else { return Ok(relation) };
        self.span = *span;
        self.sample(relation, sample, &bucketing).at(*span)
    }

    /// The query of a WITH that has this name. Each use of it has columns of its own, so that it can be joined to itself.
    fn named_query(&mut self, written: &ast::TableName) -> Option<Relation> {
        let is_it = |name: &String| written.database.is_none() && *name == written.table;
        let (_, defined) = self.named_queries.iter().rfind(|(name, _)| is_it(name))?.clone();

        let columns = defined.columns.into_iter().map(|column| self.new_column(&column.name, column.ty)).collect();
        Some(Relation::new(defined.rows.node, columns))
    }

    fn sample(&mut self, input: Relation, sample: &Sample, bucketing: &Bucketing) -> Result<Relation> {
        let is_drawn = match sample {
            Sample::Rows(count) => return Ok(Relation { rows: self.limit(input.rows, (*count).into()), ..input }),
            Sample::Percent(percent) => {
                let share = Expr::constant(Value::Double(percent / 100.0));
                Expr::compare(typed::call("RANDOM", [])?, Comparison::Less, share)
            }
            Sample::Bucket { number, count, keys } => {
                let bucket = self.bucket(*count, keys, bucketing, Scope::of(&input.columns))?;
                equal(bucket, Typed::int(*number as i32 - 1))?.expr
            }
        };
        Ok(Relation { rows: self.filter(input.rows, vec![is_drawn]), ..input })
    }

    /// Which of `count` buckets a row is in, by the keys after ON, or else by the table's own.
    fn bucket(&mut self, count: u32, written: &[ast::Expr], bucketing: &Bucketing, scope: Scope) -> Result<Typed> {
        let mut keys = self.expressions(written, scope)?;
        if keys.is_empty() {
            for name in &bucketing.columns {
                keys.extend(scope.find(None, name)?.map(Column::value));
            }
        }
        ensure!(!keys.is_empty(), "the table has no buckets, so say what to hash: ON column, or ON rand()");

        let bucket = bucketing.bucket(count, keys.into_iter().map(|key| (key.expr, key.ty)))?;
        Ok(Typed::new(bucket, HiveType::Int).at(self.span))
    }

    /// A value may be any expression, so the rows are a bag that is made from one row, and flattened.
    pub(super) fn values(&mut self, values: &Values) -> Result<Relation> {
        let rows = Mistakes::gather(values.rows.iter().map(|(row, _)| self.expressions(row, Scope::default())))?;
        let width = rows[0].len();
        if let Some((_, span)) = values.rows.iter().find(|(row, _)| row.len() != width) {
            bail!(Diagnostic::new(*span, format!("the first row has {width} values, and this one does not")));
        }

        let rows = with_common_types(rows).at(values.span)?;
        let numbered = rows[0].iter().zip(1..);
        let columns: Vec<Column> =
            numbered.map(|(value, number)| self.new_column(&format!("col{number}"), value.ty.clone())).collect();

        let structs: Vec<Typed> = rows.into_iter().map(new_struct).collect();
        let ty = HiveType::Array(structs[0].ty.clone().into());
        let flatten = Item { value: Typed::call("TOBAG", structs, ty)?.expr, shape: Shape::Rows(Some(width)) };

        self.span = values.span;
        let one_row = self.one_row().rows.node;
        let node = self.add("given", Operator::Foreach(vec![flatten]), vec![one_row]);
        self.name_fields(node, &columns);
        Ok(Relation::new(node, columns))
    }
}

/// The rows, with the values of each column cast to one type.
fn with_common_types(rows: Vec<Vec<Typed>>) -> Result<Vec<Vec<Typed>>> {
    let columns = transposed(rows).into_iter().zip(1..);
    let columns = columns.map(|(values, number)| unified(values).with_context(|| format!("in column {number}")));
    Ok(transposed(columns.collect::<Result<_>>()?))
}

fn transposed(rows: Vec<Vec<Typed>>) -> Vec<Vec<Typed>> {
    let mut columns = vec![Vec::new(); rows[0].len()];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    columns
}
