//! What HiveQL needs and Pig's builtins lack or do otherwise. Pig Latin calls them as `hive.substr` and so on.

mod collections;
mod dates;
mod json;
mod numbers;
mod strings;

use std::sync::LazyLock;

pub use strings::is_like;

use super::registry::Builtins;

pub const PREFIX: &str = "hive.";

pub(super) static FUNCTIONS: LazyLock<Builtins> = LazyLock::new(|| {
    let mut functions = Builtins::default();
    for register in [collections::register, dates::register, json::register, numbers::register, strings::register] {
        register(&mut functions);
    }
    functions
});

impl Builtins {
    fn add_hive(&mut self, name: &str, overloads: impl IntoIterator<Item = super::Overload>) {
        self.add(&format!("{PREFIX}{name}"), "As in HiveQL.", overloads);
    }
}
