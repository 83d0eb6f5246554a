//! Runs a driver's pipeline, and gathers its statistics.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::Server;
use crate::api::{NamedOutput, OutputRows, Pipeline, Record};
use crate::storage::{self, shown, url_of};
use crate::syntax::pig::ast::FunctionSpec;
use crate::unparse::quoted;
use crate::{Error, ErrorKind};

/// The storers whose files a loader of another name reads.
const LOADERS_OF_STORERS: [(&str, &str); 3] =
    [("JsonStorage", "JsonLoader"), ("ParquetStorer", "ParquetLoader"), ("SequenceFileStorage", "SequenceFileLoader")];
const WILDCARDS: &str = "*?[]{}\\";

impl Server<'_> {
    /// As in Apache Pig, a job that fails is told of in the statistics, and any other error is an exception.
    pub(super) fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<Json, Error> {
        let first_job = self.record().job_count();
        let earlier_stores = self.session.totals().stores;
        let (outputs, outcome) = self.session.run_pipeline(pipeline);

        let has_failed_job =
            self.record().has_failed_since(first_job) && !self.finds_old_output(&outputs, earlier_stores);
        let error = match outcome {
            Ok(()) => None,
            Err(error) if has_failed_job && error.kind() == ErrorKind::Failure => Some(error),
            Err(error) => return Err(error),
        };
        if let Some(error) = &error {
            self.session.say(&error.to_string());
            self.failed_pipelines += 1;
        }

        let outputs: Vec<Json> = outputs.into_iter().map(|output| self.output_json(output)).collect();
        let jobs = self.record().jobs_since(first_job);
        Ok(json!({ "jobs": jobs, "outputs": outputs, "error": error.as_ref().map(Error::message) }))
    }

    fn record(&mut self) -> &Record {
        self.session.record.get_or_insert_with(|| Record::new(|_| {}))
    }

    /// An output that exists already stops the driver, which might otherwise go on with an earlier run's rows.
    fn finds_old_output(&self, outputs: &[NamedOutput], earlier_stores: u64) -> bool {
        let totals = self.session.totals();
        let own_stores = totals.stored.iter().rev().take((totals.stores - earlier_stores) as usize);
        let own_paths: Vec<&Path> = own_stores.map(|(path, _)| path.as_path()).collect();

        outputs.iter().any(|output| match &output.rows {
            OutputRows::Stored { path, overwrites: false, .. } => !own_paths.contains(&&**path) && self.exists(path),
            _ => false,
        })
    }

    fn exists(&self, path: &Path) -> bool {
        let status = self.session.places.file_system(path).and_then(|system| system.status(path));
        status.is_ok_and(|entry| entry.is_some())
    }

    fn output_json(&mut self, output: NamedOutput) -> Json {
        match output.rows {
            OutputRows::Dumped(result) => json!({ "aliases": output.aliases, "result": self.results.keep(result) }),
            OutputRows::Stored { path, storer, .. } => json!({
                "aliases": output.aliases,
                "name": shown(&path),
                "location": url_of(&path),
                "storer": storer.name,
                "reading": statement_to_read(&path, &storer),
            }),
        }
    }
}

/// Apache Pig reads an output back with its storer, so PigStorage's fields have no types.
fn statement_to_read(path: &Path, storer: &FunctionSpec) -> String {
    let other_loader =
        LOADERS_OF_STORERS.iter().find(|(name, _)| storer.name.ends_with(name) && storage::has_storer(&storer.name));
    let using = match other_loader {
        Some((_, loader)) => format!("{loader}()"),
        None => {
            format!("{}({})", storer.name, Vec::from_iter(storer.arguments.iter().map(|text| quoted(text))).join(", "))
        }
    };

    let mut pattern = String::new();
    for letter in path.to_string_lossy().chars() {
        pattern.extend(WILDCARDS.contains(letter).then_some('\\'));
        pattern.push(letter);
    }
    format!("DUMP (LOAD {} USING {using});", quoted(&pattern))
}
