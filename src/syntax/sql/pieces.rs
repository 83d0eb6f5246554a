//! Cuts HiveQL into pieces, with no variable filled in.

use std::ops::Range;

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

use super::parser::{self, Grammar, Rule};
use super::tokens::{Token, TokenKind, significant_tokens, tokens};
use crate::syntax::pieces::{Piece, Role, WordClass, with_gaps_filled};
use crate::syntax::placeholders::{MaskedText, Placeholder, Unreadable};
use crate::syntax::{Diagnostic, Text};

/// The rules whose first word starts a clause.
const CLAUSES: &[Rule] = &[
    Rule::with,
    Rule::insert,
    Rule::values,
    Rule::from,
    Rule::join,
    Rule::lateral_view,
    Rule::where_clause,
    Rule::group_by,
    Rule::having,
    Rule::named_windows,
    Rule::qualify,
    Rule::set_operation,
    Rule::order_by,
    Rule::distribute_by,
    Rule::sort_by,
    Rule::limit,
    Rule::partitioned_by,
    Rule::clustered_by,
    Rule::row_format,
    Rule::stored_as,
    Rule::location,
    Rule::comment,
];

/// Fails with the script's first syntax error.
pub fn pieces(script: &Text) -> Result<Vec<Piece>, Diagnostic> {
    let text = script.as_str();
    if let Some(unclosed) = tokens(text).find(|token| token.kind == TokenKind::Unclosed) {
        let what = if text[unclosed.range.clone()].starts_with("/*") { "comment" } else { "quote" };
        return Err(Diagnostic::new(script.span(unclosed.range), format!("this {what} is never closed")));
    }

    let mut masked = mask_variables(text);
    let mut pieces = Vec::new();

    let words: Vec<Range<usize>> = significant_tokens(text).collect();
    for words in words.split(|word| &text[word.clone()] == ";") {
        let (Some(first), Some(last)) = (words.first(), words.last()) else { continue };
        let range = first.start..last.end;

        let mut statement = Text::default();
        statement.push_copy(script, range.clone());
        let as_mistake = |error| Diagnostic::from_error(error, script.span(range.clone()));
        parser::check_limits(&statement).map_err(as_mistake)?;

        match masked.read(range.start, |masked| read_statement(masked, range.clone())) {
            Ok(statement) => pieces.extend(statement),
            Err(Unreadable::Mistake) if let Err(error) = parser::parse(&statement) => return Err(as_mistake(error)),
            Err(_) => pieces.push(Piece::whole_statement(range, Role::Unread)),
        }
    }

    Ok(with_gaps_filled(pieces, text.len(), |gap| read_gap(text, gap)))
}

/// Those in quotes are no hindrance to the grammar.
fn mask_variables(text: &str) -> MaskedText {
    let mut masked = MaskedText::new(text.to_owned());

    for sign in tokens(text).filter(|token| token.kind == TokenKind::Sign) {
        let start = sign.range.start;
        if let Some(name) = super::variable_at(&text[start..]) {
            masked.add_parameter(start..start + name.len() + "${}".len(), Placeholder::Name);
        }
    }
    masked
}

/// Beside comments, the grammar passes over the semicolon, and gives no node for the brackets of `a[0]`.
fn read_gap(text: &str, gap: Range<usize>) -> Vec<Piece> {
    let piece = |token: Token| {
        let start = gap.start + token.range.start;
        let written = text[start..start + token.range.len()].trim_end_matches('\r');

        let role = match (token.kind, written) {
            (TokenKind::Space, _) => return None,
            (TokenKind::Comment, _) => Role::Comment,
            (_, ";") => Role::Semicolon,
            (_, "[") => Role::CallOpen,
            (_, "]") => Role::Close,
            _ => Role::Unread,
        };
        Some(Piece::new(start..start + written.len(), role))
    };
    tokens(&text[gap.clone()]).filter_map(piece).collect()
}

/// The pieces of the statement in `range`, or the place where the grammar stops.
fn read_statement(text: &str, range: Range<usize>) -> Result<Vec<Piece>, usize> {
    let roots = Grammar::parse(Rule::statement, &text[range.clone()]).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        range.start + at
    })?;

    let mut pieces = Vec::new();
    for root in roots {
        add_children(root, range.start, &mut pieces);
    }

    pieces[0].starts_statement = true;
    Ok(pieces)
}

fn add_children(node: Pair<Rule>, offset: usize, pieces: &mut Vec<Piece>) {
    let parent = node.as_rule();

    for (number, child) in node.into_inner().enumerate() {
        let rule = child.as_rule();
        let range = offset + child.as_span().start()..offset + child.as_span().end();

        match rule {
            Rule::EOI => {}
            Rule::set | Rule::add_file => pieces.push(Piece::new(range, Role::Raw)),
            _ if child.clone().into_inner().next().is_some() => add_children(child, offset, pieces),
            _ => {
                // Each keyword has a rule whose name is in capitals.
                let is_keyword = format!("{rule:?}").starts_with(char::is_uppercase);
                let class = if is_keyword { WordClass::Keyword } else { WordClass::Other };

                let starts_clause = is_keyword && number == 0 && CLAUSES.contains(&parent);
                let role = if starts_clause { Role::Clause } else { role(rule, parent) };
                pieces.push(Piece { class, ..Piece::new(range, role) });
            }
        }
    }
}

fn role(rule: Rule, parent: Rule) -> Role {
    match (rule, parent) {
        (Rule::open, Rule::call | Rule::cast | Rule::extract | Rule::transform | Rule::sample) => Role::CallOpen,
        (Rule::open, _) => Role::Open,
        (Rule::close, _) => Role::Close,
        (Rule::comma, _) => Role::Comma,
        (Rule::dot, _) => Role::Joiner,
        (Rule::sign, _) => Role::Prefix,
        (Rule::CASE, _) => Role::Case,
        (Rule::END, _) => Role::End,
        (Rule::SELECT, _) | (Rule::AS | Rule::TBLPROPERTIES, Rule::create_table) => Role::Clause,
        _ => Role::Word,
    }
}
