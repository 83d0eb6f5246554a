//! AvroStorage, both Pig's and Piggybank's.
//!
//! Blocks are decoded here, straight into columns. arrow-avro takes a file that is cut short for a whole one and never
//! returns from a block whose count is wrong, and apache-avro builds a tree for each record.

mod blocks;
mod decode;
mod encode;
mod loader;
mod options;
mod schema;
mod storer;

pub use loader::AvroLoader;
pub use options::AvroOptions;
pub use storer::AvroStorer;
