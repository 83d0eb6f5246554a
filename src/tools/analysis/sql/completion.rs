//! What may be written at a place in HiveQL.

use std::ops::Range;

use super::cursor::{Surroundings, surroundings};
use super::tables::{Table, Tables};
use super::{Definitions, KEYWORDS, TYPES, Walker};
use crate::bind::sql::function_names;
use crate::syntax::pig::is_one_of;
use crate::syntax::sql::ast::{Statement, TableName};
use crate::syntax::sql::{self, TokenKind, significant_tokens, tokens, variable_at};
use crate::syntax::{Sources, Text, has_stand_in, shortened, stand_in_for};
use crate::tools::analysis::Survey;
use crate::tools::analysis::completion::{CURSOR, Completions, is_in_word, word_at_end};
use crate::tools::analysis::index::{Index, Kind};
use crate::tools::analysis::words::spelt_like;

const BEFORE_TABLE: &[&str] = &["from", "join", "table", "into", "describe", "partitions", "exists"];
const BEFORE_VALUE: &[&str] = &[
    "select", "distinct", "where", "on", "by", "having", "and", "or", "not", "case", "when", "then", "else", "like",
    "rlike", "between", "div", "view",
];
/// A FROM clause that does not parse is tried without its last few tokens, which may be half of the next clause.
const MOST_DROPPED_TOKENS: usize = 8;

/// The statement that is being typed, with the `CURSOR` for the word at the cursor.
struct Unfinished<'a> {
    text: String,
    tokens: Vec<Range<usize>>,
    /// The number of the `CURSOR` among the tokens.
    cursor: usize,
    /// What there is of the word that it stands for.
    typed: &'a str,
}

pub fn completions(survey: &Survey, definitions: &Definitions, offset: usize) -> Completions {
    let before = &survey.text()[..offset];
    let state = definitions.state_at(offset);

    let reference = &before[before.trim_end_matches(|letter| is_in_word(letter) || ":.".contains(letter)).len()..];
    if before[..offset - reference.len()].ends_with("${") {
        let given = state.variables.iter().filter(|(_, value)| !has_stand_in(value)).map(|(name, _)| name);
        let mut names: Vec<&String> = definitions.variables.references().chain(given).collect();
        names.sort();

        let mut found = Completions::replacing_from(offset - reference.trim_start_matches("hivevar:").len());
        found.offer_all(names, Kind::Parameter);
        return found;
    }

    let start =
        significant_tokens(before).filter(|token| &before[token.clone()] == ";").last().map_or(0, |last| last.end);
    let value_of = |name: &str| state.variables.get(name.trim_start_matches("hivevar:")).cloned();
    let Some(unfinished) = Unfinished::new(survey.text(), start, offset, value_of) else {
        return Completions::replacing_from(offset);
    };

    let tables = Tables::new(&survey.session.places);
    let table_names = |database: Option<&str>| match database {
        Some(database) => tables.names(database, state),
        None => [tables.names(&state.database, state), tables.databases()].concat(),
    };
    let find = |name: &TableName| tables.find(name, state, &definitions.creations, survey.file.part(start..start));
    unfinished.completions(offset, table_names, &find)
}

/// For a query within Pig Latin, which starts at `start`, and can read the `aliases`.
pub fn completions_among(survey: &Survey, start: usize, offset: usize, aliases: &[Table]) -> Completions {
    let Some(unfinished) = Unfinished::new(survey.text(), start, offset, |_| None) else {
        return Completions::replacing_from(offset);
    };

    let find = |name: &TableName| aliases.iter().rfind(|alias| alias.name.eq_ignore_ascii_case(&name.table)).cloned();
    unfinished.completions(offset, |_| aliases.iter().rev().map(|alias| alias.name.clone()).collect(), &find)
}

impl<'a> Unfinished<'a> {
    /// `None` in a comment, a string or a number.
    fn new(
        script: &'a str,
        start: usize,
        offset: usize,
        value_of: impl Fn(&str) -> Option<String>,
    ) -> Option<Unfinished<'a>> {
        let typed = word_at_end(&script[start..offset]);
        let rest = script[offset..].trim_start_matches(is_in_word);
        let before = filled_in(&script[start..offset - typed.len()], &value_of);

        let is_in_code = tokens(&format!("{before} ")).last().is_some_and(|last| last.kind == TokenKind::Space);
        if !is_in_code || typed.starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }

        let length =
            significant_tokens(rest).find(|token| &rest[token.clone()] == ";").map_or(rest.len(), |end| end.start);
        let text = format!("{before} {CURSOR} {}", filled_in(&rest[..length], &value_of));
        let tokens: Vec<Range<usize>> = significant_tokens(&text).collect();

        let cursor = tokens.partition_point(|token| token.start < before.len());
        Some(Unfinished { text, tokens, cursor, typed })
    }

    /// The text of some tokens, with what is between them.
    fn text_of(&self, tokens: Range<usize>) -> &str {
        if tokens.is_empty() {
            ""
        } else {
            &self.text[self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end]
        }
    }

    fn completions(
        &self,
        offset: usize,
        table_names: impl Fn(Option<&str>) -> Vec<String>,
        find_table: &dyn Fn(&TableName) -> Option<Table>,
    ) -> Completions {
        let words: Vec<&str> = self.tokens.iter().map(|token| &self.text[token.clone()]).collect();
        let around = surroundings(&words, self.cursor);

        // The `a.b.` before the cursor starts here.
        let mut path_start = self.cursor;
        while path_start >= 2 && words[path_start - 1] == "." {
            path_start -= 2;
        }
        let has_path = path_start < self.cursor;
        let previous = path_start.checked_sub(1).map_or("", |at| words[at]);

        let mut found = Completions::replacing_from(offset - self.typed.len());
        let is_in_from = around.from_clauses.first().is_some_and(|from| from.contains(&self.cursor));
        let is_after_sign =
            !previous.is_empty() && !previous.ends_with(|last| is_in_word(last) || ")]'\"`".contains(last));

        if is_one_of(previous, BEFORE_TABLE) || previous == "," && is_in_from && !words[..self.cursor].contains(&"(") {
            if !has_path {
                found.offer_all(around.named_queries.iter().rev().map(|query| words[query.start]), Kind::Alias);
            }
            found.offer_all(table_names(has_path.then(|| words[path_start].to_lowercase()).as_deref()), Kind::Table);
        } else if has_path || is_after_sign || is_one_of(previous, BEFORE_VALUE) {
            let statement = self.made_up_query(&around, &words, path_start);
            offer_columns(&mut found, &statement.map(|query| in_sight(&query, find_table)).unwrap_or_default());
            if !has_path {
                found.offer_all(around.item_names.iter().map(|&name| words[name]), Kind::Field);
                found.offer_all(function_names(), Kind::Function);
            }
        }

        if !has_path {
            self.offer_keywords(&mut found, !is_one_of(previous, BEFORE_TABLE));
        }
        found
    }

    fn offer_keywords(&self, found: &mut Completions, are_likely: bool) {
        if !are_likely && self.typed.is_empty() {
            return;
        }

        let mut keywords: Vec<&String> = KEYWORDS.iter().collect();
        keywords.sort();
        found.offer_all(keywords.into_iter().map(|word| spelt_like(word, self.typed)), Kind::Keyword);
        found.offer_all(TYPES.iter().copied(), Kind::Type);
    }

    /// A query that selects only the value at the cursor, from the tables that are in sight there.
    fn made_up_query(&self, around: &Surroundings, words: &[&str], path_start: usize) -> Option<Statement> {
        let parse = |text: String| sql::parse(&Text::unplaced(&text)).ok();

        let named = around.named_queries.iter().map(|query| self.text_of(query.clone()));
        let named: Vec<&str> = named.filter(|query| parse(format!("WITH {query} SELECT 0")).is_some()).collect();
        let with = if named.is_empty() { String::new() } else { format!("WITH {}", named.join(", ")) };

        let whole_part = |from: &Range<usize>| {
            // The cursor may be in a condition of the clause itself, which is then left out.
            let is_condition = |&at: &usize| is_one_of(words[at], &["on", "lateral"]);
            let condition = (from.start..self.cursor).rfind(is_condition).filter(|_| from.contains(&self.cursor));
            let end = condition.unwrap_or(from.end);

            let ends = (from.start + 1..=end).rev().take(MOST_DROPPED_TOKENS).chain([from.start + 2, from.start + 1]);
            let mut parts = ends.filter(|&shorter| shorter <= end).map(|shorter| self.text_of(from.start..shorter));
            parts.find(|part| parse(format!("SELECT 0 FROM {part}")).is_some())
        };
        let sources: Vec<&str> = around.from_clauses.iter().filter_map(whole_part).collect();

        parse(format!("{with} SELECT {} FROM {}", words[path_start..=self.cursor].concat(), sources.join(", ")))
    }
}

fn in_sight(query: &Statement, find_table: &dyn Fn(&TableName) -> Option<Table>) -> Vec<Table> {
    let (sources, mut index) = (Sources::default(), Index::default());

    let mut walker = Walker::new(&sources, &mut index, find_table);
    walker.statement(query);
    walker.in_sight
}

/// The text with a value, or else a name, for each variable.
fn filled_in(text: &str, value_of: &impl Fn(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = text;

    while let Some(start) = rest.find('$') {
        let (before, dollar) = rest.split_at(start);
        let reference = variable_at(dollar);

        filled += before;
        filled +=
            &reference.map_or_else(|| "_".to_owned(), |name| value_of(name).unwrap_or_else(|| stand_in_for(name)));
        rest = &dollar[reference.map_or("$".len(), |name| name.len() + "${}".len())..];
    }
    filled + rest
}

fn offer_columns(found: &mut Completions, tables: &[Table]) {
    for column in tables.iter().flat_map(|table| table.columns.as_deref().unwrap_or_default()) {
        let is_plain =
            column.name.chars().all(is_in_word) && sql::parse(&Text::unplaced(&format!("USE {}", column.name))).is_ok();
        let name = if is_plain { column.name.clone() } else { format!("`{}`", column.name) };
        found.offer(name, Kind::Field, column.ty.as_ref().map(|ty| shortened(&ty.to_string())));
    }

    let names = tables.iter().map(|table| &table.name);
    found.offer_all(names.filter(|name| !name.is_empty() && !has_stand_in(name)), Kind::Alias);
}
