//! Guesses how many rows each node gives. A wrong guess costs time only.

use crate::expr::{Expr, Item, Op};
use crate::logical::{Join, JoinKind, LEFT, Node, Operator, Plan, RIGHT};
use crate::syntax::pig::ast::Comparison;

/// For an input whose files have not told.
const USUAL_ROW_BYTES: f64 = 100.0;
const USUAL_LIMIT: f64 = 100.0;
const ROWS_PER_GROUP: f64 = 8.0;
const FLATTEN_GROWTH: f64 = 4.0;

// The shares of rows that pass each kind of test.
const EQUAL_SHARE: f64 = 0.1;
const RANGE_SHARE: f64 = 0.4;
const OTHER_SHARE: f64 = 0.3;
const MOST_AMONG_SHARE: f64 = 0.4;
/// Many conditions together are seldom as strict as their product.
const LEAST_SHARE: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub rows: f64,
    /// The rows that there would be without conditions and limits. A join's key is taken to be unique among those of
    /// its smaller side.
    pub unfiltered_rows: f64,
}

impl Estimate {
    fn exactly(rows: f64) -> Estimate {
        Estimate { rows, unfiltered_rows: rows }
    }

    fn scaled(self, factor: f64) -> Estimate {
        Estimate { rows: self.rows * factor, unfiltered_rows: self.unfiltered_rows * factor }
    }
}

/// One for each node. None is for less than a row, or for so many that a product of two is not a number.
pub fn estimates(plan: &Plan) -> Vec<Estimate> {
    let bounded = |rows: f64| rows.clamp(1.0, u64::MAX as f64);
    let mut all: Vec<Estimate> = Vec::with_capacity(plan.nodes.len());

    for node in &plan.nodes {
        let inputs: Vec<Estimate> = node.inputs.iter().map(|&input| all[input]).collect();
        let own = estimate(node, &inputs);
        all.push(Estimate { rows: bounded(own.rows), unfiltered_rows: bounded(own.unfiltered_rows) });
    }
    all
}

fn estimate(node: &Node, inputs: &[Estimate]) -> Estimate {
    let total = Estimate {
        rows: inputs.iter().map(|input| input.rows).sum(),
        unfiltered_rows: inputs.iter().map(|input| input.unfiltered_rows).sum(),
    };

    match &node.operator {
        Operator::Load(load) => {
            Estimate::exactly(load.likely_rows.map_or(node.input_bytes as f64 / USUAL_ROW_BYTES, |rows| rows as f64))
        }
        Operator::Values(rows) => Estimate::exactly(rows.len() as f64),
        Operator::Filter(condition) => Estimate { rows: total.rows * passing_share(condition), ..total },
        Operator::Foreach(items) if items.iter().any(Item::multiplies_rows) => total.scaled(FLATTEN_GROWTH),
        Operator::Aggregate { inputs, .. } if inputs[0].keys.is_empty() => Estimate::exactly(1.0),
        Operator::Aggregate { .. } | Operator::Group { .. } => total.scaled(1.0 / ROWS_PER_GROUP),
        Operator::Limit(count) => {
            let count = count.as_constant().and_then(|count| count.as_long());
            Estimate { rows: total.rows.min(count.map_or(USUAL_LIMIT, |count| count as f64)), ..total }
        }
        Operator::Join(join) => joined(join, inputs[LEFT], inputs[RIGHT]),
        Operator::Foreach(_)
        | Operator::Union
        | Operator::Identity
        | Operator::Stream(_)
        | Operator::TopN { .. }
        | Operator::Order(_)
        | Operator::Rank { .. }
        | Operator::Materialize
        | Operator::Scalar { .. }
        | Operator::Store(_)
        | Operator::Collect => total,
    }
}

fn joined(join: &Join, left: Estimate, right: Estimate) -> Estimate {
    let key_count = if join.has_keys() { left.unfiltered_rows.min(right.unfiltered_rows) } else { 1.0 };
    let pairs = left.rows * right.rows / key_count;

    match join.kind {
        JoinKind::Semi => Estimate { rows: pairs.min(left.rows), ..left },
        JoinKind::Anti => Estimate { rows: left.rows * OTHER_SHARE, ..left },
        kind => {
            let kept = |side: usize, own: Estimate| if kind.keeps_unmatched(side) { own.rows } else { 0.0 };
            Estimate {
                rows: pairs.max(kept(LEFT, left)).max(kept(RIGHT, right)),
                unfiltered_rows: left.unfiltered_rows * right.unfiltered_rows / key_count,
            }
        }
    }
}

/// The share of rows for which the condition is true.
pub fn passing_share(condition: &Expr) -> f64 {
    let shares = condition.args.iter().map(passing_share);

    let share = match &condition.op {
        Op::And => shares.product(),
        Op::Or => 1.0 - shares.map(|share| 1.0 - share).product::<f64>(),
        Op::Not => 1.0 - passing_share(&condition.args[0]),
        Op::Let(body) => passing_share(body),
        Op::Compare(Comparison::Equal) | Op::IsNull => EQUAL_SHARE,
        Op::Compare(Comparison::NotEqual) => 1.0 - EQUAL_SHARE,
        Op::Compare(_) => RANGE_SHARE,
        Op::IsAmong(choices, _) => MOST_AMONG_SHARE.min(choices.len() as f64 * EQUAL_SHARE),
        _ => OTHER_SHARE,
    };
    share.max(LEAST_SHARE)
}
