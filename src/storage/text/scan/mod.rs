//! What all text formats share: files are cut into splits, splits into chunks, and chunks into lines and fields.

pub mod chunks;
pub mod lines;
pub mod quotes;
pub mod sample;
pub mod separators;
