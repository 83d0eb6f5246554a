//! Cuts any text into tokens, without parsing it. End to end, the tokens are the text.
//!
//! A quote, a comment or a macro's body that was left open is ended where its author most likely meant it to be, so
//! that it does not turn the rest of the script inside out.

mod lengths;
mod place;

use std::ops::Range;

pub(super) use lengths::{Definition, word_length};
use place::Place;

use super::grammar::command_length;
use super::keywords::{OPERATORS, STATEMENTS, is_one_of};

/// The length of `%declare`, and of `%default`.
pub(super) const DIRECTIVE_LENGTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// A run of white space.
    Blank,
    Comment,
    /// `%declare` or `%default`, with its name and value.
    Directive,
    /// A grunt command, with its arguments.
    Command,
    /// Text in quotes or backticks.
    Quoted,
    /// A name, a keyword, a number, a position or a `$PARAMETER`.
    Word,
    /// Two signs that go together: `==`, `!=`, `<=`, `>=`, `=>`, `..` or `::`.
    Digraph,
    /// Any other character, by its first byte.
    Sign(u8),
}

/// What was left open, and has been ended with a token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unclosed {
    Quote,
    Comment,
    /// The token is the white space after the body.
    MacroBody,
}

/// A token in its place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'a> {
    pub token: Token,
    pub text: &'a str,
    pub start: usize,
    /// Only white space and comments stand before it on its line.
    pub starts_line: bool,
    pub unclosed: Option<Unclosed>,
}

impl Lexeme<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }

    /// False for the white space and comments that the grammar passes over.
    pub fn is_significant(&self) -> bool {
        !matches!(self.token, Token::Blank | Token::Comment) || self.unclosed.is_some()
    }

    /// Whether it is a semicolon, or an unclosed quote that has taken in the one at the end of its line.
    pub fn ends_in_semicolon(&self) -> bool {
        self.token == Token::Sign(b';') || self.unclosed == Some(Unclosed::Quote) && self.text.trim_end().ends_with(';')
    }
}

/// A copy of it reads ahead without moving the original.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    place: Place,
    is_at_line_start: bool,
    /// Saves searching the rest of the text again for each comment that is never closed.
    last_comment_end: Option<usize>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        let last_comment_end = memchr::memmem::rfind(text.as_bytes(), b"*/");
        Lexer { text, at: 0, place: Place::default(), is_at_line_start: true, last_comment_end }
    }

    /// A lexer that takes a new statement to start at `at`.
    pub fn restarted_at(self, at: usize) -> Lexer<'a> {
        Lexer { at, place: Place::default(), ..self }
    }

    /// A lexer for which no command can come next.
    pub fn within_statement(self) -> Lexer<'a> {
        Lexer { place: Place::within_statement(), ..self }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn next_significant(&mut self) -> Option<Lexeme<'a>> {
        self.find(Lexeme::is_significant)
    }

    pub fn peek_significant(mut self) -> Option<Lexeme<'a>> {
        self.next_significant()
    }

    /// The token that comes next, which `next` has yet to pass.
    fn upcoming(&self) -> Option<Lexeme<'a>> {
        let rest = self.rest();
        let whole = |token: Token, length: usize| self.lexeme(token, length, None);

        Some(match rest.as_bytes() {
            [] => return None,
            [first, ..] if first.is_ascii_whitespace() => {
                whole(Token::Blank, rest.len() - rest.trim_ascii_start().len())
            }
            [b'-', b'-', ..] => whole(Token::Comment, lengths::line_length(rest)),
            [b'/', b'*', ..] => self.block_comment(),
            [quote @ (b'\'' | b'`' | b'"'), ..] if self.text[..self.at].ends_with('\\') => {
                whole(Token::Sign(*quote), 1)
            }
            [b'\'' | b'`', ..] => self.quoted(),
            [b'"', ..] => self.double_quoted(),
            [b'%', ..] if is_one_of(&rest[1..][..word_length(&rest[1..])], &["declare", "default"]) => self.directive(),
            [b'$', ..] => whole(Token::Word, lengths::dollar_length(rest)),
            [b'\\', b'$', ..] => whole(Token::Word, 2 + word_length(&rest[2..])),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => whole(Token::Word, lengths::number_length(rest)),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] | [b'.', b'.', ..] | [b':', b':', ..] => {
                whole(Token::Digraph, 2)
            }
            [first, ..] => match (self.command_length(), word_length(rest)) {
                (Some(length), _) => whole(Token::Command, length),
                (None, 0) => whole(Token::Sign(*first), rest.ceil_char_boundary(1)),
                (None, length) => whole(Token::Word, length),
            },
        })
    }

    fn lexeme(&self, token: Token, length: usize, unclosed: Option<Unclosed>) -> Lexeme<'a> {
        Lexeme { token, text: &self.rest()[..length], start: self.at, starts_line: self.is_at_line_start, unclosed }
    }

    fn command_length(&self) -> Option<usize> {
        if self.place.is_in_statement() || lengths::assigned_value(self.rest()).is_some() {
            return None;
        }
        command_length(self.rest())
    }

    /// One that is never closed ends before the next line that is plainly code.
    fn block_comment(&self) -> Lexeme<'a> {
        let rest = self.rest();
        let is_closed = self.last_comment_end.is_some_and(|end| end >= self.at + "/*".len());
        if is_closed && let Some(inside) = rest[2..].find("*/") {
            return self.lexeme(Token::Comment, inside + "/**/".len(), None);
        }

        let mut line_ends = rest.match_indices('\n').map(|(at, _)| at);
        let length = line_ends.find(|&end| lengths::is_line_of_code(&rest[end + 1..])).unwrap_or(rest.len());
        self.lexeme(Token::Comment, length, Some(Unclosed::Comment))
    }

    /// One that was left open ends with its line.
    fn quoted(&self) -> Lexeme<'a> {
        let rest = self.rest();
        let length = if self.place.is_in_sql() { lengths::quoted_length(rest) } else { lengths::string_length(rest) };

        match length {
            Some(length) => self.lexeme(Token::Quoted, length, None),
            None => self.lexeme(Token::Quoted, lengths::unclosed_length(rest), Some(Unclosed::Quote)),
        }
    }

    /// Only HiveQL has such strings. Elsewhere they are one token so that an apostrophe in them opens nothing.
    fn double_quoted(&self) -> Lexeme<'a> {
        let rest = self.rest();
        let length = if self.place.is_in_sql() {
            lengths::quoted_length(rest)
        } else if self.place.is_in_macro_body() {
            None
        } else {
            let inside = rest[1..].find(['"', '\n']);
            inside.filter(|&inside| rest[1 + inside..].starts_with('"')).map(|inside| inside + 2)
        };

        match length {
            Some(length) => self.lexeme(Token::Quoted, length, None),
            None => self.lexeme(Token::Sign(b'"'), 1, None),
        }
    }

    fn directive(&self) -> Lexeme<'a> {
        // The grammar finds the end of a macro's body with no regard to directives.
        if self.place.is_in_macro_body() {
            return self.lexeme(Token::Directive, DIRECTIVE_LENGTH, None);
        }

        let rest = self.rest();
        let Some(definition) = Definition::in_directive(&rest[DIRECTIVE_LENGTH..]) else {
            let line = &rest[..lengths::line_length(rest)];
            let unclosed = line.contains(['\'', '"', '`']).then_some(Unclosed::Quote);
            return self.lexeme(Token::Directive, line.len(), unclosed);
        };

        let end = DIRECTIVE_LENGTH + definition.end;
        self.lexeme(Token::Directive, end + usize::from(rest[end..].starts_with(';')), None)
    }

    /// Whether a line of a FOREACH block comes next, and not the inside of a bag or of a bag's schema.
    fn is_before_block_line(mut self) -> bool {
        while let Some(next) = self.upcoming() {
            if next.is_significant() {
                return next.is("generate") || lengths::assigned_value(self.rest()).is_some();
            }
            self.at = next.end();
        }
        false
    }

    /// A macro's body that is never closed ends at the first line that is not indented.
    fn ends_macro_body(&mut self, blank: &Lexeme) -> bool {
        let is_unindented = blank.text.ends_with('\n') && self.rest().starts_with(char::is_alphabetic);
        if !is_unindented || !self.place.may_be_in_unclosed_macro_body() {
            return false;
        }

        // Indentation says nothing about a body whose first line has none.
        let is_first_line = self.place.is_at_start_of_macro_body();
        self.place.trust_macro_body();
        !is_first_line && !self.reaches_end_of_macro_body()
    }

    /// It looks no further than the next macro's header.
    fn reaches_end_of_macro_body(mut self) -> bool {
        while self.place.is_in_macro_body() {
            let place = self.place;
            if self.next().is_none_or(|next| place.is_macro_header_at(&next)) {
                return false;
            }
        }
        true
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Lexeme<'a>;

    fn next(&mut self) -> Option<Lexeme<'a>> {
        let mut lexeme = self.upcoming()?;
        self.at = lexeme.end();

        match lexeme.token {
            Token::Blank if self.ends_macro_body(&lexeme) => {
                lexeme.unclosed = Some(Unclosed::MacroBody);
                self.place = Place::default();
                self.is_at_line_start = true;
            }
            Token::Blank if lexeme.text.contains('\n') => {
                self.place.pass_line_end();
                self.is_at_line_start = true;
            }
            Token::Blank | Token::Comment => {}
            Token::Directive | Token::Command => self.is_at_line_start = false,
            _ => {
                let is_before_block_line = lexeme.token == Token::Sign(b'{') && self.is_before_block_line();
                self.place.pass(&lexeme, self.rest(), is_before_block_line);
                self.is_at_line_start = false;
            }
        }
        Some(lexeme)
    }
}

/// Cuts `text` into tokens, each with its range.
pub fn tokens(text: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
    Lexer::new(text).map(|lexeme| (lexeme.token, lexeme.range()))
}

/// The first few tokens of the statement that `text` leaves unfinished, if it does.
fn start_of_unfinished(text: &str) -> Vec<Lexeme<'_>> {
    const ENOUGH: usize = 3;

    let mut lexer = Lexer::new(text);
    let mut start = Vec::new();
    while let Some(lexeme) = lexer.next() {
        if !lexer.place.is_in_statement() {
            start.clear();
        } else if lexeme.is_significant() && start.len() < ENOUGH {
            start.push(lexeme);
        }
    }
    start
}

/// The statement that `text` leaves unfinished. It is empty if there is none.
pub fn unfinished_statement(text: &str) -> &str {
    start_of_unfinished(text).first().map_or("", |first| &text[first.start..])
}

/// Whether the last statement in `text` starts with a word that no later line could make a statement of.
pub fn ends_in_unknown_word(text: &str) -> bool {
    let is_known_start = |first: &Lexeme| {
        let keywords = [OPERATORS, STATEMENTS, &["SQL", "(", "=>"]];
        keywords.iter().any(|starts| is_one_of(first.text, starts)) || first.text.starts_with('$')
    };

    match &start_of_unfinished(text)[..] {
        [] => false,
        [first, ..] if is_known_start(first) => false,
        _ if gives_operator_to_command(text) => true,
        // An assignment, or the call of a macro.
        [first, next, ..] if first.token == Token::Word => !matches!(next.token, Token::Sign(b'=' | b',' | b'(')),
        _ => true,
    }
}

/// Whether the last statement in `text` starts like `show (FILTER`, which is neither a command nor a macro's call.
pub(super) fn gives_operator_to_command(text: &str) -> bool {
    let [command, bracket, operator] = start_of_unfinished(text)[..] else { return false };
    is_one_of(command.text, &["show", "summary", "chart"]) && bracket.is("(") && is_one_of(operator.text, OPERATORS)
}

/// Whether `text` ends where a statement does, so that grunt can run it.
pub fn is_complete(text: &str) -> bool {
    let mut lexer = Lexer::new(text);
    let is_all_closed = lexer.all(|lexeme| lexeme.unclosed.is_none());

    lexer.place.pass_line_end();
    is_all_closed && !lexer.place.is_in_statement()
}
