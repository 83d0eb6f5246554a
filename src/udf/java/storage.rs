//! Java's LoadFunc and StoreFunc classes, which read and write by themselves through their Hadoop formats.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{ask, spec_row};
use crate::batch::Batch;
use crate::syntax::ast::FunctionSpec;
use crate::types::{Schema, Value, Zone};
use crate::udf::schemas::{fields_value, rows_of, schema_of};
use crate::udf::workers::{Ask, Site, explained};
use crate::udf::{Language, Udfs};

/// A loader or a storer at one place in a script.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JavaStorage {
    spec: FunctionSpec,
    signature: String,
    /// What AS declares, or what is stored.
    schema: Option<Schema>,
    /// What the class has left in its UDFContext.
    context: Value,
    location: String,
}

/// What is done with a STORE as a whole.
#[derive(Clone, Copy)]
pub enum StoreStep {
    Check,
    Start,
    Commit,
    Abort,
}

impl JavaStorage {
    /// Returns the schema that a loader finds in its data.
    pub fn new(
        udfs: &Udfs,
        spec: FunctionSpec,
        location: String,
        schema: Option<Schema>,
        is_loader: bool,
    ) -> Result<(JavaStorage, Option<Schema>)> {
        let signature = format!("storage-{}", udfs.next_number());
        let mut storage = JavaStorage { spec, signature, schema, context: Value::Null, location };
        let reply = storage.ask(udfs, if is_loader { Ask::PlanLoad } else { Ask::PlanStore }, Value::Null)?;
        storage.location = reply[0].to_string();
        Ok((storage, schema_of(&reply[1])))
    }

    fn request(&self, more: Value) -> Vec<Value> {
        let schema = self.schema.as_ref().map_or(Value::Null, |schema| fields_value(schema));
        let own = [Value::text(&*self.signature), schema, self.context.clone(), Value::text(&*self.location), more];
        spec_row(&self.spec).into_iter().chain(own).collect()
    }

    /// Every reply starts with the context as it now is, and has two more values.
    fn ask(&mut self, udfs: &Udfs, what: Ask, more: Value) -> Result<[Value; 2]> {
        let Ok([context, first, second]) =
            <[Value; 3]>::try_from(ask(udfs, what, self.request(more), &self.spec.name)?)
        else {
            bail!("the worker's reply is damaged");
        };
        self.context = context;
        Ok([first, second])
    }

    /// The input's splits, and its size.
    pub fn splits(&mut self, udfs: &Udfs) -> Result<(Vec<Vec<u8>>, u64)> {
        let [splits, size] = self.ask(udfs, Ask::Split, Value::Null)?;
        Ok((rows_of(&splits).iter().flatten().map(Value::to_text).collect(), size.as_long().unwrap_or(0) as u64))
    }

    /// `emit` gives false when it wants no more.
    pub fn read(&self, udfs: &Udfs, split: &[u8], emit: &mut dyn FnMut(Batch) -> Result<bool>) -> Result<()> {
        let site = Site { define: Ask::OpenReader, ..udfs.new_site(self.request(Value::Bytearray(split.to_vec()))) };
        loop {
            let rows = self.run(udfs, Ask::Call, &site, &Batch::new(1, Vec::new()))?;
            if rows.is_empty() || !emit(rows)? {
                return Ok(());
            }
        }
    }

    pub fn take_step(&mut self, udfs: &Udfs, step: StoreStep) -> Result<()> {
        self.ask(udfs, Ask::StoreStep, Value::Int(step as i32)).map(drop)
    }

    /// Writes one part, which counts once the STORE is committed.
    pub fn write(
        &self,
        udfs: &Udfs,
        part: usize,
        is_reduced: bool,
        batches: impl Iterator<Item = Result<Batch>>,
    ) -> Result<()> {
        let task = Value::Tuple(vec![Value::Int(part as i32), Value::Boolean(is_reduced)]);
        let site = Site { define: Ask::OpenWriter, ..udfs.new_site(self.request(task)) };
        for rows in batches {
            for rows in rows?.chunks(4096) {
                // As one field, since rows may differ in width.
                self.run(udfs, Ask::Call, &site, &Batch::of_column(crate::batch::Data::Tuple(rows).into()))?;
            }
        }
        self.run(udfs, Ask::Value, &site, &Batch::new(1, Vec::new())).map(drop)
    }

    fn run(&self, udfs: &Udfs, ask: Ask, site: &Site, rows: &Batch) -> Result<Batch> {
        let reply = udfs.with_worker(Language::Java, |worker| worker.run(ask, site, rows, Zone::UTC));
        Ok(reply.map_err(|error| explained(error, &format!("{} failed", self.spec.name)))?.column.as_rows())
    }
}
