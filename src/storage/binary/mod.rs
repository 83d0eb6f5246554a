//! The binary formats, and what they share.

mod arrange;
#[cfg(feature = "arrow")]
mod arrow_columns;
#[cfg(feature = "arrow")]
pub mod arrow_files;
#[cfg_attr(not(feature = "arrow"), path = "no_arrow_stream.rs")]
pub mod arrow_stream;
pub mod avro;
pub mod bin_storage;
#[cfg(feature = "arrow")]
mod changed_types;
mod container;
pub mod cursor;
#[cfg(feature = "arrow")]
mod from_arrow;
mod hadoop_header;
#[cfg(feature = "arrow")]
pub mod layout;
mod merge;
#[cfg(feature = "orc")]
pub mod orc;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "arrow")]
mod pruner;
#[cfg(feature = "arrow")]
mod random_access;
pub mod rc_file;
pub mod sequence_file;
pub mod sequence_loader;
#[cfg(feature = "arrow")]
mod string_bounds;
#[cfg(feature = "arrow")]
pub mod to_arrow;
pub mod too_large;

use anyhow::anyhow;

use super::codec::tar;

/// The error for a file whose first bytes, `head`, are not the format's magic. `format` has its article: "an Avro".
fn not_in_format(head: &[u8], format: &str) -> anyhow::Error {
    match super::text::advice::loader_for(head) {
        Some(loader) => anyhow!("it is not {format} file; load it `USING {loader}`"),
        None if tar::starts_any_archive(head) => anyhow!(tar::IS_TAR),
        None => anyhow!("it is not {format} file"),
    }
}

const NOT_UTF8: &str = "a chararray is not UTF-8, as this format's strings must be; name the input's encoding with \
                        `SET pig.input.encoding`, or store the field as a bytearray";
