//! EXPLAIN: the DAG as the script has it, what the optimizer did, and the passes, as text or for Graphviz.

use std::collections::HashSet;
use std::time::Duration;

use super::{Edge, Pass, Plan, Schedule, describe, materialize};
use crate::batch::Need;
use crate::expr::Expr;
use crate::logical::{self, NodeId, Operator};
use crate::optimize::{Options, optimize};

/// What one operator did in one pass, over all threads.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Measure {
    /// The rows that it gave, or that it took if the pass ends there.
    pub rows: u64,
    /// Without that of the operators after it.
    pub time: Duration,
}

pub struct Explanation {
    written: logical::Plan,
    pub changes: Vec<Change>,
    pub plan: Plan,
    /// One for each node of `plan`.
    descriptions: Vec<String>,
    /// Each with a measure for its source and then for each edge, or with none if it has not run.
    pub passes: Vec<(Pass, Vec<Measure>)>,
    /// Leaves out schemas and expressions.
    is_brief: bool,
}

/// What one rule did.
pub struct Change {
    pub rule: &'static str,
    pub effect: &'static str,
    /// The nodes that it changed or added, as it left them.
    nodes: Vec<String>,
}

impl Change {
    fn title(&self) -> String {
        format!("{} {}", self.rule, self.effect)
    }
}

/// What happens to rows at an operator in a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassPhase {
    Read,
    Map,
    Combine,
    Shuffle,
    Reduce,
    Hold,
    Write,
}

impl PassPhase {
    pub fn word(self) -> &'static str {
        match self {
            PassPhase::Read => "read",
            PassPhase::Map => "map",
            PassPhase::Combine => "combine",
            PassPhase::Shuffle => "shuffle",
            PassPhase::Reduce => "reduce",
            PassPhase::Hold => "hold",
            PassPhase::Write => "write",
        }
    }
}

/// An operator's part in a pass.
pub struct Line {
    pub phase: PassPhase,
    pub node: NodeId,
    /// `None` for the pass's source.
    pub from: Option<NodeId>,
    pub is_sink: bool,
    measure: Option<String>,
}

impl Explanation {
    /// Until it has run, each JOIN is shown with a shuffle, which a small first input saves.
    pub fn new(written: logical::Plan, options: &Options, is_brief: bool) -> Explanation {
        let mut changes = Vec::new();
        let mut before = HashSet::new();

        let mut optimized = optimize(written.clone(), options, |rule, plan| {
            let after: Vec<String> = (0..plan.nodes.len()).map(|id| describe::fully(plan, id)).collect();
            let nodes: Vec<String> = after.iter().filter(|&line| !before.contains(line)).cloned().collect();
            if let Some(rule) = rule.filter(|_| !nodes.is_empty()) {
                changes.push(Change { rule: rule.name, effect: rule.effect, nodes });
            }
            before = HashSet::from_iter(after);
        });
        materialize::apply(&mut optimized);

        let describe = if is_brief { describe::briefly } else { describe::fully };
        let descriptions = (0..optimized.nodes.len()).map(|id| describe(&optimized, id)).collect();

        let plan = Plan::lowered(optimized, options);
        let passes = Schedule::new(&plan).into_waves().flatten().map(|pass| (pass, Vec::new())).collect();
        Explanation { written, changes, plan, descriptions, passes, is_brief }
    }

    /// What EXPLAIN ANALYZE runs. The outputs' rows are computed in full, and then only counted.
    pub fn plan_to_measure(&self) -> Plan {
        let mut plan = self.plan.clone();
        for node in plan.nodes.iter_mut().filter(|node| node.operator.is_output()) {
            node.operator = Operator::Collect;
            node.input_needs = vec![Need::SHAPE];
        }
        plan
    }

    fn steps(&self) -> impl Iterator<Item = NodeId> {
        (0..self.written.nodes.len()).filter(|&id| self.written.is_step(id))
    }

    /// `alias = KEYWORD`.
    fn step_title(&self, id: NodeId) -> String {
        let keyword = self.written.keyword(id);
        self.written.nodes[id].alias.as_ref().map_or(keyword.to_owned(), |alias| format!("{alias} = {keyword}"))
    }

    fn step_schema(&self, id: NodeId) -> Option<String> {
        let node = &self.written.nodes[id];
        if self.is_brief || node.operator.is_output() {
            return None;
        }
        Some(node.schema.as_ref().map_or("no schema".to_owned(), |schema| format!("{{{schema}}}")))
    }

    /// The pass's source, and then a line for each of its edges.
    pub fn lines(&self, pass: &Pass, measures: &[Measure]) -> Vec<Line> {
        let is_reducing = is_shuffled(&self.plan.nodes[pass.source].operator);
        let phase = |edge: &Edge| match &self.plan.nodes[edge.to].operator {
            _ if !edge.is_sink && is_reducing => PassPhase::Reduce,
            _ if !edge.is_sink => PassPhase::Map,
            Operator::Aggregate { .. } => PassPhase::Combine,
            operator if is_shuffled(operator) => PassPhase::Shuffle,
            operator if operator.is_output() => PassPhase::Write,
            _ => PassPhase::Hold,
        };

        let mut measures = measures.iter().map(Measure::described);
        let first_phase = if is_reducing { PassPhase::Reduce } else { PassPhase::Read };
        let source =
            Line { phase: first_phase, node: pass.source, from: None, is_sink: false, measure: measures.next() };

        let mut lines = vec![source];
        for edge in &pass.edges {
            let (node, from, is_sink) = (edge.to, Some(edge.from), edge.is_sink);
            lines.push(Line { phase: phase(edge), node, from, is_sink, measure: measures.next() });
        }
        lines
    }

    pub fn to_text(&self) -> String {
        [self.dag_text(), self.optimizer_text(), self.passes_text()].concat().join("\n") + "\n"
    }

    fn dag_text(&self) -> Vec<String> {
        let labels = |steps: Vec<NodeId>| Expr::list(steps.into_iter().map(|step| self.written.label(step)), ", ");
        let mut text = vec!["DAG".to_owned()];

        for id in self.steps() {
            let [inputs, scalars] = self.written.steps_before(id).map(labels);
            let scalars = if scalars.is_empty() { scalars } else { format!(", reading {scalars}") };

            text.push(format!("  {} {inputs}{scalars}", self.step_title(id)).trim_end().to_owned());
            text.extend(self.step_schema(id).map(|schema| format!("      {schema}")));
        }
        text
    }

    fn optimizer_text(&self) -> Vec<String> {
        let mut text = vec!["\noptimizer".to_owned()];
        if self.changes.is_empty() {
            text.push("  changed nothing".to_owned());
        }

        for change in &self.changes {
            text.push(format!("  {}", change.title()));
            if !self.is_brief {
                text.extend(change.nodes.iter().map(|node| format!("      {node}")));
            }
        }
        text
    }

    fn passes_text(&self) -> Vec<String> {
        let mut text = Vec::new();

        for ((pass, measures), number) in self.passes.iter().zip(1..) {
            text.push(format!("\npass {number}"));

            for Line { phase, node, from, measure, .. } in self.lines(pass, measures) {
                let from = from.map_or(String::new(), |from| format!(" <- #{from}"));
                let measure = measure.map_or(String::new(), |measure| format!("  [{measure}]"));
                text.push(format!("  {:8} #{node} {}{from}{measure}", phase.word(), self.descriptions[node]));

                if phase == PassPhase::Combine {
                    text.push(format!("  shuffle  #{node} each worker's partial results"));
                }
            }
        }
        text
    }

    pub fn to_dot(&self) -> String {
        let rules = self.changes.iter().map(Change::title);
        let note = label(std::iter::once("optimizer".to_owned()).chain(rules));

        let mut dot = vec!["digraph plan {".to_owned(), "  node [shape=box];".to_owned()];
        dot.extend(self.dag_dot());
        dot.push(format!("  optimizer [shape=note, label={note}];"));
        dot.extend(self.passes_dot());
        dot.join("\n") + "\n}\n"
    }

    fn dag_dot(&self) -> Vec<String> {
        let mut dot = vec!["  subgraph cluster_dag {\n    label=\"DAG\";".to_owned()];

        for id in self.steps() {
            let [inputs, scalars] = self.written.steps_before(id);
            let text = label(std::iter::once(self.step_title(id)).chain(self.step_schema(id)));

            dot.push(format!("    step{id} [label={text}];"));
            dot.extend(inputs.iter().map(|input| format!("    step{input} -> step{id};")));
            dot.extend(scalars.iter().map(|scalar| format!("    step{scalar} -> step{id} [style=dotted];")));
        }

        dot.push("  }".to_owned());
        dot
    }

    fn passes_dot(&self) -> Vec<String> {
        let mut dot = Vec::new();
        let mut arrows_between_passes = Vec::new();
        // The passes that have filled each node so far.
        let mut filled_by = vec![Vec::new(); self.plan.nodes.len()];

        for ((pass, measures), number) in self.passes.iter().zip(1..) {
            dot.push(format!("  subgraph cluster_pass{number} {{\n    label=\"pass {number}\";"));

            for Line { phase, node, from, is_sink, measure } in self.lines(pass, measures) {
                let text = label([phase.word().to_owned(), self.descriptions[node].clone()].into_iter().chain(measure));
                dot.push(format!("    pass{number}_{node} [label={text}];"));
                dot.extend(from.map(|from| format!("    pass{number}_{from} -> pass{number}_{node};")));

                if is_sink {
                    filled_by[node].push(number);
                } else {
                    let arrow = |earlier| format!("  pass{earlier}_{node} -> pass{number}_{node} [style=dashed];");
                    arrows_between_passes.extend(filled_by[node].iter().map(arrow));
                }
            }
            dot.push("  }".to_owned());
        }
        [dot, arrows_between_passes].concat()
    }
}

impl Measure {
    fn described(&self) -> String {
        let plural = if self.rows == 1 { "" } else { "s" };
        format!("{} row{plural}, {:.1} ms", self.rows, self.time.as_secs_f64() * 1e3)
    }
}

pub fn is_shuffled(operator: &Operator) -> bool {
    matches!(operator, Operator::Group { .. } | Operator::Aggregate { .. } | Operator::Join(_) | Operator::Order(_))
}

/// Lines as one Graphviz string, in which `&` would start an entity.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let escaped = |line: String| {
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
    };
    format!("\"{}\"", Expr::list(lines.into_iter().map(escaped), "\\n"))
}
