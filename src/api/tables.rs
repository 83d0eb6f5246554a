//! A run's Hive tables: turns each that is loaded into the files of the partitions that matter, and commits each
//! that is stored.

use anyhow::{Result, ensure};

use super::Session;
use crate::batch::Batch;
use crate::catalog::{Access, NULL_PARTITION, Partition, Table, TableWrite, Warehouse};
use crate::exec::{self, Outcome};
use crate::expr::{Expr, Op};
use crate::logical::{Node, NodeId, Operator, Plan};
use crate::optimize::{conditions_on_rows, weakened};
use crate::physical;
use crate::storage::{self, Config, Location};
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Located, Span};
use crate::types::{Schema, Value};

fn values_of(partition: &Partition) -> impl Iterator<Item = Value> {
    partition.values.iter().map(|value| if value == NULL_PARTITION { Value::Null } else { Value::text(&**value) })
}

impl Session {
    /// Until the warehouse that this returns is dropped, no other process changes the tables' files.
    pub(super) fn expand_tables(
        &self,
        plan: &mut Plan,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<Warehouse<'_>>> {
        let loads: Vec<NodeId> =
            (0..plan.nodes.len()).filter(|&id| plan.load(id).is_some_and(|load| load.table.is_some())).collect();
        if loads.is_empty() {
            return Ok(None);
        }

        let warehouse = Warehouse::open(&self.places, Access::Read)?;
        let conditions = conditions_on_rows(plan);
        for id in loads {
            let span = plan.nodes[id].span;
            warnings.extend(self.expand_table(plan, id, conditions[id].as_ref(), &warehouse).at(span)?);
        }

        // The new LOADs must come before the nodes that read them.
        *plan = plan.needed_by(&Vec::from_iter(0..conditions.len()));
        Ok(Some(warehouse))
    }

    /// `condition` is true for all of the table's rows that matter. Returns a warning if no partition can have any.
    fn expand_table(
        &self,
        plan: &mut Plan,
        id: NodeId,
        condition: Option<&Expr>,
        warehouse: &Warehouse,
    ) -> Result<Option<Diagnostic>> {
        let Some(planned) = plan.load(id).and_then(|load| load.table.as_ref()) else { return Ok(None) };
        let table = table_as_loaded(warehouse, planned)?;
        let all = warehouse.partitions(&table)?;

        let mut read: Vec<&Partition> = all.iter().collect();
        if let Some(is_read) = condition.and_then(|condition| self.test_partitions(&table, &all, condition)) {
            read = all.iter().zip(is_read).filter(|(_, is_read)| *is_read).map(|(partition, _)| partition).collect();
        }

        let matches_none = read.is_empty() && !all.is_empty() && !table.partition_columns.is_empty();
        read_partitions(plan, id, warehouse, &table, read, all.len())?;
        Ok(matches_none.then(|| no_partition_matches(&table, &all, plan.nodes[id].span)))
    }

    /// Whether each partition may hold a row for which `condition` is true. `None` if its values cannot tell.
    fn test_partitions(&self, table: &Table, partitions: &[Partition], condition: &Expr) -> Option<Vec<bool>> {
        let over_values = |term: &Expr| {
            let mut reads_scalar = false;
            term.walk(&mut |expr| reads_scalar |= matches!(expr.op, Op::Scalar(_)));

            let value = |index: usize| Some(Expr::field_of(None, index.checked_sub(table.files.columns.len())?));
            if reads_scalar { None } else { term.over(&value) }
        };
        let test = weakened(condition, &over_values)?;

        let mut plan = Plan::default();
        let values = Batch::from_rows(partitions.iter().map(|own| values_of(own).collect()).collect());
        let values = plan.derive(Operator::Values(values), Vec::new(), Span::default());
        let tested = plan.derive(Operator::project([test]), vec![values], Span::default());
        plan.derive(Operator::Collect, vec![tested], Span::default());

        // If the condition fails on some partition's values, the job itself decides whether that is an error.
        let outcome = exec::run(&physical::Plan::as_written(plan), &self.registry, &self.settings().ok()?).ok()?;
        let truths = outcome.collected[0].pieces().collect::<Result<Vec<Batch>>>().ok()?;
        Some(truths.iter().flat_map(|rows| Vec::from_iter(&rows.field(0).rows_that_are(true))).collect())
    }

    /// Runs a job, and then puts what it has staged in its tables. If that fails, its folders are taken back too.
    pub(super) fn run_and_commit(&mut self, plan: physical::Plan) -> Result<Outcome> {
        let write_of = |id: NodeId| Some((plan.store(id)?.table.clone()?, plan.nodes[id].span));
        let (writes, spans): (Vec<Box<TableWrite>>, Vec<Span>) =
            plan.outputs().into_iter().filter_map(write_of).unzip();
        let writes: Vec<&TableWrite> = writes.iter().map(Box::as_ref).collect();

        let commit = |session: &Session| match spans.first() {
            Some(&span) => Warehouse::open(&session.places, Access::Write).and_then(|own| own.commit(&writes)).at(span),
            None => Ok(()),
        };
        let outcome = self.run_plan(plan).and_then(|outcome| commit(self).map(|()| outcome));

        // The first failure is the one to report.
        let mut outcome = outcome.inspect_err(|_| writes.iter().for_each(|write| drop(write.abandon(&self.places))))?;
        for (path, _) in &mut outcome.stored {
            if let Some(write) = writes.iter().find(|write| write.staged() == *path) {
                *path = write.table_folder().to_owned();
            }
        }
        Ok(outcome)
    }

    /// Turns a table's LOAD in the session's own plan into the files of all its partitions.
    pub(super) fn expand_whole_table(&mut self, id: NodeId) -> Result<()> {
        let Some(planned) = self.plan.load(id).and_then(|load| load.table.clone()) else { return Ok(()) };
        let warehouse = Warehouse::open(&self.places, Access::Read)?;
        let found = warehouse.find_table(&planned.name)?;
        // If the table has been dropped or altered since, using the LOAD will say so.
        let Some(table) = found.filter(|table| table.columns().eq(planned.columns())) else { return Ok(()) };

        let all = warehouse.partitions(&table)?;
        read_partitions(&mut self.plan, id, &warehouse, &table, all.iter().collect(), all.len())
    }
}

fn no_partition_matches(table: &Table, all: &[Partition], span: Span) -> Diagnostic {
    let name = |partition: &Partition| table.partition_name(&partition.values);
    let known = match all {
        [first, .., last] => format!("its {} partitions run from {} to {}", all.len(), name(first), name(last)),
        _ => format!("its only partition is {}", name(&all[0])),
    };

    Diagnostic::new(span, format!("the filter matches no partition of `{}`, so no rows are read from it", table.name))
        .note(known)
        .help(format!("write the values as `SHOW PARTITIONS {}` has them", table.name))
}

fn table_as_loaded(warehouse: &Warehouse, planned: &Table) -> Result<Table> {
    let table = warehouse.table(&planned.name)?;
    ensure!(table.columns().eq(planned.columns()), "the columns of `{}` have changed since this LOAD", table.name);
    Ok(table)
}

/// Has the table's LOAD read these partitions, out of `total`. Those that are next to one another in `read`, and alike,
/// share a LOAD.
fn read_partitions(
    plan: &mut Plan,
    id: NodeId,
    warehouse: &Warehouse,
    table: &Table,
    read: Vec<&Partition>,
    total: usize,
) -> Result<()> {
    let description = match table.partition_columns[..] {
        [] => table.name.to_string(),
        _ => format!("{}, {} of {total} partitions", table.name, read.len()),
    };
    let are_alike = |a: &&Partition, b: &&Partition| {
        a.files.format == b.files.format && is_in_usual_folder(a, table) && is_in_usual_folder(b, table)
    };

    let mut parts = Vec::new();
    for group in read.chunk_by(are_alike) {
        parts.push(add_load(plan, id, warehouse, table, group, &description)?);
    }

    let (operator, inputs) = match parts[..] {
        [] => (Operator::Values(Batch::new(0, Vec::new())), Vec::new()),
        [only] => (plan.nodes[only].operator.clone(), plan.nodes[only].inputs.clone()),
        _ => (Operator::Union, parts),
    };
    plan.nodes[id].operator = operator;
    plan.nodes[id].inputs = inputs;
    Ok(())
}

fn is_in_usual_folder(partition: &Partition, table: &Table) -> bool {
    partition.values.is_empty()
        || partition.files.location.ends_with(&format!("/{}", table.partition_name(&partition.values)))
}

/// Adds the nodes that read some partitions in place of the LOAD `model`. In their usual folders, their values are
/// taken from the files' paths. Any other is alone in `group`, and has its values added as constants.
fn add_load(
    plan: &mut Plan,
    model: NodeId,
    warehouse: &Warehouse,
    table: &Table,
    group: &[&Partition],
    description: &str,
) -> Result<NodeId> {
    let Node { operator: Operator::Load(mut load), schema: Some(schema), span, .. } = plan.nodes[model].clone() else {
        unreachable!("a table's LOAD has a schema");
    };

    let has_values_in_paths = is_in_usual_folder(group[0], table);
    let columns_in_paths = if has_values_in_paths { &table.partition_columns[..] } else { &[] };
    let keys: Vec<&str> = columns_in_paths.iter().map(|column| column.name.as_str()).collect();
    let width = table.files.columns.len() + keys.len();

    let folders = group.iter().map(|own| warehouse.folder(&own.files.location)).collect::<Result<_>>()?;
    load.location = Location::of_paths(description, folders, &load.location.places);
    load.loader = group[0].files.format.function(table, &keys)?;
    load.table = None;
    add_session_settings(&mut load.loader, &load.location.places.config);
    load.request.data_schema = storage::loader(&load.loader)?.schema(&load.location)?;
    load.request.width = Some(width);

    let loaded_fields: Schema = schema[..width].iter().cloned().collect();
    let fields = Expr::fields_of(&loaded_fields);
    let loaded = plan.add(Node::new(Operator::Load(load), Vec::new(), Some(loaded_fields), span));
    if has_values_in_paths {
        return Ok(loaded);
    }

    let with_values = Operator::project(fields.into_iter().chain(values_of(group[0]).map(Expr::constant)));
    Ok(plan.add(Node::new(with_values, vec![loaded], Some(schema), span)))
}

/// Gives a table's loader those of its parameters that the session has, and the table has not.
fn add_session_settings(loader: &mut FunctionSpec, config: &Config) {
    for key in storage::TABLE_SETTINGS {
        let start = format!("{key}=");
        if !loader.arguments.iter().any(|own| own.starts_with(&start)) {
            loader.arguments.extend(config.get(key).map(|value| start + &value));
        }
    }
}
