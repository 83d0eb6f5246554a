//! Rewrites a statement that has the habits of SQL, or of another language, as Pig Latin.
//!
//! ```text
//! b = FILTER a BY x BETWEEN 1 AND 5 AND s LIKE 'A%';   =>   b = FILTER a BY x >= 1 AND x <= 5 AND s MATCHES 'A.*';
//! ```
//!
//! Each rule mends one habit, by its tokens. The result is shown only if the grammar accepts it.

mod aggregates;
mod clauses;
mod conditions;
mod joins;
mod queries;
mod tokens;

use std::ops::Range;

pub(in crate::syntax::pig) use clauses::comment_marker;
use tokens::Tokens;

use crate::syntax::pig::grammar::{self, Rule};
use crate::syntax::pig::lexer::Lexer;
use crate::syntax::pig::recovery::Obstacle;
use crate::syntax::pig::without_parameters;
use crate::syntax::{Diagnostic, Text, sql};

/// Each fix reads the statement again, and nobody would paste a longer one.
const LONGEST_STATEMENT: usize = 4000;
const MOST_FIXES: usize = 100;

/// Those that move whole clauses come last, so that they find their conditions mended.
const RULES: &[fn(&Tokens) -> Option<Habit>] = &[
    clauses::select,
    clauses::comment,
    conditions::null_test,
    conditions::foreign_sign,
    conditions::like,
    conditions::between,
    conditions::late_not,
    conditions::cast,
    clauses::type_without_colon,
    clauses::foreign_type,
    clauses::using_after_as,
    joins::join,
    clauses::other_word_for_by,
    clauses::keys_without_parentheses,
    aggregates::having,
    clauses::second_operator,
    aggregates::distinct_rows,
    aggregates::distinct_argument,
    aggregates::lone_aggregate,
];

/// Something in a statement that another language would accept.
struct Habit {
    /// The bytes of the statement that show it.
    place: Range<usize>,
    /// `None` for a habit that the grammar's own message explains.
    advice: Option<Advice>,
    /// The whole statement without this habit, if that can be worked out.
    mended: Option<String>,
}

struct Advice {
    message: &'static str,
    /// The Pig Latin for it, in general.
    rule: &'static str,
}

/// The error for a statement's habits.
pub(super) struct Explanation {
    pub mistake: Diagnostic,
    /// It shows the statement rewritten, which has no other mistake of syntax.
    pub is_complete: bool,
}

/// Explains the statement in `range` of the script, which the grammar has refused at `refused_at`.
pub(super) fn explain(script: &Text, range: Range<usize>, refused_at: usize) -> Option<Explanation> {
    if range.len() > LONGEST_STATEMENT {
        return None;
    }
    let earlier = &script.as_str()[..range.start];
    let statement = script.as_str()[range.clone()].trim_end();

    let tokens = Tokens::new(statement, earlier);
    let advised = RULES.iter().filter_map(|rule| rule(&tokens)).filter_map(|habit| Some((habit.place, habit.advice?)));
    let (place, advice) = advised.min_by_key(|(place, _)| place.start)?;

    let place = range.start + place.start..range.start + place.end;
    let mistake = Diagnostic::new(script.span(place.clone()), advice.message);

    let Some(rewritten) = rewritten_query(&tokens).or_else(|| rewritten(statement, earlier)) else {
        let is_the_fault = refused_at >= place.start;
        return is_the_fault.then(|| Explanation { mistake: mistake.help(advice.rule), is_complete: false });
    };

    let mut mistake = mistake.note(advice.rule);
    if range.clone().any(|at| script.is_substitute(at)) {
        mistake = mistake.note("below, parameters have their values");
    }
    let lines: Vec<String> = without_parameters(&rewritten).lines().map(|line| format!("  {line}")).collect();
    Some(Explanation { mistake: mistake.help(format!("write:\n{}", lines.join("\n"))), is_complete: true })
}

/// The error for a comment in the manner of a shell or of Java, if one starts here, and the end of its line.
pub(super) fn explain_comment(script: &Text, start: usize) -> Option<(Diagnostic, usize)> {
    let rest = &script.as_str()[start..];
    let marker = comment_marker(rest)?;
    let line = rest.lines().next().unwrap_or_default();

    let mistake = Diagnostic::new(script.span(start..start + marker.len()), clauses::COMMENT.message);
    Some((mistake.help(format!("write:\n  --{}", &line[marker.len()..])), start + line.len()))
}

fn rewritten_query(tokens: &Tokens) -> Option<String> {
    let mut lines: Vec<String> = Vec::new();

    for step in queries::as_steps(tokens)? {
        // A step's rules look at how its input was made, which the line before it tells.
        lines.push(rewritten(&step, lines.last().map_or(tokens.earlier, String::as_str))?);
    }
    Some(lines.join("\n"))
}

fn rewritten(statement: &str, earlier: &str) -> Option<String> {
    let mut statement = statement.to_owned();
    if !Tokens::new(&statement, earlier).is_ended() {
        statement.push(';');
    }

    for _ in 0..MOST_FIXES {
        if statement.len() > 2 * LONGEST_STATEMENT {
            break;
        }
        let tokens = Tokens::new(&statement, earlier);
        if let Some(query) = clauses::query(&tokens) {
            return sql::parse(&Text::unplaced(query)).is_ok().then_some(statement);
        }

        match RULES.iter().find_map(|rule| rule(&tokens)) {
            Some(habit) => statement = habit.mended?,
            None => return is_valid(&statement).then_some(statement),
        }
    }
    None
}

fn is_valid(statement: &str) -> bool {
    Obstacle::among(Lexer::new(statement)).is_none()
        && grammar::parse(Rule::script, statement, 0..statement.len()).is_ok()
}
