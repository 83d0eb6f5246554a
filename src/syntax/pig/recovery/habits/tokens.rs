//! A statement's tokens, and the ways in which rules find their way among them. Ranges count tokens.

use std::ops::Range;

use super::{Advice, Habit};
use crate::syntax::pig::keywords::{is_one_of, is_reserved};
use crate::syntax::pig::lexer::{Lexeme, Lexer, Token};

/// What ends the operand of a comparison, on either side.
const BOUNDARIES: &[&str] = &[
    ",", "?", ":", ";", "=", "AND", "AS", "BY", "ELSE", "GENERATE", "HAVING", "IF", "LIMIT", "NOT", "ON", "OR",
    "ORDER", "PARALLEL", "THEN", "WHEN", "WHERE",
];

/// What may follow an operator's own words.
pub const OPTIONS: &[&str] = &["USING", "PARTITION", "PARALLEL"];

pub struct Tokens<'a> {
    text: &'a str,
    /// The script before the statement.
    pub earlier: &'a str,
    lexemes: Vec<Lexeme<'a>>,
    /// For each token, how many brackets and CASEs are open. A bracket itself counts as outside.
    depths: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, earlier: &'a str) -> Tokens<'a> {
        let lexemes: Vec<Lexeme> = Lexer::new(text).within_statement().filter(Lexeme::is_significant).collect();

        let mut open: Vec<&str> = Vec::new();
        let mut depths = Vec::new();
        for lexeme in &lexemes {
            open.pop_if(|closer| lexeme.is(closer));
            depths.push(open.len());

            let pairs = [("(", ")"), ("[", "]"), ("{", "}"), ("case", "end")];
            open.extend(pairs.iter().find(|(opener, _)| lexeme.is(opener)).map(|&(_, closer)| closer));
        }
        Tokens { text, earlier, lexemes, depths }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.lexemes.len()
    }

    /// Empty past either end.
    pub fn word(&self, at: usize) -> &'a str {
        self.lexemes.get(at).map_or("", |lexeme| lexeme.text)
    }

    pub fn is(&self, at: usize, words: &[&str]) -> bool {
        is_one_of(self.word(at), words)
    }

    pub fn is_after(&self, at: usize, words: &[&str]) -> bool {
        at > 0 && self.is(at - 1, words)
    }

    pub fn is_name(&self, at: usize) -> bool {
        let word = self.word(at);
        word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') && !is_reserved(word)
    }

    pub fn is_string(&self, at: usize) -> bool {
        let is_whole = |lexeme: &Lexeme| lexeme.token == Token::Quoted && lexeme.unclosed.is_none();
        self.lexemes.get(at).is_some_and(is_whole)
    }

    /// Whether a value ends just before this token, so that the token cannot be a field's name.
    pub fn follows_value(&self, at: usize) -> bool {
        let Some(before) = at.checked_sub(1) else { return false };
        let is_number_or_position = self.word(before).starts_with(|first: char| first.is_ascii_digit() || first == '$');

        let ends_value = self.is(before, &[")", "]", "}", "group", "null", "true", "false"]);
        ends_value || is_number_or_position || self.is_name(before) || self.is_string(before)
    }

    pub fn is_ended(&self) -> bool {
        self.is_after(self.lexemes.len(), &[";", "}"])
    }

    pub fn depth(&self, at: usize) -> usize {
        self.depths.get(at).copied().unwrap_or_default()
    }

    /// The bytes of the statement that some tokens take.
    pub fn bytes(&self, range: Range<usize>) -> Range<usize> {
        let start = self.lexemes.get(range.start).map_or(self.text.len(), |first| first.start);
        let last = self.lexemes.get(range).and_then(<[Lexeme]>::last);
        start..last.map_or(start, Lexeme::end)
    }

    pub fn text(&self, range: Range<usize>) -> &'a str {
        &self.text[self.bytes(range)]
    }

    /// The statement's text from a token on.
    pub fn rest(&self, at: usize) -> &'a str {
        &self.text[self.bytes(at..at).start..]
    }

    /// The whole statement, with other text in place of some tokens.
    pub fn replacing(&self, range: Range<usize>, text: &str) -> String {
        self.replacing_bytes(self.bytes(range), text)
    }

    pub fn replacing_bytes(&self, bytes: Range<usize>, text: &str) -> String {
        format!("{}{text}{}", &self.text[..bytes.start], &self.text[bytes.end..])
    }

    /// The tokens of the range that are within no bracket of its own.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let depth = self.depth(range.start);
        range.filter(move |&at| self.depth(at) == depth)
    }

    /// The first of the range's outermost tokens that is one of these words.
    pub fn find(&self, range: Range<usize>, words: &[&str]) -> Option<usize> {
        self.outermost(range).find(|&at| self.is(at, words))
    }

    /// The range as far as the first of these words.
    pub fn until(&self, range: Range<usize>, words: &[&str]) -> Range<usize> {
        range.start..self.find(range.clone(), words).unwrap_or(range.end)
    }

    pub fn split(&self, range: Range<usize>, separators: &[&str]) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = range.start;

        for at in self.outermost(range.clone()).filter(|&at| self.is(at, separators)) {
            parts.push(start..at);
            start = at + 1;
        }
        parts.push(start..range.end);
        parts
    }

    /// The tokens between the `(` at `open` and its `)`.
    pub fn inside(&self, open: usize) -> Option<Range<usize>> {
        let close = (open + 1..self.lexemes.len()).find(|&at| self.depth(at) <= self.depth(open))?;
        (self.is(open, &["("]) && self.is(close, &[")"])).then_some(open + 1..close)
    }

    /// The tokens from `start` to the end of the statement, of the block's line, or of the brackets that it is in.
    pub fn clause_from(&self, start: usize) -> Range<usize> {
        let depth = self.depth(start);
        let is_end = |&at: &usize| self.depth(at) < depth || self.depth(at) == depth && self.is(at, &[";"]);
        start..(start..self.lexemes.len()).find(is_end).unwrap_or(self.lexemes.len())
    }

    /// The operator that a token is a part of: what follows its `=`, or is in its parentheses.
    pub fn operator_around(&self, at: usize) -> Range<usize> {
        let depth = self.depth(at);
        let assigns = |sign: usize| {
            self.is(sign, &["=>"]) || self.is(sign, &["="]) && (sign == 1 || sign > 1 && self.is(sign - 2, &[";", "{"]))
        };
        let is_start = |&before: &usize| {
            self.depth(before) < depth || self.depth(before) == depth && (assigns(before) || self.is(before, &[";"]))
        };

        let start = (0..at).rfind(is_start).map_or(0, |before| before + 1);
        start..self.clause_from(at).end
    }

    pub fn operand_before(&self, operator: usize) -> Range<usize> {
        let start = (0..operator).rfind(|&at| self.is_boundary(at, self.depth(operator)));
        start.map_or(0, |boundary| boundary + 1)..operator
    }

    pub fn operand_after(&self, operator: usize) -> Range<usize> {
        let end = (operator + 1..self.lexemes.len()).find(|&at| self.is_boundary(at, self.depth(operator)));
        operator + 1..end.unwrap_or(self.lexemes.len())
    }

    fn is_boundary(&self, at: usize, depth: usize) -> bool {
        self.depth(at) < depth || self.depth(at) == depth && self.is(at, BOUNDARIES)
    }

    /// A habit that shows in the token at `at`.
    pub fn habit(&self, at: usize, advice: Advice, mended: Option<String>) -> Option<Habit> {
        Some(Habit { place: self.bytes(at..at + 1), advice: Some(advice), mended })
    }
}
