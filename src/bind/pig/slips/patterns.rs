//! Regular expressions that were meant as LIKE's patterns, or as plain text.

use crate::bind::pig::Planner;
use crate::functions::check_pattern;
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{self, Quoted};
use crate::syntax::pig::{SPECIAL_IN_PATTERNS, pattern_for_like, pattern_for_text};

/// What each character is usually replaced with, where hiding them all is meant.
const MASKS: [&str; 5] = ["*", "x", "X", "#", "-"];

impl Planner<'_> {
    /// A pattern with a `%`, and nothing that a regular expression would be chosen for.
    pub(super) fn pattern_of_like(&self, [text, pattern]: &[ast::Expr; 2]) -> Option<Diagnostic> {
        let like = self.literal_text(pattern)?;
        let is_plain = !like.contains(|letter| letter != '.' && SPECIAL_IN_PATTERNS.contains(letter));
        if !like.contains('%') || !is_plain {
            return None;
        }

        let text = self.written(text);
        let warning =
            Diagnostic::new(pattern.span, "MATCHES takes a regular expression, in which `%` is only a percent sign")
                .note(format!("for this very text, write `{text} == {}`", self.written(pattern)))
                .help(format!("`.*` stands for any text: `{text} MATCHES {}`", pattern_for_like(like)));
        Some(warning)
    }

    pub(super) fn special_separator(&self, function: &Quoted, arguments: &[ast::Expr]) -> Option<Diagnostic> {
        let native = self.registry.unhidden_native_name(&function.text)?;
        let name = native.rsplit('.').next()?;
        let [_, pattern, rest @ ..] = arguments else { return None };
        let separator = self.literal_text(pattern)?;

        let is_meant = match (name, rest) {
            ("STRSPLIT" | "STRSPLITTOBAG" | "Split", _) => false,
            ("REPLACE", [replacement]) => is_meant_as_pattern(separator, self.literal_text(replacement)),
            _ => return None,
        };
        if is_meant || !looks_like_plain_text(separator) {
            return None;
        }

        let message = format!("{name} takes a regular expression, in which '{separator}' does not stand for itself");
        Some(Diagnostic::new(pattern.span, message).help(format!("write `{}`", pattern_for_text(separator))))
    }
}

/// REPLACE can add to a text's start or end, and hide or repeat each character.
fn is_meant_as_pattern(pattern: &str, replacement: Option<&str>) -> bool {
    match pattern {
        "^" | "$" | "^|$" | "^$" => replacement != Some(""),
        "." => replacement.is_none_or(|replacement| MASKS.contains(&replacement) || replacement.contains('$')),
        _ => false,
    }
}

/// Whether it is a few signs that make no useful pattern: unlike `,|;`, ` +` or `[|]`.
fn looks_like_plain_text(pattern: &str) -> bool {
    let signs = pattern.trim();
    if signs.is_empty() || pattern.contains(char::is_alphanumeric) {
        return false;
    }
    if check_pattern(pattern.as_bytes()).is_err() {
        return true;
    }
    if pattern.contains(['\\', '[', '(']) {
        return false;
    }

    let has_empty_choice = signs.starts_with('|') || signs.ends_with('|') || signs.contains("||");
    let is_only = |sign: char| signs.chars().all(|letter| letter == sign);
    let is_anchor = pattern == signs && (is_only('^') || is_only('$'));
    has_empty_choice && (is_only('|') || !pattern.contains(' ')) || is_only('.') || is_anchor
}
