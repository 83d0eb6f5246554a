//! Takes a plan through its waves of passes, wherever those run.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::batch::LargeBag;
use crate::exec::outcome::{Outcome, Tally};
use crate::functions::Warnings;
use crate::logical::{NodeId, Operator};
use crate::physical::Plan;
use crate::physical::{Pass, Schedule};
use crate::syntax::Located;

/// This machine, or a cluster.
pub trait Backend {
    fn run_pass(&mut self, pass: &Pass, number: u32) -> Result<Tally>;

    /// Frees a node that no later pass reads.
    fn release(&mut self, id: NodeId);

    /// Runs when all of a node's inputs are in. A `Collect` gives its rows.
    fn finish(&mut self, id: NodeId) -> Result<Option<LargeBag>>;

    /// Runs when a JOIN's first input is in. Returns whether the other is to stream past it.
    fn broadcast_if_small(&mut self, id: NodeId) -> Result<bool>;
}

/// Runs every pass of the plan. The caller commits the STOREs.
pub fn run_waves(plan: &Plan, backend: &mut dyn Backend, outcome: &mut Outcome) -> Result<()> {
    let mut waves = Waves {
        plan,
        backend,
        schedule: Schedule::new(plan),
        outcome,
        finishing_times: vec![Duration::ZERO; plan.nodes.len()],
    };

    loop {
        let wave = waves.schedule.next_wave();
        if wave.is_empty() {
            return Ok(());
        }

        waves.run_passes(&wave)?;
        waves.release_sources(&wave);
        waves.finish_sinks(&wave)?;
    }
}

struct Waves<'a> {
    plan: &'a Plan,
    backend: &'a mut dyn Backend,
    schedule: Schedule<'a>,
    outcome: &'a mut Outcome,
    /// How long each node took to finish. It is counted with the first pass that reads the node.
    finishing_times: Vec<Duration>,
}

impl Waves<'_> {
    fn run_passes(&mut self, wave: &[Pass]) -> Result<()> {
        let mut warnings = Warnings::default();

        for pass in wave {
            let number = self.outcome.passes.len() as u32;
            let mut tally = self.backend.run_pass(pass, number)?;

            tally.measures[0].time += std::mem::take(&mut self.finishing_times[pass.source]);
            self.outcome.passes.push((pass.clone(), tally.measures));
            let rows_loaded = self.outcome.rows_loaded.entry(pass.source).or_default();
            *rows_loaded = tally.rows_loaded.max(*rows_loaded);
            warnings.absorb(tally.warnings, u64::saturating_add);
        }

        // A later wave may read the same rows again, and must not count their warnings twice.
        self.outcome.warnings.absorb(warnings, u64::max);
        Ok(())
    }

    fn release_sources(&mut self, wave: &[Pass]) {
        for pass in wave {
            if !self.schedule.is_still_read(pass.source) {
                self.backend.release(pass.source);
            }
        }
    }

    fn finish_sinks(&mut self, wave: &[Pass]) -> Result<()> {
        let sinks: BTreeSet<NodeId> = wave.iter().flat_map(Pass::sinks).collect();

        for id in sinks {
            let node = &self.plan.nodes[id];

            if self.schedule.is_filled(id) {
                let started = Instant::now();
                let collected = self.backend.finish(id).at(node.span)?;
                self.outcome.collected.extend(collected);
                self.finishing_times[id] = started.elapsed();
            } else if matches!(node.operator, Operator::Join(_)) && self.backend.broadcast_if_small(id)? {
                self.schedule.set_broadcast(id);
            }
        }
        Ok(())
    }
}
