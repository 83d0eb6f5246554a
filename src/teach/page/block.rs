//! The aliases inside a FOREACH block, and their values for each row.
//!
//! The plan has no such aliases: each use of one is a copy of its expression. But that copy still has its place in the
//! script, which is within the line that defines the alias.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value as Json;

use super::MOST_KEPT_ROWS;
use super::values::row_to_json;
use crate::batch::Column;
use crate::expr::{CastCause, Expr, Op};
use crate::syntax::pig::{Token, tokens};
use crate::teach::steps::Illustration;
use crate::types::Value;

#[derive(Serialize)]
pub struct Block {
    aliases: Vec<BlockAlias>,
    /// One for each kept row of the step's input.
    rows: Vec<Json>,
}

#[derive(Serialize)]
struct BlockAlias {
    name: String,
    kind: &'static str,
}

/// The block of a step, if it has one.
///
/// An alias is left out if GENERATE does not need it, or if it might not give the same values when it is computed again.
pub fn block(illustration: &Illustration, step: usize) -> Option<Block> {
    let Illustration { tracer, trial, sources, steps, .. } = illustration;
    let step = &steps[step];
    if step.keyword != "FOREACH" {
        return None;
    }

    let first_part = trial.plan.parts_of(step.node)[0];
    let (_, text, statement) = sources.resolve(step.span)?;
    let offset_in_statement = |expr: &Expr| {
        let (_, _, range) = sources.resolve(expr.span).filter(|_| step.span.contains(expr.span))?;
        Some(range.start - statement.start)
    };

    let mut aliases = Vec::new();
    let mut columns: Vec<Column> = Vec::new();
    for (name, line) in definitions(&text[statement.clone()]) {
        let is_on_line = |expr: &Expr| offset_in_statement(expr).is_some_and(|offset| line.contains(&offset));
        let mut items = trial.plan.nodes[first_part].operator.exprs().into_iter();

        let Some(expr) = items.find_map(|item| outermost(item, &is_on_line)).filter(|expr| !expr.is_volatile()) else {
            continue;
        };
        if let Ok(values) = tracer.evaluate(trial, first_part, 0, std::slice::from_ref(expr)) {
            aliases.push(BlockAlias { name: name.to_owned(), kind: expr.ty.name() });
            columns.push(values.field(0));
        }
    }

    let row_count = columns.first()?.len().min(MOST_KEPT_ROWS);
    let row = |row: usize| row_to_json(&columns.iter().map(|column| column.value(row)).collect::<Vec<Value>>());
    Some(Block { aliases, rows: (0..row_count).map(row).collect() })
}

/// Each `alias = …;` in the text of a FOREACH: the alias, and where the whole line is.
fn definitions(text: &str) -> Vec<(&str, Range<usize>)> {
    let code: Vec<_> = tokens(text).filter(|(token, _)| !matches!(token, Token::Blank | Token::Comment)).collect();
    let mut definitions = Vec::new();

    for (at, window) in code.windows(3).enumerate() {
        if let [(Token::Sign(b'{' | b';'), _), (Token::Word, alias), (Token::Sign(b'='), _)] = window {
            let semicolon = code[at + 1..].iter().find(|(token, _)| matches!(token, Token::Sign(b';')));
            let end = semicolon.map_or(text.len(), |(_, range)| range.start);
            definitions.push((&text[alias.clone()], alias.start..end));
        }
    }
    definitions
}

/// The outermost part of `expr` that passes `test`. A cast that a use of the part has put around it does not count.
fn outermost<'e>(expr: &'e Expr, test: &impl Fn(&Expr) -> bool) -> Option<&'e Expr> {
    let is_implicit_cast = matches!(&expr.op, Op::Cast(_, note) if note.cause == CastCause::Implicit);
    if test(expr) && !is_implicit_cast {
        return Some(expr);
    }
    expr.args.iter().find_map(|argument| outermost(argument, test))
}
