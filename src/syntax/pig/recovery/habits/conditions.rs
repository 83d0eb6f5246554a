//! Habits within an expression.

use std::ops::Range;

use super::{Advice, Habit, Tokens};
use crate::syntax::pig::{pattern_for_like, unescape};

/// SQL's types, by Pig's type that holds their values.
const TYPES: [(&str, &[&str]); 9] = [
    ("int", &["int", "integer", "smallint", "tinyint"]),
    ("long", &["long", "bigint"]),
    ("float", &["float", "real"]),
    ("double", &["double"]),
    ("bigdecimal", &["bigdecimal", "decimal", "numeric"]),
    ("chararray", &["chararray", "string", "varchar", "char", "text"]),
    ("boolean", &["boolean", "bool"]),
    ("datetime", &["datetime", "timestamp", "date"]),
    ("bytearray", &["bytearray", "binary"]),
];

/// Pig's type for one that is written as in either language: `int`, `VARCHAR(20)` or `DOUBLE PRECISION`.
pub fn pig_type(tokens: &Tokens, written: Range<usize>) -> Option<&'static str> {
    let rest = written.start + 1;
    let has_size = tokens.inside(rest).is_some_and(|size| size.end + 1 == written.end);
    let is_whole = written.len() == 1 || has_size || written.len() == 2 && tokens.is(rest, &["precision"]);

    let biginteger = ("biginteger", &["biginteger"][..]);
    let (own, _) = TYPES.into_iter().chain([biginteger]).find(|(_, names)| tokens.is(written.start, names))?;
    is_whole.then_some(own)
}

/// `x = NULL` and `x <> NULL`. With their signs mended, they would never be true.
pub fn null_test(tokens: &Tokens) -> Option<Habit> {
    let (test, words) = tokens.all().find_map(|at| {
        let (null, words) = match (tokens.word(at), tokens.word(at + 1)) {
            ("=", _) if is_comparing(tokens, at) => (at + 1, "IS NULL"),
            ("<", ">") => (at + 2, "IS NOT NULL"),
            _ => return None,
        };
        let is_alone = tokens.operand_after(null).is_empty();
        (tokens.is(null, &["NULL"]) && is_alone).then_some((at..null + 1, words))
    })?;

    let advice = Advice { message: "a test for null is written with IS", rule: "it is `x IS NULL` or `x IS NOT NULL`" };
    let value = test.start.checked_sub(1)?;
    let mended = tokens.replacing(value..test.end, &format!("{} {words}", tokens.word(value)));
    tokens.habit(test.start, advice, Some(mended))
}

/// Whether an `=` stands in an expression, and not after an alias.
fn is_comparing(tokens: &Tokens, sign: usize) -> bool {
    tokens.operator_around(sign + 1).start != sign + 1
}

/// `=`, `<>`, `&&`, `||` and double quotes. They are mended for the sake of a statement's other habits.
pub fn foreign_sign(tokens: &Tokens) -> Option<Habit> {
    tokens.all().find_map(|at| {
        let (length, text) = match (tokens.word(at), tokens.word(at + 1)) {
            ("=", _) if is_comparing(tokens, at) => (1, "==".to_owned()),
            ("<", ">") => (2, "!=".to_owned()),
            ("&", "&") => (2, "AND".to_owned()),
            (word, _) if word.starts_with('"') && tokens.is_string(at) => {
                (1, format!("'{}'", word[1..word.len() - 1].replace('\'', "\\'")))
            }
            _ => return None,
        };
        let place = at..at + length;
        Some(Habit { place: tokens.bytes(place.clone()), advice: None, mended: Some(tokens.replacing(place, &text)) })
    })
}

/// An operator that stands after a value, with or without NOT between them.
struct Test {
    at: usize,
    value: Range<usize>,
    is_negated: bool,
}

impl Test {
    fn find(tokens: &Tokens, operators: &[&str]) -> Option<Test> {
        tokens.all().filter(|&at| tokens.is(at, operators)).find_map(|at| {
            let is_negated = tokens.is_after(at, &["NOT"]);
            let end = at - usize::from(is_negated);

            let value = tokens.operand_before(end);
            (tokens.follows_value(end) && !value.is_empty()).then_some(Test { at, value, is_negated })
        })
    }
}

pub fn like(tokens: &Tokens) -> Option<Habit> {
    let Test { at, value, is_negated } = Test::find(tokens, &["LIKE", "ILIKE", "RLIKE", "REGEXP"])?;
    let pattern = tokens.operand_after(at);

    let mended = regular_expression(tokens, at, pattern.clone()).map(|expression| {
        let not = if is_negated { "NOT " } else { "" };
        tokens.replacing(value.start..pattern.end, &format!("{not}{} MATCHES {expression}", tokens.text(value.clone())))
    });
    let advice = Advice {
        message: "Pig Latin has MATCHES in place of LIKE",
        rule: "MATCHES takes a regular expression for the whole text: `.*` for `%`, and `.` for `_`",
    };
    tokens.habit(at, advice, mended)
}

fn regular_expression(tokens: &Tokens, operator: usize, pattern: Range<usize>) -> Option<String> {
    if pattern.len() != 1 || !tokens.is_string(pattern.start) {
        return None;
    }
    let quoted = tokens.text(pattern);
    let inside = &quoted[1..quoted.len() - 1];

    // These two search within the text.
    if tokens.is(operator, &["RLIKE", "REGEXP"]) {
        return Some(format!("'.*(?:{inside}).*'"));
    }

    let like = unescape(&inside.replace("\\%", "\\\\%").replace("\\_", "\\\\_")).ok()?;
    let expression = pattern_for_like(&like);
    Some(if tokens.is(operator, &["ILIKE"]) { format!("'(?iu){}", &expression[1..]) } else { expression })
}

pub fn between(tokens: &Tokens) -> Option<Habit> {
    let Test { at, value, is_negated } = Test::find(tokens, &["BETWEEN"])?;
    let low = tokens.operand_after(at);

    let mended = tokens.is(low.end, &["AND"]).then(|| {
        let high = tokens.operand_after(low.end);
        let whole = value.start..high.end;
        let [value, low, high] = [value, low, high].map(|part| tokens.text(part));

        let test = match (is_negated, tokens.is_after(whole.start, &["NOT"])) {
            (true, _) => format!("({value} < {low} OR {value} > {high})"),
            (false, true) => format!("({value} >= {low} AND {value} <= {high})"),
            (false, false) => format!("{value} >= {low} AND {value} <= {high}"),
        };
        tokens.replacing(whole, &test)
    });
    let advice = Advice { message: "Pig Latin has no BETWEEN", rule: "compare with each end: `x >= 1 AND x <= 5`" };
    tokens.habit(at, advice, mended)
}

/// `x NOT IN (…)` and `x NOT MATCHES '…'`.
pub fn late_not(tokens: &Tokens) -> Option<Habit> {
    let is_late =
        |&at: &usize| tokens.is(at, &["NOT"]) && tokens.is(at + 1, &["IN", "MATCHES"]) && tokens.follows_value(at);
    let at = tokens.all().find(is_late)?;

    let value = tokens.operand_before(at);
    let mended = tokens.replacing(value.start..at + 1, &format!("NOT {}", tokens.text(value)));
    let advice = Advice {
        message: "NOT goes before the whole condition",
        rule: "it is `NOT x IN (…)` or `NOT x MATCHES '…'`",
    };
    tokens.habit(at, advice, Some(mended))
}

pub fn cast(tokens: &Tokens) -> Option<Habit> {
    let (at, inside, keyword) = tokens.all().filter(|&at| tokens.is(at, &["CAST"])).find_map(|at| {
        let inside = tokens.inside(at + 1)?;
        Some((at, inside.clone(), tokens.find(inside, &["AS"])?))
    })?;

    let value = inside.start..keyword;
    let has_operator = tokens.outermost(value.clone()).skip(1).any(|at| {
        let is_in_value = tokens.is(at, &["(", ")", ".", "::", "#"]) || tokens.is_after(at, &[".", "::", "#"]);
        !is_in_value
    });
    let value = tokens.text(value);

    let cast = pig_type(tokens, keyword + 1..inside.end).map(|ty| match ty {
        "datetime" => format!("ToDate((chararray){value})"),
        _ if has_operator => format!("({ty})({value})"),
        _ => format!("({ty}){value}"),
    });
    let advice =
        Advice { message: "Pig Latin has no CAST", rule: "the type goes before the value, in parentheses: `(int)x`" };
    tokens.habit(at, advice, cast.map(|cast| tokens.replacing(at..inside.end + 1, &cast)))
}
