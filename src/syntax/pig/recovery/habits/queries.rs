//! A plain SELECT from one alias, as the steps that Pig Latin has for it.
//!
//! ```text
//! x = SELECT food, SUM(kg) FROM r        x_rows = FILTER r BY age > 2;
//!     WHERE age > 2 GROUP BY food;  =>   x_groups = GROUP x_rows BY food;
//!                                        x = FOREACH x_groups GENERATE group AS food, SUM(x_rows.kg);
//! ```
//!
//! Any other query is left to HiveQL, whose functions, division and CASE differ from Pig's.

use std::ops::Range;

use super::Tokens;
use super::aggregates::{Grouping, has_only_plain_aggregates, is_relation};
use crate::syntax::pig::spelling::AGGREGATES;

/// In the order in which they come.
const CLAUSES: [&str; 7] = ["SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT"];
/// What means something else in Pig Latin, or starts a query within the query.
const LEFT_TO_HIVE: &[&str] = &["/", ".", "|", "[", "CASE", "SELECT", "OVER"];
/// Words that a parenthesis follows without their being a function of HiveQL's.
const NOT_FUNCTIONS: &[&str] = &["IN", "BETWEEN", "WHERE", "HAVING"];

/// The tokens of each clause, without its keywords.
struct Query {
    is_distinct: bool,
    items: Range<usize>,
    input: usize,
    condition: Option<Range<usize>>,
    keys: Option<Range<usize>>,
    having: Option<Range<usize>>,
    order: Option<Range<usize>>,
    limit: Option<Range<usize>>,
}

/// Operators, each of which reads the one before it.
struct Steps<'a> {
    alias: &'a str,
    /// The name of the latest result.
    latest: String,
    /// Each result's name, and its operator.
    steps: Vec<(String, String)>,
}

/// The statements for `alias = SELECT …`. Their expressions may still have SQL's habits.
pub fn as_steps(tokens: &Tokens) -> Option<Vec<String>> {
    let query = Query::read(tokens)?;
    let mut steps = Steps { alias: tokens.word(0), latest: tokens.word(query.input).to_owned(), steps: Vec::new() };

    if let Some(condition) = query.condition.clone() {
        steps.add("rows", "FILTER", &format!(" BY {}", tokens.text(condition)));
    }

    let items = tokens.text(query.items.clone());
    if query.is_grouped(tokens) {
        query.add_grouping(tokens, &mut steps)?;
    } else if items != "*" {
        steps.add("fields", "FOREACH", &format!(" GENERATE {items}"));
    }

    if query.is_distinct {
        steps.add("distinct", "DISTINCT", "");
    }
    if let Some(order) = query.order.clone() {
        let is_of_result = |key: &Range<usize>| {
            tokens.until(key.clone(), &["ASC", "DESC"]).len() == 1 && query.gives(tokens, key.start)
        };
        if !tokens.split(order.clone(), &[","]).iter().all(is_of_result) {
            return None;
        }
        steps.add("sorted", "ORDER", &format!(" BY {}", tokens.text(order)));
    }
    if let Some(limit) = query.limit {
        steps.add("first", "LIMIT", &format!(" {}", tokens.text(limit)));
    }

    steps.into_statements(tokens.earlier)
}

impl Query {
    fn read(tokens: &Tokens) -> Option<Query> {
        if !(tokens.is_name(0) && tokens.is(1, &["="]) && tokens.is(2, &["SELECT"])) {
            return None;
        }
        let whole = tokens.clause_from(2);

        let is_call = |at: usize| tokens.is_name(at) && tokens.is(at + 1, &["("]) && !tokens.is(at, NOT_FUNCTIONS);
        let is_foreign = |at: usize| tokens.is(at, LEFT_TO_HIVE) || is_call(at) && !tokens.is(at, AGGREGATES);
        if whole.clone().skip(1).any(is_foreign) || !has_only_plain_aggregates(tokens, whole.clone()) {
            return None;
        }

        let mut at = whole.start;
        let [items, input, condition, keys, having, order, limit] = CLAUSES.map(|keyword| {
            let start = at + 1 + usize::from(tokens.is(at + 1, &["BY"]));
            let clause = tokens.is(at, &[keyword]).then(|| tokens.until(start..whole.end, &CLAUSES))?;
            at = clause.end;
            Some(clause)
        });

        let items = items?;
        let is_distinct = tokens.is(items.start, &["DISTINCT"]);
        let items = items.start + usize::from(is_distinct)..items.end;

        // A name that the script has not defined may be a table's.
        let input = input.filter(|input| input.len() == 1)?.start;
        let is_plain = at == whole.end && is_relation(tokens.word(input), tokens.earlier);
        is_plain.then_some(Query { is_distinct, items, input, condition, keys, having, order, limit })
    }

    fn is_grouped(&self, tokens: &Tokens) -> bool {
        let has_aggregate = self.items.clone().any(|at| tokens.is(at, AGGREGATES) && tokens.is(at + 1, &["("]));
        has_aggregate || self.keys.is_some() || self.having.is_some()
    }

    /// Whether a token is the name of one of the result's fields.
    fn gives(&self, tokens: &Tokens, name: usize) -> bool {
        let has_name = |item: &Range<usize>| {
            let last = item.end.saturating_sub(1);
            let is_named = item.len() == 1 || tokens.is_after(last, &["AS"]);
            is_named && [tokens.word(name), "*"].contains(&tokens.word(last))
        };
        tokens.is_name(name) && tokens.split(self.items.clone(), &[","]).iter().any(has_name)
    }

    /// Adds the GROUP, a FILTER for HAVING, and the FOREACH.
    fn add_grouping(&self, tokens: &Tokens, steps: &mut Steps) -> Option<()> {
        let keys = self.keys.clone().map_or(Vec::new(), |keys| tokens.split(keys, &[","]));
        if !keys.iter().all(|key| key.len() == 1 && tokens.is_name(key.start)) {
            return None;
        }

        let keys: Vec<&str> = keys.into_iter().map(|key| tokens.text(key)).collect();
        let grouping = Grouping::by_names(&steps.latest, &keys);
        let by = match keys[..] {
            [] => " ALL".to_owned(),
            [only] => format!(" BY {only}"),
            _ => format!(" BY ({})", keys.join(", ")),
        };
        steps.add("groups", "GROUP", &by);

        if let Some(having) = self.having.clone() {
            // The FILTER comes before the results have their names.
            if having.clone().any(|at| self.gives(tokens, at) && !keys.contains(&tokens.word(at))) {
                return None;
            }
            steps.add("kept", "FILTER", &format!(" BY {}", grouping.translated(tokens, having)));
        }

        let item = |item: Range<usize>| match tokens.text(item.clone()) {
            "*" => None,
            key if keys.contains(&key) => Some(format!("{} AS {key}", grouping.translated(tokens, item))),
            _ => Some(grouping.translated(tokens, item)),
        };
        let items = tokens.split(self.items.clone(), &[","]).into_iter().map(item).collect::<Option<Vec<_>>>()?;
        steps.add("fields", "FOREACH", &format!(" GENERATE {}", items.join(", ")));
        Some(())
    }
}

impl Steps<'_> {
    /// `ending` is that of the result's name, and `rest` follows the operator's input.
    fn add(&mut self, ending: &str, keyword: &str, rest: &str) {
        let operator = format!("{keyword} {}{rest}", self.latest);
        self.latest = format!("{}_{ending}", self.alias);
        self.steps.push((self.latest.clone(), operator));
    }

    /// `None` if a step would take a name that the `earlier` script uses.
    fn into_statements(mut self, earlier: &str) -> Option<Vec<String>> {
        let last = self.steps.pop().map_or(self.latest, |(_, operator)| operator);
        if self.steps.iter().any(|(name, _)| is_relation(name, earlier)) {
            return None;
        }

        self.steps.push((self.alias.to_owned(), last));
        Some(self.steps.iter().map(|(name, operator)| format!("{name} = {operator};")).collect())
    }
}
