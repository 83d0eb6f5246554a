//! Rewrites a logical plan to do less work for the same rows. Each rule has a file.

mod combine;
mod early_aggregates;
mod equal_keys;
mod estimates;
mod join_keys;
mod join_order;
mod join_sides;
mod key_filters;
mod partitions;
mod prune;
mod push_filters;
mod pushdown;
mod semi_joins;
mod share;
mod sort_small;
mod subtotals;
mod top_n;
mod unnest_order;

pub use combine::readers as group_readers;
pub use partitions::{conditions_on_rows, weakened};
pub use prune::{Needs, prune};

use crate::logical::Plan;

pub struct Rule {
    /// As `-optimizer_off` takes it.
    pub name: &'static str,
    /// What EXPLAIN says when the rule has changed something.
    pub effect: &'static str,
    /// It is given a plan in which every node comes after those that it reads, and may add nodes at the end.
    apply: fn(&mut Plan, &Options),
}

pub const PUSH_FILTERS: Rule = Rule {
    name: "PushUpFilter",
    effect: "moves conditions toward the loads",
    apply: |plan, _| push_filters::apply(plan),
};
pub const PRUNE: Rule = Rule {
    name: "ColumnMapKeyPrune",
    effect: "leaves out the fields that nothing reads",
    apply: |plan, _| prune::apply(plan),
};

/// In the order in which they run.
const RULES: [Rule; 11] = [
    Rule {
        name: "UnnestOrder",
        effect: "sorts a relation in place of its one bag",
        apply: |plan, _| unnest_order::apply(plan),
    },
    PUSH_FILTERS,
    Rule {
        name: "EarlyAggregate",
        effect: "aggregates a bag before many rows share it",
        apply: |plan, _| early_aggregates::apply(plan),
    },
    Rule {
        name: "SemiJoin",
        effect: "tests for a match with a join, and builds no bags",
        apply: |plan, _| semi_joins::apply(plan),
    },
    Rule {
        name: "Combiner",
        effect: "aggregates before the shuffle, and builds no bags",
        apply: |plan, _| combine::apply(plan),
    },
    Rule { name: "JoinOrder", effect: "joins first what is likely to give the fewest rows", apply: join_order::apply },
    Rule {
        name: "LimitOptimizer",
        effect: "drops rows that cannot be among the first",
        apply: |plan, _| top_n::apply(plan),
    },
    Rule {
        name: "JoinSides",
        effect: "reads the likely smaller input first",
        apply: |plan, _| join_sides::apply(plan),
    },
    Rule {
        name: "JoinKeyFilter",
        effect: "drops rows early that the smaller input has no key for",
        apply: key_filters::apply,
    },
    PRUNE,
    Rule {
        name: "ConstantCalculator",
        effect: "computes constants and repeats once",
        apply: |plan, _| share::apply(plan),
    },
];

pub struct Options {
    /// Names from `RULES`, or `all`.
    pub disabled_rules: Vec<String>,
    /// With less input than this, results come out sorted by key, and joins mostly run as they are written.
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
        (rule.apply)(&mut plan, options);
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
