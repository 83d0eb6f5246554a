//! A script's errors and warnings.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::{Analysis, Place};
use crate::api::{Found, MOST_SHOWN};
use crate::syntax::{Diagnostic, Need, NeedKind, Span, has_stand_in, without_secrets, without_stand_ins};

/// A note may list every field of a relation.
const LONGEST_LINE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Error,
    Warning,
    /// It says what could not be checked.
    Note,
}

pub struct Problem<'a> {
    pub severity: Severity,
    pub range: Range<usize>,
    /// The cause on the first line, and then any notes and the fix.
    pub message: String,
    /// Set if the cause is in another file. `range` is then the statement that has led there.
    pub cause: Option<Place<'a>>,
}

struct Finding {
    severity: Severity,
    diagnostic: Diagnostic,
    /// Where to show it, if its own place is not in the script.
    anchor: Span,
}

#[derive(Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// `anchor` gives the place in `file` that has led to a place in another file. For a mistake or a warning, it is
    /// also told which one that is.
    pub fn add_all(&mut self, found: Found, file: Span, anchor: impl Fn(Span, Option<(Severity, usize)>) -> Span) {
        let anchor = |place: Span, which| if file.contains(place) { place } else { anchor(place, which) };

        for (severity, diagnostics) in [(Severity::Error, found.mistakes), (Severity::Warning, found.warnings)] {
            // A mistake in a macro's body is met at each call.
            let mut seen = HashSet::new();
            let mut new =
                diagnostics.into_iter().enumerate().filter(|(_, own)| seen.insert((own.span, own.message.clone())));

            for (at, diagnostic) in new.by_ref().take(MOST_SHOWN) {
                self.0.push(Finding { severity, anchor: anchor(diagnostic.span, Some((severity, at))), diagnostic });
            }
            if let Some((_, next)) = new.next() {
                self.add_note(Diagnostic::new(
                    next.span,
                    format!("only the first {MOST_SHOWN} such problems are shown"),
                ));
            }
        }

        let mut seen = BTreeSet::new();
        let needs = found.needs.iter().filter(|need| seen.insert((need.kind, &need.name)));
        for (severity, diagnostic) in needs.filter_map(about_need).take(MOST_SHOWN) {
            self.0.push(Finding { severity, anchor: anchor(diagnostic.span, None), diagnostic });
        }
    }

    pub fn add_note(&mut self, diagnostic: Diagnostic) {
        self.0.push(Finding { severity: Severity::Note, anchor: diagnostic.span, diagnostic });
    }

    pub fn severities(&self) -> impl Iterator<Item = Severity> {
        self.0.iter().map(|finding| finding.severity)
    }
}

/// What is missing is no error, since the script may be meant for another machine. It is said once, at its first use.
fn about_need(need: &Need) -> Option<(Severity, Diagnostic)> {
    let name = &need.name;
    let (severity, what) = match need.kind {
        // That its parameter has no value is said already.
        _ if has_stand_in(name) => return None,
        // They change nothing that is checked, unless a class or a schema is then missing.
        NeedKind::Jar | NeedKind::Input => return None,
        NeedKind::Parameter => (Severity::Note, format!("`{name}` has no value here")),
        NeedKind::Table => (Severity::Note, format!("there is no table `{name}` here")),
        NeedKind::Macro => (Severity::Note, format!("the macro `{name}` is not defined here")),
        NeedKind::Class => (Severity::Warning, format!("`{name}` is neither a builtin nor in a jar that is here")),
        NeedKind::File => (Severity::Warning, format!("there is no file `{name}` here")),
    };

    let mut diagnostic = Diagnostic::new(need.span, format!("{what}, so what depends on it is not checked"));
    diagnostic.notes.extend(need.remark.clone());
    if need.kind == NeedKind::Parameter {
        diagnostic =
            diagnostic.help("the script may set it, or `pig lsp` may be started with -p, or for HiveQL --hivevar");
    }
    Some((severity, diagnostic))
}

impl Analysis {
    /// In the order of the text.
    pub fn problems(&self) -> Vec<Problem<'_>> {
        let mut problems: Vec<Problem> = self.survey.findings.0.iter().map(|finding| self.problem(finding)).collect();
        problems.sort_by_key(|problem| problem.range.start);
        problems
    }

    fn problem(&self, Finding { severity, diagnostic, anchor }: &Finding) -> Problem<'_> {
        let file = self.survey.file;
        let mut message = message_of(diagnostic);
        if file.contains(diagnostic.span) {
            return Problem { severity: *severity, range: diagnostic.span.range(), message, cause: None };
        }

        if let Some(place) = self.survey.session.sources.file_and_line(diagnostic.span) {
            message = format!("{place}: {message}");
        }
        let range = if file.contains(*anchor) { anchor.range() } else { 0..0 };
        Problem { severity: *severity, range, message, cause: self.place(diagnostic.span) }
    }
}

fn message_of(diagnostic: &Diagnostic) -> String {
    let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    let message = diagnostic.message.clone() + &notes.chain(help).collect::<String>();
    let message = without_secrets(&without_stand_ins(&message));

    let short = |line: &str| match line.len() {
        0..=LONGEST_LINE => line.to_owned(),
        _ => format!("{} …", &line[..line.floor_char_boundary(LONGEST_LINE)]),
    };
    message.lines().map(short).collect::<Vec<_>>().join("\n")
}
