//! Rewrites a logical plan to do less work for the same rows. Each rule has a file.

mod combine;
mod equal_keys;
mod join_sides;
mod partitions;
mod prune;
mod push_filters;
mod pushdown;
mod share;
mod sort_small;
mod subtotals;
mod top_n;
mod unnest_order;

pub use partitions::{conditions_on_rows, weakened};
pub use prune::{Needs, prune};

use crate::logical::Plan;

pub struct Rule {
    /// As `-optimizer_off` takes it.
    pub name: &'static str,
    /// What EXPLAIN says when the rule has changed something.
    pub effect: &'static str,
    /// It is given a plan in which every node comes after those that it reads, and may add nodes at the end.
    apply: fn(&mut Plan),
}

pub const PRUNE: Rule =
    Rule { name: "ColumnMapKeyPrune", effect: "leaves out the fields that nothing reads", apply: prune::apply };

/// In the order in which they run.
const RULES: [Rule; 7] = [
    Rule { name: "UnnestOrder", effect: "sorts a relation in place of its one bag", apply: unnest_order::apply },
    Rule { name: "PushUpFilter", effect: "moved conditions toward the loads", apply: push_filters::apply },
    Rule { name: "Combiner", effect: "aggregates before the shuffle, and builds no bags", apply: combine::apply },
    Rule { name: "LimitOptimizer", effect: "drops rows that cannot be among the first", apply: top_n::apply },
    Rule { name: "JoinSides", effect: "reads the likely smaller input first", apply: join_sides::apply },
    PRUNE,
    Rule { name: "ConstantCalculator", effect: "computes constants and repeats once", apply: share::apply },
];

pub struct Options {
    /// Names from `RULES`, or `all`.
    pub disabled_rules: Vec<String>,
    /// With less input than this, results come out sorted by key.
    pub small_input_bytes: u64,
}

impl Options {
    pub fn allows(&self, rule: &Rule) -> bool {
        let names_it = |name: &String| name.eq_ignore_ascii_case(rule.name) || name.eq_ignore_ascii_case("all");
        !self.disabled_rules.iter().any(names_it)
    }
}

/// Shows `watch` the plan before the first rule, and after each. The loads of `plan` must have their `input_bytes`.
pub fn optimize(mut plan: Plan, options: &Options, mut watch: impl FnMut(Option<&Rule>, &Plan)) -> Plan {
    plan.debug_verify("the binder");
    add_up_input_bytes(&mut plan);

    // This sets the order of results, so it cannot be turned off.
    sort_small::apply(&mut plan, options.small_input_bytes);
    plan = plan.tidied();
    plan.debug_verify("the sorting of small results");
    watch(None, &plan);

    for rule in RULES.iter().filter(|rule| options.allows(rule)) {
        let node_count = plan.nodes.len();
        (rule.apply)(&mut plan);
        if plan.nodes.len() > node_count {
            plan = plan.tidied();
        }

        plan.debug_verify(rule.name);
        watch(Some(rule), &plan);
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
