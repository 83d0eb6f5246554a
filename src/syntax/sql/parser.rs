//! Runs the grammar on one statement.

use anyhow::{Result, bail};
use pest::Parser;

use super::ast::{Statement, TableName};
use super::table_names::needed_tables;
use super::tokens::significant_tokens;
use super::tree::Node;
use super::{statements, syntax_error};
use crate::syntax::{Diagnostic, Text};

pub const MAX_STATEMENT_BYTES: usize = 8 << 20;
const MAX_BRACKET_DEPTH: usize = 60;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/hiveql.pest"]
pub(super) struct Grammar;

pub fn parse(text: &Text) -> Result<Statement> {
    statements::statement(&tree_of(text)?)
}

/// Also lists the tables that the statement needs.
pub fn parse_with_tables(text: &Text) -> Result<(Statement, Vec<TableName>)> {
    let tree = tree_of(text)?;
    Ok((statements::statement(&tree)?, needed_tables(&tree)))
}

fn tree_of(text: &Text) -> Result<Node<'_>> {
    check_limits(text)?;

    let mut pairs =
        Grammar::parse(Rule::statement, text.as_str()).map_err(|error| syntax_error::explain(&error, text))?;
    let root = Node::new(pairs.next().expect("a parse has a root"), text);
    Ok(root.first())
}

/// Refuses a statement that the grammar must not be given.
pub(super) fn check_limits(text: &Text) -> Result<()> {
    if text.as_str().len() > MAX_STATEMENT_BYTES {
        bail!(Diagnostic::new(text.span(0..1), "this statement is larger than the limit of 8 MB"));
    }
    check_nesting(text)
}

/// The grammar recurses for each bracket and each CASE.
fn check_nesting(text: &Text) -> Result<()> {
    let mut closers = Vec::new();

    for token in significant_tokens(text.as_str()) {
        let word = text.as_str()[token.clone()].to_ascii_lowercase();
        match word.as_str() {
            "(" => closers.push(")"),
            "[" => closers.push("]"),
            "case" => closers.push("end"),
            _ => drop(closers.pop_if(|closer| *closer == word)),
        }

        if closers.len() > MAX_BRACKET_DEPTH {
            bail!(Diagnostic::new(text.span(token), format!("brackets are nested more than {MAX_BRACKET_DEPTH} deep")));
        }
    }
    Ok(())
}
