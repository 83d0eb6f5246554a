//! What the line editor knows of Pig Latin: its colours, and what may come next.

use std::borrow::Cow;
use std::path::PathBuf;

use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use crate::Session;
use crate::api::COMMANDS;
use crate::syntax::pig::{Token, tokens};
use crate::syntax::sql;
use crate::tools::analysis::words::{BEFORE_ALIAS, field_names, keywords, paths, spelt_like};
use crate::types::{Lookup, Schema};

/// How the commands start whose words are names, unless they look like paths.
const COMMANDS_ON_NAMES: [&str; 7] = ["show ", "summary ", "chart ", "help ", "explain ", "illustrate ", "\\"];

// A terminal's codes for colours.
const GREY: &str = "90";
const GREEN: &str = "32";
const MAGENTA: &str = "35";
const BOLD_BLUE: &str = "1;34";
const CYAN: &str = "36";

/// A copy of what the session has defined, for one prompt.
pub struct Assistant {
    relations: Vec<(String, Option<Schema>)>,
    functions: Vec<String>,
    folder: PathBuf,
    help_topics: Vec<String>,
    /// The statement's lines before the one that is being typed.
    pub earlier_lines: String,
    /// At the HiveQL prompt, all the words that Tab offers.
    sql_names: Option<Vec<String>>,
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == ':'
}

fn coloured(text: &str, colour: &str) -> String {
    format!("\x1b[{colour}m{text}\x1b[0m")
}

fn takes_paths(command: &str) -> bool {
    let command = command.to_lowercase();
    !COMMANDS_ON_NAMES.iter().any(|start| command.starts_with(start))
}

/// What has been typed of a path, if the line ends in one or where one may start.
fn path_at_end(line: &str) -> Option<&str> {
    let (token, range) = tokens(line).last()?;
    let text = &line[range];

    match token {
        Token::Quoted => text.strip_prefix('\'').filter(|rest| !rest.ends_with('\'')),
        Token::Command if text.contains(' ') => {
            let last_word = text.rsplit(' ').next()?;
            let is_path = takes_paths(text) || last_word.contains(['\'', '/']);
            is_path.then(|| last_word.rsplit('\'').next())?
        }
        Token::Blank => {
            let (before, range) = tokens(line.trim_end()).last()?;
            (before == Token::Command && takes_paths(&line[range.start..])).then_some("")
        }
        _ => None,
    }
}

/// What has been typed of the name at the end of the line.
fn name_at_end(line: &str) -> &str {
    // A setting's key has dots.
    if let Some(topic) = line.strip_prefix("help ") {
        return topic.trim_start();
    }
    let word = &line[line.trim_end_matches(is_in_name).len()..];

    // In `age:int` a colon starts a type, and in `a::id` it is part of the name.
    if word.contains("::") { word } else { word.rsplit(':').next().unwrap_or(word) }
}

impl Assistant {
    pub fn of(session: &Session, sql_names: Option<Vec<String>>) -> Assistant {
        let relations = session.aliases.relations.iter();

        Assistant {
            relations: relations.map(|(alias, relation)| (alias.clone(), relation.schema.clone())).collect(),
            functions: session.registry.names().chain(session.format_names()).collect(),
            folder: session.places.folder.clone(),
            help_topics: session.help_topics(),
            earlier_lines: String::new(),
            sql_names,
        }
    }

    /// The names that can follow `before`, which is the statement so far.
    fn names(&self, before: &str, typed: &str) -> Vec<String> {
        if let Some(names) = &self.sql_names {
            let in_both_cases = names.iter().flat_map(|name| [name.clone(), name.to_uppercase()]);
            return in_both_cases.filter(|name| !typed.is_empty() || !name.contains(char::is_uppercase)).collect();
        }

        if before.trim() == "help" {
            return self.help_topics.clone();
        }

        let words: Vec<&str> = before.split(|letter| !is_in_name(letter)).filter(|word| !word.is_empty()).collect();
        let last_word = words.last().copied().unwrap_or_default();

        // The alias that is being assigned does not bring its old fields into scope.
        let inputs = words.get(usize::from(before.contains('='))..).unwrap_or_default();
        let mentioned = self.relations.iter().filter(|(alias, _)| inputs.contains(&alias.as_str()));
        let mut schemas: Vec<&Schema> = mentioned.filter_map(|(_, schema)| schema.as_ref()).collect();

        // A query names its columns before its tables.
        if schemas.is_empty() && inputs.first() == Some(&"sql") && !last_word.eq_ignore_ascii_case("from") {
            schemas.extend(self.relations.iter().filter_map(|(_, schema)| schema.as_ref()));
        }

        if before.ends_with('.') {
            return self.schema_within(last_word, &schemas).map(field_names).unwrap_or_default();
        }

        let follows_operator =
            BEFORE_ALIAS.contains(&last_word.to_lowercase().as_str()) && before.trim_end().ends_with(last_word);
        if follows_operator && schemas.is_empty() {
            return self.aliases().collect();
        }

        let mut names: Vec<String> = schemas.into_iter().flat_map(field_names).collect();
        if !typed.is_empty() || names.is_empty() {
            names.extend(self.general_names(typed));
            if words.is_empty() {
                names.extend(COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next()).map(str::to_lowercase));
            }
        }
        names
    }

    fn aliases(&self) -> impl Iterator<Item = String> {
        self.relations.iter().map(|(alias, _)| alias.clone())
    }

    /// The schema of a bag or a tuple in scope, or else of a relation.
    fn schema_within<'a>(&'a self, name: &str, in_scope: &[&'a Schema]) -> Option<&'a Schema> {
        let of_field = in_scope.iter().find_map(|schema| match schema.find(name) {
            Lookup::Found(at) => schema[at].ty.inner_schema(),
            _ => None,
        });
        of_field.or_else(|| self.relations.iter().find(|(alias, _)| alias == name)?.1.as_ref())
    }

    /// Keywords in the case that is being typed, aliases and functions.
    fn general_names(&self, typed: &str) -> impl Iterator<Item = String> {
        keywords().map(move |word| spelt_like(word, typed)).chain(self.aliases()).chain(self.functions.iter().cloned())
    }

    fn colour_of(&self, token: Token, text: &str) -> Option<&'static str> {
        match token {
            Token::Comment => Some(GREY),
            Token::Quoted => Some(GREEN),
            Token::Word if text.starts_with(|letter: char| letter.is_ascii_digit()) => Some(MAGENTA),
            Token::Word if self.sql_names.is_some() => sql::is_keyword(text).then_some(BOLD_BLUE),
            Token::Word if keywords().any(|word| word.eq_ignore_ascii_case(text)) => Some(BOLD_BLUE),
            Token::Word if self.functions.iter().any(|function| function == text) => Some(CYAN),
            _ => None,
        }
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let line = &format!("{}{}", self.earlier_lines, &line[..at]);

        let (typed, mut names) = if let Some(path) = path_at_end(line) {
            (path.rsplit('/').next().unwrap_or(path), paths(&self.folder, path))
        } else {
            let typed = name_at_end(line);
            let before = &line[..line.len() - typed.len()];
            // In a block, a semicolon does not end the statement.
            let statement = if before.contains('{') { before } else { before.rsplit(';').next().unwrap_or(before) };
            (typed, self.names(statement, typed))
        };

        names.retain(|name| name.starts_with(typed));
        names.sort();
        names.dedup();

        let candidates = names.into_iter().map(|name| Pair { display: name.clone(), replacement: name });
        Ok((at.saturating_sub(typed.len()), candidates.collect()))
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let statement = format!("{}{line}", self.earlier_lines);
        let line_start = self.earlier_lines.len();

        let mut highlighted = String::new();
        for (token, range) in tokens(&statement).filter(|(_, range)| range.end > line_start) {
            let text = &statement[range.start.max(line_start)..range.end];
            match self.colour_of(token, text) {
                Some(colour) => highlighted += &coloured(text, colour),
                None => highlighted += text,
            }
        }
        Cow::Owned(highlighted)
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        Cow::Owned(coloured(hint, GREY))
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Validator for Assistant {}

impl Hinter for Assistant {
    type Hint = Reminder;

    fn hint(&self, line: &str, _: usize, _: &Context) -> Option<Reminder> {
        (line.is_empty() && !self.earlier_lines.is_empty()).then_some(Reminder)
    }
}

pub struct Reminder;

impl Hint for Reminder {
    fn display(&self) -> &str {
        "the statement goes on; `;` or Enter runs it, Ctrl-C drops it"
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Helper for Assistant {}
