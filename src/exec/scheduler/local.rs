//! Runs a plan on this machine.

use anyhow::Result;

use super::pass::{self, Numbering};
use super::state::State;
use super::waves::{Backend, run_waves};
use crate::batch::LargeBag;
use crate::exec::context::{Context, RunSeed};
use crate::exec::outcome::{Outcome, Tally};
use crate::exec::position::Position;
use crate::exec::settings::Settings;
use crate::exec::shuffle::hash::partition_count;
use crate::exec::standards::Standards;
use crate::expr::Host;
use crate::functions::Registry;
use crate::locking::lock;
use crate::logical::{NodeId, Operator};
use crate::physical::Pass;
use crate::physical::{Node, Plan};
use crate::syntax::Located;

/// Outputs appear only if the whole plan succeeds.
pub fn run(plan: &Plan, registry: &Registry, settings: &Settings) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let context = Context::new(plan, registry, settings, RunSeed::draw());

    run_passes(&context, &mut outcome)?.commit(&mut outcome)?;
    Ok(outcome)
}

/// As `run`, but outputs appear only if the data has met the standards too. `outcome` is filled in even if it has not.
pub fn run_to_standards(
    plan: &Plan,
    registry: &Registry,
    settings: &Settings,
    standards: &Standards,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut context = Context::new(plan, registry, settings, RunSeed::draw());
    context.rejects = standards.rejects.is_some().then(|| context.buffer());
    let local = run_passes(&context, outcome)?;

    // Their lines are counted in the input, which an output may be about to replace.
    if let Some(file) = &standards.rejects {
        outcome.rejects = file.write(&context)?;
    }
    standards.judge(plan, outcome)?;
    local.commit(outcome)
}

fn run_passes<'a>(context: &'a Context<'a>, outcome: &mut Outcome) -> Result<Local<'a>> {
    // Planning, or a job that failed, may have left workers with this thread or others.
    let _ = context.registry().end_pass();

    let mut local = Local::start(context)?;
    let ran = run_waves(context.plan, &mut local, outcome);

    outcome.spilled_bytes = context.memory.spilled_bytes();
    outcome.counts = context.take_counts();
    ran.map(|()| local)
}

struct Local<'a> {
    context: &'a Context<'a>,
    /// For each node.
    states: Vec<State<'a>>,
    /// The number of tasks that give each node's rows. It is 0 until the node's inputs are in.
    task_counts: Vec<usize>,
}

impl<'a> Local<'a> {
    fn start(context: &'a Context<'a>) -> Result<Local<'a>> {
        let mut states = Vec::new();
        let mut task_counts = Vec::new();

        for (id, node) in context.plan.nodes.iter().enumerate() {
            states.push(State::start(context, id, partition_count(node, context.settings)).at(node.span)?);
            task_counts.push(if node.inputs.is_empty() { 1 } else { 0 });
        }
        Ok(Local { context, states, task_counts })
    }

    fn commit(self, outcome: &mut Outcome) -> Result<()> {
        self.context.check_cancelled()?;

        // What a Java storer has committed cannot be taken back, so those come last.
        let mut states: Vec<(State, &Node)> = self.states.into_iter().zip(&self.context.plan.nodes).collect();
        states.sort_by_key(|(state, _)| !matches!(state, State::Store(_)));

        for (state, node) in states {
            match state {
                State::Store(store) => store.publish(outcome).at(node.span)?,
                State::Stage(mut stage) => outcome.stored.extend(stage.commit().at(node.span)?),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Backend for Local<'_> {
    fn run_pass(&mut self, pass: &Pass, number: u32) -> Result<Tally> {
        let numbering = Numbering::Splits(Position { pass: number, ..Position::default() });
        pass::run(self.context, &self.states, pass, numbering, self.task_counts[pass.source])
    }

    fn release(&mut self, id: NodeId) {
        self.states[id] = State::Empty;
    }

    fn finish(&mut self, id: NodeId) -> Result<Option<LargeBag>> {
        self.task_counts[id] = self.states[id].prepare(self.context)?;

        match (&self.context.plan.nodes[id].operator, &self.states[id]) {
            (Operator::Collect, State::Limit(stage)) => Ok(Some(stage.rows.clone())),
            (Operator::Scalar { .. }, State::Limit(stage)) => {
                let rows = stage.rows.read(stage.rows.all())?;
                lock(&self.context.scalars).insert(id, rows);
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn broadcast_if_small(&mut self, id: NodeId) -> Result<bool> {
        match &mut self.states[id] {
            State::Join(join) => join.broadcast_if_small(),
            _ => Ok(false),
        }
    }
}
