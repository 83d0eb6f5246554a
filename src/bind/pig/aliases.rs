//! The names that a script has defined.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Relation, StandIn};
use crate::logical::NodeId;
use crate::syntax::pig::ast::FunctionSpec;
use crate::udf::StreamCommand;

#[derive(Clone, Default)]
pub struct Aliases {
    pub relations: IndexMap<String, Relation>,
    /// What `@` stands for.
    pub(super) previous: Option<Relation>,
    pub(super) functions: HashMap<String, FunctionSpec>,
    pub(super) commands: HashMap<String, StreamCommand>,
    /// The rows that a test puts in place of each alias, when that is next assigned.
    pub stand_ins: IndexMap<String, StandIn>,
    /// The relations that a Python program holds, whatever becomes of their aliases.
    pub held: HashMap<u64, Relation>,
    /// A LOAD could not learn its input's schema.
    pub has_failed_load: bool,
}

impl Aliases {
    /// The nodes that a later statement can name.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.relations.values().chain(&self.previous).chain(self.held.values()).map(|relation| relation.node)
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        self.relations
            .values_mut()
            .chain(&mut self.previous)
            .chain(self.held.values_mut())
            .map(|relation| &mut relation.node)
    }

    /// What DEFINE has named stays.
    pub fn forget_relations(&mut self) {
        self.relations.clear();
        self.previous = None;
    }
}
