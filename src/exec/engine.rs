//! Runs the waves of passes, and holds what the operators share.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::join::JoinStage;
use super::limit::LimitStage;
use super::memory::Memory;
use super::shuffle::{Shuffle, ShuffleWriter};
use super::store::StoreStage;
use super::workers::{Workers, lock};
use super::{Settings, Stage, aggregate, group, order, pass, rank, rows};
use crate::batch::{Batch, Column, Data, LargeBag, Origin};
use crate::expr::{BagWriter, Evaluator, Host, SortKey};
use crate::functions::{Registry, Task, Warnings};
use crate::plan::{Measure, NodeId, Operator, Pass, Plan, Schedule};
use crate::storage::{line_number, shown};
use crate::syntax::{Diagnostic, Located, Span};

#[derive(Default)]
pub struct Outcome {
    /// The rows of each `Collect` node.
    pub collected: Vec<LargeBag>,
    /// Each STORE's folder, and the number of rows in it.
    pub stored: Vec<(PathBuf, u64)>,
    pub rows_read: u64,
    pub spilled_bytes: u64,
    pub warnings: Warnings,
    /// The passes as they ran, each with a measure for its source and then one for each edge.
    pub passes: Vec<(Pass, Vec<Measure>)>,
}

pub(super) struct Engine<'a> {
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub memory: Arc<Memory>,
    pub workers: Workers,
    registry: &'a Registry,
    started: i64,
    seed: u64,
    pub has_union: bool,
    /// Each finished scalar's rows: none, one, or two for any more.
    scalars: Mutex<HashMap<NodeId, Batch>>,
}

/// What a node holds between passes.
pub(super) enum State<'a> {
    /// It holds nothing, or nothing reads it any more.
    Empty,
    Stage(Box<dyn Stage + 'a>),
    Join(Box<JoinStage<'a>>),
    Store(StoreStage<'a>),
    /// A LIMIT, or the rows of a scalar or a `Collect`.
    Limit(LimitStage<'a>),
}

impl State<'_> {
    pub fn stage(&self) -> &dyn Stage {
        match self {
            State::Stage(stage) => &**stage,
            State::Join(stage) => &**stage,
            State::Store(stage) => stage,
            State::Limit(stage) => stage,
            State::Empty => unreachable!("the schedule reads and fills only stages"),
        }
    }

    fn prepare(&mut self, engine: &Engine) -> Result<usize> {
        match self {
            State::Stage(stage) => stage.prepare(engine),
            State::Join(stage) => stage.prepare(engine),
            State::Store(stage) => stage.prepare(engine),
            State::Limit(stage) => stage.prepare(engine),
            State::Empty => Ok(0),
        }
    }
}

/// Outputs appear only if the whole plan succeeds.
pub fn run(plan: &Plan, registry: &Registry, settings: &Settings) -> Result<Outcome> {
    // Planning, or a job that failed, may have left workers with this thread or others.
    let _ = registry.end_pass();
    let engine = Engine {
        plan,
        settings,
        memory: Memory::new(settings),
        workers: Workers::new(settings.threads),
        registry,
        started: jiff::Timestamp::now().as_millisecond(),
        seed: std::hash::RandomState::new().hash_one(0),
        has_union: plan.nodes.iter().any(|node| matches!(node.operator, Operator::Union) && node.inputs.len() > 1),
        scalars: Mutex::default(),
    };
    let mut states =
        (0..plan.nodes.len()).map(|id| engine.start(id).at(plan.nodes[id].span)).collect::<Result<Vec<State>>>()?;
    let (mut schedule, mut outcome) = (Schedule::new(plan), Outcome::default());
    // A node has no tasks until its inputs are in, unless it has none.
    let mut task_counts: Vec<usize> = plan.nodes.iter().map(|node| usize::from(node.inputs.is_empty())).collect();
    let mut preparing = vec![Duration::ZERO; states.len()];
    let mut rows_read = vec![0; states.len()];
    loop {
        let wave = schedule.next_wave();
        if wave.is_empty() {
            break;
        }
        let mut warnings = Warnings::default();
        for pass in &wave {
            let mut tally = pass::run(&engine, &states, pass, outcome.passes.len() as u32, task_counts[pass.source])?;
            tally.measures[0].time += std::mem::take(&mut preparing[pass.source]);
            outcome.passes.push((pass.clone(), tally.measures));
            registry.end_pass()?;
            rows_read[pass.source] = tally.rows_loaded.max(rows_read[pass.source]);
            warnings.absorb(tally.warnings, u64::saturating_add);
        }
        // A later wave may read the same rows again, and must not count their warnings twice.
        outcome.warnings.absorb(warnings, u64::max);
        let mut filled: Vec<NodeId> =
            wave.iter().flat_map(|pass| &pass.edges).filter(|edge| edge.is_sink).map(|edge| edge.to).collect();
        filled.sort_unstable();
        filled.dedup();
        wave.iter()
            .filter(|pass| !schedule.is_still_read(pass.source))
            .for_each(|pass| states[pass.source] = State::Empty);
        for id in filled {
            if schedule.is_filled(id) {
                let started = Instant::now();
                task_counts[id] = states[id].prepare(&engine).at(plan.nodes[id].span)?;
                preparing[id] = started.elapsed();
                engine.publish(id, &states[id], &mut outcome)?;
            } else if let State::Join(join) = &mut states[id]
                && join.broadcast_if_small()?
            {
                schedule.set_broadcast(id);
            }
        }
    }
    engine.check_cancelled()?;
    for (state, node) in states.into_iter().zip(&plan.nodes) {
        match state {
            State::Store(store) => outcome.stored.push(store.commit().at(node.span)?),
            State::Stage(mut stage) => outcome.stored.extend(stage.commit().at(node.span)?),
            _ => {}
        }
    }
    Ok(Outcome {
        rows_read: rows_read.iter().sum(),
        spilled_bytes: engine.memory.spilled_bytes.load(std::sync::atomic::Ordering::Relaxed),
        ..outcome
    })
}

impl<'a> Engine<'a> {
    fn start(&'a self, id: NodeId) -> Result<State<'a>> {
        let node = &self.plan.nodes[id];
        Ok(match &node.operator {
            Operator::Load(_)
            | Operator::Filter(_)
            | Operator::Foreach(_)
            | Operator::Union
            | Operator::Shortlist { .. } => State::Empty,
            Operator::Stream(stream) => State::Stage(Box::new(super::stream::StreamStage::new(node, stream, self))),
            Operator::Rows(given) => State::Stage(Box::new(rows::Given(given))),
            Operator::Group { keys, is_sorted } => {
                State::Stage(Box::new(group::GroupStage::new(node, keys, *is_sorted, self)))
            }
            Operator::Aggregate { inputs, is_sorted } => {
                State::Stage(Box::new(aggregate::AggregateStage::new(node, inputs, *is_sorted, self)))
            }
            Operator::Order(keys) => State::Stage(Box::new(order::OrderStage::new(node, keys, self))),
            Operator::Rank { keys, is_dense } => {
                State::Stage(Box::new(rank::RankStage::new(node, keys, *is_dense, self)))
            }
            Operator::Join(join) => State::Join(Box::new(JoinStage::new(node, join, self))),
            Operator::Store(store) if let Some(storage) = &store.java => {
                State::Stage(Box::new(super::java_storage::JavaStoreStage::new(store, storage, self)?))
            }
            Operator::Store(store) => State::Store(StoreStage::new(store)?),
            Operator::Limit(_) | Operator::Scalar | Operator::Collect => State::Limit(LimitStage::new(node, self)),
        })
    }

    /// Hands a finished node's rows to those who read them outside a pass.
    fn publish(&self, id: NodeId, state: &State, outcome: &mut Outcome) -> Result<()> {
        match (&self.plan.nodes[id].operator, state) {
            (Operator::Collect, State::Limit(stage)) => outcome.collected.push(stage.rows.clone()),
            (Operator::Scalar, State::Limit(stage)) => drop(lock(&self.scalars).insert(id, stage.rows.read(0..1)?)),
            _ => {}
        }
        Ok(())
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            task: Task::new(self.settings.zone, self.started, self.seed, self.settings.folder.clone()),
            host: self,
        }
    }

    pub fn buffer(&self) -> Arc<Shuffle> {
        Arc::new(Shuffle::new(1, &self.memory))
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.settings.monitor.is_cancelled.load(std::sync::atomic::Ordering::Relaxed) {
            bail!("the job was interrupted, and stored nothing");
        }
        Ok(())
    }
}

impl Host for Engine<'_> {
    fn registry(&self) -> &Registry {
        self.registry
    }

    fn batch_rows(&self) -> usize {
        self.settings.batch_rows
    }

    fn scalar(&self, node: usize) -> Result<Column> {
        let rows = lock(&self.scalars)[&node].clone();
        if rows.len() > 1 {
            let alias = self.plan.nodes[node].alias.as_deref().unwrap_or_default();
            let error = Diagnostic::new(
                Span::default(),
                format!("`{alias}` is read as one value here, but it has more than one row"),
            );
            bail!(error.help(format!(
                "for a field of the current row, leave out `{alias}.`, or after a JOIN write `{alias}::`"
            )));
        }
        Ok(if rows.is_empty() { Column::null(1) } else { Data::Tuple(rows).into() })
    }

    fn new_bag(&self) -> Box<dyn BagWriter + '_> {
        let rows = self.buffer();
        Box::new(GrowingBag { writer: rows.writer(), rows })
    }

    fn sort_bag(&self, bag: &LargeBag, keys: &[SortKey]) -> Result<LargeBag> {
        order::sort_bag(self, bag, keys)
    }

    fn describe_origin(&self, origin: &Origin) -> String {
        line_number(origin).map_or_else(|_| shown(&origin.file), |line| format!("{}:{line}", shown(&origin.file)))
    }
}

struct GrowingBag {
    rows: Arc<Shuffle>,
    writer: ShuffleWriter,
}

impl BagWriter for GrowingBag {
    fn push(&mut self, rows: Batch) -> Result<()> {
        self.writer.push(&rows, &[])
    }

    fn finish(mut self: Box<Self>) -> Result<LargeBag> {
        self.writer.flush()?;
        Ok(self.rows)
    }
}
