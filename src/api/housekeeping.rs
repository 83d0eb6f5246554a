//! Frees what no alias or macro holds, between one call and the next.

use super::{Mode, Session};

/// Freeing takes time for each node that stays, so it waits until there may be one to free for this many that stay.
const KEPT_NODES_PER_FREED: usize = 8;

#[derive(Default)]
pub(super) struct Housekeeping {
    /// The nodes that stayed the last time.
    kept_nodes: usize,
    /// Each may have left a script's text behind.
    calls_since: usize,
}

impl Session {
    pub(super) fn free_unused(&mut self) {
        self.history.forget_oldest();
        self.housekeeping.calls_since += 1;
        if !self.is_time_to_free() {
            return;
        }

        let numbers = self.plan.retain(self.aliases.nodes());
        for node in self.aliases.nodes_mut() {
            *node = numbers[*node].expect("an alias's node is kept");
        }
        self.earlier_loads.renumber(&numbers);
        self.sources.retain(self.plan.spans().chain(self.scripts.macros.spans()));

        self.housekeeping = Housekeeping { kept_nodes: self.plan.nodes.len(), calls_since: 0 };
    }

    fn is_time_to_free(&self) -> bool {
        // A trace shows every step.
        let is_all_wanted = self.options.keeps_whole_plan || self.options.mode == Mode::Plan;
        let is_ending = !self.earlier_loads.may_read_again;
        if is_all_wanted || is_ending {
            return false;
        }

        let Housekeeping { kept_nodes, calls_since } = self.housekeeping;
        let new_nodes = self.plan.nodes.len() - kept_nodes;
        self.earlier_loads.has_kept_files() || (new_nodes + calls_since) * KEPT_NODES_PER_FREED >= kept_nodes
    }
}
