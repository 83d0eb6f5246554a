//! Has Spark run one round, or hand over some blocks, and checks that the blocks that were read are those written.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::link::{Link, RoundRequest};
use super::source::Source;
use super::written::{self, Placement, Written};
use crate::batch::Batch;
use crate::exec::Settings;
use crate::exec::remote::{Inbox, Report, Round, Work};
use crate::logical::{NodeId, Operator};
use crate::physical::Plan;
use crate::syntax::{Diagnostic, Span};
use crate::udf::Counts;

/// Rows for DUMP pass through Spark's driver in lots of this size.
const FETCH_BYTES: usize = 128 << 20;

pub struct Dispatcher<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    link: Link<'a>,
    /// The rows of each finished scalar, which go to every round.
    pub scalars: HashMap<NodeId, Batch>,
    /// The blocks of each JOIN's first input, if it is broadcast. They go to the rounds that stream past it.
    pub broadcasts: HashMap<NodeId, Vec<Vec<u8>>>,
    round_count: u32,
    pub spilled_bytes: u64,
    pub counts: Counts,
}

pub struct FinishedRound {
    pub number: u32,
    /// In the order of the tasks.
    pub reports: Vec<Report>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(plan: &'a Plan, settings: &'a Settings, link: Link<'a>) -> Dispatcher<'a> {
        Dispatcher {
            plan,
            settings,
            link,
            scalars: HashMap::new(),
            broadcasts: HashMap::new(),
            round_count: 0,
            spilled_bytes: 0,
            counts: Counts::default(),
        }
    }

    /// Runs a round whose tasks take the splits or blocks of node `id`.
    pub fn run(&mut self, id: NodeId, source: &Source, work: Work, placement: Placement) -> Result<FinishedRound> {
        let number = self.round_count;
        self.round_count += 1;

        let task_count = source.task_count();
        let partition_count = match placement {
            Placement::Shuffled(count) => Some(count),
            Placement::Held if self.gives_blocks(&work) => Some(task_count),
            Placement::Held => None,
        };
        let request = RoundRequest { number, task_count, source: &source.partitions, partition_count };

        let is_shuffled = placement != Placement::Held;
        let round = Round { number, task_count, source: id, work, is_shuffled, scalars: self.scalars.clone() };
        let mut reports = self.send(&request, &round, source)?;
        reports.sort_unstable_by_key(|report| report.task);

        self.spilled_bytes += reports.iter().map(|report| report.spilled_bytes).sum::<u64>();
        // The rows of a sample are read again.
        if !matches!(round.work, Work::Sample(_)) {
            reports.iter_mut().for_each(|report| self.counts.absorb(std::mem::take(&mut report.counts)));
        }

        let checksum = reports.iter().map(|report| report.checksum).sum();
        check_blocks(checksum, source, self.plan.nodes[id].span)?;

        Ok(FinishedRound { number, reports })
    }

    /// Runs a round that writes for only one node.
    pub fn run_for_one_node(
        &mut self,
        id: NodeId,
        source: &Source,
        work: Work,
        placement: Placement,
    ) -> Result<Written> {
        let round = self.run(id, source, work, placement)?;
        Ok(Written::of(round.number, placement, round.reports))
    }

    /// Brings a node's blocks to this process.
    pub fn fetch(&mut self, id: NodeId, written: &[Written]) -> Result<Inbox> {
        let source = Source::of(written);
        let lot_count = written::byte_count(written).div_ceil(FETCH_BYTES).max(1);
        let partitions_per_lot = source.task_count().div_ceil(lot_count);

        let mut inbox = Inbox::new(self.settings);
        for lot in source.partitions.lots(partitions_per_lot) {
            self.link.fetch(&lot, &mut |block| inbox.add(block, Some(id)))?;
        }

        check_blocks(inbox.checksum, &source, self.plan.nodes[id].span)?;
        Ok(inbox)
    }

    fn gives_blocks(&self, work: &Work) -> bool {
        match work {
            Work::Pass { pass, .. } => pass.sinks().into_iter().any(|id| takes_blocks(self.plan, id)),
            Work::Sample(_) | Work::Write(_) => false,
            Work::PassAndDivide(..) | Work::Divide(_) | Work::Forward(_) | Work::Command => true,
        }
    }

    /// Returns the reports in the order in which they arrive.
    fn send(&mut self, request: &RoundRequest, round: &Round, source: &Source) -> Result<Vec<Report>> {
        let mut encoded = vec![postcard::to_stdvec(round)?];
        for input in &source.inputs {
            encoded.push(postcard::to_stdvec(input)?);
        }

        let mut parts: Vec<&[u8]> = encoded.iter().map(Vec::as_slice).collect();
        if let Work::Pass { pass, .. } = &round.work {
            for blocks in pass.edges.iter().filter_map(|edge| self.broadcasts.get(&edge.to)) {
                parts.extend(blocks.iter().map(Vec::as_slice));
            }
        }

        let mut reports = Vec::new();
        self.link.run_round(request, &parts, &mut |report| {
            reports.push(postcard::from_bytes(&report)?);
            Ok(())
        })?;
        Ok(reports)
    }
}

/// Whether a sink's rows leave their tasks as blocks. Only a built-in storer's do not, since the tasks write its files.
pub fn takes_blocks(plan: &Plan, sink: NodeId) -> bool {
    !matches!(&plan.nodes[sink].operator, Operator::Store(store) if store.java.is_none())
}

/// Spark makes lost blocks again by running their task again. If that gives other rows, a mix of the old blocks and the
/// new would lose some rows and repeat others.
fn check_blocks(checksum: u64, source: &Source, span: Span) -> Result<()> {
    if checksum != source.checksum {
        bail!(
            Diagnostic::new(span, "Spark ran a task again, and it gave other rows than before; nothing was stored")
                .note("an input has changed, or a function or command before this point does not always give the same result")
                .help("run the script again, or STORE that function's result and LOAD it")
        );
    }
    Ok(())
}
