//! What a job's data must meet, once all of its passes have run, for its outputs to appear.

use anyhow::{Result, bail};

use super::outcome::Outcome;
use super::rejects::RejectsFile;
use crate::batch::WarningKind;
use crate::functions::{Warning, Warnings};
use crate::logical::Operator;
use crate::physical::Plan;
use crate::syntax::{Diagnostic, Span};

/// The setting of `RejectsFile::most_share`.
pub const SHARE_KEY: &str = "pig.rejects.limit";

pub struct Standards {
    /// Any warning about data fails the job.
    pub is_strict: bool,
    pub rejects: Option<RejectsFile>,
}

impl Standards {
    /// Completes the outcome's warnings, and fails if they are more than the standards allow.
    pub fn judge(&self, plan: &Plan, outcome: &mut Outcome) -> Result<()> {
        warn_of_skipped_rows(plan, outcome);
        outcome.warnings.conclude();
        outcome.is_concluded = true;

        if let Some(rejects) = &self.rejects {
            check_shares(&outcome.warnings, rejects.most_share)?;
        }
        if self.is_strict && !outcome.warnings.given.is_empty() {
            bail!(strict_failure(outcome.warnings.given.len()));
        }
        Ok(())
    }
}

pub fn strict_failure(warning_count: usize) -> Diagnostic {
    let warnings = if warning_count == 1 { "a warning".to_owned() } else { format!("{warning_count} warnings") };
    Diagnostic::new(
        Span::default(),
        format!("the job stored nothing, because it is strict and had {warnings} about data"),
    )
}

/// Each call is judged by its own rows, so that one that fails on a job's only group is not lost among the rows read.
fn check_shares(warnings: &Warnings, most_share: f64) -> Result<()> {
    for (_, span, warning) in warnings.iter().filter(|(kind, ..)| *kind == WarningKind::SetAside) {
        let called = warnings.called_rows[&span];
        if warning.count as f64 / called as f64 <= most_share {
            continue;
        }

        let message = format!(
            "this call failed on {} of its {called} rows, which is more than `{SHARE_KEY}` allows; nothing was stored",
            warning.count
        );
        let enough_percent = (warning.count * 100).div_ceil(called);
        let help = format!("look at the rejects; to go on without those rows, `SET {SHARE_KEY} '{enough_percent}%';`");
        bail!(Diagnostic::new(span, message).help(help));
    }
    Ok(())
}

/// For the loaders and storers in Java that have error handlers.
fn warn_of_skipped_rows(plan: &Plan, outcome: &mut Outcome) {
    for node in &plan.nodes {
        let class = match &node.operator {
            Operator::Load(load) => load.java.as_ref(),
            Operator::Store(store) => store.java.as_ref(),
            _ => None,
        };
        let Some(skipped) = class.and_then(|class| class.skipped(&outcome.counts)) else { continue };

        let problem = "failed, and the class's error handler let the job go on".to_owned();
        let warning = Warning { problem, count: skipped.rows, example: skipped.first_cause.clone(), origin: None };
        outcome.warnings.add(WarningKind::Skipped, node.span, warning);
    }
}
