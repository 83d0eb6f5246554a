//! JOIN in SQL's order of words, or with ON.
//!
//! ```text
//! a LEFT JOIN b ON a.x = b.y     JOIN a, b ON x = y     LEFT JOIN a BY x, b BY y     JOIN a BY x, b BY y LEFT
//! ```

use std::ops::Range;

use super::{Advice, Habit, Tokens};
use crate::syntax::pig::keywords::OPERATORS;

const OUTER_KINDS: &[&str] = &["LEFT", "RIGHT", "FULL"];
const KIND_WORDS: &[&str] = &["LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS"];
const COMPARISONS: &[&str] = &["=", "==", "!=", "<", "<=", ">", ">=", "MATCHES"];
/// What may stand between two inputs.
const BETWEEN_INPUTS: &[&str] = &[",", "JOIN", "AND", "WITH", "LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS"];

struct Input<'a> {
    relation: &'a str,
    /// The short name that SQL lets it have.
    nickname: Option<&'a str>,
    keys: Vec<String>,
}

struct Join<'a> {
    inputs: Vec<Input<'a>>,
    /// Conditions that are no equality of keys.
    others: Vec<String>,
}

pub fn join(tokens: &Tokens) -> Option<Habit> {
    let (operator, at) = tokens.all().filter(|&at| tokens.is(at, &["JOIN"])).find_map(|keyword| {
        let operator = own_words(tokens, tokens.operator_around(keyword));
        Some((operator.clone(), foreign_word(tokens, operator, keyword)?))
    })?;

    let advice = Advice {
        message: "this JOIN is written as in SQL",
        rule: "each input has its key after BY, and the kind follows the first: `JOIN a BY x LEFT OUTER, b BY y`",
    };
    let mended = in_pig_latin(tokens, operator.clone()).or_else(|| as_query(tokens, operator.clone()));

    // The grammar stops at the second word of a JOIN that starts with its input or its kind.
    let first = if tokens.is(at, &["JOIN"]) { operator.start } else { at };
    Some(Habit { place: tokens.bytes(first..at + 1), advice: Some(advice), mended })
}

/// For a whole statement in SQL's order of words, that no one JOIN of Pig Latin's can stand for.
fn as_query(tokens: &Tokens, operator: Range<usize>) -> Option<String> {
    let is_whole =
        operator.start == 2 && tokens.is_name(operator.start) && tokens.find(operator.clone(), &["BY"]).is_none();
    is_whole.then(|| tokens.replacing(operator.start..operator.start, "sql SELECT * FROM "))
}

/// The operator without its options and later clauses. `USING (id)` names SQL's keys, and is neither.
fn own_words(tokens: &Tokens, operator: Range<usize>) -> Range<usize> {
    let is_end = |&at: &usize| {
        tokens.is(at, &["PARTITION", "PARALLEL", "WHERE", "ORDER", "LIMIT"]) && at > operator.start
            || tokens.is(at, &["USING"]) && tokens.is_string(at + 1)
    };
    operator.start..tokens.outermost(operator.clone()).find(is_end).unwrap_or(operator.end)
}

/// The first word that Pig Latin would not have there.
fn foreign_word(tokens: &Tokens, operator: Range<usize>, keyword: usize) -> Option<usize> {
    let first = operator.start;
    if keyword > first {
        // Otherwise the word is a misplaced name, or starts a statement after one that lacks its end.
        let could_start = tokens.is(first, KIND_WORDS) || tokens.is(first, &["JOIN"]) || !tokens.is(first, OPERATORS);
        let is_assigned = tokens.is_after(first, &["=", "=>", "("]);
        let has_key = tokens.find(keyword..operator.end, &["BY"]).is_some();
        let lacks_equals_sign = !is_assigned && keyword == first + 1 && has_key && tokens.is_name(first);

        let has_kind = tokens.is_after(keyword, KIND_WORDS);
        let is_foreign =
            could_start && !lacks_equals_sign && (is_assigned || has_kind) && !tokens.is_after(keyword, &["=="]);
        return is_foreign.then_some(keyword);
    }

    let first_comma = tokens.find(operator.clone(), &[","]).unwrap_or(operator.end);
    let is_misplaced_kind = |at: usize| {
        let is_last = tokens.find(at..operator.end, &[","]).is_none() && at > first_comma;
        tokens.is(at, &["INNER"])
            || tokens.is(at, OUTER_KINDS) && (is_last || at == first + 1) && !tokens.is_after(at, &["BY"])
    };
    let is_foreign = |&at: &usize| tokens.is(at, &["ON"]) && tokens.follows_value(at) || is_misplaced_kind(at);
    tokens.outermost(operator.clone()).find(is_foreign)
}

/// The whole statement.
fn in_pig_latin(tokens: &Tokens, operator: Range<usize>) -> Option<String> {
    let join = Join::read(tokens, operator.clone())?;
    let written = join.written(tokens, operator.clone())?;
    if !tokens.is(operator.end, &["WHERE"]) {
        return Some(tokens.replacing(operator, &written));
    }

    let condition = tokens.until(tokens.clause_from(operator.end + 1), &["ORDER", "LIMIT"]);
    let filter = format!("FILTER ({written}) BY {}", join.requalified(tokens, condition.clone(), true));
    Some(tokens.replacing(operator.start..condition.end, &filter))
}

impl<'a> Input<'a> {
    /// `r`, `r x`, `r AS x`, `r BY key` or `r ON key`.
    fn read(tokens: &Tokens<'a>, range: Range<usize>) -> Option<Input<'a>> {
        let names = tokens.until(range.clone(), &["BY", "ON"]);
        let is_qualified = tokens.word(names.end + 1) == tokens.word(range.start) && tokens.is(names.end + 2, &["."]);
        let key_start = names.end + if is_qualified { 3 } else { 1 };
        let keys = (key_start < range.end).then(|| tokens.text(key_start..range.end).to_owned());

        let mut words = names.filter(|&at| !tokens.is(at, &["AS"]));
        let relation = words.next().filter(|&at| tokens.is_name(at))?;
        let nickname = words.next().map(|at| tokens.word(at));

        let input = Input { relation: tokens.word(relation), nickname, keys: keys.into_iter().collect() };
        words.next().is_none().then_some(input)
    }

    fn is_named(&self, name: &str) -> bool {
        self.nickname == Some(name) || self.relation == name
    }

    fn keyed(&self) -> Option<String> {
        match &self.keys[..] {
            [] => None,
            [only] => Some(format!("{} BY {only}", self.relation)),
            several => Some(format!("{} BY ({})", self.relation, several.join(", "))),
        }
    }
}

impl<'a> Join<'a> {
    fn read(tokens: &Tokens<'a>, operator: Range<usize>) -> Option<Join<'a>> {
        let has_condition = |&on: &usize| (on..operator.end).any(|at| tokens.is(at, COMPARISONS));
        let on = tokens.find(operator.clone(), &["ON"]).filter(has_condition);
        let using = tokens.find(operator.clone(), &["USING"]);

        let listed = operator.start..on.or(using).unwrap_or(operator.end);
        let parts = tokens.split(listed, BETWEEN_INPUTS).into_iter().filter(|part| !part.is_empty());
        let inputs = parts.map(|part| Input::read(tokens, part)).collect::<Option<Vec<Input>>>()?;
        let mut join = Join { inputs, others: Vec::new() };

        if let Some(on) = on {
            let is_chain = tokens.find(on..operator.end, &["JOIN"]).is_some();
            if is_chain || join.inputs.len() != 2 || join.inputs.iter().any(|input| !input.keys.is_empty()) {
                return None;
            }
            join.add_condition(tokens, on + 1..operator.end);
        } else if let Some(using) = using {
            let keys =
                tokens.split(tokens.inside(using + 1)?, &[","]).into_iter().map(|key| tokens.text(key).to_owned());
            let keys: Vec<String> = keys.collect();
            join.inputs.iter_mut().for_each(|input| input.keys.clone_from(&keys));
        } else if let [first @ Input { .. }, last] = &mut join.inputs[..]
            && first.keys.is_empty()
        {
            // `JOIN a, b ON id`.
            first.keys.clone_from(&last.keys);
        }
        (join.inputs.len() >= 2).then_some(join)
    }

    fn add_condition(&mut self, tokens: &Tokens, condition: Range<usize>) {
        if let Some(inside) = tokens.inside(condition.start).filter(|inside| inside.end + 1 == condition.end) {
            return self.add_condition(tokens, inside);
        }

        if tokens.find(condition.clone(), &["OR"]).is_some() {
            return self.others.push(format!("({})", self.requalified(tokens, condition, true)));
        }
        let terms = tokens.split(condition.clone(), &["AND"]);
        if terms.len() > 1 {
            return terms.into_iter().for_each(|term| self.add_condition(tokens, term));
        }

        match self.keys_in(tokens, condition.clone()) {
            Some(keys) => self.inputs.iter_mut().zip(keys).for_each(|(input, key)| input.keys.push(key)),
            None => self.others.push(self.requalified(tokens, condition, true)),
        }
    }

    /// The key of each input, if the condition is an equality of the two. Bare names are taken in their order.
    fn keys_in(&self, tokens: &Tokens, condition: Range<usize>) -> Option<[String; 2]> {
        let sides: [Range<usize>; 2] = tokens.split(condition, &["=="]).try_into().ok()?;
        let reads_field =
            |side: &Range<usize>| side.clone().any(|at| tokens.is_name(at) || tokens.word(at).starts_with('$'));
        if !sides.iter().all(reads_field) {
            return None;
        }

        let reads = |side: usize, input: usize| sides[side].clone().any(|at| self.input_at(tokens, at) == Some(input));
        let is_straight = reads(0, 0) || reads(1, 1);
        let is_swapped = reads(0, 1) || reads(1, 0);

        let [left, right] = sides.clone().map(|side| self.requalified(tokens, side, false));
        match (is_straight, is_swapped) {
            (true, true) => None,
            (_, false) => Some([left, right]),
            (_, true) => Some([right, left]),
        }
    }

    /// Which input the token names, if it stands before one of that input's fields.
    fn input_at(&self, tokens: &Tokens, at: usize) -> Option<usize> {
        let is_qualifier = tokens.is(at + 1, &[".", "::"]) && !tokens.is_after(at, &[".", "::"]);
        self.inputs.iter().position(|input| is_qualifier && input.is_named(tokens.word(at)))
    }

    /// The text with `r.x` as it is read after the JOIN, which is `r::x`, or else as it is before, which is `x`.
    fn requalified(&self, tokens: &Tokens, range: Range<usize>, is_after_join: bool) -> String {
        let bytes = tokens.bytes(range.clone());
        let mut text = tokens.text(range.clone()).to_owned();

        for at in range.clone().rev().filter(|at| at + 1 < range.end) {
            let Some(input) = self.input_at(tokens, at) else { continue };
            let prefix = if is_after_join { format!("{}::", self.inputs[input].relation) } else { String::new() };

            let qualifier = tokens.bytes(at..at + 2);
            text.replace_range(qualifier.start - bytes.start..qualifier.end - bytes.start, &prefix);
        }
        text
    }

    /// In Pig Latin, as the kind of join that the operator's words name.
    fn written(&self, tokens: &Tokens, operator: Range<usize>) -> Option<String> {
        let has = |word: &str| tokens.find(operator.clone(), &[word]).is_some();
        let kind = OUTER_KINDS.iter().find(|kind| has(kind));

        match (kind, &self.inputs[..]) {
            (None, [left, right]) if has("CROSS") => Some(format!("CROSS {}, {}", left.relation, right.relation)),
            (None, _) if !has("CROSS") && !has("OUTER") => self.as_inner(),
            // A FILTER after it would drop the rows that an outer join is there to keep.
            (Some(kind), [left, right]) if self.others.is_empty() => {
                Some(format!("JOIN {} {kind} OUTER, {}", left.keyed()?, right.keyed()?))
            }
            _ => None,
        }
    }

    fn as_inner(&self) -> Option<String> {
        let join = match self.inputs.iter().map(Input::keyed).collect::<Option<Vec<String>>>() {
            Some(inputs) => format!("JOIN {}", inputs.join(", ")),
            None if self.others.is_empty() => return None,
            None => format!("CROSS {}, {}", self.inputs[0].relation, self.inputs[1].relation),
        };

        Some(if self.others.is_empty() { join } else { format!("FILTER ({join}) BY {}", self.others.join(" AND ")) })
    }
}
