//! The nodes that read a Hive table, and those that write one.

use anyhow::{Context, Result};

use super::calls::native_call;
use super::casts::cast;
use crate::batch::Need;
use crate::catalog::{BUCKET_FIELD, BUCKETING_VERSION, Buckets, NULL_PARTITION, Table, TableWrite};
use crate::expr::{CastCause, Expr, Op, SortKey};
use crate::logical::{Layout, Load, Node, NodeId, Operator, Plan, Store};
use crate::storage::{self, Codec, Location, Places, Request};
use crate::syntax::Span;
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::hive_type::HiveType;
use crate::types::{Field, Schema, Type, Value};

pub const LOADER: &str = "HCatLoader";
pub const STORER: &str = "HCatStorer";

/// The schema of the raw fields that a loader or a command gives. A FOREACH then casts them, so that the optimizer can
/// filter and prune between the two.
pub fn untyped(schema: &Schema) -> Schema {
    schema.iter().map(|field| field.retyped(Type::Bytearray)).collect()
}

/// The table's folder, under the name that the script has for the table.
pub fn location_of(table: &Table, written: &str, places: &Places) -> Result<Location> {
    Ok(Location::of_paths(written, vec![places.data_path(&table.files.location)?], places))
}

/// Adds the nodes that give a table's columns, and then its partition columns, each with its type.
pub fn scan(plan: &mut Plan, table: Table, places: &Places, span: Span) -> Result<NodeId> {
    let schema = table.schema_as(None)?;
    let columns = table.typed_columns()?;
    let request =
        Request { width: Some(schema.len()), data_schema: Some(schema.clone()), need: Need::All, ..Request::default() };

    let location = location_of(&table, &table.name.to_string(), places)?;
    let loader = FunctionSpec { name: LOADER.to_owned(), arguments: Vec::new() };
    let load = Load {
        location,
        loader,
        java: None,
        frame: None,
        table: Some(table.into()),
        request,
        splits: Vec::new(),
        likely_rows: None,
    };
    let raw = plan.add(Node::new(Operator::Load(load.into()), Vec::new(), Some(untyped(&schema)), span));

    let typed = |(index, field): (usize, &Field)| {
        cast(Expr::field(index, Type::Bytearray).at(span), &field.ty, CastCause::Declared, field.name.as_deref())
    };
    let node = plan.derive(Operator::project(schema.iter().enumerate().map(typed)), vec![raw], span);
    obey_column_types(plan, node, columns);
    Ok(node)
}

/// Has the casts of a table's raw fields, which are the items of `node`, follow the rules of its columns' types. A
/// field that AS gives another type is cast as Pig does it.
pub fn obey_column_types(plan: &mut Plan, node: NodeId, columns: Vec<(String, HiveType)>) {
    let Operator::Foreach(items) = &mut plan.nodes[node].operator else { return };

    for (item, (_, ty)) in items.iter_mut().zip(columns) {
        if let Op::Cast(to, note) = &mut item.value.op
            && *to == ty.to_pig()
        {
            note.column_type = Some(ty.into());
        }
    }
}

/// Rows that are to go into a table.
pub struct NewRows {
    pub node: NodeId,
    pub layout: Layout,
    /// A value over those rows for each column, and then for each partition column, that is given one.
    pub values: Vec<Option<Expr>>,
}

/// Adds the nodes that put rows in the form that the table's files take, and store them. A partition column that
/// `write` gives no value must have one in `rows`.
pub fn store(plan: &mut Plan, rows: NewRows, write: TableWrite, places: &Places, span: Span) -> Result<NodeId> {
    let table = &write.table;
    let mut values = stored_values(rows.values, &write)?;
    let mut names: Vec<Option<String>> = table.columns().map(|column| Some(column.name.clone())).collect();
    let mut folders: Vec<&str> = table.partition_columns.iter().map(|column| column.name.as_str()).collect();

    if let Some(buckets) = &table.files.buckets {
        values.push(bucket_of(&values, buckets, table)?.at(span));
        names.push(None);
        folders.push(BUCKET_FIELD);
    }

    let schema: Schema =
        names.into_iter().zip(&values).map(|(name, value)| Field { name, ty: value.ty.clone() }).collect();
    let is_as_given = plan.nodes[rows.node].width() == Some(values.len())
        && values.iter().enumerate().all(|(index, value)| value.as_field() == Some(index));
    let mut node = rows.node;
    if !is_as_given {
        node = plan.add(Node::new(Operator::project(values), vec![node], Some(schema.clone()), span));
    }

    let order = order_within_buckets(table, &schema)?;
    let layout = if order.is_empty() { rows.layout } else { Layout::Reduced(None) };
    if !order.is_empty() {
        node = plan.derive(Operator::Order(order), vec![node], span);
    }

    let storer = table.files.format.function(table, &folders)?;
    storage::storer(&storer, Some(&schema))?;

    let store = Store {
        path: write.staged(),
        real_path: storage::transfer::real(&write.staged()),
        places: places.clone(),
        storer,
        java: None,
        schema: Some(schema),
        codec: Codec::Plain,
        overwrites: false,
        layout,
        table: Some(write.into()),
    };
    Ok(plan.derive(Operator::Store(store.into()), vec![node], span))
}

/// A value for every column. Those of the partition columns are what their folders are to be named after.
fn stored_values(given: Vec<Option<Expr>>, write: &TableWrite) -> Result<Vec<Expr>> {
    let data_width = write.table.files.columns.len();
    let mut values = Vec::new();

    for (index, (value, (name, ty))) in given.into_iter().zip(write.table.typed_columns()?).enumerate() {
        let value = value.unwrap_or_else(Expr::null);
        let value = cast(value, &ty.to_pig(), CastCause::Implicit, Some(&name));
        let fixed_value = index.checked_sub(data_width).map(|place| write.partition.0[place].as_deref());

        values.push(match fixed_value {
            Some(Some(NULL_PARTITION)) => Expr::null_of(Type::Chararray),
            Some(Some(text)) => Expr::constant(Value::text(text)),
            Some(None) if ty == HiveType::Date => native_call("hive.date_text", Vec::new(), vec![value])?,
            Some(None) if ty == HiveType::Timestamp => native_call("hive.timestamp_text", Vec::new(), vec![value])?,
            Some(None) | None => value,
        });
    }
    Ok(values)
}

fn place_of(table: &Table, name: &str) -> Result<usize> {
    table.files.columns.iter().position(|column| column.name == name).context("a bucket column is missing")
}

/// The number of the bucket that a row with these values is in.
fn bucket_of(values: &[Expr], buckets: &Buckets, table: &Table) -> Result<Expr> {
    let columns = table.typed_columns()?;
    let key = |name: &String| place_of(table, name).map(|at| (values[at].clone(), columns[at].1.clone()));

    let keys: Vec<_> = buckets.columns.iter().map(key).collect::<Result<_>>()?;
    Bucketing::of(table).bucket(buckets.count, keys)
}

/// How rows are shared among buckets. The default is that of rows from no table.
#[derive(Default)]
pub struct Bucketing {
    pub columns: Vec<String>,
    has_first_hash: bool,
}

impl Bucketing {
    pub fn of(table: &Table) -> Bucketing {
        let buckets = table.files.buckets.as_ref();
        let has_first_hash = match table.properties.get(BUCKETING_VERSION) {
            Some(version) => version != "2",
            // Such buckets are older than the second hash.
            None => buckets.is_some(),
        };
        Bucketing { columns: buckets.map(|buckets| buckets.columns.clone()).unwrap_or_default(), has_first_hash }
    }

    /// Which of `count` buckets a row with these keys is in.
    pub fn bucket(&self, count: u32, keys: impl IntoIterator<Item = (Expr, HiveType)>) -> Result<Expr> {
        let mut arguments = vec![Expr::constant(Value::Int(count as i32))];

        // The first hash of an int is the int, so `hive.bucket` can combine those of the second too.
        for (key, ty) in keys {
            let key = hashable(key, &ty)?;
            arguments.push(match ty {
                _ if self.has_first_hash => key,
                HiveType::Void | HiveType::Boolean | HiveType::TinyInt => key,
                HiveType::SmallInt => native_call("hive.murmur_of_smallint", Vec::new(), vec![key])?,
                _ => native_call("hive.murmur", Vec::new(), vec![key])?,
            });
        }
        native_call("hive.bucket", Vec::new(), arguments)
    }
}

/// The value as Hive's hash takes it: a date is its number of days.
pub fn hashable(value: Expr, ty: &HiveType) -> Result<Expr> {
    if *ty != HiveType::Date {
        return Ok(value);
    }
    native_call("hive.days", Vec::new(), vec![value])
}

fn order_within_buckets(table: &Table, schema: &Schema) -> Result<Vec<SortKey>> {
    let sort_key = |(name, is_descending): &(String, bool)| {
        Ok(SortKey { value: Expr::field_of(Some(schema), place_of(table, name)?), is_descending: *is_descending })
    };
    table.files.buckets.iter().flat_map(|buckets| &buckets.sorted_by).map(sort_key).collect()
}
