//! Reads a script that has mistakes, one statement at a time.
//!
//! The grammar says what is wrong with a statement, and the tokens say where the next one starts:
//!
//! ```text
//! a = LOAD 'in' AS (x, y;        expected `)`      an outline, which assigns `a`
//! b = FILTER a BY x > 1          no semicolon      an outline, which assigns `b`
//! DUMP b;                                          a tree
//! ```
//!
//! A statement gives one error, but for a FOREACH block, each of whose lines may give one.

mod habits;
mod messages;
mod obstacle;
mod opening;
mod outline;
mod scanner;

use std::ops::Range;

pub(super) use habits::comment_marker;
pub(super) use messages::explain;
pub(super) use obstacle::Obstacle;
use opening::Opening;
pub(super) use outline::Outline;

use super::grammar::{self, Refusal, Rule, Tree};
use super::lexer::{Lexeme, Lexer, Token, Unclosed};
use super::parameters::Expanded;
use super::report::{MAX_MISTAKES, Report};
use crate::syntax::{Diagnostic, Text, has_stand_in};

/// What has been made of a stretch of the script.
pub(super) enum Reading<'a> {
    /// The children of its root are statements.
    Statements(Tree<'a>),
    /// A line of the block of a broken statement. It may hold mistakes that the grammar does not see.
    BlockLine(Tree<'a>),
    /// A macro whose body has an unclosed quote or comment. A call will find the body's other mistakes.
    Macro {
        header: Tree<'a>,
        body: Range<usize>,
    },
    Broken(Outline),
}

pub(super) fn read<'a>(script: &'a Expanded, report: &mut Report) -> Vec<Reading<'a>> {
    let text = script.text.as_str();
    let lexer = Lexer::new(text);
    let mut reader = Reader { script, text, lexer, report, readings: Vec::new(), refusals: 0 };

    let mut at = 0;
    while let Some(first) = lexer.restarted_at(at).peek_significant() {
        if reader.report.is_closed() {
            reader.readings.push(Reading::Broken(Outline::unread(first.start..text.len())));
            break;
        }
        at = reader.statement(first);
    }
    reader.readings
}

struct Reader<'a, 'r> {
    script: &'a Expanded,
    text: &'a str,
    lexer: Lexer<'a>,
    report: &'r mut Report,
    readings: Vec<Reading<'a>>,
    /// Each may cost a pass over the rest of the text, so they are counted even where the report has them already.
    refusals: usize,
}

/// A mistake, and the place in the text at which it was found.
struct Fault {
    at: usize,
    mistake: Diagnostic,
}

impl<'a> Reader<'a, '_> {
    /// Reads the statement that starts with `first`, and returns its end.
    fn statement(&mut self, first: Lexeme<'a>) -> usize {
        if first.token == Token::Sign(b';') {
            return first.end();
        }
        if first.unclosed == Some(Unclosed::Comment) {
            self.report.add(Obstacle { lexeme: first }.explain(self.source()).expect("a comment has a message"));
            self.readings.push(Reading::Broken(Outline::unread(first.range())));
            return first.end();
        }

        if let Some((mistake, line_end)) = habits::explain_comment(self.source(), first.start) {
            self.add(mistake);
            return line_end;
        }

        // REGISTER may go on past its line, as only the grammar can tell.
        if first.token == Token::Command
            && let Ok(tree) = grammar::parse(Rule::first_statement, self.text, first.start..self.text.len())
        {
            let end = first.start + tree.root.as_span().end();
            self.readings.push(Reading::Statements(tree));
            return end;
        }

        let lexer = self.lexer.restarted_at(first.start);
        if self.script.has_unknown_values() {
            let outline = Outline::of(lexer, None);
            if self.has_unknown_code(outline.range.clone()) {
                return self.broken(outline, first.start);
            }
        }

        let end = end_if_valid(lexer);
        let obstacle = self.obstacle(first.start..end);
        match self.parse(Rule::script, first.start..end, obstacle) {
            Ok(tree) => {
                self.readings.push(Reading::Statements(tree));
                end
            }
            Err(fault) => self.refused(lexer, end, fault, obstacle),
        }
    }

    fn source(&self) -> &'a Text {
        &self.script.text
    }

    fn lexemes(&self, range: Range<usize>) -> impl Iterator<Item = Lexeme<'a>> + use<'a> {
        self.lexer.restarted_at(range.start).take_while(move |lexeme| lexeme.start < range.end)
    }

    fn obstacle(&self, range: Range<usize>) -> Option<Obstacle<'a>> {
        Obstacle::among(self.lexemes(range))
    }

    /// Whether a parameter with no value stands outside quotes, so that nobody can say if the syntax is right.
    fn has_unknown_code(&self, range: Range<usize>) -> bool {
        let is_unknown = |lexeme: Lexeme| lexeme.token == Token::Word && self.script.is_unknown(lexeme.range());
        self.script.is_unknown(range.clone()) && self.lexemes(range).any(is_unknown)
    }

    /// Whether the word at this place, or the one before it, stands for a parameter. That may be any text.
    fn is_at_stand_in(&self, at: usize) -> bool {
        let is_not_in_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let next = self.text[at..].trim_start_matches('$').split(is_not_in_word).next();
        let last = self.text[..at].trim_end().rsplit(is_not_in_word).next();
        next.into_iter().chain(last).any(has_stand_in)
    }

    /// Runs the grammar as far as the obstacle, which is the fault if there is none before it.
    fn parse(&self, rule: Rule, range: Range<usize>, obstacle: Option<Obstacle>) -> Result<Tree<'a>, Fault> {
        let end = obstacle.map_or(range.end, |obstacle| obstacle.lexeme.start);
        let blocked = obstacle.and_then(|obstacle| obstacle.explain(self.source()));

        match (grammar::parse(rule, self.text, range.start..end), blocked) {
            (Ok(tree), None) => Ok(tree),
            (Ok(_), Some(mistake)) => Err(Fault { at: end, mistake }),
            (Err(refusal), Some(mistake)) if self.is_caused_at(&refusal, end) => Err(Fault { at: end, mistake }),
            (Err(refusal), _) => Err(Fault { at: refusal.at, mistake: explain(&refusal, self.source()) }),
        }
    }

    /// Whether the grammar has refused the text only because it was cut short at `end`.
    fn is_caused_at(&self, refusal: &Refusal, end: usize) -> bool {
        refusal.at == end || refusal.expected.contains(&Rule::macro_body) && self.text[refusal.at..].starts_with('{')
    }

    /// Reports the fault of the statement at which `lexer` stands, and returns the statement's end.
    fn refused(&mut self, lexer: Lexer<'a>, latest_end: usize, mut fault: Fault, obstacle: Option<Obstacle>) -> usize {
        let mut outline = Outline::of(lexer, Some(fault.at));

        if let Some(mistake) = self.explain_habits(&mut outline, latest_end, fault.at) {
            fault.mistake = mistake;
        }

        // Whatever else is wrong in such a statement is lost among its brackets.
        let too_deep = obstacle.filter(|obstacle| obstacle.is_too_deep() && obstacle.lexeme.start < outline.range.end);
        if !self.is_at_stand_in(fault.at) {
            self.add(too_deep.and_then(|obstacle| obstacle.explain(self.source())).unwrap_or(fault.mistake));
        }

        if let Some(body) = outline.macro_body.clone().filter(|_| too_deep.is_none())
            && let Ok(header) = grammar::parse(Rule::lone_macro_header, self.text, outline.range.start..body.start)
        {
            self.readings.push(Reading::Macro { header, body });
            return outline.range.end;
        }
        self.broken(outline, fault.at)
    }

    /// The error for a statement with another language's habits. If it can be rewritten, that also tells its extent.
    fn explain_habits(&self, outline: &mut Outline, latest_end: usize, refused_at: usize) -> Option<Diagnostic> {
        let start = outline.range.start;
        let explain = |end: usize| Some((habits::explain(self.source(), start..end, refused_at)?, end));

        // A line of SQL may look like the start of a statement.
        let whole = explain(latest_end).filter(|(explanation, _)| explanation.is_complete);
        let (explanation, end) = whole.or_else(|| explain(outline.range.end))?;

        if explanation.is_complete {
            outline.range.end = end;
            outline.block_lines.clear();
        }
        Some(explanation.mistake)
    }

    /// Keeps the outline of a broken statement, and returns its end. The text before `checked` has had its errors.
    fn broken(&mut self, outline: Outline, mut checked: usize) -> usize {
        for line in &outline.block_lines {
            if self.report.is_closed() || self.has_unknown_code(line.clone()) {
                continue;
            }

            match self.parse(Rule::block_line, line.clone(), self.obstacle(line.clone())) {
                Ok(tree) => self.readings.push(Reading::BlockLine(tree)),
                Err(fault) if line.start >= checked && fault.at > checked && !self.is_at_stand_in(fault.at) => {
                    checked = fault.at;
                    self.add(fault.mistake);
                }
                Err(_) => {}
            }
        }

        let end = outline.range.end;
        self.readings.push(Reading::Broken(outline));
        end
    }

    fn add(&mut self, mistake: Diagnostic) {
        self.report.add(mistake);

        self.refusals += 1;
        if self.refusals > MAX_MISTAKES {
            self.report.close_as_full();
        }
    }
}

/// Where the statement at which `lexer` stands ends, if it has no mistake. If it has one, that comes no later.
fn end_if_valid(mut lexer: Lexer) -> usize {
    let mut end = 0;
    let mut last = None;
    let mut length = 0;

    while let Some(lexeme) = lexer.next() {
        end = lexeme.end();
        if lexeme.is_significant() {
            last = Some(lexeme);
            length += 1;
        }
        if lexer.place().is_in_statement() {
            continue;
        }

        let goes_on = match last.map(|last| last.token) {
            Some(Token::Sign(b'}')) => lexer.peek_significant().is_some_and(|next| scanner::is_block_option(&next)),
            // DUMP may have its alias on the next line.
            Some(Token::Word) if length == 1 => Opening::at(lexer) == Opening::None,
            _ => false,
        };
        if !goes_on {
            break;
        }
        lexer = lexer.within_statement();
    }
    end
}
