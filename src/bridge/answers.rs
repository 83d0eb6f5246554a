//! What each request does.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::Server;
use super::link::Message;
use super::messages::{Request, fields_json};
use crate::api::Pipeline;
use crate::storage::{arrow_stream, read_properties};
use crate::syntax::BoundValue;
use crate::udf::Frame;
use crate::{Error, ResultSet, Session};

impl Server<'_> {
    /// Returns the answer and its payload.
    pub(super) fn answer(&mut self, message: Message) -> Result<(Json, Vec<u8>), Error> {
        let Message { envelope, payload, files } = message;
        for handle in envelope.released {
            self.results.release(handle);
            self.session.release(handle);
        }

        let answer = match envelope.request {
            Request::Cancel {} => unreachable!("the listener acts on it"),
            Request::Version {} => json!(env!("CARGO_PKG_VERSION")),
            Request::Set { key, value } => json!(self.session.set(&key, &value)?),
            Request::SetFromFile { path } => json!(self.set_from_file(&path)?),
            Request::Aliases {} => json!(Vec::from_iter(self.session.aliases.relations.keys())),

            Request::Run { statements, is_hiveql, parameters, collects } => {
                self.run(&statements, is_hiveql, &parameters, collects)?
            }
            Request::Pipeline { name, statements, assignments, inspection } => {
                let inspection = inspection.as_deref();
                self.run_pipeline(&Pipeline {
                    name: &name,
                    statements: &statements,
                    assignments: &assignments,
                    inspection,
                })?
            }

            Request::Lanes {} => json!(self.set_lanes(files)?),
            Request::Frame { alias, frame } => self.register_frame(&alias, frame, &payload)?,
            Request::Function { name, number, takes_batches } => {
                json!(self.session.udfs().register_hosted(&name, number, takes_batches))
            }

            Request::Hold { alias } => {
                let handle = self.results.new_handle();
                let schema = self.session.hold(&alias, handle)?;
                json!({ "handle": handle, "fields": fields_json(schema.as_ref()) })
            }
            Request::Compute { relation, first } => self.results.keep(self.session.held_result(relation, first)?),
            Request::NoRows {} => self.results.keep(ResultSet::empty()),
            Request::Trace { relation } => json!(self.session.trace_held(relation)?),
            Request::Preview { result, rows } => self.results.preview(result, rows)?,
            Request::Fetch { result, piece, form } => return self.results.fetch(result, piece, form),
        };
        Ok((answer, Vec::new()))
    }

    fn run(
        &mut self,
        statements: &str,
        is_hiveql: bool,
        parameters: &HashMap<String, Json>,
        collects: bool,
    ) -> Result<Json, Error> {
        let values = parameters.iter().map(|(name, value)| (name.clone(), BoundValue::of_json(value))).collect();
        let run = |session: &mut Session| {
            if is_hiveql { session.run_hive_bound(statements, &values) } else { session.run_bound(statements, values) }
        };

        let results = if collects { self.session.collecting(run)? } else { run(self.session).map(|()| Vec::new())? };
        let results: Vec<Json> = results.into_iter().map(|result| self.results.keep(result)).collect();
        Ok(self.with_frames(results))
    }

    fn set_from_file(&mut self, path: &Path) -> Result<(), Error> {
        let settings = read_properties(path).map_err(|error| Error::outside_script(&error))?;
        settings.iter().try_for_each(|(key, value)| self.session.set(key, value))
    }

    fn set_lanes(&mut self, files: Vec<OwnedFd>) -> Result<(), Error> {
        let mut files = files.into_iter();
        let lanes = std::iter::from_fn(|| Some((files.next()?.into(), files.next()?.into()))).collect();
        self.session.udfs().set_lanes(lanes).map_err(|error| Error::outside_script(&error))
    }

    fn register_frame(&mut self, alias: &str, frame: Frame, stream: &[u8]) -> Result<Json, Error> {
        let schema = arrow_stream::schema_of(stream).map_err(|error| Error::outside_script(&error))?;
        self.session.register_frame(alias, frame, &schema)?;
        self.last_frame = frame.number;
        Ok(self.with_frames(Vec::new()))
    }

    /// Also tells which frames the program must still keep.
    fn with_frames(&self, results: Vec<Json>) -> Json {
        let frames = if self.last_frame == 0 { Vec::new() } else { self.session.frames_in_use() };
        json!({ "results": results, "frames": frames, "last_frame": self.last_frame })
    }
}
