//! Walks an expression's parse tree, and finds the columns that it names.

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};

use super::Lowering;
use super::aggregates::Grouping;
use super::casts::{cast, is_text, unified};
use super::operators::{arithmetic, comparison, membership, negated, number, precedence, subscript};
use super::relation::Column;
use super::sql::{Level, Sql};
use crate::hiveql::create::data_type;
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::{Diagnostic, Located};
use crate::types::hive_type::{HiveType, MAX_PRECISION};

/// Some functions write an argument twice, so a few nested calls could make a huge text.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_CHAIN: usize = 500;
const SCALAR_ALIAS: &str = "scalar_subquery";

/// Rewords an error that speaks of an alias which the user never wrote.
pub fn in_terms_of_sql(error: Diagnostic) -> Diagnostic {
    if !(error.message.starts_with(&format!("`{SCALAR_ALIAS}"))
        && error.message.ends_with(crate::exec::MANY_SCALAR_ROWS))
    {
        return error;
    }
    Diagnostic::new(error.span, "a subquery that stands for a value gave more than one row")
        .help("use an aggregate or LIMIT 1 in it, or compare with IN")
}

#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub columns: &'a [Column],
    /// The columns from here on are a subquery's own, which hide those of the query around it.
    pub inner_start: usize,
    /// Present where aggregates may be called.
    pub grouping: Option<&'a RefCell<Grouping>>,
    /// The items of the SELECT, for HAVING and ORDER BY.
    pub items: &'a [(String, Sql)],
}

impl<'a> Scope<'a> {
    pub fn of(columns: &'a [Column]) -> Scope<'a> {
        Scope { columns, ..Scope::default() }
    }

    /// After GROUP BY, an expression that is a key stands for that key.
    pub fn grouped(&self, value: Sql) -> Sql {
        self.grouping.and_then(|grouping| grouping.borrow().key_for(&value)).unwrap_or(value)
    }

    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<Sql>> {
        let is_it =
            |column: &Column| column.name == name && table.map_or(!column.is_hidden, |table| column.table == table);
        let mut places: Vec<usize> = (0..self.columns.len()).filter(|&at| is_it(&self.columns[at])).collect();
        if places.last() >= Some(&self.inner_start) {
            places.retain(|&at| at >= self.inner_start);
        }
        let choices =
            || Vec::from_iter(places.iter().map(|&at| format!("{}.{name}", self.columns[at].table))).join(" or ");
        ensure!(places.len() < 2, "`{name}` could be more than one column: {}", choices());
        Ok(places.first().map(|&at| self.grouped(Sql::column(at, self.columns[at].ty.clone()))))
    }

    fn column(&self, table: Option<&str>, node: &Node) -> Result<Sql> {
        let (name, found) = (node.name(), self.find(table, &node.name()).at(node.span())?);
        let is_ungrouped = |value: &Sql| self.grouping.is_some() && value.as_column() < Some(self.columns.len());
        let item = self.items.iter().find(|(own, _)| table.is_none() && *own == name).map(|(_, value)| value.clone());
        if let Some(value) = found.clone().filter(|value| !is_ungrouped(value)).or(item).or(found) {
            return Ok(value);
        }
        let visible =
            || self.columns.iter().filter(|column| table.map_or(!column.is_hidden, |table| column.table == table));
        let names = Vec::from_iter(visible().map(|column| column.name.as_str()));
        let error = node.error(format!("there is no column named `{name}`"));
        bail!(if names.is_empty() {
            error
        } else {
            error.note(format!("the columns are {}", names.join(", "))).suggest(&name, names)
        })
    }
}

fn number_literal(written: &str) -> Result<Sql> {
    let written = written.to_lowercase();
    let (plain, suffix) = written.split_at(written.trim_end_matches(char::is_alphabetic).len());
    if suffix == "d" || plain.contains('e') && suffix != "bd" {
        let number = plain.parse::<f64>().ok().filter(|number| number.is_finite());
        return number
            .map(|number| Sql::number(&format!("{number:?}"), HiveType::Double))
            .ok_or_else(|| anyhow::anyhow!("this is too large for a double"));
    }
    let whole = plain.parse::<i64>().ok().filter(|_| suffix != "bd");
    let (fits_int, value) = (
        whole.is_some_and(|whole| i32::try_from(whole).is_ok()),
        crate::types::number::parse_big_decimal(plain.as_bytes()),
    );
    let ty = match (suffix, &value) {
        ("", _) if fits_int => HiveType::Int,
        ("" | "l", _) if whole.is_some() => HiveType::BigInt,
        ("s", _) if plain.parse::<i16>().is_ok() => HiveType::SmallInt,
        ("y", _) if plain.parse::<i8>().is_ok() => HiveType::TinyInt,
        ("" | "bd", Some(value))
            if (0..=MAX_PRECISION.into()).contains(&value.fractional_digit_count())
                && value.digits() <= MAX_PRECISION.into() =>
        {
            let scale = value.fractional_digit_count() as u32;
            HiveType::Decimal((value.digits() as u32).max(scale), scale)
        }
        _ => bail!("this number does not fit its type"),
    };
    Ok(Sql::number(&value.map_or(plain.to_owned(), |value| value.to_plain_string()), ty))
}

impl Lowering<'_> {
    pub fn condition(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let value = self.expression(node, scope)?;
        if !matches!(value.ty, HiveType::Boolean | HiveType::Void) {
            bail!(
                node.error(format!("a condition must be true or false, and this is {}", value.ty))
                    .help("compare it with something")
            );
        }
        cast(value, &HiveType::Boolean)
    }

    pub fn expressions(&mut self, node: &Node, scope: Scope) -> Result<Vec<Sql>> {
        node.all(Rule::expression).map(|own| self.expression(&own, scope)).collect()
    }

    pub fn expression(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let node = node.core();
        let value = self.compute(&node, scope).at(node.span())?;
        ensure!(
            value.text.len() <= MAX_TEXT_BYTES,
            node.error("this expression comes to more than the limit of 1 MB of Pig Latin")
        );
        Ok(scope.grouped(value))
    }

    fn compute(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let is_chain = matches!(node.rule(), Rule::negation | Rule::predicate | Rule::arithmetic | Rule::signed);
        ensure!(
            !is_chain || node.children().count() < 2 * MAX_CHAIN,
            "at most {MAX_CHAIN} operators may follow one another"
        );
        Ok(match node.rule() {
            Rule::expression | Rule::conjunction => {
                let terms =
                    node.children().step_by(2).map(|term| self.condition(&term, scope)).collect::<Result<_>>()?;
                Sql::joined(terms, if node.rule() == Rule::expression { Level::Or } else { Level::And })
            }
            Rule::negation => {
                let condition = self.condition(&node.one(Rule::predicate), scope)?;
                if node.all(Rule::NOT).count() % 2 == 1 { condition.not() } else { condition }
            }
            Rule::predicate => {
                let first = self.expression(&node.first(), scope)?;
                node.children()
                    .skip(1)
                    .try_fold(first, |value, test| self.test(value, &test, scope).map(|value| scope.grouped(value)))?
            }
            Rule::arithmetic => self.operations(&mut node.children().peekable(), 0, scope)?,
            Rule::signed => self.signed(node, scope)?,
            Rule::number => number_literal(node.as_str())?,
            Rule::text => Sql::string(&node.children().map(|part| part.string()).collect::<String>()),
            Rule::NULL => Sql::null(),
            Rule::TRUE | Rule::FALSE => Sql { literal: Some(node.name()), ..Sql::atom(node.name(), HiveType::Boolean) },
            Rule::typed_text => cast(Sql::string(&node.string()), &HiveType::parse(node.first().as_str())?)?,
            Rule::case => self.case(node, scope)?,
            Rule::cast => {
                cast(self.expression(&node.one(Rule::expression), scope)?, &data_type(&node.one(Rule::data_type))?)?
            }
            Rule::extract => super::calls::call(&node.one(Rule::word).name(), self.expressions(node, scope)?)?,
            Rule::call => self.call(node, scope)?,
            Rule::subquery => {
                let rows = self.query(&node.one(Rule::query))?;
                ensure!(rows.columns.len() == 1, "a subquery that stands for a value must have one column");
                let field = rows.references().remove(0);
                Sql::atom(
                    format!("{}.{field}", self.derive(SCALAR_ALIAS, "FOREACH", &rows, "GENERATE *").alias),
                    rows.columns[0].ty.clone(),
                )
            }
            Rule::exists => bail!("EXISTS can only be one of the conditions that AND joins in a WHERE"),
            _ if ["current_date", "current_timestamp"].contains(&node.name().as_str()) => {
                super::calls::call(&node.name(), Vec::new())?
            }
            _ => scope.column(None, node)?,
        })
    }

    fn test(&mut self, value: Sql, test: &Node, scope: Scope) -> Result<Sql> {
        let operands = test.all(Rule::arithmetic).map(|own| self.expression(&own, scope));
        let mut operands = operands.collect::<Result<Vec<Sql>>>()?;
        let result = match test.rule() {
            Rule::comparison => comparison(value, test.first().as_str(), operands.remove(0))?,
            Rule::is_test if test.has(Rule::NULL) => return Ok(value.is_null(test.has(Rule::NOT))),
            Rule::is_test if test.has(Rule::TRUE) => cast(value, &HiveType::Boolean)?.is_true(),
            Rule::is_test => cast(value, &HiveType::Boolean)?.not().is_true(),
            Rule::in_test if test.has(Rule::subquery) => {
                bail!("IN with a subquery can only be one of the conditions that AND joins in a WHERE")
            }
            Rule::in_test => membership(value, self.expressions(test, scope)?)?,
            Rule::like_test => {
                let texts = [cast(value, &HiveType::String)?, cast(operands.remove(0), &HiveType::String)?];
                Sql::call(if test.has(Rule::LIKE) { "hive.like" } else { "hive.rlike" }, &texts, HiveType::Boolean)
            }
            _ => {
                let bounds =
                    [">=", "<="].into_iter().zip(operands).map(|(sign, bound)| comparison(value.clone(), sign, bound));
                Sql::joined(bounds.collect::<Result<_>>()?, Level::And)
            }
        };
        Ok(if test.has(Rule::NOT) { result.not() } else { result })
    }

    /// Takes operands and the operators between them, while those are at least this tight.
    fn operations<'n>(
        &mut self,
        parts: &mut std::iter::Peekable<impl Iterator<Item = Node<'n>>>,
        tightness: usize,
        scope: Scope,
    ) -> Result<Sql> {
        let mut left = self.expression(&parts.next().expect("an operand follows each operator"), scope)?;
        while let Some(operator) = parts.next_if(|operator| precedence(&operator.name()) >= tightness) {
            let right = self.operations(parts, precedence(&operator.name()) + 1, scope)?;
            left = scope.grouped(arithmetic(left, &operator.name(), right).at(operator.span())?);
            ensure!(
                left.text.len() <= MAX_TEXT_BYTES,
                "this expression comes to more than the limit of 1 MB of Pig Latin"
            );
        }
        Ok(left)
    }

    fn signed(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let (mut signs, mut parts): (Vec<Node>, Vec<Node>) =
            node.children().partition(|part| part.rule() == Rule::sign);
        let first = parts.remove(0);
        let is_table = first.rule() == Rule::name && scope.columns.iter().any(|column| column.table == first.name());
        let is_struct =
            scope.columns.iter().any(|column| column.name == first.name() && column.ty.to_pig().is_complex());
        let mut value =
            match parts.first().filter(|next| next.rule() == Rule::member).map(|member| member.one(Rule::word)) {
                Some(name) if is_table && (!is_struct || scope.find(Some(&first.name()), &name.name())?.is_some()) => {
                    parts.remove(0);
                    scope.column(Some(&first.name()), &name)?
                }
                Some(_)
                    if first.rule() == Rule::name
                        && !is_struct
                        && scope.items.iter().all(|item| item.0 != first.name()) =>
                {
                    let tables = scope.columns.iter().map(|column| column.table.as_str());
                    bail!(
                        first
                            .error(format!("there is no table or struct named `{}` here", first.name()))
                            .suggest(&first.name(), tables)
                    );
                }
                // The lowest int and bigint can only be written with their sign.
                _ if first.rule() == Rule::number && signs.pop_if(|sign| sign.as_str() == "-").is_some() => {
                    number_literal(&format!("-{}", first.as_str()))?
                }
                _ => self.expression(&first, scope)?,
            };
        for part in parts {
            value = scope.grouped(match part.rule() {
                Rule::index => subscript(value, self.expression(&part.one(Rule::expression), scope)?)?,
                _ => member(value, &part.one(Rule::word))?,
            });
        }
        signs.iter().rev().try_fold(value, |value, sign| match sign.as_str() {
            "-" => negated(value),
            "+" => number(value),
            _ => arithmetic(value, "^", Sql::int(-1)),
        })
    }

    fn case(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let (subject, mut conditions, mut values) = (self.expressions(node, scope)?.pop(), Vec::new(), Vec::new());
        for branch in node.all(Rule::when) {
            let [test, value] =
                [0, 1].map(|at| branch.all(Rule::expression).nth(at).expect("the grammar requires both"));
            conditions.push(match subject.clone() {
                Some(subject) => comparison(subject, "=", self.expression(&test, scope)?).at(test.span())?,
                None => self.condition(&test, scope)?,
            });
            values.push(self.expression(&value, scope)?);
        }
        values.extend(node.find(Rule::otherwise).map(|own| self.expression(&own.first(), scope)).transpose()?);
        let values = unified(values)?;
        let branch = |(at, value): (usize, &Sql)| match conditions.get(at) {
            Some(condition) => format!(" WHEN {} THEN {}", condition.is_true().text, value.text),
            None => format!(" ELSE {}", value.text),
        };
        Ok(Sql::atom(
            format!("(CASE{} END)", values.iter().enumerate().map(branch).collect::<String>()),
            values[0].ty.clone(),
        ))
    }
}

/// A struct's field, or an array of that field of each struct in an array.
fn member(value: Sql, name: &Node) -> Result<Sql> {
    let (holder, is_array) =
        if let HiveType::Array(element) = &value.ty { (&**element, true) } else { (&value.ty, false) };
    let HiveType::Struct(fields) = holder else {
        let error = name.error(format!("`.` takes a field of a struct, and this is {}", value.ty));
        bail!(if is_text(holder) { error.help("get_json_object reads a field of JSON text") } else { error });
    };
    let Some(at) = fields.iter().position(|(own, _)| *own == name.name()) else {
        bail!(
            name.error(format!("{holder} has no field `{}`", name.name()))
                .suggest(&name.name(), fields.iter().map(|field| &*field.0))
        );
    };
    let ty = fields[at].1.clone();
    ensure!(!is_array || !matches!(ty, HiveType::Struct(_)), "explode the array to reach a struct within its structs");
    Ok(value.member(at, if is_array { HiveType::Array(ty.into()) } else { ty }))
}
