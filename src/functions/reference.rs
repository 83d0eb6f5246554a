//! Functions described for people: in `help`, and in the reference page.

use std::fmt::Write;

use super::registry::{BUILTINS, LIBRARIES};
use super::{ANY, Definition, Overload};
use crate::types::Type;

fn type_text(ty: &Type) -> String {
    match ty {
        &ANY => "any".to_owned(),
        Type::Bag(Some(_)) => ty.to_string(),
        _ => ty.name().to_owned(),
    }
}

impl Overload {
    pub(super) fn parameter_list(&self) -> String {
        let parameters: Vec<String> =
            self.parameters.iter().map(|(name, ty)| format!("{name}: {}", type_text(ty))).collect();
        parameters.join(", ") + if self.is_variadic { "…" } else { "" }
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

/// The text of `docs/functions.md`.
pub fn reference_page() -> String {
    let mut page = String::from(
        "# Functions\n\n\
         Generated from the registry by `UPDATE_DOCS=1 cargo test docs`.\n\n\
         Names are case-sensitive, and each may follow `org.apache.pig.builtin.`. A bytearray is cast to the first \
         signature that fits, and a number is widened. A null argument gives null unless the entry says otherwise. \
         Options are constructor arguments: `DEFINE bottom TOP('ASC');`.\n",
    );
    let (documented, variants): (Vec<_>, Vec<_>) =
        BUILTINS.by_name.values().partition(|function| !function.summary.is_empty());
    for family in documented.chunk_by(|a, b| a.family == b.family) {
        let _ = writeln!(page, "\n## {}", family[0].family);
        write_table(&mut page, family.iter().map(|function| &***function));
    }
    let variants: Vec<&str> = variants.iter().map(|function| function.name.as_str()).collect();
    page += &format!("\n## Typed variants\n\nEach is one signature of a function above: {}.\n", variants.join(", "));
    page += "\n## Piggybank and DataFu\n\nThese need no jar and no Java. Each is called by its full name, through DEFINE, or \
             through `udf.import.list`.\n";
    let classes = LIBRARIES.iter().flat_map(|(_, library)| &library.by_name);
    let classes: Vec<_> = classes.filter_map(|(class, function)| Some((class.rsplit_once('.')?, function))).collect();
    for package in classes.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        let _ = writeln!(page, "\n### {}", package[0].0.0);
        let is_builtin = |function: &Definition| !["Piggybank", "DataFu"].contains(&function.family);
        let (others, own): (Vec<_>, Vec<_>) =
            package.iter().partition(|(_, function)| is_builtin(function) || function.summary.is_empty());
        write_table(&mut page, own.iter().map(|(_, function)| &***function));
        let name = |((_, name), function): &((&str, &str), &std::sync::Arc<Definition>)| {
            if *name == function.name { (*name).to_owned() } else { format!("{name} ({})", function.name) }
        };
        if !others.is_empty() {
            let _ = writeln!(
                page,
                "\nBuiltins and typed variants: {}.",
                others.iter().map(name).collect::<Vec<_>>().join(", ")
            );
        }
    }
    page
}

fn write_table<'a>(page: &mut String, functions: impl Iterator<Item = &'a Definition>) {
    for (at, function) in functions.enumerate() {
        *page += if at == 0 { "\n| signatures | result |\n| --- | --- |\n" } else { "" };
        let _ = writeln!(page, "| `{}` | {} |", function.signatures().join("`<br>`"), function.summary);
    }
}
