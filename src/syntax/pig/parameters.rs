//! `$NAME` substitution, `%declare` and `%default`, and parameter files.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::keywords::is_one_of;
use super::lexer::{DIRECTIVE_LENGTH, Definition, Lexeme, Lexer, Token, word_length};
use super::report::Report;
use crate::permissions::Gate;
use crate::syntax::source::MAX_SCRIPT_BYTES;
use crate::syntax::{
    BoundValue, Diagnostic, EmptyParameter, Located, NeedKind, Span, Surroundings, Text, has_stand_in, stand_in_for,
};

#[derive(Clone, Default)]
pub struct Parameters {
    /// Those that a mistake has left without a value. It has been reported, so their uses are not.
    unknown: HashSet<String>,
    values: HashMap<String, Value>,
    /// Those that a program has bound for one call. Each hides a value of its name, until the script defines another.
    pub bound: HashMap<String, BoundValue>,
    /// In all the values.
    bytes: usize,
    /// One with no value is given a stand-in once it has been reported, so that its statements can still be checked.
    pub assumes_values: bool,
    /// Runs the commands in backticks, and says which files IMPORT may read.
    pub gate: Gate,
    /// It is told of each name and value, also in a script that then fails or ends.
    pub watcher: Option<fn(&str, &str)>,
}

#[derive(Clone)]
struct Value {
    text: Arc<str>,
    /// The parameter that has left a hole in this one, as in `%declare OUT 'hist/$DAY'`.
    empty_parameter: Option<Arc<str>>,
}

/// A script with its parameters filled in.
#[derive(Default)]
pub(super) struct Expanded {
    pub text: Text,
    /// The places in `text`, in order, at which a `$NAME` is left because it has no value.
    unknown: Vec<usize>,
}

impl Expanded {
    pub fn has_unknown_values(&self) -> bool {
        !self.unknown.is_empty()
    }

    /// Whether a parameter with no value stands in this range.
    pub fn is_unknown(&self, range: Range<usize>) -> bool {
        let first = self.unknown.partition_point(|&at| at < range.start);
        self.unknown.get(first).is_some_and(|&at| at < range.end)
    }
}

impl From<Text> for Expanded {
    fn from(text: Text) -> Expanded {
        Expanded { text, unknown: Vec::new() }
    }
}

/// A dollar sign that filling in parameters acts on.
enum Dollar<'a> {
    /// `\$`, which loses its backslash.
    Escaped { backslash: usize },
    /// `$NAME` or `${NAME}`.
    Parameter { name: &'a str, range: Range<usize> },
}

/// The dollar signs in this range of `text`, but for those such as `$0`, which stay as they are.
fn dollars(text: &str, range: Range<usize>) -> impl Iterator<Item = Dollar<'_>> {
    let start = range.start;
    let text = &text[range];

    text.match_indices('$').filter_map(move |(at, _)| {
        if text[..at].ends_with('\\') {
            return Some(Dollar::Escaped { backslash: start + at - 1 });
        }

        let (name, length) = parameter_at(&text[at + 1..])?;
        Some(Dollar::Parameter { name, range: start + at..start + at + 1 + length })
    })
}

/// The name and the place of each `$NAME` or `${NAME}` in the text.
pub fn parameters_in(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    dollars(text, 0..text.len()).filter_map(|dollar| match dollar {
        Dollar::Parameter { name, range } => Some((name, range)),
        Dollar::Escaped { .. } => None,
    })
}

/// The name of the parameter after a `$`, if there is one, and its length with any braces.
pub fn parameter_at(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix('{');
    let (name, rest) = inside.unwrap_or(text).split_at(word_length(inside.unwrap_or(text)));
    if !name.trim_start_matches('_').starts_with(char::is_alphabetic) {
        return None;
    }

    match inside {
        None => Some((name, name.len())),
        Some(_) => rest.starts_with('}').then_some((name, name.len() + "{}".len())),
    }
}

/// Where a parameter stands in a token or a value that starts with this character.
fn surroundings_after(first: Option<char>) -> Surroundings {
    match first {
        Some('\'' | '"') => Surroundings::String,
        Some('`') => Surroundings::Command,
        _ => Surroundings::Code,
    }
}

/// The text, written so that filling in parameters gives it back.
pub fn without_parameters(text: &str) -> String {
    let mut parts = text.split('$');
    let mut escaped = parts.next().unwrap_or_default().to_owned();

    for rest in parts {
        if parameter_at(rest).is_some() || escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push('$');
        escaped.push_str(rest);
    }
    escaped
}

impl Parameters {
    pub fn set(&mut self, name: &str, value: &str) {
        self.set_with_hole(name, value, None);
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), &*value.text))
    }

    /// As `set`, for a value in which `empty_parameter` may have left a hole.
    pub(super) fn set_with_hole(&mut self, name: &str, text: &str, empty_parameter: Option<&EmptyParameter>) {
        if let Some(watch) = self.watcher {
            watch(name, text);
        }

        // A value that is empty as a whole is judged where it is used.
        let hole = empty_parameter.filter(|_| !text.trim().is_empty());
        let value = Value { text: text.into(), empty_parameter: hole.map(|parameter| parameter.name.clone()) };

        self.bound.remove(name);
        self.bytes += text.len();
        self.bytes -= self.values.insert(name.to_owned(), value).map_or(0, |replaced| replaced.text.len());
    }

    /// Takes `NAME=value` from the command line.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        self.assign_with_hole(assignment, None)
    }

    /// As `assign`, for a word of a script, in which `empty_parameter` may have left a hole.
    pub fn assign_with_hole(&mut self, assignment: &str, empty_parameter: Option<&EmptyParameter>) -> Result<()> {
        let Some((name, value)) = assignment.split_once('=') else {
            bail!("the parameter `{assignment}` has no value: write NAME=value");
        };
        self.define(name.trim(), value, empty_parameter)
    }

    /// Takes the `NAME = value` lines of a parameter file.
    pub fn read_file(&mut self, file: &Text) -> Result<()> {
        let text = file.as_str();
        let mut at = 0;

        while let Some(indent) = text[at..].find(|letter: char| !letter.is_whitespace()) {
            at += indent;
            let entry = &text[at..];

            if !entry.starts_with('#') {
                let span = file.span(at..at + word_length(entry));
                let definition = Definition::in_file(entry).context("expected NAME=value").at(span)?;
                self.define(definition.name, &entry[definition.value], None).at(span)?;
                at += definition.end;
            }
            at += text[at..].find(['\r', '\n']).unwrap_or(text.len() - at);
        }
        Ok(())
    }

    /// `written` is the value with any quotes or backticks around it.
    fn define(&mut self, name: &str, written: &str, known_hole: Option<&EmptyParameter>) -> Result<()> {
        let quote = written.chars().next().filter(|&quote| "'\"`".contains(quote) && written[1..].ends_with(quote));
        let inside = if quote.is_some() { &written[1..written.len() - 1] } else { written };
        let value = self.filled_in(inside, surroundings_after(quote))?;
        let hole = value.empty_parameter(0..value.as_str().len()).filter(|_| quote != Some('`'));

        // Apache Pig takes a backslash off a value's `\$` twice: where it is defined, and where it is used.
        let unescaped = || value.as_str().replace("\\$", "$");
        let value = match quote {
            Some('`') => self.gate.output_of(value.as_str())?,
            Some(quote) => unescaped().replace(&format!("\\{quote}"), &quote.to_string()),
            None => unescaped(),
        };

        self.set_with_hole(name, &value, hole.as_ref().or(known_hole));
        ensure!(self.bytes <= MAX_SCRIPT_BYTES, "the values of the parameters come to more than the limit of 32 MB");
        Ok(())
    }

    /// The text of a value, with the parameters in it filled in.
    fn filled_in(&self, value: &str, around: Surroundings) -> Result<Text> {
        if let Some((name, _)) = self.lacking(value, 0..value.len()).first() {
            bail!(self.no_value(name, Span::default()));
        }

        let mut filled = Expanded::default();
        self.substitute(&Text::unplaced(value), 0..value.len(), around, &mut filled)?;
        Ok(filled.text)
    }

    /// Obeys the directives in `script` and fills in its parameters. Comments and macro bodies stay as they are.
    pub fn expand(&mut self, script: &Text) -> Result<Text> {
        let mut report = Report::default();
        let expanded = self.expand_reporting(script, &mut report);

        self.forget_mistakes();
        report.into_mistakes().into_result()?;
        Ok(expanded.text)
    }

    /// A parameter that has no value is reported once for each script.
    pub(super) fn forget_mistakes(&mut self) {
        self.unknown.clear();
    }

    /// As `expand`, but it goes on after a mistake.
    pub(super) fn expand_reporting(&mut self, script: &Text, report: &mut Report) -> Expanded {
        let mut lexer = Lexer::new(script.as_str());
        let mut expanded = Expanded::default();
        // Everything before this place is in `expanded`.
        let mut copied = 0;

        while !report.is_closed() {
            let is_in_macro_body = lexer.place().is_in_macro_body();
            let Some(lexeme) = lexer.next() else { break };

            let is_left_alone = is_in_macro_body || lexer.place().is_in_macro_body() || lexeme.token == Token::Comment;
            if is_left_alone || lexeme.token != Token::Directive && !lexeme.text.contains('$') {
                continue;
            }

            expanded.text.push_copy(script, copied..lexeme.start);
            copied = lexeme.end();
            if lexeme.token == Token::Directive {
                self.obey(&lexeme, script, report);
            } else {
                self.expand_token(&lexeme, script, &mut expanded, report);
            }
        }

        expanded.text.push_copy(script, copied..script.as_str().len());
        expanded
    }

    fn expand_token(&mut self, token: &Lexeme, script: &Text, expanded: &mut Expanded, report: &mut Report) {
        if self.assumes_values {
            self.report_lacking(script, token.range(), report);
            if let Some(text) = self.stand_in_of_fixed_kind(token, expanded.text.as_str()) {
                return expanded.text.push_standing_for(&text, script.span(token.range()));
            }
        }

        let unknown_before = expanded.unknown.len();
        let around = match token.token {
            Token::Command => Surroundings::Command,
            _ => surroundings_after(token.text.chars().next()),
        };

        match self.substitute(script, token.range(), around, expanded) {
            Err(error) => report.close(Diagnostic::from_error(error, Span::default())),
            Ok(()) if expanded.unknown.len() > unknown_before => self.report_lacking(script, token.range(), report),
            Ok(()) => {}
        }
    }

    /// What stands for an unknown value where the grammar takes no name: a number or a path.
    fn stand_in_of_fixed_kind(&self, token: &Lexeme, before: &str) -> Option<String> {
        let (name, _) = parameter_at(token.text.strip_prefix('$')?)?;
        let value = &self.values.get(name).filter(|value| has_stand_in(&value.text))?.text;

        let words: Vec<&str> =
            before.rsplit([' ', '\t', '\r', '\n', '=', ';', '(']).filter(|word| !word.is_empty()).take(3).collect();
        let is = |back: usize, keyword: &str| words.get(back).is_some_and(|word| is_one_of(word, &[keyword]));

        if is(0, "PARALLEL") {
            return Some("1".to_owned());
        }
        let is_path = is(0, "LOAD") || is(0, "INTO") && is(2, "STORE");
        (is_path && !value.starts_with('\'')).then(|| format!("'{value}'"))
    }

    fn obey(&mut self, directive: &Lexeme, script: &Text, report: &mut Report) {
        let (keyword, rest) = directive.text.split_at(DIRECTIVE_LENGTH);
        let rest_start = directive.start + DIRECTIVE_LENGTH;
        let span = script.span(directive.start..rest_start);

        let Some(Definition { name, value, .. }) = Definition::in_directive(rest) else {
            let mistake = Diagnostic::new(span, format!("expected {keyword} NAME value"));
            let is_unclosed = directive.unclosed.is_some();
            report.add(if is_unclosed { mistake.note("the value has no closing quote") } else { mistake });

            let rest = rest.trim_start();
            return self.make_unknown(&rest[..word_length(rest)]);
        };
        if keyword.eq_ignore_ascii_case("%default") && self.has_value(name) {
            return;
        }

        // A script with a mistake will not run, so from there on its commands do not either.
        let is_withheld_command = rest[value.clone()].starts_with('`') && (!report.is_empty() || self.assumes_values);
        self.report_lacking(script, rest_start + value.start..rest_start + value.end, report);
        if is_withheld_command || !self.lacking(rest, value.clone()).is_empty() {
            return self.make_unknown(name);
        }

        if let Err(error) = self.define(name, &rest[value], None) {
            let mistake = Diagnostic::from_error(error, span);
            if self.bytes > MAX_SCRIPT_BYTES {
                report.close(mistake)
            } else {
                report.add(mistake)
            }
            self.make_unknown(name);
        }
    }

    fn has_value(&self, name: &str) -> bool {
        self.values.contains_key(name) || self.bound.contains_key(name)
    }

    fn make_unknown(&mut self, name: &str) {
        if self.assumes_values {
            return self.set(name, &stand_in_for(name));
        }

        self.bytes -= self.values.remove(name).map_or(0, |value| value.text.len());
        self.unknown.insert(name.to_owned());
    }

    /// The parameters in this range that have no value, each with its place.
    fn lacking<'t>(&self, text: &'t str, range: Range<usize>) -> Vec<(&'t str, Range<usize>)> {
        let lacking = dollars(text, range).filter_map(|dollar| match dollar {
            Dollar::Parameter { name, range } if !self.has_value(name) => Some((name, range)),
            _ => None,
        });
        lacking.collect()
    }

    fn report_lacking(&mut self, script: &Text, range: Range<usize>, report: &mut Report) {
        for (name, range) in self.lacking(script.as_str(), range) {
            if !report.is_closed() && self.unknown.insert(name.to_owned()) {
                report.add(self.no_value(name, script.span(range)));
            }
            if self.assumes_values {
                self.make_unknown(name);
            }
        }
    }

    fn no_value(&self, name: &str, span: Span) -> Diagnostic {
        Diagnostic::new(span, format!("the parameter `{name}` has no value"))
            .lacking(NeedKind::Parameter, name)
            .help(format!("pass `-p {name}=…`, add `%default {name} …`, or write `\\${name}` for a dollar sign"))
            .suggest(name, self.values.keys().chain(self.bound.keys()).map(String::as_str))
    }

    /// Copies a range of `from` to `to`, with values for its parameters. It fails only if `to` grows too large, or a
    /// bound value does not fit its surroundings.
    fn substitute(&self, from: &Text, range: Range<usize>, around: Surroundings, to: &mut Expanded) -> Result<()> {
        let mut copied = range.start;
        let mut quote_count = 0;

        for dollar in dollars(from.as_str(), range.clone()) {
            match dollar {
                Dollar::Escaped { backslash } => {
                    to.text.push_copy(from, copied..backslash);
                    quote_count += from.as_str()[copied..backslash].matches('\'').count();
                    copied = backslash + 1;
                }
                Dollar::Parameter { name, range } => {
                    to.text.push_copy(from, copied..range.start);
                    quote_count += from.as_str()[copied..range.start].matches('\'').count();
                    copied = range.end;

                    let is_quoted_word = around == Surroundings::Command && quote_count % 2 == 1;
                    self.push_value(
                        name,
                        from,
                        range,
                        if is_quoted_word { Surroundings::QuotedWord } else { around },
                        to,
                    )?;
                }
            }
        }

        to.text.push_copy(from, copied..range.end);
        Ok(())
    }

    /// Adds to `to` the value of the parameter that is written at `range` of `from`.
    fn push_value(
        &self,
        name: &str,
        from: &Text,
        range: Range<usize>,
        around: Surroundings,
        to: &mut Expanded,
    ) -> Result<()> {
        let span = from.span(range.clone());

        if let Some(value) = self.bound.get(name) {
            to.text.push_substitute(name, &value.written(name, around, span)?, span);
        } else if let Some(value) = self.values.get(name) {
            if let Some(name) = value.empty_parameter.clone() {
                to.text.note_hole(EmptyParameter { name, span });
            }
            to.text.push_substitute(name, &value.text, span);
        } else {
            to.unknown.push(to.text.as_str().len());
            to.text.push_copy(from, range);
        }

        if to.text.as_str().len() > MAX_SCRIPT_BYTES {
            bail!(Diagnostic::new(span, "parameters make the script larger than the limit of 32 MB"));
        }
        Ok(())
    }
}
