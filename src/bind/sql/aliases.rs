//! Pig Latin's relations as tables of a query, and a query's result as such a relation.

use std::collections::HashSet;

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::Binder;
use super::relation::{Relation, Rows};
use super::typed::Typed;
use crate::bind::pig;
use crate::expr::Expr;
use crate::logical::Operator;
use crate::syntax::Diagnostic;
use crate::syntax::pig::identifier_for;
use crate::syntax::sql::ast;
use crate::types::hive_type::{HiveType, MAX_PRECISION};
use crate::types::{Field, Schema, Type};

/// A bigdecimal has no fixed scale, and SQL needs one. This is the one with which it is stored.
const BIGDECIMAL_SCALE: u32 = 18;

/// The script that a query is a part of. Its relations must be nodes of the binder's plan.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub relations: &'a IndexMap<String, pig::Relation>,
    /// The number of function calls that have been planned.
    pub call_sites: u32,
}

/// What `alias = sql …;` has been bound to.
pub struct Definition {
    pub relation: pig::Relation,
    /// The script's, and now the query's too.
    pub call_sites: u32,
    pub warnings: Vec<Diagnostic>,
}

/// The alias with the same capitals, or else those that differ in no more than these.
pub fn aliases_spelt_like<'a>(
    relations: &'a IndexMap<String, pig::Relation>,
    written: &ast::TableName,
) -> Vec<(&'a String, &'a pig::Relation)> {
    match relations.get_key_value(&written.spelling) {
        _ if written.database.is_some() => Vec::new(),
        Some(same) => vec![same],
        None => relations.iter().filter(|(alias, _)| alias.eq_ignore_ascii_case(&written.table)).collect(),
    }
}

impl<'a> Binder<'a> {
    pub fn within(self, script: Option<Script<'a>>) -> Binder<'a> {
        let Some(script) = script else { return self };
        Binder { relations: Some(script.relations), call_count: script.call_sites, ..self }
    }

    /// Binds a query whose rows are to be a relation of the script.
    pub fn definition(mut self, with: &[ast::NamedQuery], query: &ast::Query) -> Result<Definition> {
        self.define(with)?;
        let result = self.query(query)?;

        let mut taken = HashSet::new();
        let mut fields = Vec::new();
        for column in &result.columns {
            let wanted = self.spellings.get(&column.name).cloned().unwrap_or_else(|| identifier_for(&column.name));
            let numbered = (2..).map(|number| format!("{wanted}_{number}"));
            let name = std::iter::once(wanted.clone()).chain(numbered).find(|name| taken.insert(name.clone()));
            fields.push(Field { name, ty: column.ty.to_pig() });
        }
        let schema: Schema = fields.into_iter().collect();

        // This node takes the alias and the fields' names, since the query's last may be another relation's own.
        let node = self.plan.derive(Operator::project(Expr::fields_of(&schema)), vec![result.rows.node], query.span);
        self.plan.nodes[node].schema = Some(schema.clone());

        let relation = pig::Relation::of_query(node, schema, self.layout_of(node));
        Ok(Definition { relation, call_sites: self.call_count, warnings: self.warnings })
    }

    /// The relation of the script that a name in FROM stands for, unless a table has that name.
    pub(super) fn script_relation(&mut self, written: &ast::TableName) -> Result<Option<Relation>> {
        let aliases = self.relations.map(|relations| aliases_spelt_like(relations, written)).unwrap_or_default();
        let Some(&(alias, relation)) = aliases.first() else { return Ok(None) };

        if self.catalog.table_name(written).is_ok() && self.catalog.has_table(written)? {
            let table = self.catalog.table_name(written)?;
            let warning =
                Diagnostic::new(written.span, format!("this reads the table `{table}`, not the alias `{alias}`"));
            let help = format!("write `{table}` for the table; for the alias, copy it first: `{alias}_1 = {alias};`");
            self.warnings.push(warning.help(help));
            return Ok(None);
        }
        if let [_, (other, _), ..] = aliases[..] {
            let error = Diagnostic::new(written.span, format!("this could be the alias `{alias}` or `{other}`"));
            bail!(error.help("write it with the same capitals"));
        }
        let Some(schema) = &relation.schema else {
            let error =
                Diagnostic::new(written.span, format!("`{alias}` has no schema, and a query needs its columns"));
            bail!(error.help("name the fields with AS, or LOAD the file `USING AutoStorage()`"));
        };

        self.span = written.span;
        Ok(Some(self.as_table(relation, schema, alias)))
    }

    /// Adds the alias that may have been meant to the error for a table that is not there.
    pub(super) fn with_alias_suggestion(&self, error: anyhow::Error, written: &ast::TableName) -> anyhow::Error {
        match (self.relations, error.downcast_ref::<Diagnostic>()) {
            (Some(relations), Some(missing)) if missing.help.is_none() && written.database.is_none() => {
                missing.clone().suggest(&written.table, relations.keys().map(String::as_str)).into()
            }
            _ => error,
        }
    }

    fn as_table(&mut self, relation: &pig::Relation, schema: &Schema, alias: &str) -> Relation {
        let mut rows = Rows { node: relation.node, fields: Default::default() };
        let mut outputs = Vec::new();

        for (field, spelling) in schema.iter().zip(spellings(schema)) {
            let name = spelling.to_lowercase();
            let column = self.new_column(&name, sql_type(&field.ty));
            rows.fields.insert(column.id);

            outputs.push((name.clone(), Typed::new(Expr::field(column.id, field.ty.clone()), column.ty)));
            self.spellings.entry(name).or_insert(spelling);
        }
        self.generate(alias, &rows, outputs)
    }
}

/// A name for each field that SQL can write. `a::id` is `id`, or `a_id` if another field would be `id` too.
fn spellings(schema: &Schema) -> Vec<String> {
    let spelling = |(at, field): (usize, &Field)| match &field.name {
        Some(name) => name.replace("::", "_"),
        None => format!("_c{at}"),
    };
    schema.without_prefixes().iter().enumerate().map(spelling).collect()
}

/// What has no type, or no schema for its fields, is text.
fn sql_type(ty: &Type) -> HiveType {
    match (ty, ty.inner_schema().filter(|fields| !fields.is_empty())) {
        (Type::Boolean, _) => HiveType::Boolean,
        (Type::Int, _) => HiveType::Int,
        (Type::Long, _) => HiveType::BigInt,
        (Type::Float, _) => HiveType::Float,
        (Type::Double, _) => HiveType::Double,
        (Type::BigInteger, _) => HiveType::Decimal(MAX_PRECISION, 0),
        (Type::BigDecimal, _) => HiveType::Decimal(MAX_PRECISION, BIGDECIMAL_SCALE),
        (Type::DateTime, _) => HiveType::Timestamp,
        (Type::Map(_), _) => HiveType::Map(HiveType::String.into(), sql_type(&ty.map_values()).into()),
        (Type::Tuple(_), Some(fields)) => sql_struct(fields),
        (Type::Bag(_), Some(fields)) => match &fields[..] {
            [only] if !matches!(only.ty, Type::Tuple(_)) => HiveType::Array(sql_type(&only.ty).into()),
            _ => HiveType::Array(sql_struct(fields).into()),
        },
        (Type::Null | Type::Bytearray | Type::Chararray, _) | (Type::Tuple(_) | Type::Bag(_), None) => HiveType::String,
    }
}

fn sql_struct(fields: &Schema) -> HiveType {
    let names = spellings(fields).into_iter().map(|name| name.to_lowercase());
    HiveType::Struct(names.zip(fields.iter().map(|field| sql_type(&field.ty))).collect())
}
