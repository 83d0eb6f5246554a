//! Takes a plan through its passes.
//!
//! `waves` decides which passes run next, on any `Backend`, and `local` is the back end for this machine. `pass` runs
//! one on the workers, each of which pushes batches along its own `pipeline`. `state` turns nodes into operators.

mod load_predicate;
pub mod local;
mod meter;
pub mod pass;
mod pipeline;
pub mod state;
pub mod waves;
