//! Rewrites a plan to do less work for the same rows. Each rule has a file.

mod combine;
mod join_sides;
mod prune;
mod push_filters;
mod share;
mod shortlist;
mod sort_small;

use super::Plan;

type Rule = fn(&mut Plan);

/// In the order in which they run, under the names that `-optimizer_off` takes.
const RULES: [(&str, Rule); 6] = [
    ("PushUpFilter", push_filters::apply),
    ("Combiner", combine::apply),
    ("LimitOptimizer", shortlist::apply),
    ("JoinSides", join_sides::apply),
    ("ColumnMapKeyPrune", prune::apply),
    ("ConstantCalculator", share::apply),
];

pub struct Options {
    /// Names from `RULES`, or `all`.
    pub disabled_rules: Vec<String>,
    /// With less input than this, results come out sorted by key.
    pub small_input_bytes: u64,
}

/// The loads of `plan` must have their `input_bytes`.
pub fn optimize(mut plan: Plan, options: &Options) -> Plan {
    add_up_input_bytes(&mut plan);
    // This sets the order of results, so it cannot be turned off.
    sort_small::apply(&mut plan, options.small_input_bytes);
    for (name, rule) in RULES {
        plan = plan.needed_by(&plan.outputs());
        if !options
            .disabled_rules
            .iter()
            .any(|disabled| disabled.eq_ignore_ascii_case(name) || disabled.eq_ignore_ascii_case("all"))
        {
            rule(&mut plan);
        }
    }
    plan
}

fn add_up_input_bytes(plan: &mut Plan) {
    // A load that reaches a node by several paths must not count for more than all the input there is.
    let total = plan.nodes.iter().map(|node| node.input_bytes).sum();
    for id in 0..plan.nodes.len() {
        let from_inputs: u64 = plan.nodes[id].inputs.iter().map(|&input| plan.nodes[input].input_bytes).sum();
        plan.nodes[id].input_bytes = plan.nodes[id].input_bytes.max(from_inputs.min(total));
    }
}
