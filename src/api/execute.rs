//! Turns outputs of the plan into a run.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail, ensure};

use super::report::{self, Case};
use super::{Mode, OutputRows, ResultSet, Session};
use crate::batch::{LargeBag, WarningKind};
use crate::bind::pig::Relation;
use crate::cluster;
use crate::exec::{self, Outcome};
use crate::logical::{Layout, NodeId, Operator, Plan, Store};
use crate::permissions::Purpose;
use crate::physical;
use crate::storage::{Codec, Published};
use crate::syntax::{Diagnostic, Span};

/// Rows are pushed through a chain of operators by recursion, and this many fit on a worker's stack.
const MAX_OPERATORS: usize = 20_000;

impl Session {
    pub(super) fn check_cancelled(&self) -> Result<()> {
        ensure!(!self.monitor.is_cancelled.load(Ordering::Relaxed), "the script was interrupted");
        Ok(())
    }

    pub(super) fn run_pending(&mut self) -> Result<()> {
        let stores = std::mem::take(&mut self.pending);
        if let Mode::Test(mode) = self.options.mode {
            return self.store_in_test(stores, mode);
        }

        if !stores.is_empty() && !self.only_plans() {
            self.execute(&stores)?;
        }
        Ok(())
    }

    pub(super) fn collector(&mut self, relation: &Relation, span: Span) -> NodeId {
        self.plan.derive(Operator::Collect, vec![relation.node], span)
    }

    pub(super) fn collect(&mut self, relation: &Relation, span: Span) -> Result<LargeBag> {
        self.run_pending()?;
        let collector = self.collector(relation, span);
        Ok(self.execute(&[collector])?.collected.remove(0))
    }

    pub(super) fn result_of(&mut self, relation: &Relation, span: Span) -> Result<ResultSet> {
        let rows = self.collect(relation, span)?;
        Ok(ResultSet::of_relation(rows, relation.schema.clone(), self.places.config.zone()))
    }

    pub(super) fn first_rows(&mut self, relation: &Relation, count: usize, span: Span) -> Result<ResultSet> {
        let mut first = relation.clone();
        first.node = self.plan.add_limit(relation.node, count);
        self.result_of(&first, span)
    }

    pub(super) fn dump(&mut self, relation: &Relation, span: Span) -> Result<()> {
        if self.checks.rehearsal.is_some() {
            // It stands in the plan, so that its inputs are checked.
            self.collector(relation, span);
        }
        if self.only_plans() && !self.dumps_in_test() {
            return self.run_pending();
        }

        let result = self.result_of(relation, span)?;
        self.name_output(relation.node, OutputRows::Dumped(result.clone()));
        self.give_rows(result)
    }

    /// The part of the plan that `outputs` need, under the settings as they are now.
    pub(super) fn plan_for(&self, outputs: &[NodeId]) -> Result<Plan> {
        self.configure_udfs();
        let mut plan = self.plan.needed_by(outputs);
        ensure!(
            plan.nodes.len() <= MAX_OPERATORS,
            "one run may have at most {MAX_OPERATORS} operators; STORE a result part of the way and LOAD it"
        );

        for node in &mut plan.nodes {
            let Operator::Store(store) = &mut node.operator else { continue };
            if store.codec == Codec::Plain {
                store.codec = self.properties.output_codec(&store.storer)?;
            }
            if store.layout == Layout::Reduced(None) {
                store.layout = Layout::Reduced(self.properties.default_parallel()?);
            }
        }
        Ok(plan)
    }

    /// Returns warnings of the inputs that match nothing.
    pub(super) fn find_inputs(&self, plan: &mut Plan) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        let _unchanging = self.expand_tables(plan, &mut warnings)?;
        self.find_java_inputs(plan)?;

        let record_delimiter = self.properties.get("textinputformat.record.delimiter");
        warnings.extend(exec::find_inputs(plan, &self.settings()?, record_delimiter)?);
        Ok(warnings)
    }

    pub(super) fn settings(&self) -> Result<exec::Settings> {
        self.properties.settings(&self.places.folder, self.monitor.clone(), self.engine.as_ref())
    }

    /// The gate would refuse a STREAM's command too, but only once the job had read its input.
    fn refuse_forbidden_stream(&self, plan: &Plan) -> Result<()> {
        let stream = plan.nodes.iter().find(|node| matches!(node.operator, Operator::Stream(_)));
        let (Some(stream), Err(refusal)) = (stream, self.gate().check_process(Purpose::Command)) else { return Ok(()) };

        if self.gate().only_plans() {
            let error = Diagnostic::new(stream.span, "these rows come from a command, which is not run");
            bail!(error.help("pass --run-commands, or give the STREAM's rows in the test"));
        }
        bail!(Diagnostic::from_error(refusal, stream.span))
    }

    /// Runs one job.
    pub(super) fn execute(&mut self, outputs: &[NodeId]) -> Result<Outcome> {
        let plan = self.plan_for(outputs)?;
        if let Some(record) = &mut self.record {
            record.start_job(&plan, &self.sources);
        }

        let outcome = self.execute_plan(plan, outputs);
        if let Some(record) = &mut self.record {
            record.end_job(outcome.is_ok());
        }

        // One old output that cannot be removed is no reason to take the other new ones back.
        let mut outcome = outcome?;
        let confirmations: Vec<Result<()>> = outcome.published.drain(..).map(Published::confirm).collect();
        confirmations.into_iter().collect::<Result<()>>()?;
        Ok(outcome)
    }

    fn execute_plan(&mut self, mut plan: Plan, outputs: &[NodeId]) -> Result<Outcome> {
        self.refuse_forbidden_stream(&plan)?;

        let missing = self.find_inputs(&mut plan)?;
        for warning in &missing {
            self.warn_of(WarningKind::MissingInput, warning, 1, None);
        }
        if self.options.is_strict && !missing.is_empty() {
            bail!(exec::strict_failure(missing.len()));
        }

        let options = self.optimizer_options_for(&plan)?;
        let plan = physical::Plan::optimized(plan, &options);

        let mut outcome = self.shielding_earlier_loads(outputs, |session| session.run_and_commit(plan))?;
        for (folder, rows) in outcome.stored.drain(..) {
            self.totals.add_store(folder, rows);
        }
        self.note_folders_named_as_files(outputs);
        Ok(outcome)
    }

    pub(super) fn run_plan(&mut self, mut plan: physical::Plan) -> Result<Outcome> {
        // Tests thereby check that a plan is plain data. Read back, it would call the latest function of each name,
        // which a notebook may have defined again.
        if cfg!(debug_assertions) && !self.udfs.has_host_functions() {
            plan = postcard::from_bytes(&postcard::to_stdvec(&plan)?)?;
        }

        let mut outcome = Outcome::default();
        let ran = self.run_on_backend(&plan, &mut outcome);
        leave_out_skipped_rows(&plan, &mut outcome);

        if let Some(record) = &mut self.record {
            record.add_outcome(&plan, &outcome);
        }
        self.tell_of(&outcome);
        ran?;

        self.totals.runs += 1;
        self.totals.rows_read += outcome.rows_loaded.values().sum::<u64>();
        self.totals.spilled_bytes += outcome.spilled_bytes;
        Ok(outcome)
    }

    fn run_on_backend(&mut self, plan: &physical::Plan, outcome: &mut Outcome) -> Result<()> {
        let settings = self.settings()?;
        let standards = self.standards_for(plan)?;
        let properties = self.properties_for_spark();

        let run = || match &mut self.spark {
            None => exec::run_to_standards(plan, &self.registry, &settings, &standards, outcome),
            Some(spark) => {
                let context = cluster::Context {
                    settings: &settings,
                    properties,
                    standards: &standards,
                    udfs: &self.udfs,
                    messages: &mut self.messages,
                };
                spark.run(plan, context, outcome)
            }
        };
        if self.options.is_on_terminal { report::with_progress_bar(&self.monitor, run) } else { run() }
    }

    /// Also warns of those that come too late.
    fn properties_for_spark(&mut self) -> BTreeMap<String, String> {
        let Some(spark) = &mut self.spark else { return BTreeMap::new() };
        let set = self.properties.all().filter(|(_, value)| !value.is_empty());
        let properties = set.map(|(key, value)| (key.clone(), value.clone())).collect();

        for key in spark.take_late_settings(&properties) {
            let message = format!("Spark has started, so `{key}` comes too late to have an effect");
            self.warn(&Diagnostic::new(Span::default(), message), 1);
        }
        properties
    }

    /// A job that has failed before its last pass has counted only some of its warnings, and gives none.
    fn tell_of(&mut self, outcome: &Outcome) {
        if outcome.is_concluded {
            for (kind, span, warning) in outcome.warnings.iter() {
                let first = Case::of(warning);
                let described = report::describe(kind, span, warning, first.as_ref());
                self.warn_of(kind, &described, warning.count, first.as_ref());
            }
        }
        if let Some(rejects) = &outcome.rejects {
            self.say(&report::describe_rejects(rejects));
        }
    }
}

/// A storer in Java has counted the rows that it was given, those that its error handler let fail too.
fn leave_out_skipped_rows(plan: &physical::Plan, outcome: &mut Outcome) {
    let stores: Vec<&Store> = plan.outputs().into_iter().filter_map(|id| plan.store(id)).collect();
    if outcome.stored.len() != stores.len() {
        return;
    }

    // Such storers are committed last, in the order of the plan.
    let classes = stores.into_iter().filter_map(|store| store.java.as_ref());
    for (class, (_, rows)) in classes.rev().zip(outcome.stored.iter_mut().rev()) {
        *rows = rows.saturating_sub(class.skipped(&outcome.counts).map_or(0, |skipped| skipped.rows));
    }
}
