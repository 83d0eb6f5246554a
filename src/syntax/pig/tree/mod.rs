//! Builds the AST from parse trees.
//!
//! Building never fails. What the grammar lets through but is wrong, such as a reserved word for a name, is reported,
//! and once its statement has been built a marker takes its place.

mod expressions;
mod literals;
mod masking;
mod operators;
mod schemas;
mod statements;

use std::ops::Range;

pub use literals::unescape;
pub(super) use masking::MacroCall;

use super::ast::{Invalid, Name, Quoted, Statement, StatementKind};
use super::grammar::{Pair, Parts, Rule, Tree};
use super::keywords::{is_one_of, is_reserved};
use super::parameters::Expanded;
use super::recovery::{Outline, Reading};
use super::report::Report;
use super::spelling::{has_drive, windows_path_advice};
use crate::syntax::{Diagnostic, Span};

pub(super) struct Builder<'a> {
    script: &'a Expanded,
    /// The place in the script from which the positions of the tree in hand count.
    offset: usize,
    /// For a macro's body, the calls that led to it, outermost first.
    calls: &'a [MacroCall],
    report: &'a mut Report,
    /// The statement in hand has had a mistake.
    is_invalid: bool,
}

impl<'a> Builder<'a> {
    pub fn new(script: &'a Expanded, calls: &'a [MacroCall], report: &'a mut Report) -> Builder<'a> {
        Builder { script, offset: 0, calls, report, is_invalid: false }
    }

    pub fn add_statements(&mut self, reading: Reading, statements: &mut Vec<Statement>) {
        match reading {
            Reading::Statements(tree) => {
                let pairs = self.root(tree).into_inner().filter_map(|statement| statement.into_inner().next());
                for pair in pairs.filter(|pair| pair.as_rule() != Rule::semicolon) {
                    statements.push(self.checked_statement(pair));
                }
            }
            // It is built only for its mistakes.
            Reading::BlockLine(tree) => {
                let parts = Parts::of(self.root(tree));
                match parts.find(Rule::nested) {
                    Some(assignment) => drop(self.nested(assignment)),
                    None => drop(self.items(&parts)),
                }
            }
            Reading::Macro { header, body } => {
                let span = self.script.text.span(header.offset..body.end);
                let parts = Parts::of(self.root(header));
                statements.push(Statement { kind: self.macro_definition(&parts, body), span });
            }
            Reading::Broken(outline) => statements.push(self.marker(outline)),
        }
    }

    fn root<'t>(&mut self, tree: Tree<'t>) -> Pair<'t> {
        self.offset = tree.offset;
        tree.root
    }

    fn checked_statement(&mut self, pair: Pair) -> Statement {
        self.is_invalid = self.script.is_unknown(self.range(&pair));

        let statement = self.statement(pair);
        if self.is_invalid { statement.into_invalid() } else { statement }
    }

    fn marker(&self, outline: Outline) -> Statement {
        let (known, unknown): (Vec<_>, Vec<_>) =
            outline.aliases.into_iter().partition(|alias| !self.script.is_unknown(alias.clone()));

        let invalid = Invalid {
            aliases: known.into_iter().map(|alias| self.alias_at(alias)).collect(),
            defined: outline.defined.map(|name| self.name_at(name)),
            hides_definitions: outline.hides_definitions || !unknown.is_empty(),
        };
        Statement { kind: StatementKind::Invalid(invalid), span: self.script.text.span(outline.range) }
    }

    fn refuse(&mut self, mistake: Diagnostic) {
        self.is_invalid = true;
        self.report.add(mistake);
    }

    /// The value, or a stand-in once the error has been reported at `span`.
    fn checked<T>(&mut self, outcome: anyhow::Result<T>, span: Span, stand_in: T) -> T {
        outcome.unwrap_or_else(|error| {
            self.refuse(Diagnostic::from_error(error, span));
            stand_in
        })
    }

    fn range(&self, pair: &Pair) -> Range<usize> {
        self.offset + pair.as_span().start()..self.offset + pair.as_span().end()
    }

    fn span(&self, pair: &Pair) -> Span {
        let start = self.range(pair).start;
        self.script.text.span(start..start + pair.as_str().trim_end().len())
    }

    /// A name that may be a field's, or hold aliases: `near::city`.
    fn name(&mut self, pair: &Pair) -> Name {
        let name = self.name_at(self.range(pair));
        if !name.text.eq_ignore_ascii_case("group") {
            self.refuse_reserved(&name);
        }
        name
    }

    /// The name of a relation.
    fn alias(&mut self, pair: &Pair) -> Name {
        let alias = self.alias_at(self.range(pair));
        self.refuse_reserved(&alias);
        alias
    }

    fn refuse_reserved(&mut self, name: &Name) {
        let Name { text, span, .. } = name;
        if !is_reserved(text) {
            return;
        }

        let message = format!("`{text}` is a reserved word, so it cannot name a relation or a field");
        self.report.add_once(Diagnostic::new(*span, message).help(format!("choose another name, such as `{text}_1`")));
        self.is_invalid = true;
    }

    fn string(&mut self, pair: &Pair) -> Quoted {
        let written = pair.as_str();
        let inside = &written[1..written.len() - 1];

        let unescaped = unescape(inside).map_err(|error| match windows_path_advice(inside) {
            Some(advice) if has_drive(inside) || self.is_path(pair) => {
                Diagnostic::new(Span::default(), "a backslash does not part folders in a path").help(advice).into()
            }
            _ => error,
        });
        let text = self.checked(unescaped, self.span(pair), String::new());
        self.quoted(text, pair)
    }

    /// Whether a string follows a keyword that takes a path.
    fn is_path(&self, string: &Pair) -> bool {
        let before = self.script.text.as_str()[..self.range(string).start].split_whitespace().next_back();
        let keyword = before.and_then(|words| words.rsplit(['=', '(']).next());
        keyword.is_some_and(|keyword| is_one_of(keyword, &["LOAD", "INTO", "IMPORT"]))
    }

    fn optional_string(&mut self, parts: &Parts) -> Option<Quoted> {
        parts.find(Rule::string).map(|string| self.string(&string))
    }

    /// `text` is what the pair stands for.
    fn quoted(&self, text: impl Into<String>, pair: &Pair) -> Quoted {
        let empty_parameter = self.script.text.empty_parameter(self.range(pair));
        Quoted { text: text.into(), span: self.span(pair), empty_parameter }
    }

    /// The name of a function or a class, without the white space that may stand beside its dots.
    fn class_name(&self, pair: &Pair) -> Quoted {
        Quoted::new(pair.as_str().split_whitespace().collect::<String>(), self.span(pair))
    }
}
