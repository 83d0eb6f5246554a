//! What may be written at a place in Pig Latin.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Definitions;
use super::cursor::{Expected, Surroundings, expected_after};
use super::macro_calls::MacroCalls;
use super::parameters::MacroHeader;
use super::queries::tables_of;
use super::shapes::{Member, Relation};
use super::walker::{Alias, Walker};
use super::words::{field_names, keywords, paths, spelt_like};
use crate::api::COMMANDS;
use crate::storage::{has_loader, has_storer};
use crate::syntax::pig::ast::{Statement, StatementKind};
use crate::syntax::pig::{
    Macros, OPERATORS, Parameters, STATEMENTS, Token, is_one_of, parameters_in, tokens, unfinished_statement,
};
use crate::syntax::{Sources, Span, has_stand_in, shortened};
use crate::tools::analysis::completion::{CURSOR, Completions, is_in_word, word_at_end};
use crate::tools::analysis::index::{Index, Kind};
use crate::tools::analysis::{Survey, sql};
use crate::types::{Field, Type};

const KEYWORDS_BEFORE_VALUES: &[&str] = &["FLATTEN", "CASE", "WHEN", "NOT", "NULL", "TRUE", "FALSE"];
const COMPLEX_TYPES: [&str; 3] = ["tuple", "bag", "map"];

/// The place at which something is being typed.
struct Typing<'a> {
    survey: &'a Survey,
    definitions: &'a Definitions,
    /// The macro whose body it is in.
    within: Option<&'a MacroHeader>,
    /// The script, or that body, as far as the cursor.
    before: &'a str,
    offset: usize,
    /// What there is of the word at the cursor.
    typed: &'a str,
    found: Completions,
}

impl Definitions {
    pub fn completions(&self, survey: &Survey, offset: usize) -> Completions {
        let within = self.macro_around(survey.file.part(offset..offset));
        let before = &survey.text()[within.map_or(0, |header| header.body.range().start)..offset];

        let typed = word_at_end(before);
        let found = Completions::replacing_from(offset - typed.len());
        let mut typing = Typing { survey, definitions: self, within, before, offset, typed, found };

        typing.offer();
        typing.found
    }

    /// The aliases that a statement which starts at `start` can read, as they are written, with the latest last.
    pub fn aliases_at(&self, survey: &Survey, start: usize) -> IndexMap<String, Relation> {
        let Survey { session, file, .. } = survey;
        let within = self.macro_around(file.part(start..start));
        let mut bodies: Vec<Span> = self.macros.values().map(|header| header.span.to(header.body)).collect();
        bodies.sort();

        let is_in_macro = |place: Span| {
            let earlier = &bodies[..bodies.partition_point(|body| body.part(0..0) <= place)];
            earlier.last().is_some_and(|body| body.contains(place))
        };
        let is_in_sight = |place: Span| match within {
            Some(header) => header.span.to(header.body).contains(place) && place.range().start < start,
            None if is_in_macro(place) => false,
            None if file.contains(place) => place.range().start < start,
            None => self.imports.iter().any(|import| import.file.contains(place)),
        };

        let mut assignments: Vec<_> = self.assignments.iter().filter(|(place, _)| is_in_sight(*place)).collect();
        if within.is_some() {
            // Each call has gone through the body.
            assignments.sort_by_key(|(place, _)| *place);
        }

        let mut aliases = IndexMap::new();
        for (place, relation) in assignments {
            let is_parameter = within.is_some_and(|header| header.span.contains(*place));
            let dollar = if is_parameter { "$" } else { "" };
            aliases.insert(format!("{dollar}{}", session.sources.text_of(*place)), relation.clone());
        }
        aliases
    }

    fn macro_around(&self, place: Span) -> Option<&MacroHeader> {
        self.macros.values().find(|header| header.body.contains(place))
    }
}

impl<'a> Typing<'a> {
    fn offer(&mut self) {
        let before_word = &self.before[..self.before.len() - self.typed.len()];
        let (last_token, last_range) = tokens(self.before).last().unwrap_or((Token::Blank, 0..0));
        let last = &self.before[last_range.clone()];

        let is_closed = |quote: char| last.len() > 1 && last.starts_with(quote) && last.ends_with(quote);
        match last_token {
            Token::Comment if !last.ends_with("*/") => {}
            _ if before_word.ends_with('$') || before_word.ends_with("${") => self.offer_parameters(),
            Token::Directive => {}
            Token::Quoted if is_closed('\'') || is_closed('`') => {}
            Token::Quoted => self.offer_paths(&self.before[..last_range.start], &last[1..]),
            _ if self.typed.starts_with(|first: char| first.is_ascii_digit()) => {}
            _ => self.offer_in_statement(before_word),
        }
    }

    fn offer_parameters(&mut self) {
        let own = self.within.into_iter().flat_map(|header| &header.parameters).map(|own| own.name.as_str());

        // What has been typed so far is itself a parameter with no value.
        let known = self.survey.session.scripts.parameters.values();
        let mut others: Vec<&str> =
            known.filter(|&(name, value)| name != self.typed || !has_stand_in(value)).map(|(name, _)| name).collect();
        others.sort();
        self.found.offer_all(own.chain(others), Kind::Parameter);
    }

    fn offer_paths(&mut self, before_quote: &str, path: &str) {
        if is_one_of(word_at_end(before_quote.trim_end()), &["LOAD", "INTO", "IMPORT"]) {
            let mut names = paths(&self.survey.session.places.folder, path);
            names.sort();

            self.found.start = self.offset - path.rsplit('/').next().unwrap_or(path).len();
            self.found.offer_all(names, Kind::Path);
        }
    }

    fn offer_in_statement(&mut self, before_word: &'a str) {
        let statement = unfinished_statement(before_word);
        if statement.is_empty()
            && let Some(command) = command_at_end(before_word)
        {
            let takes_alias = is_one_of(command, &["explain", "illustrate", "show", "summary", "chart"]);
            return if takes_alias {
                self.offer_aliases()
            };
        }

        let statement_start = self.offset - self.typed.len() - statement.len();
        if let Some(query_start) = start_of_query(statement) {
            let tables = tables_of(self.definitions.aliases_at(self.survey, statement_start));
            self.found = sql::completions_among(self.survey, statement_start + query_start, self.offset, &tables);
            return;
        }

        let (statement, path) = split_path(statement);
        match expected_after(statement) {
            Expected::Value(surroundings) => self.offer_values(&surroundings, path, statement_start),
            Expected::Format => self.offer_formats(statement, path),
            _ if !path.is_empty() => {}
            Expected::Statement => {
                self.offer_keywords(STATEMENTS.iter().chain(&["REGISTER"]).copied());
                let commands = COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next());
                self.found.offer_all(commands.filter(|name| name.starts_with(char::is_lowercase)), Kind::Keyword);
                self.offer_macros();
            }
            Expected::Operator => {
                self.offer_keywords(OPERATORS.iter().copied());
                self.offer_macros();
                self.offer_aliases();
            }
            Expected::Alias => self.offer_aliases(),
            Expected::Command => self.offer_defined(false, Kind::Function),
            Expected::Type => {
                self.found.offer_all(Type::SCALARS.iter().map(Type::name).chain(COMPLEX_TYPES), Kind::Type);
            }
            Expected::Keyword => self.offer_keywords(keywords()),
            Expected::NewName => {}
        }
    }

    fn offer_keywords(&mut self, words: impl Iterator<Item = &'static str>) {
        let typed = self.typed;
        self.found.offer_all(words.map(|word| spelt_like(word, typed)), Kind::Keyword);
    }

    fn offer_macros(&mut self) {
        let mut macros: Vec<_> = self.definitions.macros.iter().collect();
        macros.sort_by_key(|(name, _)| *name);

        for (name, header) in macros {
            self.found.offer(name.clone(), Kind::Macro, Some(self.survey.session.sources.excerpt(header.span)));
        }
    }

    fn offer_defined(&mut self, are_functions: bool, kind: Kind) {
        let defined = self.definitions.defined.iter().filter(|(_, own)| own.function.is_some() == are_functions);
        let mut names: Vec<&String> = defined.map(|(name, _)| name).collect();
        names.sort();
        self.found.offer_all(names, kind);
    }

    fn offer_formats(&mut self, statement: &str, package: &str) {
        let is_load = tokens(statement).any(|(_, word)| is_one_of(&statement[word], &["LOAD"]));
        let is_offered = |name: &String| {
            let (loads, stores) =
                (has_loader(name) || name.ends_with("Loader"), has_storer(name) || name.ends_with("Storer"));
            (if is_load { loads } else { stores }) || !loads && !stores
        };

        if package.is_empty() {
            self.offer_defined(true, Kind::Format);
            self.found.offer_all(self.survey.session.format_names().filter(is_offered), Kind::Format);
        }
    }

    fn offer_aliases(&mut self) {
        /// Only the latest few are shown with their fields, which for thousands would be much to send.
        const MOST_DESCRIBED: usize = 50;

        let statement = unfinished_statement(self.before);
        for (number, (alias, relation)) in
            self.definitions.aliases_at(self.survey, self.offset - statement.len()).into_iter().rev().enumerate()
        {
            let shape = relation.shape.filter(|_| number < MOST_DESCRIBED);
            let fields = shape.map(|shape| shortened(&Vec::from_iter(shape.schema.names()).join(", ")));
            self.found.offer(alias, Kind::Alias, fields);
        }
    }

    /// `path` is what stands before the word at the cursor, such as `bag.` or `alias::`.
    fn offer_values(&mut self, surroundings: &Surroundings, path: &str, statement_start: usize) {
        let (holder, qualifier) = path.split_at(path.rfind('.').map_or(0, |dot| dot + 1));
        let aliases = self.definitions.aliases_at(self.survey, statement_start);

        for member in in_sight(surroundings, holder, &aliases) {
            self.offer_field(&member, qualifier);
        }
        if !qualifier.is_empty() {
            return;
        }

        if holder.is_empty() {
            self.offer_keywords(surroundings.keywords.iter().copied());
            self.offer_defined(true, Kind::Function);
        }
        let functions = self.survey.session.registry.names();
        self.found.offer_all(functions.filter_map(|name| Some(name.strip_prefix(holder)?.to_owned())), Kind::Function);

        if holder.is_empty() {
            self.offer_keywords(KEYWORDS_BEFORE_VALUES.iter().copied());
            // A relation is seldom a value, so it is offered only once its name is begun.
            let begun =
                aliases.into_keys().rev().filter(|alias| !self.typed.is_empty() && alias.starts_with(self.typed));
            self.found.offer_all(begun, Kind::Alias);
        }
    }

    fn offer_field(&mut self, member: &Member, qualifier: &str) {
        let Some(name) = member.field.name.as_deref().filter(|name| !has_stand_in(name)) else { return };
        let ty = (member.field.ty != Type::Null).then(|| shortened(&member.field.ty.to_string()));

        // A macro's author writes its aliases without their masks.
        let parts = name.rsplit("::").zip(member.origins()).map(|(part, origin)| match origin {
            Some(origin) if self.within.is_some() && part.starts_with("macro_") => {
                self.survey.session.sources.text_of(origin.span)
            }
            _ => part,
        });
        let mut parts: Vec<&str> = parts.collect();
        parts.reverse();

        let written = Field::named(parts.join("::"), Type::Null);
        let names = match qualifier {
            "" => field_names(&[written].into()),
            _ => Vec::from_iter(
                (0..parts.len())
                    .find_map(|skipped| Some(parts[skipped..].join("::").strip_prefix(qualifier)?.to_owned())),
            ),
        };
        for name in names {
            self.found.offer(name, Kind::Field, ty.clone());
        }
    }
}

/// The name of the command on the last line, if that is one.
fn command_at_end(text: &str) -> Option<&str> {
    let line = text.rsplit(['\n', ';']).next()?;
    let (_, range) = tokens(line).find(|(token, _)| *token == Token::Command)?;
    line[range].split_whitespace().next()
}

/// Where the HiveQL starts in `sql …` or `alias = sql …`.
fn start_of_query(statement: &str) -> Option<usize> {
    let value = statement.split_once('=').filter(|(alias, _)| alias.trim().chars().all(is_in_word));
    let value = value.map_or(statement, |(_, value)| value.trim_start());

    let (keyword, query) = value.split_once(char::is_whitespace)?;
    keyword.eq_ignore_ascii_case("sql").then_some(statement.len() - query.len())
}

/// Takes the `a.b.` or `a::` off the end of a statement. In `bag.(a, `, the path is `bag.` too.
fn split_path(statement: &str) -> (&str, &str) {
    let before_list = statement.trim_end_matches(|letter: char| is_in_word(letter) || ", $:".contains(letter));
    let statement = before_list.strip_suffix('(').filter(|before| before.ends_with('.')).unwrap_or(statement);

    let mut rest = statement;
    while let Some(before) = rest.strip_suffix("::").or(rest.strip_suffix('.').filter(|before| !before.ends_with('.')))
    {
        rest = before.trim_end_matches(|letter| is_in_word(letter) || letter == '$');
    }
    statement.split_at(rest.len())
}

/// The text with a plain name for each parameter, so that `$rows` can be an alias.
fn with_plain_names(text: &str) -> String {
    let mut plain = String::new();
    let mut copied = 0;

    for (name, range) in parameters_in(text) {
        plain += &format!("{}{CURSOR}_{name}", &text[copied..range.start]);
        copied = range.end;
    }
    plain + &text[copied..]
}

fn parse(statement: &str, sources: &mut Sources) -> Option<Statement> {
    let text = sources.add("", &with_plain_names(statement));
    let parsed = Macros::default().parse(&text, &mut Parameters::default(), sources, Vec::new());
    parsed.statements.into_iter().next().filter(|first| matches!(first.kind, StatementKind::Assign { .. }))
}

/// The fields and the block's aliases that may follow `holder`, which is empty or ends in a dot.
fn in_sight(surroundings: &Surroundings, holder: &str, aliases: &IndexMap<String, Relation>) -> Vec<Member> {
    let mut sources = Sources::default();

    let is_whole = |line: &&&str| parse(&format!("FOREACH r {{ {line}\n GENERATE 0; }}"), &mut sources).is_some();
    let lines: String = surroundings.block_lines.iter().filter(is_whole).copied().collect();
    let last_lines = match surroundings.bag {
        Some(bag) => format!("r = FILTER {bag} BY {holder}{CURSOR}; GENERATE 0;"),
        None => format!("GENERATE {holder}{CURSOR};"),
    };
    let input = surroundings.input.unwrap_or("@");
    let Some(statement) = parse(&format!("FOREACH {input} {{ {lines}\n {last_lines} }}"), &mut sources) else {
        return Vec::new();
    };

    let mut index = Index::default();
    let no_macros = HashMap::new();
    let no_calls = MacroCalls::new(&sources, &[], &no_macros);
    let mut walker = Walker::new(&sources, &mut index, &no_calls);

    let known = |(name, relation): (&String, &Relation)| {
        (with_plain_names(name), Alias { definition: None, relation: relation.clone() })
    };
    walker.aliases = aliases.iter().map(known).collect();
    if surroundings.input.is_some() {
        walker.previous = aliases.values().last().cloned().unwrap_or_default();
    }

    walker.statement(&statement);
    walker.in_sight
}
