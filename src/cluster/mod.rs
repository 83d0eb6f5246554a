//! Runs a plan's passes as Spark stages.

/// A session's Spark application.
#[derive(Default)]
pub struct Spark {}
