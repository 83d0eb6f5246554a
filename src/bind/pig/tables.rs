//! HCatLoader and HCatStorer, which name a Hive table in place of a path.

use anyhow::{Context, Result, bail, ensure};

use super::scope::Scope;
use super::typing::cast_to;
use super::{Named, Planner, Relation};
use crate::bind::tables::{self, NewRows};
use crate::catalog::{Access, DEFAULT_DATABASE, PartitionSpec, Table, TableName, TableWrite, Warehouse, WriteMode};
use crate::expr::Expr;
use crate::logical::NodeId;
use crate::syntax::pig::ast::{FunctionSpec, Quoted};
use crate::syntax::pig::{identifier_for, parse_schema};
use crate::syntax::{Diagnostic, Located, Span};
use crate::types::hive_type::HiveType;
use crate::types::{Field, Type};

const PACKAGES: [&str; 3] = ["", "org.apache.hive.hcatalog.pig.", "org.apache.hcatalog.pig."];

pub(super) fn is_hcatalog(spec: &FunctionSpec, class: &str) -> bool {
    spec.name.strip_suffix(class).is_some_and(|package| PACKAGES.contains(&package))
}

impl Planner<'_> {
    pub(super) fn table(&mut self, written: &Quoted) -> Result<Table> {
        let name = TableName::parse(written.text.trim(), DEFAULT_DATABASE).at(written.span)?;

        self.consulted.get_mut().has_read_catalog = true;
        let table = Warehouse::open(self.places, Access::Read).and_then(|warehouse| match &self.assumptions {
            Some(assumptions) => assumptions.drafts.table(&name, &warehouse),
            None => warehouse.table(&name),
        });
        table.inspect_err(|_| self.aliases.has_failed_load = true).at(written.span)
    }

    /// `HCatStorer('partition values', 'schema', 'options')`, which is written at `span`.
    pub(super) fn table_store(
        &mut self,
        mut input: Relation,
        written: &Quoted,
        storer: &FunctionSpec,
        overwrites: bool,
        span: Span,
    ) -> Result<NodeId> {
        let argument = |at: usize| storer.arguments.get(at).map_or("", String::as_str);
        let table = self.table(written)?;
        let partition = table.partition_spec(&partition_values(argument(0))?)?;
        ensure!(argument(2).trim().is_empty(), "the only option of HCatStorer is '-overwrite'");

        if input.schema.is_none() {
            input = self.with_schema(&input, argument(1), span)?;
        }
        let values = Destination { table: &table, columns: table.typed_columns()?, partition: &partition, span }
            .values(&input)?;

        let mode = if overwrites { WriteMode::Overwrite } else { WriteMode::Append };
        let write = TableWrite::new(table, partition, mode, self.places)?;
        let rows = NewRows { node: input.node, layout: input.layout, values };
        tables::store(self.plan, rows, write, self.places, written.span)
    }

    /// Gives a relation that has no schema the one in HCatStorer's second argument.
    fn with_schema(&mut self, input: &Relation, schema: &str, span: Span) -> Result<Relation> {
        ensure!(
            !schema.is_empty(),
            "HCatStorer finds columns by name, and this relation has no schema; name its fields with AS"
        );

        let typed = |(at, field): (usize, &Field)| Named {
            name: field.name.clone(),
            ..cast_to(Scope::of(input).value(at, span), &field.ty)
        };
        Ok(self.project(input, parse_schema(schema)?.iter().enumerate().map(typed).collect(), span))
    }
}

/// The table that HCatStorer writes to.
struct Destination<'a> {
    table: &'a Table,
    /// The partition columns come last.
    columns: Vec<(String, HiveType)>,
    partition: &'a PartitionSpec,
    span: Span,
}

impl Destination<'_> {
    /// For each column, the field of its name, if there is one.
    fn values(&self, input: &Relation) -> Result<Vec<Option<Expr>>> {
        let mut values = vec![None; self.columns.len()];

        for (index, field) in input.schema.iter().flat_map(|schema| schema.iter()).enumerate() {
            let Some(name) = field.name.as_deref().and_then(|name| name.rsplit("::").next()) else {
                let error = self.error(format!("HCatStorer finds columns by name, and field ${index} has none"));
                bail!(error.help("name it with AS"));
            };

            let column = self.column_named(name)?;
            self.check_type(column, &field.ty)?;
            ensure!(values[column].is_none(), self.error(format!("two fields are named `{name}`")));
            values[column] = Some(Expr::field(index, field.ty.clone()).at(self.span));
        }

        for (column, (name, _)) in self.columns.iter().enumerate() {
            if self.partition_value(column) == Some(&None) && values[column].is_none() {
                let error = self.error(format!("the partition column `{name}` has no value"));
                bail!(error.help(format!("add a field named `{name}`, or write HCatStorer('{name}=…')")));
            }
        }
        Ok(values)
    }

    /// For a partition column, the value that HCatStorer's argument gives it, if any.
    fn partition_value(&self, column: usize) -> Option<&Option<String>> {
        Some(&self.partition.0[column.checked_sub(self.table.files.columns.len())?])
    }

    /// A column whose name Pig Latin does not allow also goes by the nearest that it does.
    fn column_named(&self, name: &str) -> Result<usize> {
        let names = || self.columns.iter().map(|(own, _)| own.as_str());
        let found = names().position(|own| own.eq_ignore_ascii_case(name));
        let found = found.or_else(|| names().position(|own| identifier_for(own).eq_ignore_ascii_case(name)));

        let missing = || self.error(format!("the table has no column for the field `{name}`")).suggest(name, names());
        Ok(found.ok_or_else(missing)?)
    }

    fn check_type(&self, column: usize, given: &Type) -> Result<()> {
        let (name, ty) = &self.columns[column];
        let held = ty.to_pig();

        let only_names_a_folder = match self.partition_value(column) {
            Some(Some(_)) => true,
            Some(None) => held == Type::Chararray && !given.is_complex(),
            None => false,
        };
        if only_names_a_folder || fits(given, &held) {
            return Ok(());
        }

        let error = self.error(format!("the column `{name}` is {ty}, and its field is {given}"));
        if held == Type::DateTime {
            bail!(error.help("make a datetime with ToDate"));
        }
        bail!(error.help(format!("cast the field to {held}")))
    }

    fn error(&self, message: String) -> Diagnostic {
        let columns = Expr::list(self.columns.iter().map(|(name, ty)| format!("{name} {ty}")), ", ");
        Diagnostic::new(self.span, message).note(format!("`{}` has {columns}", self.table.name))
    }
}

/// Whether every value of a Pig type has a place in a column. Numbers may widen.
fn fits(given: &Type, wanted: &Type) -> bool {
    match given {
        Type::Null | Type::Bytearray => true,
        Type::Float | Type::Double => *wanted == Type::Double || given == wanted,
        _ if given.is_numeric() => given.numeric_rank() <= wanted.numeric_rank(),
        _ if !given.same_kind(wanted) => false,
        Type::Map(_) => fits(&given.map_values(), &wanted.map_values()),
        _ => {
            let (Some(given), Some(wanted)) = (given.inner_schema(), wanted.inner_schema()) else { return true };
            given.len() == wanted.len() && given.iter().zip(wanted.iter()).all(|(a, b)| fits(&a.ty, &b.ty))
        }
    }
}

/// A letter of HCatStorer's first argument.
#[derive(Clone, Copy)]
struct Letter {
    letter: char,
    /// It follows a backslash, and so is part of a value whatever it is.
    is_escaped: bool,
}

/// Reads `year=1987, city=Oslo`. Only a backslash makes a comma part of a value; quotes are dropped.
///
/// Each key has a value. It is optional since `Table::partition_spec` also takes HiveQL's dynamic partitions.
fn partition_values(text: &str) -> Result<Vec<(String, Option<String>)>> {
    let mut letters = Vec::new();
    let mut rest = text.chars();
    while let Some(letter) = rest.next() {
        let is_escaped = letter == '\\';
        let letter = if is_escaped { rest.next().unwrap_or(letter) } else { letter };
        letters.push(Letter { letter, is_escaped });
    }

    let mut values = Vec::new();
    for pair in letters.split(|own| own.letter == ',' && !own.is_escaped) {
        if trimmed(pair).is_empty() {
            continue;
        }

        let sign = pair.iter().position(|own| own.letter == '=' && !own.is_escaped);
        let sign = sign.context("a partition is written as 'year=1987,city=Oslo'")?;
        values.push((trimmed(&pair[..sign]), Some(trimmed(&pair[sign + 1..]))));
    }
    Ok(values)
}

/// The text without the spaces and quotes around it.
fn trimmed(letters: &[Letter]) -> String {
    let is_kept = |own: &Letter| own.is_escaped || !" '\"".contains(own.letter);
    let start = letters.iter().position(is_kept).unwrap_or(0);
    let end = letters.iter().rposition(is_kept).map_or(0, |last| last + 1);

    letters[start..end].iter().map(|own| own.letter).collect()
}
