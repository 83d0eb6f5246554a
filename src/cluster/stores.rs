//! The driver's end of a job's STOREs. Tasks write the files, and only those of attempts that succeeded are committed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::exec::{JavaOutput, StoreStage};
use crate::plan::{NodeId, Operator, Plan};
use crate::syntax::Located;
use crate::udf::Udfs;

/// Dropping it removes what a failed job wrote.
#[derive(Default)]
pub struct Stores<'a> {
    pub native: BTreeMap<NodeId, StoreStage<'a>>,
    pub java: BTreeMap<NodeId, JavaOutput<'a>>,
    pub attempts_folders: BTreeMap<NodeId, PathBuf>,
}

impl<'a> Stores<'a> {
    pub fn start(plan: &'a Plan, udfs: &Udfs) -> Result<Stores<'a>> {
        let mut stores = Stores::default();
        for (id, node) in plan.nodes.iter().enumerate() {
            let Operator::Store(store) = &node.operator else { continue };
            if let Some(storage) = &store.java {
                stores.java.insert(id, JavaOutput::new(store, storage, udfs).at(node.span)?);
            } else {
                let mut stage = StoreStage::new(store).at(node.span)?;
                stores.attempts_folders.insert(id, stage.attempts_folder().at(node.span)?);
                stores.native.insert(id, stage);
            }
        }
        Ok(stores)
    }

    /// Returns each one's place and number of rows.
    pub fn commit(mut self, plan: &Plan) -> Result<Vec<(PathBuf, u64)>> {
        let mut stored = Vec::new();
        for (id, node) in plan.nodes.iter().enumerate() {
            stored.extend(self.native.remove(&id).map(StoreStage::commit).transpose().at(node.span)?);
            stored.extend(self.java.get_mut(&id).map(JavaOutput::commit).transpose().at(node.span)?);
        }
        Ok(stored)
    }
}
