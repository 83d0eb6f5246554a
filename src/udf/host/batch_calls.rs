//! A host's function that takes an Arrow array for each argument, and gives one.

use anyhow::{Result, ensure};

use crate::batch::{Batch, Column};
use crate::functions::{ANY, Bound, Call, Overload};
use crate::storage::arrow_stream;
use crate::storage::column_type::{Columns, columns_of, plain_columns};
use crate::types::{Field, Schema};
use crate::udf::function::Remote;
use crate::udf::workers::Ask;

pub fn bound_for_batches(remote: Remote, arguments: &[Field]) -> Result<Bound> {
    ensure!(!arguments.is_empty(), "{} takes batches, so it needs an argument to tell their length", remote.name);

    let schema: Schema = arguments.iter().map(|argument| Field::unnamed(argument.ty.clone())).collect();
    let columns = plain_columns(columns_of(Some(&schema))?, &str::is_empty);
    let result = remote.result.clone();

    let kernel = move |call: &mut Call| {
        let results = exchange(&remote, &columns, call).map_err(|error| remote.failure(error))?;
        remote.conformed(&results, call.span, call.task)
    };
    let overload = Overload::scalar(vec![("value", ANY)], result.ty.clone(), kernel).variadic().volatile();
    Ok(Bound { overload, parameters: vec![ANY; arguments.len()], result })
}

fn exchange(remote: &Remote, columns: &Columns, call: &mut Call) -> Result<Column> {
    // An exception is about the whole batch.
    call.row = usize::MAX;
    let zone = call.task.zone;
    let arguments = arrow_stream::write(&[Batch::new(call.len, call.arguments.to_vec())], columns.clone(), zone)?;

    let results = remote.udfs.with_lane(|lane| {
        let size = Batch::from_rows(vec![vec![lane.put_parcel(&arguments)?]]);
        let reply = lane.worker.run(Ask::CallOnBatch, &remote.site, &size, zone)?;
        lane.take_parcel(reply.column.as_rows().row(0).first())
    })?;

    let results = Batch::concat(&arrow_stream::read(results, zone)?);
    ensure!(results.len() == call.len, "it gave {} values for {} rows", results.len(), call.len);
    Ok(results.field(0))
}
