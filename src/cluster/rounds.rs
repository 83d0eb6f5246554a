//! Runs a plan's passes as rounds of Spark tasks, with a round between two where rows must first be moved.
//!
//! A pass with one sink that shuffles by key sends its blocks straight to their partitions. Any other holds them until
//! its tasks' reports say where they should go. `exec::coordination` makes those decisions, and this carries them out.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::dispatch::{Dispatcher, FinishedRound, takes_blocks};
use super::link::Link;
use super::sizing::{Sizes, Sizing};
use super::source::Source;
use super::stores::Stores;
use super::written::{self, Placement, Written};
use crate::batch::{Batch, LargeBag};
use crate::exec::coordination::limit::SCALAR_ROWS;
use crate::exec::coordination::order::Boundary;
use crate::exec::coordination::skew::{self, Routing};
use crate::exec::remote::{Input, Work};
use crate::exec::{Backend, Outcome, Settings, Standards, Tally, run_waves};
use crate::logical::{NodeId, Operator};
use crate::physical::Pass;
use crate::physical::Plan;
use crate::storage::Attempt;

/// Sampling a LOAD beforehand reads one split of each task, which pays only if a task has this many.
const MIN_SPLITS_TO_SAMPLE: usize = 2;

pub fn run<'a>(
    plan: &'a Plan,
    settings: &'a Settings,
    sizes: Sizes,
    stores: Stores<'a>,
    link: Link<'a>,
    standards: &Standards,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut cluster = Cluster {
        plan,
        sizing: Sizing::new(plan, sizes),
        stores,
        dispatcher: Dispatcher::new(plan, settings, link),
        written: HashMap::new(),
        sources: HashMap::new(),
        attempts: HashMap::new(),
    };
    let ran = run_waves(plan, &mut cluster, outcome);

    outcome.spilled_bytes = cluster.dispatcher.spilled_bytes;
    outcome.counts = cluster.dispatcher.counts;
    ran?;

    standards.judge(plan, outcome)?;
    settings.monitor.check_cancelled()?;
    cluster.stores.publish(plan, outcome)
}

struct Cluster<'a> {
    plan: &'a Plan,
    sizing: Sizing<'a>,
    stores: Stores<'a>,
    dispatcher: Dispatcher<'a>,
    /// The blocks of each node whose inputs are not all in.
    written: HashMap<NodeId, Vec<Written>>,
    /// How passes are to read each node whose inputs are in.
    sources: HashMap<NodeId, Source>,
    /// The files that tasks have written for each STORE.
    attempts: HashMap<NodeId, Vec<Attempt>>,
}

impl Backend for Cluster<'_> {
    fn run_pass(&mut self, pass: &Pass, _number: u32) -> Result<Tally> {
        let source = self.source_of(pass.source);
        let sinks: Vec<NodeId> = pass.sinks().into_iter().filter(|&id| takes_blocks(self.plan, id)).collect();

        let boundaries = self.sample_ahead(pass, &source)?;
        let (work, placement) = if boundaries.is_empty() {
            let partition_counts = self.hash_partition_counts(&sinks);
            (Work::Pass { pass: pass.clone(), partition_counts }, self.placement_for(&sinks))
        } else {
            let placement = Placement::Shuffled(boundaries.len() + 1);
            (Work::PassAndDivide(pass.clone(), boundaries), placement)
        };

        let round = self.dispatcher.run(pass.source, &source, work, placement)?;
        Ok(self.record(round, &sinks, placement))
    }

    fn release(&mut self, id: NodeId) {
        self.sources.remove(&id);
    }

    fn finish(&mut self, id: NodeId) -> Result<Option<LargeBag>> {
        let written = self.written.remove(&id).unwrap_or_default();

        match &self.plan.nodes[id].operator {
            Operator::Collect => return Ok(Some(self.dispatcher.fetch(id, &written)?.into_bag()?)),
            Operator::Scalar { .. } => self.finish_scalar(id, written)?,
            Operator::Store(_) => self.finish_store(id, &written)?,
            _ => {
                let source = self.arrange(id, written)?;
                self.sources.insert(id, source);
            }
        }
        Ok(None)
    }

    fn broadcast_if_small(&mut self, id: NodeId) -> Result<bool> {
        let Operator::Join(join) = &self.plan.nodes[id].operator else { return Ok(false) };
        let written = &self.written[&id];
        if !self.sizing.should_broadcast(join, written::row_count(written), written::byte_count(written)) {
            return Ok(false);
        }

        let inbox = self.dispatcher.fetch(id, written)?;
        let blocks = inbox.into_blocks().map(|block| Ok(block?.bytes)).collect::<Result<_>>()?;
        self.dispatcher.broadcasts.insert(id, blocks);
        self.written.remove(&id);
        Ok(true)
    }
}

/// Running a pass.
impl Cluster<'_> {
    fn source_of(&self, id: NodeId) -> Source {
        let node = &self.plan.nodes[id];

        match &node.operator {
            Operator::Load(load) => Source::of_inputs(self.sizing.share_splits(load, node.input_bytes)),
            Operator::Values(_) => Source::of_inputs(Vec::new()),
            _ => self.sources[&id].clone(),
        }
    }

    fn hash_partition_counts(&self, sinks: &[NodeId]) -> BTreeMap<NodeId, usize> {
        sinks.iter().filter_map(|&id| Some((id, self.sizing.hash_partition_count(id)?))).collect()
    }

    /// A round has one shuffle, so its blocks go straight to their partitions only if they are all for one sink.
    fn placement_for(&self, sinks: &[NodeId]) -> Placement {
        let &[sink] = sinks else { return Placement::Held };
        let expects_skew = matches!(&self.plan.nodes[sink].operator, Operator::Join(join) if skew::is_expected(join));

        match self.sizing.hash_partition_count(sink) {
            Some(count) if !expects_skew => Placement::Shuffled(count),
            _ => Placement::Held,
        }
    }

    /// Where rows go straight from a LOAD to an ORDER, reading one split of each task beforehand costs less than holding
    /// them all. Returns the boundaries that this gives, or none if the rows are to be held.
    fn sample_ahead(&mut self, pass: &Pass, source: &Source) -> Result<Vec<Boundary>> {
        let Operator::Load(load) = &self.plan.nodes[pass.source].operator else { return Ok(Vec::new()) };
        let Some(order) = repeatable_order(self.plan, pass) else { return Ok(Vec::new()) };

        let task_count = source.task_count();
        if task_count == 1 || load.splits.len() < MIN_SPLITS_TO_SAMPLE * task_count {
            return Ok(Vec::new());
        }

        let mut first_splits = source.clone();
        for input in &mut first_splits.inputs {
            if let Input::Splits { splits, .. } = input {
                splits.truncate(1);
            }
        }
        let work = Work::Sample(pass.clone());
        let sampled = [self.dispatcher.run_for_one_node(pass.source, &first_splits, work, Placement::Held)?];

        let likely_bytes = written::byte_count(&sampled) * load.splits.len() / task_count;
        Ok(written::boundaries(&sampled, self.sizing.partition_count(order, likely_bytes as u64)))
    }

    /// Keeps what a pass's tasks have written for each sink, and returns what they have counted.
    fn record(&mut self, round: FinishedRound, sinks: &[NodeId], placement: Placement) -> Tally {
        let mut tally = Tally::default();
        let mut sent_by_sink: HashMap<NodeId, Vec<_>> = HashMap::new();

        for report in round.reports {
            tally.absorb(report.tally);
            for (id, sent) in report.sent {
                sent_by_sink.entry(id).or_default().push(sent);
            }
            for (id, attempt) in report.attempts {
                self.attempts.entry(id).or_default().push(attempt);
            }
        }

        for &id in sinks {
            let sent = sent_by_sink.remove(&id).unwrap_or_default();
            self.written.entry(id).or_default().push(Written { round: round.number, placement, sent });
        }
        tally
    }
}

/// The ORDER that a pass ends in, if it does nothing else and gives the same rows each time that it runs.
fn repeatable_order(plan: &Plan, pass: &Pass) -> Option<NodeId> {
    let is_repeatable = |id: NodeId| match &plan.nodes[id].operator {
        Operator::Filter(condition) => !condition.is_volatile(),
        Operator::Identity => true,
        Operator::Foreach(items) => items.iter().all(|item| !item.value.is_volatile()),
        _ => false,
    };

    let (last, steps) = pass.edges.split_last()?;
    let ends_in_order = matches!(plan.nodes[last.to].operator, Operator::Order(_));
    (ends_in_order && steps.iter().all(|step| is_repeatable(step.to))).then_some(last.to)
}

/// Finishing a node whose inputs are all in.
impl Cluster<'_> {
    fn finish_scalar(&mut self, id: NodeId, mut written: Vec<Written>) -> Result<()> {
        written::cut_at_limit(&mut written, SCALAR_ROWS);

        let bag = self.dispatcher.fetch(id, &written)?.into_bag()?;
        let rows: Vec<Batch> = bag.pieces().collect::<Result<_>>()?;
        self.dispatcher.scalars.insert(id, Batch::concat(&rows));
        Ok(())
    }

    fn finish_store(&mut self, id: NodeId, written: &[Written]) -> Result<()> {
        if let Some(store) = self.stores.native.get_mut(&id) {
            return store.adopt(self.attempts.remove(&id).unwrap_or_default());
        }

        let output = self.stores.java.get_mut(&id).expect("a STORE is native or through Java");
        let storage = output.start(written::row_count(written) as u64)?;

        let source = self.as_held(written);
        self.dispatcher.run(id, &source, Work::Write(storage), Placement::Held)?;
        Ok(())
    }

    /// Decides how passes are to read a node's blocks, and runs any round that must move them first.
    fn arrange(&mut self, id: NodeId, written: Vec<Written>) -> Result<Source> {
        match &self.plan.nodes[id].operator {
            Operator::Limit(_) | Operator::Materialize => Ok(self.limited(written)),
            Operator::Stream(_) => self.moved(id, &self.as_held(&written), Work::Command, Placement::Held),
            // One task that has all of the rows needs no agreement with others.
            _ if self.is_for_one_task(&written) => Ok(Source::of(&written).gathered()),
            Operator::Rank { is_dense, .. } => {
                let starts = written::rank_starts(&written, *is_dense);
                Ok(Source::of(&written).with_inputs(starts.into_iter().map(Input::RankFrom)))
            }
            Operator::Order(_) => self.divided(id, &written),
            _ => self.shuffled(id, written),
        }
    }

    fn is_for_one_task(&self, written: &[Written]) -> bool {
        self.sizing.is_for_one_task(written::byte_count(written))
    }

    /// A task for each one that holds blocks, or one for them all if they are few.
    fn as_held(&self, written: &[Written]) -> Source {
        let source = Source::of(written);
        if self.is_for_one_task(written) { source.gathered() } else { source }
    }

    fn limited(&self, mut written: Vec<Written>) -> Source {
        let limit = written::limit(&written);
        let shares = written::cut_at_limit(&mut written, limit);

        let source = Source::of(&written);
        if self.is_for_one_task(&written) {
            source.gathered().with_inputs([Input::FirstRows(limit)])
        } else {
            source.with_inputs(shares.into_iter().map(Input::FirstRows))
        }
    }

    /// Gets an ORDER's rows into ranges of keys, unless their pass has done so.
    fn divided(&mut self, id: NodeId, written: &[Written]) -> Result<Source> {
        let source = Source::of(written);
        if !written[0].is_held() {
            return Ok(source);
        }

        let range_count = self.sizing.partition_count(id, written::byte_count(written) as u64);
        let boundaries = written::boundaries(written, range_count);
        if boundaries.is_empty() {
            return Ok(source.gathered());
        }

        let placement = Placement::Shuffled(boundaries.len() + 1);
        self.moved(id, &source, Work::Divide(boundaries), placement)
    }

    /// Gets the blocks that were held to their partitions, and shares a JOIN's hot ones out.
    fn shuffled(&mut self, id: NodeId, written: Vec<Written>) -> Result<Source> {
        let partition_count = self.sizing.hash_partition_count(id).unwrap_or(1);
        let mut routing = Routing::plain(partition_count);
        if let Operator::Join(join) = &self.plan.nodes[id].operator {
            let share_bytes = self.sizing.hot_share_bytes(written::byte_count(&written), partition_count);
            routing.share_out(join, written::partition_sizes(&written), share_bytes);
        }

        // Hot partitions add to the number of partitions, which all rounds that are read together must agree on.
        let is_in_place = |round: &Written| !round.is_held() && routing.is_plain();
        let (mut placed, to_move): (Vec<_>, Vec<_>) = written.into_iter().partition(is_in_place);

        if !to_move.is_empty() {
            let placement = Placement::Shuffled(routing.partition_count);
            placed.push(self.dispatcher.run_for_one_node(
                id,
                &Source::of(&to_move),
                Work::Forward(routing),
                placement,
            )?);
        }
        Ok(Source::of(&placed))
    }

    /// Runs a round that takes a node's blocks and gives it others, and returns how to read those.
    fn moved(&mut self, id: NodeId, source: &Source, work: Work, placement: Placement) -> Result<Source> {
        let written = self.dispatcher.run_for_one_node(id, source, work, placement)?;
        Ok(Source::of(&[written]))
    }
}
