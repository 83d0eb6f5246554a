//! The driver's end of a job's STOREs. Tasks write the files, and only those of attempts that succeeded are committed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::exec::{JavaOutput, Outcome, StoreStage};
use crate::logical::{NodeId, Operator};
use crate::physical::Plan;
use crate::storage::{is_standard_output, shown};
use crate::syntax::{Diagnostic, Located};
use crate::udf::Udfs;

/// Dropping it removes what a failed job wrote.
#[derive(Default)]
pub struct Stores<'a> {
    pub native: BTreeMap<NodeId, StoreStage<'a>>,
    pub java: BTreeMap<NodeId, JavaOutput<'a>>,
    /// Where the tasks leave their files for each native STORE.
    pub attempts_folders: BTreeMap<NodeId, PathBuf>,
}

impl<'a> Stores<'a> {
    pub fn start(plan: &'a Plan, udfs: &Udfs) -> Result<Stores<'a>> {
        refuse_pipes(plan)?;
        let mut stores = Stores::default();

        for (id, node) in plan.nodes.iter().enumerate() {
            let Operator::Store(store) = &node.operator else { continue };

            if let Some(storage) = &store.java {
                stores.java.insert(id, JavaOutput::new(store, storage, udfs).at(node.span)?);
            } else {
                // The driver writes no rows, so it needs no memory for them.
                let mut stage = StoreStage::new(store, 0).at(node.span)?;
                stores.attempts_folders.insert(id, stage.attempts_folder().at(node.span)?);
                stores.native.insert(id, stage);
            }
        }
        Ok(stores)
    }

    /// What a Java storer has committed cannot be taken back, so those come last.
    pub fn publish(self, plan: &Plan, outcome: &mut Outcome) -> Result<()> {
        for (id, stage) in self.native {
            stage.publish(outcome).at(plan.nodes[id].span)?;
        }
        for (id, mut output) in self.java {
            outcome.stored.push(output.commit().at(plan.nodes[id].span)?);
        }
        Ok(())
    }
}

/// Tasks run in other processes, which have neither the driver's pipes nor its standard output.
fn refuse_pipes(plan: &Plan) -> Result<()> {
    for node in &plan.nodes {
        let message = match &node.operator {
            Operator::Load(load) if let Some(pipe) = load.pipes().next() => {
                format!("Spark's tasks cannot read {}, which is a pipe on this machine", shown(&pipe.path))
            }
            Operator::Load(load) if load.frame.is_some() => {
                format!("Spark's tasks cannot read `{}`, which is a DataFrame on this machine", load.location.written)
            }
            Operator::Store(store) if is_standard_output(&store.path) => {
                "Spark's tasks cannot write to standard output".to_owned()
            }
            _ => continue,
        };
        bail!(
            Diagnostic::new(node.span, message).help("use a file that every worker can reach, or run with `-x local`")
        );
    }
    Ok(())
}
