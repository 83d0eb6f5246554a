//! The grammar's parse tree, with its places in the script, and the reading of its words.

use anyhow::Result;
use pest::iterators::Pair;

use super::ast::{Name, NameList, Quoted, TableName};
use super::parser::Rule;
use crate::syntax::{Diagnostic, Located, Mistakes, Span, Text};
use crate::types::hive_type::HiveType;

#[derive(Clone)]
pub(super) struct Node<'a> {
    pair: Pair<'a, Rule>,
    text: &'a Text,
}

impl<'a> Node<'a> {
    pub fn new(pair: Pair<'a, Rule>, text: &'a Text) -> Node<'a> {
        Node { pair, text }
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn as_str(&self) -> &'a str {
        self.pair.as_str().trim_end()
    }

    pub fn span(&self) -> Span {
        let start = self.pair.as_span().start();
        self.text.span(start..start + self.as_str().len())
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span(), message)
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        let text = self.text;
        self.pair.clone().into_inner().map(move |pair| Node { pair, text })
    }

    /// The children of this rule.
    pub fn all(&self, rule: Rule) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<Node<'a>> {
        self.all(rule).next()
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }

    pub fn one(&self, rule: Rule) -> Node<'a> {
        self.find(rule).expect("the grammar requires it")
    }

    pub fn first(&self) -> Node<'a> {
        self.children().next().expect("the grammar requires a part")
    }

    pub fn last(&self) -> Node<'a> {
        self.children().next_back().expect("the grammar requires a part")
    }

    /// What `read` makes of the child of this rule, if there is one.
    pub fn optional<T>(&self, rule: Rule, read: impl FnOnce(&Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.find(rule).as_ref().map(read).transpose()
    }

    /// What `read` makes of each child of this rule, or the mistakes in all of them.
    pub fn each<T>(&self, rule: Rule, read: impl Fn(&Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        Mistakes::gather(self.all(rule).map(|child| read(&child)))
    }

    pub fn name(&self) -> Name {
        Name { text: self.as_str().trim_matches('`').to_lowercase(), span: self.span() }
    }

    pub fn optional_name(&self) -> Option<Name> {
        self.find(Rule::name).map(|name| name.name())
    }

    /// The children that are names.
    pub fn name_list(&self) -> NameList {
        NameList { names: self.all(Rule::name).map(|name| name.name().text).collect(), span: self.span() }
    }

    pub fn optional_name_list(&self) -> Option<NameList> {
        self.find(Rule::names).map(|list| list.name_list())
    }

    /// The table that this node names first.
    pub fn table_name(&self) -> TableName {
        let written = self.one(Rule::table_name);
        let spelling = written.one(Rule::name).as_str().trim_matches('`').to_owned();

        let NameList { mut names, span } = written.name_list();
        let table = names.pop().expect("the grammar requires a name");
        TableName { database: names.pop(), table, spelling, span }
    }

    pub fn data_type(&self) -> Result<HiveType> {
        HiveType::parse(self.as_str()).at(self.span())
    }

    pub fn count(&self) -> Result<u32> {
        let count = self.as_str().parse::<i32>().map_err(|_| self.error("this must be a whole number below 2^31"))?;
        Ok(count.unsigned_abs())
    }

    /// This string, or else the first among the children.
    pub fn quoted(&self) -> Quoted {
        let string = if self.rule() == Rule::string { self.clone() } else { self.one(Rule::string) };
        let written = string.as_str();
        let place = string.pair.as_span();

        let empty_parameter = self.text.empty_parameter(place.start()..place.end());
        Quoted { text: unescaped(&written[1..written.len() - 1]), span: string.span(), empty_parameter }
    }

    pub fn string(&self) -> String {
        self.quoted().text
    }
}

/// Two `\u` escapes may be the halves of one letter, so the text is put together in UTF-16.
fn unescaped(mut rest: &str) -> String {
    let mut units = Vec::new();

    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());

        if let Some((unit, after)) = numeric_escape(escape) {
            units.push(unit);
            rest = after;
        } else {
            let (letter, after) = escape.split_at(escape.ceil_char_boundary(1));
            units.extend(letter_escape(letter).encode_utf16());
            rest = after;
        }
    }

    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}

/// Reads `u00e9` or the octal `001`, and also returns the text after it.
fn numeric_escape(escape: &str) -> Option<(u16, &str)> {
    let ((digits, after), radix) = match escape.strip_prefix('u') {
        Some(hexadecimal) => (hexadecimal.split_at_checked(4)?, 16),
        None if escape.starts_with(['0', '1']) => (escape.split_at_checked(3)?, 8),
        None => return None,
    };
    Some((u16::from_str_radix(digits, radix).ok()?, after))
}

fn letter_escape(letter: &str) -> &str {
    match letter {
        "0" => "\0",
        "b" => "\x08",
        "n" => "\n",
        "r" => "\r",
        "t" => "\t",
        "Z" => "\x1a",
        // These keep their backslashes for LIKE.
        "%" => "\\%",
        "_" => "\\_",
        other => other,
    }
}
