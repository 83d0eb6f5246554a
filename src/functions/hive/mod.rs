//! What HiveQL needs and Pig's builtins lack or do otherwise. Pig Latin calls them as `hive.substr` and so on.

mod collections;
mod dates;
mod decimals;
mod encodings;
mod hash;
mod intervals;
mod json;
mod nulls;
mod numbers;
mod partitions;
mod patterns;
mod statistics;
mod strings;
mod window;
mod zeros;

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
        collections::register,
        dates::register,
        encodings::register,
        hash::register,
        intervals::register,
        json::register,
        nulls::register,
        numbers::register,
        decimals::register,
        partitions::register,
        patterns::register,
        statistics::register,
        strings::register,
        window::register,
        zeros::register,
    ] {
        register(&mut functions);
    }
    functions
});

impl Builtins {
    fn add_hive(&mut self, name: &str, overloads: impl IntoIterator<Item = Overload>) {
        self.add(&format!("{PREFIX}{name}"), "As in HiveQL.", overloads);
    }
}

/// Describes a result that has the first argument's type.
fn like_first(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(signature.arguments[0].ty.clone()))
}
