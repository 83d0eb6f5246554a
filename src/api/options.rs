//! How a session treats its statements, apart from what SET can change.

use super::Session;
use super::test_mode::TestMode;
use crate::permissions::{Policy, STAND_IN_OUTPUT};

/// What becomes of a statement once it is planned. What it may touch is a matter of the session's permissions.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Run,
    /// STOREs, DUMPs and commands are passed over, and the caller asks for the rows of aliases afterwards.
    Plan,
    /// As `Plan`, but no rows will be asked for, so a registered script is only read.
    Check,
    /// As `Plan`, but what the test needs is run, in a scratch tree.
    Test(TestMode),
}

/// What the command line sets.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(super) mode: Mode,
    pub runs_each_store_alone: bool,
    pub is_on_terminal: bool,
    /// Any warning about data fails its job.
    pub is_strict: bool,
    /// HiveQL is printed as Pig Latin, and not run.
    pub translates_hiveql: bool,
    /// The caller knows nodes by their numbers, so none is freed.
    pub keeps_whole_plan: bool,
}

impl Session {
    pub(crate) fn mode(&self) -> Mode {
        self.options.mode
    }

    pub(crate) fn set_mode(&mut self, mode: Mode) {
        self.options.mode = mode;

        let skipped_backticks = (mode != Mode::Run).then(Vec::new);
        self.gate().set_policy(Policy { permissions: self.permissions(), skipped_backticks });
    }

    pub(super) fn only_plans(&self) -> bool {
        self.options.mode != Mode::Run
    }

    /// A sentence for each command in backticks that has been passed over.
    pub(crate) fn skipped_command_notes(&self) -> Vec<String> {
        let skipped = self.gate().policy().skipped_backticks.unwrap_or_default();
        let note = |command: &String| {
            format!("`{command}` was not run, and {STAND_IN_OUTPUT} stands for its output; --run-commands runs it")
        };
        skipped.iter().map(note).collect()
    }
}
