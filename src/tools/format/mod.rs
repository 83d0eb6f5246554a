//! `pig fmt`: changes the white space of a script and the case of its keywords, and nothing else.
//!
//! ```text
//! text ─ syntax ─► pieces ─ layout ─► text ─ syntax ─► pieces, which must be the same
//! ```

mod file;
mod layout;

use std::path::Path;

pub use file::ScriptFile;

use crate::syntax::{Diagnostic, Piece, Sources, Text, WordClass, pig, sql};

const BYTE_ORDER_MARK: char = '\u{FEFF}';

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    PigLatin,
    HiveQl,
}

impl Language {
    /// The language that the ending of a file's name tells, if it tells one.
    pub fn of_file(path: &Path) -> Option<Language> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "pig" => Some(Language::PigLatin),
            "hql" | "sql" | "q" => Some(Language::HiveQl),
            _ => None,
        }
    }

    /// The text is added to `sources` under `name`, so that an error can show its place.
    pub fn format(self, name: &str, text: &str, sources: &mut Sources) -> Result<String, Diagnostic> {
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let byte_order_mark = &text[..text.len() - body.len()];

        let script = sources.add(name, body);
        let pieces = self.pieces(&script)?;
        let formatted = layout::lay_out(body, &pieces);

        self.check_unchanged(&script, &pieces, &formatted)?;
        Ok(format!("{byte_order_mark}{formatted}"))
    }

    fn pieces(self, script: &Text) -> Result<Vec<Piece>, Diagnostic> {
        match self {
            Language::PigLatin => pig::pieces(script),
            Language::HiveQl => sql::pieces(script),
        }
    }

    /// Reads the formatted text anew. It must have the same tokens as the script, and each in the same role.
    fn check_unchanged(self, script: &Text, pieces: &[Piece], formatted: &str) -> Result<(), Diagnostic> {
        let text = script.as_str();
        let new_pieces = self.pieces(&Text::unplaced(formatted)).unwrap_or_default();

        let is_same = |(old, new): &(&Piece, &Piece)| {
            let (before, after) = (&text[old.range.clone()], &formatted[new.range.clone()]);
            let is_same_text = before == after || old.class != WordClass::Other && before.eq_ignore_ascii_case(after);
            is_same_text && (old.role, old.class, old.starts_statement) == (new.role, new.class, new.starts_statement)
        };
        let kept = pieces.iter().zip(&new_pieces).take_while(is_same).count();

        let is_all_kept = kept == pieces.len() && kept == new_pieces.len();
        if is_all_kept && visible_bytes(text).eq(visible_bytes(formatted)) {
            return Ok(());
        }

        let place = pieces.get(kept).map_or(0..0, |piece| piece.range.clone());
        Err(Diagnostic::new(script.span(place), "formatting could change what this means, so it is left as it is"))
    }
}

/// What is left of a text without its white space and the case of its letters. This check needs no parser to be right.
fn visible_bytes(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(|byte| byte.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_that_changes_a_token_or_its_role_is_refused() {
        let script = Text::unplaced("rmf a\nb = foreach c generate group, - 1; -- d\nDUMP b;");
        let pieces = Language::PigLatin.pieces(&script).unwrap();
        let is_accepted = |from: &str, to: &str| {
            Language::PigLatin.check_unchanged(&script, &pieces, &script.as_str().replace(from, to)).is_ok()
        };

        assert!(is_accepted("foreach c", "FOREACH\n  c"));
        for (from, to) in [("a\n", "a "), ("group", "GROUP"), ("- 1", "-1"), ("d\n", "d "), ("-- d", ""), ("b;", "b;;")]
        {
            assert!(!is_accepted(from, to), "{from:?} to {to:?}");
        }
    }
}
