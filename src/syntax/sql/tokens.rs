//! The tokens of a script, which cover all of its text. No text is an error here.

use std::ops::Range;

use crate::syntax::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A keyword, a name, or the digits of a number.
    Word,
    /// A string, or a name in backticks.
    Quoted,
    /// A quote or a comment that is never closed, with the rest of the script.
    Unclosed,
    /// Any other character.
    Sign,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut start = 0;

    std::iter::from_fn(move || {
        let (kind, len) = first_token(&text[start..])?;
        start += len;
        Some(Token { kind, range: start - len..start })
    })
}

/// The kind and the length of the token that `text` starts with.
fn first_token(text: &str) -> Option<(TokenKind, usize)> {
    let run_of = |is_member: fn(&u8) -> bool| text.bytes().take_while(is_member).count();
    let is_in_word: fn(&u8) -> bool = |byte| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();

    Some(match text.as_bytes() {
        [] => return None,
        [b'-', b'-', ..] => (TokenKind::Comment, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => match text[2..].find("*/") {
            Some(len) => (TokenKind::Comment, len + "/**/".len()),
            None => (TokenKind::Unclosed, text.len()),
        },
        [b'\'' | b'"' | b'`', ..] => match quoted_length(text.as_bytes()) {
            Some(len) => (TokenKind::Quoted, len),
            None => (TokenKind::Unclosed, text.len()),
        },
        [first, ..] if first.is_ascii_whitespace() => (TokenKind::Space, run_of(u8::is_ascii_whitespace)),
        [first, ..] if is_in_word(first) => (TokenKind::Word, run_of(is_in_word)),
        _ => (TokenKind::Sign, 1),
    })
}

/// With both quotes. `None` if the second is missing.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let quote = text[0];
    let mut len = 1;

    while *text.get(len)? != quote {
        let is_escape = text[len] == b'\\' && quote != b'`';
        len += if is_escape { 2 } else { 1 };
    }
    Some(len + 1)
}

/// The places of the tokens that are neither space nor comments.
pub fn significant_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    tokens(text).filter(|token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment)).map(|token| token.range)
}

/// The name of the `${name}` that `text` starts with, if it does.
pub fn variable_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("${")?;
    let len = rest.find(|letter: char| !letter.is_alphanumeric() && !"_.:-".contains(letter))?;
    rest[len..].starts_with('}').then(|| &rest[..len])
}

/// Whether the text leaves no statement unfinished.
pub fn is_complete(text: &str) -> bool {
    significant_tokens(text).last().is_none_or(|last| &text[last] == ";")
}

/// Whether the last statement starts with a word that is no keyword.
pub fn ends_in_unknown_word(text: &str) -> bool {
    let words: Vec<&str> = significant_tokens(text).map(|token| &text[token]).collect();
    let first = words.rsplit(|&word| word == ";").next().and_then(<[&str]>::first);
    first.is_some_and(|word| word.starts_with(char::is_alphanumeric) && !super::is_keyword(word))
}

/// Each statement, without its semicolon and the comments around it.
pub fn statements(script: &Text) -> Vec<Text> {
    let tokens: Vec<Range<usize>> = significant_tokens(script.as_str()).collect();

    let copy = |own: &[Range<usize>]| {
        let mut statement = Text::default();
        statement.push_copy(script, own.first()?.start..own.last()?.end);
        Some(statement)
    };
    tokens.split(|token| &script.as_str()[token.clone()] == ";").filter_map(copy).collect()
}

#[cfg(test)]
mod tests {
    use super::TokenKind::*;
    use super::*;

    #[test]
    fn tokens_keep_comments_and_cover_the_text() {
        let text = "a /* ; */`b;`--c\n'\\';' é+'open";
        let found = Vec::from_iter(tokens(text).map(|token| (token.kind, &text[token.range])));

        let expected = [
            (Word, "a"),
            (Space, " "),
            (Comment, "/* ; */"),
            (Quoted, "`b;`"),
            (Comment, "--c"),
            (Space, "\n"),
            (Quoted, "'\\';'"),
            (Space, " "),
            (Word, "é"),
            (Sign, "+"),
            (Unclosed, "'open"),
        ];
        assert_eq!(found, expected);
    }
}
