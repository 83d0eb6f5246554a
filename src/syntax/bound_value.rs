//! A value that a program binds to a parameter. Unlike one from the command line, it is data, and cannot become code.

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::{Diagnostic, Span};

/// Besides letters and digits, what a name, a number or a simple path may have.
const PLAIN_SIGNS: &str = "_./:-";

#[derive(Clone, Debug)]
pub struct BoundValue {
    /// What it is within a string. A null and a list have no such form.
    text: Option<String>,
    /// What it is anywhere else. Text has this form only if it is plain.
    code: Option<String>,
}

/// Where a parameter is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Surroundings {
    /// A string of Pig Latin or HiveQL, which takes escapes.
    String,
    /// Single quotes in a command, which take none.
    QuotedWord,
    /// The rest of a command.
    Command,
    Code,
}

impl BoundValue {
    pub fn of_json(value: &Json) -> BoundValue {
        let text = match value {
            Json::String(text) => Some(text.clone()),
            Json::Bool(_) | Json::Number(_) => Some(value.to_string()),
            Json::Object(_) => decimal_digits(value).map(str::to_owned),
            Json::Null | Json::Array(_) => None,
        };
        let code = match value {
            Json::String(text) => is_plain(text).then(|| text.clone()),
            other => constant(other),
        };
        BoundValue { text, code }
    }

    /// What takes the place of the parameter `name`, which is written at `span`.
    pub fn written(&self, name: &str, around: Surroundings, span: Span) -> Result<String> {
        let written = match around {
            Surroundings::String => self.text.as_deref().map(escaped),
            Surroundings::QuotedWord => self.text.clone().filter(|text| !text.contains(needs_escape)),
            Surroundings::Command => self.text.clone().filter(|text| is_plain(text)),
            Surroundings::Code => self.code.clone(),
        };
        if let Some(written) = written {
            return Ok(written);
        }

        let error = |problem: &str| Diagnostic::new(span, format!("the value of `{name}` {problem}"));
        bail!(match (&self.text, around) {
            (None, Surroundings::Code) => error("is an empty list or no number, which a script cannot write"),
            (None, _) => error("is a null or a list, which cannot be part of a text"),
            (_, Surroundings::QuotedWord) =>
                error("has a quote, a backslash, a dollar sign or a control character, which a command cannot take"),
            _ => error("is text that is not a plain name, so it must stand in quotes")
                .help(format!("write '${name}'; to insert code, build the statement in Python")),
        })
    }
}

/// Two dashes would start a comment, and one at the start an option.
fn is_plain(text: &str) -> bool {
    let has_plain_letters = text.chars().all(|letter| letter.is_alphanumeric() || PLAIN_SIGNS.contains(letter));
    has_plain_letters && !text.contains("--") && !text.starts_with('-') && !text.ends_with('-')
}

fn needs_escape(letter: char) -> bool {
    letter.is_control() || "'\"`\\$".contains(letter)
}

/// Escapes by number, since those stay whole through `%declare` and the arguments of macros.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if needs_escape(letter) {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

/// As both languages write it. A list is its items with commas between them, as IN takes them.
fn constant(value: &Json) -> Option<String> {
    Some(match value {
        Json::Null | Json::Bool(_) => value.to_string(),
        Json::String(text) => format!("'{}'", escaped(text)),
        Json::Number(number) => {
            let is_long = number.as_i64().is_some_and(|whole| i32::try_from(whole).is_err());
            apart_from_minus(format!("{number}{}", if is_long { "L" } else { "" }))
        }
        Json::Object(_) => apart_from_minus(format!("{}BD", decimal_digits(value)?)),
        Json::Array(items) if items.is_empty() => return None,
        Json::Array(items) => items.iter().map(constant).collect::<Option<Vec<_>>>()?.join(", "),
    })
}

/// JSON's numbers would round a decimal, so it comes as `{"decimal": "1.50"}`.
fn decimal_digits(value: &Json) -> Option<&str> {
    value["decimal"]
        .as_str()
        .filter(|digits| digits.chars().all(|letter| letter.is_ascii_digit() || ".-".contains(letter)))
}

/// After a minus, another would start a comment.
fn apart_from_minus(number: String) -> String {
    if number.starts_with('-') { format!(" {number}") } else { number }
}
