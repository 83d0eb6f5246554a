//! What a Python program asks, and what it is told. Both ends come from one release, so no form is kept for old ones.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::types::Schema;
use crate::udf::Frame;
use crate::{Error, ErrorKind, Mistake};

/// The number by which the program knows a relation or a result that is kept for it.
pub type Handle = u64;

#[derive(Deserialize)]
pub struct Envelope {
    /// Counts from one. A `Cancel` has that of the request that it is about.
    pub number: u64,
    /// What the program has dropped since its last request.
    #[serde(default)]
    pub released: Vec<Handle>,
    pub request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// It is acted on at once, and gets no reply.
    Cancel {},
    Version {},
    Set {
        key: String,
        value: String,
    },
    /// A file in Java's format of properties.
    SetFromFile {
        path: PathBuf,
    },
    Run {
        statements: String,
        is_hiveql: bool,
        parameters: HashMap<String, Json>,
        /// Results are kept for the program, and not printed.
        collects: bool,
    },
    /// A driver's statements. See `api::Pipeline`.
    Pipeline {
        name: String,
        statements: String,
        assignments: Vec<String>,
        inspection: Option<String>,
    },
    /// It comes with a socket and a parcel for each lane.
    Lanes {},
    /// Its payload is an Arrow stream with the frame's schema.
    Frame {
        alias: String,
        frame: Frame,
    },
    Function {
        name: String,
        number: u32,
        takes_batches: bool,
    },
    Aliases {},
    Hold {
        alias: String,
    },
    Compute {
        relation: Handle,
        first: Option<usize>,
    },
    /// An empty result.
    NoRows {},
    Trace {
        relation: Handle,
    },
    /// Some of a result's rows, from this piece of it on.
    Fetch {
        result: Handle,
        piece: usize,
        form: Form,
    },
    /// A result's first rows, with each value as DUMP prints it.
    Preview {
        result: Handle,
        rows: usize,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Arrow,
    /// As a function's arguments travel, which needs no library to read.
    Values,
}

/// Any number of the others may come before a request's `Done` or `Failed`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The payload is for standard output.
    Output,
    /// The payload is for standard error.
    Message,
    Warning {
        mistake: Json,
        report: String,
    },
    Progress {
        done: u64,
        total: u64,
    },
    Done {
        answer: Json,
    },
    Failed {
        error: Json,
    },
}

pub fn error_json(error: &Error) -> Json {
    let kind = match error.kind() {
        ErrorKind::Script => "script",
        ErrorKind::Failure => "failure",
        ErrorKind::Interrupted => "interrupted",
    };
    let mistakes: Vec<Json> = error.mistakes().iter().map(mistake_json).collect();
    serde_json::json!({ "kind": kind, "report": error.to_string(), "mistakes": mistakes })
}

pub fn mistake_json(mistake: &Mistake) -> Json {
    let position = mistake.position.as_ref().map(|place| (&place.file, place.line, place.column));
    serde_json::json!({ "message": mistake.message, "position": position, "notes": mistake.notes, "help": mistake.help })
}

/// Each field's name and type.
pub fn fields_json(schema: Option<&Schema>) -> Json {
    let fields =
        |schema: &Schema| schema.iter().map(|field| (field.name.clone(), field.ty.to_string())).collect::<Vec<_>>();
    serde_json::json!(schema.map(fields))
}
