//! One worker's steps for a pass, and the pushing of batches along the edges between them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::meter::Meter;
use super::state::{State, step_for};
use crate::batch::{Batch, limits};
use crate::exec::context::Context;
use crate::exec::emit::emit_each;
use crate::exec::position::Position;
use crate::exec::rejects::RejectWriter;
use crate::exec::stage::Step;
use crate::expr::Evaluator;
use crate::logical::{NodeId, Operator};
use crate::physical::{Edge, Measure, Pass};
use crate::syntax::Located;

pub struct Pipeline<'a> {
    context: &'a Context<'a>,
    pass: &'a Pass,
    /// The step at the end of each edge. A step is out of its place while it runs.
    steps: Vec<Option<Box<dyn Step + 'a>>>,
    /// Whether each edge still wants the current task's rows.
    is_open: Vec<bool>,
    /// The edges that leave each node.
    leaving: Arc<HashMap<NodeId, Vec<usize>>>,
    meter: Meter,
    rejects: Option<RejectWriter>,
}

impl<'a> Pipeline<'a> {
    pub fn new(context: &'a Context<'a>, states: &'a [State], pass: &'a Pass) -> Result<Pipeline<'a>> {
        let mut steps = Vec::with_capacity(pass.edges.len());
        let mut leaving: HashMap<NodeId, Vec<usize>> = HashMap::new();
        for (index, edge) in pass.edges.iter().enumerate() {
            steps.push(Some(step_for(context, states, edge)?));
            leaving.entry(edge.from).or_default().push(index);
        }

        Ok(Pipeline {
            context,
            pass,
            steps,
            is_open: vec![false; pass.edges.len()],
            leaving: Arc::new(leaving),
            meter: Meter::new(pass.edges.len()),
            rejects: context.rejects.as_ref().map(|rejects| RejectWriter::new(rejects, pass.source)),
        })
    }

    /// Returns whether any sink wants the task's rows.
    pub fn start_task(&mut self, position: Position) -> bool {
        if let Some(writer) = &mut self.rejects {
            writer.start_task(position);
        }

        // From the sinks backwards, since an edge is open only if it leads to one that is.
        for (index, edge) in self.pass.edges.iter().enumerate().rev() {
            let wants_rows = self.steps[index].as_mut().is_some_and(|step| step.start_task(position));
            self.is_open[index] = wants_rows && (edge.is_sink || self.has_open_edge(edge.to));
        }

        self.has_open_edge(self.pass.source)
    }

    /// Pushes a node's rows along the edges that leave it. Returns whether any wants more.
    pub fn deliver(&mut self, node: NodeId, rows: Batch, evaluator: &mut Evaluator) -> Result<bool> {
        if !self.may_repeat_text(node, evaluator) {
            return self.deliver_batch(node, rows, evaluator);
        }

        // Rows that share a long string cost little, until a later step makes something of it for each.
        let slices = rows.slices_by_text(self.context.memory.batch_bytes());
        emit_each(slices, evaluator, &mut |evaluator, rows| self.deliver_batch(node, rows, evaluator))
    }

    /// Whether a node may give one string in many more rows than it was given it in.
    fn may_repeat_text(&self, node: NodeId, evaluator: &Evaluator) -> bool {
        match &self.context.plan.nodes[node].operator {
            // The fields of a chunk of text are slices of it. Other formats have dictionaries.
            Operator::Load(_) => evaluator.task.chunk.is_none(),
            Operator::Foreach(items) => items.iter().any(|item| item.multiplies_rows() || item.value.reads_scalar()),
            Operator::Join(_) => true,
            _ => false,
        }
    }

    fn deliver_batch(&mut self, node: NodeId, rows: Batch, evaluator: &mut Evaluator) -> Result<bool> {
        self.context.check_cancelled()?;
        limits::check_width(rows.columns().len())?;
        self.meter.count(rows.len());

        let leaving = self.leaving.clone();
        if !rows.is_empty()
            && let Some(edges) = leaving.get(&node)
        {
            for &index in edges {
                if self.is_open[index] {
                    self.push_along(index, &rows, evaluator)?;
                }
            }
        }

        if let (Some(writer), Some(found)) = (&mut self.rejects, &mut evaluator.rejects) {
            writer.take_if_many(found)?;
        }
        Ok(self.has_open_edge(node))
    }

    fn push_along(&mut self, index: usize, rows: &Batch, evaluator: &mut Evaluator) -> Result<()> {
        let Edge { to, is_sink, .. } = self.pass.edges[index];
        let Some(mut step) = self.steps[index].take() else { return Ok(()) };

        let caller = self.meter.enter_edge(index);
        // A sink is measured by the rows that it takes, and any other step by those that it gives.
        if is_sink {
            self.meter.count(rows.len());
        }
        let wants_more = limits::within_limits(|| {
            step.push(rows.clone(), evaluator, &mut |evaluator, rows| self.deliver(to, rows, evaluator))
        });
        self.meter.return_to(caller);

        self.steps[index] = Some(step);
        self.is_open[index] = wants_more.at(self.context.plan.nodes[to].span)?;
        Ok(())
    }

    pub fn end_task(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        if let (Some(writer), Some(found)) = (&mut self.rejects, &mut evaluator.rejects) {
            writer.end_task(found)?;
        }

        self.for_each_step(|step| {
            step.end_task()?;
            step.report(evaluator);
            Ok(())
        })
    }

    /// Returns a measure for the source, and then one for each edge.
    pub fn end_pass(mut self) -> Result<Vec<Measure>> {
        self.for_each_step(|step| step.end_pass())?;
        Ok(self.meter.finish())
    }

    fn for_each_step(&mut self, mut visit: impl FnMut(&mut (dyn Step + 'a)) -> Result<()>) -> Result<()> {
        for (index, edge) in self.pass.edges.iter().enumerate() {
            let Some(step) = self.steps[index].as_deref_mut() else { continue };

            let caller = self.meter.enter_edge(index);
            visit(step).at(self.context.plan.nodes[edge.to].span)?;
            self.meter.return_to(caller);
        }
        Ok(())
    }

    fn has_open_edge(&self, node: NodeId) -> bool {
        self.leaving.get(&node).is_some_and(|edges| edges.iter().any(|&edge| self.is_open[edge]))
    }
}
