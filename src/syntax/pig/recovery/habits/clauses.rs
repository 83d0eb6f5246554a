//! Habits in the order and the punctuation of a statement's parts.

use std::ops::Range;

use super::conditions::pig_type;
use super::tokens::OPTIONS;
use super::{Advice, Habit, Tokens};
use crate::syntax::pig::keywords::OPERATORS;

pub const COMMENT: Advice = Advice {
    message: "a comment starts with `--` in Pig Latin",
    rule: "a comment is `-- to the line's end`, or `/* … */`",
};

/// The first token after the statement's alias, if it has one.
fn start_of_value(tokens: &Tokens) -> usize {
    tokens
        .operator_around(tokens.all().find(|&at| at < 2 && tokens.is(at, &["=", "=>"])).map_or(0, |sign| sign + 1))
        .start
}

pub fn select(tokens: &Tokens) -> Option<Habit> {
    let at = start_of_value(tokens);
    if !tokens.is(at, &["SELECT"]) || tokens.is(at + 1, &["=", ";"]) {
        return None;
    }

    let advice = Advice {
        message: "Pig Latin is not SQL",
        rule: "choose rows with `b = FILTER a BY …;` and fields with `c = FOREACH b GENERATE …;`, or put `sql` before a query",
    };
    tokens.habit(at, advice, Some(tokens.replacing(at..at, "sql ")))
}

/// The HiveQL of a statement that is a query.
pub fn query<'a>(tokens: &Tokens<'a>) -> Option<&'a str> {
    let at = start_of_value(tokens);
    (tokens.is(at, &["sql"]) && tokens.is(at + 1, &["SELECT"])).then(|| tokens.rest(at + 1).trim_end_matches(';'))
}

/// The signs with which another language's comment starts, if the text does.
pub fn comment_marker(text: &str) -> Option<&'static str> {
    ["#", "//"].into_iter().find(|marker| text.starts_with(marker))
}

/// A comment within a statement. After a value, `#` may also start the look-up of a key.
pub fn comment(tokens: &Tokens) -> Option<Habit> {
    let (at, marker) = tokens.all().find_map(|at| {
        let marker = comment_marker(tokens.rest(at))?;
        let has_key = tokens.is_string(at + 1) || tokens.is(at + 1, &["null"]);
        let is_comment = marker == "//" || tokens.rest(at)[1..].starts_with([' ', '#']) && !has_key;
        is_comment.then_some((at, marker))
    })?;

    let start = tokens.bytes(at..at).start;
    tokens.habit(at, COMMENT, Some(tokens.replacing_bytes(start..start + marker.len(), "--")))
}

/// `AS (id int)`, or `AS (int id)`.
pub fn type_without_colon(tokens: &Tokens) -> Option<Habit> {
    let (field, name, ty) = declared_fields(tokens).into_iter().find_map(|field| {
        let (first, second) = (field.start, field.start + 1);
        let name_first = pig_type(tokens, second..field.end).filter(|_| tokens.is_name(first));
        let type_first = pig_type(tokens, first..second).filter(|_| field.len() == 2 && tokens.is_name(second));

        let (name, ty) = name_first.map(|ty| (first, ty)).or(type_first.map(|ty| (second, ty)))?;
        Some((field, name, ty))
    })?;

    let advice = Advice { message: "a colon goes between a field's name and its type", rule: "a field is `name:type`" };
    tokens.habit(field.start + 1, advice, Some(tokens.replacing(field, &format!("{}:{ty}", tokens.word(name)))))
}

/// `AS (name:string)`.
pub fn foreign_type(tokens: &Tokens) -> Option<Habit> {
    let (written, ty) = declared_fields(tokens).into_iter().find_map(|field| {
        let written = field.start + 2..field.end;
        let ty = pig_type(tokens, written.clone()).filter(|_| tokens.is_after(written.start, &[":"]))?;
        (!tokens.is(written.start, &[ty])).then_some((written, ty))
    })?;

    let advice = Advice {
        message: "Pig Latin has another name for this type",
        rule: "the usual types are int, long, float, double, chararray, bytearray, boolean, datetime",
    };
    tokens.habit(written.start, advice, Some(tokens.replacing(written, ty)))
}

fn declared_fields(tokens: &Tokens) -> Vec<Range<usize>> {
    tokens.all().filter(|&at| tokens.is(at, &["AS"])).flat_map(|at| fields_within(tokens, at + 1)).collect()
}

/// The fields of the schema that starts at a token, at every depth.
fn fields_within(tokens: &Tokens, start: usize) -> Vec<Range<usize>> {
    let Some(inside) = tokens.inside(start) else {
        return Vec::from_iter([tokens.until(tokens.clause_from(start), &[",", "USING"])]);
    };
    let lists = (start..inside.end).filter_map(|open| tokens.inside(open));
    lists.flat_map(|list| tokens.split(list, &[","])).collect()
}

pub fn using_after_as(tokens: &Tokens) -> Option<Habit> {
    let (schema, using) = tokens.all().filter(|&at| tokens.is(at, &["LOAD"])).find_map(|load| {
        let clause = tokens.until(tokens.clause_from(load), &["PARALLEL"]);
        let schema = tokens.find(clause.clone(), &["AS"])?;
        let using = tokens.find(schema..clause.end, &["USING"])?;
        Some((schema..using, using..clause.end))
    })?;

    let swapped = format!("{} {}", tokens.text(using.clone()), tokens.text(schema.clone()));
    let advice = Advice { message: "USING goes before AS", rule: "it is `LOAD 'path' USING loader AS (fields)`" };
    tokens.habit(using.start, advice, Some(tokens.replacing(schema.start..using.end, &swapped)))
}

/// `FILTER r WHERE …`, `FILTER g HAVING …` or `GROUP r ON …`.
pub fn other_word_for_by(tokens: &Tokens) -> Option<Habit> {
    let at = tokens.all().find(|&at| {
        let operator = tokens.operator_around(at).start;
        tokens.is(at, &["WHERE", "HAVING", "ON"])
            && tokens.is(operator, &["FILTER", "GROUP", "ORDER"])
            && tokens.follows_value(at)
            && at > operator + 1
            && tokens.find(operator..at, &["BY", "ALL"]).is_none()
    })?;

    let advice = Advice { message: "Pig Latin has BY here", rule: "it is `FILTER r BY condition` or `GROUP r BY key`" };
    tokens.habit(at, advice, Some(tokens.replacing(at..at + 1, "BY")))
}

/// `GROUP r BY a, b`, and the same in a COGROUP or a JOIN.
pub fn keys_without_parentheses(tokens: &Tokens) -> Option<Habit> {
    const AFTER_KEYS: &[&str] = &["INNER", "OUTER", "LEFT", "RIGHT", "FULL", "HAVING", "ORDER", "LIMIT"];

    let (keys, comma) = tokens.all().filter(|&at| tokens.is(at, &["BY"])).find_map(|by| {
        let operator = tokens.operator_around(by);
        let is_of_later_clause = tokens.is_after(by, &["ORDER", "PARTITION"]);
        if !tokens.is(operator.start, &["GROUP", "COGROUP", "JOIN"]) || is_of_later_clause {
            return None;
        }

        let rest = tokens.until(tokens.until(by + 1..operator.end, OPTIONS), AFTER_KEYS);
        let parts = tokens.split(rest, &[","]);
        let is_key =
            |part: &&Range<usize>| part.start < part.end && tokens.find((*part).clone(), &["BY", "ALL"]).is_none();

        let keys: Vec<&Range<usize>> = parts.iter().take_while(is_key).collect();
        // `JOIN a BY x, b` lacks a key, and has none too many.
        let has_one_input = tokens.outermost(operator.clone()).filter(|&at| tokens.is(at, &["BY"])).count() == 1;
        let lacks_input = tokens.is(operator.start, &["JOIN"]) && has_one_input;
        let [first, .., last] = keys[..] else { return None };
        (!lacks_input).then_some((first.start..last.end, first.end))
    })?;

    let advice =
        Advice { message: "several keys go in parentheses", rule: "a comma outside them starts another input" };
    tokens.habit(comma, advice, Some(tokens.replacing(keys.clone(), &format!("({})", tokens.text(keys)))))
}

/// `… WHERE condition`, `… ORDER BY keys` or `… LIMIT n`, after an operator that is whole without it.
pub fn second_operator(tokens: &Tokens) -> Option<Habit> {
    let is_clause = |at: usize| {
        let has_keyword = tokens.is(at, &["WHERE", "LIMIT"]) || tokens.is(at, &["ORDER"]) && tokens.is(at + 1, &["BY"]);
        let operator = tokens.operator_around(at).start;
        let follows_operator = tokens.follows_value(at) || tokens.is_after(at, &["*", "ASC", "DESC", "ALL"]);

        has_keyword && follows_operator && at > operator + 1 && tokens.is(operator, OPERATORS)
    };
    // The last clause is the outermost operator.
    let at = tokens.all().rfind(|&at| is_clause(at))?;

    let operator = tokens.operator_around(at);
    let first = operator.start..at;
    let rest = tokens.text(at + 1..operator.end);

    let nested = match tokens.word(at).to_uppercase().as_str() {
        "WHERE" => filtered_before(tokens, first.clone(), rest)
            .unwrap_or_else(|| format!("FILTER ({}) BY {rest}", tokens.text(first))),
        keyword => format!("{keyword} ({}) {rest}", tokens.text(first)),
    };
    let advice = Advice {
        message: "a statement has one operator",
        rule: "name this result, and give it to a second statement: FILTER, ORDER or LIMIT",
    };
    tokens.habit(at, advice, Some(tokens.replacing(operator, &nested)))
}

/// If the operator is a FOREACH, it with its input filtered first.
pub fn filtered_before(tokens: &Tokens, operator: Range<usize>, condition: &str) -> Option<String> {
    let keyword = operator.start;
    let input = tokens.until(keyword + 1..operator.end, &["GENERATE"]);
    if !tokens.is(keyword, &["FOREACH"]) || input.end == operator.end {
        return None;
    }

    let items = tokens.text(input.end..operator.end);
    Some(format!("{} (FILTER {} BY {condition}) {items}", tokens.word(keyword), tokens.text(input)))
}
