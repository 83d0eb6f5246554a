//! The errors that the library gives.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering;

use super::Session;
use crate::storage::without_secrets;
use crate::syntax::{Diagnostic, Mistakes, Sources, Span};

/// Checking stops once this many mistakes are known.
const MAX_MISTAKES: usize = 100;
/// More than this would push the first ones off a screen.
const MAX_SHOWN_MISTAKES: usize = 20;

/// Why a call failed. Its `Display` is the whole report, with the script's lines.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    /// At least one.
    mistakes: Vec<Mistake>,
    report: String,
}

/// One of the things that an [`Error`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mistake {
    /// The cause, in one line.
    pub message: String,
    /// `None` for one that is about no place in a script.
    pub position: Option<Position>,
    /// Facts that bear on it, such as the schema in scope.
    pub notes: Vec<String>,
    /// The fix.
    pub help: Option<String>,
}

impl Mistake {
    pub(super) fn of(diagnostic: &Diagnostic, sources: &Sources) -> Mistake {
        Mistake {
            message: without_secrets(&diagnostic.message),
            position: Position::of(diagnostic.span, sources),
            notes: diagnostic.notes.iter().map(|note| without_secrets(note)).collect(),
            help: diagnostic.help.as_deref().map(without_secrets),
        }
    }
}

/// A place in a script.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Position {
    /// As it was named, or `<script>` for statements that were given as text.
    pub file: String,
    /// Counts from one.
    pub line: usize,
    /// In characters, from one.
    pub column: usize,
    /// The bytes of the script that the error is about.
    pub bytes: Range<usize>,
}

impl Position {
    fn of(span: Span, sources: &Sources) -> Option<Position> {
        let (file, text, bytes) = sources.resolve(span)?;
        let before = text.get(..bytes.start)?;
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);

        let line = before.matches('\n').count() + 1;
        let column = before[line_start..].chars().count() + 1;
        Some(Position { file: file.to_owned(), line, column, bytes })
    }
}

/// What went wrong first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The script could not be parsed, or a name or a type in it is wrong.
    Script,
    /// A command or a job failed.
    Failure,
    /// The call was [cancelled](super::Canceller).
    Interrupted,
}

impl Error {
    pub(crate) fn outside_script(cause: &anyhow::Error) -> Error {
        let message = without_secrets(&format!("{cause:#}"));
        let report = format!("error: {message}");
        let mistake = Mistake { message, position: None, notes: Vec::new(), help: None };

        Error { kind: ErrorKind::Failure, mistakes: vec![mistake], report }
    }

    /// The kind of the first mistake.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The first mistake's cause, in one line.
    pub fn message(&self) -> &str {
        &self.mistakes[0].message
    }

    /// The first mistake's place. `None` for an error that is about no place in a script.
    pub fn position(&self) -> Option<&Position> {
        self.mistakes[0].position.as_ref()
    }

    /// From one to a hundred, in the order of the script. A statement that depends on a failed one has none.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for Error {}

/// An error on its way out, with the exit status that it calls for.
pub(super) struct Failure(pub ErrorKind, pub anyhow::Error);

impl Failure {
    /// Gives this place to each of its mistakes that has none.
    pub fn at(self, span: Span) -> Failure {
        Failure(self.0, Mistakes::from_error(self.1, span).into_error())
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        Failure(ErrorKind::Failure, error)
    }
}

pub(super) fn in_script(error: anyhow::Error) -> Failure {
    Failure(ErrorKind::Script, error)
}

/// The mistakes that have been found so far, each once, however often its macro is called.
#[derive(Default)]
pub(super) struct Findings {
    first_kind: Option<ErrorKind>,
    diagnostics: Vec<Diagnostic>,
    seen: HashSet<(Span, String)>,
}

impl Findings {
    pub fn add(&mut self, Failure(kind, error): Failure) {
        self.first_kind.get_or_insert(kind);

        for diagnostic in Mistakes::from_error(error, Span::default()) {
            if !self.is_full() && self.seen.insert((diagnostic.span, diagnostic.message.clone())) {
                self.diagnostics.push(diagnostic);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.diagnostics.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.diagnostics.len() >= MAX_MISTAKES
    }

    pub fn into_result(self) -> Result<(), Failure> {
        let Some(kind) = self.first_kind else { return Ok(()) };

        let mut mistakes = Mistakes::default();
        for diagnostic in self.diagnostics {
            mistakes.add(diagnostic, Span::default());
        }
        Err(Failure(kind, mistakes.into_error()))
    }
}

impl Session {
    pub(super) fn error(&self, failure: Failure) -> Error {
        let mut kind = failure.0;
        let mut findings = Findings::default();
        findings.add(failure);
        let mut diagnostics = findings.diagnostics;

        // An interrupt ends with the error that reports it.
        if self.monitor.is_cancelled.swap(false, Ordering::Relaxed) {
            kind = ErrorKind::Interrupted;
            diagnostics.truncate(1);
            diagnostics[0].span = Span::default();
        }
        diagnostics[0].notes.extend(self.skipped_command_notes());

        let mistakes = diagnostics.iter().map(|diagnostic| Mistake::of(diagnostic, &self.sources)).collect();
        Error { kind, mistakes, report: without_secrets(&self.report_of(&diagnostics)) }
    }

    fn report_of(&self, diagnostics: &[Diagnostic]) -> String {
        let render = |diagnostic: &Diagnostic| diagnostic.render_error(&self.sources, self.options.is_on_terminal);
        let mut parts: Vec<String> = diagnostics.iter().take(MAX_SHOWN_MISTAKES).map(render).collect();

        let count = diagnostics.len();
        if count > MAX_SHOWN_MISTAKES {
            let or_more = if count == MAX_MISTAKES { " or more" } else { "" };
            parts.push(format!("note: these are the first {MAX_SHOWN_MISTAKES} of {count}{or_more} mistakes"));
        }
        parts.join("\n\n")
    }

    /// An error from outside any statement, such as one in a parameter file.
    pub(crate) fn setup_error(&self, error: anyhow::Error) -> Error {
        self.error(in_script(error))
    }
}
