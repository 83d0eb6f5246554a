//! What an aggregate such as SUM must provide, so that it can be computed in parts and for many groups at once.

use std::sync::Arc;

use anyhow::Result;

use super::{Signature, Warning};
use crate::batch::Column;

/// Makes an empty accumulator for a call.
pub type Starter = dyn Fn(&Signature) -> Result<Box<dyn Accumulator>> + Send + Sync;

/// A function of one bag that can take its tuples in any number of parts.
#[derive(Clone)]
pub struct Aggregate {
    pub reads: Reads,
    pub start: Arc<Starter>,
    /// Whether a null in place of the bag stops the job.
    pub fails_on_null_bag: bool,
}

impl Aggregate {
    /// Makes an empty accumulator. With `adds_exactly`, its result does not depend on the order of the values.
    pub fn accumulator(&self, signature: &Signature, adds_exactly: bool) -> Result<Box<dyn Accumulator>> {
        let plain = (self.start)(signature)?;
        if adds_exactly && let Some(exact) = plain.exact() {
            return Ok(exact);
        }
        Ok(plain)
    }
}

/// What an aggregate is given for each tuple.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    /// The value true, whatever the tuple holds. Such an aggregate's state is a count, so a bag's size may be
    /// merged in its place.
    Nothing,
    /// The value true, or null if the tuple's first field is null.
    Presence,
    FirstField,
    WholeTuple,
}

/// An aggregate's state for many groups, numbered from zero. It skips nulls.
pub trait Accumulator: Send {
    /// Takes in a value for each row. `groups` has each row's group, and `group_count` is above them all.
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column);

    /// Takes in the `state` of other accumulators of this kind.
    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column);

    /// What has been gathered for each group, in a form that `merge` takes.
    fn state(&mut self, group_count: usize) -> Column;

    /// The aggregate's result for each group.
    fn finish(&mut self, group_count: usize) -> Column {
        self.state(group_count)
    }

    /// Is called after `state` or `finish`, and fails if what they gave must not be used.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    /// Is called after `update` or `merge`, and gives what the user should know of the values since the last call.
    fn take_warning(&mut self) -> Option<Warning> {
        None
    }

    /// The bytes that it holds besides a few words for each group.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// A new accumulator for the same aggregate that rounds nothing but its result. `None` means that this one will do.
    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        None
    }
}
