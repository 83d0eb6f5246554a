//! The `.pigtest` format. A line is a directive, or if it is indented, a row for the directive above it.
//!
//! ```text
//! script heavy.pig
//! given pigs
//!     (Babe,40)
//!     (Napoleon,120)
//! expect heavy
//!     (Napoleon,120)
//! ```

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::{Expected, GivenTable, Input, ScriptTest, Subject};
use crate::bind::pig::StandIn;
use crate::catalog::{DEFAULT_DATABASE, TableName};
use crate::syntax::pig::parse_schema;
use crate::syntax::{Diagnostic, Located, Span, Text};
use crate::teach::rows_text::fields;
use crate::teach::tolerance::Tolerance;
use crate::types::Value;

const DIRECTIVES: [&str; 10] =
    ["script", "param", "set", "given", "input", "table", "expect", "tolerance", "points", "test"];
const IN_ORDER: &str = "in order";
const EXPECT_FORMS: &str = "write `expect ALIAS`, `expect output PATH` or `expect table NAME`, perhaps with `in order`, \
    or `expect error WORDS`";

/// What the indented lines after a directive belong to.
enum Block {
    /// The directive takes no rows.
    None,
    /// The stand-in for this alias.
    Given(String),
    /// The input at this path, and once it has a line, how far that is indented.
    Input(String, Option<usize>),
    /// The table of this full name.
    Table(String),
    /// The latest `expect`.
    Expected,
}

impl ScriptTest {
    /// The tests in a file. What comes before the first `test` line is shared by them all, and is itself the only test
    /// if there is no such line.
    pub fn parse_all(file: &Text) -> Result<Vec<ScriptTest>> {
        let mut shared = ScriptTest { span: file.span(0..0), points: 1.0, ..ScriptTest::default() };
        let mut tests = Vec::new();
        let mut block = Block::None;

        for (line, range) in significant_lines(file.as_str()) {
            let span = file.span(range);
            if let Some(name) = line.strip_prefix("test ") {
                tests.push(ScriptTest { name: name.trim().to_owned(), span, ..shared.clone() });
                block = Block::None;
                continue;
            }

            let test = tests.last_mut().unwrap_or(&mut shared);
            if is_row(line) {
                test.add_row(&mut block, line, span).at(span)?;
            } else {
                block = test.add_directive(line.trim_end(), span).at(span)?;
            }
        }

        if tests.is_empty() {
            tests.push(shared);
        }
        for test in &tests {
            match (test.expected.is_empty(), &test.expected_error) {
                (true, None) => bail!(Diagnostic::new(test.span, "a test needs at least one `expect`")),
                (false, Some(_)) => bail!(Diagnostic::new(test.span, "a test cannot expect both rows and an error")),
                _ => {}
            }
        }
        Ok(tests)
    }

    /// Adds an indented line to the block that it is in.
    fn add_row(&mut self, block: &mut Block, line: &str, span: Span) -> Result<()> {
        // Spaces or one tab indent the row. A tab after that ends an empty first field.
        let row = line.strip_prefix('\t').unwrap_or(line.trim_start_matches(' '));
        let fields = fields(row);
        let as_loaded = || (span, fields.iter().copied().map(as_loaded).collect());

        match (block, self.expected.last_mut()) {
            (Block::Given(alias), _) => self.given[alias.as_str()].rows.push(as_loaded()),
            (Block::Table(name), _) => self.tables[name.as_str()].rows.rows.push(as_loaded()),
            (Block::Input(path, first_indent), _) => {
                // Spaces past those of the first line are the file's own.
                let indent = line.len() - row.len();
                let text = &line[indent.min(*first_indent.get_or_insert(indent))..];
                self.inputs[path.as_str()].text.extend([text, "\n"]);
            }
            (Block::Expected, Some(expected)) => expected.rows.push(match expected.subject {
                Subject::Lines(_) => fields.join("\t"),
                _ => format!("({})", fields.join(",")),
            }),
            _ => bail!("an indented line is a row, and the line above it takes no rows"),
        }
        Ok(())
    }

    /// Takes in a line that is not indented, and returns the block that it opens.
    fn add_directive(&mut self, line: &str, span: Span) -> Result<Block> {
        let (directive, rest) = split_first_word(line);
        if !DIRECTIVES.contains(&directive) {
            let error = Diagnostic::new(span, format!("a line starts with one of {}", DIRECTIVES.join(", ")));
            bail!(error.help("indent a row, and start a comment with `#`").suggest(directive, DIRECTIVES));
        }
        ensure!(!rest.is_empty(), "something must follow `{directive}`");

        match directive {
            "script" => self.script = Some(rest.to_owned()),
            "param" => self.parameters.push(name_and_value(directive, rest)?),
            "set" => self.settings.push(name_and_value(directive, rest)?),
            "tolerance" => self.tolerance = Some(Tolerance::parse(rest)?),
            "points" => {
                let points = rest.parse::<f64>().ok().filter(|points| points.is_finite() && points.is_sign_positive());
                self.points = points.context("write `points 2`, with a number that is not negative")?;
            }
            "given" => return self.add_given(rest, span),
            "input" => return Ok(self.add_input(rest, span)),
            "table" => return self.add_table(rest, span),
            // Only `expect` is left, since `parse_all` takes each `test` line that has a name.
            _ => return self.add_expected(rest, span),
        }
        Ok(Block::None)
    }

    /// Takes in what follows `given`: an alias, and perhaps `AS (schema)`.
    fn add_given(&mut self, text: &str, span: Span) -> Result<Block> {
        let (alias, rest) = split_first_word(text);
        let schema = match rest.split_at_checked("as".len()) {
            Some((keyword, schema)) if keyword.eq_ignore_ascii_case("as") => {
                let schema = schema.trim().trim_end_matches(';');
                let in_brackets = schema.strip_prefix('(').and_then(|fields| fields.strip_suffix(')'));
                Some(parse_schema(in_brackets.unwrap_or(schema))?)
            }
            _ if rest.is_empty() => None,
            _ => bail!("write `given ALIAS`, or `given ALIAS AS (schema)`"),
        };

        self.given.insert(alias.to_owned(), StandIn { rows: Vec::new(), schema, span });
        Ok(Block::Given(alias.to_owned()))
    }

    /// Takes in what follows `input`: a path, and perhaps `from FILE`.
    fn add_input(&mut self, text: &str, span: Span) -> Block {
        let (path, source) = split_at_keyword(text, "from");
        let path = unquoted(path);

        self.inputs.insert(path.clone(), Input { text: String::new(), source: source.map(unquoted), span });
        if source.is_some() { Block::None } else { Block::Input(path, None) }
    }

    /// Takes in what follows `table`: a name, and unless an earlier line has them, its columns.
    fn add_table(&mut self, text: &str, span: Span) -> Result<Block> {
        let (name, definition) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
        let name = TableName::parse(name, DEFAULT_DATABASE)?;
        let full_name = name.to_string();

        let definition = match (definition.trim(), self.tables.get(&full_name)) {
            ("", Some(earlier)) => earlier.definition.clone(),
            ("", None) => bail!("write the table's columns as in CREATE TABLE: `table {text} (id INT, name STRING)`"),
            (definition, _) => definition.to_owned(),
        };

        let rows = StandIn { rows: Vec::new(), schema: None, span };
        self.tables.insert(full_name.clone(), GivenTable { name, definition, rows });
        Ok(Block::Table(full_name))
    }

    /// Takes in what follows `expect`. `table` and `error` may be aliases, but `output` is a reserved word.
    fn add_expected(&mut self, text: &str, span: Span) -> Result<Block> {
        if let Some(words) = expected_error(text) {
            self.expected_error = Some(unquoted(words));
            return Ok(Block::None);
        }

        let unordered = text.strip_suffix(IN_ORDER).filter(|start| start.ends_with(' '));
        let subject = match split_first_word(unordered.unwrap_or(text).trim_end()) {
            ("output", "") => Subject::Printed,
            ("output", rest) => match split_at_keyword(rest, "using") {
                (path, Some(loader)) => Subject::Loaded { path: unquoted(path), loader: loader.to_owned() },
                (path, None) => Subject::Lines(unquoted(path)),
            },
            (alias, "") => Subject::Alias(alias.to_owned()),
            ("table", name) => Subject::Table(TableName::parse(name, DEFAULT_DATABASE)?),
            _ => bail!(EXPECT_FORMS),
        };

        self.expected.push(Expected { subject, rows: Vec::new(), is_ordered: unordered.is_some(), span });
        Ok(Block::Expected)
    }
}

/// A test file without its comments, its expected rows and the words of its expected errors. Lines keep their numbers.
pub fn without_expectations(text: &str) -> String {
    let mut kept = String::new();
    let mut is_after_expect = false;

    for line in text.lines() {
        let (directive, rest) = split_first_word(line);
        if is_significant(line) && !is_row(line) {
            is_after_expect = directive == "expect";
        }

        let is_hidden = !is_significant(line) || is_row(line) && is_after_expect;
        if directive == "expect" && expected_error(rest).is_some() {
            kept += "expect error …";
        } else if !is_hidden {
            kept += line;
        }
        kept.push('\n');
    }
    kept
}

/// The words of the error, if what follows `expect` is about one.
fn expected_error(text: &str) -> Option<&str> {
    let (first, words) = split_first_word(text);
    (first == "error" && !["", IN_ORDER].contains(&words)).then_some(words)
}

fn is_row(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// Whether the line is neither blank nor a comment.
fn is_significant(line: &str) -> bool {
    !line.trim().is_empty() && !line.starts_with('#')
}

/// The text before and after a word, in any case, that stands outside the quotes with which the text may start.
fn split_at_keyword<'t>(text: &'t str, keyword: &str) -> (&'t str, Option<&'t str>) {
    let quoted_length = text.strip_prefix('\'').and_then(|inside| inside.find('\'')).map_or(0, |inside| inside + 2);
    let spaced = format!(" {keyword} ");

    match text[quoted_length..].to_ascii_lowercase().find(&spaced).map(|at| quoted_length + at) {
        Some(at) => (text[..at].trim(), Some(text[at + spaced.len()..].trim())),
        None => (text, None),
    }
}

fn unquoted(text: &str) -> String {
    text.strip_prefix('\'').and_then(|inside| inside.strip_suffix('\'')).unwrap_or(text).to_owned()
}

/// A field as a LOAD gives it before any cast: its bytes, or null if it is empty.
fn as_loaded(field: &str) -> Value {
    if field.is_empty() { Value::Null } else { Value::Bytearray(field.as_bytes().into()) }
}

/// The text before the first space, and the rest, trimmed.
fn split_first_word(text: &str) -> (&str, &str) {
    match text.split_once(' ') {
        Some((word, rest)) => (word, rest.trim()),
        None => (text, ""),
    }
}

/// Reads the `NAME=value` that follows a directive.
fn name_and_value(directive: &str, text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').with_context(|| format!("write `{directive} NAME=value`"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The lines that are neither blank nor comments, each without its line break and with its place in `text`.
fn significant_lines(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let lines = text.lines().filter(|line| is_significant(line));
    lines.map(move |line| {
        // A line is a slice of the text, so their addresses tell where it starts.
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        (line, start..start + line.len())
    })
}
