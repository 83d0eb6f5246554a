//! Says why a statement does not parse.

use std::collections::BTreeSet;
use std::ops::Range;

use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};

use super::parser::{Grammar, Rule};
use super::tokens::significant_tokens;
use crate::syntax::{Diagnostic, Text, closest_name, shortened};

/// A longer list of what was expected is of no help.
const MOST_LISTED: usize = 10;

/// The words at which a statement stops that uses something that we lack, and that thing's name.
const LACKING: [(&str, &str); 12] = [
    (
        "update delete merge begin start commit rollback transaction transactions compactions compact lock unlock locks",
        "transactions, UPDATE, DELETE or MERGE",
    ),
    ("index indexes", "indexes"),
    ("view views materialized", "views"),
    ("temporary", "temporary tables, functions or macros"),
    ("function macro jar jars archive", "user-defined functions in HiveQL; TRANSFORM runs a program"),
    ("grant revoke role roles", "roles or privileges"),
    ("connect", "JDBC"),
    ("natural", "NATURAL JOIN"),
    ("analyze statistics", "statistics"),
    ("export import", "EXPORT or IMPORT"),
    ("skewed", "skewed tables"),
    ("primary foreign constraint", "constraints"),
];

/// Those of the words in `LACKING` that tell the cause also when the parser has stopped just before or after them.
const TELLING_NEARBY: [&str; 2] = ["connect", "primary"];

/// A slip in one of these is often taken for a name, so that the parser expects something else by then.
const CLAUSES: [&str; 14] = [
    "SELECT", "FROM", "WHERE", "GROUP", "ORDER", "HAVING", "LIMIT", "JOIN", "CREATE", "INSERT", "DESCRIBE", "SHOW",
    "ALTER", "DROP",
];

/// Where the parser has stopped.
struct Stop<'a> {
    text: &'a Text,
    tokens: Vec<Range<usize>>,
    /// The number of the token that does not fit. At the end, it is the number of tokens.
    at: usize,
}

pub(super) fn explain(error: &Error<Rule>, text: &Text) -> Diagnostic {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let tokens: Vec<Range<usize>> = significant_tokens(text.as_str()).collect();
    let at = tokens.iter().position(|token| token.end > offset).unwrap_or(tokens.len());
    let stop = Stop { text, tokens, at };

    if let Some(refusal) = stop.lacking_feature() {
        return refusal;
    }
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
        return Diagnostic::new(text.span(0..1), error.to_string());
    };

    let expected: BTreeSet<String> = positives.iter().filter_map(|&rule| described(rule)).collect();
    let mut error = stop.error(at, stop.problem());
    if (1..=MOST_LISTED).contains(&expected.len()) {
        error = error.note(format!("expected {}", Vec::from_iter(expected.iter().map(String::as_str)).join(", ")));
    }
    Diagnostic { help: stop.help(&expected), ..error }
}

impl Stop<'_> {
    /// The text of a token, which is empty if there is none of that number.
    fn word(&self, number: usize) -> &str {
        self.tokens.get(number).map_or("", |token| &self.text.as_str()[token.clone()])
    }

    fn error(&self, number: usize, message: String) -> Diagnostic {
        let end = self.text.as_str().len();
        Diagnostic::new(self.text.span(self.tokens.get(number).cloned().unwrap_or(end..end)), message)
    }

    fn lacking_feature(&self) -> Option<Diagnostic> {
        [self.at, self.at + 1, self.at.wrapping_sub(1)].into_iter().find_map(|number| {
            let word = self.word(number).to_lowercase();
            if number != self.at && !TELLING_NEARBY.contains(&word.as_str()) {
                return None;
            }

            let (_, feature) = LACKING.iter().find(|(words, _)| words.split(' ').any(|known| known == word))?;
            Some(self.error(number, format!("pig does not have {feature}")))
        })
    }

    fn problem(&self) -> String {
        let found = self.word(self.at);

        if found.is_empty() {
            "the statement ends too soon".to_owned()
        } else if found.starts_with(['\'', '"', '`']) && !found[1..].ends_with(&found[..1]) {
            "this quote is never closed".to_owned()
        } else {
            format!("`{}` does not fit here", shortened(found))
        }
    }

    fn help(&self, expected: &BTreeSet<String>) -> Option<String> {
        if self.word(1) == "=" {
            return Some("this is HiveQL; `pig` without `hive` runs Pig Latin".to_owned());
        }

        let found = self.word(self.at);
        for word in [found, self.word(self.at.wrapping_sub(1))] {
            let keywords = expected.iter().map(String::as_str).filter(|own| own.starts_with(char::is_uppercase));
            if let Some(keyword) =
                closest_name(word, keywords.chain(CLAUSES)).filter(|own| !own.eq_ignore_ascii_case(word))
            {
                return Some(format!("did you mean `{keyword}`?"));
            }
        }

        let is_reserved = expected.contains("a name") && Grammar::parse(Rule::reserved, found).is_ok();
        is_reserved.then(|| format!("to use this word as a name, put it in backticks: `{found}`"))
    }
}

/// In lower case. The grammar's rules for them are named in capitals.
pub fn keywords() -> impl Iterator<Item = String> {
    let names = Rule::all_rules().iter().filter_map(|&rule| described(rule));
    names.filter(|name| name.starts_with(char::is_uppercase) && name != "WHITESPACE").map(|name| name.to_lowercase())
}

pub fn is_keyword(word: &str) -> bool {
    keywords().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// What the rule takes, in words for a message. `None` for one that would mean nothing to a user.
fn described(rule: Rule) -> Option<String> {
    let words = match rule {
        Rule::EOI => "the end of the statement",
        Rule::name | Rule::word | Rule::table_name | Rule::column | Rule::alias | Rule::source => "a name",
        Rule::string => "a quoted text",
        Rule::count | Rule::number | Rule::signed_number => "a number",
        Rule::data_type => "a type",
        Rule::unit => "a unit such as DAY",
        Rule::expression
        | Rule::negation
        | Rule::signed
        | Rule::predicate
        | Rule::item
        | Rule::sort_key
        | Rule::sign => "a value",
        Rule::open | Rule::columns | Rule::names | Rule::properties | Rule::row => "`(`",
        Rule::close => "`)`",
        Rule::comma => "`,`",
        Rule::equals => "`=`",
        _ => {
            let name = format!("{rule:?}");
            return name.starts_with(char::is_uppercase).then(|| name.trim_end_matches("_WORD").to_owned());
        }
    };
    Some(words.to_owned())
}
