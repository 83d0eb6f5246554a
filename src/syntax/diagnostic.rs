//! Errors that point into a script.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Mistakes, Need, NeedKind, Sources, Span, without_secrets};

/// A message may quote any amount of the script or the input, and no more than this is of use.
const LONGEST_LINE: usize = 1000;
const LONGEST_UNDERLINE: usize = 250;

/// An error or a warning, with its place in a script.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    /// Facts that bear on the error, such as the schema in scope.
    pub notes: Vec<String>,
    /// The fix.
    pub help: Option<String>,
    /// What is missing, if the script may be right without it being there.
    pub lacks: Option<Box<(NeedKind, String)>>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), span, notes: Vec::new(), help: None, lacks: None }
    }

    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    pub fn lacking(self, kind: NeedKind, name: &str) -> Diagnostic {
        Diagnostic { lacks: Some(Box::new((kind, name.to_owned()))), ..self }
    }

    pub fn need(&self) -> Option<Need> {
        let (kind, name) = self.lacks.as_deref()?;
        Some(Need::new(*kind, name, self.span))
    }

    /// Offers the one of `known` that `wrong` most resembles, if any does.
    pub fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match closest_name(wrong, known) {
            Some(name) if name.eq_ignore_ascii_case(wrong) => {
                self.help(format!("names are case-sensitive: write `{name}`"))
            }
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Any error as a diagnostic, at `span` unless it already has a place. Of several mistakes, it is the first.
    pub fn from_error(error: anyhow::Error, span: Span) -> Diagnostic {
        let error = match error.downcast::<Mistakes>() {
            Ok(several) => several.into_iter().next().expect("an error holds at least one mistake").into(),
            Err(one) => one,
        };

        match error.downcast::<Diagnostic>() {
            Ok(found) if found.span == Span::default() => Diagnostic { span, ..found },
            Ok(found) => found,
            Err(other) => Diagnostic::new(span, format!("{other:#}")),
        }
    }

    pub fn render_error(&self, sources: &Sources, in_colour: bool) -> String {
        self.render(Level::ERROR, sources, in_colour)
    }

    pub fn render_warning(&self, sources: &Sources, in_colour: bool) -> String {
        self.render(Level::WARNING, sources, in_colour)
    }

    fn render(&self, level: Level, sources: &Sources, in_colour: bool) -> String {
        let mut report = Group::with_title(level.primary_title(abridged(&self.message)));

        // Secrets are hidden before a long line is cut, which could part one from its key.
        let source = sources.resolve(self.span).map(|(name, text, range)| (name, without_secrets(text), range));
        if let Some((name, text, range)) = &source {
            let underline = AnnotationKind::Primary.span(underlined(text, range.clone()));
            report = report.element(Snippet::source(text).path(*name).annotation(underline));
        }

        report = report.elements(self.notes.iter().map(|note| Level::NOTE.message(abridged(note))));
        report = report.elements(self.help.iter().map(|help| Level::HELP.message(abridged(help))));

        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[report])
    }
}

/// The start of the range, since part of one line is enough to show the place.
fn underlined(text: &str, range: Range<usize>) -> Range<usize> {
    let first_line = text[range.clone()].find(['\r', '\n']).unwrap_or(range.len());
    range.start..text.floor_char_boundary(range.start + first_line.min(LONGEST_UNDERLINE))
}

/// The text without the middle of each line that is too long.
fn abridged(text: &str) -> String {
    text.split('\n').map(abridged_line).collect::<Vec<_>>().join("\n")
}

fn abridged_line(line: &str) -> String {
    if line.len() <= LONGEST_LINE {
        return line.to_owned();
    }

    let line = without_secrets(line);
    let start = &line[..line.floor_char_boundary(LONGEST_LINE / 2)];
    let end = &line[line.ceil_char_boundary(line.len() - LONGEST_LINE / 2)..];
    format!("{start} … {end}")
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

pub trait Located<T> {
    /// Gives an error that has no place in the script this one.
    fn at(self, span: Span) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> Located<T> for Result<T, E> {
    fn at(self, span: Span) -> anyhow::Result<T> {
        self.map_err(|error| Mistakes::from_error(error.into(), span).into_error())
    }
}

/// The one of `known` that `wrong` most resembles, whatever its case, if any is near enough to be what was meant.
pub fn closest_name<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// A distance takes time for each pair of letters.
    const LONGEST_NAME: usize = 200;
    /// Of a name that is this long, one letter may be wrong.
    const LETTERS_PER_EDIT: usize = 3;

    let wrong = wrong.to_lowercase();
    if wrong.len() > LONGEST_NAME {
        return None;
    }

    // Each letter more or less is an edit.
    let letter_count = wrong.chars().count();
    let may_be_close = |name: &&str| name.chars().count().abs_diff(letter_count) * LETTERS_PER_EDIT <= wrong.len();

    let like_in_length = known.into_iter().filter(may_be_close);
    let (edits, closest) =
        like_in_length.map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name)).min()?;
    (edits * LETTERS_PER_EDIT <= wrong.len()).then_some(closest)
}
