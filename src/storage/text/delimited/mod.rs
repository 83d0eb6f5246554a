//! Lines with a delimiter between their fields: PigStorage and MultiStorage, and the handling of headers, types and
//! widths that CSV shares with them.

mod broken_values;
pub mod delimiter;
pub mod header;
pub mod inference;
mod line_writer;
pub mod multi_storage;
pub mod pig_storage;
pub mod typed_rows;
pub mod typed_values;
pub mod widths;
