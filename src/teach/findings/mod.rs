//! What a trial shows of one node: the cases worth having in a sample, and a sentence for each that may surprise.

mod expressions;
mod operators;

use super::lineage::{RowId, Tracer, Trial};
use crate::batch::{Batch, Column};
use crate::expr::Expr;
use crate::logical::{Node, NodeId};
use crate::syntax::{Sources, Span, shortened};
use crate::types::Value;

/// Something that can happen to rows at a node, and that a good sample has an example of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Case {
    /// The node gives at least one row.
    HasRows,
    /// The node gives no rows, since it fails or is not run.
    Fails,
    /// Every input of a JOIN or a COGROUP has the same key.
    Match,
    /// A node that shuffles gives at least two rows.
    TwoRows,
    /// A FILTER or a LIMIT leaves a row out.
    DroppedRow,
    /// Several rows become one, or one becomes several.
    Several,
    /// A GROUP has two groups of several rows.
    SeveralTwice,
    /// A group has at least three rows, which is what it takes to show a worker combining some and another the rest.
    LargeGroup,
    /// Two groups differ in this field of a key that has several.
    KeyVaries { field: usize },
    /// A FILTER's condition is neither true nor false.
    NullCondition,
    /// A JOIN finds no match for a row of this input, or a COGROUP has an empty bag for it.
    Unmatched { input: usize },
    /// A key is null.
    NullKey { input: usize },
    /// FLATTEN drops a row. `flatten` counts among the bags that the node flattens.
    EmptyBag { flatten: usize },
    /// An expression is given a null. `expr` counts among the node's expressions and their parts.
    NullArgument { expr: usize },
    /// An expression gives null though it is given none.
    NullResult { expr: usize },
    /// A division of whole numbers drops its remainder.
    DroppedRemainder { expr: usize },
}

/// An example of a case.
pub struct Finding {
    pub case: Case,
    /// Rows that are enough to show the case.
    pub witnesses: Vec<RowId>,
    /// What to tell the user, if the case may surprise.
    pub sentence: Option<String>,
    /// The expression that the finding is about. It is the default span for a finding about the node as a whole.
    pub span: Span,
}

/// The first example of each case that `trial` shows at a node.
pub fn findings(tracer: &Tracer, trial: &Trial, sources: &Sources, id: NodeId) -> Vec<Finding> {
    let node = &trial.plan.nodes[id];
    let mut inspector = Inspector { tracer, trial, sources, id, node, findings: Vec::new() };

    let has_rows = trial.row_count(id) > 0;
    if has_rows {
        inspector.add(Case::HasRows, vec![inspector.output_row(0)]);
    }

    if trial.nodes[id].trouble.is_none() {
        inspector.inspect_operator();
    } else if !has_rows {
        // Any row that the node was given may be the one that it fails on.
        inspector.add(Case::Fails, inspector.all_input_rows());
    }
    inspector.findings
}

/// Looks at what one node was given and what it gave, and gathers the findings.
struct Inspector<'a> {
    tracer: &'a Tracer<'a>,
    trial: &'a Trial<'a>,
    sources: &'a Sources,
    id: NodeId,
    node: &'a Node,
    findings: Vec<Finding>,
}

impl Inspector<'_> {
    /// Adds a finding that needs no words.
    fn add(&mut self, case: Case, witnesses: Vec<RowId>) {
        self.findings.push(Finding { case, witnesses, sentence: None, span: Span::default() });
    }

    /// Adds a finding with a sentence for the user.
    fn explain(&mut self, case: Case, witness: RowId, sentence: impl Into<String>) {
        let sentence = Some(sentence.into());
        self.findings.push(Finding { case, witnesses: vec![witness], sentence, span: Span::default() });
    }

    fn output_row(&self, row: usize) -> RowId {
        RowId { node: self.id, row }
    }

    fn input_row(&self, input: usize, row: usize) -> RowId {
        RowId { node: self.node.inputs[input], row }
    }

    fn all_input_rows(&self) -> Vec<RowId> {
        let mut rows = Vec::new();
        for &node in &self.node.inputs {
            rows.extend((0..self.trial.row_count(node)).map(|row| RowId { node, row }));
        }
        rows
    }

    /// A column for each of `exprs`, with its values for the rows of one input.
    ///
    /// If the evaluation fails, the columns are empty and nothing is found in them. Either the step itself has failed
    /// too, or it guards the expression with a condition.
    fn evaluate(&self, input: usize, exprs: &[Expr]) -> Batch {
        match self.tracer.evaluate(self.trial, self.id, input, exprs) {
            Ok(values) => values,
            Err(_) => Batch::new(0, vec![Column::null(0); exprs.len()]),
        }
    }

    /// The values of one expression for the rows of the first input.
    fn evaluate_one(&self, expr: &Expr) -> Column {
        self.evaluate(0, std::slice::from_ref(expr)).field(0)
    }
}

/// A value as it is written in a sentence: cut short if it is long, and in quotes if it is text.
fn in_sentence(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Chararray(_) | Value::Bytearray(_) => format!("'{}'", shortened(&value.to_string())),
        _ => shortened(&value.to_string()),
    }
}
