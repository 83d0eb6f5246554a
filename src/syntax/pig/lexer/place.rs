//! Follows where statements, FOREACH blocks and macros' bodies start and end, token by token.

use super::{Lexeme, Token, word_length};
use crate::syntax::pig::keywords::is_one_of;

#[derive(Clone, Copy, Default)]
pub struct Place {
    within: Within,
    /// How many are open in the statement, outside any block or body.
    parentheses: usize,
    /// How many are open in a block or a body, its own included.
    braces: usize,
    /// The token before this place, if it is of the same statement.
    previous: Option<Token>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
    /// Between statements, where a command may start.
    #[default]
    Nothing,
    Statement,
    /// DUMP or DESCRIBE, which may end with its line.
    Output,
    Sql,
    /// A FOREACH that has had neither its GENERATE nor its block.
    Foreach,
    Block,
    /// A DEFINE that may yet turn out to be a macro's.
    Definition,
    /// Between RETURNS and the body.
    MacroResults,
    /// Once it is trusted, nothing but its closing brace ends it.
    MacroBody {
        is_trusted: bool,
    },
}

impl Place {
    pub(super) fn within_statement() -> Place {
        Place { within: Within::Statement, ..Place::default() }
    }

    pub fn is_in_statement(&self) -> bool {
        self.within != Within::Nothing
    }

    pub fn is_in_block(&self) -> bool {
        self.within == Within::Block
    }

    /// Whether the statement is a FOREACH that has had neither its GENERATE nor its block.
    pub fn awaits_block(&self) -> bool {
        self.within == Within::Foreach
    }

    pub fn awaits_macro_body(&self) -> bool {
        self.within == Within::MacroResults
    }

    pub fn is_in_macro_body(&self) -> bool {
        matches!(self.within, Within::MacroBody { .. })
    }

    pub(super) fn is_in_sql(&self) -> bool {
        self.within == Within::Sql
    }

    pub(super) fn is_at_start_of_macro_body(&self) -> bool {
        self.braces == 1 && self.previous == Some(Token::Sign(b'{'))
    }

    pub(super) fn may_be_in_unclosed_macro_body(&self) -> bool {
        self.within == Within::MacroBody { is_trusted: false }
    }

    pub(super) fn trust_macro_body(&mut self) {
        self.within = Within::MacroBody { is_trusted: true };
    }

    /// Whether `next` is the RETURNS of `DEFINE name(…) RETURNS`.
    pub(super) fn is_macro_header_at(&self, next: &Lexeme) -> bool {
        self.previous == Some(Token::Sign(b')')) && next.is("returns")
    }

    pub(super) fn pass_line_end(&mut self) {
        if self.within == Within::Output {
            *self = Place::default();
        }
    }

    /// `rest` is the text after the lexeme.
    pub(super) fn pass(&mut self, lexeme: &Lexeme, rest: &str, is_before_block_line: bool) {
        match self.within {
            Within::Nothing => self.start_statement(lexeme, rest),
            Within::MacroBody { .. } => self.pass_in_macro_body(lexeme),
            Within::Sql if lexeme.ends_in_semicolon() => *self = Place::default(),
            Within::Sql => {}
            // Even a statement that was left open before it does not hide a macro.
            _ if self.is_macro_header_at(lexeme) => *self = Place { within: Within::MacroResults, ..Place::default() },
            Within::Statement if self.is_query_at(lexeme, rest) => self.within = Within::Sql,
            Within::Block if !is_before_block_line => self.pass_in_block(lexeme),
            _ => self.pass_in_statement(lexeme, is_before_block_line || self.may_open_block(lexeme, rest)),
        }
        self.previous = Some(lexeme.token);
    }

    /// Whether the lexeme is the `sql` of `r = sql SELECT …`, and not an alias of that name.
    fn is_query_at(&self, lexeme: &Lexeme, rest: &str) -> bool {
        if !lexeme.is("sql") || !matches!(self.previous, Some(Token::Sign(b'=') | Token::Digraph)) {
            return false;
        }

        let next = rest.trim_ascii_start();
        is_one_of(&next[..word_length(next)], &["SELECT", "WITH", "FROM", "VALUES"])
    }

    fn start_statement(&mut self, first: &Lexeme, rest: &str) {
        let is_alias = rest.trim_ascii_start().starts_with('=');

        self.within = match first.token {
            Token::Word if is_alias => Within::Statement,
            Token::Word if first.is("dump") || first.is("describe") => Within::Output,
            Token::Word if first.is("sql") => Within::Sql,
            Token::Word if first.is("define") => Within::Definition,
            _ => Within::Statement,
        };
        self.pass_in_statement(first, false);
    }

    /// Whether it is a brace where a block belongs, and is not set tight against a member as a bag's usually is.
    fn may_open_block(&self, lexeme: &Lexeme, rest: &str) -> bool {
        let is_in_place = lexeme.token == Token::Sign(b'{') && self.awaits_block() && self.parentheses == 0;
        is_in_place && !rest.starts_with(|next: char| next.is_alphanumeric() || "(}'".contains(next))
    }

    fn pass_in_statement(&mut self, lexeme: &Lexeme, opens_block: bool) {
        let is_outermost = self.parentheses == 0;

        match lexeme.token {
            _ if lexeme.ends_in_semicolon() => *self = Place::default(),
            Token::Sign(b'{') if self.awaits_macro_body() => self.open(Within::MacroBody { is_trusted: false }),
            // RETURNS is missing, and with it the mark that ends the search for an earlier body's closing brace.
            Token::Sign(b'{') if self.within == Within::Definition => self.open(Within::MacroBody { is_trusted: true }),
            // The body has started without its brace.
            _ if self.awaits_macro_body() && self.is_code_of_macro(lexeme) => {
                self.open(Within::MacroBody { is_trusted: false });
            }
            Token::Sign(b'{') if opens_block => self.open(Within::Block),
            // Nothing is open at an assignment, unless the statement before it was left unfinished.
            Token::Sign(b'=') => *self = Place::within_statement(),
            Token::Sign(b'(') => {
                self.parentheses += 1;
                if self.within == Within::Output {
                    self.within = Within::Statement;
                }
            }
            Token::Sign(b')') => self.parentheses = self.parentheses.saturating_sub(1),
            Token::Word if is_outermost && lexeme.is("foreach") => self.within = Within::Foreach,
            Token::Word if is_outermost && lexeme.is("generate") => self.within = Within::Statement,
            _ => {}
        }
    }

    /// Whether a token after RETURNS cannot be of the list of results.
    fn is_code_of_macro(&self, lexeme: &Lexeme) -> bool {
        lexeme.token == Token::Sign(b'=') || lexeme.starts_line && lexeme.text.starts_with('$')
    }

    fn open(&mut self, braced: Within) {
        self.within = braced;
        self.braces = 1;
    }

    fn pass_in_block(&mut self, lexeme: &Lexeme) {
        match lexeme.token {
            Token::Sign(b'{') => self.braces += 1,
            Token::Sign(b'}') if self.braces > 1 => self.braces -= 1,
            Token::Sign(b'}') if self.parentheses > 0 => self.within = Within::Statement,
            Token::Sign(b'}') => *self = Place::default(),
            // No bag goes on past a semicolon.
            Token::Sign(b';') => self.braces = 1,
            _ => {}
        }
    }

    fn pass_in_macro_body(&mut self, lexeme: &Lexeme) {
        match lexeme.token {
            Token::Sign(b'{') => self.braces += 1,
            Token::Sign(b'}') if self.braces > 1 => self.braces -= 1,
            Token::Sign(b'}') => *self = Place::default(),
            _ => {}
        }
    }
}
