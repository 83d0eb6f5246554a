//! Functions described for people: in `help`, and in the reference page.

use std::fmt::Write;

use super::registry::BUILTINS;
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
        let _ = write!(page, "\n## {}\n\n| signatures | result |\n| --- | --- |\n", family[0].family);
        for function in family {
            let _ = writeln!(page, "| `{}` | {} |", function.signatures().join("`<br>`"), function.summary);
        }
    }
    let variants: Vec<&str> = variants.iter().map(|function| function.name.as_str()).collect();
    page + "\n## Typed variants\n\nEach is one signature of a function above: " + &variants.join(", ") + ".\n"
}
