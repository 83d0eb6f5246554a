//! Reading ORC files, a chunk of each stream at a time.

mod bounds;
mod column;
mod loader;
mod rows;
mod run_length;
mod stream;
mod stripe;

pub use loader::OrcLoader;
