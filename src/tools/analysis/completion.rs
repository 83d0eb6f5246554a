//! What may be written at a place.
//!
//! The statement there is seldom whole, so it is not parsed. Its tokens tell what it reads, a small statement is made
//! up that reads the same and has the `CURSOR` for its only value, and the walker says what is in sight of that.

use std::collections::HashSet;

use super::{Analysis, Dialect, Kind, sql};

/// Stands for the name that is being typed.
pub const CURSOR: &str = "pig_lsp_cursor";

pub struct Completion {
    pub text: String,
    pub kind: Kind,
    /// A type, or a few words on what it is.
    pub detail: Option<String>,
}

pub struct Completions {
    /// A choice replaces the text from here to the cursor.
    pub start: usize,
    /// The likeliest come first. They are not narrowed to what has been typed, since editors have their own ways to.
    pub choices: Vec<Completion>,
    offered: HashSet<String>,
}

impl Completions {
    pub(super) fn replacing_from(start: usize) -> Completions {
        Completions { start, choices: Vec::new(), offered: HashSet::new() }
    }

    pub(super) fn offer(&mut self, text: String, kind: Kind, detail: Option<String>) {
        if self.offered.insert(text.clone()) {
            self.choices.push(Completion { text, kind, detail });
        }
    }

    pub(super) fn offer_all(&mut self, texts: impl IntoIterator<Item = impl Into<String>>, kind: Kind) {
        texts.into_iter().for_each(|text| self.offer(text.into(), kind, None));
    }
}

pub(super) fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// What has been typed of the word that `text` ends with.
pub(super) fn word_at_end(text: &str) -> &str {
    &text[text.trim_end_matches(is_in_word).len()..]
}

impl Analysis {
    pub fn completions(&self, offset: usize) -> Completions {
        let offset = self.text().floor_char_boundary(offset);

        match &self.dialect {
            Dialect::PigLatin(definitions) => definitions.completions(&self.survey, offset),
            Dialect::HiveQl(definitions) => sql::completions(&self.survey, definitions, offset),
        }
    }
}
