//! The words that both the prompt and an editor offer.

use std::path::Path;

use crate::syntax::pig::RESERVED_WORDS;
use crate::types::{Schema, Type};

const OTHER_KEYWORDS: [&str; 11] =
    ["ILLUSTRATE", "DUMP", "DESCRIBE", "EXPLAIN", "RANK", "CUBE", "IN", "WHEN", "THEN", "ELSE", "END"];

/// The words that an alias follows.
pub const BEFORE_ALIAS: [&str; 22] = [
    "dump",
    "describe",
    "explain",
    "illustrate",
    "show",
    "summary",
    "chart",
    "assert",
    "from",
    "store",
    "foreach",
    "filter",
    "group",
    "cogroup",
    "join",
    "order",
    "distinct",
    "limit",
    "union",
    "cross",
    "split",
    "rank",
];

pub fn keywords() -> impl Iterator<Item = &'static str> {
    RESERVED_WORDS.iter().chain(&OTHER_KEYWORDS).copied()
}

pub fn is_scalar_type(word: &str) -> bool {
    Type::SCALARS.iter().any(|ty| ty.name().eq_ignore_ascii_case(word))
}

/// The keyword in the case that is being typed. A type is always in small letters.
pub fn spelt_like(keyword: &str, typed: &str) -> String {
    let is_lower = typed.starts_with(char::is_lowercase) || is_scalar_type(keyword);
    if is_lower { keyword.to_lowercase() } else { keyword.to_uppercase() }
}

/// Each field's name, with and without its `alias::`.
pub fn field_names(schema: &Schema) -> Vec<String> {
    let both = schema.names().flat_map(|name| [name, name.rsplit("::").next().unwrap_or(name)]);
    both.map(str::to_owned).collect()
}

/// The ways to finish the last step of a path that starts from `working_folder`.
pub fn paths(working_folder: &Path, typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let Ok(entries) = std::fs::read_dir(working_folder.join(folder)) else { return Vec::new() };

    let mut names = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && start.is_empty();

        if name.starts_with(start) && !is_hidden {
            names.push(if entry.path().is_dir() { name + "/" } else { name });
        }
    }
    names
}
