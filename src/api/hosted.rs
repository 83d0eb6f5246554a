//! What a session does for a Python program, beyond what the library offers.

use std::collections::HashMap;
use std::path::PathBuf;

use super::error::Mistake;
use super::{Error, Failure, Mode, ResultSet, Session, in_script};
use crate::bind::pig::Relation;
use crate::logical::NodeId;
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{BoundValue, Span};
use crate::types::Schema;
use crate::udf::{Frame, Udfs};

/// Takes a warning, and the report that would have been printed.
pub(crate) type WarningHandler = Box<dyn FnMut(Mistake, String) + Send>;

/// A STORE or a DUMP of a driver's pipeline.
pub(crate) struct NamedOutput {
    /// All the aliases that its relation has.
    pub aliases: Vec<String>,
    pub rows: OutputRows,
}

pub(crate) enum OutputRows {
    Stored { path: PathBuf, storer: FunctionSpec, overwrites: bool },
    Dumped(ResultSet),
}

/// Statements that a driver runs with aliases, macros and parameters of their own.
pub(crate) struct Pipeline<'a> {
    pub name: &'a str,
    pub statements: &'a str,
    /// Each as `-param` takes it.
    pub assignments: &'a [String],
    /// If it is given, the statements are only planned, and then this command runs.
    pub inspection: Option<&'a str>,
}

impl Session {
    pub(crate) fn udfs(&self) -> &Udfs {
        &self.udfs
    }

    pub(crate) fn register_frame(&mut self, alias: &str, frame: Frame, schema: &Schema) -> Result<(), Error> {
        self.call(|session| session.planned(|planner| planner.assign_frame(alias, frame, schema)))
    }

    /// The numbers of the frames that a later statement can still read.
    pub(crate) fn frames_in_use(&self) -> Vec<u32> {
        let loads = self.plan.loads_behind(self.aliases.nodes()).into_iter().filter_map(|id| self.plan.load(id));
        loads.filter_map(|load| Some(load.frame?.number)).collect()
    }

    /// Keeps what an alias stands for now under `number`, whatever becomes of the alias. Returns its schema.
    pub(crate) fn hold(&mut self, alias: &str, number: u64) -> Result<Option<Schema>, Error> {
        let relation = self.relation(alias).map_err(|failure| self.error(failure))?;
        let schema = relation.schema.clone();

        self.aliases.held.insert(number, relation);
        Ok(schema)
    }

    pub(crate) fn release(&mut self, number: u64) {
        self.aliases.held.remove(&number);
    }

    pub(super) fn held(&self, number: u64) -> Result<Relation, Failure> {
        let relation = self.aliases.held.get(&number).cloned();
        relation.ok_or_else(|| in_script(anyhow::anyhow!("the relation is no longer held")))
    }

    /// Computes a held relation, or only its first rows.
    pub(crate) fn held_result(&mut self, number: u64, first: Option<usize>) -> Result<ResultSet, Error> {
        self.call(|session| {
            let relation = session.held(number)?;
            Ok(match first {
                Some(count) => session.first_rows(&relation, count, Span::default())?,
                None => session.result_of(&relation, Span::default())?,
            })
        })
    }

    /// Runs Pig Latin with parameters that last for this call.
    pub(crate) fn run_bound(&mut self, statements: &str, values: HashMap<String, BoundValue>) -> Result<(), Error> {
        self.scripts.parameters.bound = values;
        let outcome = self.run(statements);
        self.scripts.parameters.bound.clear();
        outcome
    }

    /// Also returns the STOREs and DUMPs that it has come to. Its settings and functions stay, as in Apache Pig.
    pub(crate) fn run_pipeline(&mut self, pipeline: &Pipeline) -> (Vec<NamedOutput>, Result<(), Error>) {
        let outer_scripts = self.scripts.clone();
        self.named_outputs = Some(Vec::new());

        let outcome = self.run_with_assignments(pipeline);

        self.scripts = outer_scripts;
        self.aliases.forget_relations();
        self.free_unused();
        (self.named_outputs.take().unwrap_or_default(), outcome)
    }

    fn run_with_assignments(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        for assignment in pipeline.assignments {
            self.scripts.parameters.assign(assignment).map_err(|error| self.setup_error(error))?;
        }
        let Some(command) = pipeline.inspection else { return self.run_named(pipeline.name, pipeline.statements) };

        let mode = std::mem::replace(&mut self.options.mode, Mode::Plan);
        let planned = self.run_named(pipeline.name, pipeline.statements);
        self.options.mode = mode;

        planned.and_then(|()| self.run(command))
    }

    pub(super) fn name_store(&mut self, id: NodeId) {
        let Some(store) = self.plan.store(id).filter(|_| self.named_outputs.is_some()) else { return };

        let (path, storer) = (store.path.clone(), store.storer.clone());
        self.name_output(
            self.plan.nodes[id].inputs[0],
            OutputRows::Stored { path, storer, overwrites: store.overwrites },
        );
    }

    pub(super) fn name_output(&mut self, relation: NodeId, rows: OutputRows) {
        let Some(outputs) = &mut self.named_outputs else { return };
        if self.checks.rehearsal.is_some() {
            return;
        }

        let aliases = self.aliases.relations.iter().filter(|(_, named)| named.node == relation);
        outputs.push(NamedOutput { aliases: aliases.map(|(alias, _)| alias.clone()).collect(), rows });
    }
}
