//! What `--strict` and `pig.rejects.dir` ask of a job.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Session;
use crate::exec::{RejectsFile, SHARE_KEY, Standards};
use crate::logical::{self, NodeId, Operator};
use crate::permissions::Action;
use crate::storage::{shown, transfer::real};
use crate::syntax::{Diagnostic, Span};
use crate::{optimize, physical};

const FOLDER_KEY: &str = crate::storage::Config::REJECTS_FOLDER_KEY;
const DEFAULT_SHARE: f64 = 0.01;
/// This rule takes a FOREACH to give a row for each that it is given.
const LIMIT_RULE: &str = "LimitOptimizer";

impl Session {
    pub(super) fn standards_for(&self, plan: &physical::Plan) -> Result<Standards> {
        Ok(Standards { is_strict: self.options.is_strict, rejects: self.rejects_file(plan)? })
    }

    fn rejects_file(&self, plan: &physical::Plan) -> Result<Option<RejectsFile>> {
        let share = self.properties.rejects_share()?;
        let Some(written) = self.properties.get(FOLDER_KEY) else {
            ensure!(share.is_none(), "`{SHARE_KEY}` has no effect unless `{FOLDER_KEY}` names a folder");
            return Ok(None);
        };
        if self.spark.is_some() {
            let error =
                Diagnostic::new(Span::default(), format!("a job on Spark cannot keep rejects in `{FOLDER_KEY}`"));
            bail!(error.help(format!("run it with `-x local`, or `SET {FOLDER_KEY} '';`")));
        }

        let cannot_use = || format!("`{FOLDER_KEY}` cannot be {written}");
        let folder = self.places.data_path(written).with_context(cannot_use)?;
        let path = folder.join(new_file_name());
        self.places.check(&path, Action::Write).with_context(cannot_use)?;
        refuse_overlap(plan, &path)?;

        // A folder that cannot be made is found out now, and not on the first night that has a bad row.
        let system = self.places.file_system(&folder).with_context(cannot_use)?;
        if !system.status(&folder).with_context(cannot_use)?.is_some_and(|found| found.is_folder) {
            system.make_folder(&folder).with_context(cannot_use)?;
        }
        Ok(Some(RejectsFile { path, places: self.places.clone(), most_share: share.unwrap_or(DEFAULT_SHARE) }))
    }

    /// A LIMIT must still get all of its rows when some before it are set aside.
    pub(super) fn optimizer_options_for(&self, plan: &logical::Plan) -> Result<optimize::Options> {
        let mut options = self.properties.optimizer_options()?;

        let is_at_risk =
            |node: &logical::Node| matches!(node.operator, Operator::Limit(_)) && may_lose_rows(plan, node.inputs[0]);
        if self.properties.get(FOLDER_KEY).is_some() && plan.nodes.iter().any(is_at_risk) {
            options.disabled_rules.push(LIMIT_RULE.to_owned());
        }
        Ok(options)
    }
}

/// Whether a function can fail in the FOREACHs that lead up to a node.
fn may_lose_rows(plan: &logical::Plan, mut id: NodeId) -> bool {
    loop {
        match &plan.nodes[id].operator {
            Operator::Foreach(items) if items.iter().any(|item| !item.value.is_pure()) => return true,
            Operator::Foreach(_) | Operator::Filter(_) => id = plan.nodes[id].inputs[0],
            _ => return false,
        }
    }
}

/// Names sort by time, and no job's file replaces another's.
fn new_file_name() -> String {
    let now = jiff::Timestamp::now();
    format!("rejects-{}-{}.jsonl", now.strftime("%Y%m%dT%H%M%S%.6fZ"), std::process::id())
}

/// Rejects among a LOAD's files would be read as data the next time, and a STORE would replace those in its folder.
fn refuse_overlap(plan: &physical::Plan, file: &Path) -> Result<()> {
    let real_file = real(file);

    for node in &plan.nodes {
        let verb = match &node.operator {
            Operator::Load(load) if load.location.may_include([&real_file]) => "reads",
            Operator::Store(store) if real_file.starts_with(&store.real_path) => "writes",
            _ => continue,
        };

        let folder = shown(file.parent().unwrap_or(file));
        let error = Diagnostic::new(node.span, format!("the rejects in {folder} would be among what this {verb}"));
        bail!(error.help(format!("give `{FOLDER_KEY}` a folder of its own")));
    }
    Ok(())
}
