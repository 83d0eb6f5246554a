//! The jobs that compute a script's steps, as EXPLAIN cuts them into passes.
//!
//! The optimizer adds, moves and drops nodes, but a node that it makes has the alias of the one that it works for. So
//! each node is given the number of its step for an alias, and every line of EXPLAIN then tells which step it is of.

use std::collections::BTreeSet;

use crate::logical::{NodeId, Operator, Plan};
use crate::physical::{Explanation, PassPhase};
use crate::teach::steps::owners;

pub struct Job {
    pub purpose: Purpose,
    /// The steps that it needs, as the script is written.
    pub steps: BTreeSet<usize>,
    pub passes: Vec<Pass>,
    pub explanation: Explanation,
}

/// What a job is run for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// All of the script's STOREs.
    Stores,
    /// A step that no other reads. `keeps_alias` says that its alias still stands for it when the script ends.
    Step { step: usize, keeps_alias: bool },
}

pub struct Pass {
    /// Counts from one.
    pub number: usize,
    /// The first is the source. Each other comes after those that lead to it.
    pub lines: Vec<Line>,
}

/// An operator's part in a pass.
pub struct Line {
    pub phase: PassPhase,
    pub node: NodeId,
    pub from: Option<NodeId>,
    pub is_sink: bool,
    /// A scalar's node, and the DUMP that stands for a step's reader, are of no step.
    pub step: Option<usize>,
}

impl Job {
    /// The job of the STOREs, if there are any, and then one for each other step that nothing reads.
    ///
    /// `explain` plans a job, and `keeps_alias` tells whether a step's alias still stands for it.
    pub fn all(mut plan: Plan, explain: impl Fn(Plan) -> Explanation, keeps_alias: impl Fn(usize) -> bool) -> Vec<Job> {
        let owners = owners(&plan);
        for (node, owner) in plan.nodes.iter_mut().zip(&owners) {
            node.alias = owner.map(|step| step.to_string());
        }

        let mut jobs = Vec::new();
        if !plan.outputs().is_empty() {
            jobs.push(Job::new(Purpose::Stores, plan.tidied(), &explain));
        }

        let read: BTreeSet<NodeId> = plan.nodes.iter().flat_map(|node| node.sources()).collect();
        for (id, owner) in owners.into_iter().enumerate() {
            let is_dead_end = !read.contains(&id) && !plan.nodes[id].operator.is_output();
            let Some(step) = owner.filter(|_| is_dead_end) else { continue };

            let dump = plan.derive(Operator::Collect, vec![id], plan.nodes[id].span);
            let purpose = Purpose::Step { step, keeps_alias: keeps_alias(step) };
            jobs.push(Job::new(purpose, plan.needed_by(&[dump]), &explain));
        }
        jobs
    }

    fn new(purpose: Purpose, plan: Plan, explain: impl Fn(Plan) -> Explanation) -> Job {
        let step_of = |alias: &Option<String>| alias.as_ref()?.parse::<usize>().ok();
        let steps = plan.nodes.iter().filter_map(|node| step_of(&node.alias)).collect();
        let explanation = explain(plan);

        let mut passes = Vec::new();
        for ((pass, _), number) in explanation.passes.iter().zip(1..) {
            let lines = explanation.lines(pass, &[]).into_iter().map(|line| Line {
                phase: line.phase,
                node: line.node,
                from: line.from,
                is_sink: line.is_sink,
                step: step_of(&explanation.plan.nodes[line.node].alias),
            });
            passes.push(Pass { number, lines: lines.collect() });
        }
        Job { purpose, steps, passes, explanation }
    }

    pub fn operator(&self, line: &Line) -> &Operator {
        &self.explanation.plan.nodes[line.node].operator
    }

    /// Each line of a step, with its pass.
    pub fn lines_of(&self, step: usize) -> impl Iterator<Item = (&Pass, &Line)> {
        let all = self.passes.iter().flat_map(|pass| pass.lines.iter().map(move |line| (pass, line)));
        all.filter(move |(_, line)| line.step == Some(step))
    }

    /// The lines at which rows of earlier steps are sent into a step's shuffle.
    pub fn entrances(&self, step: usize) -> impl Iterator<Item = (&Pass, &Line)> {
        self.lines_of(step).filter(move |(pass, line)| line.is_shuffle() && !pass.reduces(step))
    }

    /// For each shuffle that a step has, the line that reduces it.
    pub fn shuffles_of(&self, step: usize) -> Vec<&Line> {
        let mut seen = BTreeSet::new();
        let sources = self.passes.iter().filter(|pass| pass.reduces(step)).map(Pass::source);
        sources.filter(|source| seen.insert(source.node)).collect()
    }

    /// The pass in which a step's rows are made or written. One that only serves the optimizer comes last.
    pub fn main_pass(&self, step: usize) -> Option<&Pass> {
        let passes = self.lines_of(step).filter(|(_, line)| !line.is_sink || line.phase == PassPhase::Write);
        passes.map(|(pass, _)| pass).min_by_key(|pass| pass.reduces(step))
    }
}

impl Pass {
    pub fn source(&self) -> &Line {
        &self.lines[0]
    }

    /// Whether it starts from a shuffle of this step.
    pub fn reduces(&self, step: usize) -> bool {
        self.source().phase == PassPhase::Reduce && self.source().step == Some(step)
    }

    /// The steps that rows go through on their way to a line, from the source on.
    pub fn steps_before(&self, end: &Line) -> BTreeSet<usize> {
        let mut nodes = BTreeSet::from_iter(end.from);
        let mut steps = BTreeSet::new();

        for line in self.lines.iter().rev().filter(|line| !line.is_sink) {
            if nodes.contains(&line.node) {
                nodes.extend(line.from);
                steps.extend(line.step);
            }
        }
        steps
    }

    /// The lines that the rows of a step go on to, up to and with those at which they stop.
    fn lines_after(&self, step: usize) -> impl Iterator<Item = &Line> {
        let mut reached = BTreeSet::new();

        self.lines.iter().filter(move |line| {
            let follows = line.from.is_some_and(|from| reached.contains(&from));
            if !line.is_sink && (follows || line.step == Some(step)) {
                reached.insert(line.node);
            }
            follows
        })
    }

    /// The lines at which the rows of a step stop.
    pub fn sinks_after(&self, step: usize) -> impl Iterator<Item = &Line> {
        self.lines_after(step).filter(|line| line.is_sink)
    }

    /// The first step that takes the rows of `step` as they come.
    pub fn step_after(&self, step: usize) -> Option<usize> {
        self.lines_after(step).find(|line| !line.is_sink && line.step > Some(step))?.step
    }
}

impl Line {
    /// Whether rows are sent to their keys here, combined or not.
    pub fn is_shuffle(&self) -> bool {
        matches!(self.phase, PassPhase::Shuffle | PassPhase::Combine)
    }
}
