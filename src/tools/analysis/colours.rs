//! What each stretch of a script is. The tokens say most of that, and the index says what the names are.

use std::ops::Range;

use super::completion::is_in_word;
use super::pig::words::{is_scalar_type, keywords};
use super::{Analysis, Dialect, Kind, sql};
use crate::syntax::pig::{Token, is_one_of, tokens};
use crate::syntax::sql::{Token as SqlToken, TokenKind, tokens as sql_tokens};

type Colour = (Range<usize>, Kind);

const OPERATOR_SIGNS: &str = "=<>!+-*/%?|&^~#";

impl Analysis {
    /// In order, and none overlaps another.
    pub fn colours(&self) -> Vec<Colour> {
        let text = self.text();
        let of_tokens = match &self.dialect {
            Dialect::PigLatin(definitions) => {
                let queries = definitions.queries.iter().filter(|&&query| self.survey.file.contains(query));
                overlaid(pig_colours(text), queries.flat_map(|query| sql_colours(text, query.range())))
            }
            Dialect::HiveQl(_) => sql_colours(text, 0..text.len()),
        };

        let names = self.survey.index.occurrences.iter().filter(|name| self.survey.file.contains(name.span));
        let of_names = names.map(|name| match name.kind {
            Kind::Parameter => (with_dollar(text, name.span.range()), Kind::Parameter),
            kind => (name.span.range(), kind),
        });
        overlaid(of_tokens, of_names)
    }
}

/// From a parameter's name to all of `$name` or `${name}`.
fn with_dollar(text: &str, name: Range<usize>) -> Range<usize> {
    match &text[..name.start] {
        before if before.ends_with("${") => name.start - "${".len()..name.end + "}".len(),
        before if before.ends_with('$') => name.start - "$".len()..name.end,
        _ => name,
    }
}

/// What is left of `below`, with `above` in its places. Both are in order.
fn overlaid(below: Vec<Colour>, above: impl Iterator<Item = Colour>) -> Vec<Colour> {
    let mut colours = Vec::with_capacity(below.len());
    let mut below = below.into_iter().peekable();
    // All before this place has its colours.
    let mut done = 0;

    for (range, kind) in above.chain([(usize::MAX..usize::MAX, Kind::Text)]) {
        if range.start < done {
            continue;
        }

        while let Some((under, under_kind)) = below.peek().cloned().filter(|(under, _)| under.start < range.start) {
            colours.push((under.start.max(done)..under.end.min(range.start), under_kind));
            if under.end > range.start {
                break;
            }
            below.next();
        }
        done = range.end;
        colours.push((range, kind));
    }

    colours.retain(|(range, _)| !range.is_empty());
    colours
}

fn pig_colours(text: &str) -> Vec<Colour> {
    let mut colours = Vec::new();

    for (token, range) in tokens(text) {
        let written = &text[range.clone()];
        let kind = match token {
            Token::Comment => Some(Kind::Comment),
            Token::Quoted => Some(Kind::Text),
            Token::Word => pig_word(written),
            Token::Digraph | Token::Sign(_) => {
                written.starts_with(|sign| OPERATOR_SIGNS.contains(sign)).then_some(Kind::Operator)
            }
            Token::Blank => None,
            Token::Directive | Token::Command => {
                let name_length = 1 + written[1..].bytes().take_while(|&byte| is_in_word(byte.into())).count();
                let words_start = range.end - written[name_length..].trim_start().len();
                colours.push((range.start..range.start + name_length, Kind::Keyword));
                colours.push((words_start..range.end, Kind::Text));
                None
            }
        };
        colours.extend(kind.map(|kind| (range, kind)));
    }
    colours
}

fn pig_word(word: &str) -> Option<Kind> {
    match word {
        _ if word.starts_with(|first: char| first.is_ascii_digit() || first == '.') => Some(Kind::Number),
        _ if word.starts_with('$') => Some(Kind::Field),
        _ if is_scalar_type(word) || is_one_of(word, &["bag", "tuple", "map"]) => Some(Kind::Type),
        _ if keywords().chain(["SQL", "EMPTY"]).any(|keyword| keyword.eq_ignore_ascii_case(word)) => {
            Some(Kind::Keyword)
        }
        _ => None,
    }
}

fn sql_colours(script: &str, part: Range<usize>) -> Vec<Colour> {
    let text = &script[part.clone()];

    let colour = |token: SqlToken| {
        let written = &text[token.range.clone()];
        let kind = match token.kind {
            TokenKind::Comment => Kind::Comment,
            TokenKind::Unclosed if written.starts_with("/*") => Kind::Comment,
            TokenKind::Quoted | TokenKind::Unclosed if !written.starts_with('`') => Kind::Text,
            TokenKind::Word if written.starts_with(|first: char| first.is_ascii_digit()) => Kind::Number,
            TokenKind::Word if is_one_of(written, sql::TYPES) => Kind::Type,
            TokenKind::Word if sql::KEYWORDS.contains(&written.to_lowercase()) => Kind::Keyword,
            TokenKind::Sign if OPERATOR_SIGNS.contains(written) => Kind::Operator,
            _ => return None,
        };
        Some((part.start + token.range.start..part.start + token.range.end, kind))
    };
    sql_tokens(text).filter_map(colour).collect()
}
