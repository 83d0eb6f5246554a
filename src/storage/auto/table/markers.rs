//! Settles which texts stand for null in each field.

use super::dialect::{Cell, Quoting};
use super::fields::Column;
use crate::storage::auto::options::TableOptions;
use crate::storage::auto::{Survey, give};
use crate::storage::text::delimited::inference::Look;
use crate::types::Type;

/// No text is written so by chance.
const SURE_MARKER: &str = "\\N";

/// A word that stands for null among numbers does so in the same file's text too, unless it is quoted.
pub fn settle_markers(columns: &[Column], types: &[Type], given: &TableOptions, survey: &mut Survey) {
    let open = || columns.iter().zip(types).filter(|(column, _)| given.nulls.of(&column.names).is_none());
    let text_of = |cell: &Cell| String::from_utf8_lossy(cell.text).into_owned();
    let is_word = |cell: &&Cell| Look::of(cell.text) == Look::Missing;
    let are_quotes_idle = survey.options.table.quoting == Some(Quoting::All);
    let is_bare = |cell: &&Cell| !cell.is_quoted || are_quotes_idle;

    let mut words: Vec<String> = Vec::new();
    for (column, ty) in open() {
        let is_evidence = |cell: &&Cell| *ty != Type::Chararray || cell.text == SURE_MARKER.as_bytes() && is_bare(cell);
        words.extend(column.markers.iter().filter(is_word).filter(is_evidence).map(text_of));
    }
    words.sort();
    words.dedup();

    for (column, ty) in open() {
        let name = column.name();
        if *ty != Type::Chararray {
            let weak: Vec<String> = column.markers.iter().filter(|cell| !is_word(cell)).map(text_of).collect();
            if !weak.is_empty() {
                survey.options.table.nulls.set(name, weak.join(","));
            }
            continue;
        }

        // NA is also Namibia, and North America.
        let is_code = |value: &&[u8]| value.len() == 2 && value.iter().all(u8::is_ascii_uppercase);
        let has_codes = !column.values.is_empty() && column.values.iter().all(is_code);
        let is_null = |word: &String| words.contains(word) && !(has_codes && word == "NA");
        if words.iter().any(|word| !is_null(word)) {
            survey
                .options
                .table
                .nulls
                .set(name, Vec::from_iter(words.iter().filter(|word| is_null(word)).cloned()).join(","));
        }

        let mut own = column.markers.iter().filter(is_word).filter(is_bare).map(text_of);
        if let Some(word) =
            own.find(|word| !is_null(word) && !is_capitalized(word)).filter(|_| column.declared_type.is_none())
        {
            let message = format!("`{name}` is text, so its '{word}' is taken for text too");
            survey.note(message, format!("if that stands for null, {}", give(&format!("-null {name}={word}"))));
        }
    }

    let has_text = types.contains(&Type::Chararray);
    if has_text && !words.is_empty() {
        survey.options.table.nulls.all = Some(words.join(","));
    }
}

/// `Na` is sodium, and `Null` is a surname.
fn is_capitalized(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.ends_with(char::is_lowercase)
}
