//! The formats that are text, and what they share.

pub mod advice;
pub mod csv;
pub mod delimited;
pub mod json;
pub mod other;
pub mod scan;

pub use crate::vectors::for_each_place;
pub use advice::casts::fix_for_cast;
pub use delimited::delimiter::parse_delimiter;
pub use scan::chunks::line_number;
pub use scan::lines::encoding_named;
