//! Pig Latin finds the rows that have a match, or none, with COGROUP and IsEmpty. That is a semi join or an anti join.
//!
//! ```text
//! Foreach FLATTEN(a.(x, y))          Foreach x, y
//!   Filter IsEmpty(b)          =>      Join anti, by id
//!     Cogroup a, b by id                 a
//!                                        b
//! ```

use super::join_keys::with_key_fields;
use crate::expr::{Expr, Item, Op, Shape};
use crate::logical::{Join, JoinKind, NodeId, Operator, Plan};

pub fn apply(plan: &mut Plan) {
    let consumers = plan.consumers();
    for id in 0..consumers.len() {
        if let Some(test) = MatchTest::at(plan, id, &consumers) {
            test.rewrite(plan, id);
        }
    }
}

struct MatchTest {
    kind: JoinKind,
    group: NodeId,
    /// The input whose rows are given, and then the one that is tested.
    inputs: [NodeId; 2],
    keys: [Vec<Expr>; 2],
    /// The fields of the first input that are given.
    fields: Vec<usize>,
}

impl MatchTest {
    /// `id` would be the FOREACH.
    fn at(plan: &Plan, id: NodeId, consumers: &[Vec<NodeId>]) -> Option<MatchTest> {
        let Operator::Foreach(items) = &plan.nodes[id].operator else { return None };
        let [Item { value: bag, shape: Shape::Rows(Some(width)) }] = &items[..] else { return None };
        let filter = plan.nodes[id].inputs[0];
        let Operator::Filter(condition) = &plan.nodes[filter].operator else { return None };
        let group = plan.nodes[filter].inputs[0];

        // A small result comes in the order of its keys, which a join does not give.
        let Operator::Group { keys, is_sorted: false } = &plan.nodes[group].operator else { return None };
        let is_shared = consumers[filter].len() > 1 || consumers[group].len() > 1;
        if is_shared || keys.len() != 2 || keys.iter().flatten().any(Expr::is_volatile) {
            return None;
        }

        let (kind, test) = match condition.op {
            Op::Not => (JoinKind::Semi, &condition.args[0]),
            _ => (JoinKind::Anti, condition),
        };
        let (given_bag, fields) = match &bag.op {
            Op::Project(fields) => (&bag.args[0], fields.clone()),
            _ => (bag, (0..*width).collect()),
        };
        if !test.function()?.is_builtin("IsEmpty") {
            return None;
        }

        // The key comes before the bags.
        let sides = [given_bag.as_field()?.checked_sub(1)?, test.args[0].as_field()?.checked_sub(1)?];
        let inputs = sides.map(|side| plan.nodes[group].inputs[side]);
        let given_width = plan.nodes[inputs[0]].width()?;
        let has_fields = fields.len() == *width && fields.iter().all(|&field| field < given_width);

        let fits = sides[0] != sides[1] && has_fields && plan.nodes[inputs[1]].schema.is_some();
        fits.then(|| MatchTest { kind, group, inputs, keys: sides.map(|side| keys[side].clone()), fields })
    }

    fn rewrite(self, plan: &mut Plan, id: NodeId) {
        let [left_keys, right_keys] = self.keys;
        let (left, left_keys) = with_key_fields(plan, self.inputs[0], left_keys);
        let (right, right_keys) = with_key_fields(plan, self.inputs[1], right_keys);

        let widths = [left, right].map(|input| plan.nodes[input].width().expect("both inputs have schemas"));
        let join = Join::on_keys(self.kind, [left_keys, right_keys], widths);
        let joined = plan.derive_for(self.group, Operator::Join(join.into()), vec![left, right]);

        let fields: Vec<Expr> = self.fields.iter().map(|&field| plan.nodes[joined].field(field)).collect();
        plan.nodes[id].operator = Operator::project(fields);
        plan.nodes[id].inputs = vec![joined];
    }
}
