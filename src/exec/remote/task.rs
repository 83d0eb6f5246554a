//! Runs one task on the local operators: blocks become the source's rows, and what the sinks hold becomes blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::blocks::{Inbox, Outbox, SendBlock};
use super::messages::{Input, Job, Report, Round, Sent, Work};
use super::notes;
use crate::batch::{Batch, key_cells};
use crate::exec::context::Context;
use crate::exec::coordination::limit::Quota;
use crate::exec::coordination::order::Boundary;
use crate::exec::coordination::skew::Routing;
use crate::exec::operators::java_storage;
use crate::exec::operators::limit::{LimitStage, NO_LIMIT};
use crate::exec::operators::store::StoreStage;
use crate::exec::position::Position;
use crate::exec::scheduler::pass::{self, Numbering};
use crate::exec::scheduler::state::State;
use crate::exec::shuffle::buffer::Shuffle;
use crate::exec::shuffle::hash::{HashShuffle, MAX_PARTITIONS, REDUCE_TASK_BYTES, ShuffleKeys, is_indivisible};
use crate::exec::shuffle::key_ranges::KeyRanges;
use crate::exec::stage::Stage;
use crate::functions::Registry;
use crate::locking::lock;
use crate::logical::{Layout, NodeId, Operator, Store};
use crate::physical::Node;
use crate::physical::Pass;
use crate::storage::is_remote;
use crate::syntax::{Diagnostic, Located, Span};
use crate::udf::JavaStorage;

/// A task partitions its rows by another hash than the one that brought them together, or any that splits a partition.
const ARRIVAL_SEED: u32 = 1 << 16;

/// All that one task is given.
pub struct Task {
    pub job: Job,
    pub round: Round,
    pub number: u32,
    pub input: Input,
    /// The blocks of the round's source.
    pub blocks: Inbox,
    /// The blocks of the JOINs' inputs that are broadcast.
    pub side_blocks: Inbox,
}

impl Task {
    pub fn run(mut self, registry: &Registry, send: SendBlock) -> Result<Report> {
        self.narrow_plan();
        let Task { job, round, number, input, blocks, side_blocks } = self;

        let context = Context::new(&job.plan, registry, &job.settings, job.seed);
        *lock(&context.scalars) = round.scalars;

        let send: SendBlock = if matches!(round.work, Work::Sample(_)) { &mut |_, _| Ok(()) } else { send };
        let position = Position { pass: round.number, split: number, part: 0 };
        let mut runner = Runner {
            context: &context,
            job: &job,
            source: round.source,
            work: &round.work,
            input,
            outbox: Outbox { send, position, is_shuffled: round.is_shuffled },
            report: Report { task: number, checksum: blocks.checksum, ..Report::default() },
        };

        runner.run(blocks, side_blocks).at(job.plan.nodes[round.source].span)?;
        registry.end_pass()?;

        Ok(Report { spilled_bytes: context.memory.spilled_bytes(), counts: context.take_counts(), ..runner.report })
    }

    /// Makes the plan say what this task alone does.
    fn narrow_plan(&mut self) {
        let nodes = &mut self.job.plan.nodes;

        if let Operator::Load(load) = &mut nodes[self.round.source].operator
            && let Input::Splits { splits, .. } = &mut self.input
        {
            load.splits = std::mem::take(splits);
        }

        for node in nodes {
            match &mut node.operator {
                Operator::Stream(stream) => stream.is_one_task = true,
                // The round has as many tasks as PARALLEL asks for part files, so each task writes one.
                Operator::Store(store) if self.round.task_count > 1 && store.layout != Layout::Mapped => {
                    store.layout = Layout::Reduced(None);
                }
                _ => {}
            }
        }
    }
}

struct Runner<'a, 'o> {
    context: &'a Context<'a>,
    job: &'a Job,
    source: NodeId,
    work: &'a Work,
    input: Input,
    outbox: Outbox<'o>,
    report: Report,
}

impl<'a> Runner<'a, '_> {
    fn run(&mut self, blocks: Inbox, side_blocks: Inbox) -> Result<()> {
        match self.work {
            Work::Pass { pass, .. } | Work::Sample(pass) | Work::PassAndDivide(pass, _) => {
                self.run_pass(pass, blocks, side_blocks)
            }
            Work::Divide(boundaries) => self.divide(self.source, boundaries, blocks.into_rows()),
            Work::Forward(routing) => self.forward(routing, blocks),
            Work::Command => self.run_command(blocks),
            Work::Write(storage) => self.write_part(storage, blocks),
        }
    }

    fn node(&self, id: NodeId) -> &'a Node {
        &self.job.plan.nodes[id]
    }

    fn run_pass(&mut self, pass: &Pass, blocks: Inbox, side_blocks: Inbox) -> Result<()> {
        let mut states: Vec<State> = self.job.plan.nodes.iter().map(|_| State::Empty).collect();
        for id in pass.sinks() {
            states[id] = self.start_sink(id).at(self.node(id).span)?;
        }
        self.start_steps(pass, side_blocks, &mut states)?;
        states[self.source] = match self.node(self.source).operator {
            Operator::Limit(_) | Operator::Materialize | Operator::Stream(_) => self.finished_source(blocks)?,
            _ => self.filled_source(blocks)?,
        };

        let task_count = states[self.source].prepare(self.context)?;
        let numbering = match self.input {
            Input::Splits { first, .. } => Numbering::Splits(Position { split: first, ..self.outbox.position }),
            _ => Numbering::Parts(self.outbox.position),
        };
        self.report.tally = pass::run(self.context, &states, pass, numbering, task_count)?;
        states[self.source] = State::Empty;

        for id in pass.sinks() {
            let sink = std::mem::replace(&mut states[id], State::Empty);
            self.deliver(id, sink).at(self.node(id).span)?;
        }
        Ok(())
    }

    fn start_sink(&self, id: NodeId) -> Result<State<'a>> {
        if let Work::Pass { partition_counts, .. } = self.work
            && let Some(&partition_count) = partition_counts.get(&id)
        {
            return State::start(self.context, id, partition_count);
        }

        let node = self.node(id);
        match &node.operator {
            Operator::Store(store) if store.java.is_none() => self.start_attempt(id, store),
            // Rows that are not shuffled by key are only held, as a LIMIT holds them, until more is known of them all.
            _ => Ok(State::Limit(LimitStage::new(node, self.context))),
        }
    }

    fn start_attempt(&self, id: NodeId, store: &'a Store) -> Result<State<'a>> {
        let folder = &self.job.attempts_folders[&id];

        if !is_remote(folder) && !folder.is_dir() {
            let message = format!("a Spark worker cannot reach {}", store.path.display());
            let help = "store to HDFS, to S3, or to a folder that every worker has at the same path";
            bail!(Diagnostic::new(Span::default(), message).help(help));
        }

        Ok(State::Store(Box::new(StoreStage::for_attempt(store, folder, self.context.memory.working_bytes)?)))
    }

    /// Starts the nodes that rows stream through, and builds the table of each that is a JOIN.
    fn start_steps(&self, pass: &Pass, side_blocks: Inbox, states: &mut [State<'a>]) -> Result<()> {
        let mut broadcast_rows: BTreeMap<NodeId, Vec<Batch>> = BTreeMap::new();
        for block in side_blocks.into_blocks() {
            let block = block?;
            broadcast_rows.entry(block.label.node).or_default().push(block.rows()?);
        }

        for edge in pass.edges.iter().filter(|edge| !edge.is_sink) {
            states[edge.to] = State::start(self.context, edge.to, 1)?;

            if let State::Join(join) = &mut states[edge.to] {
                let batches = broadcast_rows.remove(&edge.to).unwrap_or_default();
                join.broadcast(&Batch::concat(&batches), None);
            }
        }
        Ok(())
    }

    /// The state of a source whose work an earlier round has done, so that its blocks are its result.
    fn finished_source(&self, blocks: Inbox) -> Result<State<'a>> {
        let mut quota = match self.input {
            Input::FirstRows(count) => Quota::new(count),
            _ => Quota::new(NO_LIMIT),
        };

        let stage = LimitStage::new(self.node(self.source), self.context);
        let mut writer = stage.rows.writer();
        for rows in blocks.into_rows() {
            let rows = rows?;
            writer.append(&rows.slice(0..quota.take(rows.len())))?;
            writer.flush()?;
        }
        Ok(State::Limit(stage))
    }

    /// The state of a source that has the blocks for its input.
    fn filled_source(&self, blocks: Inbox) -> Result<State<'a>> {
        let node = self.node(self.source);
        let partition_count =
            if is_indivisible(node) { 1 } else { (blocks.bytes / REDUCE_TASK_BYTES).clamp(1, MAX_PARTITIONS) };

        let mut state = State::start(self.context, self.source, partition_count)?;
        if let State::Rank(stage) = &mut state
            && let Input::RankFrom(start) = &self.input
        {
            stage.start = start.clone();
        }
        if node.inputs.is_empty() {
            return Ok(state);
        }

        match state.stage().hash_shuffle() {
            Some((shuffled, keys)) => fill_shuffles(shuffled, keys, blocks)?,
            None => self.fill_through_sink(state.stage(), blocks)?,
        }
        Ok(state)
    }

    fn fill_through_sink(&self, stage: &dyn Stage, blocks: Inbox) -> Result<()> {
        let mut sink = stage.sink(0)?;
        let mut evaluator = self.context.evaluator();

        for rows in blocks.into_rows() {
            sink.push(rows?, &mut evaluator, &mut |_, _| Ok(true))?;
        }
        sink.end_task()?;
        sink.end_pass()
    }

    /// Sends what a sink holds, or reports the files that it has written.
    fn deliver(&mut self, id: NodeId, sink: State) -> Result<()> {
        let shuffles = match sink {
            State::Store(store) => {
                self.report.attempts.push((id, store.finish_attempt()?));
                return Ok(());
            }
            State::Limit(held) if let Work::PassAndDivide(_, boundaries) = self.work => {
                let unsorted = held.rows.take_runs().into_iter().map(|run| run.read_all());
                return self.divide(id, boundaries, unsorted);
            }
            State::Limit(ref held) => std::slice::from_ref(&held.rows),
            _ => {
                let (shuffled, _) = sink.stage().hash_shuffle().expect("the other sinks shuffle by key");
                &shuffled.shuffles[..]
            }
        };

        let note = notes::take(self.context, self.node(id), &sink, shuffles)?;
        let sent = self.outbox.post_shuffles(id, shuffles)?;
        self.report.sent.insert(id, Sent { note, ..sent });
        Ok(())
    }

    fn divide(
        &mut self,
        id: NodeId,
        boundaries: &[Boundary],
        unsorted: impl Iterator<Item = Result<Batch>>,
    ) -> Result<()> {
        let Operator::Order(order) = &self.node(id).operator else { unreachable!("only ORDER has ranges") };
        let first_keys = boundaries.iter().map(|boundary| boundary.key_for(self.report.task)).collect();
        let key_ranges = KeyRanges::new(order, first_keys);

        let divided = Shuffle::new(key_ranges.count(), &self.context.memory);
        let mut writer = divided.writer();
        let mut evaluator = self.context.evaluator();
        for rows in unsorted {
            key_ranges.push(&mut writer, &rows?, &mut evaluator)?;
        }
        writer.flush()?;

        self.post(id, divided)
    }

    fn forward(&mut self, routing: &Routing, blocks: Inbox) -> Result<()> {
        let sent = self.report.sent.entry(self.source).or_default();

        for block in blocks.into_blocks() {
            let block = block?;
            let label = block.label;

            for partition in routing.destinations(label.partition, label.shuffle, label.serial()) {
                self.outbox.post(partition, &block.bytes, sent)?;
            }
        }
        Ok(())
    }

    fn run_command(&mut self, blocks: Inbox) -> Result<()> {
        let mut state = self.filled_source(blocks)?;
        let task_count = state.prepare(self.context)?;

        let output = self.context.buffer();
        let mut writer = output.writer();
        let mut evaluator = self.context.evaluator();
        for task in 0..task_count {
            state.stage().read(task, &mut evaluator, &mut |_, rows| {
                writer.append(&rows)?;
                Ok(true)
            })?;
        }
        writer.flush()?;

        self.post(self.source, output)
    }

    fn write_part(&self, storage: &JavaStorage, blocks: Inbox) -> Result<()> {
        let Operator::Store(store) = &self.node(self.source).operator else { unreachable!("only a STORE writes") };
        java_storage::write_part(self.context, store, storage, self.report.task as usize, blocks.into_rows())
    }

    fn post(&mut self, id: NodeId, rows: Arc<Shuffle>) -> Result<()> {
        let sent = self.outbox.post_shuffles(id, &[rows])?;
        self.report.sent.insert(id, sent);
        Ok(())
    }
}

/// The blocks have been through the stage's sinks in other tasks, so they go straight into its shuffles.
fn fill_shuffles(shuffled: &HashShuffle, keys: &dyn ShuffleKeys, blocks: Inbox) -> Result<()> {
    let mut writers: Vec<_> = shuffled.shuffles.iter().map(Shuffle::writer).collect();

    for block in blocks.into_blocks() {
        let block = block?;
        let rows = block.rows()?;
        let writer = &mut writers[block.label.shuffle];

        let row_keys = keys.keys(block.label.shuffle, &rows);
        let partitions = key_cells::partitions(rows.len(), &row_keys, writer.partition_count(), ARRIVAL_SEED);
        writer.push(&rows, &partitions)?;
    }

    writers.iter_mut().try_for_each(|writer| writer.flush())
}
