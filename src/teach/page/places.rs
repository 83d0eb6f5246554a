//! The files that the page shows, and the lines of them that each step is.

use indexmap::IndexSet;
use serde::Serialize;

use crate::syntax::{Sources, Span, without_secrets};

/// Some lines of a file. All three numbers count from zero.
#[derive(Serialize)]
pub struct Place {
    file: usize,
    first: usize,
    last: usize,
}

#[derive(Serialize)]
pub struct ScriptFile<'a> {
    name: &'a str,
    text: String,
}

/// The line that an offset is on, counted from zero.
pub fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count()
}

/// The files that have been asked about.
pub struct ScriptFiles<'a> {
    sources: &'a Sources,
    /// The name and the text of each.
    files: IndexSet<(&'a str, &'a str)>,
}

impl<'a> ScriptFiles<'a> {
    pub fn new(sources: &'a Sources) -> ScriptFiles<'a> {
        ScriptFiles { sources, files: IndexSet::new() }
    }

    /// `None` for a span in no file.
    pub fn place(&mut self, span: Span) -> Option<Place> {
        let (name, text, range) = self.sources.resolve(span)?;

        let (file, _) = self.files.insert_full((name, text));
        Some(Place { file, first: line_at(text, range.start), last: line_at(text, range.end) })
    }

    pub fn into_texts(self) -> Vec<ScriptFile<'a>> {
        self.files.into_iter().map(|(name, text)| ScriptFile { name, text: without_secrets(text) }).collect()
    }
}
