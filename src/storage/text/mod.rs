//! The formats that are text, and what they share.

pub mod advice;
mod chunks;
pub mod csv_loader;
pub mod csv_storage;
pub mod fixed_width;
mod header;
mod json_documents;
pub mod json_loader;
pub mod json_maps;
pub mod json_storage;
mod json_text;
pub mod lines;
pub mod multi_storage;
pub mod pig_storage;
mod quotes;
pub mod regex_loader;
pub mod separators;
pub mod text_loader;
mod vectors;
pub mod xml_loader;

pub use chunks::line_number;
pub use lines::encoding_named;
pub use pig_storage::parse_delimiter;
pub use vectors::for_each_place;
