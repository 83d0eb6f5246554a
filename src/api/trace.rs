//! `pig trace`: plans a script without running it, and makes a page of a few rows going through it.

use std::path::Path;

use anyhow::Result;

use super::{Error, Session};
use crate::logical::{NodeId, Operator, Plan};
use crate::permissions::Purpose;
use crate::physical::Explanation;
use crate::teach::{Job, trace_page};

const EXCUSE: &str = "A trace runs no STORE and no command, so run the script first if it makes this input.";

pub(crate) struct Trace {
    pub page: String,
    /// What the user should know of it. The page has these too.
    pub remarks: Vec<String>,
}

impl Session {
    /// The session must be in `Mode::Plan`.
    pub(crate) fn trace(&mut self, script: &Path) -> Result<Trace, Error> {
        let planned = self.run_file(script);
        let mut remarks: Vec<String> = self.skipped_command_notes().into_iter().map(|note| note + ".").collect();
        let has_excuse = self.checks.has_skipped || !remarks.is_empty();

        match planned {
            // The schema of what a STORE writes may be known only once it has run.
            Err(error) if has_excuse && self.has_missing_input() => {
                let cause = error.message();
                remarks.push(format!("The trace ends at a statement that could not be planned: {cause}. {EXCUSE}"));
            }
            other => other?,
        }

        let has_stream = self.plan.nodes.iter().any(|node| matches!(node.operator, Operator::Stream(_)));
        if has_stream && !self.gate().allows(Purpose::Command) {
            remarks.push("STREAM was not run; --run-commands runs it.".to_owned());
        }

        let steps: Vec<NodeId> = (0..self.plan.nodes.len()).filter(|&id| self.plan.is_step(id)).collect();
        let title = script.file_name().unwrap_or_default().to_string_lossy();
        let excuse = has_excuse.then_some(EXCUSE);

        self.trace_steps(&title, &steps, remarks, excuse).map_err(|error| self.error(error.into()))
    }

    /// The page for the steps that lead to a relation that a Python program holds.
    pub(crate) fn trace_held(&mut self, number: u64) -> Result<String, Error> {
        self.call(|session| {
            let relation = session.held(number)?;
            let steps = session.plan.steps_up_to(relation.node);
            let title = relation.name.as_deref().unwrap_or_default();

            Ok(session.trace_steps(title, &steps, Vec::new(), None)?.page)
        })
    }

    /// `steps` are in the plan's order, and include all the steps that they read. `excuse` is said if an input is missing.
    fn trace_steps(
        &self,
        title: &str,
        steps: &[NodeId],
        mut remarks: Vec<String>,
        excuse: Option<&str>,
    ) -> Result<Trace> {
        self.with_illustration(steps, |illustration| {
            let unread = &illustration.tracer.unread;
            remarks.extend(unread.values().map(|error| format!("No rows were loaded: {error:#}.")));
            if !unread.is_empty() {
                remarks.extend(excuse.map(str::to_owned));
            }

            let page = trace_page(title, &illustration, &self.jobs(steps)?, &remarks);
            Ok(Trace { page, remarks })
        })
    }

    /// The jobs that compute `steps`, each planned as EXPLAIN would plan it.
    fn jobs(&self, steps: &[NodeId]) -> Result<Vec<Job>> {
        let options = self.properties.optimizer_options()?;

        let explain = |mut plan: Plan| {
            // An input that is missing is reported with its step.
            let _ = self.find_inputs(&mut plan);
            Explanation::new(plan, &options, true)
        };
        let keeps_alias = |step: usize| {
            let alias = self.plan.nodes[steps[step]].alias.as_ref();
            alias.and_then(|alias| self.aliases.relations.get(alias)).is_some_and(|named| named.node == steps[step])
        };
        Ok(Job::all(self.plan_for(steps)?, explain, keeps_alias))
    }

    fn has_missing_input(&self) -> bool {
        let mut loads = self.plan.nodes.iter().filter(|node| node.inputs.is_empty());
        self.aliases.has_failed_load
            || loads.any(|load| self.find_inputs(&mut Plan { nodes: vec![load.clone()] }).is_err())
    }
}
