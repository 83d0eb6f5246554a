//! Runs one pass: each worker takes tasks from the source, and pushes their batches through its pipeline.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::load_predicate::predicate_of;
use super::pipeline::Pipeline;
use super::state::State;
use crate::batch::{Batch, SourceChunk, WarningKind, limits};
use crate::exec::context::Context;
use crate::exec::emit::{Emit, emit_in_batches};
use crate::exec::operators::java_storage;
use crate::exec::outcome::Tally;
use crate::exec::position::Position;
use crate::exec::workers::{Stack, TaskQueue};
use crate::expr::{Evaluator, Host};
use crate::locking::lock;
use crate::logical::{Load, NodeId, Operator};
use crate::physical::Node;
use crate::physical::Pass;
use crate::storage::{Loader, Part, Parts, Request, Split};
use crate::syntax::Located;

/// A pass with more edges than this may not fit on the stack of the thread that runs the plan.
const SHALLOW_EDGES: usize = 40;
/// The numbers that functions know tasks by leave room for this many splits.
const TASK_NUMBERS_PER_SOURCE: u64 = 1_000_000;

/// The positions of a pass's tasks, from that of the first.
#[derive(Clone, Copy)]
pub enum Numbering {
    Splits(Position),
    /// They are all parts of one task of a cluster.
    Parts(Position),
}

impl Numbering {
    fn position(self, task: usize) -> Position {
        match self {
            Numbering::Splits(first) => Position { split: first.split + task as u32, ..first },
            Numbering::Parts(first) => Position { part: task as u32, ..first },
        }
    }
}

/// What a pass reads.
enum Source<'a> {
    Load(Box<Scan<'a>>),
    Stage { task_count: usize },
}

/// A LOAD, as one pass reads it.
struct Scan<'a> {
    splits: &'a [Split],
    loader: Arc<dyn Loader>,
    request: Request,
}

impl<'a> Scan<'a> {
    fn new(node: &Node, load: &'a Load, context: &Context) -> Result<Scan<'a>> {
        let predicate = node.condition.as_ref().map(|condition| predicate_of(condition, context)).unwrap_or_default();
        let request = Request { predicate, working_bytes: context.memory.working_bytes, ..load.request.clone() };

        Ok(Scan { splits: &load.splits, loader: java_storage::loader(load, context.registry())?, request })
    }
}

impl Source<'_> {
    fn task_count(&self) -> usize {
        match self {
            Source::Load(scan) => scan.splits.len(),
            Source::Stage { task_count } => *task_count,
        }
    }

    /// Any number of workers can share a split that is a stream.
    fn useful_threads(&self) -> usize {
        match self {
            Source::Load(scan) if scan.splits.iter().any(is_stream) => usize::MAX,
            _ => self.task_count(),
        }
    }
}

fn is_stream(split: &Split) -> bool {
    matches!(split, Split::Stream(_))
}

/// `task_count` is that of the source, if it is a stage. A LOAD has a task for each split.
pub fn run(context: &Context, states: &[State], pass: &Pass, numbering: Numbering, task_count: usize) -> Result<Tally> {
    let node = &context.plan.nodes[pass.source];
    let source = match &node.operator {
        Operator::Load(load) => Source::Load(Box::new(Scan::new(node, load, context)?)),
        _ => Source::Stage { task_count },
    };
    context.settings.monitor.task_count.fetch_add(source.task_count() as u64, Ordering::Relaxed);

    let tally = Mutex::new(Tally::default());
    let streams = OpenStreams::default();
    let work = |queue: &TaskQueue| {
        let mut worker = Worker::new(context, states, pass, numbering)?;
        match &source {
            Source::Load(scan) => worker.read_load(scan, &streams, queue),
            Source::Stage { task_count } => worker.read_stage(&states[pass.source], *task_count, queue),
        }

        let counted = worker.finish()?;
        lock(&tally).absorb(counted);
        Ok(())
    };

    let stack = if pass.edges.len() > SHALLOW_EDGES { Stack::Large } else { Stack::Ordinary };
    context.workers.run(source.useful_threads(), stack, |queue| queue.report(Position::LAST, work(queue)))?;
    context.registry().end_pass()?;

    Ok(std::mem::take(&mut *lock(&tally)))
}

/// A split whose parts are being taken.
struct OpenSplit<'a> {
    next: Position,
    /// `None` once the parts have run out, or are not wanted.
    parts: Option<Parts<'a>>,
}

/// The compressed files that workers are in the middle of. One that has no split left to claim helps with these.
type OpenStreams<'a> = Mutex<Vec<Arc<Mutex<OpenSplit<'a>>>>>;

struct Worker<'a> {
    context: &'a Context<'a>,
    source_id: NodeId,
    source: &'a Node,
    pipeline: Pipeline<'a>,
    evaluator: Evaluator<'a>,
    numbering: Numbering,
    rows_loaded: u64,
}

impl<'a> Worker<'a> {
    fn new(context: &'a Context<'a>, states: &'a [State], pass: &'a Pass, numbering: Numbering) -> Result<Worker<'a>> {
        let mut evaluator = context.evaluator();
        if context.rejects.is_some() {
            evaluator.keep_rejects();
        }

        Ok(Worker {
            context,
            source_id: pass.source,
            source: &context.plan.nodes[pass.source],
            pipeline: Pipeline::new(context, states, pass)?,
            evaluator,
            numbering,
            rows_loaded: 0,
        })
    }

    fn read_stage(&mut self, state: &State, task_count: usize, queue: &TaskQueue) {
        while let Some(task) = queue.claim(task_count) {
            let position = self.numbering.position(task);
            let outcome = self.run_task(position, |evaluator, emit| {
                state.stage().read(task, evaluator, &mut |evaluator, mut rows| {
                    if let Some(rejects) = &mut evaluator.rejects {
                        rows = rejects.start_batch(rows, None, None);
                    }
                    emit(evaluator, rows)
                })
            });

            queue.report(position, outcome);
            self.count_task();
        }
    }

    fn read_load<'s>(&mut self, scan: &'s Scan, streams: &OpenStreams<'s>, queue: &TaskQueue) {
        while let Some(split) = self.claim_split(scan, streams, queue) {
            self.read_parts(&split, queue);
            self.count_task();
        }

        let streams = lock(streams).clone();
        for split in &streams {
            self.read_parts(split, queue);
        }
    }

    fn claim_split<'s>(
        &self,
        scan: &'s Scan,
        streams: &OpenStreams<'s>,
        queue: &TaskQueue,
    ) -> Option<Arc<Mutex<OpenSplit<'s>>>> {
        // A split is claimed and listed under one lock, so that no worker leaves while a stream is about to be listed.
        let mut streams = lock(streams);
        let task = queue.claim(scan.splits.len())?;
        let split = &scan.splits[task];
        let position = self.numbering.position(task);

        let parts = match scan.loader.open(split, &scan.request).at(self.source.span) {
            Ok(parts) => Some(parts),
            Err(error) => {
                queue.report(position, Err(error));
                None
            }
        };

        let open = Arc::new(Mutex::new(OpenSplit { next: position, parts }));
        if is_stream(split) {
            streams.push(open.clone());
        }
        Some(open)
    }

    /// Parts are made under the split's lock and run outside it, so one worker decompresses while others parse.
    fn read_parts(&mut self, split: &Mutex<OpenSplit>, queue: &TaskQueue) {
        while !queue.has_failed() {
            let Some((position, part)) = self.next_part(&mut lock(split)) else { return };

            let outcome = part.and_then(|part| self.read_part(position, part));
            queue.report(position, outcome.at(self.source.span));
        }
    }

    /// Closes the split if it has no more parts, or if no sink wants them.
    fn next_part<'s>(&mut self, split: &mut OpenSplit<'s>) -> Option<(Position, Result<Part<'s>>)> {
        let position = split.next;
        split.next.part += 1;

        if let Some(parts) = &mut split.parts
            && self.pipeline.start_task(position)
            && let Some(part) = parts.next()
        {
            return Some((position, part));
        }

        split.parts = None;
        None
    }

    fn read_part(&mut self, position: Position, part: Part) -> Result<()> {
        let source = self.source;
        let mut rows_loaded = 0;

        self.run_task(position, |evaluator, emit| {
            part(&mut |rows: Batch, chunk: Option<&SourceChunk>| {
                rows_loaded += rows.len() as u64;
                emit_loaded(source, rows, chunk, evaluator, emit)
            })
        })?;

        self.rows_loaded += rows_loaded;
        Ok(())
    }

    fn run_task(&mut self, position: Position, read: impl FnOnce(&mut Evaluator, Emit) -> Result<()>) -> Result<()> {
        if !self.pipeline.start_task(position) {
            return Ok(());
        }
        self.evaluator.task.restart(self.task_number(position));

        let mut deliver = |evaluator: &mut Evaluator, rows| self.pipeline.deliver(self.source_id, rows, evaluator);
        limits::within_limits(|| read(&mut self.evaluator, &mut deliver)).at(self.source.span)?;

        self.pipeline.end_task(&mut self.evaluator)
    }

    /// The number that functions know a task by. It is the same for every pass over the task, and unlike that of any
    /// other task that a UNION could mix it with.
    fn task_number(&self, position: Position) -> u64 {
        let source = if self.context.has_union { self.source_id as u64 } else { 0 };
        let node_count = self.context.plan.nodes.len() as u64;

        u64::from(position.split) + TASK_NUMBERS_PER_SOURCE * (source + node_count * u64::from(position.part))
    }

    fn count_task(&self) {
        self.context.settings.monitor.tasks_done.fetch_add(1, Ordering::Relaxed);
    }

    fn finish(self) -> Result<Tally> {
        let measures = self.pipeline.end_pass()?;
        Ok(Tally { rows_loaded: self.rows_loaded, warnings: self.evaluator.task.warnings, measures })
    }
}

/// Passes on what a loader has read. Meanwhile the evaluator has the chunk, by which a warning finds a value's line.
fn emit_loaded(
    load: &Node,
    rows: Batch,
    chunk: Option<&SourceChunk>,
    evaluator: &mut Evaluator,
    emit: Emit,
) -> Result<bool> {
    evaluator.task.chunk = chunk.cloned();
    if let Some(SourceChunk { text, warning: Some(warning), .. }) = chunk {
        let first = &text[warning.examples[0].range()];
        let count = warning.examples.len() as u64;
        evaluator.task.warn_of(WarningKind::Input, load.span, warning.problem.clone(), first, count);
    }

    let mut rows = match load.width {
        Some(width) => rows.resized(width),
        None => rows,
    };
    if let (Some(rejects), Operator::Load(load)) = (&mut evaluator.rejects, &load.operator) {
        rows = rejects.start_batch(rows, chunk, load.request.record_delimiter.as_deref());
    }
    let wants_more = emit_in_batches(&rows, evaluator, emit);

    evaluator.task.chunk = None;
    if let Some(rejects) = &mut evaluator.rejects {
        rejects.end_batch();
    }
    wants_more
}
