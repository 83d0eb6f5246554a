//! What a script needs from outside itself, and what stands for a parameter's value while that is not known.

use serde::{Deserialize, Serialize};

use super::Span;

/// A stand-in is `unknown__NAME__`. That is a name, and harmless in a path or a pattern, so it fits almost anywhere.
const STAND_IN_START: &str = "unknown__";
const STAND_IN_END: &str = "__";

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    Parameter,
    Class,
    Jar,
    /// One that is imported, run, registered or shipped.
    File,
    Macro,
    Table,
    Input,
}

/// Something that is not there. A script that lacks it may be right.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Need {
    pub kind: NeedKind,
    pub name: String,
    pub span: Span,
    pub remark: Option<String>,
}

impl Need {
    pub fn new(kind: NeedKind, name: impl Into<String>, span: Span) -> Need {
        Need { kind, name: name.into(), span, remark: None }
    }
}

pub fn stand_in_for(parameter: &str) -> String {
    let word = parameter.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("{STAND_IN_START}{word}{STAND_IN_END}")
}

pub fn has_stand_in(text: &str) -> bool {
    text.contains(STAND_IN_START)
}

/// The text with `$NAME` for each stand-in.
pub fn without_stand_ins(text: &str) -> String {
    let mut parts = text.split(STAND_IN_START);
    let mut written = parts.next().unwrap_or_default().to_owned();

    for part in parts {
        written += &match part.split_once(STAND_IN_END) {
            Some((name, rest)) if rest.starts_with(|next: char| next.is_alphanumeric() || next == '_') => {
                format!("${{{name}}}{rest}")
            }
            Some((name, rest)) => format!("${name}{rest}"),
            None => format!("{STAND_IN_START}{part}"),
        };
    }
    written
}
