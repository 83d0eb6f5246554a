//! Leads the keys of an object to the fields of a tuple, as the LOAD's `Matching` has decided.

use anyhow::{Result, bail};

use super::keys::{Choice, Matching, are_alike};
use super::scanner::Key;
use crate::batch::{Need, Slot, SourceChunk};
use crate::storage::Emit;
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::delimited::header::name_from;
use crate::storage::text::scan::lines::lines_of;
use crate::syntax::{Diagnostic, Span};
use crate::types::Schema;

pub struct FieldKeys {
    /// The key that each field is expected to have.
    pub keys: Vec<Key>,
    /// The fields for which no key of their own name was seen.
    open: Vec<OpenField>,
    keys_seen: String,
    /// Where in the chunk the first object starts.
    pub first_object: Option<usize>,
    /// Where a key was found for a field that has taken another by position, and that field's place in `open`.
    conflict: Option<(usize, usize)>,
    /// Where the chunk has keys that no field takes. `None` if the job would not miss them.
    unknown: Option<Vec<usize>>,
}

struct OpenField {
    index: usize,
    name: String,
    choice: Choice,
}

/// The field that a key belongs to.
pub struct Found {
    pub field: usize,
    /// Whether the key has a better claim than the one that the field expected.
    pub overrides: bool,
}

impl FieldKeys {
    pub fn new(schema: &Schema, matching: &Matching, need: &Need) -> FieldKeys {
        let mut keys = Vec::new();
        let mut open = Vec::new();
        for (index, field) in schema.iter().enumerate() {
            let name = field.name.clone().unwrap_or_default();
            let choice = matching.field(index).0.clone();
            keys.push(match &choice {
                Choice::Alike(key) | Choice::Placed(key) => Key::new(key),
                Choice::Named | Choice::AnyCase | Choice::Missing => Key::new(name.as_bytes()),
            });
            if choice != Choice::Named {
                open.push(OpenField { index, name, choice });
            }
        }

        let is_read_whole = (0..schema.len()).all(|index| !need.field(index).is_nothing());
        let unknown = (matching.is_complete && is_read_whole).then(Vec::new);
        FieldKeys { keys, open, keys_seen: matching.keys_seen.clone(), first_object: None, conflict: None, unknown }
    }

    /// For fields that only take values by position.
    pub fn unnamed(width: usize) -> FieldKeys {
        let keys = vec![Key::new(b""); width];
        FieldKeys {
            keys,
            open: Vec::new(),
            keys_seen: String::new(),
            first_object: None,
            conflict: None,
            unknown: None,
        }
    }

    /// Whether the fields take the members of an object.
    pub fn are_named(&self) -> bool {
        self.keys.first().is_none_or(|key| !key.name().is_empty())
            || !self.open.is_empty() && !self.open[0].name.is_empty()
    }

    /// The key may be one that the sample did not have. `position` is where the chunk has it.
    pub fn find(&mut self, key: &[u8], position: usize) -> Option<Found> {
        if let Some(field) = self.keys.iter().position(|expected| expected.name() == key) {
            return Some(Found { field, overrides: false });
        }

        let takes_key = |field: &OpenField| match field.choice {
            Choice::AnyCase => key.eq_ignore_ascii_case(field.name.as_bytes()),
            _ => are_alike(key, field.name.as_bytes()),
        };
        let Some(place) = self.open.iter().position(takes_key) else {
            // The position is past the key's quotes and its colon.
            self.unknown.iter_mut().for_each(|unknown| unknown.push(position.saturating_sub(key.len() + 3)));
            return None;
        };
        let field = &self.open[place];
        if matches!(field.choice, Choice::Placed(_)) {
            self.conflict.get_or_insert((position, place));
        }
        Some(Found { field: field.index, overrides: key == field.name.as_bytes() })
    }

    /// Earlier rows have the wrong value by now, so the job cannot go on.
    pub fn refuse_conflict(&self, chunk: &SourceChunk) -> Result<()> {
        let Some((position, place)) = self.conflict else { return Ok(()) };
        let OpenField { index, name, .. } = &self.open[place];
        let taken = self.keys[*index].name();

        let message = format!(
            "{} has a key for `{name}`, but a sample had none, so that field took the key {:?} by position",
            advice::place_of(chunk, &chunk.text[position..]),
            String::from_utf8_lossy(taken),
        );
        let fix = format!("add the field `{}` to the schema, beside `{name}`", name_from(taken));
        bail!(Diagnostic::new(Span::default(), message).help(fix))
    }

    pub fn note_unknown(&self, chunk: &SourceChunk, emit: Emit) -> Result<()> {
        let problem = "had a key that a sample did not have, and it was left out";
        note_unsampled(chunk, problem, self.unknown.as_deref().unwrap_or_default(), emit)
    }

    /// Warns of the fields that have no key in this chunk either. `is_unfilled` tells whether a field is all null.
    pub fn note_missing(
        &self,
        chunk: &SourceChunk,
        object_count: usize,
        is_unfilled: impl Fn(usize) -> bool,
        emit: Emit,
    ) -> Result<()> {
        let missing = self.open.iter().filter(|field| field.choice == Choice::Missing && is_unfilled(field.index));
        let Some(start) = self.first_object else { return Ok(()) };

        for OpenField { name, .. } in missing {
            let keys = match self.keys_seen.as_str() {
                "" => String::new(),
                keys => format!(", of which the objects have {keys}"),
            };
            let problem = format!(
                "had no key for `{name}`, which is null{FIX_MARK}\
                 name the field as its key{keys}; case and punctuation do not matter"
            );
            let example = Slot::new(start, lines_of(&chunk.text[start..]).next().unwrap_or_default().len());
            advice::remark(chunk, &problem, std::iter::repeat_n(example, object_count), emit)?;
        }
        Ok(())
    }
}

/// Warns of what a schema that was made from a sample has no room for. `places` are where the chunk has it.
pub fn note_unsampled(chunk: &SourceChunk, problem: &str, places: &[usize], emit: Emit) -> Result<()> {
    if places.is_empty() {
        return Ok(());
    }

    let rest_of_line =
        |&start: &usize| Slot::new(start, lines_of(&chunk.text[start..]).next().unwrap_or_default().len());
    let mut examples: Vec<Slot> = places.iter().map(rest_of_line).collect();
    examples.dedup_by_key(|example| example.range().end);

    let problem = format!("{problem}{FIX_MARK}paste the LOAD that DESCRIBE shows, and make room for it in AS");
    advice::warn(chunk, &problem, examples, emit)
}
