//! Runs trials: each node by itself, as a small plan whose inputs are the rows that earlier nodes gave.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::numbering::{carrying_numbers, numbered_rows, numbered_schema, without_numbers};
use super::trial::{Draws, Parent, Pools, RowId, TracedRows, Trial};
use crate::batch::{Batch, Column};
use crate::exec::{self, Settings};
use crate::expr::Expr;
use crate::functions::{Registry, Warnings};
use crate::logical::{Node, NodeId, Operator, Plan};
use crate::optimize::Options;
use crate::physical;
use crate::syntax::Span;
use crate::types::Schema;

/// A node gives no more rows than this, whatever a JOIN or a FLATTEN would make.
const MOST_ROWS: usize = 300_000;
/// A node's result is put in key order only if its inputs have no more rows than this. Sorting needs all of a result,
/// which for larger inputs may be far past `MOST_ROWS`.
const MOST_SORTED_ROWS: usize = 500;

/// Runs trials of one plan.
pub struct Tracer<'a> {
    pub plan: &'a Plan,
    /// The LOADs whose files could not be found or read, and why.
    pub unread: BTreeMap<NodeId, anyhow::Error>,
    registry: &'a Registry,
    settings: Settings,
    /// Whether a STREAM may start its command.
    runs_commands: bool,
    /// Empty until `repeat_draws_of` is called.
    draws: Draws,
}

impl<'a> Tracer<'a> {
    /// `plan` is as the script has it, with every node after those that it reads. Its LOADs have their splits, or are
    /// among the `unread`.
    pub fn new(
        plan: &'a Plan,
        unread: BTreeMap<NodeId, anyhow::Error>,
        registry: &'a Registry,
        settings: Settings,
        runs_commands: bool,
    ) -> Tracer<'a> {
        let settings = Settings { threads: 1, ..settings };
        Tracer { plan, unread, registry, settings, runs_commands, draws: Draws::new() }
    }

    /// From now on, each SAMPLE lets through the rows that it did in `trial`. If it drew again, rows that were chosen
    /// for what they show might be dropped.
    pub fn repeat_draws_of(&mut self, trial: &Trial) {
        self.draws = trial.draws();
    }

    /// Runs the whole plan on the `chosen` rows of the pools.
    pub fn trial(&self, pools: &Pools, chosen: &[RowId]) -> Trial<'a> {
        self.trial_up_to(self.plan.nodes.len() - 1, pools, chosen)
    }

    /// Runs the nodes up to and with `last` on the `chosen` rows of the pools. A node that fails gives no rows.
    pub fn trial_up_to(&self, last: NodeId, pools: &Pools, chosen: &[RowId]) -> Trial<'a> {
        let mut trial = Trial { plan: self.plan, nodes: Vec::new() };
        for id in 0..=last {
            let traced = if let Some(pool) = pools.get(&id) {
                trace_load(id, pool, chosen)
            } else if let Some(drawn) = self.draws.get(&id) {
                trace_sample(&trial, id, drawn)
            } else {
                self.trace_operator(&trial, id).unwrap_or_else(|error| {
                    TracedRows::empty_because(format!("On these rows the step fails: {error:#}."))
                })
            };
            trial.nodes.push(traced);
        }
        trial
    }

    /// Runs a node on the rows that its inputs have given.
    fn trace_operator(&self, trial: &Trial, id: NodeId) -> Result<TracedRows> {
        let node = &self.plan.nodes[id];
        if node.inputs.iter().all(|&input| trial.row_count(input) == 0) {
            return Ok(TracedRows::empty());
        }

        let mut traced = match &node.operator {
            Operator::Union | Operator::Scalar { .. } => return Ok(pass_rows_on(trial, node)),
            operator if operator.is_output() => return Ok(pass_rows_on(trial, node)),
            Operator::Stream(_) => self.trace_stream(trial, node)?,
            _ => self.trace_with_numbers(trial, node)?,
        };

        if traced.rows.len() >= MOST_ROWS {
            traced.trouble = Some(format!("Only {MOST_ROWS} rows were computed."));
        }
        Ok(traced)
    }

    /// A command cannot be made to carry row numbers, so no parents are kept for its rows.
    fn trace_stream(&self, trial: &Trial, node: &Node) -> Result<TracedRows> {
        if !self.runs_commands {
            return Ok(TracedRows::empty_because("The command was not run.".to_owned()));
        }

        let input = InputRows::of(trial, node.inputs[0]);
        let (rows, warnings) = self.run_alone(trial, node.clone(), vec![input])?;

        let mut traced = TracedRows::new(rows, Vec::new());
        traced.warnings = warnings;
        Ok(traced)
    }

    /// Runs a node on numbered rows, and reads each row's parents from the numbers that come out.
    fn trace_with_numbers(&self, trial: &Trial, node: &Node) -> Result<TracedRows> {
        let inputs = node.inputs.iter().map(|&input| InputRows::of(trial, input).numbered()).collect();
        let (rows, warnings) = self.run_alone(trial, carrying_numbers(node), inputs)?;

        let mut traced = if rows.is_empty() { TracedRows::empty() } else { without_numbers(node, &rows) };
        traced.warnings = warnings;
        Ok(traced)
    }

    /// Evaluates `exprs` on the rows of one of a node's inputs, and gives a column for each expression.
    pub fn evaluate(&self, trial: &Trial, id: NodeId, input: usize, exprs: &[Expr]) -> Result<Batch> {
        let source = self.plan.nodes[id].inputs[input];
        self.evaluate_rows(trial, source, trial.nodes[source].rows.clone(), exprs)
    }

    /// Evaluates `exprs` on any rows that have the schema of the node `source`.
    pub fn evaluate_rows(&self, trial: &Trial, source: NodeId, rows: Batch, exprs: &[Expr]) -> Result<Batch> {
        let row_count = rows.len();
        if row_count == 0 || exprs.is_empty() {
            return Ok(Batch::new(row_count, vec![Column::null(row_count); exprs.len()]));
        }

        let node = &self.plan.nodes[source];
        let projection = Node::new(Operator::project(exprs.to_vec()), Vec::new(), None, node.span);
        let rows = InputRows { rows, schema: node.schema.clone() };

        let (values, _) = self.run_alone(trial, projection, vec![rows])?;
        Ok(values)
    }

    /// Runs `node` in a plan of its own, with `inputs` in place of its inputs, and with its scalars from `trial`.
    fn run_alone(&self, trial: &Trial, mut node: Node, inputs: Vec<InputRows>) -> Result<(Batch, Warnings)> {
        let input_row_count: usize = inputs.iter().map(|input| input.rows.len()).sum();
        let mut plan = Plan::default();

        let mut new_scalar_ids = HashMap::new();
        for scalar in node.operator.scalars() {
            let rows = InputRows::of(trial, scalar).add_to(&mut plan, node.span);
            let copy = plan.add(Node { inputs: vec![rows], ..self.plan.nodes[scalar].clone() });
            new_scalar_ids.insert(scalar, copy);
        }

        // With the inputs taken away, the scalars are the only sources left to renumber.
        node.inputs.clear();
        node.renumber_sources(|scalar| new_scalar_ids[&scalar]);
        node.inputs = inputs.into_iter().map(|input| input.add_to(&mut plan, node.span)).collect();

        // A STREAM's schema is declared. Any other follows from the inputs, which may have gained a field.
        if !matches!(node.operator, Operator::Stream(_)) {
            node.schema = plan.schema_of(&node.operator, &node.inputs);
        }

        let id = plan.add(node);
        collect_first_rows(&mut plan, id, MOST_ROWS);

        let sorts_by_key = input_row_count <= MOST_SORTED_ROWS;
        let (mut outputs, warnings) = self.run_plan(plan, sorts_by_key)?;
        Ok((outputs.remove(0), warnings))
    }

    /// Runs `plan` with every rule of the optimizer off, and gives the rows of each of its outputs.
    pub fn run_plan(&self, plan: Plan, sorts_by_key: bool) -> Result<(Vec<Batch>, Warnings)> {
        // The planner puts results in key order when it takes the input to be small.
        let small_input_bytes = if sorts_by_key { u64::MAX } else { 0 };
        let options = Options { disabled_rules: vec!["all".to_owned()], small_input_bytes };
        let outcome = exec::run(&physical::Plan::optimized(plan, &options), self.registry, &self.settings)?;

        let mut outputs = Vec::new();
        for collected in &outcome.collected {
            let pieces: Vec<Batch> = collected.pieces().collect::<Result<_>>()?;
            outputs.push(Batch::concat(&pieces));
        }
        Ok((outputs, outcome.warnings))
    }
}

/// A LOAD gives those of the `chosen` rows that are in its pool, each once and in the pool's order.
fn trace_load(load: NodeId, pool: &Batch, chosen: &[RowId]) -> TracedRows {
    let of_this_load = chosen.iter().filter(|chosen| chosen.node == load);
    let mut numbers: Vec<u32> = of_this_load.map(|chosen| chosen.row as u32).collect();
    numbers.sort_unstable();
    numbers.dedup();

    TracedRows::picked_from(pool, &numbers)
}

/// A SAMPLE gives the input rows that come from the pool rows that it has `drawn` before.
fn trace_sample(trial: &Trial, sample: NodeId, drawn: &HashSet<RowId>) -> TracedRows {
    let input = trial.plan.nodes[sample].inputs[0];

    let mut numbers = Vec::new();
    for row in 0..trial.row_count(input) {
        if drawn.contains(&trial.first_pool_row_behind(RowId { node: input, row })) {
            numbers.push(row as u32);
        }
    }
    TracedRows::picked_from(trial.input_rows(sample, 0), &numbers)
}

/// Gives the rows of all the node's inputs unchanged, without running it.
fn pass_rows_on(trial: &Trial, node: &Node) -> TracedRows {
    let mut batches = Vec::new();
    let mut parents = Vec::new();
    for (input, &source) in node.inputs.iter().enumerate() {
        let rows = &trial.nodes[source].rows;
        parents.extend((0..rows.len()).map(|row| vec![Parent { input, row }]));
        batches.push(rows.clone());
    }
    TracedRows::new(Batch::concat(&batches), parents)
}

/// Adds an output to `plan` that holds the first `count` rows of a node.
pub fn collect_first_rows(plan: &mut Plan, id: NodeId, count: usize) {
    let limit = plan.add_limit(id, count);
    plan.derive(Operator::Collect, vec![limit], plan.nodes[id].span);
}

/// The rows of one input of a node that is run alone.
struct InputRows {
    rows: Batch,
    schema: Option<Schema>,
}

impl InputRows {
    /// The rows that `source` has given in the trial.
    fn of(trial: &Trial, source: NodeId) -> InputRows {
        InputRows { rows: trial.nodes[source].rows.clone(), schema: trial.plan.nodes[source].schema.clone() }
    }

    /// Puts each row's number before its fields.
    fn numbered(self) -> InputRows {
        InputRows { rows: numbered_rows(self.rows), schema: self.schema.map(numbered_schema) }
    }

    /// Adds a node to `plan` that gives these rows.
    fn add_to(self, plan: &mut Plan, span: Span) -> NodeId {
        plan.add(Node::new(Operator::Values(self.rows), Vec::new(), self.schema, span))
    }
}
