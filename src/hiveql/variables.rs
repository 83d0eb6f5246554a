//! Fills in `${name}`.

use std::collections::HashMap;

use anyhow::{Result, bail};

use crate::storage::Places;
use crate::syntax::pig::parameter_at;
use crate::syntax::sql::{MAX_STATEMENT_BYTES, significant_tokens};
use crate::syntax::{BoundValue, Diagnostic, Surroundings, Text};

const OPENER: &str = "${";

/// `${name}` and `${hivevar:name}` are variables, `${hiveconf:key}` is a setting, and `${env:NAME}` the environment's.
pub fn substitute(written: &Text, variables: &HashMap<String, String>, places: &Places) -> Result<Text> {
    let mut filled = Text::default();
    let mut copied = 0;

    for (start, name) in references(written.as_str()) {
        let value = match name.split_once(':').unwrap_or(("hivevar", name)) {
            ("hivevar", name) => variables.get(name).cloned(),
            ("hiveconf", key) => places.config.get(key),
            ("env", name) => places.config.gate.variable(name)?,
            _ => continue,
        };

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
    dollars(text).filter_map(|(_, start)| {
        let rest = text[start..].strip_prefix(OPENER)?;
        let len = rest.find(|letter: char| !letter.is_alphanumeric() && !"_.:-".contains(letter))?;
        rest[len..].starts_with('}').then(|| (start, &rest[..len]))
    })
}
