//! Writing ORC files.

mod run_length;
mod statistics;
mod storer;
mod streams;
mod stripe;
mod tail;

pub use storer::OrcStorer;
