//! `--report`: a record of the run as JSON, for a scheduler to read. `docs/nightly.md` describes the format.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use serde::Serialize;
use serde_json::Value;

use super::secrets::Secrets;
use super::{INTERRUPTED, SUCCESS, script_name, values};
use crate::api::{Record, Sums};
use crate::storage::{Config, Places};
use crate::{Mistake, Session};

/// It changes only when a field is taken away, or changes its meaning.
const FORMAT_VERSION: u32 = 1;
/// These have only words and times of our own, which must stay as they are even if a password is the same.
const OWN_FIELDS: [&str; 5] = ["pig", "status", "kind", "started", "ended"];

pub struct RunReport<'a> {
    path: PathBuf,
    arguments: &'a ArgMatches,
    started: Instant,
    started_at: String,
}

/// How a run has ended.
pub struct Ending {
    pub exit_code: u8,
    pub mistakes: Vec<Mistake>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    /// It stays so if the process is killed.
    Running,
    Succeeded,
    Failed,
    Interrupted,
}

#[derive(Serialize)]
struct Contents<'a> {
    version: u32,
    pig: &'static str,
    script: Option<&'a str>,
    status: Status,
    exit_code: Option<u8>,
    started: &'a str,
    ended: Option<String>,
    seconds: Option<f64>,
    errors: Vec<ReportedError<'a>>,
    totals: Option<Sums>,
    #[serde(flatten)]
    record: Option<&'a Record>,
}

#[derive(Serialize)]
struct ReportedError<'a> {
    message: &'a str,
    place: Option<String>,
}

impl<'a> RunReport<'a> {
    /// Writes the report at once, so that the last run's is never taken for this one's.
    pub fn start(path: &str, session: &Session, arguments: &'a ArgMatches, started: Instant) -> Result<RunReport<'a>> {
        // A link stays one.
        let path = Path::new(path).canonicalize().or_else(|_| std::path::absolute(path))?;
        ensure!(!path.exists() || path.is_file(), "--report needs a file, and {} is not one", path.display());

        let options = ["param_file", "propertyFile", "conf", "logfile"];
        let mut others = options.into_iter().flat_map(|option| values(arguments, option)).chain(script_name(arguments));
        if let Some(other) = others.find(|other| Path::new(other).canonicalize().is_ok_and(|other| other == path)) {
            bail!("the report would replace {other}");
        }

        let report = RunReport { path, arguments, started, started_at: Record::now() };
        report.write(session, None)?;
        Ok(report)
    }

    /// The file is whole at every moment.
    pub fn write(&self, session: &Session, ending: Option<&Ending>) -> Result<()> {
        let mut contents = serde_json::to_value(self.contents(session, ending))?;
        hide_secrets(&mut contents, &mut Secrets::of(session));
        let text = serde_json::to_string_pretty(&contents)? + "\n";

        // The user has named this file, so the script's permissions do not apply.
        let system = Places::new(PathBuf::new(), Config::default()).file_system(&self.path)?;
        system.put(&mut text.as_bytes(), &self.path).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn contents<'c>(&'c self, session: &'c Session, ending: Option<&'c Ending>) -> Contents<'c> {
        let exit_code = ending.map(|ending| ending.exit_code);
        let status = match exit_code {
            None => Status::Running,
            Some(SUCCESS) => Status::Succeeded,
            Some(INTERRUPTED) => Status::Interrupted,
            Some(_) => Status::Failed,
        };

        let reported = |mistake: &'c Mistake| ReportedError {
            message: &mistake.message,
            place: mistake.position.as_ref().map(|position| format!("{}:{}", position.file, position.line)),
        };
        Contents {
            version: FORMAT_VERSION,
            pig: env!("CARGO_PKG_VERSION"),
            script: script_name(self.arguments),
            status,
            exit_code,
            started: &self.started_at,
            ended: ending.map(|_| Record::now()),
            seconds: ending.map(|_| Record::seconds_since(self.started)),
            errors: ending.iter().flat_map(|ending| &ending.mistakes).map(reported).collect(),
            totals: session.record.as_ref().map(Record::sums),
            record: session.record.as_ref(),
        }
    }
}

fn hide_secrets(value: &mut Value, secrets: &mut Secrets) {
    match value {
        Value::String(text) => *text = secrets.hide_in(text),
        Value::Array(values) => values.iter_mut().for_each(|value| hide_secrets(value, secrets)),
        Value::Object(fields) => {
            let others = fields.iter_mut().filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str()));
            others.for_each(|(_, value)| hide_secrets(value, secrets));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
