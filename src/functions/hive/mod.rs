//! What HiveQL needs and Pig's builtins lack or do otherwise. Pig Latin calls them as `hive.substr` and so on.

mod arrays;
mod casts;
mod charsets;
mod ciphers;
mod collections;
mod dates;
mod decimals;
mod encodings;
mod formats;
mod hash;
mod hash_codes;
mod intervals;
mod json;
mod masks;
mod moment_text;
mod nulls;
mod numbers;
mod order;
mod partitions;
mod patterns;
mod statistics;
mod strings;
mod time_patterns;
mod window;
mod zeros;
mod zones;

use std::sync::LazyLock;

use anyhow::Result;
pub(super) use encodings::{write_base64, write_digest};
pub(super) use nulls::coalesce;
pub use patterns::is_like;

use super::registry::Builtins;
use super::{Overload, Signature};
use crate::types::Field;

pub const PREFIX: &str = "hive.";

pub(super) static FUNCTIONS: LazyLock<Builtins> = LazyLock::new(|| {
    let mut functions = Builtins::default();
    for register in [
        arrays::register,
        casts::register,
        ciphers::register,
        collections::register,
        dates::register,
        encodings::register,
        formats::register,
        hash_codes::register,
        hash::register,
        intervals::register,
        json::register,
        masks::register,
        nulls::register,
        numbers::register,
        decimals::register,
        order::register,
        partitions::register,
        patterns::register,
        statistics::register,
        strings::register,
        window::register,
        zeros::register,
        super::piggybank::xml::register_for_hive,
    ] {
        register(&mut functions);
    }
    functions
});

impl Builtins {
    pub(super) fn add_hive(&mut self, name: &str, overloads: impl IntoIterator<Item = Overload>) {
        self.add(&format!("{PREFIX}{name}"), "As in HiveQL.", overloads);
    }
}

/// Describes a result that has the first argument's type.
fn like_first(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(signature.arguments[0].ty.clone()))
}
