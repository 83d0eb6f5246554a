//! Cuts Pig Latin into pieces, with no parameter filled in, no macro expanded and no file imported.

use std::ops::Range;

use super::grammar::{self, Pair, Rule};
use super::lexer::{DIRECTIVE_LENGTH, Definition, Lexeme, Lexer, Token};
use super::parameters::{Expanded, without_parameters};
use super::parser;
use super::recovery::Obstacle;
use super::report::Report;
use crate::syntax::pieces::{Piece, Role, WordClass, with_gaps_filled};
use crate::syntax::placeholders::{MaskedText, Placeholder, Unreadable};
use crate::syntax::{Diagnostic, Text, sql};

/// Fails with the script's first syntax error.
pub fn pieces(script: &Text) -> Result<Vec<Piece>, Diagnostic> {
    let text = script.as_str();
    let lexer = Lexer::new(text);
    refuse_obstacle(lexer, script)?;

    let code = without_directives(lexer, script)?;
    let mut masked = mask_parameters(lexer, code.clone());
    let mut pieces = Vec::new();
    let mut end = 0;

    while let Some(first) = lexer.restarted_at(end).find(is_code) {
        match masked.read(first.start, |masked| read_statement(masked, first.start)) {
            Ok(statement) => pieces.extend(statement),
            Err(Unreadable::Mistake) => return Err(first_mistake(&code, first.start, script)),
            Err(Unreadable::NeedsValues) => {
                let range = first.start..end_of_statement(lexer.restarted_at(first.start));
                pieces.push(Piece::whole_statement(range, Role::Unread));
            }
        }
        end = pieces.last().expect("a statement has a piece").range.end;
    }

    Ok(with_gaps_filled(pieces, text.len(), |gap| read_gap(text, gap)))
}

fn is_code(lexeme: &Lexeme) -> bool {
    lexeme.is_significant() && lexeme.token != Token::Directive
}

fn refuse_obstacle(lexer: Lexer, script: &Text) -> Result<(), Diagnostic> {
    let Some(obstacle) = Obstacle::among(lexer) else { return Ok(()) };

    let place = obstacle.lexeme.start..obstacle.lexeme.start;
    let unclosed_body = || Diagnostic::new(script.span(place), "the macro's body has no closing `}`");
    Err(obstacle.explain(script).unwrap_or_else(unclosed_body))
}

/// The script with spaces in place of each `%declare` and `%default`.
fn without_directives(mut lexer: Lexer, script: &Text) -> Result<String, Diagnostic> {
    let mut code = String::with_capacity(script.as_str().len());

    while let Some(lexeme) = lexer.next() {
        if lexeme.token != Token::Directive || lexer.place().is_in_macro_body() {
            code.push_str(lexeme.text);
            continue;
        }

        let (keyword, definition) = lexeme.text.split_at(DIRECTIVE_LENGTH);
        if Definition::in_directive(definition).is_none() {
            return Err(Diagnostic::new(script.span(lexeme.range()), format!("expected {keyword} NAME value")));
        }
        code.push_str(&" ".repeat(lexeme.text.len()));
    }
    Ok(code)
}

/// A parameter is masked with the whole word that it is a part of, as in `day_$N`, `1e$N` or `$$N`.
fn mask_parameters(lexer: Lexer, code: String) -> MaskedText {
    let lexemes: Vec<Lexeme> = lexer.filter(is_code).collect();
    let are_one_word = |a: &Lexeme, b: &Lexeme| a.token == Token::Word && b.token == Token::Word && a.end() == b.start;
    let is_parameter = |part: &Lexeme| part.token == Token::Word && without_parameters(part.text) != part.text;

    let mut masked = MaskedText::new(code);
    let mut is_after_parallel = false;

    for word in lexemes.chunk_by(are_one_word) {
        if word.iter().any(is_parameter) {
            // A name would not be refused after a block, which may end its statement without the PARALLEL.
            let first_try = if is_after_parallel { Placeholder::Number } else { Placeholder::Name };
            masked.add_parameter(word[0].start..word[word.len() - 1].end(), first_try);
        }
        is_after_parallel = word[0].is("parallel");
    }
    masked
}

/// `code` is the script without its directives, and has a mistake in the statement at `start`.
fn first_mistake(code: &str, start: usize, script: &Text) -> Diagnostic {
    let rest = Text::at(&code[start..], script.span(start..code.len()), false);
    let mut report = Report::default();
    parser::parse(&Expanded::from(rest), &mut [], &mut report);

    let first = report.into_mistakes().into_iter().next();
    first.unwrap_or_else(|| Diagnostic::new(script.span(start..code.len()), "this is not a statement of Pig Latin"))
}

/// The end of the statement at which `lexer` stands, as far as its tokens tell.
fn end_of_statement(mut lexer: Lexer) -> usize {
    let mut end = 0;

    while let Some(lexeme) = lexer.next() {
        if lexeme.is_significant() {
            end = lexeme.end();
        }
        if !lexer.place().is_in_statement() {
            break;
        }
    }
    end
}

fn read_gap(text: &str, gap: Range<usize>) -> Vec<Piece> {
    let piece = |lexeme: Lexeme| {
        let role = match lexeme.token {
            Token::Blank => return None,
            Token::Comment => Role::Comment,
            Token::Directive => Role::Directive,
            _ => Role::Unread,
        };
        Some(Piece::new(gap.start + lexeme.start..gap.start + lexeme.end(), role))
    };
    Lexer::new(&text[gap.clone()]).filter_map(piece).collect()
}

/// The pieces of the statement at `start`, or the place where the grammar stops.
fn read_statement(text: &str, start: usize) -> Result<Vec<Piece>, usize> {
    let tree = grammar::parse(Rule::first_statement, text, start..text.len()).map_err(|refusal| refusal.at)?;

    let mut walk = Walk { offset: tree.offset, pieces: Vec::new() };
    walk.add(tree.root, Rule::script);

    // The grammar takes the semicolon after a command or a block for a statement of its own.
    walk.pieces[0].starts_statement = walk.pieces[0].role != Role::Semicolon;
    Ok(walk.pieces)
}

/// Gathers the leaves of a parse tree.
struct Walk {
    offset: usize,
    pieces: Vec<Piece>,
}

impl Walk {
    fn add(&mut self, node: Pair, parent: Rule) {
        let rule = node.as_rule();
        let start = self.offset + node.as_span().start();
        let range = start..start + node.as_str().len();

        match rule {
            Rule::command | Rule::macro_definition => self.pieces.push(Piece::new(range, Role::Raw)),
            // The white space and comments after its last word are no part of it.
            Rule::sql => {
                let length = sql::significant_tokens(node.as_str()).last().map_or(range.len(), |last| last.end);
                self.pieces.push(Piece::new(start..start + length, Role::Raw));
            }
            _ if node.clone().into_inner().next().is_some() => self.add_children(node),
            _ => {
                let class = word_class(rule, node.as_str());
                self.pieces.push(Piece { class, ..Piece::new(range, self.role(rule, parent)) });
            }
        }
    }

    fn add_children(&mut self, node: Pair) {
        let parent = node.as_rule();
        let mut is_in_block = false;

        for child in node.into_inner() {
            let rule = child.as_rule();
            let first = self.pieces.len();
            self.add(child, parent);

            is_in_block |= parent == Rule::foreach && rule == Rule::open_brace;
            if is_in_block && matches!(rule, Rule::nested | Rule::generate) {
                self.pieces[first].starts_statement = true;
            }
        }
    }

    fn role(&self, rule: Rule, parent: Rule) -> Role {
        match (rule, parent) {
            (Rule::open_brace, Rule::foreach) => Role::BlockOpen,
            (Rule::close_brace, Rule::foreach) => Role::BlockClose,
            (Rule::close_paren, Rule::cast) => Role::CastClose,
            (Rule::open_paren | Rule::open_brace | Rule::open_bracket, _) if self.is_call(parent) => Role::CallOpen,
            (Rule::open_paren | Rule::open_brace | Rule::open_bracket, _) => Role::Open,
            (Rule::close_paren | Rule::close_brace | Rule::close_bracket, _) => Role::Close,
            (Rule::comma, _) => Role::Comma,
            (Rule::semicolon, _) => Role::Semicolon,
            (Rule::colon, Rule::branches) => Role::Word,
            (Rule::colon | Rule::dot | Rule::hash, _) => Role::Joiner,
            (Rule::minus, Rule::negation) => Role::Prefix,
            (Rule::GENERATE, _) => Role::Generate,
            (Rule::CASE, _) => Role::Case,
            (Rule::END, _) => Role::End,
            _ => Role::Word,
        }
    }

    /// Whether the bracket that comes next, as a child of `parent`, belongs to the word before it.
    fn is_call(&self, parent: Rule) -> bool {
        match parent {
            Rule::call | Rule::function | Rule::macro_call | Rule::item | Rule::dimensions | Rule::stream_option => {
                true
            }
            Rule::tuple_type | Rule::bag_type | Rule::map_type => {
                self.pieces.last().is_some_and(|word| word.class == WordClass::Type)
            }
            _ => false,
        }
    }
}

fn word_class(rule: Rule, text: &str) -> WordClass {
    match rule {
        Rule::scalar_type | Rule::TUPLE | Rule::BAG | Rule::MAP | Rule::TRUE | Rule::FALSE => WordClass::Type,
        // Each keyword has a rule whose name is in capitals.
        _ if text.starts_with(char::is_alphabetic) && format!("{rule:?}").starts_with(char::is_uppercase) => {
            WordClass::Keyword
        }
        _ => WordClass::Other,
    }
}
