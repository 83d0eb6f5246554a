//! Functions described for people: in `help`, and in the reference page.

use std::fmt::Write;

use super::registry::{BUILTINS, LIBRARIES};
use super::{ANY, Definition, Overload};
use crate::types::Type;

const INTRODUCTION: &str = "# Functions\n\n\
    <!-- Generated from the registry by `UPDATE_DOCS=1 cargo test docs`. -->\n\n\
    A function goes wherever an expression does, as in `FOREACH bids GENERATE UPPER(bidder)`. An aggregate takes a \
    bag, so GROUP comes first: `FOREACH (GROUP bids BY bidder) GENERATE group, MEDIAN(bids.bid)`. At the prompt, \
    `help MEDIAN` prints a function's entry. [Date patterns](language.md#date-patterns) has the letters for ToDate \
    and ToString.\n\n\
    Names are case-sensitive, and each may follow `org.apache.pig.builtin.`. A bytearray is cast to the first \
    signature that fits, and a number is widened. A null argument gives null unless the entry says otherwise. \
    Options are constructor arguments: `DEFINE bottom TOP('ASC');`. A function that a script defines or registers \
    takes the place of a builtin with the same name.\n";

const LIBRARIES_INTRODUCTION: &str = "\n## Piggybank and DataFu\n\n\
    These need no jar and no Java. Each is called by its full name, through DEFINE, or through `udf.import.list`.\n";

/// A type as a signature shows it. Only a bag shows what it holds.
fn type_text(ty: &Type) -> String {
    match ty {
        &ANY => "any".to_owned(),
        Type::Bag(Some(_)) => ty.to_string(),
        _ => ty.name().to_owned(),
    }
}

impl Overload {
    /// The parameters as a signature shows them: `text: chararray, more: any…`.
    pub(super) fn parameter_list(&self) -> String {
        let parameters: Vec<String> =
            self.parameters.iter().map(|(name, ty)| format!("{name}: {}", type_text(ty))).collect();
        let ellipsis = if self.is_variadic { "…" } else { "" };
        parameters.join(", ") + ellipsis
    }
}

impl Definition {
    /// A line for each overload: `UPPER(text: chararray) -> chararray`.
    pub fn signatures(&self) -> Vec<String> {
        let line = |overload: &Overload| {
            format!("{}({}) -> {}", self.name, overload.parameter_list(), type_text(&overload.returns))
        };
        self.overloads.iter().map(line).collect()
    }
}

/// The heading of each family of builtins, and the names in it.
pub fn families() -> Vec<(&'static str, Vec<&'static str>)> {
    let documented = Vec::from_iter(BUILTINS.by_name.values().filter(|function| !function.is_typed_variant()));
    let families = documented.chunk_by(|a, b| a.family == b.family);
    families.map(|family| (family[0].family, family.iter().map(|&function| function.name.as_str()).collect())).collect()
}

/// The text of `docs/functions.md`.
pub fn reference_page() -> String {
    let mut page = String::from(INTRODUCTION);
    write_builtins(&mut page);

    page += LIBRARIES_INTRODUCTION;
    for package in library_classes().chunk_by(|a, b| a.package == b.package) {
        write_package(&mut page, package);
    }
    page
}

/// Writes a table for each family, and then the names of the typed variants.
fn write_builtins(page: &mut String) {
    let functions = BUILTINS.by_name.values().map(|function| &**function);
    let (variants, documented): (Vec<&Definition>, Vec<&Definition>) =
        functions.partition(|function| function.is_typed_variant());

    for family in documented.chunk_by(|a, b| a.family == b.family) {
        let _ = writeln!(page, "\n## {}", family[0].family);
        write_table(page, family);
    }

    let names: Vec<&str> = variants.iter().map(|function| function.name.as_str()).collect();
    let _ = writeln!(page, "\n## Typed variants\n\nEach is one signature of a function above: {}.", names.join(", "));
}

/// A library's Java class, and the function that stands for it.
struct Class {
    package: &'static str,
    name: &'static str,
    function: &'static Definition,
}

impl Class {
    /// Whether it is neither a builtin under another name nor a typed variant, and so needs a row of its own.
    fn is_documented_here(&self) -> bool {
        ["Piggybank", "DataFu"].contains(&self.function.family) && !self.function.is_typed_variant()
    }

    /// Its name, and that of its builtin if that differs: `Trim (TRIM)`.
    fn listed_name(&self) -> String {
        let Class { name, function, .. } = self;
        if *name == function.name { name.to_string() } else { format!("{name} ({})", function.name) }
    }
}

/// The classes of Piggybank and DataFu, in the order in which they were added.
fn library_classes() -> Vec<Class> {
    let mut classes = Vec::new();
    for library in &LIBRARIES {
        for (full_name, function) in &library.functions.by_name {
            if let Some((package, name)) = full_name.rsplit_once('.') {
                classes.push(Class { package, name, function });
            }
        }
    }
    classes
}

/// Writes a table of a package's own functions, and then the names of its other classes.
fn write_package(page: &mut String, classes: &[Class]) {
    let _ = writeln!(page, "\n### {}", classes[0].package);
    let (documented, others): (Vec<&Class>, Vec<&Class>) = classes.iter().partition(|class| class.is_documented_here());

    let functions: Vec<&Definition> = documented.iter().map(|class| class.function).collect();
    write_table(page, &functions);

    if !others.is_empty() {
        let names: Vec<String> = others.iter().map(|class| class.listed_name()).collect();
        let _ = writeln!(page, "\nBuiltins and typed variants: {}.", names.join(", "));
    }
}

/// Writes a row for each function, with its signatures and its summary. With no functions, there is no table.
fn write_table(page: &mut String, functions: &[&Definition]) {
    if functions.is_empty() {
        return;
    }

    *page += "\n| signatures | result |\n| --- | --- |\n";
    for function in functions {
        let signatures = function.signatures().join("`<br>`");
        let _ = writeln!(page, "| `{signatures}` | {} |", function.summary);
    }
}
