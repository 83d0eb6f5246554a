//! Fills in `${name}`.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::Variables;
use crate::storage::Places;
use crate::syntax::pig::parameter_at;
use crate::syntax::sql::{MAX_STATEMENT_BYTES, significant_tokens, variable_at};
use crate::syntax::{BoundValue, Diagnostic, Need, NeedKind, Surroundings, Text, stand_in_for};

const OPENER: &str = "${";

/// `${name}` and `${hivevar:name}` are variables, `${hiveconf:key}` is a setting, and `${env:NAME}` the environment's.
pub fn substitute(written: &Text, variables: &Variables, places: &Places) -> Result<Text> {
    let mut filled = Text::default();
    let mut copied = 0;

    for (start, name) in references(written.as_str()) {
        if !is_variable(name) {
            continue;
        }

        let value = value_of(name, variables, places)?;
        let end = start + OPENER.len() + name.len() + "}".len();
        let span = written.span(start..end);
        let Some(value) = value else {
            let error = Diagnostic::new(span, format!("the variable `{name}` has no value"));
            bail!(error.help("pass `--hivevar name=…`, or add `SET hivevar:name=…;`"));
        };

        filled.push_copy(written, copied..start);
        filled.push_substitute(name, &value, span);
        copied = end;
        if filled.as_str().len() > MAX_STATEMENT_BYTES {
            bail!(Diagnostic::new(span, "variables make this statement larger than the limit of 8 MB"));
        }
    }

    filled.push_copy(written, copied..written.as_str().len());
    Ok(filled)
}

/// Fills in each `$name` or `${name}` that a program has bound a value to, and leaves any other dollar sign.
pub fn bind_values(written: &Text, values: &HashMap<String, BoundValue>) -> Result<Text> {
    let text = written.as_str();
    let mut filled = Text::default();
    let mut copied = 0;

    for (token, start) in dollars(text) {
        let Some((name, length)) = parameter_at(&text[start + 1..]) else { continue };
        let Some(value) = values.get(name) else { continue };
        let around = match text.as_bytes()[token] {
            b'\'' | b'"' => Surroundings::String,
            // A name in backticks takes no escapes.
            b'`' => Surroundings::QuotedWord,
            _ => Surroundings::Code,
        };

        let end = start + 1 + length;
        let span = written.span(start..end);
        filled.push_copy(written, copied..start);
        filled.push_substitute(name, &value.written(name, around, span)?, span);
        copied = end;
    }

    filled.push_copy(written, copied..text.len());
    Ok(filled)
}

/// Hive leaves any other reference as it is written.
fn is_variable(reference: &str) -> bool {
    reference.split_once(':').is_none_or(|(kind, _)| ["hivevar", "hiveconf", "env"].contains(&kind))
}

fn value_of(reference: &str, variables: &Variables, places: &Places) -> Result<Option<String>> {
    let given = match reference.split_once(':') {
        Some(("hiveconf", key)) => places.config.get(key),
        Some(("env", name)) => places.config.gate.variable(name)?,
        _ => None,
    };
    Ok(given.or_else(|| variables.get(reference.trim_start_matches("hivevar:")).cloned()))
}

/// Gives a stand-in to each of the statement's variables that has no value, and returns those.
pub fn assume_values(written: &Text, variables: &mut Variables, places: &Places) -> Vec<Need> {
    let mut needs = Vec::new();

    for (start, reference) in references(written.as_str()).filter(|(_, reference)| is_variable(reference)) {
        if value_of(reference, variables, places).is_ok_and(|value| value.is_none()) {
            let name = reference.trim_start_matches("hivevar:");
            variables.insert_mut(name.to_owned(), stand_in_for(name.rsplit(':').next().unwrap_or(name)));

            let end = start + OPENER.len() + reference.len() + "}".len();
            needs.push(Need::new(NeedKind::Parameter, name, written.span(start..end)));
        }
    }
    needs
}

/// Whether the statement can be read only once its variables have their values.
pub fn has_variables(statement: &Text) -> bool {
    statement.as_str().contains(OPENER)
}

/// For each dollar sign outside the comments, where its token starts and where it is.
fn dollars(text: &str) -> impl Iterator<Item = (usize, usize)> {
    significant_tokens(text)
        .flat_map(|token| text[token.clone()].match_indices('$').map(move |(at, _)| (token.start, token.start + at)))
}

/// The place and the name of each `${name}` outside the comments.
fn references(text: &str) -> impl Iterator<Item = (usize, &str)> {
    dollars(text).filter_map(|(_, start)| Some((start, variable_at(&text[start..])?)))
}
