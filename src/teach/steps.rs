//! A trial, gathered by the statements that the user wrote.
//!
//! One statement may be planned as several nodes, which are its parts. Only the rows of the last are shown.

use super::findings::findings;
use super::keywords::written_keyword;
use super::lineage::{Tracer, Trial};
use super::sample::{self, Effort, Sample};
use crate::batch::Batch;
use crate::logical::{NodeId, Plan};
use crate::syntax::{Sources, Span};
use crate::types::Schema;

/// A few rows, followed through each step of a script.
pub struct Illustration<'a> {
    pub tracer: Tracer<'a>,
    pub trial: Trial<'a>,
    pub sources: &'a Sources,
    pub steps: Vec<Step>,
    /// For each node, the number of the step that it is a part of.
    pub owners: Vec<Option<usize>>,
    /// How much of the input the rows are: "6 of the input's 18 rows".
    pub share: String,
    /// A sentence or two on that.
    pub summary: String,
}

/// An operator that the user wrote, and the rows that it gave.
pub struct Step {
    /// Its last part.
    pub node: NodeId,
    pub alias: Option<String>,
    pub keyword: &'static str,
    pub span: Span,
    pub schema: Option<Schema>,
    /// The numbers of the steps that it takes its rows from.
    pub inputs: Vec<usize>,
    /// The numbers of the steps that it reads as scalars.
    pub scalars: Vec<usize>,
    pub rows: Batch,
    /// Sentences on what may surprise the user.
    pub notes: Vec<String>,
    /// Whether some rows of the input that lead to it were left out of the sample.
    pub is_sampled: bool,
    /// The step, this or one before it, whose rows are missing because it failed, or was not run or read.
    pub gap: Option<usize>,
}

impl<'a> Illustration<'a> {
    /// Chooses a sample of the input, and follows it through the tracer's plan.
    pub fn new(mut tracer: Tracer<'a>, sources: &'a Sources, effort: Effort) -> Illustration<'a> {
        let plan = tracer.plan;
        let owners = owners(plan);
        if plan.nodes.is_empty() {
            let trial = Trial { plan, nodes: Vec::new() };
            let summary = "The script defines no relation.".to_owned();
            return Illustration { tracer, trial, sources, steps: Vec::new(), owners, share: String::new(), summary };
        }

        let mut sample = sample::choose(&mut tracer, sources, effort);
        for (&load, error) in &tracer.unread {
            sample.trial.nodes[load].trouble = Some(format!("No rows were loaded: {error:#}."));
        }

        let mut builder = StepBuilder { tracer: &tracer, sample: &sample, sources, owners: &owners, steps: Vec::new() };
        for id in (0..plan.nodes.len()).filter(|&id| plan.is_step(id)) {
            builder.add_step(id);
        }
        let steps = builder.steps;

        let share = format!("{} of {} rows", sample.chosen_rows, pools_in_words(&sample));
        let summary = if !sample.partial_loads.is_empty() {
            format!("This follows {share}. Counts, totals and matches leave out the others.")
        } else if tracer.unread.is_empty() {
            "This follows all the rows of the input.".to_owned()
        } else {
            "This follows all the rows that could be loaded.".to_owned()
        };
        Illustration { tracer, trial: sample.trial, sources, steps, owners, share, summary }
    }
}

/// For each node, the number of the step that it is a part of. The node that holds a scalar is of none.
pub fn owners(plan: &Plan) -> Vec<Option<usize>> {
    let mut owners = vec![None; plan.nodes.len()];

    let steps = (0..plan.nodes.len()).filter(|&id| plan.is_step(id));
    for (number, id) in steps.enumerate() {
        for part in plan.parts_of(id) {
            owners[part].get_or_insert(number);
        }
    }
    owners
}

/// What the rows were chosen from: "the input's 120", or "a sample of 500".
fn pools_in_words(sample: &Sample) -> String {
    let count = sample.pool_rows;
    if sample.has_read_all { format!("the input's {count}") } else { format!("a sample of {count}") }
}

/// Turns the nodes of a trial into steps.
struct StepBuilder<'a> {
    tracer: &'a Tracer<'a>,
    sample: &'a Sample<'a>,
    sources: &'a Sources,
    owners: &'a [Option<usize>],
    steps: Vec<Step>,
}

impl StepBuilder<'_> {
    /// Adds the step whose last part is this node.
    fn add_step(&mut self, id: NodeId) {
        let trial = &self.sample.trial;
        let node = &trial.plan.nodes[id];
        let parts = trial.plan.parts_of(id);

        let numbers = |nodes: Vec<NodeId>| Vec::from_iter(nodes.into_iter().filter_map(|step| self.owners[step]));
        let [inputs, scalars] = trial.plan.steps_before(id).map(numbers);
        let earlier = || inputs.iter().chain(&scalars).map(|&step| &self.steps[step]);

        let loads_a_sample = parts.iter().any(|part| self.sample.partial_loads.contains(part));
        let is_sampled = loads_a_sample || earlier().any(|step| step.is_sampled);

        let had_trouble = parts.iter().any(|&part| trial.nodes[part].trouble.is_some());
        let earlier_gap = earlier().find_map(|step| step.gap);
        let gap = earlier_gap.or(had_trouble.then_some(self.steps.len()));

        let mut notes = match earlier_gap {
            Some(gap) => self.notes_after_gap(&parts, gap),
            None => parts.iter().flat_map(|&part| self.notes(part)).collect(),
        };
        let rows = trial.nodes[id].rows.clone();
        let was_given_rows = inputs.iter().all(|&input| !self.steps[input].rows.is_empty());
        if rows.is_empty() && was_given_rows && gap.is_none() {
            notes.push(format!("No row of {} reaches `{}`.", pools_in_words(self.sample), trial.plan.label(id)));
        }

        self.steps.push(Step {
            node: id,
            alias: node.alias.clone(),
            keyword: written_keyword(trial.plan, self.sources, id),
            span: node.result_of.unwrap_or(node.span),
            schema: node.schema.clone(),
            inputs,
            scalars,
            rows,
            notes,
            is_sampled,
            gap,
        });
    }

    /// The sentences about one node: its findings, then its warnings, then its trouble.
    fn notes(&self, id: NodeId) -> Vec<String> {
        let traced = &self.sample.trial.nodes[id];
        let findings = findings(self.tracer, &self.sample.trial, self.sources, id);
        let mut notes: Vec<String> = findings.iter().filter_map(|finding| finding.sentence.clone()).collect();

        for (span, problem) in traced.warnings.given.keys() {
            let is_explained = findings.iter().any(|finding| finding.span == *span);
            if !is_explained {
                notes.push(format!("In `{}`, a row {problem}.", self.sources.excerpt(*span)));
            }
        }

        notes.extend(traced.trouble.clone());
        notes
    }

    /// Findings are left out after a gap, since a key that has no match there may have one in a real run.
    fn notes_after_gap(&self, parts: &[NodeId], gap: usize) -> Vec<String> {
        let trial = &self.sample.trial;
        let label = trial.plan.label(self.steps[gap].node);

        let mut notes = vec![format!("Rows of `{label}` are missing here, so a real run may give other rows.")];
        notes.extend(parts.iter().filter_map(|&part| trial.nodes[part].trouble.clone()));
        notes
    }
}
