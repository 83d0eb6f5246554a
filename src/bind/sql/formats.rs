//! ROW FORMAT and STORED AS.

use anyhow::{Result, ensure};

use crate::catalog::Format;
use crate::syntax::sql::ast::{Delimiter, DelimiterKind, FileFormat, RowFormat};
use crate::syntax::{Diagnostic, Located, Span};

pub fn set_format(
    format: &mut Format,
    stored_as: Option<&(FileFormat, Span)>,
    row_format: Option<&(RowFormat, Span)>,
) -> Result<()> {
    if let Some(stored_as) = stored_as {
        *format = file_format(stored_as)?;
    }

    match row_format {
        Some((RowFormat::Serde { class, properties }, _)) => {
            format.serde = class.clone();
            format.properties = properties.iter().cloned().collect();
        }
        Some((RowFormat::Delimited(delimiters), span)) => {
            format.delimit().at(*span)?;
            delimiters.iter().try_for_each(|delimiter| set_delimiter(format, delimiter))?;
        }
        None => {}
    }

    // A format that we cannot read has no name.
    format.name().map(drop)
}

pub fn file_format((written, span): &(FileFormat, Span)) -> Result<Format> {
    let format = match written {
        FileFormat::Named(name) => Format::stored_as(name),
        FileFormat::Classes { input, output } => Format::of_classes(input, output),
    };
    format.at(*span)
}

fn set_delimiter(format: &mut Format, Delimiter { kind, text, span }: &Delimiter) -> Result<()> {
    ensure!(*kind != DelimiterKind::Lines || text == "\n", Diagnostic::new(*span, "lines can end only with '\\n'"));

    // Of a longer text that is no number, Hive takes the first character.
    ensure!(
        text.starts_with(|letter: char| letter.is_ascii()) || *kind == DelimiterKind::Null,
        Diagnostic::new(*span, "a delimiter must be an ASCII character, such as ',' or '\\001'")
    );

    let keys: &[&str] = match kind {
        DelimiterKind::Fields => &["field.delim", "serialization.format"],
        // Hive misspelt this key until version 3.
        DelimiterKind::CollectionItems => &["collection.delim", "colelction.delim"],
        DelimiterKind::MapKeys => &["mapkey.delim"],
        DelimiterKind::Lines => &["line.delim"],
        DelimiterKind::Escape => &["escape.delim"],
        DelimiterKind::Null => &["serialization.null.format"],
    };
    format.properties.extend(keys.iter().map(|&key| (key.to_owned(), text.clone())));
    Ok(())
}
