//! The tables of native functions, which are those written in Rust: Pig's builtins, Piggybank's, DataFu's and Hive's.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;

use super::Definition;
use crate::functions::{
    Overload, aggregates, bloom, collections, datafu, datetime, distinct_count, hive, key_filter, math, patterns,
    piggybank, statistics, strings,
};

/// What the full name of each of Pig's builtins starts with.
pub const BUILTIN_PACKAGE: &str = "org.apache.pig.builtin.";

/// A table of native functions, in the order of the reference.
#[derive(Default)]
pub struct Builtins {
    pub by_name: IndexMap<String, Arc<Definition>>,
    /// The family of the functions that are added next.
    family: &'static str,
    /// What the names that are added next start with, up to and with the last dot. It is empty for Pig's builtins.
    package: String,
}

/// Adds a family's functions to a table.
type Register = fn(&mut Builtins);

/// The families of Pig's builtins, each with its heading in the reference.
const FAMILIES: [(&str, Register); 9] = [
    ("Aggregates", aggregates::register),
    ("Statistics", statistics::register),
    ("Nulls", register_nulls),
    ("Strings", strings::register),
    ("Regular expressions", patterns::register),
    ("Math", math::register),
    ("Datetimes", datetime::register),
    ("Tuples, bags and maps", collections::register),
    ("Bloom filters", bloom::register),
];

fn register_nulls(builtins: &mut Builtins) {
    let summary =
        "The first argument that is not null. All are computed, and cast to one type as the branches of CASE are.";
    builtins.add("COALESCE", summary, [hive::coalesce()]);
}

/// Pig's builtins, by their short names.
pub static BUILTINS: LazyLock<Builtins> = LazyLock::new(|| {
    let mut builtins = Builtins::default();
    for (family, register) in FAMILIES {
        builtins.family = family;
        register(&mut builtins);
    }
    builtins
});

/// A Java library whose functions are here without its jar.
pub struct Library {
    /// What the full name of each of its classes starts with.
    package: &'static str,
    /// Its functions, by their full names. The table is built only when it is first needed.
    pub functions: LazyLock<Builtins>,
}

pub static LIBRARIES: [Library; 2] = [
    Library {
        package: piggybank::PACKAGE,
        functions: LazyLock::new(|| Builtins::of_library("Piggybank", piggybank::register)),
    },
    Library { package: datafu::PACKAGE, functions: LazyLock::new(|| Builtins::of_library("DataFu", datafu::register)) },
];

/// The native function that stands for the Java class with this full name.
pub fn native(class: &str) -> Option<Arc<Definition>> {
    if let Some(short_name) = class.strip_prefix(BUILTIN_PACKAGE) {
        return BUILTINS.by_name.get(short_name).cloned();
    }
    if class.starts_with(hive::PREFIX) {
        return hive::FUNCTIONS.by_name.get(class).cloned();
    }
    if class == distinct_count::NAME {
        return distinct_count::FUNCTIONS.by_name.get(class).cloned();
    }
    if class.starts_with(key_filter::PREFIX) {
        return key_filter::FUNCTIONS.by_name.get(class).cloned();
    }

    let library = LIBRARIES.iter().find(|library| class.starts_with(library.package))?;
    library.functions.by_name.get(class).cloned()
}

/// The full name of the native function that is written so, if there is one. Only a builtin may go without its package.
pub fn native_name(written: &str) -> Option<String> {
    if BUILTINS.by_name.contains_key(written) {
        return Some(format!("{BUILTIN_PACKAGE}{written}"));
    }
    native(written).is_some().then(|| written.to_owned())
}

/// The full name of a library's class that differs from `name` in no more than its package.
pub fn library_class_named_like(name: &str) -> Option<&'static String> {
    let mut classes = LIBRARIES.iter().flat_map(|library| library.functions.by_name.keys());
    classes.find(|class| without_package(class) == without_package(name))
}

fn without_package(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, short_name)| short_name)
}

impl Builtins {
    fn of_library(family: &'static str, register: Register) -> Builtins {
        let mut library = Builtins { family, ..Builtins::default() };
        register(&mut library);
        library
    }

    /// Puts the functions that are added from now on in a Java package.
    pub fn enter_package(&mut self, package: String) {
        self.package = package + ".";
    }

    /// Adds a function. Of overloads that fit a call equally well, as all do for a bytearray, the first is taken.
    pub fn add(&mut self, name: &str, summary: &str, overloads: impl IntoIterator<Item = Overload>) {
        let definition = Definition {
            name: name.to_owned(),
            family: self.family,
            summary: summary.to_owned(),
            overloads: overloads.into_iter().collect(),
        };
        self.insert(name, Arc::new(definition));
    }

    /// Adds a function, and each of its overloads as a typed variant, as Pig's `IntSum` is SUM of ints. An overload
    /// whose name is empty has no variant.
    pub fn add_with_variants(&mut self, name: &str, summary: &str, overloads: Vec<(String, Overload)>) {
        self.add(name, summary, overloads.iter().map(|(_, overload)| overload.clone()));

        for (variant, overload) in overloads {
            if !variant.is_empty() {
                self.add(&variant, "", [overload]);
            }
        }
    }

    /// Adds Pig's builtins to a library. Each entry is a builtin's name, or `name=builtin` if the library's differs.
    pub fn add_builtins(&mut self, entries: &[&str]) {
        for entry in entries {
            let (name, builtin) = entry.split_once('=').unwrap_or((entry, entry));
            self.insert(name, BUILTINS.by_name[builtin].clone());
        }
    }

    fn insert(&mut self, name: &str, definition: Arc<Definition>) {
        self.by_name.insert(self.package.clone() + name, definition);
    }
}
