//! What there is to say of the word at a place.

use std::ops::Range;

use super::completion::{is_in_word, word_at_end};
use super::index::{Kind, Subject};
use super::pig::Relation;
use super::sql::Column;
use super::{Analysis, Dialect};
use crate::Session;
use crate::bind::sql::function_names;
use crate::syntax::pig::unfinished_statement;
use crate::syntax::{without_secrets, without_stand_ins};
use crate::types::{Field, Schema, Type};

/// A longer schema has a line for each field.
const LONGEST_LINE: usize = 80;
const MOST_LINES: usize = 200;

const UNCHECKED: &str = "-- It depends on a mistake, or on something that is not here";

impl Analysis {
    /// The word's range, and a text for a font of fixed width.
    pub fn hover(&self, offset: usize) -> Option<(Range<usize>, String)> {
        let (range, text) = match self.occurrence_at(offset) {
            Some(name) => {
                let written = self.survey.session.sources.text_of(name.span);
                (name.span.range(), self.description(written, &name.subject)?)
            }
            None => self.describe_word(offset)?,
        };

        let mut lines: Vec<&str> = text.trim_end().lines().take(MOST_LINES + 1).collect();
        if let Some(surplus) = lines.get_mut(MOST_LINES) {
            *surplus = "…";
        }
        Some((range, without_secrets(&without_stand_ins(&lines.join("\n")))))
    }

    fn description(&self, written: &str, subject: &Subject) -> Option<String> {
        let session = &self.survey.session;

        match subject {
            Subject::Unknown => None,
            Subject::Relation(relation) => Some(describe_relation(written, relation)),
            Subject::Field(field) => Some(describe_field(field)),
            Subject::Table(table) => Some(describe_table(&table.name, &self.typed(table.columns.as_ref()?))),
            Subject::Column(column) => self.typed(std::slice::from_ref(column)).first().map(describe_column),
            Subject::Function(name, definition) => {
                let statement = definition.map(|statement| session.sources.text_of(statement).to_owned());
                let help = session.help_on_function(name).or_else(|| Session::help_on_format(name));
                statement.into_iter().chain(help).reduce(|statement, help| format!("{statement}\n\n{help}"))
            }
            Subject::SqlFunction(name) => {
                function_names().contains(name).then(|| format!("{name} is a builtin function."))
            }
            Subject::Written(span) => Some(session.sources.text_of(*span).to_owned()),
            Subject::Said(text) => Some(text.clone()),
        }
    }

    fn typed(&self, columns: &[Column]) -> Vec<Column> {
        match &self.dialect {
            Dialect::HiveQl(definitions) => definitions.with_computed_types(&self.survey, columns),
            Dialect::PigLatin(_) => columns.to_vec(),
        }
    }

    /// For a word of Pig Latin that the index lacks: a keyword, or an alias in a statement that is not whole yet.
    fn describe_word(&self, offset: usize) -> Option<(Range<usize>, String)> {
        let Dialect::PigLatin(definitions) = &self.dialect else { return None };
        let (before, after) = self.text().split_at_checked(offset)?;
        let range = offset - word_at_end(before).len()..self.text().len() - after.trim_start_matches(is_in_word).len();
        let word = &self.text()[range.clone()];

        let colour = self.colours().into_iter().find(|(coloured, _)| coloured.contains(&range.start));
        let text = match colour {
            Some((_, Kind::Keyword)) => Session::help_on_keyword(word)?,
            Some(_) => return None,
            None => {
                let statement_start = range.end - unfinished_statement(&self.text()[..range.end]).len();
                describe_relation(word, definitions.aliases_at(&self.survey, statement_start).get(word)?)
            }
        };
        Some((range, text))
    }
}

/// As DESCRIBE prints it.
fn describe_relation(alias: &str, relation: &Relation) -> String {
    match (&relation.shape, relation.is_checked) {
        (Some(shape), true) => {
            fitted(format!("{alias}: {{{}}}", shape.schema), || format!("{alias}: {}", shape.schema.indented()))
        }
        (None, true) => format!("{alias} has no schema"),
        (Some(shape), false) => {
            let known = |field: &Field| match (&field.name, field.ty.is_untyped() || field.ty.is_complex()) {
                (Some(name), true) => name.clone(),
                (None, true) => "?".to_owned(),
                (_, false) => field.to_string(),
            };
            let fields = Vec::from_iter(shape.schema.iter().map(known));
            let fields = fitted(fields.join(","), || format!("\n    {}\n", fields.join(",\n    ")));
            format!("{alias}: {{{fields}}}\n{UNCHECKED}, so this may not be all of its schema.")
        }
        (None, false) => format!("{alias}\n{UNCHECKED}, so its schema is not known."),
    }
}

fn describe_field(field: &Field) -> String {
    if field.ty == Type::Null {
        return field.name.clone().unwrap_or_default();
    }

    fitted(field.to_string(), || {
        // Without the braces around the one field, and its indentation.
        let indented = Schema::from([field.clone()]).indented();
        Vec::from_iter(indented.lines().filter_map(|line| line.strip_prefix("    "))).join("\n")
    })
}

fn fitted(on_one_line: String, on_several: impl FnOnce() -> String) -> String {
    if on_one_line.len() <= LONGEST_LINE { on_one_line } else { on_several() }
}

fn describe_table(name: &str, columns: &[Column]) -> String {
    let lines: String = columns.iter().map(|column| format!("  {}\n", describe_column(column))).collect();
    format!("{name} (\n{lines})")
}

fn describe_column(column: &Column) -> String {
    let ty = column.ty.as_ref().map(|ty| format!(" {ty}")).unwrap_or_default();
    let comment = column.comment.as_ref().map(|comment| format!(" -- {comment}")).unwrap_or_default();
    format!("{}{ty}{comment}", column.name)
}
