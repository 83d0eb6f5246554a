//! Lets a grammar read a statement whose parameters have no values.
//!
//! Each parameter is written over with a name, a number or a string of its own length, so that every place in the text
//! stays as it is: `LIMIT $rows $N` is read as `LIMIT ppppp pp`.

use std::ops::Range;

/// Each try runs the grammar over the whole statement.
const MOST_TRIES: usize = 64;

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placeholder {
    Name,
    Number,
    String,
}

pub(super) struct MaskedText {
    text: String,
    /// In the order of the text.
    parameters: Vec<(Range<usize>, Placeholder)>,
}

/// Why a statement could not be read.
pub(super) enum Unreadable {
    /// It is wrong before its first parameter, so no value could put it right.
    Mistake,
    /// A parameter may stand for any text, such as a whole clause.
    NeedsValues,
}

impl MaskedText {
    pub fn new(text: String) -> MaskedText {
        MaskedText { text, parameters: Vec::new() }
    }

    /// Parameters must be added in the order of the text.
    pub fn add_parameter(&mut self, range: Range<usize>, first_try: Placeholder) {
        self.parameters.push((range, first_try));
        self.write(self.parameters.len() - 1, first_try);
    }

    /// Reads the statement that starts at `start`. `parse` is given the whole text, and fails with the place where the
    /// grammar has stopped.
    pub fn read<T>(&mut self, start: usize, parse: impl Fn(&str) -> Result<T, usize>) -> Result<T, Unreadable> {
        for _ in 0..MOST_TRIES {
            let stop = match parse(&self.text) {
                Ok(statement) => return Ok(statement),
                Err(stop) => stop,
            };

            let reached = self.parameters.partition_point(|(range, _)| range.start <= stop);
            let suspect = reached.checked_sub(1).filter(|&last| self.parameters[last].0.start >= start);
            let suspect = suspect.ok_or(Unreadable::Mistake)?;

            match self.parameters[suspect].1 {
                Placeholder::Name => self.write(suspect, Placeholder::Number),
                Placeholder::Number if !self.is_part_of_word(suspect) => self.write(suspect, Placeholder::String),
                _ => break,
            }
        }
        Err(Unreadable::NeedsValues)
    }

    /// As in `day_$N`, which a string would cut in two.
    fn is_part_of_word(&self, parameter: usize) -> bool {
        let range = &self.parameters[parameter].0;
        let is_in_word = |letter: char| letter.is_alphanumeric() || "_'".contains(letter);

        self.text[..range.start].ends_with(is_in_word) || self.text[range.end..].starts_with(is_in_word)
    }

    fn write(&mut self, parameter: usize, placeholder: Placeholder) {
        let (range, current) = &mut self.parameters[parameter];
        *current = placeholder;

        let text = match placeholder {
            Placeholder::Name => "p".repeat(range.len()),
            Placeholder::Number => "1".repeat(range.len()),
            Placeholder::String => format!("'{}'", "p".repeat(range.len() - "''".len())),
        };
        self.text.replace_range(range.clone(), &text);
    }
}
