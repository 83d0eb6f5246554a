//! ParquetLoader and ParquetStorer, on the `parquet` library.

mod bloom_filters;
mod bounds;
mod footer;
mod loader;
mod row_group;
mod storer;

pub use loader::ParquetLoader;
pub use storer::ParquetStorer;
