//! Java's LoadFunc and StoreFunc classes, which read and write by themselves through their Hadoop formats.

use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{ask, spec_row};
use crate::batch::{Batch, Data};
use crate::storage::{InputFile, OVERWRITE_OPTION, url_of};
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::{Schema, Value, Zone};
use crate::udf::counts::{Counts, Skipped};
use crate::udf::schemas::{fields_value, rows_of, schema_of};
use crate::udf::wire::DAMAGED;
use crate::udf::workers::{Ask, Site, explained};
use crate::udf::{Language, Udfs};

const ROWS_PER_WRITE: usize = 4096;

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
    /// The storer makes a folder of files at its location. One for a database takes any word for a location.
    makes_folder: bool,
    overwrite: Overwrite,
}

/// Whether a STORE replaces an output that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Overwrite {
    No,
    /// The last argument is `-overwrite`.
    Asked,
    /// The class has an option of its own for it, which is set.
    ByClass,
}

/// What is done with a STORE as a whole.
#[derive(Clone, Copy)]
pub enum StoreStep {
    Check,
    Start,
    Commit,
    Abort,
    /// As `Abort`, but the class does not clean up, which by default deletes whatever is at its location.
    AbortWithoutCleanup,
}

impl JavaStorage {
    fn new(udfs: &Udfs, spec: FunctionSpec, location: String, schema: Option<Schema>) -> JavaStorage {
        let signature = format!("storage-{}", udfs.next_number());
        JavaStorage {
            spec,
            signature,
            schema,
            context: Value::Null,
            location,
            makes_folder: false,
            overwrite: Overwrite::No,
        }
    }

    /// Also returns the schema that the class finds in its data.
    pub fn loader(
        udfs: &Udfs,
        spec: FunctionSpec,
        location: String,
        schema: Option<Schema>,
    ) -> Result<(JavaStorage, Option<Schema>)> {
        let mut storage = JavaStorage::new(udfs, spec, location, schema);
        let found = storage.plan(udfs, Ask::PlanLoad)?;
        Ok((storage, schema_of(&found)))
    }

    /// A last argument of `-overwrite` is ours, and the class is made without it.
    pub fn storer(udfs: &Udfs, spec: FunctionSpec, location: String, schema: Option<Schema>) -> Result<JavaStorage> {
        let whole = JavaStorage::new(udfs, spec, location, schema);
        if whole.spec.arguments.last().is_none_or(|last| last != OVERWRITE_OPTION) {
            return whole.planned_for_storing(udfs);
        }

        let mut stripped = whole.clone();
        stripped.spec.arguments.pop();
        // A subclass of PigStorage may have only a constructor that takes options, of which this is one.
        let storage =
            stripped.planned_for_storing(udfs).or_else(|error| whole.planned_for_storing(udfs).map_err(|_| error))?;

        if !storage.makes_folder {
            let message = format!("`{OVERWRITE_OPTION}` cannot replace what {} stores", storage.spec.name);
            bail!(
                Diagnostic::new(Span::default(), message)
                    .note("it replaces a folder of files, and this class makes none at the STORE's path")
                    .help(format!("leave out '{OVERWRITE_OPTION}'"))
            );
        }
        Ok(JavaStorage { overwrite: Overwrite::Asked, ..storage })
    }

    fn planned_for_storing(mut self, udfs: &Udfs) -> Result<JavaStorage> {
        let Value::Tuple(facts) = self.plan(udfs, Ask::PlanStore)? else { bail!(DAMAGED) };
        self.makes_folder = facts[0] == Value::Boolean(true);
        if facts[1] == Value::Boolean(true) {
            self.overwrite = Overwrite::ByClass;
        }
        Ok(self)
    }

    /// Has the class make the location absolute, and returns the rest of its reply.
    fn plan(&mut self, udfs: &Udfs, what: Ask) -> Result<Value> {
        let [location, rest] = self.ask(udfs, what, Value::Null)?;
        self.location = location.to_string();
        Ok(rest)
    }

    pub fn makes_folder(&self) -> bool {
        self.makes_folder
    }

    pub fn overwrite(&self) -> Overwrite {
        self.overwrite
    }

    /// The rows that the class's error handler has let fail, under `pig.error-handling.enabled`.
    pub fn skipped<'c>(&self, counts: &'c Counts) -> Option<&'c Skipped> {
        counts.skipped.get(&self.signature)
    }

    /// Has a loader read just these files.
    pub fn read_only(&mut self, files: &[InputFile]) {
        let urls: Vec<String> = files.iter().map(|file| url_of(file.contents_path())).collect();
        self.location = urls.join(",");
    }

    /// Has a storer make its folder somewhere else.
    pub fn redirect(&mut self, folder: &Path) {
        self.location = url_of(folder);
    }

    fn request(&self, more: Value) -> Vec<Value> {
        let schema = self.schema.as_ref().map_or(Value::Null, |schema| fields_value(schema));
        let own = [Value::text(&*self.signature), schema, self.context.clone(), Value::text(&*self.location), more];
        spec_row(&self.spec).into_iter().chain(own).collect()
    }

    /// Every reply starts with the context as it now is, and has two more values.
    fn ask(&mut self, udfs: &Udfs, what: Ask, more: Value) -> Result<[Value; 2]> {
        let reply = ask(udfs, what, self.request(more), &self.spec.name)?;
        let Ok([context, first, second]) = <[Value; 3]>::try_from(reply) else { bail!(DAMAGED) };

        self.context = context;
        Ok([first, second])
    }

    /// The input's splits, and its size.
    pub fn splits(&mut self, udfs: &Udfs) -> Result<(Vec<Vec<u8>>, u64)> {
        let [splits, size] = self.ask(udfs, Ask::Split, Value::Null)?;
        let splits = rows_of(&splits).iter().flatten().map(Value::to_text).collect();
        Ok((splits, size.as_long().unwrap_or(0) as u64))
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
            for rows in rows?.chunks(ROWS_PER_WRITE) {
                // As one field, since rows may differ in width.
                self.run(udfs, Ask::Call, &site, &Batch::of_column(Data::Tuple(rows).into()))?;
            }
        }
        self.run(udfs, Ask::Value, &site, &Batch::new(1, Vec::new())).map(drop)
    }

    fn run(&self, udfs: &Udfs, ask: Ask, site: &Site, rows: &Batch) -> Result<Batch> {
        let reply = udfs.with_worker(Language::Java, |worker| {
            let reply = worker.run(ask, site, rows, Zone::UTC)?;
            if let Some((_, cause)) = reply.exceptions.first() {
                let skipped = Skipped { rows: reply.exceptions.len() as u64, first_cause: cause.clone() };
                worker.counts.skip(self.signature.clone(), skipped);
            }
            Ok(reply)
        });
        Ok(reply.map_err(|error| explained(error, &format!("{} failed", self.spec.name)))?.column.as_rows())
    }
}
