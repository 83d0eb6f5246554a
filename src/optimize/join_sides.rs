//! Has each JOIN read first the input that is likely to be the smaller.
//!
//! ```text
//! Join, reading clicks first        Join, reading users first
//!   Load users, 1 MB           =>     Load users
//!   Load clicks, 9 GB                 Load clicks
//! ```

use super::estimates::estimates;
use crate::logical::{LEFT, Operator, Plan, RIGHT};

/// A right input within either of these is read first in any case, so that small results keep the order of the left
/// input, as they do without this rule.
const SMALL_BYTES: u64 = 1_000_000;
const FEW_ROWS: f64 = 10_000.0;

pub fn apply(plan: &mut Plan) {
    let estimates = estimates(plan);

    for id in 0..plan.nodes.len() {
        let [left, right] = plan.nodes[id].inputs[..] else { continue };
        let is_right_small = plan.nodes[right].input_bytes <= SMALL_BYTES || estimates[right].rows <= FEW_ROWS;
        let is_left_smaller = estimates[left].rows < estimates[right].rows && !is_right_small;

        if let Operator::Join(join) = &mut plan.nodes[id].operator {
            join.build = if is_left_smaller && !join.is_replicated { LEFT } else { RIGHT };
        }
    }
}
