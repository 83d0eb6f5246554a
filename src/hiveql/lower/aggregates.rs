//! GROUP BY and the aggregates: a FOREACH of what they read, a GROUP, and a FOREACH of the keys and totals.

use anyhow::{Result, bail, ensure};

use super::calls::is_among;
use super::casts::{cast, decimal, digits, is_integer};
use super::expressions::Scope;
use super::operators::{number, quotient};
use super::relation::{Column, Relation, listed};
use super::signatures::filled_in;
use super::sql::{Level, Sql};
use super::{Lowering, Names};
use crate::hiveql::parser::{Node, Rule};
use crate::types::hive_type::HiveType::{self, Array, BigInt, Boolean, Decimal, Double, Int, Struct, Void};

pub const NAMES: &str = "count sum avg mean min max variance var_pop var_samp stddev std stddev_pop stddev_samp \
    collect_list collect_set percentile";

pub fn calls_aggregate(node: &Node) -> bool {
    node.holds(&|part| part.rule() == Rule::call && is_among(&part.first().name(), NAMES))
}

/// The keys and then the totals are numbered as columns after those of the input.
pub struct Grouping {
    input: Relation,
    /// Each key as expressions hold it, in which other keys may stand.
    keys: Vec<Sql>,
    /// The keys, and then the aggregates' arguments.
    read: Vec<(String, Sql)>,
    /// Each total's name and Pig Latin, in which a column is that of `read`.
    totals: Vec<(String, Sql)>,
    /// The operators of the FOREACH's block.
    nested: Vec<(String, Sql)>,
}

impl Grouping {
    pub fn new(input: Relation) -> Grouping {
        Grouping { input, keys: Vec::new(), read: Vec::new(), totals: Vec::new(), nested: Vec::new() }
    }

    /// `as_held` was lowered with the keys so far, and `value` without them.
    pub fn add_key(&mut self, as_held: Sql, value: Sql) {
        if as_held.as_column() < Some(self.input.columns.len()) {
            self.read.push((self.name_for(&value, "key"), value));
            self.keys.push(as_held);
        }
    }

    pub fn key_for(&self, value: &Sql) -> Option<Sql> {
        let at = self.keys.iter().position(|key| key.text == value.text && key.columns().next().is_some())?;
        Some(Sql::column(self.input.columns.len() + at, value.ty.clone()))
    }

    fn name_for(&self, value: &Sql, otherwise: &str) -> String {
        value.as_column().map_or(otherwise, |at| &self.input.columns[at].name).to_owned()
    }

    /// The bag of the values, as a column of `read`.
    fn bag(&mut self, value: Sql) -> Sql {
        let at = self.read.iter().position(|(_, known)| known.text == value.text).unwrap_or(self.read.len());
        if at == self.read.len() {
            self.read.push((self.name_for(&value, "value"), value.clone()));
        }
        Sql::column(at, value.ty)
    }

    fn nested(&mut self, name: &str, template: &str, bag: Sql) -> Sql {
        let operator = filled_in(template, std::slice::from_ref(&bag), bag.ty.clone());
        let at = self.nested.iter().position(|(_, known)| known.text == operator.text).unwrap_or(self.nested.len());
        if at == self.nested.len() {
            self.nested.push((format!("{name}_{}", at + 1), operator));
        }
        Sql::atom(&self.nested[at].0, bag.ty)
    }

    fn total(&mut self, name: &str, total: Sql) -> Sql {
        let at = self.totals.iter().position(|(_, known)| known.text == total.text).unwrap_or(self.totals.len());
        let column = Sql::column(self.input.columns.len() + self.keys.len() + at, total.ty.clone());
        self.totals.extend((at == self.totals.len()).then(|| (name.to_owned(), total)));
        column
    }

    /// The value, over the relation that `Lowering::group` makes.
    pub fn finished(&self, value: &Sql, place: &Node) -> Result<Sql> {
        let width = self.input.columns.len();
        if let Some(Column { name, .. }) = value.columns().find_map(|at| self.input.columns.get(at)) {
            let error = place.error(format!("`{name}` is not in GROUP BY, so a group has many values of it"));
            bail!(error.help(format!("group by it too, or aggregate it, as in max({name})")));
        }
        Ok(value.renumbered(|at| at - width))
    }
}

/// Stands for the whole bag among the columns of `read`.
const WHOLE_BAG: usize = usize::MAX;

impl Lowering<'_> {
    pub fn aggregate(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let name = node.first().name();
        let Some(grouping) = scope.grouping else {
            let error = node.error(format!("{name} is an aggregate, and cannot be used here"));
            bail!(error.help("aggregates go in SELECT, HAVING and ORDER BY, and not within one another"));
        };
        let mut arguments = self.expressions(node, Scope::of(scope.columns))?;
        let (grouping, is_distinct) = (&mut *grouping.borrow_mut(), node.has(Rule::DISTINCT) || name == "collect_set");
        let is_of_rows =
            node.has(Rule::asterisk) || matches!(&arguments[..], [only] if only.literal.is_some() && !is_distinct);
        if name == "count" && is_of_rows {
            return Ok(grouping.total("count", Sql::call("COUNT_STAR", [&Sql::column(WHOLE_BAG, Void)], BigInt)));
        }
        let share = arguments.pop_if(|_| name == "percentile").map(|share| cast(share, &Double)).transpose()?;
        ensure!(share.iter().all(|share| share.literal.is_some()), "a percentile must be a constant");
        let value = match &arguments[..] {
            [_, _, ..] if name == "count" => {
                let are_present =
                    Sql::joined(arguments.iter().map(|argument| argument.is_null(true)).collect(), Level::And);
                are_present.choose(&Sql::call("TOTUPLE", &arguments, Void), &Sql::null())
            }
            [only] => argument_of(&name, only.clone())?,
            _ => bail!("{name} takes one value{}", if share.is_some() { " and a share" } else { "" }),
        };
        let (ty, mut bag) = (value.ty.clone(), grouping.bag(value));
        if name.starts_with("collect") {
            bag = grouping.nested("values", "FOREACH {0} GENERATE $0", bag);
            bag = grouping.nested("present", "FILTER {0} BY $0 IS NOT NULL", bag);
        }
        if is_distinct {
            bag = grouping.nested("distinct", "DISTINCT {0}", bag);
        }
        if name.starts_with("collect") && matches!(ty, Struct(_)) {
            bag = grouping.nested("structs", "FOREACH {0} GENERATE FLATTEN($0)", bag);
        }
        let mut total = |function: &str, ty: HiveType| {
            grouping.total(
                function.rsplit('.').next().unwrap_or_default().to_lowercase().as_str(),
                Sql::call(function, std::iter::once(&bag).chain(&share), ty),
            )
        };
        Ok(match (name.as_str(), digits(&ty).filter(|_| matches!(ty, Decimal(..)))) {
            ("count", _) => total("COUNT", BigInt),
            ("sum", Some((whole, scale))) => total("SUM", decimal((whole + 10).min(38 - scale), scale)),
            ("sum", None) => total("SUM", if is_integer(&ty) { BigInt } else { Double }),
            ("avg" | "mean", Some((whole, scale))) => quotient(
                &total("SUM", ty),
                &total("COUNT", BigInt),
                Decimal((whole + scale + 4).min(38), (scale + 4).min(38)),
            ),
            ("avg" | "mean", None) => total("AVG", Double),
            ("min" | "max", _) => cast(total(&name.to_uppercase(), ty), &arguments[0].ty)?,
            ("percentile", _) => total("hive.percentile", Double),
            ("collect_list" | "collect_set", _) => grouping.total("collected", bag.typed(Array(ty.into()))),
            _ => {
                let mut variance = total("hive.var_pop", Double);
                if name.ends_with("samp") {
                    variance = filled_in(
                        "({1} > 1 ? {0} * {1} / ({1} - 1) : null)",
                        &[variance, total("COUNT", BigInt)],
                        Double,
                    );
                }
                if name.starts_with("std") { Sql::call("SQRT", [&variance], Double) } else { variance }
            }
        })
    }

    pub fn group(&mut self, grouping: &Grouping) -> Relation {
        let Grouping { input, keys, read, totals, nested } = grouping;
        let rows = if read.is_empty() { input.clone() } else { self.generate("rows", input, read.clone()) };
        let grouped = if keys.is_empty() {
            // Without any rows there would be no group, and SQL gives one row even then.
            let one_row = self.one_row();
            self.assign("grouped", format!("COGROUP {} ALL, {} ALL", rows.alias, one_row.alias))
        } else {
            self.assign(
                "grouped",
                format!(
                    "GROUP {} BY {}",
                    rows.alias,
                    rows.keys(&Vec::from_iter((0..keys.len()).map(|at| rows.value(at))))
                ),
            )
        };
        let (references, mut fields) = (rows.references(), Names::default());
        let written = |value: &Sql| {
            value.written(|at| references.get(at).map_or(rows.alias.clone(), |field| format!("{}.{field}", rows.alias)))
        };
        let column = |(name, value): &(String, Sql)| Column::new(name, fields.fresh(name), value.ty.clone());
        let columns: Vec<Column> = read[..keys.len()].iter().chain(totals).map(column).collect();
        let key_fields = Vec::from_iter(columns[..keys.len()].iter().map(|column| column.field.as_str()));
        let mut items = match key_fields[..] {
            [] if totals.is_empty() => vec!["group".to_owned()],
            [] => Vec::new(),
            [only] => vec![format!("group AS {only}")],
            _ => vec![format!("FLATTEN(group) AS ({})", key_fields.join(", "))],
        };
        items.extend(
            totals
                .iter()
                .zip(&columns[keys.len()..])
                .map(|((_, total), column)| format!("{} AS {}", written(total), column.field)),
        );
        let block: String =
            nested.iter().map(|(name, operator)| format!("    {name} = {};\n", written(operator))).collect();
        let operator = match block.is_empty() {
            true => listed(format!("FOREACH {grouped} GENERATE"), items),
            false => format!(
                "FOREACH {grouped} {{\n{block}    {};\n}}",
                listed("GENERATE".to_owned(), items).replace("\n", "\n    ")
            ),
        };
        Relation { alias: self.assign("totals", operator), columns }
    }
}

/// The value as Pig's aggregate takes it.
fn argument_of(name: &str, value: Sql) -> Result<Sql> {
    match name {
        "count" | "collect_list" | "collect_set" => Ok(value),
        "min" | "max" if matches!(value.ty, Boolean | Void) => cast(value, &Int),
        "min" | "max" if value.ty.to_pig().is_complex() || value.ty == HiveType::Binary => {
            bail!("{name} cannot take {}", value.ty)
        }
        "min" | "max" => Ok(value),
        "sum" | "avg" | "mean" => number(value),
        _ => cast(number(value)?, &Double),
    }
}
