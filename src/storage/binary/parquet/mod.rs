//! ParquetLoader and ParquetStorer, on the `parquet` library. Only the pages of text columns are encoded here.

mod bloom_filters;
mod bounds;
mod footer;
mod hybrid;
mod loader;
mod row_group;
mod storer;
mod text_chunk;
mod text_pages;

pub use loader::ParquetLoader;
pub use storer::ParquetStorer;
