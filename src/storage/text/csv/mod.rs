//! Delimited text whose fields may be quoted: CSVExcelStorage and CSVLoader.

pub mod cutter;
pub mod loader;
mod parser;
mod quoting;
mod records;
pub mod storage;

pub use cutter::write_quoted;
pub use records::{Multiline, was_quoted};
