//! A Python program's DataFrame as a relation.

use anyhow::Result;

use super::Planner;
use crate::batch::Need;
use crate::bind::tables::untyped;
use crate::logical::{Load, Operator};
use crate::storage::{Location, Request};
use crate::syntax::Span;
use crate::syntax::pig::ast::{FunctionSpec, Name};
use crate::syntax::pig::{RESERVED_WORDS, identifier_for};
use crate::types::Schema;
use crate::udf::Frame;

/// What EXPLAIN shows as its loader.
const LOADER_NAME: &str = "DataFrame";

impl Planner<'_> {
    pub fn assign_frame(&mut self, alias: &str, frame: Frame, schema: &Schema) -> Result<()> {
        let is_word = alias.starts_with(char::is_alphabetic)
            && alias.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let is_reserved = RESERVED_WORDS.iter().any(|word| word.eq_ignore_ascii_case(alias));
        anyhow::ensure!(
            is_word && !is_reserved,
            "a script could not write `{alias}` as an alias; try `{}`",
            identifier_for(alias)
        );

        let load = Load {
            location: Location::of_paths(alias, Vec::new(), self.places),
            loader: FunctionSpec { name: LOADER_NAME.to_owned(), arguments: Vec::new() },
            java: None,
            frame: Some(frame),
            table: None,
            request: Request { width: Some(schema.len()), need: Need::All, ..Request::default() },
            splits: frame.splits(),
            likely_rows: Some(frame.rows),
        };

        let span = Span::default();
        let raw = self.derive(Operator::Load(load.into()), &[], Some(untyped(schema)), span);
        let relation = self.cast_raw_fields(raw, Some(schema), None, span);
        self.assign(Some(&Name { text: alias.to_owned(), masked: None, span }), relation)
    }
}
