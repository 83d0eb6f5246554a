//! Calls of SQL's functions. Each is bound to our own functions and operators.

mod arrays;
mod collections;
mod conditionals;
mod formula;
mod masks;
mod numbers;
mod signatures;
mod text;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
pub use collections::{new_struct, struct_of};
pub use conditionals::coalesce;

use super::aggregates::{AGGREGATES, Aggregate};
use super::casts::cast;
use super::scope::{Scope, visible};
use super::typed::Typed;
use super::types::is_integer;
use super::{Binder, table_functions, window_calls};
use crate::bind::calls::native_call;
use crate::syntax::sql::ast::Call;
use crate::syntax::{Diagnostic, Located, Mistakes, Span};
use crate::types::hive_type::HiveType;

const CURRENT_DATABASE: &str = "current_database";
const GROUPING: &str = "grouping";

/// Functions whose types follow those of their arguments.
struct Family {
    names: &'static [&'static str],
    /// `None` if the family has no such function of these arguments. A signature of that name may then take them.
    call: fn(name: &str, arguments: &[Typed]) -> Result<Option<Typed>>,
}

const FAMILIES: [Family; 6] =
    [arrays::FAMILY, masks::FAMILY, conditionals::FAMILY, numbers::FAMILY, collections::FAMILY, text::FAMILY];

/// In order.
pub fn function_names() -> Vec<String> {
    let mut names = BTreeSet::from([CURRENT_DATABASE, GROUPING]);
    names.extend(window_calls::NAMES);
    names.extend(signatures::names());
    names.extend(FAMILIES.iter().flat_map(|family| family.names));
    names.extend(AGGREGATES.iter().map(|(name, _)| name));
    names.extend(table_functions::NAMES);

    names.into_iter().map(str::to_owned).collect()
}

impl Binder<'_> {
    pub(super) fn call(&mut self, written: &Call, scope: Scope) -> Result<Typed> {
        let name = written.name.text.as_str();
        if let Some(window) = &written.window {
            return self.window_call(written, window, scope);
        }
        if let Some(aggregate) = Aggregate::named(name) {
            return self.aggregate(aggregate, written, scope);
        }
        if name == GROUPING {
            return self.grouping_bits(written, scope);
        }

        let (_, mut arguments) = Mistakes::both(check_call(written), self.expressions(&written.arguments, scope))?;
        if written.is_of_star {
            arguments.extend(visible(scope.columns, None).map(|column| scope.grouped(column.value())));
        }

        match (name, &arguments[..]) {
            (CURRENT_DATABASE, []) => Ok(Typed::string(self.catalog.database)),
            ("rand", [seed]) if let Some(seed) = seed.as_literal().filter(|_| is_integer(&seed.ty)) => {
                Ok(Typed::new(native_call("RANDOM", vec![seed.to_string()], Vec::new())?, HiveType::Double))
            }
            _ => call(name, arguments).at(written.name.span),
        }
    }
}

/// Checks what can be told of a call of a function that is no aggregate, without its arguments' types.
fn check_call(written: &Call) -> Result<()> {
    let name = written.name.text.as_str();

    ensure!(
        !table_functions::gives_rows(name),
        "{name} gives rows, so it must be the only item of a SELECT, or follow LATERAL VIEW"
    );
    ensure!(!window_calls::NAMES.contains(&name), "{name} is a window function, so it needs OVER (…)");
    ensure!(!written.is_distinct, "only an aggregate takes DISTINCT");
    ensure!(!written.ignores_nulls, "only first_value and last_value take IGNORE NULLS");

    let is_known = name == CURRENT_DATABASE
        || signatures::names().any(|own| own == name)
        || family_of(name).is_some()
        || HiveType::parse(name).is_ok();
    ensure!(is_known, unknown_function(name, written.name.span));
    Ok(())
}

fn unknown_function(name: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::new(span, format!("there is no function named `{name}`"));
    error.help("SHOW FUNCTIONS lists them").suggest(name, function_names().iter().map(String::as_str))
}

fn family_of(name: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.names.contains(&name))
}

/// Calls one of SQL's functions that is no aggregate.
pub fn call(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    if let Some(family) = family_of(name)
        && let Some(result) = (family.call)(name, &arguments)?
    {
        return Ok(result);
    }
    if signatures::names().any(|own| own == name) {
        return signatures::call(name, arguments);
    }

    // A type's name is a function that casts to it.
    match (HiveType::parse(name), &arguments[..]) {
        (Ok(ty), [only]) => cast(only.clone(), &ty),
        _ => bail!("{name} cannot take ({})", types_of(&arguments)),
    }
}

fn types_of(arguments: &[Typed]) -> String {
    Vec::from_iter(arguments.iter().map(|argument| argument.ty.to_string())).join(", ")
}
