//! What the operators of one run share.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::inputs::is_small_job;
use super::memory::Memory;
use super::settings::Settings;
use super::shuffle::buffer::{Shuffle, ShuffleWriter};
use super::shuffle::sort::{self, SortHost};
use super::workers::Workers;
use crate::batch::{Batch, Column, Data, LargeBag, Origin};
use crate::expr::{Evaluator, Expr, Host, SortKey};
use crate::functions::{BagStore, BagWriter, Registry, Task};
use crate::locking::lock;
use crate::logical::{NodeId, Operator};
use crate::physical::{Node, Plan};
use crate::storage::{line_number, shown};
use crate::syntax::{Diagnostic, Span};
use crate::udf::{Counts, Udfs};

/// A small job's memory is shared out as if among this many threads, so that no order of rows depends on their number.
const SMALL_JOB_THREADS: usize = 4;

/// All that differs between two runs of a plan over the same input: the current time, and the random numbers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RunSeed {
    started_millis: i64,
    random: u64,
}

impl RunSeed {
    pub fn draw() -> RunSeed {
        RunSeed { started_millis: jiff::Timestamp::now().as_millisecond(), random: RandomState::new().hash_one(0) }
    }
}

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub memory: Arc<Memory>,
    pub workers: Workers,
    registry: &'a Registry,
    seed: RunSeed,
    /// Whether the rows of several sources can end up in one relation.
    pub has_union: bool,
    /// A small job adds doubles in the order of its input, as Apache Pig does. Any other adds them exactly.
    pub is_small_job: bool,
    /// Each finished scalar's rows: none, one, or two for any more.
    pub scalars: Mutex<HashMap<NodeId, Batch>>,
    /// Where workers leave their rejects, if the job keeps them.
    pub rejects: Option<Arc<Shuffle>>,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan, registry: &'a Registry, settings: &'a Settings, seed: RunSeed) -> Context<'a> {
        let is_small_job = is_small_job(plan, settings);
        let memory = if is_small_job {
            Memory::with_share(settings, settings.memory_limit / SMALL_JOB_THREADS)
        } else {
            Memory::new(settings)
        };
        let has_union = plan.nodes.iter().any(|node| matches!(node.operator, Operator::Union));

        Context {
            plan,
            settings,
            memory,
            workers: Workers::new(settings, is_small_job),
            registry,
            seed,
            has_union,
            is_small_job,
            scalars: Mutex::default(),
            rejects: None,
        }
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        let folder = self.settings.folder.clone();
        let mut task = Task::new(self.settings.zone, self.seed.started_millis, self.seed.random, folder);
        task.adds_exactly = !self.is_small_job;
        task.gate = self.settings.gate.clone();
        task.null_markers = self.settings.null_markers.clone();

        Evaluator::new(task, self)
    }

    /// What the user's code has counted since this was last asked.
    pub fn take_counts(&self) -> Counts {
        self.registry.resolver().map(Udfs::take_counts).unwrap_or_default()
    }

    /// A shuffle of one partition, which only holds rows in the order of their tasks.
    pub fn buffer(&self) -> Arc<Shuffle> {
        Shuffle::new(1, &self.memory)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        self.settings.monitor.check_cancelled()
    }
}

impl SortHost for Context<'_> {
    fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    fn workers(&self) -> &Workers {
        &self.workers
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Context::evaluator(self)
    }

    fn check_cancelled(&self) -> Result<()> {
        Context::check_cancelled(self)
    }
}

impl Host for Context<'_> {
    fn registry(&self) -> &Registry {
        self.registry
    }

    fn batch_rows(&self) -> usize {
        self.settings.batch_rows
    }

    fn batch_bytes(&self) -> usize {
        self.memory.batch_bytes()
    }

    fn scalar(&self, node: usize) -> Result<Column> {
        let rows = lock(&self.scalars)[&node].clone();

        if rows.len() > 1 {
            bail!(many_scalar_rows(&self.plan.nodes[node]));
        }

        Ok(if rows.is_empty() { Column::null(1) } else { Data::Tuple(rows).into() })
    }

    fn sort_bag(&self, bag: &LargeBag, keys: &[SortKey]) -> Result<LargeBag> {
        sort::sort_bag(self, bag, keys)
    }

    fn check_cancelled(&self) -> Result<()> {
        Context::check_cancelled(self)
    }

    fn describe_origin(&self, origin: &Origin) -> String {
        let line = line_number(origin);
        let file = shown(&origin.file);

        match line {
            Ok(line) => format!("{file}:{line}"),
            Err(_) => file,
        }
    }
}

impl BagStore for Context<'_> {
    fn new_bag(&self) -> Box<dyn BagWriter + '_> {
        let rows = self.buffer();
        Box::new(GrowingBag { context: self, writer: rows.writer(), rows })
    }

    fn sort_by_first_field(&self, bag: &LargeBag, is_descending: bool) -> Result<LargeBag> {
        self.sort_bag(bag, &[SortKey { value: Expr::field_of(None, 0), is_descending }])
    }
}

struct GrowingBag<'a> {
    context: &'a Context<'a>,
    rows: Arc<Shuffle>,
    writer: ShuffleWriter,
}

impl BagWriter for GrowingBag<'_> {
    fn push(&mut self, rows: Batch) -> Result<()> {
        self.context.check_cancelled()?;

        let slices = rows.slices_by_text(self.context.memory.batch_bytes());
        slices.iter().try_for_each(|rows| self.writer.append(rows))
    }

    fn finish(mut self: Box<Self>) -> Result<LargeBag> {
        self.writer.flush()?;
        Ok(self.rows)
    }
}

fn many_scalar_rows(scalar: &Node) -> Diagnostic {
    if let Operator::Scalar { is_subquery: true } = scalar.operator {
        let error = Diagnostic::new(Span::default(), "a subquery that stands for a value gave more than one row");
        return error.help("use an aggregate or LIMIT 1 in it, or compare with IN");
    }

    let alias = scalar.alias.as_deref().unwrap_or_default();
    Diagnostic::new(Span::default(), format!("`{alias}` is read as one value here, but it has more than one row"))
        .help(format!("for a field of the current row, leave out `{alias}.`, or after a JOIN write `{alias}::`"))
}
