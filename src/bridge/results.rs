//! The results that are kept until the program drops them, and their rows in the forms that it reads.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::messages::{Form, Handle, fields_json};
use crate::batch::Batch;
use crate::storage::arrow_stream;
use crate::{Error, ResultKind, ResultSet, Value, udf};

/// A fetch takes pieces until it has this much, which pays for its round trip.
const FETCH_BYTES: usize = 4 << 20;
const LONGEST_PREVIEW: usize = 200;

#[derive(Default)]
pub struct Results {
    kept: HashMap<Handle, ResultSet>,
    last_handle: Handle,
}

impl Results {
    pub fn new_handle(&mut self) -> Handle {
        self.last_handle += 1;
        self.last_handle
    }

    /// Returns what the program is told of it.
    pub fn keep(&mut self, result: ResultSet) -> Json {
        let kind = match result.kind() {
            ResultKind::Text => "text",
            _ if result.sql_columns().is_some() => "query",
            _ => "rows",
        };
        let fields = match result.sql_columns() {
            Some(columns) => columns.iter().map(|(name, ty)| json!([name, ty.to_string()])).collect(),
            None => fields_json(result.schema()),
        };

        let handle = self.new_handle();
        let description = json!({ "handle": handle, "kind": kind, "fields": fields, "rows": result.row_count() });
        self.kept.insert(handle, result);
        description
    }

    pub fn release(&mut self, handle: Handle) {
        self.kept.remove(&handle);
    }

    /// The answer is the piece to go on from, or null after the last.
    pub fn fetch(&self, handle: Handle, piece: usize, form: Form) -> Result<(Json, Vec<u8>), Error> {
        self.reading(handle, |result| {
            let (batches, next_piece) = pieces_from(result, piece)?;
            let payload = match form {
                Form::Arrow => arrow_stream::write(&batches, result.arrow_columns()?, result.zone())?,
                Form::Values => udf::rows_as_values(&batches)?,
            };
            Ok((json!(next_piece), payload))
        })
    }

    pub fn preview(&self, handle: Handle, row_count: usize) -> Result<Json, Error> {
        let cell = |value: &Value| (!value.is_null()).then(|| shortened(value.to_string()));

        self.reading(handle, |result| {
            let rows = result.first_values(row_count)?;
            Ok(rows.iter().map(|row| Json::from_iter(row.iter().map(cell))).collect())
        })
    }

    fn reading<T>(&self, handle: Handle, read: impl FnOnce(&ResultSet) -> Result<T>) -> Result<T, Error> {
        let result = self.kept.get(&handle).context("the result is no longer kept");
        result.and_then(read).map_err(|error| Error::outside_script(&error))
    }
}

fn pieces_from(result: &ResultSet, first: usize) -> Result<(Vec<Batch>, Option<usize>)> {
    let mut batches = Vec::new();
    let mut bytes = 0;
    let mut next = first;

    while bytes < FETCH_BYTES {
        let Some(batch) = result.piece(next).transpose()? else { return Ok((batches, None)) };
        next += 1;

        if !batch.is_empty() {
            bytes += batch.memory_size();
            batches.push(batch);
        }
    }
    Ok((batches, Some(next)))
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_PREVIEW) {
        text.replace_range(end.., "…");
    }
    text
}
