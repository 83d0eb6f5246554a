//! HAVING, DISTINCT, and an aggregate with no GROUP.

use std::ops::Range;

use super::clauses::filtered_before;
use super::{Advice, Habit, Tokens};
use crate::syntax::pig::lexer::{Lexeme, Lexer};
use crate::syntax::pig::spelling::{AGGREGATE_RULE, AGGREGATES};

/// What is known of the rows that a GROUP gives.
pub struct Grouping {
    /// The bag's name, or its position.
    bag: String,
    /// Each key that is a field's name, and how it is read after the GROUP.
    keys: Vec<(String, String)>,
}

impl Grouping {
    pub fn by_names(bag: &str, keys: &[&str]) -> Grouping {
        let read = |key: &str| if keys.len() == 1 { "group".to_owned() } else { format!("group.{key}") };
        Grouping { bag: bag.to_owned(), keys: keys.iter().map(|&key| (key.to_owned(), read(key))).collect() }
    }

    /// `None` if the tokens are no GROUP.
    fn of_operator(tokens: &Tokens, operator: Range<usize>) -> Option<Grouping> {
        if !tokens.is(operator.start, &["GROUP", "COGROUP"]) {
            return None;
        }

        let input = operator.start + 1;
        let bag = if tokens.is_name(input) { tokens.word(input) } else { "$1" };
        let Some(by) = tokens.find(operator.clone(), &["BY"]) else { return Some(Grouping::by_names(bag, &[])) };

        let list = tokens.inside(by + 1).unwrap_or(by + 1..operator.end);
        let keys: Vec<&str> = tokens.split(list, &[","]).into_iter().map(|key| tokens.text(key)).collect();
        Some(Grouping::by_names(bag, &keys))
    }

    /// For the input of a FOREACH. `None` if it seems not to be grouped.
    fn of_input(tokens: &Tokens, foreach: Range<usize>) -> Option<Grouping> {
        let mut input = foreach.start + 1;
        while tokens.is(input, &["("]) && tokens.is(input + 1, &["FILTER"]) {
            input += 2;
        }
        if let Some(inline) = tokens.inside(input) {
            return Grouping::of_operator(tokens, inline);
        }

        let alias = tokens.word(input);
        let definition = definition_of(alias, tokens.earlier).map(|text| Tokens::new(text, ""));
        if let Some(definition) = &definition
            && !definition.is(0, &["FILTER", "ORDER", "LIMIT"])
        {
            return Grouping::of_operator(definition, definition.clause_from(0));
        }

        // At the prompt, the statement itself is all that there is to go by.
        let shows_grouping = |at: usize| {
            tokens.is(at, &["group"]) || tokens.is(at + 1, &["."]) && tokens.is_name(at) && tokens.word(at) != alias
        };
        foreach.into_iter().any(shows_grouping).then(|| Grouping::by_names("$1", &[]))
    }

    /// An aggregate's argument as a bag: `r.kg` for `kg`.
    fn bag_for(&self, tokens: &Tokens, argument: Range<usize>) -> String {
        let text = tokens.text(argument.clone());
        let is_field =
            tokens.is_name(argument.start) && tokens.find(argument, &[".", "("]).is_none() && text != self.bag;
        if is_field && (self.bag != "$1" || !is_relation(text, tokens.earlier)) {
            return format!("{}.{text}", self.bag);
        }
        text.to_owned()
    }

    /// An expression of SQL's over a group, as one over the row that GROUP gives.
    pub fn translated(&self, tokens: &Tokens, range: Range<usize>) -> String {
        let mut text = String::new();
        let mut at = range.start;

        while at < range.end {
            let (part, end) = self.translated_at(tokens, at);
            text.push_str(&part);
            if end < range.end && tokens.bytes(at..end).end < tokens.bytes(end..end).start {
                text.push(' ');
            }
            at = end;
        }
        text
    }

    /// Also returns the next token.
    fn translated_at(&self, tokens: &Tokens, at: usize) -> (String, usize) {
        let word = tokens.word(at);

        if let Some(argument) = tokens.inside(at + 1).filter(|_| tokens.is(at, AGGREGATES)) {
            let call = match tokens.text(argument.clone()) {
                "*" | "1" if tokens.is(at, &["COUNT"]) => format!("COUNT_STAR({})", self.bag),
                text if tokens.is(argument.start, &["DISTINCT"]) => format!("{}({text})", word.to_uppercase()),
                _ => format!("{}({})", word.to_uppercase(), self.bag_for(tokens, argument.clone())),
            };
            return (call, argument.end + 1);
        }

        let key = self.keys.iter().find(|(name, _)| name == word && !tokens.is_after(at, &[".", "::", "AS"]));
        (key.map_or(word, |(_, read)| read).to_owned(), at + 1)
    }
}

/// The script from the operator on that an alias was last given.
fn definition_of<'a>(alias: &str, script: &'a str) -> Option<&'a str> {
    /// A search for each mistake must not make a long script's reading quadratic.
    const SEARCHED_BYTES: usize = 64 << 10;
    let script = &script[script.ceil_char_boundary(script.len().saturating_sub(SEARCHED_BYTES))..];

    let lexemes: Vec<Lexeme> = Lexer::new(script).filter(Lexeme::is_significant).collect();
    let [_, _, operator] = lexemes.array_windows().rfind(|[name, sign, _]| name.text == alias && sign.is("="))?;
    Some(&script[operator.start..])
}

pub fn is_relation(name: &str, script: &str) -> bool {
    definition_of(name, script).is_some()
}

/// Whether no aggregate is given a calculation, as in `SUM(kg * price)`, for which Pig Latin needs a step of its own.
pub fn has_only_plain_aggregates(tokens: &Tokens, range: Range<usize>) -> bool {
    let is_plain = |argument: Range<usize>| {
        let is_in_name = |at: usize| tokens.is_name(at) || tokens.word(at).starts_with('$');
        matches!(tokens.text(argument.clone()), "*" | "1")
            || argument.into_iter().all(|at| is_in_name(at) || tokens.is(at, &["DISTINCT", ".", "::"]))
    };
    range.filter(|&at| tokens.is(at, AGGREGATES)).filter_map(|at| tokens.inside(at + 1)).all(is_plain)
}

pub fn having(tokens: &Tokens) -> Option<Habit> {
    let follows_operator = |at: usize| tokens.follows_value(at) || tokens.is_after(at, &["ALL"]);
    let at = tokens.all().find(|&at| tokens.is(at, &["HAVING"]) && follows_operator(at))?;

    let operator = tokens.operator_around(at);
    let first = operator.start..at;
    let condition = tokens.until(at + 1..operator.end, &["ORDER", "LIMIT"]);

    let filter = filter_for_having(tokens, first.clone(), condition.clone());
    let advice = Advice {
        message: "Pig Latin has no HAVING",
        rule: "FILTER what the GROUP gives: `big = FILTER g BY COUNT(r) > 1;`",
    };
    tokens.habit(at, advice, filter.map(|filter| tokens.replacing(first.start..condition.end, &filter)))
}

fn filter_for_having(tokens: &Tokens, operator: Range<usize>, condition: Range<usize>) -> Option<String> {
    if !has_only_plain_aggregates(tokens, condition.clone()) {
        return None;
    }
    if let Some(grouping) = Grouping::of_operator(tokens, operator.clone()) {
        return Some(format!("FILTER ({}) BY {}", tokens.text(operator), grouping.translated(tokens, condition)));
    }

    let is_result =
        |at: usize| operator.clone().any(|own| tokens.is_after(own, &["AS"]) && tokens.word(own) == tokens.word(at));
    let has_aggregate = condition.clone().any(|at| tokens.is(at, AGGREGATES) && tokens.is(at + 1, &["("]));
    let reads_result = tokens.outermost(condition.clone()).any(|at| tokens.is_name(at) && is_result(at));

    match (has_aggregate, reads_result) {
        (false, true) => Some(format!("FILTER ({}) BY {}", tokens.text(operator), tokens.text(condition))),
        (true, true) => None,
        (_, false) => {
            let grouping = Grouping::of_input(tokens, operator.clone())?;
            filtered_before(tokens, operator, &grouping.translated(tokens, condition))
        }
    }
}

/// `x = SUM(r.kg);` or `x = COUNT(*);`. Any other spelling may be a macro's name.
pub fn lone_aggregate(tokens: &Tokens) -> Option<Habit> {
    let at = 2;
    let argument = tokens.inside(at + 1).filter(|_| tokens.is_after(at, &["="]) && tokens.is(at, AGGREGATES))?;
    if !AGGREGATES.contains(&tokens.word(at)) && tokens.text(argument.clone()) != "*" {
        return None;
    }

    let relation = Some(tokens.word(argument.start)).filter(|name| is_relation(name, tokens.earlier));
    let mended = relation.map(|name| tokens.replacing(at..at, &format!("FOREACH (GROUP {name} ALL) GENERATE ")));
    tokens.habit(at, Advice { message: "an aggregate is no operator", rule: AGGREGATE_RULE }, mended)
}

/// `FOREACH r GENERATE DISTINCT x`. After a GROUP, it is a bag's distinct values that are meant.
pub fn distinct_rows(tokens: &Tokens) -> Option<Habit> {
    const MESSAGE: &str = "DISTINCT is an operator of its own";

    let is_item = |&at: &usize| tokens.is(at, &["DISTINCT"]) && tokens.is_after(at, &["GENERATE"]);
    let at = tokens.all().find(is_item)?;
    let operator = tokens.operator_around(at);

    if !tokens.is(operator.start, &["FOREACH"]) || Grouping::of_input(tokens, operator.clone()).is_some() {
        let rule = "it is a line of a FOREACH block: `FOREACH g { d = DISTINCT r.x; GENERATE d; }`";
        return tokens.habit(at, Advice { message: MESSAGE, rule }, None);
    }

    let foreach = format!("{} {}", tokens.text(operator.start..at), tokens.text(at + 1..operator.end));
    let advice = Advice { message: MESSAGE, rule: "GENERATE the fields first, and take the DISTINCT of that relation" };
    tokens.habit(at, advice, Some(tokens.replacing(operator, &format!("DISTINCT ({foreach})"))))
}

/// `COUNT(DISTINCT r.x)`.
pub fn distinct_argument(tokens: &Tokens) -> Option<Habit> {
    let is_argument =
        |&at: &usize| at > 1 && tokens.is(at, &["DISTINCT"]) && tokens.is(at - 1, &["("]) && tokens.is_name(at - 2);
    let at = tokens.all().find(is_argument)?;

    let advice = Advice {
        message: "DISTINCT cannot go in a function's argument",
        rule: "it is a line of a FOREACH block: `FOREACH g { d = DISTINCT r.x; GENERATE COUNT(d); }`",
    };
    tokens.habit(at, advice, with_nested_distinct(tokens, at))
}

fn with_nested_distinct(tokens: &Tokens, distinct: usize) -> Option<String> {
    let argument = tokens.inside(distinct - 1)?;
    let values = tokens.inside(distinct + 1).filter(|inside| inside.end + 1 == argument.end);
    let values = values.unwrap_or(distinct + 1..argument.end);

    let is_around = |at: usize| tokens.clause_from(at).contains(&distinct);
    let generate = (0..distinct).rfind(|&at| tokens.is(at, &["GENERATE"]) && is_around(at))?;
    let start = (0..generate).rfind(|&at| tokens.is(at, &["FOREACH"]) && is_around(at))?;
    let foreach = tokens.clause_from(start);
    let has_block = tokens.depth(generate) > tokens.depth(start);

    let Some(grouping) = Grouping::of_input(tokens, foreach.clone()) else {
        let input = tokens.is_name(start + 1).then(|| tokens.word(start + 1))?;
        return Some(tokens.replacing(start + 1..start + 2, &format!("(GROUP {input} ALL)")));
    };

    let field = (values.clone()).rfind(|&at| tokens.is_name(at)).map_or("rows", |at| tokens.word(at));
    let mut alias = format!("distinct_{field}");
    while tokens.all().any(|at| tokens.word(at) == alias) {
        alias.push('_');
    }

    let bag = match tokens.find(values.clone(), &[","]) {
        Some(_) => format!("{}.({})", grouping.bag, tokens.text(values).replace(&format!("{}.", grouping.bag), "")),
        None if has_block && is_assigned(tokens, tokens.text(values.clone())) => tokens.text(values).to_owned(),
        None => grouping.bag_for(tokens, values),
    };

    let line = tokens.clause_from(generate);
    let function = tokens.word(distinct - 2);
    let function = if tokens.is(distinct - 2, AGGREGATES) { function.to_uppercase() } else { function.to_owned() };
    let bytes = tokens.bytes(line.clone());
    let call = tokens.bytes(distinct - 2..argument.end + 1);

    let before = &tokens.rest(generate)[..call.start - bytes.start];
    let after = &tokens.rest(generate)[call.end - bytes.start..bytes.len()];
    let lines = format!("{alias} = DISTINCT {bag}; {before}{function}({alias}){after}");
    Some(tokens.replacing(line, &if has_block { lines } else { format!("{{ {lines}; }}") }))
}

fn is_assigned(tokens: &Tokens, name: &str) -> bool {
    tokens.all().skip(1).any(|at| tokens.word(at) == name && tokens.is(at + 1, &["="]))
}
