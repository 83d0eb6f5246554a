//! Tells from the tokens of an unfinished statement what may come next, and what a value there could read.

use std::ops::Range;

use super::words::{BEFORE_ALIAS, keywords};
use crate::syntax::pig::{Token, is_one_of, tokens};
use crate::tools::analysis::completion::is_in_word;

const IN_BLOCKS: &[&str] = &["FILTER", "ORDER", "DISTINCT", "LIMIT", "CROSS", "FOREACH"];
const WITH_SEVERAL_INPUTS: &[&str] = &["JOIN", "GROUP", "COGROUP", "UNION", "CROSS"];
/// These end a value, as a name does.
const KEYWORDS_OF_VALUES: &[&str] = &["GROUP", "CUBE", "NULL", "TRUE", "FALSE", "END", "ALL", "ASC", "DESC"];

/// What belongs at the end of a statement so far.
pub enum Expected<'a> {
    Statement,
    /// After `alias =`.
    Operator,
    Alias,
    Format,
    Command,
    Type,
    /// A keyword, since a value or an input has just ended.
    Keyword,
    /// A name that the author makes up.
    NewName,
    Value(Surroundings<'a>),
}

/// What decides the names that a value can read.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The input of the operator that the value is for: an alias, or an operator in parentheses.
    pub input: Option<&'a str>,
    /// The lines before this one in a FOREACH block.
    pub block_lines: Vec<&'a str>,
    /// In a block, the bag that this line's operator takes.
    pub bag: Option<&'a str>,
    /// The keywords that may start here.
    pub keywords: &'static [&'static str],
}

/// The statement itself, a line of its block, or what is within a pair of parentheses.
#[derive(Default)]
struct Level<'a> {
    start: usize,
    may_have_operator: bool,
    operator: Option<&'a str>,
    awaits_input: bool,
    input: Option<Range<usize>>,
    has_generate: bool,
    /// It is, or is within, the schema after AS.
    is_in_schema: bool,
}

impl Level<'_> {
    fn of_statement(start: usize) -> Self {
        Level { start, may_have_operator: true, ..Level::default() }
    }
}

struct Block<'a> {
    input: Option<Range<usize>>,
    lines: Vec<&'a str>,
    line_start: usize,
}

struct Reader<'a> {
    text: &'a str,
    /// Outermost first, and never empty.
    levels: Vec<Level<'a>>,
    block: Option<Block<'a>>,
}

/// The significant tokens, with `a::b.c` as one.
fn terms(text: &str) -> Vec<Range<usize>> {
    let mut terms: Vec<Range<usize>> = Vec::new();
    let mut may_go_on = false;

    for (token, range) in tokens(text) {
        let is_of_name = token == Token::Word || matches!(&text[range.clone()], "." | "::");
        match terms.last_mut() {
            Some(last) if may_go_on && is_of_name => last.end = range.end,
            _ if matches!(token, Token::Blank | Token::Comment) => {}
            _ => terms.push(range),
        }
        may_go_on = is_of_name;
    }
    terms
}

/// `statement` ends before the name that is being typed.
pub fn expected_after(statement: &str) -> Expected<'_> {
    let terms = terms(statement);
    let mut reader = Reader { text: statement, levels: vec![Level::of_statement(0)], block: None };
    for term in &terms {
        reader.pass(term.clone());
    }

    let last = terms.last().map_or("", |last| &statement[last.clone()]);
    reader.expected(last)
}

impl<'a> Reader<'a> {
    fn level(&mut self) -> &mut Level<'a> {
        self.levels.last_mut().expect("there is always a level")
    }

    fn pass(&mut self, range: Range<usize>) {
        let term = &self.text[range.clone()];
        let is_outermost = self.levels.len() == 1;
        let is_in_block = self.block.is_some();

        let level = self.level();
        let may_have_operator = std::mem::take(&mut level.may_have_operator);
        let is_before_block =
            is_outermost && !level.has_generate && level.operator.is_some_and(|own| is_one_of(own, &["FOREACH"]));

        match term {
            // Whatever is open has been left so by an earlier statement or line.
            "=" | "=>" => self.levels = vec![Level::of_statement(range.end)],
            ";" => self.end_line(range.end),
            "{" if is_before_block && !is_in_block => {
                self.block = Some(Block { input: level.input.clone(), lines: Vec::new(), line_start: range.end });
                self.levels = vec![Level::default()];
            }
            "(" | "{" | "[" => {
                let may_have_operator = !is_in_block && (level.awaits_input || may_have_operator);
                let inner = Level {
                    start: range.start,
                    may_have_operator,
                    is_in_schema: level.is_in_schema,
                    ..Level::default()
                };
                self.levels.push(inner);
            }
            ")" | "}" | "]" if !is_outermost => {
                let start = self.levels.pop().map_or(0, |inner| inner.start);
                self.take_input(start..range.end);
            }
            "," if level.is_in_schema && !level.has_generate && level.operator.is_none() => {}
            "," => {
                level.is_in_schema = false;
                level.awaits_input = level.operator.is_some_and(|own| is_one_of(own, WITH_SEVERAL_INPUTS));
            }
            _ if may_have_operator && is_operator(term, is_in_block) => {
                level.operator = Some(term);
                level.awaits_input = !is_one_of(term, &["LOAD"]);
            }
            _ if is_one_of(term, &["ONSCHEMA"]) => {}
            _ if is_one_of(term, &["AS"]) => level.is_in_schema = true,
            _ if is_one_of(term, &["GENERATE"]) => level.has_generate = true,
            _ => self.take_input(range),
        }
    }

    fn take_input(&mut self, range: Range<usize>) {
        let level = self.level();
        if std::mem::take(&mut level.awaits_input) {
            level.input = Some(range);
        }
    }

    fn end_line(&mut self, end: usize) {
        self.levels = vec![Level::default()];
        if let Some(block) = &mut self.block {
            block.lines.push(&self.text[block.line_start..end]);
            block.line_start = end;
        }
    }

    fn expected(mut self, last: &str) -> Expected<'a> {
        let is_in_block = self.block.is_some();
        let is = |word: &str| last.eq_ignore_ascii_case(word);
        let &mut Level { may_have_operator, awaits_input, is_in_schema, .. } = self.level();

        match last {
            "" => Expected::Statement,
            _ if is("USING") => Expected::Format,
            _ if is("THROUGH") => Expected::Command,
            ":" if is_in_schema => Expected::Type,
            _ if is_in_schema && !ends_value(last) => Expected::NewName,
            _ if is("DEFINE") || is("INTO") => Expected::NewName,
            _ if may_have_operator && !is_in_block => Expected::Operator,
            _ if awaits_input && !is_in_block => Expected::Alias,
            ";" | "{" if is_in_block && self.levels.len() == 1 => Expected::Keyword,
            _ if ends_value(last) && !awaits_input && !self.awaits_count(last) => Expected::Keyword,
            _ => {
                let keywords = if may_have_operator { IN_BLOCKS } else { &[] };
                Expected::Value(Surroundings { keywords, ..self.surroundings() })
            }
        }
    }

    /// As after `LIMIT rows`.
    fn awaits_count(&mut self, last: &str) -> bool {
        let text = self.text;
        let level = self.level();
        let takes_count = level.operator.is_some_and(|own| is_one_of(own, &["LIMIT", "SAMPLE"]));
        takes_count && level.input.clone().is_some_and(|input| text[input].ends_with(last))
    }

    fn surroundings(self) -> Surroundings<'a> {
        let innermost = self.levels.iter().rfind(|level| level.operator.is_some());
        let reading = innermost.filter(|level| !level.awaits_input);
        let input = reading.and_then(|level| level.input.clone()).map(|input| &self.text[input]);

        match self.block {
            Some(block) => Surroundings {
                input: block.input.map(|input| &self.text[input]),
                block_lines: block.lines,
                bag: input,
                ..Surroundings::default()
            },
            None => Surroundings { input, ..Surroundings::default() },
        }
    }
}

fn is_operator(term: &str, is_in_block: bool) -> bool {
    if is_in_block {
        return is_one_of(term, IN_BLOCKS);
    }
    is_one_of(term, &BEFORE_ALIAS) || is_one_of(term, &["LOAD", "CUBE", "SAMPLE", "STREAM"])
}

fn ends_value(term: &str) -> bool {
    let is_keyword =
        keywords().any(|keyword| keyword.eq_ignore_ascii_case(term)) && !is_one_of(term, KEYWORDS_OF_VALUES);
    let ends_in_name = term.ends_with(is_in_word) && !is_keyword;
    ends_in_name || term.ends_with([')', ']', '}', '\'', '`', '@'])
}
