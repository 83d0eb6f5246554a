//! What a session's jobs have read, written, counted and warned of.
//!
//! The fields are those of the report, whose format `docs/nightly.md` describes. It has no arguments of loaders and
//! storers, since those may be passwords.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;

use super::report::{Case, counted};
use crate::batch::WarningKind;
use crate::exec::Outcome;
use crate::logical::{self, Load, NodeId, Operator, Store};
use crate::physical;
use crate::storage::{Split, shown};
use crate::syntax::{Diagnostic, Sources, Span};

/// Each counter's value, by its group and then its name.
type Counters = BTreeMap<String, BTreeMap<String, i64>>;

#[derive(Serialize)]
pub(crate) struct Record {
    jobs: Vec<Job>,
    warnings: Vec<GivenWarning>,
    /// Over all jobs.
    counters: Counters,
    /// The job that is running, and since when.
    #[serde(skip)]
    open: Option<(Job, Instant)>,
    /// It is told of each job's start and end.
    #[serde(skip)]
    log: fn(&str),
}

#[derive(Serialize)]
struct Job {
    /// Counts from one.
    number: usize,
    succeeded: bool,
    started: String,
    seconds: f64,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    spilled_bytes: u64,
    rejects: Option<Rejects>,
    counters: Counters,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Path,
    Table,
    /// The rows of a DUMP or a SELECT.
    Result,
}

/// A number is `None` if the job has failed before it was known.
#[derive(Serialize)]
struct Input {
    kind: Kind,
    name: String,
    place: Option<String>,
    files: Option<usize>,
    bytes: Option<u64>,
    rows: Option<u64>,
    #[serde(skip)]
    span: Span,
}

#[derive(Serialize)]
struct Output {
    kind: Kind,
    name: Option<String>,
    place: Option<String>,
    /// The names of the inputs that its rows depend on.
    inputs: Vec<String>,
    bytes: Option<u64>,
    rows: Option<u64>,
    /// Where its files are written. A table's are moved from there afterwards.
    #[serde(skip)]
    path: Option<PathBuf>,
}

#[derive(Serialize)]
struct Rejects {
    file: String,
    rows: u64,
    set_aside: u64,
}

#[derive(Serialize)]
struct GivenWarning {
    kind: WarningKind,
    message: String,
    place: Option<String>,
    job: Option<usize>,
    rows: Option<u64>,
    file: Option<String>,
    line: Option<u64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Sums {
    rows_read: u64,
    bytes_read: u64,
    rows_written: u64,
    bytes_written: u64,
    warnings: usize,
    rejects: u64,
    set_aside: u64,
    spilled_bytes: u64,
}

impl Record {
    pub fn new(log: fn(&str)) -> Record {
        Record { jobs: Vec::new(), warnings: Vec::new(), counters: BTreeMap::new(), open: None, log }
    }

    /// The time in UTC, to the millisecond.
    pub fn now() -> String {
        format!("{:.3}", jiff::Timestamp::now())
    }

    pub fn seconds_since(started: Instant) -> f64 {
        started.elapsed().as_millis() as f64 / 1000.0
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    pub fn has_failed_since(&self, first_job: usize) -> bool {
        self.jobs[first_job..].iter().any(|job| !job.succeeded)
    }

    pub fn jobs_since(&self, first_job: usize) -> serde_json::Value {
        serde_json::json!(self.jobs[first_job..])
    }

    pub fn sums(&self) -> Sums {
        let mut sums = Sums { warnings: self.warnings.len(), ..Sums::default() };

        for job in &self.jobs {
            sums.rows_read += job.inputs.iter().filter_map(|input| input.rows).sum::<u64>();
            sums.bytes_read += job.inputs.iter().filter_map(|input| input.bytes).sum::<u64>();
            sums.rows_written += job.outputs.iter().filter_map(|output| output.rows).sum::<u64>();
            sums.bytes_written += job.outputs.iter().filter_map(|output| output.bytes).sum::<u64>();
            sums.spilled_bytes += job.spilled_bytes;

            if let Some(rejects) = &job.rejects {
                sums.rejects += rejects.rows;
                sums.set_aside += rejects.set_aside;
            }
        }
        sums
    }

    /// `plan` is as the script has it, before its tables have become files.
    pub(super) fn start_job(&mut self, plan: &logical::Plan, sources: &Sources) {
        let mut inputs: Vec<Input> = Vec::new();
        let mut known = HashSet::new();
        for node in &plan.nodes {
            let Operator::Load(load) = &node.operator else { continue };
            let (kind, name) = name_of(load);

            if known.insert((node.span, name.clone())) {
                let place = sources.file_and_line(node.span);
                inputs.push(Input { kind, name, place, files: None, bytes: None, rows: None, span: node.span });
            }
        }
        let outputs: Vec<Output> = plan.outputs().into_iter().map(|id| Output::of(plan, id, sources)).collect();

        let read = Vec::from_iter(inputs.iter().map(|input| input.name.as_str())).join(", ");
        let number = self.jobs.len() + 1;
        (self.log)(&format!("job {number} started, and reads {}", if read.is_empty() { "nothing" } else { &read }));

        let started = Record::now();
        let job = Job {
            number,
            succeeded: false,
            started,
            seconds: 0.0,
            inputs,
            outputs,
            spilled_bytes: 0,
            rejects: None,
            counters: Counters::new(),
        };
        self.open = Some((job, Instant::now()));
    }

    /// The job's outputs have their names, but those for tables have not been moved yet.
    pub(super) fn add_outcome(&mut self, plan: &physical::Plan, outcome: &Outcome) {
        let Some((job, _)) = &mut self.open else { return };

        job.inputs.iter_mut().for_each(|input| input.measure(plan, outcome));
        measure_outputs(&mut job.outputs, plan, outcome);
        job.spilled_bytes = outcome.spilled_bytes;
        job.rejects = outcome.rejects.as_ref().map(|kept| Rejects {
            file: shown(&kept.path),
            rows: kept.rows,
            set_aside: kept.set_aside,
        });

        for ((group, name), amount) in &outcome.counts.counters {
            for counters in [&mut self.counters, &mut job.counters] {
                let value = counters.entry(group.clone()).or_default().entry(name.clone()).or_default();
                *value = value.saturating_add(*amount);
            }
        }
    }

    pub(super) fn end_job(&mut self, succeeded: bool) {
        let Some((mut job, started)) = self.open.take() else { return };
        job.succeeded = succeeded;
        job.seconds = Record::seconds_since(started);

        // What a failed job has written is taken back.
        if !succeeded {
            for output in &mut job.outputs {
                output.rows = None;
                output.bytes = None;
            }
        }

        let written = job.outputs.iter().filter_map(|output| output.rows).sum();
        let ending = if succeeded { format!("wrote {}", counted(written, "row")) } else { "failed".to_owned() };
        (self.log)(&format!("job {} {ending} after {:.3} s", job.number, job.seconds));
        self.jobs.push(job);
    }

    pub(super) fn add_warning(
        &mut self,
        kind: WarningKind,
        warning: &Diagnostic,
        count: u64,
        first: Option<&Case>,
        sources: &Sources,
    ) {
        let is_about_rows = !matches!(kind, WarningKind::Script | WarningKind::MissingInput);

        self.warnings.push(GivenWarning {
            kind,
            message: warning.message.clone(),
            place: sources.file_and_line(warning.span),
            job: self.open.as_ref().map(|(job, _)| job.number),
            rows: is_about_rows.then_some(count),
            file: first.map(|first| first.file.clone()),
            line: first.and_then(|first| first.line),
        });
    }
}

fn name_of(load: &Load) -> (Kind, String) {
    match &load.table {
        Some(table) => (Kind::Table, table.name.to_string()),
        None => (Kind::Path, load.location.written.clone()),
    }
}

impl Input {
    /// A table has become any number of LOADs, whose locations start with its name.
    fn is_read_by(&self, load: &Load, span: Span) -> bool {
        let written = load.location.written.as_str();
        let name = if self.kind == Kind::Table { written.split(',').next() } else { Some(written) };
        span == self.span && name == Some(&self.name)
    }

    fn measure(&mut self, plan: &physical::Plan, outcome: &Outcome) {
        let mut files: HashSet<&Path> = HashSet::new();
        let mut bytes = 0;
        let mut rows = Some(0);
        let mut knows_files = true;

        for (id, node) in plan.nodes.iter().enumerate() {
            let Operator::Load(load) = &node.operator else { continue };
            if !self.is_read_by(load, node.span) {
                continue;
            }

            for (file, range) in load.splits.iter().flat_map(Split::ranges) {
                files.insert(&file.path);
                // A pipe has no size until it ends, and a last split may reach past its file's end.
                if file.has_known_size() {
                    bytes += range.end.min(file.size) - range.start;
                }
            }
            // A class in Java finds its own input, and tells only its size.
            if load.java.is_some() {
                bytes += node.input_bytes;
                knows_files = false;
            }
            rows = rows.zip(outcome.rows_loaded.get(&id)).map(|(rows, more)| rows + more);
        }

        self.files = knows_files.then_some(files.len());
        self.bytes = Some(bytes);
        self.rows = rows;
    }
}

impl Output {
    fn of(plan: &logical::Plan, id: NodeId, sources: &Sources) -> Output {
        let store = plan.store(id);
        let (kind, name) = match store {
            Some(Store { table: Some(write), .. }) => (Kind::Table, Some(write.table.name.to_string())),
            Some(store) => (Kind::Path, Some(shown(&store.path))),
            None => (Kind::Result, None),
        };

        let loads = plan.loads_behind([id]).into_iter().filter_map(|load| plan.load(load));
        let inputs: indexmap::IndexSet<String> = loads.map(|load| name_of(load).1).collect();

        Output {
            kind,
            name,
            place: sources.file_and_line(plan.nodes[id].span),
            inputs: inputs.into_iter().collect(),
            bytes: None,
            rows: None,
            path: store.map(|store| store.path.clone()),
        }
    }
}

fn measure_outputs(outputs: &mut [Output], plan: &physical::Plan, outcome: &Outcome) {
    let stores: Vec<&Store> = plan.outputs().into_iter().filter_map(|id| plan.store(id)).collect();
    let mut stored: Vec<&(PathBuf, u64)> = outcome.stored.iter().collect();
    let mut collected = outcome.collected.iter();

    for output in outputs {
        let Some(path) = &output.path else {
            output.rows = collected.next().map(|rows| rows.row_count() as u64);
            continue;
        };

        // Storers that write to a database may all name one path, and are committed in order.
        let Some(at) = stored.iter().position(|(stored, _)| stored == path) else { continue };
        output.rows = Some(stored.remove(at).1);
        output.bytes = stores.iter().find(|store| store.path == *path).and_then(|store| stored_bytes(store));
    }
}

/// The size of an output's files. `None` if it has none, or if they cannot be listed, which is no reason to fail.
fn stored_bytes(store: &Store) -> Option<u64> {
    if !store.makes_folder() {
        return None;
    }

    let system = store.places.file_system(&store.path).ok()?;
    let entries = system.tree(system.status(&store.path).ok()??).ok()?;
    Some(entries.iter().filter(|entry| !entry.is_folder).map(|entry| entry.size).sum())
}
